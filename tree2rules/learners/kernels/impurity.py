"""Entropy and Gini, as sums over classes that a scan can keep up to date."""

import math

from tree2rules.jit import Kernel, helper
from tree2rules.learners.kernels.entries import (
    CLASSES,
    SQUARES,
    WEIGHT,
    Floats,
    Ints,
)
from tree2rules.learners.kernels.search import EPSILON, TIE


def _tabulate(table: Floats) -> None:
    table[0] = 0.0
    for x in range(1, len(table)):
        table[x] = x * math.log2(x)


TABULATE = Kernel(_tabulate)


@helper
def term(x: float, entropy: bool, table: Floats) -> float:
    """Both impurities are built from a sum over classes: of x log x, or of x squared."""
    if not entropy:
        return x * x
    whole = int(x)
    if whole == x and 0 <= whole < len(table):
        return table[whole]
    return x * math.log2(x) if x > 1e-12 else 0.0


@helper
def purity(terms: float, weight: float, entropy: bool, table: Floats) -> float:
    """Weight times impurity, negated, up to a constant that cancels in a gain."""
    if entropy:
        return terms - term(weight, True, table)
    # Subtracting fractional weights can leave a side with nothing but rounding error.
    return min(terms / weight, weight) if weight > 0.0 else 0.0


@helper
def gain_ratio(gain: float, branch_terms: float, known: float, weight: float, table: Floats) -> float:
    """The rows with a gap count as one more branch."""
    split_information = term(weight, True, table) - branch_terms - term(weight - known, True, table)
    return gain * weight / split_information if split_information >= EPSILON else 0.0


@helper
def list_classes(stats: Floats, present: Ints) -> int:
    """List the classes that the node has, and return how many there are."""
    count = 0
    for label in range(len(stats) - CLASSES):
        if stats[CLASSES + label] > 0.0:
            present[count] = label
            count += 1
    return count


@helper
def tie_at(stats: Floats, regression: bool) -> float:
    return TIE * (stats[SQUARES] if regression else stats[WEIGHT])
