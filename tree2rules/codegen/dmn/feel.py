"""Values, tests and expressions as FEEL, in which null is a missing value."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal

from tree2rules.model.declarations import Input
from tree2rules.model.expressions import Call, Expression, Name, is_unnamed, kind_of_expression
from tree2rules.model.rules import Box, Condition, RuleSet
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Kind, Value, ValueSet, one_of
from tree2rules.printing.literals import value_text
from tree2rules.printing.table_cells import interval_text

_PATTERNS = {
    **{sign: f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "<", "<=", ">", ">=")},
    **{name: f"({{}}).{name}" for name in ("year", "month", "weekday")},
    **{sign: f"(if {{0}} = null or {{1}} = null then null else {{0}} {sign} {{1}})" for sign in ("=", "!=")},
    "negative": "(0 - {})",
    "years": "years and months duration({}, {}).years",
}
_FUNCTIONS = {"ceil": "ceiling", "round": "round half up"}


def literal(value: Value | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, date):
        return f'date("{value.isoformat()}")'
    if isinstance(value, float):
        # Before DMN 1.5, a number has no exponent.
        return format(Decimal(repr(value)), "f")
    # FEEL has JSON's escapes, but for two.
    return (
        value_text(value)
        .replace("\\\\", "\0")
        .replace("\\b", "\\u0008")
        .replace("\\f", "\\u000c")
        .replace("\0", "\\\\")
    )


def unary_tests(values: ValueSet, kind: Kind, may_be_empty: bool = False) -> str:
    """An input's text `may_be_empty`, which counts as missing."""
    nulls = ["null", '""'] if may_be_empty and kind in (Kind.TEXT, Kind.ANY) else ["null"]
    alternatives = spell(values, kind)
    match alternatives:
        case [[]] | [[Comparison("not in")]]:
            listed = [literal(value) for comparison in alternatives[0] for value in comparison.values]
            excluded = listed if values.missing else [*listed, *nulls]
            return f"not({', '.join(excluded)})" if excluded else "-"
    return ", ".join([*map(_unary_test, alternatives), *nulls * values.missing])


def _unary_test(comparisons: list[Comparison]) -> str:
    if len(comparisons) == 2:
        return interval_text(comparisons, literal)
    ((operator, values),) = comparisons
    return ", ".join(map(literal, values)) if operator == "in" else f"{operator} {literal(values[0])}"


class Feel:
    """A test takes its input's declaration into its values where it can. An expression spells the declaration out."""

    def __init__(self, rules: RuleSet, names: Mapping[str, str]) -> None:
        self._rules, self._names = rules, names

    def _tested_as_given(self, fact: str) -> Input | None:
        declared = self._rules.inputs_by_name.get(fact)
        return None if declared is None or (declared.integer and declared.default is not None) else declared

    def subject(self, fact: str) -> str:
        return self._names[fact] if self._tested_as_given(fact) else self.text(Name(fact, self._rules.kinds[fact]))

    def cell(self, condition: Condition) -> str:
        """Empty if nothing passes."""
        declared = self._tested_as_given(condition.fact)
        values = declared.as_given(condition.values) if declared else condition.values
        return unary_tests(values, self._rules.kinds[condition.fact], may_be_empty=declared is not None)

    def premise(self, boxes: Iterable[Box]) -> str:
        tests = ([_passes(self.subject(found.fact), self.cell(found)) for found in box] for box in boxes)
        return " or ".join(f"({' and '.join(box) or 'true'})" for box in tests)

    def _is_in(self, declared: Input, values: ValueSet) -> str:
        return _passes(self._names[declared.name], unary_tests(values, declared.kind, may_be_empty=True))

    def is_known(self, declared: Input) -> str:
        name = self._names[declared.name]
        return self._is_in(declared, declared.known) + f" and floor({name}) = {name}" * declared.integer

    def _reading(self, declared: Input) -> str:
        name = self._names[declared.name]
        if declared.default is not None:
            text = f"(if {self.is_known(declared)} then {name} else {literal(declared.default)})"
        elif declared.missing_codes or declared.kind is Kind.TEXT:
            text = f"(if {self._is_in(declared, declared.missing)} then null else {name})"
        else:
            text = name
        for spelling, value in declared.also:
            text = f"(if {self._is_in(declared, one_of([spelling], declared.kind))} then {literal(value)} else {text})"
        return text

    def text(self, expression: Expression) -> str:
        if isinstance(expression, Call):
            return self._call(expression, list(map(self.text, expression.operands)))
        if not isinstance(expression, Name):
            return literal(expression)
        fact = expression.fact
        if is_unnamed(fact):
            return self.text(self._rules.steps[fact].outcomes[0].value)
        declared = self._rules.inputs_by_name.get(fact)
        return self._names[fact] if declared is None else self._reading(declared)

    def _call(self, call: Call, operands: list[str]) -> str:
        operator, kinds = call.operator, list(map(kind_of_expression, call.operands))
        if operator == "-" and kinds[1] is Kind.DATE:
            return f"({operands[0]} - {operands[1]}).days"
        if operator in ("+", "-") and call.kind is Kind.DATE:
            day, days = operands if kinds[0] is Kind.DATE else reversed(operands)
            return f'({day} + floor({"0 - " * (operator == "-")}{days}) * duration("P1D"))'
        if kinds[0] is Kind.LIST and operator == "contains":
            return f"(if {operands[1]} = null then null else list contains({operands[0]}, {operands[1]}))"
        if operator in _PATTERNS:
            return _PATTERNS[operator].format(*operands)
        if operator == "round" and len(operands) == 1:
            operands.append("0")
        return f"{_FUNCTIONS.get(operator, operator)}({', '.join(operands)})"


def _passes(subject: str, tests: str) -> str:
    if tests in ("", "-"):
        return "true" if tests else "false"
    if tests in ("null", "not(null)"):
        return f"{subject} {'=' if tests == 'null' else '!='} null"
    if tests.startswith("not("):
        return f"not({subject} in {tests.removeprefix('not')})"
    # Engines differ on whether `in` binds more tightly than `and`.
    return f"({subject} in ({tests}))"
