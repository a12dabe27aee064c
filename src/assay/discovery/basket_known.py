"""What is known about items: it is no finding, nor is what follows from it, but its opposite is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.core.words import counted
from assay.discovery.basket_search import Search
from assay.discovery.beliefs import Belief
from assay.patterns.affinity.growth import pairs_in
from assay.patterns.affinity.holders import Numbers
from assay.patterns.affinity.meetings import Pairs, key_of
from assay.patterns.affinity.scrutiny import Dismissed
from assay.patterns.affinity.strata import expected_within


@dataclass(frozen=True)
class Known:
    together: list[frozenset[int]]
    apart: list[frozenset[int]]
    varying: set[frozenset[str]]  # the items and the column of rules that are known to differ with a profile
    notes: list[str]

    @classmethod
    def of(cls, beliefs: Sequence[Belief], baskets: Baskets) -> Self:
        known, strays = cls([], [], set(), []), 0
        columns = [] if baskets.lines is None else baskets.lines.cells.columns
        for belief in beliefs:
            codes = baskets.codes_of(pl.Series(belief.about, dtype=pl.String)).tolist()
            present = frozenset(code for code in codes if code >= 0)
            if len(present) < 2:
                strays += 1
            elif codes[-1] < 0 and belief.about[-1] in columns:
                known.varying.add(frozenset(belief.about))
            else:
                (known.together if belief.direction > 0 else known.apart).append(present)
        if beliefs and strays == len(beliefs):
            raise AssayError("Nothing in --known is about two items of these baskets.")
        if strays:
            known.notes.append(
                f"{counted(strays, 'known pattern is', 'known patterns are')} about items not seen here."
            )
        return known

    def keys(self, together: bool) -> Numbers:
        sets = self.together if together else self.apart
        pairs = np.array([pair for items in sets for pair in pairs_in(items)], np.int64).reshape(-1, 2)
        return np.unique(key_of(*pairs.T))

    def contradictions(self, search: Search) -> Pairs:
        """The known pairs whose opposite holds. They are few, so that each is cheap to test."""
        keys = {together: self.keys(together) for together in (True, False)}
        if not (tried := sum(map(len, keys.values()))):
            return Pairs.joined([])
        cost, opposed = math.log(tried / search.shares["contradiction"]), []
        for together, own in keys.items():
            pairs = search.measured(*np.divmod(own, 2**32))
            opposed.append(pairs[pairs.together != together].charged(cost, cost))
        return search.sift(Pairs.joined(opposed))[0]

    def beyond(self, search: Search, pairs: Pairs) -> tuple[Pairs, Pairs, list[Dismissed]]:
        """The pairs that are news; those that are known to go together, which sets may hold; and why any are left."""
        if not self.together and not self.apart:
            return pairs, pairs[:0], []
        keys = pairs.keys
        for_, against = np.isin(keys, self.keys(True)), np.isin(keys, self.keys(False))
        agreed = pairs[np.where(pairs.together, for_, against)]
        pairs, dismissed = pairs[~for_ & ~against], [Dismissed(agreed, "It is known already.")]
        partners: dict[int, set[int]] = defaultdict(set)
        for items in self.together:
            for item in items:
                partners[item] |= items - {item}
        # Two items that are each known to go with a third meet more often for that alone.
        for hub, theirs in sorted(partners.items()):
            linked = np.isin(np.arange(len(search.to_free)), list(theirs)) & (search.to_free >= 0)
            some = np.flatnonzero(pairs.together & linked[pairs.rarer] & linked[pairs.commoner])
            if len(some) and search.to_free[hub] >= 0:
                strata = np.zeros(len(search.whole), np.int64)
                strata[search.free.holders.holding([search.to_free[hub]])] = 1
                own = pairs[some]
                own = own.expecting(expected_within(search.free.baskets, strata, own.recoded(search.to_free)))
                reason = f"It follows from what is known: both go with {search.whole.items[hub]}."
                dismissed.append(Dismissed(own[~own.holds], reason))
                expected = pairs.expected.copy()
                expected[some] = own.expected
                pairs = replace(pairs, expected=expected)[np.delete(np.arange(len(pairs)), some[~own.holds])]
        return pairs, agreed[agreed.together], dismissed
