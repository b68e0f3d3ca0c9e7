"""Putting the page together."""

from base64 import b64encode
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from tree2rules.audit.evaluate import Evaluation
from tree2rules.audit.findings import Findings
from tree2rules.audit.report import charts
from tree2rules.audit.report.changes import Changes
from tree2rules.audit.report.diagram import diagrams
from tree2rules.audit.report.display import amount, file_labels, parts_of
from tree2rules.audit.report.form import fields, form_code
from tree2rules.audit.report.rule_rows import RowFinder, RuleTable, rule_tables
from tree2rules.audit.report.summary import cautions, measured_figures
from tree2rules.audit.scores import WIDEST_MATRIX, Regression, figure, percent
from tree2rules.codegen.rendering import render
from tree2rules.model.digest import digest
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import plain_text
from tree2rules.printing.prose import counted
from tree2rules.printing.rules import output_text
from tree2rules.resources import resource_folder
from tree2rules.seal import sealed
from tree2rules.transform.plans import Plans

_MOST_NOTES = 100
_MARKS = {"dead": "never fires", "clash": "clashes", "half": "half fires"}
_HELPERS = {
    "amount": amount,
    "charts": charts,
    "counted": counted,
    "figure": figure,
    "formula": expression_text,
    "output_text": output_text,
    "percent": percent,
    "plain": plain_text,
    "widest_matrix": WIDEST_MATRIX,
}


class Review(NamedTuple):
    """All that is known about some rules. `data` names the table that they were measured or compared on."""

    findings: Findings
    claims: Findings
    evaluation: Evaluation | None = None
    changes: Changes | None = None
    data: str = ""


def page(plans: Plans, review: Review) -> str:
    rules, evaluation = plans.rules, review.evaluation
    folder = resource_folder("templates") / "report"
    code, steps = form_code(plans)
    script = code + (folder / "page.js").read_text(encoding="utf-8")
    tables = rule_tables(rules, evaluation)
    finder = RowFinder(tables)
    _mark(tables, finder, review)
    n_verdicts = len(review.findings.findings) - review.findings.count("note")
    html = render(
        "report/page.html.j2",
        **review._asdict(),
        **_HELPERS,
        rules=rules,
        digest=digest(rules),
        parts=parts_of(rules),
        files=file_labels(rules),
        cautions=list(cautions(rules, review.findings, review.claims, evaluation)),
        measured=[] if evaluation is None else list(measured_figures(rules, evaluation)),
        regression=evaluation is not None and isinstance(evaluation.overall, Regression),
        tables=tables,
        linked=finder.linked,
        n_findings_shown=n_verdicts + _MOST_NOTES,
        fields=fields(rules),
        steps=steps,
        diagrams=diagrams(plans),
        # Generated code escapes every < in users' text, so nothing in it can close the script element.
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        style=Markup((folder / "page.css").read_text(encoding="utf-8")),
    )
    return sealed(html)


def _mark(tables: list[RuleTable], finder: RowFinder, review: Review) -> None:
    for finding in review.findings.findings:
        for row in finder.own(finding) if finding.kind in _MARKS else ():
            row.marks.append(_MARKS[finding.kind])
    new_rules = set(map(id, review.changes.new_rules if review.changes else ()))
    for row in (row for table in tables for row in table.rows):
        if id(row.outcome.rule) in new_rules:
            row.marks.append("changed")
