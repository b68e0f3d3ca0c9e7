"""What `learn` was told or worked out about its file. A rule file holds each as a READ line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

Hint = str | int | bool | tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadHints:
    """How the training table was read, so that later tables are read the same way.

    Each hint settles a doubt that a later table leaves open, and yields to what that table or an option makes plain.
    Those that are named after a reading option hold that option's value.
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    header_row: int | None = None
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    """The cells of the row of units below the header."""
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    thousands: str | None = None
    """The mark that grouped digits, if that was a point."""
    date_format: str | None = None
    first_year: int | None = None
    keep_case: tuple[str, ...] = ()
    merge_case: tuple[str, ...] = ()
    percent: tuple[str, ...] = ()
    """The inputs that held percentages of up to 100%, so that a bare 5 has probably lost its sign."""
    refuse_percent: tuple[str, ...] = ()
    """The inputs whose thresholds may take 5% for 5 or for 0.05, so that no cell in percent can be read for them."""

    def items(self) -> Iterator[tuple[str, Hint]]:
        """The hints that are set."""
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                yield field.name, value

    def for_input(self, name: str) -> ReadHints:
        """The same hints, with no other input in the lists of those that are in percent."""
        percent = (name,) if name in self.percent else ()
        refused = (name,) if name in self.refuse_percent else ()
        return replace(self, percent=percent, refuse_percent=refused)

    @classmethod
    def merged(cls, several: Sequence[ReadHints]) -> ReadHints:
        """The hints of several files. Where two settle a doubt in different ways, it stays open."""
        given: dict[str, list[Any]] = {}
        for hints in several:
            for name, value in hints.items():
                given.setdefault(name, []).append(value)
        agreed: dict[str, Any] = {}
        for name, values in given.items():
            if name in _SETS:
                agreed[name] = tuple(dict.fromkeys(item for value in values for item in value))
            elif len(set(values)) == 1:
                agreed[name] = values[0]
        return cls(**agreed)


_SETS = ("units", "missing", "keep_case", "merge_case", "percent", "refuse_percent")
NO_HINTS = ReadHints()
HINT_TYPES: dict[str, type] = {
    **dict.fromkeys(("sheet", "encoding", "separator", "decimal", "thousands", "date_format"), str),
    **dict.fromkeys(("header_row", "first_year"), int),
    **dict.fromkeys(("names", *_SETS), tuple),
    "header": bool,
}
