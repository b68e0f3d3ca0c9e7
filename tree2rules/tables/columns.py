"""Typed, encoded columns: what the readers give to the learners and the engine."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tree2rules.model.read_hints import NO_HINTS, ReadHints
from tree2rules.model.rules import Meta
from tree2rules.model.values import Kind, Value

MAX_ROWS = 2**25
"""The most that one machine learns from."""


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
    order: tuple[Value, ...] | None = None
    """Every level of an ordered categorical from the lowest up, even those that no row holds."""
    missing_codes: tuple[Value, ...] = ()
    """The values that were taken to be missing."""
    hints: ReadHints = NO_HINTS
    """The notation that its cells showed."""
    cuts: tuple[float, ...] = ()
    """Thresholds that are known to matter, most of all the first, for a search that sees the column in bins."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table to learn from. Rows without a target are already dropped."""

    features: tuple[Column, ...]
    target: Column
    kept_rows: NDArray[Any] | None = None
    """Each row's number in the source, if any were dropped or repeated."""
    weights: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    """What a person should know about how the table was read."""
    hints: ReadHints = NO_HINTS
    """What it took to read the table."""
    unused: tuple[str, ...] = ()
    """The columns that the reader left out, wholly or in part, although they might tell something."""
    always_used: tuple[str, ...] = ()
    """The columns that the `use` option names."""
    values: NDArray[Any] | None = None
    """What each row is worth."""
    roles: Meta = ()
    """The columns that the caller kept from being features, as META lines record them."""

    def __len__(self) -> int:
        return len(self.target.values)
