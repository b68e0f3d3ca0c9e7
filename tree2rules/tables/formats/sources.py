"""Rows that come from another program, such as a database, and are read as those of a file are."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa

from tree2rules.tables.arrays import Arrow
from tree2rules.tables.expected import Expected
from tree2rules.tables.grid import Grid


class Source(ABC):
    @abstractmethod
    def grids(self, whole: bool, expected: Expected | None) -> Iterator[Grid]:
        """At least one run of rows, and with `whole` just one."""


def as_cells(values: Any) -> Arrow:
    """A column as a CSV of it would have it, so that both are typed alike. Floats alone stay as they are."""
    with suppress(pa.ArrowException, OverflowError):
        typed = values if isinstance(values, pa.Array) else pa.array(values)
        if pa.types.is_floating(typed.type):
            return typed.cast(pa.float64())
        if pa.types.is_timestamp(typed.type):
            # Without its zone, a moment reads as UTC.
            typed = typed.cast(pa.timestamp(typed.type.unit))
        if not pa.types.is_decimal(typed.type) and not pa.types.is_duration(typed.type):
            return typed.cast(pa.string())
    cells = values.to_pylist() if isinstance(values, pa.Array) else values
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str | None:
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    if isinstance(cell, dict | list):
        return json.dumps(cell, default=str)
    return None if cell is None else str(cell)


def joined(parts: Sequence[Arrow]) -> Arrow:
    """Runs of one column. SQLite may hold floats in one and text in the next."""
    filled = [part for part in parts if part.null_count < len(part)]
    are_floats = bool(filled) and all(part.type == pa.float64() for part in filled)
    shared = pa.float64() if are_floats else pa.string()
    return pa.chunked_array([part.cast(shared) for part in parts], shared)
