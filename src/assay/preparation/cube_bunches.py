"""Rows that enter a cube's cells in bunches, as the lines of an order do, and so vary more than single rows would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from assay.core.table import Table
from assay.preparation.cube_dimensions import Dimension
from assay.preparation.cube_measures import Measure, aggregated

_MOST_IDENTIFIERS = 8
_LEAST_BUNCHES = 30
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Bunching:
    """An identifier that repeats, and how many times it raises variances in the cells of the dimensions it fixes."""

    column: str
    fixed: frozenset[int]  # the places of those dimensions
    of_rows: float
    of_values: float


def bunchings(table: Table, dimensions: Sequence[Dimension], measure: Measure | None) -> Iterator[Bunching]:
    names = [name for name in table.having("id") if all(name != one.name for one in dimensions)]
    keys = {str(place): one.keys for place, one in enumerate(dimensions)}
    for name in names[:_MOST_IDENTIFIERS]:
        if table.frame[name].n_unique() == len(table):
            continue
        values = measure.values.cast(pl.Float64) if measure else pl.zeros(len(table), eager=True)
        rows = pl.DataFrame({"id": table.frame[name], "gap": values, **keys}).drop_nulls("id")
        rows = rows.with_columns(pl.col("gap") - pl.col("gap").mean())
        alike = [pl.col(key).n_unique() == 1 for key in keys]
        bunches = aggregated(rows, ["id"], [pl.len().cast(pl.Float64), pl.col("gap").sum(), *alike])
        repeated = bunches.filter(pl.col("len") > 1)
        if bunches.height >= _LEAST_BUNCHES and repeated.height:
            fixed = frozenset(int(key) for key in keys if repeated[key].sum() >= _NEARLY_ALL * repeated.height)
            # The squares of the bunches' sums over those of the rows: the design effect of survey sampling.
            of_rows = float((bunches["len"] ** 2).sum()) / rows.height
            of_values = float((bunches["gap"] ** 2).sum()) / (float((rows["gap"] ** 2).sum()) or 1)
            yield Bunching(name, fixed, of_rows, of_values if of_values > 1 else 1)
