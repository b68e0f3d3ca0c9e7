"""The options of learning, checked in one place."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args

from tree2rules.errors import Error, require_choice
from tree2rules.model.rules import Meta
from tree2rules.option_names import option, option_name

Algorithm = Literal["c45", "id3", "cart"]
Criterion = Literal["gini", "entropy"]
Task = Literal["classification", "regression"]
Pruning = Literal["none", "pessimistic", "ccp", "reduced-error"]
Simplification = Literal["none", "exact", "compact"]
RiskForm = Literal["points", "bands"]
Direction = Literal["up", "down"]
"""Which way a fact may go as an input rises."""
Directions = Mapping[str, Direction]
Folds = int | Sequence[tuple[Any, Any]]
"""How many, or each one's training rows and test rows by number."""
ClassWeight = Literal["balanced"] | Mapping[Any, float]

_CHOICES = {"algorithm": Algorithm, "criterion": Criterion, "task": Task, "prune": Pruning}
_LEAST_WHOLE_NUMBERS = {"max_depth": 0, "min_leaf": 1, "bins": 2, "seed": 0}
_PRUNING_OF_PARAMETER = {"alpha": "ccp", "confidence": "pessimistic"}
_ALWAYS_RECORDED = ("algorithm", "task", "prune")
GOALS = ("max_flagged", "min_precision", "min_recall")
_LIMITS = ("max_rules", "max_conditions", "price")
MOST_RISK_CONDITIONS = 100
_LARGEST_WHOLE_NUMBER = 2**63 - 1


