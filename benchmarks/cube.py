"""`cube` beside DuckDB's GROUP BY CUBE, from one Polars frame to equal cells. Needs `pip install duckdb pyarrow`."""

import sys
from functools import partial
from multiprocessing import get_context

import duckdb
import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from timing import best_of, markdown_table, peak_megabytes

import assay

# Rows, the values of each dimension (0 stands for a date, taken by month), and the statistics.
SHAPES = [
    (10_000, (4, 17, 3), ("sum",)),
    (100_000, (4, 17, 3), ("sum", "mean")),
    (1_000_000, (50,), ("sum",)),
    (1_000_000, (5, 20), ("sum",)),
    (1_000_000, (0, 20, 5), ("sum", "mean", "min", "max", "sd")),
    (1_000_000, (2, 3, 4, 5, 6, 7), ("sum",)),
    (1_000_000, (1000, 100, 10), ("sum",)),
    (1_000_000, (200_000, 5), ("sum",)),
    (1_000_000, (5, 20, 50), ("median", "distinct")),
    (10_000_000, (5, 20, 50), ("sum",)),
]
SQL = {"mean": "avg(x)", "sd": "stddev_samp(x)", "distinct": "count(DISTINCT x)"}


def made(rows, sizes):
    random = np.random.default_rng(0)

    def dimension(size):
        if not size:
            return pl.Series(random.integers(18_000, 19_500, rows, np.int32)).cast(pl.Date)
        return "value " + pl.Series(random.integers(0, size, rows)).cast(pl.String)

    columns = {f"d{place}": dimension(size) for place, size in enumerate(sizes)}
    return pl.DataFrame(columns | {"x": random.lognormal(3, 1, rows).round(2)})


def ours(frame, statistics, marks=0):
    by = [name + ":month" * (dtype == pl.Date) for name, dtype in frame.drop("x").schema.items()]
    return assay.cube(frame, by=by, measure=[f"x:{name}" for name in statistics], marks=marks).rows


def connected():
    return duckdb.connect().execute("SET enable_progress_bar = false")


def theirs(connection, frame, statistics):
    """Unsorted, which spares DuckDB a step that Assay takes."""
    keys = {name: dtype == pl.Date for name, dtype in frame.drop("x").schema.items()}
    grouped = [f"date_trunc('month', {name})" if date else name for name, date in keys.items()]
    shown = [f"strftime({key}, '%Y-%m')" if date else key for key, date in zip(grouped, keys.values(), strict=True)]
    aggregates = ["count(*)", *(SQL.get(name, f"{name}(x)") for name in statistics)]
    return connection.sql(
        f"SELECT {', '.join(shown + aggregates)} FROM frame GROUP BY CUBE ({', '.join(grouped)})"
    ).pl()


def memory(peer, rows, sizes, statistics):
    frame = made(rows, sizes)
    run = partial(theirs, connected()) if peer else ours
    run(frame.head(100), statistics)
    return peak_megabytes(partial(run, frame, statistics))


def shape_row(rows, sizes, statistics):
    frame = made(rows, sizes)
    peer_seconds, expected = best_of(partial(theirs, connected(), frame, statistics), 9, patience=2)
    seconds, found = best_of(partial(ours, frame, statistics), 9, patience=2)
    marked_seconds, _ = best_of(partial(ours, frame, statistics, marks=10), 9, patience=1)
    found = found.drop("totalled")
    expected.columns = found.columns
    assert_frame_equal(found, expected.sort(found.columns[: len(sizes)], nulls_last=True), rel_tol=1e-9)
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:  # both keep memory that they have freed
        megabytes = [f"{pool.apply(memory, [peer, rows, sizes, statistics]):,.0f}" for peer in (True, False)]
    name = f"{rows:,} rows; {' x '.join(str(size or 'months') for size in sizes)}; {', '.join(statistics)}"
    times = [f"{1000 * peer_seconds:,.1f}", f"{1000 * seconds:,.1f}", f"{peer_seconds / seconds:.1f}x"]
    return [name, f"{found.height:,}", *times, f"{1000 * marked_seconds:,.0f}", *megabytes]


def main():
    shapes = [SHAPES[int(place)] for place in sys.argv[1:]] or SHAPES
    header = ["shape", "cells", "DuckDB ms", "Assay ms", "speed-up", "with marks, ms", "DuckDB MB", "Assay MB"]
    print(markdown_table(header, [shape_row(*shape) for shape in shapes]))


if __name__ == "__main__":
    main()
