"""The two passes over the rows that make one level of a tree. Each node's rows lie together, between its bounds."""

import numpy as np
from numpy import uint64 as unsigned

from assay.core.kernel import kernel
from assay.models.trees.splits import CODES, UNSEEN, Codes, Floats, Integers, Rows, Sides, best_split, count, rows_in


@kernel
def survey(
    codes: Codes,
    rows: Rows,
    targets: Floats,
    bounds: Integers,
    features: Integers,
    sizes: Integers,
    shapes: Integers,
    width: int,
    measure: int,
    min_leaf: float,
    sides: Sides,
    figures: Floats,
) -> None:
    """Fills in the four figures of `best_split` for each node and each feature in its row of `features`.

    `sides` has a row for each node, or just one if they are not wanted. `width` is the number of totals.
    """
    histogram, work, room = np.zeros((CODES, width)), np.empty((CODES + 2, width)), np.empty((3, CODES), np.int64)
    for place in range(features.shape[1]):
        for node in range(len(bounds)):
            start, end, feature = bounds[node, 0], bounds[node, 1], features[node, place]
            count(histogram, codes[feature], rows[start:end], targets[start:end], measure)
            missing, shape, row = sizes[feature], shapes[feature], sides[min(node, len(sides) - 1)]
            gain, balance, seen, gap = best_split(histogram, missing, shape, measure, min_leaf, row, work, room)
            figures[0, node, place], figures[1, node, place] = gain, balance
            figures[2, node, place], figures[3, node, place] = seen, gap


@kernel
def divide(
    codes: Codes,
    rows: Rows,
    targets: Floats,
    bounds: Integers,
    features: Integers,
    sides: Sides,
    measure: int,
    totals: Floats,
    child_bounds: Integers,
) -> None:
    """Sorts each node's rows by branch, keeping their order, and fills in the totals and bounds of the children."""
    histogram, ends = np.zeros((CODES, totals.shape[1])), np.empty(CODES, np.int64)
    sorted_rows, sorted_targets = np.empty_like(rows), np.empty_like(targets)
    child = 0
    for node in range(len(bounds)):
        start, end, column, side = bounds[node, 0], bounds[node, 1], codes[features[node]], sides[node]
        count(histogram, column, rows[start:end], targets[start:end], measure)
        branches = 0
        for code in range(CODES):
            if side[code] != UNSEEN:
                branches = max(branches, side[code] + 1)
                child_bounds[child + side[code], 1] += np.int64(rows_in(histogram[code], measure))
                for slot in range(totals.shape[1]):
                    totals[child + side[code], slot] += histogram[code, slot]
                    histogram[code, slot] = 0
        for branch in range(branches):
            ends[branch] = child_bounds[child, 0] = child_bounds[child - 1, 1] if branch else start
            child_bounds[child, 1] += ends[branch]
            child += 1
        for place in range(start, end):
            row = rows[unsigned(place)]
            taken = unsigned(side[column[row]])
            sorted_rows[unsigned(ends[taken])], sorted_targets[unsigned(ends[taken])] = row, targets[unsigned(place)]
            ends[taken] += 1
        for place in range(start, end):
            rows[unsigned(place)] = sorted_rows[unsigned(place)]
            targets[unsigned(place)] = sorted_targets[unsigned(place)]
