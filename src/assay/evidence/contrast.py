"""One test for every claim that a score is higher, or lower, in some rows than in others.

The null hypothesis shuffles the scores within strata. For a score of 0 or 1 this is the test of Cochran, Mantel
and Haenszel, and for ranks van Elteren's, with a tail that allows for skew.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.core.kernel import kernel


@kernel
def tally(
    scores: NDArray[np.float64],
    strata: NDArray[np.int32],
    size: int,
    among: NDArray[np.bool_],
    inside: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """For each stratum: the rows `among`, their sums of three powers of the score, and the rows and sum `inside`.

    The tallies of batches of rows merge by adding.
    """
    sums = np.zeros((size, 6))
    chosen = np.empty(len(scores) + 1, np.int32)
    count = 0
    for row in range(len(scores)):
        chosen[count] = row
        count += among[row]
    for row in chosen[:count]:
        score, stratum = scores[row], strata[row]
        sums[stratum, 0] += 1
        sums[stratum, 1] += score
        sums[stratum, 2] += score * score
        sums[stratum, 3] += score * score * score
        sums[stratum, 4] += inside[row]
        sums[stratum, 5] += inside[row] * score
    return sums


@kernel
def cumulants(sums: NDArray[np.float64], direction: int) -> tuple[float, float, float]:
    """How far the sum inside lies from its expectation, towards `direction`; its variance; its skew that way."""
    excess = variance = skew = 0.0
    for stratum in range(len(sums)):
        rows, inside = sums[stratum, 0], sums[stratum, 4]
        if inside == 0 or inside == rows:
            continue
        mean = sums[stratum, 1] / rows
        second = sums[stratum, 2] / rows - mean * mean
        third = sums[stratum, 3] / rows - 3 * mean * second - mean * mean * mean
        spread = inside * (rows - inside) / (rows - 1)
        excess += direction * (sums[stratum, 5] - inside * mean)
        variance += spread * second
        if rows > 2:  # skews of opposite sign would cancel and hide a heavy tail
            skew += max(direction * spread * third * (rows - 2 * inside) / (rows - 2), 0.0)
    return excess, variance, skew


def p_value(excess: float, variance: float, skew: float, step: float) -> float:
    """The one-sided tail of a gamma distribution with these cumulants. `step` is the grain of the scores."""
    if variance < 1e-9:
        return 1.0
    z = (excess - step / 2) / math.sqrt(variance)
    if skew < 1e-3 * variance**1.5:
        return float(special.ndtr(-z))
    shape = 4 * variance**3 / skew**2
    return float(special.gammaincc(shape, max(shape + z * math.sqrt(shape), 0)))


def split_strata(strata: NDArray[np.int32], by: NDArray[np.bool_] | NDArray[np.uint8]) -> NDArray[np.int32]:
    """Strata whose rows also agree in `by`, numbered without gaps."""
    finer = strata * np.int32(int(by.max(initial=0)) + 1) + by
    numbers: NDArray[np.int32] = (np.bincount(finer) > 0).cumsum(dtype=np.int32) - np.int32(1)
    return numbers.take(finer)
