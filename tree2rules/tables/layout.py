"""Finding the table in a sheet of text: below any title, without empty rows, and above any totals."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.model.prose import counted
from tree2rules.tables.arrays import Arrow, indexes, mask, strings, to_numpy
from tree2rules.tables.grid import Grid, Notation, check_names, quoted, tidy_text
from tree2rules.tables.numbers import NumberReader, are_numbers, decimal_mark
from tree2rules.tables.options import DEFAULTS, ReadOptions
from tree2rules.tables.words import MISSING_VALUE, words_of

_PLAINLY_A_UNIT = re.compile(r"[$€£¥%]|°[CF]|\(.+\)|\[.+\]")
_RULER = 3
SAMPLE_ROWS = 100
Row = list[str]

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totale?|totaal|合计|总计|合計|итого):?", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?|")
_SUMMED_ROWS = 3
_REPEATS = 4
_YEARS = range(1900, 2100)


@dataclass(frozen=True, slots=True)
class Layout:
    """The names of a table's columns, and how many rows come before its data."""

    origin: str
    names: tuple[str, ...]
    skipped: int
    notation: Notation
    unnamed: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    shortcuts: tuple[tuple[str, Any], ...] = ()
    """Columns that look like plain decimals or repeated words, each with the Arrow type that holds them best."""

    def grid(self, columns: Iterable[Arrow], labels: object) -> Grid:
        named = dict(zip(self.names, columns, strict=True))
        return Grid(self.origin, named, labels, self.notation, self.unnamed, self.notes)


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it. Of equals, the first wins unless it is 1."""
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths.items(), key=lambda item: (item[1], item[0] > 1), default=(0, 0))


def find_layout(origin: str, rows: list[Row], separator: str | None, options: ReadOptions) -> Layout:
    """The layout that a table's first rows show."""
    width, _ = usual_width(rows)
    if not width:
        raise Error(f"{origin} is empty")
    headless = options.header is False or (bool(options.names) and not options.header)
    top = _first_row(rows, width, headless)
    first = [tidy_text(cell) for cell in rows[top]]
    body = [row for row in rows[top + 1 :] if len(row) == len(first)]
    if not headless and options.header is None and _is_data(first, body):
        found = f"{quoted((separator or ',').join(first))} looks like data, not names"
        raise Error(f"{origin}, row {top + 1}: {found}; pass --no-header, --names or --header")
    names, unnamed = _names(origin, first, headless, options)
    skipped = top + (not headless or tuple(first) == options.names)
    notes = _title_notes(rows[:top])
    if not headless and rows[skipped : skipped + 1] == body[:1] and _has_units(body):
        skipped, body = skipped + 1, body[1:]
        notes += (f"skipped row {skipped}, which holds units",)
    notation = Notation(separator, decimal_mark(body) if body else None)
    shortcuts = ((name, _shortcut(cells, notation)) for name, *cells in zip(names, *body, strict=True))
    return Layout(origin, names, skipped, notation, unnamed, notes, tuple(pair for pair in shortcuts if pair[1]))


def _names(origin: str, first: Row, headless: bool, options: ReadOptions) -> tuple[tuple[str, ...], frozenset[str]]:
    """The columns' names, and those of them that stand in for a blank in the header."""
    if options.names and len(options.names) != len(first):
        raise Error(f"{origin} has {counted(len(first), 'column')}, but --names gives {len(options.names)}")
    given = options.names or ([""] * len(first) if headless else first)
    names = tuple(name or f"column{number}" for number, name in enumerate(given, 1))
    check_names(origin, names, "rename one, or pass --no-header if the first row is data")
    return names, frozenset(() if headless else set(names) - set(given))


def _title_notes(rows: list[Row]) -> tuple[str, ...]:
    titles = [cells[0] for cells in map(_filled, rows) if cells]
    return (f"skipped {counted(len(titles), 'row')} above the table, from {quoted(titles[0])}",) if titles else ()


