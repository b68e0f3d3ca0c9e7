"""Edits to the rules that there are. Each has a price: the log of the number of others like it that were tried."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.expressions import Expression
from tree2rules.model.rules import Box, Condition, Decision, Rule
from tree2rules.model.values import Categories, Kind, Ranges, Value, ValueSet, one_of
from tree2rules.refresh.boxes import BoxSearch
from tree2rules.refresh.cuts import Cut, best_moves, moved
from tree2rules.refresh.draft import Change, EditKind
from tree2rules.refresh.scanner import Scanner
from tree2rules.refresh.standing import Standing
from tree2rules.tables.coding import as_floats, is_missing, rows_of
from tree2rules.tables.columns import Column

FEWEST_HELPED = 6
"""No edit is made for the sake of fewer rows."""

_PRICE_OF_A_THRESHOLD = math.log(6)
_PRICE_OF_A_CONCLUSION = math.log(3)


class Proposal(NamedTuple):
    """`evidence` and `price` are in nats."""

    change: Change
    evidence: float
    price: float
    new_conditions: Box = ()

    @property
    def merit(self) -> float:
        return self.evidence - self.price


class _Site(NamedTuple):
    """Where a condition stands."""

    rule: int
    box: int
    at: int


def conclusions_with(value: Value, decision: Decision, own: Rule | None) -> tuple[tuple[str, Expression], ...]:
    """Where a list's rules conclude several facts at once, a value brings along what it does in other rules."""
    rules = [] if decision.adds else [outcome.rule for outcome in decision.outcomes if outcome.value == value]
    along = dict(rules[0].conclusions) if rules else {}
    if own is None:
        return tuple(along.items()) or ((decision.fact, value),)
    along[decision.fact] = value
    return tuple((fact, along.get(fact, old)) for fact, old in own.conclusions)


