"""Tables whose true rules are known, before and after one planted change."""

import numpy as np
import pandas as pd

CHANGES = ("threshold moved", "rule added", "rule dropped")


def _columns(n_rows, rng):
    return pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.4, n_rows).round(-2),
            "debt": rng.random(n_rows).round(3),
            "late": rng.poisson(0.8, n_rows),
            "age": rng.integers(18, 80, n_rows),
            "region": rng.choice(list("NESW"), n_rows),
            "owner": rng.random(n_rows) < 0.5,
            "noise": rng.normal(size=n_rows).round(3),
        }
    )


def _segments(table, change):
    limit = 0.6 if change == "threshold moved" else 0.75
    segments = [(table.debt > limit) & (table.income < 40_000)]
    if change != "rule dropped":
        segments.append(table.late > 2)
    segments.append((table.age > 70) & ~table.owner)
    if change == "rule added":
        segments.append((table.age < 32) & (table.region == "W"))
    return segments


def noisy_list(n_rows, seed, change=None):
    """A row in any segment is bad, but one label in ten is wrong."""
    rng = np.random.default_rng(seed)
    table = _columns(n_rows, rng)
    is_bad = np.any(_segments(table, change), axis=0) != (rng.random(n_rows) < 0.1)
    return table.assign(bad=np.where(is_bad, "yes", "no"))


def rare_class(n_rows, seed, change=None, adds=True):
    """Each segment raises the log odds. Unless that `adds` up, the first that a row is in counts."""
    rng = np.random.default_rng(seed)
    table = _columns(n_rows, rng)
    steps = [2.6, 1.9] if change == "rule dropped" else [2.6, 2.2, 1.9, 2.1]
    raised = [segment * step for segment, step in zip(_segments(table, change), steps, strict=False)]
    odds = -3.5 + (np.sum(raised, axis=0) if adds else np.max(raised, axis=0))
    return table.assign(bad=np.where(rng.random(n_rows) < 1 / (1 + np.exp(-odds)), "yes", "no"))
