"""Two sources side by side."""

import random
import sqlite3
from contextlib import closing
from datetime import date, datetime

import polars as pl
import pytest

import assay
from assay import AssayError


@pytest.mark.parametrize("seed", range(10))
def test_a_join_agrees_with_two_loops(seed):
    pick = random.Random(seed).choice
    left = [{"a": pick([1, 2, 3, None]), "b": pick("xy"), "n": i} for i in range(30)]
    right = [{"a": pick(["1", "2", "4", None]), "c": pick("xy"), "m": i} for i in range(15)]
    expected = [
        (*row.values(), m)
        for row in left
        for m in [one["m"] for one in right if (one["a"], one["c"]) == (str(row["a"]), row["b"])] or [None]
    ]
    assert assay.read(left, join=right, on=pick(["a,b=c", ["a", "b=c"]])).frame.rows() == expected


def test_notes_account_for_every_row(read_text, tmp_path):
    (other := tmp_path / "people.csv").write_text("ID;name;height\n7;Ann;1,6\n8;Bo;1,7\n8;Cy;1,8\n5;Di;1,9\n")
    table = read_text("id,name\n7,a\n8,b\n9,c\n,d\n", join=other, on="id", roles={"people.name": "text"})
    assert table.frame["name", "people.name", "height"].rows() == [
        ("a", "Ann", 1.6),
        ("b", "Bo", 1.7),
        ("b", "Cy", 1.8),
        ("c", None, None),
        ("d", None, None),
    ]
    assert table.roles["people.name"] == "text"
    notes = " ".join(table.notes)
    for words in (
        "2 of 4 rows found",
        "2 unmatched rows (keys such as '9'; 1 with no key)",
        "Left out 1 row of people",
    ):
        assert words in notes
    assert "multiplied 1 row, as people repeats keys such as '8': 4 rows became 5" in notes


@pytest.mark.parametrize(
    ("ours", "theirs", "found"),
    [
        ([7, 70, 0], ["70", " 7 ", "0"], [1, 0, 2]),
        (["007", "x", "8.0"], [7, 8], [0, None, 1]),
        (["007", "7"], [7], [None, 0]),
        (["007", "8"], ["7", "8"], [None, 1]),
        ([7.0, 7.5], [7], [0, None]),
        ([2**60, 2**60 + 1], [str(2**60 + 1)], [None, 0]),
        ([date(2024, 1, 31)], [datetime(2024, 1, 31, 5), datetime(2024, 1, 31)], [1]),
        (["31/01/2024"], [date(2024, 1, 31)], [0]),
        ([True, False], [0, 1], [1, 0]),
    ],
)
def test_keys_of_different_types(ours, theirs, found):
    table = assay.read({"k": ours}, join={"k": theirs, "at": range(len(theirs))}, on="k")
    assert table.frame["at"].to_list() == found


def test_codes_that_look_like_numbers_stay_apart(read_text, tmp_path):
    (other := tmp_path / "b.csv").write_text("k,m\n1.1,5\n1.2,6\n")
    assert read_text("k,n\n1.10,1\n1.1,2\n", join=other, on="k").frame["m"].to_list() == [None, 5]


def test_a_file_with_a_database_and_a_parquet_file(read_text, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        connection.executescript(
            "CREATE TABLE p (code TEXT, size INT); INSERT INTO p VALUES ('1', 4), ('2', 9); CREATE TABLE q (a)"
        )
    lines = "order,item\n1,1\n1,2\n2,2\n"
    for choice in ({"join_table": "p"}, {"join_sql": "SELECT * FROM p"}):
        assert read_text(lines, join=path, on="item=code", where="size > 5", **choice).frame.rows() == [
            (1, 2, 9),
            (2, 2, 9),
        ]
    with pytest.raises(AssayError, match="with --join-table: p or q"):
        read_text(lines, join=path, on="item=code")
    pl.DataFrame({"code": [1, 2], "name": ["tea", "jam"]}).write_parquet(names := tmp_path / "names.parquet")
    assert assay.read(path, table="p", join=names, on="code").frame["name"].to_list() == ["tea", "jam"]
    baskets = read_text(lines, join=names, on="item=code", basket="order", item="name")
    assert baskets.frame["items"].list.sort().to_list() == [["jam", "tea"], ["jam"]]


def test_an_explosion_is_refused_before_it_is_made():
    side = pl.DataFrame({"k": [1] * 200_000})
    with pytest.raises(AssayError, match="200,000 rows into 40,000,000,000, as '1' is in 200,000 rows"):
        assay.read(side, join=side, on="k")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"on": "key"}, "--on needs --join"),
        ({"join": {"key": [1]}}, "needs --on KEY; both sides have key"),
        ({"join": {"key": [1]}, "on": "kye"}, "did you mean 'key'"),
        ({"join": {"id": [1]}, "on": "key"}, "write --on key=NAME with id"),
        ({"join": {"key": ["a"]}, "on": "key"}, "No row has a match.*'1' and '2'.*'a'"),
        ({"join": {"key": [[1], [2]]}, "on": "key"}, "cannot be a key"),
        ({"join": "sample:shop", "on": "key"}, "only tables can be joined"),
    ],
)
def test_bad_joins(options, words):
    with pytest.raises(AssayError, match=words):
        assay.read({"key": [1, 2]}, **options)
