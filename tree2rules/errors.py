"""The errors that a user can cause."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

_LONGEST_MESSAGE = 300


class Error(ValueError):
    """Bad input or usage. The message names the place and the cause."""


class RecordError(Error):
    """A record that cannot be decided. `fields` has a message for each input that is absent or of the wrong type.

    Example:
        >>> try:
        ...     t2r.parse("IF age > 18 AND income > 0 THEN ok = true").decide({"age": "old"})
        ... except t2r.RecordError as error:
        ...     list(error.fields)
        ['age', 'income']
    """

    def __init__(self, fields: dict[str, str]) -> None:
        super().__init__(fields)
        self.fields = fields

    def __str__(self) -> str:
        return "; ".join(self.fields.values())

    def to_dict(self) -> dict[str, object]:
        """As plain data, such as for the body of a response."""
        return {"error": str(self), "fields": dict(self.fields)}


class PlacedError(Error):
    """One or more problems in rule text. Each starts with its file, line and column."""

    causes: tuple[tuple[int, str], ...] = ()
    """The line and the cause of each."""


def closest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that `word` most likely misspells."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=likeness)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to end a message with, or nothing."""
    match = closest(word, choices)
    return "" if match is None else f"; did you mean {match!r}?"


def first_line(error: object) -> str:
    """Of another program's error. Engines quote the whole statement after their message."""
    lines = str(error).strip().splitlines()
    line = lines[0] if lines else type(error).__name__
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}..."


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    names = list(choices)
    if value not in names:
        raise Error(f"{option} must be one of {', '.join(names)}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise Error(f'{module} is not installed; in the tree2rules folder run: pip install ".[{extra}]"') from error
