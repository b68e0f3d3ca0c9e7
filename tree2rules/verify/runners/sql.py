"""Executes SQL on a database."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, Self, cast

from jinja2 import TemplateError

from tree2rules.codegen.dbt import as_select
from tree2rules.codegen.dialects import DIALECTS
from tree2rules.codegen.options import CompileOptions, DialectName
from tree2rules.databases import Database, DatabaseError, connect, fresh_name
from tree2rules.databases.address import Address, parse_address
from tree2rules.errors import Error, first_line, require_choice
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Kind, Value
from tree2rules.option_names import option_name
from tree2rules.printing.result_names import ASSUMED, because_column, result_columns, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.verify.options import VerifyOptions
from tree2rules.verify.runners.runner import CodeFailed, Output, Record, Runner, as_day
from tree2rules.verify.runners.statement import dialect_in_header, read_statement

_FAR_FROM_OVERFLOW = 1e30


class SqlRunner(Runner):
    """`fact` is the one that a bare expression gives, if not the final one."""

    plan_details = ("rule", "value")

    def __init__(self, plans: Plans, code: str, database: Database, fact: str | None = None) -> None:
        super().__init__(plans, code)
        self.engine = database.version
        self.database = database
        self.reads_text = database.dialect.imports_text
        try:
            self._statement = read_statement(as_select(code), database.dialect)
        except TemplateError as error:
            raise CodeFailed(f"the dbt model cannot be rendered: {first_line(error)}") from None
        if self._statement.is_expression:
            self.facts = [self.rules.decision(fact).fact]
        identity = database.dialect.identity
        inputs = {identity(declared.name) for declared in self.rules.needed}
        names_read = {identity(name): name for name in self._statement.names}
        self.other_columns = [name for key, name in names_read.items() if key not in inputs]
        """What the code reads beside the inputs, such as a key that it keeps."""

    @classmethod
    def compile_options(cls, rules: RuleSet, options: VerifyOptions, deployed: str | None) -> CompileOptions:
        form = options.form or "select"
        probabilities = options.probabilities
        if probabilities is None:
            probabilities = form != "expression" and _has_probabilities(rules)
        return CompileOptions(
            style=options.style,
            dialect=cast(DialectName, _address(options, deployed or "").dialect),
            form=form,
            # Beside deployed code stands a SELECT, which gives every fact.
            fact=options.fact if deployed is None else None,
            probabilities=probabilities,
        )

    @classmethod
    @contextmanager
    def started(cls, plans: Plans, code: str, options: VerifyOptions) -> Iterator[Self]:
        with connect(_address(options, code)) as database:
            yield cls(plans, code, database, options.fact)

    def holds(self, value: Value) -> bool:
        return self.database.holds(value)

    def computes_with(self, record: Record) -> bool:
        if not (self.database.dialect.stops_at_overflow and self.rules.computes):
            return True
        numbers = (
            abs(value) for value in record.values() if isinstance(value, float) and value and math.isfinite(value)
        )
        return all(1 / _FAR_FROM_OVERFLOW < number < _FAR_FROM_OVERFLOW for number in numbers)

    def run(self, records: Sequence[Record]) -> list[Output]:
        row_number = fresh_name()
        inputs = {declared.name: declared.kind for declared in self.rules.needed}
        others = dict.fromkeys(self.other_columns, Kind.TEXT)
        blanks = [None] * len(others)
        rows = [
            [float(number), *(_stored(record[name], kind) for name, kind in inputs.items()), *blanks]
            for number, record in enumerate(records)
        ]
        try:
            with self.database.holding({row_number: Kind.NUMBER} | inputs | others, rows) as table:
                outputs = self.run_on(table, len(records))
                # Deployed code keeps no key of ours. Two scans of a private table agree, though not with the inserts.
                scanned_numbers = self.database.query(f"SELECT {row_number} FROM {table}").first_column()
        except DatabaseError as error:
            raise DatabaseError(f"cannot put the rows into a temporary table: {error}") from None
        order = sorted(range(len(scanned_numbers)), key=scanned_numbers.__getitem__)
        return [Output(output.column, [output.values[position] for position in order]) for output in outputs]

    def run_on(self, table: str, n_rows: int) -> list[Output]:
        """The results for a table, in the order that it is scanned."""
        try:
            names, rows = self.database.query(self._statement.on(table))
        except DatabaseError as error:
            raise CodeFailed(f"the code does not run: {error}") from None
        if len(rows) != n_rows:
            raise CodeFailed(f"the code gives {len(rows):,} rows for {n_rows:,}")
        readers = _readers(self.rules)
        return [
            Output(name, [readers.get(name, _as_plain)(row[position]) for row in rows])
            for name, position in self._positions(names).items()
        ]

    def _positions(self, names: Sequence[str]) -> dict[str, int]:
        """Where each column of results stands. Probabilities and reasons are checked where the code gives them."""
        if self._statement.is_expression:
            (fact,) = self.facts
            return {fact: 0}
        given = {name: position for position, name in enumerate(names)}
        if absent := [name for name in result_columns(self.rules) if name not in given]:
            raise CodeFailed(f"the code gives no column {absent[0]!r}")
        has_because = any(
            because_column(fact) in given.keys() - self.rules.results.keys() for fact in self.rules.decisions
        )
        possible = result_columns(self.rules, (), _has_probabilities(self.rules), has_because)
        return {name: given[name] for name in possible if name in given}


def _address(options: VerifyOptions, code: str) -> Address:
    """The database, if the URL, the option and the code's header agree on its dialect."""
    in_header = dialect_in_header(code)
    dialect = options.dialect or in_header
    if dialect is not None:
        require_choice(option_name("dialect") if options.dialect else "dialect", dialect, DIALECTS)
    address = Address(dialect or "sqlite") if options.db is None else parse_address(options.db, dialect)
    if options.dialect not in (None, address.dialect):
        raise Error(f"{option_name('dialect')} is {options.dialect}, but the database is {address.dialect}")
    if in_header not in (None, address.dialect):
        raise Error(f"{options.code} was compiled for {in_header}, but the database is {address.dialect}")
    return address


def _has_probabilities(rules: RuleSet) -> bool:
    return any(decision.classes for decision in rules.decisions.values())


def _stored(value: Value | None, kind: Kind) -> Value | None:
    """A value as it goes into a column of this type."""
    return float(value) if kind is Kind.NUMBER and isinstance(value, int) else value


def _readers(rules: RuleSet) -> dict[str, Callable[[Any], Any]]:
    """For the columns whose type some engine lacks, what turns a driver's value into the one that it stands for."""
    readers: dict[str, Callable[[Any], Any]] = {}
    for fact, decision in rules.decisions.items():
        if decision.adds:
            readers |= dict.fromkeys((rule_column(fact), because_column(fact)), _as_list)
    for fact, step in rules.results.items():
        if step.kind is Kind.LIST:
            readers[fact] = _as_days if step.item_kind is Kind.DATE else _as_list
        else:
            readers[fact] = {Kind.BOOLEAN: _as_truth, Kind.DATE: as_day}.get(step.kind, _as_plain)
    return readers | {ASSUMED: _as_truth}


def _as_plain(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == int(value) else float(value)
    return value


def _as_truth(value: Any) -> Any:
    return bool(value) if type(value) is int and value in (0, 1) else value


def _as_list(value: Any) -> Any:
    try:
        # An engine may write a large float with all its digits, and no point.
        return json.loads(value, parse_int=float) if isinstance(value, str) else value
    except ValueError:
        return value


def _as_days(value: Any) -> Any:
    return as_day(_as_list(value))
