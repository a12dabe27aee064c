"""Items that exclude each other by definition: the values of one column, or its one-hot columns."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.core.baskets import Baskets
from assay.patterns.affinity.holders import Holders, Numbers
from assay.patterns.affinity.meetings import Flags, Pairs
from assay.patterns.cooccurrence import Cooccurrence
from assay.patterns.margins import Floats

_STEM_END = re.compile(r"[_=:. -]+")
_TELLING = 10  # with fewer meetings expected, having none may be chance


def exclusive_sets(baskets: Baskets) -> list[Numbers]:
    """Among the items of a table's rows: those of one column, flags with a common stem that never meet, and
    neighbouring flags of which every row has exactly one."""
    if baskets.tests is None:
        return []
    codes = {name: code for code, name in enumerate(baskets.items)}
    columns, stems = defaultdict(list), defaultdict(list)
    for name, test in baskets.tests.items():
        if name in codes:
            columns[test.column].append(codes[name])
    found = [own for own in columns.values() if len(own) > 1]
    flags = {column: own[0] for column, own in columns.items() if len(own) == 1}
    holders, total = Holders.of(baskets), len(baskets)

    def never_meet(items: list[int]) -> bool:
        counts = baskets.counts[items]
        if len(items) < 2 or counts.sum() > total or counts.sum() ** 2 - counts @ counts < 2 * _TELLING * total:
            return False
        return bool(np.bincount(np.concatenate([holders.holding([item]) for item in items])).max() == 1)

    for column, code in flags.items():
        for mark in _STEM_END.finditer(column):
            stems[column[: mark.start()]].append(code)
    left = set(flags.values())
    for stem in sorted(stems, key=len):
        if never_meet(items := [code for code in stems[stem] if code in left]):
            found.append(items)
            left.difference_update(items)
    run = [code for code in flags.values() if code in left]
    reach, first = np.concatenate([[0], baskets.counts[run].cumsum()]), 0
    while first < len(run):
        last = int(np.searchsorted(reach, reach[first] + total))
        if last < len(reach) and reach[last] - reach[first] == total and never_meet(run[first:last]):
            found.append(run[first:last])
            first = last
        else:
            first += 1
    return [np.array(items, np.int64) for items in found]


@dataclass(frozen=True, eq=False)
class Exclusives:
    """A row has one item of such a set whatever its size, so they take no part in the model of sizes.

    They are compared among baskets that have as many of the other items.
    """

    whole: Cooccurrence
    sets: list[Numbers]
    sizes: Numbers  # of the baskets, without these items

    @cached_property
    def _held(self) -> tuple[Floats, Numbers]:
        """[code, size]: the baskets that hold each item; and all the baskets of each size."""
        baskets = self.whole.baskets
        _, strata, many = np.unique(self.sizes, return_inverse=True, return_counts=True)
        cells = baskets.codes.astype(np.int64) * len(many) + strata[baskets.rows]
        held = np.bincount(cells, minlength=len(baskets.counts) * len(many))
        return held.reshape(-1, len(many)).astype(np.float64), many

    def expected(self, rarer: Numbers, commoner: Numbers) -> Floats:
        held, many = self._held
        return np.asarray((held[rarer] * held[commoner] / many).sum(1))

    def promising(self, costs: tuple[float, float], usable: Flags) -> Pairs:
        """Each such item with each item outside its set, if they pass the plain test at these costs."""
        baskets, parts, usable = self.whole.baskets, [], usable.copy()
        complete = [items for items in self.sets if baskets.counts[items].sum() == len(baskets)]
        binary, covering = np.zeros((2, len(usable)), np.bool_)
        for items in complete:
            covering[items], binary[items] = True, len(items) == 2
        for items in self.sets:
            usable[items] = False  # which also meets each other set just once
            for item in items.tolist():
                # Of two values against two, the second pair that goes together repeats the first.
                others = np.flatnonzero(usable & ~(binary & binary[item] & (item == items.min())))
                rarer, commoner = np.maximum(others, item), np.minimum(others, item)
                count = self.whole.holders.beside([item])[others]
                pairs = Pairs.of(baskets, rarer, commoner, count, self.expected(rarer, commoner)).charged(*costs)
                # And to avoid one value is to go with the others.
                parts.append(pairs[pairs.holds & (pairs.together | ~(covering[item] | covering[others]))])
        return Pairs.joined(parts)
