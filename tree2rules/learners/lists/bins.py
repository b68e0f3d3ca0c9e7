"""Columns cut into the bins that a compact list's tests are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.information import equal_frequency_cuts, mdl_cuts
from tree2rules.learners.lists.state import FIRST_VALUE_BIN, MISSING_BIN, WORD_BITS, SearchRows
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.learners.tree.thresholds import readable
from tree2rules.model.values import Ranges, ValueSet, one_of
from tree2rules.tables.arrays import Mask
from tree2rules.tables.coding import is_whole
from tree2rules.tables.columns import Column

# A bin's number has 16 bits.
_MOST_BINS_IN_ALL = 60_000
# For the values of one column.
_FEWEST_BINS = 2
_MOST_NUMBER_BINS = 64
# More than these tell of a smooth curve, which needs no exact edge.
_MOST_CLASS_EDGES = 20
_MOST_CATEGORY_BINS = 250
_WORD_BYTES = WORD_BITS // 8


@dataclass(frozen=True)
class BinnedColumn:
    """After the bin for missing values come the intervals between `edges`, or the bins that `bin_of` gives codes."""

    column: Column
    edges: list[float]
    bin_of: Ints | None

    @classmethod
    def of(cls, column: Column, n_columns: int, is_positive: Mask | None = None) -> BinnedColumn:
        """Given each row's class, the edges include the very places where the classes part."""
        room = max(_MOST_BINS_IN_ALL // n_columns - FIRST_VALUE_BIN, _FEWEST_BINS)
        if column.categories is None:
            has_room = room >= _MOST_NUMBER_BINS + _MOST_CLASS_EDGES
            known = column.cuts[:_MOST_CLASS_EDGES] if has_room else ()
            edges = _edges(column.values, min(_MOST_NUMBER_BINS, room), is_positive if has_room and not known else None)
            return cls(column, sorted({*edges, *known}), None)
        counts = np.bincount(column.values[column.values >= 0], minlength=len(column.categories))
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        # The rarest categories of a very long column share one bin.
        last_rank = min(_MOST_CATEGORY_BINS, room) - 1
        bins = FIRST_VALUE_BIN + np.minimum(ranks, last_rank)
        # A missing value's code is -1, which picks the last entry.
        return cls(column, [], np.append(bins, MISSING_BIN))

    def __len__(self) -> int:
        if self.bin_of is None:
            return FIRST_VALUE_BIN + len(self.edges) + 1
        return int(self.bin_of.max()) + 1

    def bins(self, values: NDArray[Any]) -> Ints:
        if self.bin_of is not None:
            return self.bin_of[values]
        return np.where(np.isnan(values), MISSING_BIN, FIRST_VALUE_BIN + np.searchsorted(self.edges, values))

    def values(self, allowed: NDArray[np.uint8]) -> ValueSet:
        """The values in the allowed bins."""
        allows_missing = bool(allowed[MISSING_BIN])
        if self.bin_of is None:
            intervals = allowed[FIRST_VALUE_BIN:]
            changes = np.flatnonzero(intervals[:-1] != intervals[1:])
            return Ranges(tuple(self.edges[at] for at in changes), bool(intervals[0]), allows_missing)
        categories = self.column.categories or ()
        listed = (value for value, bin in zip(categories, self.bin_of, strict=False) if allowed[bin])
        return one_of(listed, self.column.kind).with_missing(allows_missing)


def _edges(values: Floats, n_bins: int, is_positive: Mask | None) -> list[float]:
    """Half of the edges share the rows out evenly and half the distinct values, so a long tail keeps its detail."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= n_bins:
        cuts = set(range(1, len(distinct)))
    else:
        by_rows = equal_frequency_cuts(counts.astype(float)[:, None], n_bins // 2)
        by_values = equal_frequency_cuts(np.ones((len(counts), 1)), n_bins // 2)
        cuts = {*by_rows, *by_values}
        if is_positive is not None:
            places = np.searchsorted(distinct, values[is_positive & ~np.isnan(values)])
            positives = np.bincount(places, minlength=len(distinct))
            by_class = mdl_cuts(np.column_stack([positives, counts - positives]).astype(float))
            cuts.update(by_class if len(by_class) <= _MOST_CLASS_EDGES else ())
    whole = is_whole(distinct)
    return [readable(float(distinct[at - 1]), float(distinct[at]), whole) for at in sorted(cuts)]


class Binned(NamedTuple):
    """Rows as bins, which are numbered in one series over all columns."""

    bins: NDArray[np.uint16]
    """By row and column."""
    firsts: Ints
    """Column c has the bins from `firsts[c]` up to `firsts[c + 1]`."""
    ordered: NDArray[np.bool_]

    def rows(self, chosen: NDArray[Any]) -> Binned:
        return self._replace(bins=self.bins[chosen])


def binned(columns: Sequence[BinnedColumn], parts: Sequence[TrainingSet]) -> Binned:
    """The rows of all the parts, one after another."""
    firsts = np.cumsum([0, *map(len, columns)])
    bins = np.empty((sum(map(len, parts)), len(columns)), np.uint16)
    for at, column in enumerate(columns):
        bins[:, at] = firsts[at] + np.concatenate([column.bins(part.features[at].values) for part in parts])
    return Binned(bins, firsts, np.array([column.bin_of is None for column in columns]))


def search_rows(rows: Binned, y: Floats, weights: Floats, n_classes: int, directions: Ints | None = None) -> SearchRows:
    members = []
    for own_bins, (first, stop), is_ordered in zip(
        np.ascontiguousarray(rows.bins.T), pairwise(rows.firsts.tolist()), rows.ordered, strict=True
    ):
        sets = np.array([_row_set(own_bins == bin) for bin in range(first, stop)])
        if is_ordered:
            sets[FIRST_VALUE_BIN:] = np.bitwise_or.accumulate(sets[FIRST_VALUE_BIN:])
        members.append(sets)
    return SearchRows(
        *rows,
        members=np.concatenate(members),
        everyone=_row_set(np.ones(len(y), bool)),
        y=y,
        weights=weights,
        n_classes=n_classes,
        directions=np.zeros(len(rows.ordered), np.int64) if directions is None else directions,
    )


def _row_set(flags: NDArray[np.bool_]) -> Ints:
    """A bit for each row, in whole words."""
    packed = np.packbits(flags, bitorder="little")
    padding = np.zeros(-len(packed) % _WORD_BYTES, np.uint8)
    return np.append(packed, padding).view("<i8")
