"""The strongest dependences between columns, each as a claim that can be confirmed."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.core.coded import Coded
from assay.core.condition import Condition
from assay.core.finding import Outcome
from assay.core.levels import Levels
from assay.evidence.candidate import Candidate
from assay.patterns.histograms import Space, best_additions, packed
from assay.patterns.pairs import over_pairs
from assay.patterns.space import space_of
from assay.patterns.subgroups import goal_of

_MOST_OUTCOMES = 8  # categories of one column that a claim may be about
_LATER = 1.15  # tables tend to end with their outcomes, so a claim about the later column reads better
_MOST_PAIRS = 3000  # that get a closer look


class Link(NamedTuple):
    first: int
    second: int
    candidate: Candidate


class Dependences:
    """`strength` is each pair's mutual information, on the scale of a correlation."""

    def __init__(self, coded: Coded, strictness: float = 1.0) -> None:
        self._coded, self._strictness, self._space = coded, strictness, space_of(coded)
        self.strength, self._plausible = _strengths(coded)

    def forest(
        self, known: Sequence[tuple[int, int]], most: int, survives: Callable[[Candidate], bool]
    ) -> tuple[list[Link], list[tuple[int, int, int]]]:
        """Chow and Liu's forest, grown from the known pairs, strongest link first.

        A pair that stronger links already join is no link. It is listed apart, with a column between the two.
        """
        seconds, firsts = np.nonzero(np.tril(self._plausible if self._strictness else self.strength > 0, -1))
        order = np.argsort(-self.strength[firsts, seconds], kind="stable")[:_MOST_PAIRS]
        trees = np.arange(len(self.strength))
        neighbours: list[set[int]] = [set() for _ in trees]
        links, indirect = list[Link](), []

        def join(first: int, second: int) -> None:
            trees[trees == trees[first]] = trees[second]
            neighbours[first].add(second)
            neighbours[second].add(first)

        for pair in known:
            join(*pair)
        for first, second in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True):
            if second in neighbours[first]:
                continue
            if trees[first] == trees[second]:
                # The column most related to both is the likeliest to explain them.
                between = np.minimum(self.strength[first], self.strength[second]) * (trees == trees[first])
                indirect.append((first, second, int(between.argmax())))
            elif (candidate := self.claim(first, second)) and survives(candidate):
                links.append(Link(first, second, candidate))
                join(first, second)
                if len(links) == most:
                    break
        return links, indirect

    def claim(self, first: int, second: int) -> Candidate | None:
        """The plainest strong statement of one column by a test on the other, if any is worth its cost."""
        claims = [*self._claims(first, second), *self._claims(second, first)]
        value, candidate = max(claims, key=lambda claim: claim[0], default=(0, None))
        return candidate if value > 0 else None

    def _claims(self, given: int, told: int) -> Iterator[tuple[float, Candidate]]:
        coded = self._coded
        outcomes, levels = list(_outcomes(coded, told)), coded.levels[given]
        among = Condition(tuple(dict.fromkeys(own.scope for own in (levels, coded.levels[told]) if own.scope)))
        alone: list[Any] = [field[given : given + 1] for field in self._space[1:]]
        applies = coded.codes[given] <= levels.size + (levels.scope is None)
        for outcome, by_code in outcomes:
            scores = by_code.take(coded.codes[told])
            known = applies & ~np.isnan(scores)
            if not (rows := int(known.sum())):
                continue
            # A category is claimed to be more common somewhere; a mean, higher or lower.
            favour = (1.0, 0.9 if outcome.event is None else 0.0)
            goal = goal_of(scores[known], np.zeros(rows, np.int32), favour, np.ones(1), self._strictness)
            own = Space(coded.codes[given][known].reshape(-1, 1), *alone)
            choice = math.log((len(coded.levels) - 1) * len(outcomes) * (2 if outcome.event is None else 1))
            found = best_additions(own, goal, packed(np.ones(rows, np.bool_)), 1.0, 1.0, choice)
            side = int(found.values[0].argmax())
            if found.values[0, side] > -np.inf:
                condition = Condition((levels.test(np.flatnonzero(found.members[0, side]).tolist()),))
                cost = float(found.costs[0, side]) + choice
                value = (
                    float(found.values[0, side])
                    * _telling(coded.levels[told], outcome)
                    * (_LATER if told > given else 1)
                )
                yield value, Candidate(condition, outcome, 1 - 2 * side, cost, among=among)


def _telling(levels: Levels, outcome: Outcome) -> float:
    """A mean says little about a column with a long tail, which is better used as the condition."""
    if outcome.event is not None or not levels.cuts:
        return 1.0
    low, middle, high = levels.cuts[0], levels.cuts[len(levels.cuts) // 2], levels.cuts[-1]
    return 0.5 if high - middle > 3 * (middle - low) else 0.9


def _strengths(coded: Coded) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each pair's strength, and whether it is beyond chance enough to be worth a closer look."""
    columns, groups = len(coded.levels), coded.fewest_groups(int(np.clip(math.sqrt(coded.rows / 25), 3, 12)))
    unscoped = np.array([levels.scope is None for levels in coded.levels])

    def information(rows: NDArray[np.float64], _: NDArray[np.float64]) -> NDArray[np.float64]:
        rows[:, groups, :] *= unscoped[len(rows)]  # rows to which a column does not apply say nothing new
        rows[:, :, groups] *= unscoped[: len(rows), None]
        own, theirs, total = rows.sum(2), rows.sum(1), np.maximum(rows.sum((1, 2)), 1)
        expected = own[:, :, None] * theirs[:, None, :] / total[:, None, None]
        deviance = np.maximum(2 * special.rel_entr(rows, expected).sum((1, 2)), 0)
        freedom = np.maximum(((own > 0).sum(1) - 1) * ((theirs > 0).sum(1) - 1), 1)
        return np.stack([np.maximum(deviance - freedom, 0) / total, special.chdtrc(freedom, deviance)])

    strength, chance = np.zeros((columns, columns)), np.ones((columns, columns))
    weights = np.zeros(coded.rows, np.float32)
    for column, (twice, p) in enumerate(over_pairs(coded.coarse(groups), groups + 1, weights, information), 1):
        strength[column, :column], chance[column, :column] = np.sqrt(-np.expm1(-twice)), p
    return strength + strength.T, chance < 1 / max(columns, 20)


def _outcomes(coded: Coded, column: int) -> Iterator[tuple[Outcome, NDArray[np.float64]]]:
    """What can be claimed of a column, with the score of each code; NaN where the claim leaves a row out."""
    levels, counts = coded.levels[column], coded.counts(column)
    codes = np.arange(len(counts))
    outside = np.where((codes > levels.size) & (levels.scope is not None), np.nan, 0)
    blank = np.where(codes == levels.size, np.nan, outside)
    if levels.ordered and levels.size > 2:
        present = np.where(np.isnan(blank), 0, counts)
        yield Outcome(levels.column), blank + (present.cumsum() - present / 2) / present.sum()
    elif levels.size > 1:
        for code in range(min(levels.size, _MOST_OUTCOMES)):
            yield Outcome(levels.column, Condition((levels.test([code]),))), blank + (codes == code)
    if counts[levels.size]:
        yield Outcome(levels.column, Condition((levels.test([levels.size]),))), outside + (codes == levels.size)
