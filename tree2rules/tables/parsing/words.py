"""The distinct cells of a column of text, so that each is examined once however often it occurs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.model.values import Kind
from tree2rules.option_names import option
from tree2rules.tables.arrays import Arrow, Codes, Floats, Mask, encode, mask, strings
from tree2rules.tables.coding import category_counts
from tree2rules.tables.grid import Grid, quoted

MISSING_TEXT = ("?",)
MISSING_VALUE = (
    *MISSING_TEXT,
    *("NA", "N/A", "n/a", "N.A.", "#N/A", "#NA", "<NA>", "NaN", "-nan", "NaT", "NULL", "(null)", "\\N"),
    *("None", "nil", "missing", ".", "-", "--", "–", "—"),
)
"""What stands for a missing number, date or boolean, in any letter case."""
_FOLDED_MISSING = frozenset(map(str.lower, MISSING_VALUE))
_TRUTHS = {"true": True, "false": False}
_BITS = {"1": True, "0": False}


def is_missing_word(cell: str) -> bool:
    return cell.strip().lower() in _FOLDED_MISSING


@dataclass(frozen=True, eq=False)
class Words:
    """Row i of the column holds `cells[codes[i]]`, or nothing where the code is -1."""

    grid: Grid
    name: str
    codes: Codes
    cells: Arrow
    missing: tuple[str, ...] | None = None
    """The cells that mean missing, in place of the usual ones."""
    also_missing: tuple[str, ...] = ()

    @cached_property
    def trimmed(self) -> Arrow:
        """The cells without padding, or the quotes that a CSV parser leaves after a space."""
        return pc.utf8_trim_whitespace(pc.replace_substring_regex(self.cells, r'^ +"(.*)" *$', r"\1"))

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return category_counts(self.codes, len(self.cells))

    @cached_property
    def filled(self) -> Mask:
        """The cells that would not be missing in a column of numbers, dates or booleans."""
        absent = mask(pc.is_in(self.trimmed, value_set=strings(("", *(self.missing or ()), *self.also_missing))))
        if self.missing is None:
            absent |= mask(pc.is_in(pc.ascii_lower(self.trimmed), value_set=strings(sorted(_FOLDED_MISSING))))
        return ~absent

    def first(self, chosen: Mask) -> str:
        """The first of the chosen cells, as a message shows it."""
        return quoted(self.trimmed[int(np.argmax(chosen))].as_py())

    def error(self, chosen: Mask, problem: str) -> Error:
        """An error about the first of the chosen cells."""
        row: np.integer[Any] = np.argmax(self.codes == np.argmax(chosen))
        return self.grid.error(self.name, row, f"{self.first(chosen)} {problem}")


@dataclass(frozen=True, eq=False)
class ParsedCells:
    """What each distinct cell is as a number or a day, or NaN."""

    values: Floats
    resembles: Mask
    """The cells that some notation reads, even if the column's own does not."""
    doubt: Error | None = None
    """Why the values cannot be trusted. It is raised only if the column turns out to be of this kind."""
    notes: tuple[str, ...] = ()
    digits: Arrow | None = None
    """The numbers as bare digits, if all were written as integers."""


def text_cells(grid: Grid, name: str) -> Arrow:
    """A reader may hand over a column of floats as it is, to save parsing it."""
    cells = grid.columns[name]
    return cells.cast(pa.string()) if cells.type == pa.float64() else cells


def words_of(grid: Grid, name: str, missing: tuple[str, ...] | None, also_missing: tuple[str, ...] = ()) -> Words:
    codes, distinct = encode(text_cells(grid, name))
    return Words(grid, name, codes, distinct, missing, also_missing)


def notation_option(kind: Kind) -> str:
    """The option that says how numbers, or dates, are written."""
    return option("decimal" if kind is Kind.NUMBER else "date_format")


def booleans(words: Words, with_bits: bool = False) -> list[bool | None]:
    """What each cell is as a boolean, if it is one."""
    lower = pc.ascii_lower(words.trimmed).to_pylist()
    truths = _TRUTHS | _BITS if with_bits else _TRUTHS
    return [truths.get(word) if filled else None for word, filled in zip(lower, words.filled, strict=True)]
