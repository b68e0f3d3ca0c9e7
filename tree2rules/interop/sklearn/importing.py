"""A fitted scikit-learn tree, alone or at the end of a pipeline, as a tree over the raw columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tree2rules.errors import Error, import_extra
from tree2rules.interop.labels import label_of, require_target
from tree2rules.learners.tree.finish import class_shares, spread
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Shares
from tree2rules.model.tree import Node, Tree
from tree2rules.model.values import ValueSet

if TYPE_CHECKING:
    from tree2rules.interop.sklearn.columns import Derived
    from tree2rules.interop.sklearn.frames import SampleColumn

Test = tuple[str, tuple[tuple[ValueSet, int], ...]]
"""A node's fact and branches."""


def imported_tree(fitted: Any, target: str | Sequence[str], feature_names: Any) -> Tree:
    """`feature_names` lists the raw columns, or is a sample of the data, which also shows their types."""
    import_extra("sklearn", "sklearn")
    from tree2rules.interop.sklearn.columns import as_numbers
    from tree2rules.interop.sklearn.frames import sample_columns
    from tree2rules.interop.sklearn.steps import derive, flat_steps, require_known

    steps = list(flat_steps(fitted))
    estimator = steps.pop() if steps else fitted
    _require_tree(estimator)
    require_known(steps)
    names = _column_names([*steps, estimator], feature_names)
    targets = _target_names(target, estimator.n_outputs_, names)
    sample = sample_columns(feature_names, len(names))
    features = as_numbers(derive(steps, [column.start for column in sample]))
    if len(features) != estimator.n_features_in_:
        raise Error(f"from_sklearn: the steps give {len(features)} columns, but the tree was fitted on another number")
    inputs, tests = _tests(estimator.tree_, features, names, sample)
    meta = (("imported", type(estimator).__name__), ("rows", int(estimator.tree_.n_node_samples[0])))
    first, *others = (Tree(inputs, name, _nodes(estimator, at, tests), meta) for at, name in enumerate(targets))
    return replace(first, other_outputs=tuple(others))


def _require_tree(estimator: Any) -> None:
    from sklearn.tree import BaseDecisionTree

    name = type(estimator).__name__
    if not isinstance(estimator, BaseDecisionTree) or type(estimator).predict is not BaseDecisionTree.predict:
        hint = ""
        if isinstance(getattr(estimator, "best_estimator_", None), BaseDecisionTree):
            hint = "; pass its best_estimator_"
        elif hasattr(estimator, "predict"):
            hint = "; for rules that imitate an ensemble or any other model, use distill(model, X)"
        raise Error(f"from_sklearn takes a DecisionTreeClassifier or a DecisionTreeRegressor, not {name}{hint}")
    if not hasattr(estimator, "tree_"):
        raise Error(f"from_sklearn: the {name} is not fitted; call fit first")
    if getattr(estimator, "categorical_features", None) is not None:
        raise Error(f"from_sklearn cannot read a {name} with categorical_features; put an encoder in front instead")


def _column_names(steps: Sequence[Any], given: Any) -> list[str]:
    from tree2rules.interop.sklearn.frames import is_sample
    from tree2rules.interop.sklearn.steps import n_columns_in

    first, count = next((step, count) for step in steps if (count := n_columns_in(step)))
    fitted = list(getattr(first, "feature_names_in_", ()))
    usual = list(map(str, fitted)) or [f"x{at}" for at in range(count)]
    if given is None:
        return usual
    if is_sample(given) and not hasattr(given, "columns"):
        if given.shape[1] != count:
            raise Error(f"from_sklearn: feature_names has {given.shape[1]} columns, and the model takes {count}")
        return usual
    if isinstance(given, str) or not (isinstance(given, Iterable) or is_sample(given)):
        raise Error(f"from_sklearn: feature_names must be a list of names or a frame, not {given!r}")
    names = [str(name) for name in getattr(given, "columns", given)]
    if len(names) != count:
        raise Error(f"from_sklearn: feature_names has {len(names)} names for {count} columns")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Error(f"from_sklearn: feature_names has {repeated[0]!r} twice")
    if names != fitted and set(names) == set(fitted):
        raise Error("from_sklearn: feature_names has the fitted columns in another order; give them as they were")
    return names


