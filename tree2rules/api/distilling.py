"""Rules that imitate a black box."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tree2rules.api.job import LearningJob
from tree2rules.api.keywords import refuse_unknown, split_off_shape, tell
from tree2rules.api.options import DistillKeywords
from tree2rules.api.rules import Rules
from tree2rules.audit.scores import Regression
from tree2rules.errors import Error
from tree2rules.interop.black_box import Answers, BlackBox
from tree2rules.interop.labels import label_of, require_target
from tree2rules.learners.folds import fold_of
from tree2rules.learners.lists.teacher import blends
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.learners.training_set import TrainingSet
from tree2rules.model.digest import LEARNED, digest
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Ranges, Value
from tree2rules.refresh.draft import Draft
from tree2rules.refresh.recount import recounted
from tree2rules.tables.binding import bind_frame

_FEWEST_ROWS = 10
_PARTS = 5
_BLENDS_PER_ROW = 4
_FEWEST_BLENDS, _MOST_BLENDS = 5_000, 20_000
_CONDITIONS_ON_A_PAGE = 20
_DEPTH_FOR_CUTS = 6


class DistilledRules(Rules):
    """Rules from `distill`. `fidelities` has each figure on the held-out rows, and `fidelity` is the first of them."""

    fidelities: dict[str, float]
    fidelity: float

    def __init__(self, model: RuleSet, fidelities: dict[str, float]) -> None:
        super().__init__(model)
        object.__setattr__(self, "fidelities", fidelities)
        object.__setattr__(self, "fidelity", next(iter(fidelities.values())))


def distill(
    model: Any, X: Any, target: str = "target", *, feature_names: Any = None, **options: Unpack[DistillKeywords]
) -> DistilledRules:
    """Learn rules that imitate a model, from its answers on real rows and on blends of them.

    Args:
        model: Anything with `predict` or `predict_proba`.
        X: Rows as the model takes them: a pandas, Polars or Arrow table, or a matrix. A fifth are held out.
        target: The fact to conclude.
        feature_names: Names for the columns. Those of a matrix are otherwise x0, x1 and so on.
        **options: As for `learn`. With no form or size, a compact list of at most 20 conditions.

    Returns:
        The rules. Their `fidelity` on the held-out rows is the share that they decide as the model does or, for
        amounts and risks, the R² against the model's.

    Example:
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> ages = [[age] for age in range(90)]
        >>> forest = RandomForestClassifier(random_state=0).fit(ages, [age >= 18 for (age,) in ages])
        >>> t2r.distill(forest, ages, "adult", feature_names=["age"], max_rules=2).fidelity > 0.9
        True
    """
    shape, others = split_off_shape(options)
    refuse_unknown(options, also=DistillKeywords.__annotations__)
    if shape.is_open and not others.keys() & {"algorithm", "prune"}:
        shape = replace(shape, max_conditions=_CONDITIONS_ON_A_PAGE)
    box = BlackBox(model, X, feature_names)
    require_target("distill", target, list(box.table.columns))
    if len(box.table) < _FEWEST_ROWS:
        raise Error(f"distill needs at least {_FEWEST_ROWS} rows, and X has {len(box.table)}")
    seed = others.get("seed") or 0
    is_held_out = fold_of(np.arange(len(box.table)), _PARTS, seed) == 0
    real, held_out = box.table[~is_held_out].reset_index(drop=True), box.table[is_held_out]

    # Among blends an identifier would no longer look like one, so the real rows settle which columns serve.
    seen = LearningJob.of(real.assign(**{target: 0}), target, _about_columns(others))
    tell(seen.table.notes)
    rows = pd.concat([real, _blended(real, seen.training, seed)], ignore_index=True)
    useless = [name for name in real if name not in {column.name for column in seen.training.features}]
    job = _job(
        rows, box.answers(rows, shape.risk is not None), target, shape, {**others, "ignore": useless, "features": None}
    )
    job = replace(job, training=replace(job.training, roles=seen.training.roles))
    if not shape.needs_a_tree and job.training.chances is None:
        job = replace(job, training=_with_cuts(job))
    learned = job.learn(shape)
    tell(learned.warnings)

    rules = _counted_on(learned.rules, job.training.rows(np.arange(len(real))))
    fidelities = _fidelities(
        Rules(rules), held_out, box.answers(held_out, shape.risk is not None), target, job.training
    )
    figures = ", ".join(f"{name} {figure:.3f}" for name, figure in fidelities.items())
    tell([f"fidelity to the {type(model).__name__}, on {len(held_out):,} rows that were held out: {figures}"])
    origin: dict[str, Value] = {
        "rows": len(real),
        "distilled": type(model).__name__,
        "fidelity": figures,
        LEARNED: digest(rules),
    }
    return DistilledRules(replace(rules, meta=tuple((dict(rules.meta) | origin).items())), fidelities)


def _about_columns(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.get(name) for name in ("ignore", "features", "use", "categorical", "ordered")}


def _blended(real: pd.DataFrame, training: TrainingSet, seed: int) -> pd.DataFrame:
    count = int(np.clip(_BLENDS_PER_ROW * len(real), _FEWEST_BLENDS, _MOST_BLENDS))
    bases, sources = blends(training, count, np.random.default_rng(seed))
    return pd.DataFrame({name: real[name].take(sources.get(str(name), bases)).reset_index(drop=True) for name in real})


def _job(
    rows: pd.DataFrame, answers: Answers, target: str, shape: ShapeOptions, options: dict[str, Any]
) -> LearningJob:
    labels, probabilities, classes = answers
    if classes is not None:
        options = {**options, "task": "classification"}
    if shape.risk is None or probabilities is None or classes is None or len(classes) != 2:
        return LearningJob.of(rows.assign(**{target: labels}), target, options, tidy=False)
    drawn = classes[_drawn(probabilities[:, 1]).astype(int)]
    job = LearningJob.of(rows.assign(**{target: drawn}), target, options, tidy=False)
    is_second = job.training.classes[-1] == label_of("the model", classes[1])
    return replace(job, training=replace(job.training, chances=probabilities[:, int(is_second)]))


def _with_cuts(job: LearningJob) -> TrainingSet:
    """A model's answers have no noise, so a threshold must be exact. A shallow tree finds where they change."""
    cuts: dict[str, dict[float, None]] = {}
    tree = replace(job, options=GrowOptions(algorithm="cart", prune="none", max_depth=_DEPTH_FOR_CUTS)).grow()
    for node in tree.model.nodes:
        for values, _ in node.branches:
            if node.fact is not None and isinstance(values, Ranges):
                cuts.setdefault(node.fact, {}).update(dict.fromkeys(values.cuts))
    features = tuple(replace(column, cuts=tuple(cuts.get(column.name, ()))) for column in job.training.features)
    return replace(job.training, features=features)


