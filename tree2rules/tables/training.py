"""A file or a frame as a table to learn from."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.jit import workers
from tree2rules.model.prose import counted
from tree2rules.model.values import Kind, kind_of
from tree2rules.tables.arrays import Floats
from tree2rules.tables.coding import EXACT_INTEGERS, as_categories, as_floats, gaps, without
from tree2rules.tables.columns import Column, Table
from tree2rules.tables.files import whole_grid
from tree2rules.tables.frames import given_column, require_kind
from tree2rules.tables.grid import Grid, listed
from tree2rules.tables.identifiers import is_empty, why_useless
from tree2rules.tables.inference import Noted, check_frame_text, infer
from tree2rules.tables.options import DEFAULTS, ReadOptions, as_names
from tree2rules.tables.spellings import merge_spellings
from tree2rules.tables.summary import describe

__all__ = ["MAX_CATEGORIES", "describe", "read_table"]

MAX_CATEGORIES = 100_000
_LARGE_ROWS = 50_000
_TRIAL_ROWS = 5_000
_EMPTY = "empty"


@dataclass(frozen=True, slots=True)
class _Choices:
    """What the caller asked for, with each name as the table spells it."""

    categorical: frozenset[str]
    options: ReadOptions
    tidy: bool


@dataclass(frozen=True, slots=True)
class _LeftOut:
    name: str
    reason: str


def read_table(
    data: Any,
    target: str | None = None,
    *,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
    weight: str | None = None,
    options: ReadOptions = DEFAULTS,
    tidy: bool = True,
) -> Table:
    """Read a path, "-" or a frame. With `tidy=False` no column is left out and no spelling of a frame is merged."""
    grid = whole_grid(data, options, shortcuts=not as_names(categorical))
    if not len(grid) or not grid.columns:
        raise Error(f"{grid.origin} has no {'rows of data' if grid.columns else 'columns'}")
    ignored = _found(grid, ignore)
    weight = None if weight is None else grid.find(str(weight))
    names = [name for name in grid.columns if name not in ignored and name != weight and _is_column(grid, name)]
    target = _target_name(grid, names, target)
    named = {field: _found(grid, getattr(options, field)) for field in ("merge_case", "keep_case", "use")}
    choices = _Choices(frozenset(_found(grid, categorical)), replace(options, **named), tidy)  # type: ignore[arg-type]

    labels, notes = _read(grid, target, choices)
    notes = (*grid.notes, *notes)
    kept_rows = None
    if (unlabelled := gaps(labels)).any():
        if unlabelled.all():
            raise Error(f"{grid.origin}: the target {target!r} has no values; choose another with --target")
        first = grid.labels[np.argmax(unlabelled)]
        notes += (f"dropped {counted(int(unlabelled.sum()), 'row')} with no {target!r}, from row {first}",)
        kept_rows = np.flatnonzero(~unlabelled)
        grid, labels = grid.take(kept_rows), replace(labels, values=labels.values[kept_rows])

    found = _each(grid, [name for name in names if name != target], lambda name: _feature(grid, name, choices))
    features = [item for item in found if not isinstance(item, _LeftOut)]
    notes += tuple(note for _, column_notes in features for note in column_notes)
    notes += _left_out_notes([item for item in found if isinstance(item, _LeftOut)])
    weights = None if weight is None else _weights(grid, weight, choices)
    return Table(tuple(column for column, _ in features), labels, kept_rows, weights, notes)


def _found(grid: Grid, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(grid.find, as_names(names)))


def _is_column(grid: Grid, name: str) -> bool:
    """False for the margin of a sheet, or for what a separator at the end of each line leaves."""
    return name not in grid.unnamed or any(
        cell and cell.strip() for cell in grid.columns[name].cast(pa.string()).unique().to_pylist()
    )


def _target_name(grid: Grid, names: Sequence[str], target: str | None) -> str:
    if target is not None:
        if (found := grid.find(str(target))) not in names:
            raise Error(f"{found!r} is the target, so it cannot also be ignored or be the weight")
        return found
    if not names:
        raise Error(f"{grid.origin} has no column left to be the target")
    if len(grid.columns) == 1 and grid.notation is not None:
        raise Error(f"{grid.origin} has only the column {names[0]!r}; if that is several, pass --separator")
    if names[-1] in grid.unnamed:
        raise Error(f"{grid.origin}: the last column has no name; name it, or pass --target")
    return names[-1]


def _each(grid: Grid, names: Sequence[str], read: Callable[[str], Noted | _LeftOut]) -> list[Noted | _LeftOut]:
    with workers() as pool:
        return pool.map(read, names, 0 if grid.notation is None else len(grid) * len(names))


def _read(grid: Grid, name: str, choices: _Choices) -> Noted:
    return _finished(grid, *_typed(grid, name, choices), choices)


def _typed(grid: Grid, name: str, choices: _Choices) -> Noted:
    categorical = name in choices.categorical
    if grid.notation is not None:
        return infer(grid, name, choices.options, categorical)
    column = without(given_column(grid, name), choices.options.missing or ())
    if column.kind is Kind.ANY:
        kinds = [kind_of(value) for value in column.categories or ()]
        require_kind(grid, column, max(kinds, key=kinds.count), "unlike the rest of the column")
    checked = column.kind is Kind.TEXT and choices.tidy and not categorical
    return column, check_frame_text(grid, column) if checked else ()


def _finished(grid: Grid, column: Column, notes: tuple[str, ...], choices: _Choices) -> Noted:
    from_file = grid.notation is not None
    if column.name in choices.categorical:
        column = as_categories(column)
    if column.kind is Kind.TEXT and (choices.tidy or from_file):
        column, spelling_notes = merge_spellings(column, choices.options, from_file)
        notes += spelling_notes
    if len(column.categories or ()) > MAX_CATEGORIES:
        found = f"{len(column.categories or ()):,} categories, and the limit is {MAX_CATEGORIES:,}"
        raise Error(f"{grid.origin}: {column.name!r} has {found}; leave it out with --ignore")
    return column, notes


def _feature(grid: Grid, name: str, choices: _Choices) -> Noted | _LeftOut:
    optional = choices.tidy and name not in choices.categorical and name not in choices.options.use
    if optional and (reason := _useless_at_a_glance(grid, name, choices)):
        return _LeftOut(name, reason)
    column, notes = _typed(grid, name, choices)
    if optional and (reason := _why_useless(grid, column)):
        return _LeftOut(name, reason)
    if optional and name in grid.unnamed:
        raise Error(f"{grid.origin}: {name} has values but no name; name it, or pass --use {name} or --ignore {name}")
    if name not in choices.categorical and _has_long_integers(column):
        column = as_floats(column)
        notes += (f"{name!r} has integers too long for float64, so they are rounded",)
    column, notes = _finished(grid, column, notes, choices)
    return _LeftOut(name, _EMPTY) if choices.tidy and is_empty(column) else (column, notes)


def _why_useless(grid: Grid, column: Column) -> str | None:
    return why_useless(column, saved_index=column.name in grid.unnamed and column.name == next(iter(grid.columns)))


def _useless_at_a_glance(grid: Grid, name: str, choices: _Choices) -> str | None:
    """Spot text that differs in every row from the first rows, since encoding all of it costs more than the rest."""
    if grid.notation is not None and len(grid) >= _LARGE_ROWS and grid.columns[name].type == pa.string():
        # What the first rows leave in doubt, the whole column may settle.
        with suppress(Error):
            column, _ = _typed(grid.head(_TRIAL_ROWS), name, choices)
            if column.kind is Kind.TEXT and len(column.categories or ()) == _TRIAL_ROWS:
                return _why_useless(grid, column)
    return None


def _has_long_integers(column: Column) -> bool:
    return column.integers and any(isinstance(n, int) and abs(n) >= EXACT_INTEGERS for n in column.categories or ())


def _left_out_notes(left_out: Sequence[_LeftOut]) -> tuple[str, ...]:
    names: dict[str, list[str]] = {}
    for column in left_out:
        names.setdefault(column.reason, []).append(repr(column.name))
    return tuple(
        f"left out {listed(found)}: {reason}{'' if reason == _EMPTY else '; --use keeps a column in'}"
        for reason, found in names.items()
    )


def _weights(grid: Grid, name: str, choices: _Choices) -> Floats:
    column, _ = _typed(grid, name, replace(choices, categorical=frozenset()))
    if column.kind is not Kind.NUMBER:
        raise Error(f"{grid.origin}: the weights in {name!r} must be numbers")
    weights = as_floats(column).values
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise grid.error(name, np.argmax(bad), "a weight must be a finite number, zero or more")
    if not weights.any():
        raise Error(f"{grid.origin}: the weights in {name!r} are all zero")
    return weights
