"""Kernels on sets of baskets that are kept as bits.

A bitset is `words` words of one array, named by where it starts. The array opens with the shift of each word: one
of its bits stands for `1 << shift` baskets.
"""

from numpy import uint64 as unsigned

from assay.core.kernel import kernel
from assay.patterns.projection import Records, Words


@kernel
def is_within(bits: Words, inner: int, outer: int, words: int) -> bool:
    word = 0
    while word < words and not bits[unsigned(inner + word)] & ~bits[unsigned(outer + word)]:
        word += 1
    return word == words


@kernel
def commonest_first(entries: Records, first: int, last: int) -> None:
    """Sorts entries that stand for bitsets. Rare items are then extended by common ones, which keeps subtrees small."""
    for index in range(first + 1, last):
        entry = entries[unsigned(index)]
        code, count, start = entry.code, entry.count, entry.start
        place = index
        while place > first and entries[unsigned(place - 1)].count < count:
            entries[unsigned(place)] = entries[unsigned(place - 1)]
            place -= 1
        entry = entries[unsigned(place)]
        entry.code, entry.count, entry.start = code, count, start
