"""Seasons, shops, customers, copies and one-hot columns make no findings, and hide no real habit."""

import pickle

import numpy as np
import polars as pl
import pytest
from discovery.basket_worlds import (
    BASKETS,
    WORLDS,
    dates,
    drawn,
    kinds,
    lines,
    planted,
    regulars,
    seasons,
    seasons_and_shops,
    shops,
)
from discovery.made_up import abouts

import assay
from assay.core.errors import AssayError

HABIT = {"item20", "item21"}


def discover(frame, **options):
    return assay.discover(frame, basket="order", item="item", **options)


def world_lines(world, seed=0):
    flags, columns = world(np.random.default_rng(seed))
    return lines(flags, **columns)


@pytest.mark.parametrize("world", WORLDS)
def test_the_setting_alone_makes_no_finding_and_what_it_explains_is_listed(world):
    results = [discover(world_lines(world, seed)) for seed in range(5)]
    assert sum(len(result) > 0 for result in results) <= 1
    assert all(len(result.tables["explained_away"]) for result in results)


@pytest.mark.parametrize("world", WORLDS)
def test_a_habit_is_found_in_every_setting(world):
    rng = np.random.default_rng(1)
    flags, columns = world(rng)
    assert HABIT in abouts(discover(lines(planted(rng, flags, share=0.6), **columns)))


@pytest.mark.parametrize(("world", "column"), [(seasons, "date"), (shops, "store"), (regulars, "customer_id")])
def test_the_reason_names_the_column_and_ignoring_it_brings_the_findings_back(world, column):
    frame = world_lines(world)
    assert column in discover(frame).tables["explained_away"]["reason"][0]
    assert len(discover(frame, ignore=column)) > 0


@pytest.mark.parametrize(("world", "option"), [(seasons, "time"), (shops, "shop"), (regulars, "group")])
def test_a_column_that_does_not_look_the_part_can_be_named(world, option):
    frame = world_lines(world)
    frame = frame.select("order", "item", x=frame.to_series(2).rank("dense"))
    assert len(discover(frame)) > 0
    assert len(discover(frame, **{option: "x"})) == 0


def test_the_expected_count_is_that_within_the_shops():
    rng = np.random.default_rng(0)
    large = np.arange(BASKETS) % 2 == 0
    factors = np.where(large[:, None] & np.isin(np.arange(40), [20, 21]), 6, 1)
    flags = planted(rng, drawn(rng, factors))
    frame = lines(flags, store=np.where(large, "large", "small"))

    def expected(rows):
        (found,) = (f for f in discover(rows).findings if set(f.about) == HABIT)
        return found.base_rate * found.estimates[0].rows

    each = sum(expected(frame.filter(store=store)) for store in ("large", "small"))
    assert expected(frame) == pytest.approx(each, rel=0.01)
    assert expected(frame.drop("store")) < 0.9 * each


def test_a_file_a_filter_and_baskets_read_earlier_all_keep_their_lines(tmp_path):
    rng = np.random.default_rng(0)
    flags, columns = seasons_and_shops(rng)
    frame = lines(planted(rng, flags), **columns).sample(fraction=1, shuffle=True, seed=0)
    frame.write_csv(path := tmp_path / "orders.csv")
    wanted = discover(frame.filter(pl.col("store") != "S0")).rows
    assert set(wanted["about"][0]) == HABIT
    assert discover(path, where="store <> 'S0'").rows.equals(wanted)
    baskets = pickle.loads(pickle.dumps(assay.read(path, basket="order", item="item", where="store <> 'S0'")))
    assert assay.discover(baskets, time="date", threads=1).rows.equals(wanted)
    assert abouts(assay.discover(baskets, where="\"order\" < '3'"))[:1] == [HABIT]


def test_a_guest_account_is_no_customer():
    rng = np.random.default_rng(0)
    customer = np.where(rng.random(BASKETS) < 0.6, 0, rng.integers(1, 800, BASKETS))
    assert abouts(discover(lines(planted(rng, drawn(rng)), customer=customer))) == [HABIT]


def test_a_bundle_that_is_often_bought_alone_is_no_copy():
    flags = drawn(np.random.default_rng(0))
    flags[:30] = False
    flags[:30, 30:34] = flags[20:25, 0] = flags[25:30, 1] = True
    assert abouts(discover(lines(flags)))[0] == {"item30", "item31", "item32", "item33"}


