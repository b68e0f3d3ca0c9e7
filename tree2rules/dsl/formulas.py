"""Terms to typed expressions, with every mistake in them reported."""

import re
from collections.abc import Sequence
from itertools import pairwise

from lark import Token

from tree2rules.dsl.literals import KIND_PHRASE, LONGEST_QUOTE, bare_word_fix, check_exact, name_of, value_of
from tree2rules.dsl.problems import TooComplex
from tree2rules.dsl.scope import Scope
from tree2rules.dsl.signatures import FUNCTIONS, USAGE, Signature, fitting, signatures
from tree2rules.dsl.statements import (
    Arithmetic,
    FunctionCall,
    Group,
    Relation,
    Term,
    WrittenTest,
    first_operand,
    first_token,
    is_literal,
    is_name,
    last_operand,
    terms_in,
)
from tree2rules.errors import closest
from tree2rules.model.arithmetic import MOST_DIGITS
from tree2rules.model.expressions import COMPARISONS, Call, Expression, Formula, Name, kind_of_expression
from tree2rules.model.values import Kind
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import name_text

MAX_NESTING = 50
MAX_DEPTH = 100
MAX_PARTS = 1_000

_MISSPELT_OPERATORS = {"==": "=", "<>": "!="}
_FOREIGN_FUNCTIONS = {"ceiling": "ceil", "least": "min", "greatest": "max", "len": "count", "length": "count"}
_INEXACT_FUNCTIONS = ("exp", "log", "ln", "log10", "log2", "pow", "power", "sqrt")
# A range, a date or a code, which would pass for arithmetic: 18-25, 2024-3-1, 1/3/2024, 03/2024.
_NUMBERS_RUN_TOGETHER = re.compile(r"[0-9.]+-[0-9]|[0-9]+/[0-9]+/[0-9]|0[0-9]+/[0-9]|[0-9]+/0[0-9]")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}(?![0-9])")
_USE_A_RULE = "conclude it with rules: IF ... THEN x = true OTHERWISE x = false"


def nested(nesting: int) -> int:
    """The count of parentheses inside one more pair."""
    if nesting >= MAX_NESTING:
        raise TooComplex(f"parentheses nest more than {MAX_NESTING} deep, which is the limit")
    return nesting + 1


