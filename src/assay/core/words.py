"""Numbers and lists as they are written in a sentence."""

import math
from collections.abc import Iterable


def listing(names: Iterable[object], last: str = "and", most: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more` beyond `most` names."""
    words = [str(name) for name in names]
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `7,043 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def amount(value: float, digits: int = 3) -> str:
    """A measured value to a few significant digits, and never fewer than its whole part has."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 <= magnitude < 15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - magnitude, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def exact(value: float) -> str:
    """A cut point with all its digits, so that the printed bound sorts rows as the real one does."""
    if value == int(value) and abs(value) < 1e15:
        value = int(value)
    return f"{value:,}" if abs(value) >= 10_000 else str(value)  # years take no separator


def percent(share: float) -> str:
    """A share, with decimals only near 0 and 100%, where rounding would turn `rarely` into `never`."""
    gap = 100 * min(share, 1 - share)
    decimals = 0 if gap <= 0 or (gap >= 1 and share >= 0.0995) else max(1, -math.floor(math.log10(gap)))
    return f"{100 * share:.{decimals}f}%"
