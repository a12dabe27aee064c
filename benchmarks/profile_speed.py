"""`profile` with its HTML page beside skrub's TableReport, on a million rows in memory. Needs `pip install skrub`.

python benchmarks/profile_speed.py [COLUMNS ...]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from skrub import TableReport
from timing import best_of, markdown_table, peak_megabytes

import assay

ROWS = 1_000_000


def made_up(width):
    """An identifier, and then in turn the kinds of column that business tables have."""
    random = np.random.default_rng(0)

    def labels(count):
        weights = 1 / np.arange(1, count + 1)
        names = pl.Series([f"group {number}" for number in range(count)])
        return names.gather(random.choice(count, ROWS, p=weights / weights.sum()))

    kinds = {
        "reading": lambda: pl.Series(random.normal(50, 10, ROWS)),
        "kind": lambda: labels(5),
        "amount": lambda: pl.Series(random.lognormal(3, 1, ROWS).round(2)).scatter(np.arange(0, ROWS, 20), None),
        "town": lambda: labels(200),
        "count": lambda: pl.Series(random.poisson(4, ROWS)),
        "day": lambda: pl.Series(random.integers(18_000, 20_000, ROWS)).cast(pl.Date),
        "flag": lambda: pl.Series(random.random(ROWS) < 0.3),
    }
    names = [list(kinds)[place % len(kinds)] for place in range(width - 1)]
    columns = {f"{name}_{place}": kinds[name]() for place, name in enumerate(names)}
    return pl.DataFrame({"customer": "C" + pl.Series(random.permutation(ROWS)).cast(pl.String), **columns})


def ours(frame, path):
    result = assay.profile(frame)
    result.save(path)
    return result


def theirs(frame, path, **settings):
    TableReport(frame, verbose=0, **settings).write_html(path)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        for width in map(int, sys.argv[1:] or (15, 50)):
            frame = made_up(width)
            runs = {"Assay": partial(ours, frame, path), "skrub": partial(theirs, frame, path)}
            if width > 30:  # past this, skrub leaves out its charts and associations unless it is told otherwise
                runs["skrub, with charts"] = partial(
                    theirs, frame, path, plot_distributions=True, compute_associations=True
                )
            seconds = {name: best_of(run, patience=8)[0] for name, run in runs.items()}
            for name, run in runs.items():
                ratio = seconds[name] / seconds["Assay"]
                rows.append([name, width, f"{seconds[name]:.2f}", f"{ratio:.1f}", f"{peak_megabytes(run):.0f}"])
    print(markdown_table(["tool", "columns", "seconds", "times Assay's", "peak MB"], rows))


if __name__ == "__main__":
    main()
