"""Rules as a SELECT: a subquery that reads the inputs, one for each level of chained facts, and the results."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree2rules.codegen import dbt
from tree2rules.codegen.context import DecisionView, FactView
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.sql_cases import CaseWriter, SqlCase, plain
from tree2rules.codegen.sql_facts import SqlFacts
from tree2rules.codegen.sql_formulas import Sql
from tree2rules.codegen.sql_steps import StepWriter
from tree2rules.codegen.sql_tables import table_name, table_parts
from tree2rules.errors import Error
from tree2rules.model.expressions import facts_in
from tree2rules.model.rules import Decision, Method, Outcome
from tree2rules.model.values import Kind, Value
from tree2rules.printing.result_names import require_distinct, result_columns

# A planner may copy a fact's CASE into each test on it. Up to this many conditions that is worth it, since a fence
# also keeps a WHERE on the results from reaching the table's indexes.
_MOST_COPIED = 500
_MOST_SUBJECTS_PER_TEST = 3
_MOST_COPIES_OF_AN_OPERAND = 6


class SelectedColumn(NamedTuple):
    expression: SqlCase
    alias: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Subquery:
    """One SELECT: the columns that it passes on, and those that it adds."""

    name: str = ""
    source: str
    passed: Sequence[str] = ()
    added: list[SelectedColumn]
    fence: str = ""
    checks: Sequence[str] = ()
    """The conditions of its WHERE, which check the inputs' types."""


