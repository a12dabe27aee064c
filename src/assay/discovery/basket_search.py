"""The items that a search of baskets may name, and the model by which each pair of them is judged."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from assay.core.baskets import Baskets
from assay.core.itemize import known_names
from assay.core.words import counted, listing
from assay.discovery.question import Question
from assay.evidence.correction import log_choose
from assay.patterns.affinity.columns import setting_of
from assay.patterns.affinity.exclusive import Exclusives, exclusive_sets
from assay.patterns.affinity.generalised import Categories, at_best_levels
from assay.patterns.affinity.holders import Numbers
from assay.patterns.affinity.meetings import Flags, Pairs
from assay.patterns.affinity.profiles import Profile, profiles_of
from assay.patterns.affinity.repeats import Copies, find_copies
from assay.patterns.affinity.scrutiny import Dismissed, Scrutiny
from assay.patterns.affinity.setting import Setting
from assay.patterns.affinity.taxonomy import Taxonomy
from assay.patterns.cooccurrence import Cooccurrence

# How the 5% is shared: each option takes its part, and the first three divide the rest.
_ALWAYS = {"together": 0.7, "larger": 0.05, "apart": 0.25}
_OPTIONAL = {"contradiction": 0.05, "taxonomy": 0.2, "by": 0.2, "rare": 0.2}
_FEES = (
    r"(?i)^(none|null|manual|adjustment|discount|(dotcom |next day )?(postage|carriage|shipping|freight)"
    r"|(postage|shipping|delivery|service|bank|handling) (fee|charge|cost)s?|(postage|shipping) (and|&) \w+)"
    r"( \(\S+\))?$"
)


@dataclass(frozen=True, eq=False)
class Search:
    """Codes are those of `whole`, unless said otherwise."""

    whole: Baskets  # with the categories
    free: Cooccurrence  # the items that compete for room in a basket: no categories, and no one-hot columns
    taxonomy: Taxonomy | None
    exclusive: list[Numbers]
    muted: Flags  # lines that are no products
    found: Setting  # in the columns
    profiles: list[Profile]
    shares: dict[str, float]

    @classmethod
    def of(cls, baskets: Baskets, question: Question, knows: bool) -> Self:
        profiles = profiles_of(baskets, question.by) if question.by else []
        setting = setting_of(baskets, question.group, question.time, question.shop)
        setting = replace(setting, profiles=tuple(profile.aspect for profile in profiles))
        taxonomy = None if question.taxonomy is None else Taxonomy.of(baskets, question.taxonomy)
        whole, exclusive = taxonomy.baskets if taxonomy else baskets, exclusive_sets(baskets)
        free = np.ones(len(baskets.items), np.bool_)
        for items in exclusive:
            free[items] = False
        exclusive = [whole.codes_of(baskets.items.gather(items)) for items in exclusive]
        kept = known_names(question.keep, whole.items.to_list(), "item") if question.keep else []
        fees = whole.items.str.contains(_FEES) & ~whole.items.is_in(kept) & (baskets.keys is not None)
        asked = {"contradiction": knows, "taxonomy": taxonomy, "by": profiles, "rare": question.rare}
        shares = {name: share for name, share in _OPTIONAL.items() if asked[name]}
        shares |= {name: share * (1 - sum(shares.values())) for name, share in _ALWAYS.items()}
        census = Cooccurrence(baskets if free.all() else baskets.keeping(free))
        return cls(whole, census, taxonomy, exclusive, fees.to_numpy(), setting, profiles, shares)

    @cached_property
    def copies(self) -> Copies | None:
        return find_copies(self.free) if len(self.free.baskets.items) > 1 else None

    @cached_property
    def scrutiny(self) -> Scrutiny:
        """Of the free items, in their own codes."""
        return Scrutiny(self.free, replace(self.found, copies=self.copies.groups if self.copies else None))

    @cached_property
    def from_free(self) -> Numbers:
        return self.whole.codes_of(self.free.baskets.items)

    @cached_property
    def to_free(self) -> Numbers:
        return self.free.baskets.codes_of(self.whole.items)

    @cached_property
    def _wide(self) -> Scrutiny:
        return Scrutiny(Cooccurrence(self.whole), self.scrutiny.setting)

    @cached_property
    def _categories(self) -> Categories:
        assert self.taxonomy is not None
        return Categories(self.taxonomy, self._wide.census, self.free)

    @cached_property
    def _exclusives(self) -> Exclusives:
        return Exclusives(self._wide.census, self.exclusive, self.free.sizes)

    @cached_property
    def _bound(self) -> Flags:
        """One-hot items, and the categories above them."""
        bound = np.zeros(len(self.muted) + 1, np.bool_)
        for items in self.exclusive:
            bound[self.taxonomy.lineages[:, items] if self.taxonomy else items] = True
        return bound[:-1]

    @cached_property
    def _general(self) -> Flags:
        return np.isin(np.arange(len(self.muted)), self.taxonomy.categories if self.taxonomy else [])

    @cached_property
    def _respelled(self) -> Flags:
        if self.whole.lines is None or (items := self.whole.lines.items) is None:
            return np.zeros(len(self.muted), np.bool_)
        twice = items["name"].filter(items["code"].str.to_lowercase().is_duplicated())
        return self.whole.items.is_in(twice.implode()).to_numpy()

    @property
    def items(self) -> int:
        return int((~self._general).sum())

    def confirmed(self) -> tuple[Pairs, list[Dismissed]]:
        """The pairs that hold up, and those that were explained away."""
        if self.items < 2:
            return Pairs.joined([]), []
        together, apart = (log_choose(self.items, 2) - math.log(self.shares[kind]) for kind in ("together", "apart"))
        plain = self.free.surprising(together).charged(together, apart).recoded(self.from_free)
        proposed = [plain[~self.muted[plain.rarer] & ~self.muted[plain.commoner]]]
        if self.exclusive:
            proposed.append(self._exclusives.promising((together, apart), ~self._general))
        if self.taxonomy:
            cost = math.log((math.comb(len(self.muted), 2) - math.comb(self.items, 2)) / self.shares["taxonomy"])
            proposed.append(self._categories.promising(cost, ~self.muted & ~self._bound).charged(cost))
        pairs, dismissed = self.sift(Pairs.joined(proposed))
        if (split := ~pairs.together & (self._respelled[pairs.rarer] | self._respelled[pairs.commoner])).any():
            reason = "One of them also sells under its code in other letter case, so its absence says little."
            pairs, dismissed = pairs[~split], [*dismissed, Dismissed(pairs[split], reason)]
        if self.taxonomy:
            kept = ~pairs.together
            kept[pairs.together], repeats = at_best_levels(self.taxonomy, pairs[pairs.together])
            pairs, dismissed = pairs[kept], [*dismissed, *repeats]
        return pairs, dismissed

    def is_free(self, pairs: Pairs) -> Flags:
        return np.asarray((self.to_free[pairs.rarer] >= 0) & (self.to_free[pairs.commoner] >= 0))

    def sift(self, pairs: Pairs) -> tuple[Pairs, list[Dismissed]]:
        free = self.is_free(pairs)
        held, dismissed = self.scrutiny.sift(pairs[free].recoded(self.to_free))
        held = held.recoded(self.from_free)
        dismissed = [Dismissed(some.recoded(self.from_free), reason) for some, reason in dismissed]
        if free.all():
            return held, dismissed
        more, others = self._wide.sift(pairs[~free])
        return Pairs.joined([held, more]), [*dismissed, *others]

    def measured(self, rarer: Numbers, commoner: Numbers) -> Pairs:
        """Any pairs, less those that go together or avoid each other by definition."""
        wanted = np.ones(len(rarer), np.bool_)
        for items in self.exclusive:
            wanted &= ~(np.isin(rarer, items) & np.isin(commoner, items))
        if self.taxonomy:
            wanted &= ~self.taxonomy.within(rarer, commoner) & ~self.taxonomy.within(commoner, rarer)
        rarer, commoner = rarer[wanted], commoner[wanted]
        bound = self._bound[rarer] | self._bound[commoner]
        general = (self._general[rarer] | self._general[commoner]) & ~bound
        free = ~bound & ~general
        expected = np.empty(len(rarer))
        if free.any():
            expected[free] = self.free.expected_pairs(self.to_free[rarer[free]], self.to_free[commoner[free]])
        if bound.any():
            expected[bound] = self._exclusives.expected(rarer[bound], commoner[bound])
        if general.any():
            expected[general] = self._categories.expected(rarer[general], commoner[general])
        census = self.free if len(self.from_free) == len(self.to_free) else self._wide.census
        return Pairs.of(self.whole, rarer, commoner, census.counted(rarer, commoner), expected)

    def notes(self) -> list[str]:
        names, notes = self.whole.items, [*self.whole.notes, *self.found.notes]
        if self.exclusive:
            sets = [listing(names.gather(np.sort(items)), "or", most=2) for items in self.exclusive]
            shown = "; ".join([*sets[:3], *([counted(len(sets) - 3, "more such set")] if len(sets) > 3 else [])])
            notes.append(f"Items that exclude each other by definition are no findings: {shown}.")
        if self.muted.any():
            fees = names.filter(self.muted)
            are = "is no product, so it is" if len(fees) == 1 else "are no products, so they are"
            notes.append(f"{listing(fees, most=4)} {are} in no finding; --keep ITEM restores one.")
        if layers := [layer.what for layer in self.scrutiny.layers if layer.columns]:
            notes.append(f"Baskets were compared with others of the same {listing(layers)}.")
        if customers := [groups.column for groups in self.scrutiny.groupings if groups.column]:
            notes.append(f"Baskets with the same {listing(customers, 'or')} are not taken as independent.")
        if self.copies and self.copies.widespread:
            notes.append("Many baskets repeat another exactly; copies are counted, but are no further evidence.")
        return notes
