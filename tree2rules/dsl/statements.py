"""The statements of a rule file as written. They hold their tokens, so that an error of meaning can point at one."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeGuard

from lark import Token


class Comparison(NamedTuple):
    """What a test says of its fact, such as `< 5`, `IN {1, 2}` or `IS MISSING`."""

    operator: str
    """A sign as it reads with the fact on the left, or "in", "not in", "is missing" or "is not missing"."""
    place: Token
    """Where an error about the operator points."""
    operands: tuple[Token, ...]

    @property
    def is_sign(self) -> bool:
        return not self.operator[0].isalpha()


class WrittenTest(NamedTuple):
    """A test of a name or an expression against literals."""

    subject: Term
    comparison: Comparison


class Relation(NamedTuple):
    """A test between two terms: a comparison with what is no literal, STARTS WITH or CONTAINS."""

    operator: str
    place: Token
    left: Term
    right: Term


class Between(NamedTuple):
    """A range, such as `1 < x <= 5`, as the tests on its two sides."""

    lower: WrittenTest | Relation
    upper: WrittenTest | Relation
    operators: tuple[Token, Token]


class Junction(NamedTuple):
    """Operands joined by AND or by OR. One may be the token MISSING, as in `(x < 5 OR MISSING)`."""

    connective: Literal["and", "or"]
    operands: list[Term]


class Negation(NamedTuple):
    keyword: Token
    inner: Term


class Group(NamedTuple):
    """A term in parentheses."""

    inner: Term


class Arithmetic(NamedTuple):
    """A sign between two operands, or before one."""

    operator: Token
    operands: tuple[Term, ...]


class FunctionCall(NamedTuple):
    name: Token
    operands: tuple[Term, ...]


Term = Token | WrittenTest | Relation | Between | Junction | Negation | Group | Arithmetic | FunctionCall
"""A condition or an expression. A token is a name or a literal."""


def inner_terms(term: Term) -> Sequence[Term]:
    """Those that stand directly inside it, from left to right, but for the literals of a `WrittenTest`."""
    if isinstance(term, WrittenTest):
        return (term.subject,)
    if isinstance(term, Junction | Arithmetic | FunctionCall):
        return term.operands
    if isinstance(term, Negation | Group):
        return (term.inner,)
    if isinstance(term, Relation):
        return (term.left, term.right)
    return (term.lower, term.upper) if isinstance(term, Between) else ()


def terms_in(term: Term) -> Iterator[Term]:
    """The term and all inside it. There is no recursion, since the limit on nesting is checked only later."""
    pending = [term]
    while pending:
        part = pending.pop()
        yield part
        if type(part) is not Token:
            pending.extend(reversed(inner_terms(part)))


def first_token(term: Term) -> Token:
    """Where an error about the whole term points."""
    while not isinstance(term, Token):
        if isinstance(term, FunctionCall):
            return term.name
        term = inner_terms(term)[0]
    return term


def first_operand(term: Term) -> Term:
    """What a run of arithmetic starts with."""
    while isinstance(term, Arithmetic):
        term = term.operands[0]
    return term


def last_operand(term: Term) -> Term:
    while isinstance(term, Arithmetic):
        term = term.operands[-1]
    return term


def without_parentheses(term: Term) -> Term:
    while isinstance(term, Group):
        term = term.inner
    return term


def is_name(term: Term) -> TypeGuard[Token]:
    return isinstance(term, Token) and term.type in ("NAME", "QUOTED_NAME")


def is_literal(term: Term) -> TypeGuard[Token]:
    return isinstance(term, Token) and term.type in ("STRING", "NUMBER", "DATE", "TRUE", "FALSE")


class Conclusion(NamedTuple):
    """`fact = value` or `fact += value`, after THEN, OTHERWISE or LET."""

    fact: Token
    operator: Token
    value: Term


class Share(NamedTuple):
    """`label: number`, a count in SEEN or a probability in PROBABILITY."""

    label: Token
    number: Token


class SharesClause(NamedTuple):
    """SEEN or PROBABILITY."""

    keyword: Token
    shares: list[Share]


class BecauseClause(NamedTuple):
    keyword: Token
    reason: Token


class RuleStatement(NamedTuple):
    start: Token
    name: Token | None
    premise: Term | None
    """None for an OTHERWISE."""
    conclusions: list[Conclusion]
    clauses: list[SharesClause | BecauseClause]


class Member(NamedTuple):
    """One value of an input's closed set: `"yes" ALSO "Yes" ALSO "YES"`."""

    value: Token
    also: list[Token]

    @property
    def spellings(self) -> list[Token]:
        return [self.value, *self.also]


class DefaultClause(NamedTuple):
    keyword: Token
    value: Token


class RequiredClause(NamedTuple):
    keyword: Token


class MissingClause(NamedTuple):
    keyword: Token
    codes: list[Token]


class EndClause(NamedTuple):
    """FROM or TO."""

    keyword: Token
    value: Token


class QuestionClause(NamedTuple):
    keyword: Token
    question: Token


InputClause = DefaultClause | RequiredClause | MissingClause | EndClause | QuestionClause


class InputStatement(NamedTuple):
    start: Token
    name: Token
    type: Token | list[Member]
    """The name of a type, or a closed set."""
    clauses: list[InputClause]


class OutputStatement(NamedTuple):
    start: Token
    name: Token
    type: Token | list[Token]
    unique: Token | None = None


class LetStatement(NamedTuple):
    start: Token
    conclusion: Conclusion


class AssertStatement(NamedTuple):
    start: Token
    premise: Term | None
    claim: Term
    because: BecauseClause | None


class MetaStatement(NamedTuple):
    start: Token
    name: Token
    operator: Token
    value: Token


class ReadStatement(NamedTuple):
    start: Token
    name: Token
    operator: Token
    value: Token | list[Token]


class FormatStatement(NamedTuple):
    start: Token
    number: Token


Commented = RuleStatement | InputStatement | OutputStatement | LetStatement | AssertStatement
"""A statement that keeps its comments when the file is rewritten."""

Statement = Commented | MetaStatement | ReadStatement | FormatStatement
