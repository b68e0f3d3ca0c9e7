"""A table that is opened beside rules, so that their inputs are read as they declare them."""

from collections.abc import Iterable, Mapping
from typing import Any

from tree2rules.api.keywords import picked
from tree2rules.api.rules import Rules, load
from tree2rules.errors import Error
from tree2rules.model.declarations import Input
from tree2rules.model.rules import RuleSet
from tree2rules.option_names import option_name
from tree2rules.tables.binding import bind_grid
from tree2rules.tables.columns import Column
from tree2rules.tables.expected import Expected
from tree2rules.tables.formats.files import is_frame, is_path, whole_grid
from tree2rules.tables.nested import with_nested_columns
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.training import require_rows


def as_rules(given: Any, keyword: str) -> Rules:
    """Rules, or the path of a file of them, or of several."""
    if isinstance(given, Rules):
        return given
    if is_path(given) or (isinstance(given, list | tuple) and given and all(map(is_path, given))):
        return load(given)
    raise Error(f"{option_name(keyword)} takes rules or the path of a rule file, not {type(given).__name__}")


class TableBeside:
    def __init__(self, data: Any, rule_sets: Iterable[RuleSet], keywords: Mapping[str, Any]) -> None:
        rule_sets = list(rule_sets)
        needed = [declared for rules in rule_sets for declared in rules.needed]
        self._expected = Expected.by(*rule_sets)
        self._reading = picked(ReadOptions, keywords)
        self._from_file = not is_frame(data)
        grid = whole_grid(data, self._reading, expected=self._expected.with_inputs(needed))
        require_rows(grid)
        self.grid = with_nested_columns(grid, [found.name for found in needed if "." in found.name], must_occur=True)
        self.notes: dict[str, None] = {}

    def bound(self, inputs: Iterable[Input]) -> dict[str, Column]:
        """Each input's column, as it is given."""
        batch = bind_grid(self.grid, list(inputs), self._reading, self._expected, self._from_file)
        self.notes |= dict.fromkeys(note for note in batch.notes if note not in self.grid.notes)
        return batch.columns

    def header_of(self, name: str) -> str | None:
        try:
            return self.grid.find(name)
        except Error:
            return None

    def by_header(self, columns: Iterable[Column]) -> dict[str, Column]:
        """A file's header may spell an input's name in another case."""
        return {self.grid.find(column.name): column for column in columns}

    def with_hints(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """What the rules remember of their own table also settles the doubts in other columns."""
        hints = self._expected.hints
        remembered: dict[str, Any] = {"first_year": hints.first_year}
        notation = self.grid.notation
        if notation is not None and notation.separator is not None:
            remembered["date_format"] = hints.date_format
            if notation.separator == hints.separator:
                remembered["decimal"] = hints.decimal
        return remembered | {name: value for name, value in keywords.items() if value is not None}
