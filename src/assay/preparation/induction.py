"""Attribute-oriented induction (Han, Cai and Cercone): generalise each column, then merge like rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.condition import Between, Missing, OneOf, Test
from assay.core.levels import Levels
from assay.core.table import Table

Codes = NDArray[np.uint8]
Counts = NDArray[np.float64]

_FINE_BINS = 32
_CHANCE_SCORE = 2.5  # bins whose classes differ by less than this normal score are merged
_MOST_ATTRIBUTES = 40
_MOST_SHOWN, _MOST_TUPLES = 6, 40  # attributes tried for, and tuples in, the generalised relation that is shown


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column after generalisation."""

    levels: Levels
    codes: Codes
    how: str  # it was generalised
    relevance: float  # the share of the classes' entropy that it removes, less what chance would
    members: pl.DataFrame | None = None  # if its values are not in the source: the column's own, and theirs

    @property
    def name(self) -> str:
        return self.levels.column

    def in_source(self, test: Test) -> Test:
        """A test on this level of a hierarchy as one on the source's own column."""
        if self.members is None:
            return test
        column = self.members.columns[0]
        if isinstance(test, Missing):
            return Missing(column, test.negated)
        return OneOf(column, tuple(self.members.filter(test.expr())[column].sort()))

    def label(self, code: int) -> str | None:
        if code >= self.levels.size:
            return None if code == self.levels.size else "(rarer values)"
        test = self.levels.test([code])
        return test.predicate().removeprefix("is ") if isinstance(test, Between | OneOf) else "any"


@dataclass(frozen=True, eq=False)
class Relation:
    """The distinct rows of some attributes and the class, and how many rows each stands for."""

    attributes: Sequence[Attribute]
    codes: Codes  # a line for each attribute
    classes: Codes
    counts: Counts

    @classmethod
    def of(cls, attributes: Sequence[Attribute], classes: Codes) -> "Relation":
        rows = pl.DataFrame([*(one.codes for one in attributes), classes], orient="col")
        merged = rows.group_by(rows.columns).len().sort(rows.columns)
        *codes, of_class, counts = (column.to_numpy() for column in merged)
        return cls(attributes, np.array(codes, np.uint8), of_class, counts.astype(np.float64))


def attributes_of(
    table: Table, names: Sequence[str], ladders: Sequence[Sequence[str]], classes: Codes, most: int
) -> tuple[list[Attribute], dict[str, str]]:
    """The generalised columns from the most relevant down, and why each of the others was removed."""
    above = {ladder[0]: ladder for ladder in ladders}
    found, removed = [], {}
    for name in names:
        ladder = above.get(name, [name])
        steps = [step for step in ladder if table.frame[step].drop_nulls().n_unique() > 1] or [name]
        level = next((step for step in steps if table.frame[step].drop_nulls().n_unique() <= most), steps[-1])
        column, role = table.frame[level], table.roles[level]
        if role not in ("number", "category") and (len(ladder) == 1 or column.dtype.is_nested() or role == "date"):
            removed[name] = {"id": "an identifier", "text": "free text", "date": "dates"}[role]
        elif column.n_unique() < 2:
            removed[name] = "one value only"
        elif role == "number" and column.count() and len(ladder) == 1:
            found.append(_binned(column, classes, most))
        else:
            levels = Levels.of_categories(column)
            codes, how = levels.encode(column), "kept" if level == name else f"rolled up from {name}"
            looked_up = level.startswith(f"{name}:")
            members = table.frame[[name, level]].drop_nulls().unique() if looked_up else None
            found.append(Attribute(levels, codes, how, _relevance(codes, classes), members))
    found.sort(key=lambda one: -round(one.relevance, 12))
    removed |= {one.name: f"not among the {_MOST_ATTRIBUTES} most relevant" for one in found[_MOST_ATTRIBUTES:]}
    return found[:_MOST_ATTRIBUTES], removed


def _binned(column: pl.Series, classes: Codes, most: int) -> Attribute:
    """Fine bins are merged, the neighbours with the likest classes first, until few are left and all differ."""
    levels = Levels.of_numbers(column, max(_FINE_BINS, most))
    bins = list(_crossed(levels.encode(column), classes, levels.size + 1)[: levels.size])
    cuts = list(levels.cuts or ())
    while len(bins) > 2:
        pairs = [np.array(bins[at : at + 2]) for at in range(len(cuts))]
        scores = list(map(_difference, pairs))
        at = int(np.argmin(scores))
        if len(bins) <= most and scores[at] > _CHANCE_SCORE:
            break
        bins[at : at + 2] = [pairs[at].sum(axis=0)]
        del cuts[at]
    if len(bins) < levels.size:
        levels = Levels(column.name, (), tuple(cuts))
    codes = levels.encode(column)
    return Attribute(levels, codes, "kept" if levels.values else "put in bins", _relevance(codes, classes))


def _crossed(codes: Codes, classes: Codes, size: int) -> Counts:
    width = int(classes.max()) + 1
    counts = np.bincount(codes.astype(np.intp) * width + classes, minlength=size * width)
    return counts.reshape(-1, width).astype(np.float64)


def _spread(counts: Counts) -> float:
    """The entropy of some counts, times their sum."""
    held = counts[counts > 0]
    return float(-(held * np.log(held / held.sum())).sum())


def _association(crossed: Counts) -> tuple[float, int]:
    """The G statistic of a table, and its degrees of freedom."""
    rows, columns = crossed.sum(axis=1), crossed.sum(axis=0)
    freedom = (int((rows > 0).sum()) - 1) * (int((columns > 0).sum()) - 1)
    return max(2 * (_spread(rows) + _spread(columns) - _spread(crossed)), 0), max(freedom, 0)


def _difference(pair: Counts) -> float:
    """How much two bins' classes differ, as a normal score by Fisher's approximation."""
    statistic, freedom = _association(pair)
    return math.sqrt(2 * statistic) - math.sqrt(2 * freedom - 1) if freedom > 1 else math.sqrt(statistic) - 0.5


def _relevance(codes: Codes, classes: Codes) -> float:
    crossed = _crossed(codes, classes, int(codes.max()) + 1)
    statistic, freedom = _association(crossed)
    return max(statistic - freedom, 0) / (2 * _spread(crossed.sum(axis=0)))


def shown_relation(attributes: Sequence[Attribute], classes: Codes) -> Relation:
    """The relation over those of the most relevant attributes that leave it short enough to read."""
    relation = Relation.of(attributes[:1], classes)
    for one in attributes[1:_MOST_SHOWN]:
        wider = Relation.of([*relation.attributes, one], classes)
        relation = wider if len(wider.counts) <= _MOST_TUPLES else relation
    return relation
