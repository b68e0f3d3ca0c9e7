"""Synthetic rows near the real ones, labelled by the votes of many perturbed trees.

This is model compression with a form of MUNGE (Bucilua, Caruana and Niculescu-Mizil 2006).
On a small table the votes are less noisy than the labels, and a list fitted to both generalises better.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules import jit
from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.array_tree import ArrayTree
from tree2rules.learners.tree.grower import grow_nodes
from tree2rules.learners.tree.kernels.entries import CLASSES, MEAN, WEIGHT, Floats, Ints
from tree2rules.learners.tree.kernels.search import GAIN
from tree2rules.learners.tree.open_nodes import RowOpenNodes, presorted
from tree2rules.learners.tree.policies import POLICIES
from tree2rules.learners.tree.splitter import Splitter
from tree2rules.learners.tree.thresholds import midpoints, with_thresholds
from tree2rules.tables.coding import rows_of

# Real and synthetic rows together.
_ROWS_IN_ALL = 5_000
# Of all the synthetic rows, as a multiple of the real ones' weight.
_MOST_SYNTHETIC_WEIGHT = 1.5

_TREES = 40
_SHARE_OF_ROWS_PER_TREE = 0.75
# A gain is scaled by a uniform draw to this power, but never quite to zero.
_PERTURBATION = 1.5
_LEAST_SCALE = 1e-6

# A synthetic row takes this share of its values from the nearest of so many other rows.
_BORROWED_SHARE = 0.4
_CANDIDATES = 10
# Numbers that are this share of the rows apart are as distant as two categories.
_DISTANT_RANKS = 0.5


class _Perturbed(Splitter):
    """Scales each column's gain at random, so that near-best splits get their turn."""

    rng: np.random.Generator

    def choose(self, found: Floats, stats: Floats) -> Ints:
        found[:, :, GAIN] *= self.rng.random(found.shape[:2]) ** _PERTURBATION + _LEAST_SCALE
        return super().choose(found, stats)


def synthetic_rows(training: TrainingSet, seed: int) -> TrainingSet | None:
    """None if the table is large enough to speak for itself."""
    count = _ROWS_IN_ALL - len(training)
    if count <= 0:
        return None
    rng = np.random.default_rng(seed)
    rows = _munged(training, count, rng)
    weight = min(1.0, _MOST_SYNTHETIC_WEIGHT * len(training) / count)
    votes = np.mean([_votes(tree, rows) for tree in _trees(training, rng)], axis=0)
    if training.regression:
        return replace(rows, y=votes, weights=weight * rows.row_weights)
    # A row counts by how clearly its class wins.
    ranked = np.sort(votes, axis=1)
    margins = ranked[:, -1] - ranked[:, -2]
    weights = weight * rows.row_weights * margins
    return replace(rows, y=votes.argmax(axis=1).astype(np.int32), weights=weights).rows(weights > 0)


def _munged(training: TrainingSet, count: int, rng: np.random.Generator) -> TrainingSet:
    bases, sources = blends(training, count, rng)
    features = tuple(rows_of(column, sources[column.name]) for column in training.features)
    return replace(training.rows(bases), features=features)


def blends(training: TrainingSet, count: int, rng: np.random.Generator) -> tuple[Ints, dict[str, Ints]]:
    """Real rows, each with some of its values taken from a similar row: those rows, and each feature's sources."""
    bases = np.resize(rng.permutation(len(training)), count)
    others = (bases[:, None] + rng.integers(1, len(training), (count, _CANDIDATES))) % len(training)
    distances = np.zeros(others.shape)
    for column in training.features:
        if column.categories is None:
            ranks = np.searchsorted(np.sort(column.values), column.values) / len(training)
            distances += np.minimum(np.abs(ranks[others] - ranks[bases, None]) / _DISTANT_RANKS, 1.0)
        else:
            distances += column.values[others] != column.values[bases, None]
    partners = others[np.arange(count), distances.argmin(axis=1)]
    is_borrowed = {column.name: rng.random(count) < _BORROWED_SHARE for column in training.features}
    return bases, {name: np.where(borrowed, partners, bases) for name, borrowed in is_borrowed.items()}


def _trees(training: TrainingSet, rng: np.random.Generator) -> list[ArrayTree]:
    """Unpruned CART trees, each on a sample of the rows."""

    def values_either_side(feature: int, low: Ints, high: Ints) -> tuple[Floats, Floats]:
        return training.features[feature].values[low], training.features[feature].values[high]

    trees = []
    with jit.workers() as pool:
        lists = presorted(training, pool)
        policy = POLICIES["cart"]._replace(best_only=False)
        splitter = _Perturbed(policy, training.n_categories, len(training.classes), len(training), pool)
        splitter.rng = rng
        for _ in range(_TREES):
            chosen = rng.permutation(len(training)) < _SHARE_OF_ROWS_PER_TREE * len(training)
            root = RowOpenNodes.root(training, lists, splitter, chosen, owned=False)
            tree = grow_nodes(root, splitter, max_depth=None)
            trees.append(with_thresholds(tree, values_either_side, lambda _, low, high: midpoints(low, high)))
    return trees


def _votes(tree: ArrayTree, rows: TrainingSet) -> NDArray[Any]:
    """For each row, the mean or the class shares of its leaf."""
    stats = tree.stats[tree.leaves_of(rows, np.arange(len(rows)))]
    return stats[:, MEAN] if rows.regression else stats[:, CLASSES:] / stats[:, WEIGHT, None]
