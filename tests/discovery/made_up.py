"""Tables and baskets whose true patterns are known."""

import numpy as np
import polars as pl


def noise(rng, rows):
    return pl.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue", "black", "white"], rows),
            "size": rng.choice(["S", "M", "L"], rows, p=[0.6, 0.3, 0.1]),
            "member": rng.random(rows) < 0.5,
            "online": rng.random(rows) < 0.5,
            "age": rng.integers(18, 80, rows),
            "spend": rng.lognormal(3, 1, rows).round(2),
            "rating": pl.Series(rng.normal(size=rows)).scatter(np.flatnonzero(rng.random(rows) < 0.15), None),
        }
    )


def selected(frame, condition):
    condition = pl.sql_expr(condition) if isinstance(condition, str) else condition
    return frame.select(condition.fill_null(False)).to_series().to_numpy()


def with_outcome(rng, frame, condition, inside=0.6, outside=0.15):
    chances = np.where(selected(frame, condition), inside, outside)
    return frame.with_columns(left=np.where(rng.random(len(frame)) < chances, "yes", "no"))


def likeness(frame, one, other):
    one, other = selected(frame, one), selected(frame, other)
    return (one & other).sum() / (one | other).sum()


def shoppers(rng, baskets=4000, items=40):
    """Flags of independent choices by shoppers of very different appetites, so that only size brings items together."""
    odds = rng.lognormal(0, 1, (baskets, 1)) * 0.5 / np.arange(2, items + 2) ** 0.8
    return rng.random((baskets, items)) < odds / (1 + odds)


def as_lists(flags):
    return [[f"item{item}" for item in np.flatnonzero(row)] for row in flags]


def abouts(result):
    return [set(about) for about in result.rows["about"].to_list()]
