"""The model of sizes, fitted anew within each period, shop or other stratum of the baskets."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from assay.core.baskets import Baskets
from assay.core.kernel import kernel
from assay.core.threads import in_parallel
from assay.patterns.affinity.holders import Numbers, count_into
from assay.patterns.affinity.meetings import Pairs
from assay.patterns.margins import Floats, fit_kinds, paired

_TOLERANCE = 5e-3  # far below the change of odds that a finding needs
_ENTRIES_A_TASK, _MOST_TASKS = 60_000, 32


@kernel
def _expected(
    offsets: Numbers,
    codes: NDArray[np.int32],
    members: NDArray[np.int32],
    bounds: Numbers,
    starts: Numbers,
    partners: NDArray[np.int32],
) -> Floats:
    """Stratum `s` is `members[bounds[s]:bounds[s + 1]]`, and item `i` is paired with `partners[starts[i]:...]`."""
    items = len(starts) - 1
    expected, counts, kinds = np.zeros(len(partners)), np.zeros(items, np.int64), np.zeros(items, np.int32)
    for stratum in range(len(bounds) - 1):
        baskets = members[bounds[stratum] : bounds[stratum + 1]]
        present = count_into(offsets, codes, baskets, items, counts)
        if not len(present):
            continue
        sizes, many = np.empty(len(baskets), np.int64), np.zeros(len(baskets) + 1, np.int64)
        for at in range(len(baskets)):
            sizes[at] = offsets[baskets[at] + 1] - offsets[baskets[at]]
        for item in present:
            many[counts[item]] += 1
        values, kind_of, distinct = np.empty(len(many)), np.zeros(len(many), np.int32), 0
        for count in range(len(many)):
            if many[count]:
                values[distinct], many[distinct], kind_of[count] = count, many[count], distinct + 1
                distinct += 1
        _, _, weights, fitted, twins = fit_kinds(values[:distinct], many[:distinct], sizes, _TOLERANCE)
        table = np.zeros((distinct + 1, distinct + 1))  # kind 0 is an item that the stratum lacks
        for one in range(distinct):
            for other in range(distinct):
                both = paired(weights[one], fitted[one], weights[other], fitted[other], twins[one])
                table[one + 1, other + 1] = both * values[one] / fitted[one] * values[other] / fitted[other]
        for item in present:
            kinds[item] = kind_of[counts[item]]
        for item in present:
            row, theirs = table[kinds[item]], partners[starts[item] : starts[item + 1]]
            into = expected[starts[item] : starts[item + 1]]
            for at in range(len(theirs)):
                into[at] += row[np.uint32(kinds[np.uint32(theirs[at])])]
        for item in present:
            counts[item] = kinds[item] = 0
    return expected


def by_rarer(pairs: Pairs, items: int) -> tuple[Numbers, Numbers, NDArray[np.int32]]:
    """The order that sorts pairs by their rarer item, where each item's pairs start in it, and their other items."""
    order = np.argsort(pairs.rarer, kind="stable")
    starts = np.concatenate([[0], np.bincount(pairs.rarer, minlength=items).cumsum()])
    return order, starts, pairs.commoner[order].astype(np.int32)


def expected_within(baskets: Baskets, strata: Numbers, pairs: Pairs) -> Floats:
    """How often the pairs should meet, if every stratum keeps its own sizes and its own count of each item."""
    members = np.argsort(strata.astype(np.uint16) if strata.max() < 2**16 else strata, kind="stable").astype(np.int32)
    bounds = np.concatenate([[0], np.bincount(strata).cumsum()])
    order, starts, partners = by_rarer(pairs, len(baskets.counts))
    # The cuts depend on the data alone, so that the sums come out the same at any number of threads.
    entries = np.bincount(strata, baskets.sizes).cumsum() // max(_ENTRIES_A_TASK, len(baskets.codes) // _MOST_TASKS)
    cuts = [0, *(np.flatnonzero(np.diff(entries)) + 1).tolist(), len(entries)]
    parts = in_parallel(
        lambda task: _expected(baskets.offsets, baskets.codes, members, bounds[task], starts, partners),
        [slice(first, last + 1) for first, last in pairwise(cuts)],
        "Comparing like with like",
    )
    expected = np.empty(len(pairs))
    expected[order] = sum(parts)
    return expected
