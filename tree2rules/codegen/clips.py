"""The CLIPS target: deftemplates, and one defrule for each rule of each decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from tree2rules.codegen.clips_formulas import clips_expression
from tree2rules.codegen.context import ArmView, Context, DecisionView, FactView, TestView
from tree2rules.codegen.identifiers import identifiers
from tree2rules.codegen.layout import filled, fits, listed
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.quoting import clips_literal, comment, day_number
from tree2rules.codegen.rendering import render
from tree2rules.errors import Error
from tree2rules.model.digest import digest
from tree2rules.model.expressions import Formula, facts_in, kind_of_expression, parts_of
from tree2rules.model.rules import Method, Outcome
from tree2rules.model.spelling import Comparison
from tree2rules.model.values import Kind, Value
from tree2rules.transform.plans import Plans

# CLIPS fires rules in the order of their salience, which runs from this down to its negative.
_TOP_SALIENCE = 10_000
_MOST_RULES = 2 * _TOP_SALIENCE + 1
_TEST_COLUMN = len("  (test ")
_SHARE_COLUMN = len("  (if ")
_TYPE_PREDICATES = {Kind.NUMBER: "numberp", Kind.TEXT: "stringp", Kind.BOOLEAN: "booleanp", Kind.DATE: "datep"}
_ALWAYS = "(eq TRUE TRUE)"
_NEVER = "(eq TRUE FALSE)"
# The defrules that stand for no rule of the user's.
_REQUIRED = "required"
_UNDECIDED = "undecided"


class _Logic(NamedTuple):
    """An "and" or an "or", kept as a tree until it is known where its lines break."""

    operator: str
    parts: list[_Logic | str]


class _Share(NamedTuple):
    """What one rule adds to a sum or a list, if its test passes."""

    caption: str
    test: str
    value: str
    name: str


@dataclass(frozen=True, slots=True)
class _Defrule:
    """One CLIPS rule, which concludes its step's fact if nothing has yet: as missing, without a value or shares."""

    step: DecisionView
    name: str
    caption: str
    reads: list[FactView]
    test: str | None = None
    value: str | None = None
    rule: str | None = None
    shares: Sequence[_Share] = ()


def write_clips(plans: Plans, options: CompileOptions) -> str:
    """CLIPS has only the style of one branch per rule, so no option applies."""
    context = Context(plans)
    variables = context.variables("list")
    defrules = [defrule for step in variables["decisions"] for defrule in _defrules(step, context)]
    if len(defrules) > _MOST_RULES:
        raise Error(f"CLIPS can order at most {_MOST_RULES:,} rules by salience, and these are {len(defrules):,}")

    typed = [fact for fact in context.facts.values() if fact.is_input and fact.kind in _TYPE_PREDICATES]
    computing = [step for step in context.steps.values() if step.computes]
    parts = (part for step in computing for outcome in step.outcomes for part in parts_of(outcome.value))
    computes_dates = any(kind_of_expression(part) is Kind.DATE for part in parts)
    code = render(
        "clips.j2",
        **variables,
        digest=digest(plans.rules),
        defrules=defrules,
        top=_TOP_SALIENCE,
        type_checks=[(fact, _TYPE_PREDICATES[fact.kind]) for fact in typed],
        checked_types={fact.kind for fact in typed},
        uses_dates=computes_dates or Kind.DATE in context.kinds_read,
        computes=bool(computing),
        computes_dates=computes_dates,
        operators=context.operators,
        any_of=lambda tests: _text(_joined("or", list(map(_test, tests))), _TEST_COLUMN),
    )
    return filled(code, "    ")


