"""What `learn` says about its result, and the views that it shows on request."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tree2rules.api.job import Learned, LearningJob
from tree2rules.api.rules import Rules, load
from tree2rules.api.trees import DecisionTree
from tree2rules.learners.information import gains
from tree2rules.learners.options import ShapeOptions
from tree2rules.learners.pruning.cost_complexity import SAME_ALPHA, PruningPath
from tree2rules.learners.ranking import Levels
from tree2rules.model.risk import Risk, risk_behind
from tree2rules.model.values import Value
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.prose import aligned, counted
from tree2rules.tables.formats.files import Progress
from tree2rules.tables.grid import listed
from tree2rules.transform.merge import merge

_NAMES = {"c45": "C4.5", "id3": "ID3", "cart": "CART"}
_NO_ESTIMATE = "(on the rows learned from, so not an estimate; --cv 10 gives one)"
_MOST_CLASSES_NAMED = 8
# Classes count as even if the rarest has this share of the rows of the commonest.
_EVEN = 0.67


class Result(NamedTuple):
    """What `learn` has made, from which its outputs come. `text` is that of the rule file."""

    job: LearningJob
    shape: ShapeOptions
    rules: Rules
    text: str
    summary: list[str]


def summary(job: LearningJob, learned: Learned) -> Iterator[str]:
    rules = learned.rules
    meta = dict(rules.model.meta)
    if (risk := risk_behind(rules.model, rules.model.decision())) is not None:
        yield from _risk_summary(job, learned, risk, meta)
    else:
        yield _method(job, learned.tree)
        size = f"{counted(len(rules), 'rule')}, {counted(rules.n_conditions, 'condition')}"
        yield f"{size} (--simplify {meta['simplify']})"
        yield f"{_training_fit(job, rules)} {_NO_ESTIMATE}"
        yield from _warnings(job, rules)
    yield from (f"warning: {warning}" for warning in learned.warnings)


def _risk_summary(job: LearningJob, learned: Learned, risk: Risk, meta: dict[str, Value]) -> Iterator[str]:
    rules, training = learned.rules, job.training
    sizing = "" if "max_conditions" in meta else ", a size chosen by validation"
    size = f"{counted(rules.n_conditions, 'condition')}{sizing}; {counted(len(risk.decision.outcomes), 'band')} of risk"
    yield f"{meta['risk']} for {value_text(risk.positive)}: {size}"
    decided = rules.batch.decide({column.name: column for column in training.features}, len(training))
    is_positive = training.y == training.classes.index(risk.positive)
    risks = decided.column(risk.decision.fact).values
    flagged = np.average(decided.outcomes(training.target) == 0, weights=training.data_weights)
    auc = Levels.of(risks, is_positive, training.data_weights).auc
    yield f"training AUC {auc:.3f}, {flagged:.1%} flagged {_NO_ESTIMATE}"
    if learned.held_out is not None:
        unit = "" if training.values is None else ", by value"
        yield f"estimated on rows that the search did not see: {learned.held_out}{unit}"


def _method(job: LearningJob, tree: DecisionTree | None) -> str:
    classes = job.training.classes
    task = f"classification, {counted(len(classes), 'class')}" if classes else "regression"
    if tree is None:
        return f"searched for a short list ({task})"
    result = tree.learned("a summary").result
    pruning = "no" if result.pruning == "none" else result.pruning
    alpha = "" if result.alpha is None else f" at alpha {result.alpha:.4g}"
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    choice = f"; {result.reason}" if result.reason else ""
    return f"{_NAMES[result.algorithm]} ({task}) with {pruning} pruning{alpha}: {leaves}{choice}"


def _training_fit(job: LearningJob, rules: Rules) -> str:
    """From each rule's SEEN, so no row is decided again."""
    n_rows = len(job.training)
    evidence = rules.model.decision().outcomes
    if job.training.regression:
        squared_error = sum((found.rows_seen or 0) * dict(found.seen or ()).get("spread", 0) ** 2 for found in evidence)
        return f"training RMSE {(squared_error / n_rows) ** 0.5:.3g}"
    n_right = sum(outcome.rows_seen_right for outcome in evidence)
    return f"training accuracy {n_right / n_rows:.1%}"


