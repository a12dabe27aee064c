import itertools
import math

import numpy as np
import polars as pl
import pytest
from discovery.made_up import likeness, noise, selected, with_outcome

import assay
from assay.core.coded import Coded
from assay.patterns.beam import Beam
from assay.patterns.histograms import BLANK, ONE_SIDED, TWO_SIDED
from assay.patterns.space import space_of
from assay.patterns.subgroups import goal_of

c = pl.col
SMALL, LARGE = 2500, 14_000  # confirmed on all rows, and on held-out rows
PLANTED = {
    "value set": c("colour").is_in(["red", "blue"]),
    "interval": (c("age") > 30) & (c("age") <= 45),
    "missing": c("rating").is_null(),
    "three tests": c("member") & (c("size") == "S") & (c("age") > 50),
}


@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_subgroup_is_found_once(name, rows):
    rng = np.random.default_rng(rows)
    frame = with_outcome(rng, noise(rng, rows), PLANTED[name])
    [found] = assay.discover(frame, target="left").rows.to_dicts()
    assert likeness(frame, PLANTED[name], found["where"]) > 0.9
    assert found["count"] == selected(frame, found["where"]).sum()
    assert found["low"] < 0.6 < found["high"]
    assert found["base_rate"] == pytest.approx((frame["left"] == "yes").mean(), abs=0.02)


@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize("other", [c("online"), c("age") > 48])
def test_a_pair_that_matters_only_together(rows, other):
    rng = np.random.default_rng(5)
    extra = {f"x{i}": rng.normal(size=rows) for i in range(25)}
    frame = with_outcome(rng, noise(rng, rows).with_columns(**extra), c("member") == other, 0.45, 0.2)
    wheres = assay.discover(frame, target="left").rows["where"]
    assert len(wheres) == 2
    for quadrant in (c("member") & other, ~c("member") & ~other):
        assert max(likeness(frame, quadrant, where) for where in wheres) > 0.8


def test_a_numeric_target_reports_means():
    rng = np.random.default_rng(0)
    frame = noise(rng, SMALL).with_columns(spend=c("spend") * pl.when(c("size") == "L").then(3).otherwise(1))
    [found] = assay.discover(frame, target="spend").findings
    assert found.title == "size is L"
    assert found.rate == pytest.approx(frame.filter(size="L")["spend"].mean())
    assert found.base_rate == pytest.approx(frame["spend"].mean())


def test_each_of_many_classes_gets_its_subgroup():
    rng = np.random.default_rng(0)
    frame = noise(rng, 900)
    usual = frame["size"].replace_strict({"S": "bus", "M": "car", "L": "van"}).to_numpy()
    frame = frame.with_columns(ride=np.where(rng.random(900) < 0.8, usual, rng.choice(["bus", "car", "van"], 900)))
    told = {(f.title, f.outcome.event.words()) for f in assay.discover(frame, target="ride").findings}
    assert told == {("size is S", "ride is bus"), ("size is M", "ride is car"), ("size is L", "ride is van")}


def test_rows_without_an_outcome_are_counted_but_not_rated():
    rng = np.random.default_rng(0)
    frame = with_outcome(rng, noise(rng, SMALL), c("member")).with_columns(pl.when(c("online")).then("left"))
    [found] = assay.discover(frame, target="left").findings
    assert found.count == frame["member"].sum()
    assert found.rate == pytest.approx((frame.filter("member")["left"] == "yes").mean())


@pytest.mark.parametrize("kind", ["rare class", "many classes", "heavy tail", "mostly zero", "no target"])
def test_noise_rarely_gives_a_finding(kind):
    outcomes = {
        "rare class": lambda rng: rng.random(600) < 0.02,
        "many classes": lambda rng: rng.choice(list("abcde"), 600, p=[0.6, 0.2, 0.1, 0.08, 0.02]),
        "heavy tail": lambda rng: rng.standard_cauchy(600),
        "mostly zero": lambda rng: rng.exponential(size=600) * (rng.random(600) < 0.05),
        "no target": lambda rng: rng.choice(list("abcde"), 600, p=[0.9, 0.07, 0.01, 0.01, 0.01]),
    }
    target = None if kind == "no target" else "y"
    runs = (np.random.default_rng(seed) for seed in range(60))
    alarms = [len(assay.discover(noise(r, 600).with_columns(y=outcomes[kind](r)), target=target)) > 0 for r in runs]
    assert sum(alarms) <= 6


