import math
import random
from dataclasses import replace

import pytest
from report.examples import APART, MEAN, SHARE

from assay.core.finding import Estimate
from assay.report.charts import Axis, charts_of


def chart_of(finding):
    return charts_of([finding])[0]


def ticks(finding):
    return [tick.text for tick in chart_of(finding).ticks]


def test_shares_start_at_zero_and_means_need_not():
    assert ticks(SHARE) == ["0%", "20%", "40%", "60%", "80%"]
    assert ticks(MEAN) == ["-60k", "-40k", "-20k", "0", "20k"]
    close = replace(MEAN, base_rate=2010.2, estimates=(Estimate("a", 9, 2010.83, 2010.7, 2010.96),))
    assert ticks(close) == ["2,010.2", "2,010.4", "2,010.6", "2,010.8", "2,011"]
    assert chart_of(close).bands[0].value.text == "2,010.8"


def test_findings_on_one_outcome_share_an_axis():
    small = replace(SHARE, estimates=(Estimate("a", 9, 0.3, 0.28, 0.32),))
    assert [chart.bands[0].value.at for chart in charts_of([SHARE, MEAN, small])] == [75, 22.5, 37.5]


def test_a_chart_says_what_it_measures():
    assert [chart_of(finding).measure for finding in (SHARE, MEAN, APART)] == [
        "Share of rows where left is yes, in the rows tested",
        "Mean balance, in the rows tested",
        "Share of baskets that hold beer",
    ]


def test_a_narrow_interval_gets_the_digits_that_it_needs():
    band = chart_of(replace(MEAN, base_rate=35.6, estimates=(Estimate("a", 9, 37.99, 37.96, 38.02),))).bands[0]
    assert (band.low.text, band.high.text) == ("37.96", "38.02")


def test_the_expectation_for_some_baskets_is_not_drawn_across_the_others():
    assert [[band.referred for band in chart_of(one).bands] for one in (SHARE, APART)] == [[True, True], [True, False]]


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
