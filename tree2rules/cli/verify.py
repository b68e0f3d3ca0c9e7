"""The command that executes generated code and holds it against the rules."""

from typing import Any

import click

from tree2rules.api.options import VerifyKeywords
from tree2rules.cli import flags, own_files
from tree2rules.cli.keyword_flags import flags_for
from tree2rules.cli.terminal import emit_result, progress
from tree2rules.codegen.targets import TARGETS, target_for


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="RULES... [DATA]")
@click.option(
    "--to",
    "target",
    type=click.Choice([name for name, target in TARGETS.items() if target.runner is not None], case_sensitive=False),
    help="The target. Default: by the extension of --code, or sql with --db or --dialect.",
)
@flags_for(VerifyKeywords)
@flags.FORCE
@flags.JSON
def verify(files: tuple[str, ...], target: Any, force: bool | None, as_json: bool, **options: Any) -> bool:
    """Run the generated code on its real engine, and compare it with the rules row by row."""
    from tree2rules.api.rules import load

    rule_files, data = flags.rules_and_data(files)
    if target is None and options["code"]:
        target = target_for(options["code"])
    if target is None and (options["db"] or options["dialect"]):
        target = "sql"
    cases = options["write_cases"]
    if target is None and cases is None:
        raise click.UsageError("choose a target with --to")
    rules = load(*rule_files)
    flags.check_output(cases, [*files, options["code"]], None)
    own_files.require_replaceable(cases, own_files.holds_cases(rules.facts, rules.inputs), force)
    target = target or "python"
    with progress("verifying"):
        result = rules.verify(target, data, **options)
    emit_result(result, as_json)
    return not result.ok
