"""SEEN and PROBABILITY, counted again on other rows. A rule that had none gets none."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tree2rules.learners.probabilities import rule_probabilities
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.evidence import seen_by_rule
from tree2rules.learners.tree.finish import class_shares
from tree2rules.learners.tree.kernels.entries import Ints
from tree2rules.model.rules import Decision, Rule, Shares
from tree2rules.refresh.draft import Draft


def recounted(draft: Draft, fact: str, owners: Ints, training: TrainingSet, locked: Collection[int] = ()) -> Draft:
    """`owners` has each row's rule in the decision, or -1. A `locked` rule keeps its PROBABILITY."""
    decision = draft.rules.decisions[fact]
    has_seen = any(outcome.seen is not None for outcome in decision.outcomes)
    if not has_seen and not decision.classes:
        return draft
    is_decided = owners >= 0
    if not is_decided.all():
        training, owners = training.rows(is_decided), owners[is_decided]
    seen = seen_by_rule(training, owners, decision.constants)
    probabilities = _probabilities(decision, owners, training) if decision.classes and len(owners) else None
    kept = draft.among(fact, locked)
    rules: dict[int, Rule | None] = {}
    for at, (outcome, place) in enumerate(zip(decision.outcomes, draft.places(fact), strict=True)):
        rule, is_new = outcome.rule, draft.origins[place] is None
        if rule.conclusions[0][0] != fact:
            continue
        if rule.seen is not None or (is_new and has_seen):
            rule = replace(rule, seen=seen[at])
        if probabilities and seen[at] and at not in kept and (rule.probability is not None or is_new):
            rule = replace(rule, probability=probabilities[at])
        rules[at] = rule
    return draft.replacing(fact, rules)


def _probabilities(decision: Decision, owners: Ints, training: TrainingSet) -> Sequence[Shares] | None:
    if training.regression:
        return None
    labels = list(dict.fromkeys([*training.classes, *decision.values]))
    size = len(decision.outcomes) * len(labels)
    tallies = np.bincount(owners * len(labels) + training.y, training.data_weights, size).astype(float)
    concluded = [labels.index(value) for value in decision.constants]
    return class_shares(rule_probabilities(tallies.reshape(-1, len(labels)), concluded), labels)
