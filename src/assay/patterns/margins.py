"""How often items meet by chance, when every basket keeps its size and every item its count.

In the model of maximum entropy, a basket of s items is any set of s with probability proportional to the product
of their weights (conditional Poisson sampling). Large baskets then bring items together, as they do in a shop.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.core.baskets import Baskets
from assay.core.kernel import kernel

_ROUNDS, _TOLERANCE = 200, 1e-5


class Margins(NamedTuple):
    baskets: NDArray[np.float64]  # how many have each size
    ratios: NDArray[np.float64]  # e[s - 1] / e[s], for the elementary symmetric polynomials e of the weights
    weights: NDArray[np.float64]  # of each item
    fitted: NDArray[np.float64]  # its count under the model
    twins: NDArray[np.float64]  # how often it should meet another item of the same count


@kernel
def _ratios(weights: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """Built as quotients, since the polynomials themselves overflow."""
    old, new = np.zeros(length), np.zeros(length)
    for item in range(len(weights)):
        weight = weights[item]
        new[1] = old[1] + weight
        for size in range(2, min(item + 2, length)):
            new[size] = (old[size] + weight) * old[size - 1] / (old[size - 1] + weight)
        old, new = new, old
    for size in range(length):
        new[size] = 1 / old[size]
    return new


@kernel
def with_item(chances: NDArray[np.float64], weight: float, ratios: NDArray[np.float64]) -> NDArray[np.float64]:
    """From the chance that a basket of each size holds a set, the chance that it holds one more item too.

    The recurrence is stable upwards while the item is more likely absent than present, and downwards after that.
    """
    both = np.zeros(len(chances))
    size, last = 1, len(chances) - 1
    while size <= last and weight * ratios[size] <= 1:
        both[size] = weight * ratios[size] * (chances[size - 1] - both[size - 1])
        size += 1
    if size <= last:
        both[last] = chances[last] / (1 + 1 / (weight * ratios[last + 1]))  # an estimate, whose error dies out
        for above in range(last, size, -1):
            both[above - 1] = max(chances[above - 1] - both[above] / (weight * ratios[above]), 0.0)
    return both


def fit_margins(baskets: Baskets) -> Margins:
    """Scales the weights until every item is expected as often as it occurs. Items of one count share a weight."""
    sizes = baskets.sizes
    largest = min(len(baskets.counts), 2 * int(sizes.max()) + 30)
    by_size = np.bincount(sizes, minlength=largest + 1).astype(np.float64)
    counts, kinds = np.unique(baskets.counts, return_inverse=True)
    room = by_size[1:].sum() + 1e-6  # so that an item in every basket has a finite weight
    weights, certain = counts / (room - counts), np.ones(largest + 1)
    previous, pace = np.inf, 1.0
    for remaining in range(_ROUNDS, -1, -1):
        ratios = _ratios(weights[kinds], largest + 2)
        chances = _chances(weights, ratios)
        fitted = np.einsum("ks,s->k", chances, by_size)
        error = float(np.abs(fitted / counts - 1).max())
        if error < _TOLERANCE or not remaining:
            break
        pace, previous = (max(pace / 2, 0.25) if error >= previous else pace), error
        slope = np.einsum("ks,s->k", chances * (certain - chances), by_size) / fitted
        weights = weights * np.exp(pace * np.clip(np.log(counts / fitted) / np.maximum(slope, 1e-9), -2, 2))
    twins = np.array([(with_item(own, w, ratios) * by_size).sum() for own, w in zip(chances, weights, strict=True)])
    return Margins(by_size, ratios, weights[kinds], fitted[kinds], twins[kinds])


def _chances(weights: NDArray[np.float64], ratios: NDArray[np.float64]) -> NDArray[np.float64]:
    certain = np.ones(len(ratios) - 1)
    return np.array([with_item(certain, weight, ratios) for weight in weights.tolist()])


def chances_of(margins: Margins, items: tuple[int, ...]) -> NDArray[np.float64]:
    """The chance that a basket of each size holds all these items."""
    chances = np.ones(len(margins.baskets))
    for item in sorted(items):
        chances = with_item(chances, margins.weights[item], margins.ratios)
    return chances


@kernel
def expected_pair(margins: Margins, first: int, second: int) -> float:
    """How many baskets should hold both items. For two, the sum over sizes has a closed form."""
    one, other = margins.weights[first], margins.weights[second]
    if abs(one - other) <= 1e-9 * one:
        return float(margins.twins[first])
    return float(max((one * margins.fitted[second] - other * margins.fitted[first]) / (one - other), 0.0))
