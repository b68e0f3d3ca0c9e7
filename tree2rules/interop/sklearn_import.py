"""A fitted scikit-learn tree, alone or at the end of a pipeline, as a tree over the raw columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tree2rules.errors import Error, import_extra
from tree2rules.interop.labels import label_of, require_target
from tree2rules.learners.finish import class_shares, spread
from tree2rules.model.rules import Shares
from tree2rules.model.tree import Node, Tree

if TYPE_CHECKING:
    from tree2rules.interop.sklearn_steps import Derived


def imported_tree(fitted: Any, target: str, feature_names: Any) -> Tree:
    """`feature_names` lists the raw columns. A frame gives its own, and also shows which hold booleans."""
    import_extra("sklearn", "sklearn")
    from tree2rules.interop.sklearn_steps import Derived, derive, flat_steps, require_known

    steps = list(flat_steps(fitted))
    estimator = steps.pop() if steps else fitted
    _require_tree(estimator)
    require_known(steps)
    names = _column_names([*steps, estimator], feature_names)
    require_target("from_sklearn", target, names)
    features = derive(steps, [Derived(at) for at in range(len(names))])
    if len(features) != estimator.n_features_in_:
        raise Error(f"from_sklearn: the steps give {len(features)} columns, but the tree was fitted on another number")
    return _tree(estimator, features, names, _booleans(feature_names), target)


def _require_tree(estimator: Any) -> None:
    from sklearn.tree import BaseDecisionTree

    name = type(estimator).__name__
    if not isinstance(estimator, BaseDecisionTree) or type(estimator).predict is not BaseDecisionTree.predict:
        hint = "; pass its best_estimator_" if hasattr(estimator, "best_estimator_") else ""
        raise Error(f"from_sklearn takes a DecisionTreeClassifier or a DecisionTreeRegressor, not {name}{hint}")
    if not hasattr(estimator, "tree_"):
        raise Error(f"from_sklearn: the {name} is not fitted; call fit first")
    if estimator.n_outputs_ != 1:
        raise Error(f"from_sklearn: the {name} predicts {estimator.n_outputs_} outputs; fit one tree for each")
    if getattr(estimator, "categorical_features", None) is not None:
        raise Error(f"from_sklearn cannot read a {name} with categorical_features; put an encoder in front instead")


def _column_names(steps: Sequence[Any], given: Any) -> list[str]:
    first = next(step for step in steps if hasattr(step, "n_features_in_"))
    fitted = list(getattr(first, "feature_names_in_", ()))
    if given is None:
        return list(map(str, fitted)) or [f"x{at}" for at in range(first.n_features_in_)]
    if isinstance(given, str) or not (isinstance(given, Iterable) or hasattr(given, "columns")):
        raise Error(f"from_sklearn: feature_names must be a list of names or a frame, not {given!r}")
    names = [str(name) for name in getattr(given, "columns", given)]
    if len(names) != first.n_features_in_:
        raise Error(f"from_sklearn: feature_names has {len(names)} names for {first.n_features_in_} columns")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Error(f"from_sklearn: feature_names has {repeated[0]!r} twice")
    if names != fitted and set(names) == set(fitted):
        raise Error("from_sklearn: feature_names has the fitted columns in another order; give them as they were")
    return names


def _booleans(frame: Any) -> set[int]:
    types = frame.dtypes if hasattr(frame, "columns") else ()
    return {at for at, dtype in enumerate(types) if str(dtype).lower().startswith("bool")}


def _tree(estimator: Any, features: list[Derived], names: list[str], booleans: set[int], target: str) -> Tree:
    from tree2rules.interop.sklearn_splits import RawColumn, Split, float64_threshold

    arrays, nodes = estimator.tree_, _as_leaves(estimator)
    children = list(zip(arrays.children_left.tolist(), arrays.children_right.tolist(), strict=True))
    tests = zip(arrays.feature.tolist(), arrays.threshold.tolist(), arrays.missing_go_to_left.tolist(), strict=True)
    by_source: dict[int, dict[int, Split]] = {}
    for index, (feature, threshold, nan_goes_left) in enumerate(tests):
        if children[index][0] >= 0:
            split = Split(features[feature], float64_threshold(threshold), bool(nan_goes_left))
            by_source.setdefault(split.column.source, {})[index] = split
    inputs = []
    for source, splits in sorted(by_source.items()):
        column = RawColumn(names[source], list(splits.values()), source in booleans)
        inputs.append(column.declared)
        for index, split in splits.items():
            branches = tuple(zip(column.branches(split), children[index], strict=True))
            nodes[index] = replace(nodes[index], fact=column.name, branches=branches)
    meta = (("imported", type(estimator).__name__), ("rows", int(arrays.n_node_samples[0])))
    return Tree(tuple(inputs), target, tuple(nodes), meta)


def _as_leaves(estimator: Any) -> list[Node]:
    """What each node would conclude, and on what evidence."""
    arrays = estimator.tree_
    values, rows = arrays.value[:, 0], arrays.n_node_samples
    # SEEN counts rows, which weights and monotonic constraints hide.
    counted = np.array_equal(arrays.weighted_n_node_samples, rows) and estimator.monotonic_cst is None
    seen: Sequence[Shares | None] = [None] * len(rows)
    if not hasattr(estimator, "classes_"):
        if counted and estimator.criterion in ("squared_error", "friedman_mse"):
            seen = list(map(spread, rows.tolist(), (np.maximum(arrays.impurity, 0) * rows).tolist()))
        return [Node(value, seen=found) for value, found in zip(values[:, 0].tolist(), seen, strict=True)]
    classes = [label_of("from_sklearn", label) for label in estimator.classes_]
    if counted:
        seen = class_shares(np.rint(values * rows[:, None]).astype(np.int64), classes)
    parts = zip(values.argmax(axis=1).tolist(), seen, class_shares(values, classes), strict=True)
    return [Node(classes[best], seen=found, probability=shares) for best, found, shares in parts]
