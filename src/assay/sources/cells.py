"""What single cells look like, and which of them stand for a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

import polars as pl

Kind = Literal["blank", "number", "date", "text"]
Row = Sequence[str]  # trimmed cells, with "" for a blank

# Missing in any column. "None" is not among them, as it is often an answer.
MISSING = ("?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N")
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# Missing only among numbers or dates, in any letter case.
_NO_VALUE = frozenset(
    {"-", "--", "---", "–", "—", ".", "..", "...", "…", "none", "nil", "n.a.", "n.a", "n.d.", "missing", "unknown"}
    | {"0000-00-00", "0000-00-00 00:00:00"}
    | {mark.lower() for mark in (*MISSING, *_ERRORS)}
)
_MOST_SPELLINGS = 300  # more values than this are not categories
_NUMBER = re.compile(r"[-+−(]?\s*(?:[A-Z]{0,2}[$€£¥₹])?\s*[-(]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*[%$€£¥₹]?[-)]?")
_DATE = re.compile(
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[/]\d\d?/\d\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d)(?:[T :]\d.*)?"
)


def kind_of(cell: str) -> Kind:
    """A rough guess, which is enough to tell a header or a footnote from data."""
    if not cell or cell.lower() in _NO_VALUE:
        return "blank"
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def column_kinds(rows: Sequence[Row], width: int) -> list[Kind]:
    """What most of each column's cells are."""
    kinds: list[Kind] = []
    for index in range(width):
        seen: list[Kind] = [kind for cell in set(cells_at(rows, index)) if (kind := kind_of(cell)) != "blank"]
        typed: Kind = "date" if seen.count("date") > seen.count("number") else "number"
        kinds.append("blank" if not seen else typed if seen.count(typed) > 0.6 * len(seen) else "text")
    return kinds


def cells_at(rows: Sequence[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def filled(row: Row) -> int:
    return len(row) - row.count("")


def missing_marks(values: pl.Series) -> list[str]:
    """Those of a column's values that stand for a missing one."""
    marks: list[str] = values.filter(values.is_in([*MISSING, *_ERRORS])).unique().sort().to_list()
    if "NA" in marks:  # among other short capitals it is Namibia or North America
        others = values.filter(~values.is_in(marks)).head(1000)
        if others.n_unique() > 1 and others.str.contains("^[A-Z]{2,5}$").all() and others.str.contains("^..$").any():
            answers = others.is_in(["YES", "NO"]).all()
            return marks if answers else [mark for mark in marks if mark != "NA"]
    return marks


def two_spellings(distinct: pl.Series) -> str | None:
    """Two of a few values that differ only in how they were typed, as words for a note."""
    seen: dict[str, str] = {}
    for value in sorted(set(distinct.drop_nulls())) if len(distinct) <= _MOST_SPELLINGS else ():
        key = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
        if len(key) > 2 and seen.setdefault(key, value) != value:
            return f"{seen[key]!r:.40} and {value!r:.40}"
    return None


def lacks_value(values: pl.Series) -> pl.Series:
    """Whether each is one of the things that people type where a number or a date is missing."""
    return values.str.to_lowercase().is_in(list(_NO_VALUE))
