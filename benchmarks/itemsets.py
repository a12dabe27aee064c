"""Itemsets and rules against pyfim and rusket: `python benchmarks/itemsets.py DATA [PART ...]`.

DATA is a folder with the FIMI sets under `baskets/`. Needs `pip install pyfim rusket pandas pyarrow`. Each tool
starts from the input that it prefers, already in memory, and ends with a table of item lists and counts. A peer's
time is the best of its algorithms and input forms, and its results must equal ours.
"""

import argparse
import gzip
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import fim
import numpy as np
import polars as pl
import rusket
from scipy import sparse
from timing import best_of, geometric_mean, markdown_table, peak_megabytes

import assay

# The usual count for each set, then a higher and a lower one.
COUNTS = {
    "chess": (1598, 2400, 1400),
    "mushroom": (813, 2000, 500),
    "retail": (10, 100, 5),
    "T10I4D100K": (20, 500, 10),
    "connect": (54046, 61000, 51000),
    "bms-webview-1": (36, 60, 35),
}
NO_LIMIT = 10**8
CONFIDENCE = 0.8


class Data:
    def __init__(self, folder, name):
        with gzip.open(folder / "baskets" / f"{name}.dat.gz", "rt") as file:
            self.lists = [sorted(set(map(int, line.split()))) for line in file]
        self.baskets = assay.read(self.lists)
        offsets = np.cumsum([0, *map(len, self.lists)])
        codes = np.fromiter(chain.from_iterable(self.lists), np.int32)
        matrix = sparse.csr_matrix((np.ones(len(codes), np.uint8), codes, offsets))
        self.matrices = [matrix, matrix.toarray()] if matrix.shape[1] < 200 else [matrix]


def totals(counts, baskets):
    """The number of results and the sum of their counts. pyfim leaves out the sets that every basket holds."""
    counts = np.asarray(counts, np.int64)
    return int((counts < baskets).sum()), int(counts[counts < baskets].sum())


def contenders(data, job, count):
    """For each tool, its ways to do the job and how to get the counts from their output."""
    size = len(data.lists)
    if job == "rules":
        ours = partial(assay.rules, min_confidence=CONFIDENCE, redundant=True)
        ways = [partial(fim.arules, data.lists, supp=-count, conf=100 * CONFIDENCE, zmin=2, mode="o", report="acl")]
    else:
        ours, target = partial(assay.itemsets, kind=job), {"all": "s", "closed": "c", "maximal": "m"}[job]
        ways = [partial(miner, data.lists, target=target, supp=-count) for miner in (fim.fpgrowth, fim.eclat)]
    tools = {
        "Assay": ([partial(ours, data.baskets, min_count=count, limit=NO_LIMIT)], lambda found: found.rows["count"]),
        "pyfim": (ways, lambda found: [row[2 if job == "rules" else 1] for row in found]),
    }
    if job == "all":
        ways = [partial(rusket.fpgrowth, matrix, min_support=(count - 0.5) / size) for matrix in data.matrices]
        tools["rusket"] = ways, lambda found: np.rint(found["support"].to_numpy() * size)
    return tools


def race(folder, job, threshold):
    rows, ratios = [], []
    for name, counts in COUNTS.items():
        data, cells, seconds, results, sizes = Data(folder, name), [], {}, {}, {}
        for tool, (ways, counts_of) in contenders(data, job, counts[threshold]).items():
            times = []
            for way in ways:
                if tool == "Assay":
                    way()  # loads the kernels
                time, output = best_of(way, repeats=7, patience=1.5)
                times.append(time)
                results[tool] = totals(counts_of(output), len(data.lists))
                sizes[tool] = len(output)
                del output
            seconds[tool] = min(times)
            cells += [f"{min(times):.3f}", f"{max(peak_megabytes(ways[np.argmin(times)]), 0):,.0f}"]
        if len(set(results.values())) > 1:
            raise SystemExit(f"The results differ for {job} on {name}: {results}")
        ratios.append(min(time for tool, time in seconds.items() if tool != "Assay") / seconds["Assay"])
        rows.append([name, f"{counts[threshold]:,}", f"{sizes['Assay']:,}", *cells, f"{ratios[-1]:.1f}x"])
    header = ["data", "count", "results", *(f"{tool} {unit}" for tool in seconds for unit in ("s", "MB")), "speed-up"]
    print(f"\n{job}: {geometric_mean(ratios):.1f}x in geometric mean\n\n{markdown_table(header, rows)}", flush=True)


def scaling():
    """Made-up sparse baskets, nearly all different, at one support."""
    rows = []
    for size in (100_000, 1_000_000, 10_000_000):
        rng = np.random.default_rng(0)
        owners = np.repeat(np.arange(size), rng.poisson(8, size))
        items = (5000 ** rng.random(len(owners))).astype(np.int32)
        baskets = assay.Baskets.from_pairs(owners, items, pl.Series(np.arange(5000)).cast(pl.String), size)
        del owners, items
        run = partial(assay.itemsets, baskets, min_support=0.0005)
        run()
        time, found = best_of(run)
        rows.append([f"{size:,}", f"{len(found):,}", f"{time:.3f}", f"{peak_megabytes(run):,.0f}"])
    print(f"\nscaling\n\n{markdown_table(['baskets', 'sets', 's', 'MB'], rows)}")


def main():
    jobs = ["all", "closed", "maximal", "rules"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(jobs)} or scaling; every one if none")
    parser.add_argument("--counts", choices=(levels := ["usual", "higher", "lower"]), default="usual")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # rusket announces deprecations on every call
    for part in options.parts or [*jobs, "scaling"]:
        if part == "scaling":
            scaling()
        else:
            race(options.data, part, levels.index(options.counts))


if __name__ == "__main__":
    main()
