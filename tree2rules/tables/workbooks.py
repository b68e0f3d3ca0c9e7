"""Excel and OpenDocument sheets, as the text that a CSV export at full precision would hold."""

from collections.abc import Iterator
from datetime import date
from typing import IO, Any

import pyarrow as pa

from tree2rules.errors import Error, did_you_mean, import_extra
from tree2rules.tables.coding import EXACT_INTEGERS
from tree2rules.tables.grid import Grid, listed
from tree2rules.tables.layout import SAMPLE_ROWS, find_layout
from tree2rules.tables.options import ReadOptions


def workbook_grids(origin: str, file: IO[bytes], options: ReadOptions) -> Iterator[Grid]:
    calamine = import_extra("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        name, cells = _sheet(origin, book, options.sheet)
    except calamine.CalamineError as error:
        raise Error(f"{origin} cannot be read as a workbook: {error}") from None
    rows = [[_text(cell, options.decimal or ".") for cell in row] for row in cells]
    layout = find_layout(origin, rows[:SAMPLE_ROWS], None, options)
    data = rows[layout.skipped :]
    columns = [pa.chunked_array([[row[n] or None for row in data]], pa.string()) for n in range(len(layout.names))]
    grid = layout.grid(columns, range(layout.skipped + 1, len(rows) + 1))
    others = [repr(other) for other in book.sheet_names if other != name]
    yield (
        grid.noting(f"read the sheet {name!r}; --sheet picks {listed(others)}")
        if others and not options.sheet
        else grid
    )


def _sheet(origin: str, book: Any, wanted: str | None) -> tuple[str, list[list[object]]]:
    names = book.sheet_names
    if wanted is not None:
        chosen = ({str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}).get(str(wanted))
        if chosen is None:
            hint = did_you_mean(str(wanted), names) or f"; it has {listed(list(map(repr, names)))}"
            raise Error(f"{origin} has no sheet {wanted!r}{hint}")
        names = [chosen]
    for name in names:
        if cells := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
            return name, cells
    raise Error(f"{origin} is empty" if wanted is None else f"{origin}: the sheet {wanted!r} is empty")


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < EXACT_INTEGERS else repr(cell).replace(".", decimal)
    return cell.isoformat() if isinstance(cell, date) else str(cell)
