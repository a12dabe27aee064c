"""A table's columns as small integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from assay.core.levels import Levels
from assay.core.table import Table
from assay.core.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Coded:
    """`codes[c]` holds every row's level of column `c`."""

    levels: tuple[Levels, ...]
    codes: NDArray[np.uint8]

    @classmethod
    def of(cls, table: Table, columns: Sequence[str], bins: int) -> Self:
        codes = np.empty((len(columns), len(table)), np.uint8)

        def encode(index: int) -> Levels:
            column = table.column(columns[index])
            numeric = table.roles[column.name] == "number"
            levels = Levels.of_numbers(column, bins) if numeric else Levels.of_categories(column)
            codes[index] = levels.encode(column)
            return levels

        return cls(tuple(in_parallel(encode, range(len(columns)), "Encoding columns")), codes)

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def counts(self, column: int) -> NDArray[np.intp]:
        """The rows at each code, the missing and the rare one included."""
        return np.bincount(self.codes[column], minlength=self.levels[column].size + 2)

    def groups(self, column: int, most: int) -> NDArray[np.uint8]:
        """For each code one of `most` groups (runs of bins, or the common categories), or `most` if missing."""
        levels, counts = self.levels[column], self.counts(column)
        groups = np.minimum(np.arange(len(counts)), most - 1)
        if levels.ordered and levels.size > most:
            present = counts[: levels.size]
            middles = (present.cumsum() - present / 2) / max(present.sum(), 1)
            groups[: levels.size] = np.minimum(middles * most, most - 1)
        groups[levels.size] = most
        return groups.astype(np.uint8)

    def coarse(self, most: int) -> NDArray[np.uint8]:
        """The codes, merged into `groups`."""
        merged = np.empty_like(self.codes)
        for column, codes in enumerate(self.codes):
            self.groups(column, most).take(codes, out=merged[column])
        return merged
