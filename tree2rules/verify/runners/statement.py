"""A file of SQL as a query that can be pointed at another table."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tree2rules.codegen.dialect import Dialect
from tree2rules.verify.runners.runner import CodeFailed

_DIALECT = re.compile(r"^-- Dialect: (\w+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Statement:
    """The text before and after the name of the table that it reads."""

    before: str
    after: str
    names: tuple[str, ...]
    """The quoted names that it reads from the table."""
    is_expression: bool

    def on(self, table: str) -> str:
        return f"{self.before}{table}{self.after}"


class _Token(NamedTuple):
    word: str
    """As it is written, with any quotes, in upper case."""
    quoted_name: str | None
    """The name that it stands for, if it is one in the dialect's quotes."""
    start: int
    end: int


def dialect_in_header(code: str) -> str | None:
    found = _DIALECT.search(code)
    return found[1] if found else None


def read_statement(code: str, dialect: Dialect) -> Statement:
    """A SELECT, the SELECT of a CREATE VIEW, or a bare expression. Raises `CodeFailed` for anything else."""
    tokens = _tokens(code, dialect)
    while tokens and tokens[-1].word == ";":
        tokens.pop()
    words = {token.word for token in tokens}
    if not words or ";" in words:
        raise CodeFailed("the code must be one SELECT, CREATE VIEW or expression")
    if "SELECT" in words or "FROM" in words:
        return _query(code, _without_create_view(tokens))
    expression = code[: tokens[-1].end]
    return Statement(f"SELECT\n{expression}\nFROM ", "", _names_read(tokens), is_expression=True)


def _tokens(code: str, dialect: Dialect) -> list[_Token]:
    """Comments are left out. sqlglot knows each dialect that verify runs by the same name."""
    from sqlglot import tokenize
    from sqlglot.errors import TokenError

    try:
        found = tokenize(code, dialect.name)
    except TokenError:
        raise CodeFailed("the code cannot be read as SQL; is a quote or a comment left open?") from None
    opening_quote, _ = tuple(dialect.quotes)
    tokens = []
    for token in found:
        end = token.end + 1
        written = code[token.start : end]
        quoted_name = token.text if written.startswith(opening_quote) else None
        tokens.append(_Token(written.upper(), quoted_name, token.start, end))
    return tokens


def _without_create_view(tokens: list[_Token]) -> list[_Token]:
    words = [token.word for token in tokens]
    if words[0] == "CREATE" and "VIEW" in words and "AS" in words:
        return tokens[words.index("AS") + 1 :]
    return tokens


def _query(code: str, tokens: list[_Token]) -> Statement:
    """The table is the one after the first FROM."""
    words = [token.word for token in tokens]
    names_a_table = "FROM" in words[:-1]
    if not (names_a_table and words[0] in ("SELECT", "WITH")):
        raise CodeFailed("the code must be one SELECT from a table, a CREATE VIEW or an expression")
    first_part = words.index("FROM") + 1
    last_part = first_part
    # The parts of schema.name have a dot between them.
    while last_part + 2 < len(words) and words[last_part + 1] == ".":
        last_part += 2
    return Statement(
        before=code[tokens[0].start : tokens[first_part].start],
        after=code[tokens[last_part].end : tokens[-1].end],
        names=_names_read(tokens[:first_part]),
        is_expression=False,
    )


def _names_read(tokens: list[_Token]) -> tuple[str, ...]:
    """The quoted names, but for aliases and collations."""
    names = []
    previous_word = ""
    for token in tokens:
        if token.quoted_name and previous_word not in ("AS", "COLLATE"):
            names.append(token.quoted_name)
        previous_word = token.word
    return tuple(dict.fromkeys(names))
