"""Learn short IF-THEN rules from a table, and compile them to code that decides exactly as they do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tree2rules.errors import Error, RecordError

if TYPE_CHECKING:
    from tree2rules.api.distilling import distill
    from tree2rules.api.importing import from_dmn, from_table
    from tree2rules.api.learning import cross_validate, frontier, gains, grow, learn
    from tree2rules.api.rules import Rules, load, parse
    from tree2rules.api.trees import DecisionTree, from_dict, from_sklearn
    from tree2rules.estimators import RuleClassifier, RuleRegressor
    from tree2rules.jit import set_threads

__version__ = "0.1.0"
__all__ = [
    "DecisionTree",
    "Error",
    "RecordError",
    "RuleClassifier",
    "RuleRegressor",
    "Rules",
    "cross_validate",
    "distill",
    "from_dict",
    "from_dmn",
    "from_sklearn",
    "from_table",
    "frontier",
    "gains",
    "grow",
    "learn",
    "load",
    "parse",
    "set_threads",
]

# Each name loads its module on first use, so that deciding a record never pays for the learners.
_MODULES = {
    "api.distilling": ("distill",),
    "api.importing": ("from_dmn", "from_table"),
    "api.learning": ("cross_validate", "frontier", "gains", "grow", "learn"),
    "api.rules": ("Rules", "load", "parse"),
    "api.trees": ("DecisionTree", "from_dict", "from_sklearn"),
    "estimators": ("RuleClassifier", "RuleRegressor"),
    "jit": ("set_threads",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
