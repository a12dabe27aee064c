"""A greedy search for subgroups, each scored against what the ones before it already predict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.core.coded import Coded
from assay.core.condition import Condition
from assay.core.finding import Outcome
from assay.evidence.candidate import Candidate
from assay.evidence.contrast import split_strata
from assay.patterns.histograms import Additions, Goal, Space, best_additions, gain
from assay.patterns.pairs import over_pairs
from assay.patterns.space import LENGTH_SHARES, condition_cost, length_cost, space_of

_BEAM = 5
_POLISHED = 2  # of the beam's best, as one may lose a test on closer inspection
_SEEDS = 3  # pairs of columns that matter only together
_SEED_GROUPS = 4
_SHORTER = 0.88  # a further test has to add this much of the gain, however many rows there are
_LARGEST = 0.6  # of all rows; a larger subgroup is better told by the rest
_SMALLEST = 0.002


class _Part(NamedTuple):
    """One test."""

    column: int
    members: bytes  # a flag for each code
    cost: float
    discount: float


class _Node(NamedTuple):
    parts: tuple[_Part, ...]  # by column
    side: int  # 0 for a higher outcome, 1 for a lower
    value: float


def goal_of(
    scores: NDArray[np.float64], strata: NDArray[np.int32], favour: tuple[float, float], strictness: float
) -> Goal:
    """The goal of explaining what the strata leave of the scores."""
    sizes = np.bincount(strata)
    residuals = scores - (np.bincount(strata, scores) / sizes).take(strata)
    squares = residuals * residuals
    # Once little is left to explain, a few odd rows must not look like a discovery.
    variance = max(squares.sum() / max(len(scores) - len(sizes), 1), 0.05 * scores.var(), 1e-12)
    return Goal(
        residuals.astype(np.float32),
        (scores - scores.mean()).astype(np.float32),
        float(variance),
        float((squares * residuals).mean() / variance),
        max(min(5.0, len(scores) / 5), _SMALLEST * len(scores) * min(1, 20 * scores.mean())),
        _LARGEST * len(scores),
        np.array(favour, np.float64),
        float(strictness),
    )


@dataclass
class SubgroupSearch:
    """Proposes subgroups of some coded rows, and counts the patterns that it tried."""

    coded: Coded
    strictness: float = 1.0  # 0 proposes the strongest patterns however weak their evidence
    tried: int = 0

    def __post_init__(self) -> None:
        self._space = space_of(self.coded)
        self._coarse = self.coded.coarse(_SEED_GROUPS)

    def propose(
        self, outcome: Outcome, scores: NDArray[np.float64], favour: tuple[float, float], cost: float
    ) -> Iterator[Candidate]:
        """Candidates from the strongest down. `favour` weighs higher and lower outcomes; `cost` is the outcome's."""
        strata = np.zeros(self.coded.rows, np.int32)
        given: tuple[Condition, ...] = ()
        covers: dict[tuple[int, bytes], NDArray[np.bool_]] = {}
        seeds: list[_Node] = []
        while True:
            beam = _Beam(self._space, goal_of(scores, strata, favour, self.strictness), covers)
            best = beam.best(seeds) if given else None
            if best is None:
                seeds = self._interactions(beam.goal)
                best = beam.best(seeds)
            self.tried += beam.tried
            if best is None:
                return
            seeds = [seed for seed in seeds if beam.polished(seed).value > 0]
            candidate = self._candidate(beam, best, outcome, cost, given)
            yield candidate
            strata = split_strata(strata, beam.cover(best.parts))
            given += (candidate.condition,)

    def _candidate(
        self, beam: "_Beam", node: _Node, outcome: Outcome, cost: float, given: tuple[Condition, ...]
    ) -> Candidate:
        codes = [np.flatnonzero(np.frombuffer(part.members, np.bool_)).tolist() for part in node.parts]
        tests = [self.coded.levels[part.column].test(own) for part, own in zip(node.parts, codes, strict=True)]
        costs = tuple(part.cost for part in node.parts)
        simpler = None
        if len(tests) > 1:
            parent = max((beam.scored(rest, node.side) for rest in _less_one(node.parts)), key=lambda n: n.value)
            simpler = self._candidate(beam, parent, outcome, cost, given) if parent.value > 0 else None
        whole = cost + condition_cost(costs)
        return Candidate(Condition(tuple(tests)), outcome, 1 - 2 * node.side, whole, costs, given, simpler)

    def _interactions(self, goal: Goal) -> list[_Node]:
        """Cells of the pairs of columns that say the most beyond their margins, which a beam would never reach."""

        def strongest(rows: NDArray[np.float64], sums: NDArray[np.float64]) -> tuple[float, int, int, int, int]:
            margins = sum(sums.sum(a, keepdims=True) / np.maximum(rows.sum(a, keepdims=True), 1) for a in (1, 2))
            squares = np.minimum((sums - rows * margins) ** 2, sums**2) / np.maximum(rows, goal.fewest) / goal.variance
            cells = (rows > 0).sum((1, 2))
            evidence = (squares.sum((1, 2)) - cells) / np.sqrt(cells)
            other = int(evidence.argmax())
            own, theirs = divmod(int((squares[other] * (sums[other] > 0)).argmax()), rows.shape[1])
            return float(evidence[other]), len(rows), own, other, theirs

        def part(column: int, group: int) -> _Part:
            members = np.zeros(256, np.bool_)
            groups = self.coded.groups(column, _SEED_GROUPS)
            members[: len(groups)] = groups == group
            return _Part(column, members.tobytes(), math.inf, 1.0)  # no real test: polishing replaces it

        found = sorted(over_pairs(self._coarse, _SEED_GROUPS + 1, goal.residuals, strongest), reverse=True)
        return [
            _Node((part(other, theirs), part(column, own)), 0, -math.inf)
            for evidence, column, own, other, theirs in found[:_SEEDS]
            if evidence > 0
        ]


