"""How well predictions match the truth, beside the baseline of always guessing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.model.values import Value
from tree2rules.printing.frames import records_frame
from tree2rules.printing.literals import plain_text, value_text
from tree2rules.printing.passages import Passage, Table, as_text

Z_95 = 1.959964
WIDEST_MATRIX = 30
# From here on, four significant digits would need an exponent.
_LARGE = 10_000


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def figure(number: float | None) -> str:
    if number is None:
        return "-"
    return f"{number:,.0f}" if abs(number) >= _LARGE else f"{number:.4g}"


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def wilson_interval(right: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% score interval of the share `right / rows`."""
    centre = right + Z_95**2 / 2
    half_width = Z_95 * math.sqrt(right * (rows - right) / rows + Z_95**2 / 4)
    scale = rows + Z_95**2
    return max((centre - half_width) / scale, 0.0), min((centre + half_width) / scale, 1.0)


@dataclass(frozen=True, slots=True)
class ClassScore:
    """How well one class is found, by the rules and by the baseline of always guessing the commonest class."""

    label: Value
    rows: int
    precision: float | None
    recall: float | None
    baseline_precision: float | None
    baseline_recall: float | None


@dataclass(frozen=True, slots=True)
class Classification:
    """The scores of predicted classes. The baseline always guesses the commonest one.

    `confusion[i][j]` counts the rows of class i that were given class j. Its last column is "no decision".
    """

    rows: int
    accuracy: float
    error_rate: float
    baseline_guess: Value
    baseline_error_rate: float
    classes: tuple[ClassScore, ...]
    confusion: tuple[tuple[float, ...], ...]

    @classmethod
    def of(
        cls, truth: NDArray[Any], predicted: NDArray[Any], labels: Sequence[Value], weights: NDArray[Any] | None = None
    ) -> Classification:
        """Both arrays index `labels`. A prediction of -1 is no decision, which counts as wrong.

        With `weights`, rates and the confusion matrix are in weight.
        """
        width = len(labels) + 1
        # The remainder puts -1 in the last column.
        pairs = truth * width + predicted % width
        matrix = np.bincount(pairs, weights, len(labels) * width).reshape(-1, width)
        rows = matrix.sum()
        rows_by_class = np.bincount(truth, minlength=len(labels))
        actual = matrix.sum(axis=1)
        given = matrix.sum(axis=0)
        right = matrix.diagonal()
        guess = int(actual.argmax())

        def class_score(at: int) -> ClassScore:
            guessed = float(rows) if at == guess else 0
            guessed_right = actual[at] if at == guess else 0
            return ClassScore(
                labels[at],
                rows=int(rows_by_class[at]),
                precision=ratio(right[at], given[at]),
                recall=ratio(right[at], actual[at]),
                baseline_precision=ratio(guessed_right, guessed),
                baseline_recall=ratio(guessed_right, actual[at]),
            )

        return cls(
            len(truth),
            accuracy=float(right.sum() / rows),
            error_rate=float((rows - right.sum()) / rows),
            baseline_guess=labels[guess],
            baseline_error_rate=float(1 - actual[guess] / rows),
            classes=tuple(map(class_score, range(len(labels)))),
            confusion=tuple(map(tuple, matrix.tolist())),
        )

    @property
    def score(self) -> float:
        return self.accuracy

    def to_frame(self) -> Any:
        """A pandas frame with a row for each class."""
        return records_frame(self.classes, ClassScore)

    def __str__(self) -> str:
        return as_text(self.passages())

    def passages(self) -> list[Passage]:
        headline = (
            f"accuracy {percent(self.accuracy)}, error rate {percent(self.error_rate)}"
            f" (always guessing {value_text(self.baseline_guess)}: error rate {percent(self.baseline_error_rate)})"
        )
        parts: list[Passage] = [headline, self._class_table()]
        if len(self.classes) <= WIDEST_MATRIX:
            parts.append(self.confusion_table())
        return parts

    def _class_table(self) -> Table:
        table = [["class", "rows", "precision", "recall", "guessing: precision", "recall"]]
        for score in self.classes:
            shares = (score.precision, score.recall, score.baseline_precision, score.baseline_recall)
            table.append([plain_text(score.label), f"{score.rows:,}", *map(percent, shares)])
        return Table(table)

    def confusion_table(self) -> Table:
        names = [plain_text(score.label) for score in self.classes]
        has_undecided = any(counts[-1] for counts in self.confusion)
        columns = [*names, "(none)"] if has_undecided else names
        table = [["actual \\ decided", *columns]]
        for name, counts in zip(names, self.confusion, strict=True):
            table.append([name, *(f"{count:,.0f}" for count in counts[: len(columns)])])
        return Table(table)


@dataclass(frozen=True, slots=True)
class Regression:
    """The errors of predicted amounts, over the rows that got a decision. The baseline always guesses their mean."""

    rows: int
    undecided: int
    rmse: float | None
    mae: float | None
    r2: float | None
    baseline_rmse: float | None
    baseline_mae: float | None

    @classmethod
    def of(cls, truth: NDArray[Any], predicted: NDArray[Any], weights: NDArray[Any] | None = None) -> Regression:
        decided = ~np.isnan(predicted)
        if not decided.any():
            return cls(len(truth), len(truth), None, None, None, None, None)
        errors = predicted[decided] - truth[decided]
        mean = partial(np.average, weights=None if weights is None else weights[decided])
        baseline_errors = truth[decided] - mean(truth[decided])
        rmse = math.sqrt(mean(errors**2))
        baseline_rmse = math.sqrt(mean(baseline_errors**2))
        return cls(
            rows=len(truth),
            undecided=len(truth) - len(errors),
            rmse=rmse,
            mae=float(mean(np.abs(errors))),
            r2=1 - (rmse / baseline_rmse) ** 2 if baseline_rmse else None,
            baseline_rmse=baseline_rmse,
            baseline_mae=float(mean(np.abs(baseline_errors))),
        )

    @property
    def score(self) -> float:
        return math.nan if self.r2 is None else self.r2

    def to_frame(self) -> Any:
        """A pandas frame of one row."""
        return records_frame([self], Regression)

    def __str__(self) -> str:
        return as_text(self.passages())

    def passages(self) -> list[Passage]:
        rows = [
            ("", "RMSE", "MAE", "R²"),
            ("rules", figure(self.rmse), figure(self.mae), "-" if self.r2 is None else f"{self.r2:.3f}"),
            ("always guessing the mean", figure(self.baseline_rmse), figure(self.baseline_mae), "0.000"),
        ]
        return [Table(rows, 1, f"{self.undecided:,} rows got no decision, and are left out" if self.undecided else "")]
