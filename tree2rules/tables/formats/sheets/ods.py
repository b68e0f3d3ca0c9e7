"""The percentages, codes, durations and uncalculated formulas of an OpenDocument sheet."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from tree2rules.tables.formats.sheets.cell_text import can_be_code, duration_text
from tree2rules.tables.formats.sheets.markup import Markup, Position
from tree2rules.tables.formats.sheets.ods_styles import Display, displays_by_style

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_MARKS = (b"percentage", b":time-value", b":formula")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def ods_markup(archive: ZipFile, sheet: str) -> Markup:
    content = archive.read("content.xml")
    shared = [archive.read("styles.xml")] if "styles.xml" in archive.namelist() else []
    displays = displays_by_style(*shared, content)
    markup = Markup()
    # Parsing a sheet a second time would double the cost of reading it.
    if displays or any(mark in content for mark in _MARKS):
        for cell, style, positions in _cells(content, sheet):
            _mark(markup, cell, displays.get(style), positions)
    return markup


def ods_merged(content: bytes, sheet: str) -> Iterator[tuple[Position, Position]]:
    """The first and the last cell of each merged range that has a value."""
    for cell, _, positions in _cells(content, sheet):
        rows, columns = (int(cell.get(f"{_TABLE}number-{direction}-spanned", 1)) for direction in ("rows", "columns"))
        if rows * columns > 1:
            yield from (((row, column), (row + rows - 1, column + columns - 1)) for row, column in positions)


def _cells(content: bytes, sheet: str) -> Iterator[tuple[Element, str, Iterator[Position]]]:
    """Each cell that is not blank, with its style and the positions that it is repeated in."""
    column_styles: list[str] = []
    row = 0
    for element in _elements(content, sheet):
        default_style = element.get(f"{_TABLE}default-cell-style-name", "")
        if element.tag == f"{_TABLE}table-column":
            column_styles += [default_style] * _repeats(element, "columns")
            continue
        rows = range(row, row + _repeats(element, "rows"))
        row = rows.stop
        column = 0
        for cell in element:
            columns = range(column, column + _repeats(cell, "columns"))
            column = columns.stop
            if cell.get(f"{_OFFICE}value-type") is None and cell.get(f"{_TABLE}formula") is None:
                continue
            for place in columns:
                column_style = column_styles[place] if place < len(column_styles) else ""
                yield cell, cell.get(f"{_TABLE}style-name") or default_style or column_style, product(rows, [place])
        element.clear()


def _elements(content: bytes, sheet: str) -> Iterator[Element]:
    """The sheet's columns and rows."""
    inside = False
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        if element.tag == f"{_TABLE}table" and element.get(f"{_TABLE}name") == sheet:
            if event == "end":
                return
            inside = True
        elif event == "end" and element.tag in (f"{_TABLE}table-column", f"{_TABLE}table-row"):
            if inside:
                yield element
            else:
                element.clear()


def _repeats(element: Element, direction: str) -> int:
    return int(element.get(f"{_TABLE}number-{direction}-repeated", 1))


def _mark(markup: Markup, cell: Element, display: Display | None, positions: Iterator[Position]) -> None:
    value_type = cell.get(f"{_OFFICE}value-type")
    if _is_uncalculated(cell):
        markup.uncalculated.append(next(positions))
    elif value_type == "percentage" or display is Display.PERCENT:
        markup.formats.update(dict.fromkeys(positions, "0%"))
    elif display is Display.PERCENT_SIGN:
        markup.formats.update(dict.fromkeys(positions, '0"%"'))
    elif value_type == "float" and display is Display.CODE:
        shown = "".join(text for paragraph in cell.iterfind(_PARAGRAPH) for text in paragraph.itertext())
        if shown and can_be_code(float(cell.attrib[f"{_OFFICE}value"])):
            markup.texts.update(dict.fromkeys(positions, shown.strip()))
    elif value_type == "time":
        duration = _duration(cell.attrib[f"{_OFFICE}time-value"])
        is_time_of_day = display is not Display.DURATION and timedelta() <= duration < timedelta(days=1)
        if not is_time_of_day:
            markup.texts.update(dict.fromkeys(positions, duration_text(duration)))


def _is_uncalculated(cell: Element) -> bool:
    if cell.get(f"{_TABLE}formula") is None:
        return False
    # A result of empty text is saved as an empty paragraph, with no type.
    has_value = any(name.startswith(_OFFICE) and name.endswith("value") for name in cell.attrib)
    return not has_value and cell.find(_PARAGRAPH) is None


def _duration(text: str) -> timedelta:
    """From ISO 8601, such as PT26H03M00S."""
    match = _DURATION.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a duration")
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    duration = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -duration if match[1] else duration
