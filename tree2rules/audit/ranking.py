"""How well risks rank one of two classes, and how true they are: the figures of credit and fraud work."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.audit.scores import percent
from tree2rules.engine.batch import DecidedRows, probabilities
from tree2rules.learners.ranking import Amounts, Levels
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, RuleSet
from tree2rules.model.values import Value
from tree2rules.printing.frames import records_frame
from tree2rules.printing.literals import value_text
from tree2rules.printing.passages import Table, as_text

_MOST_BANDS = 24
_DECILES = 10
# Added to each band's count, since the logarithm of an empty one has no bound.
_HALF_A_ROW = 0.5


class Predicted(NamedTuple):
    """Each row's probability of the `positive` class, or NaN. `seen` has each rule's, and its training rows."""

    positive: Value
    risks: Amounts
    seen: tuple[Amounts, Amounts] | None


def predicted_risks(
    rules: RuleSet, decision: Decision, decided: DecidedRows, positive: Value | None
) -> Predicted | None:
    """None unless a risk or each rule's PROBABILITY is about two classes. By default the rarer is the positive one."""
    if (risk := risk_behind(rules, decision)) is not None:
        positive = risk.positive if positive is None else positive
        source, by_rule = risk.decision, np.array([*risk.decision.constants, np.nan], float)
        by_rule = by_rule if positive == risk.positive else 1 - by_rule
    elif len(decision.classes) == 2 and all(outcome.probability for outcome in decision.outcomes):
        positive = _rarer_class(decision) if positive is None else positive
        if positive not in decision.classes:
            return None
        source, by_rule = decision, probabilities(decision)[:, decision.classes.index(positive)]
    else:
        return None
    counts = [outcome.seen and sum(count for _, count in outcome.seen) for outcome in source.outcomes]
    seen = None if None in counts else (by_rule[:-1], np.array([count or 0 for count in counts], float))
    return Predicted(positive, by_rule[decided.outcomes(source.fact)], seen)


def _rarer_class(decision: Decision) -> Value:
    """By SEEN, or else by the rules' probabilities."""
    totals = dict.fromkeys(reversed(decision.classes), 0.0)
    for outcome in decision.outcomes:
        for label, amount in outcome.seen or outcome.probability or ():
            if label in totals:
                totals[label] += amount
    return min(totals, key=totals.__getitem__)


@dataclass(frozen=True, slots=True)
class RiskBand:
    """Rows of about one risk. `recall` is that of flagging this band and those above it."""

    risk: float
    rows: float
    share: float
    positive_rate: float
    lift: float
    recall: float
    seen_share: float | None


@dataclass(frozen=True, slots=True)
class Ranking:
    """`ks` is the Kolmogorov-Smirnov distance between the classes, and `psi` the population stability index.

    Rows that get no risk are left out. The `bands` run from the highest risk down.
    """

    positive: Value
    auc: float
    ks: float
    average_precision: float
    brier: float
    psi: float | None
    bands: tuple[RiskBand, ...]

    @classmethod
    def of(
        cls,
        positive: Value,
        risks: Amounts,
        is_positive: NDArray[np.bool_],
        weights: Amounts,
        seen: tuple[Amounts, Amounts] | None = None,
        folds: NDArray[Any] | None = None,
    ) -> Ranking | None:
        """None unless both classes have rows. With `folds`, figures of rank are means, as each has its own scale."""
        counted = ~np.isnan(risks) & (weights > 0)
        risks, is_positive, weights = risks[counted], is_positive[counted], weights[counted]
        levels = Levels.of(risks, is_positive, weights)
        if not levels.has_both_classes:
            return None
        parts = [] if folds is None else [folds[counted] == fold for fold in np.unique(folds)]
        by_fold = [Levels.of(risks[rows], is_positive[rows], weights[rows]) for rows in parts]
        if not (by_fold and all(found.has_both_classes for found in by_fold)):
            by_fold = [levels]
        auc, ks, average_precision = np.mean([_figures_of_rank(found) for found in by_fold], axis=0).tolist()
        brier = float(np.average((risks - is_positive) ** 2, weights=weights))
        return cls(positive, auc, ks, average_precision, brier, *_by_band(levels, seen, len(risks)))

    def to_frame(self) -> Any:
        """A pandas frame with a row for each band."""
        return records_frame(self.bands, RiskBand)

    @property
    def headline(self) -> str:
        figures = f"AUC {self.auc:.3f}, KS {self.ks:.3f}, average precision {self.average_precision:.3f}"
        stability = "" if self.psi is None else f", PSI {self.psi:.3f}"
        return f"ranking {value_text(self.positive)}: {figures}, Brier {self.brier:.4f}{stability}"

    def __str__(self) -> str:
        return as_text([self.headline, self.table()])

    def table(self) -> Table:
        table = [["predicted risk", "rows", "share", "positive rate", "lift", "cumulative recall", "share in training"]]
        for band in self.bands:
            amounts = (f"{band.risk:.2%}", f"{band.rows:,.0f}", percent(band.share), f"{band.positive_rate:.2%}")
            table.append([*amounts, f"{band.lift:.2f}", percent(band.recall), percent(band.seen_share)])
        return Table([row[:-1] if self.psi is None else row for row in table], 0)


def _figures_of_rank(levels: Levels) -> tuple[float, float, float]:
    false_alarms = levels.negatives.cumsum() / levels.negatives.sum()
    precisions = levels.positives.cumsum() / levels.totals.cumsum()
    average_precision = precisions @ levels.positives / levels.positives.sum()
    return levels.auc, np.abs(levels.recalls - false_alarms).max(), float(average_precision)


def _by_band(
    levels: Levels, seen: tuple[Amounts, Amounts] | None, n_rows: int
) -> tuple[float | None, tuple[RiskBand, ...]]:
    """The PSI, and the bands that have rows. They are the rules' own risks or, if those are many, about deciles."""
    training = None if seen is None or not seen[1].any() else Levels.of(seen[0], np.zeros(len(seen[0])), seen[1])
    basis = training or levels
    lowests = basis.scores
    if len(lowests) > _MOST_BANDS:
        lowests = lowests[np.unique(np.searchsorted(basis.flagged, np.arange(1, _DECILES) / _DECILES))]
        lowests = np.append(lowests, -np.inf)

    def summed(found: Levels, amounts: Amounts) -> Amounts:
        return np.bincount(np.searchsorted(-lowests, -found.scores), amounts, len(lowests)).astype(float)

    rows, positives = summed(levels, levels.totals), summed(levels, levels.positives)
    expected = summed(levels, levels.totals * levels.scores)
    seen_rows = None if training is None else summed(training, training.totals)
    recalls = positives.cumsum() / positives.sum()
    bands = tuple(
        RiskBand(
            risk=float(expected[at] / rows[at]),
            rows=float(rows[at]),
            share=float(rows[at] / rows.sum()),
            positive_rate=float(positives[at] / rows[at]),
            lift=float(positives[at] / rows[at] * rows.sum() / positives.sum()),
            recall=float(recalls[at]),
            seen_share=None if seen_rows is None else float(seen_rows[at] / seen_rows.sum()),
        )
        for at in np.flatnonzero(rows)
    )
    return None if seen_rows is None else _psi(rows * n_rows / rows.sum(), seen_rows), bands


def _psi(rows: Amounts, seen_rows: Amounts) -> float:
    now, then = (np.maximum(counts, _HALF_A_ROW) / counts.sum() for counts in (rows, seen_rows))
    return float(((now - then) * np.log(now / then))[(rows > 0) | (seen_rows > 0)].sum())
