"""The types of the JavaScript module, which TypeScript reads from its comments."""

from typing import Any

from tree2rules.codegen.quoting import comment
from tree2rules.model.rules import Decision, Method, RuleSet
from tree2rules.model.values import Kind
from tree2rules.printing.result_names import ASSUMED, probability_column, rule_column

_GIVEN = {Kind.NUMBER: "number | bigint", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "string | Date"}
_RESULTS = {Kind.NUMBER: "number", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "string"}
_LONGEST_UNION = 60


def type_definitions(rules: RuleSet) -> dict[str, Any]:
    """Each record's members, as lines."""
    inputs = {i.name: f"{_GIVEN[i.kind]} | null | undefined" if i.kind in _GIVEN else "unknown" for i in rules.needed}
    facts = {fact: _result_type(step, bool(rules.required)) for fact, step in rules.results.items()}
    evidence = {ASSUMED: "string[]"}
    for fact, step in rules.decisions.items():
        evidence[rule_column(fact)] = "string[] | null" if step.adds else "string | null"
        if step.classes:
            evidence[probability_column(fact)] = "Record<string, number> | null"
    nested = _nested(inputs)
    return {
        "inputs": _members(inputs),
        "nested_inputs": _members(nested) if nested != inputs else None,
        "facts": _members(facts),
        "evidence": _members(evidence),
        "final": f"Facts[{comment(rules.final_facts[0])}]" if len(rules.final_facts) == 1 else "never",
    }


def _result_type(step: Decision, may_be_withheld: bool) -> str:
    item = _RESULTS[step.item_kind]
    if step.kind is Kind.TEXT and not step.computes:
        union = " | ".join(comment(str(value)) for value in step.values)
        item = union if len(union) <= _LONGEST_UNION else item
    if step.method is Method.LIST:
        item += "[]"
    is_sure = step.method is Method.LIST or (not step.operands and (step.adds or step.has_fallback))
    return item if is_sure and step.method is not Method.LET and not may_be_withheld else f"{item} | null"


def _nested(types: dict[str, str]) -> dict[str, str]:
    """With each dotted name as a path. One whose start is itself a value stays as it is."""
    groups: dict[str, dict[str, str]] = {}
    plain = {}
    for name, type_text in types.items():
        first, dot, rest = name.partition(".")
        if dot and first not in types:
            groups.setdefault(first, {})[rest] = type_text
        else:
            plain[name] = type_text
    return plain | {first: f"{{ {' '.join(_members(_nested(inner)))} }} | null" for first, inner in groups.items()}


def _members(types: dict[str, str]) -> list[str]:
    return [f"{comment(name)}: {type_text};" for name, type_text in types.items()]
