"""The baskets that hold each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from assay.core.baskets import Baskets
from assay.core.bits import prefetch
from assay.core.kernel import kernel

Numbers = NDArray[np.int64]
_AHEAD = 8  # baskets whose memory is asked for in advance


@kernel
def _holders(offsets: Numbers, codes: NDArray[np.int32], order: Numbers, starts: Numbers) -> NDArray[np.int32]:
    holders, free = np.empty(starts[-1], np.int32), starts.copy()
    for basket in order:
        for at in range(offsets[basket], offsets[basket + 1]):
            holders[free[codes[at]]] = basket
            free[codes[at]] += 1
    return holders


@kernel
def _in_both(few: NDArray[np.int32], many: NDArray[np.int32]) -> NDArray[np.int32]:
    both, kept, one, other = np.empty(len(few) + 1, np.int32), 0, 0, 0
    while one < len(few) and other < len(many):
        left, right = few[one], many[other]
        both[kept] = left
        kept, one, other = kept + (left == right), one + (left <= right), other + (left >= right)
    return both[:kept]


@kernel
def count_into(
    offsets: NDArray[np.int64],
    codes: NDArray[np.int32],
    baskets: NDArray[np.int32],
    below: int,
    counts: NDArray[np.int64],
) -> NDArray[np.int32]:
    """Adds to `counts` the items of these baskets that are commoner than item `below`; gives those that were 0."""
    met, kinds, last = np.empty(below + 1, np.int32), 0, len(baskets) - 1
    for index in range(len(baskets)):
        prefetch(offsets, baskets[min(index + 2 * _AHEAD, last)])
        prefetch(codes, offsets[baskets[min(index + _AHEAD, last)]])
        for at in range(offsets[baskets[index]], offsets[baskets[index] + 1]):
            if codes[at] >= below:
                break
            met[kinds] = codes[at]
            kinds += counts[codes[at]] == 0
            counts[codes[at]] += 1
    return met[:kinds]


@dataclass(frozen=True, eq=False)
class Holders:
    """Item `i` is in the baskets `places[starts[i]:starts[i + 1]]`."""

    baskets: Baskets
    starts: Numbers
    places: NDArray[np.int32]

    @classmethod
    def of(cls, baskets: Baskets, order: Numbers | None = None) -> Self:
        """In rising order or, given an order of some baskets, in that."""
        counts = baskets.counts
        if order is None:
            order = np.arange(len(baskets))
        else:
            counts = _counts_in(baskets, order.astype(np.int32))
        starts = np.concatenate([[0], counts.cumsum()])
        return cls(baskets, starts, _holders(baskets.offsets, baskets.codes, order, starts))

    def holding(self, items: Sequence[int]) -> NDArray[np.int32]:
        """The baskets with all these items."""
        rarest, *others = (self.places[self.starts[i] : self.starts[i + 1]] for i in sorted(items, reverse=True))
        for baskets in others:
            rarest = _in_both(rarest, baskets)
        return rarest

    def beside(self, items: Sequence[int]) -> Numbers:
        """How often each item is in the baskets with all of these."""
        return _counts_in(self.baskets, self.holding(items))


def _counts_in(baskets: Baskets, some: NDArray[np.int32]) -> Numbers:
    counts = np.zeros(len(baskets.counts), np.int64)
    count_into(baskets.offsets, baskets.codes, some, len(counts), counts)
    return counts
