"""Generated tables of several shapes."""

import numpy as np
import pandas as pd


def generated(rows, columns=20, classes=2, categorical=0, gaps=0.0, seed=0):
    """A noisy function of the first ten columns. With no classes, the target is the number itself."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    used = x[np.arange(10) % columns]
    signal = used[0] + np.sin(2 * used[1]) + used[2] * used[3] + np.abs(used[4]) + 0.3 * used[5:].sum(axis=0)
    signal += rng.normal(0, 0.5, rows)
    x[rng.random(x.shape) < gaps] = np.nan
    table = pd.DataFrame({f"x{at}": values for at, values in enumerate(x)})
    for name in table.columns[:categorical]:
        table[name] = pd.cut(table[name], np.linspace(-6, 6, 25), labels=[f"v{at}" for at in rng.permutation(24)])
    labels = np.array([f"c{at}" for at in range(classes)])[pd.qcut(signal, classes, labels=False)] if classes else None
    return table.assign(y=signal if labels is None else pd.Categorical(labels))
