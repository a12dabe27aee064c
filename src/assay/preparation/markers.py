"""One fact that several columns repeat, such as "No internet service", or a value that was not measured."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from assay.core.condition import Missing, OneOf, spelled
from assay.core.table import Table
from assay.core.words import listing
from assay.preparation.neighbours import Neighbours

_MOST_LEVELS, _FEWEST_ROWS = 30, 20
_ABSENCE = re.compile(r"(no|not|none|non|n/?a|without|unknown)\b", re.IGNORECASE)


class Marker(NamedTuple):
    """Where `cause` holds, and only there, each of the echoes does, which says that its column does not apply."""

    cause: OneOf | Missing
    echoes: list[OneOf | Missing]

    @property
    def sentence(self) -> str:
        columns = [echo.column for echo in self.echoes]
        said = {echo.predicate() for echo in self.echoes}
        predicate = said.pop() if len(said) == 1 else "is marked as not applying"
        verb = predicate if len(columns) == 1 else predicate.replace("is", "are", 1)
        return f"{listing(columns, most=6)} {verb} exactly where {self.cause.column} {self.cause.predicate()}."


def find_markers(table: Table, sample: Neighbours, columns: list[str]) -> Iterator[Marker]:
    """Values of different columns that fall in the very same rows, first in the sample and then in the table."""
    tickets = np.random.default_rng(0).integers(2**40, size=len(sample.ranks)).astype(np.float64)
    alike: dict[float, list[tuple[str, int]]] = {}
    for index, name in enumerate(sample.frame.columns):
        if name in columns:
            few = table.roles[name] == "category" and sample.sizes[index] <= _MOST_LEVELS
            codes = np.nan_to_num(sample.ranks[:, index] * few + 1).astype(np.intp)  # 0 where missing
            counts, sums = np.bincount(codes), np.bincount(codes, tickets)
            for code in np.flatnonzero((counts >= _FEWEST_ROWS) & (counts <= len(codes) - _FEWEST_ROWS)):
                if few or code == 0:
                    alike.setdefault(sums[code], []).append((name, int((codes == code).argmax())))
    for places in (places for places in alike.values() if len(places) > 1):
        cells = [(name, sample.frame[row, name]) for name, row in places]
        tests = [Missing(name) if value is None else OneOf(name, (value,)) for name, value in cells]
        said = Counter(test.predicate() for test in tests)
        # The cause is a value that the others do not repeat, in the column that says the least else.
        cause = min(
            tests,
            key=lambda test: (
                isinstance(test, Missing),
                said[test.predicate()] > 1,
                sample.sizes[sample.frame.columns.index(test.column)],
            ),
        )
        echoes = [test for test in tests if test != cause and (_marks_absence(test) or said[test.predicate()] > 2)]
        rows = cause.expr().fill_null(False)
        same = [table.frame.select((echo.expr().fill_null(False) == rows).all()).item() for echo in echoes]
        if any(same):
            yield Marker(cause, list(compress(echoes, same)))


def _marks_absence(test: OneOf | Missing) -> bool:
    return isinstance(test, Missing) or bool(_ABSENCE.match(spelled(test.values[0])))
