"""scikit-learn estimators that predict with the rules that they learn."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tree2rules.api.folds import among_kept_rows
from tree2rules.api.job import LearningJob
from tree2rules.api.keywords import names_of, picked, tell
from tree2rules.engine.batch import DecidedRows, class_probabilities
from tree2rules.errors import Error, import_extra
from tree2rules.interop.labels import label_of
from tree2rules.learners.importances import decreases_in_list, spreads_of_points
from tree2rules.learners.options import Algorithm, Criterion, Pruning, RiskForm, ShapeOptions, Simplification
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.policies import cost_criterion
from tree2rules.model.values import Value
from tree2rules.printing.result_names import require_probabilities
from tree2rules.tables.binding import bind_frame
from tree2rules.transform.plans import Detail

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.model_selection import check_cv
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted

    from tree2rules.interop.sklearn import data as sklearn_data
except ImportError:
    # `from tree2rules import *` names the estimators, so only making one may fail.
    BaseEstimator = type("Missing", (), {"__new__": lambda *_, **__: import_extra("sklearn", "sklearn")})
    ClassifierMixin = RegressorMixin = type("Mixin", (), {})

    def available_if(check: Any) -> Any:
        return lambda method: method


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _shape(self, names: list[str]) -> ShapeOptions:
        """Another form outweighs the default of `simplify`."""
        keywords = self.get_params(deep=False)
        if self.simplify == "none" and not picked(ShapeOptions, keywords | {"simplify": None}).is_open:
            keywords["simplify"] = None
        if isinstance(keywords.get("monotone"), Mapping):
            keywords["monotone"] = _by_name(keywords["monotone"], names)
        return picked(ShapeOptions, keywords)

    def _learn(self, X: Any, y: Any, sample_weight: Any, task: str) -> None:
        frame = sklearn_data.features(self, X, reset=True)
        values = sklearn_data.targets(self, y, frame, classes=task == "classification")
        names = list(frame.columns)
        shape = self._shape(names)
        target, table = sklearn_data.target_name(y, names), frame.copy(deep=False)
        table[target] = values
        keywords = self._keywords(names) | {"task": task, "sample_weight": sample_weight}
        job = LearningJob.of(table, target, keywords, tidy=False)
        if self.cv is not None and not isinstance(self.cv, Integral):
            job = replace(job, options=replace(job.options, folds=self._folds(job.training, frame, values)))
        job = replace(job, training=self._ordered(job.training, values))
        tell(job.notes)
        learned = job.learn(shape, may_give_bands=shape.simplify == "none")
        tell(learned.warnings)
        self.rules_ = learned.rules
        if learned.tree is not None:
            decreases = learned.tree.learned("feature_importances_").decreases_in_impurity()
        elif shape.risk == "points":
            decreases = spreads_of_points(self.rules_.model, job.training)
        else:
            decreases = decreases_in_list(self.rules_.model, job.training, cost_criterion(job.options))
        by_name = {column.name: amount for column, amount in zip(job.training.features, decreases, strict=True)}
        # `exact` drops a test that changes no decision.
        decreases = np.array([by_name[name] if name in self.rules_.model.tested else 0.0 for name in names])
        self.feature_importances_ = decreases / (decreases.sum() or 1)

    def _keywords(self, names: list[str]) -> dict[str, Any]:
        keywords = self.get_params(deep=False)
        for name in (*names_of(ShapeOptions), "cv"):
            keywords.pop(name, None)
        if isinstance(self.cv, Integral):
            keywords["folds"] = self.cv
        by_position: dict[Any, str] = dict(enumerate(names))
        for keyword in ("categorical", "features"):
            if (given := keywords[keyword]) is not None and not isinstance(given, str):
                chosen = given if isinstance(given, Iterable) else [given]
                keywords[keyword] = [by_position.get(column, column) for column in chosen]
        if isinstance(self.ordered, Mapping):
            keywords["ordered"] = _by_name(self.ordered, names)
        if isinstance(keywords.get("value"), Integral):
            keywords["value"] = by_position.get(keywords["value"], keywords["value"])
        return keywords

    def _folds(self, training: TrainingSet, frame: Any, values: NDArray[Any]) -> list[tuple[Any, Any]]:
        """The splits of `cv`, as positions among the rows that have weight."""
        with sklearn_data.as_errors():
            return among_kept_rows(check_cv(self.cv).split(frame, values), training)

    def _ordered(self, training: TrainingSet, values: NDArray[Any]) -> TrainingSet:
        return training

    def _decided(self, X: Any, detail: Detail) -> DecidedRows:
        check_is_fitted(self, "rules_")
        model = self.rules_.model
        frame = sklearn_data.features(self, X, reset=False, only=self.rules_.inputs)
        decided = self.rules_.batch.decide(bind_frame(frame, model.needed), len(frame), detail)
        tell(decided.tally().notes())
        found = decided.outcomes(model.decision().fact)
        if found.min(initial=0) < 0:
            row = int(found.argmin())
            raise Error(f"no rule decides row {row} of X; with strict=True, a gap or an unknown value has no answer")
        return decided

    def _outcomes(self, X: Any) -> NDArray[np.int32]:
        """For each row, the index of a rule that concludes its value."""
        return self._decided(X, "value").outcomes(self.rules_.model.decision().fact)

    def _conclusions(self) -> list[Value]:
        return self.rules_.model.decision().constants


def _by_name(by_column: Mapping[Any, Any], names: list[str]) -> dict[str, Any]:
    """A column may be given by its position."""
    by_position: dict[Any, str] = dict(enumerate(names))
    return {by_position.get(column, column): setting for column, setting in by_column.items()}


def _gives_probabilities(estimator: RuleClassifier) -> bool:
    """`exact` merges leaves, and so gives up their probabilities. scikit-learn shows the error as the cause."""
    require_probabilities(estimator.simplify != "exact")
    return True


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that predicts with the rules that it learns.

    Args:
        algorithm: "c45", "id3", "cart", or None to choose. The others are those of `learn`, with `cv` for `folds`.

    After `fit`, `rules_` holds the model.

    Example:
        >>> model = t2r.RuleClassifier("cart", prune="none").fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
        >>> model.predict([[7]]).tolist()
        ['high']
    """

    def __init__(
        self,
        algorithm: Algorithm | None = None,
        *,
        criterion: Criterion | None = None,
        simplify: Simplification = "none",
        risk: RiskForm | None = None,
        positive: Any = None,
        min_share: float | None = None,
        max_flagged: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        value: Any = None,
        monotone: Any = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        price: float | None = None,
        prune: Pruning | None = None,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        min_gain: float = 0.0,
        early_stop: bool = False,
        confidence: float | None = None,
        raising: bool = True,
        alpha: float | None = None,
        cv: Any = None,
        validation_fraction: float = 0.25,
        bins: int | None = None,
        class_weight: Any = None,
        categorical: Any = None,
        ordered: Any = None,
        features: Any = None,
        strict: bool = False,
        seed: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.risk = risk
        self.positive = positive
        self.min_share = min_share
        self.max_flagged = max_flagged
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.value = value
        self.monotone = monotone
        self.simplify = simplify
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.price = price
        self.prune = prune
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.early_stop = early_stop
        self.confidence = confidence
        self.raising = raising
        self.alpha = alpha
        self.cv = cv
        self.validation_fraction = validation_fraction
        self.bins = bins
        self.class_weight = class_weight
        self.categorical = categorical
        self.ordered = ordered
        self.features = features
        self.strict = strict
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.risk is None
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._learn(X, y, sample_weight, "classification")
        return self

    def _ordered(self, training: TrainingSet, values: NDArray[Any]) -> TrainingSet:
        """The first class wins a tie, so they must stand as in `classes_` for `predict` to match `predict_proba`."""
        self.classes_ = sklearn_data.sorted_classes(values)
        places = self._places()
        if len(places) != len(self.classes_):
            raise Error("y has labels that rules cannot tell apart, such as two times on one day; make them text")
        moves = np.array([places[label] for label in training.classes], np.int32)
        classes = tuple(sorted(training.classes, key=places.__getitem__))
        factors = None if training.class_factors is None else training.class_factors[np.argsort(moves)]
        return replace(training, y=moves[training.y], classes=classes, class_factors=factors)

    def _places(self) -> dict[Value, int]:
        return {label_of("y", label): at for at, label in enumerate(self.classes_)}

    def predict(self, X: Any) -> NDArray[Any]:
        outcomes, places = self._outcomes(X), self._places()
        return self.classes_[[places[label] for label in self._conclusions()]][outcomes]

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The deciding rule's PROBABILITY, or the risk, with a column for each of `classes_`."""
        decided, places = self._decided(X, "rule"), self._places()
        model = self.rules_.model
        classes, shares = class_probabilities(model, model.decision(), decided)
        require_probabilities(classes)
        table = np.zeros((len(shares), len(places)))
        table[:, [places[label] for label in classes]] = shares
        return table


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that predicts with the rules of a CART tree.

    Args:
        simplify: "none", "exact" or "compact". The other parameters are those of `learn`, with `cv` for `folds`.

    After `fit`, `rules_` holds the model.

    Example:
        >>> model = t2r.RuleRegressor(prune="none").fit([[1], [2], [8], [9]], [10, 10, 30, 30])
        >>> model.predict([[7]]).tolist()
        [30.0]
    """

    def __init__(
        self,
        *,
        simplify: Simplification = "none",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        price: float | None = None,
        prune: Pruning | None = None,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        min_gain: float = 0.0,
        early_stop: bool = False,
        alpha: float | None = None,
        cv: Any = None,
        validation_fraction: float = 0.25,
        categorical: Any = None,
        ordered: Any = None,
        features: Any = None,
        strict: bool = False,
        seed: int = 0,
    ) -> None:
        self.simplify = simplify
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.price = price
        self.prune = prune
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.early_stop = early_stop
        self.alpha = alpha
        self.cv = cv
        self.validation_fraction = validation_fraction
        self.categorical = categorical
        self.ordered = ordered
        self.features = features
        self.strict = strict
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._learn(X, y, sample_weight, "regression")
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        outcomes = self._outcomes(X)
        return np.array(self._conclusions(), dtype=np.float64)[outcomes]