class Formulas:
    """Each method gives None after reporting what is wrong, and may raise `TooComplex`.

    An input with no type yet takes the one that its place in an expression asks for.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._report = scope.source.report

    def value(self, term: Term, nesting: int = 0) -> Expression | None:
        """An expression, or one comparison, which gives true or false."""
        if sum(not isinstance(part, Group) for part in terms_in(term)) > MAX_PARTS:
            raise TooComplex(
                f"this expression has more than {MAX_PARTS:,} parts, which is the limit", "use several LETs"
            )
        while isinstance(term, Group):
            term, nesting = term.inner, nested(nesting)
        if isinstance(term, WrittenTest) and term.comparison.is_sign:
            operator, place, (literal,) = term.comparison
            term = Relation(operator, place, term.subject, literal)
        if isinstance(term, Relation):
            return self._predicate(term, nesting)
        return self._expression(term, 0, nesting)

    def operator(self, written: str, place: Token) -> str:
        """The comparison that was meant."""
        if written in COMPARISONS or written[0].isalpha():
            return written
        meant = _MISSPELT_OPERATORS.get(written)
        if meant is None:
            self._report(place.start_pos, f"{written} is not a comparison", "write =, !=, <, <=, > or >=")
        else:
            self._report(place.start_pos, f"{written} is not an operator", f"write {meant}")
        return meant or "="

    def is_stray_word(self, term: Term, kind: Kind) -> bool:
        """Whether a lone name on the right names nothing, so that it may be text that lacks its quotes."""
        if not is_name(term) or self._scope.is_used_elsewhere(name_of(term)):
            return False
        name = name_of(term)
        fixes = [
            bare_word_fix(name, kind),
            f"declare it: INPUT {name_text(name)}: {'...' if kind is Kind.ANY else kind}",
        ]
        if meant := closest(name, self._scope.names(), likeness=0.8):
            fixes.insert(0, f"write {name_text(meant)}")
        cause = f"{term} is a bare word, which is neither a value nor a fact of these rules"
        self._report(term.start_pos, cause, "; or ".join(filter(None, fixes)))
        return True

    def _predicate(self, relation: Relation, nesting: int) -> Call | None:
        operator = self.operator(relation.operator, relation.place)
        left = self._expression(relation.left, 1, nesting)
        if left is None:
            return None
        kind = kind_of_expression(left)
        if isinstance(left, Name) and self._scope.refuses_word_for_missing(left.fact, operator, [relation.right]):
            return None
        if isinstance(left, Name) and kind is Kind.LIST and operator == "contains":
            return self._list_test(left, relation.right, nesting)
        is_ordering = operator[0] in "<>"
        if self.is_stray_word(relation.right, Kind.NUMBER if is_ordering and kind is Kind.ANY else kind):
            return None
        right = self._expression(relation.right, 1, nesting)
        if right is None:
            return None
        if isinstance(left, Name) and operator in ("=", "!=") and not self._could_equal(left, relation.right):
            return None
        return self._call(operator, relation.place, [relation.left, relation.right], [left, right])

    def _could_equal(self, name: Name, term: Term) -> bool:
        """False after reporting a literal that is none of the fact's values."""
        if not is_literal(term) or name.kind is Kind.ANY:
            return True
        return self._scope.value(term, name.fact, name.kind) is not None

    def _list_test(self, items: Name, term: Term, nesting: int) -> Call | None:
        kind = self._scope.facts.item_kinds.get(items.fact)
        if kind is None or self.is_stray_word(term, kind):
            return None
        if is_literal(term):
            item: Expression | None = self._scope.value(term, items.fact, kind)
        else:
            item = self.typed(self._expression(term, 1, nesting), term, kind, f"each item of {name_text(items.fact)}")
        return None if item is None else Call("contains", (items, item), Kind.BOOLEAN)

    def typed(self, expression: Expression | None, term: Term, wanted: Kind, subject: str) -> Expression | None:
        """The expression, if it has the type of `subject`. Where that is ANY, any type will do."""
        if expression is None:
            return None
        if isinstance(expression, Name) and expression.kind is Kind.ANY:
            if wanted is Kind.ANY:
                self._report_unknown_type(expression, term)
                return None
            return self._with_kind(expression, wanted)
        found = kind_of_expression(expression)
        if found is Kind.LIST:
            self._report(first_token(term).start_pos, "a list cannot be copied", "test it with CONTAINS or count(...)")
        elif wanted not in (found, Kind.ANY):
            cause = f"{subject} is {KIND_PHRASE[wanted]}, but {_quoted(expression)} is {KIND_PHRASE[found]}"
            self._report(first_token(term).start_pos, cause)
        else:
            return expression
        return None

    def _expression(self, term: Term, depth: int, nesting: int) -> Expression | None:
        if depth > MAX_DEPTH:
            raise TooComplex(f"this expression is more than {MAX_DEPTH} operations deep, the limit", "use several LETs")
        if isinstance(term, Token):
            return self._name(term) if is_name(term) else self._constant(term)
        if isinstance(term, Group):
            return self._expression(term.inner, depth, nested(nesting))
        if isinstance(term, Arithmetic):
            return self._arithmetic(term, depth, nesting)
        if isinstance(term, FunctionCall):
            return self._function(term, depth, nested(nesting))
        self._report(first_token(term).start_pos, "this is a condition, and a value belongs here", _USE_A_RULE)
        return None

    def _name(self, token: Token) -> Name | None:
        name = name_of(token)
        if not self._scope.knows(token, name):
            return None
        kind = self._scope.kind(name)
        # What is wrong with a concluded fact that has no type is reported where it is concluded.
        return None if kind is Kind.ANY and name in self._scope.facts.concluded else Name(name, kind)

    def _constant(self, token: Token) -> Expression | None:
        value = value_of(token, self._scope.source)
        check_exact(token, "the fact", self._scope.source, is_bound=True)
        if value == "":
            self._report(token.start_pos, "empty text counts as missing, so it is not a value")
            return None
        return value

    def _operands(self, terms: Sequence[Term], depth: int, nesting: int) -> list[Expression] | None:
        found = [self._expression(term, depth + 1, nesting) for term in terms]
        operands = [operand for operand in found if operand is not None]
        return operands if len(operands) == len(terms) else None

    def _arithmetic(self, term: Arithmetic, depth: int, nesting: int) -> Expression | None:
        sign, terms = term
        if len(terms) == 2 and self._is_no_arithmetic(sign, *terms):
            return None
        operands = self._operands(terms, depth, nesting)
        if operands is None:
            return None
        if len(terms) == 2:
            return self._call(sign.value, sign, terms, operands)
        negative = self._call("negative", sign, terms, operands)
        if negative is None:
            return None
        (operand,) = negative.operands
        if sign == "+":
            return operand
        return -operand if isinstance(operand, int | float) else negative

    def _is_no_arithmetic(self, sign: Token, before: Term, after: Term) -> bool:
        """Whether a sign with no spaces around it is more likely a part of one date, range or name."""
        left, right = last_operand(before), first_operand(after)
        if not isinstance(left, Token) or not isinstance(right, Token):
            return False
        source = self._scope.source
        if left.type == "NUMBER" and _NUMBERS_RUN_TOGETHER.match(
            source.text, (left.end_pos or 0) - len(left.lstrip("+-"))
        ):
            fix = f"write a date as 2024-03-01 and a range as 1 <= x <= 5; to compute, put spaces around {sign}"
            self._report(sign.start_pos, "this is neither a number nor a date", fix)
            return True
        is_one_word = left.type == right.type == "NAME" and left.end_pos == sign.start_pos == (right.start_pos or 0) - 1
        if is_one_word and sign in "-/" and not self._scope.could_be_arithmetic(sign, left.value, right.value):
            fix = f"put a name in backticks and text in double quotes; to compute, put spaces around {sign}"
            self._report(sign.start_pos, "this character cannot be part of a name", fix)
            return True
        return False

    def _function(self, term: FunctionCall, depth: int, nesting: int) -> Call | None:
        name = term.name.lower()
        if name not in FUNCTIONS:
            self._report_unknown_function(term.name)
            return None
        for before, after in pairwise(term.operands):
            self._check_comma(last_operand(before), first_operand(after))
        if not signatures(name, len(term.operands)):
            self._report(term.name.start_pos, f"{name} has the wrong number of operands", f"write {USAGE[name]}")
            return None
        operands = self._operands(term.operands, depth, nesting)
        if operands is None:
            return None
        if name == "round" and not all(type(digits) is int and abs(digits) <= MOST_DIGITS for digits in operands[1:]):
            cause = f"the digits of round are a whole number from -{MOST_DIGITS} to {MOST_DIGITS}, written out"
            self._report(
                first_token(term.operands[1]).start_pos, cause, "write round(x, 2), or round(x, -2) for hundreds"
            )
            return None
        return self._call(name, term.name, term.operands, operands)

    def _check_comma(self, left: Term, right: Term) -> None:
        """Refuse a comma between operands that may lie inside a number, as in max(1,000, x)."""
        if isinstance(left, Token) and isinstance(right, Token) and left.type == right.type == "NUMBER":
            source = self._scope.source
            if _THOUSANDS.match(source.text, (left.end_pos or 0) - len(left.lstrip("+-"))):
                fix = "write a number with no comma inside it, and put a space after each comma between operands"
                source.report(left.start_pos, f"{left},{right} could be one number or two", fix)

    def _report_unknown_function(self, token: Token) -> None:
        name = token.lower()
        cause = f"{token} is not a function"
        if name in _INEXACT_FUNCTIONS:
            cause += ", since the targets would not agree on its last bit"
            fix = "compute it beforehand and give it as an input; for a square, write x * x"
        elif name in ("today", "now"):
            fix = "give the day as an input, so that a record always gets the same decision"
        elif meant := _FOREIGN_FUNCTIONS.get(name) or closest(name, FUNCTIONS):
            fix = f"did you mean {meant}?"
        else:
            fix = f"use one of {', '.join(FUNCTIONS)}"
        self._report(token.start_pos, cause, fix)

    def _call(self, operator: str, place: Token, terms: Sequence[Term], operands: list[Expression]) -> Call | None:
        """The operation, if some signature takes these operands."""
        kinds = [kind_of_expression(operand) for operand in operands]
        candidates = signatures(operator, len(operands))
        found = fitting(candidates, kinds)
        if not found:
            self._report_wrong_types(operator, place, terms, operands, candidates)
            return None
        # Numbers are the usual guess, but nothing speaks for them in `a = b` or in `some_date - b`.
        if len(found) > 1 and (operator in ("=", "!=") or Kind.DATE in kinds):
            untyped = kinds.index(Kind.ANY)
            self._report_unknown_type(operands[untyped], terms[untyped])
            return None
        wanted, result = found[0]
        return Call(operator, tuple(map(self._with_kind, operands, wanted, strict=True)), result)

    def _with_kind(self, operand: Expression, kind: Kind) -> Expression:
        if not isinstance(operand, Name) or operand.kind is not Kind.ANY:
            return operand
        return Name(operand.fact, self._scope.facts.kinds.setdefault(operand.fact, kind))

    def _report_unknown_type(self, name: Expression, term: Term) -> None:
        text = expression_text(name)
        self._report(
            first_token(term).start_pos, f"nothing says what type {text} has", f"declare it: INPUT {text}: ..."
        )

    def _report_wrong_types(
        self, operator: str, place: Token, terms: Sequence[Term], operands: list[Expression], takes: list[Signature]
    ) -> None:
        kinds = [kind_of_expression(operand) for operand in operands]
        shown = "-" if operator == "negative" else operator if operator in FUNCTIONS else operator.upper()
        for at, (operand, kind) in enumerate(zip(operands, kinds, strict=True)):
            wanted = dict.fromkeys(signature.operands[at] for signature in takes)
            if kind is not Kind.ANY and kind not in wanted:
                needs = " or ".join(KIND_PHRASE[option] for option in wanted)
                cause = f"{_quoted(operand)} is {KIND_PHRASE[kind]}, and {shown} takes {needs}"
                self._report(first_token(terms[at]).start_pos, cause, _wrong_type_fix(operator, operand))
                return
        if operator == "+":
            self._report(
                place.start_pos, "a date cannot be added to a date", "add a number of days, or subtract the dates"
            )
        elif operator == "-":
            self._report(place.start_pos, "a date cannot be taken from a number", "subtract a date from a date")
        else:
            first = next(at for at, kind in enumerate(kinds) if kind is not Kind.ANY)
            other = next(at for at, kind in enumerate(kinds) if kind not in (kinds[first], Kind.ANY))
            sides = (f"{_quoted(operands[at])} is {KIND_PHRASE[kinds[at]]}" for at in (first, other))
            self._report(place.start_pos, ", but ".join(sides), f"{shown} needs operands of one type")


def _quoted(expression: Expression) -> str:
    text = expression_text(expression)
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}..."


def _wrong_type_fix(operator: str, operand: Expression) -> str | None:
    kind = kind_of_expression(operand)
    if kind is Kind.LIST:
        return f"write count({_quoted(operand)}), or test it with CONTAINS"
    if kind is Kind.BOOLEAN and isinstance(operand, Formula) and operator in "+-*":
        return f"count it with a rule: IF {_quoted(operand)} THEN points += 1"
    if isinstance(operand, str) and re.fullmatch(r"[-+]?[0-9.]+%?|[0-9]{4}-[0-9]{2}-[0-9]{2}", operand):
        return f"remove the quotes: {operand}"
    if kind is Kind.TEXT and operator == "+":
        return "text cannot be joined; collect it in a list with +="
    return None
