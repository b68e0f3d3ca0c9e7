"""A table as the learners take it: the task settled, the classes numbered and the weights combined."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.errors import Error, did_you_mean
from tree2rules.learners.options import GrowOptions, is_within
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.model.rules import Meta
from tree2rules.model.values import EXACT_INTEGERS, Kind, Value, value_at
from tree2rules.option_names import option, option_name
from tree2rules.printing.literals import plain_text
from tree2rules.tables.coding import by_appearance, is_missing, is_whole
from tree2rules.tables.columns import MAX_ROWS, Column, Table

MAX_CLASSES = 2_000
MOST_WHOLE_NUMBER_CLASSES = 20
# The standard error of a squared error takes fourth powers, which overflow for larger targets.
_LARGEST_TARGET = 1e70
# Sums of weights cannot hold one that is this much smaller than the largest.
_NEGLIGIBLE = 1e-15
# How many of a weight's 53 significant bits are kept.
_WEIGHT_BITS = 40
_LARGEST_SAMPLE_WEIGHT = 1e200
_LARGEST_CLASS_WEIGHT = 1e100
# The first rows usually show that a target is an amount, which saves sorting all of it.
_ROWS_OF_FIRST_LOOK = 100
_CLASSIFIERS_ONLY = ("id3", "c45")
_NO_WEIGHT = "every weight is zero, so there is nothing to learn from"


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows to learn from.

    For classification `y` holds indexes into `classes`. For regression `classes` is empty, and `y` holds the numbers.
    """

    features: tuple[Column, ...]
    target: str
    y: NDArray[Any]
    classes: tuple[Value, ...]
    weights: Floats | None = None
    """Each row's sample weight times its class's weight. None if every row counts once."""
    class_factors: Floats | None = None
    """Each class's weight, which `weights` already includes."""
    always_used: tuple[str, ...] = ()
    """The columns to learn from even if they seem to hold only noise."""
    values: Floats | None = None
    """What each row is worth, such as its amount of money."""
    chances: Floats | None = None
    """Of two classes, the probability that a black box gives the second in each row. Risk rules imitate that."""
    roles: Meta = ()
    """The columns that the caller kept from being features, as META lines record them."""
    source_rows: NDArray[Any] | None = None
    """Each row's number in the table that was read, if any were dropped or repeated."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def regression(self) -> bool:
        return not self.classes

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def data_weights(self) -> Floats:
        """How much of the data each row stands for. Class weights move decisions, but not evidence."""
        if self.class_factors is None:
            return self.row_weights
        return self.row_weights / self.class_factors[self.y]

    @cached_property
    def n_categories(self) -> NDArray[np.int64]:
        """For each feature how many categories it has, or 0 if it is ordered."""
        return np.array([len(column.categories or ()) for column in self.features], dtype=np.int64)

    @cached_property
    def matrix(self) -> Floats:
        """One row per feature, with categories as their codes and every missing value as NaN."""
        matrix = np.empty((len(self.features), len(self)))
        for row, column in zip(matrix, self.features, strict=True):
            row[:] = column.values
            if column.categories is not None:
                row[is_missing(column)] = np.nan
        return matrix

    def rows(self, chosen: NDArray[Any]) -> TrainingSet:
        """The training set of only these rows, given as a mask or by number."""
        features = tuple(replace(column, values=column.values[chosen]) for column in self.features)
        weights = None if self.weights is None else self.weights[chosen]
        source_rows = (np.arange(len(self)) if self.source_rows is None else self.source_rows)[chosen]
        values = None if self.values is None else self.values[chosen]
        chances = None if self.chances is None else self.chances[chosen]
        by_row: dict[str, Any] = {"weights": weights, "values": values, "chances": chances, "source_rows": source_rows}
        return replace(self, features=features, y=self.y[chosen], **by_row)

    def chances_of(self, label: int) -> Floats:
        """Of two classes, how much each row is of this one: 0 or 1, unless a black box has given `chances`."""
        if self.chances is None:
            return (self.y == label).astype(float)
        return self.chances if label else 1 - self.chances

    def positive_class(self, label: Any) -> int:
        return positive_index(self.classes, np.bincount(self.y, self.data_weights, 2) if self.classes else (), label)


def build_training_set(table: Table, options: GrowOptions, sample_weight: Any = None) -> TrainingSet:
    """Check that the table can be learned from, choose the task, and weigh the rows. Rows of no weight are dropped."""
    if len(table) > MAX_ROWS:
        raise Error(f"one machine learns from at most {MAX_ROWS:,} rows; take a sample, or use Spark")
    for column in table.features:
        _require_float_categories(column)
    target = table.target
    if target.categories is None and not np.isfinite(target.values).all():
        raise Error(f"the target {target.name!r} holds an infinity, which no rule can conclude")
    if is_regression(target, options):
        _require_regression_possible(target, options)
        training = TrainingSet(table.features, target.name, _amounts(target), classes=())
    else:
        labels, classes = _classes(target)
        training = TrainingSet(table.features, target.name, labels.astype(np.int32), classes)
    training = replace(
        training,
        always_used=table.always_used,
        values=table.values,
        roles=table.roles,
        source_rows=table.kept_rows,
    )
    return _weighted(training, _sample_weights(table, sample_weight), options)


def is_regression(target: Column, options: GrowOptions) -> bool:
    """Whether regression was asked for or, if no task was, whether the target's numbers look like amounts."""
    if options.task is not None:
        return options.task == "regression"
    if options.algorithm in _CLASSIFIERS_ONLY:
        return False
    if target.kind is not Kind.NUMBER or target.categories is not None:
        return False
    return not few_whole_numbers(target.values)


