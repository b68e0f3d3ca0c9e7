"""The commands that put rules to work: `compile` and `run`."""

from pathlib import Path
from typing import Any

import click

from tree2rules.api.options import CompileKeywords
from tree2rules.cli import flags, own_files
from tree2rules.cli.data import database_flags, rules_and_data
from tree2rules.cli.keyword_flags import flags_for
from tree2rules.cli.terminal import destination, emit, note, progress
from tree2rules.codegen.targets import TARGETS, target_for
from tree2rules.errors import Error

_NOT_CSV = (".parquet", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip")


@click.command("compile")
@flags.RULE_FILES
@click.option(
    "--to",
    "target",
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="The target; csv, xlsx and markdown give a decision table. Default: by the extension of -o.",
)
@flags.OUTPUT
@flags.FORCE
@flags_for(CompileKeywords)
def compile_(files: tuple[str, ...], target: Any, output: str | None, force: bool | None, **options: Any) -> None:
    """Turn rules into code."""
    from tree2rules.api.rules import load

    if target is None and output is not None:
        target = target_for(output)
    if target is None and options["template"] is None:
        raise click.UsageError("choose a target with --to, or give --template")
    flags.check_output(output, [*files, options["template"]], None if options["template"] else target)
    rules = load(*files)
    if options["template"] is None:
        options["name"] = options["name"] or flags.name_after(output, target)
    if target == "xlsx" and output is None:
        raise click.UsageError("a workbook is not text, so it needs -o FILE.xlsx")
    text = rules.compile(target, **flags.given(options))
    is_own: own_files.IsOwn = own_files.is_generated
    if options["template"] is not None:
        is_own = own_files.is_rendered_from(options["template"], text)
    elif target == "dsl":
        is_own, text = own_files.is_derived, own_files.as_written_to(output, text)
    own_files.require_replaceable(output, is_own, force)
    emit(text, output)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RULES... DATA")
@flags.OUTPUT
@flags.FORCE
@flags.listed("--keep", "Columns to copy through, or all.")
@flags_for(CompileKeywords, only=["probabilities", "because"])
@click.option("--raw", is_flag=True, help="Write text as it is, even if a spreadsheet would run it as a formula.")
@database_flags
@flags.READING
@flags.THREADS
def run(
    files: tuple[str, ...],
    output: str | None,
    force: bool | None,
    keep: Any,
    probabilities: bool | None,
    because: bool | None,
    raw: bool,
    **reading: Any,
) -> None:
    """Decide every row of a table, and write CSV: each fact, FACT_rule and assumed."""
    from tree2rules.api.keywords import read_options
    from tree2rules.api.rules import load
    from tree2rules.cli.csv_text import CsvWriter
    from tree2rules.engine.assumptions import AssumptionTally
    from tree2rules.printing.result_names import result_columns
    from tree2rules.tables.binding import stream
    from tree2rules.tables.expected import Expected
    from tree2rules.tables.grid import listed

    rule_files, data = rules_and_data(files, reading, required=True)
    suffix = Path(output or "").suffix.lower()
    if suffix in _NOT_CSV:
        raise Error(f"run writes CSV, so {output} would not be what its name says; end it in .csv or .tsv")
    flags.check_output(output, [*rule_files, data.file], "csv")
    separator = "\t" if suffix == ".tsv" else ","
    rules, writer = load(*rule_files), CsvWriter(separator, raw)
    own_files.require_replaceable(output, own_files.holds_results(separator, rules.facts), force)
    extras = (bool(probabilities), bool(because))
    assumed = AssumptionTally(rules.model)
    notes: list[str] = []
    with destination(output) as file, progress("deciding") as advance:
        batches = stream(
            data.rows,
            rules.model.needed,
            keep="all" if keep == ("all",) else keep or (),
            options=read_options(reading),
            expected=Expected.by(rules.model),
            progress=advance,
        )
        for number, batch in enumerate(batches):
            if not number:
                own_files.require_replaceable(
                    output, own_files.holds_results(separator, rules.facts, batch.names), force
                )
                file.write(writer.header(result_columns(rules.model, batch.kept.column_names, *extras)))
            decided = rules.batch.decide(batch.columns, batch.rows)
            file.write(writer.lines(batch.kept, decided.results(*extras)))
            notes += batch.notes
            assumed.add(decided.assumed)
    note(*notes, *assumed.notes())
    if writer.guarded:
        names = listed([repr(name) for name in writer.guarded])
        note(f"{names}: put an apostrophe before text that a spreadsheet would run as a formula; --raw leaves it out")


COMMANDS = (compile_, run)
