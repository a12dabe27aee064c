"""Folds for cross-validation."""

import numpy as np
from numpy.typing import NDArray

from assay.models.examples import Examples


def fold_numbers(examples: Examples, folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. Every fold has its share of each class, or of high and low numbers, and units stay whole."""
    _, units = np.unique(examples.units.keys, return_inverse=True)
    outcomes = np.bincount(units, examples.y) / np.bincount(units)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(outcomes))
    order = order[np.argsort(outcomes[order], kind="stable")]
    # Each run of neighbours is dealt out at random, as a fixed rotation would ignore the seed for distinct numbers.
    dealt = rng.permuted(np.tile(np.arange(folds), (-(-len(order) // folds), 1)), axis=1).ravel()
    numbers = np.empty(len(order), np.intp)
    numbers[order] = dealt[: len(order)]
    return numbers[units]
