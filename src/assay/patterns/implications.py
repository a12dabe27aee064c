"""Kernels that split frequent sets into an antecedent and a consequent.

A split is a mask with a bit for each item of the set, on for the consequent. A set's digest is the sum of a random
key for each item, so the digest of one side is that of the whole less that of the other.
"""

from itertools import count as counting
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from assay.core.bits import popcount, prefetch, signed
from assay.core.kernel import kernel
from assay.patterns.families import Families, Numbers
from assay.patterns.projection import Cells, Words

ANTECEDENT, CONSEQUENT = 1, 2  # the sides that an item may be on
_LOW = 2**32 - 1
Floats = NDArray[np.float64]


class Sets(NamedTuple):
    """Frequent sets of item ranks, most frequent first. Every subset of one is among them."""

    offsets: Numbers
    members: Cells
    counts: Numbers
    keys: Words
    table: Words  # open addressing: the upper half of a digest, and one more than the set's number


class Level(NamedTuple):
    """The splits of the sets of one size."""

    masks: Numbers
    parents: Numbers  # [split, position]: the split of the size below that is left when this item is dropped
    best: Floats  # [place, split]: the highest confidence of this rule and all simpler ones; empty when not pruning


def indexed(found: Families) -> Sets:
    offsets, members, counts = found.unfold(np.arange(len(found.names), dtype=np.uint32))
    for seed in counting():
        keys = np.random.default_rng(seed).integers(2**64, size=len(found.names), dtype=np.uint64)
        sets = Sets(offsets, members, counts, keys, np.zeros(1 << (3 * len(counts) // 2).bit_length(), np.uint64))
        if _fill_table(sets):
            break
    return sets


def masks_of(size: int, most: int) -> Numbers:
    """The splits of `size` items with up to `most` in the consequent, in rising order."""
    masks = np.zeros(1, np.int64)
    for position in range(size):
        masks = np.concatenate([masks, masks[np.bitwise_count(masks) < min(most, size - 1)] | 1 << position])
    return masks[1:]


def parents_of(masks: Numbers, size: int, masks_below: Numbers) -> Numbers:
    lower = (1 << np.arange(size)) - 1
    dropped: Numbers = masks[:, None] & lower | masks[:, None] >> 1 & ~lower
    return np.searchsorted(masks_below, dropped)


@kernel
def _digest(offsets: Numbers, members: Cells, keys: Words, number: int) -> Any:
    digest = unsigned(0)
    for at in range(offsets[number], offsets[number + 1]):
        digest += keys[members[unsigned(at)]]
    return digest


@kernel
def _slot(table: Words, digest: Any) -> Any:
    """Where the digest is, or the free slot where it would be."""
    last = unsigned(len(table) - 1)
    slot = digest & last
    while table[slot] and table[slot] ^ digest > unsigned(_LOW):
        slot = slot + unsigned(1) & last
    return slot


@kernel
def _find(table: Words, digest: Any) -> int:
    return signed(table[_slot(table, digest)] & unsigned(_LOW)) - 1


@kernel
def _fill_table(sets: Sets) -> bool:
    """False if a set runs into another's digest. Otherwise every look-up is exact, as only these sets are sought."""
    offsets, members, counts, keys, table = sets
    for number in range(len(counts)):
        prefetch(table, _digest(offsets, members, keys, min(number + 8, len(counts) - 1)) & unsigned(len(table) - 1))
        digest = _digest(offsets, members, keys, number)
        slot = _slot(table, digest)
        if table[slot]:
            return False
        table[slot] = digest & ~unsigned(_LOW) | unsigned(number + 1)
    return True


@kernel
def judge(
    sets: Sets,
    numbers: Numbers,
    places: Cells,
    sides: NDArray[np.uint8],
    level: Level,
    best_below: Floats,
    baskets: int,
    min_confidence: float,
    min_lift: float,
    rules: Cells,
) -> tuple[int, int, float]:
    """Tries each split of these sets. `places` numbers every set among those of its size.

    A rule that passes becomes a line of `rules`: its set, its mask, and the counts of its antecedent and consequent.
    Returns how many passed, how many were only redundant, and the highest confidence that was too low.
    """
    offsets, members, counts, keys, table = sets
    masks, parents, best = level
    size, prune = parents.shape[1], len(best) > 0
    subsets = np.empty(size, np.int64)
    kept = redundant = 0
    nearest = 0.0
    for number in numbers:
        first, whole = offsets[number], _digest(offsets, members, keys, number)
        must = may = 0  # be in the consequent
        for position in range(size):
            item = members[first + position]
            prefetch(table, whole - keys[item] & unsigned(len(table) - 1))
            must |= (sides[item] & ANTECEDENT == 0) << position
            may |= (sides[item] & CONSEQUENT != 0) << position
        if not may:
            continue
        for position in range(size):
            subsets[position] = _find(table, whole - keys[members[first + position]])
            prefetch(counts, subsets[position])
        for split in range(len(masks)):
            mask = rest = masks[split]
            if mask & ~may or must & ~mask:
                continue
            part = unsigned(0)
            while rest:
                part += keys[members[first + popcount(~rest & rest - 1)]]
                rest &= rest - 1
            given, base = counts[_find(table, whole - part)], counts[_find(table, part)]
            confidence, simpler = counts[number] / given, 0.0
            if prune:
                simpler = base / baskets
                for position in range(size if popcount(mask) < size - 1 else 0):
                    if not mask >> position & 1:
                        simpler = max(simpler, best_below[places[subsets[position]], parents[split, position]])
                best[places[number], split] = max(simpler, confidence)
            if counts[number] * baskets / (given * base) < min_lift:
                continue
            if confidence <= simpler:
                redundant += confidence >= min_confidence
            elif confidence < min_confidence:
                nearest = max(nearest, confidence)
            else:
                rules[kept, 0], rules[kept, 1], rules[kept, 2], rules[kept, 3] = number, mask, given, base
                kept += 1
    return kept, redundant, nearest


@kernel
def write_sides(
    sets: Sets,
    rules: Cells,
    views: NDArray[np.complex128],
    left: int,
    antecedents: NDArray[np.complex128],
    right: int,
    consequents: NDArray[np.complex128],
) -> None:
    """Writes the items of these rules, from `left` in `antecedents` and from `right` in `consequents`."""
    offsets, members = sets.offsets, sets.members
    last = len(rules) - 1
    for rule in range(len(rules)):
        prefetch(offsets, rules[min(rule + 16, last), 0])
        prefetch(members, offsets[rules[min(rule + 8, last), 0]])
        number, mask = rules[rule, 0], signed(rules[rule, 1])
        for at in range(offsets[number], offsets[number + 1]):
            if mask & 1:
                consequents[unsigned(right)] = views[members[unsigned(at)]]
                right += 1
            else:
                antecedents[unsigned(left)] = views[members[unsigned(at)]]
                left += 1
            mask >>= 1
