"""Slow and obvious splitting, and made-up tables. A missing value is None."""

import math
from collections import Counter
from datetime import date, timedelta
from itertools import combinations
from statistics import pvariance

import numpy as np
import polars as pl


def impurity(targets, measure):
    """Summed over the rows."""
    if measure == "variance":
        return len(targets) * pvariance(targets)
    shares = [count / len(targets) for count in Counter(targets).values()]
    return len(targets) * sum(-p * math.log(p) if measure == "gain" else p * (1 - p) for p in shares)


def gain(groups, measure):
    return impurity([y for group in groups for y in group], measure) - sum(impurity(one, measure) for one in groups)


def best_gain(values, targets, measure, ordered, min_leaf):
    """Over every cut with missing values on either side, or every set of values."""
    if ordered:
        present = sorted(set(values) - {None})
        sets = [{*present[:size], *extra} for size in range(len(present) + 1) for extra in ((), (None,))]
    else:
        sets = [chosen for size in range(len(set(values))) for chosen in combinations(set(values), size)]
    splits = (
        [[y for value, y in zip(values, targets, strict=True) if (value in chosen) == side] for side in (True, False)]
        for chosen in sets
    )
    return max((gain(groups, measure) for groups in splits if min(map(len, groups)) >= min_leaf), default=0)


def id3(rows, ratio, path=frozenset()):
    """Each leaf's path and count. Rows end in their class."""

    def groups(place):
        return {value: [row for row in rows if row[place] == value] for value in {row[place] for row in rows}}

    places = range(len(rows[0]) - 1)
    merits = {place: gain([[row[-1] for row in one] for one in groups(place).values()], "gain") for place in places}
    merits = {place: merit for place, merit in merits.items() if merit > 1e-9}
    if not merits:
        return {path: len(rows)}
    if ratio:
        average = sum(merits.values()) / len(merits)
        merits = {
            place: merit / impurity([row[place] for row in rows], "gain")
            for place, merit in merits.items()
            if merit >= average - 1e-9
        }
    best = max(merits, key=lambda place: round(merits[place], 9))
    return {
        leaf: count
        for value, group in groups(best).items()
        for leaf, count in id3(group, ratio, path | {(best, value)}).items()
    }


def mixed_table(seed, rows, fresh=False):
    """Every kind of column. A fresh table has gaps in all of them, and categories that others lack."""
    rng = np.random.default_rng(seed)
    towns = ["Bath", "O'Fallon", "Évry", "Oslo", "Rome", "Ulm", *(["Ys"] if fresh else [])]
    frame = pl.DataFrame(
        {
            'the "size"': rng.normal(0, 3, rows).round(2),
            "age": rng.integers(18, 80, rows),
            "town": rng.choice(towns, rows),
            "member": rng.random(rows) < 0.5,
            "day": [date(2022, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 900, rows)],
        }
    )
    holed = frame.columns if fresh else ['the "size"', "town"]
    frame = frame.with_columns(pl.when(pl.Series(rng.random(rows) > 0.15)).then(pl.col(name)) for name in holed)
    score = (
        (pl.col('the "size"') > 1).fill_null(True) * 1.5
        + pl.col("town").is_in(["O'Fallon", "Oslo"]).fill_null(False) * 2
        + (pl.col("town") == "Ulm").fill_null(True)
        + (pl.col("member") & pl.col("age").is_between(30, 50)).fill_null(False) * 2
        + (pl.col("day") >= date(2023, 3, 1)).fill_null(False)
        + pl.Series(rng.normal(0, 0.4, rows))
    )
    grade = (
        pl.when(score < 1.8).then(pl.lit("low")).when(score < 3.3).then(pl.lit("so-so")).otherwise(pl.lit("it's up"))
    )
    return frame.with_columns(score=score, grade=grade)
