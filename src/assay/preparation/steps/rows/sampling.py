"""Samples, and the two sides of a split."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.baskets import numbered
from assay.core.errors import AssayError
from assay.core.table import Table
from assay.core.words import counted, percent
from assay.evidence.split import drawn
from assay.preparation.hierarchies import as_text
from assay.preparation.steps.cuts import bins_of, by_frequency
from assay.preparation.steps.step import check_dates, finite, floats

Mask = NDArray[np.bool_]
_NUMBER_STRATA = 10


@dataclass(frozen=True)
class Draw:
    """How rows are drawn. A size under 1 is a share, and any other a count of rows or of groups."""

    stratify: str | None = None
    group: str | None = None
    seed: int = 0

    def sample(self, table: Table, size: float) -> tuple[Mask, str]:
        units = self._units(table)
        total = int(units.max()) + 1
        count = _count("--sample", size, total)
        if count >= total:
            return np.ones(len(table), bool), f"Kept all {counted(total, self._noun)}, as --sample asks for no fewer."
        chosen = self._exactly(table, units, count, stream=0)
        return chosen, f"Sampled {self._told(table, units, chosen)}."

    def split(self, table: Table, size: float) -> tuple[Mask, str]:
        """The test side."""
        units = self._units(table)
        total = int(units.max()) + 1
        count = _count("--split", size, total)
        if count >= total:
            raise AssayError(f"--split {size:g} leaves nothing to train on, of {counted(total, self._noun)}.")
        chosen = np.zeros(len(table), bool)
        if size < 1 and self.stratify is None:
            # The share goes into the key, so that the training side can be split again under the same seed.
            chosen = drawn(self._keys(table, units) + np.uint64(size * 2**52), self.seed, size)
        if chosen.all() or not chosen.any():
            chosen = self._exactly(table, units, count, stream=1)
        return chosen, f"Set aside for testing {self._told(table, units, chosen)}."

    @property
    def _noun(self) -> str:
        return "row" if self.group is None else "group"

    def _units(self, table: Table) -> NDArray[np.int64]:
        """What is drawn whole: each row, or each group. A row with no group stands alone."""
        if self.group is None:
            return np.arange(len(table))
        codes, distinct = numbered(_flat(table, self.group))
        return np.where(codes < 0, len(distinct) + (codes < 0).cumsum() - 1, codes)

    def _keys(self, table: Table, units: NDArray[np.int64]) -> NDArray[np.uint64]:
        """For a group, a key from its value alone, so that it is on the same side in any file."""
        keys = np.arange(units.max() + 1, dtype=np.uint64)
        if self.group is not None:
            names = as_text(table.frame[self.group].drop_nulls().unique(maintain_order=True))
            digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names.to_list())
            keys[: len(names)] = np.frombuffer(digests, "<u8")
        return keys[units]

    def _exactly(self, table: Table, units: NDArray[np.int64], count: int, stream: int) -> Mask:
        """`count` units, shared among the strata by their size, with rounding that gives every unit the same chance."""
        total = int(units.max()) + 1
        strata = self._strata(table, units)
        # A bit generator's raw stream is the part of NumPy's randomness that no release changes.
        bits = np.random.PCG64([self.seed, stream])
        sizes = np.bincount(strata)
        quotas = np.diff((sizes.cumsum() * count + int(bits.random_raw()) % total) // total, prepend=0)
        shuffled = np.argsort(bits.random_raw(total))
        order = shuffled[np.argsort(strata[shuffled].astype(np.min_scalar_type(len(sizes))), kind="stable")]
        chosen = np.empty(total, bool)
        chosen[order] = np.arange(total) < np.repeat(sizes.cumsum() - sizes + quotas, sizes)
        return chosen[units]

    def _strata(self, table: Table, units: NDArray[np.int64]) -> NDArray[Any]:
        """The stratum of each unit. That of a group is the commonest among its rows."""
        if self.stratify is None:
            return np.zeros(units.max() + 1, np.int64)
        column = _flat(table, self.stratify)
        if table.roles[self.stratify] == "number":
            bins = bins_of(floats(column), by_frequency(np.sort(finite(column)), _NUMBER_STRATA))
            strata = np.where(column.is_null().to_numpy(), _NUMBER_STRATA, bins)
        else:
            strata = numbered(column)[0] + 1
        if self.group is None:
            return strata
        tally = pl.DataFrame({"unit": units, "stratum": strata}).group_by("unit", "stratum").len()
        ranked = tally.sort("unit", "len", "stratum", descending=[False, True, False])
        return ranked.filter(pl.col("unit").is_first_distinct())["stratum"].to_numpy()

    def _told(self, table: Table, units: NDArray[np.int64], chosen: Mask) -> str:
        words = [f"{int(chosen.sum()):,} of {counted(len(table), 'row')} ({percent(float(chosen.mean()))})"]
        if self.group is not None:
            words.append(
                f"as {counted(int(np.count_nonzero(np.bincount(units[chosen]))), 'whole group')} of {self.group}"
            )
        if self.stratify is None:
            return ", ".join([*words, "at random"])
        words.append(f"in proportion to {self.stratify}")
        column = table.frame[self.stratify]
        if table.roles[self.stratify] != "number" and (lost := column.n_unique() - column.filter(chosen).n_unique()):
            words.append(f"where {counted(lost, 'rare value')} got none")
        return ", ".join(words)


def latest(table: Table, time: str, size: float) -> tuple[Mask, str]:
    """The last rows in time as the test side. Rows of one moment stay together."""
    column = table.column(time)
    if table.roles[time] != "number":
        check_dates(column)
    if column.has_nulls():
        raise AssayError(f"{time} is missing in {counted(column.null_count(), 'row')}; leave them out with --where.")
    start = column.top_k(_count("--split", size, len(table))).sort().head(1)
    chosen = (column >= start).to_numpy()
    if chosen.all():
        raise AssayError(f"--split {size:g} leaves nothing to train on, as no row has an earlier {time}.")
    rows = f"{int(chosen.sum()):,} of {counted(len(table), 'row')}"
    return chosen, f"Set aside for testing the last {rows}, with {time} from {start.item()} on."


def _flat(table: Table, name: str) -> pl.Series:
    if (column := table.column(name)).dtype.is_nested():
        raise AssayError(f"Rows cannot be drawn by {name}, which holds lists or records.")
    return column


def _count(flag: str, size: float, total: int) -> int:
    if not size or (size > 1 and size % 1 != 0):
        raise AssayError(f"{flag} takes a share under 1, such as 0.2, or a whole number, and not {size:g}.")
    return int(size) if size >= 1 else max(round(size * total), 1)
