"""The rules among some frequent sets, with their measures."""

from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.lists import Vocabulary
from assay.core.threads import in_parallel
from assay.patterns.families import Families, Numbers
from assay.patterns.implications import Floats, Level, Sets, indexed, judge, masks_of, parents_of, write_sides
from assay.patterns.limits import LIMIT, SHORT, Measure
from assay.patterns.projection import Cells

_BLOCK = 50_000  # splits or rules in one call
_SPLITS_PER_RULE = 4  # the splits of one size that are tried, for each rule of the limit


@dataclass(frozen=True)
class Criteria:
    """Which rules are wanted, and in what order."""

    min_confidence: float
    min_lift: float = 0.0
    max_consequent: int = 1
    redundant: bool = False  # whether to keep a rule that is no more confident than one with less on its left
    order: Measure = "lift"
    top: int | None = None


@dataclass(frozen=True)
class Gaps:
    """What is not among the rules."""

    redundant: int  # how many were left out for that reason alone
    nearest: float  # the highest confidence of those that were left out for too low a one, or 0
    cut_size: int | None  # at the limit, the size from which on rules are missing


def rules_among(
    found: Families, baskets: int, sides: NDArray[np.uint8], wanted: Criteria, limit: int = LIMIT
) -> tuple[pl.DataFrame, Gaps]:
    """The rules whose items are one of the sets, which must be of the kind `all`. `sides` says, for each item's code,
    which sides it may be on. Of rules that tie, the shorter comes first, then the more frequent."""
    sets = indexed(found)
    parts, gaps = _passing(sets, baskets, sides[found.codes], wanted, limit)
    return _frame(_ranked(parts, sets, baskets, wanted), sets, found.names, baskets), gaps


def _passing(
    sets: Sets, baskets: int, sides: NDArray[np.uint8], wanted: Criteria, limit: int
) -> tuple[list[Cells], Gaps]:
    """Sizes are taken in rising order, as a rule is judged against those with one item less."""
    sizes = np.diff(sets.offsets).astype(np.uint8)
    places = np.empty(len(sizes), np.uint32)
    level = Level(np.empty(0, np.int64), np.empty((0, 0), np.int64), np.empty((0, 0)))
    parts = [np.empty((0, 4), np.uint32)]
    redundant, nearest, cut_size, room = 0, 0.0, None, limit * SHORT

    def judged(level: Level, below: Level, numbers: Numbers) -> tuple[Cells, int, float]:
        rules = np.empty((len(numbers) * len(level.masks), 4), np.uint32)
        thresholds = float(wanted.min_confidence), float(wanted.min_lift)
        kept, redundant, nearest = judge(sets, numbers, places, sides, level, below.best, baskets, *thresholds, rules)
        return rules[:kept].copy(), redundant, nearest

    for size in range(2, int(sizes.max(initial=0)) + 1):
        masks, numbers = masks_of(size, wanted.max_consequent), np.flatnonzero(sizes == size)
        if len(numbers) > (most := _SPLITS_PER_RULE * max(limit, LIMIT) // len(masks)):
            numbers, cut_size = numbers[:most], size
        places[numbers] = np.arange(len(numbers))
        best = np.empty((0 if wanted.redundant else len(numbers), len(masks)))
        below, level = level, Level(masks, parents_of(masks, size, level.masks), best)
        blocks = np.array_split(numbers, 1 + len(numbers) * len(masks) // _BLOCK)
        for rules, dropped, near in in_parallel(partial(judged, level, below), blocks, f"Rules of {size} items"):
            redundant, nearest = redundant + dropped, max(nearest, near)
            parts.append(rules)
            if wanted.top is not None and sum(map(len, parts)) > 2 * wanted.top + _BLOCK:
                parts = [_ranked(parts, sets, baskets, wanted)]
            if wanted.top is None or wanted.top > limit:
                cost = max(size, SHORT)
                if len(rules) * cost > room:
                    parts[-1], cut_size = rules[: room // cost], size
                    break
                room -= len(rules) * cost
        if cut_size:
            break
    return parts, Gaps(redundant, nearest, cut_size)


def _measure(name: Measure, count: Numbers, rules: Cells, baskets: int) -> Floats:
    """Each is one division of whole numbers, so equal fractions give equal floats."""
    if name == "support":
        return count / baskets
    given, base = rules[:, 2].astype(np.int64), rules[:, 3]
    if name == "confidence":
        return count / given
    if name == "lift":
        return count * baskets / (given * base)
    if name == "leverage":
        return (count * baskets - given * base) / baskets**2
    with np.errstate(divide="ignore", invalid="ignore"):
        conviction = given * (baskets - base) / ((given - count) * baskets)
    return np.where(base == baskets, 1.0, conviction)  # 0/0: nothing bears on an item that is in every basket


def _ranked(parts: list[Cells], sets: Sets, baskets: int, wanted: Criteria) -> Cells:
    """The top rules of these parts, which are let go."""
    rules = np.concatenate(parts)
    parts.clear()
    keys = pl.DataFrame({"key": _measure(wanted.order, sets.counts[rules[:, 0]], rules, baskets)}).with_row_index()
    order = keys.sort("key", descending=True, maintain_order=True)["index"].to_numpy()
    return rules.take(order[: wanted.top], axis=0)


def _frame(rules: Cells, sets: Sets, names: pl.Series, baskets: int) -> pl.DataFrame:
    vocabulary = Vocabulary.of(names)
    lefts, rights = np.zeros(len(rules) + 1, np.int64), np.zeros(len(rules) + 1, np.int64)
    np.cumsum(np.bitwise_count(rules[:, 1]), out=rights[1:])
    np.cumsum(np.diff(sets.offsets)[rules[:, 0]], out=lefts[1:])
    lefts -= rights
    antecedents, consequents = np.empty(lefts[-1], np.complex128), np.empty(rights[-1], np.complex128)
    counts = np.empty(len(rules), np.int64)
    measures = {name: np.empty(len(rules)) for name in get_args(Measure)}

    def write(first: int) -> None:
        block = slice(first, first + _BLOCK)
        write_sides(sets, rules[block], vocabulary.views, lefts[first], antecedents, rights[first], consequents)
        counts[block] = sets.counts[rules[block, 0]]
        for name, values in measures.items():
            values[block] = _measure(name, counts[block], rules[block], baskets)

    in_parallel(write, range(0, len(rules), _BLOCK), "Listing rules")
    sides = {"antecedent": vocabulary.lists(lefts, antecedents), "consequent": vocabulary.lists(rights, consequents)}
    return pl.DataFrame({**sides, "count": counts, **measures})
