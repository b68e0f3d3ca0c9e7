"""What executors count in a pass over the blocks."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tree2rules.learners.spark import kernels
from tree2rules.learners.spark.blocks import Block, Totals, offsets_of
from tree2rules.learners.spark.row_groups import GroupMask
from tree2rules.learners.tree.grower import leaf_splits
from tree2rules.learners.tree.kernels import trees
from tree2rules.learners.tree.kernels.entries import Floats, Ints

ONLY_ROOT = np.zeros(1, np.int64)
# The layers of a histogram. If it has only one, sizes are weights.
BY_WEIGHT, BY_SIZE = 0, -1
ONLY_BIN = 0
"""The bin of a histogram that is not by feature."""

_STEPS_PER_ROW = 4
_ROOM_GROWTH = 4


class Arrivals(NamedTuple):
    """A row that C4.5 shares out stops at that node, and also arrives below it with parts of its weight."""

    rows: Ints
    leaves: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Routes:
    """A tree whose thresholds are codes. `shares` is each node's part of its parent's weight."""

    nodes: trees.Nodes
    shares: Floats
    missing_codes: Ints

    def arrivals(self, block: Block, groups: GroupMask, weighted: bool = True) -> Arrivals:
        """Where the rows of some groups end up."""
        chosen = np.flatnonzero(groups[block.groups])
        room = n_rows = len(chosen)
        while True:
            rows = np.empty(room, np.int64)
            leaves = np.zeros(room, np.int64)
            weights = np.empty(room)
            rows[:n_rows] = chosen
            weights[:n_rows] = block.weights[chosen] if weighted and block.weights is not None else 1.0
            reach = kernels.REACH.sized(_STEPS_PER_ROW * room)
            count = reach(self.nodes, self.shares, self.missing_codes, block.codes, rows, leaves, weights, n_rows)
            if count != kernels.OUT_OF_ROOM:
                return Arrivals(rows[:count], leaves[:count], weights[:count])
            room *= _ROOM_GROWTH


def lone_leaf(n_codes: Ints) -> Routes:
    """A tree in which every row stops at the root."""
    nodes = trees.Nodes(
        splits=leaf_splits(1),
        thresholds=np.zeros(1),
        stats=np.empty((0, 0)),
        members=np.empty(0, np.int64),
        n_categories=np.zeros_like(n_codes),
        subsets=np.zeros(len(n_codes), bool),
    )
    return Routes(nodes, shares=np.ones(1), missing_codes=n_codes)


@dataclass(frozen=True, eq=False)
class Histograms:
    """For each of the nodes `wanted`, the rows that stop there in each bin of each feature, or else all in one bin.

    `sums` is by layer, node and bin. With classes it has their weights and, with `count_rows`, a layer for their rows.
    For regression it has the moments around `means`, and `peaks` has the peaks of the target.
    """

    routes: Routes
    groups: GroupMask
    wanted: Ints
    n_classes: int
    means: Floats
    by_feature: bool = True
    count_rows: bool = False
    weighted: bool = True

    @property
    def _offsets(self) -> Ints:
        return offsets_of(self.routes.missing_codes) if self.by_feature else np.arange(2)

    def start(self) -> Totals:
        shape = (len(self.wanted), int(self._offsets[-1]))
        if not self.n_classes:
            return Totals(np.zeros((1, *shape, kernels.N_MOMENTS)), kernels.no_peaks(*shape))
        n_layers = 2 if self.count_rows else 1
        return Totals(np.zeros((n_layers, *shape, self.n_classes)))

    def add(self, block: Block, totals: Totals) -> None:
        rows, leaves, weights = self.routes.arrivals(block, self.groups, self.weighted)
        place_of = np.full(len(self.routes.shares), -1)
        place_of[self.wanted] = np.arange(len(self.wanted))
        places = place_of[leaves]
        kept = places >= 0
        if not kept.all():
            rows, places, weights = rows[kept], places[kept], weights[kept]
        codes = block.codes if self.by_feature else np.zeros((len(block.y), 1), block.codes.dtype)
        given: tuple[Any, ...] = (codes, self._offsets, block.y, rows, places)
        steps = len(rows) * codes.shape[1]
        if not self.n_classes:
            kernels.COUNT_MOMENTS.sized(steps)(*given, weights, self.means, totals.sums[BY_WEIGHT], totals.peaks)
            return
        kernels.COUNT_CLASSES.sized(steps)(*given, weights, totals.sums[BY_WEIGHT])
        if self.count_rows:
            kernels.COUNT_CLASSES.sized(steps)(*given, np.ones(len(rows)), totals.sums[BY_SIZE])


@dataclass(frozen=True, eq=False)
class Losses:
    """`ArrayTree.losses`, with a last row for the weight of all the rows."""

    routes: Routes
    groups: GroupMask
    parents: Ints
    predictions: Floats
    regression: bool
    weighted: bool = True

    def start(self) -> Totals:
        return Totals(np.zeros((len(self.parents) + 1, 2)))

    def add(self, block: Block, totals: Totals) -> None:
        rows, leaves, weights = self.routes.arrivals(block, self.groups, self.weighted)
        y = block.y[rows].astype(np.float64)
        add = trees.LOSSES.sized(_STEPS_PER_ROW * len(rows))
        add(self.parents, self.predictions, leaves, y, weights, self.regression, totals.sums)
        totals.sums[-1] += weights.sum()


@dataclass(frozen=True)
class Census:
    """The number of rows in each group and then that of unknown values, with each bin's peaks."""

    n_groups: int
    n_bins: int

    def start(self) -> Totals:
        return Totals(np.zeros(self.n_groups + 1, np.int64), kernels.no_peaks(self.n_bins))

    def add(self, block: Block, totals: Totals) -> None:
        totals.sums += np.append(np.bincount(block.groups, minlength=self.n_groups), block.n_unknown)
        np.maximum(totals.peaks, block.peaks, out=totals.peaks)