def few_whole_numbers(values: Floats) -> bool:
    """Whether the numbers look like the labels of classes."""
    for part in (values[:_ROWS_OF_FIRST_LOOK], values):
        if not is_whole(part) or len(np.unique(part)) > MOST_WHOLE_NUMBER_CLASSES:
            return False
    return True


def _require_regression_possible(target: Column, options: GrowOptions) -> None:
    if target.kind is not Kind.NUMBER:
        raise Error(f"regression needs a target of numbers, and {target.name!r} is {target.kind.value}")
    if options.algorithm in _CLASSIFIERS_ONLY:
        raise Error(f"{options.algorithm} learns classes only; use {option('algorithm', 'cart')} for regression")
    if options.criterion is not None:
        raise Error(f"{option_name('criterion')} is for classification, and this is regression")


def _require_float_categories(column: Column) -> None:
    """Rules compare numbers as float64, so one that it cannot tell from its neighbours cannot be a category."""
    if column.kind is not Kind.NUMBER or column.categories is None:
        return
    for value in column.categories:
        if isinstance(value, int | float) and abs(value) >= EXACT_INTEGERS:
            raise Error(f"{column.name!r} holds {value}, which a rule cannot test as a number; make the column text")


def _amounts(target: Column) -> Floats:
    """Each row's number to predict."""
    amounts = target.values
    if target.categories is not None:
        amounts = np.array(target.categories, dtype=float)[target.values]
    if np.abs(amounts).max() > _LARGEST_TARGET:
        raise Error(f"the target {target.name!r} holds numbers beyond {_LARGEST_TARGET:g}; rescale it")
    return np.array(amounts, dtype=np.float64)


def _classes(target: Column) -> tuple[NDArray[Any], tuple[Value, ...]]:
    """Each row's class, and the classes in order of first appearance."""
    if target.categories is not None:
        labels = target.values
        classes = target.categories
    else:
        # Adding 0.0 turns -0.0 into 0.0, so that they are one class.
        labels, numbers = by_appearance(target.values + 0.0, ~is_missing(target))
        classes = tuple(_class_of(number, target) for number in numbers)
    require_few_classes(target.name, len(classes))
    return labels, classes


def _class_of(number: float, target: Column) -> Value:
    """The value that a column of numbers or dates stores as this float."""
    if target.kind is Kind.DATE:
        return value_at(number, Kind.DATE)
    return int(number) if target.integers else float(number)


