"""Changing how a column is encoded."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.model.values import Kind, Value, position
from tree2rules.tables.arrays import Codes, Floats, Mask
from tree2rules.tables.columns import Column

EXACT_INTEGERS = 2**53
"""Beyond this, float64 no longer holds every integer."""


def spread(per_category: NDArray[Any], codes: Codes, gap: float) -> NDArray[Any]:
    """One value for each row, from one for each category."""
    # The code of a missing cell, -1, picks the value at the end.
    return np.concatenate([per_category, np.array([gap], per_category.dtype)]).take(codes)


def coded(name: str, kind: Kind, codes: Codes, values: Sequence[Value | None]) -> Column:
    """The column whose rows hold `values[code]`. Equal values become one category, and None is missing."""
    places: dict[Value, int] = {}
    moves = [-1 if value is None else places.setdefault(value, len(places)) for value in values]
    if len(places) < len(values):
        codes = spread(np.array(moves, np.int32), codes, -1)
    integers = kind is Kind.NUMBER and all(isinstance(value, int) for value in places)
    return Column(name, kind, codes, tuple(places), integers=integers)


def by_appearance(values: NDArray[Any], present: Mask) -> tuple[Codes, list[Any]]:
    """Codes for the present values, and the distinct ones in order of first appearance."""
    distinct, firsts, inverse = np.unique(values[present], return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    codes = np.full(len(values), -1, np.int32)
    codes[present] = np.argsort(order)[inverse]
    return codes, distinct[order].tolist()


def gaps(column: Column) -> Mask:
    found: Mask = np.isnan(column.values) if column.categories is None else column.values < 0
    return found


def counts(codes: Codes, size: int) -> NDArray[np.intp]:
    """How many rows hold each category."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def is_whole(values: Floats) -> bool:
    return not (np.isinf(values).any() or (np.floor(values) < values).any())


def as_floats(column: Column) -> Column:
    """A column of numbers or dates, without categories."""
    if column.categories is None:
        return column
    places = np.array([position(value) for value in column.categories], np.float64)
    return replace(column, values=spread(places, column.values, np.nan), categories=None)


def as_categories(column: Column) -> Column:
    """A column with one category for each distinct value."""
    if column.categories is not None:
        return column
    codes, places = by_appearance(column.values + 0.0, ~gaps(column))
    if column.kind is Kind.DATE:
        return coded(column.name, column.kind, codes, [date.fromordinal(int(place)) for place in places])
    whole = is_whole(np.array(places))
    return coded(column.name, column.kind, codes, [int(place) for place in places] if whole else places)


def without(column: Column, missing: Sequence[str]) -> Column:
    """The column with the values that --missing names taken out."""
    if not missing or column.kind not in (Kind.TEXT, Kind.NUMBER):
        return column
    unwanted = [*missing] if column.kind is Kind.TEXT else [n for n in map(_number, missing) if n is not None]
    if column.categories is None:
        return replace(column, values=np.where(np.isin(column.values, unwanted), np.nan, column.values))
    return coded(column.name, column.kind, column.values, [None if v in unwanted else v for v in column.categories])


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
