import datetime
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from discovery.made_up import as_lists, noise, selected, shoppers, with_outcome
from scipy import stats

import assay
from assay.interfaces.cli import run

RISKY = (pl.col("colour") == "red") & pl.col("member")


def customers(seed, rows=4000, inside=0.6):
    rng = np.random.default_rng(seed)
    return with_outcome(rng, noise(rng, rows), RISKY, inside)


def only(result, index=0):
    return replace(result, findings=result.findings[index : index + 1])


def status(findings, source, **options):
    return assay.recheck(findings, source, **options).rows["status"][0]


@pytest.fixture(scope="module")
def found():
    result = only(assay.discover(customers(0), target="left"))
    assert set(result.findings[0].about) == {"colour", "member", "left"}
    return result


@pytest.mark.parametrize(
    ("rows", "inside", "expected", "reason"),
    [
        (4000, 0.6, "holds", "still there"),
        (4000, 0.9, "holds", "larger"),
        (8000, 0.3, "weaker", "clearly smaller"),
        (4000, 0.15, "gone", "under half"),
        (4000, 0.01, "gone", "the other way"),
        (30, 0.15, "untestable", "too few rows"),
    ],
)
def test_each_status_comes_with_its_reason(found, rows, inside, expected, reason):
    (row,) = assay.recheck(found, customers(1, rows, inside)).rows.to_dicts()
    assert row["status"] == expected
    assert reason in row["reason"]
    assert row["text"].startswith(expected.capitalize()) and row["reason"] in row["text"]


def test_the_figures_are_those_of_the_new_rows(found):
    batch = customers(2, 900)
    (row,) = assay.recheck(found, batch).rows.to_dicts()
    inside, left = selected(batch, RISKY), (batch["left"] == "yes").to_numpy()
    own, rest = (stats.binomtest(int(left[side].sum()), int(side.sum())) for side in (inside, ~inside))
    assert (row["count"], row["rate"], row["base_rate"]) == pytest.approx((inside.sum(), own.statistic, left.mean()))
    assert (row["low"], row["high"]) == pytest.approx(tuple(own.proportion_ci()))
    gap = own.statistic - rest.statistic
    below = np.hypot(own.statistic - own.proportion_ci().low, rest.proportion_ci().high - rest.statistic)
    assert (row["effect"], row["effect_low"]) == pytest.approx((gap, gap - below))
    assert set(found.rows.columns) < set(row)


def test_a_subgroup_that_grows_is_no_weaker(found):
    batch = customers(3, 20_000)
    mostly_risky = pl.concat([batch.filter(RISKY), batch.filter(~RISKY).head(500)])
    assert status(found, mostly_risky) == "holds"


def faint_world(rng, rows):
    """Many effects that are barely strong enough to be found, so that those which are found are flattered."""
    flags = rng.random((rows, 12)) < 0.3
    chances = 0.08 + 0.085 * flags.sum(1)
    return pl.DataFrame(flags, schema=[f"f{n}" for n in range(12)]).with_columns(y=rng.random(rows) < chances)


def test_an_unchanged_world_seldom_raises_an_alarm():
    rng, alarms, checked = np.random.default_rng(0), [], 0
    for _ in range(20):
        findings = assay.discover(faint_world(rng, 2500), target="y")
        checked += len(findings)
        for rows in (150, 2000, 30_000):
            summary = assay.recheck(findings, faint_world(rng, rows)).summary
            alarms.append(summary["gone"] + summary["weaker"] > 0)
    assert checked > 40
    assert sum(alarms) <= 5


def test_a_skewed_amount_in_a_small_batch_is_not_taken_for_gone():
    rng = np.random.default_rng(0)

    def claims(rows, factor=3):
        big = rng.random(rows) < 0.25
        return pl.DataFrame({"big": big, "cost": rng.lognormal(0, 1.5, rows) * np.where(big, factor, 1)})

    findings = only(assay.discover(claims(5000), target="cost"))
    assert sum(status(findings, claims(120)) in ("gone", "weaker") for _ in range(150)) <= 5
    assert [status(findings, claims(30_000, factor)) for factor in (3, 1)] == ["holds", "gone"]


