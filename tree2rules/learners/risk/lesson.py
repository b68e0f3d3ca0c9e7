"""What a search learns from: rows with the teacher's risks in place of their labels."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.lists.bins import Binned
from tree2rules.learners.risk.logistic import sigmoid
from tree2rules.learners.sampling import sample_by
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.tables.arrays import Mask

_LEAST_DOUBT = 0.01


class BinTest(NamedTuple):
    column: int
    allowed: bytes
    """For each of the column's bins, whether it passes."""

    @property
    def flags(self) -> NDArray[np.bool_]:
        return np.frombuffer(self.allowed, np.bool_)

    def negated(self) -> BinTest:
        return BinTest(self.column, (~self.flags).tobytes())


Path = tuple[BinTest, ...]
"""Tests that must all pass, as on the way to a node of a tree."""


def rows_on(path: Path, rows: Binned) -> Mask:
    passing = (test.flags.take(rows.bins[:, test.column] - np.uint16(rows.firsts[test.column])) for test in path)
    return reduce(np.logical_and, passing, np.ones(len(rows.bins), np.bool_))


@dataclass(frozen=True, eq=False)
class Lesson:
    rows: Binned
    odds: Floats
    """The teacher's log odds."""
    weights: Floats
    directions: Ints
    """For each column 1 if risk may only rise with it, -1 if it may only fall, and else 0."""

    @cached_property
    def risks(self) -> Floats:
        return sigmoid(self.odds)

    def sampled(self, most_rows: int, seed: int) -> Lesson:
        """Rows whose class is in doubt tell the most, so they are the likeliest to stay."""
        if len(self.odds) <= most_rows:
            return self
        doubt = self.weights * np.sqrt(self.risks * (1 - self.risks) + _LEAST_DOUBT)
        kept, weights = sample_by(doubt, self.weights, most_rows, seed)
        return Lesson(self.rows.rows(kept), self.odds[kept], weights, self.directions)


def centred(rows: Binned, odds: Floats, weights: Floats, directions: Ints, centre: float, lowest: float) -> Lesson:
    """A lesson that is mostly about the rows whose log odds lie near `centre`, and not about those below `lowest`.

    Reweighting the classes moves the centre to even odds, where log loss and squared error are the most sensitive.
    """
    odds = np.maximum(odds, lowest)
    risks = sigmoid(odds)
    reweighted = weights * (risks * np.exp(-centre) + 1 - risks)
    return Lesson(rows, odds - centre, reweighted * weights.sum() / reweighted.sum(), directions)