class Proposals:
    def __init__(self, standing: Standing, scanner: Scanner | None) -> None:
        self._standing = standing
        self._scanner = scanner
        self._loss = standing.loss
        self._rules = [outcome.rule for outcome in standing.decision.outcomes]
        self._sites = [
            _Site(rule, box, at)
            for rule in standing.editable()
            for box, conditions in enumerate(self._rules[rule].boxes)
            for at in range(len(conditions))
        ]
        self._price_of_a_rule = math.log(len(self._rules))
        self._price_of_a_site = math.log(max(len(self._sites), 1))

    def __iter__(self) -> Iterator[Proposal]:
        for rule in self._standing.editable():
            yield from self._of_rule(rule)
        sharing: dict[tuple[str, float], list[_Site]] = {}
        is_promising = set()
        for site in self._sites:
            if (near := self._near_misses(site)) is not None:
                is_promising.add(site)
                yield from self._of_condition(site, *near)
            condition = self._condition(site)
            for cut in condition.values.cuts if isinstance(condition.values, Ranges) else ():
                sharing.setdefault((condition.fact, cut), []).append(site)
        for (fact, cut), sites in sharing.items():
            if len(sites) > 1 and not is_promising.isdisjoint(sites):
                yield from self._of_shared_threshold(fact, cut, sites)
                yield from self._of_shared_condition(sites)

    def _change(self, kind: EditKind, replaced: dict[int, Rule | None]) -> Change:
        return Change(kind, self._standing.decision.fact, replaced)

    def _condition(self, site: _Site) -> Condition:
        return self._rules[site.rule].boxes[site.box][site.at]

    def _only_in(self, rule: int, box: int, conditions: Box) -> int:
        """The rows that meet these conditions, and no other box of the rule."""
        others = (self._standing.in_box(other) for at, other in enumerate(self._rules[rule].boxes) if at != box)
        return self._standing.in_box(conditions) & ~reduce(or_, others, 0)

    def _of_rule(self, at: int) -> Iterator[Proposal]:
        standing, rule = self._standing, self._rules[at]
        counting, leaving = standing.leaving(at)
        if counting.bit_count() < FEWEST_HELPED:
            return
        rows = standing.indexes(counting)
        kind = EditKind.POINTS_CHANGED if standing.decision.adds else EditKind.CONCLUSION_CHANGED
        for value, gains in standing.other_conclusions(at, rows):
            changed = replace(rule, conclusions=conclusions_with(value, standing.decision, rule))
            price = self._price_of_a_rule + _PRICE_OF_A_CONCLUSION
            yield Proposal(self._change(kind, {at: changed}), self._loss.evidence_of(gains.amounts[rows]), price)
        if rule.is_fallback or (counting & leaving.helped).bit_count() < FEWEST_HELPED:
            return
        if len(self._rules) > 1:
            evidence = self._loss.evidence_of(leaving.amounts[rows])
            yield Proposal(self._change(EditKind.RULE_DROPPED, {at: None}), evidence, self._price_of_a_rule)
        for box, conditions in enumerate(rule.boxes):
            rows = standing.indexes(counting & self._only_in(at, box, conditions))
            if len(rule.boxes) > 1:
                shorter = replace(rule, boxes=rule.boxes[:box] + rule.boxes[box + 1 :])
                evidence = self._loss.evidence_of(leaving.amounts[rows])
                yield Proposal(self._change(EditKind.CONDITION_DROPPED, {at: shorter}), evidence, self._price_of_a_site)
            yield from self._with_another_condition(at, box, rows, leaving.amounts[rows])

    def _with_another_condition(self, at: int, box: int, rows: Ints, gains: Floats) -> Iterator[Proposal]:
        if self._scanner is None:
            return
        leavers = BoxSearch(self._scanner, self._loss, rows, gains).one_condition()
        if leavers is not None:
            ((fact, values),) = ((condition.fact, ~condition.values) for condition in leavers.box)
            if not is_missing(self._scanner.columns[fact]).any():
                values = values.with_missing(False)
            rule, added = self._rules[at], Condition(fact, values)
            longer = _with_box(rule, box, (*rule.boxes[box], added))
            change = self._change(EditKind.CONDITION_ADDED, {at: longer})
            yield Proposal(change, leavers.evidence, self._price_of_a_rule + leavers.price, (added,))

    def _near_misses(self, site: _Site) -> tuple[Ints, Floats] | None:
        """The rows whose outcome hangs on this one condition, with their gains if it went the other way."""
        standing = self._standing
        box = self._rules[site.rule].boxes[site.box]
        hanging = self._only_in(site.rule, site.box, box[: site.at] + box[site.at + 1 :])
        outside, joining = standing.joining(site.rule)
        inside, leaving = standing.leaving(site.rule)
        if (hanging & (outside & joining.helped | inside & leaving.helped)).bit_count() < FEWEST_HELPED:
            return None
        joiners, leavers = standing.indexes(hanging & outside), standing.indexes(hanging & inside)
        return np.append(joiners, leavers), np.append(joining.amounts[joiners], leaving.amounts[leavers])

    def _of_condition(self, site: _Site, rows: Ints, gains: Floats) -> Iterator[Proposal]:
        condition = self._condition(site)
        values = condition.values
        column = rows_of(self._standing.column(condition.fact), rows)

        def proposal(kind: EditKind, new: ValueSet | None, evidence: float, price: float = 0.0) -> Proposal:
            change = self._change(kind, {site.rule: _with_values(self._rules[site.rule], site, new)})
            return Proposal(change, evidence, self._price_of_a_site + price)

        if len(self._rules[site.rule].boxes[site.box]) > 1:
            fails = ~self._standing.mask(self._standing.passing(condition))[rows]
            yield proposal(EditKind.CONDITION_DROPPED, None, self._loss.evidence_of(gains[fails]))
        if (missing := is_missing(column)).any() and _names_values(values):
            other_way = values.with_missing(not values.missing)
            yield proposal(EditKind.VALUES_CHANGED, other_way, self._loss.evidence_of(gains[missing]))
        if column.categories is not None and not (isinstance(values, Ranges) and len(values.cuts) == 1):
            for new, evidence, price in self._other_sets(values, column, gains):
                yield proposal(EditKind.VALUES_CHANGED, new, evidence, price)
        elif isinstance(values, Ranges):
            numbers = as_floats(column).values
            for cut in Cut.all_of(values):
                for move in best_moves(cut, numbers, gains, column.kind, self._loss):
                    new = moved(values, cut.place, move.place)
                    yield proposal(EditKind.THRESHOLD_MOVED, new, move.evidence, _PRICE_OF_A_THRESHOLD)
            if len(values.cuts) == 2:
                low, high = values.cuts
                for kept, passed in (((high,), numbers <= low), ((low,), numbers > high)):
                    one_bound = Ranges(kept, values.first != (kept == (high,)), values.missing)
                    yield proposal(EditKind.CONDITION_DROPPED, one_bound, self._loss.evidence_of(gains[passed]))

    def _other_sets(self, values: ValueSet, column: Column, gains: Floats) -> Iterator[tuple[ValueSet, float, float]]:
        """The set with the most telling category put in or taken out, and with the two most telling, and so on."""
        categories = column.categories or ()
        if column.kind is Kind.ANY or len(categories) < 2:
            return
        present = column.values >= 0
        codes, gains = column.values[present], gains[present]
        parts = (np.maximum(gains, 0), np.maximum(-gains, 0), gains**2)
        sums = np.array([np.bincount(codes, part, len(categories)) for part in parts])
        evidence = self._loss.evidence(*sums)
        price = math.log(len(categories))
        telling = [code for code in np.argsort(-evidence, kind="stable").tolist() if evidence[code] > price]
        if telling:
            flipped = one_of((categories[code] for code in telling), column.kind)
            new = (values & ~flipped | ~values & flipped).with_missing(values.missing)
            n_passing = sum(category in new for category in categories)
            if 0 < n_passing < len(categories):
                yield new, float(self._loss.evidence(*sums[:, telling].sum(axis=1))), price * len(telling)

    def _of_shared_condition(self, sites: Sequence[_Site]) -> Iterator[Proposal]:
        """A tree may cut one segment into several rules. Dropping them all is one edit."""
        sharing: dict[Condition, set[int]] = {}
        for site in sites:
            if len(self._rules[site.rule].boxes) == 1:
                sharing.setdefault(self._condition(site), set()).add(site.rule)
        for rules in sharing.values():
            if 1 < len(rules) < len(self._rules):
                evidence = self._loss.evidence_of(self._standing.gains_with(dict.fromkeys(rules, 0)))
                yield Proposal(
                    self._change(EditKind.RULE_DROPPED, dict.fromkeys(sorted(rules))), evidence, self._price_of_a_rule
                )

    def _of_shared_threshold(self, fact: str, place: float, sites: Sequence[_Site]) -> Iterator[Proposal]:
        """Rules that come from a tree repeat a threshold, on both of its sides. Moving it in all is one edit."""
        standing = self._standing
        sets = [values for site in sites if isinstance(values := self._condition(site).values, Ranges)]
        cuts = [cut for values in sets for cut in Cut.all_of(values) if cut.place == place]
        shared = Cut(max(cut.low for cut in cuts), place, min(cut.high for cut in cuts))

        def with_sets(new_sets: Sequence[ValueSet]) -> dict[int, Rule]:
            rules: dict[int, Rule] = {}
            for site, values in zip(sites, new_sets, strict=True):
                rules[site.rule] = _with_values(rules.get(site.rule, self._rules[site.rule]), site, values)
            return rules

        reversed_rules = with_sets([~values for values in sets])
        gains = standing.gains_with(
            {at: reduce(or_, map(standing.in_box, rule.boxes)) for at, rule in reversed_rules.items()}
        )
        rows = gains.nonzero()[0]
        column = as_floats(standing.column(fact))
        for move in best_moves(shared, column.values[rows], gains[rows], column.kind, self._loss):
            rules = with_sets([moved(values, place, move.place) for values in sets])
            price = self._price_of_a_site - math.log(len(sites)) + _PRICE_OF_A_THRESHOLD
            yield Proposal(self._change(EditKind.THRESHOLD_MOVED, {**rules}), move.evidence, price)


def _names_values(values: ValueSet) -> bool:
    """Whether it asks for more than that a value is missing, or is not."""
    return bool(values.listed if isinstance(values, Categories) else values.cuts)


def _with_box(rule: Rule, at: int, box: Box) -> Rule:
    return replace(rule, boxes=(*rule.boxes[:at], box, *rule.boxes[at + 1 :]))


def _with_values(rule: Rule, site: _Site, values: ValueSet | None) -> Rule:
    """None drops the condition."""
    box = rule.boxes[site.box]
    new = () if values is None else (Condition(box[site.at].fact, values),)
    return _with_box(rule, site.box, (*box[: site.at], *new, *box[site.at + 1 :]))
