"""Rule text in which each statement remembers the place in another file that it comes from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tree2rules.dsl.parser import parse_text
from tree2rules.errors import Error, PlacedError
from tree2rules.model.rules import FORMAT, RuleSet

_MOST_SHOWN = 100
_MOST_CHARACTERS = 50_000_000


class Refusal(Exception):
    """Something has no exact translation. Without a cause, that has been said already."""


class _Statement(NamedTuple):
    order: int
    place: str
    text: str


class RuleText:
    """Statements come out by their `order`, and then as they were added."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.order = 0
        self.place = origin
        self.n_refused = 0
        self._statements: list[_Statement] = []
        self._n_characters = 0
        self._problems: dict[str, None] = {}

    def add(self, text: str) -> None:
        self._n_characters += len(text)
        if self._n_characters > _MOST_CHARACTERS:
            raise Error(f"{self.origin} makes over {_MOST_CHARACTERS:,} characters of rules, which is the limit")
        self._statements.append(_Statement(self.order, self.place, text))

    @contextmanager
    def at(self, part: str, afresh: bool = False) -> Iterator[None]:
        """Within a part of the present place, or `afresh` of the file. A refusal ends the block, and is recorded."""
        outer = self.place
        self.place = f"{self.origin if afresh else outer}, {part}"
        try:
            yield
        except Refusal as refusal:
            self.n_refused += 1
            if refusal.args:
                self._problems[f"{self.place}: error: {refusal}"] = None
        finally:
            self.place = outer

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Each part of the block gets its turn. If any is refused, so is the whole."""
        before = self.n_refused
        yield
        if self.n_refused > before:
            raise Refusal

    def rules(self) -> RuleSet:
        statements = sorted(self._statements, key=lambda statement: statement.order)
        if not statements or not statements[0].text.lstrip().upper().startswith(("FORMAT", "#")):
            statements.insert(0, _Statement(0, self.origin, f"FORMAT {FORMAT}"))
        places = [statement.place for statement in statements for _ in statement.text.split("\n")]
        were_refused = bool(self._problems)
        try:
            rules = parse_text("\n".join(statement.text for statement in statements))
        except PlacedError as error:
            # What was left out would cause errors of its own.
            if not were_refused:
                self._problems |= dict.fromkeys(f"{places[line - 1]}: error: {cause}" for line, cause in error.causes)
        if self._problems:
            raise PlacedError(_listed(list(self._problems)))
        return rules


def _listed(problems: list[str]) -> str:
    more = [f"and {len(problems) - _MOST_SHOWN:,} more errors"] if len(problems) > _MOST_SHOWN else []
    return "\n".join([*problems[:_MOST_SHOWN], *more])
