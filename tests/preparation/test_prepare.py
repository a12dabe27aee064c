"""Fitting once, saving and replaying; the command; bad input."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import assay
from assay import AssayError, Model
from assay.interfaces.cli import run
from assay.preparation.steps.pipeline import apply, fit
from assay.preparation.steps.plan import Plan

EVERYTHING = {
    "target": "y",
    "placeholders": True,
    "merge_spellings": True,
    "derive": {"ratio": "pay / age"},
    "roll_up": ["day=year"],
    "hierarchy": {"city": {"Oslo": "North", "Rome": "South", "Lund": "North"}},
    "clip": ["iqr"],
    "mark_missing": True,
    "fill": ["median", "pay=mean:city"],
    "smooth": ["pay=boundaries:20"],
    "discretise": ["age=mdl"],
    "normalise": ["robust"],
    "select": 8,
    "pca": 2,
}


def staff(seed=0, rows=200):
    random = np.random.default_rng(seed)
    age = random.integers(20, 65, rows)
    data = {
        "id": np.arange(rows),
        "age": np.where(random.random(rows) < 0.05, -999, age),
        "pay": np.where(random.random(rows) < 0.1, np.nan, age * random.gamma(9, 100, rows)),
        "*": random.normal(size=rows),
        "^.*$": random.normal(size=rows),
        "city": random.choice(["Oslo", "Rome", "Lund", "oslo"], rows, p=[0.4, 0.3, 0.25, 0.05]),
        "day": [date(2020, 1, 1) + timedelta(int(n)) for n in random.integers(0, 1000, rows)],
        "y": np.where(age + random.normal(0, 5, rows) > 40, "yes", "no"),
    }
    return pl.DataFrame(data, nan_to_null=True)


def test_saved_steps_give_the_same_rows_again(tmp_path):
    data = staff()
    result = assay.prepare(data, **EVERYTHING, save_steps=tmp_path / "steps.json")
    result.save(tmp_path / "whole.json")
    assert data.equals(staff())
    assert len({step["step"] for step in result.model.data["steps"]}) == 13
    assert json.loads(json.dumps(result.model.data, allow_nan=False)) == result.model.data
    for saved in (tmp_path / "steps.json", str(tmp_path / "whole.json"), result, result.model):
        again = assay.prepare(data, replay=saved)
        assert again.rows.equals(result.rows)
        assert again.summary["roles"] == result.summary["roles"]
    assert list(result.summary["roles"]) == result.rows.columns


def test_a_row_is_prepared_alike_alone_and_among_others():
    model, new = fit(assay.read(staff()), Plan(**EVERYTHING)), staff(1, 30)
    alone = [apply(model, assay.read(row)).frame for row in new.iter_slices(1)]
    assert_frame_equal(pl.concat(alone), apply(model, assay.read(new)).frame, abs_tol=1e-12)


def test_nothing_is_fitted_on_the_test_side():
    result = assay.prepare(staff(), split=0.3, **EVERYTHING)
    held_out = pl.col("id").is_in(result.tables["test"]["id"].implode())
    changed = pl.concat([staff().filter(~held_out), staff(5).filter(held_out)]).sort("id")
    assert assay.prepare(changed, split=0.3, **EVERYTHING).model == result.model
    assert assay.prepare(staff().filter(held_out), replay=result).rows.equals(result.tables["test"])


def test_threads_change_nothing():
    data = staff(rows=25_000)
    one, two = (assay.prepare(data, **EVERYTHING, threads=threads) for threads in (1, 2))
    assert one.model == two.model and one.rows.equals(two.rows)


def test_every_step_says_what_it_did():
    notes = " ".join(assay.prepare(staff(), **EVERYTHING).notes)
    words = ["placeholders", "spellings", "Derived", "Rolled", "Clipped", "Marked", "Filled", "Smoothed", "Discretised"]
    places = [notes.index(word) for word in [*words, "Normalised", "Ranked", "principal"]]
    assert places == sorted(places)
    gapped = assay.prepare({"x": [1.5, None], "y": [None, 2.5]}, fill="mean", target="y")
    assert any(note.startswith("--fill left the gaps in y;") for note in gapped.notes)
    assert "--fill changed no value." in assay.prepare({"x": [1.5, 2]}, fill="mean").notes
    assert "--normalise found nothing to change." in assay.prepare({"x": ["a", "b"]}, normalise="zscore").notes


def test_new_rows_need_only_the_columns_that_features_come_from():
    fitted = assay.prepare(staff(), target="y", normalise="zscore", select=2, derive={"twice": "age * 2"}, keep="city")
    assert fitted.rows.columns == ["id", "age", "city", "day", "y", "twice"]
    new = staff(1).select("city", "age", note=pl.lit("x"))
    assert assay.prepare(new, replay=fitted).rows.columns == ["age", "city", "twice"]
    assert any("Left out note" in note for note in assay.prepare(new, replay=fitted).notes)
    assert assay.prepare(new, replay=fitted, keep="note").rows.columns == ["age", "city", "twice", "note"]
    with pytest.raises(AssayError, match="need 'age', which this data lacks; is 'Age'"):
        assay.prepare(new.rename({"age": "Age"}), replay=fitted)
    with pytest.raises(AssayError, match=r"age held whole numbers .* 'old'"):
        assay.prepare({"age": ["31", "old"], "city": ["a", "b"]}, replay=fitted)


def test_a_small_file_is_typed_as_the_fitted_one_was(tmp_path):
    fitted = assay.prepare({"size": ["1", "2", "XL", "2"], "x": [0.5, 1.5, 2.5, 3.5]}, fill="median")
    (path := tmp_path / "new.csv").write_text("size,x\n1,\n2,\n")
    assert assay.prepare(path, replay=fitted).rows.rows() == [("1", 2.0), ("2", 2.0)]


def test_saved_steps_that_are_newer_damaged_or_more_than_an_expression_are_refused():
    model = assay.prepare(staff(), derive={"twice": "age * 2"}, pca=1).model
    derive, pca = model.data["steps"]

    def with_step(step):
        return replace(model, data=model.data | {"steps": [step]})

    for saved, message in [
        (replace(model, version=99), "newer Assay"),
        (Model("tree", 1, {}), "kind 'tree'"),
        (replace(model, data={}), "damaged"),
        (with_step(derive | {"step": "other"}), "damaged"),
        (with_step(derive | {"sql": 3}), "damaged"),
        (with_step(pca | {"columns": ["age"]}), "damaged"),
        (with_step(derive | {"sql": "(SELECT 1 FROM read_csv('other.csv'))"}), "cannot hold"),
        (assay.itemsets([["a"]]), "needs the steps"),
    ]:
        with pytest.raises(AssayError, match=message):
            assay.prepare(staff(), replay=saved)


def test_one_command_saves_both_sides_and_the_steps(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    staff().write_csv("staff.csv")
    steps = ["--derive", "old=age>=50", "--fill", "median", "--split", "50"]
    files = ["--out", "train.parquet", "--save-test", "test.csv", "--save-steps", "steps.json"]
    assert run(["prepare", "staff.csv", *steps, *files]) == 0
    assert "150 rows of 9 columns to train on, and 50 rows to test on" in capsys.readouterr().out
    assert run(["prepare", "staff.csv", "--replay", "steps.json", "--out", "all.parquet"]) == 0
    sides = pl.concat([pl.read_parquet("train.parquet"), pl.read_csv("test.csv", try_parse_dates=True)]).sort("id")
    assert sides.equals(pl.read_parquet("all.parquet"))
    assert sides["old"].equals(staff()["age"] >= 50)
    assert run(["prepare", "staff.csv", "--target", "y", "--select", "2", "--pca", "1", "--out", "page.html"]) == 0


def test_no_input_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff().write_csv("staff.csv")
    (tmp_path / "link.csv").symlink_to("staff.csv")
    (tmp_path / "towns.csv").write_text("city,land\nOslo,NO\nRome,IT\n")
    assert run(["prepare", "staff.csv", "--save-steps", "steps.json"]) == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for options in (
        ["--out", "staff.csv"],
        ["--split", "9", "--save-test", "link.csv"],
        ["--split", "9", "--save-test", "towns.csv", "--hierarchy", "city=towns.csv"],
        ["--split", "9", "--save-test", "same.json", "--save-steps", "same.json"],
        ["--replay", "steps.json", "--save-steps", "steps.json"],
    ):
        assert run(["prepare", "staff.csv", *options]) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": "medain"}, "did you mean 'median'"),
        ({"fill": "age"}, "needs a method for age"),
        ({"fill": "city=mean"}, "use mode"),
        ({"fill": "pay=value:lots"}, "does not suit pay"),
        ({"fill": ["mean", "median"]}, "one method for all"),
        ({"normalise": "city=zscore"}, "works on numbers"),
        ({"normalise": "agee=zscore"}, "did you mean 'age'"),
        ({"discretise": "mdl"}, "needs --target"),
        ({"discretise": "mdl", "target": "pay"}, "target of classes"),
        ({"discretise": "width:1"}, "from 2 to 1000"),
        ({"clip": "range:9..1"}, "wrong way round"),
        ({"select": 2}, "need --target"),
        ({"pca": 9}, "more components"),
        ({"pca": 0}, "number of components"),
        ({"sample": 2.5}, "share under 1"),
        ({"sample": float("inf")}, "share under 1"),
        ({"stratify": "y"}, "goes with --sample or --split"),
        ({"horizon": 3}, "goes with --per"),
        ({"roll_up": "city"}, "--hierarchy city=FILE"),
        ({"replay": "steps.json", "fill": "mean"}, "does not go with --fill"),
        ({"save_steps": "steps.csv"}, "must end in .json"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(AssayError, match=message):
        assay.prepare(staff(), **options)
