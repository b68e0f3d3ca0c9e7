"""Tests as expressions of Python and JavaScript, where a missing number is NaN and missing text is empty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from tree2rules.codegen.context import TestView
from tree2rules.codegen.layout import SOFT_BREAK, listed
from tree2rules.codegen.quoting import day_number, javascript_literal, python_literal
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Categories, Kind, Value, ValueSet


@dataclass(frozen=True, slots=True)
class Syntax:
    """How one language spells the parts that differ."""

    literal: Callable[[Value | None], str]
    both: str
    either: str
    negation: str
    equal: str
    unequal: str
    is_nan: str
    is_number: str
    one_of: Callable[[str, list[str], bool], str]
    chains_comparisons: bool


def _python_one_of(subject: str, literals: list[str], negated: bool) -> str:
    members = f"{{{listed(literals)}}}" if literals else "()"
    return f"{subject} {'not in' if negated else 'in'} {members}"


PYTHON = Syntax(
    python_literal, " and ", f"{SOFT_BREAK}or ", "not ", "==", "!=", "isnan({})", "not isnan({})", _python_one_of, True
)


def javascript_syntax(sets: dict[str, str]) -> Syntax:
    """JavaScript has no constant sets, so each list of values gets a name in `sets`."""

    def one_of(subject: str, literals: list[str], negated: bool) -> str:
        if not literals:
            return javascript_literal(negated)
        name = sets.setdefault(listed(literals), f"SET_{len(sets) + 1}")
        return f"{'!' if negated else ''}{name}.has({subject})"

    is_nan = "Number.isNaN({})"
    return Syntax(
        javascript_literal, " && ", f" ||{SOFT_BREAK}", "!", "===", "!==", is_nan, f"!{is_nan}", one_of, False
    )


def conjunction(tests: Sequence[TestView], syntax: Syntax) -> list[str]:
    """One expression per test, each safe to join with "and"."""
    return [_expression(test, syntax) for test in tests]


def _expression(test: TestView, syntax: Syntax) -> str:
    subject, kind, values = test.fact.variable, test.fact.kind, test.values
    if isinstance(values, Categories):
        return _category_test(test, values, syntax)
    if not values.missing:
        return _ordered_test(subject, values, kind, test.gaps, syntax)
    alternatives = spell(values, kind)
    if not alternatives:
        return syntax.is_nan.format(subject)
    if len(values.cuts) == 1:
        # NaN fails every comparison, so it passes the negation of the opposite one.
        text = _ordered_test(subject, ~values, kind, False, syntax)
        return syntax.negation + (text if syntax.chains_comparisons else f"({text})")
    if not values.cuts:
        return syntax.one_of(subject, [], True)
    text = _ordered_test(subject, values, kind, False, syntax)
    return (
        text if alternatives[0][0].operator == "not in" else f"({text}{syntax.either}{syntax.is_nan.format(subject)})"
    )


def _category_test(test: TestView, values: Categories, syntax: Syntax) -> str:
    members: list[Value | None] = [*sorted(values.listed)]
    if test.gaps and values.missing != values.negated:
        members.append(None if test.fact.kind is Kind.BOOLEAN else "")
    if test.fact.kind is Kind.BOOLEAN and syntax.chains_comparisons and len(members) == 1:
        return f"{test.fact.variable} {'is not' if values.negated else 'is'} {members[0]}"
    return _membership(test.fact.variable, [syntax.literal(value) for value in members], values.negated, syntax)


def _membership(subject: str, literals: list[str], negated: bool, syntax: Syntax) -> str:
    if len(literals) == 1:
        return f"{subject} {syntax.unequal if negated else syntax.equal} {literals[0]}"
    return syntax.one_of(subject, literals, negated)


def _ordered_test(subject: str, values: ValueSet, kind: Kind, gaps: bool, syntax: Syntax) -> str:
    alternatives = []
    for comparisons in spell(values, kind):
        parts = [_comparison(subject, comparison, syntax) for comparison in comparisons]
        if not parts or (gaps and comparisons[0].operator == "not in"):
            parts.append(syntax.is_number.format(subject))
        elif len(parts) == 2 and syntax.chains_comparisons:
            low = comparisons[0]
            parts = [f"{_ordered_literal(low.values[0])} {low.operator.replace('>', '<')} {parts[1]}"]
        alternatives.append(syntax.both.join(parts))
    if len(alternatives) > 1:
        return f"({syntax.either.join(alternatives)})"
    return alternatives[0] if alternatives else syntax.one_of(subject, [], False)


def _comparison(subject: str, comparison: Comparison, syntax: Syntax) -> str:
    literals = [_ordered_literal(value) for value in comparison.values]
    if comparison.operator.endswith("in"):
        return _membership(subject, literals, comparison.operator == "not in", syntax)
    return f"{subject} {comparison.operator} {literals[0]}"


def _ordered_literal(value: Value) -> str:
    return day_number(value) if isinstance(value, date) else repr(float(value))
