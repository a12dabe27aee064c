"""Keys that two sources store in different ways, made comparable."""

from collections.abc import Sequence

import polars as pl

from assay.core.errors import AssayError
from assay.sources.mixed import alike, written


def comparable(left: Sequence[pl.Series], right: Sequence[pl.Series]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' key columns under the same names and in the same types, so that 7, 7.0 and "7" are equal."""
    pairs = [_pair(one, other) for one, other in zip(left, right, strict=True)]
    first, second = (pl.DataFrame({f"key{at}": pair[side] for at, pair in enumerate(pairs)}) for side in (0, 1))
    return first, second


def matches(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """For each `left` row in order, the `right` rows with its key, or one null. A missing key matches nothing."""
    pairs = left.with_row_index("left").join(
        right.with_row_index("right"), on=left.columns, how="left", maintain_order="left_right"
    )
    return pairs.select("left", "right")


def complete(keys: pl.DataFrame) -> pl.Series:
    """Which rows have every part of their key."""
    return keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series()


def repeats(keys: pl.DataFrame) -> bool:
    present = keys.drop_nulls()
    return present.n_unique() < len(present)


def _pair(left: pl.Series, right: pl.Series) -> Sequence[pl.Series]:
    for column in (left, right):
        if column.dtype.is_nested():
            raise AssayError(f"{column.name} holds lists or records, which cannot be a key.")
    if (left.dtype == pl.String) != (right.dtype == pl.String) and left.count() and right.count():
        if left.dtype == pl.String:
            return _text_beside(left, right)
        return _text_beside(right, left)[::-1]
    if left.dtype.is_temporal() and right.dtype.is_temporal():
        zoned = [column.name for column in (left, right) if getattr(column.dtype, "time_zone", None)]
        if len(zoned) == 1:
            raise AssayError(f"The times in {zoned[0]} have a time zone on one side of the join only.")
    return alike([column.cast(pl.Int64) if column.dtype == pl.Boolean else column for column in (left, right)])


def _text_beside(text: pl.Series, stored: pl.Series) -> list[pl.Series]:
    """Text as the other side would spell it. 007 is taken for 7 unless that would make two of its keys one."""
    text = text.str.strip_chars()
    if stored.dtype.is_numeric():
        plain = text.str.replace(r"^\+?(-?)0*(\d+(?:\.\d*[1-9])?)(?:\.?0*)$", "${1}${2}")
        text = plain if plain.n_unique() == text.n_unique() else text
    return [text, written(stored)]
