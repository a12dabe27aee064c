"""The cells of a cube: the finest from the rows, and each subtotal from the smallest cells below it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import polars as pl

from assay.core.errors import AssayError
from assay.core.progress import progress
from assay.preparation.cube_dimensions import Dimension
from assay.preparation.cube_measures import ROWS, Measure, aggregated, counted_cells, merged_cells

MOST_DIMENSIONS = 10
MOST_CELLS = 10_000_000
Kept = tuple[int, ...]  # the places of the dimensions that a cell is not totalled over


@dataclass(frozen=True, eq=False)
class Axis:
    """A dimension's labels in order, with null last if values are missing. A cell holds a label's place as its code."""

    key: str  # the column of codes
    dimension: Dimension
    labels: pl.Series

    @property
    def total(self) -> int:
        """The code of a subtotal."""
        return len(self.labels)


def grouping_sets(dimensions: Sequence[Dimension], subtotals: Literal["all", "nested", "none"]) -> list[Kept]:
    """Which dimensions each kind of cell keeps, finest first. No level is kept without those above it."""
    places = range(len(dimensions))
    if subtotals == "none":
        return [tuple(places)]
    sets = [kept for size in range(len(places), -1, -1) for kept in combinations(places, size)]
    if subtotals == "nested":
        return [kept for kept in sets if kept == tuple(range(len(kept)))]
    above = [{other for other in places if one.within(dimensions[other])} for one in dimensions]
    return [kept for kept in sets if all(above[place] <= set(kept) for place in kept)]


def cells_of(
    dimensions: Sequence[Dimension], measures: Sequence[Measure], states: Sequence[str], sets: Sequence[Kept]
) -> tuple[list[Axis], Iterator[tuple[Kept, pl.DataFrame]]]:
    """The axes, and the cells of each grouping set with their codes, states and unmergeable statistics."""
    keys = [f"key {place}" for place in range(len(dimensions))]
    values = {measure.values.name: measure.values for measure in measures}
    rows = pl.DataFrame({key: one.keys for key, one in zip(keys, dimensions, strict=True)} | values)
    finest = counted_cells(rows, keys, states)
    distinct = [finest[key].unique().sort(nulls_last=True) for key in keys]
    axes = [Axis(key, one, one.label(found)) for key, one, found in zip(keys, dimensions, distinct, strict=True)]
    # Sorted, so that sums are merged in the same order on every run.
    finest = in_order(finest.with_columns(_codes(finest[found.name], found) for found in distinct), axes)
    if unmergeable := [measure.of_rows() for measure in measures if not measure.states]:
        rows = rows.with_columns(_codes(rows[found.name], found) for found in distinct)
    coarser = _merge_plan(sets, axes)

    def upwards(kept: Kept, cells: pl.DataFrame) -> Iterator[tuple[Kept, pl.DataFrame]]:
        if unmergeable:
            on = [axes[place] for place in kept]
            found = in_order(aggregated(rows, [axis.key for axis in on], unmergeable), on)
            yield kept, cells.with_columns(found[:, len(on) :])
        else:
            yield kept, cells
        for above in coarser[kept]:
            on = [axes[place] for place in above]
            yield from upwards(above, in_order(merged_cells(cells, [axis.key for axis in on], states), on))

    return axes, upwards(sets[0], finest)


def _codes(keys: pl.Series, distinct: pl.Series) -> pl.Series:
    present = distinct.drop_nulls()
    if keys.dtype == pl.String:
        return keys.cast(pl.Enum(present)).to_physical().cast(pl.UInt32).fill_null(len(present))
    return keys.replace_strict(present, range(len(present)), default=len(present), return_dtype=pl.UInt32)


def _merge_plan(sets: Sequence[Kept], axes: Sequence[Axis]) -> dict[Kept, list[Kept]]:
    """For each grouping set, those that are merged from it. Each comes from the finer one with the fewest cells."""
    plan: dict[Kept, list[Kept]] = {kept: [] for kept in sets}
    smallest_first = sorted(range(len(axes)), key=lambda place: axes[place].total)
    for kept in sets[1:]:
        finer = (tuple(sorted([*kept, place])) for place in smallest_first)
        plan[next(one for one in finer if one in plan)].append(kept)
    return plan


def in_order(cells: pl.DataFrame, axes: Sequence[Axis]) -> pl.DataFrame:
    """Cells by rising codes, so that a subtotal follows what it totals."""
    packed, span = pl.lit(0, pl.Int64), 1
    for axis in axes:
        packed, span = packed * (axis.total + 1) + pl.col(axis.key), span * (axis.total + 1)
    if not axes:
        return cells
    return cells.sort(packed if span < 2**63 else [axis.key for axis in axes])  # one key sorts far quicker


def gathered(
    cuboids: Iterator[tuple[Kept, pl.DataFrame]], axes: Sequence[Axis], sets: Sequence[Kept], min_count: int
) -> tuple[pl.DataFrame, int]:
    """All cells with enough rows, each with the place of its grouping set, and how many had too few."""
    places = {kept: place for place, kept in enumerate(sets)}
    parts: list[pl.DataFrame] = []
    small = size = 0
    with progress("Adding up subtotals") as advance:
        for kept, cells in cuboids:
            large = cells.filter(pl.col(ROWS) >= min_count) if min_count > 1 else cells
            small, size = small + cells.height - large.height, size + large.height
            if size > MOST_CELLS:
                raise AssayError(
                    f"The cube has over {MOST_CELLS:,} cells, which is the limit;"
                    " use fewer or coarser dimensions, --min-count or --subtotals nested."
                )
            codes = [
                pl.col(axis.key) if place in kept else pl.lit(axis.total, pl.UInt32).alias(axis.key)
                for place, axis in enumerate(axes)
            ]
            rest = pl.exclude([axis.key for axis in axes])
            parts.append(large.select(*codes, rest, set=pl.lit(places[kept], pl.UInt16)))
            advance(len(parts) / len(sets))
    return in_order(pl.concat(parts, rechunk=True), axes), small
