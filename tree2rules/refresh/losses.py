"""What each row costs, given a number that stands for one fact's value, and how surely a change lowers that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tree2rules.learners.lists.finalize import plain_mean
from tree2rules.learners.ranking import Levels
from tree2rules.learners.risk.calibration import rounded_risk
from tree2rules.learners.risk.logistic import fitted, logit, row_losses, sigmoid
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.values import Value, position
from tree2rules.tables.arrays import Mask
from tree2rules.tables.coding import as_categories, as_floats, per_row
from tree2rules.tables.columns import Column

_QUANTILES_TO_TRY = (0.02, 0.25, 0.75, 0.98)
_ODDS_TO_TRY = (-1.5, 1.0, 2.5)
_NO_RIDGE = 1e-3
_TINY = 1e-300


class Loss(ABC):
    """NaN stands for no value."""

    figure: str
    """What `score` gives."""

    def number(self, value: Value) -> float:
        return position(value)

    def value(self, number: float) -> Value:
        return number

    @abstractmethod
    def of(self, numbers: Floats) -> Floats:
        """Each row's loss, with its weight."""

    @abstractmethod
    def score(self, numbers: Floats) -> float:
        """The figure that users know. Higher is better."""

    def to_try(self) -> Sequence[float]:
        """What a new rule might conclude."""
        return ()

    def best_for(self, rows: Ints) -> Sequence[float]:
        """Conclusions among which is the best for these rows."""
        return self.to_try()

    def evidence(self, helped: Any, hurt: Any, squares: Any) -> Any:
        """In nats, that a change does more good than harm. It takes the sums of gains, losses and squares.

        This is the likelihood ratio of McNemar's test, with Kish's count of rows where they differ in size.
        """
        moved = np.maximum(helped + hurt, _TINY)
        share = np.clip(helped / moved, 0.5, 1 - 1e-12)
        divergence = math.log(2) + share * np.log(share) + (1 - share) * np.log1p(-share)
        return (helped + hurt) ** 2 / np.maximum(squares, _TINY) * divergence

    def evidence_of(self, gains: Floats) -> float:
        return float(self.evidence(gains[gains > 0].sum(), -gains[gains < 0].sum(), gains @ gains))


class Labelled(Loss):
    """A number is an index into `labels`. A rule may conclude those that are `allowed`."""

    def __init__(self, labels: Sequence[Value], allowed: Sequence[Value]) -> None:
        self.labels = labels
        self._allowed = allowed

    def number(self, value: Value) -> float:
        return float(self.labels.index(value)) if value in self.labels else math.nan

    def value(self, number: float) -> Value:
        return self.labels[int(number)]

    def to_try(self) -> Sequence[float]:
        return list(map(self.number, self._allowed))


class Errors(Labelled):
    def __init__(self, training: TrainingSet, concluded: Sequence[Value], allowed: Sequence[Value] | None) -> None:
        labels = list(dict.fromkeys([*training.classes, *concluded]))
        super().__init__(labels, [label for label in training.classes if allowed is None or label in allowed])
        self._y = training.y
        self._weights = training.row_weights
        self.figure = "accuracy" if training.class_factors is None else "weighted accuracy"

    def of(self, numbers: Floats) -> Floats:
        return self._weights * (numbers != self._y)

    def score(self, numbers: Floats) -> float:
        return float(1 - self.of(numbers).sum() / self._weights.sum())

    def best_for(self, rows: Ints) -> Sequence[float]:
        weights = np.bincount(self._y[rows], self._weights[rows], len(self.labels))
        return sorted(self.to_try(), key=lambda number: -weights[int(number)])[:1]


class SquaredErrors(Loss):
    figure = "R²"

    def __init__(self, training: TrainingSet, is_whole: bool, allowed: Sequence[Value] | None) -> None:
        self._allowed = allowed
        self._y = training.y
        self._weights = training.row_weights
        self._is_whole = is_whole
        self._deviations = (self._y - np.average(self._y, weights=self._weights)) ** 2
        self._variance = float(np.average(self._deviations, weights=self._weights))

    def value(self, number: float) -> Value:
        if self._allowed:
            return min(self._allowed, key=lambda value: abs(position(value) - number))
        if self._is_whole:
            return round(number)
        return plain_mean(number, math.sqrt(self._variance)) if self._variance else number

    def of(self, numbers: Floats) -> Floats:
        # No answer is worse than the mean.
        return self._weights * np.where(np.isnan(numbers), self._deviations + self._variance, (numbers - self._y) ** 2)

    def score(self, numbers: Floats) -> float:
        return float(1 - self.of(numbers).sum() / (self._weights.sum() * self._variance or 1.0))

    def to_try(self) -> Sequence[float]:
        return np.quantile(self._y, _QUANTILES_TO_TRY).tolist()

    def best_for(self, rows: Ints) -> Sequence[float]:
        return [position(self.value(float(np.average(self._y[rows], weights=self._weights[rows]))))]


