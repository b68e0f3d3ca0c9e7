"""Each decision's plan as nested branches, for a diagram that folds."""

from dataclasses import dataclass

from tree2rules.model.plan import Arm, Chain
from tree2rules.model.rules import Condition, Decision, Outcome, RuleSet
from tree2rules.printing.rules import box_text
from tree2rules.transform.plans import Plans


@dataclass(frozen=True, slots=True)
class Branch:
    """A `test` that leads to more `branches`, or to an `outcome`. An empty test is "otherwise"."""

    test: str
    branches: list[Branch]
    outcome: Outcome | None
    ends: int
    """How many outcomes lie below it."""


def diagrams(plans: Plans) -> dict[str, list[Branch]]:
    """A sum or a list has none, since all its rules are tried."""
    decisions = {fact: decision for fact, decision in plans.rules.decisions.items() if not decision.adds}
    return {fact: _branches(plans.body(fact, "value"), decision, plans.program) for fact, decision in decisions.items()}


def _branches(chain: Chain, decision: Decision, rules: RuleSet) -> list[Branch]:
    def branch(test: str, then: Chain | int | None) -> Branch:
        if isinstance(then, Chain):
            below = _branches(then, decision, rules)
            return Branch(test, below, outcome=None, ends=sum(child.ends for child in below))
        outcome = None if then is None else decision.outcomes[then]
        return Branch(test, [], outcome, ends=1)

    def tests_text(arm: Arm) -> str:
        return box_text(tuple(Condition(test.fact, test.values) for test in arm.tests), rules.kinds)

    return [branch(tests_text(arm), arm.then) for arm in chain.all_arms()]
