"""A draft on the new rows: which of its decisions can be edited, and how each stands."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from tree2rules.engine.batch import BatchEngine, DecidedRows
from tree2rules.errors import Error
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.declarations import Input
from tree2rules.model.risk import Risk, risk_behind
from tree2rules.model.rules import Condition, Decision, Method, RuleSet
from tree2rules.model.values import Kind, Value
from tree2rules.refresh.draft import Draft
from tree2rules.refresh.losses import Errors, LogLoss, Loss, Onward, SquaredErrors
from tree2rules.refresh.new_rows import NewRows
from tree2rules.refresh.standing import ListStanding, Standing, SumStanding
from tree2rules.tables.arrays import Mask
from tree2rules.tables.coding import as_floats, with_distinct_categories
from tree2rules.tables.columns import Column
from tree2rules.tables.membership import rows_in
from tree2rules.transform.plans import Plans


def points_behind(rules: RuleSet, risk: Risk) -> Decision | None:
    """The sum that a table of risks looks up, if the rules are points and not bands."""
    tested = [rules.decisions.get(fact) for fact in risk.decision.tested]
    return tested[0] if len(tested) == 1 and tested[0] and tested[0].method is Method.SUM else None


def _can_be_edited(decision: Decision) -> bool:
    if decision.method is Method.SUM:
        return bool(decision.constants)
    return decision.method is Method.FIRST and not decision.computes


class Assessment:
    """`locked` has places in the old file."""

    def __init__(self, draft: Draft, rows: NewRows, locked: Collection[int]) -> None:
        self.draft = draft
        self.rules = draft.rules
        self.target = self.rules.decision(rows.training.target)
        self.risk = risk_behind(self.rules, self.target)
        self._rows = rows
        self._locked = locked
        self.column = cache(self._column)

    @cached_property
    def decided(self) -> DecidedRows:
        return BatchEngine(Plans(self.rules)).decide(self._rows.given, len(self._rows), "list")

    def _column(self, fact: str) -> Column:
        """As the rules see it."""
        if fact not in self.rules.steps:
            return self._rows.read(self.rules.inputs_by_name[fact])
        return with_distinct_categories(self.decided.column(fact))

    def _passes(self, condition: Condition) -> Mask:
        return rows_in(self.column(condition.fact), condition.values)

    def _standing(self, decision: Decision) -> Standing:
        kind = SumStanding if decision.adds else ListStanding
        return kind(decision, len(self._rows), self.column, self._passes, self.draft.among(decision.fact, self._locked))

    @cached_property
    def standings(self) -> list[Standing]:
        """Each has the loss of the target as its own. The one nearest to the target is first."""
        if self.risk is not None:
            return [self._of_risk(self.risk)]
        final = self._final_loss()
        leading = self.rules.ancestors(self.target.fact)
        standings = []
        for decision in reversed(self.rules.decisions.values()):
            if decision.fact in leading and _can_be_edited(decision):
                standings.append(self._standing(decision))
                is_plain = decision is self.target and (not decision.adds or self._rows.training.regression)
                standings[-1].settle(final if is_plain else self._onward(decision, final))
        if not standings:
            raise Error(f"{self.target.fact!r} is only computed, so it has no rule that a refresh could edit")
        return standings

    @property
    def main(self) -> Standing:
        return self.standings[0]

    def owners(self, decision: Decision) -> Ints:
        """For each row the rule that decides it, or -1."""
        standing = next((found for found in self.standings if found.decision is decision), None)
        if isinstance(standing, ListStanding):
            return np.where(standing.owners < len(decision.outcomes), standing.owners, -1)
        return self.decided.outcomes(decision.fact).astype(np.int64)

    @property
    def score(self) -> float:
        return self.main.loss.score(self.main.numbers)

    def _of_risk(self, risk: Risk) -> Standing:
        loss = LogLoss(self._rows.training, risk.positive)
        standing = self._standing(points_behind(self.rules, risk) or risk.decision)
        standing.settle(loss)
        if standing.decision.adds:
            loss.fit_line(standing.numbers, [standing.mask(standing.matches[rule]) for rule in standing.locked])
        else:
            loss.fit_level(standing.numbers)
        return standing

    def _final_loss(self) -> Loss:
        target, training = self.target, self._rows.training
        allowed = next((output.values for output in self.rules.outputs if output.name == target.fact), None)
        if not training.regression:
            return Errors(training, target.values, allowed)
        is_whole = all(isinstance(value, int) for value in target.values) and not target.computes
        return SquaredErrors(training, is_whole, allowed)

    def _onward(self, decision: Decision, final: Loss) -> Onward:
        fact, rules = decision.fact, self.rules
        labels = () if decision.adds else decision.values
        if decision is self.target:
            return Onward(final, labels, lambda numbers: _as_column(decision, labels, numbers))
        others = (replace(r, conclusions=tuple(c for c in r.conclusions if c[0] != fact)) for r in rules.rules)
        inputs = (*rules.inputs, Input(fact, decision.kind))
        onward = replace(
            rules, inputs=inputs, rules=tuple(r for r in others if r.conclusions), added=rules.added - {fact}
        )
        engine = BatchEngine(Plans(onward))

        def decided(numbers: Floats) -> Column:
            columns = {**self._rows.given, fact: _as_column(decision, labels, numbers)}
            return engine.decide(columns, len(numbers), "list").column(self.target.fact)

        return Onward(final, labels, decided)


def _as_column(decision: Decision, labels: tuple[Value, ...], numbers: Floats) -> Column:
    if not labels:
        return Column(decision.fact, Kind.NUMBER, numbers)
    column = Column(decision.fact, decision.kind, np.nan_to_num(numbers, nan=-1).astype(np.int32), labels)
    return as_floats(column) if decision.kind.ordered else column
