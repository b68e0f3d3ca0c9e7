"""What the codes of one feature stand for, once the rows have been counted."""

from dataclasses import dataclass, replace

import numpy as np

from tree2rules.learners.spark.coding import Scale
from tree2rules.learners.spark.kernels import LARGEST, NEGATED_LEAST
from tree2rules.learners.tree.binning import bin_edges, declared, feature_of
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.learners.tree.source import Feature
from tree2rules.learners.tree.thresholds import narrowed
from tree2rules.model.values import Kind
from tree2rules.tables.columns import Column


@dataclass(frozen=True, eq=False)
class Bins:
    """`table` has the class weights of each code, and last those of missing values.

    For numbers, `lows` and `highs` have each bin's least and largest value.
    """

    scale: Scale
    table: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, scale: Scale, table: Floats, peaks: Floats) -> Bins:
        # Starting from zero turns -0.0 into 0.0.
        return cls(scale, table, lows=0.0 - peaks[:-1, NEGATED_LEAST], highs=0.0 + peaks[:-1, LARGEST])

    @property
    def has_missing(self) -> bool:
        return bool(self.table[-1].any())

    @property
    def column(self) -> Column:
        """A value for each code, and then a missing one."""
        scale = self.scale
        if scale.edges is None:
            return Column(scale.name, scale.kind, np.append(np.arange(scale.size), -1), scale.categories, scale.also)
        return Column(scale.name, scale.kind, np.append(self.highs, np.nan))

    def feature(self, strict: bool) -> Feature:
        weights = self.table.sum(axis=1)
        met = weights > 0
        column = replace(self.column, values=self.column.values[met])
        return feature_of(declared(column, weights[met], strict))

    def grouped(self, groups: Ints) -> tuple[Bins, Column]:
        """The bins of the groups, and for each group a real value that lies in it."""
        size = int(groups.max()) + 1
        table = np.zeros((size + 1, self.table.shape[1]))
        np.add.at(table, groups, self.table)
        scale = Scale(self.scale.name, Kind.NUMBER, tuple(range(size)))
        members = np.full(size + 1, -1)
        members[groups] = self.column.values
        return Bins(scale, table, self.lows[:size], self.highs[:size]), replace(self.column, values=members)

    def values_either_side(self, low: Ints, high: Ints, at_values: bool) -> tuple[Floats, Floats]:
        """The values either side of thresholds. No threshold may part the rows of a bin, since they share a code."""
        if at_values or not np.array_equal(self.lows, self.highs):
            return narrowed(self.highs[low], self.lows[high], self.lows, self.highs)
        return self.highs[low], self.lows[high]

    def codes_up_to(self, thresholds: Floats) -> Ints:
        """The last code that lies at or below each threshold."""
        return np.searchsorted(self.highs, thresholds, "right") - 1

    def id3_edges(self, bins: int | None) -> list[float] | None:
        """The edges of the intervals that ID3 branches on, or None for categories."""
        if self.scale.edges is None:
            return None
        met = self.table[:-1].any(axis=1)
        return bin_edges(self.lows[met], self.highs[met], self.table[:-1][met], bins, self.scale.whole)
