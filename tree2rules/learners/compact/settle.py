"""A searched list as a rule set: every rule decides real rows, and shows them as its evidence."""

import math

import numpy as np

from tree2rules.learners.binning import declared
from tree2rules.learners.evidence import seen_by_rule
from tree2rules.learners.finish import class_shares
from tree2rules.learners.kernels.entries import Floats, Ints
from tree2rules.learners.options import GrowOptions
from tree2rules.learners.problem import Problem
from tree2rules.model.rules import Box, Rule, RuleSet, Shares
from tree2rules.model.space import Space
from tree2rules.model.values import Value
from tree2rules.tables.membership import rows_in
from tree2rules.transform.flatten import learned_rule_set

_DECIMALS = 4


def settled(found: list[tuple[Box, float]], problem: Problem, options: GrowOptions) -> RuleSet:
    """`found` pairs each box with a class index or an amount, and ends with the empty box."""
    tested = list(dict.fromkeys(condition.fact for box, _ in found for condition in box))
    columns = {column.name: column for column in problem.features if column.name in tested}
    inputs = [declared(columns[name], problem.weights, options.strict) for name in tested]
    space = Space.over(inputs, (condition for box, _ in found for condition in box))
    decided_by = np.full(len(problem), -1)
    kept: list[tuple[Box, float]] = []
    for box, value in found:
        rows = decided_by < 0
        for condition in box:
            rows &= rows_in(columns[condition.fact], condition.values)
        region = space.region(tuple(sorted(box, key=lambda condition: tested.index(condition.fact))))
        if region is not None and rows.sum() >= ((options.min_leaf or 1) if region else 1):
            decided_by[rows] = len(kept)
            kept.append((space.box(region), value))
    # If no row gets past the last rule, it may as well be OTHERWISE.
    boxes, numbers = [*(box for box, _ in kept[:-1]), ()], np.array([value for _, value in kept])
    values: list[Value] = [_rounded(amount, problem) for amount in numbers.tolist() if problem.regression]
    if problem.classes:
        values = [problem.classes[at] for at in _heaviest(_class_weights(problem, decided_by), numbers.astype(int))]
    while len(values) > 1 and values[-2] == values[-1]:
        del boxes[-2], values[-2]
    decided_by = np.minimum(decided_by, len(values) - 1)
    probabilities = _probabilities(problem, decided_by) if problem.classes else [None] * len(values)
    evidence = zip(boxes, values, seen_by_rule(problem, decided_by, values), probabilities, strict=True)
    rules = [Rule((box,), ((problem.target, value),), seen=seen, probability=p) for box, value, seen, p in evidence]
    return learned_rule_set(inputs, rules, ())


def _class_weights(problem: Problem, decided_by: Ints) -> Floats:
    width = len(problem.classes)
    size = (int(decided_by.max()) + 1) * width
    return np.bincount(decided_by * width + problem.y, problem.row_weights, size).astype(float).reshape(-1, width)


def _heaviest(weights: Floats, searched: Ints) -> list[int]:
    """No rule may conclude against its own evidence. On a tie, the search's choice stands."""
    outweighed = weights.max(axis=1) > weights[np.arange(len(searched)), searched]
    return np.where(outweighed, weights.argmax(axis=1), searched).tolist()


def _probabilities(problem: Problem, decided_by: Ints) -> list[Shares]:
    weights = _class_weights(problem, decided_by)
    shares = np.round(weights / weights.sum(axis=1, keepdims=True), _DECIMALS)
    shares[np.arange(len(shares)), weights.argmax(axis=1)] += 1 - shares.sum(axis=1)
    return class_shares(np.round(shares, _DECIMALS), problem.classes)


def _rounded(amount: float, problem: Problem) -> float:
    """To a hundredth or less of the target's spread, since further digits would only be noise to read."""
    spread = float(problem.y.std()) if np.ptp(problem.y) else 0.0
    return round(amount, 2 - math.floor(math.log10(spread))) + 0.0 if spread else float(problem.y[0])
