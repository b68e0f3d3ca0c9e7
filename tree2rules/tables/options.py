"""How to read a table. Each field is a keyword in Python, and the flag of the same name in the terminal."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tree2rules.errors import Error
from tree2rules.model.read_hints import HINT_TYPES
from tree2rules.option_names import option, option_name

OPTIONS_THAT_NAME_COLUMNS = ("merge_case", "keep_case", "use")
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_LAST_HEADER_ROW = 1000
_FIRST_YEARS = range(1000, 9900)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Answers to what a file leaves open. The last field only bears on learning."""

    sheet: str | None = None
    """The workbook's sheet, by name or by position from 1. The default is the first that has cells."""
    encoding: str | None = None
    """The text encoding, such as gbk or cp1252."""
    separator: str | None = None
    """The character between cells. "tab" is a tab, and "space" is any run of blanks."""
    header: bool | None = None
    """Whether the first row holds the names. By default it does, but is refused if it looks like data."""
    header_row: int | None = None
    """The number of the row that holds the names, from 1. Everything above it is passed over."""
    names: tuple[str, ...] = ()
    """Column names for a file that has none. Without them, its columns are column1, column2 and so on."""
    missing: tuple[str, ...] | None = None
    """The cells that mean missing, in place of the usual ones. An empty cell always does."""
    decimal: str | None = None
    """The decimal mark, "." or ","."""
    date_format: str | None = None
    """How dates are written, in strptime codes such as %d/%m/%Y."""
    first_year: int | None = None
    """Two-digit years are read as the hundred years from this one."""
    merge_case: tuple[str, ...] = ()
    """Columns in which letter case never matters."""
    keep_case: tuple[str, ...] = ()
    """Columns in which letter case always matters."""
    use: tuple[str, ...] = ()
    """Columns to learn from even though they look like identifiers or free text."""

    def __post_init__(self) -> None:
        for field in ("names", "missing", "merge_case", "keep_case", "use"):
            if (given := getattr(self, field)) is not None:
                object.__setattr__(self, field, as_names(given))
        if self.decimal not in (None, ".", ","):
            raise Error(f"{option_name('decimal')} must be '.' or ',', not {self.decimal!r}")
        _require_within("header_row", self.header_row, range(1, _LAST_HEADER_ROW + 1))
        _require_within("first_year", self.first_year, _FIRST_YEARS)
        if self.header_row is not None and self.header is False:
            conflict = f"so it cannot go with {option('header', False)}"
            raise Error(f"{option_name('header_row')} names the row of the header, {conflict}")
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            wanted = "one ASCII character, tab or space"
            raise Error(f"{option_name('separator')} must be {wanted}, not {self.separator!r}")
        if both := [name for name in self.merge_case if name in self.keep_case]:
            raise Error(f"{both[0]!r} is given to both {option_name('merge_case')} and {option_name('keep_case')}")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except LookupError:
                raise Error(f"{option_name('encoding')} {self.encoding!r} is not a known text encoding") from None

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` stands for."""
        return delimiter_of(self.separator)

    def with_columns_found(self, find: Callable[[str], str]) -> ReadOptions:
        """The options with each column's name as the table spells it."""
        found: dict[str, Any] = {name: tuple(map(find, getattr(self, name))) for name in OPTIONS_THAT_NAME_COLUMNS}
        return replace(self, **found)

    def as_hints(self) -> dict[str, Any]:
        """The options that were given, as READ lines hold them."""
        given = {name: getattr(self, name, None) for name in HINT_TYPES} | {"separator": self.delimiter}
        return {name: value for name, value in given.items() if value is not None and value != ()}


def delimiter_of(separator: str | None) -> str | None:
    return None if separator is None else _NAMED_SEPARATORS.get(separator, separator)


def _require_within(keyword: str, value: object, allowed: range) -> None:
    if value is not None and (type(value) is not int or value not in allowed):
        wanted = f"a whole number from {allowed[0]} to {allowed[-1]}"
        raise Error(f"{option_name(keyword)} must be {wanted}, not {value!r}")


def as_names(given: object) -> tuple[str, ...]:
    """One name or several, as a tuple. A lone string must not be taken letter by letter."""
    several = hasattr(given, "__iter__") and not isinstance(given, str)
    return tuple(map(str, given)) if several else (str(given),)  # type: ignore[call-overload]


DEFAULTS = ReadOptions()


def check_hint(name: str, value: object) -> None:
    """Refuse a READ line's value if the option of that name would."""
    if name in ("encoding", "separator", "decimal", "header_row", "first_year"):
        ReadOptions(**{name: value})  # type: ignore[arg-type]
