"""Additions for every basket or customer, and their hit rate, as a Result."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from assay.core.baskets import Baskets
from assay.core.errors import AssayError
from assay.core.result import Result
from assay.core.words import counted, percent
from assay.discovery.using.explanations import check_row
from assay.discovery.using.holdout import (
    FEWEST_ORDERS,
    Exam,
    Marks,
    Miner,
    last_order_hidden,
    marked,
    merged,
    one_item_hidden,
)
from assay.discovery.using.offers import Offers
from assay.discovery.using.rulebook import Rulebook
from assay.evidence.correction import ALPHA
from assay.evidence.intervals import share_interval

_MOST_SUGGESTIONS = 20_000_000
_FEW_REACHED = 0.5
_RATES = pl.Schema(
    {"method": pl.String(), "orders": pl.Int64(), "hits": pl.Int64()}
    | dict.fromkeys(("hit_rate", "low", "high"), pl.Float64())
)
Owners = tuple[NDArray[np.int64], pl.Series]


def suggested(
    book: Rulebook, baskets: Baskets, most: int, owners: Owners | None, row: int | None, mine: Miner, seed: int
) -> Result:
    """`owners` has the code of each basket's customer, and the customers; `mine` makes the saved rules anew."""
    notes, noun, receivers = list(baskets.notes), "basket", baskets
    if owners is not None:
        noun, receivers = "customer", replace(merged(baskets, owners[0], len(owners[1])), keys=owners[1])
        if nameless := int((owners[0] < 0).sum()):
            notes.append(f"No suggestions were made for {counted(nameless, 'basket')} with no {owners[1].name}.")
    if row is not None:
        check_row(row, len(receivers), noun)
        receivers = receivers.taking(np.arange(1, len(receivers) + 1) == row)
    if most * len(receivers) > _MOST_SUGGESTIONS:
        raise AssayError(f"That would be over {_MOST_SUGGESTIONS:,} suggestions; lower --suggest, or use --where.")
    offers = Offers.of(book, baskets, most + int(receivers.sizes.max()))
    rows = _frame(offers, offers.best(receivers, most), receivers.keys, row or 1)
    by_rule = rows.filter(pl.col("basis") == "rule")
    reached = by_rule["row"].n_unique()
    headline = (
        f"Suggested up to {counted(most, 'item')} for {'each of ' * (len(receivers) > 1)}"
        f"{counted(len(receivers), noun)}: {len(by_rule):,} by a rule and {len(rows) - len(by_rule):,} as best-sellers."
    )
    if reached < _FEW_REACHED * len(receivers) and row is None:
        more = "`rules`, with a low --min-confidence,"
        notes.append(f"Rules reach {percent(reached / len(receivers))} of the {noun}s; {more} may reach more.")
    summary: dict[str, Any] = {"mode": "suggestions", "unit": noun, f"{noun}s": len(receivers), "by_rule": len(by_rule)}
    summary |= {"hit_rate": None, "baseline_hit_rate": None, "held_out": 0}

    exam = one_item_hidden(baskets, seed) if owners is None else last_order_hidden(baskets, owners[0], seed)
    tables = {}
    if (marks := _marks(exam, mine, most, notes)) is not None:
        tables["hit_rates"] = _hit_rates(marks)
        summary |= {"hit_rate": float(marks.rules.mean()), "baseline_hit_rate": float(marks.sales.mean())}
        summary |= {"held_out": len(marks.rules), "captions": {"hit_rates": _method(exam, noun, most)}}
        headline += f" {_verdict(marks)}"
    return Result(rows, tables, {"headline": headline, **summary}, tuple(notes))


def _frame(offers: Offers, chosen: NDArray[np.int64], keys: pl.Series | None, first: int) -> pl.DataFrame:
    places, ranks = np.nonzero(chosen >= 0)
    used, each = np.unique(chosen[places, ranks], return_inverse=True)
    book = offers.book.taking(used)
    needs = pl.DataFrame(
        {"at": np.repeat(np.arange(len(book)), book.sizes), "because": offers.items.gather(book.needs)}
    )
    rules = pl.DataFrame(
        {
            "at": np.arange(len(book)),
            "item": offers.items.gather(book.gives),
            "confidence": book.rate,
            "basis": pl.Series(["best-seller", "rule"]).gather((book.number > 0).astype(np.int64)),
            "rule": pl.Series(book.number).replace(0, None),
        }
    ).join(needs.group_by("at").agg("because"), on="at", how="left", maintain_order="left")
    who = {"row": places + first} | ({} if keys is None else {"id": keys.cast(pl.String).gather(places)})
    return pl.DataFrame(who | {"rank": ranks + 1}).hstack(rules.drop("at")[each])


def _marks(exam: Exam, mine: Miner, most: int, notes: list[str]) -> Marks | None:
    if len(exam.shown) < FEWEST_ORDERS:
        notes.append(f"The hit rate was not measured: fewer than {FEWEST_ORDERS} orders could be held out.")
        return None
    try:
        return marked(exam, mine, most)
    except AssayError as error:  # such as a --consequent that the training orders lack
        notes.append(f"The hit rate was not measured, as the rules could not be mined again: {error}")
        return None


def _hit_rates(marks: Marks) -> pl.DataFrame:
    methods = {"Rules, then best-sellers": marks.rules, "Best-sellers alone": marks.sales}
    if marks.reached.any() and not marks.reached.all():
        methods |= {f"{name}, where a rule was used": hits[marks.reached] for name, hits in methods.items()}
    counts = ((name, len(hits), int(hits.sum())) for name, hits in methods.items())
    rows = [(name, size, hits, hits / size, *share_interval(hits, size, ALPHA)) for name, size, hits in counts]
    return pl.DataFrame(rows, schema=_RATES, orient="row")


def _verdict(marks: Marks) -> str:
    """Both sat the same orders, so only those where they differ tell them apart (McNemar's exact test)."""
    wins, losses = int((marks.rules & ~marks.sales).sum()), int((marks.sales & ~marks.rules).sum())
    clear = wins != losses and 2 * special.bdtr(min(wins, losses), wins + losses, 0.5) <= ALPHA
    verdict = ("a clear gain" if wins > losses else "a clear loss") if clear else "no clear difference"
    return (
        f"On {counted(len(marks.rules), 'held-out order')} the hit rate is {100 * marks.rules.mean():.1f}%, "
        f"against {100 * marks.sales.mean():.1f}% for best-sellers alone: {verdict}."
    )


def _method(exam: Exam, noun: str, most: int) -> str:
    test = (
        f"One item of each held-out order was hidden; a hit is that item among the {most} suggested for the rest."
        if noun == "basket"
        else f"Customers' last orders were held out; a hit is one of {most} suggestions from their earlier ones in it."
    )
    return (
        f"{test} The rules were mined again, with the same settings, on {counted(len(exam.training), 'other order')}."
    )
