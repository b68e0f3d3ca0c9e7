"""A column of very many categories as a few groups, if it predicts rows that were not used to group it.

Any learner can fit noise with hundreds of categories. So a column first has to pass a test, and its categories are
then grouped by their shrunken effect on the target. Each training row gets the group that the rows of the other
folds give its category (cross-fitting), so the learner sees the column only as useful as it will be on new rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.tree.kernels.entries import Floats, Ints

_FEWEST_CATEGORIES_TESTED = 20
_FEWEST_CATEGORIES_ALWAYS_GROUPED = 65
# With fewer rows than this for the average category, a tested column is grouped too.
_ROWS_PER_CATEGORY = 40
# The test's significance level: how often a column of pure noise may pass.
_FALSE_ALARMS = 1e-4
# Keeps a logarithm finite at a share of 0.
_TINY = 1e-300
# The least width of a group, in standard errors of an effect. Finer groups would only sort noise.
_STANDARD_ERRORS_PER_GROUP = 2

# An effect has a direction (towards a class, or up or down) and a strength. This many strengths are told apart.
_STRENGTHS_OF_TWO_CLASSES = 3
_STRENGTHS_OF_MORE_CLASSES = 1
_STRENGTHS_OF_AMOUNTS = 16
# So far apart that labels of two directions are never as near as two labels of one.
_LABELS_PER_DIRECTION = 4 * _STRENGTHS_OF_AMOUNTS
# The label of a category with no effect.
_TYPICAL = 0
# In an array with an entry for each category, the missing value's comes last.
_MISSING = -1


def must_be_tested(n_categories: int) -> bool:
    """Whether a column has so many categories that a learner could take their noise for an effect."""
    return n_categories >= _FEWEST_CATEGORIES_TESTED


def is_many_valued(n_categories: int, n_rows: int) -> bool:
    """Whether a column's categories are too many, or too rare, to be learned from one by one."""
    if n_categories >= _FEWEST_CATEGORIES_ALWAYS_GROUPED:
        return True
    return must_be_tested(n_categories) and n_rows < _ROWS_PER_CATEGORY * n_categories


@dataclass(frozen=True, eq=False)
class TargetSums:
    """For each category, and last for the missing value: its rows, and their target's sum and sum of squares.

    A class is a vector with a 1 in its own place, so `sums` then has a column for each class, and otherwise one.
    """

    rows: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of_classes(cls, counts: Floats) -> TargetSums:
        """From each category's rows by class."""
        return cls(rows=counts.sum(axis=1), sums=counts, squares=counts.sum(axis=1))

    def __sub__(self, other: TargetSums) -> TargetSums:
        return TargetSums(self.rows - other.rows, self.sums - other.sums, self.squares - other.squares)

    @property
    def width(self) -> int:
        """The number of classes, or 1 for regression."""
        return int(self.sums.shape[1])

    @property
    def is_regression(self) -> bool:
        return self.width == 1

    @property
    def mean(self) -> Floats:
        return self.sums.sum(axis=0) / max(self.rows.sum(), 1)

    @property
    def excess(self) -> Floats:
        """Each category's sum, less what the mean would give."""
        return self.sums - self.rows[:, None] * self.mean

    @property
    def deviance(self) -> Floats:
        """Each category's sum of squared distances from the mean."""
        return self.squares - 2 * self.sums @ self.mean + self.rows * (self.mean @ self.mean)

    @property
    def variance(self) -> float:
        return float(self.deviance.sum() / max(self.rows.sum(), 1))

    @property
    def agreement(self) -> Floats:
        """For each category, the sum over its rows of the row's residual times that of each other row."""
        return (self.excess**2).sum(axis=1) - self.deviance


def surprise(target: TargetSums) -> float:
    """How unlikely it is that noise would let rows predict the others of their category so well, as -log(p).

    It is the stronger of two tests: a z-test of all the categories together, and one of the most unusual category.
    """
    rows = np.maximum(target.rows, 1)
    pairs = np.maximum(target.rows - 1, 0) / rows
    if not pairs.any() or target.variance <= 0:
        return 0.0
    agreement = (target.agreement / rows).sum()
    standard_error = math.sqrt(2 * _squared_covariance(target) * pairs.sum())
    z = max(agreement / standard_error, 0.0)
    together = z**2 / 2
    alone = float(_surprises(target).max())
    return max(together, alone)


def is_telling(found: float, n_tries: int = 1) -> bool:
    """Whether a `surprise` is significant, with Bonferroni's correction if it is the largest of `n_tries`."""
    return found > math.log(n_tries / _FALSE_ALARMS)


def _squared_covariance(target: TargetSums) -> float:
    """The sum of the squared entries of the target's covariance matrix, which for classes is diag(p) - p p'."""
    if target.is_regression:
        return target.variance**2
    p = target.mean
    return float(p @ p - 2 * (p**3).sum() + (p @ p) ** 2)


