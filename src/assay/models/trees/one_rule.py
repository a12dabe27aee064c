"""One rule: the single feature that predicts best, as a tree of one level."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from assay.core.levels import plain
from assay.models.examples import Examples
from assay.models.trees.branching import Branching
from assay.models.trees.nodes import Branch, Node
from assay.models.trees.tree import grow_tree, refuse_below

_HOLTE_BUCKET = 6


class OneRule(Branching):
    settings = frozenset({"min_leaf", "textbook"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("min_leaf", (200, 50, 20, 6, 1))

    @classmethod
    def fit(cls, examples: Examples, seed: int, **settings: Any) -> Self:
        min_leaf, places = settings.get("min_leaf"), range(len(examples.schema.features))
        refuse_below(min_leaf=(min_leaf, 1))
        holte = settings.get("textbook") and examples.schema.classes and len(examples)

        def rule_on(place: int) -> Branching:
            alone = examples.keeping([place])
            if holte:
                root, *leaves = _holte(alone, min_leaf or _HOLTE_BUCKET)
            else:
                root, *leaves = grow_tree(alone, min_leaf=min_leaf, rivals=len(places) - 1).flattened()
            moved = (replace(leaf, branch=replace(leaf.branch, feature=place)) for leaf in leaves if leaf.branch)
            return cls(examples.schema, (root, *moved))

        def loss(rule: Branching) -> tuple[float, ...]:
            """Mistakes first. With a rare class most rules make as many, and the better probabilities decide."""
            scores = rule.scores(examples.x)
            if not examples.schema.classes:
                return (float(np.square(scores[:, 0] - examples.y).sum()),)
            mistakes = float((scores.argmax(axis=1) != examples.labels).sum())
            squared = np.square(scores).sum() - 2 * scores[np.arange(len(scores)), examples.labels].sum()
            return mistakes, 0 if holte else float(squared)

        best = min(map(rule_on, places), key=loss) if places else grow_tree(examples)
        return cls(examples.schema, best.nodes)


def _holte(examples: Examples, bucket: int) -> list[Node]:
    """Holte's 1R on the only feature: a leaf for each category or run of numbers, and one for missing values."""
    from assay.models.binning import Bins

    bins = Bins.of(examples)
    counts = np.zeros((bins.sizes[0] + 1, len(examples.schema.classes)))
    np.add.at(counts, (bins.encode(examples.x)[0], examples.labels), 1)
    present = np.flatnonzero(counts[:-1].any(axis=1)).tolist()
    if bins.features[0].kind == "category":
        leaves = [(Branch(0, frozenset([code])), counts[code]) for code in present]
    else:
        runs = _runs(counts, present, bucket)
        cuts = [None, *(plain(bins.cut_between(0, one[-1], other[0])) for one, other in pairwise(runs)), None]
        ranges = (Branch(0, low=low, high=high) for low, high in pairwise(cuts))
        leaves = [(branch, counts[run].sum(axis=0)) for branch, run in zip(ranges, runs, strict=False)]
    if counts[-1].any():
        leaves.append((Branch(0, frozenset(), missing=True), counts[-1]))

    def node(branch: Branch | None, totals: NDArray[np.float64]) -> Node:
        return Node(0 if branch else -1, branch, int(totals.sum()), tuple((totals / totals.sum()).tolist()))

    return [node(None, counts.sum(axis=0)), *(node(*leaf) for leaf in leaves if len(leaves) > 1)]


def _runs(counts: NDArray[np.float64], codes: list[int], bucket: int) -> list[list[int]]:
    """A run ends once a class has `bucket` rows in it and the next value is of another. Like neighbours merge."""
    buckets: list[list[int]] = []
    totals = np.zeros(counts.shape[1])
    for code in codes:
        if not buckets or (totals.max() >= bucket and counts[code, totals.argmax()] < counts[code].max()):
            buckets.append([])
            totals[:] = 0
        buckets[-1].append(code)
        totals += counts[code]
    runs: list[list[int]] = []
    for run in buckets:
        if runs and counts[runs[-1]].sum(axis=0).argmax() == counts[run].sum(axis=0).argmax():
            runs[-1] += run
        else:
            runs.append(run)
    return runs
