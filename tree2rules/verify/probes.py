"""Rows built from the rules, such that a wrong threshold, category or branch for missing values shows in a result.

This is boundary-value analysis, at the inputs that `search` finds for each test.
"""

import math
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice, product
from typing import NamedTuple

from tree2rules.logic.regions import DEFAULT_STEPS, Budget, OutOfBudget
from tree2rules.model.axis import MISSING, Axis, span
from tree2rules.model.bitsets import bits
from tree2rules.model.plan import Arm, Chain, fraction_test, guarded, guards
from tree2rules.model.rules import Condition, Decision
from tree2rules.model.values import Kind, Value, after, kind_of, value_at
from tree2rules.proofs.bases import Base
from tree2rules.proofs.solver import Example, given_solver
from tree2rules.transform.plans import Detail, Plans
from tree2rules.verify.computed_probes import ComputedProbes, operand_values
from tree2rules.verify.runners.runner import Record
from tree2rules.verify.search import Label, Site, sites

_MIXED_ROWS = 200
# The chance that a mixed row takes a value from another row.
_MIXING_PROBABILITY = 0.5
_ROWS_WITH_FRACTIONS = 10
_MOST_EDITED_ROWS = 20_000
# Of the values on a test's larger side. Every value on its smaller side is tried.
_MOST_OTHERS = 40
# Segment 0 holds the missing values.
_FIRST_SEGMENT = 1
_ALSO_MISSING: dict[Kind, tuple[Value, ...]] = {Kind.NUMBER: (math.nan,), Kind.TEXT: ("",), Kind.ANY: ("",)}


class _Sensitive(NamedTuple):
    """A segment of a tested fact, and inputs with it for which the test matters."""

    segment: int
    example: Example


