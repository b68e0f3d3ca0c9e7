"""A table or a query of the user's database, as rows to learn from or to decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tree2rules.codegen.dialect import Dialect
from tree2rules.codegen.sql_tables import table_name
from tree2rules.databases import DatabaseError, connect
from tree2rules.databases.address import Address
from tree2rules.errors import Error
from tree2rules.option_names import option_name
from tree2rules.tables.expected import Expected
from tree2rules.tables.formats.sources import Source, as_cells, joined
from tree2rules.tables.grid import Grid, Notation, check_names

_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
_NOTATION = Notation(decimal=".", has_bits=True)


@dataclass(frozen=True)
class DatabaseRows(Source):
    """It has a `table` or a `query`."""

    address: Address = field(repr=False)
    table: str | None = None
    query: str | None = None

    def __str__(self) -> str:
        return "the query" if self.table is None else f"the table {self.table}"

    def grids(self, whole: bool, expected: Expected | None) -> Iterator[Grid]:
        with connect(self.address) as database:
            try:
                with database.stream(self._select(database.dialect)) as (names, batches, flags):
                    check_names(str(self), names)
                    runs = ([[as_cells(column)] for column in batch] for batch in batches)
                    if not whole:
                        yield from self._grids(names, runs)
                        return
                    all_rows = [[part for (part,) in column] for column in zip(*runs, strict=True)]
                    (grid,) = self._grids(names, iter([all_rows] if all_rows else []))
                    yield _with_booleans(grid, flags.difference(expected.names if expected else ()))
            except DatabaseError as error:
                raise Error(f"cannot read {self}: {error}") from None

    def _select(self, dialect: Dialect) -> str:
        if self.table is not None:
            return f"SELECT * FROM {table_name(self.table, dialect)}"
        return _one_query(self.query or "", dialect)

    def _grids(self, names: list[str], runs: Iterator[Sequence[Sequence[Any]]]) -> Iterator[Grid]:
        """A run has the parts of each column."""
        start = 1
        for run in runs:
            columns = dict(zip(names, map(joined, run), strict=True))
            n_rows = len(columns[names[0]])
            yield Grid(str(self), columns, range(start, start + n_rows), _NOTATION)
            start += n_rows
        if start == 1:
            yield Grid(str(self), dict.fromkeys(names, joined([])), range(1, 1), _NOTATION)


def _one_query(text: str, dialect: Dialect) -> str:
    """Without its last semicolon and comments, so that it can stand in parentheses."""
    from sqlglot import tokenize
    from sqlglot.errors import TokenError

    try:
        tokens = tokenize(text, dialect.name)
    except TokenError:
        raise Error(f"{option_name('query')} cannot be read as SQL; is a quote or a comment left open?") from None
    words = [text[token.start : token.end + 1].upper() for token in tokens]
    while words and words[-1] == ";":
        words.pop()
    if not words or words[0] not in _FIRST_WORDS or ";" in words:
        raise Error(f"{option_name('query')} must be one SELECT, since the database is only read")
    return text[: tokens[len(words) - 1].end + 1]


def _with_booleans(grid: Grid, flags: frozenset[str]) -> Grid:
    """With false and true in those of the columns that hold only 0 and 1."""
    columns = dict(grid.columns)
    for name in flags.intersection(columns):
        if set(columns[name].drop_null().unique().to_pylist()) <= {"0", "1"}:
            columns[name] = pc.equal(columns[name], "1").cast(pa.string())
    return replace(grid, columns=columns)
