"""Placeholders that stand for a missing value, and variants of one spelling."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from assay.core.condition import spelled
from assay.core.table import Table
from assay.core.words import listing
from assay.preparation.placeholders import placeholders, placeholders_among
from assay.preparation.spellings import spelling_variants
from assay.preparation.steps.plan import Plan
from assay.preparation.steps.step import Change, Columns, ColumnStep, Step, differing, for_each


@dataclass(frozen=True)
class Blank(ColumnStep):
    values: list[str | float]  # dates as 1900-01-01

    name = "placeholders"
    note = "Took placeholders as missing in {}."

    def apply(self, columns: Columns) -> Change:
        column = columns[self.column]
        if column.dtype.is_temporal():
            found = column.dt.date().is_in([date.fromisoformat(str(value)) for value in self.values])
        elif column.dtype.is_numeric():
            found = column.cast(pl.Float64).is_in([float(value) for value in self.values])
        else:
            found = column.is_in(self.values)
        return Change([column.set(found.fill_null(False), None)], int(found.sum()))

    def detail(self) -> str:
        return listing((repr(value) if isinstance(value, str) else spelled(value) for value in self.values), most=4)


@dataclass(frozen=True)
class Respell(ColumnStep):
    variants: dict[str, str]
    usual: list[str]  # the spellings that were kept, against which a new variant in case or padding is matched

    name = "merge spellings"
    note = "Merged spellings in {}."

    def apply(self, columns: Columns) -> Change:
        column = columns[self.column]
        folded: dict[str, str | None] = {}
        for value, usual in [*self.variants.items(), *zip(self.usual, self.usual, strict=True)]:
            key = _folded(value)
            folded[key] = usual if folded.get(key, usual) == usual else None  # mW and MW were kept apart
        new = column.drop_nulls().unique()
        new = new.filter(~new.is_in([*self.variants, *self.usual]))
        guessed = {value: meant for value in new if len(key := _folded(value)) > 2 and (meant := folded.get(key))}
        variants = guessed | self.variants
        merged = column.replace(variants) if variants else column
        return Change([merged], differing(column, merged))

    def detail(self) -> str:
        return listing((f"{old!r:.40} to {new!r:.40}" for old, new in self.variants.items()), most=2)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def fit_placeholders(table: Table, plan: Plan) -> list[Step]:
    def fitted(name: str) -> Step | None:
        column = table.frame[name]
        if column.dtype.is_numeric():  # NumPy tallies measurements several times as fast
            distinct, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
            found = placeholders_among(pl.DataFrame({"value": distinct, "count": counts}))
        else:
            found = placeholders(column)
        values = [one.isoformat()[:10] if isinstance(one, date) else one for one in found]
        return Blank(name, list(dict.fromkeys(values))) if values else None

    return for_each(_cleaned(table, plan, table.having("number", "category", "date")), fitted, len(table))


def fit_spellings(table: Table, plan: Plan) -> list[Step]:
    def fitted(name: str) -> Step | None:
        column = table.frame[name]
        if column.dtype != pl.String:
            return None
        variants = dict(sorted(spelling_variants(column).items()))
        return Respell(
            name, variants, [value for value in column.drop_nulls().unique().sort() if value not in variants]
        )

    return for_each(_cleaned(table, plan, table.having("category")), fitted, len(table))


def _cleaned(table: Table, plan: Plan, names: list[str]) -> list[str]:
    """Unlike other steps, these two repair the target as well."""
    return [name for name in names if name not in plan.keep and table.frame[name].count()]
