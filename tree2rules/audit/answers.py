"""The column of a table that holds the right answers for a decision."""

import numpy as np

from tree2rules.errors import Error
from tree2rules.learners.training_set import few_whole_numbers
from tree2rules.model.declarations import Input
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, RuleSet
from tree2rules.model.values import Kind, Value
from tree2rules.option_names import option
from tree2rules.printing.literals import plain_text
from tree2rules.tables.coding import coded, is_missing, without_missing_codes
from tree2rules.tables.columns import Column


def answers_for(rules: RuleSet, decision: Decision, target: str | None) -> Input:
    """How to read the column `target`, or the one of the fact's name."""
    if decision.kind is Kind.LIST:
        raise Error(
            f"{decision.fact!r} is a list, so no answer can be held against it; pick another with {option('fact')}"
        )
    for cut_off in rules.decisions.values():
        if (risk := risk_behind(rules, cut_off)) is not None and risk.decision is decision:
            raise Error(f"{decision.fact!r} is a risk; its figures come with {option('fact', cut_off.fact)}")
    name = target or decision.fact
    if any(declared.name == name for declared in rules.needed):
        raise Error(f"{name!r} is an input of the rules, so it cannot be the column with the answers")
    labels = decision.values if decision.kind is Kind.TEXT and not decision.computes else None
    return Input(name, decision.kind, labels)


def respelt_answers(column: Column, rules: RuleSet, decision: Decision) -> tuple[Column, tuple[str, ...]]:
    """With notes. Learning merges labels that differ only in case, and the rules hold only the usual spelling."""
    known = decision.known_labels
    column = without_missing_codes(column, [word for word in rules.hints.missing if word not in known])
    if column.kind is not Kind.TEXT:
        return column, ()

    def respelt(label: Value) -> Value:
        matches = [other for other in known if plain_text(other).casefold() == str(label).strip().casefold()]
        return matches[0] if len(matches) == 1 else label

    spellings = {label: label if label in known else respelt(label) for label in column.categories or ()}
    notes = tuple(f"took the answer {label!r} for {meant!r}" for label, meant in spellings.items() if label != meant)
    return coded(column.name, column.kind, column.values, list(spellings.values())), notes


def concludes_amounts(rules: RuleSet, decision: Decision, truth: Column) -> bool:
    """Whether numbers are amounts and not classes. SEEN tells best, then META, and last the numbers themselves."""
    if decision.kind is not Kind.NUMBER or truth.categories is not None or risk_behind(rules, decision):
        return False
    if any(outcome.seen for outcome in decision.outcomes):
        return any(outcome.predicts_an_amount or outcome.gives_a_risk for outcome in decision.outcomes)
    if decision.computes and decision.fact not in rules.whole_sizes:
        return True
    meta = dict(rules.meta)
    if len(rules.decisions) == 1 and "task" in meta:
        return meta["task"] == "regression"
    numbers = np.append(truth.values[~is_missing(truth)], np.array(decision.values, dtype=float))
    return not few_whole_numbers(numbers)
