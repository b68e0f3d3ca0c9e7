"""Log odds, and logistic regression on labels that may be probabilities."""

from typing import Any

import numpy as np

from tree2rules.learners.tree.kernels.entries import Floats

_LEAST_RISK = 1e-9
_MOST_STEPS = 25
_LONGEST_STEP = 2.0
_SHORTEST_STEP = 0.02


def logit(risk: Any) -> Any:
    risk = np.clip(risk, _LEAST_RISK, 1 - _LEAST_RISK)
    return np.log(risk / (1 - risk))


def sigmoid(odds: Any) -> Any:
    return 1 / (1 + np.exp(-np.clip(odds, -40, 40)))


def log_loss(odds: Floats, y: Floats, weights: Floats) -> float:
    return float((weights * row_losses(odds, y)).sum())


def row_losses(odds: Floats, y: Floats) -> Floats:
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    return softplus - y * odds


def fitted(design: Floats, y: Floats, weights: Floats, start: Floats, ridge: float) -> Floats:
    """The coefficients, by damped Newton steps. `design` has a row for each, of which the first is the intercept's."""
    penalties = np.append(_LEAST_RISK, np.full(len(design) - 1, ridge))
    coefficients = start
    for _ in range(_MOST_STEPS):
        risks = sigmoid(coefficients @ design)
        curvature = (design * (weights * risks * (1 - risks))) @ design.T + np.diag(penalties)
        step = np.linalg.solve(curvature, design @ (weights * (y - risks)) - penalties * coefficients)
        length = np.abs(step).max()
        coefficients = coefficients + step / max(length / _LONGEST_STEP, 1.0)
        if length < _SHORTEST_STEP:
            break
    return coefficients
