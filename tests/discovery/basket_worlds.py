"""Shops whose items are chosen independently, given when, where and by whom; and ways to plant a habit in them."""

import datetime

import numpy as np
import polars as pl

BASKETS, ITEMS = 4000, 40


def drawn(rng, factors=1.0, baskets=BASKETS, items=ITEMS):
    """Flags for shoppers of very different appetites, with the odds of each item times `factors`."""
    odds = rng.lognormal(0, 0.7, (baskets, 1)) * 0.6 / np.arange(2, items + 2) ** 0.7 * factors
    return rng.random((baskets, items)) < odds / (1 + odds)


def lines(flags, **columns):
    """Order lines, with a value of each column for each basket."""
    rows, items = np.nonzero(flags)
    described = {name: pl.Series(values).gather(rows) for name, values in columns.items()}
    return pl.DataFrame({"order": rows, "item": [f"item{item}" for item in items], **described})


def dates(days):
    return np.datetime64(datetime.date(2024, 1, 1)) + days.astype("timedelta64[D]")


def planted(rng, flags, first=20, second=21, share=0.4, among=True):
    flags[:, second] |= flags[:, first] & (rng.random(len(flags)) < share) & among
    return flags


def _seasonal(rng, days):
    return np.exp(1.5 * np.cos(2 * np.pi * (days[:, None] / 365 + rng.random(ITEMS))))


def seasons(rng):
    days = rng.integers(365, size=BASKETS)
    return drawn(rng, _seasonal(rng, days)), {"date": dates(days)}


def launches(rng):
    """Half of the items are on sale for four months only, and a few are promoted in the same week."""
    days, starts = rng.integers(365, size=BASKETS), rng.integers(240, size=ITEMS)
    on_sale = (np.arange(ITEMS) % 2 == 0) | ((days[:, None] >= starts) & (days[:, None] < starts + 120))
    promoted = (np.arange(ITEMS) % 6 == 0) & (days[:, None] // 7 == 30)
    on_sale[:, 21] = True
    return drawn(rng, on_sale * (1 + 15 * promoted)), {"date": dates(days)}


def shops(rng):
    shop = rng.choice(12, BASKETS, p=(sizes := 1 / np.arange(1, 13)) / sizes.sum())
    return drawn(rng, rng.lognormal(-0.5, 1, (12, ITEMS))[shop]), {"store": [f"S{one}" for one in shop]}


def hours(rng):
    minutes = rng.integers(8 * 60, 20 * 60, BASKETS)
    moments = dates(rng.integers(100, size=BASKETS)).astype("datetime64[ms]") + minutes.astype("timedelta64[m]")
    return drawn(rng, _seasonal(rng, minutes / 3)), {"when": moments}


def seasons_and_shops(rng):
    days, shop = rng.integers(365, size=BASKETS), rng.integers(5, size=BASKETS)
    factors = _seasonal(rng, days) * rng.lognormal(-0.5, 1, (5, ITEMS))[shop]
    return drawn(rng, factors), {"date": dates(days), "store": [f"S{one}" for one in shop]}


def regulars(rng):
    """Customers with tastes of their own, of whom a few come very often."""
    customer = rng.choice(400, BASKETS, p=(visits := 1 / np.arange(3, 403)) / visits.sum())
    tastes = np.where(rng.random((400, ITEMS)) < 0.1, 12, 0.4)
    return drawn(rng, tastes[customer]), {"customer_id": [f"K{one}" for one in customer]}


def copies(rng):
    """A tenth of the baskets were exported up to twenty times."""
    times = np.where(rng.random(BASKETS) < 0.1, rng.integers(2, 21, BASKETS), 1)
    return drawn(rng).repeat(times, axis=0), {}


def one_copied(rng):
    flags = drawn(rng)
    flags[:40] = False
    flags[:40, rng.choice(np.arange(22, ITEMS), 5, replace=False)] = True
    return flags, {}


WORLDS = [seasons, launches, shops, hours, seasons_and_shops, regulars, copies, one_copied]


def kinds(result):
    return [(finding.kind, set(finding.about)) for finding in result.findings]


def aisles(items=ITEMS):
    """Eight aisles in two departments, each aisle with common items and rare ones."""
    codes = range(items)
    return pl.DataFrame(
        {
            "item": [f"item{item}" for item in codes],
            "aisle": [f"aisle{item % 8}" for item in codes],
            "department": [f"department{item % 2}" for item in codes],
        }
    )


def across_aisles(rng, flags, share=0.25):
    """Whoever buys from aisle 4 may add any item of aisle 7."""
    buyers = np.flatnonzero(flags[:, 4::8].any(1) & (rng.random(len(flags)) < share))
    appeal = flags[:, 7::8].mean(0)
    flags[buyers, rng.choice(np.arange(7, flags.shape[1], 8), len(buyers), p=appeal / appeal.sum())] = True
    return flags


def profiled(rng):
    """Age groups with tastes and appetites of their own."""
    age = rng.choice(["young", "middle", "old"], BASKETS)
    level = np.unique(age, return_inverse=True)[1]
    return drawn(rng, (rng.lognormal(0, 0.5, (3, ITEMS)) * [[0.7], [1], [1.5]])[level]), age


def calls(rng, numbers=6000, callers=600):
    """For each number, the callers who rang it."""
    activity = rng.lognormal(0, 0.5, callers)
    picks = rng.choice(callers, (numbers, 8), p=activity / activity.sum())
    return [
        {f"caller{one}" for one in row[:size]} for row, size in zip(picks, rng.integers(1, 6, numbers), strict=True)
    ]
