"""Rules as a decision table: a row per box, and a column per fact."""

import csv
import io
import re

from tree2rules.errors import require_choice
from tree2rules.model.rules import RuleSet
from tree2rules.model.text import membership_text, shares_text, value_text
from tree2rules.model.values import Value

FORMS = ("csv", "markdown")


def decision_table(rules: RuleSet, form: str) -> str:
    """The first row that matches wins, for each concluded fact."""
    require_choice("the form of a table", form, FORMS)
    tested = list(dict.fromkeys(condition.fact for rule in rules.rules for condition in rule.conditions()))
    rows: list[list[Value]] = [["rule", *tested, *(f"THEN {fact}" for fact in rules.decisions), "seen", "because"]]
    for fact, decision in rules.decisions.items():
        for outcome in decision.outcomes:
            results = [outcome.value if other == fact else "" for other in rules.decisions]
            evidence = ["" if outcome.seen is None else shares_text(outcome.seen), outcome.rule.because or ""]
            for box in outcome.rule.boxes:
                tests: dict[str, list[str]] = {}
                for c in box:
                    tests.setdefault(c.fact, []).append(membership_text("x", c.values, rules.kinds[c.fact]))
                rows.append(
                    [outcome.name, *(" AND ".join(tests.get(name, ())) for name in tested), *results, *evidence]
                )
    return _csv(rows) if form == "csv" else _markdown(rows)


def _csv(rows: list[list[Value]]) -> str:
    def cell(value: Value) -> str:
        if not isinstance(value, str):
            return value_text(value)
        # A spreadsheet would run text that starts like a formula.
        return f"'{value}" if re.match(r"[\t\r]|\s*[-=+@]", value) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue()


def _markdown(rows: list[list[Value]]) -> str:
    def cell(value: Value) -> str:
        text = value if isinstance(value, str) else value_text(value)
        return re.sub(r"[\\`*_\[\]|&~$]|<(?![ =])", r"\\\g<0>", " ".join(text.splitlines()))

    lines = ["| " + " | ".join(map(cell, row)) + " |\n" for row in rows]
    return "".join([lines[0], "|" + "---|" * len(rows[0]) + "\n", *lines[1:]])
