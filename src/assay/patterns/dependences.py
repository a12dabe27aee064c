"""The strongest dependences between columns, each as a claim that can be confirmed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from assay.core.coded import Coded
from assay.core.condition import Condition
from assay.core.finding import Outcome
from assay.evidence.candidate import Candidate
from assay.patterns.histograms import Space, best_additions, packed
from assay.patterns.pairs import over_pairs
from assay.patterns.space import space_of
from assay.patterns.subgroups import goal_of

_MOST_OUTCOMES = 8  # categories of one column that a claim may be about


class Link(NamedTuple):
    first: int
    second: int
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class Dependences:
    strength: NDArray[np.float64]  # of each pair: mutual information, on the scale of a correlation
    links: list[Link]  # the forest of the strongest pairs, strongest first
    indirect: list[tuple[int, int]]  # dependent pairs that stronger links already join


def find_dependences(coded: Coded, most: int, strictness: float = 1.0) -> Dependences:
    """Chow and Liu's forest: a pair that a chain of stronger links already joins is no link of its own."""
    columns = len(coded.levels)
    strength, plausible = _strengths(coded)
    firsts, seconds = np.nonzero(np.tril(plausible if strictness else strength > 0, -1))
    order = np.argsort(-strength[firsts, seconds], kind="stable")
    space, trees = space_of(coded), np.arange(columns)
    links, indirect = [], []
    for first, second in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True):
        if trees[first] == trees[second]:
            indirect.append((second, first))
            continue
        claims = [*_claims(coded, space, second, first, strictness), *_claims(coded, space, first, second, strictness)]
        value, candidate = max(claims, key=lambda claim: claim[0], default=(0, None))
        if candidate is not None and value > 0:
            links.append(Link(second, first, candidate))
            trees[trees == trees[first]] = trees[second]
            if len(links) == most:
                break
    return Dependences(strength, links, indirect)


def _strengths(coded: Coded) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each pair's strength, and whether it is beyond chance enough to be worth a closer look."""
    columns, groups = len(coded.levels), int(np.clip(math.sqrt(coded.rows / 25), 3, 12))

    def information(rows: NDArray[np.float64], _: NDArray[np.float64]) -> NDArray[np.float64]:
        own, theirs, total = rows.sum(2), rows.sum(1), rows[0].sum()
        expected = own[:, :, None] * theirs[:, None, :] / total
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
    if levels.ordered and levels.size > 2:
        present = np.where(codes == levels.size, 0, counts)
        ranks = (present.cumsum() - present / 2) / present.sum()
        yield Outcome(levels.column), np.where(codes == levels.size, np.nan, ranks)
    elif levels.size > 1:
        for code in range(min(levels.size, _MOST_OUTCOMES)):
            event = Outcome(levels.column, Condition((levels.test([code]),)))
            yield event, np.where(codes == levels.size, np.nan, codes == code)
    if counts[levels.size]:
        yield Outcome(levels.column, Condition((levels.test([levels.size]),))), (codes == levels.size) * 1.0


def _claims(coded: Coded, space: Space, given: int, told: int, strictness: float) -> Iterator[tuple[float, Candidate]]:
    """For each outcome in the column `told`, the best test on the column `given`, and its gain less its cost."""
    outcomes = list(_outcomes(coded, told))
    for outcome, by_code in outcomes:
        scores = by_code.take(coded.codes[told])
        known = ~np.isnan(scores)
        rows = int(known.sum())
        # A category is claimed to be more common somewhere; a mean, higher or lower.
        favour = (1.0, 0.9 if outcome.event is None else 0.0)
        goal = goal_of(scores[known], np.zeros(rows, np.int32), favour, strictness)
        own = Space(coded.codes[given][known].reshape(-1, 1), *(field[given : given + 1] for field in space[1:]))
        choice = math.log((len(coded.levels) - 1) * len(outcomes) * (2 if outcome.event is None else 1))
        found = best_additions(own, goal, packed(np.ones(rows, np.bool_)), 1.0, choice)
        side = int(found.values[0].argmax())
        if found.values[0, side] > -np.inf:
            condition = Condition((coded.levels[given].test(np.flatnonzero(found.members[0, side]).tolist()),))
            candidate = Candidate(condition, outcome, 1 - 2 * side, float(found.costs[0, side]) + choice)
            yield float(found.values[0, side]), candidate