def test_noise_rarely_survives_held_out_rows():
    runs = (np.random.default_rng(seed) for seed in range(30))
    assert sum(len(assay.discover(with_outcome(r, noise(r, LARGE), "FALSE"), target="left")) > 0 for r in runs) <= 4


def test_too_few_rows_are_said_and_their_patterns_shown_apart():
    result = assay.discover("sample:weather", target="play")
    assert result.rows.is_empty()
    assert "Too few rows to confirm anything" in result.summary["headline"]
    assert any("outlook" in text for text in result.tables["untested"]["text"])
    assert result.tables["untested"]["p"].is_null().all()


@pytest.mark.parametrize("target", ["left", None])
def test_the_thread_count_changes_nothing(target):
    rng = np.random.default_rng(1)
    frame = with_outcome(rng, noise(rng, LARGE), PLANTED["three tests"])
    one, many = (assay.discover(frame, target=target, threads=threads, seed=7) for threads in (1, 5))
    assert one.findings
    assert one.findings == many.findings


def test_awkward_names_and_values_stay_text():
    rng = np.random.default_rng(0)
    values = rng.choice(["it's", '"; DROP TABLE t; --', "<b>"], 500)
    frame = with_outcome(rng, pl.DataFrame({"v": values}), c("v") == "it's").rename({"v": 'a "b" or 1', "left": "[x]"})
    [found] = assay.discover(frame, target="[x]").rows.to_dicts()
    assert (selected(frame, found["where"]) == (values == "it's")).all()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame({"y": ["a"] * 5, "x": [1, 5, 2, 2, 1]}), "never varies"),
        (pl.DataFrame({"y": ["a", "b"] * 5, "x": [1] * 10}), "nothing to search"),
        (pl.DataFrame({"yy": ["a", "b"] * 5, "x": [1, 2] * 5}), "did you mean 'yy'"),
    ],
)
def test_a_target_that_cannot_be_explained_is_refused(frame, message):
    with pytest.raises(assay.AssayError, match=message):
        assay.discover(frame, target="y")


def test_the_shares_of_all_tests_sum_to_at_most_one():
    table = assay.read(noise(np.random.default_rng(0), 500))
    coded = Coded.of(table, list(table.roles), 12)
    total = 0.0
    for levels, costs in zip(coded.levels, space_of(coded).costs, strict=True):
        codes = range(levels.size)
        if levels.ordered:
            runs = itertools.combinations(range(levels.size + 1), 2)
            slots = [(TWO_SIDED, ONE_SIDED, BLANK)[(first == 0) + (end == levels.size)] for first, end in runs]
        else:
            sets = (pick for size in codes[1:] for pick in itertools.combinations(codes, size))
            slots = [min(len(pick), levels.size - len(pick)) for pick in sets] + [BLANK]
        total += sum(math.exp(-costs[slot]) for slot in [*slots, BLANK])
    assert 0.7 < total <= 1 + 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_the_kernel_values_a_subgroup_as_a_plain_count_of_its_rows_does(seed):
    rng = np.random.default_rng(seed)
    table = assay.read(with_outcome(rng, noise(rng, 2000), PLANTED["three tests"]))
    coded = Coded.of(table, list(table.roles)[:-1], 20)
    scores = (table.frame["left"] == "yes").to_numpy().astype(float)
    beam = Beam(
        space_of(coded),
        goal_of(scores, np.zeros(2000, np.int32), (1.0, 0.7), np.ones(7), 1.0),
        np.zeros((0, 32), np.uint64),
        {},
    )
    best = beam.best([])
    assert best.value == pytest.approx(beam.scored(best.parts, best.side).value, rel=1e-4)
