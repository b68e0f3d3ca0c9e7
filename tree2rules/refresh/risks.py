"""A table of risks and its cut-off, brought up to date. Noise alone never carries a band across the cut-off."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tree2rules.learners.risk.calibration import Band, plain_risks, pooled
from tree2rules.learners.risk.goals import Gains, Goal, Yield
from tree2rules.learners.risk.logistic import logit, row_losses, sigmoid
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.risk import Risk
from tree2rules.model.rules import Condition, Decision, RuleSet
from tree2rules.model.spelling import bounds_as_written
from tree2rules.model.values import Kind, Ranges, compared, position
from tree2rules.refresh.cuts import moved
from tree2rules.refresh.draft import Draft
from tree2rules.refresh.losses import level_shift
from tree2rules.tables.arrays import Mask

# A band's own rows count for as much as its old risk once they hold so much variance.
_VARIANCE_OF_THE_OLD_RISK = 5.0
# In nats. Rows that are this much likelier under their own rate refute a risk.
_REFUTING_EVIDENCE = 3.0
_ROWS_OF_A_REFUTED_RISK = 1.0
_EVEN_ODDS = 0.5
_ERRORS_THAT_MISS_A_GOAL = 2.0


class CutOff(NamedTuple):
    """The one test on the risk, in the rule with this place in the target's decision. It flags risks above `cut`."""

    rule: int
    condition: Condition
    cut: float

    @classmethod
    def of(cls, target: Decision, risk: Risk) -> CutOff | None:
        fact = risk.decision.fact
        found = [(at, c) for at, o in enumerate(target.outcomes) for c in o.rule.conditions() if c.fact == fact]
        if len(found) != 1:
            return None
        ((at, condition),) = found
        values = condition.values
        return cls(at, condition, values.cuts[0]) if isinstance(values, Ranges) and len(values.cuts) == 1 else None

    @property
    def as_written(self) -> float:
        return bounds_as_written(self.cut, None, Kind.NUMBER)[0][1]

    def put_at(self, lowest_flagged: float, draft: Draft, target: str) -> Draft:
        values, new_values = self.condition.values, compared(">=", lowest_flagged, Kind.NUMBER)
        assert isinstance(values, Ranges) and isinstance(new_values, Ranges)
        new = Condition(self.condition.fact, moved(values, self.cut, new_values.cuts[0]))
        rule = draft.rules.decisions[target].outcomes[self.rule].rule
        boxes = tuple(tuple(new if found == self.condition else found for found in box) for box in rule.boxes)
        return draft.replacing(target, {self.rule: replace(rule, boxes=boxes)})


def names_a_band(rules: RuleSet, cut_off: CutOff, risk: Risk) -> bool:
    """Whether the cut-off means "from this band up". Otherwise it is a risk that someone chose, and it stays."""
    is_by_cost = cut_off.as_written == _EVEN_ODDS or "class_weight" in dict(rules.meta)
    return cut_off.as_written in risk.decision.values and cut_off.as_written > cut_off.cut and not is_by_cost


