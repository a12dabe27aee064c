"""What a classifier predicts across two columns of numbers, with the others held fixed."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from assay.core.condition import spelled
from assay.core.errors import AssayError
from assay.core.itemize import known_names
from assay.models.costs import decided
from assay.models.examples import Examples, Matrix
from assay.models.learner import Learner

_CELLS, _POINTS, _CANDIDATES = 64, 400, 12


def named_places(examples: Examples, names: Sequence[str]) -> list[int]:
    features = examples.schema.features
    numbers = {one.column: place for place, one in enumerate(features) if one.kind == "number"}
    if names and not examples.schema.classes:
        raise AssayError("--boundary needs classes, and the target holds numbers.")
    if len(known := known_names(names, list(numbers), "usable column of numbers")) not in (0, 2):
        raise AssayError("--boundary needs two columns of numbers.")
    return [numbers[name] for name in known]


def boundary_of(
    learner: Learner, examples: Examples, costs: Matrix | None, places: Sequence[int]
) -> tuple[dict[str, str], dict[str, pl.DataFrame]]:
    """What is drawn, with the regions of each prediction and a sample of the rows; nothing without two numbers."""
    drawn = np.random.default_rng(0).permutation(len(examples))[: 5 * _POINTS]
    sample = np.where(np.isfinite(examples.x[drawn]), examples.x[drawn], np.nan)
    x, labels = sample[:_POINTS], examples.labels[drawn[:_POINTS]]
    places = places or _weightiest(learner, x, labels)
    if len(places) < 2 or not all(_varies(x[:, place]) for place in places):
        return {}, {}
    across, up = (_edges(x[:, place]) for place in places)
    kinds = (feature.kind for feature in examples.schema.features)
    typical = [_typical(column, kind) for column, kind in zip(sample.T, kinds, strict=True)]

    def around(row: ArrayLike) -> NDArray[np.intp]:
        grid = np.asfortranarray(np.tile(row, (_CELLS**2, 1)))
        grid[:, places[0]] = np.tile((across[1:] + across[:-1]) / 2, _CELLS)
        grid[:, places[1]] = np.repeat((up[1:] + up[:-1]) / 2, _CELLS)
        return decided(learner.scores(grid), costs)

    chosen, others = around(typical), "typical values"
    if (chosen == chosen[0]).all():  # a typical row is far from the boundary
        scores = learner.scores(np.asfortranarray(x))
        losses = np.sort(-scores if costs is None else scores @ costs)
        chosen, others = around(x[np.argmin(losses[:, 1] - losses[:, 0])]), "those of a borderline row"

    # Neighbours in a line of the grid that agree become one rectangle.
    starts = np.flatnonzero((np.diff(chosen, prepend=-1) != 0) | (np.arange(len(chosen)) % _CELLS == 0))
    lasts, lines = np.r_[starts[1:], len(chosen)] - 1, starts // _CELLS
    names = pl.Series([spelled(value) for value in examples.schema.classes])
    regions = {"left": across[starts % _CELLS], "right": across[lasts % _CELLS + 1], "bottom": up[lines]}
    points = pl.DataFrame({"x": x[:, places[0]], "y": x[:, places[1]], "class": names.gather(labels)}).drop_nans()
    tables = {
        "boundary": pl.DataFrame({**regions, "top": up[lines + 1], "prediction": names.gather(chosen[starts])}),
        "points": points,
    }
    first, second = (examples.schema.features[place].column for place in places)
    return {"x": first, "y": second, "others": others}, tables


def _weightiest(learner: Learner, x: Matrix, labels: NDArray[np.int32]) -> list[int]:
    """The two numbers whose shuffling moves the scores most, among those that differ most between the classes."""
    features, used = learner.schema.features, set(learner.columns)
    numbers = [place for place, one in enumerate(features) if one.kind == "number" and _varies(x[:, place])]
    numbers.sort(key=lambda place: (features[place].column not in used, -_separation(x[:, place], labels)))
    scores = learner.scores(np.asfortranarray(x))

    def effect(place: int) -> float:
        shuffled = np.array(x, order="F")
        shuffled[:, place] = np.roll(x[:, place], 1)  # the rows are in random order
        return float(np.abs(learner.scores(shuffled) - scores).sum())

    effects = {place: effect(place) for place in numbers[:_CANDIDATES]}
    return sorted(effects, key=lambda place: -effects[place])[:2] if any(effects.values()) else []


def _varies(column: Matrix) -> bool:
    return len(np.unique(column[~np.isnan(column)])) > 1


def _separation(column: Matrix, labels: NDArray[np.int32]) -> float:
    known = ~np.isnan(column)
    ranks = pl.Series(column[known]).rank().to_numpy()
    sums = np.bincount(labels[known], ranks - ranks.mean())
    return float((sums**2 / np.maximum(np.bincount(labels[known]), 1)).sum() / ranks.var())


def _edges(column: Matrix) -> Matrix:
    """A few far values are left outside, or they would squeeze the rest into a corner."""
    low, high = np.nanquantile(column, [0.01, 0.99])
    low, high = (low, high) if low < high else (np.nanmin(column), np.nanmax(column))
    return np.linspace(low - (high - low) / 20, high + (high - low) / 20, _CELLS + 1)


def _typical(column: Matrix, kind: str) -> float:
    known = column[~np.isnan(column)]
    return np.nan if not len(known) else 0.0 if kind == "category" else float(np.median(known))
