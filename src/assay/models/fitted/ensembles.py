"""Many trees together: a forest, and gradient boosting."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from assay.core.threads import in_parallel, thread_count
from assay.models.examples import Matrix
from assay.models.fitted.base import Arrays, Fitted, against_the_rest, softmax
from assay.models.fitted.design import Design

_MANY_CELLS = 200_000  # below this, threads only get in each other's way


def _joined(trees: Sequence[tuple[NDArray[Any], ...]]) -> Arrays:
    """Trees of (leaf, left, right, term, threshold, value) as one array of nodes; a leaf's left is -1."""
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = sizes.cumsum() - sizes
    leaf, left, right, terms, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
    children = np.c_[left, right].astype(np.int64) + roots.repeat(sizes)[:, None]
    # A leaf keeps the row of its value where another node has its right child.
    children[leaf > 0] = np.c_[np.full(int(leaf.sum()), -1), np.arange(leaf.sum())]
    inner = {
        "children": children,
        "terms": terms.astype(np.int64) * (leaf == 0),
        "thresholds": thresholds * (leaf == 0),
    }
    return {"roots": roots, "values": values[leaf > 0], **inner}


def _leaves(arrays: Arrays, z: NDArray[Any]) -> NDArray[np.float64]:
    """The value of each row's leaf (first axis) in each tree (second axis)."""
    children, cells = arrays["children"].ravel(), np.ascontiguousarray(z).ravel()
    nodes = np.tile(arrays["roots"], len(z))
    starts = np.repeat(np.arange(len(z)) * z.shape[1], len(arrays["roots"]))
    moving = np.flatnonzero(children[2 * nodes] >= 0)
    while len(moving):
        at = nodes[moving]
        onward = children[2 * at + (cells[starts[moving] + arrays["terms"][at]] > arrays["thresholds"][at])]
        if (onward <= at).any():
            raise ValueError("the nodes do not form a tree")
        nodes[moving] = onward
        moving = moving[children[2 * onward] >= 0]
    return np.asarray(arrays["values"][children[2 * nodes + 1]].reshape(len(z), len(arrays["roots"]), -1))


def _single(z: Matrix) -> NDArray[np.float32]:
    """As scikit-learn's trees see it. Amounts were scaled first, so timestamps keep their differences."""
    return np.clip(z, -1e30, 1e30).astype(np.float32)


class Forest(Fitted):
    settings = frozenset({"trees", "max_depth", "min_leaf"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("max_depth", (1, 2, 4, 8, 16, 32))

    @classmethod
    def _fit(
        cls,
        design: Design,
        x: Matrix,
        y: NDArray[Any],
        seed: int,
        trees: int = 100,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        extreme: bool = False,
    ) -> Arrays:
        from sklearn import tree

        classifies = bool(design.schema.classes)
        kind = getattr(
            tree, ("ExtraTree" if extreme else "DecisionTree") + ("Classifier" if classifies else "Regressor")
        )
        share = max(len(design.terms) ** -0.5, 0.25) if classifies else 1.0 if extreme else 0.5
        options = {"max_depth": max_depth, "min_samples_leaf": min_leaf or 1 + len(y) // 6000, "max_features": share}
        z = _single(design.matrix(x))

        # scikit-learn's own forest resets the process's warning filters, which is not safe beside other threads.
        def grown(own: int) -> tuple[NDArray[Any], ...]:
            drawn = np.bincount(np.random.RandomState(own).randint(0, len(y), len(y)), minlength=len(y))
            t = kind(random_state=own, **options).fit(z, y, None if extreme else drawn, check_input=False).tree_
            return t.children_left < 0, t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0]

        seeds = np.random.RandomState(seed).randint(2**31 - 1, size=trees).tolist()
        return _joined(in_parallel(grown, seeds, "Growing trees"))

    def _scores(self, x: Matrix) -> NDArray[np.float64]:
        return np.asarray(_leaves(self.arrays, _single(self.design.matrix(x))).mean(1))


class Boosting(Fitted):
    settings = frozenset({"trees", "max_depth", "rate"})
    complexity: ClassVar[tuple[str, tuple[Any, ...]]] = ("trees", (3, 10, 30, 100, 300))

    @classmethod
    def _fit(
        cls,
        design: Design,
        x: Matrix,
        y: NDArray[Any],
        seed: int,
        trees: int | None = None,
        max_depth: int | None = None,
        rate: float = 0.1,
    ) -> Arrays:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        many = len(y) > 10_000
        # Rounds are stopped on held-out rows, which takes enough of them, and two of every class.
        stops = many and trees is None and (not design.schema.classes or np.bincount(y).min() >= 10)
        booster = (HistGradientBoostingClassifier if design.schema.classes else HistGradientBoostingRegressor)(
            max_iter=trees or (500 if stops else 100 if y.max() <= 1 or not design.schema.classes else 50),
            learning_rate=rate,
            max_depth=max_depth,
            max_leaf_nodes=31 if many else 8,
            min_samples_leaf=int(np.clip(len(y) // (60 if design.schema.classes else 200), 1, 20)),
            l2_regularization=0.5 if design.schema.classes else 0,
            early_stopping=stops,
            random_state=seed,
        )
        with threadpool_limits(thread_count() if x.size > _MANY_CELLS else 1, "openmp"):
            booster.fit(design.matrix(x), y)
        # scikit-learn has no public view of these trees. A test compares our scores with its own.
        grown = (predictor.nodes for predictors in booster._predictors for predictor in predictors)
        fields = "is_leaf", "left", "right", "feature_idx", "num_threshold", "value"
        return _joined([tuple(nodes[field] for field in fields) for nodes in grown]) | {
            "start": booster._baseline_prediction.ravel()
        }

    def _scores(self, x: Matrix) -> NDArray[np.float64]:
        start = self.arrays["start"]
        sums: NDArray[np.float64] = start + _leaves(self.arrays, self.design.matrix(x)).reshape(
            len(x), -1, len(start)
        ).sum(1)
        if not self.schema.classes:
            return sums
        return against_the_rest(sums) if len(start) == 1 else softmax(sums)
