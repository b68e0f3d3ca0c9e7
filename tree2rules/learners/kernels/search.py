"""The best split of each column at each node, and the choice among columns."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.jit import Kernel, helper
from tree2rules.learners.kernels.entries import (
    CLASSES,
    MEAN,
    RANK_SHIFT,
    SIZE,
    SLOT,
    SQUARES,
    WEIGHT,
    Floats,
    Ints,
    Level,
    amount,
    count_known,
    label_of,
    sort_by,
)
from tree2rules.learners.policies import Policy

# What is found for one column at one node. A GAIN is per unit of weight, and negative if there is no split.
# For a threshold, LAST is the index of the last entry on the left, and GAP_LEFT says that gaps join it.
GAIN, RATIO, LAST, GAP_LEFT = 0, 1, 2, 3
N_FOUND = 4
NO_SPLIT = -1.0

# C4.5's tolerance on gains and weights.
EPSILON = 1e-6
# Elsewhere, gains this close, as a share of the node's impurity, are a tie that the first wins.
TIE = 1e-10
# With more than two classes, every subset of up to this many categories is tried.
_MOST_TO_ENUMERATE = 12
_MOST_ORDERINGS = 32


class Scratch(NamedTuple):
    """One thread's working arrays."""

    by_class: Floats
    classes: Ints
    by_category: Floats
    categories: Ints
    keys: Floats
    x_log_x: Floats
    """x log2 x for small whole numbers."""


def scratch(n_classes: int, n_categories: int, x_log_x: Floats) -> Scratch:
    width, height = max(n_classes, 2), n_categories + 1
    return Scratch(
        np.zeros((4, width + 8)),
        np.empty((2, width + 8), np.int64),
        np.empty((height, CLASSES + width)),
        np.empty((3, height), np.int64),
        np.empty(height),
        x_log_x,
    )


def _tabulate(table: Floats) -> None:
    table[0] = 0.0
    for x in range(1, len(table)):
        table[x] = x * math.log2(x)


TABULATE = Kernel(_tabulate)


@helper
def _term(x: float, entropy: bool, table: Floats) -> float:
    """Both impurities are built from a sum over classes: of x log x, or of x squared."""
    if not entropy:
        return x * x
    whole = int(x)
    if whole == x and 0 <= whole < len(table):
        return table[whole]
    return x * math.log2(x) if x > 1e-12 else 0.0


@helper
def _purity(terms: float, weight: float, entropy: bool, table: Floats) -> float:
    """Weight times impurity, negated, up to a constant that cancels in a gain."""
    if entropy:
        return terms - _term(weight, True, table)
    # Subtracting fractional weights can leave a side with nothing but rounding error.
    return min(terms / weight, weight) if weight > 0.0 else 0.0


@helper
def _list_classes(stats: Floats, present: Ints) -> int:
    """List the classes that the node has, and return how many there are."""
    count = 0
    for label in range(len(stats) - CLASSES):
        if stats[CLASSES + label] > 0.0:
            present[count] = label
            count += 1
    return count


@helper
def _tie(stats: Floats, regression: bool) -> float:
    return TIE * (stats[SQUARES] if regression else stats[WEIGHT])


def _search_means(level: Level, features: Ints, policy: Policy, work: Scratch, found: Floats, _: Ints) -> None:
    """Thresholds by squared error. Gini on two classes is twice the squared error of the labels 0 and 1."""
    weights, sizes, targets = level.weights, level.sizes, level.targets
    regression = len(targets) > 0
    for feature in features:
        for node in range(len(level.stats)):
            stats, entries = level.stats[node], level.lists[feature, level.starts[node] : level.starts[node + 1]]
            total, scale = stats[WEIGHT], 1.0 if regression else 2.0
            mean = stats[MEAN] if regression else stats[CLASSES + 1] / total
            tie, most = _tie(stats, regression) / (scale * total), stats[SIZE] - policy.min_leaf
            known = count_known(entries)
            best, last, gap_left = NO_SPLIT, 0, 0
            for gaps_first in range(2 if 0 < known < len(entries) else 1):
                excess = weight = size = 0.0
                for entry in entries[known if gaps_first else len(entries) :]:
                    y = targets[entry & SLOT] if regression else label_of(entry)
                    excess += amount(weights, entry) * (y - mean)
                    weight += amount(weights, entry)
                    size += amount(sizes, entry)
                bar = best + tie if best >= 0.0 else NO_SPLIT
                for index in range(min(known - gaps_first, len(entries) - 1)):
                    entry = entries[index]
                    y = targets[entry & SLOT] if regression else label_of(entry)
                    excess += amount(weights, entry) * (y - mean)
                    weight += amount(weights, entry)
                    size += amount(sizes, entry)
                    spread = weight * (total - weight)
                    if (excess * excess > bar * spread) & (entry >> RANK_SHIFT != entries[index + 1] >> RANK_SHIFT):  # noqa: SIM102
                        if policy.min_leaf <= size <= most and spread > 0.0:
                            best, last, gap_left = excess * excess / spread, index, gaps_first
                            bar = best + tie
            result = found[node, feature]
            result[GAIN], result[LAST], result[GAP_LEFT] = scale * best, last, gap_left


