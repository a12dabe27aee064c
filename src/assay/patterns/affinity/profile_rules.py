"""The rules of each profile that are stronger there than in the other baskets, as a Result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from assay.core.baskets import Baskets
from assay.core.condition import Condition
from assay.core.result import Result
from assay.core.words import counted, listing
from assay.evidence.correction import ALPHA, log_choose
from assay.patterns.affinity.columns import setting_of
from assay.patterns.affinity.holders import Holders, Numbers
from assay.patterns.affinity.profiles import Profile, Tally, profiles_of, stronger
from assay.patterns.affinity.repeats import Groups
from assay.patterns.margins import Floats
from assay.patterns.ruleset import Criteria

_TESTED = 20_000  # the most frequent rules of a profile
Sides = tuple[tuple[int, ...], tuple[int, ...]]


def rules_by(
    baskets: Baskets, by: Sequence[str], wanted: Criteria, mine: Callable[[Baskets, Criteria], Result]
) -> Result:
    """`mine` finds the rules of some baskets. The correction covers every rule that it could have found."""
    profiles, groupings = profiles_of(baskets, by), setting_of(baskets).groupings()
    levels, holders = sum(len(profile.tests) for profile in profiles), Holders.of(baskets)
    frames, cuts, tried = [], [], 0
    for profile in profiles:
        comparison = _Comparison(holders, profile, groupings)
        for level, test in enumerate(profile.tests):
            name = Condition((test,)).words()
            found = mine(baskets.taking(profile.codes == level), replace(wanted, order="support", top=_TESTED))
            rows, tried = found.rows, tried + len(found.rows)
            if not found.complete or len(rows) == _TESTED:
                cuts.append(name)
            sides = _sides(rows, baskets)
            costs = np.array([_cost(len(baskets.items), *map(len, rule)) + math.log(levels) for rule in sides])
            p, elsewhere = comparison.tested(sides, level, costs)
            kept = p <= ALPHA if wanted.redundant else _simplest(sides, p <= ALPHA)
            rows.insert_column(2, pl.Series("profile", [name] * len(rows), pl.String))
            frames.append(rows.with_columns(elsewhere=elsewhere, p=p).filter(kept))
    rows = pl.concat(frames).sort(wanted.order, descending=True, maintain_order=True)
    columns = listing((profile.column for profile in profiles), "or")
    held = counted(len(rows), "is", "are") if len(rows) else "none is"
    headline = (
        f"Of {counted(tried, 'rule')} found within {counted(levels, 'profile')} by {columns}, {held} stronger there "
        "than in the other baskets by more than chance."
    )
    notes = ["Each rule is measured within its profile; `elsewhere` is its confidence in the other baskets."]
    if cuts:
        notes.append(f"A limit left rules untested where {listing(cuts, 'or', most=3)}; raise the threshold.")
    rows = rows.head(wanted.top or len(rows))
    summary = {"headline": headline, "rules": len(rows), "tested": tried, "baskets": len(baskets)}
    return Result(rows, summary=summary, notes=(*baskets.notes, *notes), complete=not cuts)


def _sides(rules: pl.DataFrame, baskets: Baskets) -> list[Sides]:
    codes = {name: code for code, name in enumerate(baskets.items)}
    return [
        (tuple(codes[name] for name in left), tuple(codes[name] for name in right))
        for left, right in rules.select("antecedent", "consequent").iter_rows()
    ]


def _cost(items: int, left: int, right: int) -> float:
    """Each further item on either side halves the share of the 5%."""
    return log_choose(items, left) + log_choose(items - left, right) + (left + right) * math.log(2)


def _simplest(rules: list[Sides], passed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Those that passed, less those that only add to the antecedent of another."""
    told = {rules[at] for at in np.flatnonzero(passed)}
    kept = passed.copy()
    for at in np.flatnonzero(passed):
        left, right = rules[at]
        kept[at] = not any((part, right) in told for size in range(1, len(left)) for part in combinations(left, size))
    return kept


@dataclass(frozen=True, eq=False)
class _Comparison:
    holders: Holders
    profile: Profile
    groupings: list[Groups]

    @cached_property
    def _cells(self) -> tuple[Numbers, Numbers]:
        """Baskets of one level and one size form a cell: each basket's, and how many each has."""
        keys = (self.profile.codes + 1) << 32 | self.holders.baskets.sizes
        _, cells, many = np.unique(keys, return_inverse=True, return_counts=True)
        return cells, many

    def tested(self, rules: list[Sides], level: int, costs: Floats) -> tuple[Floats, Floats]:
        """Each rule's corrected p, and its confidence outside the level."""
        codes = self.profile.codes
        sides = np.where(codes < 0, 2, codes != level)  # inside, outside, unknown
        tallies, bases = np.zeros((2, len(Tally._fields), len(rules))), {}
        cells, many = self._cells
        for at, (left, right) in enumerate(rules):
            if right not in bases:
                held = self.holders.holding(right)
                bases[right] = (
                    np.bincount(sides[held], minlength=2)[:2],
                    np.bincount(cells[held], None, len(many)) / many,
                )
            (base, chances), trials, hits = bases[right], self.holders.holding(left), self.holders.holding(left + right)
            both, given = (np.bincount(sides[some], minlength=2)[:2] for some in (hits, trials))
            expected = np.bincount(sides[trials], chances[cells[trials]], 2)[:2]
            tallies[:, :, at] = np.transpose([both, given, base, expected, both + expected])
        inside, outside = Tally(*tallies[0]), Tally(*tallies[1])
        p = stronger(inside, outside, costs)
        for at in np.flatnonzero(p <= ALPHA).tolist() if self.groupings else ():
            trials, hits = self.holders.holding(rules[at][0]), self.holders.holding(rules[at][0] + rules[at][1])
            for side, tally in enumerate((inside, outside)):
                own = trials[sides[trials] == side], hits[sides[hits] == side], tally.expected[at] / tally.given[at]
                tally.variance[at] *= max(groups.discount(*own) for groups in self.groupings)
        p = np.maximum(p, stronger(inside, outside, costs))
        return p, outside.both / np.maximum(outside.given, 1)
