"""The `import` command."""

from typing import Any

import click

from tree2rules.api.options import TableFileKeywords
from tree2rules.cli import flags, own_files
from tree2rules.cli.keyword_flags import flags_for
from tree2rules.cli.terminal import emit, note
from tree2rules.errors import Error
from tree2rules.option_names import flag_name


@click.command("import")
@click.argument("file")
@flags.OUTPUT
@flags.FORCE
@flags.listed("--only", "Of a DMN model, just these decisions and those that they need.", "NAMES")
@flags.listed("--results", "A table's columns of results. Default: those marked THEN, or else the last.")
@flags_for(TableFileKeywords)
def import_(file: str, output: str | None, force: bool | None, only: Any, **table_flags: Any) -> None:
    """Read a DMN model (.dmn or .xml), or a decision table in CSV or a workbook, as rules."""
    from tree2rules.api.importing import from_dmn, from_table
    from tree2rules.printing.literals import name_text
    from tree2rules.printing.prose import counted
    from tree2rules.tables.grid import listed

    flags.check_output(output, [file], "dsl")
    own_files.require_replaceable(output, own_files.is_derived, force)
    given = flags.given(table_flags)
    is_dmn = file.lower().endswith((".dmn", ".xml"))
    if is_dmn and given:
        raise Error(f"{flag_name(next(iter(given)))} is for a decision table, and {file} is a DMN model")
    if only and not is_dmn:
        raise Error(f"--only picks decisions of a DMN model, and {file} is read as a decision table")
    rules = from_dmn(file, only=only or ()) if is_dmn else from_table(file, **given)
    emit(own_files.as_written_to(output, str(rules)), output)
    inputs, facts = (listed(list(map(name_text, names))) or "nothing" for names in (rules.inputs, rules.facts))
    note(f"{counted(len(rules), 'rule')}, from {inputs} to {facts}")
    if output not in (None, "-"):
        note(f"wrote {output}; to find its gaps and overlaps, run: tree2rules check {output}")
