"""Tables that are saved for other programs, and read again."""

import os
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import fastexcel
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report.examples import FINDINGS, NOTHING, rules

import assay
from assay import AssayError, Result
from assay.report import workbook

WEKA = Path("/usr/share/java/weka.jar")
AWKWARD = [
    "salt, pepper",
    "x,y",
    "New York",
    "Łódź",
    "it's",
    'a "b"',
    "50%",
    "{z}",
    "?",
    "",
    "a\\b",
    "c\nd\te",
    "@data",
]
TABLE = pl.DataFrame(
    {
        "zip": ["007", "010", None, "007"],
        "band": ["-5 to 3", "=top", "a, b", "Łódź"],
        "n": [1, None, -3, 12],
        "x": [0.125, 1e-12, None, 1.234],
        "day": [date(2024, 2, 1), date(1999, 12, 31), None, date(2024, 1, 2)],
        "at": [datetime(2024, 3, 10, 12, 30), None, datetime(2024, 1, 2, 3, 4, 5, 678_000), datetime(2024, 1, 2)],
    }
)


def sheets(result, folder):
    result.save(folder / "a.xlsx")
    book = fastexcel.read_excel(folder / "a.xlsx")
    return {
        name: pl.DataFrame(book.load_sheet(name, header_row=None if name == "Notes" else 0))
        for name in book.sheet_names
    }


def notes_in(found):
    return " ".join(found["Notes"].to_series(1))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.arff", "a.json"])
def test_a_prepared_table_reads_back_the_same(name, tmp_path):
    prepared = assay.prepare(TABLE, drop_duplicates=True, roles={"n": "id", "zip": "text"})
    prepared.save(tmp_path / name)
    table = assay.read(tmp_path / name)
    assert_frame_equal(table.frame, TABLE, check_exact=True)
    assert assay.read(prepared).roles == prepared.summary["roles"]
    assert name[2:] not in ("parquet", "json") or table.roles == prepared.summary["roles"]


def test_a_saved_result_is_the_same_source_as_the_result(tmp_path):
    more = {
        "clock": time(1, 2, 3),
        "took": timedelta(seconds=90),
        "zoned": datetime(2024, 1, 2, tzinfo=UTC),
        "no": None,
    }
    rows = rules(3).rows.with_columns(**{name: pl.lit(value) for name, value in more.items()}, digits=pl.lit("12"))
    result = Result(rows, {"other": TABLE}, complete=False)
    result.save(tmp_path / "a.json")
    for table in (None, "other"):
        direct, saved = (assay.read(source, table=table) for source in (result, tmp_path / "a.json"))
        assert (saved.frame.rows(), saved.roles, saved.notes) == (direct.frame.rows(), direct.roles, direct.notes)
    assert "cut short" in saved.notes[0]
    with pytest.raises(AssayError, match="did you mean 'other'"):
        assay.read(result, table="others")


