"""What each item comes to in a basket, in money or any other amount."""

from typing import NamedTuple

import numpy as np
import polars as pl

from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.patterns.affinity.taxonomy import Taxonomy
from assay.patterns.margins import Floats


class Worth(NamedTuple):
    name: str
    amounts: Floats  # of each code, on average over the baskets that hold it
    note: str


def worth_of(baskets: Baskets, column: str, taxonomy: Taxonomy | None) -> Worth:
    lines = baskets.lines
    if lines is None or lines.entries is None or lines.items is None:
        raise AssayError("--worth needs order lines, each with one item and its amount; add --basket and --item.")
    table = lines.table([column, lines.quantity] if lines.quantity else [column])
    if not table.frame[column].dtype.is_numeric() or not table.frame[column].count():
        raise AssayError(f"--worth needs a column of numbers, and {column!r} is not one.")
    codes = baskets.codes_of(lines.items["name"])[lines.entries]
    cells, name, remark = pl.DataFrame({"code": codes, "value": table.frame[column].cast(pl.Float64)}), column, ""
    if lines.quantity is not None and lines.quantity != column:
        cells = cells.with_columns(quantity=table.frame[lines.quantity].cast(pl.Float64).fill_null(1))
        if _is_total(cells):
            remark = f" {column} rises with {lines.quantity}, so it was taken as each line's total."
        else:
            cells, name = cells.with_columns(pl.col("value") * pl.col("quantity")), f"{column} × {lines.quantity}"
    # A line with no amount counts as its item's other lines do, and one freak order does not set an item's worth.
    value = pl.col("value").filter(pl.col("value").is_finite())
    usual = value.clip(value.quantile(0.01, "nearest"), value.quantile(0.99, "nearest")).mean()
    sums = cells.filter(pl.col("code") >= 0).group_by("code").agg((usual * pl.len()).fill_null(0))
    totals = np.zeros(len(baskets.items))
    totals[sums["code"].to_numpy()] = sums["value"].to_numpy()
    if taxonomy is not None:
        totals[taxonomy.categories] = [totals[taxonomy.under(category)].sum() for category in taxonomy.categories]
    note = f"Ranked by the amount at stake: the baskets over or under the expected, times the items' mean {name}."
    return Worth(name, totals / baskets.counts, note + remark)


def _is_total(lines: pl.DataFrame) -> bool:
    """Whether an item's value grows with its quantity, as a line's total does and a unit price does not."""
    logs = pl.col("value", "quantity").log()
    centred = lines.filter(pl.col("value").is_finite(), pl.col("value") > 0).select(logs - logs.mean().over("code"))
    return float((centred["value"] * centred["quantity"]).sum()) > 0.5 * float((centred["quantity"] ** 2).sum()) + 1e-9
