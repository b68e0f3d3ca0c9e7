"""The cells of a file that holds a decision table."""

import io
from itertools import product
from typing import NamedTuple

from tree2rules.errors import Error
from tree2rules.files import PathText, read_bytes
from tree2rules.option_names import option
from tree2rules.printing.spreadsheet import is_formula
from tree2rules.printing.table_cells import DECLARATIONS
from tree2rules.tables.formats.delimited import delimited_rows
from tree2rules.tables.formats.encodings import detected_encoding
from tree2rules.tables.formats.sheets.merged import merged_cells
from tree2rules.tables.formats.sheets.rows import sheet_rows
from tree2rules.tables.options import ReadOptions

_LARGEST_FILE = 100_000_000
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Sheet(NamedTuple):
    """`rows` are of one length, from A1 on. Each cell of a merged range has its value."""

    origin: str
    rows: list[list[str]]
    separator: str | None = None
    declarations: str | None = None
    """Those of a workbook's own sheet for them."""
    others: tuple[str, ...] = ()
    """The sheets that were not read."""


def read_sheet(path: PathText, options: ReadOptions) -> Sheet:
    origin, content = str(path), read_bytes(path, _LARGEST_FILE)
    if content.startswith(_WORKBOOK_STARTS):
        return _workbook(origin, content, options)
    if options.sheet is not None:
        raise Error(f"{origin} is not a workbook, so {option('sheet')} does not apply")
    encoding = options.encoding or detected_encoding(origin, content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff").removesuffix("\x1a")
    except UnicodeError, LookupError:
        raise Error(f"{origin} is not {encoding} text; pass {option('encoding')}") from None
    separator, rows = delimited_rows(origin, text, options)
    width = max(map(len, rows), default=0)
    if width * len(rows) > _LARGEST_FILE:
        raise Error(f"{origin} has more than {_LARGEST_FILE:,} cells, which is the limit")
    return Sheet(origin, [[*map(_tidy, row), *[""] * (width - len(row))] for row in rows], separator)


def _tidy(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) and not cell.endswith("'") else cell


def _workbook(origin: str, content: bytes, options: ReadOptions) -> Sheet:
    name, others, rows, faults = sheet_rows(origin, io.BytesIO(content), options.sheet, options.decimal or ".")
    if faults:
        raise Error("\n".join(faults.values()))
    rows = [list(map(_tidy, row)) for row in rows]
    used = [column for column in range(len(rows[0])) if any(row[column] for row in rows)]
    for (top, left), (bottom, right) in merged_cells(origin, content, name):
        is_a_title = left <= used[0] and right >= used[-1]
        if top < len(rows) and left < len(rows[0]) and not is_a_title:
            for row, column in product(
                range(top, min(bottom + 1, len(rows))), range(left, min(right + 1, len(rows[0])))
            ):
                rows[row][column] = rows[top][left]
    declarations = None
    for other in others:
        if other.lower() == DECLARATIONS:
            declarations = "\n".join(map("".join, sheet_rows(origin, io.BytesIO(content), other, ".").rows))
    unread = tuple(other for other in others if other.lower() != DECLARATIONS)
    return Sheet(f"{origin}, sheet {name!r}" if unread else origin, rows, None, declarations, unread)
