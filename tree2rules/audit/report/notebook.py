"""Rules as a table in a notebook."""

from tree2rules.audit.report.rule_rows import rule_tables
from tree2rules.codegen.rendering import render
from tree2rules.model.rules import RuleSet
from tree2rules.printing.prose import counted
from tree2rules.printing.rules import conclusions_text

_MOST_SHOWN = 200


def notebook_view(rules: RuleSet) -> str:
    rows = [(table.decision.fact, row) for table in rule_tables(rules) for row in table.rows]
    shown = [(row, conclusions_text([(fact, row.outcome.value)], rules.added)) for fact, row in rows[:_MOST_SHOWN]]
    return render("report/notebook.html.j2", rules=rules, rows=shown, hidden=len(rows) - len(shown), counted=counted)
