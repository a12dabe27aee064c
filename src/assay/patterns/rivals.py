"""Columns whose bearing on an outcome shrinks, vanishes or reverses once a stronger column is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.core.coded import Coded
from assay.patterns.pairs import over_pairs

_GROUPS, _MOST_COLUMNS = 12, 100
_FEW = 5  # an idle column keeps at most one part in this many of the variance that it explains alone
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
    variance, centred = max(float(scores.var()), 1e-12), (scores - scores.mean()).astype(np.float32)
    groups = coded.fewest_groups(_GROUPS)
    coarse = coded.coarse(groups)
    sizes = np.array([np.bincount(codes, minlength=groups + 1) for codes in coarse])
    totals = np.array([np.bincount(codes, centred, minlength=groups + 1) for codes in coarse])
    freedom = (sizes > 0).sum(1) - 1
    alone = (totals**2 / np.maximum(sizes, 1)).sum(1) / variance - freedom
    clear = alone * weights > _CLEAR * np.maximum(np.sqrt(2 * freedom), _CLEAR)
    columns = np.argsort(-alone * clear, kind="stable")[: min(int(clear.sum()), _MOST_COLUMNS)].tolist()

    def within(rows: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.float64]:
        own_rows, own_sums, their_rows = rows.sum(2), sums.sum(2), np.maximum(rows.sum(1), 1)
        means = own_sums / np.maximum(own_rows, 1)
        explained, free = (means * own_sums).sum(1) + 1e-12, (own_rows > 0).sum(1) - 1
        their_means = np.einsum("kgh,kg->kh", rows, means) / their_rows
        spread = np.maximum(explained - (their_rows * their_means**2).sum(1), 1e-9 * explained)
        # The means were fitted to these rows, which flatters the slope by their degrees of freedom.
        product = explained - (their_means * sums.sum(1)).sum(1) - free * variance * spread / explained
        return np.stack([product / spread, product / np.sqrt(spread * variance)])

    found = Rivalry({}, [], [])
    clearness = {}
    # The columns come from the strongest down, so each meets just those that are stronger.
    for column, (slopes, z) in zip(columns[1:], over_pairs(coarse[columns], groups + 1, centred, within), strict=True):
        others = columns[: len(slopes)]
        # Of two columns that are nearly as good, the data cannot say which stands in for the other.
        better = (alone[others] - alone[column]) * np.minimum(weights[others], weights[column]) > _CLEAR**2
        shrinking = np.flatnonzero((slopes < _SHRUNK) & better & ~barred[others])
        places = [at for at in shrinking[np.argsort(z[shrinking], kind="stable")] if columns[at] not in found.idle][:2]
        if places:
            found.rivals[column] = [columns[at] for at in places]
            left = clearness[column] = z[places[0]] * np.sqrt(weights[column])
            if abs(slopes[places[0]]) < _NOTHING or (
                abs(left) < _UNSURE and _FEW * left**2 < alone[column] * weights[column]
            ):
                found.idle.append(column)
            elif left < _REVERSED:
                found.reversed.append(column)
    found.reversed.sort(key=clearness.__getitem__)
    return found
