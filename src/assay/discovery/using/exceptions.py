"""The cases that break a rule which nearly always holds."""

from typing import NamedTuple

import numpy as np
import polars as pl

from assay.core.condition import Has
from assay.core.table import Table
from assay.core.words import amount, percent
from assay.discovery.using.cases import Bits, Cases, cell_words, count_of

MOST_RULES = 100_000
_FEWEST_FOR_MEAN = 20
_RULES = pl.Schema(
    {"rule": pl.Int64(), "holds": pl.Float64(), "applies": pl.Int64(), "exceptions": pl.Int64(), "text": pl.String()}
)
_BREACHES = pl.Schema({"row": pl.Int64(), "rule": pl.Int64(), "holds": pl.Float64(), "found": pl.String()})


class Exceptions(NamedTuple):
    rows: pl.DataFrame  # each case once for each conclusion that it defies, under the strongest rule for that
    rules: pl.DataFrame  # the rules that they are listed under
    strong: int  # how many rules are strong
    strongest: float  # how often the most reliable rule holds


def exceptions_to(cases: Cases, least: float) -> Exceptions:
    """To the rules that hold in at least this share of their cases, and fail at most half as often as is usual."""
    book = cases.book
    rises = book.rate > book.base
    holds, usual = np.where(rises, book.rate, 1 - book.rate), np.where(rises, book.base, 1 - book.base)
    for rule in np.flatnonzero(book.of_means).tolist():
        holds[rule], usual[rule] = _sidedness(cases, rule)
    telling = 1 - holds <= (1 - usual) / 2
    strong = np.flatnonzero(telling & (holds >= least - 1e-12))
    strong = strong[np.lexsort((-book.cases[strong], -holds[strong]))]

    listed: dict[tuple[int, bool], Bits] = {}
    rules, rows, found = [], [], []
    for rule in strong[:MOST_RULES].tolist():
        met, (above, below) = cases.meeting(book.needs_of(rule)), cases.sides(rule)
        broken, key = met & (below if rises[rule] else above), (int(book.gives[rule]), bool(rises[rule]))
        fresh = broken & ~listed[key] if key in listed else broken
        if fresh.any():
            listed[key] = np.bitwise_or(listed.get(key, fresh), fresh, dtype=np.uint8)
            rows.append(np.flatnonzero(np.unpackbits(fresh)))
            found += _found(cases, rule, rows[-1].tolist(), bool(rises[rule]))
            counts = count_of(met & (above | below)), count_of(broken)
            rules.append((int(book.number[rule]), float(holds[rule]), *counts, _sentence(cases, rule, holds[rule])))
    summary = pl.DataFrame(rules, schema=_RULES, orient="row")
    under = summary[np.repeat(np.arange(len(rows)), [len(own) for own in rows]).astype(np.int64)]
    places = np.concatenate([np.empty(0, np.int64), *rows])
    frame = pl.DataFrame([places + 1, under["rule"], under["holds"], found], schema=_BREACHES, orient="col")
    frame = frame.with_columns(under["text"])
    if cases.keys is not None:
        frame.insert_column(1, cases.keys.gather(places).alias("id"))
    return Exceptions(frame, summary, len(strong), float(holds[telling].max(initial=0)))


def _sidedness(cases: Cases, rule: int) -> tuple[float, float]:
    """A mean says nothing of single rows, so the source tells how many lie on its side of the usual level: of the
    rule's rows, and of all."""
    above, below = cases.sides(rule)
    own, known = above if cases.book.rate[rule] > cases.book.base[rule] else below, above | below
    met = cases.meeting(cases.book.needs_of(rule))
    if count_of(met & known) < _FEWEST_FOR_MEAN:
        return 0.0, 1.0
    return count_of(met & own) / count_of(met & known), count_of(own) / count_of(known)


def _sentence(cases: Cases, rule: int, holds: float) -> str:
    book = cases.book
    if not book.of_means[rule]:
        return book.sentence(rule)
    side = "over" if book.rate[rule] > book.base[rule] else "under"
    level = f"{side} the usual {amount(float(book.base[rule]))}"
    return f"Where {book.words(book.needs_of(rule))}, {book.outcome(rule).column} is {level} in {percent(holds)}."


def _found(cases: Cases, rule: int, rows: list[int], rises: bool) -> list[str]:
    fact = cases.book.facts[cases.book.gives[rule]]
    if isinstance(fact, Has):
        return [f"{'lacks' if rises else 'holds'} {fact.item}"] * len(rows)
    assert isinstance(cases.data, Table)
    return [f"{fact.column} is {cell_words(cell)}" for cell in cases.data.frame[fact.column].gather(rows)]
