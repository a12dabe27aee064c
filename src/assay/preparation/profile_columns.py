"""What one column holds. Everything is read off one tally of its values, so each column is passed over once."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from assay.core.condition import spelled
from assay.core.table import Role
from assay.core.words import amount, counted, exact, percent
from assay.preparation.placeholders import placeholders_among
from assay.preparation.profile_bins import Bar, Spread, date_bars, number_bars
from assay.preparation.spellings import variants_among

FIGURES = ("min", "q1", "median", "q3", "max", "mean", "sd")
_MOST_BARS = 10
_MOST_CHECKED = 20_000  # of the commonest values, for spellings and placeholders
_LONGEST_LABEL = 40


@dataclass(eq=False)
class Column:
    name: str
    role: Role
    missing: int
    present: int
    # The `count` of each `value`: numbers and dates all, in rising order, and others only the commonest, from the top.
    tally: pl.DataFrame
    distinct: int
    collision: float  # the chance that two rows hold the same value
    summary: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    bars: list[Bar] = field(default_factory=list)
    placeholders: list[Any] = field(default_factory=list)
    variants: dict[str, str] = field(default_factory=dict)

    def rows_with(self, values: list[Any]) -> int:
        wanted = pl.Series(values, dtype=self.tally["value"].dtype).implode()
        return int(self.tally["count"].filter(self.tally["value"].is_in(wanted)).sum())


def described(values: pl.Series, role: Role) -> Column:
    present, rows, missing = values.drop_nulls(), len(values), values.null_count()
    ordered = present.dtype.is_temporal() or (role == "number" and present.dtype.is_numeric())
    tallied = present
    if (
        role in ("id", "text") and not ordered and len(present) > _MOST_CHECKED
    ):  # most values occur once, and need no tally
        tallied = present.filter(repeating(present.hash()).scatter(0, True))
    tally = _sorted_tally(tallied) if ordered or present.dtype.is_numeric() else tallied.alias("value").value_counts()
    counts, distinct = tally["count"].to_numpy().astype(np.float64), len(tally) + len(present) - len(tallied)
    collision = float((counts * (counts - 1)).sum() + missing * (missing - 1)) / max(rows * (rows - 1), 1)
    column = Column(values.name, role, missing, len(present), tally, distinct, collision)
    if present.is_empty():
        column.summary = "empty"
    elif present.dtype.is_nested() or present.dtype == pl.Binary:
        column.summary = f"{counted(distinct, 'different value')} of type {present.dtype.base_type()}"
    elif ordered:
        column.placeholders = placeholders_among(tally)
        (_describe_numbers if present.dtype.is_numeric() else _describe_times)(column)
    else:
        _describe_labels(column, present)
    return column


def repeating(hashes: pl.Series) -> pl.Series:
    """Whether each occurs more than once. Where few do, this is far quicker and leaner than `is_duplicated`."""
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def label_of(value: Any) -> str:
    """A value as it is shown, with quotes where padding would go unseen."""
    text = spelled(value) if isinstance(value, str | bool | int | float) else str(value).removesuffix(" 00:00:00")
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3].rstrip() + "..."
    return text if text and text == text.strip() else f'"{text}"'


def _sorted_tally(present: pl.Series) -> pl.DataFrame:
    """NumPy's vectorised sort is several times as fast as hashing."""
    if present.dtype.is_decimal() or present.dtype == pl.Int128:
        return present.alias("value").value_counts().sort("value")
    physical = present.to_physical()
    numbers = np.sort(physical.to_numpy())
    starts = np.flatnonzero(np.concatenate([[len(numbers) > 0], numbers[1:] != numbers[:-1]]))
    distinct = pl.Series(numbers if len(starts) == len(numbers) else numbers[starts]).cast(present.dtype)
    return pl.DataFrame({"value": distinct, "count": np.diff(starts, append=len(numbers))})


def _spread(values: pl.Series, counts: pl.Series) -> Spread:
    return Spread(values.to_numpy(), np.concatenate([[0], counts.to_numpy().cumsum()]))


