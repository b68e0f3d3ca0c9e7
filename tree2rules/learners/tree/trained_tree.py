"""A fitted tree with its training rows. The frozen tree and its rules are made when they are asked for."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tree2rules.errors import Error
from tree2rules.learners.importances import class_impurities, decreases_in_tree
from tree2rules.learners.pruning.cost_complexity import node_alphas, prune_at
from tree2rules.learners.training_set import positive_index
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.finish import finished_tree
from tree2rules.learners.tree.fit import FitResult
from tree2rules.learners.tree.kernels.entries import MEAN, Floats
from tree2rules.learners.tree.policies import cost_criterion
from tree2rules.learners.tree.row_source import RowSource
from tree2rules.learners.tree.source import TrainingSource
from tree2rules.model.rules import RuleSet
from tree2rules.model.tree import Tree
from tree2rules.transform.exact import cover_tree

# Rounding error must not tell apart two leaves whose rows all hold one value.
_DIGITS_OF_A_MEAN = 13


class TrainedTree:
    def __init__(self, source: TrainingSource, result: FitResult) -> None:
        self.source = source
        self.result = result

    @cached_property
    def _final(self) -> ArrayTree:
        """The pruned tree as its rules will route rows."""
        tree = self.source.with_readable_thresholds(self.result.pruned).with_missing_routed()
        grew_on_other_rows = self.result.held_rows_out or self.source.stand_ins.has_groups
        return self._with_means_of_all_rows(tree) if tree.regression and grew_on_other_rows else tree

    def _with_means_of_all_rows(self, tree: ArrayTree) -> ArrayTree:
        weights, excess = self.source.weighed(tree).T
        means = tree.predictions + excess / np.where(weights > 0, weights, 1)
        whole_digits = math.ceil(math.log10(np.abs(means).max() or 1.0))
        stats = tree.stats.copy()
        # Adding zero makes the two zeros one.
        stats[:, MEAN] = np.round(means, _DIGITS_OF_A_MEAN - whole_digits) + 0.0
        return replace(tree, stats=stats)

    @cached_property
    def _seen(self) -> Floats:
        return self.source.seen(self._final)

    @cached_property
    def _weighed(self) -> Floats:
        return self.source.weighed(self._final) if self.source.is_weighted and self.source.classes else self._seen

    @cached_property
    def tree(self) -> Tree:
        meta = self.result.meta() + self.source.meta()
        return finished_tree(self._final, self.source, self._seen, self._weighed, meta)

    def exact(self, positive: Any = None) -> RuleSet:
        """Of two classes the rules describe `positive`, or the rarer if the method was left to be chosen."""
        classes, described = self.source.classes, None
        if positive is not None or (len(classes) == 2 and self.result.reason is not None):
            described = classes[positive_index(classes, self._weighed[0], positive)]
        return self.source.with_evidence(cover_tree(self.tree, described), self._final)

    def largest_that(self, fits: Callable[[TrainedTree], bool]) -> TrainedTree:
        """This tree or, by bisection along its cost-complexity path, a large subtree that fits. The root does."""
        if fits(self):
            return self
        pruned = self.result.pruned
        alphas = node_alphas(pruned, cost_criterion(self.result.options))

        def at(alpha: float) -> TrainedTree:
            return TrainedTree(self.source, replace(self.result, pruned=prune_at(pruned, alphas, alpha)))

        steps = np.unique(alphas).tolist()
        return at(steps[bisect_left(steps, True, hi=len(steps) - 1, key=lambda alpha: fits(at(alpha)))])

    def rows(self, needed_by: str) -> RowSource:
        if not isinstance(self.source, RowSource):
            raise Error(f"{needed_by} needs the rows on one machine; learn from a sample of them as a pandas frame")
        return self.source

    def decreases_in_impurity(self) -> Floats:
        """For each feature."""
        tree, criterion = self._final, cost_criterion(self.result.options)
        impurities = tree.impurities(criterion) if tree.regression else class_impurities(self._weighed, criterion)
        return decreases_in_tree(tree, impurities)
