"""Rules as a decision table, with a row for each rule and a column for each fact. `import` reads it back."""

import csv
import io
import re
from collections import Counter
from datetime import datetime
from itertools import batched

from tree2rules.codegen.dsl import to_dsl
from tree2rules.codegen.options import CompileOptions
from tree2rules.errors import Error, import_extra
from tree2rules.model.expressions import Expression, Formula
from tree2rules.model.rules import FALLBACK_NAME, Condition, Rule, RuleSet, Shares
from tree2rules.printing import table_cells as cells
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.rules import box_text, premise_text, shares_text
from tree2rules.printing.spreadsheet import as_text
from tree2rules.seal import UNSEALED, sealed_archive
from tree2rules.transform.plans import Plans

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|&~$]|<(?![ =])")
_LONGEST_EXCEL_CELL, _MOST_EXCEL_COLUMNS = 32_767, 16_384
_WIDEST_COLUMN = 40


class _Table:
    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        texts = {text for named in rules.named_texts.values() for text in named}
        texts.update(value for step in rules.decisions.values() for value in step.values if isinstance(value, str))
        self._twins = {folded for folded, n in Counter(map(cells.twin_key, texts)).items() if n > 1}
        self._names = {
            (id(found.rule), fact): found.name for fact, step in rules.decisions.items() for found in step.outcomes
        }
        self._concluded = list(dict.fromkeys(fact for rule in rules.rules for fact, _ in rule.conclusions))
        rows = list(map(self._row, self._in_order())) or [{cells.RULE: "(none)"}]
        tested = dict.fromkeys(cells.name_cell(c.fact) for rule in rules.rules for c in rule.conditions())
        results = map(self._heading, self._concluded)
        headings = [cells.RULE, *tested, cells.ALSO_WHEN, *results, cells.SEEN, cells.PROBABILITY, cells.BECAUSE]
        used = {heading for row in rows for heading, cell in row.items() if cell}
        self.header = [heading for heading in headings if heading in used]
        self.rows = [[row.get(heading, "") for heading in self.header] for row in rows]
        self.declarations = [line for line in to_dsl(rules, with_rules=False).split("\n") if line]

    def _in_order(self) -> list[Rule]:
        """An OTHERWISE may be written anywhere, but a reader of a table takes the first row that matches."""
        ended: set[str] = set()
        for rule in self._rules.rules:
            if any(fact in ended for fact, _ in rule.conclusions):
                return self._rules.in_order_tried()
            ended.update(fact for fact, _ in rule.conclusions if rule.is_fallback)
        return list(self._rules.rules)

    def _heading(self, fact: str) -> str:
        return f"{'ADD' if fact in self._rules.added else 'THEN'} {cells.name_cell(fact)}"

    def _row(self, rule: Rule) -> dict[str, str]:
        row = {cells.RULE: self._name(rule), **self._tests(rule)}
        row |= {self._heading(fact): self._conclusion(value) for fact, value in rule.conclusions}
        row |= {cells.SEEN: self._shares(rule, rule.seen), cells.PROBABILITY: self._shares(rule, rule.probability)}
        because = rule.because or ""
        is_plain = because.isprintable() and because == " ".join(because.split()) and because[:1] not in "\"'"
        return row | {cells.BECAUSE: because if is_plain or not because else value_text(because)}

    def _name(self, rule: Rule) -> str:
        if rule.is_fallback:
            return FALLBACK_NAME
        if rule.name is not None:
            return cells.name_cell(rule.name)
        position = self._names[id(rule), rule.conclusions[0][0]]
        return position if position.isdecimal() else ""

    def _tests(self, rule: Rule) -> dict[str, str]:
        kinds = self._rules.kinds
        if len(rule.boxes) > 1:
            return {cells.ALSO_WHEN: premise_text(rule.boxes, kinds)}
        tests: dict[str, str] = {}
        others: list[Condition] = []
        for condition in rule.boxes[0]:
            heading = cells.name_cell(condition.fact)
            cell = cells.condition_cell(condition.values, kinds[condition.fact], self._twins)
            if cell and heading not in tests:
                tests[heading] = cell
            else:
                others.append(condition)
        return tests | {cells.ALSO_WHEN: box_text(tuple(others), kinds)}

    def _conclusion(self, value: Expression) -> str:
        return f"({expression_text(value)})" if isinstance(value, Formula) else cells.value_cell(value, self._twins)

    def _shares(self, rule: Rule, shares: Shares | None) -> str:
        """They describe the rule's first conclusion, which is named if that is not the one furthest left."""
        if shares is None:
            return ""
        facts = [fact for fact, _ in rule.conclusions]
        is_leftmost = facts[0] == min(facts, key=self._concluded.index)
        return shares_text(shares) if is_leftmost else f"{name_text(facts[0])} {shares_text(shares)}"

    def with_notes(self) -> list[str]:
        return [*(f"# {note}" for note in cells.HOW_TO_READ), *self.declarations]


def write_csv(plans: Plans, options: CompileOptions) -> str:
    """CSV has no second sheet, so the declarations stand in the first cell of one more column."""
    table = _Table(plans.rules)
    first, *others = table.rows
    declarations = "\n".join([*table.with_notes(), f"# {UNSEALED}"])
    lines = [[*table.header, cells.DECLARATIONS], [*first, declarations], *([*row, ""] for row in others)]
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, line) for line in lines)
    return text.getvalue()


def write_markdown(plans: Plans, options: CompileOptions) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)

    def line(row: list[str]) -> str:
        return "| " + " | ".join(map(escaped, row)) + " |"

    table = _Table(plans.rules)
    grid = [line(table.header), "|" + "---|" * len(table.header), *map(line, table.rows)]
    bullets = [f"- {escaped(note)}" for note in cells.HOW_TO_READ]
    code = [f"    {declaration}" for declaration in table.declarations]
    return "\n".join([*grid, "", *bullets, "", "Declarations:", "", *code, "", f"<!-- {UNSEALED} -->", ""])


def write_xlsx(plans: Plans, options: CompileOptions) -> bytes:
    """Every cell is stored as text, so that a spreadsheet neither runs it nor takes `1-5` for a date."""
    table = _Table(plans.rules)
    rows = [table.header, *table.rows]
    if len(table.header) > _MOST_EXCEL_COLUMNS or any(len(cell) > _LONGEST_EXCEL_CELL for row in rows for cell in row):
        limits = f"{_MOST_EXCEL_COLUMNS:,} columns, and {_LONGEST_EXCEL_CELL:,} characters in a cell"
        raise Error(f"a workbook holds {limits}, and these rules need more; write CSV")
    file = io.BytesIO()
    with import_extra("xlsxwriter", "excel").Workbook(file, {"in_memory": True}) as book:
        # The same rules give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        text = book.add_format({"num_format": "@"})
        heading = book.add_format({"num_format": "@", "bold": True, "bottom": 1, "bg_color": "#EEEEEE"})
        sheet = book.add_worksheet("Rules")
        sheet.freeze_panes(1, 1)
        for column, own in enumerate(zip(*rows, strict=True)):
            sheet.set_column(column, column, min(max(map(len, own)) + 2, _WIDEST_COLUMN), text)
            for row, cell in enumerate(own):
                if cell:
                    sheet.write_string(row, column, cell, text if row else heading)
        sheet = book.add_worksheet(cells.DECLARATIONS.capitalize())
        for row, line in enumerate(table.with_notes()):
            for column, part in enumerate(batched(line, _LONGEST_EXCEL_CELL // 2, strict=False)):
                sheet.write_string(row, column, "".join(part), text)
    return sealed_archive(file.getvalue())
