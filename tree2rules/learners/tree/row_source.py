"""Training rows that are in memory."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules import jit
from tree2rules.errors import Error
from tree2rules.learners.folds import fold_of, is_held_out
from tree2rules.learners.options import GrowOptions
from tree2rules.learners.pruning.pessimistic import collapse, prune_pessimistically
from tree2rules.learners.stand_ins import StandIns
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.binning import Binning, declared, feature_of
from tree2rules.learners.tree.evidence import with_evidence
from tree2rules.learners.tree.grower import grow_nodes
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.learners.tree.kernels.trees import LOSS
from tree2rules.learners.tree.open_nodes import RowOpenNodes, presorted
from tree2rules.learners.tree.policies import policy_for
from tree2rules.learners.tree.source import Feature
from tree2rules.learners.tree.splitter import Splitter
from tree2rules.learners.tree.thresholds import midpoints, narrowed, readable_all, with_thresholds
from tree2rules.model.rules import Meta, RuleSet
from tree2rules.option_names import option
from tree2rules.tables.coding import is_whole
from tree2rules.transform.exact import RuleCover

Chosen = NDArray[np.bool_]
"""For each row, whether it is taken."""

# The total weight is rounded, so that weights which should sum to a whole number do.
_WEIGHT_DECIMALS = 6
# NaN has many bit patterns, so this number is hashed in its place.
_HASHED_FOR_NAN = -1.25e308
_DIGEST_LENGTH = 16


class _Fold(NamedTuple):
    """One round of cross-validation: the rows to grow on, and the numbers of the rows to test on."""

    chosen: Chosen
    test_rows: Ints


class RowSource:
    """A `TrainingSource` over a table in memory. That protocol says what each method gives.

    `given` is the table as it was read. `training` is the table that the tree is grown on, in which stand-ins
    replace some columns and, for ID3, numbers are binned.
    """

    def __init__(
        self,
        given: TrainingSet,
        algorithm: str,
        options: GrowOptions,
        validation: TrainingSet | None = None,
        stand_ins: StandIns | None = None,
    ) -> None:
        self.given = given
        self.target = given.target
        self.classes = given.classes
        self.is_weighted = given.weights is not None
        self.stand_ins = stand_ins or StandIns.of(given, options.seed, options.strict)
        self._options = options
        self._policy = policy_for(algorithm, options)
        self._unbinned = self.stand_ins.applied(given, cross_fitted=True)
        self._binning = Binning.of(self._unbinned, options.bins) if algorithm == "id3" else None
        self.training = self._binned(self._unbinned)
        # Evidence counts each row where the rules send it, and the rules' groups are not the cross-fitted ones.
        self._routed = self._binned(self.stand_ins.applied(given)) if self.stand_ins.has_groups else self.training
        self._validation = None if validation is None else self._binned(self.stand_ins.applied(validation))
        self._distinct_values: dict[int, Floats] = {}

    def _binned(self, training: TrainingSet) -> TrainingSet:
        return self._binning.applied(training) if self._binning else training

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def _held_out(self) -> Chosen:
        held: Chosen = is_held_out(np.arange(len(self)), self._options.validation_fraction, self._options.seed)
        if held.all() or not held.any():
            remedies = f"give {option('validation', 'FILE')}, or use {option('prune', 'none')}"
            raise Error(f"{len(self)} rows are too few to hold some out; {remedies}")
        return held

    def _growing_rows(self, hold_out: bool) -> Chosen | None:
        """The rows to grow on, or None for all. With a validation table, none need to be held out."""
        if hold_out and self._validation is None:
            return ~self._held_out
        return None

    def grow(self, hold_out: bool) -> ArrayTree:
        self._announce_work(n_trees=1)
        with jit.workers() as pool:
            lists = presorted(self.training, pool)
            return self._grow(lists, self._growing_rows(hold_out), pool, owned=True)

    def _announce_work(self, n_trees: int) -> None:
        """Give the compiler an estimate in advance, so that a large job is compiled from its start."""
        n_levels = len(self).bit_length()
        # One pass for each feature, one to route the rows and one to move them.
        passes_per_level = len(self.training.features) + 2
        jit.expect(n_trees * n_levels * passes_per_level * len(self))

    def _grow(self, lists: Ints, chosen: Chosen | None, pool: jit.Workers, owned: bool) -> ArrayTree:
        training = self.training
        weights = training.row_weights if chosen is None else training.row_weights[chosen]
        total_weight = round(weights.sum(), _WEIGHT_DECIMALS)
        splitter = Splitter(self._policy, training.n_categories, len(self.classes), total_weight, pool)
        root = RowOpenNodes.root(training, lists, splitter, chosen, owned)
        tree = grow_nodes(root, splitter, self._options.max_depth)
        if self._policy.collapses:
            tree = collapse(tree)
        return with_thresholds(tree, self._intervals, lambda _, low, high: midpoints(low, high))

    def _intervals(self, feature: int, low_rows: Ints, high_rows: Ints) -> tuple[Floats, Floats]:
        """The two values between which each threshold on this feature must lie."""
        values = self.training.features[feature].values
        low, high = values[low_rows], values[high_rows]
        if not self._policy.thresholds_at_values:
            return low, high
        if feature not in self._distinct_values:
            self._distinct_values[feature] = np.unique(values)
        distinct = self._distinct_values[feature]
        return narrowed(low, high, distinct, distinct)

    def held_out_losses(self, tree: ArrayTree) -> Floats:
        if self._validation is not None:
            return tree.losses(self._validation, np.arange(len(self._validation)))
        return tree.losses(self.training, np.flatnonzero(self._held_out))

    def fold_trees(self) -> Iterator[tuple[ArrayTree, Floats, float]]:
        folds = [fold for fold in self._folds() if fold.chosen.any() and len(fold.test_rows)]
        self._announce_work(n_trees=len(folds))
        with jit.workers() as pool:
            lists = presorted(self.training, pool)
            for fold in folds:
                tree = self._grow(lists, fold.chosen, pool, owned=False)
                losses = tree.losses(self.training, fold.test_rows)
                test_weight = float(self.training.row_weights[fold.test_rows].sum())
                yield tree, losses, test_weight

    def _folds(self) -> Iterator[_Fold]:
        """The option is a number of folds, or lists each fold's training rows and test rows."""
        rows = np.arange(len(self))
        folds = self._options.folds
        if isinstance(folds, list | tuple):
            for train, test in folds:
                yield _Fold(np.isin(rows, train), rows[np.isin(rows, test)])
            return
        n_folds = min(int(folds), len(self))  # type: ignore[arg-type]
        fold_of_row = fold_of(rows, n_folds, self._options.seed)
        for fold in range(n_folds):
            yield _Fold(fold_of_row != fold, rows[fold_of_row == fold])

    def prune_with_raising(self, tree: ArrayTree, confidence: float, hold_out: bool) -> ArrayTree:
        chosen = self._growing_rows(hold_out)
        grown_on = self.training if chosen is None else self.training.rows(chosen)
        return prune_pessimistically(tree, confidence, grown_on)

    def with_readable_thresholds(self, tree: ArrayTree) -> ArrayTree:
        def place(feature: int, low: Floats, high: Floats) -> Floats:
            whole = is_whole(self.training.features[feature].values)
            return readable_all(low, high, whole, self._policy.thresholds_at_values)

        return with_thresholds(tree, self._intervals, place)

    def leaves(self, tree: ArrayTree) -> Ints:
        """The leaf that the rules send each row to."""
        return tree.leaves_of(self._routed, np.arange(len(self)))

    def seen(self, tree: ArrayTree) -> Floats:
        leaves = self.leaves(tree)
        if self.classes:
            return self._class_totals(tree, leaves, weights=None)
        rows_by_leaf = np.bincount(leaves, minlength=len(tree))
        n_rows = tree.summed_up(rows_by_leaf.astype(float))
        unweighted = self._routed if self._routed.weights is None else replace(self._routed, weights=None)
        squared_errors = tree.losses(unweighted, np.arange(len(self)))[:, LOSS]
        return np.column_stack([n_rows, squared_errors])

    def weighed(self, tree: ArrayTree) -> Floats:
        leaves = self.leaves(tree)
        weights = self.given.data_weights
        if self.classes:
            return self._class_totals(tree, leaves, weights)
        excess = weights * (self.given.y - tree.predictions[leaves])
        weight_by_leaf = np.bincount(leaves, weights, minlength=len(tree))
        excess_by_leaf = np.bincount(leaves, excess, minlength=len(tree))
        return np.column_stack([weight_by_leaf, excess_by_leaf])

    def _class_totals(self, tree: ArrayTree, leaves: Ints, weights: Floats | None) -> Floats:
        """For each node and class, the weight of the rows that pass through it, or without `weights` their number."""
        n_classes = len(self.classes)
        leaf_and_class = leaves * n_classes + self.given.y
        by_leaf = np.bincount(leaf_and_class, weights, minlength=len(tree) * n_classes)
        return tree.summed_up(by_leaf.reshape(-1, n_classes).astype(float))

    def with_evidence(self, cover: RuleCover, tree: ArrayTree) -> RuleSet:
        return with_evidence(cover, self.given, self.leaves(tree))

    def feature(self, index: int) -> Feature:
        column = self._unbinned.features[index]
        feature = feature_of(declared(column, self.given.weights, self._options.strict))
        if self._binning is None:
            return feature
        return replace(feature, value_sets=self._binning.value_sets(index, feature))

    def meta(self) -> Meta:
        return table_meta(self.given)


def table_meta(training: TrainingSet) -> Meta:
    """What rules record of the table that they come from."""
    return (*training.roles, ("rows", len(training)), ("table", _fingerprint(training)))


def _fingerprint(training: TrainingSet) -> str:
    """A short hash of the table's names, values and weights."""
    digest = sha256()
    for column in training.features:
        digest.update(ascii((column.name, column.categories)).encode())
        # Adding zero makes the two zeros one.
        digest.update(np.nan_to_num(column.values + 0, nan=_HASHED_FOR_NAN, posinf=np.inf, neginf=-np.inf))
    digest.update(ascii((training.target, training.classes)).encode())
    for part in (training.y, training.row_weights):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:_DIGEST_LENGTH]
