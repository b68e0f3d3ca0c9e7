"""What fitting needs from the training rows, wherever they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from tree2rules.learners.stand_ins import StandIns
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Meta, RuleSet
from tree2rules.model.values import Value, ValueSet
from tree2rules.transform.exact import RuleCover


@dataclass(frozen=True)
class Feature:
    """How a learner's column is declared, and what each of its category codes stands for."""

    input: Input
    value_sets: tuple[ValueSet, ...] = ()
    """For each code its values: one category, one of ID3's bins, or "missing". Empty if thresholds split the column."""


class TrainingSource(Protocol):
    """Training rows, in memory or on a cluster."""

    @property
    def target(self) -> str: ...

    @property
    def classes(self) -> tuple[Value, ...]:
        """In order of first appearance. Empty for regression."""

    @property
    def stand_ins(self) -> StandIns:
        """The columns that the tree is grown on in place of real ones, and the way back to the real values."""

    @property
    def is_weighted(self) -> bool: ...

    def __len__(self) -> int: ...

    def grow(self, hold_out: bool) -> ArrayTree:
        """The full tree with thresholds at midpoints, on all rows or on those that are not held out."""

    def held_out_losses(self, tree: ArrayTree) -> Floats:
        """`ArrayTree.losses` on the validation rows."""

    def fold_trees(self) -> Iterator[tuple[ArrayTree, Floats, float]]:
        """For each fold: the full tree on the other rows, its losses on the fold, and the fold's weight."""

    def prune_with_raising(self, tree: ArrayTree, confidence: float, hold_out: bool) -> ArrayTree:
        """C4.5's pessimistic pruning with subtree raising, on the rows that `grow(hold_out)` used."""

    def with_readable_thresholds(self, tree: ArrayTree) -> ArrayTree:
        """The tree with short numbers as thresholds, which divide each node's training rows as before."""

    def seen(self, tree: ArrayTree) -> Floats:
        """For each node, unweighted: its rows per class, or its rows and their squared error."""

    def weighed(self, tree: ArrayTree) -> Floats:
        """Each node's sample weight per class, or each leaf's weight and the weighted sum of its residuals."""

    def with_evidence(self, cover: RuleCover, tree: ArrayTree) -> RuleSet:
        """The exact rules of the tree, most used first and with their SEEN."""

    def feature(self, index: int) -> Feature:
        """The feature that splits know by this number."""

    def meta(self) -> Meta:
        """What a rule file records of the table that it was learned from."""
