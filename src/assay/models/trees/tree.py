"""Classification and regression trees."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from assay.core.levels import plain
from assay.models.examples import Examples
from assay.models.trees.branching import Branching
from assay.models.trees.nodes import Branch, Node

if TYPE_CHECKING:
    from assay.models.trees.growing import Criterion, Grown


class Tree(Branching):
    settings = frozenset({"max_depth", "min_leaf", "criterion", "textbook", "pruning"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("pruning", (8, 4, 2, 1, 0.5, 0.25, 0))

    @classmethod
    def fit(cls, examples: Examples, seed: int, **settings: Any) -> Self:
        return cls(examples.schema, grow_tree(examples, **settings).nodes)


def grow_tree(
    examples: Examples,
    max_depth: int | None = None,
    min_leaf: int | None = None,
    criterion: "Criterion | None" = None,
    textbook: bool = False,
    pruning: float | None = None,
) -> Tree:
    from assay.models.trees.growing import grow
    from assay.models.trees.pruning import kept_splits, node_scores

    pruning = (0 if textbook else 1) if pruning is None else pruning
    grown = grow(
        examples,
        criterion or "gain",
        40 if max_depth is None else max_depth,
        min_leaf or (1 if textbook else 2),
        textbook,
    )
    return Tree(examples.schema, _nodes_of(grown, kept_splits(grown, pruning), node_scores(grown, pruning > 0)))


def _nodes_of(grown: "Grown", kept: NDArray[np.bool_], scores: NDArray[np.float64]) -> tuple[Node, ...]:
    nodes: list[Node] = []
    pending: list[tuple[int, int, Branch | None]] = [(0, -1, None)]
    while pending:
        node, parent, branch = pending.pop()
        if kept[node]:
            children = enumerate(_branches_of(grown, node), int(grown.parents.searchsorted(node)))
            pending += reversed([(child, len(nodes), way) for child, way in children])
        nodes.append(Node(parent, branch, int(grown.counts[node]), tuple(scores[node].tolist())))
    return tuple(nodes)


def _branches_of(grown: "Grown", node: int) -> list[Branch]:
    place = int(grown.features[node])
    *present, missing = grown.sides[node][: grown.bins.sizes[place] + 1].tolist()
    groups = [
        [code for code, taken in enumerate(present) if taken == side] for side in range(max(*present, missing) + 1)
    ]
    if grown.bins.features[place].kind == "category":
        return [Branch(place, frozenset(codes), missing=side == missing) for side, codes in enumerate(groups)]
    if not all(groups):
        return [Branch(place, None if codes else frozenset(), missing=not codes) for codes in groups]
    cut = plain(grown.bins.cut_between(place, groups[0][-1], groups[1][0]))
    return [Branch(place, high=cut, missing=missing == 0), Branch(place, low=cut, missing=missing == 1)]
