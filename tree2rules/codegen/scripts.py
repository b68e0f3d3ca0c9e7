"""What the programming languages share: tests as expressions. A missing number is NaN, and missing text is empty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from tree2rules.codegen.context import Context, TestView
from tree2rules.codegen.quoting import day_number
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Categories, Kind, Value, ValueSet
from tree2rules.printing.result_names import trace_keys
from tree2rules.transform.plans import Detail


def _ordered_literal(value: Value) -> str:
    return day_number(value) if isinstance(value, date) else repr(float(value))


@dataclass(frozen=True, slots=True, kw_only=True)
class Syntax:
    """How one language spells the parts that differ. In a pattern, {} stands for the subject."""

    literal: Callable[[Value | None], str]
    both: str
    either: str
    negated_comparison: str
    """A pattern, for a whole comparison."""
    equal: str
    unequal: str
    is_nan: str
    is_number: str
    one_of: Callable[[str, list[str], bool], str]
    """That a subject is among some literals, or with True that it is not."""
    nan: str
    is_null: str
    choice: str
    """A pattern with {test}, {then} and {otherwise}."""
    each: str
    """A pattern for the list of {item} for each `item` of {items}."""
    operations: Mapping[str, str]
    """A pattern for each primitive that is not a sign, and for giving out a value "as date" and so on."""
    ordered: Callable[[Value], str] = _ordered_literal
    """A number or a day, as tests and expressions have it."""
    has_one_equality: bool = True
    """Whether `equal` serves every type. If not, `one_of` also gets lists of one."""
    chains_comparisons: bool = False
    """Whether an interval is written `1 < x <= 2`."""
    compares_booleans_by_identity: bool = False
    """Whether a test on a boolean is written `x is True`."""


def conjunction(tests: Sequence[TestView], syntax: Syntax) -> list[str]:
    """One expression per test, each safe to join with "and"."""
    return [_expression(test, syntax) for test in tests]


def _expression(test: TestView, syntax: Syntax) -> str:
    if isinstance(test.values, Categories):
        return _category_test(test, test.values, syntax)
    if test.missing:
        return _ordered_or_missing_test(test, syntax)
    return _ordered_test(test, test.values, syntax, excludes_nan=test.gaps)


def _ordered_or_missing_test(test: TestView, syntax: Syntax) -> str:
    """A test on a number or a date that missing values pass."""
    assert not isinstance(test.values, Categories)
    subject = test.fact.variable
    is_nan = syntax.is_nan.format(subject)
    alternatives = test.alternatives
    if not alternatives:
        return is_nan
    is_outside_an_interval = len(test.values.cuts) == 2 and len(alternatives) == 2
    if len(test.values.cuts) == 1 or is_outside_an_interval:
        # NaN fails every comparison, so it passes the negation of the opposite one.
        opposite = _ordered_test(test, ~test.values, syntax)
        return syntax.negated_comparison.format(opposite)
    if not test.values.cuts:
        return _constant(subject, True, syntax)
    present = _ordered_test(test, test.values, syntax)
    first_comparison = alternatives[0][0]
    nan_passes = first_comparison.operator == "not in"
    if len(alternatives) == 1 and len(alternatives[0]) == 2 and not syntax.chains_comparisons:
        # C compilers warn of an && beside an ||.
        present = f"({present})"
    return present if nan_passes else f"({present}{syntax.either}{is_nan})"


def _category_test(test: TestView, values: Categories, syntax: Syntax) -> str:
    subject = test.fact.variable
    is_boolean = test.fact.kind is Kind.BOOLEAN
    members: list[Value | None] = [*sorted(values.listed)]
    # Unless it is listed, a missing value goes the way of any other unlisted one.
    if test.gaps and values.missing != values.negated:
        members.append(None if is_boolean else "")
    if is_boolean and syntax.compares_booleans_by_identity and len(members) == 1:
        operator = "is not" if values.negated else "is"
        return f"{subject} {operator} {members[0]}"
    return _membership(subject, [syntax.literal(value) for value in members], values.negated, syntax)


def _membership(subject: str, literals: list[str], negated: bool, syntax: Syntax) -> str:
    if len(literals) == 1 and syntax.has_one_equality:
        operator = syntax.unequal if negated else syntax.equal
        return f"{subject} {operator} {literals[0]}"
    return syntax.one_of(subject, literals, negated)


def _constant(subject: str, truth: bool, syntax: Syntax) -> str:
    """A test that always passes or always fails, as one on an empty list."""
    return syntax.one_of(subject, [], truth)


def _ordered_test(test: TestView, values: ValueSet, syntax: Syntax, *, excludes_nan: bool = False) -> str:
    """That the test's fact is among the present `values`. NaN passes "not in", unless the test `excludes_nan`."""
    subject = test.fact.variable
    alternatives = []
    spelt = spell(values, test.fact.kind)
    for comparisons in spelt:
        parts = [_comparison(subject, comparison, syntax) for comparison in comparisons]
        if not parts or (excludes_nan and comparisons[0].operator == "not in"):
            parts.append(syntax.is_number.format(subject))
        elif len(parts) == 2 and syntax.chains_comparisons:
            lower, upper = comparisons
            mirrored = lower.operator.replace(">", "<")
            parts = [f"{syntax.ordered(lower.values[0])} {mirrored} {_comparison(subject, upper, syntax)}"]
        both = syntax.both.join(parts)
        alternatives.append(f"({both})" if len(parts) > 1 and len(spelt) > 1 else both)
    if not alternatives:
        return _constant(subject, False, syntax)
    if len(alternatives) == 1:
        return alternatives[0]
    return f"({syntax.either.join(alternatives)})"


def _comparison(subject: str, comparison: Comparison, syntax: Syntax) -> str:
    literals = [syntax.ordered(value) for value in comparison.values]
    if comparison.operator in ("in", "not in"):
        return _membership(subject, literals, comparison.operator == "not in", syntax)
    return f"{subject} {comparison.operator} {literals[0]}"


def script_variables(context: Context, detail: Detail) -> dict[str, Any]:
    """The context's variables, with the steps to run before and after the guards, and those that only marks need."""
    variables = context.variables(detail)
    steps = variables["decisions"]
    guarding = {test.fact for test in context.guards}
    marking = {test.fact for test in context.assumptions if test.fact.is_unnamed} - guarding
    return variables | {
        "before_guards": [step for step in steps if step.fact in guarding],
        "after_guards": [step for step in steps if step.fact not in guarding | marking],
        "for_marks": [step for step in steps if step.fact in marking],
        # One file's input may be another's conclusion.
        "withheld_marks": [fact for fact in context.marks if not fact.is_input],
        "fact_keys": list(context.rules.results),
        "trace_keys": trace_keys(context.rules),
        "computes": context.rules.computes,
        "tested": {fact.name for step in steps for fact in step.arguments} | {fact.name for fact in context.marks},
    }
