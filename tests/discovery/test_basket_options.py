"""Known sets, amounts, taxonomies, profiles and coincidences, in `discover` and in `rules`."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from discovery.basket_worlds import BASKETS, across_aisles, aisles, calls, dates, drawn, kinds, lines, planted, profiled
from discovery.made_up import abouts, as_lists, selected

import assay
from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.patterns.affinity.taxonomy import Taxonomy

LINES = {"basket": "order", "item": "item"}
HABIT = {"item20", "item21"}


def habits(seed=0):
    rng = np.random.default_rng(seed)
    flags = planted(rng, drawn(rng))
    flags[rng.random(BASKETS) < 0.03, 30:33] = True
    flags[:, 1] &= ~flags[:, 2]
    return flags


def test_earlier_findings_leave_nothing_new(tmp_path):
    lists = as_lists(habits())
    assay.discover(lists).save(tmp_path / "old.json")
    again = assay.discover(lists, known=tmp_path / "old.json")
    assert again.rows.is_empty()
    assert set(again.tables["explained_away"]["reason"]) == {"It is known already."}


def test_a_known_pair_may_grow_and_its_opposite_is_a_contradiction():
    result = assay.discover(as_lists(habits()), known=["item30 -> item31", "item1 -> item2", "item5 -> item6"])
    trio = {"item30", "item31", "item32"}
    assert kinds(result) == [("contradiction", {"item1", "item2"}), ("together", trio), ("together", HABIT)]


def test_a_known_avoidance_is_contradicted_by_items_that_go_together():
    flags = habits()
    old = assay.discover(as_lists(flags))
    flags[:, 1] |= flags[:, 2]
    assert kinds(assay.discover(as_lists(flags), known=old))[0] == ("contradiction", {"item1", "item2"})


def test_what_follows_from_two_known_pairs_is_no_news():
    rng = np.random.default_rng(0)
    lists = as_lists(planted(rng, planted(rng, drawn(rng), 8, 21, 0.6), 8, 22, 0.6))
    assert any({"item21", "item22"} <= about for about in abouts(assay.discover(lists)))
    result = assay.discover(lists, known=["item8 -> item21", "item8 -> item22"])
    assert not any(finding.kind == "together" for finding in result.findings)
    assert "both go with item8" in "".join(result.tables["explained_away"]["reason"])


def test_known_findings_about_something_else_are_refused():
    with pytest.raises(AssayError, match="Nothing in --known"):
        assay.discover(as_lists(habits()), known=assay.discover("sample:shop"))


def test_worth_ranks_by_the_amount_at_stake_whether_given_a_price_or_a_total():
    frame = lines(habits()).with_columns(
        price=pl.when(pl.col("item") == "item21").then(50.0).otherwise(1.0), units=1 + pl.col("order") % 2 * 2
    )
    frame = frame.with_columns(total=pl.col("price") * pl.col("units"))
    assert abouts(assay.discover(frame, **LINES))[0] != HABIT
    found = [assay.discover(frame, **LINES, quantity="units", worth=name).findings[0] for name in ("price", "total")]
    means = frame.filter(pl.col("item").is_in(HABIT)).group_by("item").agg(pl.col("total").mean())["total"].sum()
    for finding in found:
        assert set(finding.about) == HABIT
        assert finding.score == pytest.approx((finding.count - finding.base_rate * finding.estimates[0].rows) * means)


def test_baskets_are_extended_with_categories_that_have_names_of_their_own():
    baskets = Baskets.from_lists(pl.Series([["ham", "sausage"], ["cod"], ["soap", "string"], ["pen"], ["ink"], ["x"]]))
    rows = ["ham sausage food", "sausage sausage food", "cod fish food", "soap other home", "string other home"]
    rows += ["pen other office", "ink other office"]
    columns = pl.DataFrame([row.split() for row in rows], ["item", "aisle", "floor"], orient="row")
    orders = baskets.frame.with_row_index("order").explode("items").rename({"items": "item"})
    extended = Taxonomy.of(
        assay.read(orders.join(columns, on="item", how="left").sort("order"), **LINES), "aisle,floor"
    ).baskets
    assert extended.frame["items"].to_list() == [
        ["food", "ham", "sausage", "sausage (aisle)"],
        ["cod", "food"],
        ["other (home)", "soap", "string"],
        ["other (office)", "pen"],
        ["ink", "other (office)"],
        ["x"],
    ]
    assert "lacks 1 item: x" in extended.notes[-1]


def test_a_taxonomy_alone_makes_no_finding():
    results = (assay.discover(as_lists(drawn(np.random.default_rng(seed))), taxonomy=aisles()) for seed in range(10))
    assert sum(len(result) > 0 for result in results) <= 1


def test_a_habit_is_told_once_at_its_own_level():
    rng = np.random.default_rng(0)
    flags = across_aisles(rng, planted(rng, drawn(rng), 18, 21))
    result = assay.discover(as_lists(flags), taxonomy=aisles())
    together = [about for kind, about in kinds(result) if kind == "together"]
    assert sorted(map(sorted, together)) == [["aisle4", "aisle7"], ["item18", "item21"]]
    general = next(finding for finding in result.findings if "aisle4" in finding.about)
    assert general.count == (flags[:, 4::8].any(1) & flags[:, 7::8].any(1)).sum()
    assert selected(assay.read(as_lists(flags)).frame, general.where).sum() == general.count
    columns = lines(flags).join(aisles(), on="item", maintain_order="left")
    assert abouts(assay.discover(columns, **LINES, taxonomy="aisle,department"))[:2] == together


def test_an_item_that_departs_from_its_category_is_kept_and_categories_can_be_known():
    rng = np.random.default_rng(0)
    lists = as_lists(planted(rng, across_aisles(rng, drawn(rng)), 36, 39, 0.6))
    found = abouts(assay.discover(lists, taxonomy=aisles()))
    assert {"aisle4", "aisle7"} in found
    assert {"item36", "item39"} in found
    found = abouts(assay.discover(lists, taxonomy=aisles(), known="aisle4 -> aisle7"))
    assert {"aisle4", "aisle7"} not in found
    assert found[0] == {"item36", "item39"}


def test_generalised_rules_match_a_plain_reading_of_the_definition():
    rng = np.random.default_rng(0)
    lists = as_lists(across_aisles(rng, planted(rng, drawn(rng, baskets=1000))))
    parents = {child: parent for row in aisles().rows() for child, parent in pairwise(row)}

    def above(name):
        return {parents[name], *above(parents[name])} if name in parents else set()

    def lifts(result):
        rows = result.rows.select("antecedent", "consequent", "lift").rows()
        return {(frozenset(left), frozenset(right)): lift for left, right, lift in rows}

    options = {"min_count": 30, "min_confidence": 0.2, "max_size": 3}
    every = lifts(assay.rules([sorted(set(own).union(*map(above, own))) for own in lists], **options))
    every = {(x, y): lift for (x, y), lift in every.items() if not any(above(one) & (x | y) for one in x | y)}

    def predicted(x, y):
        climbed = [(x - {one} | {parents.get(one)}, y) for one in x] + [
            (x, y - {one} | {parents.get(one)}) for one in y
        ]
        return any(1 / 1.2 < every[x, y] / every[rule] < 1.2 for rule in climbed if rule in every)

    wanted = {rule for rule in every if not predicted(*rule)}
    assert 10 < len(wanted) < len(every)
    assert set(lifts(assay.rules(lists, taxonomy=aisles(), **options))) == wanted


def test_a_habit_of_one_profile_is_found_by_both_verbs():
    rng = np.random.default_rng(0)
    flags, age = profiled(rng)
    frame = lines(planted(rng, flags, 10, 21, 0.7, among=age == "young"), age=age)
    finding = assay.discover(frame, **LINES, by="age").findings[0]
    assert (finding.kind, set(finding.about), str(finding.among)) == (
        "varies",
        {"item10", "item21", "age"},
        "age is young",
    )
    given, outcome = (flags[:, int(name[4:])] for name in finding.about[:2])
    assert finding.rate == pytest.approx(outcome[given & (age == "young")].mean())
    assert finding.count == (given & outcome).sum()
    known = assay.discover(frame, **LINES, by="age", known=finding)
    assert "varies" not in known.rows["kind"]

    rule = assay.rules(frame, **LINES, by="age", consequent="item21").rows.row(0, named=True)
    assert (rule["antecedent"], rule["profile"]) == (["item10"], "age is young")
    assert rule["confidence"] == pytest.approx(flags[flags[:, 10] & (age == "young"), 21].mean())
    assert rule["elsewhere"] == pytest.approx(flags[flags[:, 10] & (age != "young"), 21].mean())


def test_one_habit_among_profiles_with_different_tastes_does_not_vary():
    alarms = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        flags, age = profiled(rng)
        frame = lines(planted(rng, flags, 5, 21, 0.6), age=age)
        result = assay.discover(frame, **LINES, by="age")
        assert {"item5", "item21"} in abouts(result)
        alarms += "varies" in result.rows["kind"] or len(assay.rules(frame, **LINES, by="age", min_count=30)) > 0
    assert alarms <= 1


def test_three_callers_who_share_a_few_numbers_coincide_and_noise_is_quiet():
    assert not any(len(assay.discover(list(map(sorted, calls(np.random.default_rng(s)))), rare=True)) for s in range(4))
    numbers, ring = calls(np.random.default_rng(0)), {"caller1", "caller2", "caller3"}
    for number in (10, 200, 3000, 4000):
        numbers[number] |= ring
    numbers = list(map(sorted, numbers))
    assert assay.discover(numbers).rows.is_empty()
    result = assay.discover(numbers, rare=True)
    assert kinds(result) == [("coincidence", ring)]
    assert "11, 201, 3001 and 4001" in result.findings[0].detail


@pytest.mark.parametrize("column", ["customer", "date"])
def test_a_coincidence_of_one_customer_or_one_day_is_explained_away(column):
    numbers = calls(np.random.default_rng(0))
    for number in range(4):
        numbers[number] |= {"caller1", "caller2", "caller3"}
    frame = pl.DataFrame({"item": list(map(sorted, numbers))}).with_row_index("order")
    assert len(assay.discover(frame.explode("item"), **LINES, rare=True)) == 1
    values = np.arange(len(frame)) // 4
    frame = frame.with_columns(pl.Series(column, dates(values) if column == "date" else values)).explode("item")
    result = assay.discover(frame, **LINES, rare=True)
    assert result.rows.is_empty()
    assert column in result.tables["explained_away"]["reason"][0]


def test_every_kind_survives_json_and_a_page(tmp_path):
    rng = np.random.default_rng(0)
    flags, age = profiled(rng)
    flags = across_aisles(rng, planted(rng, flags, 10, 21, 0.7, among=age == "young"))
    flags[:, 1] &= ~flags[:, 2]
    ring = pl.DataFrame({"order": np.repeat([5, 6, 7, 8], 2), "item": ["x", "y"] * 4, "age": age[5:9].repeat(2)})
    frame = pl.concat([lines(flags, age=age), ring])
    result = assay.discover(frame, **LINES, by="age", rare=True, taxonomy=aisles(), known="item1 -> item2")
    assert {"contradiction", "varies", "coincidence", "together"} <= set(result.rows["kind"])
    for name in ("all.json", "all.html", "all.md"):
        result.save(tmp_path / name)
    assert assay.load(tmp_path / "all.json").findings == result.findings
