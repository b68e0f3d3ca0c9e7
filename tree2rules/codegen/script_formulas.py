"""Expressions in Python and JavaScript.

A missing number or date is NaN, which arithmetic passes on by itself. A date is the number 2024_03_01.
"""

from collections.abc import Mapping
from datetime import date

from tree2rules.codegen.context import DecisionView, FactView
from tree2rules.codegen.layout import SOFT_BREAK
from tree2rules.codegen.scripts import Syntax
from tree2rules.model.expressions import Call, Expression, Name, kind_of_expression
from tree2rules.model.rules import Outcome
from tree2rules.model.values import Kind
from tree2rules.printing.expressions import grouped

_SIGNS = ("+", "-", "*", "/")


class ScriptFormulas:
    def __init__(self, syntax: Syntax, facts: Mapping[str, FactView]) -> None:
        self._syntax = syntax
        self._facts = facts

    def value(self, step: DecisionView, outcome: Outcome | None) -> str:
        """What a step's function returns. A step that only picks among constants returns them as callers get them."""
        if step.computes:
            return self.missing(step.fact.kind) if outcome is None else self.text(outcome.value)
        constant = None if outcome is None else outcome.value
        assert not isinstance(constant, Name | Call)
        return self._syntax.literal(constant)

    def missing(self, kind: Kind) -> str:
        if kind.ordered:
            return self._syntax.nan
        return self._syntax.literal("" if kind is Kind.TEXT else None)

    def is_missing(self, subject: str, kind: Kind) -> str:
        if kind.ordered:
            return self._syntax.is_nan.format(subject)
        return self._syntax.is_null.format(subject) if kind is Kind.BOOLEAN else f'{subject} {self._syntax.equal} ""'

    def text(self, expression: Expression) -> str:
        if isinstance(expression, Name):
            return self._facts[expression.fact].variable
        if isinstance(expression, date):
            return self._syntax.ordered(expression)
        if not isinstance(expression, Call):
            is_number = kind_of_expression(expression) is Kind.NUMBER
            return self._syntax.literal(float(expression) if is_number else expression)
        operands = [self.text(operand) for operand in expression.operands]
        if expression.kind is Kind.BOOLEAN:
            return self._predicate(expression, operands)
        if expression.operator == "negative":
            return f"-{grouped(expression, operands)[0]}"
        if expression.operator in _SIGNS:
            return self._arithmetic(expression, operands)
        return self._syntax.operations[expression.operator].format(*operands)

    def _arithmetic(self, call: Call, operands: list[str]) -> str:
        left, right = grouped(call, operands)
        divisor = call.operands[1]
        if call.operator == "/" and (isinstance(divisor, Name | Call) or not divisor):
            right = f"({operands[1]}{self._syntax.either}{self._syntax.nan})".replace(SOFT_BREAK, " ")
        return f"{left} {call.operator} {right}"

    def _predicate(self, call: Call, operands: list[str]) -> str:
        syntax = self._syntax
        signs = {"=": syntax.equal, "!=": syntax.unequal}
        if call.operator in syntax.operations:
            verdict = syntax.operations[call.operator].format(*operands)
        else:
            verdict = f"{operands[0]} {signs.get(call.operator, call.operator)} {operands[1]}"
        missing = [
            self.is_missing(text, operand.kind)
            for operand, text in zip(call.operands, operands, strict=True)
            if isinstance(operand, Name) and operand.kind is not Kind.LIST
        ]
        if not missing:
            return verdict
        either = syntax.either.replace(SOFT_BREAK, " ")
        return syntax.choice.format(test=either.join(missing), then=syntax.literal(None), otherwise=verdict)

    def result(self, step: DecisionView) -> str:
        """A computed fact's variable, as callers get it."""
        variable = step.fact.variable
        if step.fact.kind is not Kind.LIST:
            return self._as_given_out(variable, step, may_be_missing=True)
        item = self._as_given_out("item", step, may_be_missing=False)
        return variable if item == "item" else self._syntax.each.format(item=item, items=variable)

    def _as_given_out(self, subject: str, step: DecisionView, may_be_missing: bool) -> str:
        syntax = self._syntax
        kind = step.item_kind
        present = subject
        if kind is Kind.DATE:
            present = syntax.operations["as date"].format(subject)
        elif kind is Kind.NUMBER:
            present = syntax.operations["as integer" if step.is_whole else "as number"].format(subject)
        if kind is Kind.BOOLEAN or not may_be_missing:
            return present
        return syntax.choice.format(test=self.is_missing(subject, kind), then=syntax.literal(None), otherwise=present)
