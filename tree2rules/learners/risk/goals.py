"""Where the cut-off goes: at a risk, or at a share of the rows that meets a goal on rows that no search saw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tree2rules.learners.options import ShapeOptions
from tree2rules.learners.ranking import Levels
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.option_names import option_name

_ROUNDING_ERROR = 1e-9
_ERRORS_TO_AIM_ABOVE = 3.0


class Yield(NamedTuple):
    """What flagging a share of the rows gives. Precision and recall are in value, where rows have one."""

    flagged: float
    precision: float
    recall: float
    precision_error: float
    """One standard error."""
    recall_error: float

    def at_most(self, other: Yield) -> Yield:
        """Rules will hardly do better on new rows than on their own, whatever others like them did."""
        return self._replace(precision=min(self.precision, other.precision), recall=min(self.recall, other.recall))

    def __str__(self) -> str:
        return f"precision {self.precision:.1%} and recall {self.recall:.1%}"


class Gains:
    """The gains curve of some scored rows, whose labels may be probabilities. Rows of one score share a cut evenly."""

    def __init__(self, scores: Floats, y: Floats, weights: Floats, values: Floats) -> None:
        worth = weights * values
        self._flagged = np.append(0.0, Levels.of(scores, y, weights).flagged)
        levels, squares = Levels.of(scores, y, worth), Levels.of(scores, y, worth * values)
        sums = (levels.positives, levels.negatives, squares.positives, squares.negatives)
        self._sums = [np.append(0.0, amounts.cumsum()) for amounts in sums]

    def at(self, flagged: float) -> Yield:
        caught, false, caught_squares, false_squares = (float(np.interp(flagged, self._flagged, s)) for s in self._sums)
        missed, missed_squares = self._sums[0][-1] - caught, self._sums[2][-1] - caught_squares
        precision, precision_error = _share(caught, false, caught_squares, false_squares)
        recall, recall_error = _share(caught, missed, caught_squares, missed_squares)
        return Yield(flagged, precision, recall, precision_error, recall_error)


def _share(part: float, rest: float, part_squares: float, rest_squares: float) -> tuple[float, float]:
    """The part's share, and its standard error as a ratio estimate."""
    whole = part + rest
    if not whole:
        return 0.0, 0.0
    share = float(part / whole)
    return share, math.sqrt(max((1 - share) ** 2 * part_squares + share**2 * rest_squares, 0.0)) / whole


@dataclass(frozen=True)
class Goal:
    """`keyword` is that of the option."""

    keyword: str
    bound: float

    @classmethod
    def of(cls, shape: ShapeOptions) -> Goal | None:
        return next((cls(keyword, bound) for keyword, bound in shape.goals.items()), None)

    def __str__(self) -> str:
        return f"{option_name(self.keyword)} {self.bound * 100:.4g}%"

    def with_margin(self, n_cases: float) -> Goal:
        """For a search to aim at, since a cut-off that just meets this goal would fail the test on unseen rows."""
        if self.keyword == "max_flagged":
            return self
        margin = _ERRORS_TO_AIM_ABOVE * math.sqrt(self.bound * (1 - self.bound) / n_cases)
        return Goal(self.keyword, min(self.bound + margin, (1 + self.bound) / 2))

    def slack(self, found: Yield, errors: float = 0.0) -> float:
        """How far it is from missing the goal, less so many standard errors."""
        precision, recall = found.precision - errors * found.precision_error, found.recall - errors * found.recall_error
        return float(self.slack_of(found.flagged, precision, recall))

    def slack_of(self, flagged: Any, precision: Any, recall: Any) -> Any:
        """Of numbers, or of arrays."""
        if self.keyword == "max_flagged":
            return self.bound - flagged + _ROUNDING_ERROR
        return (precision if self.keyword == "min_precision" else recall) - self.bound + _ROUNDING_ERROR

    def choice(self, yields: Sequence[Yield]) -> int:
        """Of rising shares, the best that meets the goal with an error to spare, or at all. Else the nearest miss."""
        for errors in (1.0, 0.0):
            if meeting := [at for at, found in enumerate(yields) if self.slack(found, errors) >= 0]:
                return meeting[0] if self.keyword == "min_recall" else meeting[-1]
        return max(range(len(yields)), key=lambda at: self.slack(yields[at]))
