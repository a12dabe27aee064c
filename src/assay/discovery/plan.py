"""Decides what to look for in a source."""

from dataclasses import replace

from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.core.itemize import is_flags, order_line_hint
from assay.core.result import Result
from assay.core.table import Table
from assay.discovery.question import Question


def as_asked(data: Table | Baskets, target: str | None, form: str | None) -> Table | Baskets:
    """A table of flags as baskets, and either way a note that suggests the other reading."""
    if isinstance(data, Baskets) or target is not None:
        return data
    if form != "table" and is_flags(data):
        note = "Every column is a flag, so rows were read as baskets; --form table relates the columns instead."
        return Baskets.of(data).noting(note)
    return replace(data, notes=(*data.notes, hint)) if (hint := order_line_hint(data)) else data


def discover_in(data: Table | Baskets, question: Question) -> Result:
    # Each search is imported only when it runs, with its kernels.
    if isinstance(data, Baskets):
        from assay.discovery.together import associate_items

        if question.target is not None:
            raise AssayError("--target needs a table, and this source was read as baskets.")
        harvest = associate_items(data, question)
    else:
        from assay.discovery.tables import search_table

        harvest = search_table(data, question)
    harvest.notes[:0] = data.notes
    return harvest.result()
