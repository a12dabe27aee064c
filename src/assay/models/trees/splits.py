"""The best split of a node on one feature, found from a histogram alone.

A histogram has a row of totals for each code: the count of each class or, for a numeric target, the count, sum and
sum of squares. `count` adds a batch of rows to one, so the histograms of batches merge by addition.
"""

import math

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from assay.core.kernel import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.uint8]
Rows = NDArray[np.uint32]
Sides = NDArray[np.int16]  # for each code the branch that it takes, or UNSEEN

ENTROPY, GINI, VARIANCE = range(3)  # what a split lowers
CUT, SETS, EACH = range(3)  # its shape: low and high codes, two sets of codes, or a branch for each code
CODES, UNSEEN = 256, -1
_MOST_TRIED_IN_FULL = 10  # categories, which can be parted in 511 ways
_POWER_STEPS = 8
_TIE = 1 + 1e-12
_X_LOG_X = np.arange(4096) * np.log(np.maximum(np.arange(4096), 1))


@kernel
def count(histogram: Floats, column: Codes, rows: Rows, targets: Floats, measure: int) -> None:
    """Adds these rows of the column. `targets` holds one value for each of `rows`."""
    if measure == VARIANCE:
        for place in range(len(rows)):
            code, target = column[rows[place]], targets[place]
            histogram[code, 0] += 1
            histogram[code, 1] += target
            histogram[code, 2] += target * target
    else:
        for place in range(len(rows)):
            histogram[column[rows[place]], unsigned(np.int64(targets[place]))] += 1


@kernel
def best_split(
    histogram: Floats,
    missing: int,
    shape: int,
    measure: int,
    min_leaf: float,
    sides: Sides,
    work: Floats,
    room: Integers,
) -> tuple[float, float, int, int]:
    """Fills in `sides`, and gives the gain, the entropy of the branches' sizes, the codes seen and the gap at the cut.

    Gain and entropy are summed over rows, and the gain is negative if no split is allowed. The histogram is left
    empty. `work` has the shape (CODES + 2, totals) and `room` (3, CODES).
    """
    codes, order, chosen, total, left = room[0], room[1], room[2], work[CODES], work[CODES + 1]
    seen = _pack(histogram, missing, measure, sides, work, codes)
    if seen < 2:
        return -1.0, 0.0, seen, 0
    if shape == EACH:
        best = _part_each(work, seen, measure, min_leaf, chosen)
    elif shape == CUT:
        best = _part_ordered(work, seen, codes[seen - 1] == missing, measure, min_leaf, order, chosen)
    else:
        best = _part_sets(work, seen, measure, min_leaf, order, chosen)
    if best == -np.inf:
        return -1.0, 0.0, seen, 0

    gap, first = 0, 0.0
    rows = rows_in(total, measure)
    balance = _x_log_x(rows)
    for place in range(seen):
        sides[codes[place]] = chosen[place]
        if shape == EACH:
            balance -= _x_log_x(rows_in(work[place], measure))
        elif chosen[place] == 0:
            first += rows_in(work[place], measure)
        elif shape == CUT and not gap and place and codes[place] != missing:
            gap = codes[place] - codes[place - 1]
    if shape != EACH:
        balance -= _x_log_x(first) + _x_log_x(rows - first)
    _clear(left)
    return max(best - _purity(left, total, measure, 0.0), 0.0), balance, seen, gap


@kernel
def _pack(histogram: Floats, missing: int, measure: int, sides: Sides, work: Floats, codes: Integers) -> int:
    """Moves the codes that have rows to the front of `work`, sums them up, and gives their number."""
    width, total = histogram.shape[1], work[CODES]
    _clear(total)
    seen = 0
    for code in range(missing + 1):
        sides[code] = UNSEEN
        rows = 0.0
        for slot in range(1 if measure == VARIANCE else width):
            rows += histogram[code, slot]
        if rows:
            for slot in range(width):
                work[seen, slot] = histogram[code, slot]
                total[slot] += histogram[code, slot]
                histogram[code, slot] = 0
            codes[seen] = code
            seen += 1
    return seen


@kernel
def _part_each(work: Floats, seen: int, measure: int, min_leaf: float, chosen: Integers) -> float:
    """As in C4.5, two of the branches must have `min_leaf` rows."""
    purity, large, nothing = 0.0, 0, work[CODES + 1]
    _clear(nothing)
    for place in range(seen):
        purity += _purity(nothing, work[place], measure, 0.0)
        large += rows_in(work[place], measure) >= min_leaf
        chosen[place] = place
    return purity if large >= 2 else -np.inf


@kernel
def _part_ordered(
    work: Floats, seen: int, has_missing: bool, measure: int, min_leaf: float, order: Integers, chosen: Integers
) -> float:
    """Missing values are tried on the high side, alone, and on the low side."""
    for place in range(seen):
        order[place] = place
    best = _scan(work, order, seen, measure, min_leaf, -np.inf, chosen)
    if has_missing:
        for place in range(seen):
            order[place] = place - 1 if place else seen - 1
        best = _scan(work, order, seen, measure, min_leaf, best, chosen)
    return best


