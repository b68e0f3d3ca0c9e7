"""What the SQL engines have in common. Only temporary tables are written, and queries run where they cannot write."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, ClassVar, NamedTuple

from tree2rules.codegen.dialects import DIALECTS
from tree2rules.databases.address import Address
from tree2rules.errors import Error, first_line
from tree2rules.model.values import Kind, Value

ResultRows = Sequence[Sequence[Any]]

# The places in the DB-API's description of a column.
_NAME = 0
_TYPE_CODE = 1

ROWS_PER_BATCH = 50_000


class DatabaseError(Error):
    """The engine refused a connection or a statement."""


class QueryResult(NamedTuple):
    names: list[str]
    rows: ResultRows

    def first_column(self) -> list[Any]:
        return [row[0] for row in self.rows]

    def only_value(self) -> Any:
        (value,) = self.first_column()
        return value


class ResultStream(NamedTuple):
    """`batches` gives a run of rows at a time, as a list or an Arrow array for each column."""

    names: list[str]
    batches: Iterator[Sequence[Any]]
    flags: frozenset[str] = frozenset()
    """The columns that are declared as booleans, in an engine that stores those as 0 and 1."""


class WriteGuard(NamedTuple):
    """The statements that forbid writing, and that allow it again."""

    forbid: str
    allow: str


class Database:
    """An open connection, and a context manager that closes it."""

    version: str
    failures: tuple[type[BaseException], ...]
    """What the driver raises."""
    types: ClassVar[Mapping[Kind, str]] = {Kind.NUMBER: "DOUBLE PRECISION", Kind.BOOLEAN: "BOOLEAN", Kind.DATE: "DATE"}
    text_type: ClassVar[str] = "TEXT"
    placeholder: ClassVar[str] = "?"
    write_guard: ClassVar[WriteGuard | None] = None
    exact_readings: ClassVar[Mapping[str, str]] = {}
    """By the driver's type code, how to fetch a column that it would round, pad, format or move to another zone."""
    in_order: ClassVar[str] = "{}"
    """How to write a query inside another, so that it keeps its ORDER BY."""
    _connection: Any

    def __init__(self, address: Address) -> None:
        self.dialect = DIALECTS[address.dialect]
        self._address = address

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def holds(self, value: Value) -> bool:
        """Whether a column can hold this value."""
        return True

    @contextmanager
    def _reporting(self, doing: str = "") -> Iterator[None]:
        """Turns the driver's errors into a `DatabaseError` of one line, which starts with `doing`."""
        try:
            yield
        except self.failures as error:
            # The driver's own error is dropped, since a traceback would print it with whatever it holds.
            raise DatabaseError(doing + first_line(self._address.without_secrets(str(error)))) from None

    def _connecting(self) -> AbstractContextManager[None]:
        return self._reporting(f"cannot open the {self.dialect.name} database: ")

    def execute(self, statement: str) -> QueryResult:
        """The names and the rows of the result, if there is one."""
        with self._reporting():
            cursor = self._cursor()
            cursor.execute(statement)
            if not cursor.description:
                return QueryResult([], [])
            names = [column[_NAME] for column in cursor.description]
            return QueryResult(names, cursor.fetchall())

    def _cursor(self) -> Any:
        return self._connection.cursor()

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        if self.write_guard is None:
            yield
            return
        self.execute(self.write_guard.forbid)
        try:
            yield
        finally:
            with suppress(DatabaseError):
                self.execute(self.write_guard.allow)

    def query(self, statement: str) -> QueryResult:
        """As `execute`, but the statement cannot write."""
        with self._read_only():
            return self.execute(statement)

    def values(self, table: str, name: str) -> list[Any]:
        """What a column holds."""
        select = f"SELECT {self.dialect.quoted(name)} FROM {table}"
        return self.query(self._exact(select, self._description(select))).first_column()

    def _description(self, select: str) -> Sequence[Sequence[Any]]:
        with self._read_only(), self._reporting():
            cursor = self._cursor()
            cursor.execute(f"SELECT * FROM ({select}) AS result LIMIT 0")
            return cursor.description

    def _exact(self, select: str, description: Sequence[Sequence[Any]]) -> str:
        """The same query, with the `exact_readings` of its columns."""
        if not any(str(column[_TYPE_CODE]) in self.exact_readings for column in description):
            return select
        readings = []
        for column in description:
            name = self.dialect.quoted(column[_NAME])
            reading = self.exact_readings.get(str(column[_TYPE_CODE]), "{}")
            readings.append(f"{reading.format(name)} AS {name}")
        return f"SELECT {', '.join(readings)} FROM ({self.in_order.format(select)}) AS result"

    @contextmanager
    def stream(self, select: str) -> Iterator[ResultStream]:
        """The rows of a query, of which only one batch is in memory at a time. It cannot write."""
        description = self._description(select)
        flags = self._flags(select, description)
        with self._read_only(), self._reporting(), self._streaming_cursor() as cursor:
            batches = self._batches(cursor, self._exact(select, description))
            yield ResultStream([column[_NAME] for column in description], batches, flags)

    def _flags(self, select: str, description: Sequence[Sequence[Any]]) -> frozenset[str]:
        return frozenset()

    def _streaming_cursor(self) -> AbstractContextManager[Any]:
        return nullcontext(self._cursor())

    def _batches(self, cursor: Any, select: str) -> Iterator[Sequence[Any]]:
        cursor.execute(select)
        while rows := cursor.fetchmany(ROWS_PER_BATCH):
            yield list(zip(*rows, strict=True))

    @contextmanager
    def temporary(self, definition: str) -> Iterator[str]:
        """The name of a table that lasts as long as the block."""
        table = fresh_name()
        self.execute(f"CREATE TEMPORARY TABLE {table} {definition}")
        try:
            yield table
        finally:
            # If the connection is lost, the table has gone with it.
            with suppress(DatabaseError):
                self.execute(f"DROP TABLE {table}")

    @contextmanager
    def holding(self, kinds: Mapping[str, Kind], rows: ResultRows) -> Iterator[str]:
        """The name of a temporary table of these rows."""
        columns = (
            f"{self.dialect.quoted(name)} {self.types.get(kind, self.text_type)}" for name, kind in kinds.items()
        )
        with self.temporary(f"({', '.join(columns)})") as table:
            with self._reporting():
                self._insert(table, list(kinds.values()), rows)
            yield table

    def _insert(self, table: str, kinds: Sequence[Kind], rows: ResultRows) -> None:
        placeholders = ", ".join([self.placeholder] * len(kinds))
        self._cursor().executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)


def fresh_name() -> str:
    """A name that no table or column of the user's has."""
    return f"tree2rules_{os.urandom(8).hex()}"


def arrow_table(kinds: Sequence[Kind], rows: ResultRows) -> Any:
    """The rows as a pyarrow table, with a column of each kind."""
    import pyarrow as pa

    types = {Kind.NUMBER: pa.float64(), Kind.BOOLEAN: pa.bool_(), Kind.DATE: pa.date32()}
    columns = [pa.array([row[at] for row in rows], types.get(kind, pa.string())) for at, kind in enumerate(kinds)]
    return pa.table(columns, names=[f"c{at}" for at in range(len(kinds))])
