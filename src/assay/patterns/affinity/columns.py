"""The columns that describe baskets: those that the user names, and those that look like a date, shop or customer."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from assay.core.baskets import Baskets, Lines, numbered
from assay.core.errors import AssayError
from assay.core.itemize import known_names
from assay.core.table import Table
from assay.patterns.affinity.setting import Aspect, Setting
from assay.preparation.drift import find_clock

_SUFFIX = r"([ _.-]?(id|no|nr|num|number|name|code|key))?"
_SHOP = re.compile(
    r"(.*[ _.-])?(shop|store|branch|outlet|location|site|warehouse|channel|market|country|region|state|city)" + _SUFFIX,
    re.IGNORECASE,
)
_CUSTOMER = re.compile(
    r"(.*[ _.-])?(cust|customer|client|patient|user|person|household|account|member|shopper|buyer|visitor)" + _SUFFIX,
    re.IGNORECASE,
)
_SAMPLED_BASKETS, _SAMPLED_LINES = 2000, 20_000
_STEADY = 0.95  # the share of lines that agree with their basket's first, in a column that describes baskets


def lines_of(baskets: Baskets, option: str) -> Lines:
    if baskets.lines is None:
        raise AssayError(
            f"{option} needs a column, and these baskets have none; read order lines with --basket and --item."
        )
    return baskets.lines


def basket_columns(baskets: Baskets, names: Sequence[str], option: str, steady: bool = True) -> Table:
    """The columns that an option names, with one row for each basket."""
    lines = lines_of(baskets, option)
    names = known_names(names, lines.cells.columns, "column")
    if nested := [name for name in names if lines.cells[name].dtype.is_nested()]:
        raise AssayError(f"{option} needs one value a line, and {nested[0]!r} holds lists or records.")
    if steady and (varying := set(names).difference(_steady(lines, names).roles)):
        raise AssayError(f"{option} needs one value a basket, and {min(varying)!r} differs between a basket's lines.")
    return _of_baskets(lines, names)


def _of_baskets(lines: Lines, names: Sequence[str]) -> Table:
    """Each basket's first value that is filled in: some exports give it on one line only."""
    columns = []
    for name in names:
        chosen = lines.firsts
        if lines.cells[name].has_nulls():
            filled = np.flatnonzero(lines.cells[name].is_not_null().to_numpy()[lines.places])[::-1]
            chosen = chosen.copy()
            chosen[lines.baskets[filled]] = filled
        columns.append(lines.table([name], chosen))
    return Table(
        pl.DataFrame([one.frame.to_series() for one in columns]),
        {n: t.roles[n] for n, t in zip(names, columns, strict=True)},
    )


def _steady(lines: Lines, names: Sequence[str]) -> Table:
    """Those of these columns that describe baskets rather than lines, on the lines of some baskets."""
    step = max(len(lines.firsts) // _SAMPLED_BASKETS, len(lines.baskets) // _SAMPLED_LINES, 1)
    some = np.flatnonzero(lines.baskets % step == 0)
    table, baskets = lines.table(names, some), pl.Series(lines.baskets[some])

    def agrees(column: pl.Series) -> bool:
        if column.dtype in (pl.Datetime, pl.Time):  # each line may have been scanned at a time of its own
            column = column.dt.date() if column.dtype == pl.Datetime else column.dt.hour()
        cells = pl.DataFrame({"basket": baskets, "value": column}).drop_nulls()
        return cells.n_unique() - (held := cells["basket"].n_unique()) <= (1 - _STEADY) * held

    kept = [name for name in names if agrees(table.frame[name])]
    return Table(pl.DataFrame([table.frame[name] for name in kept]), {name: table.roles[name] for name in kept})


def setting_of(
    baskets: Baskets, group: Sequence[str] = (), time: str | None = None, shop: Sequence[str] = ()
) -> Setting:
    """From the columns that are named, and for the rest from those that look the part."""
    customers = basket_columns(baskets, group, "--group").frame if group else None
    shops = basket_columns(baskets, shop, "--shop").frame if shop else None
    clocks = basket_columns(baskets, [time], "--time", steady=False) if time else None
    if clocks is not None and clocks.frame.dtypes != [pl.Time]:
        find_clock(clocks, time, None)
    lines, notes = baskets.lines, []
    if lines is not None and len(baskets):
        taken = {*(name for given in (customers, shops) if given is not None for name in given.columns), time}
        spare = [name for name in lines.spare if name not in taken and not lines.cells[name].dtype.is_nested()]
        seen = _steady(lines, spare) if spare else Table(pl.DataFrame(), {})
        places = [name for name in seen.having("category", "id", "number", "text") if _SHOP.fullmatch(name)]
        people = [name for name in seen.roles if _CUSTOMER.fullmatch(name) or seen.roles[name] == "id"]
        if shops is None:
            shops = _of_baskets(lines, places).frame
        if customers is None:
            found = _of_baskets(lines, [name for name in people if name not in places]).frame
            repeating = [column for column in found if column.drop_nulls().n_unique() < 0.95 * column.count()]
            customers = pl.DataFrame(sorted(repeating, key=lambda column: not _CUSTOMER.fullmatch(column.name))[:2])
        dates = seen.having("date")
        if clocks is not None:
            dates = [name for name in dates if seen.frame[name].dtype == pl.Time]
        dated = _of_baskets(lines, dates)
        clocks = dated if clocks is None else Table(clocks.frame.with_columns(dated.frame), clocks.roles | dated.roles)
        if unread := [column.name for column in clocks.frame if column.dtype == pl.String]:
            notes.append(f"Seasons in {unread[0]} were not allowed for, as its dates are unclear; add --date-order.")
    setting = Setting() if clocks is None else _timed(clocks.frame)
    setting = replace(setting, customers=tuple(map(_aspect, customers if customers is not None else ())))
    if shops is not None and shops.width:
        setting = replace(setting, shops=_aspect(*shops))
    return replace(setting, notes=tuple(notes))


def _aspect(*columns: pl.Series) -> Aspect:
    values = columns[0] if len(columns) == 1 else pl.DataFrame(columns).hash_rows()
    return Aspect(tuple(column.name for column in columns), numbered(values)[0])


def _timed(clocks: pl.DataFrame) -> Setting:
    def aspect(column: pl.Series, values: pl.Series) -> Aspect:
        return Aspect((column.name,), values.cast(pl.Int64).fill_null(-1).to_numpy())

    varied = [column for column in clocks if column.drop_nulls().n_unique() > 1]
    days = weekdays = minutes = None
    if (
        dates := next((c for c in varied if c.dtype in (pl.Date, pl.Datetime) or c.dtype.is_numeric()), None)
    ) is not None:
        days = aspect(dates, (dates if dates.dtype.is_numeric() else dates.dt.date()).rank("dense"))
        weekdays = None if dates.dtype.is_numeric() else aspect(dates, dates.dt.weekday())
    if (
        times := next((c for c in varied if c.dtype == pl.Time or (c.dtype == pl.Datetime and c is dates)), None)
    ) is not None:
        minutes = aspect(times, times.dt.hour().cast(pl.Int64) * 60 + times.dt.minute())
    return Setting(days, weekdays, minutes)
