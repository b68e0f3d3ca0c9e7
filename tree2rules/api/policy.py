"""Learning beside a policy: from the rows that it leaves undecided, and with its facts as further columns."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tree2rules.api.beside import TableBeside
from tree2rules.api.rules import Rules
from tree2rules.errors import Error
from tree2rules.model.declarations import Input
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Kind
from tree2rules.option_names import option_name
from tree2rules.printing.literals import name_text
from tree2rules.printing.prose import counted
from tree2rules.tables.arrays import Mask
from tree2rules.tables.as_read import as_read
from tree2rules.tables.coding import with_distinct_categories
from tree2rules.tables.columns import Column
from tree2rules.tables.grid import listed
from tree2rules.tables.options import as_names
from tree2rules.tables.roles import Roles, assign_roles
from tree2rules.tables.training import OpenTable, column_names


@dataclass(frozen=True)
class TableForPolicy:
    """`fact` is the policy's name for the `target` column. `inputs` has the policy's inputs as they are given."""

    table: OpenTable
    target: str
    fact: str
    inputs: Mapping[str, Column]
    keywords: dict[str, Any]
    notes: tuple[str, ...]


def table_for(
    policy: Rules, data: Any, target: str | None, keywords: Mapping[str, Any], monotone: Collection[str]
) -> TableForPolicy:
    rules = policy.model
    table = TableBeside(data, [rules], keywords)
    ignored = [name for name in as_names(keywords.get("ignore") or ()) if name not in rules.results]
    roles = Roles(weight=keywords.get("weight"), count=keywords.get("count"), ignore=ignored)
    target = assign_roles(table.grid, column_names(table.grid), target, roles).target
    fact = target if target in rules.kinds else next((f for f in rules.kinds if table.header_of(f) == target), target)
    undecided, note = rows_left_by(policy, table, fact)

    offered, notes = _offered(rules, table, fact, monotone)
    given = table.bound(_inputs_of(rules, offered))
    decided = policy.batch.decide(given, len(table.grid), "list")
    read = (_as_learned_from(column, rules.inputs_by_name[name]) for name, column in given.items() if name != fact)
    known = table.by_header(read) | {name: with_distinct_categories(decided.column(name)) for name in offered}
    # What the policy concludes from the target may stand in the table too, and would give it away.
    results = [name for name in rules.results if name in table.grid.columns and name not in (*offered, target)]
    options = table.with_hints(keywords) | {"ignore": [*as_names(keywords.get("ignore") or ()), *results]}
    all_notes = (*table.notes, note, *notes)
    return TableForPolicy(OpenTable(table.grid, known, undecided), target, fact, given, options, all_notes)


def rows_left_by(policy: Rules, table: TableBeside, fact: str) -> tuple[Mask, str]:
    """The rows on which the policy does not conclude the fact, and a note on that."""
    rules, n_rows = policy.model, len(table.grid)
    if fact not in rules.results:
        return np.ones(n_rows, np.bool_), f"the policy has no rule for {name_text(fact)}, so it leaves every row"
    decision = rules.results[fact]
    last = decision.outcomes[-1].rule
    if decision.adds or last.is_otherwise:
        cause = f"the policy gives {name_text(fact)} a value on every row, so nothing is left to learn"
        raise Error(f"{last.file}:{last.line}: {cause}" + ("" if decision.adds else "; remove this line"))
    undecided = policy.batch.decide(table.bound(_inputs_of(rules, [fact])), n_rows, "list").outcomes(fact) < 0
    if not undecided.any():
        raise Error(f"the policy decides {name_text(fact)} on every row, so nothing is left to learn from")
    return undecided, f"left out {counted(n_rows - int(undecided.sum()), 'row')} that the policy decides"


def _inputs_of(rules: RuleSet, facts: Iterable[str]) -> list[Input]:
    needed = {name for fact in facts for name in rules.ancestors(fact)}
    return [declared for declared in rules.needed if declared.name in needed or declared.required]


def _offered(rules: RuleSet, table: TableBeside, target: str, monotone: Collection[str]) -> tuple[list[str], list[str]]:
    """The facts that can serve as columns, and notes on them."""
    offered, notes = [], []
    for fact, step in rules.results.items():
        sources = rules.ancestors(fact)
        if target in sources or step.kind is Kind.LIST:
            continue
        absent = [found.name for found in _inputs_of(rules, [fact]) if table.header_of(found.name) is None]
        ordered = [] if fact in monotone else sorted(sources.intersection(monotone))
        if absent:
            notes.append(f"left out {fact!r}: the table has no {absent[0]!r}")
        elif ordered:
            why = f"it could undo {option_name('monotone')} in {ordered[0]!r}, unless it has a direction too"
            notes.append(f"left out {fact!r}: {why}")
        else:
            offered.append(fact)
    return offered, [f"columns from the policy: {listed(offered)}", *notes] if offered else notes


def _as_learned_from(column: Column, declared: Input) -> Column:
    """A rule cannot name a value that its file does not declare, so such a value is learned from as a missing one."""
    return as_read(
        column, declared if declared.values is None or declared.is_closed else replace(declared, required=True)
    )
