"""A pattern with its effect and evidence, as data that saves and loads."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl

from assay.core.condition import Condition


@dataclass(frozen=True)
class Outcome:
    """What is measured: the share of rows that meet `event` or, without one, the mean of `column`."""

    column: str
    event: Condition | None = None


@dataclass(frozen=True)
class Estimate:
    """A share or a mean in some rows, with its interval."""

    label: str
    rows: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Finding:
    """Where an outcome differs from its base rate, by how much, and how that was tested.

    For a set of items, `condition` selects the baskets that hold them all, and the outcome is one of the items
    in the baskets that hold the others.
    """

    kind: str
    condition: Condition
    outcome: Outcome
    about: tuple[str, ...]
    title: str  # the pattern in words
    detail: str  # its effect in words
    count: int  # rows of the whole source that the condition selects
    rate: float
    base_rate: float
    low: float
    high: float
    p: float | None  # corrected for all that was tried; None when it could not be tested
    score: float  # ranks the findings of one kind
    method: str  # how it was tested, in words
    estimates: tuple[Estimate, ...] = ()  # the finding beside the rows that it is best compared with

    @property
    def text(self) -> str:
        return f"{self.title}: {self.detail}"

    def to_data(self) -> dict[str, Any]:
        event = self.outcome.event
        outcome = {"column": self.outcome.column, "event": None if event is None else event.to_data()}
        return asdict(self) | {"condition": self.condition.to_data(), "outcome": outcome}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        event = data["outcome"]["event"]
        nested: dict[str, Any] = {
            "condition": Condition.from_data(data["condition"]),
            "outcome": Outcome(data["outcome"]["column"], None if event is None else Condition.from_data(event)),
            "about": tuple(data["about"]),
            "estimates": tuple(Estimate(**estimate) for estimate in data["estimates"]),
        }
        return cls(**{**data, **nested})


_COLUMNS = pl.Schema(
    {"kind": pl.String(), "text": pl.String(), "about": pl.List(pl.String), "where": pl.String(), "count": pl.Int64()}
    | dict.fromkeys(("rate", "base_rate", "low", "high", "p"), pl.Float64())
)


def frame_of(findings: Sequence[Finding]) -> pl.DataFrame:
    """One row a finding."""
    rows = [
        (f.kind, f.text, list(f.about), f.condition.sql() if f.count else None, f.count)
        + (f.rate, f.base_rate, f.low, f.high, f.p)  # noqa: RUF005
        for f in findings
    ]
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")
