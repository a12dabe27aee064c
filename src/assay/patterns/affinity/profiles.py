"""Rules whose strength differs with the customer's profile: P(Y | X, profile)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from assay.core.baskets import Baskets
from assay.core.condition import Test
from assay.core.errors import AssayError
from assay.core.levels import Levels
from assay.evidence.correction import ALPHA, log_choose
from assay.patterns.affinity.columns import basket_columns
from assay.patterns.affinity.holders import Numbers
from assay.patterns.affinity.meetings import LEAST_ODDS, Meeting, Pairs, deviance, tail
from assay.patterns.affinity.scrutiny import Scrutiny
from assay.patterns.affinity.setting import Aspect
from assay.patterns.cooccurrence import Cooccurrence
from assay.patterns.margins import Floats

_BINS, _MOST_LEVELS, _FEWEST_BASKETS = 4, 20, 30
_CANDIDATES = 20_000  # of each level, and of all baskets together


@dataclass(frozen=True, eq=False)
class Profile:
    """A column's levels. Baskets of a level too small to compare share the code `len(tests)`."""

    column: str
    tests: tuple[Test, ...]
    codes: Numbers  # of each basket, or -1 where the value is missing

    @property
    def aspect(self) -> Aspect:
        return Aspect((self.column,), self.codes)

    @property
    def parts(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def comparisons(self) -> int:
        """Each level may have the stronger rule and, among more than two, the weaker."""
        return len(self.tests) * (2 if self.parts > 2 else 1)


def profiles_of(baskets: Baskets, by: Sequence[str]) -> list[Profile]:
    table, profiles = basket_columns(baskets, by, "--by"), []
    for column in table.frame:
        if table.roles[column.name] == "date":
            raise AssayError(f"--by needs categories or numbers, and {column.name!r} holds dates.")
        numeric = table.roles[column.name] == "number"
        levels = Levels.of_numbers(column, _BINS) if numeric else Levels.of_categories(column, _MOST_LEVELS)
        codes = levels.encode(column).astype(np.int64) if column.count() else np.full(len(column), levels.size)
        counts = np.bincount(codes, minlength=levels.size + 2)
        kept = np.flatnonzero(counts[: levels.size] >= _FEWEST_BASKETS)
        if 2 * counts[kept].sum() <= column.count() or column.count() - counts[kept].max() < _FEWEST_BASKETS:
            raise AssayError(
                f"--by needs a column that sorts the baskets into a few groups of {_FEWEST_BASKETS} or more, "
                f"and {column.name!r} does not."
            )
        recoded = np.full(len(counts), len(kept))
        recoded[kept], recoded[levels.size] = np.arange(len(kept)), -1
        profiles.append(Profile(column.name, tuple(levels.test([code]) for code in kept.tolist()), recoded[codes]))
    return profiles


class Tally(NamedTuple):
    """Rules X -> Y in some baskets."""

    both: Floats
    given: Floats  # baskets with X
    base: Floats  # baskets with Y
    expected: Floats  # of `both`
    variance: Floats  # `both` and `expected`, times their discount

    @property
    def discount(self) -> Floats:
        return np.asarray(np.maximum(self.variance / np.maximum(self.both + self.expected, 1e-9), 1))

    def taking(self, some: Numbers) -> "Tally":
        return Tally(*(values[some] for values in self))


def stronger(one: Tally, other: Tally, cost: float | Floats) -> Floats:
    """The corrected p of each rule being no stronger in one set of baskets than in the other.

    One habit can show different confidences and lifts, just because its items are commoner among some customers.
    So the rule must hold in the first set, and be stronger there as an odds ratio, as what X adds to the chance of Y,
    and as what Y adds to the chance of X.
    """
    chance = one.expected / np.maximum(one.given, 1)
    p = tail(one.both, one.given, np.minimum(chance, 1), one.discount)
    factor = np.exp(cost + np.zeros(len(p)))
    rest = np.flatnonzero((p * factor <= ALPHA) & (other.given > 0) & (other.base > 0))
    one, other, worst = one.taking(rest), other.taking(rest), p[rest]
    for side, link in (("given", _times_odds), ("given", _plus_share), ("base", _plus_share)):
        worst = np.maximum(worst, _difference(one, other, side, link))
    odds = [
        (t.both + 0.5) * (t.given - t.expected + 0.5) / (t.expected + 0.5) / (t.given - t.both + 0.5)
        for t in (one, other)
    ]
    corrected = np.ones(len(p))
    corrected[rest] = np.where(odds[0] > LEAST_ODDS**2 * odds[1], np.minimum(worst * factor[rest], 1), 1)
    return corrected


def _times_odds(chance: Floats, strength: Floats) -> Floats:
    return np.asarray(special.expit(special.logit(chance) + 25 * strength))


def _plus_share(chance: Floats, strength: Floats) -> Floats:
    return chance + (1 - chance) * strength


def _difference(one: Tally, other: Tally, side: str, link: Callable[[Floats, Floats], Floats]) -> Floats:
    """The likelihood-ratio test, one-sided, of one strength from 0 to 1 for both. Each count gives up half a basket."""
    trials = np.array([getattr(one, side), getattr(other, side)])
    counts = np.clip([one.both - 0.5 * one.discount, other.both + 0.5 * other.discount], 0, trials)
    chances = np.clip(np.array([one.expected, other.expected]) / trials, 1e-12, 1 - 1e-9)
    discounts = np.array([one.discount, other.discount])

    def fitted(strength: Floats) -> Floats:
        return np.asarray(trials * np.minimum(link(chances, strength), 1 - 1e-12))

    def misfit(strength: Floats) -> Floats:
        return np.asarray((deviance(counts, trials, fitted(strength)) / discounts).sum(0))

    low, high = np.zeros(len(one.both)), np.ones(len(one.both))
    for _ in range(20):
        middle = (low + high) / 2
        falling = misfit(middle + 1e-8) < misfit(middle)
        low, high = np.where(falling, middle, low), np.where(falling, high, middle)
    ahead = (counts[0] > fitted(high)[0]) & (counts[1] < fitted(high)[1])
    return np.asarray(np.where(ahead, special.ndtr(-np.sqrt(2 * misfit(high))), 1.0))


class Contrast(NamedTuple):
    """A pair in the baskets of one level, and in those of the others."""

    level: Test
    inside: Meeting
    outside: Meeting
    more: bool  # whether it is the level that has the stronger rule

    @property
    def stronger(self) -> Meeting:
        return self.inside if self.more else self.outside


def contrasts(scrutiny: Scrutiny, profiles: Sequence[Profile], share: float) -> list[Contrast]:
    """For each pair and column, the level in which the pair differs most surely, if it does."""
    items = len(scrutiny.census.baskets.counts)
    if items < 2:
        return []
    cost = log_choose(items, 2) + math.log(sum(profile.comparisons for profile in profiles) / share)
    return [contrast for profile in profiles for contrast in _contrasts(scrutiny, profile, cost)]


def _contrasts(whole: Scrutiny, profile: Profile, cost: float) -> list[Contrast]:
    baskets = replace(whole.census.baskets, lines=None, keys=None)
    masks = [profile.codes == level for level in range(profile.parts)]
    parts = [Scrutiny(Cooccurrence(baskets.taking(mask)), whole.setting.taking(mask)) for mask in masks]
    proposed = []
    for census in (whole.census, *(part.census for part in parts)):
        pairs = census.surprising(cost).charged(cost)
        pairs = pairs[pairs.holds].recoded(baskets.codes_of(census.baskets.items))
        proposed.append(pairs.keys[np.argsort(-pairs.scores, kind="stable")[:_CANDIDATES]])
    rarer, commoner = np.divmod(np.unique(np.concatenate(proposed)), 2**32)
    tallies = np.array([_tally(part, part.census.baskets.codes_of(baskets.items), rarer, commoner) for part in parts])

    best: dict[int, Contrast] = {}
    for level, test in enumerate(profile.tests):
        inside, outside = Tally(*tallies[level]), Tally(*np.delete(tallies, level, axis=0).sum(0))
        for more in (True, False) if profile.parts > 2 else (True,):
            p = stronger(inside, outside, cost) if more else stronger(outside, inside, cost)
            for at in np.flatnonzero(p <= ALPHA).tolist():
                if at not in best or p[at] < best[at].inside.p:
                    items = int(rarer[at]), int(commoner[at])
                    own, rest = (_meeting(tally, at, items, float(p[at]), cost) for tally in (inside, outside))
                    best[at] = Contrast(test, own, rest, more)
    return [best[at] for at in sorted(best)]


def _tally(part: Scrutiny, codes: Numbers, rarer: Numbers, commoner: Numbers) -> Floats:
    counts, tally = np.append(part.census.baskets.counts, 0), np.zeros((len(Tally._fields), len(rarer)))
    one, other = codes[rarer], codes[commoner]
    tally[1], tally[2] = counts[one], counts[other]
    if (present := (one >= 0) & (other >= 0)).any():
        pairs = part.census.measured(one[present], other[present])
        # Each side is moved towards its count, so that a season can neither raise a rule here nor sink it there.
        pairs = _no_further(part.adjusted(pairs))
        tally[0, present], tally[3, present] = pairs.count, pairs.expected
        tally[4, present] = (pairs.count + pairs.expected) * pairs.discount
    return tally


def _no_further(pairs: Pairs) -> Pairs:
    ends = np.minimum(pairs.plain, pairs.count), np.maximum(pairs.plain, pairs.count)
    return replace(pairs, expected=np.clip(pairs.expected, *ends))


def _meeting(tally: Tally, at: int, items: tuple[int, int], p: float, cost: float) -> Meeting:
    count, trials, expected = int(tally.both[at]), int(tally.given[at]), max(float(tally.expected[at]), 1e-12)
    return Meeting(items, count, expected, trials, expected / trials, p, cost, float(tally.discount[at]))
