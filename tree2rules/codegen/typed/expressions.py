"""Tests and expressions in a statically typed language."""

import math
from collections.abc import Mapping
from datetime import date
from itertools import batched
from typing import NamedTuple

from tree2rules.codegen.context import FactView
from tree2rules.codegen.layout import SOFT_BREAK, listed
from tree2rules.codegen.quoting import day_number
from tree2rules.codegen.script_formulas import ScriptFormulas
from tree2rules.codegen.scripts import Syntax
from tree2rules.codegen.typed.language import Language
from tree2rules.codegen.typed.names import Names
from tree2rules.model.evaluation import evaluate
from tree2rules.model.expressions import Call, Expression, Name, facts_in, kind_of_expression
from tree2rules.model.values import Kind, Value
from tree2rules.printing.expressions import grouped

_LONGEST_SPELT_OUT = 3
# More would outgrow the JVM's limit on the method that fills a set.
_LARGEST_SET = 2_000
_HELPERS = {"min": "least", "max": "greatest"}
_TRUTHS = {True: "yes", False: "no", None: "unknown"}


class NamedSet(NamedTuple):
    name: str
    is_text: bool
    literals: list[str]
    """In rising order."""


class Expressions(ScriptFormulas):
    """`sets` fills as tests are printed. `facts` is set once their variables are known."""

    def __init__(self, language: Language, names: Names) -> None:
        self._language = language
        self._names = names
        self.sets: dict[tuple[str, ...], NamedSet] = {}
        self.syntax = Syntax(
            literal=self.literal,
            ordered=self.literal,
            both=" && ",
            either=f" ||{SOFT_BREAK}",
            negated_comparison="!({})",
            equal="==",
            unequal="!=",
            has_one_equality=False,
            is_nan=language.is_nan,
            is_number=f"!{language.is_nan}",
            one_of=self._one_of,
            nan=language.nan,
            is_null=f"{{}} == {self.literal(None)}",
            choice="",
            each="",
            operations={},
        )
        super().__init__(self.syntax, {})

    def know(self, facts: Mapping[str, FactView]) -> None:
        self._facts = facts

    def literal(self, value: Value | None) -> str:
        if value is None or isinstance(value, bool):
            return self._names.cased(_TRUTHS[value], self._language.constant_case)
        if isinstance(value, str):
            return self._language.text_literal(value)
        number = float(day_number(value, joint="") if isinstance(value, date) else value)
        if math.isinf(number):
            return self._language.infinity if number > 0 else f"-{self._language.infinity}"
        return self._language.number_literal(number)

    def call(self, operation: str, *operands: str) -> str:
        """By the language's own means, or else by a helper."""
        if (pattern := self._language.operations.get(operation)) is not None:
            return pattern.format(*operands)
        return f"{self._names.helper(_HELPERS.get(operation, operation))}({', '.join(operands)})"

    def equality(self, left: str, right: str, is_text: bool, negated: bool) -> str:
        if not is_text:
            return f"{left} {'!=' if negated else '=='} {right}"
        if negated and "other text" not in self._language.operations:
            return f"!{self.call('same text', left, right)}"
        return self.call("other text" if negated else "same text", left, right)

    def _one_of(self, subject: str, literals: list[str], negated: bool) -> str:
        if not literals:
            # A constant would make compilers warn of code that cannot be reached.
            return f"{'!' * negated}{self.call('never')}"
        is_text = literals[0].startswith('"')
        if len(literals) <= _LONGEST_SPELT_OUT:
            parts = [self.equality(subject, literal, is_text, negated) for literal in literals]
        else:
            rising = sorted(literals, key=lambda literal: literal != '""')
            subject = subject if is_text else f"{subject} + 0.0"
            sets = (self._set(chunk, is_text) for chunk in batched(rising, _LARGEST_SET, strict=False))
            parts = ["!" * negated + self._language.among.format(set=name, subject=subject) for name in sets]
        return parts[0] if len(parts) == 1 else f"({listed(parts, ' &&' if negated else ' ||')})"

    def _set(self, literals: tuple[str, ...], is_text: bool) -> str:
        name = self._names.cased(f"in set{len(self.sets) + 1}", self._language.set_case)
        return self.sets.setdefault(literals, NamedSet(name, is_text, list(literals))).name

    def is_missing(self, subject: str, kind: Kind) -> str:
        if kind is Kind.TEXT:
            return self.equality(subject, '""', is_text=True, negated=False)
        return super().is_missing(subject, kind)

    def text(self, expression: Expression) -> str:
        if not isinstance(expression, Call):
            return self._facts[expression.fact].variable if isinstance(expression, Name) else self.literal(expression)
        if not any(facts_in(expression)):
            # Go would work it out in more than float64, and refuse an overflow.
            value = evaluate(expression, {})
            return self.missing(expression.kind) if value is None else self.literal(value)
        operands = [self.text(operand) for operand in expression.operands]
        if expression.kind is Kind.BOOLEAN:
            return self._predicate(expression, operands)
        if expression.operator == "negative":
            return f"-{grouped(expression, operands)[0]}"
        if expression.operator in ("+", "-", "*", "/"):
            return self._arithmetic(expression, operands)
        return self.call(expression.operator, *operands)

    def _arithmetic(self, call: Call, operands: list[str]) -> str:
        left, right = grouped(call, operands)
        divisor = call.operands[1]
        if call.operator == "/" and (isinstance(divisor, Name | Call) or not divisor):
            right = self.call("non zero", operands[1])
        if self._language.fuses and call.operator in ("*", "/"):
            # A compiler may turn a division by a constant into a product.
            return self.call("unfused", f"{left} {call.operator} {right}")
        return f"{left} {call.operator} {right}"

    def _predicate(self, call: Call, operands: list[str]) -> str:
        left, right = operands
        is_text = kind_of_expression(call.operands[1]) is Kind.TEXT
        if call.operator in ("=", "!="):
            verdict = self.equality(left, right, is_text, negated=call.operator == "!=")
        elif call.operator == "has":
            verdict = self.call("has text" if is_text else "has number", left, right)
        elif call.operator in ("starts with", "contains"):
            verdict = self.call(call.operator, left, right)
        else:
            verdict = f"{left} {call.operator} {right}"
        if left == right:
            # Compilers warn of a comparison of a thing with itself.
            verdict = "!" * (call.operator not in ("!=", "<", ">")) + self.call("never")
        missing = {
            self.is_missing(text, operand.kind): None
            for operand, text in zip(call.operands, operands, strict=True)
            if isinstance(operand, Name) and operand.kind is not Kind.LIST
        }
        return self.call("verdict", " || ".join(missing) or self.call("never"), verdict)
