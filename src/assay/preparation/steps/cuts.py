"""Where to cut a column of numbers into bins. A bin holds the values over one cut and up to the next."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.core.levels import roundest
from assay.preparation.steps.step import Numbers


def by_width(ordered: Numbers, bins: int) -> list[float]:
    """Each cut is rounded by at most a thousandth of the width, and never past a value."""
    low, high = float(ordered[0]), float(ordered[-1])
    width = high / bins - low / bins
    cuts = set()
    for place in range(1, bins):
        # Fifteen digits put an edge such as 0.1 * 3 on the value 0.3 that it means.
        edge = float(f"{low + place * width:.15g}")
        if low <= edge < high:
            above = np.searchsorted(ordered, edge, side="right")
            first, last = max(ordered[above - 1], edge - width / 1000), min(ordered[above], edge + width / 1000)
            cuts.add(roundest(float(first), float(last)) if first < last else edge)
    return sorted(cuts)


def by_frequency(ordered: Numbers, bins: int) -> list[float]:
    """Equal values share a bin, and the bins after a large one divide what is left."""
    gaps = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1  # how many values lie under each gap
    if len(gaps) >= bins:
        chosen, done = [], 0
        for left in range(bins, 1, -1):
            wanted = done + (len(ordered) - done) / left
            # Gaps that lie beyond this one are kept for the remaining cuts, or a common top value would lose bins.
            first, last = np.searchsorted(gaps, done, side="right"), len(gaps) - left + 1
            after = np.searchsorted(gaps, math.ceil(wanted))
            near = gaps[np.clip([after - 1, after], first, last)]
            done = int(near[np.abs(near - wanted).argmin()])
            chosen.append(done)
        gaps = np.array(chosen)
    return [roundest(low, high) for low, high in zip(ordered[gaps - 1].tolist(), ordered[gaps].tolist(), strict=True)]


def by_mdl(values: Numbers, classes: NDArray[Any]) -> list[float]:
    """Fayyad and Irani's method: cut where the classes' entropy falls most, for as long as a cut pays for itself.

    A run of n rows with c of each class has n times its entropy in f(n) - sum of f(c), where f(x) is x log x. So one
    more row adds a term that depends only on how many of its class came before, whatever the number of classes.
    """
    order = np.argsort(values)
    ordered, classes = values[order], classes[order]
    kinds = int(classes.max()) + 1
    totals = np.bincount(classes, minlength=kinds)
    seen = np.empty(len(classes), np.int64)  # the earlier rows of the same class
    seen[np.argsort(classes, kind="stable")] = np.arange(len(classes)) - np.repeat(totals.cumsum() - totals, totals)
    sizes = np.arange(len(classes) + 1)
    f: NDArray[Any] = sizes * np.log2(np.maximum(sizes, 1))
    growth = np.diff(f)
    tied = ordered[1:] == ordered[:-1]

    cuts = []
    runs = [(0, len(ordered), np.zeros(kinds, np.int64), totals)]  # each with the class counts before and within it
    while runs:
        start, stop, before, counts = runs.pop()
        rows, own = stop - start, classes[start:stop]
        if np.count_nonzero(counts) < 2 or ordered[start] == ordered[stop - 1]:
            continue
        earlier = seen[start:stop] - before[own]
        moved = (growth[counts[own] - earlier - 1] - growth[earlier]).cumsum()[:-1]
        costs = f[1:rows] + f[rows - 1 : 0 : -1] + moved  # the two sides' bits, up to a constant
        costs[tied[start : stop - 1]] = np.inf
        size = int(np.argmax(costs <= costs.min() + 1e-10 * rows)) + 1  # the first of equals, despite rounding
        left = np.bincount(own[:size], minlength=kinds)
        if _pays(left, counts - left, f):
            cuts.append(_halfway(float(ordered[start + size - 1]), float(ordered[start + size])))
            runs += [(start, start + size, before, left), (start + size, stop, before + left, counts - left)]
    return sorted(cuts)


def _pays(left: NDArray[Any], right: NDArray[Any], f: Numbers) -> bool:
    parts = (left + right, left, right)
    bits = [f[part.sum()] - f[part].sum() for part in parts]
    tables = [np.count_nonzero(part) * total / part.sum() for part, total in zip(parts, bits, strict=True)]
    price = math.log2(int(parts[0].sum()) - 1) + math.log2(3 ** int(np.count_nonzero(parts[0])) - 2)
    return bool(bits[0] - bits[1] - bits[2] > price - tables[0] + tables[1] + tables[2])


def _halfway(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return next((cut for cut in (float(f"{middle:.12g}"), middle) if low <= cut < high), low)


def bins_of(values: Numbers, cuts: list[float]) -> NDArray[np.uint16]:
    """The bin of each value. That of NaN means nothing."""
    if len(cuts) > 24:
        return np.searchsorted(cuts, values).astype(np.uint16)
    bins = np.zeros(len(values), np.uint8)
    for cut in cuts:  # a few vector comparisons beat a binary search for each value
        bins += (values > cut).view(np.uint8)
    return bins.astype(np.uint16)
