"""Expressions, which compute a value from constants and facts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from tree2rules.model.values import EXACT_INTEGERS, Kind, Value, kind_of

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
PREDICATES = (*COMPARISONS, "starts with", "contains")
"""The operators that give true or false."""

UNNAMED = "\ufdd0"
"""Starts the name of an expression that a condition tests. Unicode keeps this character for a program's own use."""

# The greatest size of what each of these gives, which is always a whole number. No list has as many items.
_WHOLE_RESULTS = {"year": date.max.year, "years": date.max.year, "month": 12, "weekday": 7, "count": 10**8}


@dataclass(frozen=True, slots=True)
class Name:
    """The value of a fact."""

    fact: str
    kind: Kind = field(repr=False)


@dataclass(frozen=True, slots=True)
class Call:
    """An operator or a function, applied to its operands. `kind` is the type of the result.

    The operator is spelt as in the rule language, in lower case. A minus sign before one operand is "negative".
    """

    operator: str
    operands: tuple[Expression, ...]
    kind: Kind = field(repr=False)


Formula = Name | Call
"""An expression that is not a constant."""

Expression = Value | Formula


def kind_of_expression(expression: Expression) -> Kind:
    return expression.kind if isinstance(expression, Formula) else kind_of(expression)


def is_predicate(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.operator in PREDICATES


def parts_of(expression: Expression) -> Iterator[Expression]:
    """The expression and everything inside it, from left to right."""
    pending = [expression]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, Call):
            pending.extend(reversed(part.operands))


def facts_in(expression: Expression) -> Iterator[str]:
    return (part.fact for part in parts_of(expression) if isinstance(part, Name))


def operators_in(expression: Expression) -> set[str]:
    return {part.operator for part in parts_of(expression) if isinstance(part, Call)}


def compared_texts(expression: Expression) -> Iterator[tuple[str, str]]:
    """If it asks whether a fact equals some text, that fact and that text."""
    match expression:
        case Call("=" | "!=", (Name(fact), str(text))):
            yield fact, text


def with_names(expression: Expression, renamed: Callable[[str], str]) -> Expression:
    """The same expression over other facts."""
    if isinstance(expression, Name):
        return Name(renamed(expression.fact), expression.kind)
    if isinstance(expression, Call):
        operands = tuple(with_names(operand, renamed) for operand in expression.operands)
        return Call(expression.operator, operands, expression.kind)
    return expression


def is_unnamed(fact: str) -> bool:
    return fact.startswith(UNNAMED)


def whole_size(expression: Expression, sizes: Mapping[str, int]) -> int | None:
    """If the expression always gives a whole number that float64 holds exactly, a bound on its size.

    `sizes` has such a bound for each fact that is known to be whole.
    """
    size = _whole_size(expression, sizes)
    return size if size is not None and size <= EXACT_INTEGERS else None


def _whole_size(expression: Expression, sizes: Mapping[str, int]) -> int | None:
    if isinstance(expression, Name):
        return sizes.get(expression.fact)
    if not isinstance(expression, Call):
        return abs(expression) if type(expression) is int else None
    operator = expression.operator
    if expression.kind is not Kind.NUMBER or operator == "/":
        return None
    if operator in _WHOLE_RESULTS:
        return _WHOLE_RESULTS[operator]
    if kind_of_expression(expression.operands[0]) is Kind.DATE:
        return date.max.toordinal()
    bounds = [whole_size(operand, sizes) for operand in expression.operands]
    known = [bound for bound in bounds if bound is not None]
    if len(known) < len(bounds):
        return None
    if operator == "*":
        return known[0] * known[1]
    if operator == "round":
        # Rounding to tens or hundreds at most doubles a number.
        return 2 * known[0]
    return sum(known) if operator in ("+", "-") else max(known)
