"""Asking each question that the report answers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tree2rules.api.keywords import names_of, refuse_unknown
from tree2rules.api.options import EvaluateKeywords
from tree2rules.audit.check import check
from tree2rules.audit.evaluate import Evaluation, NoAnswers
from tree2rules.audit.findings import Findings
from tree2rules.audit.report.changes import Changes, changes
from tree2rules.audit.report.claims import claims
from tree2rules.audit.report.display import data_label
from tree2rules.audit.report.page import Review, page
from tree2rules.errors import Error
from tree2rules.option_names import option_name
from tree2rules.tables.options import ReadOptions

if TYPE_CHECKING:
    from tree2rules.api.rules import Rules


def report(rules: Rules, data: Any, since: Rules | None, options: Mapping[str, Any]) -> str:
    refuse_unknown(options, also=[*EvaluateKeywords.__annotations__, "monotone"])
    measuring = {name: value for name, value in options.items() if name != "monotone" and value is not None}
    if data is None and (of_a_table := [name for name in ("by", "weight", "target") if name in measuring]):
        raise Error(f"{option_name(of_a_table[0])} names a column, so it needs a table")
    if since is not None and isinstance(data, str) and data == "-":
        raise Error(f"{option_name('since')} reads the table twice, so it cannot come from standard input")
    evaluation = None
    try:
        evaluation = None if data is None else rules.evaluate(data, **measuring)
    except NoAnswers:
        # A swap set needs none.
        if since is None or measuring.keys() & {"by", "weight", "target"}:
            raise
    changed = None if since is None else _changes(since, rules, data, evaluation, measuring)
    return reviewed(rules, evaluation, data_label(data), changed, options.get("monotone"), options.get("fact"))


def _changes(old: Rules, new: Rules, data: Any, evaluation: Evaluation | None, options: Mapping[str, Any]) -> Changes:
    asked = {name: value for name, value in options.items() if name in names_of(ReadOptions)}
    if evaluation is not None and evaluation.sides and all(score.rows for score in evaluation.overall.classes):  # type: ignore[union-attr]
        asked |= {"target": evaluation.coverage.answers, "positive": evaluation.sides[0]}
    return changes(old.model, new.model, old.diff(new, data, **asked))


def reviewed(
    rules: Rules,
    evaluation: Evaluation | None,
    data: str,
    changed: Changes | None = None,
    monotone: Any = None,
    fact: str | None = None,
) -> str:
    """`rules` have line numbers, by which findings lead to them."""
    findings = Findings(tuple(check(rules.model, rules.solver.afresh())))
    verdicts = Findings(tuple(claims(rules.model, monotone, fact)))
    return page(rules.plans, Review(findings, verdicts, evaluation, changed, data))


def on_training_rows(evaluation: Evaluation) -> Evaluation:
    return replace(evaluation, coverage=replace(evaluation.coverage, is_training=True))
