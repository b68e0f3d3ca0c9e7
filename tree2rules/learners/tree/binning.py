"""Columns as the rules declare them, and ID3's view of them, in which every column is categories."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tree2rules.learners.information import class_table, equal_frequency_cuts, mdl_cuts
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.learners.tree.source import Feature
from tree2rules.learners.tree.thresholds import readable
from tree2rules.model.declarations import Input
from tree2rules.model.values import Ranges, Value, ValueSet, one_of, only_missing, value_at
from tree2rules.tables.coding import is_missing, is_whole
from tree2rules.tables.columns import Column

_LARGEST = float(np.finfo(np.float64).max)


def declared(column: Column, weights: Floats | None, strict: bool) -> Input:
    """A column as an INPUT of the rules.

    If it has no missing values, it is required when `strict`, and otherwise gets its median or mode as DEFAULT.
    Either way its rules need no OR MISSING.
    """
    declaration = Input(column.name, column.kind, column.categories, column.also, missing_codes=column.missing_codes)
    if is_missing(column).any():
        return declaration
    if strict:
        return replace(declaration, required=True)
    return replace(declaration, default=_typical(column, weights))


def _typical(column: Column, weights: Floats | None) -> Value:
    """The mode of categories, or the median of ordered values."""
    if column.categories is not None:
        commonest = int(np.bincount(column.values, weights).argmax())
        return column.categories[commonest]
    # The lower median is a value that the column has.
    median = np.quantile(column.values, 0.5, weights=weights, method="inverted_cdf")
    finite = float(np.clip(median, -_LARGEST, _LARGEST))
    # Adding zero makes the two zeros one.
    return value_at(finite + 0.0, column.kind)


def feature_of(declaration: Input) -> Feature:
    """The feature in which each category code stands for one of the declared values."""
    categories = declaration.values or ()
    return Feature(declaration, tuple(one_of((value,), declaration.kind) for value in categories))


def bin_edges(lows: Floats, highs: Floats, table: Floats, bins: int | None, whole: bool) -> list[float]:
    """ID3's thresholds for a column: `bins` of equal frequency, or by Fayyad and Irani's MDL rule if that is None.

    `table` has the class weights of the column's distinct values, or of finer bins. `lows` and `highs` have the
    least and the greatest value of each.
    """
    cuts = mdl_cuts(table) if bins is None else equal_frequency_cuts(table, bins)
    return [readable(float(highs[cut - 1]), float(lows[cut]), whole) for cut in cuts]


def _edges_of(column: Column, training: TrainingSet, bins: int | None) -> list[float]:
    distinct, table, _ = class_table(column, training)
    if column.order is not None:
        # An ordered categorical keeps its branch for each value.
        bins = len(distinct)
    return bin_edges(distinct, distinct, table, bins, is_whole(distinct))


def _bins_between(edges: list[float]) -> tuple[ValueSet, ...]:
    """The values of each bin. An edge belongs to the bin below it."""
    if not edges:
        return (Ranges((), first=True),)
    lowest = Ranges((edges[0],), first=True)
    inner = [Ranges((low, high), first=False) for low, high in pairwise(edges)]
    highest = Ranges((edges[-1],), first=False)
    return (lowest, *inner, highest)


@dataclass(frozen=True)
class Binning:
    """How ID3 turns every column into categories. Each list has one item per column."""

    edges: list[list[float] | None]
    """The thresholds between its bins, or None if it has categories already."""
    has_missing: list[bool]
    """Whether it has missing values in training. They then become one more category."""
    code_for_missing: list[int]
    """The code of that category, which follows those of the known values."""

    @classmethod
    def of(cls, training: TrainingSet, bins: int | None) -> Binning:
        edges: list[list[float] | None] = []
        code_for_missing = []
        for column in training.features:
            if column.categories is None:
                column_edges = _edges_of(column, training, bins)
                edges.append(column_edges)
                code_for_missing.append(len(column_edges) + 1)
            else:
                edges.append(None)
                code_for_missing.append(len(column.categories))
        has_missing = [bool(is_missing(column).any()) for column in training.features]
        return cls(edges, has_missing, code_for_missing)

    def applied(self, training: TrainingSet) -> TrainingSet:
        """The table with every feature as category codes."""
        features = [self._binned(index, column) for index, column in enumerate(training.features)]
        return replace(training, features=tuple(features))

    def _binned(self, index: int, column: Column) -> Column:
        edges = self.edges[index]
        codes = column.values if edges is None else np.searchsorted(edges, column.values)
        if self.has_missing[index]:
            missing_code = self.code_for_missing[index]
            n_categories = missing_code + 1
        else:
            # Only a validation table can have missing values here, and they stay missing.
            missing_code = -1
            n_categories = self.code_for_missing[index]
        codes = np.where(is_missing(column), missing_code, codes).astype(np.int32)
        return replace(column, values=codes, categories=tuple(range(n_categories)))

    def value_sets(self, index: int, feature: Feature) -> tuple[ValueSet, ...]:
        """The values that each category code of a binned column stands for."""
        edges = self.edges[index]
        known = feature.value_sets if edges is None else _bins_between(edges)
        if self.has_missing[index]:
            return (*known, only_missing(feature.input.kind))
        return known