@pytest.mark.parametrize("name", ["a.xlsx", "a.arff"])
@pytest.mark.parametrize("result", [FINDINGS, NOTHING, rules(3)])
def test_one_result_gives_the_same_bytes(result, name, tmp_path):
    result.save(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    result.save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == first


def test_a_workbook_has_a_sheet_for_each_table_and_the_notes(tmp_path):
    names = ["a/b: [c]?", "x" * 40, "x" * 41, "notes", "history"]
    found = sheets(
        replace(rules(2), tables=dict.fromkeys(names, TABLE), notes=("Mind this.",), complete=False), tmp_path
    )
    assert list(found) == [
        "Rows",
        "A b   c",
        "X" + "x" * 30,
        "X" + "x" * 26 + " (2)",
        "Notes (2)",
        "History (2)",
        "Notes",
    ]
    assert found["Rows"].row(0) == (
        "whole milk, root vegetables, tropical fruit, yogurt",
        "other vegetables",
        12345,
        2 / 3,
        "2.25",
    )
    assert found["Notes (2)"].dtypes[2:] == [pl.Float64, pl.Float64, pl.Datetime("ms"), pl.Datetime("ms")]
    assert "Mind this." in notes_in(found) and "A limit cut" in notes_in(found)


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = [
        "=1+1",
        "{=A1}",
        "http://example.com",
        "007",
        "1e5",
        " a ",
        "<r><t>x</t></r>",
        "<r>&</r>",
        "_x0041_",
        "a\x01",
    ]
    assert sheets(Result(pl.DataFrame({"=A2": texts})), tmp_path)["Rows"].to_dict(as_series=False) == {"=A2": texts}
    with zipfile.ZipFile(tmp_path / "a.xlsx") as file:
        assert not re.search(b"<f[ >]|<hyperlink", file.read("xl/worksheets/sheet1.xml"))


def test_what_excel_cannot_hold_is_not_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    long = "é😀" * 11_000
    frame = pl.DataFrame({"id": [2**53 + 1, 1, 2, 3], "day": [date(1850, 1, 2)] * 4, "text": ["a", "b", "c", long]})
    found = sheets(Result(frame), tmp_path)
    assert found["Rows"].row(0) == (str(2**53 + 1), "1850-01-02", "a")
    assert found["Rows (2)"]["text"][0] + "".join(found["Long cells"]["continued"]) == long
    assert all(said in notes_in(found) for said in ("rows 4 to 4 of 4", "15 digits", "day is written", "too long"))
    with pytest.raises(AssayError, match="16,384 columns"):
        Result(pl.DataFrame({str(n): [1] for n in range(16_385)})).save(tmp_path / "a.xlsx")


def test_awkward_text_survives_arff(tmp_path):
    frame = pl.DataFrame({"it's a, b": [*AWKWARD, None], "{k}": [None, *AWKWARD]})
    Result(frame, summary={"roles": {"it's a, b": "text", "{k}": "category"}}).save(tmp_path / "a.arff")
    assert_frame_equal(assay.read(tmp_path / "a.arff").frame, frame)


@pytest.fixture
def weka():
    if not (WEKA.exists() and shutil.which("java")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This test needs Debian's weka package.")

    def run(*arguments):
        java = ["java", "-Dfile.encoding=UTF-8", "-Duser.timezone=America/New_York", "-cp", WEKA]
        done = subprocess.run([*java, *arguments], capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0 and "Exception" not in done.stderr, done.stderr
        return done.stdout

    return run


def test_weka_reads_every_value_as_we_do(weka, tmp_path):
    words = [word for word in AWKWARD if word not in ("", "?")]  # WEKA reads these, but cannot write them
    frame = TABLE.drop("x").join(pl.DataFrame({"it's text": words, "label": words}), how="cross")
    frame = frame.with_columns(skipped_in_new_york=datetime(2024, 3, 10, 2, 30))
    frame = frame.with_columns(ok=pl.col("n") > 0, x=pl.col("n") / 8, none=pl.lit(None, pl.String), big=2**53 + 1)
    Result(frame, summary={"roles": {"it's text": "text"}}, notes=("One\n@data",)).save(tmp_path / "a.arff")
    (tmp_path / "b.arff").write_text(weka("weka.filters.AllFilter", "-i", tmp_path / "a.arff"), encoding="utf-8")
    assert_frame_equal(assay.read(tmp_path / "b.arff").frame, assay.read(tmp_path / "a.arff").frame)


def test_weka_opens_results_and_learns_from_a_prepared_table(weka, tmp_path):
    odd = pl.DataFrame({"word": AWKWARD}).with_columns(at=datetime(2024, 1, 2, tzinfo=UTC), day=date(1, 1, 1))
    for result in (FINDINGS, NOTHING, rules(3), Result(odd)):
        result.save(tmp_path / "a.arff")
        assert re.search(rf"Num Instances: +{len(result)}\n", weka("weka.core.Instances", tmp_path / "a.arff"))
    assay.prepare("sample:weather", drop_duplicates=True).save(tmp_path / "a.arff")
    assert "outlook = overcast: yes (4.0)" in weka("weka.classifiers.trees.J48", "-t", tmp_path / "a.arff")
