"""Values that stand in for a missing one, such as -999, 1900-01-01 or "unknown"."""

import re
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_WORDS = (
    r"(?i)^\s*[(\[<]?(?:unknown|unk|n/a|n\.a\.?|#n/a|null|missing|blank|undefined|unspecified|tbd|tba|no[ _-]data"
    r"|not[ _-](?:available|known|specified|provided|recorded|stated|given|set)|\?+|-{2,}|-9{3,}|)[)\]>]?\s*$"
)
_NINES = re.compile(r"-?9{2,}(?:\.9+)?|-?9+[78]|-[19]|-?(?:7{4,}|8{4,})|-(?:7{2,}|8{2,})")
_TYPE_LIMITS = frozenset({-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1, -(2**63), 2**63 - 1})
_FIRST_DAYS = [date(1899, 12, 30), date(1899, 12, 31), *(date(y, 1, 1) for y in (1, 1753, 1800, 1900, 1901, 1904))]
_EPOCH = date(1970, 1, 1)
_LAST_DAYS = [date(year, *day) for year in (2099, 2999, 9999) for day in ((1, 1), (12, 31))]
_MOST_CODES = 3  # at one end, as in 997, 998 and 999


def placeholders(column: pl.Series) -> list[Any]:
    """The column's values that stand for a missing one, in rising order.

    A number or a date must be a customary stand-in and also lie apart from the rest, so a price of 999 is none.
    """
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Date, pl.Datetime)):
        return []
    return placeholders_among(column.drop_nulls().alias("value").value_counts().sort("value"))


def placeholders_among(tally: pl.DataFrame) -> list[Any]:
    """`placeholders`, from the `count` of each `value`. Numbers and dates must be in rising order."""
    values = tally["value"]
    if values.dtype == pl.String:
        dash = (values == "-") & ("+" not in values)
        return sorted(values.filter(values.str.contains(_WORDS) | dash))
    if values.dtype in (pl.Date, pl.Datetime):
        return _among_dates(tally)
    if not values.dtype.is_numeric():
        return []
    if values.dtype.is_float() and len(values) and not np.isfinite([values[0], values[-1]]).all():
        tally = tally.filter(values.is_finite())
    numbers, counts = tally["value"].cast(pl.Float64).to_numpy(), tally["count"].to_numpy()
    low = _codes_at_start(numbers, counts)
    high = _codes_at_start(numbers[low:][::-1], counts[low:][::-1])
    rest = slice(low, len(numbers) - high)
    low += _is_false_zero(numbers[rest], counts[rest])
    return [*tally["value"].head(low), *tally["value"].tail(high)]


def _is_code(number: float) -> bool:
    return number in _TYPE_LIMITS or bool(_NINES.fullmatch(f"{number:.15g}"))


def _codes_at_start(numbers: NDArray[np.float64], counts: NDArray[Any]) -> int:
    """How many of the first numbers, which are in rising or falling order, are codes that lie apart."""
    for size in range(min(_MOST_CODES, len(numbers) - 2), 0, -1):
        if not all(map(_is_code, numbers[:size].tolist())):
            continue
        code, rest, repeats = numbers[size - 1], numbers[size:], counts[:size].sum()
        body = rest[: -_MOST_CODES if len(rest) > 10 and _is_code(rest[-1]) else None]  # the far end has codes too
        gap, span = abs(code - body[0]), abs(body[-1] - body[0])
        # A long tail has wide gaps of its own, but its last value does not repeat.
        piled = repeats >= 5 and repeats > 2 * counts[size : size + 3].max() and len(rest) >= 10
        if code < 0 <= body[0] <= body[-1]:  # the only negative number
            if code <= -99 or piled or (repeats > 1 and len(body) >= 5 and gap > body[4] - body[0]):
                return size
        elif gap > span * (0.5 if piled else 1.5 if repeats > 1 else 4) and not _are_prices(rest):
            return size
    return 0


def _are_prices(numbers: NDArray[np.float64]) -> bool:
    return bool(np.mean(np.floor(numbers[:100]) % 10 == 9) >= 0.5)


def _is_false_zero(numbers: NDArray[np.float64], counts: NDArray[Any]) -> bool:
    """Whether the lowest number is a zero that the others never come near."""
    if len(numbers) <= 20 or numbers[0] != 0 or counts[0] < 2:
        return False
    below = counts[1:].cumsum()
    edge, first, median, third = numbers[1:][np.searchsorted(below, np.array([0.002, 0.25, 0.5, 0.75]) * below[-1])]
    apart = edge >= 0.75 * (third - first) and edge >= median / 4
    # Where zeros are common, they are the people who bought or earned nothing.
    return bool(apart and counts[0] < below[-1] / 5)


def _among_dates(tally: pl.DataFrame) -> list[Any]:
    values = tally["value"]
    days = values.dt.date()
    customary = days.is_in([*_FIRST_DAYS, _EPOCH, *_LAST_DAYS])
    if not customary.any() or customary.all():
        return []
    rest = days.filter(~customary).to_physical().to_numpy()
    # A yearly series may well begin in 1900, so a stand-in lies further off than the dates do from each other.
    reach = max(366, 3 * np.diff(rest).max(initial=0))
    apart = (days.to_physical() < rest[0] - reach) | (days.to_physical() > rest[-1] + reach)
    piled = tally["count"] > 10 * tally["count"].filter(~customary).to_numpy().max()
    return values.filter(customary & (apart | piled)).to_list()
