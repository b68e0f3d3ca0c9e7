"""The user's own table: its rows as records, and the columns that do not fit the rules."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from tree2rules.codegen.sql_facts import TYPE_NAMES
from tree2rules.codegen.sql_tables import table_name
from tree2rules.databases import Database, DatabaseError
from tree2rules.engine.reference import given_value
from tree2rules.errors import Error, did_you_mean
from tree2rules.model.declarations import Input
from tree2rules.model.values import Kind
from tree2rules.option_names import option_name
from tree2rules.printing.prose import counted
from tree2rules.verify.runners.runner import Record

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d([ T]|\Z)", re.ASCII)
_READ_ISO_TEXT = ("sqlite", "duckdb")
_LONGEST_EXAMPLE = 60
_TRUTHS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass
class UserTable:
    """`copy` names a temporary table with the columns' own types, in the order of `records`."""

    copy: str = ""
    records: list[Record] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    """A message for each input whose column is absent, or holds values of another type."""
    notes: list[str] = field(default_factory=list)


@contextmanager
def user_table(
    database: Database, table: str, inputs: Sequence[Input], others: Sequence[str], limit: int
) -> Iterator[UserTable]:
    """Up to `limit` rows of the table, with the columns of the inputs and the `others` that the code reads.

    The code runs on a copy, since two scans of a live table need not give the same rows in the same order.
    """
    dialect = database.dialect
    source = table_name(table, dialect)
    wanted = [*(declared.name for declared in inputs), *others]
    with ExitStack() as stack:
        try:
            table_columns = database.query(f"SELECT * FROM {source} LIMIT 0").names
            identities = set(map(dialect.identity, table_columns))
            found = [name for name in wanted if dialect.identity(name) in identities]
            selected = ", ".join(map(dialect.quoted, found)) if found else "1 AS one"
            copy = stack.enter_context(database.temporary(f"AS SELECT {selected} FROM {source} LIMIT {limit}"))
            rows = UserTable(copy)
            spare = [name for name in table_columns if name not in wanted]
            absent = [declared.name for declared in inputs if declared.name not in found]
            rows.misfits += [f"{table} has no column {name!r}{did_you_mean(name, spare)}" for name in absent]
            _read(rows, database, table, [declared for declared in inputs if declared.name in found])
            if len(rows.records) == limit and database.query(f"SELECT 1 FROM {source} LIMIT 1 OFFSET {limit}").rows:
                how_many = counted(limit, "row")
                rows.notes.append(f"only {how_many} of {table} were read; {option_name('limit')} raises that")
        except DatabaseError as error:
            raise Error(f"cannot read the table {table}: {error}") from None
        yield rows


def _read(rows: UserTable, database: Database, table: str, inputs: Sequence[Input]) -> None:
    """Fill in the records from the copy, with what is wrong or doubtful in each column."""
    n_rows = database.query(f"SELECT count(*) FROM {rows.copy}").only_value()
    rows.records = [{} for _ in range(n_rows)]
    for declared in inputs:
        wrong = []
        for record, cell in zip(rows.records, database.values(rows.copy, declared.name), strict=True):
            try:
                record[declared.name] = given_value(declared, _meant(cell, declared.kind, database.dialect.name))
            except Error:
                wrong.append(cell)
        place = f"column {declared.name!r} of {table}"
        if wrong:
            found = f"{counted(len(wrong), 'value')} of another type, such as {wrong[0]!r:.{_LONGEST_EXAMPLE}}"
            rows.misfits.append(f"{place} must hold {TYPE_NAMES[declared.kind]}, but has {found}")
        else:
            rows.notes += [f"{place} has {doubt}" for doubt in _doubts(declared, rows.records)]


def _meant(cell: Any, kind: Kind, dialect: str) -> Any:
    """What a cell stands for in an engine that lacks the type: MySQL has no booleans, and SQLite may hold only text."""
    if kind is Kind.ANY:
        is_nan = cell != cell
        return None if cell is None or cell == "" or is_nan else "present"
    if kind is Kind.BOOLEAN and dialect == "mysql":
        return bool(cell) if isinstance(cell, int) and cell in (0, 1) else cell
    if kind is Kind.DATE and dialect in _READ_ISO_TEXT and isinstance(cell, str) and _ISO_DAY.match(cell):
        with suppress(ValueError):
            return date.fromisoformat(cell[: len("2024-03-01")])
    if dialect != "sqlite" or not isinstance(cell, str | int | float):
        return cell
    if kind is Kind.BOOLEAN:
        return _TRUTHS.get(str(cell).lower(), cell)
    if kind is Kind.NUMBER and isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return float(cell)
    return cell


def _doubts(declared: Input, records: Sequence[Record]) -> Iterator[str]:
    """Values that the rules accept, though the table's owner may not expect how they are treated."""
    values = [record[declared.name] for record in records]
    known = declared.known
    if unknown := [value for value in values if value is not None and value not in known]:
        yield f"{counted(len(unknown), 'value')} outside the input's set, such as {unknown[0]!r:.{_LONGEST_EXAMPLE}}"
    if declared.required and (n_missing := values.count(None)):
        yield f"{counted(n_missing, 'missing value')}, and without this REQUIRED input there is no decision"