class SelectWriter:
    """It is also the `Columns` that expressions read."""

    def __init__(self, facts: SqlFacts, options: CompileOptions) -> None:
        self._facts = facts
        self._context = facts.context
        self._rules = facts.rules
        self._dialect = facts.dialect
        self._options = options
        self._case_writer = CaseWriter(facts.dialect, self.subject, commented=facts.as_list)
        self._step_writer = StepWriter(facts, self)
        self._inner_columns = [*facts.context.facts, *options.keep]
        self._inner_names = self._choose_inner_names()
        self._level_of: dict[str, int] = {}
        self._levels: defaultdict[int, list[SelectedColumn]] = defaultdict(list)
        self._parts: dict[str, Sql] = {}
        self._part_prefix = _unused("part_", [*self._inner_columns, *self._inner_names.values()])

    def subqueries(self, is_view: bool) -> tuple[list[Subquery], Subquery]:
        """Those of the WITH clause, and the SELECT that gives the results."""
        options = self._options
        names = result_columns(self._rules, options.keep, options.probabilities, options.because)
        self._require_usable(names, is_view)
        kept = self._kept_columns()
        for fact in self._context.order:
            self._add_column(self._facts.step(fact))

        expressions = [plain(column.alias) for column in kept]
        for fact in self._rules.results:
            expressions += self._results(self._facts.step(fact))
        expressions.append(self._case_writer.any_passes(self._context.assumptions))

        steps = self._steps(kept)
        source = steps[-1].name if steps else self._table()
        columns = [
            SelectedColumn(expression, self._dialect.quoted(name))
            for expression, name in zip(expressions, names, strict=True)
        ]
        return steps, Subquery(source=source, added=columns)

    def subject(self, fact: FactView) -> str:
        column = self._inner_names[fact.name]
        return column if fact.is_input else self._facts.comparable(fact, column)

    def level(self, fact: FactView) -> int:
        return self._level_of.get(fact.name, 0)

    def kept(self, expression: Sql) -> Sql:
        if expression.text not in self._parts:
            column = Sql(self._dialect.quoted(f"{self._part_prefix}{len(self._parts) + 1}"), expression.level + 1)
            self._levels[column.level].append(SelectedColumn(plain(expression.text), column.text))
            self._parts[expression.text] = column
        return self._parts[expression.text]

    def _add_column(self, step: DecisionView) -> None:
        """A fact gets a column if it is computed or tested. What is asked of a list is worked out from its rules."""
        fact = step.fact
        if fact.kind is not Kind.LIST and (step.computes or fact.name in self._context.tested):
            case, level = self._value(step)
            self._level_of[fact.name] = level + 1
            self._levels[level + 1].append(SelectedColumn(case, self._inner_names[fact.name]))

    def _require_usable(self, result_names: Sequence[str], is_view: bool) -> None:
        """Refuse columns that the engine cannot tell apart, cannot name, or has no room for."""
        dialect = self._dialect
        require_distinct(result_names, dialect.identity, dialect.name)
        named = (name for name, fact in self._context.facts.items() if not fact.is_unnamed)
        require_distinct(dict.fromkeys([*self._options.keep, *named]), dialect.identity, dialect.name)
        self._require_room_for(max(len(result_names), len(self._inner_columns)))
        unusable = [name for name in result_names if name.casefold() in dialect.bad_inner_names]
        if is_view and unusable:
            raise Error(f"a view in {dialect.name} cannot have a column named {unusable[0]!r}; rename it")

    def _require_room_for(self, n_columns: int) -> None:
        dialect = self._dialect
        if dialect.most_columns and n_columns > dialect.most_columns:
            raise Error(f"{dialect.name} allows {dialect.most_columns:,} columns, and these rules need more")

    def _kept_columns(self) -> list[SelectedColumn]:
        """Kept columns pass through as they are stored, so one with a fact's name needs another on the way."""
        kept = []
        for number, name in enumerate(self._options.keep, 1):
            column = self._dialect.quoted(name)
            clashes = name in self._context.facts or name.casefold() in self._dialect.bad_inner_names
            alias = _unused(f"kept_{number}", self._inner_columns) if clashes else column
            kept.append(SelectedColumn(plain(column), alias))
        return kept

    def _results(self, step: DecisionView) -> list[SqlCase]:
        """A fact's value, its deciding rule, and its reason and each class's probability if they are asked for."""
        fact = step.fact.name
        if fact not in self._level_of:
            value, _ = self._value(step)
        elif step.computes:
            value = plain(self._step_writer.formulas.as_result(step, self._inner_names[fact]))
        else:
            value = plain(self._inner_names[fact])
        if step.method is Method.LET:
            return [value]
        results = [value, self._step_writer.labels(step, lambda outcome: outcome.name)]
        if self._options.because:
            results.append(self._step_writer.labels(step, lambda outcome: outcome.rule.because or None))
        if self._options.probabilities:
            classes = self._rules.decisions[fact].classes
            results += [self._step_writer.by_rule(step, self._probability_of(label)) for label in classes]
        return results

    def _value(self, step: DecisionView) -> tuple[SqlCase, int]:
        return self._step_writer.value(step, self._dialect.deepest_case, commented=self._facts.as_list)

    def _probability_of(self, label: Value) -> Callable[[Outcome], str]:
        def result(outcome: Outcome) -> str:
            share = None if outcome.probability is None else dict(outcome.probability).get(label, 0.0)
            return self._dialect.literal(share, double=True)

        return result

    def _steps(self, kept: list[SelectedColumn]) -> list[Subquery]:
        """A subquery that reads the inputs, then one for each level of facts that other rules test."""
        dialect = self._dialect
        levels = [self._levels[level] for level in sorted(self._levels)]
        if len(levels) > dialect.most_steps:
            raise Error(f"{dialect.name} can chain {dialect.most_steps} levels of facts, and these rules have more")
        self._require_room_for(len(self._inner_columns) + len(self._parts))
        if not (self._rules.needed or kept or levels):
            return []
        steps = [self._input_step(kept)]
        copies_would_grow = self._parts or _conditions_if_copied(self._context.steps) > _MOST_COPIED
        fence = dialect.fence if copies_would_grow else ""
        for number, level in enumerate(levels, 1):
            previous = steps[-1]
            step = Subquery(
                name=self._step_name(f"level_{number}"),
                source=previous.name,
                passed=[*previous.passed, *(column.alias for column in previous.added)],
                added=level,
                fence=fence,
            )
            steps.append(step)
        return steps

    def _input_step(self, kept: list[SelectedColumn]) -> Subquery:
        inputs = [fact for fact in self._context.facts.values() if fact.is_input]
        columns = kept + [SelectedColumn(plain(self._reading(fact)), self._inner_names[fact.name]) for fact in inputs]
        if not columns:
            # Each row must still give a result, and a SELECT needs a column.
            columns = [SelectedColumn(plain("1"), _unused("one", self._context.facts))]
        checks = self._facts.type_checks(self._dialect.column_tests, inputs)
        checks += self._facts.type_checks(self._dialect.value_tests, inputs)
        return Subquery(name=self._step_name("inputs"), source=self._source_table(), added=columns, checks=checks)

    def _step_name(self, name: str) -> str:
        return _unused(name, [self._options.table, *self._inner_columns])

    def _table(self) -> str:
        return dbt.SOURCE if self._options.form == "dbt" else table_name(self._options.table, self._dialect)

    def _source_table(self) -> str:
        """The table, renamed if a column has its name: BigQuery would read that name as the whole row."""
        quoted = self._table()
        own_name = table_parts(self._options.table, self._dialect)[-1]
        if own_name.casefold() not in map(str.casefold, self._inner_columns):
            return quoted
        return f"{quoted} {_unused('source_table', self._inner_columns)}"

    def _reading(self, fact: FactView) -> str:
        pattern = self._dialect.reading(fact.kind)
        if fact.kind is Kind.NUMBER and self._dialect.selected_number:
            pattern = self._dialect.selected_number
        return self._facts.on_column(pattern, fact)

    def _choose_inner_names(self) -> dict[str, str]:
        """Each fact's column in the subqueries."""
        taken = {name.casefold() for name in self._inner_columns}
        names = {}
        for name, fact in self._context.facts.items():
            inner = name
            if fact.is_unnamed:
                inner = fact.variable
                while inner in taken or inner in self._dialect.bad_inner_names:
                    inner += "_"
                taken.add(inner)
            elif name.casefold() in self._dialect.bad_inner_names:
                inner = _unused(f"the_{name.casefold()}", self._context.facts)
            names[name] = self._dialect.quoted(inner)
        return names


def _unused(name: str, taken: Iterable[str]) -> str:
    """The name, with underscores added until it is no part of a taken one."""
    all_taken = "\0".join(taken).casefold()
    while name in all_taken:
        name += "_"
    return name


def _conditions_if_copied(steps: Mapping[str, Decision]) -> int:
    """The most conditions and operands that any step would have, with each fact that it uses written in place."""
    sizes: dict[str, int] = {}
    for fact, step in steps.items():
        conditions = (condition for outcome in step.outcomes for condition in outcome.rule.conditions())
        sizes[fact] = sum(1 + _MOST_SUBJECTS_PER_TEST * sizes.get(condition.fact, 0) for condition in conditions)
        operands = (name for outcome in step.outcomes if step.computes for name in facts_in(outcome.value))
        sizes[fact] += sum(1 + _MOST_COPIES_OF_AN_OPERAND * sizes.get(name, 0) for name in operands)
    return max(sizes.values())
