from collections import Counter

import numpy as np
import polars as pl
import pytest

import assay
from assay.models.examples import Examples
from assay.models.trees.one_rule import OneRule


def rule_of(source, **settings):
    table = assay.read(source)
    *columns, target = table.frame.columns
    rows = OneRule.fit(Examples.of(table, target, columns), 0, **settings).rows()
    assert rows["depth"].max() <= 1
    return rows.filter("leaf")


def predictions(rule):
    return dict(rule.select("condition", "prediction").rows())


def test_the_weather_table_gives_the_rule_in_the_books():
    wanted = {"outlook is sunny": "no", "outlook is overcast": "yes", "outlook is rainy": "yes"}
    assert predictions(rule_of("sample:weather", textbook=True)) == wanted


def test_numbers_are_bucketed_as_holte_does():
    frame = pl.DataFrame({"x": np.arange(14) / 2, "y": list("aabaaabbabbbaa")})
    wanted = {"x is up to 2.5": "a", "x is over 2.5, up to 5.5": "b", "x is over 5.5": "a"}
    assert predictions(rule_of(frame, textbook=True, min_leaf=3)) == wanted


@pytest.mark.parametrize("seed", range(5))
def test_the_textbook_rule_makes_the_fewest_mistakes(seed):
    rng = np.random.default_rng(seed)
    columns = {name: rng.choice(np.array(["p", "q", "r", None]), 80).tolist() for name in "abcd"}
    y = rng.choice(["u", "v", "w"], 80).tolist()

    def right(column):
        pairs = Counter(zip(column, y, strict=True))
        return sum(max(pairs[value, label] for label in "uvw") for value in set(column))

    rule = rule_of(pl.DataFrame(columns | {"y": y}), textbook=True)
    assert (rule["count"] * rule["probability"]).sum() == pytest.approx(max(map(right, columns.values())))


def test_finds_an_interval_and_ignores_a_column_of_many_categories():
    rng = np.random.default_rng(0)
    age = rng.integers(0, 90, 1000)
    y = ((age > 20) & (age <= 60)) ^ (rng.random(1000) < 0.05)
    frame = pl.DataFrame({"street": [f"s{code}" for code in rng.integers(0, 200, 1000)], "age": age, "y": y})
    wanted = {"age is up to 20": False, "age is over 20, up to 60": True, "age is over 60": False}
    assert predictions(rule_of(frame)) == wanted


def test_a_rare_class_and_a_number_pick_the_column_that_tells_most():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.choice(["on", "off"], 8000) for name in ("weak", "strong")})
    rate = 0.002 + 0.02 * (frame["weak"] == "on").to_numpy() + 0.08 * (frame["strong"] == "on").to_numpy()
    for y in (rng.random(8000) < rate, rng.normal(rate, 0.1)):
        assert set(rule_of(frame.with_columns(y=y))["condition"]) == {"strong is on", "strong is off"}


def test_noise_gives_no_rule():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{i}": rng.random(200) for i in range(60)} | {"y": rng.choice(["a", "b"], 200)})
    assert rule_of(frame)["condition"].to_list() == ["all rows"]