def _search_classes(level: Level, features: Ints, policy: Policy, work: Scratch, found: Floats, _: Ints) -> None:
    """Thresholds by entropy or Gini. A cut costs only as much as the classes that moved since the last one."""
    weights, sizes, table, entropy = level.weights, level.sizes, work.x_log_x, policy.entropy
    left, whole, terms, moved = work.by_class[0], work.by_class[1], work.by_class[2], work.by_class[3]
    changed = work.classes[1]
    for node in range(len(level.stats)):
        stats = level.stats[node]
        present = work.classes[0, : _list_classes(stats, work.classes[0])]
        for feature in features:
            entries = level.lists[feature, level.starts[node] : level.starts[node + 1]]
            known, result = count_known(entries), found[node, feature]
            result[GAIN] = NO_SPLIT
            if entries[0] >> RANK_SHIFT == entries[-1] >> RANK_SHIFT or not known:
                continue
            best, last, gap_left, n_cuts, best_weight = 0.0 if policy.c45 else NO_SPLIT, -1, 0, 0, 0.0
            tie = EPSILON * stats[WEIGHT] if policy.c45 else _tie(stats, False)
            total = stats[WEIGHT]
            for gaps_first in range(2 if known < len(entries) and not policy.c45 else 1):
                total, total_size, weight, size = stats[WEIGHT], stats[SIZE], 0.0, 0.0
                for label in present:
                    left[label], whole[label], moved[label] = 0.0, stats[CLASSES + label], 0.0
                for entry in entries[known if gaps_first or policy.c45 else len(entries) :]:
                    if policy.c45:
                        whole[label_of(entry)] -= amount(weights, entry)
                        total, total_size = total - amount(weights, entry), total_size - amount(sizes, entry)
                    else:
                        left[label_of(entry)] += amount(weights, entry)
                        weight, size = weight + amount(weights, entry), size + amount(sizes, entry)
                least = policy.min_leaf
                if policy.c45:
                    share = 0.1 * total / (len(stats) - CLASSES)
                    least = (least if share - least < EPSILON else min(share, max(25.0, least))) - EPSILON
                node_terms = left_terms = right_terms = 0.0
                for label in present:
                    node_terms += _term(whole[label], entropy, table)
                    left_terms += _term(left[label], entropy, table)
                    terms[label] = _term(whole[label] - left[label], entropy, table)
                    right_terms += terms[label]
                base = _purity(node_terms, total, entropy, table)
                n_changed = 0
                for index in range(min(known - max(gaps_first, int(policy.c45)), len(entries) - 1)):
                    entry = entries[index]
                    label = label_of(entry)
                    changed[n_changed] = label
                    n_changed += int(moved[label] == 0.0)
                    moved[label] += amount(weights, entry)
                    weight += amount(weights, entry)
                    size += amount(sizes, entry)
                    if entry >> RANK_SHIFT == entries[index + 1] >> RANK_SHIFT or size < least:
                        continue
                    if total_size - size < least:
                        break
                    for label in changed[:n_changed]:
                        left_terms -= _term(left[label], entropy, table)
                        left[label] += moved[label]
                        left_terms += _term(left[label], entropy, table)
                        term = _term(whole[label] - left[label], entropy, table)
                        right_terms += term - terms[label]
                        terms[label], moved[label] = term, 0.0
                    n_changed, n_cuts = 0, n_cuts + 1
                    gain = _purity(left_terms, weight, entropy, table) - base
                    gain += _purity(right_terms, total - weight, entropy, table)
                    if gain > best + tie or best == NO_SPLIT:
                        best, last, gap_left, best_weight = max(gain, 0.0), index, gaps_first, weight
            if last < 0:
                continue
            result[GAIN], result[LAST], result[GAP_LEFT] = best / stats[WEIGHT], last, gap_left
            if policy.c45:
                result[GAIN] -= math.log2(n_cuts) / stats[WEIGHT]
                branches = _term(best_weight, True, table) + _term(total - best_weight, True, table)
                result[RATIO] = _gain_ratio(result[GAIN], branches, total, stats[WEIGHT], table)
                result[GAIN] = result[GAIN] if result[GAIN] >= EPSILON else NO_SPLIT


