"""The verbs that fit a model and use it."""
