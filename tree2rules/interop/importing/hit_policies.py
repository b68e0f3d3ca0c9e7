"""A decision table's rows as rules, for each way in which DMN settles which of the matching rows count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from tree2rules.interop.importing.premises import Premise, written
from tree2rules.interop.importing.rule_text import Refusal, RuleText
from tree2rules.model.values import Kind, Value, kind_of
from tree2rules.printing.literals import name_text, set_text, value_text


class Policy(Enum):
    """Each has the sign that a table shows in its corner."""

    UNIQUE = "U"
    FIRST = "F"
    PRIORITY = "P"
    ANY = "A"
    COLLECT = "C"
    RULE_ORDER = "R"
    OUTPUT_ORDER = "O"
    SUM = "C+"
    MIN = "C<"
    MAX = "C>"
    COUNT = "C#"


_LISTS = (Policy.COLLECT, Policy.RULE_ORDER, Policy.OUTPUT_ORDER)
_AGGREGATES = (Policy.SUM, Policy.MIN, Policy.MAX, Policy.COUNT)


@dataclass(frozen=True, slots=True)
class Term:
    """An expression as rule text that is safe as an operand. `kind` is None while it is not known."""

    text: str
    kind: Kind | None
    constant: Value | None = None
    choices: frozenset[Value | None] | None = None
    """All that it can be, if that is known."""

    @classmethod
    def of(cls, constant: Value) -> Term:
        return cls(value_text(constant), kind_of(constant), constant)

    @classmethod
    def named(cls, fact: str, kind: Kind | None) -> Term:
        return cls(name_text(fact), kind)


def constant_of(term: Term | None) -> Value | None:
    return None if term is None else term.constant


class Result(NamedTuple):
    """An output column. `values` are those that it allows, from the highest priority down."""

    fact: str
    values: tuple[Value, ...] = ()
    default: Term | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """A term of None is null. `label` is its number, or else its name."""

    label: str
    place: str
    premise: Premise
    terms: Sequence[Term | None]
    because: str = ""


class TableWriter:
    """`title` starts the names of the rules and the facts that the table needs besides its results."""

    def __init__(self, text: RuleText, title: str, results: Sequence[Result], rows: Sequence[Row]) -> None:
        self._text, self._title = text, title
        self._results, self._rows = results, list(rows)

    def write(self, policy: Policy) -> list[Term | None]:
        """Gives each result, or None for one that is always null."""
        if policy in _AGGREGATES and len(self._results) > 1:
            raise Refusal(f"{policy.name} takes one output, and the table has {len(self._results)}")
        if policy in (Policy.PRIORITY, Policy.OUTPUT_ORDER):
            self._rows.sort(key=self._priority)
        if policy in (Policy.MIN, Policy.MAX, *_LISTS):
            self._require_constants(policy)
        if policy in (Policy.MIN, Policy.MAX):
            self._sort_by_value(reverse=policy is Policy.MAX)
        if policy in _LISTS:
            return self._lists()
        if policy in (Policy.SUM, Policy.COUNT):
            return [self._sum() if policy is Policy.SUM else self._count()]
        if policy is Policy.ANY:
            self._assert_agreement()
        return self._first(is_unique=policy is Policy.UNIQUE)

    def _priority(self, row: Row) -> list[int]:
        ranks = []
        for result, term in zip(self._results, row.terms, strict=True):
            if result.values and (term is None or term.constant not in result.values):
                raise Refusal(f"rule {row.label} gives something that is not among the output values that rank it")
            if result.values and term is not None:
                ranks.append(result.values.index(term.constant))
        if not ranks:
            raise Refusal("this hit policy ranks rules by the listed output values, and the table lists none")
        return ranks

    def _require_constants(self, policy: Policy) -> None:
        for row in self._rows:
            if any(term is None or term.constant is None for term in row.terms):
                raise Refusal(
                    f"with {policy.name.replace('_', ' ')}, each output must be a constant; see rule {row.label}"
                )

    def _sort_by_value(self, reverse: bool) -> None:
        def value(row: Row) -> Any:
            return constant_of(row.terms[0])

        if len({kind_of(value(row)) for row in self._rows}) > 1:
            raise Refusal("the outputs are of several types, so they have no order")
        self._rows.sort(key=value, reverse=reverse)

    def _rule(self, position: int, row: Row, conclusions: list[str], is_fallback: bool = False) -> None:
        """A rule goes by its position, so it needs a name only where that is not its row's number."""
        if not conclusions:
            return
        name = f"{self._title} {row.label}" if row.label.isdecimal() else row.label
        heading = "" if row.label in ("", str(position)) else f"RULE {name_text(name)}: "
        start = "OTHERWISE" if is_fallback else f"{heading}IF {written(row.premise)} THEN"
        because = f" BECAUSE {value_text(row.because)}" if row.because else ""
        outer, self._text.place = self._text.place, row.place
        self._text.add(f"{start} {' AND '.join(conclusions)}{because}")
        self._text.place = outer

    def _declare(self, result: Result, terms: Sequence[Term], is_unique: bool) -> Term | None:
        if not terms:
            return None
        kind = next((term.kind for term in terms if term.kind is not None), None)
        has_set = result.values and all(term.constant is not None for term in terms)
        if kind is not None and (has_set or is_unique):
            type_text = set_text(result.values) if has_set else kind.value
            self._text.add(f"OUTPUT {name_text(result.fact)}: {type_text}{' UNIQUE' * is_unique}")
        constants = frozenset(term.constant for term in terms)
        choices = None if None in constants else constants.union(result.values)
        return replace(Term.named(result.fact, kind), choices=choices)

    def _first(self, is_unique: bool) -> list[Term | None]:
        rows = self._rows
        ends_open = bool(rows) and rows[-1].premise is True and not (is_unique and len(rows) > 1)
        if not ends_open and any(result.default for result in self._results):
            rows = [*rows, Row("", self._text.place, True, [result.default for result in self._results])]
            ends_open = True
        columns = [[row.terms[at] for row in rows] for at in range(len(self._results))]
        # A rule cannot conclude null, so a later row would fill the gap. Such a column asks which row matched.
        gapped = [at for at, terms in enumerate(columns) if None in terms and any(terms[terms.index(None) :])]
        matched = name_text(f"{self._title}.row")
        if gapped and is_unique:
            self._text.add(f"OUTPUT {matched}: number UNIQUE")
        facts = [name_text(result.fact) for result in self._results]
        for position, row in enumerate(rows, 1):
            own = [f"{facts[at]} = {term.text}" for at, term in enumerate(row.terms) if term and at not in gapped]
            own += [f"{matched} = {position}"] * bool(gapped)
            self._rule(position, row, own, is_fallback=ends_open and position == len(rows))
        for position, row in enumerate(rows, 1):
            own = [f"{facts[at]} = {term.text}" for at, term in enumerate(row.terms) if term and at in gapped]
            self._rule(position, replace(row, label="", premise=f"{matched} = {position}"), own)
        return [
            self._declare(result, [term for term in terms if term], is_unique and at not in gapped)
            for at, (result, terms) in enumerate(zip(self._results, columns, strict=True))
        ]

    def _assert_agreement(self) -> None:
        for row in self._rows:
            pairs = zip(self._results, row.terms, strict=True)
            claims = [f"{name_text(r.fact)} = {term.text}" for r, term in pairs if term and term.constant is not None]
            if claims:
                start = "ASSERT" if row.premise is True else f"ASSERT IF {written(row.premise)} THEN"
                self._text.add(f'{start} {" AND ".join(claims)} BECAUSE "The hit policy is ANY"')

    @property
    def _hits(self) -> str | None:
        """A fact to count the matching rows in, unless some row always matches."""
        return None if any(row.premise is True for row in self._rows) else name_text(f"{self._title}.hits")

    def _lists(self) -> list[Term | None]:
        defaults = [result.default for result in self._results]
        hits = self._hits if any(defaults) else None
        rows = self._rows
        if hits is not None:
            if not all(default and default.constant is not None for default in defaults):
                raise Refusal("in a table that gives a list, each output needs a constant default, or none has one")
            rows = [*rows, Row("", self._text.place, f"{hits} = 0", defaults)]
        facts = [name_text(result.fact) for result in self._results]
        for fact in facts:
            self._text.add(f"OUTPUT {fact}: list")
        for position, row in enumerate(rows, 1):
            own = [f"{fact} += {term.text}" for fact, term in zip(facts, row.terms, strict=True) if term]
            own += [f"{hits} += 1"] * (hits is not None and position <= len(self._rows))
            self._rule(position, row, own)
        return [Term(fact, Kind.LIST) for fact in facts]

    def _count(self) -> Term:
        return self._total([Term.of(1)] * len(self._rows), self._results[0].default)

    def _sum(self) -> Term:
        terms = [row.terms[0] for row in self._rows]
        if any(term is None or term.kind not in (Kind.NUMBER, None) for term in terms):
            raise Refusal("with SUM, each output must be a number")
        return self._total([term for term in terms if term], self._results[0].default, is_null_without_hits=True)

    def _total(self, terms: list[Term], default: Term | None, is_null_without_hits: bool = False) -> Term:
        fact = name_text(self._results[0].fact)
        starts_from_zero = default.constant == 0 if default else not is_null_without_hits
        hits = None if starts_from_zero else self._hits
        total = fact if hits is None else name_text(f"{self._title}.sum")
        for position, (row, term) in enumerate(zip(self._rows, terms, strict=True), 1):
            self._rule(position, row, [f"{total} += {term.text}", *[f"{hits} += 1"] * (hits is not None)])
        if hits is not None:
            self._text.add(f"IF {hits} > 0 THEN {fact} = {total}")
            if default:
                self._text.add(f"OTHERWISE {fact} = {default.text}")
        return Term(fact, Kind.NUMBER)