@helper
def _gain_ratio(gain: float, branch_terms: float, known: float, weight: float, table: Floats) -> float:
    """The rows with a gap count as one more branch."""
    split_information = _term(weight, True, table) - branch_terms - _term(weight - known, True, table)
    return gain * weight / split_information if split_information >= EPSILON else 0.0


def _search_multiway(level: Level, features: Ints, policy: Policy, work: Scratch, found: Floats, _: Ints) -> None:
    """One branch per category, by entropy."""
    weights, sizes, table = level.weights, level.sizes, work.x_log_x
    whole, branch, changed = work.by_class[1], work.by_class[3], work.classes[1]
    for node in range(len(level.stats)):
        stats = level.stats[node]
        present = work.classes[0, : _list_classes(stats, work.classes[0])]
        for feature in features:
            entries = level.lists[feature, level.starts[node] : level.starts[node + 1]]
            entries, result = entries[: count_known(entries)], found[node, feature]
            result[GAIN] = NO_SPLIT
            if not len(entries) or entries[0] >> RANK_SHIFT == entries[-1] >> RANK_SHIFT:
                continue
            for label in present:
                whole[label] = branch[label] = 0.0
            known = size = class_terms = branch_terms = 0.0
            n_changed = n_large = n_small = 0
            for index in range(len(entries)):
                entry = entries[index]
                label = label_of(entry)
                changed[n_changed] = label
                n_changed += int(branch[label] == 0.0)
                branch[label] += amount(weights, entry)
                size += amount(sizes, entry)
                if index + 1 < len(entries) and entry >> RANK_SHIFT == entries[index + 1] >> RANK_SHIFT:
                    continue
                weight = 0.0
                for label in changed[:n_changed]:
                    class_terms += _term(branch[label], True, table)
                    weight += branch[label]
                    whole[label] += branch[label]
                    branch[label] = 0.0
                known, branch_terms = known + weight, branch_terms + _term(weight, True, table)
                large = int(size > policy.min_leaf - EPSILON)
                n_large, n_small, n_changed, size = n_large + large, n_small + 1 - large, 0, 0.0
            if n_large < 2 or (n_small and not policy.c45):
                continue
            gain = class_terms - branch_terms + _term(known, True, table)
            for label in present:
                gain -= _term(whole[label], True, table)
            negligible = policy.c45 and gain * known / stats[WEIGHT] < EPSILON
            result[GAIN] = 0.0 if negligible else max(gain, 0.0) / stats[WEIGHT]
            result[RATIO] = _gain_ratio(result[GAIN], branch_terms, known, stats[WEIGHT], table)


