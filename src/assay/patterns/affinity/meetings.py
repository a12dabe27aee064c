"""How often items met, how often they should have, and whether the difference can be chance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from assay.core.baskets import Baskets
from assay.evidence.correction import ALPHA
from assay.patterns.affinity.holders import Numbers
from assay.patterns.margins import Floats

Flags = NDArray[np.bool_]
LARGEST_SET = 8
LEAST_ODDS = 1.15  # among millions of baskets, the slightest misfit of the model is significant
_BAR = -math.log(ALPHA)
_BLOCK = 500  # pairs that become Meetings at a time, since few are ever asked for


def tail(count: ArrayLike, trials: ArrayLike, chance: ArrayLike, discount: ArrayLike = 1.0) -> Floats:
    """The chance of `count` or more. Baskets differ in their chances, which only thins the tail (Hoeffding)."""
    hits, misses = np.divide(count, discount), np.divide(np.subtract(trials, count), discount)
    return np.asarray(np.where(hits > 0, special.betainc(np.maximum(hits, 1e-9), misses + 1, chance), 1.0))


def deviance(count: Any, trials: Any, expected: Any) -> Floats:
    """Half the binomial deviance: how much better the count's own rate explains it than the expected one does."""
    return np.asarray(special.kl_div(count, expected) + special.kl_div(trials - count, trials - expected))


@dataclass(frozen=True, order=True)
class Meeting:
    """A set of items. The last is the outcome, which is counted in the baskets that hold the others."""

    items: tuple[int, ...]
    count: int
    expected: float
    trials: int  # baskets that hold the others
    chance: float  # the share of those that should hold the last
    p: float  # corrected
    cost: float
    discount: float = 1.0  # how many baskets are worth one that is independent

    @property
    def score(self) -> float:
        return float(special.kl_div(self.count, self.expected))

    @property
    def together(self) -> bool:
        return self.count > self.expected

    def recoded(self, codes: Numbers) -> Self:
        return replace(self, items=tuple(int(codes[item]) for item in self.items))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Many pairs at once. The commoner item is counted in the `trials` baskets that hold the rarer."""

    rarer: Numbers
    commoner: Numbers
    count: Numbers
    trials: Numbers
    plain: Floats  # the count that sizes alone predict
    expected: Floats  # the same, with all that has been allowed for since
    discount: Floats
    together: Flags  # which way it is tested
    cost: Floats  # of having tried it, as in `evidence.correction.charged`

    @classmethod
    def of(cls, baskets: Baskets, rarer: Numbers, commoner: Numbers, count: Numbers, expected: Floats) -> Self:
        trials = baskets.counts[rarer]
        plain, ones = _possible(expected, trials), np.ones(len(count))
        return cls(rarer, commoner, count, trials, plain, plain, ones, count > plain, 0 * ones)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        whole, real = np.empty(0, np.int64), np.empty(0)
        parts = parts or [cls(whole, whole, whole, whole, real, real, real, real > 0, real)]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, some: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[some] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.count)

    def charged(self, together: float, apart: float = math.inf) -> Self:
        return replace(self, cost=np.where(self.together, together, apart))

    def recoded(self, codes: Numbers) -> Self:
        """With the codes of other baskets, in which the items are in the same order."""
        return replace(self, rarer=codes[self.rarer], commoner=codes[self.commoner])

    def expecting(self, expected: Floats) -> Self:
        """With another expectation, wherever that leaves less to be explained."""
        nearer = np.where(self.together, np.maximum(self.expected, expected), np.minimum(self.expected, expected))
        return replace(self, expected=_possible(nearer, self.trials))

    @property
    def keys(self) -> Numbers:
        return key_of(self.rarer, self.commoner)

    @property
    def scores(self) -> Floats:
        return np.asarray(special.kl_div(self.count, self.expected))

    @property
    def p(self) -> Floats:
        """Corrected."""
        hits, chance = self._one_way
        raw = np.maximum(tail(hits, self.trials, chance, self.discount), 1e-300)
        return np.asarray(np.exp(np.minimum(np.log(raw) + self.cost, 0)))

    @property
    def holds(self) -> Flags:
        hits, chance = self._one_way
        notable = hits * (1 - chance) > LEAST_ODDS * chance * (self.trials - hits)
        # The tail is at most exp(-deviance) (Chernoff), which settles most pairs at a fraction of the price.
        held = notable & (deviance(self.count, self.trials, self.expected) / self.discount > self.cost + _BAR)
        doubtful = np.flatnonzero(notable & ~held)
        held[doubtful] = self[doubtful].p <= ALPHA
        return np.asarray(held)

    @property
    def _one_way(self) -> tuple[Numbers, Floats]:
        """Hits and their chance, where for items that avoid each other an absence is a hit."""
        chance = self.expected / self.trials
        hits = np.where(self.together, self.count, self.trials - self.count)
        return hits, np.where(self.together, chance, 1 - chance)

    def meetings(self) -> Iterator[Meeting]:
        for first in range(0, len(self), _BLOCK):
            some = self[first : first + _BLOCK]
            numbers = (some.count, some.expected, some.trials, some.expected / some.trials, some.p, some.cost)
            columns = (values.tolist() for values in (some.rarer, some.commoner, *numbers, some.discount))
            yield from (Meeting((rarer, commoner), *rest) for rarer, commoner, *rest in zip(*columns, strict=True))


def key_of(one: Any, other: Any) -> Numbers:
    """One number for a pair of codes, in either order."""
    return np.asarray(np.maximum(one, other).astype(np.int64) << 32 | np.minimum(one, other))


def _possible(expected: Floats, trials: Numbers) -> Floats:
    return np.asarray(np.clip(expected, 1e-12, trials * (1 - 1e-9)))
