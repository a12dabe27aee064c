from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from models import tree_twin
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import assay
from assay import AssayError
from assay.core.table import Table
from assay.core.threads import using_threads
from assay.models.binning import Bins
from assay.models.estimators import Classifier, Regressor
from assay.models.examples import Examples
from assay.models.trees import splits
from assay.models.trees.one_rule import OneRule
from assay.models.trees.tree import Tree, grow_tree


def examples_of(y, **columns):
    frame = pl.DataFrame(columns | {"y": y}).fill_nan(None)
    roles = {
        name: "number" if dtype.is_numeric() else "date" if dtype == pl.Date else "category"
        for name, dtype in frame.schema.items()
    }
    return Examples.of(Table(frame, roles), "y", list(columns))


def leaves(tree):
    return dict(tree.rows().filter("leaf").select("condition", "prediction").rows())


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(("measure", "classes"), [("gain", 2), ("gain", 4), ("gini", 2), ("gini", 3), ("variance", 0)])
def test_a_split_is_the_best_of_all(measure, classes, ordered):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        values = [None if value == 6 else int(value) for value in rng.integers(0, 6 + seed % 2, 40)]
        y = rng.choice(list("abcd")[:classes], 40) if classes else rng.normal(size=40)
        min_leaf = 1 + seed if ordered or classes > 2 else 1
        examples = examples_of(y, x=pl.Series(values).cast(pl.Int64 if ordered else pl.String))
        tree = grow_tree(examples, 1, min_leaf, measure if classes else None, pruning=0)
        taken = tree.nodes[1].branch.takes(examples.x[:, 0])
        found = tree_twin.gain([y[taken].tolist(), y[~taken].tolist()], measure)
        assert found == pytest.approx(tree_twin.best_gain(values, y.tolist(), measure, ordered, min_leaf))
        assert [node.count for node in tree.nodes] == [40, taken.sum(), 40 - taken.sum()]


def test_many_categories_are_parted_by_sets_of_classes():
    codes = np.arange(1200) % 24
    tree = grow_tree(examples_of((codes % 4).astype(str), x=codes.astype(str)), 1, criterion="gain")
    assert tree.rows()["count"].to_list() == [1200, 600, 600]
    assert tree.rows()["probability"][1:].to_list() == pytest.approx([0.5, 0.5], abs=0.001)


def test_histograms_of_batches_add_up():
    rng = np.random.default_rng(0)
    codes, y, rows = rng.integers(0, 9, 100, np.uint8), rng.normal(size=100), np.arange(100, dtype=np.uint32)
    halves = np.zeros((2, splits.CODES, 3))
    splits.count(halves[0], codes, rows[:30], y[:30], splits.VARIANCE)
    splits.count(halves[1], codes, rows[30:], y[30:], splits.VARIANCE)
    assert pytest.approx(np.array([np.bincount(codes, y**n, splits.CODES) for n in range(3)])) == halves.sum(axis=0).T


@pytest.mark.parametrize("criterion", ["gain", "gain-ratio"])
def test_the_weather_table_gives_the_tree_in_the_books(criterion):
    table = assay.read("sample:weather")
    tree = grow_tree(Examples.of(table, "play", table.frame.columns[:-1]), criterion=criterion, textbook=True)
    assert leaves(tree) == {
        "outlook is overcast": "yes",
        "outlook is rainy and windy is no": "yes",
        "outlook is rainy and windy is yes": "no",
        "outlook is sunny and humidity is high": "no",
        "outlook is sunny and humidity is normal": "yes",
    }


@pytest.mark.parametrize("criterion", ["gain", "gain-ratio"])
@pytest.mark.parametrize("seed", range(4))
def test_textbook_trees_are_those_of_id3(criterion, seed):
    rng = np.random.default_rng(seed)
    *columns, y = (rng.choice(list("abcde")[:size], 150).tolist() for size in (2, 3, 5, 4, 3))
    examples = examples_of(y, **{str(place): column for place, column in enumerate(columns)})
    found = grow_tree(examples, criterion=criterion, textbook=True).rows().filter("leaf")
    wanted = tree_twin.id3(list(zip(*columns, y, strict=True)), ratio=criterion == "gain-ratio")
    assert {frozenset(words.split(" and ")): count for words, count in found.select("condition", "count").rows()} == {
        frozenset(f"{place} is {value}" for place, value in path): count for path, count in wanted.items()
    }


