"""A spreadsheet stores dates, times of day and durations alike, and fastexcel gives each as a date and a time."""

from collections.abc import Callable

import polars as pl

from assay.core.words import counted

_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$"
_SLASHED = r"^\s*(\d\d?)[/.-](\d\d?)[/.-](?:\d\d){1,2}\b"
_DAY = 86_400_000
_SURE = 5  # so many different dates of each kind are no accident


def dates_as_shown(column: pl.Series, durations: Callable[[str], pl.Series], notes: list[str]) -> pl.Series:
    """The cells as the sheet shows them. `durations` gives a column's cells as the time since the day 0."""
    stored = column.str.contains(_STAMP).fill_null(False)
    if not stored.any():
        return column
    stamps = column.set(~stored, None)
    midnights = stamps.str.ends_with(" 00:00:00").all()
    if stamps.is_between(pl.lit("1899-12-30"), pl.lit("1905")).all():
        spans = durations(column.name).dt.total_milliseconds().set(~stored, None)
        early_days = midnights and (spans > 0).all()  # such as the 1900-01-01 that stands for no date
        if (spans >= 0).all() and (spans < 60 * _DAY).any() and not early_days:
            return _clocks(spans).fill_null(column).alias(column.name)
    stamps = _unswapped(stamps, column.filter(~stored), notes)
    return (stamps.str.head(10) if midnights else stamps).fill_null(column)


def _clocks(spans: pl.Series) -> pl.Series:
    hours, minutes, seconds = spans // 3_600_000, spans // 60_000 % 60, spans // 1000 % 60
    first, second, third = (part.cast(pl.String).str.zfill(2) for part in (hours, minutes, seconds))
    clocks = first + ":" + second + ":" + third
    return clocks + "." + (spans % 1000).cast(pl.String).str.zfill(3) if (spans % 1000 > 0).any() else clocks


def _unswapped(stamps: pl.Series, text: pl.Series, notes: list[str]) -> pl.Series:
    """Undoes what a spreadsheet does to dates in another country's order.

    It takes 03/04/2024 the wrong way round, and leaves as text every date that it cannot take so, like 13/04/2024.
    """
    first, second = text.unique().str.extract_groups(_SLASHED).struct.unnest().drop_nulls().cast(pl.Int32)
    if first.is_empty() or not ((first > 12).all() or (second > 12).all()):
        return stamps
    days = stamps.drop_nulls().str.head(10).unique()
    if (days.str.tail(2) > "12").any() or (days.str.tail(2) == days.str.slice(5, 2)).all():
        return stamps
    if min(len(first), len(days)) < _SURE:
        notes.append(
            f"Check the dates such as {days.min()!s}: they stand among dates left as text, "
            "as when a spreadsheet has swapped day and month."
        )
        return stamps
    notes.append(
        f"Swapped day and month back in {counted(stamps.count(), 'date')}: the spreadsheet had converted just those "
        "that fit both orders, and left the rest as text."
    )
    return stamps.str.replace(r"^(\d{4})-(\d\d)-(\d\d)", "${1}-${3}-${2}")
