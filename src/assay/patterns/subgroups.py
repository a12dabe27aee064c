"""A greedy search for subgroups, each scored against what the ones before it already predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from assay.core.coded import Coded
from assay.core.condition import Condition
from assay.core.finding import Outcome
from assay.evidence.candidate import Candidate
from assay.evidence.contrast import split_strata
from assay.patterns.beam import Beam, Node, Part, Parts, less_one
from assay.patterns.histograms import Goal
from assay.patterns.pairs import over_pairs
from assay.patterns.space import condition_cost, space_of

_SEEDS = 3  # pairs of columns that matter only together
_SEED_GROUPS = 4
_SMALLEST = 0.002  # of all rows, or less for a rare outcome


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
        covers: dict[Parts, NDArray[np.uint64]] = {}
        earlier = np.zeros((0, (len(scores) + 63) // 64), np.uint64)
        hints: list[Node] = []
        while True:
            beam = Beam(self._space, goal_of(scores, strata, favour, self.strictness), earlier, covers)
            best = beam.best(hints) if given else None
            if best is None:
                hints = [node for node in map(beam.sprouted, self._interactions(beam.goal)) if node.value > 0]
                best = beam.best(hints)
            self.tried += beam.tried
            if best is None:
                return
            candidate = self._candidate(beam, best, outcome, cost, given)
            yield candidate
            earlier = np.vstack([earlier, beam.cover(best.parts)])
            strata = split_strata(
                strata, np.unpackbits(earlier[-1].view(np.uint8), count=len(scores), bitorder="little")
            )
            given += (candidate.condition,)

    def _candidate(
        self, beam: Beam, node: Node, outcome: Outcome, cost: float, given: tuple[Condition, ...]
    ) -> Candidate:
        codes = [np.flatnonzero(np.frombuffer(part.members, np.bool_)).tolist() for part in node.parts]
        tests = [self.coded.levels[part.column].test(own) for part, own in zip(node.parts, codes, strict=True)]
        costs = tuple(part.cost for part in node.parts)
        simpler = None
        if len(tests) > 1:
            parent = max((beam.scored(rest, node.side) for rest in less_one(node.parts)), key=lambda n: n.value)
            simpler = self._candidate(beam, parent, outcome, cost, given) if parent.value > 0 else None
        whole = cost + condition_cost(costs)
        return Candidate(Condition(tuple(tests)), outcome, 1 - 2 * node.side, whole, costs, given, simpler)

    def _interactions(self, goal: Goal) -> list[Parts]:
        """Cells of the pairs of columns that say the most beyond their margins, which a beam would never reach."""

        def strongest(rows: NDArray[np.float64], sums: NDArray[np.float64]) -> tuple[float, int, int, int, int]:
            margins = sum(sums.sum(a, keepdims=True) / np.maximum(rows.sum(a, keepdims=True), 1) for a in (1, 2))
            squares = np.minimum((sums - rows * margins) ** 2, sums**2) / np.maximum(rows, goal.fewest) / goal.variance
            cells = (rows > 0).sum((1, 2))
            evidence = (squares.sum((1, 2)) - cells) / np.sqrt(cells)
            other = int(evidence.argmax())
            own, theirs = divmod(int((squares[other] * (sums[other] > 0)).argmax()), rows.shape[1])
            return float(evidence[other]), len(rows), own, other, theirs

        def part(column: int, group: int) -> Part:
            members = np.zeros(256, np.bool_)
            groups = self.coded.groups(column, _SEED_GROUPS)
            members[: len(groups)] = groups == group
            return Part(column, members.tobytes())

        found = sorted(over_pairs(self._coarse, _SEED_GROUPS + 1, goal.residuals, strongest), reverse=True)
        return [
            (part(other, theirs), part(column, own))
            for evidence, column, own, other, theirs in found[:_SEEDS]
            if evidence > 0
        ]
