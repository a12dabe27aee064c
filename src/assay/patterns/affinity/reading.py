"""Reading a source for a verb whose options name columns that describe the baskets."""

from collections.abc import Sequence
from typing import Any

from assay.core.baskets import Baskets
from assay.core.options import Reading
from assay.core.table import Table
from assay.sources.reading import read_source


def read_in_context(
    source: Any, options: Reading, context: Sequence[str], target: str | None = None
) -> Table | Baskets:
    """The source, with the columns of `context` at hand: in a Table, or in the lines of Baskets."""
    if options.get("basket") or isinstance(source, Baskets):
        context = ()
    if not context or target or options.get("form") != "baskets":
        return read_source(source, options, [name for name in (target, *context) if name])
    table = read_source(source, {**options, "form": "table", "without": None}, context)
    assert isinstance(table, Table)
    without = options.get("without") or ()
    return Baskets.of(table, context=context, without=[without] if isinstance(without, str) else without)
