"""Learns points or bands: a teacher, a search that imitates it, a table of risks and a cut-off."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tree2rules.errors import Error
from tree2rules.learners.lists.bins import BinnedColumn, binned
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.learners.ranking import Levels
from tree2rules.learners.risk.bands import Bands
from tree2rules.learners.risk.boosting import N_FOLDS
from tree2rules.learners.risk.calibration import Band, calibrated, shortened
from tree2rules.learners.risk.goals import Gains, Goal, Yield
from tree2rules.learners.risk.monotone import with_orders
from tree2rules.learners.risk.points import Points
from tree2rules.learners.risk.scores import Form, Score
from tree2rules.learners.risk.study import Labelled, Study
from tree2rules.learners.risk.writing import WrittenScore
from tree2rules.learners.sampling import sample_by
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.row_source import RowSource
from tree2rules.model.rules import RuleSet
from tree2rules.option_names import option_name
from tree2rules.printing.literals import value_text

FEWEST_CASES = 2 * N_FOLDS
_MOST_ROWS = 60_000
_USUAL_MOST_CONDITIONS = 20
_MOST_BANDS = 24
_USUAL_MIN_SHARES = {"points": 0.0025, "bands": 0.01}
_EVEN_ODDS = 0.5


class LearnedRisk(NamedTuple):
    rules: RuleSet
    held_out: Yield | None
    """With a goal, what its cut-off gave on rows that the search did not see."""
    warnings: list[str]


class _CutOff(NamedTuple):
    """The first `n_bands` are flagged."""

    n_bands: int
    held_out: Yield | None = None
    warning: str | None = None


def risk_rules(source: RowSource, options: GrowOptions, shape: ShapeOptions) -> LearnedRisk:
    training = source.given
    positive = _positive_class(training, shape)
    is_positive = training.y == positive
    if not _values(training)[is_positive].any():
        raise Error(f"{option_name('value')} is 0 in every row of the positive class, so there is nothing to catch")
    stand_ins = with_orders(source.stand_ins, training, shape.monotone or {})
    seen = stand_ins.learned_from(training)
    columns = [BinnedColumn.of(column, len(seen.features), is_positive) for column in seen.features]
    goal, cut_risk = Goal.of(shape), _cut_by_class_weights(training, positive)
    form = _form(shape, options)

    study, size = None, 0
    score = Score((), adds=shape.risk == "points")
    if columns and options.max_depth != 0:
        table = _labelled(seen, columns, positive, options.seed)
        study = Study(table, _directions(columns, shape), goal, cut_risk, options.seed, training.chances is not None)
        size = shape.max_conditions or study.size_by_validation(form, _USUAL_MOST_CONDITIONS)
        score = study.best(form, size) if size else score
    written = WrittenScore(score, training, columns, stand_ins, options.strict)
    levels = Levels.of(written.scores, training.chances_of(positive), training.data_weights)
    bands = calibrated(levels, _min_share(shape), shape.max_flagged)

    if study is None or len(bands) == 1:
        within = " within these limits" if shape.max_rules or options.max_depth is not None else ""
        warning = f"found no rule{within} that ranks {value_text(training.classes[positive])} better than chance"
        cut_off = _CutOff(int(goal is None and bands[0].risk >= (cut_risk or _EVEN_ODDS)), warning=warning)
    elif goal is None:
        # The last band has no reasons to give, and flagging every row would decide nothing.
        cut_off = _CutOff(max(sum(band.risk >= (cut_risk or _EVEN_ODDS) for band in bands[:-1]), 1))
    else:
        in_training = Gains(written.scores, training.chances_of(positive), training.data_weights, _values(training))
        cut_off = _cut_off_for(goal, bands, study.held_out_gains(form, size), in_training)

    cut = bands[cut_off.n_bands - 1].lowest if cut_off.n_bands else np.inf
    bands = shortened(bands, _MOST_BANDS if score.adds else len(bands), cut)
    n_flagged = sum(band.lowest >= cut for band in bands)
    rules = written.rule_set(bands, n_flagged, None if goal else cut_risk or _EVEN_ODDS, positive)
    meta = (("task", "classification"), *options.meta(), *shape.meta(), *source.meta())
    return LearnedRisk(replace(rules, meta=meta), cut_off.held_out, [cut_off.warning] if cut_off.warning else [])


def _cut_off_for(goal: Goal, bands: list[Band], unseen: Gains, in_training: Gains) -> _CutOff:
    yields = [unseen.at(share).at_most(in_training.at(share)) for share in _flagged_shares(bands)[:-1]]
    at = goal.choice(yields)
    found = yields[at]
    if goal.slack(found) >= 0:
        return _CutOff(at + 1, found)
    if goal.keyword == "max_flagged":
        return _CutOff(0, None, f"{goal} cannot be met, as the top band holds {found.flagged:.1%}; nothing is flagged")
    return _CutOff(at + 1, found, f"{goal} cannot be met; the cut-off is the nearest, with {found}")


def _positive_class(training: TrainingSet, shape: ShapeOptions) -> int:
    if len(training.classes) != 2:
        found = "holds amounts" if training.regression else f"has {len(training.classes)}"
        raise Error(f"{option_name('risk')} needs a target with two classes, and {training.target!r} {found}")
    counts = np.bincount(training.y, minlength=2)
    if counts.min() < FEWEST_CASES:
        found = f"{value_text(training.classes[counts.argmin()])} has {counts.min()}"
        raise Error(f"{option_name('risk')} needs at least {FEWEST_CASES} rows of each class, and {found}")
    return training.positive_class(shape.positive)


def _form(shape: ShapeOptions, options: GrowOptions) -> Form:
    most_rules = shape.max_rules or (shape.max_conditions or _USUAL_MOST_CONDITIONS) + 1
    if shape.risk == "points":
        return Points(most_rules, options.max_depth)
    return Bands(most_rules, options.max_depth, options.seed)


def _labelled(training: TrainingSet, columns: list[BinnedColumn], positive: int, seed: int) -> Labelled:
    """Of a large table, a sample in which the classes are as even as can be."""
    weights = training.data_weights
    if len(training) > _MOST_ROWS:
        importance = weights / np.bincount(training.y, weights)[training.y]
        kept, weights = sample_by(importance, weights, _MOST_ROWS, seed)
        training = training.rows(kept)
    return Labelled(binned(columns, [training]), training.chances_of(positive), weights, _values(training))


def _values(training: TrainingSet) -> np.ndarray:
    return np.ones(len(training)) if training.values is None else training.values


def _directions(columns: list[BinnedColumn], shape: ShapeOptions) -> np.ndarray:
    signs = {name: 1 if way == "up" else -1 for name, way in (shape.monotone or {}).items()}
    return np.array([signs.get(binned.column.name, 0) for binned in columns], np.int64)


def _cut_by_class_weights(training: TrainingSet, positive: int) -> float | None:
    """The risk at which the two mistakes cost the same."""
    factors = training.class_factors
    return None if factors is None else float(f"{factors[1 - positive] / factors.sum():.3g}")


def _min_share(shape: ShapeOptions) -> float:
    if shape.min_share is not None:
        return shape.min_share
    return min(_USUAL_MIN_SHARES[shape.level], (shape.max_flagged or 1.0) / 4)


def _flagged_shares(bands: list[Band]) -> list[float]:
    weights = np.cumsum([band.weight for band in bands])
    return (weights / weights[-1]).tolist()
