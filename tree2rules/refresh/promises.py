"""What a refresh must keep: each ASSERT, monotonicity, UNIQUE, and a decision for every input that had one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from tree2rules.audit.assertions import check_assertions
from tree2rules.audit.budget_pool import BASE_STEPS, BudgetPool
from tree2rules.audit.faults import Faults
from tree2rules.audit.findings import Finding
from tree2rules.audit.inquiry import Inquiry
from tree2rules.audit.monotone import check_monotone
from tree2rules.codegen.dsl import to_dsl
from tree2rules.dsl.parser import parse_text
from tree2rules.errors import Error
from tree2rules.learners.options import Directions
from tree2rules.logic.index import Index
from tree2rules.logic.regions import Budget, OutOfBudget, uncovered
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Rule, RuleSet
from tree2rules.model.space import Space
from tree2rules.printing.literals import name_text
from tree2rules.printing.rules import assertion_text
from tree2rules.proofs.solver import read_solver
from tree2rules.refresh.draft import Change
from tree2rules.transform.plans import Plans


class Promises:
    def __init__(self, target: str, monotone: Directions) -> None:
        self._target = target
        self._monotone = monotone

    def unproven(self, rules: RuleSet) -> Mapping[str, Finding]:
        """By its words, each claim that is not proven to hold."""
        claims = [f"ASSERT {assertion_text(claim, rules.kinds)}" for claim in rules.assertions]
        verdicts = dict(zip(claims, check_assertions(rules, [], 1), strict=True))
        directions = {name: way for name, way in self._monotone.items() if name in rules.inputs_by_name}
        risk = risk_behind(rules, rules.decision(self._target))
        for name, way in directions.items():
            claim = f"monotone {name_text(name)}={way}"
            try:
                (verdicts[claim],) = check_monotone(rules, {name: way}, risk.decision.fact if risk else self._target, 1)
            except Error as error:
                verdicts[claim] = Finding("refuted", str(error), None, None)
        return {claim: verdict for claim, verdict in verdicts.items() if verdict.kind != "proven"}

    def broken_by(self, change: Change, before: RuleSet, after: RuleSet) -> str | None:
        """What the change would break, if anything."""
        if len(after.steps) > 1 or after.assertions:
            try:
                parse_text(to_dsl(after))
            except Error:
                return "a rule or an ASSERT that names what it takes away"
        if _opens_a_gap(change, before, after):
            return f"the decision of {name_text(change.fact)} for some inputs"
        if any(output.unique for output in after.outputs) and _n_clashes(after) > _n_clashes(before):
            return "UNIQUE"
        if unproven := self.unproven(after):
            return min(unproven.keys() - self.unproven(before).keys(), default=None)
        return None


def _opens_a_gap(change: Change, before: RuleSet, after: RuleSet) -> bool:
    """Every fact that a changed rule concludes counts, unless it has an OTHERWISE."""
    changed = [before.decisions[change.fact].outcomes[at].rule for at in change.replaced]
    facts = {fact for rule in changed for fact, _ in rule.conclusions}
    if not facts <= after.decisions.keys():
        return True
    open_ended = [
        found for fact in sorted(facts) if not (found := after.decisions[fact]).adds and not found.has_fallback
    ]
    if not open_ended:
        return False
    space = Space.of(replace(after, rules=(*after.rules, *changed)))
    budget = Budget(BASE_STEPS)
    for decision in open_ended:
        index = Index(space, space.regions(box for outcome in decision.outcomes for box in outcome.rule.boxes))
        regions = space.regions(
            box for rule in changed if decision.fact in dict(rule.conclusions) for box in rule.boxes
        )
        try:
            if any(True for region in regions for _ in uncovered(index, index.all, region, budget)):
                return True
        except OutOfBudget:
            return True
    return False


def _faults(rules: RuleSet) -> Faults:
    solver = read_solver(rules, None if rules.computes else Plans(rules).space)
    return Faults(Inquiry(rules, solver, BudgetPool(1, rules)))


def _n_clashes(rules: RuleSet) -> float:
    faults, budget = _faults(rules), Budget(BASE_STEPS)
    suspects = (rule for rule in rules.rules if faults.must_be_unique(rule) and not rule.is_otherwise)
    try:
        return sum(1 for rule in suspects for _ in faults.clashes(rule, budget))
    except OutOfBudget:
        return float("inf")


def dead_among(suspects: Iterable[Rule], rules: RuleSet) -> Iterator[Rule]:
    """Those that are proven never to fire."""
    faults, budget = _faults(rules), Budget(BASE_STEPS)
    with suppress(OutOfBudget):
        for rule in suspects:
            if any(faults.dead(rule, budget)):
                yield rule
