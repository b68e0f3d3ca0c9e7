"""Columns that a learner sees in another form: ordered categories as ranks, and very many categories as groups."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.folds import fold_of
from tree2rules.learners.grouping import Grouping, TargetSums, is_many_valued, is_telling, must_be_tested, surprise
from tree2rules.learners.training_set import TrainingSet
from tree2rules.model.declarations import Input
from tree2rules.model.values import Kind, Value, ValueSet, none_of, one_of
from tree2rules.option_names import option
from tree2rules.tables.coding import category_counts, is_missing, per_row
from tree2rules.tables.columns import Column

N_FOLDS = 10
# How many halves of the table are searched for an effect that the whole table does not show.
_MOST_HALVES = 100
_OTHER = "(other)"

RowMask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Ranks:
    """Stands in for an ordered categorical, so that every split keeps its order."""

    real: Column

    @property
    def _levels(self) -> tuple[Value, ...]:
        return self.real.order or ()

    def column(self, real: Column) -> Column:
        """The column with each category replaced by its rank."""
        rank_of = {level: float(rank) for rank, level in enumerate(self._levels)}
        ranks = np.array([rank_of[value] for value in real.categories or ()])
        return Column(real.name, Kind.NUMBER, per_row(ranks, real.values, np.nan), order=real.order)

    def real_input(self, stand_in: Input) -> Input:
        """The declaration of the real column, given that of its ranks."""
        default = self._levels[stand_in.default] if isinstance(stand_in.default, int) else None
        real = self.real
        return Input(real.name, real.kind, self._levels, (), default, stand_in.required, real.missing_codes)

    def real_values(self, ranks: ValueSet) -> ValueSet:
        """The categories that have these ranks."""
        levels = (level for rank, level in enumerate(self._levels) if rank in ranks)
        return one_of(levels, self.real.kind).with_missing(ranks.missing)


@dataclass(frozen=True, eq=False)
class Groups:
    """Stands in for a column of very many categories.

    Its input declares no list of values, so the rules name only the values that they test.
    """

    real: Column
    grouping: Grouping
    required: bool

    def column(self, real: Column, folds: NDArray[np.int64] | None = None) -> Column:
        """The column with each category replaced by its group. Given each row's fold, the other folds choose it."""
        groups = self.grouping.groups[real.values] if folds is None else self.grouping.by_fold[folds, real.values]
        return Column(real.name, Kind.NUMBER, groups.astype(np.int32), categories=tuple(range(len(self.grouping))))

    def real_input(self, _: Input) -> Input:
        """The declaration of the real column."""
        real = self.real
        return Input(real.name, real.kind, None, (), self._default, self.required, real.missing_codes)

    @property
    def _categories(self) -> tuple[Value, ...]:
        return self.real.categories or ()

    @property
    def is_left_out(self) -> bool:
        """Whether all categories are in one group, so that no rule can test the column."""
        return len(self.grouping) == 1

    @cached_property
    def _default(self) -> Value | None:
        """A text that stands for no real value, so that a missing one marks its row if training had none."""
        if self.real.kind is not Kind.TEXT or self.required:
            return None
        if is_missing(self.real).any() or _OTHER in self._categories:
            return None
        return _OTHER

    def real_values(self, groups: ValueSet) -> ValueSet:
        """The values in these groups. Values that training did not have are in the missing value's group."""
        *category_groups, missing_group = self.grouping.groups.tolist()
        takes_the_rest = missing_group in groups
        # A set that takes the rest is written as the values that it leaves out.
        listed = {
            value
            for value, group in zip(self._categories, category_groups, strict=True)
            if (group in groups) != takes_the_rest
        }
        listed |= {spelling for spelling, value in self.real.also if value in listed}
        if not takes_the_rest:
            return one_of(listed, self.real.kind)
        can_be_missing = not self.required and self._default is None
        return none_of(listed, self.real.kind).with_missing(can_be_missing)

    @property
    def note(self) -> str:
        """What the user is told about the column."""
        name = self.real.name
        values = f"{len(self._categories):,} values"
        if self.is_left_out:
            reason = f"its {values} do not predict rows that were held out"
            return f"left out {name!r}: {reason}; {option('use')} keeps a column in"
        return f"{name!r}: its {values} are learned from as {len(self.grouping)} groups"


StandIn = Ranks | Groups


