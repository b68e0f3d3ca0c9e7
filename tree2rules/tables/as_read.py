"""An input's column as rules see it, with its declaration's spellings, codes and DEFAULT applied."""

from dataclasses import replace

import numpy as np

from tree2rules.model.declarations import Input
from tree2rules.model.values import position
from tree2rules.tables.coding import as_categories, coded
from tree2rules.tables.columns import Column
from tree2rules.tables.membership import rows_in


def as_read(column: Column, declared: Input) -> Column:
    """`Input.read`, for every row. An input with a set of values comes as categories."""
    if declared.values is not None or column.categories is not None:
        column = as_categories(column)
        given = (*(column.categories or ()), None)
        # The code of a missing value, -1, becomes that of the last entry.
        return coded(column.name, column.kind, column.values % len(given), list(map(declared.read, given)))
    if declared.may_be_missing:
        is_replaced = rows_in(column, declared.missing)
    else:
        is_replaced = ~rows_in(column, declared.known)
        if declared.integer:
            is_replaced |= np.floor(column.values) < column.values
    stand_in = np.nan if declared.default is None else position(declared.default)
    return replace(column, values=np.where(is_replaced, stand_in, column.values))