def _surprises(target: TargetSums) -> Floats:
    """For each category, -log(p) of its distance from the mean, by Chernoff's bound with Bonferroni's correction."""
    rows = np.maximum(target.rows, 1)[:, None]
    if target.is_regression:
        spread = np.maximum(target.deviance[:, None], rows * target.variance)
        exponents = target.excess**2 / (2 * spread)
    else:
        shares = target.sums / rows
        exponents = rows * _relative_entropy(shares, target.mean)
        exponents += rows * _relative_entropy(1 - shares, 1 - target.mean)
    uncorrected = np.where(target.rows > 1, exponents.max(axis=1), 0.0)
    n_tests = target.sums.size
    return uncorrected - math.log(n_tests)


def _relative_entropy(share: Floats, expected: Floats) -> Floats:
    """One outcome's term of the Kullback-Leibler divergence."""
    ratio = np.maximum(share, _TINY) / np.maximum(expected, _TINY)
    return np.asarray(share * np.log(ratio))


class _Scales(NamedTuple):
    shrinkage: float
    """How many rows at the overall mean are added to each category."""
    step: float
    """The width of a group, as a difference in effect."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """`groups` holds each category's group, then the missing value's.

    `by_fold` has such a row for each fold, worked out from the rows of the other folds.
    """

    groups: Ints
    by_fold: NDArray[np.int32]

    @classmethod
    def single(cls, n_categories: int, n_folds: int) -> Grouping:
        """All in one group, which no test can split."""
        size = n_categories + 1
        return cls(groups=np.zeros(size, np.int64), by_fold=np.zeros((n_folds, size), np.int32))

    @classmethod
    def of(cls, whole: TargetSums, folds: Sequence[TargetSums], rows: Floats) -> Grouping:
        """Group the categories by their effect in `whole`, which `folds` divide among them.

        `rows` counts each category in all the training rows, of which `whole` may be a part.
        """
        scales = _scales(whole)
        labels = _labels(whole, scales)
        if rows[_MISSING] == 0:
            # Missing and unknown values go with the group of the most categories, which rules then need not list.
            labels[_MISSING] = np.bincount(labels[:_MISSING]).argmax()
        labels[rows == 0] = labels[_MISSING]
        used, groups = np.unique(labels, return_inverse=True)
        by_fold = []
        for fold in folds:
            labels_without_fold = _labels(whole - fold, scales)
            by_fold.append(_nearest(labels_without_fold, used, otherwise=groups[_MISSING]))
        return cls(groups, np.array(by_fold, np.int32))

    def __len__(self) -> int:
        return int(self.groups.max()) + 1


def _strengths(target: TargetSums) -> int:
    """How many strengths of effect are told apart in each direction."""
    if target.is_regression:
        return _STRENGTHS_OF_AMOUNTS
    return _STRENGTHS_OF_TWO_CLASSES if target.width == 2 else _STRENGTHS_OF_MORE_CLASSES


def _scales(target: TargetSums) -> _Scales:
    """Empirical Bayes: the shrinkage is the variance within categories over the variance between them."""
    n_pairs = (target.rows * (target.rows - 1)).sum()
    between = float(target.agreement.sum() / max(n_pairs, 1))
    least_between = target.variance / target.rows.sum()
    between = float(np.clip(between, least_between, target.variance))
    within = target.variance - between
    shrinkage = within / between

    typical_rows = np.median(target.rows[target.rows > 0])
    standard_error = math.sqrt(within / target.width / (typical_rows + shrinkage))
    largest_effect = float(np.abs(_effects(target, shrinkage)).max())
    step = max(_STANDARD_ERRORS_PER_GROUP * standard_error, largest_effect / _strengths(target))
    step = min(step, largest_effect)
    if step == 0:
        # No category has an effect, so any width puts them all in one group.
        step = 1.0
    return _Scales(shrinkage, step)


def _effects(target: TargetSums, shrinkage: float) -> Floats:
    """Each category's mean less the overall mean, shrunk towards 0.

    A category that stands out on its own is not shrunk, since the many that do not would hide it.
    """
    stands_out = _surprises(target) > math.log(1 / _FALSE_ALARMS)
    added_rows = np.where(stands_out, 0.0, shrinkage)
    return target.excess / np.maximum(target.rows + added_rows, 1)[:, None]


def _labels(target: TargetSums, scales: _Scales) -> Ints:
    """For each category, a number for its effect's direction and strength. Within a direction, stronger is higher."""
    effects = _effects(target, scales.shrinkage)
    if target.is_regression:
        effects = np.column_stack([effects, -effects])
    direction = effects.argmax(axis=1)
    steps = np.rint(effects.max(axis=1) / scales.step)
    strength = np.minimum(steps, _strengths(target)).astype(np.int64)
    return np.where(strength > 0, direction * _LABELS_PER_DIRECTION + strength, _TYPICAL)


def _nearest(labels: Ints, used: Ints, otherwise: int) -> Ints:
    """The group of each label, where `used` has the label of each group.

    A label that no group has goes to the nearest group in its direction or, failing that, to `otherwise`.
    """
    distinct, places = np.unique(labels, return_inverse=True)
    distances = np.abs(distinct[:, None] - used)
    has_near_group = distances.min(axis=1) <= _STRENGTHS_OF_AMOUNTS
    groups = np.where(has_near_group, distances.argmin(axis=1), otherwise)
    return groups[places]
