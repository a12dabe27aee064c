import math

import numpy as np
import polars as pl
import pytest
from discovery.made_up import abouts, as_lists, selected, shoppers

import assay


def with_habits(rng):
    flags = shoppers(rng)
    flags[:, 21] |= flags[:, 20] & (rng.random(len(flags)) < 0.5)
    flags[rng.random(len(flags)) < 0.02, 30:33] = True
    flags[:, 1] &= ~flags[:, 2]
    return flags


def test_large_baskets_alone_make_no_finding():
    assert sum(len(assay.discover(as_lists(shoppers(np.random.default_rng(seed))))) > 0 for seed in range(30)) <= 3


def test_a_pair_a_trio_and_an_avoidance_are_each_told_once():
    lists = as_lists(with_habits(np.random.default_rng(0)))
    result = assay.discover(lists)
    assert abouts(result) == [{"item30", "item31", "item32"}, {"item20", "item21"}, {"item1", "item2"}]
    assert result.rows["kind"].to_list() == ["together", "together", "apart"]
    frame = assay.read(lists).frame
    for row in result.rows.to_dicts():
        assert row["count"] == sum(set(row["about"]) <= set(basket) for basket in lists)
        assert row["where"] is None if row["count"] == 0 else selected(frame, row["where"]).sum() == row["count"]
        assert not row["low"] <= row["base_rate"] <= row["high"]


def test_sets_are_ranked_by_their_poisson_deviance():
    _, pair, _ = assay.discover(as_lists(with_habits(np.random.default_rng(0)))).findings
    expected = pair.base_rate * pair.estimates[0].rows
    assert pair.score == pytest.approx(pair.count * math.log(pair.count / expected) - pair.count + expected)


def test_a_table_of_flags_is_read_as_baskets_and_says_so():
    flags = with_habits(np.random.default_rng(0))
    frame = pl.DataFrame({f"item{item}": flags[:, item].astype(int) for item in range(flags.shape[1])})
    result = assay.discover(frame)
    assert result.rows["text"].to_list() == assay.discover(as_lists(flags)).rows["text"].to_list()
    assert selected(frame, result.rows["where"][0]).sum() == result.rows["count"][0]
    assert any("--form table" in note for note in result.notes)
    assert set(assay.discover(frame, form="table").rows["kind"]) == {"dependence"}


def test_top_keeps_the_best_and_lists_the_rest_apart():
    result = assay.discover(as_lists(with_habits(np.random.default_rng(0))), top=1)
    assert abouts(result) == [{"item30", "item31", "item32"}]
    assert len(result.tables["more_findings"]) == 2


@pytest.mark.parametrize("baskets", [[["a"]], [["a", "b"]] * 3, [["a"], ["b"], []], [list("abcdefgh")] * 200])
def test_baskets_without_variety_give_nothing(baskets):
    assert assay.discover(baskets).rows.is_empty()


def test_too_few_baskets_show_their_patterns_as_untested():
    result = assay.discover([["tea", "jam"]] * 3 + [["salt", "egg"], ["egg", "oil"], ["oil"]])
    assert result.rows.is_empty()
    assert set(result.tables["untested"]["about"][0]) == {"tea", "jam"}
