"""A decision table's file to rules.

In a table of ours, each column of results is a decision of its own. In any other, a row that wins gives all of them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tree2rules.dsl.literals import name_of
from tree2rules.dsl.problems import SourceFile
from tree2rules.dsl.syntax import parse_statements
from tree2rules.errors import Error, PlacedError
from tree2rules.files import PathText
from tree2rules.interop.decision_tables.cells import QUOTED, Cell, read_cell
from tree2rules.interop.decision_tables.layout import RESULTS, Column, Role, find_layout
from tree2rules.interop.decision_tables.literals import read_literals
from tree2rules.interop.decision_tables.sheet import Sheet, read_sheet
from tree2rules.interop.importing.hit_policies import Policy, Result, Row, TableWriter, Term
from tree2rules.interop.importing.premises import Premise, all_of, written
from tree2rules.interop.importing.rule_text import Refusal, RuleText
from tree2rules.model.expressions import UNNAMED
from tree2rules.model.rules import FALLBACK_NAME, Condition, RuleSet
from tree2rules.model.values import Kind, Value, kind_of
from tree2rules.option_names import option
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.rules import condition_text
from tree2rules.printing.table_cells import HOW_TO_READ
from tree2rules.seal import is_seal
from tree2rules.tables.formats.sheets.markup import cell_name
from tree2rules.tables.grid import Notation, listed, quoted
from tree2rules.tables.options import ReadOptions

_NO_RESULT = ("", "-", "–", "—", "null")
_SHARES = re.compile(r"(`(?:[^`]|``)*`|[^{`]*?) *(\{.*\})")


def read_table(path: PathText, results: Sequence[str], options: ReadOptions) -> tuple[RuleSet, list[str]]:
    """The rules, and notes on how the file was read."""
    sheet = read_sheet(path, options)
    notes = []
    if sheet.others and options.sheet is None:
        notes.append(f"read {sheet.origin}; {option('sheet')} picks {listed(list(map(repr, sheet.others)))}")
    return _TableTranslator(sheet, results, options).rules(), notes


def _statement(text: str) -> object:
    """Rule text from a cell must be all that its statement says, and must not start another."""
    try:
        statements = parse_statements(SourceFile("", text))
    except PlacedError as error:
        raise Refusal(error.causes[0][1]) from None
    if len(statements) != 1:
        raise Refusal("the cell holds more than one expression")
    return statements[0]


def _expression(cell: str) -> str:
    text = f"({' '.join(cell.splitlines())})"
    _statement(f"LET x = {text}")
    return text


def _name(cell: str) -> str:
    if re.fullmatch("`(?:[^`]|``)+`", cell):
        return name_of(_statement(f"LET {cell} = 1").conclusion.fact)  # type: ignore[attr-defined]
    return cell


def _is_computed(cell: str) -> bool:
    return cell.startswith("(") and cell.endswith(")")


class _TableTranslator:
    def __init__(self, sheet: Sheet, results: Sequence[str], options: ReadOptions) -> None:
        self._sheet, self._options = sheet, options
        self._layout = find_layout(sheet, options.header_row, results)
        self._text = RuleText(sheet.origin)
        self._declarations = self._find_declarations()
        self._premises: dict[int, list[Premise]] = {row: [] for row in self._layout.rows}

    def _filled(self, column: Column) -> Iterator[tuple[int, str]]:
        return ((row, cell) for row in self._layout.rows if (cell := self._sheet.rows[row][column.at]))

    def _cells(self, row: int, role: Role) -> list[str]:
        return [cell for column in self._layout.having(role) if (cell := self._sheet.rows[row][column.at])]

    def _find_declarations(self) -> str | None:
        columns = self._layout.having(Role.DECLARATIONS)
        if not columns:
            return self._sheet.declarations
        cells = [cell for _, cell in self._filled(columns[0])]
        if not cells:
            raise Error(f"{self._sheet.origin}: the column of declarations is empty; restore it, or remove its name")
        return "\n".join(cells)

    def rules(self) -> RuleSet:
        text = self._text
        with text.at("declarations"):
            lines = (self._declarations or "").replace("\r", "").split("\n")
            if own := [
                line for line in lines if line.removeprefix("# ") not in ("", *HOW_TO_READ) and not is_seal(line)
            ]:
                text.add("\n".join(own))
        for column in self._layout.having(Role.TEST):
            with text.at(f"column {quoted(column.heading)}"):
                self._read_tests(column)
        terms = []
        for column in self._layout.having(*RESULTS):
            with text.at(f"column {quoted(column.heading)}"):
                terms.append(self._read_results(column))
        rows = list(self._rows(terms)) if terms and not text.n_refused else []
        if rows and not text.n_refused:
            with text.at("its rules"):
                self._write(rows)
        rules = text.rules()
        return rules if self._declarations is not None else replace(rules, declared=True)

    def _at_cell(self, row: int, column: Column) -> str:
        return f"cell {cell_name((row, column.at))}"

    def _meanings(self, rows: Mapping[str, int]) -> dict[str, Value]:
        is_ours = self._declarations is not None
        return read_literals(rows, Notation(self._sheet.separator), self._options, is_ours)

    def _read_tests(self, column: Column) -> None:
        heading = column.heading
        fact = UNNAMED + _expression(heading[1:-1]) if _is_computed(heading) else _name(heading)
        cells: dict[int, Cell] = {}
        for row, text in self._filled(column):
            with self._text.at(self._at_cell(row, column)):
                if (cell := read_cell(text)) is not None:
                    cells[row] = cell
        meanings = self._meanings(
            {literal: row + 1 for row, cell in reversed(cells.items()) for literal in cell.literals()}
        )
        kind = next(map(kind_of, meanings.values()), Kind.ANY)
        ends = {
            (bound.operator, meanings[bound.literal]) for c in cells.values() for p in c.parts for bound in p.bounds
        }
        for row, cell in cells.items():
            with self._text.at(self._at_cell(row, column)):
                _refuse_shared_ends(cell, meanings, ends)
                self._premises[row].append(condition_text(Condition(fact, cell.values(meanings, kind)), {fact: kind}))

    def _read_results(self, column: Column) -> dict[int, Term]:
        cells = {row: cell for row, cell in self._filled(column) if cell.lower() not in _NO_RESULT}
        terms = {}
        for row, cell in cells.items():
            with self._text.at(self._at_cell(row, column)):
                if _is_computed(cell) and not re.search(r"[^\W\d]", cell) and self._declarations is None:
                    raise Refusal(
                        f"{cell} may be a negative amount; write it with a minus sign, or with no parentheses"
                    )
                if _is_computed(cell):
                    terms[row] = Term(_expression(cell[1:-1]), None)
                elif re.match("[<>≤≥=]", cell):
                    raise Refusal(f'{quoted(cell)} is no result; put text in "quotes", and a formula in parentheses')
        literals = {row: cell for row, cell in cells.items() if not _is_computed(cell)}
        meanings = self._meanings({cell: row + 1 for row, cell in reversed(literals.items())})
        return terms | {row: Term.of(meanings[cell]) for row, cell in literals.items()}

    def _rows(self, terms: list[dict[int, Term]]) -> Iterator[tuple[int, Row]]:
        for number, row in enumerate(self._layout.rows, 1):
            with self._text.at(f"row {row + 1}"):
                own = [column.get(row) for column in terms]
                if not any(own):
                    raise Refusal("the row has no result; give it one, or remove it")
                premise = all_of([*self._premises[row], *map(_expression, self._cells(row, Role.ALSO_WHEN))])
                label = next(iter(self._cells(row, Role.RULE)), str(number))
                label = label.rstrip(".") if label.rstrip(".").isdecimal() else _name(label)
                notes = [
                    self._meanings({c: row})[c] if re.fullmatch(QUOTED, c) and c[0] == '"' else c
                    for c in self._cells(row, Role.NOTE)
                ]
                yield row, Row(label, self._text.place, premise, own, "; ".join(map(str, notes)))

    def _write(self, rows: list[tuple[int, Row]]) -> None:
        columns = self._layout.having(*RESULTS)
        policy = self._layout.policy
        if policy is None and (self._declarations is not None or self._layout.having(Role.ADD)):
            self._refuse_early_fallbacks(rows, columns)
            for at, row in rows:
                with self._text.at(f"row {at + 1}", afresh=True):
                    self._text.add(self._rule(at, row, columns))
            return
        if policy in (None, Policy.FIRST):
            self._refuse_early_fallbacks(rows, None)
        results = [Result(_name(column.heading)) for column in columns]
        TableWriter(self._text, results[0].fact, results, [row for _, row in rows]).write(policy or Policy.FIRST)

    def _refuse_early_fallbacks(self, rows: list[tuple[int, Row]], columns: list[Column] | None) -> None:
        """Someone who puts the default first does not mean it to win. With `columns`, each is a decision of its own."""

        def decided(row: Row) -> set[int]:
            return (
                {0}
                if columns is None
                else {at for at, term in enumerate(row.terms) if term and columns[at].role is Role.THEN}
            )

        later: set[int] = set()
        for at, row in reversed(rows):
            if row.premise is True and decided(row) & later and not (columns and row.label == FALLBACK_NAME):
                with self._text.at(f"row {at + 1}", afresh=True):
                    raise Refusal("the row has no test, so it would hide the rows below it; move it to the end")
            later |= decided(row)

    def _rule(self, at: int, row: Row, columns: list[Column]) -> str:
        conclusions = {
            name_text(_name(column.heading)): f"{'+=' if column.role is Role.ADD else '='} {term.text}"
            for column, term in zip(columns, row.terms, strict=True)
            if term
        }
        clauses, described = [], ""
        for role in (Role.SEEN, Role.PROBABILITY):
            for cell in self._cells(at, role):
                found = _SHARES.fullmatch(cell)
                if found is None or (found[1] and found[1] not in conclusions):
                    raise Refusal(f'{quoted(cell)} is not written like {{"yes": 3, "no": 1}}')
                described = found[1]
                clauses.append(f"{role.name} {found[2]}")
        if row.because:
            clauses.append(f"BECAUSE {value_text(row.because)}")
        then = " AND ".join(f"{fact} {conclusions[fact]}" for fact in sorted(conclusions, key=described.__ne__))
        adds = any(conclusion.startswith("+") for conclusion in conclusions.values())
        name = "" if row.label.isdecimal() or row.label.lower() == FALLBACK_NAME else f"RULE {name_text(row.label)}: "
        start = "OTHERWISE" if row.premise is True and not adds else f"{name}IF {written(row.premise)} THEN"
        rule = " ".join([start, then, *clauses])
        if clauses:
            _statement(rule)
        return rule


def _refuse_shared_ends(cell: Cell, meanings: Mapping[str, Value], ends: set[tuple[str, Value]]) -> None:
    for part in cell.parts:
        if part.is_loose:
            low, high = part.bounds
            for bound, opposite in ((low, "<="), (high, ">=")):
                if low.literal != high.literal and (opposite, meanings[bound.literal]) in ends:
                    fix = f"write [{low.literal}..{high.literal}) or ({low.literal}..{high.literal}]"
                    raise Refusal(
                        f"{bound.literal} is also the end of another range, so it could belong to either; {fix}"
                    )
