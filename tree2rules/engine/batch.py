"""Decides many rows at once."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.engine.assumptions import AssumptionTally
from tree2rules.engine.masks import is_small, outcomes_by_masks
from tree2rules.engine.results import Coded, Result, computed_result, lists_of
from tree2rules.engine.vectors import Item, Vectors, blank, for_rows
from tree2rules.engine.walker import Walker
from tree2rules.model.expressions import Formula, facts_in, is_unnamed
from tree2rules.model.meaning import matches
from tree2rules.model.plan import Test, guards
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, Method, Outcome, RuleSet
from tree2rules.model.values import Kind, Value, ValueSet, is_empty, position
from tree2rules.printing.result_names import result_columns
from tree2rules.tables.arrays import Floats, Mask
from tree2rules.tables.coding import is_missing, values_of
from tree2rules.tables.columns import Column
from tree2rules.tables.membership import rows_in
from tree2rules.transform.plans import Detail, Plans

_QUICK_TO_LOWER, _FEW_ROWS = 1_000, 50


def _picked_column(decision: Decision, outcomes: NDArray[np.int32]) -> Column:
    """A fact whose rules give constants, as a column that later decisions can test."""
    if decision.kind.ordered:
        places = np.array([*map(position, decision.constants), np.nan])
        return Column(decision.fact, decision.kind, places[outcomes])
    return Column(decision.fact, decision.kind, outcomes, tuple(decision.constants))


def probabilities(decision: Decision) -> NDArray[np.float64]:
    """One row per outcome and a last one for none, with a column per class. NaN where a rule gives none."""
    table = np.full((len(decision.outcomes) + 1, len(decision.classes)), np.nan)
    columns = {label: at for at, label in enumerate(decision.classes)}
    for row, outcome in zip(table, decision.outcomes, strict=False):
        if outcome.probability is not None:
            row[:] = 0.0
            for label, share in outcome.probability:
                row[columns[label]] = share
    return table


def _surely_outside(column: Column, values: ValueSet) -> bool:
    """Whether no row lies in the set. This takes one quick pass, where finding the rows takes several."""
    if column.categories is None:
        may_hold_present = not is_empty(values.with_missing(False))
    else:
        may_hold_present = any(value in values for value in column.categories)
    if may_hold_present:
        return False
    return not (values.missing and _has_missing(column))


def _has_missing(column: Column) -> bool:
    # The least of some numbers is NaN if any is, and the code of a missing category is negative.
    least = column.values.min(initial=0)
    return bool(np.isnan(least) if column.categories is None else least < 0)


def _probability_columns(decision: Decision, outcomes: NDArray[np.int32]) -> Iterator[Coded]:
    by_outcome = probabilities(decision)[:-1]
    for of_class in by_outcome.T.tolist():
        yield Coded(outcomes, [None if math.isnan(share) else share for share in of_class])


class BatchEngine:
    """Decides whole columns, with a walker for each decision's plan."""

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.rules = plans.rules
        self._n_rows_decided = 0
        self._walkers: dict[tuple[str, Detail], Walker] = {}

    def walker(self, fact: str, detail: Detail) -> Walker:
        if (fact, detail) not in self._walkers:
            self._walkers[fact, detail] = Walker(self.plans.body(fact, detail))
        return self._walkers[fact, detail]

    def decide(self, inputs: Mapping[str, Column], n_rows: int, detail: Detail = "rule") -> DecidedRows:
        """With the detail "value", an outcome may be that of another rule with the same value."""
        self._n_rows_decided += n_rows
        return DecidedRows(self, inputs, n_rows, detail)

    def repays_lowering(self, fact: str) -> bool:
        """Lowering a long list takes as long as trying its rules in turn on some hundreds of rows."""
        return len(self.plans.program.steps[fact].outcomes) <= _QUICK_TO_LOWER or self._n_rows_decided > _FEW_ROWS


