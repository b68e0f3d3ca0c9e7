"""A searched list as a rule set: every rule decides real rows, and shows them as its evidence."""

import math
from typing import NamedTuple

import numpy as np

from tree2rules.learners.options import GrowOptions
from tree2rules.learners.probabilities import rule_probabilities
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.evidence import seen_by_rule
from tree2rules.learners.tree.finish import class_shares
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Box, Rule, RuleSet, Shares
from tree2rules.model.space import Space
from tree2rules.model.values import Value
from tree2rules.tables.membership import rows_in
from tree2rules.transform.flatten import learned_rule_set

_SIGNIFICANT_DIGITS = 4
# A mean below this share of the target's spread is zero but for rounding.
_NEGLIGIBLE = 1e-9
_UNDECIDED = -1


class FoundRule(NamedTuple):
    box: Box
    value: float
    """A class index or an amount."""


def finalize(found: list[FoundRule], inputs: list[Input], training: TrainingSet, options: GrowOptions) -> RuleSet:
    """`found` ends with OTHERWISE, whose box is empty."""
    conditions = [condition for rule in found for condition in rule.box]
    tested = list(dict.fromkeys(condition.fact for condition in conditions))
    inputs = sorted(inputs, key=lambda declared: tested.index(declared.name))
    space = Space.for_learning(inputs, conditions)
    kept, decided_by = _rules_that_decide(found, space, tested, training, options.min_leaf or 1)
    boxes = [rule.box for rule in kept]
    # If no row gets past the last rule, it may as well be OTHERWISE.
    boxes[-1] = ()
    values = _conclusions(kept, training, decided_by)
    # A rule just before OTHERWISE that concludes the same says nothing.
    while len(values) > 1 and values[-2] == values[-1]:
        del boxes[-2], values[-2]
    decided_by = np.minimum(decided_by, len(values) - 1)
    seen_counts = seen_by_rule(training, decided_by, values)
    probabilities = _probabilities(training, decided_by, values) if training.classes else [None] * len(values)
    rules = [
        Rule((box,), ((training.target, value),), seen=seen, probability=probability)
        for box, value, seen, probability in zip(boxes, values, seen_counts, probabilities, strict=True)
    ]
    return learned_rule_set(inputs, rules, ())


def _rules_that_decide(
    found: list[FoundRule], space: Space, tested: list[str], training: TrainingSet, min_leaf: int
) -> tuple[list[FoundRule], Ints]:
    """The rules that decide enough rows, with their conditions in the order of `tested`, and each row's rule."""
    columns = {column.name: column for column in training.features}
    decided_by = np.full(len(training), _UNDECIDED)
    kept: list[FoundRule] = []
    for rule in found:
        region = space.region(tuple(sorted(rule.box, key=lambda condition: tested.index(condition.fact))))
        if region is None:
            continue
        rows = decided_by == _UNDECIDED
        for condition in rule.box:
            rows &= rows_in(columns[condition.fact], condition.values)
        # OTHERWISE must take whatever is left.
        fewest_rows = min_leaf if region else 1
        if rows.sum() >= fewest_rows:
            decided_by[rows] = len(kept)
            kept.append(FoundRule(space.box(region), rule.value))
    return kept, decided_by


def _conclusions(rules: list[FoundRule], training: TrainingSet, decided_by: Ints) -> list[Value]:
    if not training.classes:
        return [*_means(training, decided_by)]
    weights = _class_weights(training, decided_by, training.row_weights)
    searched = np.array([int(rule.value) for rule in rules])
    return [training.classes[at] for at in _heaviest(weights, searched)]


def _class_weights(training: TrainingSet, decided_by: Ints, weights: Floats) -> Floats:
    """By rule and class."""
    width = len(training.classes)
    size = (int(decided_by.max()) + 1) * width
    return np.bincount(decided_by * width + training.y, weights, size).astype(float).reshape(-1, width)


def _heaviest(weights: Floats, searched: Ints) -> list[int]:
    """No rule may conclude against its own evidence. On a tie, the search's choice stands."""
    outweighed = weights.max(axis=1) > weights[np.arange(len(searched)), searched]
    return np.where(outweighed, weights.argmax(axis=1), searched).tolist()


def _probabilities(training: TrainingSet, decided_by: Ints, values: list[Value]) -> list[Shares]:
    tallies = _class_weights(training, decided_by, training.data_weights)
    concluded = [training.classes.index(value) for value in values]
    return class_shares(rule_probabilities(tallies, concluded), training.classes)


def _means(training: TrainingSet, decided_by: Ints) -> list[float]:
    """Each rule's mean on the real rows. The search's own values are of synthetic and sampled rows."""
    if not np.ptp(training.y):
        return [float(training.y[0])] * (int(decided_by.max()) + 1)
    weights = training.row_weights
    spread = float(training.y.std())
    means = np.bincount(decided_by, weights * training.y) / np.bincount(decided_by, weights)
    return [plain_mean(mean, spread) for mean in means.tolist()]


def plain_mean(mean: float, spread: float) -> float:
    """To a few digits of the mean, or of the target's spread if that is smaller. More would only be noise to read."""
    scale = min(abs(mean), spread)
    if scale < spread * _NEGLIGIBLE:
        return 0.0
    decimals = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(scale))
    # Adding zero turns -0.0 into 0.0.
    return round(mean, decimals) + 0.0
