"""Workbooks, JSON and folders, each beside the bare library call that reads or writes the same table."""

import sys
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from reading import orders
from timing import best_of, markdown_table, peak_megabytes

import assay

ALL_ROWS = {"infer_schema_length": None}  # or a type that changes late is an error, or lost


def cases(folder):
    sheet, frame = pl.DataFrame(orders(100_000)), pl.DataFrame(orders(500_000))
    sheet.write_excel(folder / "a.xlsx")
    yield "read .xlsx, 100,000 x 7", partial(pl.read_excel, folder / "a.xlsx", **ALL_ROWS), "a.xlsx"
    frame.write_ndjson(folder / "a.jsonl")
    yield "read .jsonl, 500,000 x 7", partial(pl.read_ndjson, folder / "a.jsonl", **ALL_ROWS), "a.jsonl"
    frame.write_json(folder / "a.json")
    yield "read .json, 500,000 x 7", partial(pl.read_json, folder / "a.json", **ALL_ROWS), "a.json"
    for count in (12, 500):
        (parts := folder / str(count)).mkdir()
        for place, part in enumerate(frame.iter_slices(-(-len(frame) // count))):
            part.write_csv(parts / f"{place:03}.csv")
        yield f"read {count} CSV files, 500,000 x 7", partial(pl.read_csv, parts / "*", schema=frame.schema), parts.name
    saved = partial(assay.Result(sheet).save, folder / "b.xlsx")
    yield "write .xlsx, 100,000 x 7", partial(sheet.write_excel, folder / "b.xlsx"), saved
    saved = partial(assay.Result(frame).save, folder / "b.arff")
    yield "write .arff (Polars: CSV), 500,000 x 7", partial(frame.write_csv, folder / "b.csv"), saved


def main(wanted=""):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, bare, ours in cases(Path(folder)):
            if wanted not in name:
                continue
            if isinstance(ours, str):
                ours = partial(assay.read, Path(folder) / ours)
                assert ours().frame.select("customer", "price").equals(bare().select("customer", "price"))
            bare_seconds, seconds = (best_of(run, 3, patience=2)[0] for run in (bare, ours))
            with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                memory = [f"{pool.apply(peak_megabytes, [run]):,.0f}" for run in (bare, ours)]
            rows.append([name, f"{bare_seconds:.2f}", f"{seconds:.2f}", f"{seconds / bare_seconds:.1f}x", *memory])
    print(markdown_table(["job", "Polars s", "Assay s", "ratio", "Polars MB", "Assay MB"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
