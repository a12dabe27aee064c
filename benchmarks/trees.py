"""Trees against LightGBM, scikit-learn and WEKA: `python benchmarks/trees.py DATA [PART ...]`.

DATA is a folder with adult, cpu, usedcars and california-housing under `tables/`. The part `depth` needs
`pip install lightgbm`, and `command` needs Debian's `weka`.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import best_of, markdown_table, peak_megabytes

import assay
from assay.core.threads import thread_count
from assay.models.estimators import Regressor
from assay.models.examples import Examples, Feature, Schema
from assay.models.trees.tree import grow_tree
from assay.preparation.units import Units

ROWS, COLUMNS, DEPTH = 500_000, 30, 8
REGRESSIONS = {"cpu.arff": "class", "usedcars.csv": "price", "california-housing.csv.gz": "median_house_value"}


def made_up(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(COLUMNS, ROWS)).T
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + (x[:, 4] > 0.5) + 0.3 * x[:, 5:10].sum(axis=1)
    return x, (signal + rng.normal(size=ROWS) > 0).astype(np.float64)


def depth(_):
    """From a matrix of floats to one tree, binning included."""
    import lightgbm

    (x, y), (fresh, truth) = made_up(0), made_up(1)
    schema = Schema(tuple(Feature(f"x{place}", "number") for place in range(COLUMNS)), "y", (0, 1))
    settings = {"objective": "l2", "max_depth": DEPTH, "num_leaves": 2**DEPTH, "learning_rate": 1, "verbose": -1}
    settings |= {"num_threads": thread_count(), "force_col_wise": True}

    def ours(**options):
        return lambda: grow_tree(Examples(schema, x, y, Units(ROWS)), DEPTH, **options)

    def of_ours(tree):
        return tree.size, tree.scores(fresh)[:, 1]

    ours()()  # loads the kernels
    contenders = {
        "Assay": (ours(), of_ours),
        "Assay, gini and no pruning": (ours(criterion="gini", pruning=0), of_ours),
        "LightGBM": (
            lambda: lightgbm.train(settings, lightgbm.Dataset(x, y), 1),
            lambda tree: (tree.dump_model()["tree_info"][0]["num_leaves"], tree.predict(fresh)),
        ),
        "scikit-learn": (
            lambda: DecisionTreeClassifier(max_depth=DEPTH).fit(x, y),
            lambda tree: (tree.get_n_leaves(), tree.predict(fresh)),
        ),
    }
    rows = []
    for name, (fit, described) in contenders.items():
        seconds, tree = best_of(fit)
        leaves, chances = described(tree)
        accuracy = ((chances > 0.5) == truth).mean()
        rows.append([name, f"{seconds:.2f}", f"{peak_megabytes(fit):.0f}", leaves, f"{accuracy:.2%}"])
    return markdown_table(["one tree", "seconds", "peak MB", "leaves", "accuracy"], rows)


def command(data):
    """Whole commands on adult, with ten folds."""
    with tempfile.TemporaryDirectory() as folder:
        source, arff = data / "tables" / "adult.csv.gz", Path(folder, "adult.arff")
        frame = assay.read(source).frame
        assay.Result(frame).save(arff)
        ours = [Path(sys.executable).with_name("assay"), "learn", source, "--target", frame.columns[-1]]
        commands = {
            "assay learn --method tree": ([*ours, "--method", "tree"], r"([\d.]+)%"),
            "WEKA J48": (
                ["java", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.trees.J48", "-v", "-t", arff],
                r"Correctly Classified Instances +\d+ +([\d.]+)",
            ),
        }
        subprocess.run(commands["assay learn --method tree"][0], capture_output=True)  # compiles the kernels
        rows = []
        for name, (words, accuracy) in commands.items():
            seconds, done = best_of(
                lambda w=words: subprocess.run(w, capture_output=True, text=True, check=True), 3, 20
            )
            rows.append([name, f"{seconds:.2f}", f"{float(re.search(accuracy, done.stdout)[1]):.1f}%"])
    return markdown_table(["command", "seconds", "accuracy"], rows)


def regression(data):
    """Root mean squared error on the same folds. The peer gets dummy columns, and is tuned inside each fold."""
    rows = []
    for file, target in REGRESSIONS.items():
        table = assay.read(data / "tables" / file)
        frame, y = table.frame.drop(target), table.frame[target].to_numpy()
        dummies = frame.to_dummies([name for name in table.having("category") if name != target]).to_numpy()
        small = len(y) < 1000
        depths, leaves = ([3, 5, 8, None], [1, 2, 5, 10]) if small else ([8, 12, None], [5, 10, 20])
        grid = {"max_depth": depths, "min_samples_leaf": leaves}
        tuned = GridSearchCV(
            DecisionTreeRegressor(random_state=0),
            grid,
            cv=KFold(5 if small else 3, shuffle=True, random_state=0),
            scoring="neg_mean_squared_error",
        )
        repeats = [KFold(10, shuffle=True, random_state=seed) for seed in range(10 if small else 1)]
        errors = [
            np.sqrt(np.mean([(cross_val_predict(model, x, y, cv=folds) - y) ** 2 for folds in repeats]))
            for model, x in ((Regressor(), frame), (tuned, dummies))
        ]
        sizes = Regressor().fit(frame, y).learner_.size, tuned.fit(dummies, y).best_estimator_.get_n_leaves()
        rows.append([file, *(f"{error:,.1f}" for error in errors), *sizes])
    return markdown_table(["table", "Assay", "tuned scikit-learn", "Assay's leaves", "its leaves"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (depth, command, regression)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(parts[name](arguments.data), end="\n\n", flush=True)
