"""Columns whose bearing on an outcome shrinks, vanishes or reverses once a stronger column is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.core.coded import Coded
from assay.patterns.pairs import over_pairs

_GROUPS = 12
_CLEAR = 4.0  # standard errors by which a column must bear on the outcome on its own
_SHRUNK, _NOTHING = 0.7, 0.1  # what is left of its effect
_UNSURE, _REVERSED = 2.5, -3.0  # standard errors of what is left


class Rivalry(NamedTuple):
    """All by the index of a column."""

    rivals: dict[int, list[int]]  # the one or two stronger columns that take the most from its effect
    idle: list[int]  # those that add nothing to their first rival, strongest first
    reversed: list[int]  # those whose effect is the opposite given their first rival, clearest first


def weigh_columns(
    coded: Coded, scores: NDArray[np.float64], weights: NDArray[np.float64], barred: NDArray[np.bool_]
) -> Rivalry:
    """Sums each column up as the mean score at its level, and regresses on that within the levels of each other.

    `weights` is the share of each column's rows that counts as independent evidence. A barred column is no rival.
    """
    columns, variance = len(coded.levels), max(float(scores.var()), 1e-12)
    centred = (scores - scores.mean()).astype(np.float32)
    slope, z = np.ones((columns, columns)), np.full((columns, columns), np.inf)
    alone, freedom = np.zeros(columns), np.ones(columns)

    def within(rows: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.float64]:
        own_rows, own_sums, their_rows = rows.sum(2), sums.sum(2), np.maximum(rows.sum(1), 1)
        means = own_sums / np.maximum(own_rows, 1)
        explained, free = (means * own_sums).sum(1) + 1e-12, (own_rows > 0).sum(1) - 1
        their_means = np.einsum("kgh,kg->kh", rows, means) / their_rows
        spread = np.maximum(explained - (their_rows * their_means**2).sum(1), 1e-9 * explained)
        # The means were fitted to these rows, which flatters the slope by their degrees of freedom.
        product = explained - (their_means * sums.sum(1)).sum(1) - free * variance * spread / explained
        return np.stack([product / spread, product / np.sqrt(spread * variance), explained / variance - free, free])

    def both_ways(rows: NDArray[np.float64], sums: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        return within(rows, sums), within(rows.transpose(0, 2, 1), sums.transpose(0, 2, 1))

    for column, (own, theirs) in enumerate(over_pairs(coded.coarse(_GROUPS), _GROUPS + 1, centred, both_ways), 1):
        slope[column, :column], z[column, :column], alone[column], freedom[column] = *own[:2], *own[2:, 0]
        slope[:column, column], z[:column, column], alone[:column], freedom[:column] = theirs
    found = Rivalry({}, [], [])
    clear = alone * weights > _CLEAR * np.maximum(np.sqrt(2 * freedom), _CLEAR)
    for column in (column for column in np.argsort(-alone, kind="stable").tolist() if clear[column]):
        stronger = np.flatnonzero((alone > alone[column]) & (slope[column] < _SHRUNK) & ~barred)
        if rivals := stronger[np.argsort(z[column, stronger], kind="stable")][:2].tolist():
            found.rivals[column] = rivals
            left, share = z[column, rivals[0]] * np.sqrt(weights[column]), slope[column, rivals[0]]
            if abs(share) < _NOTHING or (abs(left) < _UNSURE and 4 * left**2 < alone[column] * weights[column]):
                found.idle.append(column)
            elif left < _REVERSED:
                found.reversed.append(column)
    found.reversed.sort(key=lambda column: z[column, found.rivals[column][0]])
    return found
