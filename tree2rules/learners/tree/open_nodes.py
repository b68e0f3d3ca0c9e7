"""The open nodes of a growing tree, over rows that are in memory.

Each feature is sorted once and stays sorted within every node, as in SLIQ and SPRINT. `kernels.entries` describes
the sorted lists, their entries and their slots.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.jit import Workers
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.divide import (
    COUNT,
    FEATURE,
    HIGH,
    LOW,
    MOVE_SLOTS,
    N_SPLIT,
    PARTITION,
    Children,
    Moves,
)
from tree2rules.learners.tree.kernels.entries import RANK, SLOT, Floats, Ints, Level
from tree2rules.learners.tree.splitter import Splitter
from tree2rules.option_names import option

_NONE = np.empty(0)
_LARGEST = np.iinfo(np.int64).max
_SIGN_BIT = 63
# C4.5 sends a row with a missing value down every branch, so rows multiply.
# Past this many entries, and twice the table, a level is grown in parts.
_ROOMY_ENTRIES = 4_000_000


def presorted(training: TrainingSet, pool: Workers) -> Ints:
    """Each feature's entries in order. One integer sort on a value's leading bits and its row does most of it."""
    n_rows = len(training)
    lists = np.empty((len(training.features), n_rows), np.int64)
    labels = np.empty(0, np.int32) if training.regression else training.y
    row_bits = n_rows.bit_length()
    rows = np.arange(n_rows)

    def sort(features: range) -> None:
        values = np.empty(n_rows)
        scratch = np.empty(n_rows, np.int64)
        for feature in features:
            column = training.features[feature]
            is_categorical = column.categories is not None
            # Adding zero makes the two zeros one.
            np.add(column.values, 0.0, out=values)
            if is_categorical:
                values[column.values < 0] = np.nan
            keys = lists[feature]
            _write_sort_keys(values, keys, scratch)
            # The row takes the place of the lowest bits. RANK puts in order the values that differ only in those.
            keys &= -1 << row_bits
            keys |= rows
            keys.sort()
            RANK.sized(n_rows)(keys, values, labels, row_bits, is_categorical)

    lanes = pool.lanes(lists.size)
    features_by_lane = [range(lane, len(lists), lanes) for lane in range(lanes)]
    pool.map(sort, features_by_lane, lists.size)
    return lists


def _write_sort_keys(values: Floats, keys: Ints, flips: Ints) -> None:
    """Fill `keys` with integers that sort as the floats do, with NaN last. `flips` is working space."""
    bit_patterns = values.view(np.int64)
    # The patterns of negative floats sort backwards, until all their bits but the sign are flipped.
    np.right_shift(bit_patterns, _SIGN_BIT, out=flips)
    np.bitwise_and(flips, _LARGEST, out=flips)
    np.bitwise_xor(bit_patterns, flips, out=keys)
    keys[np.isnan(values)] = _LARGEST


def _root_stats(y: NDArray[np.generic], weights: Floats | None, n_classes: int, sized_by_weight: bool) -> Floats:
    """The statistics of a node that holds all these rows, as a table of one row."""
    weight = float(len(y) if weights is None else weights.sum())
    size = weight if sized_by_weight else len(y)
    if n_classes:
        class_weights = np.bincount(y.astype(np.intp), weights, n_classes)
        return np.array([[weight, size, *class_weights]], dtype=np.float64)
    # Sums are taken around the first target, so that a constant target has exactly that mean and no error.
    excess = y.astype(np.float64) - y[0]
    mean_excess = np.average(excess, weights=weights)
    mean = y[0] + mean_excess
    squared_error = weight * np.average((excess - mean_excess) ** 2, weights=weights)
    return np.array([[weight, size, mean, squared_error]])


def _chosen_and_others(chosen: NDArray[np.bool_], stats: Floats) -> Children:
    """A made-up split of the root, whose child 0 has the `chosen` rows and these `stats`. Child 1 is never opened."""
    splits = np.zeros((1, N_SPLIT), np.int64)
    splits[0, COUNT] = 2
    return Children(
        splits=splits,
        stats=np.vstack([stats, stats]),
        shares=np.zeros(2),
        n_slots=np.array([np.count_nonzero(chosen), np.count_nonzero(~chosen)]),
        of_slot=(~chosen).astype(np.int32),
        members=np.empty(0, np.int64),
    )


@dataclass
class RowOpenNodes:
    """The nodes of one level that may still be split, with their rows."""

    splitter: Splitter
    level: Level
    rows: Ints
    """Each slot's row."""
    owned: bool
    """Whether the level's sorted lists may be overwritten by those of the next."""
    most_slots: int
    """A level with more slots than this is grown in parts."""
    spares: list[Ints]
    """Working space for each thread, which all levels share."""

    @classmethod
    def root(
        cls, training: TrainingSet, lists: Ints, splitter: Splitter, chosen: NDArray[np.bool_] | None, owned: bool
    ) -> RowOpenNodes:
        """The root over all rows, or over the `chosen` ones. `lists` comes from `presorted`."""
        n_rows = len(training)
        sized_by_weight = splitter.policy.sizes_are_weights
        taken = slice(None) if chosen is None else chosen
        taken_weights = None if training.weights is None else training.weights[taken]
        stats = _root_stats(training.y[taken], taken_weights, len(training.classes), sized_by_weight)
        weights = _NONE if training.weights is None else training.weights
        level = Level(
            lists=lists,
            starts=np.array([0, n_rows]),
            stats=stats,
            weights=weights,
            sizes=weights if sized_by_weight else _NONE,
            targets=training.y if training.regression else _NONE,
        )
        most_slots = max(2 * n_rows, _ROOMY_ENTRIES // max(len(lists), 1))
        spares = [np.empty(0, np.int64) for _ in range(splitter.pool.count)]
        all_rows = cls(splitter, level, np.arange(n_rows), owned, most_slots, spares)
        if chosen is None:
            return all_rows
        return all_rows._descended(_chosen_and_others(chosen, stats), opened=np.array([0]), in_place=owned)

    @property
    def stats(self) -> Floats:
        return self.level.stats

    def divide(self) -> Children:
        """Split each node as the policy sees best. In the result, LOW and HIGH of a threshold are rows."""
        splitter = self.splitter
        level = self.level
        candidates = splitter.candidates(level)
        steps = len(level.lists) * len(self.rows)
        lanes = splitter.pool.lanes(steps)
        splitter.pool.map(lambda lane: splitter.search(level, candidates, lane, lanes), range(lanes), steps)
        best_splits = splitter.choose(candidates.found, level.stats)
        children = splitter.route(level, candidates, best_splits)
        self._turn_slots_into_rows(children.splits)
        return children

    def _turn_slots_into_rows(self, splits: Ints) -> None:
        """Slots are numbered anew at each level, so the tree keeps the rows either side of a threshold."""
        features = splits[:, FEATURE]
        is_ordered = self.splitter.n_categories[features] == 0
        with_threshold = np.flatnonzero((features >= 0) & is_ordered)
        slots = splits[with_threshold, LOW : HIGH + 1]
        splits[with_threshold, LOW : HIGH + 1] = np.where(slots < 0, -1, self.rows[slots])

    def descend(self, children: Children, opened: Ints) -> list[tuple[Ints, Callable[[], RowOpenNodes]]]:
        """The `opened` children in one or more parts, each with a way to make its open nodes when its turn comes."""
        ends = children.n_slots[opened].cumsum()
        if ends[-1] <= self.most_slots:
            return [(opened, partial(self._descended, children, opened, in_place=self.owned))]
        # Each part gets about half of the most slots, which leaves its rows room to multiply.
        part_of_child = 2 * ends // self.most_slots
        part_starts = np.flatnonzero(np.diff(part_of_child)) + 1
        parts = np.split(opened, part_starts)
        return [(part, partial(self._descended, children, part, in_place=False)) for part in parts]

    def _descended(self, children: Children, opened: Ints, in_place: bool) -> RowOpenNodes:
        """The `opened` children as the next level. If `in_place`, it may overwrite this level's lists."""
        n_slots = len(self.rows)
        starts = np.zeros(len(opened) + 1, np.int64)
        children.n_slots[opened].cumsum(out=starts[1:])
        n_open_slots = int(starts[-1])
        if n_open_slots > SLOT:
            remedy = option("algorithm", "cart")
            raise Error(f"sharing out the rows with missing values takes too much memory; use {remedy}")

        # Closed children all write to the same waste area, past the open ones.
        cursors = np.full(len(children.stats), n_open_slots)
        cursors[opened] = starts[:-1]
        has_shared_rows = self.splitter.policy.shares_missing and bool(children.shares.any())
        most_shared_moves = n_slots + n_open_slots if has_shared_rows else 0
        moves = Moves(
            cursors=cursors,
            n_open_slots=n_open_slots,
            of_slot=np.empty(n_slots, np.int64),
            shared=np.empty(most_shared_moves, np.int64),
        )

        following = self._blank_level(starts, children.stats[opened], has_shared_rows, in_place)
        rows = np.empty(n_open_slots, np.int64)
        MOVE_SLOTS.sized(n_slots)(self.level, self.rows, children, moves, cursors.copy(), following, rows)
        self._partition(children.splits, moves, following.lists)
        return RowOpenNodes(self.splitter, following, rows, owned=True, most_slots=self.most_slots, spares=self.spares)

    def _blank_level(self, starts: Ints, stats: Floats, has_shared_rows: bool, in_place: bool) -> Level:
        """The next level, with its lists, weights and targets still to be filled in."""
        level = self.level
        n_slots = int(starts[-1])
        n_features, capacity = level.lists.shape
        reuses_lists = in_place and n_slots <= capacity
        is_weighted = has_shared_rows or len(level.weights) > 0
        weights = np.empty(n_slots) if is_weighted else _NONE
        return Level(
            lists=level.lists if reuses_lists else np.empty((n_features, n_slots), np.int64),
            starts=starts,
            stats=stats,
            weights=weights,
            sizes=weights if self.splitter.policy.sizes_are_weights else _NONE,
            targets=np.empty(n_slots) if len(level.targets) else _NONE,
        )

    def _partition(self, splits: Ints, moves: Moves, lists: Ints) -> None:
        """Write each feature's entries to `lists`, child by child. The threads share out the features."""
        pool = self.splitter.pool
        n_slots = len(self.rows)
        spare_size = moves.n_open_slots + n_slots
        steps = len(lists) * n_slots
        lanes = pool.lanes(steps)

        def partition(lane: int) -> None:
            if len(self.spares[lane]) < spare_size:
                self.spares[lane] = np.empty(spare_size, np.int64)
            features = np.arange(lane, len(lists), lanes)
            run = PARTITION.sized(steps // (2 * lanes))
            run(self.level, features, splits, moves, moves.cursors.copy(), self.spares[lane], lists)

        pool.map(partition, range(lanes), steps)
