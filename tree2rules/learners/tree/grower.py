"""The one grower. It splits a level at a time, so depth costs no recursion.

The grower decides which nodes stay open and numbers them, but never looks at rows. It is a generator that yields open
nodes and is sent their children, so its caller can find those at once, or wait and serve several trees together.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.kernels.divide import FEATURE, FIRST, HIGH, LOW, N_SPLIT, NO_FEATURE, Children
from tree2rules.learners.tree.kernels.entries import CLASSES, SIZE, SQUARES, WEIGHT, Floats, Ints
from tree2rules.learners.tree.kernels.search import EPSILON
from tree2rules.learners.tree.splitter import Splitter
from tree2rules.option_names import option_name

# In all the nodes' splits and statistics together: 4 GB.
_MOST_NUMBERS = 500_000_000


class OpenNodes(Protocol):
    """Nodes of one level that are still to be split, and the rows or counts behind them."""

    @property
    def stats(self) -> Floats: ...

    def descend(self, children: Children, opened: Ints) -> Sequence[tuple[Ints, Callable[[], Self]]]:
        """The `opened` children in one or more parts, each with a way to make its open nodes when its turn comes."""


class OpenNodesInMemory(OpenNodes, Protocol):
    def divide(self) -> Children:
        """Split each node as the policy sees best."""


def grow_nodes(root: OpenNodesInMemory, splitter: Splitter, max_depth: int | None) -> ArrayTree:
    """The full tree. Its thresholds are not placed yet: LOW and HIGH say which values each lies between."""
    grower = grow_levels(root, splitter, max_depth)
    try:
        open_nodes = next(grower)
        while True:
            open_nodes = grower.send(open_nodes.divide())
    except StopIteration as finished:
        return finished.value


def grow_levels[Open: OpenNodes](
    root: Open, splitter: Splitter, max_depth: int | None
) -> Generator[Open, Children, ArrayTree]:
    """`grow_nodes` as a generator: it yields open nodes, is sent their children, and returns the full tree."""
    tree = _GrowingTree(root.stats, splitter)
    pending: list[_Pending[Open]] = []
    has_features = len(splitter.n_categories) > 0
    if max_depth != 0 and has_features and _can_split(root.stats, splitter).all():
        pending.append(_Pending(depth=0, nodes=np.zeros(1, np.int64), make_open_nodes=lambda: root))
    while pending:
        parents = pending.pop()
        open_nodes = parents.make_open_nodes()
        children = yield open_nodes
        first_child = tree.add(parents.nodes, children)
        depth = parents.depth + 1
        opened = np.flatnonzero(_can_split(children.stats, splitter))
        if len(opened) and depth != max_depth:
            for part, make_part in open_nodes.descend(children, opened):
                pending.append(_Pending(depth, first_child + part, make_part))
    return tree.finished()


@dataclass(frozen=True)
class _Pending[Open: OpenNodes]:
    """Nodes that wait for their turn. Their rows are laid out only then, which saves memory."""

    depth: int
    nodes: Ints
    make_open_nodes: Callable[[], Open]


class _GrowingTree:
    """The arrays of a tree, in the pieces in which they are found."""

    def __init__(self, root_stats: Floats, splitter: Splitter) -> None:
        self._splitter = splitter
        self._subsets = splits_by_subset(splitter)
        self._stats = [root_stats]
        self._members = [np.empty(0, np.int64)]
        self._splits_of_nodes: list[tuple[Ints, Ints]] = []
        self._n_nodes = 1
        self._n_members = 0

    def add(self, nodes: Ints, children: Children) -> int:
        """Give some nodes their splits and children. Returns the number of the first child."""
        first_child = self._n_nodes
        splits = renumbered(children.splits, self._subsets, first_child, self._n_members)
        self._splits_of_nodes.append((nodes, splits))
        self._stats.append(children.stats)
        self._members.append(children.members)
        self._n_nodes += len(children.stats)
        self._n_members += len(children.members)
        numbers_per_node = N_SPLIT + children.stats.shape[1]
        if self._n_nodes * numbers_per_node > _MOST_NUMBERS:
            raise Error(
                f"the tree has grown past {self._n_nodes:,} nodes; "
                f"limit it with {option_name('max_depth')} or {option_name('min_leaf')}"
            )
        return first_child

    def finished(self) -> ArrayTree:
        splits = leaf_splits(self._n_nodes)
        for nodes, found in self._splits_of_nodes:
            splits[nodes] = found
        return ArrayTree(
            splits=splits,
            thresholds=np.zeros(self._n_nodes),
            stats=np.concatenate(self._stats),
            members=np.concatenate(self._members),
            n_categories=self._splitter.n_categories,
            subsets=self._subsets,
            regression=self._splitter.n_classes == 0,
        )


def splits_by_subset(splitter: Splitter) -> NDArray[np.bool_]:
    """For each feature, whether a split on it parts its categories into two subsets."""
    if splitter.policy.branch_per_category:
        return np.zeros(len(splitter.n_categories), bool)
    return splitter.n_categories > 0


def leaf_splits(count: int) -> Ints:
    """The rows of `ArrayTree.splits` for so many leaves."""
    splits = np.zeros((count, N_SPLIT), np.int64)
    splits[:, FEATURE] = NO_FEATURE
    return splits


def renumbered(splits: Ints, subsets: NDArray[np.bool_], first_child: int, first_member: int) -> Ints:
    """Splits whose children and subset members were numbered from 0, with those numbered from here on."""
    splits = splits.copy()
    splits[:, FIRST] += first_child
    if first_member:
        splits[subsets[splits[:, FEATURE]], LOW : HIGH + 1] += first_member
    return splits


def _can_split(stats: Floats, splitter: Splitter) -> NDArray[np.bool_]:
    """Whether each node is large enough for two leaves, and has more than one value of the target."""
    is_large = stats[:, SIZE] >= 2 * splitter.policy.min_leaf - EPSILON
    if not splitter.n_classes:
        is_mixed = stats[:, SQUARES] > 0
    elif splitter.policy.shares_missing:
        # Shared rows can leave a class a mere trace of weight.
        is_mixed = stats[:, WEIGHT] - stats[:, CLASSES:].max(axis=1) >= EPSILON
    else:
        is_mixed = np.count_nonzero(stats[:, CLASSES:], axis=1) > 1
    return is_large & is_mixed
