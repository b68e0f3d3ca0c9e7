"""A fitted tree with its training rows. The frozen tree and its rules are made when they are asked for."""

from functools import cached_property

import numpy as np

from tree2rules.errors import Error
from tree2rules.learners.finish import finished_tree
from tree2rules.learners.fit import Fitted
from tree2rules.learners.grown import Grown
from tree2rules.learners.kernels.divide import FEATURE
from tree2rules.learners.kernels.entries import Floats
from tree2rules.learners.rows import RowSource
from tree2rules.learners.source import Source
from tree2rules.model.rules import RuleSet
from tree2rules.model.tree import Tree
from tree2rules.transform.exact import shorten


class Learned:
    def __init__(self, source: Source, fitted: Fitted) -> None:
        self.source = source
        self.fitted = fitted

    @cached_property
    def _final(self) -> Grown:
        return self.source.with_readable_thresholds(self.fitted.grown).with_gaps_settled()

    @cached_property
    def tree(self) -> Tree:
        return finished_tree(self._final, self.source, self.fitted.meta() + self.source.meta())

    def exact(self) -> RuleSet:
        return self.source.with_evidence(shorten(self.tree), self._final)

    def rows(self, needed_by: str) -> RowSource:
        if not isinstance(self.source, RowSource):
            raise Error(f"{needed_by} needs the rows on one machine; learn from a sample of them as a pandas frame")
        return self.source

    def importances(self) -> Floats:
        """Each feature's share of the drop in impurity."""
        grown = self.fitted.grown
        drops = grown.impurities - np.bincount(grown.parents[1:], grown.impurities[1:], len(grown))
        inner = ~grown.is_leaf
        totals = np.bincount(grown.splits[inner, FEATURE], drops[inner].clip(0), len(grown.subsets)).astype(float)
        return np.asarray(totals / (totals.sum() or 1))
