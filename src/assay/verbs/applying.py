"""The verbs that use findings on other data."""
