"""CSV, TSV and the like, parsed by Arrow into cells of text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tree2rules.errors import Error
from tree2rules.jit import thread_count
from tree2rules.option_names import option
from tree2rules.printing.prose import counted
from tree2rules.tables.expected import Expected
from tree2rules.tables.formats.stray_quotes import refuse_stray_quotes
from tree2rules.tables.grid import Grid, quoted
from tree2rules.tables.options import ReadOptions, delimiter_of
from tree2rules.tables.tidying.layout import Layout, find_layout
from tree2rules.tables.tidying.sample import Row, has_names, sample_size, usual_width

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 1 << 18
_LEAST_SAMPLE_LINES = 8
_MEGABYTE = 1 << 20
_LONGEST_ROW = 64 * _MEGABYTE
_LARGEST_ARROW_BLOCK = 1 << 30
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s')
_NOT_A_ROW = re.compile(r"[\s,;|\x1a-]*|```|\(\d+ rows?( affected)?\)")
_BLANKS = re.compile(rb'(?P<quoted>"[^"]*")|(?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n])|(?P<between>[ \t])[ \t]*')


def delimited_grids(
    origin: str, chunks: Iterator[bytes], options: ReadOptions, shortcuts: bool, expected: Expected | None = None
) -> Iterator[Grid]:
    """One grid for each chunk of UTF-8, and at least one.

    With `shortcuts`, some columns are converted or encoded as they are parsed, which spares making text of them.
    """
    first = next(chunks, b"")
    sample = _sample(first)
    if "\0" in sample[: sample.find("\n")]:
        raise Error(f"{origin} is not a text table; if it is UTF-16, pass {option('encoding', 'utf-16-le')}")
    size = sample_size(options, expected)
    separator = options.delimiter or _hinted_separator(sample, size, expected)
    if separator is None:
        separator = _find_separator(origin, sample, size, options.header_row or 1)
    rows, row_starts = _sample_rows(sample, separator, size)
    layout = find_layout(origin, rows, separator, options, expected)
    if not shortcuts:
        layout = replace(layout, shortcuts=())
    start = len(sample[: row_starts[layout.skipped]].encode())
    number = layout.skipped + 1
    for block in _blocks(origin, chain([first], chunks), separator):
        grid, spanned = _parse(block, start, layout, number)
        yield grid
        start = 0
        number += spanned


def delimited_rows(origin: str, text: str, options: ReadOptions) -> tuple[str, list[Row]]:
    """The separator and every row, as they are, of a small file whose layout the caller works out."""
    limit = csv.field_size_limit(len(text) + 1)
    try:
        size = sample_size(options, None)
        separator = options.delimiter or _find_separator(origin, text, size, options.header_row or 1)
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        return separator, list(reader)
    except csv.Error:
        problem = 'a quote (") is astray; in CSV, a cell with a quote goes in quotes, and its own are doubled'
        raise Error(f"{origin}, line {reader.line_num}: {problem}") from None
    finally:
        csv.field_size_limit(limit)


def _sample(chunk: bytes) -> str:
    """The first whole lines."""
    size = max(_SAMPLE_BYTES, _LEAST_SAMPLE_LINES * chunk.find(b"\n"))
    text = codecs.getincrementaldecoder("utf-8")().decode(chunk[:size])
    if len(chunk) <= size:
        return text
    last_line_end = max(text.rfind("\n"), text.rfind("\r"))
    return text if last_line_end < 0 else text[: last_line_end + 1]


def _sample_rows(sample: str, separator: str, size: int) -> tuple[list[Row], list[int]]:
    """The first rows, and where in the sample each starts."""
    lines = io.StringIO(sample, newline="")
    rows = []
    starts = [0]
    reader = csv.reader(iter(lines.readline, ""), delimiter=separator, skipinitialspace=True)
    try:
        for row in islice(reader, size):
            ends_in_padding = separator == " " and row[-1:] == [""]
            rows.append(row[:-1] if ends_in_padding else row)
            starts.append(lines.tell())
    except csv.Error:
        # A cell beyond the csv module's size limit only ends the sample.
        pass
    return rows, starts


def _hinted_separator(sample: str, size: int, expected: Expected | None) -> str | None:
    """The separator of the file that was learned from, if it also lays this one out as the rules expect."""
    if expected is None:
        return None
    separator = delimiter_of(expected.hints.separator)
    if not separator:
        return None
    rows, _ = _sample_rows(sample, separator, size)
    width = usual_width(rows).cells
    was_headless = expected.hints.header is False or expected.hints.names
    fits = was_headless or not expected.names or any(has_names(row, expected.names) for row in rows)
    return separator if width > 1 and fits else None


def _find_separator(origin: str, sample: str, size: int, first_row: int) -> str:
    """The separator that gives the most rows one width. A tab wins a tie, since cells seldom hold one."""
    if hint := _EXCEL_HINT.match(sample):
        return hint[1]
    agreeing = {}
    for separator in _SEPARATORS:
        if separator not in sample:
            continue
        rows, _ = _sample_rows(sample, separator, size)
        width = usual_width(rows[first_row - 1 :])
        if width.cells > 1:
            agreeing[separator] = width.rows
    if not agreeing:
        return ","
    most = max(agreeing.values())
    best = [separator for separator, count in agreeing.items() if count == most]
    if "\t" in best:
        return "\t"
    if len(best) > 1:
        raise Error(f"{origin} could be separated by {best[0]!r} or by {best[1]!r}; pass {option('separator')}")
    return best[0]


def _blocks(origin: str, chunks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """The chunks, cut anew so that each ends where a row does."""
    pending = None
    for chunk in chunks:
        if pending is None:
            pending = chunk
            continue
        end = _end_of_rows(pending, separator)
        if end:
            yield pending[:end]
        elif len(pending) > _LONGEST_ROW:
            raise Error(f"{origin} has a row of over {_LONGEST_ROW // _MEGABYTE} MB; is a quote left open?")
        pending = pending[end:] + chunk
    yield pending or b""


def _end_of_rows(data: bytes, separator: str) -> int:
    """Where the last complete row ends."""
    # A final CR may be the first half of a CRLF.
    end = len(data) - 1 if data.endswith(b"\r") else len(data)
    if b'"' not in data:
        return max(data.rfind(b"\n", 0, end), data.rfind(b"\r", 0, end)) + 1
    # A quote opens a cell only at the cell's start; elsewhere it is an inch mark.
    inside = rf"[^{re.escape(separator)}\r\n]"
    rows = rf'(?:(?:[^"\r\n]++|(?<={inside})"|"(?:[^"]++|"")*+")*+[\r\n])*+'
    found = re.compile(rows.encode()).match(data, 0, end)
    return found.end() if found else 0


def _parse(block: bytes, start: int, layout: Layout, number: int) -> tuple[Grid, int]:
    """The rows of a block from byte `start`, the first being row `number`, and how many rows that spans."""
    if layout.notation.separator == " ":
        block = _BLANKS.sub(_single_space, block[start:])
        start = 0
    if start == len(block):
        return layout.grid([pa.chunked_array([], pa.string())] * len(layout.names), range(0)), 0
    data = _owned_by_arrow(memoryview(block)[start:])
    has_quotes = block.find(b'"', start) >= 0
    try:
        table = _read(data, layout, has_quotes)
        spanned = table.num_rows
        labels: Any = range(number, number + spanned)
    except pa.ArrowInvalid:
        if layout.shortcuts:
            return _parse(block, start, replace(layout, shortcuts=()), number)
        if has_quotes and len(unpadded := _without_padded_quotes(block[start:], layout)) < len(data):
            return _parse(unpadded, 0, layout, number)
        table, skipped = _read_with_care(data, layout, number)
        spanned = table.num_rows + len(skipped)
        labels = np.delete(np.arange(number, number + spanned), skipped)
    grid = layout.grid(table.columns, labels)
    if has_quotes:
        refuse_stray_quotes(grid, block, layout.notation.separator or ",")
    return grid, spanned


def _single_space(found: re.Match[bytes]) -> bytes:
    """Blanks become one space between cells, and nothing at either end of a line. Inside quotes they stay."""
    if found.lastgroup == "between":
        return b" "
    return found["quoted"] or b""


def _without_padded_quotes(text: bytes, layout: Layout) -> bytes:
    """Arrow takes a quote for the start of a cell only if no space comes before it."""
    inside = f"[^{re.escape(layout.notation.separator or ',')}\\r\\n]"
    quoted_cell = rf'(?<!{inside}) *("(?:[^"]++|"")*+")'
    return re.sub(quoted_cell.encode(), rb"\1", text)


def _owned_by_arrow(data: memoryview) -> Any:
    """A copy, since an Arrow thread that lets go of Python's memory while Python exits aborts the process."""
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return copy


