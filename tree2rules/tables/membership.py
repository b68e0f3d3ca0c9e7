"""Which rows of a column lie in a value set."""

import numpy as np
from numpy.typing import NDArray

from tree2rules.model.values import Categories, ValueSet
from tree2rules.tables.columns import Column


def rows_in(column: Column, values: ValueSet) -> NDArray[np.bool_]:
    """Which rows of a column lie in a set."""
    if column.categories is not None or isinstance(values, Categories):
        return np.array([*(value in values for value in column.categories or ()), values.missing])[column.values]
    inside: NDArray[np.bool_]
    if len(values.cuts) > 4:
        inside = (np.searchsorted(values.cuts, column.values) & 1) != values.first
    else:
        inside = np.full(len(column.values), values.first)
        for cut in values.cuts:
            inside ^= column.values > cut
    inside[np.isnan(column.values)] = values.missing
    return inside
