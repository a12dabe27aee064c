from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from assay import AssayError
from assay.models.estimators import OWN_METHODS, Classifier, Regressor


@pytest.mark.parametrize("estimator", [*map(Classifier, OWN_METHODS), Regressor(), Regressor("one-rule")], ids=repr)
def test_passes_the_checks_of_scikit_learn(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}


@pytest.mark.parametrize("method", OWN_METHODS)
def test_predicts_the_labels_that_it_was_given(method):
    x = np.arange(1, 21).reshape(-1, 1)
    model = Classifier(method).fit(x, np.where(x[:, 0] <= 10, "cold", "warm"))
    assert model.predict([[2], [19]]).tolist() == ["cold", "warm"]


@pytest.mark.parametrize("frame_of", [pl.DataFrame, lambda data: pd.DataFrame(data).rename_axis("row")])
def test_takes_categories_and_gaps_from_frames(frame_of):
    colours = ["blue", "green", "red", "white", None] * 12
    y = [colour in ("blue", "red", None) for colour in colours]
    model = Classifier().fit(frame_of({"size": np.arange(60.0), "colour": colours}), y)
    assert set(model.learner_.rows()["test"][1:]) == {"colour is green or white", "colour is blue or red or missing"}
    new = frame_of({"size": [1, 2, 3], "colour": ["white", "pink", None]})
    assert model.predict(new).tolist() == [False, True, True]
    assert model.predict(frame_of({"size": [None], "colour": [None]})).tolist() == [True]


def test_takes_dates():
    days = pl.date_range(date(2024, 1, 1), date(2024, 3, 31), eager=True).to_frame("day")
    model = Regressor().fit(days, (days["day"] >= date(2024, 2, 10)).to_numpy() * 5.0)
    assert model.predict(pl.DataFrame({"day": [date(2024, 2, 9), date(2024, 2, 10)]})).tolist() == [0, 5]


def test_a_search_finds_the_depth_that_is_needed():
    x = np.random.default_rng(0).integers(0, 2, (200, 2))
    search = GridSearchCV(Classifier(), {"max_depth": [1, 2]}, cv=3).fit(x, x[:, 0] ^ x[:, 1])
    assert (search.best_params_, search.best_score_) == ({"max_depth": 2}, 1)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Classifier("forest"), "no method 'forest'"),
        (Classifier(min_support=0.1), "tree has no setting min_support"),
        (Regressor("rules"), "predicts classes"),
    ],
)
def test_refuses_what_a_method_cannot_do(estimator, message):
    with pytest.raises(AssayError, match=message):
        estimator.fit([[0], [1]], [0, 1])