def _read(data: Any, layout: Layout, has_quotes: bool, on_ragged: Any = None) -> Any:
    # Arrow numbers its rows only on one thread, and takes no row longer than its block.
    careful = {} if on_ragged is None else {"block_size": min(len(data) + 1, _LARGEST_ARROW_BLOCK)}
    threaded = on_ragged is None and thread_count() > 1
    types = dict.fromkeys(layout.names, pa.string()) | dict(layout.shortcuts)
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=layout.names, use_threads=threaded, **careful),
        pyarrow.csv.ParseOptions(
            delimiter=layout.notation.separator,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )


def _read_with_care(data: Any, layout: Layout, number: int) -> tuple[Any, list[int]]:
    """Read a block that Arrow refused: pass over lines that are no rows, and name the first real fault."""
    codecs.decode(data, "utf-8")
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if _NOT_A_ROW.fullmatch(row.text):
            skipped.append(row.number - 1)
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return _read(data, layout, True, on_ragged), skipped
    except pa.ArrowInvalid as error:
        if not ragged:
            raise Error(f"{layout.origin} cannot be read as CSV: {str(error).splitlines()[0]}") from None
    row = ragged[0]
    found = f"{counted(row.actual_columns, 'cell')} where the table has {counted(row.expected_columns, 'column')}"
    hint = '; is a quote (") astray?' if "\n" in row.text or "\r" in row.text else ""
    raise Error(f"{layout.origin}, row {number + row.number - 1}: {found}: {quoted(row.text)}{hint}")
