import json
import math
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report.examples import FINDINGS, NOTHING, rules, saying

from assay import AssayError, Result, load
from assay.report.files import as_json

COLUMNS = [
    pl.Series([0.1 + 0.2, math.inf, -math.inf, math.nan, None, 5e-324, 1.7e308, 3.0]),
    pl.Series(np.random.default_rng(0).integers(0, 2**63, 2000).view(np.float64)),
    pl.Series([0.1, math.inf], dtype=pl.Float32),
    pl.Series([2**64 - 1, None], dtype=pl.UInt64),
    pl.Series([-(2**63), 2**53 + 1]),
    pl.Series([True, None]),
    pl.Series([None]),
    pl.Series(["Infinity", "", None, 'a",\n]\\\x00\u2028😀', "[\n", "null", "}"]),
    pl.Series(["b", None], dtype=pl.Categorical),
    pl.Series([["a"], [], None, [None]], dtype=pl.List(pl.Enum(["z", "a"]))),
    pl.Series([[[1.5, math.inf], []], None]),
    pl.Series([[1, 2], None], dtype=pl.Array(pl.Int8, 2)),
    pl.Series([{"*": -math.inf, "on": [date(2020, 1, 1)]}, None]),
    pl.Series([date(1, 1, 1), date(2024, 2, 29)]),
    pl.Series([1_700_000_000_123_456_789]).cast(pl.Datetime("ns")),
    pl.Series([1_698_539_400_000, 1_698_543_000_000]).cast(pl.Datetime("ms", "Europe/Paris")),  # 02:30, twice
    pl.Series([timedelta(days=-1, microseconds=5)]),
    pl.Series([time(1, 2, 3, 4)]),
    pl.Series([Decimal("1.10")]),
]


def strictly(text):
    return json.loads(text, parse_constant=lambda token: pytest.fail(f"{token} is not JSON"))


def assert_same(loaded, result):
    assert list(loaded.tables) == list(result.tables)
    for got, wanted in zip([loaded.rows, *loaded.tables.values()], [result.rows, *result.tables.values()], strict=True):
        assert_frame_equal(got, wanted, check_exact=True)
    for key in ("summary", "notes", "complete", "provenance", "findings"):
        assert getattr(loaded, key) == getattr(result, key)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
def test_every_type_comes_back_exactly(column, path):
    frame = pl.DataFrame(dict.fromkeys(["x", "*", "^a$", "", '"\n'], column))
    result = Result(frame, {"none": frame.clear(), "[\n": frame, "bare": pl.DataFrame()})
    result.save(path)
    assert len(strictly(path.read_bytes())["rows"]) == len(column)
    assert_same(load(path), result)


@pytest.mark.parametrize(
    "result",
    [
        FINDINGS,
        NOTHING,
        saying(',\n"rows":[\n]'),
        replace(rules(3), complete=False, summary={"most": [math.inf, "Infinity"]}, provenance={"source": "\udcff"}),
    ],
)
def test_a_result_comes_back_even_after_another_tool_lays_it_out(result, path):
    result.save(path)
    assert_same(load(path), result)
    text = path.read_text("utf-8")
    for other in [json.dumps(strictly(text), indent=2, sort_keys=True), text.replace("\n", "\r\n")]:
        path.write_bytes(other.encode())
        assert_same(load(path), result)


def test_other_programs_see_the_keys_of_a_result_and_plain_records():
    document = strictly(as_json(replace(rules(2), summary={"baskets": np.int64(3)})))
    assert {"rows", "tables", "summary", "notes", "complete", "provenance", "findings"} < document.keys()
    assert (document["format"], document["version"], document["summary"]) == ("assay-result", 1, {"baskets": 3})
    assert document["rows"][0]["conviction"] == 2.25
    assert document["rows"][1] == {
        "antecedent": ["nuts, salted"],
        "consequent": ["beer"],
        "count": 7,
        "confidence": 1.0,
        "conviction": "Infinity",
    }


def test_batches_join_up(path):
    result = Result(pl.select(row=pl.int_range(450_001)))
    result.save(path)
    assert [record["row"] for record in strictly(path.read_bytes())["rows"]] == list(range(450_001))
    assert_same(load(path), result)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version":1,', '"version":2,', "newer Assay"),
        ('"version":1,', '"version":10,', "newer Assay"),
        ('"version":1,', '"version":"x",', "damaged"),
        ("assay-result", "other", "not a result"),
        ('"count":1036,"rate":0.6,"base_rate":0.25,"low":0.55,"high":0.7,"p":0.0042}', "}", "damaged"),
        ('"count":1036', '"count":"many"', "damaged"),
        ('"Int64"', '"read_csv"', "damaged"),
        ('"one_of"', '"eval"', "damaged"),
        ('["Left out: id."]', "3", "damaged"),
        ('"title":"region is 東京"', '"title":3', "damaged"),
        ('"rows":518', '"rows":null', "damaged"),
        ('"shown":["untested"]', '"shown":1', "damaged"),
    ],
)
def test_an_altered_file_gets_one_sentence(path, old, new, complaint):
    assert old in as_json(FINDINGS)
    path.write_bytes(as_json(FINDINGS).replace(old, new).encode())
    with pytest.raises(AssayError, match=complaint) as caught:
        load(path)
    assert "\n" not in str(caught.value)


def test_a_file_cut_anywhere_is_refused(path):
    whole = as_json(FINDINGS).encode().rstrip()
    for end in [*range(0, len(whole), 23), len(whole) - 1]:
        path.write_bytes(whole[:end])
        with pytest.raises(AssayError, match="damaged"):
            load(path)


@pytest.mark.parametrize("content", [b"[1]", b"{}", b"\xff\xfe\x00", b"a,b\n1,2", b"[" * 5000])
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(AssayError, match="not a result"):
        load(path)


def test_what_cannot_be_loaded_or_held_is_named(path):
    with pytest.raises(AssayError, match="no such file"):
        load(path)
    with pytest.raises(AssayError, match=r"saved as \.json"):
        load(path.with_suffix(".csv"))
    with pytest.raises(AssayError, match="Binary"):
        Result(pl.DataFrame({"raw": [b"\xff"]})).save(path)