def require_few_classes(target: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise Error(
            f"the target {target!r} has {count:,} classes, and the limit is {MAX_CLASSES:,}; "
            f"choose another with {option('target')}, or use {option('task', 'regression')} for amounts"
        )


def _sample_weights(table: Table, sample_weight: Any) -> Floats | None:
    """Each row's weight, from the caller's numbers or else from the table's weight column. None if there is neither."""
    if sample_weight is None:
        return None if table.weights is None else _without_unit(table.weights)
    weights = _one_for_each_row(table, sample_weight)
    is_valid = (weights >= 0) & (weights <= _LARGEST_SAMPLE_WEIGHT)
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise Error(f"a weight must be a number from 0 to 1e200, and row {row + 1} has {weights[row]}")
    # As in scikit-learn, whole weights count as repeated rows.
    if is_whole(weights) and weights.max() <= EXACT_INTEGERS:
        return weights
    return _without_unit(weights)


def _one_for_each_row(table: Table, sample_weight: Any) -> Floats:
    """The caller's weights, less those of the rows that were dropped when the table was read."""
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except TypeError, ValueError:
        raise Error("sample_weight must hold numbers") from None
    if table.kept_rows is None:
        needed = len(table)
        fits = weights.shape == (needed,)
    else:
        # Rows may have been dropped after the last one that was kept, so there may be more weights.
        needed = int(table.kept_rows[-1]) + 1
        fits = weights.ndim == 1 and len(weights) >= needed
    if not fits:
        raise Error(f"sample_weight needs one number for each of the {needed:,} rows, and its shape is {weights.shape}")
    return weights if table.kept_rows is None else weights[table.kept_rows]


def _without_unit(weights: Floats) -> Floats:
    """The weights scaled to average 1, since minimum sizes and pruning count in rows."""
    # The last bits differ between cents and dollars, and could break a tie.
    mantissas, exponents = np.frexp(weights / weights.max())
    kept_bits = np.rint(mantissas * 2.0**_WEIGHT_BITS)
    weights = np.ldexp(kept_bits, exponents - _WEIGHT_BITS)
    weights[weights < _NEGLIGIBLE] = 0.0
    return np.asarray(weights / weights[weights > 0].mean())


def class_weights(classes: Sequence[Value], totals: Floats, asked: str | Mapping[Any, float]) -> Floats:
    """The factor by which each class's rows are weighted, scaled so that the total weight stays as it is.

    `totals` has each class's total sample weight. `asked` is "balanced", or a weight for some of the classes.
    """
    if not classes:
        raise Error(f"{option_name('class_weight')} is for classification, and this is regression")
    if isinstance(asked, str):
        return _balanced_factors(totals)
    factors = _named_factors(classes, asked)
    if not (factors * totals).any():
        raise Error(_NO_WEIGHT)
    factors /= factors.max()
    factors[factors < _NEGLIGIBLE] = 0.0
    total_before = totals[factors > 0].sum()
    total_after = (factors * totals).sum()
    return np.asarray(factors * total_before / total_after)


def _balanced_factors(totals: Floats) -> Floats:
    """The factors that give every class that has rows the same total weight."""
    n_present = np.count_nonzero(totals)
    divisors = np.where(totals > 0, totals, 1)
    return np.asarray(totals.sum() / (n_present * divisors))


def _named_factors(classes: Sequence[Value], asked: Mapping[Any, float]) -> Floats:
    """The weight asked for each class, or 1."""
    factors = np.ones(len(classes))
    for label, weight in asked.items():
        index = class_index(classes, label, "class_weight")
        if not is_within(weight, 0, _LARGEST_CLASS_WEIGHT):
            raise Error(f"the weight of {label!r} must be a number, from 0 to 1e100, not {weight!r}")
        factors[index] = weight
    return factors


def positive_index(classes: Sequence[Value], totals: Sequence[float] | NDArray[Any], label: Any) -> int:
    """Of two classes with these total weights, the one with this label or, for None, the rarer."""
    if len(classes) != 2:
        raise Error(f"{option_name('positive')} picks one of two classes, and the target has {len(classes) or 'none'}")
    if label is not None:
        return class_index(classes, label, "positive")
    # On a tie the order of the rows must not decide, and the later label is "yes", true or 1.
    return min(range(2), key=lambda at: (totals[at], plain_text(classes[at]) < plain_text(classes[1 - at])))


def class_index(classes: Sequence[Value], label: Any, keyword: str) -> int:
    """A class can be named by its value or by its text."""
    index_of: dict[Any, int] = {}
    for index, value in enumerate(classes):
        index_of[plain_text(value)] = index
        index_of[value] = index
    if not isinstance(label, Hashable) or label not in index_of:
        hint = did_you_mean(str(label), map(plain_text, classes))
        raise Error(f"{option_name(keyword)} names {label!r}, which is not a class{hint}")
    return index_of[label]


def _weighted(training: TrainingSet, weights: Floats | None, options: GrowOptions) -> TrainingSet:
    """The training set with these sample weights times the class weights, and without the rows that then weigh 0."""
    if weights is not None and not weights.any():
        raise Error(_NO_WEIGHT)
    if options.class_weight is not None:
        totals = np.empty(0) if training.regression else np.bincount(training.y, weights)
        factors = class_weights(training.classes, totals.astype(np.float64), options.class_weight)
        training = replace(training, class_factors=factors)
        row_factors = factors[training.y]
        weights = row_factors if weights is None else row_factors * weights
    if weights is None:
        return training
    weighted = replace(training, weights=np.array(weights, dtype=np.float64))
    return weighted if weights.all() else weighted.rows(weights > 0)
