"""The commands that put rules to work: `compile` and `run`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from tree2rules.cli import flags
from tree2rules.cli.terminal import destination, emit, note, progress
from tree2rules.errors import Error

_TABLES = ("csv", "markdown")
_NOT_CSV = (".parquet", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".bz2", ".xz", ".zst", ".zip")

KEEP = flags.listed("--keep", "Columns to pass through, such as a key.")
PROBABILITIES = flags.switch("--probabilities", "Add a column for each class's probability.")


@click.command("compile")
@flags.RULE_FILES
@click.option(
    "--to",
    "target",
    type=click.Choice(["python", "sql", "dsl", "javascript", "clips", *_TABLES], case_sensitive=False),
    help="The target; csv and markdown give a decision table. Default: by the extension of -o.",
)
@flags.OUTPUT
@click.option("--style", type=click.Choice(["plan", "rules"]), help="The fast plan (default), or one branch per rule.")
@click.option("--template", metavar="FILE", help="Render your own Jinja2 template.")
@flags.DIALECT
@flags.TABLE
@click.option("--form", type=click.Choice(["select", "view", "expression"]), help="Of the SQL. Default: select.")
@click.option("--view", metavar="NAME", help="Write CREATE VIEW NAME. Default for --form view: TABLE_decisions.")
@flags.FACT
@KEEP
@PROBABILITIES
def compile_(files: tuple[str, ...], target: str | None, output: str | None, **options: Any) -> None:
    """Turn rules into code."""
    from tree2rules.api.rules import load

    target = target or {**flags.TARGETS, ".csv": "csv", ".md": "markdown"}.get(Path(output or "").suffix.lower())
    if target is None and options["template"] is None:
        raise click.UsageError("choose a target with --to, or give --template")
    flags.check_output(output, [*files, options["template"]], None if options["template"] else target)
    rules = load(*files)
    emit(rules.to_table(target) if target in _TABLES else rules.compile(target, **flags.given(options)), output)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RULES... DATA")
@flags.OUTPUT
@flags.listed("--keep", "Columns to copy through, or all.")
@PROBABILITIES
@flags.READING
@flags.THREADS
def run(files: tuple[str, ...], output: str | None, keep: Any, probabilities: bool | None, **reading: Any) -> None:
    """Decide every row of a table, and write CSV: each fact, FACT_rule and assumed."""
    from tree2rules.api.keywords import read_options
    from tree2rules.api.rules import load
    from tree2rules.engine.csv_text import header_line, lines
    from tree2rules.model.outputs import result_columns
    from tree2rules.model.prose import counted
    from tree2rules.tables.binding import stream

    rule_files, data = flags.rules_and_data(files, required=True)
    flags.check_output(output, files, "CSV")
    suffix = Path(output or "").suffix.lower()
    if suffix in _NOT_CSV:
        raise Error(f"run writes CSV, so {output} would not be what its name says; end it in .csv or .tsv")
    rules, separator = load(*rule_files), "\t" if suffix == ".tsv" else ","
    unknown: Counter[str] = Counter()
    filled: Counter[str] = Counter()
    notes: list[str] = []
    with destination(output) as file, progress("deciding") as advance:
        kept = "all" if keep == ("all",) else keep or ()
        batches = stream(data, rules.model.needed, keep=kept, options=read_options(reading), progress=advance)
        for number, batch in enumerate(batches):
            if not number:
                names = result_columns(rules.model, batch.kept.column_names, bool(probabilities))
                file.write(header_line(names, separator))
            results = rules.batch.results(batch.columns, batch.rows, bool(probabilities))
            file.write(lines(batch.kept, list(results.values()), separator))
            notes += batch.notes
            for name, (n_unknown, n_filled) in rules.batch.tally(batch.columns, batch.rows).items():
                unknown[name] += n_unknown
                filled[name] += n_filled
    note(*notes)
    for name in unknown:
        parts = [counted(unknown[name], "unknown value")] if unknown[name] else []
        parts += [f"{counted(filled[name], 'gap')} filled by its DEFAULT"] if filled[name] else []
        note(*([f"{name!r}: {', '.join(parts)}"] if parts else []))


COMMANDS = (compile_, run)
