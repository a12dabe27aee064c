"""The kernel that finds the best test to add to a rule."""

import math

import numpy as np
from numpy.typing import NDArray

from assay.core.kernel import kernel


@kernel
def best_test(
    codes: NDArray[np.uint8],
    sizes: NDArray[np.int64],
    ordered: NDArray[np.bool_],
    rows: NDArray[np.intp],
    positive: NDArray[np.bool_],
    fewest: int,
    price: float,
    members: NDArray[np.bool_],
) -> tuple[int, float]:
    """The feature of the test with the highest FOIL gain less `price` times its bits, or -1; and those bits.

    `codes` is by row, then feature. Marks in `members` the codes that pass, of which `sizes[feature]` is missing.
    """
    counts = np.zeros((len(sizes), sizes.max() + 1, 2), np.int32)
    for row in rows:
        side = np.uint64(positive[row])
        for feature in range(len(sizes)):
            counts[np.uint64(feature), codes[row, feature], side] += 1
    before = np.log2(max(counts[0, :, 1].sum(), 1) / max(len(rows), 1))
    best, chosen, chosen_bits = -math.inf, -1, 0.0
    order, keys = np.empty(256, np.int64), np.empty(256)
    for feature in range(len(sizes)):
        own, size, used = counts[feature], sizes[feature], 0
        # Every test is a run from one end of the codes in use: bins as they are, categories by their precision.
        for code in range(size + (not ordered[feature])):
            total = own[code, 0] + own[code, 1]
            if total > 0:
                at, key = used, (own[code, 1] + 2.0**before) / (total + 1)
                while at > 0 and not ordered[feature] and keys[at - 1] < key:
                    order[at], keys[at] = order[at - 1], keys[at - 1]
                    at -= 1
                order[at], keys[at] = code, key
                used += 1
        blanks = own[size, 0] + own[size, 1] if ordered[feature] else 0
        for way in range((4 if blanks else 2) if ordered[feature] else 1):
            falling, with_blanks = way & 1, way >> 1
            hits, misses = own[size, 1] * with_blanks, own[size, 0] * with_blanks
            for length in range(used + 1):
                if length:
                    code = order[used - length if falling else length - 1]
                    hits, misses = hits + own[code, 1], misses + own[code, 0]
                    if (
                        ordered[feature]
                        and length < used
                        and own[order[used - length - 1 if falling else length], 0] == 0
                    ):
                        continue  # the next bin holds only positives, so it is better taken too
                gain = hits * (np.log2(hits / (hits + misses)) - before) if hits >= fewest else 0.0
                if gain <= best or gain < 1e-9:
                    continue
                if ordered[feature]:
                    bits = np.log2(2 * used + 1) + (blanks > 0)
                else:
                    bits = (
                        math.lgamma(used + 1) - math.lgamma(length + 1) - math.lgamma(used - length + 1)
                    ) / math.log(2)
                    bits += 2 * max(min(length, used - length) - 1, 0)
                if gain - price * bits > best:
                    best, chosen, chosen_bits = gain - price * bits, feature, bits
                    _mark(members, order[:used], length, size, ordered[feature], falling)
                    members[size] |= with_blanks == 1
    return chosen, chosen_bits + np.log2(len(sizes))


@kernel
def _mark(
    members: NDArray[np.bool_], order: NDArray[np.int64], length: int, size: int, ordered: bool, falling: int
) -> None:
    for code in range(len(members)):
        members[code] = False
    if not ordered or length == 0:
        for code in order[:length]:
            members[code] = True
        return
    # Bins that no row here has are shared between the two sides.
    below = len(order) - length if falling else length
    cut = 0 if below == 0 else size if below == len(order) else (order[below - 1] + order[below] + 1) // 2
    for code in range(size):
        members[code] = (code >= cut) == (falling == 1)
