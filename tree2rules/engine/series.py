"""Columns of results as pandas objects."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from tree2rules.collector import collector_paused
from tree2rules.engine.results import Coded, Numbers, Result


def index_of(data: Any) -> Any:
    return data.index if isinstance(data, pd.DataFrame) else None


def series(column: Result, name: str, index: Any = None) -> pd.Series[Any]:
    if isinstance(column, Numbers):
        return pd.Series(_numbers(column), index, name=name, copy=False)
    if any(isinstance(label, list) for label in column.labels):
        return pd.Series(_lists(column), index, object, name, copy=False)
    return _labelled(column, name, index)


def _numbers(column: Numbers) -> Any:
    if not column.are_whole:
        return column.values
    missing = np.isnan(column.values)
    if not missing.any():
        return column.values.astype(np.int64)
    return pd.arrays.IntegerArray(np.where(missing, 0, column.values).astype(np.int64), missing)


@collector_paused()
def _lists(column: Coded) -> Any:
    """Each row gets a list of its own, so that changing one changes no other."""
    # The code -1 picks the empty list at the end.
    shared = np.fromiter([*column.labels, []], object)[column.codes]
    lists = np.fromiter(map(list.copy, shared), object, len(column))
    lists[column.codes < 0] = None
    return lists


def _labelled(column: Coded, name: str, index: Any) -> pd.Series[Any]:
    """Labels keep their type. Where a row has none, text and dates hold None, and the rest their own gap."""
    labels, codes = column.labels, column.codes
    types = {type(label) for label in labels} - {type(None)}
    has_gaps = None in labels or (len(codes) > 0 and codes.min() < 0)
    values: Any
    if float in types or not types:
        values = np.array([*labels, None], dtype=float)[codes]
    elif types == {date} or (has_gaps and types == {str}):
        return pd.Series(np.array([*labels, None], dtype=object)[codes], index, object, name)
    elif has_gaps:
        values = pd.Series([*labels, None], dtype="boolean" if types == {bool} else "Int64").array[codes]
    else:
        values = pd.Index(labels).take(codes)
    return pd.Series(values, index, name=name, copy=False)


def frame(columns: Mapping[str, Result], kept: Mapping[str, Any], index: Any) -> pd.DataFrame:
    results = pd.DataFrame({name: series(column, name) for name, column in columns.items()}, copy=False)
    for at, (name, values) in enumerate(kept.items()):
        results.insert(at, name, values.array)
    return results if index is None else results.set_axis(index)