class RiskTable:
    """`owners` has each row's rule in the risk's decision, or -1."""

    def __init__(self, draft: Draft, risk: Risk, owners: Ints, training: TrainingSet) -> None:
        self._draft, self._risk, self._target = draft, risk, training.target
        self._old = np.array(list(map(position, risk.decision.constants)))
        weights = training.data_weights * training.data_weights.sum() / (training.data_weights**2).sum()
        self._totals = np.bincount(owners + 1, weights, len(self._old) + 1)[1:]
        self._cases = np.bincount(
            owners + 1, weights * training.chances_of(training.classes.index(risk.positive)), len(self._old) + 1
        )[1:]
        self._rates = self._cases / np.maximum(self._totals, 1e-300)
        # A table of points keeps its order where two of its risks are the same.
        self._order = np.argsort(-self._old, kind="stable")

    def _refutes(self, risks: Floats | float) -> Mask:
        own = row_losses(logit(self._rates), self._rates)
        return self._totals * (row_losses(logit(risks), self._rates) - own) > _REFUTING_EVIDENCE

    def recounted(self, cut_off: CutOff | None, follows_its_band: bool, locked: Collection[int]) -> Draft:
        odds = logit(self._old)
        expected = np.clip(sigmoid(odds + level_shift(odds, self._rates, self._totals)), 1e-6, 1 - 1e-6)
        is_refuted = self._refutes(expected)
        prior_rows = np.where(is_refuted, _ROWS_OF_A_REFUTED_RISK, _VARIANCE_OF_THE_OLD_RISK / (expected - expected**2))
        risks = self._falling((self._cases + prior_rows * expected) / (self._totals + prior_rows))
        draft, fact = self._draft, self._risk.decision.fact
        kept = list(draft.among(fact, locked))
        risks[kept] = self._old[kept]
        if cut_off is not None:
            is_flagged = self._old > cut_off.cut
            cut = cut_off.cut
            # If the flagged bands have all gone, the top one takes their place.
            last = self._order[max(int(is_flagged.sum()), 1) - 1]
            if follows_its_band and len(risks) > 1 and not (is_flagged[last] and is_refuted[last]):
                is_flagged[last] = True
                draft = cut_off.put_at(float(risks[last]), draft, self._target)
                cut = math.nextafter(risks[last], 0)
            risks = self._on_their_sides(risks, is_flagged, cut)
        risks[self._order] = np.minimum.accumulate(risks[self._order])
        risks[kept] = self._old[kept]
        rules = [outcome.rule for outcome in draft.rules.decisions[fact].outcomes]
        concluding = (
            tuple((dict(rule.conclusions) | {fact: risk}).items())
            for rule, risk in zip(rules, risks.tolist(), strict=True)
        )
        return draft.replacing(fact, {at: replace(rules[at], conclusions=found) for at, found in enumerate(concluding)})

    def _falling(self, risks: Floats) -> Floats:
        """In the order that they had, and rounded. A band's `lowest` is its rank, negated."""
        ranks = np.arange(len(risks))
        bands = pooled(
            map(
                Band,
                (-ranks).tolist(),
                (self._totals[self._order] + 1).tolist(),
                risks[self._order].tolist(),
                strict=True,
            )
        )
        falling = np.empty(len(risks))
        falling[self._order] = np.array(plain_risks(bands))[np.searchsorted([-band.lowest for band in bands], ranks)]
        return falling

    def _on_their_sides(self, risks: Floats, is_flagged: Mask, cut: float) -> Floats:
        """A band that would cross the cut-off stays just on its own side, unless its rows refute that."""
        crosses = ((risks > cut) != is_flagged) & ~self._refutes(cut)
        if not crosses.any() or not 0 < cut < 1:
            return risks
        (_, written), digits = (
            bounds_as_written(cut, None, Kind.NUMBER)[0],
            2 - math.floor(math.log10(min(cut, 1 - cut))),
        )
        above, below = (round(written + step * 10.0**-digits, digits) for step in (1, -1))
        nearest = np.where(is_flagged, written if written > cut else above, below if written > cut else written)
        return np.where(crosses, nearest, risks)


def cut_for(goal: Goal, risks: Floats, cut: float, risk: Risk, training: TrainingSet) -> tuple[float, Yield] | None:
    """The lowest risk to flag and what flagging yields now, if the rows show that the cut-off misses its goal."""
    weights = training.data_weights
    values = np.ones(len(training)) if training.values is None else training.values
    risks = np.nan_to_num(risks)
    gains = Gains(risks, training.chances_of(training.classes.index(risk.positive)), weights, values)
    now = gains.at(float(np.average(risks > cut, weights=weights)))
    flagged_error = math.sqrt(goal.bound * (1 - goal.bound) / len(training))
    at_best = now._replace(flagged=now.flagged - _ERRORS_THAT_MISS_A_GOAL * flagged_error)
    levels = np.unique(risks)[:0:-1].tolist()
    if goal.slack(at_best, -_ERRORS_THAT_MISS_A_GOAL) >= 0 or not levels:
        return None
    yields = [gains.at(float(np.average(risks >= level, weights=weights))) for level in levels]
    return levels[goal.choice(yields)], now
