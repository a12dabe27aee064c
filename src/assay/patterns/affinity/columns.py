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
_CLOCK = re.compile("date|time|stamp|when|_at$", re.IGNORECASE)
_OF_THE_PERSON = re.compile(
    "birth|born|dob|sign.?up|joined|since|regist", re.IGNORECASE
)  # dates, but not of the basket
_MOST_GROUPINGS = 2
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
    if steady and (varying := set(names).difference(_steady(lines, names))):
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


def _steady(lines: Lines, names: Sequence[str]) -> list[str]:
    """Those of these columns that describe baskets rather than lines, judged on the lines of some baskets."""
    step = max(len(lines.firsts) // _SAMPLED_BASKETS, len(lines.baskets) // _SAMPLED_LINES, 1)
    some = np.flatnonzero(lines.baskets % step == 0)

    def agrees(column: pl.Series) -> bool:
        cells = pl.DataFrame({"basket": lines.baskets[some], "value": column}).drop_nulls()
        return cells.n_unique() - (held := cells["basket"].n_unique()) <= (1 - _STEADY) * held

    def agrees_roughly(name: str) -> bool:  # each line may have been scanned at a time of its own
        column = lines.table([name], some).frame.to_series()
        return column.dtype in (pl.Datetime, pl.Time) and agrees(
            column.dt.date() if column.dtype == pl.Datetime else column.dt.hour()
        )

    return [
        name
        for name in names
        if agrees(lines.cells[name].gather(lines.places[some]))
        or ((lines.cells[name].dtype.is_temporal() or _CLOCK.search(name)) and agrees_roughly(name))
    ]


def setting_of(
    baskets: Baskets, group: Sequence[str] = (), time: str | None = None, shop: Sequence[str] = ()
) -> Setting:
    """From the columns that are named, and for the rest from those that look the part."""
    customers = basket_columns(baskets, group, "--group").frame.get_columns() if group else []
    shops = basket_columns(baskets, shop, "--shop").frame.get_columns() if shop else []
    clocks = []
    if time is not None:
        given = basket_columns(baskets, [time], "--time", steady=False)
        clocks = given.frame.get_columns()
        if clocks[0].dtype != pl.Time:
            find_clock(given, time, None)
    if (lines := baskets.lines) is None or not len(baskets):
        return Setting()
    named = {column.name for column in (*customers, *shops, *clocks)}
    spare = [name for name in lines.spare if name not in named and not lines.cells[name].dtype.is_nested()]
    seen = _of_baskets(lines, _steady(lines, spare))
    places = [column for column in seen.frame if _SHOP.fullmatch(column.name)]
    people = [name for name in seen.roles if _CUSTOMER.fullmatch(name)]
    people += [name for name in seen.having("id") if name not in people and not _SHOP.fullmatch(name)]
    repeating = [one for one in map(seen.column, people) if one.drop_nulls().n_unique() < 0.95 * one.count()]
    dates = [seen.column(name) for name in seen.having("date") if not _OF_THE_PERSON.search(name)]
    clocks += [column for column in dates if time is None or column.dtype == pl.Time]
    setting = _timed(clocks)
    unclear = [column.name for column in clocks if column.dtype == pl.String and setting.days is None]
    return replace(
        setting,
        shops=_aspect(*(shops or places)) if shops or places else None,
        customers=tuple(map(_aspect, customers or repeating[:_MOST_GROUPINGS])),
        notes=tuple(
            f"Seasons were not allowed for, as the dates in {name} are unclear; add --date-order."
            for name in unclear[:1]
        ),
    )


def _aspect(*columns: pl.Series) -> Aspect:
    values = columns[0] if len(columns) == 1 else pl.DataFrame(columns).hash_rows()
    return Aspect(tuple(column.name for column in columns), numbered(values)[0])


def _timed(clocks: Sequence[pl.Series]) -> Setting:
    """The days of the first column that has any, and its times of day or those of a column of times."""

    def aspect(column: pl.Series, values: pl.Series) -> Aspect:
        return Aspect((column.name,), values.cast(pl.Int64).fill_null(-1).to_numpy())

    days = weekdays = minutes = None
    for column in clocks:
        dated = days is None and (column.dtype in (pl.Date, pl.Datetime) or column.dtype.is_numeric())
        if column.min() == column.max():
            continue
        if dated and column.dtype.is_numeric():
            days = aspect(column, column.rank("dense"))
        elif dated:
            days, weekdays = aspect(column, column.dt.date().rank("dense")), aspect(column, column.dt.weekday())
        if column.dtype == pl.Time or (dated and column.dtype == pl.Datetime):
            own = aspect(column, column.dt.hour().cast(pl.Int64) * 60 + column.dt.minute())
            minutes = minutes or (own if len(np.unique(own.values[own.values >= 0])) > 1 else None)
    return Setting(days, weekdays, minutes)
