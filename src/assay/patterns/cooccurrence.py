"""Items that meet more often, or less often, than basket sizes explain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.core.baskets import Baskets
from assay.core.bits import prefetch
from assay.core.kernel import kernel
from assay.core.threads import in_parallel
from assay.evidence.correction import ALPHA, charged, log_choose
from assay.patterns.margins import Margins, chances_of, expected_pair, fit_margins

# How the 5% is shared. Each larger size of set gets half of what is left for them.
PAIRS, LARGER, APART = 0.7, 0.05, 0.25
LARGEST_SET = 8
_LEAST_ODDS = 1.15  # among millions of baskets, the slightest misfit of the model is significant
_TRIES = 4  # items tried for each step of a set's growth
_AHEAD = 8  # baskets whose memory is asked for in advance
_STEPS_A_TASK = 5_000_000


@dataclass(frozen=True, order=True)
class Meeting:
    """A set of items. The last is the outcome, which is counted in the baskets that hold the others."""

    items: tuple[int, ...]
    count: int
    expected: float
    trials: int  # baskets that hold the others
    chance: float  # the share of those that should hold the last, given their sizes
    p: float  # corrected
    cost: float

    @property
    def score(self) -> float:
        return float(special.kl_div(self.count, self.expected))


@kernel
def _holders(offsets: NDArray[np.int64], codes: NDArray[np.int32], starts: NDArray[np.int64]) -> NDArray[np.int32]:
    """The baskets of each item in turn."""
    holders, free = np.empty(len(codes), np.int32), starts.copy()
    for basket in range(len(offsets) - 1):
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
def _count(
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


@kernel
def _surprising_pairs(
    offsets: NDArray[np.int64],
    codes: NDArray[np.int32],
    starts: NDArray[np.int64],
    holders: NDArray[np.int32],
    margins: Margins,
    items: tuple[int, int],
    least: float,
) -> list[tuple[int, int, int, float]]:
    """(rarer, commoner, count, expected) wherever the binomial deviance could amount to a finding."""
    found = []
    counts = np.zeros(items[1], np.int64)
    for item in range(items[0], items[1]):
        baskets = holders[starts[item] : starts[item + 1]]
        met = _count(offsets, codes, baskets, item, counts)
        trials = len(baskets)
        bar = least - 0.5 * math.log(2 * trials)  # a tail is at least exp(-deviance) / sqrt(2 * trials)
        # The commonest partners may be surprising by their absence; the others only if they occur.
        common = 0
        while common < item and expected_pair(margins, item, common) > bar * (
            1 - margins.fitted[common] / len(offsets)
        ):
            common += 1
        for index in range(-common, len(met)):
            other = common + index if index < 0 else int(met[index])
            if index >= 0 and other < common:
                continue
            count, counts[other] = counts[other], 0
            expected = min(max(expected_pair(margins, item, other), 1e-12), trials * (1 - 1e-9))
            if (count - expected) ** 2 < bar * expected * (1 - expected / trials):
                continue  # chi-square bounds the deviance, and needs no logarithm
            deviance = count * math.log(count / expected) if count else 0.0
            if count < trials:
                deviance += (trials - count) * math.log((trials - count) / (trials - expected))
            if deviance > bar:
                found.append((item, other, count, expected))
    return found


def _tail(count: NDArray[np.int64], trials: NDArray[np.int64], chance: NDArray[np.float64]) -> NDArray[np.float64]:
    """The chance of `count` or more. Baskets differ in their chances, which only thins the tail (Hoeffding)."""
    return np.asarray(np.where(count > 0, special.betainc(np.maximum(count, 1), trials - count + 1, chance), 1.0))


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    """Tests on all the baskets, with a correction that covers every set of items."""

    baskets: Baskets
    strictness: float = 1.0  # 0 lets every pair through, for baskets too few to test

    @cached_property
    def _margins(self) -> Margins:
        return fit_margins(self.baskets)

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.concatenate([[0], self.baskets.counts.cumsum()])

    @cached_property
    def _holders(self) -> NDArray[np.int32]:
        return _holders(self.baskets.offsets, self.baskets.codes, self._starts)

    @cached_property
    def _sizes(self) -> NDArray[np.int64]:
        return self.baskets.sizes

    def _cost(self, size: int, share: float) -> float:
        return log_choose(len(self.baskets.counts), size) - math.log(share)

    @cached_property
    def _pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        baskets = self.baskets
        least = (self._cost(2, PAIRS) - math.log(ALPHA)) * self.strictness
        steps = self._starts[1:] * float((self._sizes**2).sum() / len(baskets.codes))
        bounds = [0, *(np.flatnonzero(np.diff(steps // _STEPS_A_TASK)) + 1).tolist(), len(baskets.counts)]
        arrays = (baskets.offsets, baskets.codes, self._starts, self._holders, self._margins)
        tasks = list(pairwise(bounds))
        parts = in_parallel(lambda items: np.array(_surprising_pairs(*arrays, items, least)), tasks, "Testing pairs")
        found = np.concatenate([part.reshape(-1, 4) for part in parts])
        rarer, commoner, count = found[:, :3].T.astype(np.int64)
        return rarer, commoner, count, found[:, 3]

    def _confirmed(self, together: bool) -> tuple[NDArray[np.intp], NDArray[np.float64], float]:
        """The pairs that hold up, from the highest score down; every pair's corrected p; their cost."""
        rarer, _, count, expected = self._pairs
        trials, cost = self.baskets.counts[rarer], self._cost(2, PAIRS if together else APART)
        chance = expected / trials
        p = _tail(count, trials, chance) if together else _tail(trials - count, trials, 1 - chance)
        p = np.minimum(p * math.exp(cost), 1)
        odds = count * (trials - expected), expected * (trials - count)
        notable = odds[0] > _LEAST_ODDS * odds[1] if together else odds[1] > _LEAST_ODDS * odds[0]
        held = np.flatnonzero(notable & (p * self.strictness <= ALPHA))
        return held[np.argsort(-special.kl_div(count, expected)[held], kind="stable")], p, cost

    def pairs(self, together: bool) -> Iterator[Meeting]:
        """Every pair that holds up, from the highest score down."""
        held, p, cost = self._confirmed(together)
        for index in held:
            rarer, commoner, count, expected = (values[index].item() for values in self._pairs)
            trials = int(self.baskets.counts[rarer])
            yield Meeting((rarer, commoner), count, expected, trials, expected / trials, float(p[index]), cost)

    def sets(self) -> Iterator[Meeting]:
        """Each pair that goes together, grown while that raises its score, unless an earlier set holds it."""
        held = self._confirmed(together=True)[0]
        ends = np.concatenate([self._pairs[0][held], self._pairs[1][held]])
        order = np.argsort(ends, kind="stable")
        others = np.concatenate([self._pairs[1][held], self._pairs[0][held]])[order]
        partners = np.split(others, np.searchsorted(ends[order], np.arange(1, len(self.baskets.counts))))
        covered: set[tuple[int, int]] = set()
        for meeting in self.pairs(together=True):
            if meeting.items not in covered:
                while len(meeting.items) < LARGEST_SET and (larger := self._grown(meeting, partners)):
                    meeting = larger
                pairs = {(first, second) for first in meeting.items for second in meeting.items if first > second}
                if 2 * len(pairs & covered) < len(pairs):
                    yield meeting
                covered |= pairs

    def _holding(self, items: tuple[int, ...]) -> NDArray[np.int32]:
        rarest, *others = (self._holders[self._starts[i] : self._starts[i + 1]] for i in sorted(items, reverse=True))
        for baskets in others:
            rarest = _in_both(rarest, baskets)
        return rarest

    def _expected(self, items: tuple[int, ...]) -> float:
        return max(float((chances_of(self._margins, items) * self._margins.baskets).sum()), 1e-300)

    def _grown(self, meeting: Meeting, partners: list[NDArray[np.int64]]) -> Meeting | None:
        """The set with one more item, one that goes with each of its members, if that beats all its subsets."""
        size = len(self.baskets.counts)
        common = np.flatnonzero(np.bincount(np.concatenate([partners[i] for i in meeting.items])) == len(meeting.items))
        if not len(common):
            return None
        counts = np.zeros(size, np.int64)
        _count(self.baskets.offsets, self.baskets.codes, self._holding(meeting.items), size, counts)
        rough = special.kl_div(counts[common], meeting.expected * self.baskets.counts[common] / len(self.baskets))
        options = [(*meeting.items, item) for item in common[np.argsort(-rough, kind="stable")[:_TRIES]].tolist()]
        score, items = max((float(special.kl_div(counts[o[-1]], self._expected(o))), o) for o in options)
        return self._tested(items, int(counts[items[-1]])) if score > meeting.score else None

    def _tested(self, items: tuple[int, ...], count: int) -> Meeting | None:
        """Each item must be commoner among the others than sizes explain, and raise the score."""
        cost = self._cost(len(items), LARGER * 0.5 ** (len(items) - 2))
        chances, expected = chances_of(self._margins, items), self._expected(items)
        views = []
        for item in items:
            rest = tuple(other for other in items if other != item)
            sizes = self._sizes[self._holding(rest)]
            chance = min(float((chances[sizes] / np.maximum(chances_of(self._margins, rest)[sizes], 1e-300)).mean()), 1)
            p = charged(float(_tail(np.array(count), np.array(len(sizes)), np.array(chance))), cost)
            views.append(Meeting((*rest, item), count, expected, len(sizes), chance, p, cost))
            if p > ALPHA or special.kl_div(len(sizes), self._expected(rest)) >= views[-1].score:
                return None
        return replace(min(views, key=lambda view: view.trials), p=max(view.p for view in views))
