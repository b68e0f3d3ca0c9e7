"""Which inputs the rules had to assume something about, added up over the batches of a table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tree2rules.model.declarations import Input
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Value, one_of
from tree2rules.printing.prose import counted
from tree2rules.tables.coding import as_categories, category_counts, is_missing
from tree2rules.tables.columns import Column
from tree2rules.tables.grid import listed, quoted
from tree2rules.tables.membership import rows_in

# Memory must not grow with the rows, as it would if every row had an unknown value of its own.
_MOST_VALUES = 10_000


class AssumptionTally:
    """For each input, `unknown` counts the rows of each value that the rules do not know.

    `filled` counts the missing values that a DEFAULT stood in for.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self.unknown: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        self.filled: Counter[str] = Counter()
        self.unknown_rows: Counter[str] = Counter()

    def add(self, marked: Iterable[tuple[Column, NDArray[np.bool_]]]) -> None:
        """`marked` is what `BatchEngine.assumed` gives."""
        for column, rows in marked:
            if rows.any():
                self._add(replace(column, values=column.values[rows]))

    def _declarations(self, name: str) -> list[Input]:
        return [declared for declared in (*self._rules.inputs, *self._rules.folded) if declared.name == name]

    def _add(self, column: Column) -> None:
        """Count a column of just the marked rows."""
        codes = [code for declared in self._declarations(column.name) for code in declared.missing_codes]
        missing = is_missing(column) | rows_in(column, one_of(codes, column.kind))
        if missing.any():
            self.filled[column.name] += int(missing.sum())
        if missing.all():
            return
        self.unknown_rows[column.name] += int((~missing).sum())
        unknown = as_categories(replace(column, values=column.values[~missing]))
        tally = self.unknown[column.name]
        values = unknown.categories or ()
        for value, rows in zip(values, category_counts(unknown.values, len(values)).tolist(), strict=True):
            if rows and (value in tally or len(tally) < _MOST_VALUES):
                tally[value] += rows

    def notes(self) -> Iterator[str]:
        """A line for each input that something was assumed about."""
        for name in self._rules.assumptions:
            parts = []
            if name in self.unknown:
                values = listed([quoted(value) for value, _ in self.unknown[name].most_common()])
                parts.append(f"{counted(self.unknown_rows[name], 'unknown value')} ({values})")
            if name in self.filled:
                parts.append(f"{counted(self.filled[name], 'missing value')} {self._fate_of_missing(name)}")
            if parts:
                yield f"{name!r}: {', '.join(parts)}"

    def _fate_of_missing(self, name: str) -> str:
        has_default = any(declared.default is not None for declared in self._declarations(name))
        return "filled by its DEFAULT" if has_default else "although it is REQUIRED"
