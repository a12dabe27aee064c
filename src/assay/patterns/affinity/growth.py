"""Larger sets, grown from pairs that go together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import special

from assay.evidence.correction import ALPHA, charged, log_choose
from assay.patterns.affinity.holders import Numbers
from assay.patterns.affinity.meetings import LARGEST_SET, Meeting, Pairs, tail
from assay.patterns.affinity.scrutiny import Scrutiny
from assay.patterns.margins import Floats, chances_of

_TRIES = 4  # items tried for each step of a set's growth


def set_cost(items: int, size: int, share: float) -> float:
    """Of a set of three or more. Each size gets half of what the smaller ones left of their share."""
    return log_choose(items, size) - float(np.log(share * 0.5 ** (size - 2)))


def pairs_in(items: Iterable[int]) -> set[tuple[int, int]]:
    return set(combinations(sorted(items, reverse=True), 2))


@dataclass(frozen=True, eq=False)
class Kinship:
    """How much likelier the setting makes a set, judged from what it does to the set's pairs."""

    pairs: Pairs

    @cached_property
    def _sorted(self) -> tuple[Numbers, Floats]:
        keys = self.pairs.keys
        order = np.argsort(keys, kind="stable")
        return keys[order], (self.pairs.expected / self.pairs.plain)[order]

    @cached_property
    def _moved(self) -> bool:
        return bool((self.pairs.expected != self.pairs.plain).any())

    def toward(self, item: int, others: Sequence[int]) -> float:
        """The factor for one item among others: that of the pair which the setting explains best."""
        if not self._moved:
            return 1.0
        keys, ratios = self._sorted
        return float(ratios[keys.searchsorted([max(item, one) << 32 | min(item, one) for one in others])].max())

    def among(self, items: Sequence[int]) -> float:
        items, factor = sorted(items), 1.0
        for at in range(1, len(items)):
            factor *= self.toward(items[at], items[:at])
        return factor


@dataclass(frozen=True, eq=False)
class Growth:
    """Every two items of a set are among `pairs`, which all go together."""

    scrutiny: Scrutiny
    pairs: Pairs
    share: float  # of the 5%, for all sets of three or more

    @cached_property
    def _partners(self) -> tuple[Numbers, Numbers]:
        ends = np.concatenate([self.pairs.rarer, self.pairs.commoner])
        starts = np.concatenate([[0], np.bincount(ends, minlength=self._items).cumsum()])
        order = np.argsort(ends.astype(np.uint16) if self._items < 2**16 else ends, kind="stable")
        return starts, np.concatenate([self.pairs.commoner, self.pairs.rarer])[order]

    @cached_property
    def _kinship(self) -> Kinship:
        return Kinship(self.pairs)

    @property
    def _items(self) -> int:
        return len(self.scrutiny.census.baskets.counts)

    def sets(
        self, seeds: Pairs, known: Sequence[frozenset[int]] = (), amounts: Floats | None = None
    ) -> Iterator[Meeting]:
        """Each seed in turn, grown while that raises its score, unless an earlier or a known set says as much.

        With the `amounts` of the items, a set also grows only while the amount at stake does.
        """
        told: set[tuple[int, int]] = set()
        background = {pair for items in known for pair in pairs_in(items)}
        for meeting in seeds.meetings():
            if meeting.items in told or meeting.items in background:
                continue
            while len(meeting.items) < LARGEST_SET and (larger := self._grown(meeting)):
                if amounts is not None and at_stake(larger, amounts) < at_stake(meeting, amounts):
                    break
                meeting = larger
            pairs = pairs_in(meeting.items)
            extended = {pair for items in known if items.issubset(meeting.items) for pair in pairs_in(items)}
            if 2 * len(pairs & told | (pairs & background) - extended) < len(pairs):
                yield meeting
            told |= pairs

    def _expected(self, items: tuple[int, ...]) -> float:
        return self.scrutiny.census.expected(items) * self._kinship.among(items)

    def _grown(self, meeting: Meeting) -> Meeting | None:
        """The set with one more item, one that goes with each of its members, if that beats all its subsets."""
        (starts, partners), census = self._partners, self.scrutiny.census
        met = np.concatenate([partners[starts[item] : starts[item + 1]] for item in meeting.items])
        common = np.flatnonzero(np.bincount(met) == len(meeting.items))
        if not len(common):
            return None
        counts, baskets = census.holders.beside(meeting.items), census.baskets
        rough = special.kl_div(counts[common], meeting.expected * baskets.counts[common] / len(baskets))
        options = [(*meeting.items, item) for item in common[np.argsort(-rough, kind="stable")[:_TRIES]].tolist()]
        score, items = max((float(special.kl_div(counts[o[-1]], self._expected(o))), o) for o in options)
        return self._tested(items) if score > meeting.score else None

    def _tested(self, items: tuple[int, ...]) -> Meeting | None:
        """Each item must be commoner among the others than sizes explain, and raise the score."""
        census, cost = self.scrutiny.census, set_cost(self._items, len(items), self.share)
        chances, expected = chances_of(census.margins, items), self._expected(items)
        hits, views = census.holders.holding(items), []
        for item in items:
            rest = tuple(other for other in items if other != item)
            trials = census.holders.holding(rest)
            if special.kl_div(len(trials), self._expected(rest)) >= special.kl_div(len(hits), expected):
                return None
            sizes = census.sizes[trials]
            plain = float((chances[sizes] / np.maximum(chances_of(census.margins, rest)[sizes], 1e-300)).mean())
            chance = min(plain * self._kinship.toward(item, rest), 1)
            discount = self.scrutiny.discount(trials, hits, chance)
            if (p := charged(float(tail(len(hits), len(trials), chance, discount)), cost)) > ALPHA:
                return None
            views.append(Meeting((*rest, item), len(hits), expected, len(trials), chance, p, cost, discount))
        return replace(min(views, key=lambda view: view.trials), p=max(view.p for view in views))


def at_stake(meeting: Meeting, amounts: Floats) -> float:
    """The baskets beyond the expected, or short of it, times what the items come to in a basket."""
    return abs((meeting.count - meeting.expected) * float(amounts[list(meeting.items)].sum()))
