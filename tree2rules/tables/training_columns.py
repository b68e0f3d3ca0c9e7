"""One column of a table to learn from: typed and tidied, or left out with a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.model.values import EXACT_INTEGERS, Kind, kind_of
from tree2rules.option_names import option
from tree2rules.tables.arrays import indexes
from tree2rules.tables.coding import as_categories, as_floats, is_missing, without_missing_codes
from tree2rules.tables.columns import Column
from tree2rules.tables.formats.frames import given_column, require_kind
from tree2rules.tables.grid import Grid, listed
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.parsing.inference import NotedColumn, check_frame_text, infer
from tree2rules.tables.parsing.times import HOW_TO_USE_TIMES, dropped_times_note, has_times_of_day, holds_only_times
from tree2rules.tables.tidying.identifiers import PERSONAL, ROW_IDENTIFIER, TIMES, is_empty, names_people, why_useless
from tree2rules.tables.tidying.spellings import merge_spellings

MAX_CATEGORIES = 100_000
_LARGE_ROWS = 50_000
_TRIAL_ROWS = 5_000
_EMPTY = "empty"


@dataclass(frozen=True, slots=True)
class Choices:
    """What the caller asked for, with each name as the table spells it."""

    categorical: frozenset[str]
    options: ReadOptions
    tidy: bool


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A column that is not learned from."""

    name: str
    reason: str

    @property
    def might_tell_something(self) -> bool:
        return self.reason not in (_EMPTY, PERSONAL, ROW_IDENTIFIER)


def read_target(grid: Grid, name: str, choices: Choices) -> NotedColumn:
    column, notes = typed_column(grid, name, choices)
    return _tidied(grid, column, notes, choices)


def read_feature(grid: Grid, name: str, choices: Choices) -> NotedColumn | LeftOut:
    is_asked_for = name in choices.categorical or name in choices.options.use
    optional = choices.tidy and not is_asked_for
    if optional and (reason := _useless_at_a_glance(grid, name, choices)):
        return LeftOut(name, reason)
    column, notes = typed_column(grid, name, choices)
    if optional and (reason := _why_useless(grid, column)):
        return LeftOut(name, reason)
    if not choices.tidy and not is_asked_for and names_people(column):
        return LeftOut(name, PERSONAL)
    if optional and name in grid.unnamed:
        fix = f"name it, or pass {option('use', name)} or {option('ignore', name)}"
        raise Error(f"{grid.origin}: {name} has values but no name; {fix}")
    if name not in choices.categorical and _has_long_integers(column):
        column = as_floats(column)
        notes += (f"{name!r} has integers too long for float64, so they are rounded",)
    tidied = _tidied(grid, column, notes, choices)
    if choices.tidy and is_empty(tidied.column):
        return LeftOut(name, _EMPTY)
    return tidied


def known_feature(column: Column, categorical: bool) -> NotedColumn | LeftOut:
    """A column that rules have read or computed."""
    if is_missing(column).all():
        return LeftOut(column.name, _EMPTY)
    return NotedColumn(as_categories(column) if categorical else column)


def typed_column(grid: Grid, name: str, choices: Choices) -> NotedColumn:
    """A file's column in the type that its text shows, or a frame's in the type that it has."""
    grid.require_readable(name)
    categorical = _is_categorical(grid, name, choices)
    if grid.notation is not None:
        column, notes = infer(grid, name, choices.options, categorical)
        return NotedColumn(_with_missing_words(grid, column), notes)
    column = without_missing_codes(given_column(grid, name), choices.options.missing or ())
    if column.kind is Kind.ANY:
        kinds = [kind_of(value) for value in column.categories or ()]
        commonest = max(kinds, key=kinds.count)
        require_kind(grid, column, commonest, "unlike the rest of the column")
    if column.kind is Kind.DATE and has_times_of_day(grid.columns[name]):
        return NotedColumn(column, (dropped_times_note(name),))
    if _is_unordered_text(column) and choices.tidy and not categorical:
        return NotedColumn(column, check_frame_text(grid, column))
    return NotedColumn(column)


def _is_categorical(grid: Grid, name: str, choices: Choices) -> bool:
    return name in choices.categorical or name in grid.nominal


def _is_unordered_text(column: Column) -> bool:
    """The levels of an ordered type were spelt out by someone, so none of them is a mistake."""
    return column.kind is Kind.TEXT and column.order is None


def _with_missing_words(grid: Grid, column: Column) -> Column:
    """With a hint of the words, such as NA, that stood for a missing number, date or boolean."""
    if column.kind is Kind.TEXT:
        return column
    cells = grid.columns[column.name]
    missing = is_missing(column)
    if np.count_nonzero(missing) == cells.null_count:
        return column
    missing_cells = cells.take(indexes(np.flatnonzero(missing))).cast(pa.string())
    words = {cell.strip() for cell in missing_cells.drop_null().unique().to_pylist()} - {""}
    return replace(column, hints=replace(column.hints, missing=tuple(sorted(words))))


def _tidied(grid: Grid, column: Column, notes: tuple[str, ...], choices: Choices) -> NotedColumn:
    """As categories if that was asked for, and with the spellings of each category merged."""
    from_file = grid.notation is not None
    if _is_categorical(grid, column.name, choices):
        column = replace(as_categories(column), order=None)
    if _is_unordered_text(column) and (choices.tidy or from_file):
        column, spelling_notes = merge_spellings(column, choices.options, from_file)
        notes += spelling_notes
    n_categories = len(column.categories or ())
    if n_categories > MAX_CATEGORIES:
        found = f"{n_categories:,} categories, and the limit is {MAX_CATEGORIES:,}"
        raise Error(f"{grid.origin}: {column.name!r} has {found}; leave it out with {option('ignore')}")
    return NotedColumn(column, notes)


def _why_useless(grid: Grid, column: Column) -> str | None:
    is_first = column.name == next(iter(grid.columns))
    return why_useless(column, saved_index=is_first and column.name in grid.unnamed)


def _useless_at_a_glance(grid: Grid, name: str, choices: Choices) -> str | None:
    """Why a column is left out, if that shows without reading all of it."""
    cells = grid.columns[name]
    if grid.notation is None:
        return TIMES if holds_only_times(cells) else None
    if len(grid) < _LARGE_ROWS or cells.type != pa.string():
        return None
    # Encoding text that differs in every row costs more than all the other columns, so try the first rows.
    try:
        column = typed_column(grid.head(_TRIAL_ROWS), name, choices).column
    except Error:
        # What the first rows leave in doubt, the whole column may settle.
        return None
    differs_in_every_row = column.kind is Kind.TEXT and len(column.categories or ()) == _TRIAL_ROWS
    return _why_useless(grid, column) if differs_in_every_row else None


def _has_long_integers(column: Column) -> bool:
    return column.integers and any(isinstance(n, int) and abs(n) >= EXACT_INTEGERS for n in column.categories or ())


def left_out_notes(left_out: Sequence[LeftOut]) -> tuple[str, ...]:
    """One note for each reason."""
    names: dict[str, list[str]] = {}
    for column in left_out:
        names.setdefault(column.reason, []).append(repr(column.name))
    return tuple(f"left out {listed(found)}: {reason}{_advice(reason)}" for reason, found in names.items())


def _advice(reason: str) -> str:
    if reason == _EMPTY:
        return ""
    if reason == TIMES:
        return f"; {HOW_TO_USE_TIMES}"
    return f"; {option('use')} keeps a column in"
