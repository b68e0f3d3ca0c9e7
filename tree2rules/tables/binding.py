"""A table's columns for applying rules. The declarations give the types, and values come out as they were given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any

import numpy as np
import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.jit import workers
from tree2rules.model.rules import Input
from tree2rules.model.values import Kind, Value
from tree2rules.tables.arrays import Mask, encode
from tree2rules.tables.coding import as_categories, as_floats, coded, spread, without
from tree2rules.tables.columns import Column
from tree2rules.tables.dates import DateReader
from tree2rules.tables.files import Progress, file_grids, is_path, whole_grid
from tree2rules.tables.frames import frame_grid, given_arrow, given_column, require_kind
from tree2rules.tables.grid import Grid, Notation, tidy_text
from tree2rules.tables.numbers import NumberReader
from tree2rules.tables.options import DEFAULTS, ReadOptions, as_names
from tree2rules.tables.words import MISSING_TEXT, Words, booleans, words_of

_EXPECTED = "which the rules expect"


@dataclass(frozen=True, eq=False)
class Batch:
    """A run of rows."""

    rows: int
    columns: dict[str, Column]
    kept: Any
    """An Arrow table of the kept columns, exactly as typed. An empty cell is null."""
    labels: Any = ()
    """What a message should call each row: its number in the file, or its index in the frame."""
    notes: tuple[str, ...] = ()
    """What a person should know about how the rows were read. No note comes twice in a stream."""


def bind_frame(frame: Any, inputs: Sequence[Input]) -> dict[str, Column]:
    grid = frame_grid(frame)
    return {declared.name: _from_frame(grid, grid.find(declared.name), declared) for declared in inputs}


def bind(data: Any, inputs: Sequence[Input], options: ReadOptions = DEFAULTS, *, keep: Iterable[str] = ()) -> Batch:
    """All of a file or a frame at once."""
    return next(
        _batches([whole_grid(data, _trusting_header(options), values=_declared_texts(inputs))], inputs, keep, options)
    )


def stream(
    data: Any,
    inputs: Sequence[Input],
    *,
    keep: Iterable[str] = (),
    options: ReadOptions = DEFAULTS,
    progress: Progress | None = None,
) -> Iterator[Batch]:
    """At least one batch, in bounded memory. `keep` may be "all". `progress` is told the fraction read, if known."""
    grids = (
        file_grids(data, _trusting_header(options), values=_declared_texts(inputs), progress=progress)
        if is_path(data)
        else [frame_grid(data)]
    )
    return _batches(grids, inputs, keep, options)


def _declared_texts(inputs: Sequence[Input]) -> set[str]:
    return {text for i in inputs for text in (*(i.values or ()), *dict(i.also)) if isinstance(text, str)}


def _trusting_header(options: ReadOptions) -> ReadOptions:
    """A first row of data cannot pass for a header here, since the inputs would not be found in it."""
    return replace(options, header=True) if options.header is None and not options.names else options


def _batches(
    grids: Iterable[Grid], inputs: Sequence[Input], keep: Iterable[str], options: ReadOptions
) -> Iterator[Batch]:
    first = None
    told: set[str] = set()
    for grid in grids:
        if first is None:
            first = dict.fromkeys(grid.columns)
            wanted = {declared.name for declared in inputs}
            binders = [_Binder(grid, grid.find(declared.name, wanted), declared, options) for declared in inputs]
            kept = list(first) if keep == "all" else [grid.find(name) for name in as_names(keep)]
        if keep == "all" and (late := [name for name in grid.columns if name not in first]):
            raise Error(f"{grid.origin}: the key {late[0]!r} first appears too late for --keep all; name the columns")
        with workers() as pool:
            cells = 0 if grid.notation is None else len(grid) * len(binders)
            read = pool.map(methodcaller("read", grid), binders, cells)
        columns = {binder.declared.name: column for binder, column in zip(binders, read, strict=True)}
        notes = [note for note in (*grid.notes, *(n for binder in binders for n in binder.notes)) if note not in told]
        told.update(notes)
        copies = pa.table({name: given_arrow(grid.columns[name]) for name in kept})
        yield Batch(len(grid), columns, copies, grid.labels, tuple(notes))


def _from_frame(grid: Grid, name: str, declared: Input, missing: Sequence[str] = ()) -> Column:
    column = without(given_column(grid, name), missing)
    if declared.kind is Kind.ANY:
        return replace(as_categories(column), kind=Kind.ANY)
    if column.kind is declared.kind:
        return as_floats(column) if declared.kind.ordered else column
    require_kind(grid, column, declared.kind, _EXPECTED)
    if declared.kind.ordered:
        return Column(name, declared.kind, np.full(len(grid), np.nan))
    return Column(name, declared.kind, np.full(len(grid), -1, np.int32), ())


class _Binder:
    """Reads one input from batch after batch."""

    def __init__(self, grid: Grid, name: str, declared: Input, options: ReadOptions) -> None:
        self.declared = declared
        self.notes: tuple[str, ...] = ()
        if name != declared.name:
            self.notes = (f"took the column {name!r} for {declared.name!r}",)
        self._name = name
        self._missing = options.missing
        self._numbers = NumberReader(grid.notation or Notation(), options)
        self._dates = DateReader(options)

    def read(self, grid: Grid) -> Column:
        if grid.notation is None:
            return _from_frame(grid, self._name, self.declared, self._missing or ())
        if self.declared.kind.ordered:
            column = without(self._ordered(grid), self._missing or ())
        else:
            column = self._booleans(grid) if self.declared.kind is Kind.BOOLEAN else self._texts(grid)
        return replace(column, name=self.declared.name)

    def _ordered(self, grid: Grid) -> Column:
        is_number = self.declared.kind is Kind.NUMBER
        if is_number and (plain := self._numbers.read_plain(grid, self._name)):
            return plain
        words = words_of(grid, self._name, self._missing)
        reading = self._numbers.read(words) if is_number else self._dates.read(words)
        unread = words.filled & np.isnan(reading.values)
        if (odd := unread & reading.resembles).any():
            flag = "--decimal" if is_number else "--date-format"
            raise words.error(odd, f"is not written like the other {self.declared.kind}s; correct it, or pass {flag}")
        self._refuse(words, unread, "--missing" if is_number else "--missing or --date-format")
        if reading.doubt is not None:
            raise reading.doubt
        # A later batch would repeat the note with another example.
        if not any(note.startswith(repr(self._name)) for note in self.notes):
            self.notes += reading.notes
        return Column(self._name, self.declared.kind, spread(reading.values, words.codes, np.nan))

    def _booleans(self, grid: Grid) -> Column:
        words = words_of(grid, self._name, self._missing)
        truths = booleans(words)
        self._refuse(words, words.filled & np.array([truth is None for truth in truths], np.bool_), "--missing")
        return coded(self._name, Kind.BOOLEAN, words.codes, truths)

    def _texts(self, grid: Grid) -> Column:
        codes, cells = encode(grid.columns[self._name])
        known = {*(self.declared.values or ()), *(spelling for spelling, _ in self.declared.also)}
        missing = {"", *(MISSING_TEXT if self._missing is None else self._missing)}

        def value(cell: str) -> Value | None:
            text = cell if cell in known else tidy_text(cell)
            if text not in known and (evenly_spaced := " ".join(text.split())) in known:
                return evenly_spaced
            return text if text in known or text not in missing else None

        return coded(self._name, self.declared.kind, codes, [value(cell) for cell in cells.to_pylist()])

    def _refuse(self, words: Words, unread: Mask, flags: str) -> None:
        if unread.any():
            raise words.error(unread, f"is not a {self.declared.kind}, {_EXPECTED}; correct it, or pass {flags}")
