from collections import Counter
from itertools import chain

import numpy as np
import polars as pl
import pytest
from discovery.made_up import as_lists, shoppers

import assay
from assay.verbs import VERBS


def shop(seed, baskets=5000):
    """Items 20 to 29 each bring the item ten above them."""
    rng = np.random.default_rng(seed)
    flags = shoppers(rng, baskets)
    flags[:, 30:] |= flags[:, 20:30] & (rng.random((baskets, 10)) < 0.8)
    return [items for items in as_lists(flags) if items]


def order_lines(baskets, customers=400):
    lines = [(order, f"c{order % customers}", item) for order, items in enumerate(baskets) for item in items]
    return pl.DataFrame(lines, schema=["order", "customer", "item"], orient="row")


def best_chances(rules, sales, held, most):
    chances = {item: count / len(sales) for item, count in Counter(chain(*sales)).items()}
    for needs, (gives,), confidence in rules:
        if set(needs) <= held:
            chances[gives] = max(chances[gives], confidence)
    return sorted((chance for item, chance in chances.items() if item not in held), reverse=True)[:most]


def test_each_basket_gets_its_likeliest_additions():
    baskets = shop(0)
    mined = assay.rules(baskets, min_count=15, min_confidence=0.25)
    rules = mined.rows.select("antecedent", "consequent", "confidence").rows()
    rows = assay.explain(mined, baskets, suggest=4).rows
    for row in [1, 64, 65, 2048, 2049, len(baskets), *range(100, 115)]:
        own, held = rows.filter(pl.col("row") == row), set(baskets[row - 1])
        assert own["confidence"].to_list() == pytest.approx(best_chances(rules, baskets, held, 4))
        assert own["item"].is_unique().all() and held.isdisjoint(own["item"])
        for item, number, because in own.filter(basis="rule").select("item", "rule", "because").rows():
            assert rules[number - 1][:2] == (because, [item]) and set(because) <= held
    assert set(rows["basis"]) == {"rule", "best-seller"}
    assert rows.equals(assay.explain(mined, baskets, suggest=4, threads=1).rows)


@pytest.mark.parametrize("mine", [assay.rules, assay.discover])
def test_real_ties_beat_best_sellers(mine):
    baskets = shop(1)
    summary = assay.explain(mine(baskets), baskets, suggest=2).summary
    assert summary["hit_rate"] > summary["baseline_hit_rate"] + 0.05
    assert "a clear gain" in summary["headline"]


def test_rules_that_only_memorise_get_no_credit():
    rng = np.random.default_rng(0)
    baskets = [[f"item{n}" for n in rng.choice(300, 4, replace=False)] for _ in range(1500)]
    summary = assay.explain(assay.rules(baskets, min_count=1), baskets, suggest=3).summary
    assert summary["hit_rate"] < 0.04  # on the orders that they came from, these rules are always right
    assert "no clear difference" in summary["headline"]


def test_the_hit_rate_is_that_of_the_orders_which_mining_never_saw(monkeypatch):
    """Each order holds one of five pairs, so the hidden item is the partner of the one that is shown."""
    pairs = np.random.default_rng(0).choice(5, 2000, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    lines = order_lines([[f"left{pair}", f"right{pair}"] for pair in pairs])
    mined, calls = assay.rules(lines, basket="order", item="item", min_count=100, max_size=2), []

    def spy(baskets, **settings):
        calls.append((set(baskets.keys.cast(int)), settings))
        return assay.rules(baskets, **settings)

    spy.__wrapped__ = assay.rules
    monkeypatch.setitem(VERBS, "rules", spy)
    summary = assay.explain(mined, lines, suggest=2).summary
    ((training, settings),) = calls
    held_out = np.delete(pairs, sorted(training))
    assert settings == {"seed": 0, "max_size": 2, "min_count": round(100 * len(training) / 2000)}
    assert (summary["held_out"], summary["hit_rate"]) == (len(held_out), 1)
    assert summary["baseline_hit_rate"] == pytest.approx((held_out == 0).mean())


def test_customers_get_what_they_never_bought():
    lines = order_lines(shop(2), customers=1500)
    mined = assay.rules(lines, basket="order", item="item")
    result = assay.explain(mined, lines, suggest=3, group="customer")
    assert result.rows["id"].n_unique() == 1500
    assert result.rows.join(lines, left_on=["id", "item"], right_on=["customer", "item"]).is_empty()
    assert 0 < result.summary["held_out"] < 0.25 * lines["order"].n_unique()


def test_a_customer_is_judged_on_the_last_order():
    firsts, lasts = [["tent"]] * 100, [["pegs"]] * 100
    lines = order_lines(firsts + lasts, customers=100)
    walk_ins = order_lines([["tent", "pegs"]] * 150 + [["milk"]] * 200)
    lines = pl.concat([lines, walk_ins.with_columns(pl.col("order") + 200, customer=pl.lit(None, pl.String))])
    result = assay.explain(assay.rules(lines, basket="order", item="item"), lines, suggest=1, group="customer")
    assert [result.summary[name] for name in ("held_out", "hit_rate", "baseline_hit_rate")] == [100, 1, 0]
    assert "350 baskets with no customer" in " ".join(result.notes)


def test_a_few_carts_get_suggestions_and_no_hit_rate():
    result = assay.explain(assay.rules(shop(3)), [["item20"], ["item0", "item21"]], suggest=1)
    assert result.rows["item"].to_list() == ["item30", "item31"]
    assert result.summary["hit_rate"] is None and "not measured" in result.notes[-1]


def test_what_is_avoided_or_dropped_is_not_offered():
    flags = shoppers(np.random.default_rng(4), 8000)
    flags[:, 0] &= ~flags[:, 5]
    baskets = [items for items in as_lists(flags) if items]
    rows = assay.explain(assay.discover(baskets), baskets, suggest=2).rows
    offered = [set(rows.filter(row=baskets.index([item]) + 1)["item"]) for item in ("item5", "item6")]
    assert offered == [{"item1", "item2"}, {"item0", "item1"}]
    assert "item30" not in assay.explain(assay.rules(shop(3)), shop(3), suggest=3, without="item30").rows["item"]
