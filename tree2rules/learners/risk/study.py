"""One table with its teacher, from which a form of score is learned, sized and tried on rows that it did not see."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tree2rules.learners.lists.bins import Binned
from tree2rules.learners.ranking import Levels
from tree2rules.learners.risk.boosting import N_FOLDS, teacher_odds
from tree2rules.learners.risk.goals import Gains, Goal
from tree2rules.learners.risk.lesson import Lesson, centred
from tree2rules.learners.risk.logistic import logit, sigmoid
from tree2rules.learners.risk.polishing import Polisher
from tree2rules.learners.risk.scores import Form, Score
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.tables.arrays import Mask

# Folds are held out in turn until they have had so many rows of the rarer class.
_ENOUGH_CASES = 600
# A shorter score is taken if its AUC comes this close to the best.
_AUC_TOLERANCE = 0.003
# Standard errors by which a score must beat chance.
_LEAST_EVIDENCE = 2.0
# With a goal, the search ignores differences among rows whose log odds lie this far below the cut-off.
_REACH_BELOW_THE_CUT = 3.5
_SHARES_FOR_THE_CUT = np.geomspace(0.01, 0.9, 80).tolist()
# In a lesson. The teacher's risks have so little noise that more would only take longer.
_MOST_ROWS = 6_000
_MOST_ROWS_WITHOUT_A_FOLD = 2_400
_FEW_CONDITIONS = 8
_STARKNESS = 5.0
_LEAST_TAUGHT_RISK = 1e-4


class Labelled(NamedTuple):
    """`y` is 1 for the positive class, and `values` is what each row is worth."""

    rows: Binned
    y: Floats
    weights: Floats
    values: Floats


class Study:
    """`cut_risk` is the cut-off that class weights ask for. A table `is_taught` if its `y` are a teacher's risks."""

    def __init__(
        self, table: Labelled, directions: Ints, goal: Goal | None, cut_risk: float | None, seed: int, is_taught: bool
    ) -> None:
        self._table = table
        self._directions = directions
        self._goal = goal
        self._aim = goal and goal.with_margin(table.y.sum())
        self._seed = seed
        self._folds = _stratified_folds(table.y, seed)
        if is_taught:
            self._odds = np.tile(logit(np.clip(table.y, _LEAST_TAUGHT_RISK, 1 - _LEAST_TAUGHT_RISK)), (N_FOLDS, 1))
        else:
            self._odds = teacher_odds(table.rows, table.y, table.weights, self._folds, seed)
        n_cases = min(table.y.sum(), (1 - table.y).sum())
        self._trial_folds = range(min(math.ceil(N_FOLDS * _ENOUGH_CASES / n_cases), N_FOLDS))
        self._centre = float(logit(cut_risk or np.average(table.y, weights=table.weights)))
        self._lowest = -math.inf
        if self._aim is not None:
            self._centre = self._odds_at_the_cut(self._aim)
            self._lowest = self._centre - _REACH_BELOW_THE_CUT

    def _odds_at_the_cut(self, goal: Goal) -> float:
        """Where the teacher itself would have to cut."""
        _, _, weights, values = self._table
        odds = self._odds.mean(axis=0)
        share = goal.bound
        if goal.keyword != "max_flagged":
            gains = Gains(odds, sigmoid(odds), weights, values)
            share = _SHARES_FOR_THE_CUT[goal.choice(list(map(gains.at, _SHARES_FOR_THE_CUT)))]
        return float(np.quantile(odds, 1 - share, weights=weights, method="inverted_cdf"))

    def _taught(self, without_fold: int | None) -> tuple[Mask, Floats]:
        """The rows outside a fold, and their log odds from a teacher that did not grow on that fold."""
        if without_fold is None:
            return np.ones(len(self._folds), np.bool_), self._odds.mean(axis=0)
        kept = self._folds != without_fold
        return kept, self._odds[without_fold, kept]

    def _lesson(self, without_fold: int | None) -> Lesson:
        rows, _, weights, values = self._table
        kept, odds = self._taught(without_fold)
        # A row of no value still counts a little, since it too can be flagged.
        worth = weights * (values / values.mean() + 1) / 2
        lesson = centred(rows.rows(kept), odds, worth[kept], self._directions, self._centre, self._lowest)
        return lesson.sampled(_MOST_ROWS if without_fold is None else _MOST_ROWS_WITHOUT_A_FOLD, self._seed)

    def best(self, form: Form, size: int, without_fold: int | None = None) -> Score:
        rows, _, weights, values = self._table
        kept, odds = self._taught(without_fold)
        polisher_for = partial(Polisher, rows.rows(kept), weights[kept], sigmoid(odds), values[kept])
        polisher = polisher_for(self._aim)
        lesson = self._lesson(without_fold)
        found = form.best(lesson, size)
        score = polisher.polished(found)
        if self._goal is None or (size > _FEW_CONDITIONS and polisher.merit(score) >= 0):
            return score
        # Where conditions are scarce, the goal may need them all: this lesson is only about the cut-off's two sides.
        stark = polisher.polished(form.best(replace(lesson, odds=_STARKNESS * lesson.odds), size))
        score = max(score, stark, key=polisher.merit)
        # A goal that is out of reach is not worth the ranking that was given up for it.
        return score if polisher_for(self._goal).merit(score) >= 0 else found

    def size_by_validation(self, form: Form, most_conditions: int) -> int:
        """The fewest conditions that rank held-out rows about as well as any. It is 0 if none beat chance."""
        rows, y, weights, _ = self._table
        aucs = np.full((len(self._trial_folds), most_conditions + 1), 0.5)
        for fold in self._trial_folds:
            held = self._folds == fold
            held_rows = rows.rows(held)
            for draft in form.drafts(self._lesson(fold), most_conditions):
                aucs[fold, draft.size :] = Levels.of(draft.of(held_rows), y[held], weights[held]).auc
        means = aucs.mean(axis=0)
        tried = y[np.isin(self._folds, self._trial_folds)]
        # Of the AUC of random scores (Mann and Whitney).
        error = math.sqrt((1 / tried.sum() + 1 / (1 - tried).sum()) / 12)
        if means.max() < 0.5 + _LEAST_EVIDENCE * error:
            return 0
        return int(np.argmax(means >= means.max() - _AUC_TOLERANCE))

    def held_out_gains(self, form: Form, size: int) -> Gains:
        """Of scores that were each searched for without the rows that they are tried on."""
        rows, y, weights, values = self._table
        ranks = np.zeros(len(y))
        for fold in self._trial_folds:
            held = self._folds == fold
            score = self.best(form, size, without_fold=fold)
            ranks[held] = _ranks(score.of(rows.rows(held)), weights[held])
        tried = np.isin(self._folds, self._trial_folds)
        return Gains(ranks[tried], y[tried], weights[tried], values[tried])


def _stratified_folds(y: Floats, seed: int) -> Ints:
    shuffled = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.int64)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % N_FOLDS
    return folds


def _ranks(scores: Floats, weights: Floats) -> Floats:
    """The share of the weight that lies below each score, which puts the scores of all folds on one scale."""
    _, level = np.unique(scores, return_inverse=True)
    totals = np.bincount(level, weights)
    return ((totals.cumsum() - totals / 2) / totals.sum())[level]
