"""A prepared table in the terminal: just enough rows to see its shape, so that the notes on each step stay in view."""

from typing import TYPE_CHECKING

from assay.core.result import Result
from assay.report.cells import excerpt

if TYPE_CHECKING:
    from assay.report.terminal import Screen

_ROWS = 8


def blocks(result: Result, screen: "Screen") -> list[list[str]]:
    return [screen.table(excerpt(result.rows, _ROWS), None)] if len(result) else []
