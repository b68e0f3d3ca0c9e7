"""The public functions that learn from a table."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from tree2rules.api.job import LearningJob
from tree2rules.api.keywords import picked, refresh_keywords, refuse_unknown, split_off_shape, tell
from tree2rules.api.options import GrowKeywords, LearnKeywords
from tree2rules.api.rules import Rules
from tree2rules.api.trees import DecisionTree
from tree2rules.errors import Error
from tree2rules.learners import information
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.printing.frames import records_frame
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.roles import Roles
from tree2rules.tables.spark_frames import is_spark_frame

if TYPE_CHECKING:
    import pandas as pd

    from tree2rules.api.estimates import Estimate


def learn(data: Any, target: str | None = None, **options: Unpack[LearnKeywords]) -> Rules:
    """Learn rules from a table.

    Args:
        data: A file's path, or a pandas, Polars, Arrow or Spark table.
        target: The column to decide. By default, the last.
        **options: The flags of `tree2rules learn`, as keywords. `simplify` and `risk` choose the form.
            `start` has old rules to refresh, and `given` a policy to learn beside.

    Returns:
        The rules, which decide, explain, compile and save themselves. Refreshed ones also have their `edits`.

    Example:
        >>> rules = t2r.learn("examples/weather.csv", target="play")
        >>> rules.decide({"outlook": "overcast", "humidity": "high", "windy": True})
        {'play': 'yes'}
    """
    shape, others = split_off_shape(options)
    start, max_edits, lock = refresh_keywords(others)
    if is_spark_frame(data) and (start is not None or others.get("given") is not None):
        raise Error("start and given need the rows on one machine; pass a sample of them as a pandas frame")
    if start is not None:
        from tree2rules.api.refreshing import RefreshJob

        refresh = RefreshJob(data, target, start, others)
        refreshed = refresh.refreshed(shape, max_edits, lock)
        tell([*refresh.notes, *refreshed.notes])
        return refreshed
    if not is_spark_frame(data):
        job = _job(data, target, others, shape)
        learned = job.learn(shape)
        tell(learned.warnings)
        return job.standalone(learned.rules)
    others.pop("given", None)
    if shape.risk is not None or others.get("value") is not None:
        raise Error("risk rules need the rows on one machine; learn from a sample of them as a pandas frame")
    return _grow_on_spark(data, target, others).to_rules(**shape.for_a_tree)


def grow(data: Any, target: str | None = None, **options: Unpack[GrowKeywords]) -> DecisionTree:
    """Learn a tree from a table.

    Args:
        data: A file's path, or a pandas, Polars, Arrow or Spark table.
        target: The column to decide. By default, the last.
        **options: The flags of `tree2rules learn` that shape the tree or read the table, as keywords.

    Returns:
        The pruned tree.

    Example:
        >>> t2r.grow("examples/weather.csv", algorithm="id3")
        <DecisionTree: 5 leaves, 8 nodes>
    """
    if is_spark_frame(data):
        return _grow_on_spark(data, target, dict(options))
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        # The tree reads its rows again later. While it holds a view, pandas copies them before anyone changes them.
        data = data.copy(deep=False)
    return _job(data, target, options).grow(held=data)


def gains(data: Any, target: str | None = None, **options: Unpack[GrowKeywords]) -> pd.DataFrame:
    """How much each feature tells about the target, before any split.

    Args:
        data: A file's path, or a table.
        target: The column of classes. By default, the last.
        **options: As for `grow`.

    Returns:
        A row for each feature, with its best split, entropy, conditional entropy, gain, gain ratio and Gini.

    Example:
        >>> print(round(t2r.gains("examples/weather.csv").loc["outlook", "gain"], 3))
        0.247
    """
    training = _job(data, target, {"task": "classification", **options}).training
    return records_frame(information.gains(training), information.Gain).set_index("feature")


def cross_validate(data: Any, target: str | None = None, *, cv: Any = 10, **options: Unpack[LearnKeywords]) -> Estimate:
    """How rules learned with these options do on rows that they have not seen.

    Args:
        data: A file's path, or a table.
        target: The column to decide. By default, the last.
        cv: The number of folds, a splitter of scikit-learn's, or a list of (train, test) row numbers.
        **options: As for `learn`.

    Returns:
        The figures over all held-out rows, and the mean size of the rules.

    Example:
        >>> estimate = t2r.cross_validate("examples/credit.csv", cv=3, max_depth=3)
        >>> estimate.score > 0.7
        True
    """
    from tree2rules.api.estimates import estimates

    shape, others = split_off_shape(options)
    return estimates(_job(data, target, others, shape), [shape], cv)[0]


def frontier(data: Any, target: str | None = None, *, cv: Any = 10, **options: Unpack[LearnKeywords]) -> pd.DataFrame:
    """Cross-validated quality against size: from the shortest compact list to one rule per leaf, or of risk rules.

    Args:
        data: A file's path, or a table.
        target: The column to decide. By default, the last.
        cv: The number of folds, a splitter of scikit-learn's, or a list of (train, test) row numbers.
        **options: As for `learn`.

    Returns:
        A row for each length of rules, shortest first. `score` is accuracy or R². Rules that rank add their figures.

    Example:
        >>> list(t2r.frontier("examples/weather.csv", cv=2))[:4]
        ['flags', 'rules', 'conditions', 'score']
    """
    from tree2rules.api.estimates import RANKING_FIGURES, Point, frontier_points

    shape, others = split_off_shape(options)
    points = frontier_points(_job(data, target, others, shape), shape, cv)
    return records_frame(points, Point).drop(
        columns=[] if any(point.auc for point in points) else list(RANKING_FIGURES)
    )


def _job(data: Any, target: str | None, options: Mapping[str, Any], shape: ShapeOptions | None = None) -> LearningJob:
    if shape is None and "given" in options:
        raise Error("there is no option 'given' here; use learn()")
    job = LearningJob.of(data, target, options, monotone=(shape and shape.monotone) or ())
    tell(job.notes)
    return job


def _grow_on_spark(data: Any, target: str | None, options: dict[str, Any]) -> DecisionTree:
    from tree2rules.learners.spark.learning import learned_on_spark

    if options.pop("sample_weight", None) is not None:
        raise Error("sample_weight needs the rows on one machine; on Spark, name a column with weight=")
    if options.pop("validation", None) is not None:
        raise Error("validation rows cannot be given on Spark; hold some out with validation_fraction=")
    refuse_unknown(options, Roles, GrowOptions, ReadOptions, also=["max_bins"])
    chosen = picked(Roles, options), picked(GrowOptions, options), picked(ReadOptions, options)
    learned = learned_on_spark(data, target, *chosen, options.get("max_bins"))
    tell(learned.source.stand_ins.notes())
    return DecisionTree(learned)
