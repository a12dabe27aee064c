"""Reading with every check, beside a bare `polars.read_csv` that is told the types."""

import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_of, markdown_table, peak_megabytes

import assay

MEGABYTES = 200
RANDOM = np.random.default_rng(0)


def words(prefix, distinct, rows):
    return prefix + pl.Series(RANDOM.integers(0, distinct, rows)).cast(pl.String)


def orders(rows):
    return {
        "order_id": np.arange(rows) // 5,
        "placed": pl.Series(np.sort(RANDOM.integers(16 * 10**8, 17 * 10**8, rows)) * 10**6).cast(pl.Datetime("us")),
        "customer": words("C", 50_000, rows),
        "product": words("Crème, large no. ", 4000, rows),
        "country": words("Country ", 40, rows),
        "quantity": RANDOM.integers(1, 30, rows),
        "price": RANDOM.gamma(2, 9, rows).round(2),
    }


def customers(rows):
    numbers = {f"count {n}": RANDOM.integers(0, 10 ** (n + 1), rows) for n in range(6)}
    return numbers | {f"kind {n}": words("kind-" + "x" * n, 2 + 5 * n, rows) for n in range(9)}


def measurements(rows):
    return {f"sensor {n}": RANDOM.normal(size=rows).round(5) for n in range(30)}


def comments(rows):
    return {
        "key": words("k", 10**15, rows),
        "comment": words('It came late, and the "new" box was torn; I would still order from here again ', 10**9, rows),
        "stars": RANDOM.integers(1, 6, rows),
    }


def file_row(make, folder):
    rows = int(MEGABYTES * 1e6 / len(pl.DataFrame(make(10_000)).write_csv()) * 10_000)
    path = Path(folder) / "table.csv"
    frame = pl.DataFrame(make(rows))
    frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    bare, ours = partial(pl.read_csv, path, schema=dict(frame.schema)), partial(assay.read, path)
    assert bare().equals(ours().frame)
    bare_seconds, seconds = (best_of(run, patience=6)[0] for run in (bare, ours))
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:  # Polars keeps memory that it has freed
        memory = [f"{pool.apply(peak_megabytes, [run]):,.0f}" for run in (bare, ours)]
    times = [f"{bare_seconds:.2f}", f"{seconds:.2f}", f"{seconds / bare_seconds:.1f}x"]
    return [f"{make.__name__}, {rows:,} x {frame.width}", *times, *memory]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = [file_row(make, folder) for make in (orders, customers, measurements, comments)]
    print(markdown_table([f"{MEGABYTES} MB of CSV", "Polars s", "Assay s", "ratio", "Polars MB", "Assay MB"], rows))
    frame = pl.DataFrame(customers(30_000))
    for name, source in (("Polars", frame), ("pandas", frame.to_pandas())):
        print(f"\nA {name} frame of 30,000 x 15: {1000 * best_of(partial(assay.read, source), 20)[0]:.1f} ms")


if __name__ == "__main__":
    main()
