"""For each row of a table, its rows in a child table, summed up by the database."""

from collections.abc import Collection

import polars as pl

from assay.sources import numbers
from assay.sources.databases_base import Database, ForeignKey, Layout, dates_of
from assay.sources.relations_columns import is_withheld
from assay.sources.roles import naming

_FUNCTIONS = {"number": ("sum", "count"), "flag": ("sum", "count"), "date": ("min", "max")}
_MANY = 30
_DIGITS = 12  # sums differ beyond these with the order of the rows, and equal means would come out unequal


def summary_of(
    database: Database, key: ForeignKey, child: Layout, keys: Collection[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The keys that have children; and their count, each number's sum and mean, and each date's first and last."""
    kinds = {
        name: kind
        for name, kind in child.kinds.items()
        if kind in _FUNCTIONS
        and name not in keys
        and naming(name) not in ("id", "code")
        and not is_withheld(name, kind)
    }
    quoted = database.quoted
    targets = [f"p.{quoted(name)}" for name in key.targets]
    measures = [
        f"{function}({database.operand(f'c.{quoted(name)}', kind)})"
        for name, kind in kinds.items()
        for function in _FUNCTIONS[kind]
    ]
    on = " AND ".join(f"{target} = c.{quoted(name)}" for target, name in zip(targets, key.columns, strict=True))
    frame = database.query(
        f"SELECT {', '.join([*targets, 'count(*)', *measures])}"
        f" FROM {database.path(key.parent)} p JOIN {database.path(key.child)} c ON {on} GROUP BY {', '.join(targets)}"
    )
    columns = iter(frame.get_columns())
    found = pl.DataFrame([next(columns) for _ in targets])
    summary = {"count": next(columns)}
    for name, kind in kinds.items():
        first, second = next(columns), next(columns)
        if not first.count():
            continue
        if kind == "date":
            summary |= {f"{name}.first": dates_of(first), f"{name}.last": dates_of(second)}
            continue
        total = first.cast(pl.Float64)
        exact = numbers.whole(total)
        summary[f"{name}.sum"] = exact if exact.dtype.is_integer() else numbers.whole(total.round_sig_figs(_DIGITS))
        mean = (total / second).round_sig_figs(_DIGITS)
        if mean.count() < _MANY or mean.min() != mean.max():  # or it tells only whether there are children
            summary[f"{name}.mean"] = mean
    return found, pl.DataFrame(summary)
