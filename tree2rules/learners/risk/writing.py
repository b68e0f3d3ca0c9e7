"""A score and its bands as an ordinary rule set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from tree2rules.errors import Error
from tree2rules.learners.lists.bins import BinnedColumn
from tree2rules.learners.risk.calibration import Band, plain_risks
from tree2rules.learners.risk.lesson import Path
from tree2rules.learners.risk.scores import Score
from tree2rules.learners.stand_ins import StandIns
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.binning import declared
from tree2rules.learners.tree.finish import class_shares
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.model.declarations import Input
from tree2rules.model.risk import points_name, risk_name
from tree2rules.model.rules import ALWAYS, Box, Condition, Rule, RuleSet
from tree2rules.model.space import Space
from tree2rules.model.values import Kind, compared
from tree2rules.option_names import option
from tree2rules.tables.membership import rows_in_boxes
from tree2rules.transform.flatten import learned_rule_set

# Those of the other rules, and those that rules without a name go by.
_TAKEN_NAME = re.compile(r"flagged|otherwise|(band)?\d+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class WrittenScore:
    """A score in the table's own columns and values. `columns` are those that the search saw."""

    score: Score
    training: TrainingSet
    columns: Sequence[BinnedColumn]
    stand_ins: StandIns
    strict: bool

    def _box(self, path: Path) -> Box:
        pairs = ((self.columns[test.column], test.flags.view(np.uint8)) for test in path)
        named = ((binned.column.name, binned.values(allowed)) for binned, allowed in pairs)
        return tuple(Condition(name, self.stand_ins.real_values(name, values)) for name, values in named)

    @cached_property
    def _inputs(self) -> list[Input]:
        tested = dict.fromkeys(test.column for rule in self.score.rules for path in rule.paths for test in path)
        inputs = (declared(self.columns[at].column, self.training.data_weights, self.strict) for at in tested)
        return list(map(self.stand_ins.real_input, inputs))

    @cached_property
    def _premises(self) -> list[tuple[Box, ...]]:
        """Each rule's boxes, as short as they can be written."""
        premises = [list(map(self._box, rule.paths)) for rule in self.score.rules]
        space = Space.for_learning(self._inputs, (found for boxes in premises for box in boxes for found in box))
        return [tuple(map(space.box, space.regions(boxes))) for boxes in premises]

    @cached_property
    def scores(self) -> Floats:
        """Each training row's, as the rules will give it."""
        columns = {column.name: column for column in self.training.features}
        n_rows = len(self.training)
        return self.score.combined((rows_in_boxes(boxes, columns, n_rows) for boxes in self._premises), n_rows)

    def rule_set(self, bands: Sequence[Band], n_flagged: int, cut_risk: float | None, positive: int) -> RuleSet:
        """The first `n_flagged` bands get the positive class. The cut-off is written as `cut_risk`, if that does it."""
        target, classes = self.training.target, self.training.classes
        risks = plain_risks(bands)
        if cut_risk is None or sum(risk >= cut_risk for risk in risks) != n_flagged:
            cut_risk = risks[n_flagged - 1] if n_flagged else 1.0
        adding = self._adding_rules() if self.score.adds and len(bands) > 1 else []
        is_flagged = (Condition(risk_name(target), compared(">=", cut_risk, Kind.NUMBER)),)
        deciding = [
            *self._risk_rules(bands, risks),
            Rule((is_flagged,), ((target, classes[positive]),), name="flagged"),
            Rule(ALWAYS, ((target, classes[1 - positive]),)),
        ]
        for found in self._inputs:
            if found.name in (risk_name(target), points_name(target)):
                raise Error(
                    f"the rules conclude {found.name!r}, which is a column too; rename it, or pass {option('ignore')}"
                )
        rules = learned_rule_set(self._inputs, [*adding, *deciding], ())
        return replace(rules, added=frozenset([points_name(target)] if adding else []))

    def _adding_rules(self) -> list[Rule]:
        """Each is named after its columns, so that the names of the rules that fired serve as reason codes."""
        fact = points_name(self.training.target)
        rules: dict[str, Rule] = {}
        for boxes, rule in zip(self._premises, self.score.rules, strict=True):
            columns = dict.fromkeys(condition.fact for box in boxes for condition in box)
            stem = ("_and_" if len(boxes) == 1 else "_or_").join(columns)
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            name = next(name for name in names if name not in rules and not _TAKEN_NAME.fullmatch(name))
            if boxes:
                rules[name] = Rule(boxes, ((fact, int(rule.amount)),), name)
        return list(rules.values())

    def _risk_rules(self, bands: Sequence[Band], risks: Sequence[float]) -> list[Rule]:
        lowests = np.array([band.lowest for band in bands])
        band_of_row = np.searchsorted(-lowests, -self.scores)
        counts = np.bincount(2 * band_of_row + self.training.y, minlength=2 * len(bands)).reshape(-1, 2)
        premises = [
            *map(self._premise_of_band, lowests[:-1].tolist(), [np.inf, *lowests.tolist()], strict=False),
            ALWAYS,
        ]
        evidence = class_shares(counts, self.training.classes)
        return [
            Rule(boxes, ((risk_name(self.training.target), risk),), name=f"band{at}", seen=seen)
            for at, (boxes, risk, seen) in enumerate(zip(premises, risks, evidence, strict=True), 1)
        ]

    def _premise_of_band(self, lowest: float, lowest_before: float) -> tuple[Box, ...]:
        if self.score.adds:
            return ((Condition(points_name(self.training.target), compared(">=", int(lowest), Kind.NUMBER)),),)
        pairs = zip(self._premises, self.score.rules, strict=True)
        return tuple(box for boxes, rule in pairs if lowest <= rule.amount < lowest_before for box in boxes)
