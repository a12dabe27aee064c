"""How often suggestions are right, on orders that had no part in making the rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.baskets import Baskets
from assay.core.result import Result
from assay.discovery.using.offers import Offers, rules_to_offer
from assay.discovery.using.rulebook import Rulebook
from assay.evidence.split import drawn

FEWEST_ORDERS = 30
_HELD_OUT = 0.2
Miner = Callable[[Baskets], Result]


@dataclass(frozen=True, eq=False)
class Exam:
    """Basket `q` of `shown` is what is known, and basket `q` of `hidden` what was then added."""

    training: Baskets
    shown: Baskets
    hidden: Baskets


class Marks(NamedTuple):
    """For each held-out order, whether a suggestion was right."""

    rules: NDArray[np.bool_]
    sales: NDArray[np.bool_]
    reached: NDArray[np.bool_]  # whether a rule made any of its suggestions


def merged(baskets: Baskets, owners: NDArray[np.int64], size: int, entries: NDArray[np.bool_] | None = None) -> Baskets:
    """One basket for each owner, with the wanted entries of all of theirs. An owner of -1 is nobody."""
    rows = owners[baskets.rows]
    kept = rows >= 0 if entries is None else (rows >= 0) & entries
    return Baskets.from_pairs(rows[kept], baskets.codes[kept], baskets.items, size)


def _numbered(wanted: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.where(wanted, wanted.cumsum() - 1, -1)


def one_item_hidden(baskets: Baskets, seed: int) -> Exam:
    """A fifth of the orders are held out, and each with two items or more hides one of them."""
    held = drawn(np.arange(len(baskets)), seed, _HELD_OUT)
    asked = held & (baskets.sizes > 1)
    hidden = np.zeros(len(baskets.codes), np.bool_)
    hidden[baskets.offsets[:-1][asked] + np.random.default_rng(seed).integers(baskets.sizes[asked])] = True
    parts = (merged(baskets, _numbered(asked), int(asked.sum()), entries) for entries in (~hidden, hidden))
    return Exam(baskets.taking(~held), *parts)


def last_order_hidden(baskets: Baskets, owners: NDArray[np.int64], seed: int) -> Exam:
    """Customers' last orders are held out, up to a fifth of all orders, and hide what is new to the customer."""
    owned = np.flatnonzero(owners >= 0)
    orders, last = np.bincount(owners[owned]), np.zeros(int(owners.max()) + 1, np.int64)
    np.maximum.at(last, owners[owned], owned)
    share = min(_HELD_OUT * len(baskets) / max(int((orders > 1).sum()), 1), 1)
    held = np.zeros(len(baskets), np.bool_)
    held[last[(orders > 1) & drawn(np.arange(len(orders)), seed, share)]] = True
    later, cells = held[baskets.rows], owners[baskets.rows] * len(baskets.items) + baskets.codes
    new = later & ~np.isin(cells, cells[~later])
    asked = np.bincount(owners[baskets.rows[new]], minlength=len(orders)) > 0
    places = np.append(_numbered(asked), -1)[owners]
    parts = (merged(baskets, places, int(asked.sum()), entries) for entries in (~later, new))
    return Exam(baskets.taking(~held), *parts)


def marked(exam: Exam, mine: Miner, most: int) -> Marks:
    """Rules, confidences and best-sellers all come from the training orders alone."""
    training, wanted = replace(exam.training, notes=()), most + int(exam.shown.sizes.max())
    answers = pl.DataFrame({"order": exam.hidden.rows, "item": exam.hidden.items.gather(exam.hidden.codes)})

    def sit(rules: Rulebook) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        offers = Offers.of(rules, training, wanted)
        chosen = offers.best(exam.shown, most)
        orders, made = np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]
        given = pl.DataFrame({"order": orders, "item": offers.items.gather(offers.book.gives[made])})
        right, by_rule = given.join(answers, on=["order", "item"])["order"], orders[offers.book.number[made] > 0]
        every = np.arange(len(chosen))
        return np.isin(every, right.to_numpy()), np.isin(every, by_rule)

    hits, reached = sit(rules_to_offer(mine(training), training))
    return Marks(hits, sit(Rulebook.of([]))[0], reached)