class Probes:
    """`details` names the plans that the code prints. `edited` are literals in it that may have been put in by hand."""

    def __init__(self, plans: Plans, details: Sequence[Detail], edited: Sequence[Value] = ()) -> None:
        rules = plans.rules
        self.gave_up = 0
        """How many searches ran out of budget."""
        # A set that keeps its order.
        self._rows: dict[tuple[Value | None, ...], None] = {}
        labelled_plans = list(_labelled_plans(plans, details))
        conditions = (condition for plan, _ in labelled_plans for condition in _conditions(plan))
        self._solver = given_solver([Base(rules)], also=conditions)
        self._computed = ComputedProbes(self._solver)
        self._space = self._solver.space
        self._base_record = self._solver.record({})
        for decision in rules.decisions.values():
            if not decision.adds:
                self._reach_each_rule(decision)
        for example in self._computed.for_results():
            self._add(example)
        with_fractions = {fraction_test(name).fact: name for name in rules.integers}
        guard_tests, probed_guards = set(guards(rules)), set()
        for plan, label in labelled_plans:
            for site in sites(plan, self._solver, label):
                if site.withholds and site.test in guard_tests:
                    # Every plan starts with the same guards, and a row that trips one trips it in all.
                    if site.test in probed_guards:
                        continue
                    probed_guards.add(site.test)
                if site.test.fact not in with_fractions:
                    self._probe(site)
        self._add_fractions(with_fractions.values())
        chance = random.Random(0)
        self._add_edited_literals(edited, chance)
        self._add_mixed_rows(chance)

    @property
    def records(self) -> list[Record]:
        return [dict(zip(self._base_record, row, strict=True)) for row in self._rows]

    def _add(self, example: Example, fact: str | None = None, values: Iterable[Value | None] = ()) -> None:
        """The example's row or, if `fact` is an input, one with each of these values for it."""
        record = example.record
        variants = [record | {fact: value} for value in values] if fact in record else []
        # Another value for an input that the prover chose may lead elsewhere.
        for variant in variants if variants and fact not in example.found else [record, *variants]:
            self._rows[tuple(variant.values())] = None

    def _reach_each_rule(self, decision: Decision) -> None:
        """A row for each outcome, and one that gets none."""
        for outcome in (*range(len(decision.outcomes)), None):
            try:
                if (example := self._solver.where(decision.fact, [outcome], {}, Budget(DEFAULT_STEPS))) is not None:
                    self._add(example)
            except OutOfBudget:
                self.gave_up += 1

    def _sensitive(self, site: Site, segments: int, mistaken_for: int | None = None) -> Example | None:
        try:
            return site.sensitive_example(segments, mistaken_for)
        except OutOfBudget:
            self.gave_up += 1
            return None

    def _probe(self, site: Site) -> None:
        axis = self._space[site.test.fact]
        passing = axis.mask(site.test.values)
        smaller_side, larger_side = sorted((axis.present & passing, axis.present & ~passing), key=int.bit_count)
        if axis.is_line:
            for side in filter(None, (smaller_side, larger_side)):
                for interval in axis.runs(side):
                    self._probe_interval(site, interval)
        else:
            self._probe_categories(site, smaller_side, larger_side)
        self._probe_missing(site)
        for example in self._computed.at(site):
            self._add(example)

    def _probe_missing(self, site: Site) -> None:
        fact = site.test.fact
        axis = self._space[fact]
        mistakes: list[int | None] = [None]
        if axis.closed is None and fact in self._base_record:
            # Where no test expects them, SQL takes NaN for the largest number, and any code takes "" for other text.
            mistakes.append(_last_segment(axis))
        for mistaken_for in mistakes:
            if (example := self._sensitive(site, MISSING, mistaken_for)) is not None:
                self._add(example, fact, (None, *_ALSO_MISSING.get(axis.kind, ())))

    def _probe_categories(self, site: Site, smaller_side: int, larger_side: int) -> None:
        fact = site.test.fact
        axis = self._space[fact]
        unlisted = _last_segment(axis) if axis.closed is None else 0
        few = smaller_side & ~unlisted
        others = bits(larger_side & site.possible[fact] & ~unlisted)
        if not axis.kind.ordered:
            others = islice(others, _MOST_OTHERS)
        for segment in (*bits(few), *others):
            if (example := self._sensitive(site, 1 << segment)) is not None:
                self._add(example)
        if unlisted and (example := self._sensitive(site, unlisted)) is not None:
            self._add(example, fact, (axis.example(unlisted), *_near_misses(axis, few)))

    def _probe_interval(self, site: Site, interval: int) -> None:
        """At each end of an interval that has a threshold, the nearest value for which the test matters."""
        fact = site.test.fact
        axis = self._space[fact]
        lowest, highest = span(interval)
        is_bounded_below = lowest > _FIRST_SEGMENT
        is_bounded_above = highest < axis.n_segments - 1
        if is_bounded_below and (found := self._nearest(site, interval, from_below=True)):
            self._add(found.example, fact, [_least_value(axis, found.segment)])
        if is_bounded_above and (found := self._nearest(site, interval, from_below=False)):
            self._add(found.example, fact, [_greatest_value(axis, found.segment)])
        if interval == axis.present and (example := self._sensitive(site, interval)) is not None:
            self._add(example)

    def _nearest(self, site: Site, interval: int, from_below: bool) -> _Sensitive | None:
        """The segment nearest to one end of the interval for which the test matters."""

        def outermost(segments: int) -> int:
            lowest, highest = span(segments)
            return lowest if from_below else highest

        end = outermost(interval)
        if (example := self._sensitive(site, 1 << end)) is not None:
            return _Sensitive(end, example)
        nearest = None
        # The nearest value of a computed fact is looked for by `ComputedProbes`.
        candidates = interval & ~(1 << end) if site.test.fact in self._base_record else 0
        while candidates and (example := self._sensitive(site, candidates)) is not None:
            fact = site.test.fact
            is_chosen = fact in example.found
            segment = outermost(self._space[fact].segment(example.found[fact]) if is_chosen else example.region[fact])
            nearest = _Sensitive(segment, example)
            candidates &= _segments_below(segment) if from_below else ~_segments_below(segment + 1)
        return nearest

    def _add_fractions(self, integers: Collection[str]) -> None:
        """Some rows again, with a fraction in an input that should be whole."""
        rows = list(islice(self._rows, _ROWS_WITH_FRACTIONS))
        for column, name in enumerate(self._base_record):
            for row in rows if name in integers else ():
                if isinstance(whole := row[column], int | float):
                    for value in (whole + 0.5, whole - 0.5, math.nextafter(whole, math.inf)):
                        self._rows[(*row[:column], value, *row[column + 1 :])] = None

    def _add_edited_literals(self, edited: Sequence[Value], chance: random.Random) -> None:
        """A case that was added by hand is found only by a row that holds its value."""
        replacements = [
            (column, value)
            for column, name in enumerate(self._base_record)
            for literal in edited
            if kind_of(literal) is self._space[name].kind
            for value in _with_neighbours(literal)
        ]
        enough_rows = _MOST_EDITED_ROWS // max(len(replacements), 1) + 1
        rows = chance.sample(list(self._rows), min(len(self._rows), enough_rows))
        for row, (column, value) in islice(product(rows, replacements), _MOST_EDITED_ROWS):
            self._rows[(*row[:column], value, *row[column + 1 :])] = None

    def _add_mixed_rows(self, chance: random.Random) -> None:
        """Rows with several odd values at once, and with infinities."""
        pools = []
        for column, name in enumerate(self._base_record):
            pool = [*dict.fromkeys(row[column] for row in self._rows), None]
            if self._space[name].kind is Kind.NUMBER:
                pool += [math.inf, -math.inf]
            if name in self._solver.bases.operands:
                pool += operand_values(self._space[name].kind)
            pools.append(pool)
        rows = list(self._rows) or [tuple(self._base_record.values())]
        for _ in range(_MIXED_ROWS):
            mixed = list(chance.choice(rows))
            for column, pool in enumerate(pools):
                if chance.random() < _MIXING_PROBABILITY:
                    mixed[column] = chance.choice(pool)
            self._rows[tuple(mixed)] = None


