"""The form for trying a case: the rules as JavaScript, and what the page must know to explain a result."""

from dataclasses import replace
from typing import Any, NamedTuple

from tree2rules.audit.report.display import parts_of
from tree2rules.codegen.javascript import to_javascript
from tree2rules.model.declarations import Input
from tree2rules.model.digest import digest
from tree2rules.model.expressions import is_unnamed
from tree2rules.model.rules import Let, RuleSet
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import name_text, plain_text
from tree2rules.printing.result_names import ASSUMED, probability_column, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.transform.renaming import renamed


class Field(NamedTuple):
    """`required_by` has the paths of the files that decide nothing without it."""

    declared: Input
    required_by: list[str | None]
    codes: list[str]


def fields(rules: RuleSet) -> list[Field]:
    written = [declared for part in parts_of(rules) for declared in part.inputs]
    found = []
    for declared in rules.needed:
        own = [other for other in written if other.name == declared.name]
        codes = [plain_text(code) for other in own for code in other.missing_codes]
        found.append(Field(declared, [other.file for other in own if other.required], codes))
    return found


def form_code(plans: Plans) -> tuple[str, list[dict[str, Any]]]:
    """The code, and each step with the key under which `trace` gives its value."""
    rules = plans.rules
    taken = {ASSUMED, *map(rule_column, rules.decisions), *map(probability_column, rules.decisions)}
    in_use = taken | rules.kinds.keys()

    def free(name: str) -> str:
        while in_use & {name, rule_column(name), probability_column(name)}:
            name += "_"
        in_use.add(name)
        return name

    keys = {fact: free(fact) for fact in rules.results if fact in taken}
    # `trace` gives only named facts, and a reason shows the value of an expression too.
    expressions = (step for fact, step in rules.steps.items() if is_unnamed(fact) and step.kind.ordered)
    lets = {step.fact: Let(free(f"value {at}"), step.outcomes[0].value) for at, step in enumerate(expressions)}
    if keys or lets:
        plans = Plans(renamed(replace(rules, lets=(*rules.lets, *lets.values())), keys))
    keys |= {fact: let.name for fact, let in lets.items()}
    steps = [
        {
            "fact": fact,
            "key": keys.get(fact, fact),
            "label": name_text(fact) if fact in lets else fact,
            "method": None if fact in lets else step.method.value,
            "formula": expression_text(step.outcomes[0].value) if step.method == "let" else None,
        }
        for fact, step in rules.steps.items()
        if fact in lets or not is_unnamed(fact)
    ]
    return to_javascript(plans, "rule", digest(rules)), steps
