"""One table that compares groups of rows, as a review of fairness does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tree2rules.audit.scores import Classification, Regression, figure, percent, ratio
from tree2rules.model.values import Value
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.passages import Table


@dataclass(frozen=True, slots=True)
class GroupRates:
    """`selection_rate` is the share that is given the positive class, and `ratio_to_highest` compares that.

    Without two classes, there is just the `error_rate`.
    """

    group: str
    rows: int
    error_rate: float
    selection_rate: float | None = None
    ratio_to_highest: float | None = None
    other_ratio_to_highest: float | None = None
    """The same ratio for the other class, since either may be the favourable one."""
    false_positive_rate: float | None = None
    false_negative_rate: float | None = None


def group_rates(groups: Mapping[str, Classification], positive: Value | None) -> tuple[GroupRates, ...]:
    if positive is None:
        return tuple(GroupRates(name, found.rows, found.error_rate) for name, found in groups.items())
    counts = {name: _counts(found, positive) for name, found in groups.items()}
    rates = {name: _shares_given(*table) for name, table in counts.items()}
    highest, other_highest = (max(shares) for shares in zip(*rates.values(), strict=True))
    return tuple(
        GroupRates(
            name,
            groups[name].rows,
            groups[name].error_rate,
            selection_rate=rates[name][0],
            ratio_to_highest=ratio(rates[name][0], highest),
            other_ratio_to_highest=ratio(rates[name][1], other_highest),
            false_positive_rate=ratio(negatives[0], sum(negatives)),
            false_negative_rate=ratio(sum(positives[1:]), sum(positives)),
        )
        for name, (positives, negatives) in counts.items()
    )


def _counts(found: Classification, positive: Value) -> tuple[list[float], list[float]]:
    """Of the positive and of the negative rows, how many were given the positive class, the other, and none."""
    at = [score.label for score in found.classes].index(positive)
    positives, negatives = ([found.confusion[actual][given] for given in (at, 1 - at, -1)] for actual in (at, 1 - at))
    return positives, negatives


def _shares_given(positives: list[float], negatives: list[float]) -> tuple[float, float]:
    total = sum(positives) + sum(negatives)
    return (positives[0] + negatives[0]) / total, (positives[1] + negatives[1]) / total


def rates_table(by: str, rates: Sequence[GroupRates], labels: Sequence[Value]) -> Table:
    """`labels` are the positive class and the other, if there are two."""
    table = [[name_text(by), "rows", "error rate"]]
    if labels:
        positive, negative = map(value_text, labels)
        table[0] += [
            f"given {positive}",
            "ratio to highest",
            f"ratio for {negative}",
            "false positives",
            "false negatives",
        ]
    for found in rates:
        table.append([found.group, f"{found.rows:,}", percent(found.error_rate)])
        if labels:
            ratios = (found.ratio_to_highest, found.other_ratio_to_highest)
            table[-1] += [percent(found.selection_rate), *("-" if x is None else f"{x:.2f}" for x in ratios)]
            table[-1] += [percent(found.false_positive_rate), percent(found.false_negative_rate)]
    return Table(table)


def errors_table(by: str, groups: Mapping[str, Regression]) -> Table:
    rows = ([name, f"{found.rows:,}", figure(found.rmse), figure(found.mae)] for name, found in groups.items())
    return Table([[name_text(by), "rows", "RMSE", "MAE"], *rows])
