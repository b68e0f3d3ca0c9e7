"""Errors in rule text, shown as a compiler shows them."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tree2rules.errors import PlacedError

_MOST_SHOWN = 100
_WIDEST_LINE = 160


class TooComplex(Exception):
    """A condition or an expression is past a stated limit."""

    def __init__(self, cause: str, fix: str = "use IN, or conclude a fact for each part") -> None:
        self.cause = cause
        self.fix = fix


class Problem(NamedTuple):
    offset: int
    """Where in the text it lies, in characters from the start."""
    cause: str
    fix: str | None = None


@dataclass
class SourceFile:
    """One file's text, and the problems found in it so far."""

    name: str
    text: str
    problems: list[Problem] = field(default_factory=list)
    version: int | None = None
    """The FORMAT that the file states."""
    writes_percentage: bool = False

    def report(self, offset: int | None, cause: str, fix: str | None = None) -> None:
        self.problems.append(Problem(offset or 0, cause, fix))

    @contextmanager
    def within_limits(self, offset: int | None) -> Iterator[None]:
        """Report at this place any limit that the block passes, which then ends."""
        try:
            yield
        except TooComplex as error:
            self.report(offset, error.cause, error.fix)

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def _shown(self, problem: Problem) -> str:
        """The place and the cause, the line with a caret below it, and the fix."""
        offset = problem.offset
        line_start = self.text.rfind("\n", 0, offset) + 1
        column = offset - line_start
        shown_from = offset - _WIDEST_LINE // 2 if column > _WIDEST_LINE else line_start
        line, _, _ = self.text[shown_from : offset + _WIDEST_LINE].partition("\n")
        line = "".join(char if char.isprintable() else " " for char in line).rstrip()
        indent = sum(map(_width, line[: offset - shown_from]))
        heading = f"{self.name}:{self.line_of(offset)}:{column + 1}: error: {problem.cause}"
        lines = [heading, line, " " * indent + "^"]
        if problem.fix:
            lines.append(f"fix: {problem.fix}")
        return "\n".join(lines)

    def messages(self) -> list[str]:
        problems = sorted(dict.fromkeys(self.problems), key=lambda problem: problem.offset)
        messages = [self._shown(problem) for problem in problems[:_MOST_SHOWN]]
        if len(problems) > _MOST_SHOWN:
            messages.append(f"{self.name}: and {len(problems) - _MOST_SHOWN:,} more errors")
        return messages


def raise_problems(*sources: SourceFile) -> None:
    messages = [message for source in sources for message in source.messages()]
    if messages:
        error = PlacedError("\n\n".join(messages))
        shown = ((source, problem) for source in sources for problem in source.problems[:_MOST_SHOWN])
        error.causes = tuple((source.line_of(problem.offset), problem.cause) for source, problem in shown)
        raise error


def _width(char: str) -> int:
    """How many columns of a terminal a character takes."""
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
