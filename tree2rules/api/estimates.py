"""Cross-validation: how rules learned from a table will do on rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tree2rules.api.folds import splits_of
from tree2rules.api.job import LearningJob
from tree2rules.api.rules import Rules
from tree2rules.audit.ranking import Ranking, predicted_risks
from tree2rules.audit.scores import Classification, Regression
from tree2rules.errors import Error
from tree2rules.learners.options import ShapeOptions
from tree2rules.learners.training_set import TrainingSet
from tree2rules.tables.formats.files import Progress

RANKING_FIGURES = ("auc", "ks", "average_precision", "brier")
_SIZES_OF_RISK_RULES = (2, 4, 7, 10, 15, 20, 30)
_FRONTIER = (
    *(ShapeOptions(simplify="compact", price=price) for price in (16, 8, 4, 2, 1, 0.5)),
    ShapeOptions(simplify="exact"),
    ShapeOptions(simplify="none"),
)


@dataclass(frozen=True, slots=True)
class Estimate:
    """`overall` is pooled over the held-out rows. The sizes are means over the folds.

    `ranking` is there for two classes, where the rules of every fold give a risk or a probability.
    """

    folds: int
    overall: Classification | Regression
    rules: float
    conditions: float
    ranking: Ranking | None = None

    @property
    def score(self) -> float:
        """Accuracy, or R² for regression."""
        return self.overall.score

    def to_frame(self) -> Any:
        """A pandas frame with a row for each class, or one row for regression."""
        return self.overall.to_frame()

    def __str__(self) -> str:
        size = f"{self.rules:.1f} rules and {self.conditions:.1f} conditions on average"
        parts = (f"{self.folds}-fold cross-validation, {size}", self.overall, self.ranking)
        return "\n\n".join(str(part) for part in parts if part is not None)


class Point(NamedTuple):
    flags: str
    rules: float
    conditions: float
    score: float
    auc: float | None = None
    ks: float | None = None
    average_precision: float | None = None
    brier: float | None = None


@dataclass
class _Trial:
    """One form of rules, with each fold's predictions, risks and sizes."""

    shape: ShapeOptions
    predicted: list[Any] = field(default_factory=list)
    risks: list[Any] = field(default_factory=list)
    sizes: list[tuple[int, int]] = field(default_factory=list)

    def add(self, rules: Rules, rows: TrainingSet, positive: int | None) -> None:
        decided = rules.batch.decide({column.name: column for column in rows.features}, len(rows), "list")
        decision = rules.model.decision(rows.target)
        # An undecided row, with outcome -1, takes the last entry.
        values = [*map(rows.classes.index, decision.constants), -1] if rows.classes else [*decision.constants, np.nan]
        self.predicted.append(np.array(values)[decided.outcomes(rows.target)])
        found = None if positive is None else predicted_risks(rules.model, decision, decided, rows.classes[positive])
        self.risks.append(found and found.risks)
        self.sizes.append((len(rules), rules.n_conditions))

    def estimate(self, tested: TrainingSet, folds: Any, positive: int | None) -> Estimate:
        predicted = np.concatenate(self.predicted)
        n_rules, n_conditions = np.mean(self.sizes, axis=0).tolist()
        if tested.regression:
            return Estimate(len(self.sizes), Regression.of(tested.y, predicted), n_rules, n_conditions)
        ranking = None
        if positive is not None and all(risks is not None for risks in self.risks):
            label, risks = tested.classes[positive], np.concatenate(self.risks)
            ranking = Ranking.of(label, risks, tested.y == positive, tested.data_weights, folds=folds)
        overall = Classification.of(tested.y, predicted, tested.classes)
        return Estimate(len(self.sizes), overall, n_rules, n_conditions, ranking)


def estimates(
    job: LearningJob, shapes: Sequence[ShapeOptions], cv: Any, progress: Progress | None = None
) -> list[Estimate]:
    """One estimate for each form of rules, all on the same folds and trees."""
    training = job.training
    splits = splits_of(cv, training, job.options.seed)
    positive = training.positive_class(shapes[0].positive) if len(training.classes) == 2 else None
    trials = [_Trial(shape) for shape in shapes]
    for trial in trials:
        if positive is not None and trial.shape.risk is not None:
            # The rarer class of one fold may not be that of another.
            trial.shape = replace(trial.shape, positive=training.classes[positive])
    whole = job if isinstance(cv, int) else None
    for number, (train, test) in enumerate(splits, 1):
        part = replace(job.on(train), whole=whole)
        try:
            learned = part.learn_each([trial.shape for trial in trials])
        except Error as error:
            raise Error(f"in fold {number} of the cross-validation: {error}") from None
        held_out = training.rows(test)
        for trial, rules in zip(trials, learned, strict=True):
            trial.add(rules, held_out, positive)
        if progress is not None:
            progress(number / len(splits))
    tested = training.rows(np.concatenate([test for _, test in splits]))
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return [trial.estimate(tested, folds, positive) for trial in trials]


def frontier_points(job: LearningJob, shape: ShapeOptions, cv: Any, progress: Progress | None = None) -> list[Point]:
    """With `risk`, for that form at several sizes. Otherwise for compact lists and for the tree."""
    shapes = _FRONTIER if shape.risk is None else [replace(shape, max_conditions=size) for size in _SIZES_OF_RISK_RULES]
    points = []
    for tried, estimate in zip(shapes, estimates(job, shapes, cv, progress), strict=True):
        figures = (getattr(estimate.ranking, name, None) for name in RANKING_FIGURES)
        points.append(Point(_flags(tried), estimate.rules, estimate.conditions, estimate.score, *figures))
    return sorted(points, key=lambda point: point.conditions)


def _flags(shape: ShapeOptions) -> str:
    if shape.risk is not None:
        return f"--risk {shape.risk} --max-conditions {shape.max_conditions}"
    return f"--simplify {shape.level}" + ("" if shape.price is None else f" --price {shape.price}")
