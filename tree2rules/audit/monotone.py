"""Whether a higher value of one input never raises, or never lowers, a fact, whatever the other inputs hold."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from tree2rules.audit.budget_pool import BudgetPool, advice_on_budget
from tree2rules.audit.findings import UNDECIDED, Finding
from tree2rules.errors import Error, did_you_mean, require_choice
from tree2rules.learners.options import Direction, recorded_directions
from tree2rules.logic.regions import Budget, OutOfBudget
from tree2rules.model.declarations import Input
from tree2rules.model.meaning import Facts, run
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, RuleSet
from tree2rules.model.values import Kind, Value, one_of
from tree2rules.option_names import option, option_name
from tree2rules.printing.literals import name_text, value_text
from tree2rules.proofs.pairs import RecordPair
from tree2rules.proofs.questions import Exceeds, Question, Whole, Within, all_of, any_of


def check_monotone(
    rules: RuleSet, directions: Mapping[str, Direction], fact: str | None, budget: float
) -> Iterator[Finding]:
    """A verdict for each input. Text is ordered as its INPUT or OUTPUT line lists it."""
    decision = rules.decision(fact)
    if fact is None and (risk := risk_behind(rules, decision)) is not None:
        decision = risk.decision
    inputs = {declared.name: declared for declared in rules.inputs}
    order = _order_of_fact(decision, rules)
    learned_with = recorded_directions(rules.meta)
    for name, direction in directions.items():
        if name not in inputs and name in learned_with:
            # The rules were learned with this column, and have no use for it.
            inputs[name] = Input(name, Kind.NUMBER)
        if name not in inputs:
            raise Error(
                f"{option_name('monotone')}: {name!r} is not an input of these rules{did_you_mean(name, inputs)}"
            )
        require_choice(f"{option_name('monotone')}: the direction of {name!r}", direction, get_args(Direction))
        if inputs[name].kind in (Kind.TEXT, Kind.ANY) and inputs[name].values is None:
            raise Error(
                f"{name!r} has no order; declare its values from the lowest up: INPUT {name_text(name)}: {{...}}"
            )

    rule = decision.outcomes[0].rule
    for name, direction in directions.items():
        words = (
            f"a higher {name_text(name)} never {'lowers' if direction == 'up' else 'raises'} {name_text(decision.fact)}"
        )
        try:
            with BudgetPool(budget, rules, rules).question(share=1.0) as steps:
                pair = _breaking_pair(rules, inputs[name], direction, decision.fact, order, steps)
        except OutOfBudget:
            message = f"the budget ran out before it was known whether {words}; {advice_on_budget()}"
            yield Finding(UNDECIDED, message, rule.file, rule.line, decision.fact)
            continue
        if pair is None:
            yield Finding("proven", words, rule.file, rule.line, decision.fact)
        else:
            yield _refutation(rules, name, decision, words, *pair)


def _order_of_fact(decision: Decision, rules: RuleSet) -> Sequence[Value] | None:
    """Its values from the lowest up, if they are text."""
    if decision.kind not in (Kind.TEXT, Kind.LIST):
        return None
    order = next((output.values for output in rules.outputs if output.name == decision.fact), None)
    if order is None or decision.kind is Kind.LIST:
        numbers = [fact for fact, step in rules.results.items() if step.kind.ordered]
        other = f", or choose a number such as {option('fact', numbers[-1])}" if numbers else ""
        declaration = f"OUTPUT {name_text(decision.fact)}: {{...}}"
        raise Error(f"{decision.fact!r} has no order; declare its values from the lowest up, as {declaration}{other}")
    return order


def _exceeds(higher: str, lower: str, order: Sequence[Value] | None) -> Question:
    if order is None:
        return Exceeds(higher, lower)
    splits = ((one_of(order[at:], Kind.TEXT), one_of(order[:at], Kind.TEXT)) for at in range(1, len(order)))
    return any_of(all_of([Within(higher, above), Within(lower, below)]) for above, below in splits)


def _breaking_pair(
    rules: RuleSet, declared: Input, direction: Direction, fact: str, order: Sequence[Value] | None, budget: Budget
) -> tuple[Facts, Facts, list[str]] | None:
    """Two records that differ in this input alone, and the other inputs that matter. It holds values that it should."""
    if declared.name not in rules.ancestors(fact):
        return None
    pair = RecordPair(rules, declared.name)
    low, high = pair.names(declared.name)
    parts = [_exceeds(high, low, declared.values if declared.kind is Kind.TEXT else None)]
    for name in (low, high):
        parts += (
            [Within(name, declared.expected), Whole(name)] if declared.integer else [Within(name, declared.expected)]
        )
    before, after = pair.names(fact)
    parts.append(_exceeds(before, after, order) if direction == "up" else _exceeds(after, before, order))
    question = all_of(parts)
    found = pair.solver.example({}, budget, question)
    return (
        None
        if found is None
        else (*pair.records(found), [name for name in found.inputs_that_matter() if name not in (low, high)])
    )


def _refutation(
    rules: RuleSet, name: str, decision: Decision, words: str, low: Facts, high: Facts, shown: list[str]
) -> Finding:
    fact = decision.fact
    (before, _), (after, fired) = run(rules, low), run(rules, high)
    moves = (
        f"{name_text(fact)} goes from {value_text(before[fact])} to {value_text(after[fact])}"
        f" as {name_text(name)} goes from {value_text(low[name])} to {value_text(high[name])}"
    )
    rule = (fired[fact] or decision.outcomes)[0].rule
    return Finding(
        "refuted", f"it does not hold that {words}: {moves}", rule.file, rule.line, fact, (), low, (name, *shown), high
    )
