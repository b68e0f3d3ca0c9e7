"""SQLite and DuckDB, which run in this process: in memory, or on a file of the user's."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar

from tree2rules.databases.address import Address
from tree2rules.databases.connection import (
    ROWS_PER_BATCH,
    Database,
    ResultRows,
    WriteGuard,
    arrow_table,
    fresh_name,
)
from tree2rules.errors import import_extra
from tree2rules.model.values import Kind, day_as_text


class Sqlite(Database):
    version = f"SQLite {sqlite3.sqlite_version}"
    failures = (sqlite3.Error, ValueError)
    types: ClassVar = {Kind.NUMBER: "REAL", Kind.BOOLEAN: "INTEGER"}
    write_guard = WriteGuard("PRAGMA query_only = ON", "PRAGMA query_only = OFF")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # Mode rw creates no file. Mode ro would leave the two side files of a write-ahead log behind.
        uri = f"{address.file.resolve().as_uri()}?mode=rw" if address.file else ":memory:"
        with self._connecting(), ExitStack() as on_failure:
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None)
            on_failure.callback(self._connection.close)
            self._connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            on_failure.pop_all()

    def _flags(self, select: str, description: Sequence[Sequence[Any]]) -> frozenset[str]:
        """Python's driver does not tell a column's declared type, but a view over the query does."""
        view = fresh_name()
        self.execute(f"CREATE TEMPORARY VIEW {view} AS {select}")
        columns = self.execute(f"SELECT name, type FROM pragma_table_info('{view}')").rows
        return frozenset(name for name, declared in columns if declared.upper().startswith("BOOL"))

    def _insert(self, table: str, kinds: Sequence[Kind], rows: ResultRows) -> None:
        plain = [list(map(day_as_text, row)) for row in rows]
        self._connection.execute("BEGIN")
        with self._connection:
            super()._insert(table, kinds, plain)


class DuckDb(Database):
    exact_readings: ClassVar = {
        "TIMESTAMP WITH TIME ZONE": "{} AT TIME ZONE 'UTC'",
        "TIMESTAMPTZ_NS": "CAST({} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'",
    }

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        duckdb = import_extra("duckdb", "duckdb")
        self.version = f"DuckDB {duckdb.__version__}"
        # An error in the middle of a result comes through Arrow, as an OSError.
        self.failures = (duckdb.Error, OSError)
        file = str(address.file.resolve()) if address.file else ":memory:"
        with self._connecting():
            # With more threads, two queries on a large table give its rows in different orders.
            config = {"threads": 1, "autoinstall_known_extensions": False}
            self._connection = duckdb.connect(file, read_only=address.file is not None, config=config)
            self._connection.execute("SET enable_progress_bar = false")

    def _cursor(self) -> Any:
        """A cursor would be another connection, with other temporary tables."""
        return self._connection

    def _batches(self, cursor: Any, select: str) -> Iterator[Sequence[Any]]:
        return (batch.columns for batch in cursor.sql(select).to_arrow_reader(ROWS_PER_BATCH))

    def _insert(self, table: str, kinds: Sequence[Kind], rows: ResultRows) -> None:
        self._connection.from_arrow(arrow_table(kinds, rows)).insert_into(table)
