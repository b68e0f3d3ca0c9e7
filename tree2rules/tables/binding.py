"""A table's columns for applying rules. The declarations give the types, and values come out as they were given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.jit import workers
from tree2rules.model.declarations import Input
from tree2rules.option_names import option
from tree2rules.tables.columns import Column
from tree2rules.tables.expected import NOTHING, Expected
from tree2rules.tables.formats.files import Progress, file_grids, is_frame, whole_grid
from tree2rules.tables.formats.frames import frame_grid, given_arrow
from tree2rules.tables.grid import Grid
from tree2rules.tables.input_reader import InputReader, stored_column
from tree2rules.tables.nested import with_nested_columns
from tree2rules.tables.options import DEFAULTS, ReadOptions, as_names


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
    is_delimited: bool = False
    """Whether the rows are from a text file such as a CSV, which other programs read as it is typed."""
    names: tuple[str, ...] = ()
    """Of all the table's columns."""


def bind_frame(frame: Any, inputs: Sequence[Input]) -> dict[str, Column]:
    """Each input's column of a frame, by the input's name."""
    grid = frame_grid(frame)
    return {declared.name: stored_column(grid, grid.find(declared.name), declared) for declared in inputs}


def bind(
    data: Any,
    inputs: Sequence[Input],
    options: ReadOptions = DEFAULTS,
    *,
    keep: Iterable[str] = (),
    expected: Expected = NOTHING,
) -> Batch:
    """All of a file or a frame at once."""
    expected = expected.with_inputs(inputs)
    grid = whole_grid(data, options, expected=expected)
    return bind_grid(grid, inputs, options, expected, not is_frame(data), keep)


def bind_grid(
    grid: Grid,
    inputs: Sequence[Input],
    options: ReadOptions,
    expected: Expected,
    from_file: bool,
    keep: Iterable[str] = (),
) -> Batch:
    """A table that is open already. A file's text is respelt as the rules have it, and a frame's is not."""
    return next(_batches([grid], inputs, keep, options, expected.with_inputs(inputs), from_file))


def stream(
    data: Any,
    inputs: Sequence[Input],
    *,
    keep: Iterable[str] = (),
    options: ReadOptions = DEFAULTS,
    expected: Expected = NOTHING,
    progress: Progress | None = None,
) -> Iterator[Batch]:
    """At least one batch, in bounded memory. `keep` may be "all". `progress` is told the fraction read, if known."""
    expected = expected.with_inputs(inputs)
    grids = [frame_grid(data)] if is_frame(data) else file_grids(data, options, progress, expected)
    return _batches(grids, inputs, keep, options, expected, not is_frame(data))


def _batches(
    grids: Iterable[Grid],
    inputs: Sequence[Input],
    keep: Iterable[str],
    options: ReadOptions,
    expected: Expected,
    from_file: bool,
) -> Iterator[Batch]:
    """The first grid settles which columns are read and kept."""
    batcher = None
    dotted = [declared.name for declared in inputs if "." in declared.name]
    for given in grids:
        grid = with_nested_columns(given, dotted, must_occur=batcher is None)
        if batcher is None:
            readers = [InputReader(grid, declared, options, expected, from_file) for declared in inputs]
            batcher = _Batcher(grid, readers, keep)
        yield batcher.batch(grid)


class _Batcher:
    """Turns each of a table's grids into a batch."""

    def __init__(self, first: Grid, readers: list[InputReader], keep: Iterable[str]) -> None:
        self._readers = readers
        self._keeps_all = keep == "all"
        self._kept = list(first.columns) if self._keeps_all else [first.find(name) for name in as_names(keep)]
        self._told: set[str] = set()
        for name in self._kept:
            first.require_readable(name)
        for reader in readers:
            first.require_readable(reader.column_name)

    def batch(self, grid: Grid) -> Batch:
        if self._keeps_all:
            self._refuse_late_columns(grid)
        with workers() as pool:
            columns = pool.map(lambda reader: reader.read(grid), self._readers, grid.cells_to_parse(len(self._readers)))
        return Batch(
            rows=len(grid),
            columns={column.name: column for column in columns},
            kept=pa.table({name: given_arrow(grid.columns[name]) for name in self._kept}),
            labels=grid.labels,
            notes=self._new_notes(grid),
            is_delimited=grid.notation is not None and grid.notation.separator is not None,
            names=tuple(grid.columns),
        )

    def _refuse_late_columns(self, grid: Grid) -> None:
        """A record of JSON Lines may bring a new key after the output's header has been written."""
        kept = set(self._kept)
        for name in grid.columns:
            if name not in kept:
                problem = f"the key {name!r} first appears too late for {option('keep', 'all')}"
                raise Error(f"{grid.origin}: {problem}; name the columns")

    def _new_notes(self, grid: Grid) -> tuple[str, ...]:
        reader_notes = [note for reader in self._readers for note in reader.notes]
        new = tuple(note for note in (*grid.notes, *reader_notes) if note not in self._told)
        self._told.update(new)
        return new
