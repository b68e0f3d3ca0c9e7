"""Flags and arguments that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tree2rules.api.options import EvaluateKeywords, ReadKeywords
from tree2rules.cli.keyword_flags import Decorator, flags_for, split_names
from tree2rules.codegen.targets import TARGETS, target_for
from tree2rules.errors import Error
from tree2rules.files import refuse_overlap


def listed(flag: str, help: str, metavar: str = "COLS") -> Decorator:
    """A flag that takes a list with commas, and may be repeated."""
    return click.option(flag, multiple=True, callback=split_names, metavar=metavar, help=help)


def switch(flag: str, help: str) -> Decorator:
    return click.option(flag, is_flag=True, default=None, help=help)


def _cap_threads(context: click.Context, parameter: click.Parameter, count: int | None) -> None:
    if count is not None:
        import pyarrow

        from tree2rules.jit import set_threads

        set_threads(count)
        pyarrow.set_cpu_count(count)


RULE_FILES = click.argument("files", nargs=-1, required=True, metavar="RULES...")
OUTPUT = click.option("-o", "--output", metavar="FILE", help="Write here, whole or not at all.")
FORCE = switch("--force", "Replace the output file even if a person may have written or edited it.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
FACT = flags_for(EvaluateKeywords, only=["fact"])
THREADS = click.option("--threads", type=int, callback=_cap_threads, expose_value=False, help="Use at most this many.")
READING = flags_for(ReadKeywords)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def rules_and_data(files: Sequence[str], required: bool = False) -> tuple[Sequence[str], str | None]:
    """The last of several files is the data, unless it is a rule file."""
    if len(files) > 1 and not files[-1].lower().endswith(".rules"):
        if files.count("-") > 1:
            raise click.UsageError("only one file can come from standard input")
        return files[:-1], files[-1]
    if required:
        raise click.UsageError("give the rule files, then the data")
    return files, None


def check_output(output: str | None, inputs: Sequence[str | None], target: str | None) -> None:
    """Refuse to write over an input, or to write one form into a file whose extension names another."""
    if output is None:
        return
    refuse_overlap([output], inputs)
    named = target_for(output)
    if target is not None and named not in (None, target):
        raise Error(f"{output} is named as a {'rule' if named == 'dsl' else named} file, and this is {target}")


def name_after(output: str | None, target: str) -> str | None:
    """Java's class must be named as its file is, and the other targets that take a name follow suit where they can."""
    from tree2rules.codegen.typed.names import is_usable

    stem = Path(output or "").stem
    is_named = output not in (None, "-") and TARGETS[target].takes_name
    return stem if is_named and (target == "java" or is_usable(stem)) else None
