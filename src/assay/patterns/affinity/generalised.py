"""Pairs across the levels of a taxonomy, each told at the level that fits it best (after Srikant and Agrawal)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assay.evidence.correction import ALPHA
from assay.patterns.affinity.holders import Numbers
from assay.patterns.affinity.meetings import Flags, Pairs, deviance
from assay.patterns.affinity.scrutiny import Dismissed
from assay.patterns.affinity.taxonomy import Taxonomy
from assay.patterns.cooccurrence import Cooccurrence
from assay.patterns.margins import Floats, without_items

_SLACK = 0.8  # the rough expectation that screens pairs is at most this much too high
_VAGUENESS = 4.0  # what a category must add to the log-likelihood to be named in place of its main item
_WEIGHED = 3000  # the strongest pairs, among which the best level is sought


@dataclass(frozen=True, eq=False)
class Categories:
    """The chances of categories, which follow from the model of their items.

    A category is no further item that competes for room in a basket, so it has no weight of its own.
    """

    taxonomy: Taxonomy
    extended: Cooccurrence  # of the taxonomy's baskets
    items: Cooccurrence  # of the same without the categories

    @cached_property
    def _weights(self) -> list[Floats]:
        """Of the items under each code."""
        own = self.items.baskets.codes_of(self.taxonomy.baskets.items)
        members = [own[code : code + 1] for code in range(len(own))]
        for category in self.taxonomy.categories:
            members[category] = own[self.taxonomy.under(category)]
        return [self.items.margins.weights[codes[codes >= 0]] for codes in members]

    def _lacking(self, code: int, among: Floats | None = None) -> Floats:
        """The chance that a basket of each size lacks it, and what `among` is the chance of lacking."""
        margins = self.items.margins
        among = np.ones(len(margins.baskets)) if among is None else among
        return without_items(among, self._weights[code], margins.ratios)

    @cached_property
    def _lacked(self) -> dict[int, Floats]:
        return {code: self._lacking(code) for code in self.taxonomy.categories.tolist()}

    @cached_property
    def _held(self) -> tuple[Floats, Floats]:
        """[code, size]: the chance of holding each, at the sizes that occur; and how many baskets have those."""
        by_size = self.items.margins.baskets
        used = np.flatnonzero(by_size)
        return 1 - np.array([self._lacking(code)[used] for code in range(len(self._weights))]), by_size[used]

    @cached_property
    def _fitted(self) -> Floats:
        return np.asarray(np.maximum(np.einsum("cs,s->c", *self._held), 1e-9))

    def promising(self, cost: float, usable: Flags) -> Pairs:
        """Pairs with a category that may go together, and never a category with what lies under it."""
        taxonomy, (held, by_size), counts = self.taxonomy, self._held, self.taxonomy.baskets.counts
        found, every, usable = [np.empty((3, 0), np.int64)], np.arange(len(counts)), usable.copy()
        for category in taxonomy.categories[usable[taxonomy.categories]].tolist():
            usable[category] = False  # it has its turn now
            met, trials = self.extended.holders.beside([category]), np.minimum(counts, counts[category])
            rough = np.einsum("cs,s->c", held, held[category] * by_size) * counts / self._fitted
            rough = _SLACK * np.minimum(rough * counts[category] / self._fitted[category], trials)
            promise = deviance(met, trials, rough) + np.log(2 * trials) / 2
            wanted = usable & (met > rough) & (promise > cost - math.log(ALPHA))
            others = np.flatnonzero(wanted & ~taxonomy.within(every, category) & ~taxonomy.within(category, every))
            found.append(np.array([np.maximum(others, category), np.minimum(others, category), met[others]]))
        rarer, commoner, count = np.concatenate(found, axis=1)
        return Pairs.of(taxonomy.baskets, rarer, commoner, count, self.expected(rarer, commoner))

    def expected(self, rarer: Numbers, commoner: Numbers) -> Floats:
        """For pairs with at least one category."""
        baskets, neither = self.taxonomy.baskets, np.empty(len(rarer))
        for at, pair in enumerate(zip(rarer.tolist(), commoner.tolist(), strict=True)):
            small, large = sorted(pair, key=lambda code: (code in self._lacked, len(self._weights[code])))
            neither[at] = (self._lacking(small, self._lacked[large]) * self.items.margins.baskets).sum()
        one, other = self._fitted[rarer], self._fitted[commoner]
        both = np.maximum(neither + one + other - len(baskets), 1e-12)
        # The model knows the count of each item but not of a category, so it gives only the odds ratio.
        odds = both * np.maximum(neither, 1e-9) / np.maximum((one - both) * (other - both), 1e-12)
        return _overlap(baskets.counts[rarer], baskets.counts[commoner], len(baskets), odds)


def _overlap(one: Numbers, other: Numbers, total: int, odds: Floats) -> Floats:
    """The corner of the two-by-two table that has these margins and this odds ratio (Plackett)."""
    middle = total + (odds - 1) * (one + other)
    root = np.sqrt(np.maximum(middle**2 - 4 * odds * (odds - 1) * one * other, 0))
    return np.asarray(2 * odds * one * other / (middle + root))


def at_best_levels(taxonomy: Taxonomy, pairs: Pairs) -> tuple[Flags, list[Dismissed]]:
    """Which of these pairs say something that their relatives on other levels do not. All go together.

    The best supported is taken first. It passes its lift down to the pairs below it, and its surplus of baskets up
    to those above. A later pair must hold up against all that it was passed.
    """
    categories = np.isin([pairs.rarer, pairs.commoner], taxonomy.categories).sum(0)
    # Levels are compared on all the baskets, as those without a large category are evidence too.
    theirs, others = taxonomy.baskets.counts[pairs.commoner], len(taxonomy.baskets) - pairs.trials
    elsewhere = deviance(theirs - pairs.count, others, np.minimum(theirs - pairs.expected, others))
    strength = deviance(pairs.count, pairs.trials, pairs.expected) + elsewhere - _VAGUENESS * categories
    general, order = categories > 0, np.argsort(-strength, kind="stable")[:_WEIGHED]
    weighed, taken = pairs[order], []
    passed, open_ = np.zeros(len(order)), np.ones(len(order), np.bool_)
    for at in range(len(order)):
        if open_[at]:
            surplus = float(weighed.count[at] - weighed.expected[at] - passed[at])
            taken.append((int(order[at]), surplus))
            some, shares = _shares(taxonomy, weighed, weighed[at : at + 1])
            passed[some] += surplus * shares
            open_[some] &= weighed[some].expecting(weighed.expected[some] + passed[some]).holds
    kept = ~general
    kept[order] = False
    kept[[index for index, _ in taken]] = True

    # A pair that came before its parent, or was too weak to be weighed, must still depart from it.
    passed, most, blamed = np.zeros(len(pairs)), np.zeros(len(pairs)), np.full(len(pairs), -1)
    for index, surplus in taken:
        if general[index]:
            some, shares = _shares(taxonomy, pairs, pairs[index : index + 1], below=True)
            part = surplus * shares * (some != index)
            blamed[some[part > most[some]]] = index
            passed[some], most[some] = passed[some] + part, np.maximum(most[some], part)
    kept[passed > 0] &= pairs[passed > 0].expecting((pairs.expected + passed)[passed > 0]).holds
    shown = replace(pairs, expected=np.minimum(pairs.expected + passed, pairs.trials))
    names, dismissed = taxonomy.baskets.items, []
    for index in np.unique(blamed[~kept]).tolist():
        reason = "It is told on another level of the taxonomy, which fits better."
        if index >= 0:
            parents = f"{names[int(pairs.rarer[index])]} and {names[int(pairs.commoner[index])]}"
            reason = f"It says no more than that {parents} go together."
        dismissed.append(Dismissed(shown[~kept & (blamed == index)], reason))
    return kept, dismissed


def _shares(taxonomy: Taxonomy, pairs: Pairs, source: Pairs, below: bool = False) -> tuple[Numbers, Floats]:
    """The pairs that are above, below or across from one pair, and the share of its surplus that falls to each."""
    counts, total, every = taxonomy.baskets.counts, len(taxonomy.baskets), np.arange(len(taxonomy.parents))

    def reach(side: int) -> Floats:
        # A category gains only the baskets that did not hold it anyway.
        above = (taxonomy.within(side, every) & (not below)) * (total - counts) / max(total - counts[side], 1)
        return np.asarray(np.where(taxonomy.within(every, side), counts / counts[side], above))

    first, second = reach(source.rarer[0]), reach(source.commoner[0])
    related = (first > 0) | (second > 0)
    some = np.flatnonzero(related[pairs.rarer] & related[pairs.commoner])
    one, other = pairs.rarer[some], pairs.commoner[some]
    shares = np.maximum(first[one] * second[other], first[other] * second[one])
    # Below it, what counts is the expectation, as rare items lean more to large baskets than their category does.
    lower = taxonomy.within(one, source.rarer) & taxonomy.within(other, source.commoner)
    lower |= taxonomy.within(other, source.rarer) & taxonomy.within(one, source.commoner)
    shares = np.where(lower, np.maximum(shares, pairs.expected[some] / source.expected), shares)
    return some[shares > 0], shares[shares > 0]
