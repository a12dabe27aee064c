"""Grows a tree level by level, before any pruning."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from assay.core.threads import in_parallel, thread_count
from assay.models.binning import WORTH_THREADS, Bins
from assay.models.examples import Examples
from assay.models.trees.levels import divide, survey
from assay.models.trees.splits import CODES, CUT, EACH, ENTROPY, GINI, SETS, UNSEEN, VARIANCE, Floats, Integers, Sides

Criterion = Literal["gini", "gain", "gain-ratio"]
P = dict(cut=1.0, sets=1.0, ratio=1.0, gap=1e-6, avg=1.0)


@dataclass(frozen=True, eq=False)
class Grown:
    """Nodes in level order, with siblings together. A numeric target is counted as (y - centre) / unit."""

    bins: Bins
    regresses: bool
    centre: float
    unit: float
    parents: Integers  # -1 for the root
    totals: Floats
    features: Integers  # on which each node is split; -1 for a leaf
    choices: Floats  # the logarithm of the number of splits that the feature offered there
    sides: dict[int, Sides]

    @cached_property
    def counts(self) -> Floats:
        return _counts(self.totals, self.regresses)

    def summed(self, values: Floats) -> Floats:
        """For each node the sum of its children's values."""
        return np.bincount(self.parents[1:], values[1:], len(values)).astype(np.float64)


def impurities(totals: Floats, measure: int) -> Floats:
    """For each row of totals the squared error, Gini impurity or entropy, summed over the rows that it counts."""
    counts = _counts(totals, measure == VARIANCE)
    if measure == VARIANCE:
        errors = totals[:, 2] - totals[:, 1] ** 2 / counts
        return np.where(errors > 1e-12 * totals[:, 2], errors, 0)
    shares = totals / counts[:, None]
    losses: Floats = totals * (1 - shares if measure == GINI else -np.log(np.where(shares > 0, shares, 1)))
    return losses.sum(axis=1)


def grow(examples: Examples, criterion: Criterion, max_depth: int, min_leaf: int, textbook: bool) -> Grown:
    """Splits until nodes are pure, too small or too deep."""
    bins, regresses = Bins.of(examples), not examples.schema.classes
    measure = VARIANCE if regresses else GINI if criterion == "gini" else ENTROPY
    codes, rows = bins.encode(examples.x), np.arange(len(examples), dtype=np.uint32)
    shapes = np.array([CUT if one.kind != "category" else EACH if textbook else SETS for one in bins.features], int)
    kinds = np.column_stack([bins.sizes, shapes]).astype(np.int64)
    centre, unit = _scale_of(examples.y) if regresses else (0.0, 1.0)
    targets = (examples.y - centre) / unit
    if regresses:
        totals = np.array([[len(targets), targets.sum(), (targets * targets).sum()]])
    else:
        totals = np.bincount(examples.labels, minlength=len(examples.schema.classes))[None].astype(np.float64)
    width = totals.shape[1]

    def figures_of(bounds: Integers, features: Integers, sides: Sides) -> Floats:
        features = np.ascontiguousarray(features)
        return survey(codes, rows, targets, bounds, features, kinds, width, measure, min_leaf, sides)

    def figures_of_all(bounds: Integers) -> Floats:
        def of_some(features: Integers) -> Floats:
            return figures_of(bounds, np.tile(features, (len(bounds), 1)), np.empty((1, CODES), np.int16))

        cells, features = int(np.diff(bounds).sum()) * len(codes), np.arange(len(codes))
        if cells < WORTH_THREADS:
            return of_some(features)
        tasks = np.array_split(features, min(len(features), max(thread_count(), cells // (20 * WORTH_THREADS))))
        return np.concatenate(in_parallel(of_some, tasks, "Growing a tree"), axis=2)

    parents, all_totals = [np.array([-1])], [totals]
    split, split_on, split_choices, split_sides = [], [], [], []
    nodes, bounds = np.array([0]), np.array([[0, len(rows)]])
    for _ in range(max_depth if len(codes) and len(rows) else 0):
        impurity, counts = impurities(totals, measure), _counts(totals, regresses)
        going = (impurity > 0) & (counts >= 2 * min_leaf)
        nodes, bounds, impurity, counts = nodes[going], bounds[going], impurity[going], counts[going]
        gains, balances, seen, gaps = figures_of_all(bounds)
        choices = _choices(seen, shapes)
        # What one unit of log-likelihood is worth in the measure, since a feature pays for its choices in those.
        worth = 1.0 if measure == ENTROPY else (2 * impurity / counts)[:, None]
        costs = (
            0
            if textbook
            else worth * (choices * np.where(shapes == CUT, P["cut"], P["sets"]) - P["gap"] * gaps / kinds[:, 0])
        )
        features = _choose(gains, costs, balances if criterion == "gain-ratio" and not regresses else None)
        going = gains[np.arange(len(nodes)), features] > (1e-9 * impurity if textbook else -1)
        if not going.any():
            break
        choices = choices[going, features[going]]
        nodes, bounds, features = nodes[going], bounds[going], features[going]
        sides = np.full((len(nodes), CODES), UNSEEN, np.int16)
        figures_of(bounds, features[:, None], sides)
        split += nodes.tolist()
        split_on += features.tolist()
        split_choices += choices.tolist()
        split_sides += list(sides)

        first = sum(map(len, parents))
        parents.append(np.repeat(nodes, sides.max(axis=1) + 1))
        totals, child_bounds = np.zeros((len(parents[-1]), width)), np.zeros((len(parents[-1]), 2), np.int64)
        divide(codes, rows, targets, bounds, features, sides, measure, totals, child_bounds)
        all_totals.append(totals)
        nodes, bounds = first + np.arange(len(totals)), child_bounds

    size = sum(map(len, parents))
    features, choices = np.full(size, -1), np.zeros(size)
    features[split], choices[split] = split_on, split_choices
    return Grown(
        bins,
        regresses,
        centre,
        unit,
        np.concatenate(parents),
        np.concatenate(all_totals),
        features,
        choices,
        dict(zip(split, split_sides, strict=True)),
    )


def _counts(totals: Floats, regresses: bool) -> Floats:
    return totals[:, 0] if regresses else totals.sum(axis=1)


def _scale_of(y: Floats) -> tuple[float, float]:
    """A middle value and a power of two, which keep squares in range and whole numbers exact."""
    centre = float(np.partition(y, len(y) // 2)[len(y) // 2])
    return centre, float(np.ldexp(0.5, np.frexp(np.abs(y - centre).max())[1]))


def _choices(seen: Floats, shapes: Integers) -> Floats:
    ways = np.where(shapes == CUT, seen - 1, np.where(shapes == SETS, 2 ** (seen - 1) - 1, 1))
    return np.log(np.maximum(ways, 1))


def _choose(gains: Floats, costs: Floats, balances: Floats | None) -> NDArray[np.intp]:
    """Each node's feature. As in C4.5, gain ratio chooses among those whose gain is at least the average."""
    net = np.where(gains >= 0, gains - costs, -np.inf)
    if balances is not None:
        useful = net > 0
        average = np.where(useful, net, 0).sum(axis=1, keepdims=True) / np.maximum(useful.sum(axis=1, keepdims=True), 1)
        ratios = np.where(
            useful & (net >= P["avg"] * average * (1 - 1e-9)), net / np.maximum(balances, 1e-9) ** P["ratio"], -np.inf
        )
        net = np.where(useful.any(axis=1, keepdims=True), ratios, net)
    best: NDArray[np.intp] = net.argmax(axis=1)
    return best
