"""The commands for reviewers. Each returns True if it found something, which is exit 1."""

from pathlib import Path
from typing import Any

import click

from tree2rules.api.options import EvaluateKeywords, ReportKeywords
from tree2rules.cli import flags, own_files
from tree2rules.cli.data import data_of, database_flags, rules_and_data
from tree2rules.cli.keyword_flags import directions, flags_for
from tree2rules.cli.terminal import destination, emit, emit_result, note

_BUDGET = click.option("--budget", type=float, default=1.0, metavar="X", help="Allow X times the usual search steps.")


@click.command()
@flags.RULE_FILES
@click.option(
    "--assert", "claims", multiple=True, metavar="RULE", help="A rule, or a file of rules, to prove or refute."
)
@flags.listed("--monotone", "Prove that the fact only goes up, or down, as an input rises.", "INPUT=up|down")
@click.option("--fact", metavar="NAME", help="The fact that --monotone is about, if not the final one.")
@click.option(
    "--all-notes", is_flag=True, help="Also note overlaps, and all that could go without changing a decision."
)
@_BUDGET
@flags.JSON
def check(
    files: tuple[str, ...], claims: tuple[str, ...], monotone: tuple[str, ...] | None, as_json: bool, **options: Any
) -> bool:
    """Find gaps, rules that cannot fire as they are written, and claims that do not hold, each with an example."""
    from tree2rules.api.rules import load

    # A claim has a sign or a space, and the name of a file rarely does.
    texts = [claim if _is_claim(claim) else Path(claim) for claim in claims]
    findings = load(*files).check(texts, monotone=directions(monotone), **options)
    emit_result(findings, as_json)
    return not findings.ok


def _is_claim(text: str) -> bool:
    return any(sign in text for sign in "=<>") or (" " in text and not Path(text).suffix)


@click.command()
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@click.option("--fact", metavar="NAME", help="Compare just this fact, so that others may be renamed or changed.")
@click.option("--target", metavar="COL", help="Give the rate of this outcome in each cell of the swap set.")
@click.option("--positive", metavar="VALUE", help="The outcome to count. Default: true, 1 or yes, or else the rarer.")
@click.option("--value", metavar="COL", help="Sum this column in each cell of the swap set.")
@click.option(
    "--rows", "rows_file", metavar="FILE", help="Write the rows that change as CSV, with FACT_old and FACT_new."
)
@flags.FORCE
@_BUDGET
@database_flags
@flags.READING
@flags.JSON
def diff(
    old: str, new: str, data: str | None, rows_file: str | None, force: bool | None, as_json: bool, **options: Any
) -> bool:
    """Compare what two rule files decide. With data, give the swap set: old against new decisions."""
    from tree2rules.api.rules import load

    rows, data_file = data_of(data, options)
    if rows_file is not None:
        if rows is None:
            raise click.UsageError("--rows writes the rows that change, so it needs DATA")
        flags.check_output(rows_file, [old, new, data_file], "csv")
        own_files.require_replaceable(rows_file, own_files.holds_changed_rows, force)
    difference = load(old).diff(load(new), rows, keep=() if rows_file is None else "all", **options)
    if rows_file is not None and difference.changed is not None:
        _write_changed_rows(difference.changed, rows_file)
    emit_result(difference, as_json)
    return not difference.equivalent


def _write_changed_rows(changed: Any, path: str) -> None:
    from tree2rules.cli.csv_text import CsvWriter

    writer = CsvWriter(",", raw=False)
    with destination(path) as file:
        file.write(writer.header([*changed.kept.column_names, *changed.results]))
        if changed.results:
            file.write(writer.lines(changed.kept, changed.results))


@click.command()
@flags.RULE_FILES
@flags.OUTPUT
@flags.FORCE
@click.option("--alone", is_flag=True, help="Shorten further, since the rules are never loaded with another file.")
@click.option("--drop-probabilities", is_flag=True, help="Shorten further, by giving up each PROBABILITY.")
def simplify(
    files: tuple[str, ...], output: str | None, force: bool | None, alone: bool, drop_probabilities: bool
) -> None:
    """Shorten rules without changing any decision."""
    from tree2rules.api.rules import load
    from tree2rules.printing.prose import counted

    flags.check_output(output, files, "dsl")
    own_files.require_replaceable(output, own_files.is_derived, force)
    before = load(*files)
    after = before.simplify(alone=alone, drop_probabilities=drop_probabilities)
    emit(own_files.as_written_to(output, str(after)), output)
    sizes = (
        f"{counted(len(rules), 'rule')} with {counted(rules.n_conditions, 'condition')}" for rules in (before, after)
    )
    note("from {} to {}".format(*sizes))
    if any(decision.classes for decision in after.model.decisions.values()):
        note("rules with different probabilities stay apart; --drop-probabilities lets them merge")


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RULES... DATA")
@database_flags
@flags_for(EvaluateKeywords)
@flags.JSON
def evaluate(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure the rules on a table that has the answers, overall and rule by rule."""
    from tree2rules.api.rules import load

    rule_files, data = rules_and_data(files, options, required=True)
    emit_result(load(*rule_files).evaluate(data.rows, **options), as_json)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RULES... [DATA]")
@flags.OUTPUT
@flags.FORCE
@database_flags
@click.option("--since", multiple=True, metavar="OLD.rules", help="Add what has changed, and a line to sign for that.")
@flags_for(ReportKeywords)
def report(
    files: tuple[str, ...], output: str | None, force: bool | None, since: tuple[str, ...], **options: Any
) -> None:
    """Write one offline HTML page for a reviewer to sign off."""
    from tree2rules.api.rules import load

    rule_files, data = rules_and_data(files, options)
    flags.check_output(output, [*rule_files, *since, data.file], "HTML")
    own_files.require_replaceable(output, own_files.is_generated, force)
    emit(load(*rule_files).report(data.rows, since=since or None, **options), output)


COMMANDS = (check, diff, simplify, evaluate, report)
