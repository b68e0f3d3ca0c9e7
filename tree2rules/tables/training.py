"""A file or a frame as a table to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.jit import workers
from tree2rules.model.read_hints import ReadHints
from tree2rules.model.values import Kind
from tree2rules.option_names import option, option_name
from tree2rules.printing.prose import counted
from tree2rules.tables.arrays import Floats, Mask
from tree2rules.tables.coding import as_floats, is_missing, rows_of
from tree2rules.tables.columns import MAX_ROWS, Column, Table
from tree2rules.tables.formats.files import whole_grid
from tree2rules.tables.grid import Grid
from tree2rules.tables.options import DEFAULTS, ReadOptions, as_names
from tree2rules.tables.orders import in_order
from tree2rules.tables.parsing.inference import NotedColumn
from tree2rules.tables.parsing.times import dropped_times_note
from tree2rules.tables.roles import NO_ROLES, Assignment, Roles, assign_roles
from tree2rules.tables.summary import describe
from tree2rules.tables.training_columns import (
    MAX_CATEGORIES,
    Choices,
    LeftOut,
    known_feature,
    left_out_notes,
    read_feature,
    read_target,
    typed_column,
)

__all__ = ["MAX_CATEGORIES", "OpenTable", "column_names", "describe", "read_table", "require_rows"]


@dataclass(frozen=True)
class OpenTable:
    """A table of which some columns have been read, or computed, by rules."""

    grid: Grid
    known: Mapping[str, Column] = field(default_factory=dict)
    """By the grid's name for each, or by a new one."""
    rows: Mask | None = None
    """Those to learn from, if not all."""


def read_table(
    data: Any, target: str | None = None, roles: Roles = NO_ROLES, options: ReadOptions = DEFAULTS, *, tidy: bool = True
) -> Table:
    """Read a path, "-", a frame or an `OpenTable`.

    With `tidy=False`, no spelling of a frame is merged, and only columns that name people are left out.
    """
    if not isinstance(data, OpenTable):
        data = OpenTable(whole_grid(data, options, shortcuts=not as_names(roles.categorical)))
    grid, known = data.grid, data.known
    require_rows(grid)
    computed = {name: pa.chunked_array([pa.nulls(len(grid))]) for name in known if name not in grid.columns}
    # The default target is the last name.
    names = [*computed, *column_names(grid)]
    grid = replace(grid, columns=grid.columns | computed)
    assigned = assign_roles(grid, names, target, roles)
    choices = Choices(assigned.categorical, options.with_columns_found(grid.find), tidy)

    rows = _rows_to_learn_from(replace(data, grid=grid), assigned, choices)
    grid = rows.grid
    known = {name: rows_of(column, rows.kept) for name, column in known.items()}
    features, left_out = _read_features(grid, assigned.features, known, choices)
    columns = _with_orders([feature.column for feature in features], grid, roles)
    feature_notes = [note for feature in features for note in feature.notes]
    table = Table(
        features=columns,
        target=rows.labels,
        kept_rows=rows.kept,
        weights=None if assigned.weight is None else _weights(grid, assigned.weight, "weight", choices),
        notes=(*rows.notes, *feature_notes, *left_out_notes(left_out)),
        hints=_hints(grid, [*columns, rows.labels], choices),
        unused=_unused(features, left_out),
        always_used=choices.options.use,
        values=None if roles.value is None else _weights(grid, grid.find(str(roles.value)), "value", choices),
        roles=assigned.meta(),
    )
    if assigned.count is None:
        return table
    return _repeated(table, _counts(grid, assigned.count, choices))


def require_rows(grid: Grid) -> None:
    if not grid.columns:
        raise Error(f"{grid.origin} has no columns")
    if not len(grid):
        raise Error(f"{grid.origin} has no rows of data")


def _with_orders(columns: Sequence[Column], grid: Grid, roles: Roles) -> tuple[Column, ...]:
    if not isinstance(roles.ordered, Mapping | None):
        raise Error(f"{option_name('ordered')} must give each column's values, as in {{'grade': ['A', 'B', 'C']}}")
    orders = {grid.find(str(name)): levels for name, levels in (roles.ordered or {}).items()}
    return tuple(in_order(column, orders[column.name]) if column.name in orders else column for column in columns)


class _LabelledRows(NamedTuple):
    grid: Grid
    labels: Column
    kept: NDArray[np.intp] | None
    """Each row's index in the whole table, if any were dropped."""
    notes: tuple[str, ...]