def _defrules(step: DecisionView, context: Context) -> list[_Defrule]:
    """One for all REQUIRED inputs, one for each rule, and one for when no other fires. All shares are in that one."""
    rule_names = (outcome.name for outcome in step.outcomes)
    names = identifiers(rule_names, reserved=frozenset({_REQUIRED, _UNDECIDED}), prefix="rule_")

    def defrule(name: str, caption: str, arms: list[ArmView], outcome: Outcome | None) -> _Defrule:
        reads = [test.fact for arm in arms for test in arm.tests]
        test = _arms_text(arms, _TEST_COLUMN) if arms else None
        if outcome is None:
            return _Defrule(step, name, caption, list(dict.fromkeys(reads)), test)
        reads += [context.facts[fact] for fact in facts_in(outcome.value)]
        value = _concluded(step, clips_expression(outcome.value, context.facts)) if step.computes else None
        rule = None if step.method is Method.LET else outcome.name
        return _Defrule(step, name, caption, list(dict.fromkeys(reads)), test, value or _constant(outcome), rule)

    defrules = []
    shares = []
    for arms in step.arms_by_rule:
        outcome = arms[0].outcome
        if outcome is not None and step.adds:
            value = clips_expression(outcome.value, context.facts)
            shares.append(_Share(arms[0].caption, _arms_text(arms, _SHARE_COLUMN), value, outcome.name))
        else:
            defrules.append(defrule(names[outcome.name] if outcome else _REQUIRED, arms[0].caption, arms, outcome))

    rest = step.plan.rest
    if step.adds:
        reads = [context.facts[fact] for fact in context.steps[step.fact.name].tested]
        return [*defrules, _Defrule(step, "total", "Every rule that matches takes part", reads, shares=shares)]
    if step.method is Method.LET:
        return [*defrules, defrule("let", f"Computes {comment(step.fact.label)}", [], rest)]
    return [*defrules, defrule(names[rest.name] if rest else _UNDECIDED, "No other rule matches", [], rest)]


def _constant(outcome: Outcome) -> str:
    assert not isinstance(outcome.value, Formula)
    return clips_literal(outcome.value)


def _concluded(step: DecisionView, value: str) -> str:
    return f"({'whole' if step.is_whole else 'tidy'} {value})"


def _arms_text(arms: list[ArmView], column: int) -> str:
    boxes = [_joined("and", [_test(test) for test in arm.tests]) for arm in arms]
    return _text(_joined("or", boxes), column)


def _joined(operator: str, parts: list[_Logic | str]) -> _Logic | str:
    """The parts under one operator, into which any part with the same operator is merged."""
    flat: list[_Logic | str] = []
    for part in parts:
        if isinstance(part, _Logic) and part.operator == operator:
            flat += part.parts
        else:
            flat.append(part)
    return flat[0] if len(flat) == 1 else _Logic(operator, flat)


def _text(logic: _Logic | str, column: int) -> str:
    """The logic as it is printed from this column: on one line, or with each part under the first."""
    if isinstance(logic, str):
        return logic
    inner_column = column + len(f"({logic.operator} ")
    parts = [_text(part, inner_column) for part in logic.parts]
    fits_on_one_line = fits(" ".join(parts), inner_column + len("))"))
    joint = " " if fits_on_one_line else "\n" + " " * inner_column
    return f"({logic.operator} {joint.join(parts)})"


def _test(test: TestView) -> _Logic | str:
    subject = f"?{test.fact.variable}"
    kind = test.fact.kind
    is_missing = f"(missing {subject})"
    is_present = f"(not {is_missing})"
    alternatives = test.alternatives
    any_value_passes = [] in alternatives
    if any_value_passes:
        return _ALWAYS if test.missing else is_present
    ways_to_pass = [
        _joined("and", [_comparison(subject, comparison, kind) for comparison in comparisons])
        for comparisons in alternatives
    ]
    if test.missing:
        return _joined("or", [is_missing, *ways_to_pass])
    if not ways_to_pass:
        return _NEVER
    first_comparison = alternatives[0][0]
    if not kind.ordered and first_comparison.operator == "in":
        return ways_to_pass[0]
    # Comparing a missing number is an error in CLIPS, and NaN passes every comparison.
    return _joined("and", [is_present, _joined("or", ways_to_pass)])


def _comparison(subject: str, comparison: Comparison, kind: Kind) -> _Logic | str:
    literals = [_compared_literal(value, kind) for value in comparison.values]
    if kind is Kind.DATE:
        subject = f"(day {subject})"
    if comparison.operator == "in":
        equal = "=" if kind.ordered else "eq"
        return _joined("or", [f"({equal} {subject} {literal})" for literal in literals])
    if comparison.operator == "not in":
        unequal = "<>" if kind.ordered else "neq"
        return f"({unequal} {subject} {listed(literals, '')})"
    return f"({comparison.operator} {subject} {literals[0]})"


def _compared_literal(value: Value, kind: Kind) -> str:
    if isinstance(value, date):
        return day_number(value, joint="")
    return clips_literal(float(value) if kind.ordered else value)
