"""Holds what the generated code gives against what our own batch engine gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tree2rules.engine.batch import BatchEngine, DecidedRows
from tree2rules.model.declarations import Input
from tree2rules.model.values import Kind, Value, position
from tree2rules.printing.literals import name_text
from tree2rules.printing.result_names import ASSUMED, result_columns, rule_column
from tree2rules.tables.coding import values_of
from tree2rules.tables.columns import Column
from tree2rules.transform.plans import Plans
from tree2rules.verify.result import Disagreement
from tree2rules.verify.runners.runner import Output, Raised, Record

_MOST_SHOWN = 5
_MISSING_CODE = -1


class ResultComparison:
    """Counts the rows that disagree and notes the rules that fire, over several batches of rows."""

    def __init__(self, plans: Plans) -> None:
        self._rules = plans.rules
        self._engine = BatchEngine(plans)
        self.n_disagreements = 0
        self.disagreements: list[Disagreement] = []
        self.exercised: dict[str, set[Value | None]] = {fact: set() for fact in self._rules.decisions}

    def add(self, records: Sequence[Record], outputs: Sequence[Output], places: Sequence[str]) -> None:
        """`places` says where each record comes from."""
        decided = self._decided(records)
        with_probabilities = any(decision.classes for decision in self._rules.decisions.values())
        with_because = not {output.column for output in outputs} <= {
            *result_columns(self._rules, (), with_probabilities)
        }
        results = decided.results(with_probabilities, with_because)
        for fact, names in self.exercised.items():
            for fired in results[rule_column(fact)].tolist():
                names.update(fired if isinstance(fired, list) else [fired])
        wrong: dict[int, tuple[Output, Any]] = {}
        for output in outputs:
            # A function names the assumed inputs, where a column of SQL only marks the row.
            lists_names = output.column == ASSUMED and output.caller is not None
            expected = _assumed(decided, len(records)) if lists_names else results[output.column].tolist()
            for row in _differing_rows(expected, output):
                wrong.setdefault(row, (output, expected[row]))
        self.n_disagreements += len(wrong)
        room = _MOST_SHOWN - len(self.disagreements)
        for row in sorted(wrong)[:room]:
            first_wrong_output, right_value = wrong[row]
            self.disagreements.append(_disagreement(places[row], records[row], row, first_wrong_output, right_value))

    def decided_otherwise(self, records: Sequence[Record], outputs: Sequence[Output]) -> list[int]:
        """The rows on which the code's facts are not those of the records. Rules and marks do not count."""
        results = self._decided(records).results()
        rows: set[int] = set()
        for output in outputs:
            if output.column in self._rules.results:
                rows.update(_differing_rows(results[output.column].tolist(), output))
        return sorted(rows)

    def results(self, records: Sequence[Record]) -> dict[str, list[Any]]:
        return {name: column.tolist() for name, column in self._decided(records).results().items()}

    def _decided(self, records: Sequence[Record]) -> DecidedRows:
        columns = {declared.name: _column(declared, records) for declared in self._rules.needed}
        return self._engine.decide(columns, len(records))


def _assumed(decided: DecidedRows, n_rows: int) -> list[Any]:
    names: list[list[str]] = [[] for _ in range(n_rows)]
    for column, marked in decided.assumed:
        for row in np.flatnonzero(marked).tolist():
            names[row].append(column.name)
    return names


def records_of(columns: Mapping[str, Column], n_rows: int) -> list[Record]:
    values = {name: _values(column) for name, column in columns.items()}
    return [{name: column[row] for name, column in values.items()} for row in range(n_rows)]


def _values(column: Column) -> list[Value | None]:
    values = values_of(column)
    if column.kind is Kind.ANY:
        # Only the presence of an untyped input counts, and text is what every engine can be given.
        return [None if value is None else str(value) for value in values]
    return values


def _column(declared: Input, records: Sequence[Record]) -> Column:
    values = [record[declared.name] for record in records]
    if declared.kind.ordered:
        places = [np.nan if value is None else position(value) for value in values]
        return Column(declared.name, declared.kind, np.array(places, dtype=float))
    code_of: dict[Value, int] = {}
    codes = []
    for value in values:
        if value is None or value == "":
            codes.append(_MISSING_CODE)
        else:
            codes.append(code_of.setdefault(value, len(code_of)))
    return Column(declared.name, declared.kind, np.array(codes, dtype=np.int32), tuple(code_of))


def _differing_rows(expected: Sequence[Any], output: Output) -> list[int]:
    pairs = zip(expected, output.values, strict=True)
    return [row for row, (right, got) in enumerate(pairs) if not _same(right, got)]


def _same(expected: Any, got: Any) -> bool:
    """A whole number may come back as the float64 nearest to it, but never as a boolean."""
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(map(_same, expected, got, strict=True))
    if type(expected) is int and type(got) is float:
        return float(expected) == got
    return isinstance(expected, bool) == isinstance(got, bool) and bool(expected == got)


def _disagreement(place: str, record: Record, row: int, output: Output, expected: Any) -> Disagreement:
    got = output.values[row]
    name = name_text(output.column)
    if output.caller:
        name += f" from {output.caller}()"
    if isinstance(got, Raised):
        return Disagreement(place, record, name, expected, None, got.message)
    is_plain_list = isinstance(got, list) and all(isinstance(item, Value) for item in got)
    is_plain = got is None or isinstance(got, Value) or is_plain_list
    return Disagreement(place, record, name, expected, got if is_plain else repr(got))
