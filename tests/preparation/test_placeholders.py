from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from assay.preparation.placeholders import placeholders

RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(18, 80, 500).tolist()
PRESSURES = RANDOM.normal(72, 12, 700).round().tolist()
DAYS = [date(2020, 1, 1) + timedelta(int(days)) for days in RANDOM.integers(0, 900, 300)]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [-999]),
        (AGES, [-1]),
        (AGES, [-9]),
        (AGES, [997, 998, 999]),
        (AGES, [-999, 9999]),
        (AGES, [2**31 - 1]),
        ([1, 2, 3, 4, 5] * 40, [98, 99]),
        (RANDOM.normal(0, 10, 500).tolist(), [-999.9]),
        (RANDOM.normal(0, 10, 500).tolist(), [-9999.0, 9999.0]),
        (PRESSURES, [0.0]),
        (DAYS, [date(1900, 1, 1), date(9999, 12, 31)]),
        ([datetime(2024, 5, 1, hour) for hour in range(24)], [datetime(1970, 1, 1)]),
        (["red", "blue"] * 20, ["", "(blank)", "?", "Not available", "UNKNOWN"]),
    ],
)
def test_stand_ins_are_found(values, codes):
    assert placeholders(pl.Series([*values, *codes * 12, None])) == codes


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(list(range(100)) * 3, id="a range that ends at 99"),
        pytest.param([9, 19, 49, 99, 199, 999] * 30, id="prices"),
        pytest.param([-1, 0, 1] * 50, id="signs"),
        pytest.param([-1, 1] * 50, id="two classes"),
        pytest.param(list(range(-1, 30)) * 5, id="temperatures"),
        pytest.param([0.0] * 5000 + PRESSURES, id="an amount that is mostly zero"),
        pytest.param([0.0] * 50 + RANDOM.exponential(100, 500).tolist(), id="zeros beside small amounts"),
        pytest.param([*PRESSURES, float("inf"), float("nan")], id="not finite"),
        pytest.param([date(year, 1, 1) for year in range(1900, 2021, 10)], id="censuses from 1900"),
        pytest.param([date(1970, 1, 1) + timedelta(days) for days in range(400)], id="days from 1970"),
        pytest.param(["none", "other", "NA", "Unknown Pleasures", "+", "-"], id="answers"),
        pytest.param([True, False], id="flags"),
        pytest.param([[1], [-999]], id="lists"),
        pytest.param([-999] * 5, id="nothing else"),
        pytest.param([None], id="empty"),
    ],
)
def test_real_values_are_left_alone(values):
    assert placeholders(pl.Series(values)) == []


def test_a_birthday_that_far_too_many_share_is_a_stand_in():
    births = [date(1940, 1, 1) + timedelta(int(days)) for days in np.random.default_rng(1).integers(0, 20_000, 2000)]
    assert placeholders(pl.Series(births + [date(1970, 1, 1)] * 100)) == [date(1970, 1, 1)]


def test_ordinary_distributions_have_none():
    random = np.random.default_rng(2)
    for _ in range(100):
        size, scale = random.integers(20, 2000), 10 ** random.uniform(0, 3)
        for values in (random.normal(scale, scale / 3, size), random.lognormal(np.log(scale), 1, size)):
            assert placeholders(pl.Series(values.round())) == []
        assert placeholders(pl.Series(random.poisson(scale / 20, size))) == []
