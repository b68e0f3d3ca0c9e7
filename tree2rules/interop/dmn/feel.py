"""FEEL text to trees, by the grammar in feel.lark."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedInput

from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.resources import resource_folder
from tree2rules.tables.grid import quoted

Node = Tree[Any]

_LONGEST = 1_000_000
_LONG_FUNCTIONS = (
    *("starts with", "ends with", "list contains", "round half up", "round half down", "round up", "round down"),
    *("years and months duration", "date and time", "string length", "upper case", "lower case", "is defined"),
)
_PASSED_OVER = r'"(?:[^"\\]|\\.)*"|`[^`]*`'
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}


@cache
def _parser() -> Lark:
    grammar = (resource_folder("grammars") / "feel.lark").read_text(encoding="utf-8")
    return Lark(grammar, start="tests", parser="lalr", lexer="basic", maybe_placeholders=False)


class FeelReader:
    """A name may hold spaces and signs, so only the `names` of a model show where one ends."""

    def __init__(self, names: Iterable[str]) -> None:
        long_names = {name for name in (*names, *_LONG_FUNCTIONS) if name and not name.isidentifier()}
        patterns = (r"\s+".join(map(re.escape, name.split())) for name in sorted(long_names, key=len, reverse=True))
        self._long_name = re.compile(rf"{_PASSED_OVER}|(?<!\w)(?P<name>{'|'.join(patterns)})(?!\w)", re.DOTALL)
        self.tests = cache(self._tests)

    def _tests(self, text: str) -> Node:
        if len(text) > _LONGEST:
            raise Refusal(f"the expression has more than {_LONGEST:,} characters, which is the limit")
        marked = self._long_name.sub(lambda found: f"`{found[0]}`" if found["name"] else found[0], text)
        try:
            return _parser().parse(marked)
        except UnexpectedInput as error:
            is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
            where = "at its end" if is_cut_short else f"from {quoted(marked[error.pos_in_stream :].replace('`', ''))}"
            raise Refusal(f"{quoted(text)} is not FEEL that rules can express, {where}") from None

    def expression(self, text: str) -> Node:
        first, *others = self.tests(text).children
        if others:
            raise Refusal(f"{quoted(text)} is several values, where one belongs")
        return first


def name_in(token: str) -> str:
    return " ".join(token.strip("`").split())


def text_in(token: str) -> str:
    def meant(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) > 1 and int(code[1:], 16) <= 0x10FFFF:
            return chr(int(code[1:], 16))
        return _ESCAPED.get(code, found[0])

    # Two escapes may be the halves of one character.
    return _ESCAPE.sub(meant, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
