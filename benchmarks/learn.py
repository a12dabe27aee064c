"""Whole `learn` commands, ten folds included, beside WEKA's cross-validated J48 on the same rows.

python benchmarks/learn.py adult.csv.gz [--methods tree readable] [--repeats 3] [--weka /usr/share/java/weka.jar]

The last column is the target. Each command is a new process: start-up and reading count, and compiling does not.
"""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import markdown_table

import assay


def timed(command, repeats):
    """The quickest run's seconds, seconds of CPU, peak megabytes and output."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"This failed: {' '.join(command)}")
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output))
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--methods", nargs="+", default=["tree", "readable"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--weka", default="/usr/share/java/weka.jar")
    given = parser.parse_args()
    compileall.compile_dir(Path(assay.__file__).parent, quiet=1)  # as an installation does
    table = assay.read(given.source)
    target = table.frame.columns[-1]
    with tempfile.TemporaryDirectory() as folder:
        arff = str(Path(folder) / "rows.arff")
        assay.Result(table.frame, summary={"roles": table.roles}).save(arff)
        j48 = ["java", "-cp", given.weka, "weka.classifiers.trees.J48", "-t", arff, "-x", "10", "-v"]
        *costs, output = timed(j48, given.repeats)
    accuracy = float(re.findall(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", output)[-1]) / 100
    rows = [("WEKA J48", *costs, accuracy, int(re.search(r"Number of Leaves\s*:\s*(\d+)", output)[1]))]
    for method in given.methods:
        assay.learn(table.frame.head(2000), target=target, method=method, folds=2)  # fills the cache of kernels
        command = [sys.executable, "-m", "assay", "learn", given.source, "--target", target, "--method", method]
        *costs, output = timed([*command, "--json"], given.repeats)
        summary = json.loads(output)["summary"]
        rows.append((f"assay learn --method {method}", *costs, summary["accuracy"], summary["size"]))
    cells = [
        (name, f"{wall:.1f}", f"{rows[0][1] / wall:.1f}x", f"{cpu:.1f}", f"{peak:.0f}", f"{accuracy:.1%}", size)
        for name, wall, cpu, peak, accuracy, size in rows
    ]
    print(markdown_table(["command", "seconds", "speed", "CPU seconds", "peak MB", "accuracy", "size"], cells))


if __name__ == "__main__":
    main()
