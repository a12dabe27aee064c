"""Decides which splits of a grown tree stay, and what its nodes predict."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.models.trees.growing import Grown, impurities
from assay.models.trees.splits import ENTROPY, VARIANCE, Floats

Flags = NDArray[np.bool_]
Q = dict(cf=0.25, a=0.0, b=0.0, strong=3.0, gate=2.0, mode=0, ra=0.5, rb=0, lam=1.0)


def kept_splits(tree: Grown, pruning: float) -> Flags:
    split = tree.features >= 0
    if not pruning or not split.any():
        return split
    surprise, search = _surprise(tree), tree.choices + np.log(len(tree.bins.features))
    proven = _worth(tree, surprise - search - Q["gate"])
    if proven[0] <= 0:
        return np.zeros_like(split)
    if tree.regresses:
        return _worth(tree, surprise - Q["ra"] * search - Q["rb"]) > 0
    strong = _worth(tree, surprise - search - Q["strong"]) > 0
    errors = tree.counts - tree.totals.max(axis=1)
    bound = tree.counts * special.betaincinv(errors + 1, tree.counts - errors, 1 - Q["cf"])
    useful = _worth(tree, bound - tree.summed(bound) - Q["a"] - Q["b"] * search) > 0
    if Q["mode"]:
        useful &= _worth(tree, surprise - Q["ra"] * search - Q["rb"]) > 0
    return useful | strong


def _worth(tree: Grown, gains: Floats) -> Floats:
    """For each node the most that the gains of a subtree from it add up to."""
    worth = np.where(tree.features >= 0, gains, 0).tolist()
    for node, parent in zip(range(len(worth) - 1, 0, -1), tree.parents[:0:-1].tolist(), strict=True):
        worth[parent] += max(worth[node], 0)
    return np.array(worth)


def _surprise(tree: Grown) -> Floats:
    """Minus the logarithm of each split's p-value, had it been the only one tried."""
    impurity = impurities(tree.totals, VARIANCE if tree.regresses else ENTROPY)
    within, branches = tree.summed(impurity), tree.summed(np.ones(len(impurity)))
    with np.errstate(all="ignore"):
        if tree.regresses:
            ratio = np.clip(within / impurity, 1e-12, 1)
            gain = -np.log(ratio) * (tree.counts - branches) / 2
            p = special.betainc((tree.counts - branches) / 2, (branches - 1) / 2, ratio)
        else:
            gain = np.maximum(impurity - within, 0)
            p = special.chdtrc((np.count_nonzero(tree.totals, axis=1) - 1) * (branches - 1), 2 * gain)
        return np.nan_to_num(np.where(p > 0, -np.log(p), gain))


def node_scores(tree: Grown, smooth: bool) -> Floats:
    counts = np.maximum(tree.counts, 1)[:, None]
    scores = (tree.totals[:, 1:2] if tree.regresses else tree.totals) / counts
    if smooth:
        raw = scores.copy()
        level = np.flatnonzero(tree.parents == 0)
        while len(level):
            parents = tree.parents[level]
            if tree.regresses:
                scores[level] = scores[parents] + (raw[level] - raw[parents]) / (1 + Q["lam"] / counts[parents])
            else:
                scores[level] += (scores[parents] - raw[level]) / (counts[level] + 1)
            level = np.flatnonzero((tree.parents >= level[0]) & (tree.parents <= level[-1]))
    return tree.centre + tree.unit * scores
