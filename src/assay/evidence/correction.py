"""Corrections for having tried many things."""

import math
from collections.abc import Sequence

import numpy as np

ALPHA = 0.05  # the share of runs on patternless data that may report anything


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment of a family of p-values that was fixed in advance."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return [float(value) for value in np.minimum(adjusted, 1)]


def charged(p: float, cost: float) -> float:
    """Weighted Bonferroni, for a pattern that holds the share exp(-cost) of a search space that sums to one."""
    return min(p * math.exp(min(cost, 700)), 1.0)


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
