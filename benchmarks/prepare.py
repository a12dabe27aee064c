"""Every step of `prepare` on a million rows, beside scikit-learn where it gives the same numbers."""

import sys
from functools import cache, partial
from multiprocessing import get_context

import numpy as np
import polars as pl
from timing import best_of, markdown_table, peak_megabytes

import assay

ROWS = 1_000_000
NUMBERS = [f"x{n}" for n in range(10)]
TOWNS = {f"town {n}": f"region {n % 9}" for n in range(200)}
STEPS = {
    "drop duplicates": {"drop_duplicates": True},
    "merge on two keys": {"merge_on": ["mail", "phone"]},
    "per customer": {"per": "customer", "as_of": "2022-12-31", "horizon": 90, "spend": "x1 * x2", "shares": "town"},
    "sample": {"sample": 0.1},
    "split": {"split": 0.2},
    "split, stratified": {"split": 0.2, "stratify": "y"},
    "split by group": {"split": 0.2, "group": "customer"},
    "placeholders": {"placeholders": True},
    "merge spellings": {"merge_spellings": True},
    "derive": {"derive": {"ratio": "x1 / x2"}},
    "roll up": {"hierarchy": {"town": TOWNS}, "roll_up": "day=month"},
    "clip": {"clip": "iqr"},
    "fill": {"fill": "median"},
    "fill within groups": {"fill": "median:town"},
    "smooth": {"smooth": "mean"},
    "discretise by width": {"discretise": "width"},
    "discretise by frequency": {"discretise": "frequency"},
    "discretise by MDL": {"discretise": "mdl", "target": "y"},
    "normalise": {"normalise": "zscore"},
    "rank": {"rank": "gain", "target": "y"},
    "select by mRMR": {"rank": "mrmr", "select": 5, "target": "y"},
    "pca": {"pca": 3},
}
PEERS = ("fill", "normalise", "pca")


def peer(name):
    """Imported here, or every process that measures memory would wait for it."""
    from sklearn import decomposition, impute, pipeline, preprocessing

    return {
        "fill": impute.SimpleImputer(strategy="median"),
        "normalise": preprocessing.StandardScaler(),
        "pca": pipeline.make_pipeline(preprocessing.StandardScaler(), impute.SimpleImputer(), decomposition.PCA(3)),
    }[name]


@cache
def table():
    random = np.random.default_rng(0)

    def words(prefix, distinct):
        return prefix + pl.Series(random.integers(0, distinct, ROWS)).cast(pl.String)

    y = random.integers(0, 3, ROWS)
    numbers = {name: random.gamma(2 + y * n / 5, 10) for n, name in enumerate(NUMBERS)}
    for name in NUMBERS[::2]:
        numbers[name][random.random(ROWS) < 0.05] = np.nan
    keys = {"mail": words("person", 2 * ROWS) + "@example.org", "phone": words("tel ", 5 * ROWS)}
    days = pl.Series(random.integers(18_500, 19_500, ROWS)).cast(pl.Date)
    others = {"customer": words("C", 50_000), "town": words("town ", 200), "day": days, "y": y}
    roles = {"mail": "id", "phone": "id", "customer": "id", "y": "category"}
    return assay.read(pl.DataFrame(numbers | keys | others), roles=roles)


def calls(name):
    ours = partial(assay.prepare, table(), **STEPS[name])
    return [ours, partial(peer(name).fit_transform, table().frame[NUMBERS].to_numpy())] if name in PEERS else [ours]


def megabytes(name, place):
    return peak_megabytes(calls(name)[place])


def row(name):
    timed = [best_of(call, patience=2) for call in calls(name)]
    if name in PEERS:
        rows = timed[0][1].rows
        np.testing.assert_allclose(rows.select(pl.selectors.float()).to_numpy(), timed[1][1], atol=1e-6)
    cells = []
    for place, (seconds, _) in enumerate(timed):
        with get_context("spawn").Pool(1) as pool:  # Polars keeps memory that it has freed
            cells += [f"{seconds:.2f}", f"{pool.apply(megabytes, [name, place]):,.0f}"]
    return [name, *cells, "", ""][:5]


if __name__ == "__main__":
    header = [f"{ROWS:,} rows of {table().frame.width} columns", "Assay s", "MB", "scikit-learn s", "MB"]
    print(markdown_table(header, []))
    for name in sys.argv[1:] or STEPS:  # a line at a time, as the whole takes minutes
        print(markdown_table(header, [row(name)]).splitlines()[-1], flush=True)