class LogLoss(Loss):
    """A number is the log odds of a band's risk, or a sum of points. Risks are recounted, so their level is free."""

    figure = "AUC"

    def __init__(self, training: TrainingSet, positive: Value) -> None:
        self._y = training.chances_of(training.classes.index(positive))
        weights = training.data_weights
        # Scaled to Kish's count of rows, a weighted log likelihood is about as sure as a plain one.
        self._weights = weights * weights.sum() / (weights @ weights)
        self._base_odds = self._odds_of(np.arange(len(training)))
        self._offsets: Any = 0.0
        self.slope = 1.0

    def _odds_of(self, rows: Ints) -> float:
        weights = self._weights[rows]
        return float(logit((weights @ self._y[rows] + 0.5) / (weights.sum() + 1)))

    def fit_level(self, odds: Floats) -> None:
        """Shift all log odds alike, to the rate in these rows."""
        self._offsets = level_shift(np.nan_to_num(odds, nan=self._base_odds), self._y, self._weights)

    def fit_line(self, points: Floats, locked: Sequence[Mask]) -> None:
        """The rows of each `locked` rule get a term of their own, so that nothing is gained by working around it."""
        points = np.nan_to_num(points)
        centre, spread = points.mean(), float(points.std()) or 1.0
        design = np.array([np.ones(len(points)), (points - centre) / spread, *locked])
        start = np.append(self._base_odds, np.zeros(len(design) - 1))
        coefficients = fitted(design, self._y, self._weights, start, _NO_RIDGE)
        self.slope = float(coefficients[1] / spread)
        self._offsets = coefficients @ design - self.slope * points

    def number(self, value: Value) -> float:
        return float(logit(value))

    def value(self, number: float) -> Value:
        return rounded_risk(float(sigmoid(number)), 2)

    def of(self, numbers: Floats) -> Floats:
        odds = np.nan_to_num(self._offsets + self.slope * numbers, nan=self._base_odds)
        return self._weights * row_losses(odds, self._y)

    def score(self, numbers: Floats) -> float:
        return Levels.of(np.nan_to_num(numbers, nan=-np.inf), self._y, self._weights).auc

    def to_try(self) -> Sequence[float]:
        return [self._base_odds - self._offsets + step for step in _ODDS_TO_TRY]

    def best_for(self, rows: Ints) -> Sequence[float]:
        return [self._odds_of(rows) - self._offsets]

    def evidence(self, helped: Any, hurt: Any, squares: Any) -> Any:
        return np.maximum(helped - hurt, 0.0)


def level_shift(odds: Floats, y: Floats, weights: Floats) -> float:
    """What to add to all log odds, so that the risks add up to the cases. The rows are first summed by their odds."""
    levels = Levels.of(odds, y, weights)
    low, high = -40.0, 40.0
    for _ in range(30):
        middle = (low + high) / 2
        is_too_high = sigmoid(levels.scores + middle) @ levels.totals > levels.positives.sum()
        low, high = (low, middle) if is_too_high else (middle, high)
    return middle


def numbers_of(column: Column, loss: Loss) -> Floats:
    if not isinstance(loss, Labelled):
        return as_floats(column).values
    column = as_categories(column)
    return per_row(np.array([loss.number(value) for value in column.categories or ()], float), column.values, np.nan)


class Onward(Labelled):
    """Of an inner fact: the loss of the `final` one, which `decided` works out from it. A sum has no `labels`."""

    def __init__(self, final: Loss, labels: Sequence[Value], decided: Callable[[Floats], Column]) -> None:
        super().__init__(labels, labels)
        self._final = final
        self._decided = decided
        self.figure = final.figure

    def of(self, numbers: Floats) -> Floats:
        return self._final.of(numbers_of(self._decided(numbers), self._final))

    def score(self, numbers: Floats) -> float:
        return self._final.score(numbers_of(self._decided(numbers), self._final))
