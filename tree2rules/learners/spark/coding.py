"""From the survey, a small whole number for every cell: its category, or the bin that its value lies in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.learners.information import equal_frequency_cuts
from tree2rules.learners.options import GrowOptions
from tree2rules.learners.spark.survey import CategoryTally, ColumnPlan, NumberTally, Survey
from tree2rules.learners.training_set import build_training_set, class_weights
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.model.values import Kind, Value, position
from tree2rules.option_names import option
from tree2rules.tables.coding import as_categories, per_row
from tree2rules.tables.columns import Column, Table
from tree2rules.tables.formats.spark import ORIGIN, Schema
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.tidying.identifiers import why_useless
from tree2rules.tables.tidying.spellings import merge_spellings

_STAND_IN_ROWS = 1_000_000
# From here on, a float cannot hold every whole number.
_INEXACT_FROM = 2**53


@dataclass(frozen=True, eq=False)
class Scale:
    """A column's categories or, with `edges`, the largest value of each bin but the last.

    Codes count from 0, and that of a missing value is `size`.
    """

    name: str
    kind: Kind
    categories: tuple[Value, ...] | None = None
    also: tuple[tuple[Value, Value], ...] = ()
    edges: Floats | None = None
    whole: bool = False

    @property
    def size(self) -> int:
        return len(self.categories or ()) if self.edges is None else len(self.edges) + 1

    def category_codes(self, column: Column) -> NDArray[Any]:
        """Negative for a value that the survey did not meet."""
        column = as_categories(column)
        codes = {value: code for code, value in enumerate(self.categories or ())}
        codes |= {spelling: codes[value] for spelling, value in self.also}
        found = np.array([codes.get(value, -1) for value in column.categories or ()], np.int32)
        return per_row(found, column.values, self.size)


@dataclass(frozen=True, eq=False)
class Coding:
    """A row's weight is its weight column times its class's entry in `factors`, which has one for regression."""

    features: tuple[Scale, ...]
    target: Scale
    plan: ColumnPlan
    factors: Floats | None
    class_factors: Floats
    """The part of `factors` that class weights give."""
    always_used: tuple[str, ...]
    """The columns that are to be used even if they look useless."""

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.categories or ()


def coding_of(
    survey: Survey,
    plan: ColumnPlan,
    schema: Schema,
    categorical: set[str],
    tidying: ReadOptions,
    options: GrowOptions,
) -> Coding:
    if not survey.valid_weights:
        raise Error(f"{ORIGIN}, column {plan.weight!r}: a weight must be a finite number, zero or more")
    scales = []
    for name, has_categories in plan.features.items():
        optional = name not in categorical and name not in tidying.use
        if has_categories:
            scales.append(_category_scale(name, schema.kind(name), survey.categories[name], tidying, optional))
        else:
            scales.append(_number_scale(name, schema.kind(name), survey.numbers[name], optional))
    target = _target_scale(plan.target, schema, survey, plan.target in categorical, tidying, options)
    class_factors = _class_factors(target, survey, options)
    factors = None
    if plan.weight is not None or options.class_weight is not None:
        # As on one machine, sample weights are scaled to a mean of 1.
        factors = class_factors * sum(survey.sizes.values()) / survey.weight
    features = tuple(scale for scale in scales if scale is not None)
    return Coding(features, target, plan, factors, class_factors, tidying.use)


def _repeated(values: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """A stand-in for a column, so that it is judged by the code that judges one in memory."""
    rows_per_copy = math.ceil(max(rows.sum(), 1) / _STAND_IN_ROWS)
    return np.repeat(values, np.ceil(rows / rows_per_copy).astype(np.int64))


def _category_column(name: str, kind: Kind, rows: Mapping[Value, int]) -> Column:
    values = tuple(rows)
    if any(isinstance(value, float) for value in values):
        # A run of rows that held only whole numbers gave integers.
        values = tuple(map(position, values))
    codes = _repeated(np.arange(len(rows), dtype=np.int32), np.array(list(rows.values()), np.int64))
    return Column(name, kind, codes, values)


def _tidied(column: Column, tidying: ReadOptions) -> Column:
    return merge_spellings(column, tidying, from_file=False)[0] if column.kind is Kind.TEXT else column


def _category_scale(name: str, kind: Kind, tally: CategoryTally, tidying: ReadOptions, optional: bool) -> Scale | None:
    if len(tally.rows) > tally.limit:
        raise Error(
            f"{ORIGIN}: {name!r} has more than {tally.limit:,} categories; leave it out with {option('ignore')}"
        )
    column = _category_column(name, kind, tally.rows)
    if not tally.rows or (optional and why_useless(column, saved_index=False)):
        return None
    column = _tidied(column, tidying)
    return Scale(name, kind, column.categories, column.also)


def _number_scale(name: str, kind: Kind, tally: NumberTally, optional: bool) -> Scale | None:
    values, rows = tally.sampled()
    if not len(tally.distinct):
        return None
    if optional and why_useless(Column(name, kind, _repeated(values, rows)), saved_index=False):
        return None
    if len(tally.distinct) <= tally.limit:
        return Scale(name, kind, edges=tally.distinct[:-1], whole=tally.whole)
    # A very common value needs one bin, and leaves the others to the rest.
    capped = np.minimum(rows, rows.sum() / tally.limit)
    cuts = np.array(equal_frequency_cuts(capped[:, None], tally.limit), np.int64)
    return Scale(name, kind, edges=values[cuts - 1], whole=tally.whole)


def _target_scale(
    name: str, schema: Schema, survey: Survey, categorical: bool, tidying: ReadOptions, options: GrowOptions
) -> Scale:
    kind = schema.kind(name)
    rows = survey.labels.rows
    column = _tidied(_category_column(name, kind, rows), tidying)
    fits_floats = survey.largest_target < _INEXACT_FROM or not schema.holds_integers(name)
    if kind.ordered and not categorical and fits_floats:
        values = np.array([position(value) for value in rows])
        column = Column(name, kind, values, integers=schema.holds_integers(name))
    classes = build_training_set(Table((), column), replace(options, class_weight=None)).classes
    if not classes:
        # The tally stops early, so the largest target has not been checked yet.
        largest = Column(name, kind, np.array([survey.largest_target]))
        build_training_set(Table((), largest), GrowOptions(task="regression"))
    return Scale(name, kind, classes or None, column.also)


def _class_factors(target: Scale, survey: Survey, options: GrowOptions) -> Floats:
    if options.class_weight is None:
        return np.ones(target.size or 1)
    totals = np.empty(0)
    if target.categories is not None:
        values = tuple(survey.labels.rows)
        codes = target.category_codes(Column(target.name, target.kind, np.arange(len(values)), values))
        totals = np.bincount(codes, [survey.labels.weights[value] for value in values]).astype(float)
    return class_weights(target.categories or (), totals, options.class_weight)
