"""Changing how a column is encoded."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.model.values import Kind, Value, position, value_at
from tree2rules.tables.arrays import Codes, Floats, Mask, encode, from_numpy
from tree2rules.tables.columns import Column


def per_row(per_category: NDArray[Any], codes: Codes, missing: float) -> NDArray[Any]:
    """One value for each row, from one for each category."""
    # The code of a missing cell, -1, picks the value at the end.
    return np.concatenate([per_category, np.array([missing], per_category.dtype)]).take(codes)


def coded(name: str, kind: Kind, codes: Codes, values: Sequence[Value | None]) -> Column:
    """The column whose rows hold `values[code]`. Equal values become one category, and None is missing."""
    places: dict[Value, int] = {}
    new_codes = [-1 if value is None else places.setdefault(value, len(places)) for value in values]
    if len(places) < len(values):
        codes = per_row(np.array(new_codes, np.int32), codes, -1)
    integers = kind is Kind.NUMBER and all(isinstance(value, int) for value in places)
    return Column(name, kind, codes, tuple(places), integers=integers)


def with_distinct_categories(column: Column) -> Column:
    """The engine gives a fact one category for each of its rules, so a value may come twice."""
    return column if column.categories is None else coded(column.name, column.kind, column.values, column.categories)


def by_appearance(values: NDArray[Any], present: Mask) -> tuple[Codes, list[Any]]:
    """Codes for the present values, and the distinct ones in order of first appearance."""
    codes = np.full(len(values), -1, np.int32)
    codes[present], distinct = encode(from_numpy(values[present]))
    return codes, distinct.to_pylist()


def rows_of(column: Column, rows: NDArray[Any] | None) -> Column:
    """None stands for all rows."""
    return column if rows is None else replace(column, values=column.values[rows])


def is_missing(column: Column) -> Mask:
    found: Mask = np.isnan(column.values) if column.categories is None else column.values < 0
    return found


def category_counts(codes: Codes, size: int) -> NDArray[np.intp]:
    """How many rows hold each category."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def is_whole(values: Floats) -> bool:
    """Whether no value has a fraction. An infinity has none, and a missing value does not count."""
    return not (np.floor(values) < values).any()


def as_floats(column: Column) -> Column:
    """A column of numbers or dates, without categories."""
    if column.categories is None:
        return column
    places = np.array([position(value) for value in column.categories], np.float64)
    return replace(column, values=per_row(places, column.values, np.nan), categories=None)


def as_categories(column: Column) -> Column:
    """A column with one category for each distinct value."""
    if column.categories is not None:
        return column
    # Adding zero turns -0.0 into 0.0, which Arrow would keep apart.
    codes, places = by_appearance(column.values + 0.0, ~is_missing(column))
    if column.kind is Kind.DATE:
        places = [date.fromordinal(int(place)) for place in places]
    elif np.isfinite(places).all() and is_whole(np.array(places)):
        places = [int(place) for place in places]
    categories = coded(column.name, column.kind, codes, places)
    return replace(categories, missing_codes=column.missing_codes, hints=column.hints)


def without_missing_codes(column: Column, missing: Sequence[str]) -> Column:
    """The column with the values that `missing` names taken out, and noted as its `missing_codes`."""
    if not missing or column.kind not in (Kind.TEXT, Kind.NUMBER, Kind.DATE):
        return column
    named = [value for text in missing if (value := _value_named(text, column)) is not None]
    if not named:
        return column
    if column.categories is None:
        is_named = np.isin(column.values, [position(value) for value in named])
        column = replace(column, values=np.where(is_named, np.nan, column.values))
    else:
        if column.kind is Kind.TEXT:
            named = [value for value in named if value in column.categories]
        kept = coded(column.name, column.kind, column.values, [None if v in named else v for v in column.categories])
        order = None if column.order is None else tuple(level for level in column.order if level not in named)
        column = replace(column, values=kept.values, categories=kept.categories, order=order)
    writable = (value for value in named if not (isinstance(value, float) and math.isinf(value)))
    return replace(column, missing_codes=tuple(dict.fromkeys(writable)))


def _value_named(text: str, column: Column) -> Value | None:
    """The value of the column's type that a text stands for, in the column's notation."""
    if column.kind is Kind.TEXT:
        return text or None
    if column.kind is Kind.NUMBER:
        with suppress(ValueError):
            number = float(text.replace(",", ".") if column.hints.decimal == "," else text)
            return None if math.isnan(number) else value_at(number, Kind.NUMBER)
        return None
    for written in filter(None, (column.hints.date_format, "%Y-%m-%d")):
        with suppress(ValueError):
            return datetime.strptime(text, written).date()
    return None


def values_of(column: Column) -> list[Value | None]:
    if column.categories is None:
        return [None if math.isnan(place) else value_at(place, column.kind) for place in column.values.tolist()]
    # The last entry serves the code -1.
    labels = [*column.categories, None]
    return [labels[code] for code in column.values.tolist()]
