"""A logistic model with a coefficient for each path, and what another path would add to it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tree2rules.learners.lists.state import FIRST_VALUE_BIN, MISSING_BIN
from tree2rules.learners.risk.lesson import BinTest, Lesson, Path
from tree2rules.learners.risk.logistic import fitted, log_loss, sigmoid
from tree2rules.learners.risk.splits import RESIDUAL, SPLIT_COLUMNS, SUM_BY_BIN, VARIANCE
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.tables.arrays import Mask

_RIDGE = 0.3
# What each further value of a set costs, as a share of its gain.
_LISTED_VALUE = 0.01
# A path needs this share of the rows on each side, or it would only name a few cases.
_LEAST_SHARE = 0.002
_STEPS = 10**9


class Offer(NamedTuple):
    gain: float
    """Twice the log likelihood that the path would add, by the score statistic."""
    path: Path


class AdditiveModel:
    """`coefficients` starts with the intercept, and `rows_on` says which rows a path holds."""

    def __init__(self, lesson: Lesson, rows_on: Callable[[Path], Mask], paths: Sequence[Path], start: Floats) -> None:
        self.lesson = lesson
        self.rows_on = rows_on
        self.paths = list(paths)
        self.design = np.array([rows_on(path) for path in ((), *paths)], np.float64)
        self.coefficients = fitted(self.design, lesson.risks, lesson.weights, start, _RIDGE)
        self.odds = self.coefficients @ self.design
        penalty = _RIDGE * float(np.square(self.coefficients[1:]).sum()) / 2
        self.loss = log_loss(self.odds, lesson.risks, lesson.weights) + penalty

    @property
    def size(self) -> int:
        return sum(map(len, self.paths))

    def changed(self, without: int | None, path: Path) -> AdditiveModel:
        """With a path in place of another. With None it is added, and an empty one only takes the other out."""
        paths, start = list(self.paths), self.coefficients
        if without is None:
            paths, start = [*paths, path], np.append(start, 0.0)
        elif path:
            paths[without] = path
        else:
            del paths[without]
            start = np.delete(start, 1 + without)
        return AdditiveModel(self.lesson, self.rows_on, paths, start)

    @property
    def is_monotone(self) -> bool:
        signs = (required_sign(path, self.lesson) for path in self.paths)
        return all(
            sign is not None and sign * size >= 0 for sign, size in zip(signs, self.coefficients[1:], strict=True)
        )

    @cached_property
    def amounts(self) -> Floats:
        """By row: the residual, then the variance times each row of the design, and last the weight."""
        lesson, risks = self.lesson, sigmoid(self.odds)
        variances = lesson.weights * risks * (1 - risks)
        return np.ascontiguousarray(
            np.vstack([lesson.weights * (lesson.risks - risks), self.design * variances, lesson.weights]).T
        )

    @cached_property
    def curvature(self) -> Floats:
        return self.design @ self.amounts[:, VARIANCE:-1] + _RIDGE * np.eye(len(self.design))


def required_sign(path: Path, lesson: Lesson) -> int | None:
    """The sign that the path's coefficient must have for risk to be monotone: 0 for any, or None if none will do."""
    signs = {
        int(lesson.directions[test.column]) * (test.allowed[-1] - test.allowed[FIRST_VALUE_BIN]) for test in path
    } - {0}
    return None if len(signs) > 1 else sum(signs)


