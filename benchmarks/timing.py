"""What the benchmarks share: timing, peak memory and tables."""

import ctypes
import gc
import math
import re
import time
from pathlib import Path


def best_of(run, repeats=5, patience=3.0):
    """The fewest seconds that a call took, and the last call's output. No repeat starts after `patience` seconds."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        output = None  # freeing the previous output is not part of the job
        gc.collect()
        start = time.perf_counter()
        output = run()
        times.append(time.perf_counter() - start)
    return min(times), output


def peak_megabytes(run):
    """How far one call raises the resident memory of this process. Needs Linux with glibc."""

    def status(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or memory that earlier calls freed is reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = status("VmRSS")
    run()
    return status("VmHWM") - before


def geometric_mean(values):
    return math.prod(values) ** (1 / len(values))


def markdown_table(header, rows):
    """Cells are shown with `str`; every column but the first is set to the right."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
