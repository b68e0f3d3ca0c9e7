"""Columns that have types of their own: pandas, Polars, Arrow and Parquet. Nothing here is parsed or guessed."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tree2rules.errors import Error, first_line
from tree2rules.model.reading import label_as_text
from tree2rules.model.values import EXACT_INTEGERS, Kind, Value, kind_of
from tree2rules.tables.arrays import Arrow, Codes, encode, to_numpy
from tree2rules.tables.coding import as_floats, by_appearance, coded, is_missing, per_row
from tree2rules.tables.columns import Column
from tree2rules.tables.grid import Grid, check_names, quoted
from tree2rules.tables.parsing.times import HOW_TO_USE_TIMES, holds_only_times

EPOCH = date(1970, 1, 1).toordinal()
_ORIGIN = "the table"


class _Unusable(Exception):
    """A cell holds something that no rule can test."""

    def __init__(self, row: int) -> None:
        self.row = row


def frame_grid(frame: Any) -> Grid:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        names = [str(name) for name in frame.columns]
        check_names(_ORIGIN, names)
        return Grid(_ORIGIN, {str(name): series for name, series in frame.items()}, frame.index)
    wanted = "a path, a pandas or Polars frame, or a table that offers an Arrow stream"
    not_a_table = Error(f"the data must be {wanted}, not {type(frame).__name__}")
    if not hasattr(frame, "__arrow_c_stream__"):
        raise not_a_table
    try:
        stream = pa.RecordBatchReader.from_stream(frame)
    except pa.ArrowException:
        # A single column offers a stream too.
        raise not_a_table from None
    try:
        table = stream.read_all()
    except (pa.ArrowException, OSError) as error:
        raise Error(f"cannot read {_ORIGIN}: {first_line(error)}") from None
    return arrow_grid(_ORIGIN, table, range(table.num_rows))


def arrow_grid(origin: str, table: Any, labels: range) -> Grid:
    check_names(origin, table.column_names)
    return Grid(origin, dict(zip(table.column_names, map(_without_views, table.columns), strict=True)), labels)


def _without_views(cells: Arrow) -> Arrow:
    """Polars hands over string views, which few Arrow functions take."""
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string(), cells.type.ordered))
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def given_column(grid: Grid, name: str) -> Column:
    """A column as it is stored.

    One that mixes types has the kind ANY. Numbers have categories if they are stored as categories, or if float64
    would round them.
    """
    cells = grid.columns[name]
    try:
        return _from_arrow(name, cells) if isinstance(cells, pa.ChunkedArray) else _from_pandas(name, cells)
    except _Unusable as error:
        advice = f"; {HOW_TO_USE_TIMES}" if holds_only_times(cells) else ""
        problem = f"{_shown(cells, error.row)} is not a number, text, a boolean or a date{advice}"
        raise grid.error(name, error.row, problem) from None


def require_kind(grid: Grid, column: Column, kind: Kind, reason: str) -> None:
    """Refuse the first cell that is neither missing nor of this kind."""
    if column.kind is kind:
        return
    wrong = ~is_missing(column)
    if column.kind is Kind.ANY:
        wrong_categories = np.array([kind_of(value) is not kind for value in column.categories or ()])
        wrong = per_row(wrong_categories, column.values, False)
    if wrong.any():
        row = int(np.argmax(wrong))
        wanted = "text" if kind is Kind.TEXT else f"a {kind}"
        raise grid.error(column.name, row, f"{_shown(grid.columns[column.name], row)} is not {wanted}, {reason}")


def _shown(cells: Any, row: int) -> str:
    cell = cells[row].as_py() if isinstance(cells, pa.ChunkedArray) else cells.iloc[row]
    return quoted(cell.item() if isinstance(cell, np.generic) else cell)


def given_arrow(cells: Any) -> Arrow:
    """A column for copying to the output."""
    if isinstance(cells, pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array(cells.map(str, na_action="ignore").astype(object), pa.string(), from_pandas=True)


def _from_pandas(name: str, series: Any) -> Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubM":
        return _from_numpy(name, series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        codes, values = pd.factorize(series)
        column = _from_distinct(name, codes.astype(np.int32), list(values))
        return _with_order(column, dtype.categories) if dtype.ordered else column
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_numpy(name, series.dt.tz_localize(None).to_numpy())
    if isinstance(dtype, pd.ArrowDtype | pd.StringDtype) or (hasattr(dtype, "numpy_dtype") and dtype.kind in "fiub"):
        return _from_arrow(name, _without_views(pa.chunked_array(series.array.__arrow_array__())))
    cells = series.to_numpy(dtype=object)
    if pd.api.types.infer_dtype(cells, skipna=True) == "string":
        codes, values = pd.factorize(cells)
        return _from_distinct(name, codes.astype(np.int32), values)
    objects = [None if missing else cell for cell, missing in zip(cells, pd.isna(cells), strict=True)]
    return _from_objects(name, objects)


def _from_numpy(name: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind == "f":
        return Column(name, Kind.NUMBER, values.astype(np.float64, copy=False))
    if values.dtype.kind == "M":
        days = values.astype("datetime64[D]").astype(np.int64)
        return Column(name, Kind.DATE, np.where(np.isnat(values), np.nan, days + float(EPOCH)))
    if values.dtype.kind == "b":
        return _from_booleans(name, values)
    if values.max(initial=0) > EXACT_INTEGERS or values.min(initial=0) < -EXACT_INTEGERS:
        return coded(name, Kind.NUMBER, *by_appearance(values, np.ones(len(values), np.bool_)))
    return Column(name, Kind.NUMBER, values.astype(np.float64), integers=True)


def _from_booleans(name: str, values: NDArray[np.bool_]) -> Column:
    """The categories stand in order of first appearance, as everywhere."""
    if not len(values):
        return Column(name, Kind.BOOLEAN, np.empty(0, np.int32), ())
    first = bool(values[0])
    differs = values != first
    categories = (first, not first) if differs.any() else (first,)
    return Column(name, Kind.BOOLEAN, differs.astype(np.int32), categories)


def _from_arrow(name: str, cells: Arrow) -> Column:
    stored = cells.type
    if pa.types.is_dictionary(stored) and stored.ordered and cells.num_chunks:
        unordered = cells.cast(pa.dictionary(stored.index_type, stored.value_type))
        levels = unordered.unify_dictionaries().chunk(0).dictionary.to_pylist()
        return _with_order(_from_arrow(name, unordered), levels)
    if pa.types.is_dictionary(stored):
        cells = cells.cast(stored.value_type)
    elif pa.types.is_floating(stored) or pa.types.is_integer(stored):
        values = to_numpy(cells, np.float64, np.nan)
        if pa.types.is_floating(stored) or not (np.abs(values) >= EXACT_INTEGERS).any():
            return Column(name, Kind.NUMBER, values, integers=pa.types.is_integer(stored))
    elif pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        local = pc.local_timestamp(cells) if getattr(stored, "tz", None) else cells
        days = local.cast(pa.date32(), safe=False).cast(pa.int32())
        return Column(name, Kind.DATE, to_numpy(days, np.float64, np.nan) + EPOCH)
    elif pa.types.is_decimal(stored) or pa.types.is_nested(stored) or isinstance(stored, pa.BaseExtensionType):
        return _from_objects(name, cells.to_pylist())
    if cells.null_count == len(cells):
        return _from_distinct(name, np.full(len(cells), -1, np.int32), [])
    codes, distinct = encode(cells)
    return _from_distinct(name, codes, distinct.to_pylist())


def _with_order(column: Column, levels: Iterable[Any]) -> Column:
    """The column with the order of its categorical type, unless its categories are of mixed types."""
    if not column.categories or column.kind is Kind.ANY:
        return column
    values = (_plain(level) for level in levels)
    order = dict.fromkeys(value for value in values if value is not None and kind_of(value) is column.kind)
    return replace(column, order=tuple(order))


def _from_objects(name: str, cells: Sequence[object]) -> Column:
    # The type is part of the key, because True == 1 == 1.0.
    places: dict[tuple[type, object], int] = {}
    codes = np.empty(len(cells), np.int32)
    for row, cell in enumerate(cells):
        try:
            codes[row] = places.setdefault((type(cell), cell), len(places))
        except TypeError:
            raise _Unusable(row) from None
    column = _from_distinct(name, codes, [cell for _, cell in places])
    exact = column.integers and any(abs(value) > EXACT_INTEGERS for value in column.categories or ())  # type: ignore[arg-type]
    return as_floats(column) if column.kind is Kind.NUMBER and not exact else column


def _from_distinct(name: str, codes: Codes, cells: Sequence[Any]) -> Column:
    if all(type(cell) is str for cell in cells):
        return coded(name, Kind.TEXT, codes, [cell or None for cell in cells])
    values: list[Value | None] = []
    for code, cell in enumerate(cells):
        try:
            values.append(_plain(cell))
        except TypeError, OverflowError, UnicodeError:
            raise _Unusable(int(np.argmax(codes == code))) from None
    kinds = {kind_of(value) for value in values if value is not None}
    if len(kinds) > 1:
        # `coded` would take True and 1 for one value.
        kept = np.array([value is not None for value in values])
        moves = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        return Column(name, Kind.ANY, per_row(moves, codes, -1), tuple(value for value in values if value is not None))
    column = coded(name, kinds.pop() if kinds else Kind.TEXT, codes, values)
    return as_floats(column) if column.kind is Kind.DATE else column


def _plain(cell: Any) -> Value | None:
    """The plain Python value of a cell."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[D]").item()
    cell = label_as_text(cell)
    if cell is None or isinstance(cell, str):
        return str.__str__(cell) if cell else None
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    if not isinstance(cell, Real | Decimal) or isinstance(cell, np.timedelta64):
        raise TypeError
    number = float(cell)
    if math.isnan(number):
        return None
    whole = isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.as_tuple().exponent == 0)
    return int(cell) if whole else number  # type: ignore[arg-type]
