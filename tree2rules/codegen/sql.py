"""The SQL target: a SELECT, a CREATE VIEW or a bare expression."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from tree2rules.codegen.context import Context, FactView
from tree2rules.codegen.dialects import Dialect
from tree2rules.codegen.rendering import render
from tree2rules.codegen.sql_cases import Case, CaseWriter, any_of, wrapped
from tree2rules.errors import Error
from tree2rules.model.outputs import require_distinct, result_columns
from tree2rules.model.rules import Decision, Outcome
from tree2rules.model.values import Kind, Value

_LONGEST_EXPRESSION = 20_000_000
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|\[([^\]]+)\]|([^.]+)')


@dataclass(frozen=True, slots=True)
class Step:
    """One subquery: the columns that it passes on, and those that it adds."""

    name: str
    source: str
    passed: list[str]
    added: list[tuple[Case, str]]
    fence: str = ""


def table_name(table: str, dialect: Dialect) -> str:
    """A name, or schema.name, quoted. A part that itself holds a dot comes in quotes."""
    parts = list(_TABLE_PART.finditer(table))
    if not parts or ".".join(part[0] for part in parts) != table:
        raise Error(f'{table!r} is not a table name; write name or schema.name, with "quotes" around a part with a dot')
    return ".".join(
        dialect.quoted((part[1] or "").replace('""', '"') or (part[2] or "").replace("``", "`") or part[3] or part[4])
        for part in parts
    )


class SqlWriter:
    def __init__(self, context: Context, dialect: Dialect, as_list: bool) -> None:
        self._context = context
        self._rules = context.rules
        self._dialect = dialect
        self._as_list = as_list
        require_distinct(context.facts, dialect.identity, dialect.name)

    def expression(self, fact: str | None, digest: str) -> str:
        """One fact as an expression over the input columns. Facts that it depends on are written out in place."""
        final = self._rules.decision(fact)
        wanted = {final.fact}
        for name, decision in reversed(self._rules.decisions.items()):
            wanted.update(decision.tested if name in wanted else ())
        written: dict[str, str] = {}
        depths: dict[str, int] = {}
        length = 0

        def subject(fact: FactView) -> str:
            nonlocal length
            text = self._read(fact) if fact.is_input else self._concluded(fact, f"({written[fact.name]})")
            length += len(text)
            if length > _LONGEST_EXPRESSION:
                raise Error("as one expression these chained rules would be too long; compile a SELECT instead")
            return text

        for name, decision in self._rules.decisions.items():
            if name in wanted:
                # Each fact that is written in place also costs the parser its parentheses and cast.
                below = max((depths[tested] + 1 for tested in decision.tested if tested in depths), default=0)
                room = self._dialect.deepest_case - below
                if room < 1:
                    limit = f"{self._dialect.name} nests CASE {self._dialect.deepest_case} deep"
                    raise Error(f"{limit}, too few for these chained rules as one expression; compile a SELECT instead")
                writer = CaseWriter(self._dialect, subject, self._as_list and decision is final)
                case = self._value(decision, writer, room if decision is final else 1)
                written[name], depths[name] = self._render(expression=case).strip(), below + case.depth
        return self._render(digest=digest, expression=case)

    def select(self, table: str, keep: Sequence[str], view: str | None, probabilities: bool, digest: str) -> str:
        dialect, rules = self._dialect, self._rules
        names = result_columns(rules, keep, probabilities)
        require_distinct(names, dialect.identity, dialect.name)
        require_distinct(dict.fromkeys([*keep, *self._context.facts]), dialect.identity, dialect.name)
        if dialect.most_columns and max(len(names), len(keep) + len(self._context.facts)) > dialect.most_columns:
            raise Error(f"{dialect.name} allows {dialect.most_columns:,} columns, and these rules need more")
        fresh = self._fresh_names(table)
        aliases = [next(fresh) for _ in keep]
        writer = CaseWriter(dialect, self._column, self._as_list)
        steps = self._steps(table_name(table, dialect), dict(zip(aliases, keep, strict=True)), writer, fresh)
        columns = [Case([], alias) for alias in aliases]
        for fact, decision in rules.decisions.items():
            columns.append(Case([], dialect.quoted(fact)) if fact in rules.tested else self._value(decision, writer))
            columns.append(self._by_rule(fact, writer, lambda outcome: dialect.literal(outcome.name)))
            for label in decision.classes if probabilities else ():
                columns.append(self._by_rule(fact, writer, self._probability_of(label)))
        marks = any_of([" AND ".join(writer.conjuncts(test)) for test in self._context.assumptions])
        false, true = dialect.booleans
        columns.append(Case([(None, [wrapped(marks, "    ", "OR")], Case([], true))] if marks else [], false))
        source = steps[-1].name if steps else table_name(table, dialect)
        result = Step("", source, [], list(zip(columns, map(dialect.quoted, names), strict=True)))
        return self._render(digest=digest, steps=steps, result=result, view=view and table_name(view, dialect))

    def _steps(self, table: str, kept: dict[str, str], writer: CaseWriter, fresh: Iterator[str]) -> list[Step]:
        """A subquery that reads the inputs, then one for each level of facts that other rules test."""
        dialect, rules = self._dialect, self._rules
        added = [(Case([], dialect.quoted(name)), alias) for alias, name in kept.items()]
        added += [(Case([], self._read(f)), dialect.quoted(f.name)) for f in self._context.facts.values() if f.is_input]
        # A rule set with no inputs still gives one result per row.
        steps = [Step(next(fresh), table, [], added or [(Case([], "1"), next(fresh))])]
        level_of: dict[str, int] = {}
        levels: dict[int, list[Decision]] = {}
        for fact, decision in rules.decisions.items():
            if fact in rules.tested:
                level_of[fact] = 1 + max((level_of.get(tested, 0) for tested in decision.tested), default=0)
                levels.setdefault(level_of[fact], []).append(decision)
        if len(levels) > dialect.most_steps:
            raise Error(f"{dialect.name} can chain {dialect.most_steps} levels of facts, and these rules have more")
        for level in sorted(levels):
            last = steps[-1]
            added = [(self._value(decision, writer), dialect.quoted(decision.fact)) for decision in levels[level]]
            steps.append(Step(next(fresh), last.name, last.passed + [n for _, n in last.added], added, dialect.fence))
        return steps if rules.needed or kept or levels else []

    def _fresh_names(self, table: str) -> Iterator[str]:
        taken = {name.casefold() for name in self._context.facts}
        return (name for at in count(1) if (name := f"t2r_{at}") not in taken and name not in table.casefold())

    def _read(self, fact: FactView) -> str:
        return self._dialect.reading(fact.kind).format(self._dialect.quoted(fact.name))

    def _column(self, fact: FactView) -> str:
        column = self._dialect.quoted(fact.name)
        return column if fact.is_input else self._concluded(fact, column)

    def _concluded(self, fact: FactView, expression: str) -> str:
        """Text literals take the database's collation, so concluded text needs the exact reading too."""
        return self._dialect.text.format(expression) if fact.kind is Kind.TEXT else expression

    def _value(self, decision: Decision, writer: CaseWriter, levels: int | None = None) -> Case:
        double = any(isinstance(outcome.value, float) for outcome in decision.outcomes)
        plan = self._context.plan(decision.fact, "list" if self._as_list else "value")
        return writer.case(
            plan, lambda outcome: self._dialect.literal(outcome.value, double=double), levels or self._levels
        )

    def _by_rule(self, fact: str, writer: CaseWriter, result: Callable[[Outcome], str]) -> Case:
        return writer.case(self._context.plan(fact, "list" if self._as_list else "rule"), result, self._levels)

    @property
    def _levels(self) -> int:
        return self._dialect.deepest_case

    def _probability_of(self, label: Value) -> Callable[[Outcome], str]:
        def result(outcome: Outcome) -> str:
            share = None if outcome.probability is None else dict(outcome.probability).get(label, 0.0)
            return self._dialect.literal(share, double=True)

        return result

    def _render(self, digest: str | None = None, expression: Case | None = None, **parts: object) -> str:
        return render("sql.j2", dialect=self._dialect, digest=digest, expression=expression, wrapped=wrapped, **parts)
