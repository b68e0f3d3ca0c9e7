"""The tree that is learned when no algorithm or pruning is named."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tree2rules.learners.options import GrowOptions
from tree2rules.learners.pruning.cost_complexity import node_alphas, prune_at
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.fit import algorithm_for, fit
from tree2rules.learners.tree.policies import cost_criterion
from tree2rules.learners.tree.row_source import RowSource
from tree2rules.learners.tree.trained_tree import TrainedTree

# In a smaller table, each fold is too small to tell one tree from another.
_FEWEST_ROWS = 160
# In a larger one, a second algorithm doubles a long wait, and few folds are as telling as many.
_MANY_ROWS = 20_000
_FOLDS_OF_MANY_ROWS = 4
# Beyond about a page of rules, each doubling of the leaves must take away this share of the errors.
_LEAVES_ON_A_PAGE = 32
_GAIN_OF_A_DOUBLING = 0.07


def trained_tree(
    source_for: Callable[[str, GrowOptions], RowSource], training: TrainingSet, options: GrowOptions
) -> TrainedTree:
    """The tree that the options name. Failing that, CART, or C4.5 if that is clearly better, at its best size."""

    def trained(algorithm: str, settings: GrowOptions, reason: str | None) -> TrainedTree:
        source = source_for(algorithm, settings)
        return TrainedTree(source, replace(fit(source, algorithm, settings), options=options, reason=reason))

    if options.method_options or training.regression:
        return trained(algorithm_for(options, training.regression), options, None)
    if len(training) < _FEWEST_ROWS:
        return trained("c45", options, f"{len(training)} rows are too few to choose by cross-validation")
    settings = replace(options, prune="ccp")
    if len(training) > _MANY_ROWS:
        folds = _FOLDS_OF_MANY_ROWS if options.folds == GrowOptions.folds else options.folds
        return _readable(trained("cart", replace(settings, folds=folds), "its size was chosen by cross-validation"))
    cart, c45 = (trained(algorithm, settings, "chosen by cross-validation") for algorithm in ("cart", "c45"))
    # C4.5's branch for each category takes more conditions, so it must earn them.
    return _readable(c45 if _is_clearly_better(c45, cart) else cart)


def is_sized_on_many_rows(training: TrainingSet, options: GrowOptions) -> bool:
    return len(training) > _MANY_ROWS and not options.method_options and not training.regression


def sized_like(model: TrainedTree, source_for: Callable[[str, GrowOptions], RowSource]) -> TrainedTree:
    """A tree on a large part of the model's rows, pruned at its alpha. One number cannot overfit so many rows."""
    result = model.result
    settings = replace(result.options, prune="ccp", alpha=result.alpha)
    source = source_for(result.algorithm, settings)
    fitted = fit(source, result.algorithm, settings)
    return TrainedTree(source, replace(fitted, options=result.options, reason=result.reason))


def _readable(tree: TrainedTree) -> TrainedTree:
    """With many rows, cross-validation can vouch for thousands of leaves that each gain next to nothing."""
    result, path = tree.result, tree.result.path
    if path is None or path.cv_error is None or result.alpha is None:
        return tree
    doublings = np.log2(np.maximum(path.leaves / _LEAVES_ON_A_PAGE, 1.0))
    worthwhile = int((path.cv_error / (1 - _GAIN_OF_A_DOUBLING) ** doublings).argmin())
    alpha = float(path.alpha[worthwhile])
    if alpha <= result.alpha:
        return tree
    pruned = prune_at(result.unpruned, node_alphas(result.unpruned, cost_criterion(result.options)), alpha)
    larger = np.searchsorted(path.alpha, result.alpha)
    errors = f"from {path.cv_error[worthwhile]:.1%} to {path.cv_error[larger]:.1%}"
    reason = f"{result.reason}; {path.leaves[larger]:,} leaves would only lower the error {errors}"
    return TrainedTree(tree.source, replace(result, pruned=pruned, alpha=alpha, reason=reason))


def _is_clearly_better(one: TrainedTree, other: TrainedTree) -> bool:
    """By more than a standard error of the cross-validated error."""
    path, other_path = one.result.path, other.result.path
    if path is None or other_path is None:
        return False
    assert path.cv_error is not None and path.cv_standard_error is not None and other_path.cv_error is not None
    best = path.cv_error.argmin()
    return bool(path.cv_error[best] + path.cv_standard_error[best] < other_path.cv_error.min())
