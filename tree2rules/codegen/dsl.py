"""A rule set as the text of a `.rules` file."""

from collections.abc import Mapping

from tree2rules.codegen.rendering import render
from tree2rules.model.rules import FORMAT, Input, Rule, RuleSet
from tree2rules.model.text import conclusions_text, condition_text, shares_text, value_text
from tree2rules.model.values import Kind

_WIDTH = 100


def to_dsl(rules: RuleSet) -> str:
    return render(
        "rules.j2",
        format=FORMAT,
        rules=rules,
        type_of=_type_text,
        premise=lambda rule: _premise_text(rule, rules.kinds),
        conclusions=conclusions_text,
        shares=shares_text,
    )


def _type_text(declared: Input) -> str:
    if declared.values is None:
        return declared.kind.value
    spellings = {value: [value] for value in declared.values}
    for spelling, value in declared.also:
        spellings[value].append(spelling)
    return "{" + ", ".join(" ALSO ".join(map(value_text, found)) for found in spellings.values()) + "}"


def _premise_text(rule: Rule, kinds: Mapping[str, Kind]) -> str:
    boxes = []
    for box in rule.boxes:
        tests = [condition_text(condition, kinds) for condition in box]
        text = (" AND " if sum(len(test) + 5 for test in tests) <= _WIDTH else "\n    AND ").join(tests)
        boxes.append(f"({text})" if len(box) > 1 and len(rule.boxes) > 1 else text)
    return "\n    OR ".join(boxes)