@dataclass(frozen=True, kw_only=True)
class GrowOptions:
    """`api/options.py` describes each field. None leaves a choice to the algorithm."""

    algorithm: Algorithm | None = None
    criterion: Criterion | None = None
    task: Task | None = None
    prune: Pruning | None = None
    max_depth: int | None = None
    min_leaf: int | None = None
    min_gain: float = 0.0
    early_stop: bool = False
    confidence: float | None = None
    raising: bool = True
    alpha: float | None = None
    folds: Folds = 10
    validation_fraction: float = 0.25
    bins: int | None = None
    class_weight: ClassWeight | None = None
    strict: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_each()
        self._check_folds()
        self._check_together()

    def _check_each(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(option_name(name), getattr(self, name), get_args(choices))
        for name, least in _LEAST_WHOLE_NUMBERS.items():
            require_whole(name, getattr(self, name), least)
        for name in ("early_stop", "raising", "strict"):
            if getattr(self, name) not in (True, False):
                raise Error(f"{option_name(name)} must be True or False, not {getattr(self, name)!r}")
        require_within("min_gain", self.min_gain, 0, math.inf, "at least 0")
        require_within("alpha", self.alpha, 0, math.inf, "at least 0")
        require_within("confidence", self.confidence, 1e-7, 0.5, "above 0 and at most 0.5")
        require_within("validation_fraction", self.validation_fraction, 0.001, 0.999, "between 0 and 1")
        if not isinstance(self.class_weight, Mapping | None) and str(self.class_weight) != "balanced":
            wanted = "'balanced' or a weight for each class"
            raise Error(f"{option_name('class_weight')} must be {wanted}, not {self.class_weight!r}")

    def _check_folds(self) -> None:
        if not isinstance(self.folds, list | tuple):
            require_whole("folds", self.folds, 2)
        elif not self.folds or not all(isinstance(fold, list | tuple) and len(fold) == 2 for fold in self.folds):
            raise Error(f"{option_name('folds')} must be a number, or a list of (train, test) pairs of row numbers")

    def _check_together(self) -> None:
        if self.bins is not None and self.algorithm != "id3":
            raise Error(f"{option_name('bins')} is for id3; the other algorithms find their own thresholds")
        if self.criterion is not None and self.algorithm not in (None, "cart"):
            raise Error(f"{option_name('criterion')} is for cart; {self.algorithm} always uses entropy")
        for name, method in _PRUNING_OF_PARAMETER.items():
            if getattr(self, name) is not None and self.pruning(method) != method:
                raise Error(f"{option_name(name)} is for {method} pruning, not {self.pruning(method)}")

    def pruning(self, default: str) -> str:
        """The method that was asked for, by name or through its parameter."""
        if self.prune is not None:
            return self.prune
        implied = (method for name, method in _PRUNING_OF_PARAMETER.items() if getattr(self, name) is not None)
        return next(implied, default)

    @property
    def method_options(self) -> list[str]:
        """Those given that name an algorithm or a pruning, or that only one of them has."""
        keywords = ("algorithm", "criterion", "prune", "early_stop", "confidence", "raising", "alpha")
        return [
            field.name
            for field in fields(self)
            if field.name in keywords and getattr(self, field.name) != field.default
        ]

    def meta(self) -> tuple[tuple[str, str | float], ...]:
        """The options that differ from their defaults, besides those that are always recorded."""
        return tuple(
            (field.name, _as_meta(getattr(self, field.name), is_switch=isinstance(field.default, bool)))
            for field in fields(self)
            if field.name not in _ALWAYS_RECORDED and getattr(self, field.name) != field.default
        )


@dataclass(frozen=True, kw_only=True)
class ShapeOptions:
    """What form the rules take, and how short they are to be. `api/options.py` describes each field."""

    simplify: Simplification | None = None
    risk: RiskForm | None = None
    positive: Any = None
    max_rules: int | None = None
    max_conditions: int | None = None
    price: float | None = None
    min_share: float | None = None
    max_flagged: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    monotone: Directions | None = None

    def __post_init__(self) -> None:
        require_whole("max_rules", self.max_rules, 1)
        require_whole("max_conditions", self.max_conditions, 1)
        require_within("price", self.price, 1e-6, 1e6, "above 0")
        require_within("min_share", self.min_share, 0, 0.5, "a share from 0 to 0.5, which is 50%")
        for keyword, bound in self.goals.items():
            require_within(keyword, bound, 1e-9, 1 - 1e-9, "a share between 0 and 1, such as 0.05 for 5%")
        if self.simplify is not None:
            require_choice(option_name("simplify"), self.simplify, get_args(Simplification))
        if self.risk is None:
            self._check_without_risk()
        else:
            self._check_with_risk()

    def _check_without_risk(self) -> None:
        if misplaced := self._given(*GOALS, "min_share", "monotone"):
            raise Error(f"{option_name(misplaced[0])} needs {option('risk', 'points')} or {option('risk', 'bands')}")
        if self.price is not None and self.level != "compact":
            cause = f"{option_name('price')} shapes a compact list"
            raise Error(f"{cause}, so it cannot go with {option('simplify', self.simplify)}")
        if self.positive is not None and self.level != "exact":
            uses = f"exact rules and {option_name('risk')}"
            raise Error(
                f"{option_name('positive')} is for {uses}; {option('simplify', self.level)} describes both classes"
            )

    def _check_with_risk(self) -> None:
        require_choice(option_name("risk"), self.risk, get_args(RiskForm))
        if misplaced := self._given("simplify", "price"):
            raise Error(
                f"{option_name(misplaced[0])} cannot go with {option_name('risk')}, whose rules are of another form"
            )
        if (self.min_share or 0.0) > (self.max_flagged or 1.0):
            raise Error(
                f"{option_name('min_share')} is above {option_name('max_flagged')}, so no band could be flagged"
            )
        if len(self.goals) > 1:
            raise Error(f"{' and '.join(map(option_name, self.goals))} each set the cut-off; choose one")
        require_within(
            "max_conditions", self.max_conditions, 1, MOST_RISK_CONDITIONS, f"at most {MOST_RISK_CONDITIONS}"
        )
        if not isinstance(self.monotone, Mapping | None):
            raise Error(f"{option_name('monotone')} must give each column's direction, as in {{'income': 'down'}}")
        for name, direction in (self.monotone or {}).items():
            require_choice(f"{option_name('monotone')}: the direction of {name!r}", direction, get_args(Direction))

    def _given(self, *keywords: str) -> list[str]:
        return [keyword for keyword in keywords if getattr(self, keyword) is not None]

    @property
    def goals(self) -> dict[str, float]:
        return {keyword: getattr(self, keyword) for keyword in self._given(*GOALS)}

    @property
    def level(self) -> Simplification | RiskForm:
        """The form that was asked for, by name or through a limit of `compact`."""
        return self.risk or self.simplify or ("compact" if self._given(*_LIMITS) else "exact")

    @property
    def is_open(self) -> bool:
        """Whether no form was asked for."""
        return not self._given("risk", "simplify", *_LIMITS)

    @property
    def for_a_tree(self) -> dict[str, Any]:
        """The keywords of `to_rules`."""
        return {keyword: getattr(self, keyword) for keyword in ("simplify", "positive", *_LIMITS)}

    @property
    def needs_a_tree(self) -> bool:
        return self.level in ("none", "exact")

    def meta(self) -> tuple[tuple[str, Any], ...]:
        """The options that were given, besides the form."""
        keywords = self._given(
            *(field.name for field in fields(self) if field.name not in ("simplify", "risk", "positive"))
        )
        return tuple((keyword, _as_meta(getattr(self, keyword), is_switch=False)) for keyword in keywords)


META_NAMES = frozenset(
    {
        *(field.name for record in (GrowOptions, ShapeOptions) for field in fields(record)),
        "kept_out",
        "weight",
        "count",
        "rows",
        "table",
        "digest",
    }
)
"""All that `learn` records in a file's META lines."""


def _as_meta(value: Any, is_switch: bool) -> str | float:
    if isinstance(value, Mapping):
        return ",".join(
            f"{key}={item if isinstance(item, str) else format(float(item), 'g')}" for key, item in value.items()
        )
    if isinstance(value, list | tuple):
        return "given"
    if isinstance(value, str):
        return value
    return bool(value) if is_switch else plain_number(value)


def class_weight_of(text: str) -> ClassWeight:
    """From "balanced" or such as "yes=5,no=1", as a flag and a META line give it. Raises ValueError."""
    if text == "balanced":
        return "balanced"
    pairs = (pair.rsplit("=", 1) for pair in text.split(","))
    return {label.strip(): float(weight) for label, weight in pairs}


def recorded_directions(meta: Meta) -> dict[str, Any]:
    """The `monotone` option that rules were learned with."""
    pairs = (pair.rpartition("=") for pair in str(dict(meta).get("monotone", "")).split(","))
    return {name: direction for name, _, direction in pairs if name}


def plain_number(value: Any) -> int | float:
    """A NumPy number as Python's own."""
    return int(value) if isinstance(value, Integral) else float(value)


def require_whole(keyword: str, value: Any, least: int) -> None:
    """None, which leaves the option to its default, always passes."""
    if value is None:
        return
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or not least <= int(value) <= _LARGEST_WHOLE_NUMBER:
        raise Error(f"{option_name(keyword)} must be a whole number of at least {least}, not {value!r}")


def require_within(keyword: str, value: Any, low: float, high: float, wanted: str) -> None:
    if value is not None and not is_within(value, low, high):
        raise Error(f"{option_name(keyword)} must be a number, {wanted}, not {value!r}")


def is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high