def _describe_numbers(column: Column) -> None:
    numbers, counts = column.tally["value"].cast(pl.Float64), column.tally["count"]
    if not np.isfinite([numbers[0], numbers[-1]]).all():
        numbers, counts = numbers.filter(numbers.is_finite()), counts.filter(numbers.is_finite())
    if numbers.is_empty():
        column.summary = "no finite value"
        return
    spread, weights = _spread(numbers, counts), counts.to_numpy()
    rows = int(spread.below[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float((spread.values * weights).sum() / rows)
        variance = float((np.square(spread.values - mean) * weights).sum() / max(rows - 1, 1))
    low, _, median, _, high = quartiles = [spread.quantile(share) for share in (0, 0.25, 0.5, 0.75, 1)]
    column.figures = dict(zip(FIGURES, [*quartiles, mean, variance**0.5], strict=True))
    column.bars = number_bars(spread)
    if column.distinct == 1:
        column.summary = _single(column)
        return
    years = low >= 1500 and high <= 2200
    digits = 3 + max(0, int(np.log10(max(abs(low), abs(high)) / (high - low)))) if 0 < high - low < np.inf else 3
    low_text, high_text, middle = (amount(x, digits).replace(",", "" if years else ",") for x in (low, high, median))
    column.summary = f"{low_text} to {high_text}, median {middle}"
    if column.distinct > 2 and (share := weights.max() / column.present) >= 0.5:
        column.summary = f"{low_text} to {high_text}, {percent(share)} are {middle}"


def _describe_times(column: Column) -> None:
    values, counts = column.tally["value"], column.tally["count"]
    if values.dtype in (pl.Date, pl.Datetime):
        moments = values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values
        ticks = moments.cast(pl.Datetime("ms")).to_physical()
        order = ticks.arg_sort()  # the clocks go back in autumn
        column.bars = date_bars(_spread(ticks.gather(order), counts.gather(order)), values.dtype == pl.Date)
        brief = values.dtype == pl.Datetime and ticks[-1] - ticks[0] < 3 * 86_400_000
        ends = (
            moments.gather([0, len(moments) - 1]).dt.to_string("%Y-%m-%d %H:%M:%S" if brief else "%Y-%m-%d").to_list()
        )
    else:
        hours = values.cast(pl.Duration("us")).to_physical() / 3.6e9
        column.bars = number_bars(_spread(hours, counts), lambda edge: str(timedelta(hours=edge)))
        ends = [str(values[0]), str(values[-1])]
    column.summary = _single(column) if column.distinct == 1 else " to ".join(ends)


def _describe_labels(column: Column, present: pl.Series) -> None:
    tally = column.tally
    if len(tally) > _MOST_CHECKED:
        tally = tally.top_k(_MOST_CHECKED, by=["count", "value"], reverse=[False, True])
    column.tally = tally = tally.sort("count", "value", descending=[True, False])
    if present.dtype == pl.String:
        column.placeholders = placeholders_among(tally)
        column.variants = variants_among(tally) if column.role == "category" else {}
    if column.distinct == 1:
        column.summary = _single(column)
    elif column.role == "text" and present.dtype == pl.String:
        lengths = _sorted_tally(present.str.len_chars())
        spread = _spread(lengths["value"], lengths["count"])
        column.bars = number_bars(spread)
        span = " to ".join(dict.fromkeys(map(exact, spread.values[[0, -1]].tolist())))
        column.summary = f"{span} characters, such as {label_of(' '.join(present[0].split()))}"
    elif column.role == "id":
        how_many = "all different" if column.distinct == column.present else counted(column.distinct, "value")
        column.summary = f"{how_many}, such as {label_of(present[0])}"
    else:
        column.summary = shares(tally, column.distinct, column.present)
    if column.role == "category":
        column.bars = top_bars(tally, column.distinct, column.present)


def top_bars(tally: pl.DataFrame, distinct: int, total: int) -> list[Bar]:
    """A bar for each of the commonest values, and one for all the others."""
    top = tally.head(_MOST_BARS if distinct <= _MOST_BARS else _MOST_BARS - 1)
    bars = [Bar(label_of(value), count) for value, count in top.iter_rows()]
    if others := distinct - len(top):
        bars.append(Bar(counted(others, "other"), total - sum(bar.rows for bar in bars), rest=True))
    return bars


def shares(tally: pl.DataFrame, distinct: int, total: int) -> str:
    """`red 50%, blue 30% and 4 more`."""
    top = tally.head(3 if distinct == 3 else 2)
    text = ", ".join(f"{label_of(value)} {percent(count / total)}" for value, count in top.iter_rows())
    return text + (f" and {distinct - len(top):,} more" if distinct > len(top) else "")


def _single(column: Column) -> str:
    return f"{'only' if column.missing else 'always'} {label_of(column.tally['value'][0])}"
