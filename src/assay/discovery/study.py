"""A table, divided into the rows that a search sees and the rows that judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from assay.core.coded import Coded
from assay.core.condition import Condition
from assay.core.finding import Finding
from assay.core.table import Table
from assay.core.words import counted
from assay.discovery import wording
from assay.discovery.confirm import Jury, Verdict, generalisations
from assay.evidence.candidate import Candidate
from assay.evidence.split import drawn

# Below this many rows, or this many cases of a rare outcome, a split wastes more than a full correction costs.
_SPLIT_ROWS, _SPLIT_CASES = 10_000, 500
_SEARCH_ROWS, _SEARCH_CASES = 60_000, 2000  # a search gains little from more


@dataclass(frozen=True, eq=False)
class Study:
    table: Table
    searched: Table
    coded: Coded  # the searched rows of the columns that conditions may use
    jury: Jury

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Sequence[str],
        seed: int,
        cases: int | None = None,
        searchable: NDArray[np.bool_] | None = None,
    ) -> Self:
        """`cases` counts the rows that are not of the commonest class, and `searchable` marks those with an outcome."""
        seen = np.ones(len(table), np.bool_) if searchable is None else searchable
        rows = int(np.count_nonzero(seen))
        cases = rows if cases is None else cases
        jury = Jury(table.frame, unseen=False)
        if rows >= _SPLIT_ROWS and cases >= _SPLIT_CASES:
            share = min(max(_SEARCH_ROWS / rows, _SEARCH_CASES / cases), 0.5)
            seen = seen & drawn(np.arange(len(table)), seed, share)
            jury = Jury(table.frame.filter(~seen), unseen=True)
        searched = Table(table.frame.filter(seen), table.roles)
        return cls(table, searched, Coded.of(searched, columns, int(np.clip(len(searched) // 40, 12, 40))), jury)

    @property
    def strictness(self) -> float:
        """A search may be bolder when fresh rows will judge it."""
        return 0.7 if self.jury.unseen else 1.0

    def notes(self) -> list[str]:
        if not self.jury.unseen:
            return []
        rows = counted(self.jury.frame.height, "row")
        return [f"Rates, the overall one too, come from the {rows} that the search never saw; row counts, from all."]

    def count(self, condition: Condition) -> int:
        """How many rows of the whole table a condition selects."""
        judged = int(np.count_nonzero(self.jury.cover(condition)))
        return judged + (int(self.searched.frame.select(condition.expr().sum()).item()) if self.jury.unseen else 0)

    def finding(self, kind: str, verdict: Verdict) -> Finding:
        """A candidate with its measurements, in words. Its score is the excess that it is the first to predict."""
        candidate, jury = verdict.candidate, self.jury
        condition, outcome, miss = candidate.condition, candidate.outcome, jury.miss(candidate)
        inside, count = jury.cover(condition), self.count(condition)
        own = jury.estimate("These rows" if kind == "subgroup" else condition.words(), outcome, inside, miss)
        others = [jury.estimate("All other rows", outcome, ~inside, miss)]
        base = (own.value * own.rows + others[0].value * others[0].rows) / max(own.rows + others[0].rows, 1)
        if len(condition.tests) > 1:
            others[:0] = [
                jury.estimate(f"The same, but {wording.opposite(test)}", outcome, jury.cover(wider) & ~inside, miss)
                for test, wider in zip(condition.tests, generalisations(condition), strict=True)
            ]
        excess = abs(own.value - base) * count * own.rows / max(int(np.count_nonzero(inside)), 1)
        detail = (
            f"{outcome.subject()} {wording.with_interval(outcome, own, base)} against "
            f"{outcome.level(base, own.value)} overall; {counted(count, 'row')}"
        )
        if outcome.event is not None and excess >= 1:
            more = "more" if own.value > base else "fewer"
            detail += f", about {wording.about_this_many(excess)} {more} than expected"
        return Finding(
            kind,
            condition,
            outcome,
            about=(*condition.about, outcome.column),
            title=condition.words(),
            detail=detail + ".",
            count=count,
            rate=own.value,
            base_rate=base,
            low=own.low,
            high=own.high,
            p=verdict.p,
            score=float(excess * verdict.news),
            method=self._method(verdict),
            estimates=(own, *(estimate for estimate in others if estimate.rows)),
        )

    def guess(self, kind: str, candidate: Candidate) -> Finding:
        """A candidate that there are too few rows to test, with an ordinary interval."""
        return self.finding(kind, Verdict(replace(candidate, cost=0.0), 1.0, 1.0))

    def _method(self, verdict: Verdict) -> str:
        candidate, rows = verdict.candidate, counted(self.jury.frame.height, "row")
        if self.jury.unseen:
            sentence = (
                f"Found in {counted(len(self.searched), 'row')}, then confirmed on {rows} that the search never saw, "
                "with Holm's correction and a 95% interval."
            )
        else:
            sentence = f"Tested on all {rows}. The correction and the interval cover every pattern that was possible."
        sentence += " The test compares ranks." if candidate.outcome.event is None else ""
        sentence += " Each condition was tested for what it adds." if len(candidate.condition.tests) > 1 else ""
        return sentence + (" It adds to what the patterns found before it predict." if candidate.given else "")
