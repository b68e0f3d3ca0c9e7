"""Whether an edit that surely helps also helps enough.

Short rules leave much unsaid, so with enough rows there is always an edit that surely helps. A refresh is for what has
changed, and a sign of change is that a rule fares otherwise than its SEEN says that it did.
"""

import math

import numpy as np

from tree2rules.learners.risk.logistic import logit, row_losses
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.model.risk import size_without_tables
from tree2rules.model.rules import Outcome, RuleSet
from tree2rules.model.values import Value, position
from tree2rules.refresh.assessment import Assessment
from tree2rules.tables.arrays import Mask

# Of the loss that there is: the least that any edit must take away, and the least where nothing seems to have changed.
_LEAST_SHARE = 0.005
_LEAST_SHARE_WITHOUT_DRIFT = 0.1
_LEAST_PART_OF_A_GAIN = 0.2
# In nats, that a rule's rows are no longer like those that it has SEEN.
_EVIDENCE_OF_DRIFT = 3.0


def is_worthwhile(gains: Floats, fact: str, now: Assessment, after: Assessment, training: TrainingSet) -> bool:
    """Without drift, rules also stay within the size that they were learned to."""
    share = float(gains.sum() / now.main.losses.sum())
    if share < _LEAST_SHARE:
        return False
    if _may_have_drifted(now, gains, training):
        return True
    meta = dict(now.rules.meta)
    limits = [0 if "price" in meta else meta.get(key) for key in ("max_rules", "max_conditions")]
    most_rules, most_conditions = (limit if isinstance(limit, int) else None for limit in limits)
    return share >= _LEAST_SHARE_WITHOUT_DRIFT and not outgrows(
        most_rules, most_conditions, fact, now.rules, after.rules
    )


def _may_have_drifted(now: Assessment, gains: Floats, training: TrainingSet) -> bool:
    """Of the rules that decide the rows which the edit helps. One without SEEN cannot show that it has not."""
    counted = now.target if now.risk is None else now.risk.decision
    if counted.computes:
        return True
    owners = now.owners(counted)
    # A risk's level is fitted again after an edit, which moves every row a little.
    by_owner = np.bincount(owners + 1, gains)
    sources = (np.flatnonzero(by_owner >= _LEAST_PART_OF_A_GAIN * by_owner.max()) - 1).tolist()
    for at in sources:
        if at < 0 or not (outcome := counted.outcomes[at]).rows_seen:
            return True
        answers = training.y[owners == at]
        if training.regression:
            evidence = _of_a_wider_spread(outcome, answers)
        else:
            label = outcome.value if now.risk is None else now.risk.positive
            has_label = np.array([found == label for found in training.classes])[answers]
            evidence = _of_another_rate(outcome, label, has_label, is_either_way=now.risk is not None)
        if evidence > _EVIDENCE_OF_DRIFT + math.log(len(sources)):
            return True
    return False


def _of_another_rate(outcome: Outcome, label: object, has_label: Mask, is_either_way: bool) -> float:
    """Half the G statistic of the two samples. A rule that concludes a class drifts by being right less often."""
    rows = np.array([outcome.rows_seen, len(has_label)], float)
    rates = np.array([sum(count for seen, count in outcome.seen or () if seen == label), has_label.sum()]) / rows
    if rates[1] >= rates[0] and not is_either_way:
        return 0.0
    shared = np.full(2, np.average(rates, weights=rows))
    return float(rows @ (row_losses(logit(shared), rates) - row_losses(logit(rates), rates)))


def _of_a_wider_spread(outcome: Outcome, answers: Floats) -> float:
    """The same, for normal errors."""
    assert isinstance(outcome.value, Value)
    rows = np.array([outcome.rows_seen, len(answers)], float)
    spread = dict(outcome.seen or ()).get("spread", 0)
    variances = np.array([spread**2, np.mean((answers - position(outcome.value)) ** 2)])
    if variances[1] <= variances[0]:
        return 0.0
    if not spread:
        return math.inf
    return float(rows @ np.log(np.average(variances, weights=rows) / variances) / 2)


def outgrows(
    most_rules: float | None, most_conditions: float | None, fact: str, before: RuleSet, after: RuleSet
) -> bool:
    """Whether a change takes the rules past a limit, or further past it."""

    def sizes(rules: RuleSet) -> tuple[int, int]:
        return len(rules.decisions[fact].outcomes), size_without_tables(rules)

    limits = (most_rules, most_conditions)
    if limits == (None, None):
        return False
    both = zip(limits, sizes(before), sizes(after), strict=True)
    return any(limit is not None and new > max(limit, old) for limit, old, new in both)
