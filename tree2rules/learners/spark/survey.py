"""The first read of the rows: which values each column has, and how often."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from pyspark.sql import functions

from tree2rules.errors import Error
from tree2rules.learners.folds import fold_of
from tree2rules.learners.spark.passes import in_runs, summarised
from tree2rules.learners.training_set import MAX_CLASSES
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.values import Value
from tree2rules.tables.coding import as_categories, as_floats, category_counts, is_whole
from tree2rules.tables.columns import Column
from tree2rules.tables.formats.frames import arrow_grid, given_column
from tree2rules.tables.formats.spark import ORIGIN
from tree2rules.tables.training import MAX_CATEGORIES

SAMPLED_ROWS = 100_000
CELLS_PER_RUN = 2_000_000
_SAMPLING_SEED = 0


@dataclass(frozen=True)
class ColumnPlan:
    """How a frame's columns are read. `features` says of each whether it has categories."""

    features: dict[str, bool]
    target: str
    weight: str | None
    max_bins: int

    @property
    def names(self) -> list[str]:
        """The columns that are read, in the order in which executors get them."""
        names = [*self.features, self.target]
        if self.weight is not None:
            names.append(self.weight)
        return names


@dataclass
class CategoryTally:
    """The rows and the weight of each value, in order of first appearance. It stops once it is past `limit`."""

    limit: int
    rows: Counter[Value] = field(default_factory=Counter)
    weights: Counter[Value] = field(default_factory=Counter)

    def add(self, column: Column, weights: Floats | None = None) -> None:
        if len(self.rows) <= self.limit:
            column = as_categories(column)
            values = column.categories or ()
            self.rows.update(dict(zip(values, category_counts(column.values, len(values)).tolist(), strict=True)))
            if weights is not None:
                self.weights.update(dict(zip(values, np.bincount(column.values, weights).tolist(), strict=True)))

    def merge(self, other: CategoryTally) -> None:
        if len(self.rows) <= self.limit:
            self.rows.update(other.rows)
            self.weights.update(other.weights)


@dataclass
class NumberTally:
    """`distinct` holds every value, unless they are more than `limit`. `sample` counts the values of some rows."""

    limit: int
    distinct: Floats = field(default_factory=lambda: np.empty(0))
    sample: list[tuple[Floats, Ints]] = field(default_factory=list)
    whole: bool = True

    def add(self, values: Floats, sampled: Ints) -> None:
        self._meet(values)
        self.whole = self.whole and is_whole(values)
        self.sample.append(np.unique(_known(values[sampled]), return_counts=True))

    def _meet(self, values: Floats) -> None:
        if len(self.distinct) <= self.limit:
            self.distinct = np.union1d(self.distinct, _known(values))[: self.limit + 1]

    def merge(self, other: NumberTally) -> None:
        self._meet(other.distinct)
        self.sample += other.sample
        self.whole &= other.whole

    def sampled(self) -> tuple[Floats, Ints]:
        """The distinct values of the sample, and the rows of each."""
        values, places = np.unique(np.concatenate([values for values, _ in self.sample]), return_inverse=True)
        return values, np.bincount(places, np.concatenate([rows for _, rows in self.sample])).astype(np.int64)


def _known(values: Floats) -> Floats:
    # Adding zero turns -0.0 into 0.0.
    return values[~np.isnan(values)] + 0.0


@dataclass
class Survey:
    """The tallies of some rows. Each partition makes its own, and they are merged."""

    categories: dict[str, CategoryTally]
    numbers: dict[str, NumberTally]
    labels: CategoryTally
    sizes: dict[int, int] = field(default_factory=dict)
    """The rows of each partition."""
    weight: float = 0.0
    largest_target: float = 0.0
    valid_weights: bool = True

    @classmethod
    def empty(cls, plan: ColumnPlan) -> Survey:
        categories = {name: CategoryTally(MAX_CATEGORIES) for name, coded in plan.features.items() if coded}
        numbers = {name: NumberTally(plan.max_bins) for name, coded in plan.features.items() if not coded}
        return cls(categories, numbers, CategoryTally(MAX_CLASSES))

    def add(self, columns: Mapping[str, Column], plan: ColumnPlan, sampled: Ints) -> None:
        for name, categories in self.categories.items():
            categories.add(columns[name])
        for name, numbers in self.numbers.items():
            numbers.add(as_floats(columns[name]).values, sampled)
        target = columns[plan.target]
        weights = np.ones(len(target.values))
        if plan.weight is not None:
            weights = as_floats(columns[plan.weight]).values
            self.valid_weights &= bool((np.isfinite(weights) & (weights > 0)).all())
        if target.kind.ordered:
            self.largest_target = max(self.largest_target, float(np.abs(as_floats(target).values).max()))
        self.labels.add(target, weights)
        self.weight += float(weights.sum())

    def merged(self, other: Survey) -> Survey:
        for name, categories in self.categories.items():
            categories.merge(other.categories[name])
        for name, numbers in self.numbers.items():
            numbers.merge(other.numbers[name])
        self.labels.merge(other.labels)
        self.sizes |= other.sizes
        self.weight += other.weight
        self.largest_target = max(self.largest_target, other.largest_target)
        self.valid_weights &= other.valid_weights
        return self


def first_rows(sizes: Mapping[int, int]) -> dict[int, int]:
    """The number of each partition's first row."""
    parts = sorted(sizes)
    return dict(zip(parts, accumulate((sizes[part] for part in parts), initial=0), strict=False))


def numbered_columns(batches: Iterator[Any], names: list[str], first: int) -> Iterator[tuple[Ints, dict[str, Column]]]:
    """A partition a run at a time: the numbers of its rows, and its columns."""
    for table in in_runs(batches, CELLS_PER_RUN):
        grid = arrow_grid(ORIGIN, table.rename_columns(names), range(table.num_rows))
        yield np.arange(first, first + len(grid)), {name: given_column(grid, name) for name in grid.columns}
        first += len(grid)


def survey_of(frame: Any, plan: ColumnPlan) -> Survey:
    sizes = dict(map(tuple, frame.groupBy(functions.spark_partition_id()).count().collect()))
    if not sizes:
        and_weight = " and a weight" if plan.weight else ""
        raise Error(f"{ORIGIN} has no rows with a value of {plan.target!r}{and_weight}")
    starts = first_rows(sizes)
    # Sampling by a row's number gives the same bins however the rows are partitioned.
    rows_per_sample = math.ceil(sum(sizes.values()) / SAMPLED_ROWS)

    def work(part: int, batches: Iterator[Any]) -> Survey:
        survey = Survey.empty(plan)
        for rows, columns in numbered_columns(batches, plan.names, starts.get(part, 0)):
            is_sampled = fold_of(rows, rows_per_sample, _SAMPLING_SEED) == 0
            survey.add(columns, plan, np.flatnonzero(is_sampled))
            survey.sizes[part] = survey.sizes.get(part, 0) + len(rows)
        return survey

    return summarised(frame, max(sizes) + 1, work, Survey.merged)