def _rows_to_learn_from(table: OpenTable, assigned: Assignment, choices: Choices) -> _LabelledRows:
    """The rows that have a target, and no count of zero."""
    grid = table.grid
    wanted = np.ones(len(grid), np.bool_) if table.rows is None else table.rows
    if assigned.count is not None:
        wanted = wanted & (_counts(grid, assigned.count, choices) > 0)
    kept = None
    if not wanted.all():
        kept = np.flatnonzero(wanted)
        grid = grid.take(kept)

    target = assigned.target
    if target in table.known:
        labels, target_notes = NotedColumn(rows_of(table.known[target], kept))
    else:
        labels, target_notes = read_target(grid, target, choices)
    notes = (*grid.notes, *target_notes)
    unlabelled = is_missing(labels)
    if not unlabelled.any():
        return _LabelledRows(grid, labels, kept, notes)
    if unlabelled.all():
        raise Error(f"{grid.origin}: the target {target!r} has no values; choose another with {option('target')}")
    first = grid.labels[np.argmax(unlabelled)]
    notes += (f"dropped {counted(int(unlabelled.sum()), 'row')} with no {target!r}, from row {first}",)
    labelled = np.flatnonzero(~unlabelled)
    kept = labelled if kept is None else kept[labelled]
    return _LabelledRows(grid.take(labelled), rows_of(labels, labelled), kept, notes)


def _read_features(
    grid: Grid, names: Sequence[str], known: Mapping[str, Column], choices: Choices
) -> tuple[list[NotedColumn], list[LeftOut]]:
    def read(name: str) -> NotedColumn | LeftOut:
        if name in known:
            return known_feature(known[name], name in choices.categorical)
        return read_feature(grid, name, choices)

    with workers() as pool:
        found = pool.map(read, names, grid.cells_to_parse(len(names)))
    features = [item for item in found if isinstance(item, NotedColumn)]
    left_out = [item for item in found if isinstance(item, LeftOut)]
    return features, left_out


def _unused(features: Sequence[NotedColumn], left_out: Sequence[LeftOut]) -> tuple[str, ...]:
    """The columns that might tell something, but were left out or lost their time of day."""
    wholly = [column.name for column in left_out if column.might_tell_something]
    in_part = [column.name for column, notes in features if dropped_times_note(column.name) in notes]
    return (*wholly, *in_part)


def _hints(grid: Grid, columns: Sequence[Column], choices: Choices) -> ReadHints:
    """What the reader was told, and what it worked out."""
    hints = ReadHints.merged([grid.hints, *(column.hints for column in columns)])
    # A sheet goes by its name, even if it was asked for by position.
    hints = replace(replace(hints, **choices.options.as_hints()), sheet=hints.sheet)
    if hints.decimal is not None and grid.notation is not None:
        # The decimal mark is a safe guess only for a file that is laid out like this one.
        hints = replace(hints, separator=grid.notation.separator)
    return hints


def _counts(grid: Grid, name: str, choices: Choices) -> NDArray[np.intp]:
    counts = _weights(grid, name, "count", choices)
    if (fractional := counts % 1 != 0).any():
        problem = f"a count must be a whole number; for other amounts use {option('weight')}"
        raise grid.error(name, np.argmax(fractional), problem)
    if counts.sum() > MAX_ROWS:
        found = f"the counts in {name!r} add up to {counts.sum():,.0f} rows, and the limit is {MAX_ROWS:,}"
        raise Error(f"{grid.origin}: {found}; use {option('weight')} instead")
    return counts.astype(np.intp)


def _repeated(table: Table, counts: NDArray[np.intp]) -> Table:
    """The table with each row as many times as its count says."""
    rows = np.repeat(np.arange(len(table)), counts)
    return replace(
        table,
        features=tuple(rows_of(column, rows) for column in table.features),
        target=rows_of(table.target, rows),
        kept_rows=rows if table.kept_rows is None else table.kept_rows[rows],
        weights=None if table.weights is None else table.weights[rows],
        values=None if table.values is None else table.values[rows],
    )


def column_names(grid: Grid) -> list[str]:
    return [name for name in grid.columns if _is_column(grid, name)]


def _is_column(grid: Grid, name: str) -> bool:
    """False for the margin of a sheet, or for what a separator at the end of each line leaves."""
    if name not in grid.unnamed:
        return True
    cells = grid.columns[name].cast(pa.string()).unique().to_pylist()
    return any(cell and cell.strip() for cell in cells)


def _weights(grid: Grid, name: str, noun: str, choices: Choices) -> Floats:
    """A column of weights, counts or values. `noun` says which, for messages."""
    column = typed_column(grid, name, replace(choices, categorical=frozenset())).column
    if column.kind is not Kind.NUMBER:
        raise Error(f"{grid.origin}: the {noun}s in {name!r} must be numbers")
    weights = as_floats(column).values
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise grid.error(name, np.argmax(bad), f"a {noun} must be a finite number, zero or more")
    if not weights.any():
        raise Error(f"{grid.origin}: the {noun}s in {name!r} are all zero")
    return weights
