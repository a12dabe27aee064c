"""How far each cell of a table with one to three axes departs from what its margins predict.

A cell's margins are the totals along each of its axes. Scores are signed and, where the margins tell the whole
story, about standard normal or smaller.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_ROUNDS = 200
_SETTLED = 0.01  # standard errors that a round of fitting may still move a margin
_LEAST_VALUES = 3  # in a cell whose mean is judged
_LEAST_CELLS = 20  # that tell how much cells vary
_MOST_SCATTER = 3.0  # beyond this, scatter is taken for a pattern and not for rows that come in bunches
_TINY = 1e-300


@dataclass(frozen=True)
class Departure:
    """The expected value and score of every cell, and which cells could be judged."""

    expected: Array
    scores: Array
    judged: Mask


@dataclass(frozen=True)
class Surprise:
    cell: tuple[int, ...]
    expected: float
    score: float


@dataclass(frozen=True)
class _Link:
    """The scale on which the margins' effects add up."""

    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # of the mean, given the mean
    longest_step: float


_ADDING = _Link(lambda level: level, np.ones_like, np.inf)
_MULTIPLYING = _Link(np.exp, lambda mean: mean, 2.0)
_ODDS = _Link(lambda level: 1 / (1 + np.exp(-np.clip(level, -30, 30))), lambda mean: mean * (1 - mean), 2.0)


def of_counts(counts: Array, used: Mask) -> Departure:
    """Rows per cell, against a log-linear model. With two axes it expects row total x column total / all."""
    expected = _scaled_to(counts * used, used.astype(np.float64))
    deviance = _deviance(_nearer(counts, expected), expected)
    return _departure(expected, np.sign(counts - expected) * np.sqrt(deviance), expected * used, used)


def of_shares(hits: Array, n: Array, used: Mask) -> Departure:
    """Shares, against a logistic model."""
    used = used & (n > 0)
    expected, information = _fitted(hits / np.maximum(n, 1), lambda p: n * used / (p * (1 - p)), _ODDS, 0.0)
    near = _nearer(hits, n * expected)
    deviance = _deviance(near, n * expected) + _deviance(n - near, n * (1 - expected))
    return _departure(expected, np.sign(hits - n * expected) * np.sqrt(deviance), information, used)


def of_means(sums: Array, squares: Array, n: Array, used: Mask) -> Departure:
    """Means, which must depart both from margins that add and, where amounts are positive, that multiply.

    A mean is judged by two variances, and the milder verdict stands. Its own keeps one huge amount from marking
    a cell, and the one that its margins predict excuses a cell that happened to get no huge amount.
    """
    used = used & (n > 0) & np.isfinite(sums + squares)
    means, squares = np.where(used, sums / np.maximum(n, 1), 0), np.where(used, squares, 0)
    freedom = np.maximum(n - 1, 0) * used
    pooled = squares.sum() / max(freedom.sum(), 1)
    # Every cell counts as one value more, of a little variance, so that no margin predicts none.
    floor = 1e-6 * pooled + 1e-18 * np.abs(means).max() ** 2 + 1e-100
    usual = _scaled_to((squares + floor) * used, (freedom + 1e-3) * used) / (freedom + 1e-3) + floor
    usual = np.where(_thinnest_margin(freedom) < _LEAST_VALUES, np.maximum(usual, pooled), usual)
    own = squares / np.maximum(freedom, 1) + floor
    precision = n * used / usual

    def against(link: _Link, start: float) -> Departure:
        expected, information = _fitted(means, lambda _: precision, link, start)
        gap = np.abs(means - expected) * np.sqrt(n)
        scores = np.minimum(gap / np.sqrt(usual), _as_normal(gap / np.sqrt(own), np.maximum(freedom, 1)))
        return _departure(expected, np.sign(means - expected) * scores, information, used & (n >= _LEAST_VALUES))

    added = against(_ADDING, 0.0)
    if not used.any() or (means[used] < 0).any() or not means.any():
        return added
    multiplied = against(_MULTIPLYING, float(np.log(means[used].mean())))
    milder = np.where(np.abs(added.scores) < np.abs(multiplied.scores), added.scores, multiplied.scores)
    return Departure(multiplied.expected, milder * (added.scores * multiplied.scores > 0), added.judged)


