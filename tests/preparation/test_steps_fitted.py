"""The fitted steps, against scikit-learn, NumPy and figures worked out by hand."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn import decomposition, impute, metrics, preprocessing

import assay
from assay import AssayError


def numbers(seed, rows=300, gaps=0.0):
    random = np.random.default_rng(seed)
    values = random.gamma(2, 3, (rows, 4)) @ np.array([[1, 2, 0, 0], [0, 1, -3, 0], [1, 0, 1, 9], [0, 0, 1, 40]])
    values[random.random(values.shape) < gaps] = np.nan
    return values


def frame(values):
    return pl.DataFrame(values, schema=list("abcd"))


def column(values, **options):
    return assay.prepare({"x": values}, roles={"x": "number"}, **options).rows["x"].to_list()


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"normalise": "zscore"}, preprocessing.StandardScaler()),
        ({"normalise": "minmax"}, preprocessing.MinMaxScaler()),
        ({"normalise": "robust"}, preprocessing.RobustScaler()),
        ({"fill": "mean"}, impute.SimpleImputer(strategy="mean")),
        ({"fill": "median"}, impute.SimpleImputer(strategy="median")),
        ({"fill": "mode"}, impute.SimpleImputer(strategy="most_frequent")),
        ({"fill": "value:-1"}, impute.SimpleImputer(strategy="constant", fill_value=-1)),
        ({"fill": "mean", "mark_missing": True}, impute.SimpleImputer(add_indicator=True)),
    ],
)
def test_fitted_and_replayed_values_are_those_of_scikit_learn(options, peer):
    old, new = numbers(0, gaps=0.1).round(), 2 * numbers(1, gaps=0.1)
    fitted = assay.prepare(frame(old), **options)
    np.testing.assert_allclose(fitted.rows.to_numpy(), peer.fit_transform(old), atol=1e-12)
    np.testing.assert_allclose(
        assay.prepare(frame(new), replay=fitted).rows.to_numpy(), peer.transform(new), atol=1e-12
    )


@pytest.mark.parametrize("wanted", [2, 0.5, 0.9])
@pytest.mark.parametrize("scale", [True, False])
def test_components_are_those_of_scikit_learn(wanted, scale):
    old, new = numbers(0) + 1e6, numbers(1) + 1e6
    scaler = preprocessing.StandardScaler(with_std=scale).fit(old)
    peer = decomposition.PCA(wanted, svd_solver="full").fit(scaler.transform(old))
    fitted = assay.prepare(frame(old), pca=wanted, pca_scale=scale)
    replayed = assay.prepare(frame(new), replay=fitted).rows.to_numpy()
    np.testing.assert_allclose(replayed, peer.transform(scaler.transform(new)), atol=1e-6)
    np.testing.assert_allclose(fitted.tables["components"]["share"], peer.explained_variance_ratio_)
    np.testing.assert_allclose(fitted.tables["loadings"].drop("column").to_numpy().T, peer.components_, atol=1e-9)


def test_components_leave_the_target_and_kept_columns_and_tell_of_gaps():
    result = assay.prepare(frame(numbers(0, gaps=0.1)), pca=1, target="a", keep="b")
    assert result.rows.columns == ["a", "b", "PC1"]
    assert result.rows["PC1"].is_finite().all()
    assert any("counted as the column's mean" in note for note in result.notes)


def test_decimal_scaling_and_constants():
    assert column([-986, 917, 0], normalise="decimal") == [-0.986, 0.917, 0]
    assert column([1000, 5], normalise="decimal") == [0.1, 0.0005]
    assert column([0.1] * 7, normalise="zscore") == [0] * 7


def test_an_infinite_value_spoils_no_other():
    assert column([0, 5, 10, np.inf], normalise="minmax") == [0, 0.5, 1, np.inf]
    assert column([1, 3, None, np.inf], fill="mean") == [1, 3, 2, np.inf]


def test_clipping():
    values = np.append(np.random.default_rng(0).normal(size=200), [40, -30])
    first, third = np.percentile(values, [25, 75])
    for method, bounds in {
        "iqr": (first - 1.5 * (third - first), third + 1.5 * (third - first)),
        "sd:2": (values.mean() - 2 * values.std(), values.mean() + 2 * values.std()),
        "percentile:5": np.percentile(values, [5, 95]),
        "range:-1..": (-1, None),
    }.items():
        np.testing.assert_allclose(column(values, clip=method), values.clip(*bounds))
    assert column(pl.Series([1, 200], dtype=pl.UInt8), clip="range:-5..1.5") == [1, 1.5]
    assert column([1, 2, 3, 4, 5, 6, 7, 100], clip="iqr")[-1] == 11


def test_clipping_never_flattens_a_column_that_is_mostly_one_value():
    values = [0] * 20 + [5, 70]
    assert column(values, clip="iqr") == values


def test_smoothing_gives_the_textbook_figures():
    prices = [4, 8, 15, 21, 21, 24, 25, 28, 34, None]
    assert column(prices, smooth="mean:3") == [9, 9, 9, 22, 22, 22, 29, 29, 29, None]
    assert column(prices, smooth="median:3") == [8, 8, 8, 21, 21, 21, 28, 28, 28, None]
    assert column(prices, smooth="boundaries:3") == [4, 4, 15, 21, 21, 24, 25, 25, 34, None]


def test_filling_within_groups_and_by_column():
    data = {"pay": [10, 20, None, 100, None, None], "town": ["a", "a", "a", "b", "b", None], "y": [1.5, None] * 3}
    result = assay.prepare(data, fill=["mode", "pay=median:town"], target="y")
    assert result.rows.to_dict(as_series=False) == data | {"pay": [10, 20, 15, 100, 100, 20], "town": list("aaabba")}
    assert assay.prepare(data, fill="town=value:a=b").rows["town"][-1] == "a=b"
    new = assay.prepare({"pay": [None, None], "town": ["b", "z"]}, replay=result)
    assert new.rows["pay"].to_list() == [100, 20]
    with pytest.raises(AssayError, match="would write the target"):
        assay.prepare(data, fill="median:town", target="town")


def test_placeholders_and_spellings_come_before_filling():
    ages = [20 + n % 40 for n in range(90)]
    data = {"age": ages + [-999] * 10, "city": ["New York"] * 60 + ["new york"] * 5 + ["Oslo"] * 30 + ["unknown"] * 5}
    result = assay.prepare(data, fill="median", merge_spellings=True, placeholders=True)
    assert result.rows["age"].to_list() == ages + [np.median(ages)] * 10
    assert dict(result.rows["city"].value_counts().rows()) == {"New York": 70, "Oslo": 30}
    new = assay.prepare({"age": [-999, 30], "city": ["OSLO", "Rome"]}, replay=result)
    assert new.rows.rows() == [(np.median(ages), "Oslo"), (30, "Rome")]
    assert any("city ('Rome'; 1 row)" in note for note in new.notes)
    assert any("-999 in age" in note for note in assay.prepare(data, normalise="zscore").notes)


def test_a_placeholder_date_is_replayed():
    days = [date(2024, 1, 1 + n) for n in range(20)]
    fitted = assay.prepare({"born": [*days, date(1900, 1, 1)]}, placeholders=True)
    assert assay.prepare({"born": [date(1900, 1, 1), days[0]]}, replay=fitted).rows["born"].to_list() == [None, days[0]]


def test_derived_columns():
    data = {"a": pl.Series([200, 1, 0], dtype=pl.UInt8), "b c": [2, 0, 0], "day": [date(2024, 1, n) for n in (1, 2, 3)]}
    formulas = {
        "twice": "a + a",
        "third": "a / 3.0",
        "ratio": 'twice / "b c"',
        "big": "a >= 1",
        "age": "'2024-01-31' - day",
        "text": "CASE WHEN a = 0 THEN 'max(1.5)' END",
    }
    rows = assay.prepare(data, derive=formulas).rows.select(*formulas).rows()
    assert rows == [
        (400, pytest.approx(200 / 3, abs=1e-12), 200, True, 30, None),
        (2, pytest.approx(1 / 3, abs=1e-12), None, True, 29, None),
        (0, 0, None, False, 28, "max(1.5)"),
    ]


@pytest.mark.parametrize(
    "sql", ["a - avg(a)", "lag(a) OVER (ORDER BY a)", "count(*)", "(SELECT 1)", "a; a", "nope + 1", "a +", "upper(a)"]
)
def test_only_expressions_over_one_row_are_derived(sql):
    with pytest.raises(AssayError) as refusal:
        assay.prepare({"a": [1.5, 2]}, derive={"b": sql})
    assert "--where" not in str(refusal.value)


def test_a_column_derived_from_the_target_is_pointed_out():
    notes = assay.prepare(frame(numbers(0)), derive={"e": "a * 2"}, target="a").notes
    assert any("e is derived from the target" in note for note in notes)


def test_rolling_up(tmp_path):
    (path := tmp_path / "places.csv").write_text("city,country,region\nOslo,NO,North\nLund,SE,North\nRome,IT,South\n")
    data = {
        "place": ["Oslo", "Lund", "Lima", None],
        "day": [date(2024, 12, 30), date(2024, 2, 1), None, date(2023, 7, 1)],
    }
    assert assay.prepare(data, hierarchy={"place": path}).rows["place"].to_list() == ["NO", "SE", "Lima", None]
    result = assay.prepare(data, hierarchy={"place": path}, roll_up=["place=region", "day=quarter"])
    assert result.rows.rows() == [("North", "2024-Q4"), ("North", "2024-Q1"), ("Lima", None), (None, "2023-Q3")]
    assert any("lacks 'Lima'" in note for note in result.notes)
    assert assay.prepare(data, roll_up="day=week").rows["day"][0] == "2025-W01"
    assert assay.prepare(path, hierarchy={"city": "country,region"}).rows["city"].to_list() == ["NO", "SE", "IT"]
    path.unlink()
    assert assay.prepare({"place": ["Rome"], "day": [date(2020, 4, 1)]}, replay=result).rows.row(0) == (
        "South",
        "2020-Q2",
    )


def labelled(rows=4000):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, rows)
    strong = y + random.normal(0, 0.6, rows)
    return {
        "noise": random.normal(size=rows),
        "many": [f"k{n}" for n in random.integers(0, 200, rows)],
        "weak": np.where(random.random(rows) < 0.65, y, 1 - y).astype(str),
        "strong": strong,
        "copy": strong + random.normal(0, 0.15, rows),
        "y": y,
    }


def test_the_gain_is_mutual_information_less_chance():
    data = labelled()
    deciles = np.argsort(np.argsort(data["strong"])) // 400
    ranking = assay.prepare(data, target="y", rank="gain-ratio").tables["ranking"]
    for name, codes, levels in (("strong", deciles, 10), ("weak", data["weak"], 2)):
        nats = metrics.mutual_info_score(codes, data["y"]) - (levels - 1) / (2 * 4000)
        row = ranking.filter(column=name).row(0, named=True)
        assert row["gain"] == pytest.approx(nats / np.log(2))
        assert row["score"] == pytest.approx(nats / metrics.mutual_info_score(codes, codes))


def test_selection_is_fooled_neither_by_many_categories_nor_with_mrmr_by_a_copy():
    assert assay.prepare(labelled(), target="y", select=3).rows.columns == ["weak", "strong", "copy", "y"]
    assert assay.prepare(labelled(), target="y", select=2, rank="mrmr").rows.columns == ["weak", "strong", "y"]
    assert assay.prepare(labelled(), target="strong", select=1, keep="noise").rows.columns == [
        "noise",
        "strong",
        "copy",
    ]
