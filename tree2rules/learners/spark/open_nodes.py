"""Growing a tree on histograms. Each count in one stands in for the rows that it sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.spark.blocks import Totals, offsets_of
from tree2rules.learners.spark.jobs import BY_SIZE, BY_WEIGHT, ONLY_ROOT, Histograms, Routes, lone_leaf
from tree2rules.learners.spark.kernels import EXCESS, LARGEST, N_MOMENTS, N_PEAKS, NEGATED_LEAST, SQUARED_EXCESS
from tree2rules.learners.spark.row_groups import GroupMask
from tree2rules.learners.spark.shared_passes import Task
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.grower import grow_levels, leaf_splits, renumbered, splits_by_subset
from tree2rules.learners.tree.kernels.divide import COUNT, FEATURE, HIGH, LOW, NO_FEATURE, Children
from tree2rules.learners.tree.kernels.entries import (
    MEAN,
    MISSING_RANK,
    RANK_SHIFT,
    SIZE,
    SLOT_BITS,
    SQUARES,
    WEIGHT,
    Floats,
    Ints,
    Level,
)
from tree2rules.learners.tree.splitter import Candidates, Splitter

_NONE = np.empty(0)


def grow_counted_nodes(root: CountedOpenNodes, max_depth: int | None) -> Task[ArrayTree]:
    """`grow_nodes` as a task, which waits for a pass whenever it needs histograms."""
    grower = grow_levels(root, root.splitter, max_depth)
    try:
        open_nodes = next(grower)
        while True:
            children = yield from open_nodes.divide()
            open_nodes = grower.send(children)
    except StopIteration as finished:
        return finished.value


@dataclass(frozen=True, eq=False)
class NodeCounter:
    """Makes the jobs that count one tree's rows. `room` is how many numbers a job may fill."""

    groups: GroupMask
    n_codes: Ints
    n_classes: int
    count_rows: bool
    room: int

    @property
    def nodes_per_job(self) -> int:
        if not self.n_classes:
            numbers_per_bin = N_MOMENTS + N_PEAKS
        elif self.count_rows:
            numbers_per_bin = 2 * self.n_classes
        else:
            numbers_per_bin = self.n_classes
        n_bins = int(offsets_of(self.n_codes)[-1])
        return max(1, self.room // (n_bins * numbers_per_bin))

    def job(self, routes: Routes, wanted: Ints, means: Floats, by_feature: bool = True) -> Histograms:
        return Histograms(routes, self.groups, wanted, self.n_classes, means, by_feature, self.count_rows)

    def root_stats(self, typical_target: float) -> Task[Floats]:
        """Moments are taken around `typical_target`, which keeps their rounding errors small."""
        around = np.array([typical_target])
        totals = yield self.job(lone_leaf(self.n_codes), ONLY_ROOT, around, by_feature=False)
        if self.n_classes:
            weights = totals.sums[BY_WEIGHT].ravel()
            sizes = totals.sums[BY_SIZE].ravel()
            return np.array([[weights.sum(), sizes.sum(), *weights]])
        moments = totals.sums.reshape(1, N_MOMENTS)
        means, squares = _means_and_squares(moments, totals.peaks.reshape(1, N_PEAKS), around)
        return np.column_stack([moments[:, WEIGHT], moments[:, SIZE], means, squares])


def _means_and_squares(moments: Floats, peaks: Floats, around: Floats) -> tuple[Floats, Floats]:
    """Rows that all have one target get exactly that mean and no error, whatever the sums rounded."""
    weight = moments[:, WEIGHT]
    excess = moments[:, EXCESS]
    means = around + excess / weight
    squares = np.maximum(moments[:, SQUARED_EXCESS] - excess * excess / weight, np.finfo(float).tiny)
    is_pure = peaks[:, LARGEST] == -peaks[:, NEGATED_LEAST]
    return np.where(is_pure, peaks[:, LARGEST], means), np.where(is_pure, 0.0, squares)


class _SearchedFeature(NamedTuple):
    """One feature's counts as a level of its own, with each entry's code and its squared error."""

    splitter: Splitter
    level: Level
    candidates: Candidates
    codes: Ints
    squares: Floats


@dataclass(eq=False)
class CountedOpenNodes:
    """`routes` is the tree so far, and `opened` its leaves that are to be split."""

    counter: NodeCounter
    splitter: Splitter
    routes: Routes
    opened: Ints
    stats: Floats
    lone_splitters: dict[int, Splitter]
    """By number of categories. Features differ in their entries, so each is searched as if it were the only one."""

    @classmethod
    def root(cls, counter: NodeCounter, splitter: Splitter, stats: Floats) -> CountedOpenNodes:
        routes = lone_leaf(counter.n_codes)
        nodes = routes.nodes._replace(n_categories=splitter.n_categories, subsets=splits_by_subset(splitter))
        lone_splitters = {
            count: Splitter(splitter.policy, np.array([count]), splitter.n_classes, stats[0, WEIGHT], splitter.pool)
            for count in set(splitter.n_categories.tolist())
        }
        return cls(counter, splitter, replace(routes, nodes=nodes), ONLY_ROOT, stats, lone_splitters)

    def divide(self) -> Task[Children]:
        """Split each node as the policy sees best. In the result, LOW and HIGH of a threshold are codes."""
        parts = []
        n_children = n_members = 0
        step = self.counter.nodes_per_job
        for start in range(0, len(self.opened), step):
            stats = self.stats[start : start + step]
            totals = yield self.counter.job(self.routes, self.opened[start : start + step], stats[:, MEAN].copy())
            part = self._children(totals, stats)
            splits = renumbered(part.splits, self.routes.nodes.subsets, n_children, n_members)
            parts.append(part._replace(splits=splits))
            n_children += len(part.stats)
            n_members += len(part.members)
        return Children(*(np.concatenate(pieces) for pieces in zip(*parts, strict=True)))

    def descend(self, children: Children, opened: Ints) -> list[tuple[Ints, Callable[[], CountedOpenNodes]]]:
        """The `opened` children, all in one part, with routes that lead to them."""
        nodes = self.routes.nodes
        first_child = len(nodes.splits)
        splits = np.concatenate([nodes.splits, leaf_splits(len(children.stats))])
        splits[self.opened] = renumbered(children.splits, nodes.subsets, first_child, len(nodes.members))
        members = np.concatenate([nodes.members, children.members])
        parent_weights = np.repeat(self.stats[:, WEIGHT], children.splits[:, COUNT])
        routes = replace(
            self.routes,
            nodes=nodes._replace(splits=splits, thresholds=splits[:, LOW].astype(float), members=members),
            shares=np.concatenate([self.routes.shares, children.stats[:, WEIGHT] / parent_weights]),
        )
        following = replace(self, routes=routes, opened=first_child + opened, stats=children.stats[opened])
        return [(opened, lambda: following)]

    def _children(self, totals: Totals, stats: Floats) -> Children:
        """Split the nodes that have these histograms and statistics."""
        searched = [self._searched(totals, stats, feature) for feature in range(len(self.counter.n_codes))]
        found = np.concatenate([feature.candidates.found for feature in searched], axis=1)
        splits = self.splitter.choose(found, stats)
        child_stats = np.zeros((splits[:, COUNT].sum(), stats.shape[1]))
        members = [np.empty(0, np.int64)]
        chosen = splits[:, FEATURE]
        for feature in np.unique(chosen[chosen != NO_FEATURE]):
            parents = chosen == feature
            routed = _routed(searched[feature], splits, parents)
            their_children = np.repeat(parents, splits[:, COUNT])
            child_stats[their_children] = routed.stats[their_children]
            splits[parents, LOW:] = routed.splits[parents, LOW:]
            if self.routes.nodes.subsets[feature]:
                splits[parents, LOW : HIGH + 1] += sum(map(len, members))
                members.append(routed.members)
        return Children(
            splits,
            child_stats,
            # These three are for moving rows, and the driver has none.
            shares=_NONE,
            n_slots=np.empty(0, np.int64),
            of_slot=np.empty(0, np.int32),
            members=np.concatenate(members),
        )

    def _searched(self, totals: Totals, stats: Floats, feature: int) -> _SearchedFeature:
        """Find each node's best split on a feature. Every count that is not zero becomes an entry, as a row would."""
        offsets = offsets_of(self.counter.n_codes)
        bins = slice(offsets[feature], offsets[feature + 1])
        sums = totals.sums[:, :, bins]
        if self.counter.n_classes:
            nodes, codes, labels = np.nonzero(sums[BY_WEIGHT])
            weights = sums[BY_WEIGHT, nodes, codes, labels]
            sizes = sums[BY_SIZE, nodes, codes, labels]
            targets = squares = _NONE
        else:
            nodes, codes = np.nonzero(sums[BY_WEIGHT, :, :, WEIGHT])
            labels = np.zeros_like(codes)
            moments = sums[BY_WEIGHT, nodes, codes]
            weights = moments[:, WEIGHT].copy()
            sizes = moments[:, SIZE].copy()
            targets, squares = _means_and_squares(moments, totals.peaks[:, bins][nodes, codes], stats[nodes, MEAN])
        ranks = np.where(codes == self.routes.missing_codes[feature], MISSING_RANK, codes)
        entries = ranks << RANK_SHIFT | labels << SLOT_BITS | np.arange(len(codes))
        starts = np.searchsorted(nodes, np.arange(len(stats) + 1))
        level = Level(entries[None], starts, stats, weights, sizes, targets)
        splitter = self.lone_splitters[int(self.splitter.n_categories[feature])]
        candidates = splitter.candidates(level)
        splitter.search(level, candidates)
        return _SearchedFeature(splitter, level, candidates, codes, squares)


def _routed(feature: _SearchedFeature, splits: Ints, parents: NDArray[np.bool_]) -> Children:
    """The children of the `parents`, which split on this feature."""
    splits = splits.copy()
    splits[:, FEATURE] = np.where(parents, 0, NO_FEATURE)
    children = feature.splitter.route(feature.level, feature.candidates, splits)
    if not feature.splitter.n_categories.any():
        slots = children.splits[parents, LOW : HIGH + 1]
        children.splits[parents, LOW : HIGH + 1] = np.where(slots < 0, -1, feature.codes[slots])
    if len(feature.squares):
        # An entry has one target, so the error within each count is still to be added.
        moved = np.repeat(parents, np.diff(feature.level.starts))
        children.stats[:, SQUARES] += np.bincount(children.of_slot[moved], feature.squares[moved], len(children.stats))
    return children