def _target_names(target: Any, n_outputs: int, inputs: list[str]) -> list[str]:
    if isinstance(target, Iterable) and not isinstance(target, str):
        names = list(target)
    else:
        require_target("from_sklearn", target, ())
        names = [target] if n_outputs == 1 else [f"{target}{at}" for at in range(n_outputs)]
    for name in names:
        require_target("from_sklearn", name, inputs)
    if len(names) != n_outputs or len(set(names)) != n_outputs:
        raise Error(f"from_sklearn: target must name each output once, and the tree has {n_outputs}; got {names!r}")
    return list(map(str, names))


def _tests(
    arrays: Any, features: list[Derived], names: list[str], sample: list[SampleColumn]
) -> tuple[tuple[Input, ...], dict[int, Test]]:
    """The raw columns that the tree reads, and the test on one of them at each node that is not a leaf."""
    from tree2rules.interop.sklearn.splits import RawColumn, Split, float64_threshold

    children = list(zip(arrays.children_left.tolist(), arrays.children_right.tolist(), strict=True))
    fitted = zip(arrays.feature.tolist(), arrays.threshold.tolist(), arrays.missing_go_to_left.tolist(), strict=True)
    by_source: dict[int, dict[int, Split]] = {}
    for index, (feature, threshold, nan_goes_left) in enumerate(fitted):
        left_child, _ = children[index]
        is_leaf = left_child < 0
        if not is_leaf:
            split = Split(features[feature], float64_threshold(threshold), bool(nan_goes_left))
            by_source.setdefault(split.column.source, {})[index] = split
    inputs = []
    tests = {}
    for source, splits in sorted(by_source.items()):
        _require_testable(names[source], sample[source])
        column = RawColumn(names[source], list(splits.values()), sample[source].kind)
        inputs.append(column.declared)
        for index, split in splits.items():
            tests[index] = column.name, tuple(zip(column.branches(split), children[index], strict=True))
    return tuple(inputs), tests


def _require_testable(name: str, column: SampleColumn) -> None:
    if column.untestable is not None:
        raise Error(
            f"from_sklearn: the tree tests the {column.untestable} in {name!r}, but rules know only numbers and whole "
            'days; make the column numbers with astype("int64"), or days with dt.normalize(), and fit again'
        )


def _nodes(estimator: Any, output: int, tests: dict[int, Test]) -> tuple[Node, ...]:
    nodes = _class_leaves(estimator, output) if hasattr(estimator, "classes_") else _amount_leaves(estimator, output)
    for index, (fact, branches) in tests.items():
        nodes[index] = replace(nodes[index], fact=fact, branches=branches)
    return tuple(nodes)


def _counts_rows(estimator: Any) -> bool:
    """SEEN counts rows, which weights and monotonic constraints hide."""
    arrays = estimator.tree_
    return np.array_equal(arrays.weighted_n_node_samples, arrays.n_node_samples) and estimator.monotonic_cst is None


def _amount_leaves(estimator: Any, output: int) -> list[Node]:
    """What each node of a regressor would conclude, and on what evidence."""
    arrays = estimator.tree_
    rows = arrays.n_node_samples
    # With several outputs, the impurity is the mean of their variances.
    shows_variance = estimator.criterion in ("squared_error", "friedman_mse") and estimator.n_outputs_ == 1
    seen: Sequence[Shares | None] = [None] * len(rows)
    if shows_variance and _counts_rows(estimator):
        seen = list(map(spread, rows.tolist(), (np.maximum(arrays.impurity, 0) * rows).tolist(), strict=True))
    return [Node(value, seen=found) for value, found in zip(arrays.value[:, output, 0].tolist(), seen, strict=True)]


def _class_leaves(estimator: Any, output: int) -> list[Node]:
    """What each node of a classifier would conclude, and on what evidence."""
    labels = estimator.classes_ if estimator.n_outputs_ == 1 else estimator.classes_[output]
    classes = [label_of("from_sklearn", label) for label in labels]
    values = estimator.tree_.value[:, output, : len(classes)]
    rows = estimator.tree_.n_node_samples
    seen: Sequence[Shares | None] = [None] * len(rows)
    if _counts_rows(estimator):
        seen = class_shares(np.rint(values * rows[:, None]).astype(np.int64), classes)
    parts = zip(values.argmax(axis=1).tolist(), seen, class_shares(values, classes), strict=True)
    return [Node(classes[best], seen=found, probability=shares) for best, found, shares in parts]