class Vacancy:
    """A model without one of its paths, or with all of them. Gains allow for refitting all the other coefficients."""

    def __init__(self, model: AdditiveModel, without: int | None) -> None:
        self._model = model
        self._lesson = model.lesson
        others = [at for at in range(len(model.design)) if without is None or at != 1 + without]
        inner = model.curvature[np.ix_(others, others)]
        # The squares of a path's sums times this are the part of its variance that the other paths already explain.
        self._whitening = np.zeros((len(model.design), len(others)))
        self._whitening[others] = np.linalg.inv(np.linalg.cholesky(inner)).T
        # How the coefficients would move without the path.
        self._shift = np.zeros(len(model.design))
        self.lost = 0.0
        """The gain of the path that is left out."""
        if without is not None:
            size = model.coefficients[1 + without]
            self._shift[1 + without] = -size
            self._shift[others] = size * np.linalg.solve(inner, model.curvature[others, 1 + without])
            self.lost = float(self._shift @ model.curvature @ self._shift)
        self._total_weight = self._lesson.weights.sum()

    @cached_property
    def _split_amounts(self) -> Floats:
        amounts = self._model.amounts
        residuals = amounts[:, RESIDUAL] - amounts[:, VARIANCE:-1] @ self._shift
        return np.column_stack([residuals, amounts[:, VARIANCE]])

    def _sums(self, path: Path, columns: Sequence[int], amounts: Floats) -> Floats:
        rows = self._lesson.rows
        sums = np.zeros((rows.firsts[-1], amounts.shape[1]))
        chosen = np.flatnonzero(self._model.rows_on(path))
        SUM_BY_BIN.sized(_STEPS)(rows.bins, chosen, np.array(columns, np.int64), amounts, sums)
        return sums

    def split_gains(self, path: Path) -> Floats:
        """For each column, what a tree would gain by splitting the path's rows on it. It is a quick first guide."""
        rows = self._lesson.rows
        sums = self._sums(path, range(len(rows.ordered)), self._split_amounts)
        gains = np.zeros(len(rows.ordered))
        ranked, is_low = np.zeros(len(sums), np.int64), np.zeros(len(sums), np.uint8)
        SPLIT_COLUMNS.sized(_STEPS)(rows, sums, _RIDGE, ranked, is_low, gains)
        return gains

    def offer(self, path: Path) -> Offer:
        sums = self._model.rows_on(path) @ self._model.amounts
        gains, _ = self._gains(sums[None])
        return Offer(float(gains[0]) if path else 0.0, path)

    def extensions(self, path: Path, columns: Sequence[int]) -> Iterator[Offer]:
        """For each column, the path with the best test of it added."""
        if (path_sign := required_sign(path, self._lesson)) is None:
            return
        firsts = self._lesson.rows.firsts
        all_sums = self._sums(path, columns, self._model.amounts)
        for column in columns:
            sums = all_sums[firsts[column] : firsts[column + 1]]
            allowed = self._tests_of(column, sums)
            gains, residuals = self._gains(allowed @ sums)
            if not self._lesson.rows.ordered[column]:
                n_in = allowed[:, FIRST_VALUE_BIN:].sum(axis=1)
                gains /= 1 + _LISTED_VALUE * np.minimum(n_in, len(sums) - FIRST_VALUE_BIN - n_in)
            signs = self._lesson.directions[column] * (allowed[:, -1] - allowed[:, FIRST_VALUE_BIN])
            gains[(signs * residuals < 0) | (path_sign * residuals < 0)] = 0.0
            best = int(gains.argmax())
            yield Offer(float(gains[best]), (*path, BinTest(column, allowed[best].astype(np.bool_).tobytes())))

    def _tests_of(self, column: int, sums: Floats) -> Floats:
        """By test and bin, 1 if it passes: each side of each cut, and each of those with missing values."""
        n_values = len(sums) - FIRST_VALUE_BIN
        ranked = np.arange(FIRST_VALUE_BIN, len(sums))
        if not self._lesson.rows.ordered[column]:
            residuals = sums[:, RESIDUAL] - sums[:, VARIANCE:-1] @ self._shift
            ranked = FIRST_VALUE_BIN + np.argsort(
                (residuals / (sums[:, VARIANCE] + _RIDGE))[FIRST_VALUE_BIN:], kind="stable"
            )
        low = np.zeros((n_values, len(sums)))
        low[:, ranked] = np.tri(n_values)
        if sums[MISSING_BIN, -1] > 0:
            with_missing = low.copy()
            with_missing[:, MISSING_BIN] = 1
            low = np.vstack([low, with_missing])
            return np.vstack([low, 1 - low])
        high = 1 - low
        high[:, MISSING_BIN] = 0
        return np.vstack([low, high])

    def _gains(self, sums: Floats) -> tuple[Floats, Floats]:
        """The gain and the residual of each set of rows, from the sums of their amounts."""
        overlaps = sums[:, VARIANCE:-1]
        residuals = sums[:, RESIDUAL] - overlaps @ self._shift
        unexplained = sums[:, VARIANCE] - np.square(overlaps @ self._whitening).sum(axis=1)
        shares = sums[:, -1] / self._total_weight
        is_large_enough = np.minimum(shares, 1 - shares) >= _LEAST_SHARE
        return is_large_enough * residuals**2 / (np.maximum(unexplained, 0) + _RIDGE), residuals
