"""Cross tables of every pair of columns."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from assay.core.threads import in_parallel
from assay.patterns.histograms import cross_tables

Summary = TypeVar("Summary")
_MOST_STEPS = 400_000_000  # rows times pairs; a wider table is scanned on every so many rows
_FEWEST_ROWS = 1000


def over_pairs(
    codes: NDArray[np.uint8],
    size: int,
    weights: NDArray[np.float32],
    summarise: Callable[[NDArray[np.float64], NDArray[np.float64]], Summary],
) -> list[Summary]:
    """For each column but the first, a summary of its tables of rows and of summed weights against earlier ones."""
    columns, rows = codes.shape
    stride = max(min(rows * columns**2 // 2 // _MOST_STEPS, rows // _FEWEST_ROWS), 1)
    codes, weights = np.ascontiguousarray(codes[:, ::stride]), np.ascontiguousarray(weights[::stride])

    def scan(column: int) -> Summary:
        tables = cross_tables(codes, size, column, weights).reshape(column, size, size, 2)
        return summarise(tables[..., 0], tables[..., 1])

    return in_parallel(scan, range(1, columns), "Comparing columns")
