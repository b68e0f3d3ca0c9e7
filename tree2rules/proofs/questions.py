"""A question is a statement about facts. Asking it means looking for a record of which it is true."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tree2rules.model.meaning import Facts
from tree2rules.model.rules import Box
from tree2rules.model.spelling import spell
from tree2rules.model.values import Kind, Value, ValueSet, one_of, only_missing, position, present


@dataclass(frozen=True, slots=True)
class Within:
    fact: str
    values: ValueSet


@dataclass(frozen=True, slots=True)
class Whole:
    """A number is missing, or has no fraction."""

    fact: str


@dataclass(frozen=True, slots=True)
class Same:
    """Two facts of one type have the same value, or are both missing."""

    left: str
    right: str


@dataclass(frozen=True, slots=True)
class Equals:
    """A list has just these items or, for None, is withheld."""

    fact: str
    items: tuple[Value, ...] | None


@dataclass(frozen=True, slots=True)
class Exceeds:
    """Neither fact is missing, and the left one is the greater. With a `margin`, it is so by no more than that."""

    left: str
    right: str
    margin: float | None = None


@dataclass(frozen=True, slots=True)
class DecidedBy:
    """One of these outcomes, by their indexes, decides the fact."""

    fact: str
    outcomes: frozenset[int]


@dataclass(frozen=True, slots=True)
class Not:
    part: Question


@dataclass(frozen=True, slots=True)
class AtLeast:
    """So many of the parts are true."""

    count: int
    parts: tuple[Question, ...]


@dataclass(frozen=True, slots=True)
class FirstIs:
    """The first of the parts that is true is one of those marked as `wanted`."""

    parts: tuple[Question, ...]
    wanted: tuple[bool, ...]


Question = Within | Whole | Same | Equals | Exceeds | DecidedBy | Not | AtLeast | FirstIs


def all_of(parts: Iterable[Question]) -> Question:
    found = tuple(parts)
    return AtLeast(len(found), found)


def any_of(parts: Iterable[Question]) -> Question:
    return AtLeast(1, tuple(parts))


def has_value(fact: str, value: Any, kind: Kind) -> Question:
    if kind is Kind.LIST:
        return Equals(fact, None if value is None else tuple(value))
    if value is None:
        return Within(fact, only_missing(kind))
    return Within(fact, present(kind) if kind is Kind.ANY else one_of([value], kind))


def in_boxes(boxes: Iterable[Box]) -> Question:
    return any_of(all_of(Within(condition.fact, condition.values) for condition in box) for box in boxes)


def _atoms(question: Question) -> Iterator[Within | Whole | Same | Equals | Exceeds | DecidedBy]:
    if isinstance(question, AtLeast | FirstIs):
        for part in question.parts:
            yield from _atoms(part)
    elif isinstance(question, Not):
        yield from _atoms(question.part)
    else:
        yield question


def facts_of(question: Question) -> Iterator[str]:
    for atom in _atoms(question):
        yield from (atom.left, atom.right) if isinstance(atom, Same | Exceeds) else (atom.fact,)


def required_tests(question: Question) -> Iterator[Within]:
    """Those that plainly must pass if the question is to be true."""
    if isinstance(question, AtLeast) and question.count == len(question.parts):
        for part in question.parts:
            yield from required_tests(part)
    elif isinstance(question, Within):
        yield question


def pinned_values(question: Question, kinds: Mapping[str, Kind]) -> Iterator[tuple[str, Value | None]]:
    """The facts that plainly must have one value if the question is to be true."""
    for test in required_tests(question):
        match spell(test.values, kinds[test.fact]), test.values.missing:
            case [], True:
                yield test.fact, None
            case [[("in", (value,))]], False:
                yield test.fact, value


def compared_facts(question: Question) -> Iterator[str]:
    """Those whose very value counts, and not just which sets it lies in."""
    return (fact for atom in _atoms(question) if isinstance(atom, Same | Exceeds) for fact in facts_of(atom))


@dataclass(frozen=True, slots=True)
class World:
    """What the reference makes of one record: every fact, and the index of the outcome that decided each."""

    facts: Facts
    outcomes: dict[str, int | None]

    def holds(self, question: Question) -> bool:
        facts = self.facts
        match question:
            case Within(fact, values):
                return facts[fact] in values
            case AtLeast(count, parts):
                return all(map(self.holds, parts)) if count == len(parts) else sum(map(self.holds, parts)) >= count
            case Not(part):
                return not self.holds(part)
            case Whole(fact):
                return facts[fact] is None or not facts[fact] % 1 > 0
            case Same(left, right):
                return bool(_as_compared(facts[left]) == _as_compared(facts[right]))
            case Equals(fact, items):
                return bool(facts[fact] == (None if items is None else list(items)))
            case Exceeds(left, right, margin):
                if facts[left] is None or facts[right] is None:
                    return False
                excess = position(facts[left]) - position(facts[right])
                return excess > 0 and (margin is None or excess <= margin)
            case DecidedBy(fact, outcomes):
                return self.outcomes[fact] in outcomes
            case FirstIs(parts, wanted):
                return next(
                    (is_wanted for part, is_wanted in zip(parts, wanted, strict=True) if self.holds(part)), False
                )


def _as_compared(value: object) -> object:
    return float(value) if type(value) is int else value
