"""A rule set as the text of a `.rules` file."""

from collections.abc import Mapping
from functools import partial

from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.rendering import render
from tree2rules.model.rules import FORMAT, Rule, RuleSet
from tree2rules.model.values import Kind
from tree2rules.printing.literals import set_text
from tree2rules.printing.rules import (
    assertion_text,
    conclusions_text,
    condition_text,
    declaration_text,
    let_text,
    output_text,
    shares_text,
)
from tree2rules.transform.plans import Plans

_WIDTH = 100
_AND = " AND "


def write_dsl(plans: Plans, options: CompileOptions) -> str:
    return to_dsl(plans.rules)


def to_dsl(rules: RuleSet, with_rules: bool = True) -> str:
    return render(
        "rules.j2",
        format=FORMAT,
        rules=rules,
        with_rules=with_rules,
        declaration=declaration_text,
        listed=set_text,
        premise=lambda rule: _premise_text(rule, rules.kinds),
        conclusions=partial(conclusions_text, added=rules.added),
        output=output_text,
        let=let_text,
        assertion=partial(assertion_text, kinds=rules.kinds),
        shares=shares_text,
    )


def _premise_text(rule: Rule, kinds: Mapping[str, Kind]) -> str:
    boxes = []
    for box in rule.boxes:
        tests = [condition_text(condition, kinds) for condition in box]
        fits_on_one_line = sum(len(test) + len(_AND) for test in tests) <= _WIDTH
        joint = _AND if fits_on_one_line else "\n    AND "
        text = joint.join(tests)
        needs_parentheses = len(box) > 1 and len(rule.boxes) > 1
        boxes.append(f"({text})" if needs_parentheses else text)
    return "\n    OR ".join(boxes)
