"""The merged cells of a sheet, of which only the top left one holds the value."""

import io
from zipfile import ZipFile

from tree2rules.errors import Error, import_extra
from tree2rules.tables.formats.sheets.markup import Position
from tree2rules.tables.formats.sheets.ods import ods_merged


def merged_cells(origin: str, contents: bytes, sheet: str) -> list[tuple[Position, Position]]:
    """The first and the last cell of each."""
    if contents.startswith(b"PK") and "content.xml" in (archive := ZipFile(io.BytesIO(contents))).namelist():
        return list(ods_merged(archive.read("content.xml"), sheet))
    book = import_extra("python_calamine", "excel").CalamineWorkbook.from_filelike(io.BytesIO(contents))
    ranges = book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
    if ranges is None:
        raise Error(f"{origin} is in a format whose merged cells cannot be read; save it as .xlsx")
    return ranges
