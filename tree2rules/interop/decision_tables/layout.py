"""Finding a decision table's header, and what each of its columns is for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from tree2rules.errors import Error, did_you_mean
from tree2rules.interop.decision_tables.sheet import Sheet
from tree2rules.interop.importing.hit_policies import Policy
from tree2rules.option_names import option
from tree2rules.printing import table_cells as words
from tree2rules.tables.formats.sheets.markup import cell_name
from tree2rules.tables.grid import quoted


class Role(Enum):
    TEST = auto()
    THEN = auto()
    ADD = auto()
    RULE = auto()
    ALSO_WHEN = auto()
    SEEN = auto()
    PROBABILITY = auto()
    NOTE = auto()
    DECLARATIONS = auto()


RESULTS = (Role.THEN, Role.ADD)
_BY_HEADING = {words.ALSO_WHEN: Role.ALSO_WHEN, words.DECLARATIONS: Role.DECLARATIONS}
_BY_HEADING |= dict.fromkeys(words.NOTE_HEADINGS, Role.NOTE)
_SHARES = {words.SEEN: Role.SEEN, words.PROBABILITY: Role.PROBABILITY}
_BY_PREFIX = {"if": Role.TEST, "when": Role.TEST, "then": Role.THEN}
_BY_BAND = _BY_PREFIX | {f"{word}{s}": Role.TEST for word in ("and", "input", "condition") for s in ("", "s")}
_BY_BAND |= {f"{word}{s}": Role.THEN for word in ("output", "action", "result", "conclusion") for s in ("", "s")}
_BY_BAND |= dict.fromkeys(words.NOTE_HEADINGS, Role.NOTE)
_POLICIES = {policy.value: policy for policy in Policy}
_TOTAL = re.compile("(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_LOOKS_LIKE_A_TEST = re.compile(r"[-*]|[<>≤≥\[].*|[-\d .,%]+")


@dataclass(frozen=True, slots=True)
class Column:
    at: int
    heading: str
    """Without a word such as THEN before it."""
    role: Role | None


class Layout(NamedTuple):
    columns: list[Column]
    rows: list[int]
    policy: Policy | None
    """If the corner of the table shows one."""

    def having(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]


def find_layout(sheet: Sheet, header_row: int | None, results: Sequence[str]) -> Layout:
    cells = sheet.rows
    filled = [row for row, own in enumerate(cells) if any(own)]
    header = _header(sheet, filled) if header_row is None else header_row - 1
    if header not in filled[:-1]:
        raise Error(f"{sheet.origin} has no header with rules below it")
    above = [row for row in filled if row < header]
    band = _band(cells[above[-1]]) if above else {}
    rows = [row for row in filled if row > header and cells[row] != cells[header]]
    if rows and _TOTAL.fullmatch(next(filter(None, cells[rows[-1]]))):
        raise Error(
            f'{sheet.origin}, row {rows[-1] + 1}: this looks like a total; remove it, or put the word in "quotes"'
        )
    used = [at for at in range(len(cells[header])) if any(cells[row][at] for row in (header, *rows))]
    columns = [_column(at, [cells[row][at] for row in (header, *rows)], band.get(at)) for at in used]
    corner = columns[0].heading
    is_numbered = all(cells[row][used[0]].removesuffix(".").isdecimal() for row in rows)
    is_counted = is_numbered and [int(cells[row][used[0]].rstrip(".")) for row in rows] == [*range(1, len(rows) + 1)]
    policy = _POLICIES.get(corner) if is_counted else None
    if policy or corner.lower() in words.RULE_HEADINGS or (is_counted and corner.lower() in ("", "id")):
        columns[0] = replace(columns[0], role=Role.RULE)
    _check_headings(sheet, header, columns)
    return Layout(_with_results(sheet, columns, results), rows, policy)


def _header(sheet: Sheet, filled: list[int]) -> int | None:
    """The first row that is neither a title, which fills few cells, nor a band of IF and THEN."""
    width = max((sum(map(bool, sheet.rows[row])) for row in filled), default=0)
    for row in filled:
        cells = sheet.rows[row]
        n_filled = len(set(cells) - {""})
        is_title = n_filled * 2 <= width and sum(map(bool, cells)) < width
        if not is_title and not _band(cells):
            return row
    return None


def _band(cells: list[str]) -> dict[int, Role]:
    """The roles in a row such as `IF, , THEN`. Each holds up to the next."""
    marks = [cell.lower().rstrip(":") for cell in cells]
    roles = {_BY_BAND.get(mark) for mark in marks if mark}
    could_be_names = len(cells) == len(set(marks) - {"", *_BY_PREFIX})
    if None in roles or not {Role.TEST, Role.THEN} <= roles or could_be_names:
        return {}
    band: dict[int, Role] = {}
    for at, mark in enumerate(marks):
        if mark or band:
            band[at] = _BY_BAND[mark] if mark else band[at - 1]
    return band


def _column(at: int, cells: list[str], banded: Role | None) -> Column:
    heading = cells[0] if cells[0].endswith(("`", ")")) else " ".join(cells[0].split())
    first, _, rest = heading.partition(" ")
    if rest and (first == "ADD" or first.lower().rstrip(":") in _BY_PREFIX):
        return Column(at, rest, _BY_PREFIX.get(first.lower().rstrip(":"), Role.ADD))
    if heading.lower() in _SHARES and all(cell.endswith("}") for cell in cells[1:] if cell):
        return Column(at, heading, _SHARES[heading.lower()])
    return Column(at, heading, _BY_HEADING.get(heading.lower(), banded))


def _check_headings(sheet: Sheet, header: int, columns: list[Column]) -> None:
    fix = f"if the names are in another row, pass {option('header_row')}"
    named = Counter((column.heading, column.role in RESULTS) for column in columns)
    for column in columns:
        place = f"{sheet.origin}, cell {cell_name((header, column.at))}"
        if column.role is Role.RULE:
            continue
        if not column.heading:
            raise Error(f"{place}: the column has no name; {fix}")
        if _LOOKS_LIKE_A_TEST.fullmatch(column.heading):
            raise Error(f"{place}: {quoted(column.heading)} is no name for a column; {fix}")
        if named[column.heading, column.role in RESULTS] > 1:
            raise Error(f"{place}: two columns are named {quoted(column.heading)}; a range goes in one, as [1..5]")


def _with_results(sheet: Sheet, columns: list[Column], results: Sequence[str]) -> list[Column]:
    """Those that are named or marked, or else the last. Any other column with no role holds tests."""
    headings = {column.heading.casefold(): column for column in columns}
    for name in results:
        if name.casefold() not in headings:
            hint = did_you_mean(name, [column.heading for column in columns])
            raise Error(f"{sheet.origin} has no column {name!r}{hint}")
    chosen = [headings[name.casefold()] for name in results]
    undecided = [column for column in columns if column.role is None]
    marked = [column.at for column in columns if column.role in RESULTS]
    holds_rules = any(column.role not in (Role.RULE, Role.DECLARATIONS) for column in columns)
    if not chosen and not marked and holds_rules:
        if len(undecided) < 2:
            raise Error(f"{sheet.origin} needs a column of tests and a column of results")
        chosen = undecided[-1:]
    for column in undecided:
        if marked and column.at > marked[0] and column not in chosen:
            raise Error(f"{sheet.origin}: {quoted(column.heading)} follows a result; put IF or THEN before its name")
    return [
        replace(
            column, role=Role.THEN if column in chosen and column.role is not Role.ADD else column.role or Role.TEST
        )
        for column in columns
    ]
