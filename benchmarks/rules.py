"""`rules` beside WEKA's JRip on adult, and `best` beside gradient boosting: `python benchmarks/rules.py DATA [PART]`.

Needs Debian's `weka`. JRip's time is the one that it reports for building its model.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from timing import best_of, markdown_table

import assay
from assay.models.examples import Examples
from assay.models.fitted.design import Design
from assay.models.folds import fold_numbers
from assay.models.learner import learner_of

REGRESSIONS = {"cpu.arff": "class", "usedcars.csv": "price", "california-housing.csv.gz": "median_house_value"}


def examples_of(table, target):
    return Examples.of(table, target, [name for name in table.roles if name != target])


def beside_jrip(data):
    """Both learn from the first four fifths of the rows, and are tested on the rest."""
    table = assay.read(data / "tables/adult.csv.gz")
    examples = examples_of(table, table.frame.columns[-1])
    training = np.arange(len(examples)) < round(0.8 * len(examples))
    train, test, rules = examples.taking(training), examples.taking(~training), learner_of("rules")
    accuracy = 100 * (rules.fit(train, 0).scores(test.x).argmax(1) == test.labels).mean()
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        assay.Result(table.frame).save(path := Path(folder) / "adult.arff")
        for seed in "12345":
            command = ["java", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.rules.JRip", "-t", path, "-S", seed]
            text = subprocess.check_output([*command, "-split-percentage", "80", "-preserve-order"], text=True)
            built = float(re.search(r"Time taken to build model: ([\d.]+)", text)[1])
            runs.append((built, float(re.findall(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", text)[-1])))
    # JRip reports the time of a model of all the rows, so ours is timed on all too.
    seconds, _ = best_of(lambda: rules.fit(examples, 0))
    rows = [("Assay", f"{seconds:.2f}", f"{accuracy:.1f}%")]
    rows.append(("JRip, median of 5 seeds", f"{median(r[0] for r in runs):.1f}", f"{median(r[1] for r in runs):.1f}%"))
    print(markdown_table(["adult", "fit, s", "accuracy"], rows), end="\n\n")


def beside_boosting(data):
    rows = []
    for name, target in REGRESSIONS.items():
        examples = examples_of(assay.read(data / "tables" / name), target)
        z, errors = Design.of(examples).matrix(examples.x), []
        folds = 10 if len(examples) < 1000 else 2
        numbers = fold_numbers(examples, folds, 0)
        for test in (numbers == fold for fold in range(folds)):
            ours = learner_of("best").fit(examples.taking(~test), 0).scores(examples.x[test])[:, 0]
            peers = (GradientBoostingRegressor(random_state=0), HistGradientBoostingRegressor(random_state=0))
            theirs = [peer.fit(z[~test], examples.y[~test]).predict(z[test]) for peer in peers]
            errors.append([np.mean((own - examples.y[test]) ** 2) for own in (ours, *theirs)])
        rows.append((name, *(f"{mean(column) ** 0.5:,.1f}" for column in zip(*errors, strict=True))))
    print(markdown_table(["RMSE", "best", "GradientBoosting", "HistGradientBoosting"], rows))


if __name__ == "__main__":
    for part in sys.argv[2:] or ("jrip", "boosting"):
        {"jrip": beside_jrip, "boosting": beside_boosting}[part](Path(sys.argv[1]))
