"""How to read a table. Each field is the command-line flag of the same name."""

import codecs
from dataclasses import dataclass

from tree2rules.errors import Error


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Answers to what a file leaves open. The last three fields only bear on learning."""

    sheet: str | None = None
    """The workbook's sheet, by name or by position from 1. The default is the first that has cells."""
    encoding: str | None = None
    """The text encoding, such as gbk or cp1252."""
    separator: str | None = None
    """The character between cells. "tab" is a tab, and "space" is any run of blanks."""
    header: bool | None = None
    """--header or --no-header. With neither, the first row holds the names, but is refused if it looks like data."""
    names: tuple[str, ...] = ()
    """Column names for a file that has none. Without them, --no-header gives column1, column2 and so on."""
    missing: tuple[str, ...] | None = None
    """The cells that mean missing, in place of the usual ones. An empty cell always does."""
    decimal: str | None = None
    """The decimal mark, "." or ","."""
    date_format: str | None = None
    """How dates are written, in strptime codes such as %d/%m/%Y."""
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
            raise Error(f"--decimal must be '.' or ',', not {self.decimal!r}")
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise Error(f"--separator must be one ASCII character, tab or space, not {self.separator!r}")
        if both := [name for name in self.merge_case if name in self.keep_case]:
            raise Error(f"{both[0]!r} is given to both --merge-case and --keep-case")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except LookupError:
                raise Error(f"--encoding {self.encoding!r} is not a known text encoding") from None

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` stands for."""
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)


def as_names(given: object) -> tuple[str, ...]:
    """One name or several, as a tuple. A lone string must not be taken letter by letter."""
    several = hasattr(given, "__iter__") and not isinstance(given, str)
    return tuple(map(str, given)) if several else (str(given),)  # type: ignore[call-overload]


DEFAULTS = ReadOptions()