@kernel
def _part_sets(work: Floats, seen: int, measure: int, min_leaf: float, order: Integers, chosen: Integers) -> float:
    """For a number or two classes, the best sets are found in the order of the mean. More classes need a search."""
    total, left = work[CODES], work[CODES + 1]
    classes = 0
    for slot in range(0 if measure == VARIANCE else len(total)):
        classes += total[slot] > 0
    best = -np.inf
    if classes > 2 and seen <= _MOST_TRIED_IN_FULL:
        _clear(left)
        for step in range(1, 1 << (seen - 1)):  # a Gray code, in which each set differs from the last by one category
            members, moved = step ^ (step >> 1), 0
            while not step >> moved & 1:
                moved += 1
            _add(left, work[moved], 1.0 if members >> moved & 1 else -1.0)
            purity = _purity(left, total, measure, min_leaf)
            if _beats(purity, best):
                best = purity
                for place in range(seen):
                    chosen[place] = 1 - (members >> place & 1)
        return best

    keys = np.empty(seen)
    for slot in range(len(total)):
        if slot == 1 if measure == VARIANCE else total[slot] > 0:
            for place in range(seen):
                keys[place] = work[place, slot] / rows_in(work[place], measure)
            _sort(keys, order)
            best = _scan(work, order, seen, measure, min_leaf, best, chosen)
            if classes <= 2:
                return best
    _project(work, measure, keys)
    _sort(keys, order)
    best = _scan(work, order, seen, measure, min_leaf, best, chosen)
    return _climb(work, seen, measure, min_leaf, best, chosen) if best > -np.inf else best


@kernel
def _project(work: Floats, measure: int, keys: Floats) -> None:
    """Places categories along the main axis of their class shares, on which whole groups of classes come apart."""
    total, axis = work[CODES], work[CODES + 1]
    rows = rows_in(total, measure)
    for place in range(len(keys)):
        keys[place] = math.sin(place)  # a start that is at right angles to nothing
    for _ in range(_POWER_STEPS):
        _clear(axis)
        for place in range(len(keys)):
            _add(axis, work[place], keys[place])
        _add(axis, total, -rows_in(axis, measure) / rows)
        for place in range(len(keys)):
            keys[place] = 0
            for slot in range(len(axis)):
                keys[place] += work[place, slot] * axis[slot]
            keys[place] /= rows * rows_in(work[place], measure)


@kernel
def _sort(keys: Floats, order: Integers) -> None:
    """By insertion, as there are few keys and NumPy's sort takes seconds to compile."""
    for place in range(len(keys)):
        hole = place
        while hole and keys[order[hole - 1]] > keys[place]:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = place


@kernel
def _climb(work: Floats, seen: int, measure: int, min_leaf: float, best: float, chosen: Integers) -> float:
    """Moves one category at a time to the other side, while that helps."""
    total, left = work[CODES], work[CODES + 1]
    _clear(left)
    for place in range(seen):
        _add(left, work[place], 1.0 - chosen[place])
    before = -np.inf
    while best > before:
        before = best
        for place in range(seen):
            sign = 2.0 * chosen[place] - 1
            _add(left, work[place], sign)
            purity = _purity(left, total, measure, min_leaf)
            if _beats(purity, best):
                best, chosen[place] = purity, 1 - chosen[place]
            else:
                _add(left, work[place], -sign)
    return best


@kernel
def _scan(
    work: Floats, order: Integers, seen: int, measure: int, min_leaf: float, best: float, chosen: Integers
) -> float:
    """Tries each cut of the order, and writes down the sides of one that beats `best`."""
    total, left = work[CODES], work[CODES + 1]
    _clear(left)
    last = -1
    for place in range(seen - 1):
        for slot in range(len(left)):
            left[slot] += work[unsigned(order[place]), slot]
        purity = _purity(left, total, measure, min_leaf)
        if _beats(purity, best):
            best, last = purity, place
    for place in range(seen if last >= 0 else 0):
        chosen[order[place]] = place > last
    return best


@kernel
def _purity(left: Floats, total: Floats, measure: int, min_leaf: float) -> float:
    """Minus the impurity of `left` and the rest of `total`, up to a constant. Minus infinity if one is too small."""
    first = second = first_rows = second_rows = 0.0
    if measure == VARIANCE:
        first, second = left[1] ** 2, (total[1] - left[1]) ** 2
        first_rows, second_rows = left[0], total[0] - left[0]
    else:
        for slot in range(len(total)):
            one, other = left[slot], total[slot] - left[slot]
            first += _x_log_x(one) if measure == ENTROPY else one * one
            second += _x_log_x(other) if measure == ENTROPY else other * other
            first_rows += one
            second_rows += other
    if min(first_rows, second_rows) < min_leaf:
        return -np.inf
    if measure == ENTROPY:
        return first + second - _x_log_x(first_rows) - _x_log_x(second_rows)
    return first / max(first_rows, 1.0) + second / max(second_rows, 1.0)


@kernel
def _beats(purity: float, best: float) -> bool:
    """Whether it is higher by more than a rounding error, so that the first of equals wins."""
    return purity > (best * _TIE if best > 0 else best / _TIE)


@kernel
def _x_log_x(rows: float) -> float:
    return _X_LOG_X[unsigned(np.int64(rows))] if rows < len(_X_LOG_X) else rows * math.log(rows)


@kernel
def rows_in(totals: Floats, measure: int) -> float:
    rows = 0.0
    for slot in range(1 if measure == VARIANCE else len(totals)):
        rows += totals[slot]
    return rows


@kernel
def _add(totals: Floats, other: Floats, times: float) -> None:
    for slot in range(len(totals)):
        totals[slot] += times * other[slot]


@kernel
def _clear(totals: Floats) -> None:
    for slot in range(len(totals)):
        totals[slot] = 0