def test_repeated_customers_count_once(found):
    people = customers(4, 40, inside=0.15).with_row_index("who")
    visits = people.select(pl.all().repeat_by(100).explode()).with_columns(spend=pl.int_range(4000) / 7)
    row = assay.recheck(found, visits, group="who").rows.row(0, named=True)
    alone = assay.recheck(found, people).rows.row(0, named=True)
    assert row["status"] == alone["status"] == "untestable"
    assert row["effect_high"] == pytest.approx(alone["effect_high"], abs=0.03)


def test_a_reversal_needs_both_of_its_sides():
    def patients(seed, benefit, to_severe=0.85):
        rng = np.random.default_rng(seed)
        severe = rng.random(8000) < 0.5
        treated = rng.random(8000) < np.where(severe, to_severe, 1 - to_severe)
        cured = rng.random(8000) < np.where(severe, 0.25, 0.75) + benefit * treated
        return pl.DataFrame({"severe": severe, "treated": treated, "cured": cured})

    result = assay.discover(patients(0, 0.15), target="cured")
    findings = only(result, result.rows["kind"].to_list().index("reversal"))
    batch = patients(1, 0.15)
    row = assay.recheck(findings, batch).rows.row(0, named=True)
    design = np.column_stack([selected(batch, row["where"]), batch["severe"], np.ones(8000)])
    slope = np.linalg.lstsq(design, selected(batch, findings.findings[0].outcome.event.expr()))[0][0]
    assert (row["status"], row["within"], row["effect"]) == ("holds", "severe", pytest.approx(slope))
    assert status(findings, patients(2, 0)) == "gone"
    assert status(findings, patients(3, 0.15, to_severe=0.5)) == "gone"


def test_drifting_series_are_rechecked_by_their_steps():
    def walks(seed, coupling):
        rng = np.random.default_rng(seed)
        steps = rng.normal(size=(2, 1500))
        days = pl.date_range(datetime.date(2020, 1, 1), datetime.date(2030, 1, 1), eager=True).head(1500)
        return pl.DataFrame({"day": days, "a": steps[0].cumsum(), "b": (coupling * steps[0] + steps[1]).cumsum()})

    findings = only(assay.discover(walks(0, 1)))
    assert findings.findings[0].steps
    assert status(findings, walks(1, 1).sample(fraction=1, shuffle=True, seed=0)) == "holds"
    assert status(findings, walks(2, 0)) == "gone"
    with pytest.raises(assay.AssayError, match="no column 'day'"):
        assay.recheck(findings, walks(1, 1).drop("day"))


def shop(seed, tie=0.6):
    rng = np.random.default_rng(seed)
    flags = shoppers(rng, 6000)
    flags[:, 21] |= flags[:, 20] & (rng.random(6000) < tie)
    return flags


def order_lines(flags, shared_label=False):
    orders, items = np.nonzero(flags)
    names = [f"thing {20 if shared_label and item == 39 else item}" for item in items]
    return pl.DataFrame({"order": orders, "code": [f"c{item}" for item in items], "name": names})


def test_baskets_are_held_against_their_sizes():
    findings = assay.discover(as_lists(shop(0)))
    same = assay.recheck(findings, as_lists(shop(0))).rows
    for name in ("count", "rate", "base_rate"):
        assert same[name].to_list() == pytest.approx(findings.rows[name].to_list())
    # Large baskets still bring the two together, which must not pass for the tie.
    assert [status(findings, as_lists(shop(1, tie))) for tie in (0.6, 0)] == ["holds", "gone"]
    assert status(findings, pl.DataFrame(shop(1), schema=[f"item{n}" for n in range(40)])) == "holds"
    with pytest.raises(assay.AssayError, match="none of the findings' items"):
        assay.recheck(findings, [["tea", "milk"], ["tea"]] * 2000)


