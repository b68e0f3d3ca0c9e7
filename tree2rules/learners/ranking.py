"""How well scores rank the rows of one class, from the sums of the rows at each score."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Amounts = NDArray[np.float64]


class Levels(NamedTuple):
    """The distinct scores from the highest down, each with the weight of its positive and its negative rows."""

    scores: Amounts
    positives: Amounts
    negatives: Amounts

    @classmethod
    def of(cls, scores: Amounts, is_positive: NDArray[Any], weights: Amounts) -> Levels:
        distinct, level = np.unique(-scores, return_inverse=True)
        positives = np.bincount(level, weights * is_positive).astype(float)
        return cls(-distinct, positives, np.bincount(level, weights * (1.0 - is_positive)).astype(float))

    @property
    def totals(self) -> Amounts:
        return self.positives + self.negatives

    @property
    def has_both_classes(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @property
    def flagged(self) -> Amounts:
        """For each score, the share of all the weight that has it or a higher one."""
        return self.totals.cumsum() / self.totals.sum()

    @property
    def recalls(self) -> Amounts:
        return self.positives.cumsum() / self.positives.sum()

    @property
    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts half."""
        outranking = self.positives.cumsum() - self.positives / 2
        return float(outranking @ self.negatives / (self.positives.sum() * self.negatives.sum()))
