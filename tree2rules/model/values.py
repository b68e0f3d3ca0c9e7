"""Sets of values, which every condition is made of."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from operator import and_, or_
from typing import Any

Value = str | int | float | bool | date

EXACT_INTEGERS = 2**53
"""From here on, float64 no longer tells every integer from its neighbours."""


class Kind(StrEnum):
    """The type of a fact. `ANY` is for a fact that is only tested for being missing, and no input is a `LIST`."""

    NUMBER = "number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    ANY = "any"
    LIST = "list"

    @property
    def ordered(self) -> bool:
        return self is Kind.NUMBER or self is Kind.DATE


def kind_of(value: Value) -> Kind:
    if isinstance(value, str):
        return Kind.TEXT
    if isinstance(value, bool):
        return Kind.BOOLEAN
    return Kind.DATE if isinstance(value, date) else Kind.NUMBER


def position(value: Value) -> float:
    """Where a number or a date lies on the line. A date lies at its ordinal."""
    return float(value.toordinal() if isinstance(value, date) else value)


def value_at(place: float, kind: Kind) -> Value:
    """The inverse of `position`. A whole number comes back as an integer, so that it prints as one."""
    if kind is Kind.DATE:
        return date.fromordinal(int(place))
    return int(place) if abs(place) < 1e15 and place == int(place) else place


def has_nul(value: Value) -> bool:
    """Whether it is text that an engine with C strings would cut short."""
    return isinstance(value, str) and "\0" in value


def day_as_text(value: object) -> Any:
    """Engines without a type for dates take them as text. Other values stay as they are."""
    return value.isoformat() if isinstance(value, date) else value


def before(place: float, kind: Kind) -> float:
    return place - 1 if kind is Kind.DATE else math.nextafter(place, -math.inf)


def after(place: float, kind: Kind) -> float:
    return place + 1 if kind is Kind.DATE else math.nextafter(place, math.inf) + 0.0


@dataclass(frozen=True, slots=True)
class Ranges:
    """A set of numbers or dates. Membership starts as `first`, and flips just above each of the rising `cuts`.

    Floats and days are discrete, so `x < 5` is a cut at the float before 5, and each set has one form.
    """

    cuts: tuple[float, ...]
    first: bool
    missing: bool = False

    def __contains__(self, value: Value | None) -> bool:
        return self.missing if value is None else self.holds_at(position(value))

    def holds_at(self, place: float) -> bool:
        return self.first != bool(bisect_left(self.cuts, place) & 1)

    def __invert__(self) -> Ranges:
        return Ranges(self.cuts, not self.first, not self.missing)

    def __and__(self, other: ValueSet) -> Ranges:
        return self._combine(other, and_)

    def __or__(self, other: ValueSet) -> Ranges:
        return self._combine(other, or_)

    def _combine(self, other: ValueSet, keep: Callable[[bool, bool], bool]) -> Ranges:
        assert isinstance(other, Ranges)
        mine, theirs = self.first, other.first
        first = inside = keep(mine, theirs)
        my_cuts, their_cuts = set(self.cuts), set(other.cuts)
        cuts = []
        for cut in sorted(my_cuts | their_cuts):
            mine ^= cut in my_cuts
            theirs ^= cut in their_cuts
            if keep(mine, theirs) != inside:
                inside = not inside
                cuts.append(cut)
        return Ranges(tuple(cuts), first, keep(self.missing, other.missing))

    def with_missing(self, missing: bool) -> Ranges:
        return Ranges(self.cuts, self.first, missing)

    def intervals(self) -> list[tuple[float | None, float | None]]:
        """Each `low < x <= high` that the set holds. An open end is None."""
        ends: list[float | None] = [None, *self.cuts, None]
        return [(ends[i], ends[i + 1]) for i in range(0 if self.first else 1, len(ends) - 1, 2)]


@dataclass(frozen=True, slots=True)
class Categories:
    """A set of texts or booleans: the `listed` ones or, if `negated`, all others."""

    listed: frozenset[Value]
    negated: bool = False
    missing: bool = False

    def __contains__(self, value: Value | None) -> bool:
        return self.missing if value is None else (value in self.listed) != self.negated

    def __invert__(self) -> Categories:
        return Categories(self.listed, not self.negated, not self.missing)

    def __and__(self, other: ValueSet) -> Categories:
        assert isinstance(other, Categories)
        if self.negated:
            listed = self.listed | other.listed if other.negated else other.listed - self.listed
        else:
            listed = self.listed - other.listed if other.negated else self.listed & other.listed
        return Categories(listed, self.negated and other.negated, self.missing and other.missing)

    def __or__(self, other: ValueSet) -> Categories:
        return ~(~self & ~other)

    def with_missing(self, missing: bool) -> Categories:
        return Categories(self.listed, self.negated, missing)


ValueSet = Ranges | Categories


def one_of(values: Iterable[Value], kind: Kind) -> ValueSet:
    """The set that holds just these values."""
    if not kind.ordered:
        return Categories(frozenset(values))
    cuts: set[float] = set()
    for place in {position(value) + 0.0 for value in values}:
        # Neighbouring values share a cut, which then flips nothing.
        cuts ^= {before(place, kind), place}
    return Ranges(tuple(sorted(cuts)), first=False)


def none_of(values: Iterable[Value], kind: Kind) -> ValueSet:
    """The set of every value but these. A missing value is not in it."""
    return (~one_of(values, kind)).with_missing(False)


def only_missing(kind: Kind) -> ValueSet:
    return one_of((), kind).with_missing(True)


def present(kind: Kind) -> ValueSet:
    return ~only_missing(kind)


def compared(operator: str, value: Value, kind: Kind) -> ValueSet:
    """The set of x for which `x operator value` holds."""
    if operator == "=":
        return one_of((value,), kind)
    if operator == "!=":
        return none_of((value,), kind)
    place = position(value) + 0.0
    cut = place if operator in ("<=", ">") else before(place, kind)
    return Ranges((cut,), first=operator[0] == "<")


def is_empty(values: ValueSet) -> bool:
    if values.missing:
        return False
    return not (values.cuts or values.first) if isinstance(values, Ranges) else not (values.listed or values.negated)
