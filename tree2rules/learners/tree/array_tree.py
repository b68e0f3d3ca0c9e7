"""A tree as arrays, which is how it is grown and pruned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels import trees
from tree2rules.learners.tree.kernels.criteria import weighted_impurities
from tree2rules.learners.tree.kernels.divide import COUNT, FEATURE, FIRST
from tree2rules.learners.tree.kernels.entries import CLASSES, MEAN, SQUARES, WEIGHT, Floats, Ints

# About how many interpreted steps it takes to send one row down a tree.
_STEPS_PER_ROW = 4
# Sums of the same weights differ by rounding, so class weights this close, as a fraction, are tied.
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class ArrayTree:
    """A decision tree with one row of `splits`, `thresholds` and `stats` per node. Node 0 is the root.

    `kernels.divide` names the columns of `splits`, and `kernels.entries` those of `stats`. `members` holds, for each
    split into two subsets, the categories of its first branch. `n_categories` and `subsets` have one item per feature:
    how many categories it has (0 if it is ordered), and whether it is split into two subsets of them.
    """

    splits: Ints
    thresholds: Floats
    stats: Floats
    members: Ints
    n_categories: Ints
    subsets: NDArray[np.bool_]
    regression: bool

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return self.splits[:, FEATURE] < 0

    @property
    def nodes(self) -> trees.Nodes:
        """The arrays in the form that kernels take."""
        return trees.Nodes(self.splits, self.thresholds, self.stats, self.members, self.n_categories, self.subsets)

    @cached_property
    def parents(self) -> Ints:
        """Each node's parent, and -1 for the root."""
        inner = np.flatnonzero(~self.is_leaf)
        by_first_child = inner[np.argsort(self.splits[inner, FIRST], kind="stable")]
        n_children = self.splits[by_first_child, COUNT]
        return np.append(-1, np.repeat(by_first_child, n_children))

    @cached_property
    def evidence(self) -> Floats:
        """The statistics that each node predicts from: its own, or its parent's if no row reached it."""
        stats = self.stats.copy()
        # Inner nodes go one at a time, from the top, since an empty one's parent may be empty too.
        empty_inner = np.flatnonzero((stats[:, WEIGHT] <= 0) & ~self.is_leaf)
        for node in empty_inner:
            stats[node] = stats[self.parents[node]]
        empty = np.flatnonzero(stats[:, WEIGHT] <= 0)
        stats[empty] = stats[self.parents[empty]]
        return stats

    @cached_property
    def predictions(self) -> Floats:
        """Each node's mean, or the index of its heaviest class. The first class wins a tie."""
        if self.regression:
            return self.stats[:, MEAN].copy()
        weights = self.evidence[:, CLASSES:]
        heaviest = weights.max(axis=1, keepdims=True)
        is_heaviest = weights >= heaviest * (1 - _TIE_TOLERANCE)
        return np.asarray(is_heaviest.argmax(axis=1), dtype=float)

    @property
    def errors(self) -> Floats:
        """Each node's training error as a leaf: misclassified weight, or squared error."""
        if self.regression:
            return self.stats[:, SQUARES]
        return self.stats[:, WEIGHT] - self.stats[:, CLASSES:].max(axis=1)

    def impurities(self, criterion: int) -> Floats:
        """Each node's weight times its impurity, which for regression is always its variance."""
        return self.stats[:, SQUARES] if self.regression else weighted_impurities(self.stats, criterion)

    def summed_up(self, amounts: Floats) -> Floats:
        """For each node, the sum of `amounts` over its leaves."""
        sums = np.where(self.is_leaf[:, None], amounts.reshape(len(self), -1), 0.0)
        trees.SUM_UP.sized(sums.size // 2)(self.parents, sums)
        return sums.reshape(amounts.shape)

    def cut(self, new_leaves: NDArray[np.bool_]) -> ArrayTree:
        """The tree with these nodes as leaves, and without the nodes that can then not be reached."""
        splits = self.splits.copy()
        splits[new_leaves, FEATURE] = -1
        order = np.empty(len(self), np.int64)
        n_reachable = trees.REACHABLE.sized(len(self))(splits, order)
        kept = order[:n_reachable]
        splits = splits[kept]
        n_children = np.where(splits[:, FEATURE] < 0, 0, splits[:, COUNT])
        splits[:, COUNT] = n_children
        # The nodes are now in level order, so a node's children follow the root and those of all earlier nodes.
        splits[:, FIRST] = 1 + n_children.cumsum() - n_children
        return replace(self, splits=splits, thresholds=self.thresholds[kept], stats=self.stats[kept])

    def with_missing_routed(self) -> ArrayTree:
        """The tree with a branch for missing values at every split: the heaviest, where training chose none."""
        settled = replace(self, splits=self.splits.copy())
        trees.SETTLE_MISSING.sized(len(self))(settled.nodes)
        return settled

    def leaves_of(self, training: TrainingSet, rows: Ints) -> Ints:
        """The leaf that each of these rows reaches."""
        leaves = np.empty(len(rows), np.int64)
        reach = trees.REACH.sized(len(rows) * _STEPS_PER_ROW)
        reach(self.with_missing_routed().nodes, training.matrix, rows, leaves)
        return leaves

    def losses(self, training: TrainingSet, rows: Ints) -> Floats:
        """For each node as a leaf, the weighted LOSS and SQUARED_LOSS of those of `rows` that pass through it."""
        sums = np.zeros((len(self), trees.N_LOSSES))
        y = training.y[rows].astype(np.float64)
        weights = training.row_weights[rows]
        add_losses = trees.LOSSES.sized(len(rows) * _STEPS_PER_ROW)
        leaves = self.leaves_of(training, rows)
        add_losses(self.parents, self.predictions, leaves, y, weights, self.regression, sums)
        return sums