@dataclass(frozen=True)
class StandIns:
    """The stand-ins of a table's columns, and the way back from them to the real inputs and values."""

    by_name: Mapping[str, StandIn]
    seed: int = 0

    @classmethod
    def of(cls, training: TrainingSet, seed: int, strict: bool) -> StandIns:
        """Find the columns that need a stand-in. With `strict`, a grouped one that is never missing is required."""
        by_name: dict[str, StandIn] = {}
        for column in training.features:
            if column.order is not None:
                by_name[column.name] = Ranks(column)
                continue
            grouping = _grouping(column, training, seed)
            if grouping is not None:
                by_name[column.name] = Groups(column, grouping, required=strict and not is_missing(column).any())
        return cls(by_name, seed)

    @property
    def has_groups(self) -> bool:
        """Whether any column is learned from in groups."""
        return any(isinstance(stand_in, Groups) and not stand_in.is_left_out for stand_in in self.by_name.values())

    def is_left_out(self, name: str) -> bool:
        stand_in = self.by_name.get(name)
        return isinstance(stand_in, Groups) and stand_in.is_left_out

    def notes(self) -> list[str]:
        return [stand_in.note for stand_in in self.by_name.values() if isinstance(stand_in, Groups)]

    def applied(self, training: TrainingSet, cross_fitted: bool = False) -> TrainingSet:
        """The rows with the stand-ins in place of their columns.

        A learner should see its training rows `cross_fitted`: each in the group that the other folds give its category.
        Otherwise a row is in the group that the rules will put it in.
        """
        if not self.by_name:
            return training
        folds = fold_of(np.arange(len(training)), N_FOLDS, self.seed) if cross_fitted else None
        features = []
        for column in training.features:
            match self.by_name.get(column.name):
                case Groups() as groups:
                    column = groups.column(column, folds)
                case Ranks() as ranks:
                    column = ranks.column(column)
            features.append(column)
        return replace(training, features=tuple(features))

    def learned_from(self, training: TrainingSet) -> TrainingSet:
        """The cross-fitted rows, without the columns that are left out."""
        training = self.applied(training, cross_fitted=True)
        return replace(training, features=tuple(c for c in training.features if not self.is_left_out(c.name)))

    def real_input(self, declared: Input) -> Input:
        """The declaration that the rules get, given that of the column that the learner saw."""
        stand_in = self.by_name.get(declared.name)
        return declared if stand_in is None else stand_in.real_input(declared)

    def real_values(self, name: str, values: ValueSet) -> ValueSet:
        """The values that the rules test, given those that the learner tested."""
        stand_in = self.by_name.get(name)
        return values if stand_in is None else stand_in.real_values(values)


def _grouping(column: Column, training: TrainingSet, seed: int) -> Grouping | None:
    """The groups of a column's categories: a single one to leave it out, or None to learn from it as it is."""
    n_categories = len(column.categories or ())
    if not must_be_tested(n_categories):
        return None
    telling = _telling_rows(column, training)
    if telling is None:
        return None if column.name in training.always_used else Grouping.single(n_categories, N_FOLDS)
    if not is_many_valued(n_categories, len(training)):
        return None
    row_folds = fold_of(np.arange(len(training)), N_FOLDS, seed)
    whole = _target_sums(column, training, telling)
    folds = [_target_sums(column, training, telling & (row_folds == fold)) for fold in range(N_FOLDS)]
    n_missing = np.count_nonzero(is_missing(column))
    rows = np.append(category_counts(column.values, n_categories), n_missing)
    return Grouping.of(whole, folds, rows.astype(float))


def _telling_rows(column: Column, training: TrainingSet) -> RowMask | None:
    """All rows, if the column predicts the target. Failing that, a part of the table in which it does, if any."""
    all_rows = np.ones(len(training), np.bool_)
    if is_telling(surprise(_target_sums(column, training, all_rows))):
        return all_rows
    halves = list(islice(_halves(training), _MOST_HALVES))
    if not halves:
        return None
    surprises = [surprise(_target_sums(column, training, half)) for half in halves]
    if not is_telling(max(surprises), n_tries=len(halves)):
        return None
    return halves[int(np.argmax(surprises))]


def _halves(training: TrainingSet) -> Iterator[RowMask]:
    """The two sides of each column's median or commonest category. Opposite effects in them cancel in the whole."""
    for column in training.features:
        side = _one_side(column)
        if side is not None:
            yield side
            yield ~side


def _one_side(column: Column) -> RowMask | None:
    """The rows above the column's median, or in its commonest category. None if it is empty or many-valued."""
    values = column.values
    side: RowMask
    if column.categories is None:
        if is_missing(column).all():
            return None
        median = np.nanquantile(values, 0.5, method="lower")
        has_values_above = median < np.nanmax(values)
        side = values > median if has_values_above else values == median
        return side
    n_categories = len(column.categories)
    if n_categories == 0 or is_many_valued(n_categories, len(values)):
        return None
    side = values == category_counts(values, n_categories).argmax()
    return side


def _target_sums(column: Column, training: TrainingSet, rows: RowMask) -> TargetSums:
    """Sum the target of these rows by the column's category."""
    size = len(column.categories or ()) + 1
    # The code of a missing value, -1, goes last.
    codes = column.values[rows].astype(np.int64) % size
    y = training.y[rows]
    if training.regression:
        centred = y - training.y.mean()
        n_rows = np.bincount(codes, minlength=size).astype(float)
        sums = np.bincount(codes, centred, minlength=size).astype(float)
        squares = np.bincount(codes, centred * centred, minlength=size).astype(float)
        return TargetSums(n_rows, sums[:, None], squares)
    # Sums with one column would be taken for regression.
    n_classes = max(len(training.classes), 2)
    cells = codes * n_classes + y
    class_counts = np.bincount(cells, minlength=size * n_classes).reshape(size, n_classes)
    return TargetSums.of_classes(class_counts.astype(float))
