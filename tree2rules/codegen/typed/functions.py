"""Statements, gathered into functions that are small enough for the JVM to hold and to compile to machine code."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree2rules.codegen.layout import listed
from tree2rules.codegen.typed.language import Language
from tree2rules.codegen.typed.names import Names

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_COSTLY = re.compile(r"[\w.]+")
# In names and numbers, each of which takes up to 5 bytes. HotSpot interprets a method of more than 8,000.
_LARGEST_FUNCTION = 1_400
# javac recurses once for each && of a chain, and its stack can run out at 700.
_MOST_JOINED_TESTS = 200


def code_in(text: str) -> str:
    """Without its comments and the insides of its strings."""
    return _STRING_OR_COMMENT.sub(lambda found: "s" if found[0][0] == '"' else "", text)


class Code(NamedTuple):
    """Lines, and about how much bytecode they make."""

    lines: list[str]
    size: int

    @classmethod
    def of(cls, parts: Iterable[Code]) -> Code:
        parts = list(parts)
        return cls([line for part in parts for line in part.lines], sum(part.size for part in parts))


class Signature(NamedTuple):
    type: str
    parameters: Sequence[str]
    arguments: Sequence[str]


@dataclass
class Function:
    heading: str
    lines: list[str]
    unused: list[str]
    """The parameters that it has no use for."""
    part: int
    """The class that it is in, where one cannot hold them all. 0 is the module's own."""


class Functions:
    """`all` has each function after those that it calls."""

    def __init__(self, language: Language, names: Names) -> None:
        self._language = language
        self._names = names
        self.all: list[Function] = []
        self._uses: dict[str, int] = {}

    def statement(self, text: str) -> Code:
        return Code(f"{text}{self._language.end}".split("\n"), _size(text) + 2)

    def comment(self, text: str) -> Code:
        if self._language.is_ascii:
            text = "".join(char if char.isascii() else json.dumps(char)[1:-1] for char in text)
        return Code([f"// {text}"], 0)

    def when(self, condition: str, body: Code, otherwise: Code | None = None) -> Code:
        language = self._language
        lines = [*(language.condition.format(condition) + language.opening).split("\n"), *self._indented(body)]
        if otherwise is not None:
            lines += [*language.otherwise.split("\n"), *self._indented(otherwise)]
        return Code([*lines, "}"], _size(condition) + body.size + (otherwise.size if otherwise else 0))

    def _indented(self, code: Code) -> list[str]:
        return [self._language.indent + line for line in code.lines]

    def define(self, words: str, signature: Signature, body: Code) -> str:
        """Gives a call of the new function."""
        language = self._language
        stem = self._names.helper(words)
        self._uses[stem] = self._uses.get(stem, 0) + 1
        name = stem if self._uses[stem] == 1 else f"{stem}_{self._uses[stem]}"
        while name != stem and name in self._uses:
            name += "_"
        self._uses.setdefault(name, 1)
        heading = language.signature.format(type=signature.type, name=name, parameters=", ".join(signature.parameters))
        words_in_body = set(re.findall(r"(?<![.>\w])\w+", code_in("\n".join(body.lines))))
        unused = [argument for argument in signature.arguments if argument not in words_in_body]
        part = len(self.all) // (language.functions_per_class or len(self.all) + 1)
        self.all.append(Function(self._names.type(heading).replace("* ", "*").rstrip(), body.lines, unused, part))
        return f"{f'Part{part}.' if part else ''}{name}({', '.join(signature.arguments)})"

    def ending(self, words: str, signature: Signature, statements: Sequence[Code]) -> Code:
        """Statements of which the last returns. What does not fit goes on in another function."""
        runs = list(_runs(statements, lambda code: code.size))
        body = Code.of(runs.pop())
        while runs:
            rest = self.statement(f"return {self.define(words, signature, body)}")
            body = Code.of([*runs.pop(), rest])
        return body

    def returning(self, words: str, signature: Signature, body: Code) -> Code:
        """The body of a branch, or if that is large, a call of it."""
        if body.size <= _LARGEST_FUNCTION // 2:
            return body
        return self.statement(f"return {self.define(words, signature, body)}")

    def in_turn(self, words: str, signature: Signature, statements: Sequence[Code]) -> Code:
        """Statements that return nothing. If they are many, they are shared among functions."""
        while sum(code.size for code in statements) > _LARGEST_FUNCTION and len(statements) > 1:
            runs = _runs(statements, lambda code: code.size)
            statements = [self.statement(self.define(words, signature, Code.of(run))) for run in runs]
        return Code.of(statements)

    def joined(self, tests: Sequence[str], sign: str, signature: Signature) -> str:
        """Tests with && or || between them. If they are many, they are shared among functions."""
        while sum(map(_size_of_test, tests)) > _LARGEST_FUNCTION and len(tests) > 1:
            bodies = (self.statement(f"return {listed(run, f' {sign}')}") for run in _runs(tests, _size_of_test))
            tests = [self.define("passes", signature._replace(type=self._language.boolean_type), b) for b in bodies]
        return listed(tests, f" {sign}")


def _size(text: str) -> int:
    return len(_COSTLY.findall(code_in(text)))


def _size_of_test(test: str) -> int:
    return max(_size(test), _LARGEST_FUNCTION // _MOST_JOINED_TESTS)


def _runs[Item](items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    run: list[Item] = []
    room = _LARGEST_FUNCTION
    for item in items:
        size = size_of(item)
        if run and size > room:
            yield run
            run, room = [], _LARGEST_FUNCTION
        run.append(item)
        room -= size
    yield run