def _labelled_plans(plans: Plans, details: Sequence[Detail]) -> Iterator[tuple[Chain, Label]]:
    """Each plan that the code prints, with what its results tell apart."""
    for fact, decision in plans.program.steps.items():
        if decision.adds:
            # Each rule is a plan of its own.
            for _, arms in groupby(plans.body(fact, "list").arms, key=lambda arm: arm.then):
                yield guarded(Chain(tuple(arms), None), plans.rules), lambda outcome: outcome
            continue
        value_numbers: dict[object, int] = {}
        by_value = tuple(value_numbers.setdefault(outcome.value, len(value_numbers)) for outcome in decision.outcomes)
        by_rule = tuple(range(len(decision.outcomes)))
        labellings = {"value": [by_value], "rule": [by_rule], "list": [by_value, by_rule]}
        searched = set()
        for detail in details:
            plan = plans.plan(fact, detail)
            for labels in labellings[detail]:
                if (id(plan), labels) not in searched:
                    searched.add((id(plan), labels))
                    yield plan, labels.__getitem__
    # The mark for assumed inputs is one more plan, with a single outcome.
    assumed_arms = tuple(Arm((test,), 0) for tests in plans.marks.values() for test in tests)
    yield Chain(assumed_arms, None), lambda outcome: outcome


def _conditions(plan: Chain) -> Iterator[Condition]:
    for arm in plan.arms:
        for test in arm.tests:
            yield Condition(test.fact, test.values)
        if isinstance(arm.then, Chain):
            yield from _conditions(arm.then)


def _last_segment(axis: Axis) -> int:
    """As a mask. In an open set, it holds what lies above the last cut, or every value that is not listed."""
    return 1 << (axis.n_segments - 1)


def _segments_below(segment: int) -> int:
    return (1 << segment) - 1


def _upper_cut(axis: Axis, segment: int) -> float:
    return axis.cuts[segment - _FIRST_SEGMENT]


def _greatest_value(axis: Axis, segment: int) -> Value:
    return value_at(_upper_cut(axis, segment), axis.kind)


def _least_value(axis: Axis, segment: int) -> Value:
    return value_at(after(_upper_cut(axis, segment - 1), axis.kind), axis.kind)


def _near_misses(axis: Axis, listed: int) -> list[str]:
    """Unlisted texts that a careless collation would take for the first listed one."""
    segment = next(bits(listed), None)
    if segment is None:
        return []
    text = str(axis.categories[segment - _FIRST_SEGMENT])
    return [twin for twin in (text.swapcase(), f"{text} ") if axis.segment(twin) == _last_segment(axis)]


def _with_neighbours(literal: Value) -> tuple[Value, ...]:
    if isinstance(literal, float):
        return math.nextafter(literal, -math.inf), literal, math.nextafter(literal, math.inf)
    return (literal,)
