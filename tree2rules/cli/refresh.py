"""`learn --from`, and what it says about its edits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tree2rules.api.refreshing import RefreshedRules, RefreshJob, Standards
from tree2rules.cli.summary import Result
from tree2rules.cli.terminal import note, progress
from tree2rules.learners.options import ShapeOptions
from tree2rules.printing.prose import aligned, counted

_NAMES = ("old rules", "refreshed", "learned afresh")


def refreshed(
    data: Any,
    target: str | None,
    shape: ShapeOptions,
    given: dict[str, Any],
    start: str,
    max_edits: int | None,
    lock: Any,
) -> Result:
    with progress("reading"):
        refresh = RefreshJob(data, target, start, given)
    note(*refresh.notes)
    with progress("refreshing"):
        rules = refresh.refreshed(shape, max_edits, lock)
        standards = refresh.standards(rules, shape)
    text = str(rules)
    if Path(start).is_file() and b"\r\n" in Path(start).read_bytes():
        text = text.replace("\n", "\r\n")
    return Result(refresh.job, shape, rules, text, list(_summary(rules, len(refresh.rows), standards, max_edits)))


def _summary(rules: RefreshedRules, n_rows: int, standards: Standards, max_edits: int | None) -> Iterator[str]:
    if rules.edits:
        yield f"{counted(len(rules.edits), 'edit')}, on {counted(n_rows, 'row')}:"
    else:
        yield f"no edit {'is allowed' if max_edits == 0 else 'pays'}, on {counted(n_rows, 'row')}"
    yield from (f"{number}. {edit}" for number, edit in enumerate(rules.edits, 1))
    yield from (f"note: {remark}" for remark in rules.notes)
    form = ".1%" if "accuracy" in standards.figure else ".3f"
    lines = zip(_NAMES, standards.conditions, standards.scores, strict=False)
    yield aligned([("", "conditions", standards.figure), *((name, f"{n:,}", f"{x:{form}}") for name, n, x in lines)])
    if len(standards.scores) == len(_NAMES):
        yield f"(all three on {standards.rows:,} of the rows; learning afresh had only the others)"
