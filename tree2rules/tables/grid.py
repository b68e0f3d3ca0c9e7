"""Named columns of cells that are not typed yet, and where each cell came from."""

import unicodedata
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tree2rules.errors import Error, did_you_mean
from tree2rules.model.read_hints import NO_HINTS, ReadHints
from tree2rules.tables.arrays import indexes

MAX_COLUMNS = 100_000
_QUOTED_LENGTH = 60
_LISTED = 8
_VISIBLE_ASCII = range(ord("!"), ord("~") + 1)
_FULL_WIDTH_OFFSET = 0xFEE0
_FULL_WIDTH = str.maketrans({chr(code + _FULL_WIDTH_OFFSET): chr(code) for code in _VISIBLE_ASCII})


@dataclass(frozen=True, slots=True)
class Notation:
    """What a text file as a whole says about how its numbers are written."""

    separator: str | None = None
    decimal: str | None = None
    has_bits: bool = False
    """Whether a boolean may be stored as 0 or 1, as in SQLite and MySQL."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A table or a run of its rows. Each column is an Arrow array or a pandas Series."""

    origin: str
    columns: dict[str, Any]
    labels: Any
    """What a message calls each row: its number in a file, or its index in a frame."""
    notation: Notation | None = None
    """Present if the cells are a file's text, and absent if they have types of their own."""
    unnamed: frozenset[str] = frozenset()
    """The names that were made up for blank header cells."""
    notes: tuple[str, ...] = ()
    nominal: frozenset[str] = frozenset()
    """The columns that the file declares to hold categories, even if they look like numbers."""
    hints: ReadHints = NO_HINTS
    """What was worked out about the file's layout."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """For each column that cannot be read, why. That is an error only if the column is needed."""

    def require_readable(self, name: str) -> None:
        if name in self.faults:
            raise Error(self.faults[name])

    def __len__(self) -> int:
        return len(self.labels)

    def cells_to_parse(self, n_columns: int) -> int:
        """The work of reading so many columns, which decides whether threads pay. A frame's cells need no parsing."""
        return 0 if self.notation is None else len(self) * n_columns

    def take(self, rows: NDArray[Any]) -> Grid:
        picked = indexes(rows)
        columns = {
            name: cells.take(picked if isinstance(cells, pa.ChunkedArray) else rows)
            for name, cells in self.columns.items()
        }
        labels = self.labels.start + rows if isinstance(self.labels, range) else self.labels[rows]
        return replace(self, columns=columns, labels=labels)

    def head(self, rows: int) -> Grid:
        columns = {name: getattr(cells, "iloc", cells)[:rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, labels=self.labels[:rows])

    def noting(self, *notes: str) -> Grid:
        return replace(self, notes=(*self.notes, *notes))

    def error(self, name: str, row: int | np.integer[Any], problem: str) -> Error:
        return Error(f"{self.origin}, row {self.labels[row]}, column {name!r}: {problem}")

    def find(self, name: str, taken: Container[str] = ()) -> str:
        """The column that `name` means. A file's header may differ in case, if nothing else could be meant."""
        if name in self.columns:
            return name
        # Other programs keep the space of a header typed as "a, b".
        padded = [other for other in self.columns if other.strip() == name.strip() and other not in taken]
        if len(padded) == 1:
            return padded[0]
        # Case is all that tells `t` from `T`.
        if self.notation is not None and len(name) > 1:
            alike = [other for other in self.columns if other.casefold() == tidy_text(name).casefold()]
            if len(alike) == 1 and alike[0] not in taken:
                return alike[0]
        all_names = listed([quoted(other) for other in self.columns]) or "none"
        hint = did_you_mean(name, self.columns) or f"; it has {all_names}"
        raise Error(f"{self.origin} has no column {name!r}{hint}")


def check_names(origin: str, names: Sequence[str], fix: str = "rename one") -> None:
    if len(names) > MAX_COLUMNS:
        raise Error(f"{origin} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}")
    if len(set(names)) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise Error(f"{origin} has {times} columns named {name!r}; {fix}")


def tidy_text(cell: str) -> str:
    """A file's cell without padding, and with its accents composed."""
    text = cell.strip()
    # CSV parsers leave the quotes on a cell that follows a separator and a space.
    if cell.startswith(" ") and len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"').strip()
    return unicodedata.normalize("NFC", text)


def narrowed(text: str) -> str:
    """With ASCII for the full-width forms that East Asian keyboards type. NFKC would also turn 10² into 102."""
    return text.translate(_FULL_WIDTH)


def quoted(value: object) -> str:
    """A cell as a one-line message shows it."""
    text = repr(value)
    return text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "..."


def listed(items: Sequence[str]) -> str:
    """The first few items with commas between, and how many more there are."""
    more = len(items) - _LISTED
    return ", ".join(items) if more <= 1 else f"{', '.join(items[:_LISTED])} and {more:,} more"
