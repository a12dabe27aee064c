"""The one step that decides which candidates about a table hold up, and measures them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.condition import Condition, Missing, Test
from assay.core.finding import Estimate, Outcome
from assay.core.levels import Levels
from assay.core.table import col
from assay.core.threads import in_parallel
from assay.evidence.candidate import Candidate
from assay.evidence.contrast import cumulants, p_value, split_strata, tally
from assay.evidence.correction import ALPHA, charged, holm
from assay.evidence.intervals import mean_interval, share_interval

_RANK_BINS = 64


@dataclass(frozen=True, eq=False)
class Measured:
    """An outcome in each row."""

    known: NDArray[np.bool_]
    values: NDArray[np.float64]
    scores: NDArray[np.float64]  # what is tested: 0 or 1, or the rank, so that a few extreme values prove nothing
    step: float  # the largest gap between neighbouring scores

    @cached_property
    def mean(self) -> float:
        return float(self.scores.mean(where=self.known))

    @cached_property
    def deviation(self) -> float:
        return float(self.scores.std(where=self.known))


class Verdict(NamedTuple):
    candidate: Candidate
    p: float  # corrected
    news: float  # the share of its effect that the earlier candidates do not predict


def measure(frame: pl.DataFrame, outcome: Outcome) -> Measured:
    column = frame.get_column(outcome.column)
    if outcome.event is not None:
        values = frame.select(outcome.event.expr()).to_series().to_numpy().astype(np.float64)
        about_blanks = isinstance(outcome.event.tests[0], Missing)
        return Measured((column.is_not_null() | about_blanks).to_numpy(writable=True), values, values, 1.0)
    numbers = frame.select(col(outcome.column).cast(pl.Float64)).to_series().to_numpy()
    known = np.isfinite(numbers)
    codes = Levels.of_numbers(column, _RANK_BINS).encode(column)
    counts = np.bincount(codes[known], minlength=256)
    ranks = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
    step = float(np.diff(ranks[counts > 0]).max(initial=0))
    return Measured(known, np.where(known, numbers, 0), ranks.take(codes), step)


@dataclass(eq=False)
class Jury:
    """The rows that judge candidates.

    If the search never saw them, Holm's correction covers the candidates. If it did, each candidate is charged
    its cost, which covers the whole search space, and so are the intervals.
    """

    frame: pl.DataFrame
    unseen: bool
    _covers: dict[Test, NDArray[np.bool_]] = field(default_factory=dict)
    _outcomes: dict[Outcome, Measured] = field(default_factory=dict)
    _strata: dict[tuple[Condition, ...], NDArray[np.int32]] = field(default_factory=dict)

    def confirm(self, candidates: Sequence[Candidate], share: float = 1.0) -> list[Verdict]:
        """Those that hold up within this share of the 5%, each in the most specific form that does."""
        chains = [list(_forms(candidate)) for candidate in candidates]
        family = [form for chain in chains for form in chain]
        for form in family:  # filled here, so that the threads only read
            self.measured(form.outcome), self.cover(form.condition), self._strata_of(form.given)
        tested = in_parallel(self._test, family, "Confirming")
        corrected = holm([verdict.p for verdict in tested]) if self.unseen else [verdict.p for verdict in tested]
        verdicts = iter([verdict._replace(p=p / share) for verdict, p in zip(tested, corrected, strict=True)])
        held = ([verdict for verdict in [next(verdicts) for _ in chain] if verdict.p <= ALPHA] for chain in chains)
        return [forms[0] for forms in held if forms]

    def _test(self, candidate: Candidate) -> Verdict:
        """It must differ from the rest and from each generalisation, on its own and given earlier candidates."""
        outcome, inside = self.measured(candidate.outcome), self.cover(candidate.condition)
        comparisons = [(outcome.known, candidate.cost)]
        if len(candidate.condition.tests) > 1:
            for wider, cost in zip(generalisations(candidate.condition), candidate.test_costs, strict=True):
                comparisons.append((outcome.known & self.cover(wider), cost))
        strata = self._strata_of(candidate.given)
        size = int(strata.max(initial=0)) + 1
        worst, excesses = 0.0, []
        for among, cost in comparisons:
            sums = tally(outcome.scores, strata, size, among, inside)
            for view in (sums, sums.sum(0, keepdims=True)):
                excess, variance, skew = cumulants(view, candidate.direction)
                p = p_value(excess, variance, skew, outcome.step)
                worst = max(worst, p if self.unseen else charged(p, cost))
                excesses.append(excess)
        if candidate.outcome.event is None and worst < 1:  # the ranks were tested, but the mean is reported
            gap = outcome.values[outcome.known & inside].mean() - outcome.values[outcome.known].mean()
            worst = worst if gap * candidate.direction > 0 else 1.0
        return Verdict(candidate, worst, min(excesses[0] / excesses[1], 1.0) if excesses[1] > 0 else 0.0)

    def miss(self, candidate: Candidate) -> float:
        """The error rate to allow a candidate's intervals."""
        return ALPHA if self.unseen else ALPHA * math.exp(-candidate.cost)

    def estimate(self, label: str, outcome: Outcome, rows: NDArray[np.bool_], miss: float) -> Estimate:
        measured = self.measured(outcome)
        values = measured.values.compress(rows & measured.known)
        count = len(values)
        mean = float(values.mean()) if count else 0.0
        if outcome.event is not None:
            return Estimate(label, count, mean, *share_interval(round(mean * count), count, miss))
        low, high = mean_interval(mean, float(values.var(ddof=1)) if count > 1 else 0.0, count, miss)
        possible = measured.values.compress(measured.known)
        return Estimate(label, count, mean, max(low, float(possible.min())), min(high, float(possible.max())))

    def measured(self, outcome: Outcome) -> Measured:
        if outcome not in self._outcomes:
            self._outcomes[outcome] = measure(self.frame, outcome)
        return self._outcomes[outcome]

    def cover(self, condition: Condition) -> NDArray[np.bool_]:
        inside = np.ones(self.frame.height, np.bool_)
        for test in condition.tests:
            if test not in self._covers:
                self._covers[test] = self.frame.select(test.expr().fill_null(False)).to_series().to_numpy()
            inside &= self._covers[test]
        return inside

    def _strata_of(self, given: tuple[Condition, ...]) -> NDArray[np.int32]:
        if not given:
            return np.zeros(self.frame.height, np.int32)
        if given not in self._strata:
            self._strata[given] = split_strata(self._strata_of(given[:-1]), self.cover(given[-1]))
        return self._strata[given]


def generalisations(condition: Condition) -> list[Condition]:
    """The condition without each of its tests in turn."""
    tests = condition.tests
    return [Condition(tests[:index] + tests[index + 1 :]) for index in range(len(tests))]


def _forms(candidate: Candidate | None) -> Iterator[Candidate]:
    while candidate is not None:
        yield candidate
        candidate = candidate.simpler
