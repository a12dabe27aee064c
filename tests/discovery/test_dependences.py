import numpy as np
import polars as pl
import pytest
from discovery.made_up import abouts, noise, selected

import assay


@pytest.mark.parametrize("rows", [2000, 14_000])
def test_a_chain_gives_its_links_and_not_their_consequence(rows):
    rng = np.random.default_rng(0)
    rain = rng.normal(size=rows)
    mud = rain + rng.normal(size=rows) * 1.5
    frame = noise(rng, rows).with_columns(rain=rain, mud=mud, boots=mud + rng.normal(size=rows) * 2 > 0)
    result = assay.discover(frame)
    assert sorted(map(sorted, abouts(result))) == [["boots", "mud"], ["mud", "rain"]]
    assert result.tables["explained_away"]["reason"].to_list() == ["rain adds nothing about boots once mud is known."]
    assert result.rows["count"].to_list() == [selected(frame, where).sum() for where in result.rows["where"]]


def test_columns_that_move_together_are_one_finding():
    rng = np.random.default_rng(0)
    size = rng.normal(size=2000)
    frame = noise(rng, 2000).with_columns(**{name: size + rng.normal(size=2000) * 0.4 for name in "abcd"})
    assert abouts(assay.discover(frame)) == [set("abcd")]


def test_a_dependence_with_no_correlation():
    rng = np.random.default_rng(0)
    frame = noise(rng, 2000).with_columns(risk=(pl.col("age") - 48.5).abs() + rng.normal(size=2000) * 10)
    assert abouts(assay.discover(frame)) == [{"age", "risk"}]


def test_being_missing_can_depend_on_another_column():
    rng = np.random.default_rng(0)
    frame = noise(rng, 2000).with_columns(rating=pl.when(pl.col("member") | (rng.random(2000) < 0.5)).then("rating"))
    assert abouts(assay.discover(frame)) == [{"member", "rating"}]


def test_a_blank_that_follows_from_another_column_is_a_note():
    years = np.random.default_rng(0).integers(1, 4, 90)
    frame = pl.DataFrame({"years": years, "rise": np.where(years > 1, np.random.default_rng(1).random(90), np.nan)})
    result = assay.discover(frame)
    assert result.rows.is_empty()
    assert "Where years is 1, rise is always missing." in result.notes
