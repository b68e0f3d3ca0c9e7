"""One input of the rules, read from a table's column in the type that the rules declare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree2rules.model.declarations import Input
from tree2rules.model.read_hints import ReadHints
from tree2rules.model.reading import READERS, day_of
from tree2rules.model.values import Kind, Value, position
from tree2rules.option_names import option
from tree2rules.printing.literals import plain_text
from tree2rules.tables.arrays import Codes, Mask, encode
from tree2rules.tables.coding import as_categories, as_floats, coded, per_row, without_missing_codes
from tree2rules.tables.columns import Column
from tree2rules.tables.expected import Expected
from tree2rules.tables.formats.frames import given_column, require_kind
from tree2rules.tables.grid import Grid, Notation
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.parsing.dates import DateReader
from tree2rules.tables.parsing.numbers import NumberReader
from tree2rules.tables.parsing.words import MISSING_TEXT, Words, booleans, notation_option, text_cells, words_of
from tree2rules.tables.tidying.spellings import Respeller, respelling_note

_EXPECTED = "which the rules expect"


def stored_column(grid: Grid, name: str, declared: Input, missing: Sequence[str] = ()) -> Column:
    """A column that has a type of its own, as in a frame or a Parquet file, held to the declared type."""
    column = without_missing_codes(given_column(grid, name), missing)
    if declared.kind is Kind.ANY:
        return replace(as_categories(column), kind=Kind.ANY)
    if column.kind is declared.kind:
        return as_floats(column) if declared.kind.ordered else column
    if declared.kind is Kind.DATE and column.categories and (days := _iso_days(column)):
        return days
    require_kind(grid, column, declared.kind, _EXPECTED)
    # A column of another type passes only if every value is missing.
    if declared.kind.ordered:
        return Column(name, declared.kind, np.full(len(grid), np.nan))
    return Column(name, declared.kind, np.full(len(grid), -1, np.int32), ())


def _iso_days(column: Column) -> Column | None:
    """As a record may, a column may give its dates as ISO text. None if some cell is no date."""
    try:
        digits = [int(READERS[Kind.DATE](column.name, cell)) for cell in column.categories or ()]
    except TypeError:
        return None
    ordinals = np.array([position(day_of(number)) for number in digits])
    return Column(column.name, Kind.DATE, per_row(ordinals, column.values, np.nan))


class InputReader:
    """Reads one input from batch after batch.

    A frame's text stays exactly as it is, since it is what `decide` and generated code would be given.
    """

    def __init__(self, grid: Grid, declared: Input, options: ReadOptions, expected: Expected, from_file: bool) -> None:
        self.declared = declared
        self.column_name = grid.find(declared.name, expected.texts)
        self.notes: tuple[str, ...] = ()
        if self.column_name != declared.name:
            self.notes = (f"took the column {self.column_name!r} for {declared.name!r}",)
        hints = expected.hints.for_input(declared.name)
        self._was_in_percent = bool(hints.percent)
        self._missing = options.missing
        self._hinted_missing = hints.missing
        self._numbers = NumberReader(grid.notation or Notation(), options, hints)
        self._dates = DateReader(options, hints)
        self._known: dict[str, Value] = {text: text for text in expected.texts[declared.name]}
        self._known |= {spelling: value for spelling, value in declared.also if isinstance(spelling, str)}
        self._respeller = self._respeller_for(grid, options, hints) if from_file else None
        self._respelt: set[str] = set()

    def _respeller_for(self, grid: Grid, options: ReadOptions, hints: ReadHints) -> Respeller:
        keep_case = self.column_name in map(grid.find, options.keep_case)
        merge_case = self.column_name in map(grid.find, options.merge_case)
        if not keep_case and not merge_case:
            keep_case = self.declared.name in hints.keep_case
            merge_case = self.declared.name in hints.merge_case
        return Respeller(self._known, keep_case, merge_case)

    def read(self, grid: Grid) -> Column:
        if grid.notation is None:
            column = self._stored(grid)
        elif self.declared.kind.ordered:
            column = without_missing_codes(self._ordered(grid), self._missing or ())
            self._refuse_lost_percent_signs(grid, column)
        elif self.declared.kind is Kind.BOOLEAN:
            column = self._booleans(grid)
        else:
            codes, cells = encode(text_cells(grid, self.column_name))
            missing = MISSING_TEXT if self._missing is None else self._missing
            column = self._texts(codes, cells.to_pylist(), missing)
        return replace(column, name=self.declared.name)

    def _stored(self, grid: Grid) -> Column:
        hinted = self._hinted_missing if self.declared.kind.ordered else ()
        column = stored_column(grid, self.column_name, self.declared, (*(self._missing or ()), *hinted))
        if self._respeller is not None and column.kind is Kind.TEXT:
            return self._texts(column.values, [str(text) for text in column.categories or ()], ())
        return column

    def _refuse_lost_percent_signs(self, grid: Grid, column: Column) -> None:
        """Refuse bare numbers that are mostly above 1, where the rules were learned from percentages."""
        if not self._was_in_percent or self._numbers.is_in_percent:
            return
        sizes = np.abs(without_missing_codes(column, self._missing_codes()).values)
        too_large = sizes > 1
        fractions = (sizes > 0) & (sizes < 1)
        if np.count_nonzero(too_large) > np.count_nonzero(fractions):
            row = np.argmax(too_large)
            problem = f"{column.values[row]:g} has no % sign, and the rules were learned from percentages of up to 100%"
            raise grid.error(self.column_name, row, f"{problem}; write 5% as 5% or as 0.05")

    def _missing_codes(self) -> list[str]:
        return [plain_text(code) for code in self.declared.missing_codes]

    def _words(self, grid: Grid) -> Words:
        return words_of(grid, self.column_name, self._missing, (*self._hinted_missing, *self._missing_codes()))

    def _ordered(self, grid: Grid) -> Column:
        """Numbers or dates."""
        kind = self.declared.kind
        if kind is Kind.NUMBER and (plain := self._numbers.read_plain(grid, self.column_name)):
            return without_missing_codes(plain, self._hinted_missing)
        words = self._words(grid)
        parsed = self._numbers.read(words) if kind is Kind.NUMBER else self._dates.read(words)
        unread = words.filled & np.isnan(parsed.values)
        in_other_notation = unread & parsed.resembles
        if in_other_notation.any():
            fix = f"correct it, or pass {notation_option(kind)}"
            raise words.error(in_other_notation, f"is not written like the other {kind}s; {fix}")
        self._refuse(words, unread)
        if parsed.doubt is not None:
            raise parsed.doubt
        # A later batch would repeat the note with another example.
        if not any(note.startswith(repr(self.column_name)) for note in self.notes):
            self.notes += parsed.notes
        return Column(self.column_name, kind, per_row(parsed.values, words.codes, np.nan))

    def _booleans(self, grid: Grid) -> Column:
        words = self._words(grid)
        truths = booleans(words, grid.notation is not None and grid.notation.has_bits)
        unread = words.filled & np.array([truth is None for truth in truths], np.bool_)
        self._refuse(words, unread)
        return coded(self.column_name, Kind.BOOLEAN, words.codes, truths)

    def _texts(self, codes: Codes, cells: list[str], missing: Sequence[str]) -> Column:
        assert self._respeller is not None
        texts = [self._respeller.respelt(cell) for cell in cells]
        changed = {cell: text for cell, text in zip(cells, texts, strict=True) if text in self._known and cell != text}
        newly_changed = [(cell, text) for cell, text in changed.items() if cell not in self._respelt]
        self.notes += tuple(respelling_note(self.column_name, newly_changed))
        self._respelt.update(changed)
        absent = {"", *missing} - self._known.keys()
        return coded(self.column_name, self.declared.kind, codes, [None if text in absent else text for text in texts])

    def _refuse(self, words: Words, unread: Mask) -> None:
        if not unread.any():
            return
        remedies = option("missing")
        if self.declared.kind is Kind.DATE:
            remedies += f" or {option('date_format')}"
        raise words.error(unread, f"is not a {self.declared.kind}, {_EXPECTED}; correct it, or pass {remedies}")
