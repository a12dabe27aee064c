"""The verbs that sum a table up."""
