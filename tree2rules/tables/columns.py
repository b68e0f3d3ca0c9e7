"""Typed, encoded columns: what the readers give to the learners and the engine."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tree2rules.model.values import Kind, Value


@dataclass(frozen=True, eq=False)
class Column:
    """One column, in one of two encodings.

    Without `categories`, `values` holds float64 numbers or date ordinals, and NaN where missing. With them, it
    holds int32 indexes into `categories`, and -1 where missing. Categories stand in order of first appearance.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    categories: tuple[Value, ...] | None = None
    also: tuple[tuple[Value, Value], ...] = ()
    """Other spellings that were merged, each with the category that it stands for."""
    integers: bool = False
    """Whether the numbers were written or stored as integers, so that labels come back as integers."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table to learn from. Rows without a target are already dropped."""

    features: tuple[Column, ...]
    target: Column
    kept_rows: NDArray[Any] | None = None
    """The source's row numbers that remain, if any were dropped."""
    weights: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    """What a person should know about how the table was read."""

    def __len__(self) -> int:
        return len(self.target.values)
