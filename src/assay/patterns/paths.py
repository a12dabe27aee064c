"""Kernels that keep the search's current set in alphabetical order, so that no set has to be sorted afterwards.

An item on the path is `rank << 32 | tag`, and its tag is `depth << 1 | optional`.
"""

from typing import Any

from numpy import uint64 as unsigned

from assay.core.bits import signed
from assay.core.kernel import kernel
from assay.patterns.families import HEADER, Numbers
from assay.patterns.projection import END, Cells


@kernel
def add(path: Numbers, length: int, rank: Any, tag: int) -> int:
    path[unsigned(length)] = signed(rank) << 32 | tag
    return length + 1


@kernel
def alphabetize(path: Numbers, settled: int, length: int) -> None:
    """Sorts the path, of which the first `settled` items are in order already."""
    if length - settled <= 16:
        for new in range(settled, length):
            key = path[unsigned(new)]
            for at in range(new):  # without a branch, as where it belongs is unpredictable
                key, path[unsigned(at)] = max(key, path[unsigned(at)]), min(key, path[unsigned(at)])
            path[unsigned(new)] = key
        return
    gap = length
    while gap > 1:  # Shell's sort, which compiles in a fraction of the time that numba's own takes
        gap = gap // 3 | 1
        for new in range(gap, length):
            key, at = path[new], new
            while at >= gap and path[at - gap] > key:
                path[at] = path[at - gap]
                at -= gap
            path[at] = key


@kernel
def backtrack(path: Numbers, length: int, depth: int) -> int:
    """Drops the items that were added at this depth or below."""
    kept = 0
    for at in range(length):
        key = path[unsigned(kept)] = path[unsigned(at)]
        kept += (key & END) >> 1 < depth
    return kept


@kernel
def write_family(path: Numbers, length: int, required: int, count: int, families: Cells, start: int) -> int:
    """Returns where the family ends."""
    families[unsigned(start)], families[unsigned(start + 1)], families[unsigned(start + 2)] = count, length, required
    for at in range(length):
        key = path[unsigned(at)]
        families[unsigned(start + HEADER + at)] = key >> 31 | key & 1
    return start + HEADER + length
