"""Two-sided intervals, each of which misses the truth with probability `miss`."""

import math

from scipy import special


def share_interval(hits: float, rows: float, miss: float) -> tuple[float, float]:
    """Clopper and Pearson's, which stays honest far out in the tails and for few rows."""
    low = special.betaincinv(hits, rows - hits + 1, miss / 2) if hits > 0 else 0
    high = 1 - special.betaincinv(rows - hits, hits + 1, miss / 2) if hits < rows else 1
    return float(low), float(high)


def mean_interval(mean: float, variance: float, rows: float, miss: float) -> tuple[float, float]:
    """Student's."""
    if rows < 2:
        return mean, mean
    margin = -float(special.stdtrit(rows - 1, miss / 2)) * math.sqrt(variance / rows)
    return mean - margin, mean + margin
