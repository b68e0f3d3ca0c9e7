"""The reference: read the inputs, then try the rules in order. Every faster path is tested against it."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tree2rules.model.evaluation import as_result, evaluate
from tree2rules.model.expressions import is_unnamed
from tree2rules.model.rules import Box, Decision, Method, Outcome, RuleSet

Facts = dict[str, Any]
"""By name, a value, a list of values, or None for a missing one."""

Fired = dict[str, list[Outcome] | None]
"""For each step, the outcomes that made its value. None if a REQUIRED input withholds it."""


def holds(box: Box, facts: Facts) -> bool:
    return all(facts[condition.fact] in condition.values for condition in box)


def matches(decision: Decision, facts: Facts) -> Iterator[Outcome]:
    return (outcome for outcome in decision.outcomes if any(holds(box, facts) for box in outcome.rule.boxes))


def lacks_required(rules: RuleSet, given: Facts) -> bool:
    return any(declared.read(given[declared.name]) is None for declared in rules.required)


def run(rules: RuleSet, given: Facts, withheld: bool = False) -> tuple[Facts, Fired]:
    """Every fact as the rules see it. No named fact is concluded if they are `withheld`, as they are by REQUIRED."""
    facts: Facts = {declared.name: declared.read(given[declared.name]) for declared in rules.needed}
    withheld = withheld or lacks_required(rules, given)
    fired: Fired = {}
    for fact, step in rules.steps.items():
        if withheld and not is_unnamed(fact):
            facts[fact] = fired[fact] = None
            continue
        outcomes = fired[fact] = list(islice(matches(step, facts), None if step.adds else 1))
        if step.computes:
            values = [evaluate(outcome.value, facts) for outcome in outcomes]
            facts[fact] = as_result(_combined(step.method, values), fact in rules.whole_sizes)
        else:
            facts[fact] = outcomes[0].value if outcomes else None
    return facts, fired


def _combined(method: Method, values: list[Any]) -> Any:
    """A fact's value, from those of its rules that take part."""
    if method is Method.LIST:
        return [value for value in values if value is not None]
    if method is not Method.SUM:
        return values[0] if values else None
    # Not `sum`, which makes up for rounding errors.
    total = 0.0
    for value in values:
        total += math.nan if value is None else value
    return None if math.isnan(total) else total
