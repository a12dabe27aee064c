"""Discretising, against scikit-learn, WEKA and a slow twin."""

import math
import os
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import KBinsDiscretizer

import assay

WEKA = Path("/usr/share/java/weka.jar")


def cuts_of(result):
    return {step["column"]: step["cuts"] for step in result.model.data["steps"]}


def binned(values, how):
    return assay.prepare({"x": values}, discretise=how, roles={"x": "number"}).rows["x"].to_list()


def holds(label, value):
    """Whether the value meets the bounds as they are printed."""
    bounds = {words: float(text.replace(",", "")) for words, text in re.findall(r"(over|up to) (\S+?)(?:, |$)", label)}
    return bounds.get("over", -math.inf) < value <= bounds.get("up to", math.inf)


@pytest.mark.parametrize(("method", "strategy"), [("width", "uniform"), ("frequency", "quantile")])
@pytest.mark.parametrize("bins", [2, 5, 30])
def test_rows_share_a_bin_when_they_do_in_scikit_learn(method, strategy, bins):
    values = np.random.default_rng(bins).gamma(2, 5000, 600)
    theirs = KBinsDiscretizer(bins, encode="ordinal", strategy=strategy).fit_transform(values[:, None]).ravel()
    ours = binned(values, f"{method}:{bins}")
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
    assert all(map(holds, ours, values))


@pytest.mark.parametrize("how", ["frequency:4", "width:4"])
def test_close_values_get_labels_that_differ_and_tell_the_truth(how):
    values = [float(f"1.0000{n}") for n in range(1, 9)]
    labels = binned(values, how)
    assert list(Counter(labels).values()) == [2, 2, 2, 2]
    assert [[holds(label, value) for value in values] for label in labels] == [[a == b for a in labels] for b in labels]


def test_a_common_value_at_either_end_costs_no_bins():
    assert sorted(Counter(binned([0] * 70 + list(range(1, 31)), "frequency:4")).values()) == [10, 10, 10, 70]
    assert len(set(binned(list(range(30)) + [99] * 70, "frequency:4"))) == 4


def test_given_cuts_gaps_and_constants():
    assert binned([18, 18.5, None, 90], "cuts:65,18") == ["up to 18", "over 18, up to 65", None, "over 65"]
    assert binned([3.5, 3.5], "width") == binned([3.5, 3.5], "frequency") == ["any", "any"]


def entropy(classes):
    return -sum(count / len(classes) * math.log2(count / len(classes)) for count in Counter(classes).values())


def slow_mdl(pairs):
    classes, size = [label for _, label in pairs], len(pairs)
    gaps = [place for place in range(1, size) if pairs[place - 1][0] < pairs[place][0]]
    if not gaps:
        return []
    costs = [place * entropy(classes[:place]) + (size - place) * entropy(classes[place:]) for place in gaps]
    place, cost = next(pair for pair in zip(gaps, costs, strict=True) if pair[1] < min(costs) + 1e-9)
    whole, left, right = (len(set(part)) * entropy(part) for part in (classes, classes[:place], classes[place:]))
    if (
        size * entropy(classes) - cost
        <= math.log2(size - 1) + math.log2(3 ** len(set(classes)) - 2) - whole + left + right
    ):
        return []
    return [*slow_mdl(pairs[:place]), (pairs[place - 1][0] + pairs[place][0]) / 2, *slow_mdl(pairs[place:])]


def classed(seed, rows, width):
    random = np.random.default_rng(seed)
    kinds = 2 + seed % 4
    y = random.integers(0, kinds, rows)
    columns = {f"x{n}": (y * n / 3 + random.normal(size=rows)).round(n % 3) for n in range(width)}
    gapped = {name: np.where(random.random(rows) < 0.05, np.nan, values) for name, values in columns.items()}
    return pl.DataFrame(gapped | {"y": [f"c{label}" for label in y]}).fill_nan(None)


@pytest.mark.parametrize("seed", range(6))
def test_mdl_cuts_are_those_of_the_slow_twin(seed):
    data = classed(seed, 150, 9).with_columns(y=pl.when(pl.int_range(150) % 17 > 0).then("y"))
    found = cuts_of(assay.prepare(data, target="y", discretise="mdl"))
    assert any(found.values())
    for name, cuts in found.items():
        assert cuts == pytest.approx(slow_mdl(sorted(data.select(name, "y").drop_nulls().rows())))


@pytest.mark.skipif(
    not (os.environ.get("CI") or (WEKA.exists() and shutil.which("java"))), reason="needs Debian's weka"
)
@pytest.mark.parametrize("seed", [0, 3])
def test_mdl_cuts_are_those_of_weka(seed, tmp_path):
    data = classed(seed, 3000, 12)
    header = [f"@attribute {name} numeric" for name in data.columns[:-1]]
    header = ["@relation made", *header, f"@attribute y {{{','.join(data['y'].unique())}}}", "@data"]
    (path := tmp_path / "made.arff").write_text(
        "\n".join([*header, data.write_csv(include_header=False, null_value="?")])
    )
    command = ["java", "-cp", WEKA, "weka.filters.supervised.attribute.Discretize", "-c", "last", "-i", path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = {
        name: [float(cut) for cut in re.findall(r"(?:inf|\d)-(-?[\d.]+)\]", labels)]
        for name, labels in re.findall(r"@attribute (x\d+) (.*)", printed)
    }
    ours = cuts_of(assay.prepare(data, target="y", discretise="mdl"))
    assert max(map(len, theirs.values())) >= 3
    assert ours == {name: pytest.approx(cuts, abs=1e-6) for name, cuts in theirs.items()}
    assert all(low < high for cuts in ours.values() for low, high in pairwise(cuts))
