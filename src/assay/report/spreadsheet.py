"""A Result's rows as CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

from assay.core.result import Result
from assay.report.cells import flat

_BATCH_ROWS = 500_000
# Spreadsheets skip leading space, and some take the full-width signs for the plain ones.
_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^-(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def write_csv(result: Result, file: BinaryIO) -> None:
    rows = result.rows
    if not rows.width:
        return
    names = pl.select(_inert(pl.lit(pl.Series(rows.columns, dtype=pl.String)))).to_series()
    cells = [_cells(pl.nth(place), dtype).alias(str(place)) for place, dtype in enumerate(rows.dtypes)]
    # The header goes out as a row, since a guarded name may equal another column's.
    pl.DataFrame([names.to_list()], orient="row").write_csv(file, include_header=False)
    for batch in rows.iter_slices(_BATCH_ROWS):
        batch.select(cells).write_csv(file, include_header=False)


def _cells(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return values
    return _inert(flat(values, dtype))


def _inert(text: pl.Expr) -> pl.Expr:
    """Text with an apostrophe before whatever a spreadsheet would run. A negative number is left as it is."""
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)