def test_unpruned_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 100, (400, 3)), rng.normal(size=400)
    tree = Regressor(max_depth=4, min_leaf=5, textbook=True).fit(x, y)
    assert tree.predict(x) == pytest.approx(DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(x, y).predict(x))


def test_categories_need_no_dummy_coding():
    colours = ["blue", "green", "red", "white"] * 5
    tree = grow_tree(examples_of(["yes", "no"] * 10, colour=colours), max_depth=1)
    assert leaves(tree) == {"colour is blue or red": "yes", "colour is green or white": "no"}


def test_one_threshold_is_one_cut():
    x = np.arange(1, 101)
    assert leaves(grow_tree(examples_of(x > 40, x=x))) == {"x is up to 40": False, "x is over 40": True}


def test_three_classes_get_three_leaves():
    tree = grow_tree(examples_of(["stop", "wait", "go"] * 10, light=["red", "amber", "green"] * 10))
    assert leaves(tree) == {"light is red": "stop", "light is amber": "wait", "light is green": "go"}


@pytest.mark.parametrize(
    ("x", "last", "words"),
    [
        (np.repeat(np.arange(100_001, 100_009) / 100_000, 5), 1.00004, "1.00004"),
        (np.repeat([0.11, 0.12, 0.93, 0.97], 9), 0.12, "0.5"),
        (np.random.default_rng(0).uniform(0, 1000, 60_000), 250, "250"),
        (np.arange(40) + 1_700_000_000, 1_700_000_012, "1,700,000,012"),
    ],
)
def test_cuts_are_round_and_exact(x, last, words):
    assert leaves(grow_tree(examples_of(x > last, x=x))) == {f"x is up to {words}": False, f"x is over {words}": True}


def test_a_cut_between_dates_prefers_the_start_of_a_month():
    days = [date(2023, month, 1) + timedelta(day) for month in (1, 4) for day in range(20)]
    assert leaves(grow_tree(examples_of([day.month > 1 for day in days], day=days))) == {
        "day is before 2023-03-01": False,
        "day is from 2023-03-01": True,
    }


@pytest.mark.parametrize("seed", range(8))
def test_codes_lie_between_their_cuts(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy(200 if seed % 2 else 3000) * 10.0 ** rng.integers(-300, 300)
    x[:6] = np.nan, np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324
    examples = examples_of(x > 0, x=x)
    bins = Bins.of(examples)
    (cuts,), (codes,) = bins.cuts, bins.encode(examples.x)
    assert 150 < len(cuts) <= 254 and (cuts[1:] > cuts[:-1]).all()
    assert codes.tolist() == [len(cuts) + 1, *((cuts < value).sum() for value in x[1:])]


def test_missing_values_go_where_they_belong():
    x = np.tile([1.0, 2, 3, 4, np.nan], 10)
    assert leaves(grow_tree(examples_of(~(x > 1), x=x))) == {"x is up to 1 or missing": True, "x is over 1": False}
    assert leaves(grow_tree(examples_of(np.isnan(x), x=x))) == {"x is filled in": False, "x is missing": True}


def test_noise_gives_a_single_leaf():
    rng = np.random.default_rng(0)
    targets = (
        lambda: rng.choice(["a", "b"], 300),
        lambda: rng.choice(list("abcde"), 300),
        lambda: rng.random(300) < 0.03,
        lambda: rng.normal(size=300),
        lambda: rng.lognormal(0, 2, 300),
    )
    columns = {f"x{i}": rng.random(300) for i in range(6)}
    columns |= {f"c{size}": rng.integers(0, size, 300).astype(str) for size in (2, 3, 4, 40)}
    sizes = [grow_tree(examples_of(target(), **columns)).size for target in targets for _ in range(20)]
    assert sizes.count(1) >= 93


def test_finds_a_planted_pattern_among_noise_and_nothing_more():
    rng = np.random.default_rng(1)
    columns = {f"x{i}": rng.integers(0, 10, 4000) for i in range(12)}
    inside = (columns["x3"] > 5) & (columns["x7"] <= 2)
    tree = grow_tree(examples_of(rng.random(4000) < np.where(inside, 0.8, 0.2), **columns))
    (found,) = (words for words, prediction in leaves(tree).items() if prediction)
    assert (tree.size, set(found.split(" and "))) == (3, {"x3 is over 5", "x7 is up to 2"})


def test_one_real_column_does_not_let_a_hundred_useless_ones_in():
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.random(1000) for i in range(100)}
    high = columns["x9"] > 0.5
    for y in (rng.random(1000) < np.where(high, 0.8, 0.2), rng.normal(2.0 * high)):
        tree = grow_tree(examples_of(y, **columns))
        assert tree.size <= 4 and tree.nodes[1].branch.feature == 9


