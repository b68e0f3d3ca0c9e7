"""Fits a compact list: the fewest errors, plus a price for each condition."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree2rules import jit
from tree2rules.learners.lists.accuracy import Accuracy, FixedPrice
from tree2rules.learners.lists.bins import BinnedColumn, binned, search_rows
from tree2rules.learners.lists.finalize import FoundRule, finalize
from tree2rules.learners.lists.schedule import Limits, Run, resume_search, run_search, slots_in_order
from tree2rules.learners.lists.state import UNLIMITED, SearchList, SearchRows
from tree2rules.learners.lists.teacher import synthetic_rows
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.learners.sampling import sample_by
from tree2rules.learners.stand_ins import StandIns
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.binning import declared
from tree2rules.learners.tree.row_source import RowSource
from tree2rules.model.rules import Box, Condition, RuleSet

_MOST_RULES = 3_000
_MOST_ROWS = 100_000
_RUNS = 2
# A search is always long enough to repay compiling it, and a thread for each run.
_SEARCH_STEPS = 10**9


def compact_rules(source: RowSource, options: GrowOptions, shape: ShapeOptions) -> RuleSet:
    return compact_at_prices(source, options, [shape])[0]


def compact_at_prices(source: RowSource, options: GrowOptions, shapes: Sequence[ShapeOptions]) -> list[RuleSet]:
    """The shapes differ only in their price, so they share most of the search."""
    stand_ins, shape = source.stand_ins, shapes[0]
    training = stand_ins.learned_from(source.given)
    limits = Limits(
        most_rules=min(shape.max_rules or _MOST_RULES, _MOST_RULES) - 1,
        most_conditions=options.max_depth or UNLIMITED,
        most_in_all=min(shape.max_conditions or UNLIMITED, UNLIMITED),
    )
    may_have_rules = limits.most_rules > 0 and options.max_depth != 0
    if may_have_rules and training.features and np.ptp(training.y) > 0:
        factors = [shape.price or 1.0 for shape in shapes]
        lists = _searched(_sampled(training, options.seed), factors, limits, options.seed)
    else:
        # `finalize` works out what OTHERWISE concludes.
        lists = [[FoundRule(box=(), value=0.0)]] * len(shapes)
    return [_rule_set(found, source, training, options, shape) for found, shape in zip(lists, shapes, strict=True)]


def _rule_set(
    found: list[FoundRule], source: RowSource, training: TrainingSet, options: GrowOptions, shape: ShapeOptions
) -> RuleSet:
    stand_ins = source.stand_ins
    tested = {condition.fact for rule in found for condition in rule.box}
    inputs = [
        stand_ins.real_input(declared(column, training.weights, options.strict))
        for column in training.features
        if column.name in tested
    ]
    rules = finalize([_on_real_values(rule, stand_ins) for rule in found], inputs, source.given, options)
    task = "regression" if training.regression else "classification"
    return replace(rules, meta=(("task", task), *options.meta(), *shape.meta(), *source.meta()))


def _on_real_values(rule: FoundRule, stand_ins: StandIns) -> FoundRule:
    box = tuple(Condition(test.fact, stand_ins.real_values(test.fact, test.values)) for test in rule.box)
    return FoundRule(box, rule.value)


def _sampled(training: TrainingSet, seed: int) -> TrainingSet:
    """At most about `_MOST_ROWS` rows, with weights that average 1. Heavy rows are the likeliest to stay."""
    weights = training.row_weights / training.row_weights.mean()
    if len(training) <= _MOST_ROWS:
        return replace(training, weights=weights)
    kept, weights = sample_by(weights, weights, _MOST_ROWS, seed)
    return replace(training.rows(kept), weights=weights / weights.mean())


def _searched(training: TrainingSet, factors: Sequence[float], limits: Limits, seed: int) -> list[list[FoundRule]]:
    """The best list of several runs, with OTHERWISE last, as it becomes at each multiple of the usual price."""
    jit.expect(_SEARCH_STEPS)
    parts = [training]
    if synthetic := synthetic_rows(training, seed):
        parts.append(synthetic)
    columns = [BinnedColumn.of(column, len(training.features)) for column in training.features]
    centre, scale = _target_centre_and_scale(training)
    y = (np.concatenate([part.y for part in parts]) - centre) / scale
    weights = np.concatenate([part.row_weights for part in parts])
    rows = search_rows(binned(columns, parts), y, weights, len(training.classes))
    heaviness = np.ones(len(training)) if training.class_factors is None else training.class_factors[training.y]
    fallbacks = _first_fallbacks(training)

    def search(number: int) -> Run:
        return run_search(rows, Accuracy(heaviness), fallbacks[number], limits, seed * _RUNS + number)

    def at_price(factor: float) -> list[FoundRule]:
        found = (best if factor == 1 else resume_search(rows, FixedPrice(factor * price), best, limits)).rules
        return [
            FoundRule(_box(found, slot, columns, rows), float(found.values[slot]) * scale + centre)
            for slot in slots_in_order(found)
        ]

    with jit.workers() as pool:
        runs = pool.map(search, range(len(fallbacks)), _SEARCH_STEPS)
        price = float(np.mean([run.price for run in runs]))
        best = min(runs, key=lambda run: run.objective(price))
        return pool.map(at_price, factors, _SEARCH_STEPS)


def _target_centre_and_scale(training: TrainingSet) -> tuple[float, float]:
    """An amount is searched for in standard units, and a class index as it is."""
    if not training.regression:
        return 0.0, 1.0
    return float(training.y.mean()), float(training.y.std()) or 1.0


def _first_fallbacks(training: TrainingSet) -> list[float]:
    """What OTHERWISE concludes as each run starts. Its class shapes the whole list, so the heaviest each get a run."""
    if training.regression:
        return [0.0] * _RUNS
    heaviest_first = np.argsort(-np.bincount(training.y, training.weights), kind="stable")
    return [float(label) for label in heaviest_first[:_RUNS]]


def _box(rules: SearchList, slot: int, columns: list[BinnedColumn], rows: SearchRows) -> Box:
    conditions = []
    for at, column in enumerate(columns):
        if rules.costs[slot, at] > 0:
            allowed = rules.allowed[slot, rows.firsts[at] : rows.firsts[at + 1]]
            conditions.append(Condition(column.column.name, column.values(allowed)))
    return tuple(conditions)