def _less_one(parts: tuple[_Part, ...]) -> list[tuple[_Part, ...]]:
    return [parts[:index] + parts[index + 1 :] for index in range(len(parts))]


class _Beam:
    """The search for one subgroup."""

    def __init__(self, space: Space, goal: Goal, covers: dict[tuple[int, bytes], NDArray[np.bool_]]) -> None:
        self.space, self.goal, self._covers = space, goal, covers
        self._additions: dict[tuple[_Part, ...], Additions] = {}
        self.tried = 0

    def best(self, seeds: Sequence[_Node]) -> _Node | None:
        level, seen = [_Node((), 0, 0.0)], []
        for _ in LENGTH_SHARES:
            children = {child.parts: child for node in level for child in self._children(node.parts, _BEAM)}
            level = sorted(children.values(), key=lambda node: -node.value)[:_BEAM]
            seen += level
        starts = [*sorted(seen, key=lambda node: -node.value)[:_POLISHED], *seeds]
        singles = [node for node in seen if len(node.parts) == 1]
        best = max([*singles, *map(self.polished, starts)], key=lambda node: node.value, default=None)
        return best if best is not None and best.value > 0 else None

    def polished(self, node: _Node) -> _Node:
        """Chooses each test again given the others, and drops one that does not earn its place."""
        settled: set[_Part] = set()
        for _ in range(4 * len(LENGTH_SHARES)):
            part = next((part for part in node.parts if part not in settled), None)
            if part is None:
                longer = self._children(node.parts, 1, node.side) if len(node.parts) < len(LENGTH_SHARES) else []
                if not longer or longer[0].value <= node.value:
                    return node
                node, settled = longer[0], set(longer[0].parts) - set(node.parts)
                continue
            rest = tuple(other for other in node.parts if other != part)
            options = [*self._children(rest, 1, node.side), *([self.scored(rest, node.side)] if rest else [])]
            if not options:
                break
            # A seed's tests cost infinitely much, so among its options only the longer one makes progress.
            best = max(options, key=lambda option: option.value)
            settled = settled | {part} if best.parts == node.parts else set(best.parts) - set(rest)
            node = best
        return node._replace(value=-math.inf)

    def cover(self, parts: Sequence[_Part]) -> NDArray[np.bool_]:
        inside = np.ones(len(self.goal.scores), np.bool_)
        for column, members, *_ in parts:
            if (column, members) not in self._covers:
                self._covers[column, members] = np.frombuffer(members, np.bool_).take(self.space.codes[column])
            inside &= self._covers[column, members]
        return inside

    def scored(self, parts: tuple[_Part, ...], side: int) -> _Node:
        rows = np.flatnonzero(self.cover(parts))
        sums = (float(values.take(rows).sum(dtype=np.float64)) for values in (self.goal.residuals, self.goal.scores))
        gained = gain(self.goal, float(len(rows)), next(sums), next(sums), side)
        return _Node(parts, side, gained * _discount(parts) / _SHORTER - self._charge(parts, len(parts)))

    def _charge(self, parts: Sequence[_Part], length: int) -> float:
        cost = sum(part.cost for part in parts) + length_cost(length)
        return cost if math.isinf(cost) else cost * self.goal.strictness

    def _children(self, parts: tuple[_Part, ...], most: int, side: int | None = None) -> list[_Node]:
        """The best subgroups that have one test more, on a column that these do not use."""
        if parts not in self._additions:
            self._additions[parts] = best_additions(self.space, self.goal, self.cover(parts), _discount(parts))
            self._additions[parts].values[[part.column for part in parts]] = -np.inf
            self.tried += self._additions[parts].tried
        found = self._additions[parts]
        values = found.values if side is None else np.where(np.arange(2) == side, found.values, -np.inf)
        charge = self._charge(parts, len(parts) + 1)
        children = []
        for flat in np.argsort(-values, axis=None, kind="stable")[:most].tolist():
            at = divmod(flat, 2)
            if values[at] > -np.inf:
                part = _Part(at[0], found.members[at].tobytes(), float(found.costs[at]), float(found.discounts[at]))
                children.append(_Node(tuple(sorted((*parts, part))), at[1], float(values[at]) - charge))
        return children


def _discount(parts: Sequence[_Part]) -> float:
    """What is left of the gain of a subgroup with these tests and one more."""
    return math.prod(part.discount * _SHORTER for part in parts)
