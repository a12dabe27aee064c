"""What occurs often, and where an outcome is unusual: itemsets, rules and subgroups."""