def _shortcut(cells: Sequence[str], notation: Notation) -> Any:
    distinct = set(cells)
    if (
        notation.decimal == "."
        and any("." in cell for cell in distinct)
        and all(map(_PLAIN_NUMBER.fullmatch, distinct))
    ):
        return pa.float64()
    words = any(cell[:1].isalpha() and cell not in MISSING_VALUE for cell in distinct)
    return pa.dictionary(pa.int32(), pa.string()) if words and len(distinct) <= len(cells) / 2 else None


def _has_units(body: list[Row]) -> bool:
    """Whether the first row has words over several columns of numbers, and nothing else."""
    units = _filled(body[0]) if len(body) > 1 else []
    # One word alone may be a slip in the data. One sign, or something in brackets, is not.
    if len(units) < 2 and not (units and _PLAINLY_A_UNIT.fullmatch(units[0].strip())):
        return False
    if any(map(str.isdecimal, "".join(units))) or all(unit.strip() in MISSING_VALUE for unit in units):
        return False
    below = (_filled(cells) for unit, *cells in zip(*body, strict=True) if unit.strip())
    return all(cells and are_numbers(cells).mean() > 0.5 for cells in below)


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell.strip()]


def _first_row(rows: list[Row], width: int, headless: bool) -> int:
    """The first row that is not blank, a title, or a remark on the export."""
    full = [row for row in rows if len(row) == width]
    used = sum(any(cell.strip() for cell in column) for column in zip(*full, strict=True))
    for number, row in enumerate(rows):
        filled = len(_filled(row))
        if len(row) != width:
            is_title = filled <= max(1, width // 2) or row[0].startswith("#") or row[0].rstrip().endswith(":")
        else:
            # A header of two columns may leave its saved index unnamed, and a row of data may have many gaps.
            is_title = not headless and filled <= used // 2 and (used > 2 or bool(row[0].strip()))
        if filled and not is_title:
            return number
    return next(number for number, row in enumerate(rows) if _filled(row))


def _is_data(first: Row, body: list[Row]) -> bool:
    """Whether a would-be header is more like the rows below it than unlike them."""
    body = [row for row in body if row != first]
    if not body:
        return False
    numeric = are_numbers(cell for row in (first, *body) for cell in row).reshape(len(body) + 1, -1)
    numbered = [name for name, is_number in zip(first, numeric[0], strict=True) if is_number]
    counting = len(numbered) > 1 and _count_up(numbered)
    votes = 0
    for name, cells, is_number in zip(first, zip(*body, strict=True), numeric.T, strict=True):
        below = [cell.strip() for cell in cells]
        if not name or name in MISSING_VALUE:
            continue
        if is_number[0]:
            votes += not counting
        elif name in below:
            votes += 1
        elif is_number[1:].mean() > 0.5 and not name[0].isdigit():
            return False
        elif len(set(below)) * _REPEATS <= len(below):
            votes -= 1
    return votes > 0 and (bool(numbered) or votes > len(first) / 2)


def _count_up(names: Sequence[str]) -> bool:
    """Whether names run 0, 1, 2 as a frame's default ones do, or from year to year."""
    start = int(names[0]) if names[0].isdecimal() else -1
    return (start == 0 or start in _YEARS) and all(name == str(start + n) for n, name in enumerate(names))


def data_rows(grids: Iterable[Grid], values: Container[str] = ()) -> Iterator[Grid]:
    """The grids without their empty rows, and the last without its totals. At least one comes out.

    `values` are texts that the rules declare, which therefore label no row of totals.
    """
    held = None
    for grid in map(_without_empty_rows, grids):
        _refuse_second_header(grid)
        if held is not None and len(held) and len(grid):
            yield held
        if held is None or len(grid):
            held = grid
    assert held is not None
    if len(held) and _ends_in_totals(held, values):
        held = held.take(np.arange(len(held) - 1)).noting(f"skipped row {held.labels[-1]}, which holds totals")
    yield held


def _rows_where(grid: Grid, test: Callable[[str, Arrow], Arrow]) -> NDArray[np.intp]:
    """The rows whose every cell passes a test of its column's name and its text. Few survive the first column."""
    rows = None
    for name, cells in grid.columns.items():
        if rows is None and cells.type != pa.string():
            # Turning a whole column back into text would cost more than parsing it did.
            distinct = cells.unique() if pa.types.is_dictionary(cells.type) else pa.nulls(int(cells.null_count > 0))
            if not mask(test(name, distinct.cast(pa.string()))).any():
                return np.empty(0, np.intp)
        text = (cells if rows is None else cells.take(indexes(rows))).cast(pa.string())
        passed = np.flatnonzero(mask(test(name, text)))
        rows = passed if rows is None else rows[passed]
        if not len(rows):
            break
    assert rows is not None
    return rows


def _is_blank(_: str, text: Arrow) -> Arrow:
    """Dashes count, since a row of them may rule off a header."""
    return pc.or_kleene(text.is_null(), pc.invert(pc.binary_length(pc.ascii_rtrim(text, " \t-")).cast(pa.bool_())))


def _without_empty_rows(grid: Grid) -> Grid:
    # In a table of one column, an empty row is a missing value.
    if len(grid.columns) == 1 or not len(empty := _rows_where(grid, _is_blank)):
        return grid
    # A dash or two may be a value, as in + and -, or stand for a missing number.
    lengths = [
        to_numpy(pc.count_substring(cells.take(indexes(empty)).cast(pa.string()), "-"), np.int64)
        for cells in grid.columns.values()
    ]
    dashes = np.max(lengths, axis=0)
    empty = empty[(dashes == 0) | (dashes >= _RULER)]
    rows = np.delete(np.arange(len(grid)), empty)
    if not len(rows) or not len(among_data := empty[empty < rows[-1]]):
        return grid.take(rows)
    return grid.take(rows).noting(f"skipped {counted(len(among_data), 'empty row')}, from row {grid.labels[empty[0]]}")


def _refuse_second_header(grid: Grid) -> None:
    if len(grid.columns) > 1 and len(rows := _rows_where(grid, lambda name, text: pc.equal(text, strings([name])[0]))):
        raise Error(f"{grid.origin}, row {grid.labels[rows[0]]} repeats the header; remove it")


def _ends_in_totals(grid: Grid, values: Container[str]) -> bool:
    last = {name: (cells[-1:].cast(pa.string())[0].as_py() or "").strip() for name, cells in grid.columns.items()}
    filled = [name for name, cell in last.items() if cell and cell not in MISSING_VALUE]
    if not filled or len(last) == 1 or last[filled[0]] in values:
        return False
    labelled = bool(_TOTAL.fullmatch(last[filled[0]]))
    amounts = filled[labelled:]
    if not are_numbers(last[name] for name in amounts).all():
        return False
    if labelled:
        # "total" may be a category like any other, as in "partial" and "total".
        alone = grid.columns[filled[0]].to_pylist().count(grid.columns[filled[0]][-1].as_py()) == 1
        return alone and (len(filled) < len(last) or any(_last_over_rest(grid, name) > 0.99 for name in amounts))
    unlabelled = filled[0] != next(iter(last)) and len(grid) > _SUMMED_ROWS and len(amounts) > 1
    return unlabelled and all(abs(_last_over_rest(grid, name) - 1) < 1e-6 for name in amounts)


def _last_over_rest(grid: Grid, name: str) -> float:
    """A column's last number, as a share of the sum of those above it."""
    assert grid.notation is not None
    words = words_of(grid, name, None)
    values = NumberReader(grid.notation, DEFAULTS).read(words).values
    last = float(values[words.codes[-1]])
    rest = float(np.nansum(values * words.counts)) - last
    return last / rest if rest else 0.0
