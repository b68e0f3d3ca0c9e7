"""The `learn` command."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tree2rules.api.keywords import refresh_keywords
from tree2rules.api.options import CompileKeywords, LearnKeywords, ShapeKeywords
from tree2rules.cli import flags, own_files
from tree2rules.cli.data import data_of, database_flags
from tree2rules.cli.keyword_flags import flags_for
from tree2rules.cli.terminal import emit_all, note, progress
from tree2rules.codegen.targets import TARGETS, target_for
from tree2rules.errors import Error
from tree2rules.files import refuse_overlap
from tree2rules.learners.options import ShapeOptions
from tree2rules.option_names import flag_name

if TYPE_CHECKING:
    from tree2rules.cli.summary import Result

_VIEWS = (".html", ".dot", ".mmd")
# Beside a table of data, a name such as out.csv would not suggest rules.
_TARGETS = [target for target in TARGETS.values() if target.name not in ("csv", "xlsx")]
_EXTENSIONS = (*(extension for target in _TARGETS for extension in target.extensions), *_VIEWS)


@click.command()
@click.argument("data", required=False)
@click.option("--target", metavar="COL", help="The column to decide. Default: the last.")
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help=f"Write a file; may be repeated. The extension picks the form: {' '.join(_EXTENSIONS)}",
)
@flags_for(LearnKeywords)
@flags.switch("--show-tree", "Draw the tree.")
@flags.switch("--show-gains", "Show each feature's entropy, gain, gain ratio and Gini.")
@flags.switch("--show-path", "Show alpha, leaves and error for each step of ccp pruning.")
@click.option("--cv", type=int, metavar="K", help="Estimate the accuracy by K-fold cross-validation.")
@flags.switch("--frontier", "Show cross-validated quality against size.")
@click.option("--test", metavar="FILE", help="Measure the rules on this table, as `evaluate` does.")
@database_flags
@flags_for(CompileKeywords, only=["dialect"])
@flags.FORCE
@flags.THREADS
def learn(data: str | None, target: str | None, outputs: tuple[str, ...], force: bool | None, **given: Any) -> None:
    """Learn rules from a table, or bring old ones up to date with --from.

    --table names the table of --db, and the one that a .sql output reads.
    """
    sql = flags.given({"dialect": given.pop("dialect"), "table": given["table"]})
    if given["db"] is None:
        given["table"] = None
    has_sql_flags = "dialect" in sql or ("table" in sql and given["db"] is None)
    source = data_of(data, given, required=True)
    if data is None:
        sql.setdefault("dialect", source.rows.address.dialect)
    shape = ShapeOptions(**{name: given.pop(name) for name in ShapeKeywords.__annotations__})
    shown = {name: given.pop(name) for name in ("show_tree", "show_gains", "show_path", "cv", "frontier", "test")}
    start, max_edits, lock = refresh_keywords(given)
    _check_outputs(
        outputs, [source.file, given["validation"], given["given"], shown["test"]], bool(force), has_sql_flags
    )
    tree_views = _tree_views(outputs, shown)
    if start is None:
        result = _learned(source.rows, target, shape, given, tree_views)
    else:
        from tree2rules.cli.refresh import refreshed

        refuse_overlap([path for path in outputs if _suffix(path) != ".rules"], [start])
        if misplaced := [*tree_views, *(flag_name(name) for name in ("cv", "frontier") if shown[name])]:
            raise Error(f"{misplaced[0]} is about learning afresh, so it cannot go with --from")
        result = refreshed(source.rows, target, shape, given, start, max_edits, lock)

    from tree2rules.cli.summary import views

    with progress("measuring") as advance:
        texts: dict[str | None, str] = {path: _rendered(path, result, sql, source.rows) for path in outputs}
        extras = "\n\n".join(views(result.job, result.rules, result.shape, given, advance, **shown))
    printed_rules = texts.pop("-", None)
    if not outputs and not shown["frontier"]:
        printed_rules = result.text
    if printed := _standard_output(extras, printed_rules):
        texts[None] = printed
    emit_all(texts)
    note(*result.summary)
    if written := [path for path in outputs if path != "-"]:
        note(f"wrote {', '.join(written)}")


def _learned(
    data: Any, target: str | None, shape: ShapeOptions, given: dict[str, Any], tree_views: list[str]
) -> Result:
    from tree2rules.api.job import LearningJob
    from tree2rules.cli.summary import Result, summary
    from tree2rules.tables.training import describe

    if tree_views and not shape.needs_a_tree:
        form = "a compact list is" if shape.risk is None else "risk rules are"
        raise Error(f"{form} not made from a tree, so {tree_views[0]} would show one that is not the model")
    with progress("reading"):
        job = LearningJob.of(data, target, given, monotone=shape.monotone or ())
    note(*job.notes, *describe(job.table))
    if tree_views and (shape.max_rules or shape.max_conditions):
        raise Error(f"a limit on size prunes the tree further, so {tree_views[0]} would show one that is not the model")
    if tree_views and shape.is_open:
        # Bands must not take the place of a tree that was asked to be shown.
        shape = replace(shape, simplify="exact")
    with progress("learning"):
        learned = job.learn(shape)
    rules = job.standalone(learned.rules)
    return Result(job, shape, rules, str(rules), list(summary(job, learned)))


def _standard_output(views: str, rule_text: str | None) -> str:
    """Before rules, the views are comments, so that what is printed is still a valid rule file."""
    if rule_text is None:
        return views
    if not views:
        return rule_text
    comments = "".join(f"# {line}".rstrip() + "\n" for line in views.split("\n"))
    return f"{comments}\n{rule_text}"


def _check_outputs(outputs: tuple[str, ...], inputs: list[str | None], force: bool, has_sql_flags: bool) -> None:
    refuse_overlap(outputs, inputs)
    suffixes = [_suffix(path) for path in outputs]
    if has_sql_flags and ".sql" not in suffixes:
        raise Error("--dialect and --table shape the SQL, so they need -o FILE.sql")
    for path, suffix in zip(outputs, suffixes, strict=True):
        if suffix not in _EXTENSIONS:
            raise Error(f"{path}: the extension picks the form, and must be one of {' '.join(_EXTENSIONS)}")
        own_files.require_replaceable(
            path, own_files.is_learned if suffix == ".rules" else own_files.is_generated, force
        )


def _tree_views(outputs: tuple[str, ...], shown: dict[str, Any]) -> list[str]:
    asked = [flag_name(name) for name in ("show_tree", "show_path") if shown[name]]
    return asked + [path for path in outputs if _suffix(path) in (".dot", ".mmd")]


def _suffix(path: str) -> str:
    return ".rules" if path == "-" else Path(path).suffix.lower()


def _rendered(path: str, result: Result, sql: dict[str, Any], data: Any) -> str:
    rules, job = result.rules, result.job
    match _suffix(path):
        case ".rules":
            return result.text
        case ".html":
            return job.report(rules, data)
        case ".dot":
            return job.grow().to_dot()
        case ".mmd":
            return job.grow().to_mermaid()
        case suffix:
            target: Any = target_for(f"rules{suffix}")
            options = sql if TARGETS[target].takes_sql_options else {}
            return rules.compile(target, name=flags.name_after(path, target), **options)
