"""From a sheet to a Table: each column's type and role."""

from collections.abc import Mapping

import polars as pl

from assay.core.table import Table
from assay.sources.roles import role_of
from assay.sources.sheet import Sheet


def table_of(sheet: Sheet, roles: Mapping[str, str], date_order: str | None) -> Table:
    columns = [_typed(column) if sheet.as_typed else column for column in sheet.frame]
    found = {c.name: roles.get(c.name) or sheet.roles.get(c.name) or role_of(c) for c in columns}
    return Table(pl.DataFrame(columns), found, sheet.notes)  # type: ignore[arg-type]


def _typed(column: pl.Series) -> pl.Series:
    column = column.str.strip_chars().replace(["", "?", "NA"], None)
    for dtype in (pl.Int64, pl.Float64):
        if (typed := column.cast(dtype, strict=False)).null_count() == column.null_count():
            return typed
    return column