def surprises(judge: Callable[[Mask], Departure], eligible: Mask, threshold: float) -> Iterator[Surprise]:
    """The eligible cells that score over the threshold, strongest first.

    Each is left out of the margins before the next is sought, or it would make its whole row and column look odd.
    """
    used = np.ones_like(eligible)
    while True:
        found = judge(used)
        scores = found.scores / _scatter(found.scores[found.judged & (found.scores != 0)])
        place = np.unravel_index(np.argmax(np.abs(scores).round(9)), scores.shape)
        if abs(scores[place]) < threshold:
            return
        used[place] = False
        if eligible[place]:
            yield Surprise(tuple(map(int, place)), float(found.expected[place]), float(scores[place]))
        elif (~used & ~eligible).sum() > _LEAST_CELLS:
            return


def _scatter(scores: Array) -> float:
    """How many times more than chance the typical cell departs, as it does when an order has several lines."""
    if len(scores) < _LEAST_CELLS:
        return 1.0
    return float(np.clip(np.quantile(np.abs(scores), 0.5) / 0.6745, 1, _MOST_SCATTER))


def _departure(expected: Array, residuals: Array, information: Array, judged: Mask) -> Departure:
    """Margins lean towards the cell that they include. This makes up for that, by a factor that is never too large."""
    factor = np.ones_like(expected)
    for axis in range(expected.ndim):
        others = information.sum(axis, keepdims=True) - information
        judged = judged & (others > 1e-3 * information)  # a cell that is its own margin cannot depart from it
        factor += information / np.maximum(others, 1e-3 * information + _TINY)
    judged = judged & (information > 0)
    return Departure(expected, np.where(judged, np.nan_to_num(residuals * np.sqrt(factor)), 0), judged)


def _scaled_to(amounts: Array, sizes: Array) -> Array:
    """The sizes, scaled along each axis in turn until they have the margins of the amounts."""
    margins = [amounts.sum(axis, keepdims=True) for axis in range(amounts.ndim)]
    fitted = sizes.copy()
    for _ in range(_ROUNDS):
        moved = 0.0
        for axis, margin in enumerate(margins):
            totals = fitted.sum(axis, keepdims=True)
            fitted *= margin / np.maximum(totals, _TINY)
            moved = max(moved, float((np.abs(totals - margin) / (margin + _TINY))[margin > 0].max(initial=0)))
        if moved < 1e-5:
            break
    return fitted


def _fitted(values: Array, precision: Callable[[Array], Array], link: _Link, start: float) -> tuple[Array, Array]:
    """The fitted values, one margin's effects at a time, and each cell's information: none if they never settle."""
    level = np.full_like(values, start)
    for _ in range(_ROUNDS):
        moved = 0.0
        for axis in range(values.ndim):
            mean = link.mean(level)
            pull = precision(mean) * link.slope(mean)
            information = pull * link.slope(mean)
            weight = information.sum(axis, keepdims=True) + _TINY
            step = (pull * (values - mean)).sum(axis, keepdims=True) / weight
            level = level + np.clip(step, -link.longest_step, link.longest_step)
            moved = max(moved, float((np.abs(step) * np.sqrt(weight)).max()))
        if moved < _SETTLED:
            return link.mean(level), information
    return link.mean(level), np.zeros_like(values)


def _thinnest_margin(sizes: Array) -> Array:
    return np.minimum.reduce([sizes.sum(axis, keepdims=True) + 0 * sizes for axis in range(sizes.ndim)])


def _nearer(counts: Array, expected: Array) -> Array:
    """Counts moved half a step towards what is expected, as whole numbers are judged by a smooth curve."""
    return counts - np.clip(counts - expected, -0.5, 0.5)


def _deviance(counts: Array, expected: Array) -> Array:
    ratio = np.log(np.maximum(counts, _TINY)) - np.log(np.maximum(expected, _TINY))
    return np.maximum(2 * (counts * ratio - counts + expected), 0)


def _as_normal(t: Array, freedom: Array) -> Array:
    """The normal score with the tail of Student's t, by Wallace's approximation."""
    return np.sqrt(freedom * np.log1p(t**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
