"""Items that met only a few times, where chance would hardly have brought them together once."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from assay.evidence.correction import ALPHA, charged, log_choose
from assay.patterns.affinity.growth import Kinship, pairs_in, set_cost
from assay.patterns.affinity.meetings import LARGEST_SET, Flags, Meeting, Pairs, deviance, tail
from assay.patterns.affinity.scrutiny import Scrutiny
from assay.patterns.cooccurrence import Cooccurrence

FEW = 10  # meetings at most
_FAR = 20  # times the expected count at least
_SEED_COST = 0.35  # a pair is followed up at this share of the evidence that would confirm it
_SEEDS, _SCRUTINISED = 5000, 1000
_PERIODS = 12  # in short periods, any two meetings of rare items would be put down to their days


def coincidences(
    scrutiny: Scrutiny, share: float, muted: Flags, habits: Pairs
) -> tuple[list[Meeting], list[tuple[Meeting, str]]]:
    """Those that hold up, and those that were explained away, with the reason.

    In each, the first item is the rarest, and the others are counted together in the baskets that hold it. None holds
    one of `habits`, pairs that go together, if that is met often: to find it with one more item is no coincidence.
    """
    census, items = scrutiny.census, len(scrutiny.census.baskets.counts)
    if items < 2:
        return [], []
    costs = {size: set_cost(items, size, 0.7 * share) for size in range(3, min(LARGEST_SET, items) + 1)}
    costs[2] = log_choose(items, 2) - math.log(0.3 * share)
    seeds = census.surprising(_SEED_COST * costs[2], most=2 * FEW)
    seeds = seeds[(seeds.count > np.maximum(1, 3 * seeds.expected)) & ~muted[seeds.rarer] & ~muted[seeds.commoner]]
    seeds = seeds[np.argsort(-deviance(seeds.count, seeds.trials, seeds.expected), kind="stable")[:_SEEDS]]
    options: set[tuple[int, ...]] = set()
    seen: set[bytes] = set()
    for pair in zip(seeds.rarer.tolist(), seeds.commoner.tolist(), strict=True):
        if (key := (baskets := census.holders.holding(pair)).tobytes()) not in seen:
            seen.add(key)
            options.update([pair], _shared(census, pair, baskets, muted))
    usual = set(habits.keys[habits.count > 2 * FEW].tolist())
    fresh = (one for one in sorted(options) if usual.isdisjoint(first << 32 | other for first, other in pairs_in(one)))
    tested = (_tested(census, option, costs[len(option)]) for option in fresh)
    found = sorted((meeting for meeting in tested if _holds(meeting)), key=lambda meeting: meeting.p)[:_SCRUTINISED]

    scrutiny = Scrutiny(census, replace(scrutiny.setting, most_periods=_PERIODS))
    links = np.array(sorted({pair for meeting in found for pair in pairs_in(meeting.items)}), np.int64).reshape(-1, 2)
    pairs = census.measured(*links.T)
    pairs = replace(pairs, together=np.ones(len(pairs), np.bool_))
    dismissed: list[tuple[Meeting, str]] = []

    def sift(views: list[Meeting], reason: str) -> list[Meeting]:
        dismissed.extend((view, reason) for view in views if not _holds(view))
        return [view for view in views if _holds(view)]

    for view, reason in scrutiny.strata_views(pairs):
        kinship = Kinship(view)
        found = sift([_tested(census, one.items, one.cost, kinship.among(one.items)) for one in found], reason)
    for groups in scrutiny.groupings:
        holding = census.holders.holding
        discounts = [groups.discount(holding(one.items[:1]), holding(one.items), one.chance) for one in found]
        found = sift(list(map(_discounted, found, discounts)), groups.reason)

    told: set[tuple[int, int]] = set()
    distinct = []
    for meeting in sorted(found, key=lambda meeting: meeting.p):
        if told.isdisjoint(own := pairs_in(meeting.items)):
            distinct.append(meeting)
            told |= own
    return distinct, dismissed


def _shared(
    census: Cooccurrence, pair: tuple[int, int], baskets: NDArray[np.int32], muted: Flags
) -> list[tuple[int, ...]]:
    """The pair with what else all its baskets hold, and with what the most telling part of them does.

    An item joins if being in all those baskets is less likely than picking it at random among the items.
    """
    offsets, codes, margins = census.baskets.offsets, census.baskets.codes, census.margins
    items, counts = np.unique(np.concatenate([codes[offsets[b] : offsets[b + 1]] for b in baskets]), return_counts=True)
    wanted = (counts > 1) & ~muted[items] & (items != pair[0]) & (items != pair[1])
    if not wanted.any():
        return []
    items, counts = items[wanted], counts[wanted]
    chances = 1 - (1 / (1 + np.outer(margins.weights[items], margins.ratios[census.sizes[baskets]]))).mean(1)
    expected = np.minimum(len(baskets) * chances, counts)
    gains = deviance(counts, len(baskets), expected) - math.log(len(muted))
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    everywhere = items[order[counts[order] == len(baskets)]].tolist()[: LARGEST_SET - 2]
    found = [tuple(sorted([*pair, *everywhere], reverse=True))]
    if len(order) and counts[order[0]] < len(baskets):
        fewer = census.holders.holding([*pair, items[order[0]]])
        found.append(_shared(census, pair, fewer, muted)[0])
    return found


def _tested(census: Cooccurrence, items: tuple[int, ...], cost: float, kinship: float = 1.0) -> Meeting:
    trials, count = int(census.baskets.counts[items[0]]), len(census.holders.holding(items))
    expected = min(census.expected(items) * kinship, trials)
    return _discounted(Meeting(items, count, expected, trials, expected / trials, 1.0, cost), 1.0)


def _discounted(meeting: Meeting, discount: float) -> Meeting:
    discount = max(discount, meeting.discount)
    p = charged(float(tail(meeting.count, meeting.trials, meeting.chance, discount)), meeting.cost)
    # What happened once is no coincidence: every basket is an unlikely choice of items.
    return replace(meeting, p=p if meeting.count > 1.5 * discount else 1.0, discount=discount)


def _holds(meeting: Meeting) -> bool:
    return meeting.p <= ALPHA and _FAR * meeting.expected <= meeting.count <= FEW
