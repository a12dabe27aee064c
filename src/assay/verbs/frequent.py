"""The verbs that count what occurs often."""
