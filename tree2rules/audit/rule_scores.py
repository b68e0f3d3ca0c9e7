"""How each rule does on a table, and how far that has drifted from what it saw in training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.audit.scores import Z_95, figure, percent, ratio, wilson_interval
from tree2rules.model.rules import Decision, Outcome
from tree2rules.model.values import Value
from tree2rules.printing.expressions import shown
from tree2rules.printing.literals import value_text
from tree2rules.printing.passages import Table

# Standard errors. Wide, since every rule is tested and a false alarm should be rare.
_DRIFT = 3.0
_ROUNDING_ERROR = 1e-12
# As a share of the RMSE. On its own training rows, a rule's errors cancel but for their rounding.
_NEGLIGIBLE_BIAS = 1e-9


@dataclass(frozen=True, slots=True)
class RuleScore:
    """How one rule does on a table. Each `seen_` field is the same figure in training.

    `interval` is the 95% interval of `accuracy` or, for regression, of `bias`: the mean of decided minus actual.
    `drift` names what differs from SEEN by more than three standard errors: "share", "accuracy" or "bias".
    """

    rule: str
    value: Value
    rows: int
    share: float
    seen_share: float | None
    accuracy: float | None = None
    seen_accuracy: float | None = None
    rmse: float | None = None
    seen_rmse: float | None = None
    bias: float | None = None
    interval: tuple[float, float] | None = None
    drift: tuple[str, ...] = ()


def rule_scores(
    decision: Decision, outcomes: NDArray[Any], errors: NDArray[Any], regression: bool
) -> tuple[RuleScore, ...]:
    """A score for each outcome. `errors` holds, for each row, decided minus actual, or 1 for a wrong class."""
    # A rule that computes may give a missing value, which has no error.
    decided = (outcomes >= 0) & ~np.isnan(errors)

    def sum_by_outcome(weights: NDArray[Any] | None) -> list[Any]:
        return np.bincount(outcomes[decided], weights, len(decision.outcomes)).tolist()

    row_counts = sum_by_outcome(None)
    error_sums = sum_by_outcome(errors[decided])
    squared_error_sums = sum_by_outcome(errors[decided] ** 2)
    all_seen = sum(outcome.rows_seen or 0 for outcome in decision.outcomes)
    scores = []
    for at, outcome in enumerate(decision.outcomes):
        score = _with_share(outcome, row_counts[at], len(outcomes), all_seen)
        if regression:
            scores.append(_with_errors(score, outcome, error_sums[at], squared_error_sums[at]))
        else:
            scores.append(_with_accuracy(score, outcome, wrong=error_sums[at]))
    return tuple(scores)


def _with_share(outcome: Outcome, rows: int, all_rows: int, all_seen: float) -> RuleScore:
    seen = outcome.rows_seen
    seen_share = None if seen is None else ratio(seen, all_seen)
    score = RuleScore(outcome.name, shown(outcome.value), rows, rows / all_rows, seen_share)
    if seen is not None and _differ(rows, all_rows, seen, all_seen):
        return _drifted(score, "share")
    return score


def _with_accuracy(score: RuleScore, outcome: Outcome, wrong: float) -> RuleScore:
    right = score.rows - wrong
    seen = outcome.rows_seen or 0
    seen_right = outcome.rows_seen_right
    score = replace(
        score,
        accuracy=ratio(right, score.rows),
        seen_accuracy=ratio(seen_right, seen),
        interval=wilson_interval(right, score.rows) if score.rows else None,
    )
    if _differ(right, score.rows, seen_right, seen):
        return _drifted(score, "accuracy")
    return score


def _with_errors(score: RuleScore, outcome: Outcome, error_sum: float, squared_error_sum: float) -> RuleScore:
    score = replace(score, seen_rmse=dict(outcome.seen or ()).get("spread"))
    if not score.rows:
        return score
    bias, rmse = error_sum / score.rows, math.sqrt(squared_error_sum / score.rows)
    if abs(bias) < _NEGLIGIBLE_BIAS * rmse:
        bias = 0.0
    score = replace(score, rmse=rmse, bias=bias)
    if score.rows < 2:
        return score
    variance = max(squared_error_sum - error_sum * bias, 0.0) / (score.rows - 1)
    standard_error = math.sqrt(variance / score.rows)
    score = replace(score, interval=(bias - Z_95 * standard_error, bias + Z_95 * standard_error))
    seen_standard_error = (score.seen_rmse or 0.0) / math.sqrt(outcome.rows_seen or 1)
    tolerance = _DRIFT * math.hypot(standard_error, seen_standard_error)
    if outcome.seen is not None and 0 < tolerance < abs(bias):
        return _drifted(score, "bias")
    return score


def _drifted(score: RuleScore, measure: str) -> RuleScore:
    return replace(score, drift=(*score.drift, measure))


def _differ(part: float, whole: float, other_part: float, other_whole: float) -> bool:
    """Whether two shares differ, by the two-proportion z-test."""
    if not whole or not other_whole:
        return False
    pooled = (part + other_part) / (whole + other_whole)
    standard_error = math.sqrt(pooled * (1 - pooled) * (1 / whole + 1 / other_whole))
    return abs(part / whole - other_part / other_whole) > _DRIFT * standard_error + _ROUNDING_ERROR


def rule_table(scores: Sequence[RuleScore], regression: bool) -> Table:
    measures = ("RMSE", "(seen)", "bias") if regression else ("accuracy", "(seen)")
    header = ("rule", "gives", "rows", "share", "(seen)", *measures, "95% interval", "drift")
    return Table([header, *(_table_row(score, regression) for score in scores)], text_columns=2)


def _table_row(score: RuleScore, regression: bool) -> tuple[str, ...]:
    show = figure if regression else percent
    measures = (score.rmse, score.seen_rmse, score.bias) if regression else (score.accuracy, score.seen_accuracy)
    return (
        score.rule,
        figure(score.value) if isinstance(score.value, float) else value_text(score.value),
        f"{score.rows:,}",
        percent(score.share),
        percent(score.seen_share),
        *map(show, measures),
        " to ".join(map(show, score.interval)) if score.interval else "-",
        ", ".join(score.drift),
    )
