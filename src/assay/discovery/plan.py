"""Decides what to look for in a source."""

from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.core.itemize import is_flags, order_line_hint
from assay.core.options import Shared
from assay.core.result import Result
from assay.core.table import Table
from assay.core.words import listing
from assay.discovery.harvest import Harvest

_UNUSABLE = {"id": "an identifier", "text": "free text", "date": "a date"}


def discover_in(data: Table | Baskets, target: str | None, top: int, options: Shared) -> Result:
    if isinstance(data, Table) and target is None and options.get("form") != "table" and is_flags(data):
        data = Baskets.of(data)
        reading = ["Every column is a flag, so rows were read as baskets; --form table relates the columns instead."]
    else:
        reading = [hint] if isinstance(data, Table) and target is None and (hint := order_line_hint(data)) else []
    # Each search is imported only when it runs, with its kernels.
    if isinstance(data, Baskets):
        from assay.discovery.together import associate_items

        if target is not None:
            raise AssayError("--target needs a table, and this source was read as baskets.")
        harvest = associate_items(data, top)
    else:
        harvest = _search_table(data, target, top, options.get("seed", 0))
    harvest.notes[:0] = [*data.notes, *reading]
    return harvest.result()


def _search_table(table: Table, target: str | None, top: int, seed: int) -> Harvest:
    left_out = {name: reason for name in table.roles if name != target and (reason := _unusable(table, name))}
    columns = [name for name in table.roles if name != target and name not in left_out]
    reasons = listing((f"{name} ({reason})" for name, reason in left_out.items()), most=12)
    if len(columns) < (2 if target is None else 1):
        needed = "two columns" if target is None else "a column besides the target"
        raise AssayError(
            f"There is nothing to search: it takes {needed} of numbers or categories"
            + (f", and these were left out: {reasons}." if reasons else ".")
        )
    if target is None:
        from assay.discovery.related import relate_columns

        harvest = relate_columns(table, columns, top, seed)
    else:
        from assay.discovery.targeted import explain_target

        harvest = explain_target(table, columns, target, top, seed)
    harvest.notes[:0] = [f"Left out: {reasons}."] if reasons else []
    return harvest


def _unusable(table: Table, name: str) -> str | None:
    column = table.column(name)
    if table.roles[name] in _UNUSABLE:
        return _UNUSABLE[table.roles[name]]
    if column.null_count() == len(column):
        return "empty"
    if not column.has_nulls() and (column.head(100) == column[0]).all() and (column == column[0]).all():
        return "one value"
    return None