def test_order_lines_are_read_as_they_were():
    options = {"basket": "order", "item": "code", "label": "name", "without": ["c0", "c1"]}
    findings = assay.discover(order_lines(shop(0), shared_label=True), **options)
    assert "thing 20 (c20)" in findings.findings[0].about
    batch = order_lines(shop(1)).filter(pl.col("code") != "c1")
    result = assay.recheck(findings, batch)
    assert result.rows["status"][0] == "holds"
    assert "Left out thing 0." in result.notes
    with pytest.raises(assay.AssayError, match=r"no column 'name'.*read with --label name"):
        assay.recheck(findings, batch.drop("name"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename({"colour": "Colour"}), "no column 'colour' (it has 'Colour')"),
        (lambda frame: frame.with_columns(pl.col("colour").str.len_chars()), "held text and now holds numbers"),
        (lambda frame: frame.with_columns(pl.col("colour").str.to_uppercase()), "now spells 'red' as 'RED'"),
        (lambda frame: frame.with_columns(colour=None), "'colour' is empty"),
    ],
)
def test_a_changed_column_is_named(found, change, message):
    batch, first = change(customers(1)), found.findings[0]
    with pytest.raises(assay.AssayError) as error:
        assay.recheck(found, batch)
    assert message in str(error.value)
    member = assay.Condition(tuple(test for test in first.condition.tests if test.column == "member"))
    rows = assay.recheck(replace(found, findings=(first, replace(first, condition=member))), batch).rows
    assert rows["status"].to_list() == ["untestable", "weaker"]
    assert message in rows["reason"][0]


def test_a_recoded_outcome_or_a_new_kind_is_untestable(found):
    assert status(found, customers(1).with_columns(pl.col("left").replace("yes", "churned"))) == "untestable"
    novel = replace(found, findings=(replace(found.findings[0], kind="coincidence"),))
    assert "cannot measure" in assay.recheck(novel, customers(1)).rows["reason"][0]


def test_only_findings_can_be_rechecked():
    with pytest.raises(assay.AssayError, match="one of `itemsets`"):
        assay.recheck(assay.itemsets([["a", "b"], ["a"]]), [["a"]])
    nothing = assay.discover(customers(0, 300, inside=0.15), target="left")
    assert assay.recheck(nothing, customers(1), fail_on="gone").summary["failed"] is False


@pytest.mark.parametrize(
    ("inside", "flags", "exit_status"),
    [
        (0.15, [], 0),
        (0.15, ["--fail-on", "gone"], 1),
        (0.3, ["--fail-on", "gone"], 0),
        (0.3, ["--fail-on", "weaker"], 1),
    ],
)
def test_a_job_fails_after_the_result_is_told_and_saved(found, tmp_path, capsys, inside, flags, exit_status):
    saved, batch, out = (str(tmp_path / name) for name in ("found.json", "new.csv", "out.json"))
    found.save(saved)
    customers(1, 8000, inside).write_csv(batch)
    assert run(["recheck", saved, batch, "--out", out, *flags]) == exit_status
    assert ("GONE" if inside == 0.15 else "WEAKER") in capsys.readouterr().out
    assert json.loads((tmp_path / "out.json").read_text())["summary"]["failed"] == bool(exit_status)


def test_the_page_keeps_text_as_text(tmp_path):
    def marked_up(seed):
        return customers(seed).with_columns(pl.col("colour").replace("red", "<i>red"))

    result = assay.recheck(assay.discover(marked_up(0), target="left"), marked_up(1))
    result.save(tmp_path / "r.json")
    page = assay.load(tmp_path / "r.json")._repr_html_()
    assert "&lt;i&gt;red" in page and "<i>" not in page and "Half the original" in page


def test_a_season_does_not_keep_a_vanished_habit_alive():
    from discovery.basket_worlds import dates, drawn, lines, planted

    def orders(seed, share):
        rng = np.random.default_rng(seed)
        days = rng.integers(365, size=12_000)
        summer_only = np.ones((12_000, 40))
        summer_only[:, 20:22] = 4 * ((days > 150) & (days < 240))[:, None]
        return lines(planted(rng, drawn(rng, summer_only, 12_000), share=share), date=dates(days))

    found = assay.discover(orders(0, 0.4), basket="order", item="item", top=1)
    assert set(found.findings[0].about) == {"item20", "item21"}
    assert assay.recheck(found, orders(1, 0.4)).rows["status"].to_list() == ["holds"]
    assert assay.recheck(found, orders(2, 0)).rows["status"].to_list() == ["gone"]