def _drawn(chances: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A class for each row, by systematic sampling, so that any band holds about as many cases as the model expects."""
    order = np.argsort(chances, kind="stable")
    is_case = np.empty(len(chances), np.bool_)
    is_case[order] = np.diff(np.rint(chances[order].cumsum()), prepend=0.0) > 0
    return is_case


def _counted_on(rules: Rules, real: TrainingSet) -> RuleSet:
    """SEEN is about real rows."""
    risk = risk_behind(rules.model, rules.model.decision())
    fact = real.target if risk is None else risk.decision.fact
    owners = rules.batch.decide({column.name: column for column in real.features}, len(real)).outcomes(fact)
    return recounted(Draft.of(rules.model), fact, owners.astype(np.int64), real).rules


def _fidelities(
    rules: Rules, rows: pd.DataFrame, answers: Answers, target: str, training: TrainingSet
) -> dict[str, float]:
    decided = rules.batch.decide(bind_frame(rows, rules.model.needed), len(rows))
    if training.regression:
        return {"R²": Regression.of(answers.labels.astype(float), decided.column(target).values).score}
    pairs = zip(decided.values(target).tolist(), answers.labels, strict=True)
    agreement = float(np.mean([ours == label_of("the model", theirs) for ours, theirs in pairs]))
    risk = risk_behind(rules.model, rules.model.decision())
    if risk is None or answers.probabilities is None or answers.classes is None:
        return {"agreement": agreement}
    theirs = answers.probabilities[:, int(label_of("the model", answers.classes[1]) == risk.positive)]
    return {"R²": Regression.of(theirs, decided.column(risk.decision.fact).values).score, "agreement": agreement}
