"""Following foreign keys, against what SQL itself gives."""

import random
import sqlite3
from contextlib import closing

import pytest

import assay
from assay.sources import relations

SCHEMA = """
CREATE TABLE country (code TEXT PRIMARY KEY, name TEXT);
CREATE TABLE customer (id INTEGER PRIMARY KEY, country_code TEXT REFERENCES COUNTRY, email TEXT, password_hash TEXT);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id INT REFERENCES customer (ID), total REAL);
CREATE TABLE line (sale_id INT REFERENCES sale, price REAL, day DATE, product_id INT);
"""


@pytest.fixture
def database(tmp_path):
    def make(script, **rows):
        with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection, connection:
            connection.executescript(script)
            for table, values in rows.items():
                connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(values[0]))})", values)
        return path

    return make


@pytest.fixture
def shop(database):
    pick = random.Random(0).choice
    customers = [(i, ["no", "se", "dk"][i % 3], f"{i}@shop", "x") for i in range(900)]
    buyers = [pick([None, *range(900)]) if i % 9 else None for i in range(400)]
    return database(
        SCHEMA,
        country=[("no", "Norway"), ("se", "Sweden"), ("dk", "Denmark")],
        customer=customers,
        sale=[(i, c, pick(range(20)) + 30.5 * (c is not None and c % 3 == 0)) for i, c in enumerate(buyers)],
        line=[(pick(range(400)), pick([0.5, 2.25, None]), f"2024-01-{pick(range(10, 30))}", 7) for _ in range(700)],
    )


@pytest.mark.parametrize("read_whole", [0, 10**6])
def test_parents_and_children_agree_with_sql(shop, monkeypatch, read_whole):
    monkeypatch.setattr(relations, "_READ_WHOLE", read_whole)
    table = assay.read(shop, table="sale")
    assert table.roles == {
        **dict.fromkeys(["id", "customer_id", "customer.country_code", "customer.email"], "id"),
        **dict.fromkeys(["total", "line.count", "line.price.sum", "line.price.mean"], "number"),
        **dict.fromkeys(["line.day.first", "line.day.last"], "date"),
        "customer.country.name": "category",
    }
    with closing(sqlite3.connect(shop)) as connection:
        expected = connection.execute(
            "SELECT s.id, name, count(sale_id), iif(count(sale_id), sum(price), 0), avg(price), max(day) FROM sale s"
            " LEFT JOIN customer c ON c.id = customer_id LEFT JOIN country ON code = country_code"
            " LEFT JOIN line ON sale_id = s.id GROUP BY s.id"
        ).fetchall()
    got = table.frame["id", "customer.country.name", "line.count", "line.price.sum", "line.price.mean", "line.day.last"]
    assert [(*row[:5], row[5] and str(row[5])) for row in got.rows()] == [pytest.approx(row) for row in expected]
    assert "Did not read customer.password_hash" in table.notes[1]


def test_findings_speak_of_a_grandparent(shop):
    found = assay.discover(shop, table="sale", target="total").rows
    assert "customer.country.name" in found["about"][0]
    assert "Norway" in found["text"][0]


def test_steps_and_the_limit_on_columns(shop, monkeypatch):
    alone = assay.read(shop, table="sale", follow=0)
    assert (alone.roles, alone.notes) == ({"id": "id", "customer_id": "id", "total": "number"}, ())
    assert "customer.country.name" not in assay.read(shop, table="sale", follow=1).roles
    monkeypatch.setattr(relations, "MOST_ADDED", 2)
    table = assay.read(shop, table="sale")
    assert table.frame.width == 5
    assert "left out line and customer.country" in table.notes[-1]


def test_a_composite_key_with_blanks_and_strays(database):
    path = database(
        "CREATE TABLE shelf (a INT, b TEXT, height INT, PRIMARY KEY (b, a));"
        "CREATE TABLE box (x TEXT, y TEXT, size INT, FOREIGN KEY (y, x) REFERENCES shelf)",
        shelf=[(1, "p", 10), (1, "q", 20), (2, "p", 30), (None, "p", 40)],
        box=[("1", "q", 1), ("2", "p", 2), (None, "p", 3), ("2", "q", 4), ("1", "q", 5)],
    )
    table = assay.read(path, table="box")
    assert table.frame["shelf.height"].to_list() == [20, 30, None, None, 20]
    assert "In 1 row, y and x points to no row of shelf." in table.notes
    assert dict(assay.read(path, table="shelf").frame["height", "box.size.sum"].rows()) == {10: 0, 20: 6, 30: 2, 40: 0}


def test_keys_that_refer_to_themselves_and_go_round(database):
    path = database(
        "CREATE TABLE team (id INTEGER PRIMARY KEY, name TEXT, lead_id INT REFERENCES person);"
        "CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, boss_id REFERENCES person, team_id REFERENCES team)",
        team=[(1, "red", 2)],
        person=[(1, "Ann", None, 1), (2, "Bo", 1, 1), (3, "Cy", 2, None)],
    )
    frame = assay.read(path, table="person", follow=10).frame
    assert frame["boss.name", "team.lead.name", "person_by_boss_id.count"].rows() == [
        (None, "Bo", 1),
        ("Ann", "Bo", 1),
        ("Bo", None, 0),
    ]
    assert not any(name.count("lead.") > 1 or name.count("boss.") > 1 for name in frame.columns)


def test_two_keys_to_one_table_and_a_child_with_one_row(database):
    path = database(
        "CREATE TABLE port (id INTEGER PRIMARY KEY, city TEXT);"
        "CREATE TABLE detail (port_id INTEGER PRIMARY KEY REFERENCES port, kind TEXT);"
        "CREATE TABLE trip (origin INT REFERENCES port, goal INT REFERENCES port)",
        port=[(1, "Oslo"), (2, "Kiel")],
        detail=[(2, "ferry")],
        trip=[(1, 2), (1, 1)],
    )
    assert assay.read(path, table="trip").frame["origin.city", "goal.city"].rows() == [
        ("Oslo", "Kiel"),
        ("Oslo", "Oslo"),
    ]
    assert assay.read(path, table="port").frame.drop("id", "city").to_dict(as_series=False) == {
        "detail.kind": [None, "ferry"],
        "trip_by_goal.count": [1, 1],
        "trip_by_origin.count": [2, 0],
    }


def test_broken_keys_never_multiply_rows(database):
    path = database(
        "CREATE TABLE twice (k INT, v INT);"
        "CREATE TABLE t (a INT REFERENCES twice (k), b INT REFERENCES gone, c INT REFERENCES twice (absent))",
        twice=[(1, 1), (1, 2)],
        t=[(1, 1, 1)],
    )
    table = assay.read(path, table="t")
    assert (table.frame.shape, table.notes) == ((1, 3), ("Did not join a, as k is not unique in twice.",))
    assert assay.read(path, table="twice").frame.shape == (2, 2)


def test_a_key_that_ignores_case_and_words_among_a_childs_numbers(database):
    path = database(
        "CREATE TABLE land (code TEXT COLLATE NOCASE PRIMARY KEY, size INT);"
        "CREATE TABLE town (land TEXT REFERENCES land, people INT)",
        land=[("NO", 5)],
        town=[("no", 10), ("NO", "")],
    )
    assert assay.read(path, table="town").frame["land.size"].to_list() == [5, 5]
    assert assay.read(path, table="land").frame["town.count", "town.people.mean"].rows() == [(2, 10)]