class DecidedRows:
    """What the rules make of one batch. Each fact is worked out when it is first asked for."""

    def __init__(self, engine: BatchEngine, inputs: Mapping[str, Column], n_rows: int, detail: Detail) -> None:
        self._engine = engine
        self._plans = engine.plans
        self._rules = engine.rules
        self._steps = engine.plans.program.steps
        self._n_rows = n_rows
        self._detail: Detail = detail
        # The table's answers may stand under the name of a fact.
        self._columns = {name: column for name, column in inputs.items() if name not in self._steps}
        self._done: set[str] = set()
        self._outcomes: dict[str, NDArray[np.int32]] = {}
        self._fired: dict[str, list[Mask]] = {}
        self._lists: dict[str, list[Item]] = {}

    def outcomes(self, fact: str) -> NDArray[np.int32]:
        """For a fact that one rule decides, the index of each row's outcome, or -1."""
        self._work_out(fact)
        return self._outcomes[fact]

    def column(self, fact: str) -> Column:
        """Of an input, or of any fact but a list."""
        if fact in self._steps:
            self._work_out(fact)
            if fact not in self._columns:
                self._columns[fact] = _picked_column(self._steps[fact], self._outcomes[fact])
        return self._columns[fact]

    def values(self, fact: str) -> Result:
        step = self._steps[fact]
        is_whole = fact in self._rules.whole_sizes
        if not step.computes:
            return Coded(self.outcomes(fact), step.constants)
        if step.method is not Method.LIST:
            return computed_result(self.column(fact), is_whole)
        self._work_out(fact)
        return lists_of(self._lists[fact], is_whole, self.withheld)

    def of_rules(self, fact: str, label: Callable[[Outcome], str | None]) -> Coded:
        """The label of each row's deciding rule. For a sum or a list, the labels of all its rules that fired."""
        step = self._steps[fact]
        labels = list(map(label, step.outcomes))
        if not step.adds:
            return Coded(self.outcomes(fact), labels)
        self._work_out(fact)
        vectors = Vectors({}, {})
        no_rows = np.zeros(self._n_rows, np.bool_)
        pairs = zip(self._fired[fact], labels, strict=True)
        items = [Item(no_rows if text is None else rows, vectors.column(text or "")) for rows, text in pairs]
        return lists_of(items, is_whole=False, withheld=self.withheld)

    def results(self, with_probabilities: bool = False, with_because: bool = False) -> dict[str, Result]:
        """The table of results: each fact with its rule and what else is asked for, and the mark for assumed inputs."""
        names = result_columns(self._rules, probabilities=with_probabilities, because=with_because)
        columns: list[Result] = []
        for fact, step in self._rules.results.items():
            columns.append(self.values(fact))
            if step.method is Method.LET:
                continue
            columns.append(self.of_rules(fact, lambda outcome: outcome.name))
            if with_because:
                columns.append(self.of_rules(fact, lambda outcome: outcome.rule.because or None))
            if with_probabilities and step.classes:
                columns += _probability_columns(step, self.outcomes(fact))
        marked = np.zeros(self._n_rows, dtype=bool)
        for _, rows in self.assumed:
            marked |= rows
        columns.append(Coded(marked.view(np.int8), [False, True]))
        return dict(zip(names, columns, strict=True))

    @cached_property
    def assumed(self) -> list[tuple[Column, Mask]]:
        """The columns that mark rows as assumed, each with those rows."""
        marked = []
        for name, tests in self._plans.marks.items():
            possible = [test for test in tests if not _surely_outside(self.column(test.fact), test.values)]
            if possible:
                marked.append((self.column(name), self._any_passes(possible)))
        return marked

    def tally(self) -> AssumptionTally:
        """The counts of unknown values, and of missing ones that a DEFAULT filled."""
        tally = AssumptionTally(self._rules)
        tally.add(self.assumed)
        return tally

    @cached_property
    def withheld(self) -> Mask | None:
        """The rows that lack a REQUIRED input, if there are any."""
        tests = guards(self._rules)
        rows = self._any_passes(tests) if tests else None
        return rows if rows is not None and rows.any() else None

    def _passes(self, test: Test) -> Mask:
        return rows_in(self.column(test.fact), test.values)

    def _any_passes(self, tests: Sequence[Test]) -> Mask:
        return reduce(np.logical_or, map(self._passes, tests))

    def _work_out(self, fact: str) -> None:
        """There is no recursion, since a chain of facts may be very long."""
        pending = [fact]
        while pending:
            step = self._steps[pending[-1]]
            if needs := [name for name in step.tested if name in self._steps and name not in self._done]:
                pending += needs
                continue
            pending.pop()
            if step.fact not in self._done:
                self._run(step)
                self._done.add(step.fact)

    def _run(self, step: Decision) -> None:
        fact = step.fact
        for name in step.tested:
            if name not in self._lists:
                self.column(name)
        vectors = Vectors(self._columns, self._lists)
        if step.method is Method.FIRST:
            self._outcomes[fact] = self._first_matches(fact)
            if step.computes:
                self._columns[fact] = self._computed_by_rule(step)
        elif step.method is Method.LET:
            self._store(fact, vectors.column(step.outcomes[0].value))
        else:
            self._fired[fact] = self._rows_of_each_rule(fact)
            items = [
                Item(rows, vectors.column(o.value)) for rows, o in zip(self._fired[fact], step.outcomes, strict=True)
            ]
            if step.method is Method.SUM:
                self._store(fact, Column(fact, Kind.NUMBER, self._sum(step, items)))
            else:
                self._lists[fact] = [Item(rows & ~is_missing(values), values) for rows, values in items]

    def _first_matches(self, fact: str) -> NDArray[np.int32]:
        if not self._engine.repays_lowering(fact):
            outcomes = self._by_the_reference(self._steps[fact])
        elif self._rules.computes and is_small(body := self._plans.body(fact, self._detail)):
            outcomes = outcomes_by_masks(body, self._passes, self._n_rows)
        else:
            outcomes = self._engine.walker(fact, self._detail).outcomes(self._columns, self._n_rows)
        if not is_unnamed(fact) and self.withheld is not None:
            outcomes[self.withheld] = -1
        return outcomes

    def _by_the_reference(self, step: Decision) -> NDArray[np.int32]:
        inputs = self._plans.program.inputs_by_name
        columns = {name: values_of(self._columns[name]) for name in step.tested if name in self._columns}
        indexes = {id(outcome): at for at, outcome in enumerate(step.outcomes)}
        outcomes = np.empty(self._n_rows, np.int32)
        for row in range(self._n_rows):
            facts = {name: inputs[name].read(own[row]) if name in inputs else own[row] for name, own in columns.items()}
            outcomes[row] = indexes.get(id(next(matches(step, facts), None)), -1)
        return outcomes

    def _store(self, fact: str, column: Column) -> None:
        column = for_rows(column, fact, self._n_rows)
        if not is_unnamed(fact) and self.withheld is not None:
            missing = np.nan if column.categories is None else -1
            column = replace(column, values=np.where(self.withheld, missing, column.values))
        self._columns[fact] = column

    def _rows_of_each_rule(self, fact: str) -> list[Mask]:
        arms = self._plans.body(fact, "list").arms
        return [
            reduce(np.logical_or, (reduce(np.logical_and, map(self._passes, arm.tests)) for arm in boxes))
            for _, boxes in groupby(arms, key=lambda arm: arm.then)
        ]

    def _sum(self, step: Decision, shares: Sequence[Item]) -> NDArray[np.float64]:
        size = self._rules.whole_sizes.get(step.fact)
        if size is not None and len(step.constants) == len(shares):
            # Small integers are as exact, and far quicker.
            points: NDArray[Any] = np.zeros(self._n_rows, np.min_scalar_type(-size - 1))
            for rows, value in shares:
                points += rows * value.values.astype(points.dtype)
            return points.astype(np.float64)
        total = np.zeros(self._n_rows)
        with np.errstate(all="ignore"):
            for rows, value in shares:
                # A share that is missing or infinite must not touch the rows that its rule does not match.
                is_finite = np.isfinite(value.values).all()
                total += value.values * rows if is_finite else np.where(rows, value.values, 0.0)
        return total

    def _computed_by_rule(self, step: Decision) -> Column:
        """Each rule's expression is evaluated on just the rows that it decides."""
        outcomes = self._outcomes[step.fact]
        values = blank(step.kind, self._n_rows).values
        categories: list[Value] = []
        for at in np.flatnonzero(np.bincount(outcomes + 1)[1:]).tolist():
            rows = np.flatnonzero(outcomes == at)
            found = self._on_rows(step.outcomes[at].value, rows)
            if found.categories is None:
                values[rows] = found.values
            else:
                values[rows] = np.where(found.values < 0, -1, found.values + np.int32(len(categories)))
                categories += found.categories
        return Column(step.fact, step.kind, values, None if step.kind.ordered else tuple(categories))

    def _on_rows(self, expression: Value | Formula, rows: NDArray[np.intp]) -> Column:
        def part(column: Column) -> Column:
            return replace(column, values=column.values[rows]) if column.values.ndim else column

        names = set(facts_in(expression))
        columns = {name: part(self._columns[name]) for name in names if name not in self._lists}
        lists = {
            name: [Item(item.rows[rows], part(item.values)) for item in self._lists[name]]
            for name in names - columns.keys()
        }
        return Vectors(columns, lists).column(expression)


def class_probabilities(rules: RuleSet, decision: Decision, decided: DecidedRows) -> tuple[Sequence[Value], Floats]:
    """The classes in sorted order, and for each row their probabilities: from a risk, or else from PROBABILITY."""
    risk = risk_behind(rules, decision)
    if risk is None:
        return decision.classes, probabilities(decision)[decided.outcomes(decision.fact)]
    risks = decided.column(risk.decision.fact).values
    by_class = {risk.positive: risks, risk.negative: 1 - risks}
    return sorted(by_class), np.column_stack([by_class[label] for label in sorted(by_class)])