def test_postage_is_no_product_unless_it_is_kept():
    rng = np.random.default_rng(0)
    frame = lines(planted(rng, drawn(rng))).with_columns(pl.col("item").replace("item21", "POSTAGE"))
    result = discover(frame)
    assert not len(result)
    assert any("POSTAGE" in note for note in result.notes)
    assert abouts(discover(frame, keep="POSTAGE")) == [{"item20", "POSTAGE"}]


def flag_table(flags):
    return pl.DataFrame({f"item{item}": flags[:, item] for item in range(flags.shape[1])})


def one_hot(rng, rows, names):
    picks = rng.integers(len(names), size=rows)
    return pl.DataFrame({name: picks == at for at, name in enumerate(names)})


def test_one_hot_columns_are_one_note_and_their_real_links_are_found():
    rng = np.random.default_rng(0)
    parts = [["sex_f", "sex_m"], ["north", "south", "east"], ["plan=a", "plan=b", "plan=c", "plan=d"]]
    marks = pl.concat([one_hot(rng, BASKETS, names) for names in parts], how="horizontal").drop("plan=d")
    assert assay.discover(marks).rows.is_empty()
    flags = drawn(rng)
    flags[:, 9] |= marks["sex_f"].to_numpy() & (rng.random(BASKETS) < 0.2)
    result = assay.discover(flag_table(flags).hstack(marks))
    assert kinds(result) == [("together", {"item9", "sex_f"})]
    (note,) = (note for note in result.notes if "by definition" in note)
    assert all(name in note for name in ("sex_m", "north", "plan=c"))


def test_named_columns_of_a_table_of_flags_are_context():
    flags, columns = regulars(np.random.default_rng(0))
    table = flag_table(flags).with_columns(who=pl.Series(columns["customer_id"]), day=dates(np.arange(BASKETS) // 20))
    result = assay.discover(table, group="who", time="day")
    assert result.summary["items"] == 40
    assert not len(result)
    assert len(result.tables["explained_away"])
    assert assay.discover(table, group="who", time="day", form="baskets").summary["items"] == 40


def test_one_other_column_among_many_flags_does_not_make_a_table():
    flags = drawn(np.random.default_rng(0))
    result = assay.discover(flag_table(flags).with_columns(total=np.where(flags.sum(1) > 4, "high", "low")))
    assert result.rows.is_empty()
    assert any("total" in note and "--form table" in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "nobody"}, "nobody"),
        ({"group": "price"}, "one value a basket"),
        ({"by": "price"}, "one value a basket"),
        ({"by": "order", "roles": {"order": "id"}}, "a few groups"),
        ({"by": "date"}, "holds dates"),
        ({"time": "store"}, "dates or numbers"),
        ({"worth": "store"}, "column of numbers"),
        ({"keep": "store"}, "item"),
        ({"taxonomy": "store"}, "no category of the items"),
        ({"taxonomy": "missing.csv"}, "no file"),
        ({"taxonomy": {"tea": "drinks"}}, "None of the items"),
        ({"target": "store"}, "baskets"),
    ],
)
def test_an_option_that_does_not_fit_the_lines_is_refused(options, message):
    frame = world_lines(seasons_and_shops).with_columns(price=pl.col("item").rank("dense"))
    with pytest.raises(AssayError, match=message):
        discover(frame, **options)


@pytest.mark.parametrize("option", ["group", "time", "shop", "by", "worth", "taxonomy"])
def test_baskets_without_columns_refuse_the_options_that_need_one(option):
    for source in ("sample:shop", assay.read("sample:shop")):
        with pytest.raises(AssayError, match=r"column|order lines"):
            assay.discover(source, **{option: "x"})


@pytest.mark.parametrize("options", [{"rare": True}, {"by": "play"}, {"shop": "play"}, {"taxonomy": "play"}])
def test_a_table_refuses_the_options_of_baskets(options):
    with pytest.raises(AssayError, match="needs baskets"):
        assay.discover("sample:weather", **options)


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_few_lines_and_blank_context_do_no_harm(size):
    frame = world_lines(seasons_and_shops).head(size).with_columns(customer=None, price=1.0)
    frame = frame.with_columns(date=pl.when(pl.col("order") % 3 > 0).then("date"))
    assert discover(frame, rare=True, worth="price", group="customer").rows.is_empty()
