"""What rules predict for one case, including what follows from their own predictions."""

import heapq
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from assay.core.condition import Between, Has, OneOf, Test
from assay.core.table import Table
from assay.discovery.using.cases import Cases
from assay.discovery.using.rulebook import Fact, Rulebook

LIKELY = 0.5  # a prediction is built on only while its whole chain is at least this strong


@dataclass(frozen=True, eq=False)
class Link:
    """A rule that applies, and the earlier predictions that it needs."""

    rule: int
    sureness: float  # of its conclusion, where its conditions hold
    after: tuple["Link", ...]

    @cached_property
    def step(self) -> int:
        return 1 + max((link.step for link in self.after), default=0)

    @cached_property
    def earlier(self) -> tuple["Link", ...]:
        """All that it rests on, each once."""
        return tuple(dict.fromkeys(one for link in self.after for one in (*link.earlier, link)))

    @cached_property
    def footing(self) -> float:
        """How sure all of that is together; 1 when it rests on the case alone."""
        return math.prod(link.sureness for link in self.earlier)


def deduce(cases: Cases, values: NDArray[np.float64], every: bool) -> list[Link]:
    """The rules that apply to a case or, unless `every`, the strongest for each conclusion; step by step."""
    book, vacant = cases.book, cases.vacant(values)
    applying, taken = _chained(cases, values == 1, vacant.copy())
    pull = _pull(book)
    applying.sort(key=lambda link: (-link.footing * pull[link.rule], book.sizes[link.rule], link.rule))
    told, kept = {book.gives[link.rule] for link in taken}, []
    for link in applying:
        fact = book.gives[link.rule]
        # A guess adds nothing about what is known, or about what it rests on itself.
        idle = link.after and (not vacant[fact] or any(book.gives[one.rule] == fact for one in link.earlier))
        if link in taken or (not idle and (every or fact not in told)):
            kept.append(link)
            told.add(fact)
    return sorted(kept, key=lambda link: link.step)


def _chained(cases: Cases, true: NDArray[np.bool_], vacant: NDArray[np.bool_]) -> tuple[list[Link], set[Link]]:
    """Every rule that comes to apply, and those whose predictions were built on.

    Blanks and absent items are filled in one at a time, the likeliest first, and each once, so no chain is circular.
    """
    book = cases.book
    lacking, order = book.tally(~true), np.argsort(book.needs, kind="stable")
    users = np.repeat(np.arange(len(book)), book.sizes)[order]
    starts = np.searchsorted(book.needs[order], np.arange(len(true) + 1))
    # A low rate predicts that the outcome is not so, which says something of a cell but nothing of a basket.
    rises = book.rate > book.base
    sureness = np.where(book.of_means, 0, np.where(rises, book.rate, (1 - book.rate) * isinstance(cases.data, Table)))
    reasons: dict[int, Link] = {}
    links: dict[int, Link] = {}
    queue: list[tuple[float, int, int]] = []
    taken: set[Link] = set()

    def apply(rules: NDArray[np.intp]) -> None:
        for rule in rules.tolist():
            after = tuple(dict.fromkeys(reasons[fact] for fact in book.needs_of(rule) if fact in reasons))
            links[rule] = link = Link(rule, float(sureness[rule]), after)
            if link.footing * link.sureness >= LIKELY:
                heapq.heappush(queue, (-link.footing * link.sureness, link.step, rule))

    apply(np.flatnonzero(lacking == 0))
    while queue:
        if vacant[book.gives[rule := heapq.heappop(queue)[-1]]]:
            taken.add(links[rule])
            filled, implied = _filled(cases, int(book.gives[rule]), bool(rises[rule]))
            vacant[filled] = False
            for fact in implied:
                reasons[fact], using = links[rule], users[starts[fact] : starts[fact + 1]]
                lacking[using] -= 1
                apply(using[lacking[using] == 0])
    return list(links.values()), taken


def _pull(book: Rulebook) -> NDArray[np.float64]:
    """How far a rule moves its outcome, as a share of the way to certainty. Means go by their relative change."""
    gap = book.rate - book.base
    room = np.where(book.of_means, np.abs(book.rate) + np.abs(book.base), np.where(gap > 0, 1 - book.base, book.base))
    return np.asarray(np.abs(gap) / np.maximum(room, 1e-300))


def _filled(cases: Cases, code: int, holds: bool) -> tuple[list[int], list[int]]:
    """The facts that are no longer open once a fact is taken to hold, or not to, and those that then follow."""
    facts = cases.book.facts
    if isinstance(taken := facts[code], Has):
        return [code], [code]
    assert isinstance(cases.data, Table)
    same = [at for at, fact in enumerate(facts) if fact.column == taken.column]
    tests = [at for at in same if isinstance(facts[at], OneOf | Between)]
    known: Fact | None = taken if holds else _denied(taken, cases.data, [facts[at] for at in same])
    return same, [at for at in tests if known and _implies(known, facts[at])]


def _denied(fact: Fact, table: Table, others: list[Fact]) -> Test | None:
    """What is so where a fact is not. Of two values, that is the other."""
    if isinstance(fact, Between) and None in (fact.low, fact.high):
        return Between(fact.column, fact.high, fact.low)
    if not isinstance(fact, OneOf):
        return None
    seen = {value for other in others if isinstance(other, OneOf) for value in other.values}
    seen |= set(table.frame[fact.column].drop_nulls().unique().head(3))
    if not fact.negated and len(seen) == 2 and len(fact.values) == 1:
        return OneOf(fact.column, tuple(seen - set(fact.values)))
    return OneOf(fact.column, fact.values, not fact.negated)


def _implies(known: Fact, test: Fact) -> bool:
    if isinstance(known, OneOf) and isinstance(test, OneOf):
        own, other = set(known.values), set(test.values)
        if known.negated:
            return test.negated and other <= own
        return own.isdisjoint(other) if test.negated else own <= other
    if not isinstance(test, Between):
        return False
    low, high = _ends(test)
    if isinstance(known, Between):
        return low <= _ends(known)[0] and _ends(known)[1] <= high
    numbers = known.values if isinstance(known, OneOf) and not known.negated else ()
    return bool(numbers) and all(not isinstance(value, str) and low < value <= high for value in numbers)


def _ends(test: Between) -> tuple[float, float]:
    return -math.inf if test.low is None else test.low, math.inf if test.high is None else test.high
