"""The plan: one decision as chains of tests. The engine walks it, and the templates print it."""

from dataclasses import dataclass

from tree2rules.model.expressions import UNNAMED
from tree2rules.model.rules import Condition, Decision, RuleSet
from tree2rules.model.values import Kind, ValueSet, compared


@dataclass(frozen=True, slots=True)
class Test:
    """A test on a fact as it is given. ALSO, closed sets and DEFAULTs are already written into `values`.

    `gaps` is false where an earlier test has dealt with missing values, so that this one need not.
    """

    fact: str
    values: ValueSet
    gaps: bool = True


@dataclass(frozen=True, slots=True)
class Arm:
    """If every test passes, the chain ends in `then`: another chain, or the index of an outcome."""

    tests: tuple[Test, ...]
    then: Chain | int | None


@dataclass(frozen=True, slots=True)
class Chain:
    """The first arm that passes wins, and otherwise `rest`. An outcome of None leaves the fact missing.

    An arm holds the smaller side of a split, so chains nest at most log2(outcomes) deep.
    """

    arms: tuple[Arm, ...]
    rest: int | None

    def all_arms(self) -> tuple[Arm, ...]:
        """The arms, and `rest` as a last one with no test."""
        return (*self.arms, Arm((), self.rest))


def list_plan(rules: RuleSet, decision: Decision) -> Chain:
    """The decision as it is written: one arm per box, in the file's order. REQUIRED inputs are left to `guarded`."""
    inputs = rules.inputs_by_name

    def test(condition: Condition) -> Test:
        if condition.fact in inputs:
            return Test(condition.fact, inputs[condition.fact].as_given(condition.values))
        return Test(condition.fact, condition.values)

    arms = [
        Arm(tuple(map(test, box)), at)
        for at, outcome in enumerate(decision.outcomes)
        for box in outcome.rule.boxes
        if box
    ]
    fallback = len(decision.outcomes) - 1 if decision.has_fallback else None
    return Chain(tuple(arms), fallback)


def fraction_test(name: str) -> Test:
    """That a number is not whole. It is a test on a step that lowering adds for each integer input."""
    return Test(f"{UNNAMED}fraction of {name}", compared(">", 0, Kind.NUMBER))


def guards(rules: RuleSet) -> list[Test]:
    """If any of these passes, a REQUIRED input is missing or unknown, and there is no decision."""
    required = rules.required
    tests = [Test(declared.name, ~declared.known) for declared in required]
    return tests + [fraction_test(declared.name) for declared in required if declared.integer]


def guarded(plan: Chain, rules: RuleSet) -> Chain:
    return Chain((*(Arm((test,), None) for test in guards(rules)), *plan.arms), plan.rest)
