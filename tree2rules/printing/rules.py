"""Declarations, conditions and conclusions as the rule language writes them."""

from collections.abc import Container, Iterable, Mapping

from tree2rules.model.declarations import Input, Output
from tree2rules.model.expressions import Expression, is_predicate, is_unnamed
from tree2rules.model.rules import ALWAYS, Assertion, Box, Condition, Let, Rule, RuleSet
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Kind, Value, ValueSet, one_of, present
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import name_text, set_text, value_text

_MIRRORED = {">": "<", ">=": "<="}
_FOR_ONE_VALUE = {"in": "=", "not in": "!="}


def declaration_text(declared: Input) -> str:
    """An input's INPUT line."""
    parts = [f"INPUT {name_text(declared.name)}:", _type_text(declared)]
    if declared.low is not None:
        parts.append(f"FROM {value_text(declared.low)}")
    if declared.high is not None:
        parts.append(f"TO {value_text(declared.high)}")
    if declared.missing_codes:
        parts.append(f"MISSING {set_text(declared.missing_codes)}")
    if declared.default is not None:
        parts.append(f"DEFAULT {value_text(declared.default)}")
    if declared.required:
        parts.append("REQUIRED")
    if declared.question is not None:
        parts.append(f"ASK {value_text(declared.question)}")
    return " ".join(parts)


def output_text(declared: Output) -> str:
    if declared.values is not None:
        type_text = set_text(declared.values)
    else:
        type_text = "integer" if declared.integer else declared.kind.value
    return f"OUTPUT {name_text(declared.name)}: {type_text}" + (" UNIQUE" if declared.unique else "")


def let_text(let: Let) -> str:
    return f"LET {name_text(let.name)} = {expression_text(let.expression)}"


def _type_text(declared: Input) -> str:
    if declared.values is None:
        return "integer" if declared.integer else declared.kind.value
    spellings = {value: [value] for value in declared.values}
    for spelling, value in declared.also:
        spellings[value].append(spelling)
    return "{" + ", ".join(" ALSO ".join(map(value_text, found)) for found in spellings.values()) + "}"


def shares_text(shares: Iterable[tuple[Value, float]]) -> str:
    return "{" + ", ".join(f"{value_text(key)}: {share!r}" for key, share in shares) + "}"


def conclusions_text(conclusions: Iterable[tuple[str, Expression]], added: Container[str]) -> str:
    """`added` holds the facts that take `+=`."""
    return " AND ".join(
        f"{name_text(fact)} {'+=' if fact in added else '='} {_conclusion_text(value)}" for fact, value in conclusions
    )


def _conclusion_text(value: Expression) -> str:
    text = expression_text(value)
    return f"({text})" if is_predicate(value) else text


def _comparisons_text(subject: str, comparisons: list[Comparison]) -> str:
    """One comparison, or a lower and an upper bound as `1 < x <= 5`."""
    operator, values = comparisons[-1]
    if len(values) > 1:
        return f"{subject} {operator.upper()} {set_text(values)}"
    symbol = _FOR_ONE_VALUE.get(operator, operator)
    text = f"{subject} {symbol} {value_text(values[0])}"
    if len(comparisons) == 1:
        return text
    lower_operator, (lower_bound,) = comparisons[0]
    return f"{value_text(lower_bound)} {_MIRRORED[lower_operator]} {text}"


def membership_text(subject: str, values: ValueSet, kind: Kind) -> str:
    """The test that `subject`, a name as it is written, lies in `values`."""
    alternatives = spell(values, kind)
    if not alternatives:
        return f"{subject} IS MISSING" if values.missing else f"{subject} IN {{}}"
    tests = [_comparisons_text(subject, found) if found else f"{subject} IS NOT MISSING" for found in alternatives]
    if values.missing:
        tests.append("MISSING" if len(tests) == 1 else f"{subject} IS MISSING")
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def condition_text(condition: Condition, kinds: Mapping[str, Kind]) -> str:
    fact = condition.fact
    if kinds[fact] is Kind.BOOLEAN and is_unnamed(fact):
        return _predicate_text(name_text(fact), condition.values)
    return membership_text(name_text(fact), condition.values, kinds[fact])


def _predicate_text(predicate: str, values: ValueSet) -> str:
    """The test that a comparison of two expressions, which may be missing, lies in `values`."""
    if (True in values) == (False in values):
        all_or_none = present(Kind.BOOLEAN) if True in values else one_of((), Kind.BOOLEAN)
        return membership_text(f"({predicate})", all_or_none.with_missing(values.missing), Kind.BOOLEAN)
    text = predicate if True in values else f"NOT ({predicate})"
    return f"({text} OR MISSING)" if values.missing else text


def box_text(box: Box, kinds: Mapping[str, Kind]) -> str:
    return " AND ".join(condition_text(condition, kinds) for condition in box)


def premise_text(boxes: Iterable[Box], kinds: Mapping[str, Kind]) -> str:
    """What stands between IF and THEN, on one line."""
    return " OR ".join(box_text(box, kinds) for box in boxes)


def assertion_text(assertion: Assertion, kinds: Mapping[str, Kind]) -> str:
    """What follows ASSERT, on one line."""
    claim = premise_text(assertion.claim, kinds)
    return claim if assertion.premise == ALWAYS else f"IF {premise_text(assertion.premise, kinds)} THEN {claim}"


def computed_feature(rules: RuleSet) -> str | None:
    """One thing that makes these rules compute, as a clause for a message."""
    for fact, step in rules.steps.items():
        if step.computes:
            return f"{name_text(fact)} {'takes +=' if step.adds else 'is computed'}"
    return f"{name_text(rules.integers[0])} is declared an integer" if rules.integers else None


def rule_text(rule: Rule, rules: RuleSet) -> str:
    """On one line, without its name, its reason or its evidence."""
    then = conclusions_text(rule.conclusions, rules.added)
    return f"OTHERWISE {then}" if rule.is_fallback else f"IF {premise_text(rule.boxes, rules.kinds)} THEN {then}"