def test_a_rare_class_gets_probabilities_though_no_leaf_predicts_it():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, 20_000)
    tree = grow_tree(examples_of(rng.random(20_000) < np.where(x >= 95, 0.15, 0.003), x=x))
    assert tree.scores(np.array([[10.0], [99]]))[:, 1] == pytest.approx([0.003, 0.15], rel=0.25)


def test_more_pruning_gives_fewer_leaves():
    frame = tree_twin.mixed_table(0, 800)
    for target in ("grade", "score"):
        examples = examples_of(frame[target], **frame.drop("grade", "score").to_dict())
        sizes = [grow_tree(examples, pruning=pruning).size for pruning in (1000, *Tree.complexity[1])]
        assert sizes == sorted(sizes) and sizes[0] == 1 and sizes[-1] > 100


@pytest.mark.parametrize(("offset", "step"), [(0, 3), (1e12, 1), (0, 1e200), (0, 1e-200)])
def test_steps_without_noise_are_met_exactly(offset, step):
    x = np.arange(90)
    examples = examples_of(offset + step * (x // 30), x=x)
    tree = grow_tree(examples)
    assert tree.size == 3
    assert tree.scores(examples.x)[:, 0] - offset == pytest.approx(step * (x // 30), rel=1e-9, abs=step * 1e-9)


@pytest.mark.parametrize(
    ("ours", "peer", "load"),
    [(Classifier, DecisionTreeClassifier, load_wine), (Regressor, DecisionTreeRegressor, load_diabetes)],
)
def test_keeps_up_with_a_tuned_peer(ours, peer, load):
    x, y = load(return_X_y=True)
    tuned = GridSearchCV(peer(random_state=0), {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 10]}, cv=3)
    found, wanted = (cross_val_score(one, x, y, cv=KFold(shuffle=True, random_state=0)) for one in (ours(), tuned))
    assert found.mean() > wanted.mean() - 0.02


def test_is_the_same_at_any_thread_count():
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=60_000) for i in range(20)}
    examples = examples_of(columns["x0"] * columns["x19"] + rng.normal(size=60_000), **columns)
    trees = []
    for threads in (1, 3):
        with using_threads(threads):
            trees.append(grow_tree(examples, max_depth=4))
    assert trees[0].nodes == trees[1].nodes and trees[0].size > 4


@pytest.mark.parametrize("learner", [Tree, OneRule])
@pytest.mark.parametrize("settings", [{}, {"textbook": True}])
@pytest.mark.parametrize("y", [["a", "b", "b", "b"], [1.0, 2, 3, 6]])
def test_with_nothing_to_go_on_it_predicts_the_usual(learner, settings, y):
    blank = {
        "same": [1] * 4,
        "no number": pl.Series([None] * 4, dtype=float),
        "no word": pl.Series([None] * 4, dtype=str),
    }
    for examples in (examples_of(y), examples_of(y, **blank)):
        model = learner.fit(examples, 0, **settings)
        assert model.scores(examples.x).tolist() == [[0.25, 0.75] if examples.schema.classes else [3]] * 4
        assert model.sql("sqlite") in ("'b'", "3.0")
        one = learner.fit(examples.taking(np.arange(4) == 0), 0, **settings)
        assert one.rows()["prediction"].to_list() == y[:1]


@pytest.mark.parametrize("settings", [{"max_depth": -1}, {"min_leaf": 0}, {"pruning": np.nan}, {"criterion": "luck"}])
def test_refuses_bad_settings(settings):
    with pytest.raises(AssayError, match=next(iter(settings))):
        grow_tree(examples_of(["a", "b"], x=[1, 2]), **settings)
