"""The order and the SEEN counts of exact rules, from the training rows that each one decides."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.finish import class_shares, spread
from tree2rules.learners.kernels.entries import Ints
from tree2rules.learners.problem import Problem
from tree2rules.model.rules import RuleSet, Shares
from tree2rules.model.space import MISSING, Axis, bits, span
from tree2rules.model.values import Value
from tree2rules.tables.columns import Column
from tree2rules.transform.exact import Shortened


def with_evidence(shortened: Shortened, problem: Problem, leaves: Ints) -> RuleSet:
    """The most used rule goes first, and each row counts for the first rule that it meets."""
    order, decided_by = most_used_first(matching_rows(shortened, problem, leaves), np.ones(len(problem), np.int64))
    values = [*(shortened.drafts[number].value for number in order), shortened.fallback]
    return shortened.rule_set(order, seen_by_rule(problem, decided_by, values))


def most_used_first(rows_of: list[Ints], sizes: Ints) -> tuple[list[int], Ints]:
    """The order of the drafts, and the place in it of each row's first. A row stands for `sizes` rows."""
    decided_by = np.full(len(sizes), len(rows_of))
    heap = [(-int(sizes[rows].sum()), number) for number, rows in enumerate(rows_of)]
    heapq.heapify(heap)
    order: list[int] = []
    while heap:
        _, number = heapq.heappop(heap)
        rows = rows_of[number] = rows_of[number][decided_by[rows_of[number]] == len(rows_of)]
        entry = (-int(sizes[rows].sum()), number)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            decided_by[rows] = len(order)
            order.append(number)
    return order, decided_by


def seen_by_rule(problem: Problem, decided_by: Ints, values: Sequence[Value]) -> list[Shares]:
    if problem.classes:
        width = len(problem.classes)
        counts = np.bincount(decided_by * width + problem.y, minlength=len(values) * width)
        return class_shares(counts.reshape(-1, width), problem.classes)
    errors = np.bincount(decided_by, (problem.y - np.array(values)[decided_by]) ** 2, len(values))
    return list(map(spread, np.bincount(decided_by, minlength=len(values)).tolist(), errors.tolist()))


def matching_rows(shortened: Shortened, problem: Problem, leaves: Ints) -> list[Ints]:
    """Each draft's rows. Only the rows in the leaves that it meets need to be tested."""
    drafts = shortened.drafts
    if not drafts:
        return []
    in_leaf_order, counts = np.argsort(leaves), np.bincount(leaves, minlength=len(shortened.tree.nodes))
    met = np.array([leaf for draft in drafts for leaf in draft.leaves])
    lengths = counts[met]
    numbers = np.repeat(np.repeat(np.arange(len(drafts)), [len(draft.leaves) for draft in drafts]), lengths)
    rows = in_leaf_order[np.repeat(counts.cumsum()[met] - lengths.cumsum(), lengths) + np.arange(len(numbers))]
    for column in problem.features:
        if axis := shortened.space.get(column.name):
            masks = [draft.region.get(column.name, axis.domain) for draft in drafts]
            inside = _lies_in(column, axis, masks, numbers, rows)
            numbers, rows = numbers[inside], rows[inside]
    return np.split(rows, np.searchsorted(numbers, np.arange(1, len(drafts))))


def _lies_in(column: Column, axis: Axis, masks: list[int], numbers: Ints, rows: Ints) -> NDArray[np.bool_]:
    """For pairs of a mask's number and a row, whether the row's value is in the mask."""
    distinct = {mask: at for at, mask in enumerate(dict.fromkeys(masks))}
    which, values = np.array([distinct[mask] for mask in masks])[numbers], column.values[rows]
    if column.categories is not None:
        table = np.zeros((len(distinct), axis.n_cells), dtype=bool)
        for mask, at in distinct.items():
            table[at, list(bits(mask))] = True
        cells = np.array([axis.cell(value).bit_length() - 1 for value in (*column.categories, None)])
        return table[which, cells[values]]
    # Cell i holds the values above edge i - 1, up to edge i. Nothing compares true with NaN.
    edges = np.array([np.nan, *axis.cuts, np.nan])
    low, high = np.array([span(mask) if mask > MISSING else (1, 1) for mask in distinct]).T
    any_value, gaps = np.array([(mask > MISSING, mask & MISSING) for mask in distinct], dtype=bool).T
    inside = any_value[which] & ~(values <= edges[low - 1][which]) & ~(values > edges[high][which])
    return np.where(np.isnan(values), gaps[which], inside)
