"""Duplicates, merged records, samples and splits."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import assay
from assay import AssayError


def test_duplicates():
    data = {"k": ["a", "a", "a", None, None], "v": [1, 1, 2, None, None]}
    assert assay.prepare(data, drop_duplicates=True).rows.rows() == [("a", 1), ("a", 2), (None, None)]
    assert assay.prepare(data, distinct_on="k").rows.rows() == [("a", 1), (None, None), (None, None)]


def slow_merge(rows, keys):
    groups = []
    for place, row in enumerate(rows):
        linked = [g for g in groups if any(row[k] is not None and row[k] == rows[m][k] for m in g for k in keys)]
        groups = [group for group in groups if group not in linked] + [sorted([place, *(m for g in linked for m in g)])]
    firsts = [[[rows[m][k] for m in group if rows[m][k] is not None] for k in range(4)] for group in sorted(groups)]
    return [tuple(values[0] if values else None for values in record) for record in firsts]


@pytest.mark.parametrize("seed", range(5))
def test_records_merge_as_in_the_slow_twin(seed):
    random = np.random.default_rng(seed)

    def maybe(value):
        return None if random.random() < 0.3 else value

    rows = [
        (maybe(f"u{random.integers(90)}@example.org"), maybe(int(random.integers(5000, 5090))), maybe(f"n{n}"), n)
        for n in range(120)
    ]
    result = assay.prepare(pl.DataFrame(rows, ["mail", "phone", "name", "n"], orient="row"), merge_on="mail,phone")
    assert result.rows.rows() == slow_merge(rows, (0, 1))
    members = result.tables["merged"]
    assert len(rows) - len(result) == len(members) - members["record"].n_unique()
    assert (result.rows["n"].gather(members["record"]) <= members["n"]).all()


def test_case_links_records_and_placeholders_and_switchboards_do_not():
    data = {
        "mail": ["Ann@x.org", " ann@x.org", "none@x.org", "none@x.org", *(f"p{n}@x.org" for n in range(14))],
        "phone": ["555 1", "555 2", "000-000", "000-000", "unknown", "unknown", *["555 0100"] * 12],
    }
    result = assay.prepare(data, merge_on=["mail", "phone"])
    assert len(result) == 17
    assert any("first value was kept: in mail (1) and phone (1)" in note for note in result.notes)
    assert len(assay.prepare(data, merge_on=["mail", "phone"], merge_limit=12)) == 6


def people(rows=1000):
    place = np.arange(rows)
    kind = np.where(place % 20 == 0, "rare", np.where(place % 4 == 1, "some", "most"))
    return pl.DataFrame({"n": place, "kind": kind, "who": [f"p{n // 5}" for n in place], "x": place**2 / 7})


def test_a_sample_has_its_size_keeps_the_order_and_follows_the_seed():
    first, again, other = (assay.prepare(people(), sample=0.1, seed=seed).rows["n"] for seed in (1, 1, 2))
    assert len(first) == 100 and first.is_sorted() and first.equals(again) and not first.equals(other)
    assert len(assay.prepare(people(), sample=37)) == 37
    assert len(assay.prepare(people(), sample=5000)) == 1000


def test_every_row_is_as_likely_to_be_sampled():
    table = assay.read(people(20))
    drawn = Counter(
        n for seed in range(300) for n in assay.prepare(table, sample=5, stratify="kind", seed=seed).rows["n"]
    )
    assert len(drawn) == 20 and 45 < min(drawn.values()) <= max(drawn.values()) < 105


def test_strata_keep_their_shares():
    result = assay.prepare(people(), sample=0.5, split=0.2, stratify="kind")
    assert Counter(result.rows["kind"]) == {"most": 280, "some": 100, "rare": 20}
    assert Counter(result.tables["test"]["kind"]) == {"most": 70, "some": 25, "rare": 5}
    assert set(Counter(assay.prepare(people(), sample=50, stratify="x").rows["n"] // 100).values()) == {5}


@pytest.mark.parametrize("options", [{"split": 0.3}, {"split": 60}, {"split": 0.3, "stratify": "kind"}])
def test_a_split_loses_no_row_and_parts_no_group(options):
    result = assay.prepare(people(), group="who", **options)
    train, test = result.rows, result.tables["test"]
    assert pl.concat([train, test]).sort("n").equals(people())
    assert not set(train["who"]) & set(test["who"])
    assert 220 < len(test) < 380


def test_a_group_keeps_its_side_in_another_file_and_the_training_side_splits_again():
    small = assay.prepare(people(), split=0.2, group="who")
    large = assay.prepare(people(3000).reverse(), split=0.2, group="who")
    assert set(small.tables["test"]["who"]) == set(large.tables["test"]["who"]) & set(people()["who"])
    for share in (0.2, 0.25):
        again = assay.prepare(large.rows, split=share, group="who").tables["test"]
        assert len(again) / len(large) == pytest.approx(share, abs=0.06)


def test_tiny_tables_get_both_sides():
    assert all(len(assay.prepare(people(2), split=0.1, seed=seed)) == 1 for seed in range(10))
    with pytest.raises(AssayError, match="nothing to train on"):
        assay.prepare(people(1), split=0.5)


def test_a_split_in_time_keeps_a_day_together():
    days = [date(2024, 1, 1) + timedelta(n // 3) for n in range(30)][::-1]
    result = assay.prepare({"day": days}, split=4, time="day")
    assert result.tables["test"]["day"].to_list() == days[:6]
