"""What `diff` reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tree2rules.audit.budget_pool import advice_on_budget
from tree2rules.audit.findings import Record, record_text
from tree2rules.errors import Error
from tree2rules.model.rules import Box
from tree2rules.model.values import Value
from tree2rules.printing.frames import records_frame
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.passages import Passage, Table, as_html, as_text
from tree2rules.printing.prose import counted
from tree2rules.printing.rules import shares_text

if TYPE_CHECKING:
    from tree2rules.audit.diff_rows import ChangedRows
    from tree2rules.audit.swaps import SwapSet

_MOST_SLIGHT_CHANGES = 5


@dataclass(frozen=True, slots=True)
class Change:
    """Wherever `conditions` hold, `fact` was `old` and is now `new`. None is no decision.

    If it is not `throughout`, the fact is computed, and those are its values for the `witness`.
    """

    fact: str
    old: Any
    new: Any
    conditions: str
    witness: Record
    box: Box = field(repr=False)
    rows: int | None = None
    old_probability: dict[Value, float] | None = None
    new_probability: dict[Value, float] | None = None
    throughout: bool = True
    inputs_that_matter: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def movement(self) -> str:
        if self.old != self.new:
            return " -> ".join("no decision" if value is None else value_text(value) for value in (self.old, self.new))
        shares = (self.old_probability, self.new_probability)
        probabilities = " -> ".join("none" if found is None else shares_text(found.items()) for found in shares)
        return f"{value_text(self.old)} as before, but with PROBABILITY {probabilities}"

    @property
    def example(self) -> str:
        return record_text(self.witness, self.inputs_that_matter)

    def __str__(self) -> str:
        rows = "" if self.rows is None else f"  ({counted(self.rows, 'row')})"
        premise = f"IF {self.conditions}" if self.conditions else "ALWAYS"
        verb = ":" if self.throughout else " may change, such as"
        return f"{premise}\n  THEN {name_text(self.fact)}{verb} {self.movement}{rows}\n  for example: {self.example}"


@dataclass(frozen=True, slots=True)
class Difference:
    """Where two rule bases decide differently. Unless it is `complete`, there may be more `changes`.

    `structure` lists the facts and types that only one side has. With data, `swaps` has each final fact's swap set.
    """

    changes: tuple[Change, ...]
    structure: tuple[str, ...]
    complete: bool
    rows: int | None = None
    rows_changed: int | None = None
    notes: tuple[str, ...] = ()
    """On how the rows were read, and on what was not compared."""
    swaps: tuple[SwapSet, ...] = ()
    unanswered: tuple[str, ...] = ()
    """The facts of which it is not known whether they change."""
    changed: ChangedRows | None = field(default=None, repr=False, compare=False)

    @property
    def verdict(self) -> str:
        if self.changes or self.structure:
            return "different"
        return "equivalent" if self.complete else "undecided"

    @property
    def equivalent(self) -> bool:
        return self.verdict == "equivalent"

    def to_frame(self) -> Any:
        """A pandas frame with a row for each changed region."""
        return records_frame(self.changes, Change)

    def changed_rows(self) -> Any:
        """A pandas frame of the table's rows that change: the kept columns, and each fact's old and new value."""
        if self.changed is None:
            raise Error("no table was given, so there are no rows that change")
        return self.changed.to_frame()

    @property
    def summary(self) -> str:
        summary = self.verdict
        if self.equivalent:
            summary += ": both decide the same on every input"
        elif self.verdict == "undecided":
            names = ", ".join(map(name_text, self.unanswered))
            summary += f": the budget ran out before it was known whether {names} can change; {advice_on_budget()}"
        elif self.changes:
            summary += f" in {counted(len(self.changes), 'region')}"
            if not self.complete:
                summary += ", and perhaps in more that are not listed"
        if self.rows is not None:
            summary += f"; {self.rows_changed:,} of {counted(self.rows, 'row')} change"
        return summary

    def __str__(self) -> str:
        changes, slight = self.regions()
        return as_text([*self.notes, *self.structure, *map(str, [*changes, *slight, *self.swaps]), self.summary])

    def _repr_html_(self) -> str:
        changes, slight = self.regions()
        rows = [["if", "fact", "change", "for example", "rows"]]
        for change in changes:
            movement = change.movement if change.throughout else f"may change, such as {change.movement}"
            rows.append([change.conditions or "always", change.fact, movement, change.example, f"{change.rows or 0:,}"])
        regions: list[Passage] = [Table([row[:4] if self.rows is None else row for row in rows], 4)] if changes else []
        swaps = (swap.table() for swap in self.swaps)
        return as_html([self.summary, *self.notes, *self.structure, *regions, *slight, *swaps])

    def regions(self) -> tuple[list[Change], list[str]]:
        """Those to list, and a line on the rest. A recount moves every probability, which would bury the others."""
        slight = [change for change in self.changes if change.old == change.new]
        if len(slight) <= _MOST_SLIGHT_CHANGES:
            return list(self.changes), []
        rows = "" if self.rows is None else f", with {counted(sum(change.rows or 0 for change in slight), 'row')},"
        summed_up = f"In {len(slight):,} regions{rows} the decision stays and only its PROBABILITY changes."
        return [change for change in self.changes if change.old != change.new], [summed_up]

    def to_dict(self) -> dict[str, Any]:
        keys = (
            "fact",
            "old",
            "new",
            "conditions",
            "witness",
            "rows",
            "old_probability",
            "new_probability",
            "throughout",
        )
        changes = [{key: getattr(change, key) for key in keys} for change in self.changes]
        whole = ("verdict", "equivalent", "complete", "structure", "rows", "rows_changed", "notes", "unanswered")
        return {key: getattr(self, key) for key in whole} | {
            "changes": changes,
            "swaps": [swap.to_dict() for swap in self.swaps],
        }
