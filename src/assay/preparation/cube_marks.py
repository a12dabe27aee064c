"""Which cells of a cube to mark, among the finest and the subtotals alike."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from statistics import NormalDist

import numpy as np
import polars as pl

from assay.evidence.correction import ALPHA
from assay.preparation.cube_bunches import Bunching
from assay.preparation.cube_cells import Axis, Kept
from assay.preparation.cube_measures import ROWS, Measure
from assay.preparation.surprises import Array, Departure, Mask, of_counts, of_means, of_shares, surprises

MOST_JUDGED = 200_000  # cells, the empty ones included
MOST_AXES = 3
_MOST_TRIED = 100  # cells of one table
# What is judged for each statistic. A sum departs by its rows or by their mean, and a mark tells which.
_JUDGED = {ROWS: [ROWS], "sum": [ROWS, "mean"], "mean": ["mean"], "share": ["share"]}


@dataclass(frozen=True)
class Mark:
    codes: tuple[int, ...]  # on every axis of the cube
    high: bool  # whether the cell's measure lies above what is predicted
    of: str  # rows, mean or share
    rows: int
    value: float
    expected: float
    score: float
    p: float


@dataclass(frozen=True, eq=False)
class _Grid:
    """The cells of one grouping set, laid out with an axis for each hierarchy."""

    kept: Kept
    cells: pl.DataFrame
    ticks: list[pl.DataFrame]  # for each axis, the codes at each place along it
    places: tuple[np.ndarray, ...]  # of each cell

    @property
    def size(self) -> int:
        return math.prod(map(len, self.ticks))

    @property
    def nested(self) -> bool:
        """Whether one axis fixes another, as a city does its country. Most cells then cannot occur."""
        sizes = list(map(len, self.ticks))
        pairs = combinations(zip(self.places, sizes, strict=True), 2)
        return any(len(np.unique(a * n + b)) == max(m, n) for (a, m), (b, n) in pairs)

    def filled(self, state: pl.Expr) -> Array:
        values = np.zeros(list(map(len, self.ticks)))
        values[self.places] = self.cells.select(state.cast(pl.Float64)).to_series().to_numpy()
        return values


def can_mark(measure: Measure | None) -> bool:
    return measure is None or measure.statistic in _JUDGED


def states_to_mark(measure: Measure | None) -> list[str]:
    return measure.states_for("sd") if measure and measure.statistic in ("sum", "mean") else []


@dataclass(frozen=True, eq=False)
class Jury:
    """Judges the cells of one cube."""

    axes: Sequence[Axis]
    measure: Measure | None
    bunchings: Sequence[Bunching]
    min_count: int

    def marks(self, cuboids: Mapping[Kept, pl.DataFrame], most: int) -> tuple[list[Mark], int, list[str]]:
        """The strongest marks, how many cells were judged, and notes. A cuboid that is too large has no cells here."""
        judged = _JUDGED[self.measure.statistic if self.measure else ROWS]
        lone = len(_hierarchies(tuple(range(len(self.axes))), self.axes)) == 1
        if lone and ROWS in judged:  # the only margin is the total, which predicts a mean and says nothing of rows
            return [], 0, []
        grids: list[_Grid] = []
        cells, notes = 0, {}
        for kept in sorted(cuboids, key=lambda kept: (cuboids[kept].height, kept)):
            hierarchies = _hierarchies(kept, self.axes)
            if (1 if lone else 2) <= len(hierarchies) <= MOST_AXES:
                grid = _grid(kept, cuboids[kept], hierarchies)
                if not grid.size or (not grid.nested and cells + grid.size > MOST_JUDGED):
                    notes[0] = f"Not every cell was judged for a mark, as the limit is {MOST_JUDGED:,}."
                elif not grid.nested:
                    grids.append(grid)
                    cells += grid.size
                    if (bunching := self._bunching(grid)) and bunching.of_rows > 1.2:
                        notes[1] = f"Marks allow for rows coming in bunches, by {bunching.column}."
        # Each table's next mark is sought only once its last has been taken.
        found = [self._marks(grid, what, cells * len(judged)) for grid in grids for what in judged]
        strongest: dict[tuple[int, ...], Mark] = {}
        for mark in heapq.merge(*found, key=lambda mark: -abs(mark.score)):
            strongest.setdefault(mark.codes, mark)
            if len(strongest) == most:
                break
        return list(strongest.values()), cells, list(notes.values())

    def _bunching(self, grid: _Grid) -> Bunching | None:
        within = (one for one in self.bunchings if one.fixed >= set(grid.kept))
        return max(within, key=lambda one: one.of_rows, default=None)

    def _marks(self, grid: _Grid, what: str, tests: int) -> Iterator[Mark]:
        rows, bunching = grid.filled(pl.col(ROWS)), self._bunching(grid)
        values, judges = _judges(grid, rows, self.measure)
        eligible = (rows >= self.min_count) | (self.min_count == 1)
        variance = 1.0 if bunching is None else bunching.of_rows if what == ROWS else bunching.of_values
        threshold = -NormalDist().inv_cdf(ALPHA / 2 / tests)
        for found in islice(surprises(judges[what], eligible, threshold, variance), _MOST_TRIED):
            cell, high = found.cell, found.score > 0
            if self.measure and self.measure.statistic == "sum":
                usual = {name: float(judge(np.ones_like(eligible)).expected[cell]) for name, judge in judges.items()}
                # More rows of losses lower a sum, and fewer rows may undo a high mean.
                high = high == (what != ROWS or usual["mean"] >= 0)
                if high != (rows[cell] * values["mean"][cell] > usual[ROWS] * usual["mean"]):
                    continue
            held = {key: tick[key][at] for tick, at in zip(grid.ticks, cell, strict=True) for key in tick.columns}
            codes = tuple(held.get(axis.key, axis.total) for axis in self.axes)
            p = min(math.erfc(abs(found.score) / math.sqrt(2)) * tests, 1.0)
            yield Mark(codes, high, what, int(rows[cell]), float(values[what][cell]), found.expected, found.score, p)


def _hierarchies(kept: Kept, axes: Sequence[Axis]) -> list[list[str]]:
    """The keys of the kept dimensions, with the levels of one hierarchy together."""
    groups: dict[str, list[str]] = {}
    for axis in (axes[place] for place in kept):
        groups.setdefault((axis.dimension.ladder or [axis.key])[-1], []).append(axis.key)
    return list(groups.values())


def _grid(kept: Kept, cells: pl.DataFrame, hierarchies: Sequence[Sequence[str]]) -> _Grid:
    ticks = [cells.select(keys).unique().sort(keys) for keys in hierarchies]
    places = [
        cells.join(tick.with_row_index("place"), tick.columns, maintain_order="left")["place"].cast(pl.Int64)
        for tick in ticks
    ]
    return _Grid(kept, cells, ticks, tuple(place.to_numpy() for place in places))


def _judges(
    grid: _Grid, rows: Array, measure: Measure | None
) -> tuple[dict[str, Array], dict[str, Callable[[Mask], Departure]]]:
    """For each thing that can be judged, its values and their judge."""
    if measure is None:
        return {ROWS: rows}, {ROWS: partial(of_counts, rows)}
    n, sums = grid.filled(measure.state("n")), grid.filled(measure.state("sum"))
    means = sums / np.maximum(n, 1)
    if measure.statistic == "share":
        return {"share": means}, {"share": partial(of_shares, sums, n)}
    squares = grid.filled(measure.state("squares"))
    return {ROWS: rows, "mean": means}, {ROWS: partial(of_counts, rows), "mean": partial(of_means, sums, squares, n)}
