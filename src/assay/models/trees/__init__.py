"""Decision trees: the search for splits, growing, pruning, and the tree as a model."""
