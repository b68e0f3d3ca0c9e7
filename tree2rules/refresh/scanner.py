"""The search for one condition that keeps the rows which a change helps, and leaves out those that it hurts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tree2rules.learners.lists.bins import BinnedColumn, binned
from tree2rules.learners.lists.state import MISSING_BIN
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.rules import Condition

_ROWS_FOR_EDGES = 5_000
# Neighbouring thresholds split the rows nearly alike, so they count as no more tries than this.
_DISTINCT_THRESHOLDS = 16

Merit = Callable[[Any, Any, Any], Any]
"""From the sums of a condition's gains and losses, and its price, how good it is."""


class Found(NamedTuple):
    condition: Condition
    price: float
    """The log of the number of conditions like it, in nats."""
    merit: float


class Scanner:
    def __init__(self, training: TrainingSet) -> None:
        sample = training.rows(np.arange(0, len(training), 1 + len(training) // _ROWS_FOR_EDGES))
        self.columns = {column.name: column for column in training.features}
        self.binned = [BinnedColumn.of(column, len(sample.features)) for column in sample.features]
        self.bins, self.firsts, self.is_ordered = binned(self.binned, [training])
        self.column_of_bin = np.repeat(np.arange(len(self.binned)), np.diff(self.firsts))

    def scan(self, rows: Ints, gains: Floats) -> Scan:
        """`gains` has one number for each of the `rows`."""
        return Scan(self, *(self._sums(rows[side], np.abs(gains[side])) for side in (gains > 0, gains < 0)))

    def _sums(self, rows: Ints, amounts: Floats) -> Floats:
        bins = self.bins.take(rows, axis=0).ravel()
        if len(amounts) and amounts.min() == amounts.max():
            return np.bincount(bins, minlength=self.firsts[-1]) * amounts[0]
        return np.bincount(bins, np.repeat(amounts, len(self.binned)), self.firsts[-1]).astype(float)


class Scan:
    """Every condition on some rows. Each is the first so many bins of a column, or the others.

    Categories are lined up by how much they are helped, as in CART. Either side of a threshold may take missing values.
    """

    def __init__(self, scanner: Scanner, helped: Floats, hurt: Floats) -> None:
        self._scanner = scanner
        self._moved = helped + hurt
        column = scanner.column_of_bin
        self._is_ordered = scanner.is_ordered[column]
        share_hurt = np.divide(hurt, self._moved, out=np.full(len(hurt), np.inf), where=self._moved > 0)
        self._order = np.lexsort((np.where(self._is_ordered, 0.0, share_hurt), column))
        self._helped, self._hurt = self._sides(helped), self._sides(hurt)
        self._prices = self._prices_of_sides()

    def _up_to(self, amounts: Floats) -> tuple[Floats, Floats]:
        """For each bin in line, the sum of its column's bins up to it, and of them all."""
        sums = np.append(0.0, amounts[self._order].cumsum())
        column, firsts = self._scanner.column_of_bin, self._scanner.firsts
        before = sums[firsts[column]]
        return sums[1:] - before, sums[firsts[column + 1]] - before

    def _sides(self, amounts: Floats) -> Floats:
        """The lower and the upper side of each cut, and then both again with missing numbers."""
        lower, whole = self._up_to(amounts)
        missing = amounts[self._scanner.firsts[self._scanner.column_of_bin] + MISSING_BIN] * self._is_ordered
        return np.maximum([lower - missing, whole - lower, lower, whole - lower + missing], 0.0)

    def _prices_of_sides(self) -> Floats:
        n_lower, n_bins = self._up_to((self._moved > 0).astype(float))
        n_bins = np.maximum(n_bins, 2)
        of_threshold = np.log(2 * np.minimum(n_bins - 1, _DISTINCT_THRESHOLDS))
        n_listed = np.maximum(np.minimum(n_lower, n_bins - n_lower), 1)
        of_set = np.minimum(math.log(2) + n_listed * np.log(n_bins), n_bins * math.log(2))
        prices = math.log(len(self._scanner.binned)) + np.where(self._is_ordered, of_threshold, of_set)
        return prices + np.array([[0.0], [0.0], [math.log(2)], [math.log(2)]])

    def best(self, merit: Merit, count: int = 1) -> list[Found]:
        """The best condition of each of so many columns."""
        merits = merit(self._helped, self._hurt, self._prices)
        by_place = merits.max(axis=0)
        firsts = self._scanner.firsts
        found = []
        for column in np.argsort(-np.maximum.reduceat(by_place, firsts[:-1]), kind="stable")[:count].tolist():
            place = int(firsts[column] + by_place[firsts[column] : firsts[column + 1]].argmax())
            side = int(merits[:, place].argmax())
            found.append(Found(self._condition(column, place, side), self._prices[side, place], by_place[place]))
        return found

    def _condition(self, column: int, place: int, side: int) -> Condition:
        first, stop = self._scanner.firsts[column : column + 2]
        is_upper, takes_missing = side % 2 == 1, side >= 2
        allowed = np.full(stop - first, is_upper)
        allowed[self._order[first : place + 1] - first] = not is_upper
        bins = self._scanner.binned[column]
        if self._scanner.is_ordered[column]:
            allowed[MISSING_BIN] = takes_missing
            return Condition(bins.column.name, bins.values(allowed.view(np.uint8)))
        # Just the side with fewer categories is listed, so those that these rows lack go with the other.
        is_seen = self._moved[first:stop] > 0
        if np.count_nonzero(allowed & is_seen) <= np.count_nonzero(~allowed & is_seen):
            return Condition(bins.column.name, bins.values((allowed & is_seen).view(np.uint8)))
        others = ~bins.values((~allowed & is_seen).view(np.uint8))
        return Condition(bins.column.name, others.with_missing(others.missing and bool(is_seen[MISSING_BIN])))