def _search_subsets(
    level: Level, features: Ints, policy: Policy, work: Scratch, found: Floats, sides: NDArray[np.uint8]
) -> None:
    """Two subsets of the categories, a gap being one more. `sides` gets each category's side at its first entry."""
    regression = len(level.targets) > 0
    sums, firsts, order, chosen = work.by_category, work.categories[0], work.categories[1], work.categories[2]
    for node in range(len(level.stats)):
        stats, start = level.stats[node], level.starts[node]
        present = work.classes[0, :1] if regression else work.classes[0, : _list_classes(stats, work.classes[0])]
        for column in range(0 if regression else len(present)):
            work.classes[1, present[column]] = CLASSES + column
        width = CLASSES + len(present)
        whole, left = work.by_class[0, :width], work.by_class[1, :width]
        for feature in features:
            entries = level.lists[feature, start : level.starts[node + 1]]
            found[node, feature, GAIN] = NO_SPLIT
            if entries[0] >> RANK_SHIFT == entries[-1] >> RANK_SHIFT:
                continue
            count = _sum_by_category(entries, level, stats, work, width)
            for column in range(width):
                whole[column] = 0.0
                for category in range(count):
                    whole[column] += sums[category, column]
            best, tie = NO_SPLIT, _tie(stats, regression)
            if len(present) > 2 and count <= _MOST_TO_ENUMERATE:
                _clear(left)
                for step in range(1, 1 << (count - 1)):
                    # In Gray-code order, each subset differs from the last by one category.
                    subset, category = step ^ (step >> 1), 0
                    while not step >> category & 1:
                        category += 1
                    gain = _moved(left, sums[category], 1.0 if subset >> category & 1 else -1.0, whole, policy)
                    if gain >= 0.0 and (gain > best + tie or best < 0.0):
                        best = gain
                        for category in range(count):
                            chosen[category] = subset >> category & 1
            else:
                # One order, by mean or by one class's share, is known to hold the best split of up to two classes.
                for column in range(CLASSES, width if len(present) > 2 else CLASSES + 1, 1 + width // _MOST_ORDERINGS):
                    for category in range(count):
                        order[category], work.keys[category] = category, sums[category, column] / sums[category, WEIGHT]
                    sort_by(order[:count], work.keys)
                    _clear(left)
                    length = 0
                    for index in range(count - 1):
                        gain = _moved(left, sums[order[index]], 1.0, whole, policy)
                        if gain >= 0.0 and (gain > best + tie or best < 0.0):
                            best, length = gain, index + 1
                    for index in range(count if length else 0):
                        chosen[order[index]] = int(index < length)
            if best >= 0.0:
                found[node, feature, GAIN] = best / stats[WEIGHT]
                # The lighter subset is the one that rules list, so it becomes side 0.
                weight = 0.0
                for category in range(count):
                    weight += chosen[category] * sums[category, WEIGHT]
                for category in range(count):
                    sides[feature, start + firsts[category]] = chosen[category] ^ int(2 * weight <= whole[WEIGHT])


@helper
def _clear(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = 0.0


@helper
def _sum_by_category(entries: Ints, level: Level, stats: Floats, work: Scratch, width: int) -> int:
    """Each category's weight, size, and class weights or excess over the mean. Returns how many there are."""
    sums, count, rank = work.by_category, 0, -1
    for index in range(len(entries)):
        entry = entries[index]
        if entry >> RANK_SHIFT != rank:
            _clear(sums[count, :width])
            work.categories[0, count], count, rank = index, count + 1, entry >> RANK_SHIFT
        weight = amount(level.weights, entry)
        sums[count - 1, WEIGHT] += weight
        sums[count - 1, SIZE] += amount(level.sizes, entry)
        if len(level.targets):
            sums[count - 1, CLASSES] += weight * (level.targets[entry & SLOT] - stats[MEAN])
        else:
            sums[count - 1, work.classes[1, label_of(entry)]] += weight
    return count


@helper
def _moved(left: Floats, category: Floats, sign: float, whole: Floats, policy: Policy) -> float:
    """Move a category into or out of the left subset, and give the gain of the split that results."""
    for column in range(len(left)):
        left[column] += sign * category[column]
    spread = left[WEIGHT] * (whole[WEIGHT] - left[WEIGHT])
    if min(left[SIZE], whole[SIZE] - left[SIZE]) < policy.min_leaf or spread <= 0.0:
        return NO_SPLIT
    squares = 0.0
    for column in range(CLASSES, len(left)):
        excess = left[column] - whole[column] * left[WEIGHT] / whole[WEIGHT]
        squares += excess * excess
    return squares * whole[WEIGHT] / spread


def _choose(
    found: Floats, stats: Floats, averaged: NDArray[np.bool_], policy: Policy, regression: bool, chosen: Ints
) -> None:
    """For each node the column to split, or -1. The first column wins a tie."""
    for node in range(len(stats)):
        gains = found[node, :, GAIN]
        least, measure, best, tie = 0.0, GAIN, -np.inf, _tie(stats[node], regression) / stats[node, WEIGHT]
        if policy.c45:
            # Gain ratio favours lopsided splits, so only columns with at least the average gain compete.
            total, count = 0.0, 0
            for feature in range(len(gains)):
                if gains[feature] >= 0.0 and averaged[feature]:
                    total, count = total + gains[feature], count + 1
            least, measure, best, tie = max(total / count - 1e-3, 0.0) if count else np.inf, RATIO, 0.0, EPSILON
        chosen[node] = -1
        for feature in range(len(gains)):
            if gains[feature] >= max(least, policy.min_gain) and found[node, feature, measure] - best > tie:
                chosen[node], best = feature, found[node, feature, measure]


SEARCH_MEANS = Kernel(_search_means)
SEARCH_CLASSES = Kernel(_search_classes)
SEARCH_MULTIWAY = Kernel(_search_multiway)
SEARCH_SUBSETS = Kernel(_search_subsets)
CHOOSE = Kernel(_choose)
