"""A table's columns as small integer codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from assay.core.condition import Test
from assay.core.levels import Levels
from assay.core.table import Table
from assay.core.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Coded:
    """`codes[c]` holds every row's level of column `c`."""

    levels: tuple[Levels, ...]
    codes: NDArray[np.uint8]

    @classmethod
    def of(cls, table: Table, columns: Sequence[str], bins: int, scopes: Mapping[str, Test] | None = None) -> Self:
        codes = np.empty((len(columns), len(table)), np.uint8)

        def encode(index: int) -> Levels:
            column = table.column(columns[index])
            numeric = table.roles[column.name] == "number"
            scope = (scopes or {}).get(column.name)
            applies = None if scope is None else table.frame.select(scope.expr().fill_null(False)).to_series()
            own = column if applies is None else column.filter(applies)
            levels = Levels.of_numbers(own, bins) if numeric else Levels.of_categories(own)
            codes[index] = levels.encode(column)
            if applies is not None:
                levels = replace(levels, exhaustive=False, scope=scope)
                codes[index, ~applies.to_numpy()] = levels.size + 1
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
        groups[levels.size : levels.size + 1 + (levels.scope is not None)] = most
        return groups.astype(np.uint8)

    def fewest_groups(self, most: int) -> int:
        """As many groups as the finest column needs, up to `most`."""
        return min(most, max(levels.size + (not levels.exhaustive) for levels in self.levels))

    def coarse(self, most: int) -> NDArray[np.uint8]:
        """The codes, merged into `groups`."""
        merged = np.empty_like(self.codes)
        for column, codes in enumerate(self.codes):
            self.groups(column, most).take(codes, out=merged[column])
        return merged
