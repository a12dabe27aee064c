"""Findings in baskets: items that go together, and items that avoid each other."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from assay.core.baskets import Baskets
from assay.core.condition import Condition
from assay.core.finding import Estimate, Finding, Outcome
from assay.core.words import amount, counted, listing
from assay.discovery import wording
from assay.discovery.harvest import TOO_FEW, Harvest
from assay.discovery.question import Question
from assay.evidence.correction import ALPHA
from assay.evidence.intervals import share_interval
from assay.patterns.cooccurrence import Cooccurrence, Meeting

_CONSIDERED = 300  # sets that compete for the list, unless it is longer
_REPEAT = 0.6  # what is left of a set's claim to a place, for each time that one of its items is already listed
_METHOD = (
    "Counted in all {baskets}, against a model that keeps every basket's size and every item's count. "
    "The correction and the interval cover every possible set of {size} items."
)


def associate_items(baskets: Baskets, question: Question) -> Harvest:
    items, top = len(baskets.items), question.top
    opening = f"{counted(len(baskets), 'basket')}, {counted(items, 'item')}."
    harvest = Harvest(len(baskets), "basket", opening, tried=items * (items - 1) // 2, summary={"items": items})
    if items < 2:
        return harvest
    miner, considered = Cooccurrence(baskets), max(_CONSIDERED, 2 * top)
    together = list(islice(miner.sets(), considered))
    apart = list(islice(miner.pairs(together=False), considered))
    # Avoidance is the lesser news, but gets a fifth of the list if it has that much to say.
    first = _varied(together, top - min(len(apart), top // 5))
    listed = [*first, *_varied(apart, top - len(first))]
    rest = [meeting for meeting in (*_ranked(together), *apart) if meeting not in listed]
    harvest.findings, harvest.more = ([_finding(baskets, meeting) for meeting in part] for part in (listed, rest))
    harvest.at_least = considered in (len(together), len(apart))
    if not listed and len(baskets) < TOO_FEW:
        guesses = (pair for pair in Cooccurrence(baskets, strictness=0).pairs(together=True) if pair.count > 1)
        harvest.untested = [_finding(baskets, replace(pair, cost=0.0)) for pair in islice(guesses, top)]
    return harvest


def _ranked(meetings: Sequence[Meeting]) -> list[Meeting]:
    return sorted(meetings, key=lambda meeting: -meeting.score)


def _varied(meetings: Sequence[Meeting], most: int) -> list[Meeting]:
    """The best by score, such that one family of items does not fill the list."""
    uses: Counter[int] = Counter()
    queue, chosen = sorted((-meeting.score, 0, meeting) for meeting in meetings), list[Meeting]()
    while queue and len(chosen) < most:
        _, repeats, meeting = heapq.heappop(queue)
        now = sum(uses[item] for item in meeting.items)
        if now == repeats:
            chosen.append(meeting)
            uses.update(meeting.items)
        else:
            heapq.heappush(queue, (-meeting.score * _REPEAT**now, now, meeting))
    return _ranked(chosen)


def _finding(baskets: Baskets, meeting: Meeting) -> Finding:
    *others, last = names = [baskets.items[item] for item in meeting.items]
    tests = tuple(baskets.test(item) for item in meeting.items)
    outcome, miss = Outcome(tests[-1].column, Condition(tests[-1:])), ALPHA * math.exp(-meeting.cost)

    def estimate(label: str, hits: int, rows: int) -> Estimate:
        return Estimate(label, rows, hits / max(rows, 1), *share_interval(hits, rows, miss))

    rest = listing(others) if len(others) < 3 else f"the first {len(others)}"
    own = estimate(f"Baskets with {rest}", meeting.count, meeting.trials)
    elsewhere = int(baskets.counts[meeting.items[-1]]) - meeting.count, len(baskets) - meeting.trials
    together = meeting.count > meeting.expected
    expected = "fewer than 1" if meeting.expected < 1 else amount(meeting.expected, 2)
    held = f"{counted(meeting.count, 'basket holds', 'baskets hold')} {'both' if len(names) == 2 else 'them all'}"
    return Finding(
        "together" if together else "apart",
        Condition(tests),
        outcome,
        about=tuple(names),
        title=f"{listing(names)} {'go together' if together else 'avoid each other'}",
        detail=(
            f"{held}, against {expected} expected. Of the {meeting.trials:,} with {rest}, "
            f"{wording.with_interval(outcome, own, meeting.chance)} have {last}, against "
            f"{outcome.level(meeting.chance, own.value)} for baskets of their sizes."
        ),
        count=meeting.count,
        rate=own.value,
        base_rate=meeting.chance,
        low=own.low,
        high=own.high,
        p=meeting.p,
        score=meeting.score,
        method=_METHOD.format(baskets=counted(len(baskets), "basket"), size=len(names)),
        estimates=(own, estimate("All other baskets", *elsewhere)),
    )