def _warnings(job: LearningJob, rules: Rules) -> Iterator[str]:
    training = job.training
    if len(training.classes) == 1:
        yield f"warning: {training.target!r} has only one value, so there is nothing to learn; --target picks another"
    concluded = rules.model.decision().values
    never_concluded = [value_text(label) for label in training.classes if label not in concluded]
    if never_concluded:
        named = ", ".join(never_concluded[:_MOST_CLASSES_NAMED])
        if len(never_concluded) > _MOST_CLASSES_NAMED:
            named += " and more"
        yield f"warning: no rule concludes {named}; {_advice(job, rules)}"


def _advice(job: LearningJob, rules: Rules) -> str:
    """What to try when some class is never concluded."""
    if job.table.unused and not rules.n_conditions:
        return f"it may depend on what was left out of {listed([repr(name) for name in job.table.unused])}"
    if job.options.class_weight is not None:
        return "a larger --class-weight gives rare classes more say"
    rows = np.bincount(job.training.y)
    if rows.min() >= _EVEN * rows.max():
        return "the columns tell too little about it"
    return "--class-weight balanced gives rare classes more say"


def views(
    job: LearningJob, rules: Rules, shape: ShapeOptions, given: dict[str, Any], progress: Progress, **shown: Any
) -> Iterator[str]:
    """`given` has the flags with which the table was read."""
    if shown["show_gains"]:
        header = ("feature", "split", "entropy", "conditional entropy", "gain", "gain ratio", "Gini")
        yield aligned([header, *((*gain[:2], *(f"{x:.3f}" for x in gain[2:])) for gain in gains(job.training))], 2)
    if shown["show_path"]:
        result = job.grow().learned("a pruning path").result
        yield _path_table(result.pruning_path(), result.alpha)
    if shown["show_tree"]:
        yield str(job.grow())
    if shown["cv"] is not None and not shown["frontier"]:
        from tree2rules.api.estimates import estimates

        yield str(estimates(job, [shape], shown["cv"], progress)[0])
    if shown["frontier"]:
        yield _frontier_table(job, shape, 10 if shown["cv"] is None else shown["cv"], progress)
    if shown["test"] is not None:
        # The rules themselves hold the rest of what it took to read the first table.
        layout = {name: given[name] for name in ("header", "names")}
        if given["given"] is not None:
            rules = Rules(merge([load(given["given"]).model, rules.model]))
        evaluation = rules.evaluate(shown["test"], fact=job.training.target, weight=given["weight"], **layout)
        yield str(replace(evaluation, title=f"{shown['test']}: {name_text(job.training.target)}"))


def _frontier_table(job: LearningJob, shape: ShapeOptions, folds: int, progress: Progress) -> str:
    from tree2rules.api.estimates import frontier_points

    points = frontier_points(job, shape, folds, progress)
    header = ["flags", "rules", "conditions", f"cross-validated {'R²' if job.training.regression else 'accuracy'}"]
    if any(point.auc for point in points):
        header += ["AUC", "KS", "average precision", "Brier"]
    rows = (
        [
            p.flags,
            f"{p.rules:.1f}",
            f"{p.conditions:.1f}",
            *("-" if x is None else f"{x:.4f}" for x in p[3 : len(header)]),
        ]
        for p in points
    )
    return aligned([header, *rows])


def _path_table(path: PruningPath, alpha: float | None) -> str:
    columns = {name.replace("_", " "): column for name, column in path._asdict().items() if column is not None}
    chosen = None
    if alpha is not None:
        chosen = int((path.alpha <= alpha * (1 + SAME_ALPHA)).sum()) - 1
    rows = (
        [*(f"{column[at]:.6g}" for column in columns.values()), "chosen" if at == chosen else ""]
        for at in range(len(path.alpha))
    )
    return aligned([[*columns, ""], *rows], 0)
