"""Columns for dotted names, from a column of objects: customer.country from customer."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from tree2rules.model.reading import field
from tree2rules.tables.grid import Grid


def with_nested_columns(grid: Grid, names: Iterable[str], must_occur: bool) -> Grid:
    """A row that lacks the path has a missing value. If the path `must_occur` and no row has it, there is no column."""
    found = {}
    objects: dict[str, list[Any]] = {}
    for name in names:
        outer, _, path = name.partition(".")
        if outer == name or outer not in grid.columns:
            continue
        if outer not in objects:
            objects[outer] = _objects(grid, outer)
        cells = [_inside(cell, path) for cell in objects[outer]]
        occurs = any(cell is not KeyError for cell in cells)
        if occurs and name in grid.columns:
            # Some rows may have the flat key, and others the path.
            flat = _cells(grid, name)
            cells = [
                inner if is_gap else own for own, is_gap, inner in zip(flat, _gaps(grid, name), cells, strict=True)
            ]
        if occurs or not (must_occur or name in grid.columns):
            found[name] = _column(grid, [None if cell is KeyError else cell for cell in cells])
    return replace(grid, columns={**grid.columns, **found}) if found else grid


def _cells(grid: Grid, name: str) -> list[Any]:
    column = grid.columns[name]
    return column.to_pylist() if isinstance(column, pa.ChunkedArray) else column.tolist()


def _gaps(grid: Grid, name: str) -> list[bool]:
    column = grid.columns[name]
    return column.is_null().to_pylist() if isinstance(column, pa.ChunkedArray) else column.isna().tolist()


def _objects(grid: Grid, name: str) -> list[Any]:
    """JSON Lines keeps an object as its text, with its numbers in quotes."""
    cells = _cells(grid, name)
    if grid.notation is None or grid.notation.separator is not None:
        return cells
    return [_parsed(cell) for cell in cells]


def _parsed(text: Any) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except TypeError, ValueError:
        return text


def _inside(cell: Any, path: str) -> Any:
    """`KeyError` itself stands for a value that is not there."""
    try:
        return field(cell, path) if hasattr(cell, "keys") else KeyError
    except LookupError:
        return KeyError


def _column(grid: Grid, cells: list[Any]) -> Any:
    if grid.notation is not None:
        texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
        return pa.chunked_array([[text or None for text in texts]], pa.string())
    import pandas as pd

    return pd.Series(cells, dtype=object)
