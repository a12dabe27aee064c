"""What a chart shows and where, as plain values. The macro of `templates/charts.html` named by `form` draws it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

from assay.core.condition import Has
from assay.core.finding import Estimate, Finding, Outcome
from assay.core.words import amount, counted, listing, percent
from assay.report.outline import unit

_MOST_STEPS = 5  # as many as a phone has room to label


@dataclass(frozen=True)
class Axis:
    """Round, evenly spaced ticks, from one end of a chart to the other."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        if math.isclose(low, high, rel_tol=1e-13, abs_tol=1e-300):
            low, high = min(low, 0.0), max(high, 0.0)
            high += high - low < 1e-300
        power = 10.0 ** math.floor(math.log10(high / _MOST_STEPS - low / _MOST_STEPS))
        for step in (power, 2 * power, 5 * power, 10 * power, 20 * power):
            first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
            if last - first <= _MOST_STEPS:
                break
        return cls(tuple(count * step for count in range(first, last + 1)))

    def place(self, value: float) -> float:
        """How far along a value lies, in percent. An endless interval stops at the end."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return 0.0 if math.isnan(share) else round(100 * min(max(share, 0.0), 1.0), 2)

    @property
    def digits(self) -> int:
        """The significant digits that tell apart values a tenth of a step from each other."""
        largest, step = max(map(abs, self.ticks)), self.ticks[1] - self.ticks[0]
        return max(3, math.ceil(math.log10(largest / step)) + 1)


@dataclass(frozen=True)
class Mark:
    text: str
    at: float  # in percent of the axis


@dataclass(frozen=True)
class Band:
    """One estimate. One that has no rows behind it has no value to draw."""

    label: str
    size: str
    value: Mark | None
    low: Mark
    high: Mark


@dataclass(frozen=True)
class Comparison:
    """A finding's estimate above those that it is compared with, against the base rate."""

    form: ClassVar[str] = "comparison"
    measure: str
    bars: bool  # shares are bars from zero; means are dots, as their axis need not start there
    bands: list[Band]
    reference: Mark
    ticks: list[Mark]


def chart_of(finding: Finding) -> Comparison:
    estimates = finding.estimates or (Estimate(finding.title, finding.count, finding.rate, finding.low, finding.high),)
    of_shares = finding.outcome.event is not None
    values = [finding.base_rate, *(end for one in estimates if one.rows for end in (one.low, one.value, one.high))]
    axis = Axis.around([0.0, *(min(max(value, 0.0), 1.0) for value in values)] if of_shares else values)
    written: Callable[[float], str] = percent if of_shares else lambda value: amount(value, axis.digits)

    def mark(value: float) -> Mark:
        return Mark(written(value) if math.isfinite(value) else amount(value), axis.place(value))

    def band(one: Estimate) -> Band:
        value = mark(one.value) if one.rows and math.isfinite(one.value) else None
        return Band(one.label, counted(one.rows, unit(finding)), value, mark(one.low), mark(one.high))

    ticks = [Mark(f"{amount(100 * at)}%" if of_shares else _brief(at, axis), axis.place(at)) for at in axis.ticks]
    measure = _measure(finding.outcome, unit(finding))
    return Comparison(measure, of_shares, list(map(band, estimates)), mark(finding.base_rate), ticks)


def _brief(tick: float, axis: Axis) -> str:
    """`250k` for 250,000, where the ticks are that far apart."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if tick and axis.ticks[1] - axis.ticks[0] >= size and max(map(abs, axis.ticks)) >= 10_000:
            return amount(tick / size, axis.digits) + letter
    return amount(tick, axis.digits)


def _measure(outcome: Outcome, noun: str) -> str:
    if outcome.event is None:
        return f"Mean {outcome.column}"
    if all(isinstance(test, Has) for test in outcome.event.tests):
        return f"Share of {noun}s with {listing(outcome.event.about)}"
    return f"Share of {noun}s where {outcome.event.words()}"
