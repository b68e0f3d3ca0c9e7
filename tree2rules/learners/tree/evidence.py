"""The order and the SEEN counts of exact rules, from the training rows that each one decides."""

import heapq
from collections.abc import Sequence

import numpy as np

from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.finish import class_shares, spread
from tree2rules.learners.tree.kernels.entries import Ints
from tree2rules.learners.tree.matching import matching_rows
from tree2rules.model.rules import RuleSet, Shares
from tree2rules.model.values import Value
from tree2rules.transform.exact import RuleCover


def with_evidence(cover: RuleCover, training: TrainingSet, leaves: Ints) -> RuleSet:
    """The rules, most used first. A row counts for the first that it meets. `leaves` gives each row's leaf."""
    rows_of_rule = matching_rows(cover, training, leaves)
    order, decided_by = most_used_first(rows_of_rule, sizes=np.ones(len(training), np.int64))
    assert cover.fallback is not None, "a learned tree decides every input"
    values = [cover.rules[rule].value for rule in order]
    values.append(cover.fallback)
    return cover.rule_set(order, seen_by_rule(training, decided_by, values))


def most_used_first(rows_of: list[Ints], sizes: Ints) -> tuple[list[int], Ints]:
    """Order the rules so that each decides the most rows of those still left, by the lazy greedy method of set cover.

    `rows_of` has the rows that each rule matches, and is cut down to those that it decides. A row counts `sizes` times.
    Returns the order, and for each row the place in it of the rule that decides it, or the length of it if none does.
    """
    undecided = len(rows_of)
    decided_by = np.full(len(sizes), undecided)

    def heap_entry(rule: int) -> tuple[int, int]:
        n_rows = int(sizes[rows_of[rule]].sum())
        return -n_rows, rule

    heap = [heap_entry(rule) for rule in range(len(rows_of))]
    heapq.heapify(heap)
    order: list[int] = []
    while heap:
        _, rule = heapq.heappop(heap)
        rows = rows_of[rule]
        rows_of[rule] = rows[decided_by[rows] == undecided]
        # Counts only fall, so a rule whose fresh count beats the others' old ones is the best.
        recounted = heap_entry(rule)
        if heap and recounted > heap[0]:
            heapq.heappush(heap, recounted)
        else:
            decided_by[rows_of[rule]] = len(order)
            order.append(rule)
    return order, decided_by


def seen_by_rule(training: TrainingSet, decided_by: Ints, values: Sequence[Value]) -> list[Shares]:
    """Each rule's SEEN, given the rule that decides each row and the value that each rule concludes."""
    n_rules = len(values)
    if training.classes:
        n_classes = len(training.classes)
        rule_and_class = decided_by * n_classes + training.y
        counts = np.bincount(rule_and_class, minlength=n_rules * n_classes)
        return class_shares(counts.reshape(-1, n_classes), training.classes)
    residuals = training.y - np.array(values)[decided_by]
    squared_errors = np.bincount(decided_by, residuals**2, minlength=n_rules)
    n_rows = np.bincount(decided_by, minlength=n_rules)
    return list(map(spread, n_rows.tolist(), squared_errors.tolist(), strict=True))
