"""The CLIPS target: deftemplates, and one defrule for each rule of each decision."""

from datetime import date
from itertools import groupby

from tree2rules.codegen.context import Context, DecisionView, TestView
from tree2rules.codegen.quoting import clips_literal, day_number, identifiers
from tree2rules.codegen.rendering import render
from tree2rules.errors import Error
from tree2rules.model.spelling import Comparison
from tree2rules.model.values import Kind

_TOP_SALIENCE = 10_000
_MOST_RULES = 2 * _TOP_SALIENCE + 1


def to_clips(context: Context, digest: str) -> str:
    variables = context.variables("list")
    decisions = variables["decisions"]
    assert isinstance(decisions, tuple)
    defrules = [defrule for decision in decisions for defrule in _defrules(decision)]
    if len(defrules) > _MOST_RULES:
        raise Error(f"CLIPS can order at most {_MOST_RULES:,} rules by salience, and these are {len(defrules):,}")
    variables["uses_dates"] = any(fact.kind is Kind.DATE for fact in context.facts.values())
    return render("clips.j2", **variables, digest=digest, defrules=defrules, top=_TOP_SALIENCE, condition=_test)


def _defrules(decision: DecisionView) -> list[dict[str, object]]:
    """The boxes of one rule are neighbours in the plan, and so are the guards, which have no outcome."""
    names = identifiers((outcome.name for outcome in decision.outcomes), frozenset({"required", "undecided"}))
    defrules: list[dict[str, object]] = []
    groups = [list(arms) for _, arms in groupby(decision.plan.arms, key=lambda arm: id(arm.outcome))]
    for arms in groups:
        outcome = arms[0].outcome
        defrules.append({
            "name": names[outcome.name] if outcome else "required",
            "caption": arms[0].caption,
            "reads": list(dict.fromkeys(test.fact for arm in arms for test in arm.tests)),
            "test": _joined("or", [_joined("and", [_test(test) for test in arm.tests], 11) for arm in arms], 10),
            "outcome": outcome,
        })  # fmt: skip
    rest = decision.plan.rest
    caption = "No other rule matches"
    defrules.append({"name": "otherwise" if rest else "undecided", "caption": caption, "reads": [], "outcome": rest})
    return [{"fact": decision.fact, "test": None, **defrule} for defrule in defrules]


def _joined(operator: str, parts: list[str], indent: int = 0) -> str:
    joint = "\n" + " " * (indent + 3) if indent else " "
    return parts[0] if len(parts) == 1 else f"({operator} {joint.join(parts)})"


def _test(test: TestView) -> str:
    subject, kind = f"?{test.fact.variable}", test.fact.kind
    gap = f"(missing {subject})"
    if [] in test.alternatives:
        return "(eq TRUE TRUE)" if test.missing else f"(not {gap})"
    found = [_joined("and", [_comparison(subject, c, kind) for c in all_of]) for all_of in test.alternatives]
    if test.missing:
        return _joined("or", [gap, *found])
    # Comparing a missing number is an error in CLIPS, and NaN passes every comparison.
    return f"(and (not {gap}) {_joined('or', found)})" if found else "(eq TRUE FALSE)"


def _comparison(subject: str, comparison: Comparison, kind: Kind) -> str:
    literals = [
        day_number(v).replace("_", "") if isinstance(v, date) else clips_literal(float(v) if kind.ordered else v)
        for v in comparison.values
    ]
    subject = f"(day {subject})" if kind is Kind.DATE else subject
    if comparison.operator == "in":
        return _joined("or", [f"({'=' if kind.ordered else 'eq'} {subject} {literal})" for literal in literals])
    if comparison.operator == "not in":
        return f"({'<>' if kind.ordered else 'neq'} {subject} {' '.join(literals)})"
    return f"({comparison.operator} {subject} {literals[0]})"
