"""How far each cell of a table with one to three axes departs from what its margins predict.

A cell's margins are the totals along each of its axes. Scores are signed and, where the margins tell the whole
story, about standard normal or smaller.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_ROUNDS = 200
_SETTLED = 0.01  # standard errors that a round of fitting may still move a margin
_LEAST_VALUES = 3  # in a cell whose mean is judged
_LEAST_CELLS = 20  # that tell how much cells vary
_MOST_SCATTER = 3.0  # beyond this, scatter is taken for a pattern and not for rows that come in bunches
_ONE_SIGNED = 0.75  # the share of cells that must agree in sign for margins to multiply
_SUSPECTS, _LARGE = 4, 5000  # cells that are tried for the blame, in a table of under so many
_SKEWED = 1.0  # the variance over the squared mean, beyond which amounts have a long tail
_ALONE = 1e-4  # a cell beside which the rest of a line weighs less is its own margin, and cannot depart from it
_TINY = 1e-200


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
    deviance = _lines_deviance(counts, expected * used)
    return _departure(expected, np.sign(counts - expected) * np.sqrt(deviance), expected * used, used)


def of_shares(hits: Array, n: Array, used: Mask) -> Departure:
    """Shares, against a logistic model."""
    used = used & (n > 0)
    expected, information = _fitted(hits / np.maximum(n, 1), lambda p: n * used / (p * (1 - p)), _ODDS, 0.0)
    deviance = _lines_deviance(hits, n * expected * used) + _lines_deviance(n - hits, n * (1 - expected) * used)
    return _departure(expected, np.sign(hits - n * expected) * np.sqrt(deviance), information, used)


def of_means(sums: Array, squares: Array, n: Array, used: Mask) -> Departure:
    """Means, which must depart both from margins that add and, if most have one sign, that multiply.

    A mean is judged by two variances, and the milder verdict stands. Its own keeps one huge amount from marking
    a cell, and the one that its margins predict excuses a cell that happened to get no huge amount.
    """
    used = used & (n > 0) & np.isfinite(sums + squares)
    sums, squares, freedom = np.where(used, sums, 0), np.where(used, squares, 0), np.maximum(n - 1, 0) * used
    means = sums / np.maximum(n, 1)
    # A little variance for every cell, so that no margin predicts none.
    floor = 1e-9 * squares.sum() / max(freedom.sum(), 1) + 1e-18 * np.abs(means).max() ** 2 + 1e-100
    usual, own = _usual_variance(sums, squares + floor, n * used) + floor, squares / np.maximum(freedom, 1) + floor
    precision = n * used / usual

    def against(link: _Link, start: float) -> Departure:
        expected, information = _fitted(means, lambda _: precision, link, start)
        gap = np.abs(means - expected) * np.sqrt(n * _leaning(information))
        scores = np.minimum(gap / np.sqrt(usual), _as_normal(gap / np.sqrt(own), np.maximum(freedom, 1)))
        return _departure(expected, np.sign(means - expected) * scores, information, used & (n >= _LEAST_VALUES))

    added = against(_ADDING, 0.0)
    nonzero = means[means != 0]
    sign = np.sign(np.median(nonzero)) if len(nonzero) else 0
    if not sign or (sign * nonzero > 0).mean() < _ONE_SIGNED:
        return added
    start = float(np.log(np.median(sign * nonzero)))
    multiplied = against(replace(_MULTIPLYING, mean=lambda level: sign * np.exp(level)), start)
    milder = np.where(np.abs(added.scores) < np.abs(multiplied.scores), added.scores, multiplied.scores)
    expected = multiplied.expected if (sign * means >= 0).all() else added.expected
    return Departure(expected, milder * (added.scores * multiplied.scores > 0), added.judged)


def _usual_variance(sums: Array, squares: Array, n: Array) -> Array:
    """The variance of one value in each cell, as its margins predict it."""
    freedom = np.maximum(n - 1, 0) + 1e-3 * (n > 0)
    usual: Array = _scaled_to(squares * (n > 0), freedom) / (freedom + _TINY)
    pooled = squares.sum() / max(freedom.sum(), 1)
    thin = freedom + np.min(_rest_of_lines(freedom), axis=0) < _LEAST_VALUES
    usual = np.where(thin, np.maximum(usual, pooled), usual)
    if (sums < 0).any() and (sums > 0).any():
        return usual
    # Skewed amounts hide their variance in rare values that a whole margin may lack, so the table's own is a floor.
    squared = (_scaled_to(np.abs(sums), n) / np.maximum(n, 1)) ** 2
    relative = (squares / (squared + _TINY))[squared > 0].sum() / max(freedom.sum(), 1)
    overall = squares.sum() / ((freedom * squared).sum() + _TINY)
    return np.maximum(usual, squared * max(relative, overall)) if overall > _SKEWED else usual


def surprises(
    judge: Callable[[Mask], Departure], eligible: Mask, threshold: float, variance: float
) -> Iterator[Surprise]:
    """The eligible cells that score over the threshold, where chance has so many times its usual variance.

    Each is left out of the margins before the next is sought, or it would make its whole row and column look odd.
    Of the few highest scores, the cell to blame is the one without which the rest fit best.
    """
    used = np.ones_like(eligible)
    found = judge(used)
    while (~used & ~eligible).sum() <= _LEAST_CELLS:
        scores = found.scores / max(_scatter(found.scores[found.scores != 0]), np.sqrt(variance))
        highest = np.argsort(-np.abs(scores).round(9), axis=None, kind="stable")[
            : _SUSPECTS if used.size < _LARGE else 1
        ]
        suspects = [place for place in highest if abs(scores.flat[place]) >= threshold]
        if not suspects:
            return
        without = {place: judge(used & (np.arange(used.size) != place).reshape(used.shape)) for place in suspects}
        place = min(suspects, key=lambda place: _misfit(without[place]))
        if eligible.flat[place]:
            cell = tuple(map(int, np.unravel_index(place, used.shape)))
            yield Surprise(cell, float(found.expected[cell]), float(scores[cell]))
        used.flat[place], found = False, without[place]


def _misfit(found: Departure) -> float:
    return round(float((found.scores**2).sum()), 2)


def _scatter(scores: Array) -> float:
    """How many times more than chance the typical cell departs, as it does when rows are not independent."""
    if len(scores) < _LEAST_CELLS:
        return 1.0
    return float(np.clip(np.quantile(np.abs(scores), 0.5) / 0.6745, 1, _MOST_SCATTER))


def _departure(expected: Array, scores: Array, information: Array, judged: Mask) -> Departure:
    for others in _rest_of_lines(information):
        judged = judged & (information > 0) & (others > _ALONE * information)
    return Departure(expected, np.where(judged, np.nan_to_num(scores), 0), judged)


def _rest_of_lines(values: Array) -> list[Array]:
    """For each axis, the sum over the other cells along it."""
    return [np.maximum(values.sum(axis, keepdims=True) - values, 0) for axis in range(values.ndim)]


def _leaning(information: Array) -> Array:
    """Margins lean towards the cell that they include. This factor makes up for that, and is never too large."""
    factor = np.ones_like(information)
    for others in _rest_of_lines(information):
        factor += information / np.maximum(others, _ALONE * information + _TINY)
    return factor


def _lines_deviance(counts: Array, expected: Array) -> Array:
    """The G statistic of a cell and of the rest of each of its lines, which lacks whatever the cell has in excess."""
    excess = counts - expected
    excess -= np.clip(excess, -0.5, 0.5)  # as whole numbers are judged by a smooth curve
    deviance = _deviance(expected + excess, expected)
    for others in _rest_of_lines(expected):
        deviance += _deviance(np.maximum(others - excess, 0), others)
    return deviance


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
            step = np.clip(step, -link.longest_step, link.longest_step)
            level = level + step
            moved = max(moved, float((np.abs(step) * np.sqrt(weight)).max()))
        if moved < _SETTLED:
            return link.mean(level), information
    return link.mean(level), np.zeros_like(values)


def _deviance(counts: Array, expected: Array) -> Array:
    ratio = np.log(np.maximum(counts, _TINY)) - np.log(np.maximum(expected, _TINY))
    deviance: Array = np.maximum(2 * (counts * ratio - counts + expected), 0)
    return deviance


def _as_normal(t: Array, freedom: Array) -> Array:
    """The normal score with the tail of Student's t, by Wallace's approximation."""
    scores: Array = np.sqrt(freedom * np.log1p(t**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return scores
