"""Where a command's rows come from: a file, or a table or a query of a database."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from tree2rules.cli import flags

_OPTIONS = (
    click.option("--db", metavar="URL", help="In place of DATA: postgres://, mysql://, sqlite:/// or duckdb:///."),
    click.option("--table", metavar="T", help="The table of --db to read: name or schema.name."),
    click.option("--query", metavar="SQL", help="A SELECT to read from --db, in place of --table."),
)
_FOR_FILES = ("sheet", "encoding", "separator", "header", "header_row", "names", "decimal")


def database_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Data(NamedTuple):
    """`rows` is what the API takes as data, if anything was given. `file` is one that no output may replace."""

    rows: Any
    file: str | None


def data_of(path: str | None, given: dict[str, Any], required: bool = False) -> Data:
    """This takes the database's flags out of those that were `given`."""
    db, table, query = (given.pop(name) for name in ("db", "table", "query"))
    if db is None:
        if table is not None or query is not None:
            raise click.UsageError(f"{'--query' if table is None else '--table'} reads a database, so it needs --db")
        if path is None and required:
            raise click.UsageError("give the data: a file, or --db with --table or --query")
        if path is not None and "://" in path:
            # The message for a file that is not there would repeat a password.
            raise click.UsageError("DATA is a file; a database's URL goes after --db")
        return Data(path, path)
    if path is not None:
        raise click.UsageError("give a file of data or --db, not both")
    if (table is None) == (query is None):
        raise click.UsageError("--db needs either --table or --query")
    for name in _FOR_FILES:
        if given.get(name) is not None:
            raise click.UsageError(f"--{name.replace('_', '-')} says how to read a file, so it cannot go with --db")

    from tree2rules.databases.address import parse_address
    from tree2rules.databases.reading import DatabaseRows

    address = parse_address(db, None)
    return Data(DatabaseRows(address, table, query), None if address.file is None else str(address.file))


def rules_and_data(files: Sequence[str], given: dict[str, Any], required: bool = False) -> tuple[Sequence[str], Data]:
    rule_files, path = flags.rules_and_data(files, required and given["db"] is None)
    return rule_files, data_of(path, given, required)
