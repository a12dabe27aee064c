"""Whether a pair still holds among baskets that are alike, and when repeats are not counted as evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.patterns.affinity.meetings import Pairs
from assay.patterns.affinity.repeats import Groups, Habits
from assay.patterns.affinity.setting import Layer, Setting
from assay.patterns.affinity.strata import expected_within
from assay.patterns.cooccurrence import Cooccurrence


class Dismissed(NamedTuple):
    """Pairs that passed the plain test, and why they are no findings."""

    pairs: Pairs
    reason: str


@dataclass(frozen=True, eq=False)
class Scrutiny:
    census: Cooccurrence
    setting: Setting

    @cached_property
    def layers(self) -> list[Layer]:
        return self.setting.layers()

    @cached_property
    def groupings(self) -> list[Groups]:
        return self.setting.groupings()

    def views(self, pairs: Pairs) -> Iterator[tuple[Pairs, str]]:
        """The pairs with one thing after another allowed for, and for each the reason why a pair would fail there."""
        for view, reason in self.strata_views(pairs):
            yield (pairs := view), reason
        for groups in self.groupings if len(pairs) else ():
            discounts = Habits(self.census.baskets, groups).discounts(pairs)
            pairs = replace(pairs, discount=np.maximum(pairs.discount, discounts))
            yield pairs, groups.reason

    def strata_views(self, pairs: Pairs) -> Iterator[tuple[Pairs, str]]:
        if not len(pairs) or not self.layers:
            return
        # As ratios, since the pairs may have an expectation from a model of their own, as categories do.
        scale = pairs.plain / (self.census.expected_pairs(pairs.rarer, pairs.commoner) + 1e-12)
        for layer in self.layers:
            pairs = pairs.expecting(scale * expected_within(self.census.baskets, layer.strata, pairs))
            yield pairs, f"It does not hold up among baskets of the same {layer.what}."

    def adjusted(self, pairs: Pairs) -> Pairs:
        """With everything allowed for."""
        return [pairs, *(view for view, _ in self.views(pairs))][-1]

    def sift(self, pairs: Pairs) -> tuple[Pairs, list[Dismissed]]:
        """The pairs that hold up throughout, and those that did only at first."""
        pairs = pairs[pairs.holds]
        standing, dismissed = np.arange(len(pairs)), []
        for view, reason in self.views(pairs):
            holds = view[standing].holds
            dismissed.append(Dismissed(view[standing[~holds]], reason))
            pairs, standing = view, standing[holds]
        return pairs[standing], dismissed

    def discount(self, trials: NDArray[np.int32], hits: NDArray[np.int32], chance: float) -> float:
        return max((groups.discount(trials, hits, chance) for groups in self.groupings), default=1.0)
