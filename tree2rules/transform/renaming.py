"""Rules with some of their facts under other names."""

from collections.abc import Mapping
from dataclasses import replace

from tree2rules.model.expressions import Expression, with_names
from tree2rules.model.rules import Box, Condition, Rule, RuleSet
from tree2rules.printing.expressions import unnamed


def renamed(rules: RuleSet, names: Mapping[str, str]) -> RuleSet:
    """Inputs keep their declarations, and an ASSERT its tests on plain names."""

    def name(fact: str) -> str:
        return names.get(fact, fact)

    def expression(written: Expression) -> Expression:
        return with_names(written, name)

    expressions = {let.name: unnamed(expression(let.expression)) for let in rules.unnamed}
    of_expressions = {old: let.name for old, let in expressions.items()}

    def rewritten(rule: Rule) -> Rule:
        conclusions = tuple((name(fact), expression(value)) for fact, value in rule.conclusions)
        return replace(rule, boxes=_in_boxes(rule.boxes, {**of_expressions, **names}), conclusions=conclusions)

    claims = (
        replace(claim, premise=_in_boxes(claim.premise, of_expressions), claim=_in_boxes(claim.claim, of_expressions))
        for claim in rules.assertions
    )
    return replace(
        rules,
        rules=tuple(map(rewritten, rules.rules)),
        lets=tuple(replace(let, name=name(let.name), expression=expression(let.expression)) for let in rules.lets),
        outputs=tuple(replace(output, name=name(output.name)) for output in rules.outputs),
        added=frozenset(map(name, rules.added)),
        assertions=tuple(claims),
        unnamed=tuple(expressions.values()),
    )


def _in_boxes(boxes: tuple[Box, ...], names: Mapping[str, str]) -> tuple[Box, ...]:
    return tuple(tuple(Condition(names.get(c.fact, c.fact), c.values) for c in box) for box in boxes)
