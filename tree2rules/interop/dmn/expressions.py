"""What a tree of FEEL means in rule text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple, Protocol

from lark import Tree

from tree2rules.interop.dmn import truths
from tree2rules.interop.dmn.feel import Node, name_in, text_in
from tree2rules.interop.dmn.inputs import Inputs, Unread
from tree2rules.interop.dmn.truths import Truth
from tree2rules.interop.importing.hit_policies import Term, constant_of
from tree2rules.interop.importing.premises import Premise, all_of
from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.model.values import Kind

SUBJECT = "?"
"""In a cell, the value of its column."""

# FEEL's `decimal` rounds halves to even, so it is not among these.
_FUNCTIONS = {"abs": "abs", "floor": "floor", "ceiling": "ceil", "min": "min", "max": "max", "round half up": "round"}
_PREDICATES = {"starts with": "STARTS WITH", "contains": "CONTAINS", "list contains": "CONTAINS"}
_PARTS_OF_A_DATE = ("year", "month", "weekday")


class Cases(NamedTuple):
    """The first whose premise holds gives the value. With none, it is null."""

    cases: list[tuple[Premise, Term | None]]


class Duration(NamedTuple):
    length: Term
    unit: str


Meaning = Term | Truth | Cases | Duration | Unread | dict[str, Any] | None
"""A dict is a structure, and None is null."""


class Model(Protocol):
    """What an expression needs of the model around it."""

    inputs: Inputs

    def as_term(self, meaning: Meaning) -> Term | None: ...
    def invoke(self, name: str, arguments: list[Meaning]) -> Meaning: ...


@dataclass(frozen=True, slots=True)
class Scope:
    """Gives each kind of node its meaning, by a method of the node's name."""

    model: Model
    outer: Callable[[str], Meaning]
    own: Mapping[str, Meaning]

    def with_names(self, names: Mapping[str, Meaning]) -> Scope:
        return replace(self, own={**self.own, **names})

    def meaning(self, node: Node) -> Meaning:
        method = getattr(self, f"_{node.data}", None)
        if method is None:
            raise Refusal("a list, a range or a test stands here as a value, and rules can only test against one")
        return method(*node.children)

    def term(self, node: Node, kind: Kind | None = None) -> Term | None:
        term = self.model.as_term(self.meaning(node))
        return term and self.model.inputs.typed(term, kind)

    def truth(self, node: Node) -> Truth:
        meaning = self.meaning(node)
        if isinstance(meaning, Truth):
            return meaning
        term = self.model.as_term(meaning)
        if term is None:
            return truths.UNKNOWN
        if self.model.inputs.typed(term, Kind.BOOLEAN).kind is not Kind.BOOLEAN:
            raise Refusal(f"{term.text} is not a boolean")
        if term.constant is not None:
            return truths.certain(bool(term.constant))
        return Truth(f"{term.text} = true", f"{term.text} = false")

    def passes(self, subject: Term | None, tests: list[Node]) -> Truth:
        """Whether the subject passes any of some unary tests."""
        match tests:
            case [Tree(data="call", children=["not", inner])]:
                return ~self.passes(subject, inner.children)
        verdicts, constants = [], []
        for test in tests:
            verdict = self._passes(subject, test)
            if isinstance(verdict, Truth):
                verdicts.append(verdict)
            elif verdict is None or verdict.constant is not None:
                subject, _ = self._alike(subject, verdict)
                constants.append(constant_of(verdict))
            else:
                verdicts.append(self._compared(subject, "=", verdict))
        return truths.either([*([truths.among(subject, constants)] if constants else []), *verdicts])

    def _passes(self, subject: Term | None, test: Node) -> Truth | Term | None:
        """The verdict, or else the value that the subject must equal."""
        match test.data, test.children:
            case "group" | "list", [_, inner, _]:
                return self.passes(subject, inner.children)
            case "open_test", [operator, end]:
                return self._compared(subject, str(operator), self.term(end))
            case "interval", [opening, low, high, closing]:
                return self._within(subject, low, high, opening == "[", closing == "]")
        aliases = [name for name, meaning in self.own.items() if name == SUBJECT or meaning is _THE_SUBJECT]
        if any(node.children[0] in (SUBJECT, *aliases) for node in test.find_data("name")):
            return self.with_names(dict.fromkeys([SUBJECT, *aliases], subject)).truth(test)
        term = self.term(test)
        if term and subject and term.kind is Kind.LIST:
            return truths.predicate(f"{term.text} CONTAINS {subject.text}")._replace(
                false=f"(NOT ({term.text} CONTAINS {subject.text}) OR MISSING)"
            )
        return term

    def with_alias(self, name: str) -> Scope:
        """Camunda lets a column give `?` another name."""
        return self.with_names({name: _THE_SUBJECT})

    def _alike(self, left: Term | None, right: Term | None) -> tuple[Term | None, Term | None]:
        if left is None or right is None:
            return left, right
        inputs = self.model.inputs
        left = inputs.typed(left, right.kind)
        right = inputs.typed(right, left.kind)
        if left.kind and right.kind and left.kind is not right.kind:
            raise Refusal(f"{left.text} is of type {left.kind}, and {right.text} of type {right.kind}")
        for fact, other in ((left, right), (right, left)):
            if fact.text in inputs.used and other.constant not in (None, ""):
                inputs.used[fact.text].named.add(other.constant)
        return left, right

    def _compared(self, left: Term | None, operator: str, right: Term | None) -> Truth:
        left, right = self._alike(left, right)
        return truths.compared(left, operator, right)

    def _number(self, token: str) -> Term:
        number = int(token) if token.isdecimal() and len(token) < 300 else float(token)
        return Term(str(token).lstrip("0") or "0", Kind.NUMBER, number) if token.isdecimal() else Term.of(number)

    def _string(self, token: str) -> Term:
        return Term.of(text_in(token))

    def _moment(self, token: str) -> Term | Duration:
        text = text_in(token)
        if days := re.fullmatch(r"(-?)P([0-9]{1,9})D", text):
            return Duration(Term.of(int(days[1] + days[2])), "days")
        try:
            if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
                return Term.of(date.fromisoformat(text))
        except ValueError:
            pass
        raise Refusal(f"{token} is no day and no number of days, and rules have no other times")

    def _true(self) -> Term:
        return Term.of(True)

    def _false(self) -> Term:
        return Term.of(False)

    def _null(self) -> None:
        return None

    def _name(self, token: str) -> Meaning:
        name = name_in(token)
        return self.own[name] if name in self.own else self.outer(name)

    def _group(self, _opening: str, inner: Node, _closing: str) -> Meaning:
        return self.meaning(inner.children[0] if len(inner.children) == 1 else inner)

    def _path(self, whole: Node, token: str) -> Meaning:
        meaning, name = self.meaning(whole), name_in(token)
        if isinstance(meaning, Duration) and name == meaning.unit:
            return meaning.length
        if isinstance(meaning, dict) and name in meaning:
            return meaning[name]
        if isinstance(meaning, Unread) and self.model.inputs.kind_of(meaning.element) is None:
            return self.model.inputs.part(meaning, name)
        term = None if isinstance(meaning, dict | Duration) else self.model.as_term(meaning)
        if term is None or term.kind is not Kind.DATE or name not in _PARTS_OF_A_DATE:
            raise Refusal(f"there is no component {name!r} here that rules can read")
        return Term(f"{name}({term.text})", Kind.NUMBER)

    def _choice(self, condition: Node, then: Node, otherwise: Node) -> Cases:
        premise = self.truth(condition).true
        inner = self._cases(then)
        if not inner or inner[-1][0] is not True:
            inner.append((True, None))
        cases = [*((all_of([premise, own]), term) for own, term in inner), *self._cases(otherwise)]
        return Cases([case for case in cases if case[0] is not False])

    def _cases(self, node: Node) -> list[tuple[Premise, Term | None]]:
        meaning = self.meaning(node)
        return list(meaning.cases) if isinstance(meaning, Cases) else [(True, self.model.as_term(meaning))]

    def _either(self, *operands: Node) -> Truth:
        return truths.either(map(self.truth, operands))

    def _both(self, *operands: Node) -> Truth:
        return truths.both(map(self.truth, operands))

    def _comparison(self, left: Node, operator: str, right: Node) -> Truth:
        return self._compared(self.term(left), operator, self.term(right))

    def _between(self, subject: Node, low: Node, high: Node) -> Truth:
        return self._within(self.term(subject), low, high, has_low=True, has_high=True)

    def _within(self, subject: Term | None, low: Node, high: Node, has_low: bool, has_high: bool) -> Truth:
        start, end = self.term(low), self.term(high)
        lower, upper = "<=" if has_low else "<", "<=" if has_high else "<"
        truth = truths.both([self._compared(start, lower, subject), self._compared(subject, upper, end)])
        if subject and start and end and subject.constant is None:
            return truth._replace(true=f"{start.text} {lower} {subject.text} {upper} {end.text}")
        return truth

    def _member(self, subject: Node, test: Node) -> Truth:
        return self.passes(self.term(subject), [test])

    def _signed(self, sign: str, operand: Node) -> Term | None:
        term = self.term(operand, Kind.NUMBER)
        if term is None or sign == "+":
            return term
        if type(term.constant) in (int, float):
            return Term.of(-term.constant)  # type: ignore[operator]
        return Term(f"(-({term.text}))", Kind.NUMBER)

    def _arithmetic(self, left: Node, operator: str, right: Node) -> Meaning:
        if operator == "**":
            raise Refusal("rules have no power (**), since languages differ in its last digit")
        first, second = self.meaning(left), self.meaning(right)
        if isinstance(second, Duration) and second.unit == "days" and operator in "+-":
            day = self.model.as_term(first)
            if day and self.model.inputs.typed(day, Kind.DATE).kind is Kind.DATE:
                return Term(f"({day.text} {operator} {second.length.text})", Kind.DATE)
        one, other = self.model.as_term(first), self.model.as_term(second)
        if one is None or other is None:
            return None
        text = f"({one.text} {operator} {other.text})"
        if operator == "-" and one.kind is other.kind is Kind.DATE:
            return Duration(Term(text, Kind.NUMBER), "days")
        kinds = {self.model.inputs.typed(term, Kind.NUMBER).kind for term in (one, other)}
        if kinds != {Kind.NUMBER}:
            raise Refusal("rules cannot join text" if Kind.TEXT in kinds else f"{operator} takes two numbers here")
        return Term(text, Kind.NUMBER)

    def _call(self, token: str, tests: Node | None = None) -> Meaning:
        name, arguments = name_in(token), [] if tests is None else tests.children
        match name, arguments:
            case "not", [operand]:
                return ~self.truth(operand)
            case "date" | "duration", [Tree(data="string", children=[text])]:
                return self._moment(str(text))
            case "min" | "max", [Tree(data="list", children=[_, items, _])]:
                return self._call(token, items)
            case "count", [items]:
                return self._applied("count", [self.term(items)], Kind.NUMBER)
            case "years and months duration", [_, _]:
                years = self._applied("years", [self.term(day, Kind.DATE) for day in arguments], Kind.NUMBER)
                return years and Duration(years, "years")
            case _, [whole, part] if name in _PREDICATES:
                left, right = self.term(whole, Kind.TEXT), self.term(part, Kind.TEXT)
                if left is None or right is None or (left.kind is Kind.LIST) != (name == "list contains"):
                    raise Refusal(f"{name} is given something that it does not take")
                return truths.predicate(f"{left.text} {_PREDICATES[name]} {right.text}")
            case _, [_, *others] if name in _FUNCTIONS and not (others and name in ("floor", "ceiling")):
                terms = [self.term(argument, Kind.NUMBER) for argument in arguments]
                return self._applied(_FUNCTIONS[name], terms, terms[0].kind if terms[0] else None)
        return self.model.invoke(name, list(map(self.meaning, arguments)))

    def _applied(self, function: str, terms: list[Term | None], kind: Kind | None) -> Term | None:
        texts = [term.text for term in terms if term]
        return Term(f"{function}({', '.join(texts)})", kind) if len(texts) == len(terms) else None


_THE_SUBJECT = Unread(SUBJECT)
