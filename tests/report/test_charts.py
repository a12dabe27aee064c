import math
import random
from dataclasses import replace

import pytest
from report.examples import APART, MEAN, SHARE

from assay.core.finding import Estimate
from assay.report.charts import Axis, chart_of


def ticks(finding):
    return [tick.text for tick in chart_of(finding).ticks]


def test_shares_start_at_zero_and_means_need_not():
    assert ticks(SHARE) == ["0%", "20%", "40%", "60%", "80%"]
    assert ticks(MEAN) == ["-60k", "-40k", "-20k", "0", "20k"]
    close = replace(MEAN, base_rate=2010.2, estimates=(Estimate("a", 9, 2010.83, 2010.7, 2010.96),))
    assert ticks(close) == ["2,010.2", "2,010.4", "2,010.6", "2,010.8", "2,011"]
    assert chart_of(close).bands[0].value.text == "2,010.83"


def test_a_chart_says_what_it_measures():
    assert [chart_of(finding).measure for finding in (SHARE, MEAN, APART)] == [
        "Share of rows where left is yes",
        "Mean balance",
        "Share of baskets with beer",
    ]


def test_an_estimate_of_no_rows_is_not_drawn():
    assert [band.value is None for band in chart_of(APART).bands] == [False, True]


def test_an_axis_holds_its_values_in_a_few_steps():
    draw = random.Random(0)
    for _ in range(2000):
        middle, spread = draw.gauss(0, 1) * 10 ** draw.randint(-6, 6), 10 ** draw.uniform(-4, 8)
        values = [draw.gauss(middle, spread) for _ in range(3)]
        axis = Axis.around(values)
        assert 2 <= len(axis.ticks) <= 6
        assert axis.ticks[0] <= min(values) and max(values) <= axis.ticks[-1]
        assert axis.place(max(values)) - axis.place(min(values)) > 30


@pytest.mark.parametrize("values", [[0.0], [5.0, 5.0], [-3.0], [math.nan], [1.0, math.inf], [0.0, 5e-324], [1e300]])
def test_an_axis_has_length_whatever_the_values(values):
    axis = Axis.around(values)
    assert axis.ticks[0] < axis.ticks[-1]
    assert all(0 <= axis.place(value) <= 100 for value in values)
