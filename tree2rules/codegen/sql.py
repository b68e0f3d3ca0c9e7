"""The SQL target: a SELECT, a CREATE VIEW or a bare expression."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tree2rules.codegen.context import Context, FactView
from tree2rules.codegen.dialects import Dialect
from tree2rules.codegen.layout import filled
from tree2rules.codegen.rendering import render
from tree2rules.codegen.sql_cases import NULL, Case, CaseWriter, When, wrapped
from tree2rules.errors import Error
from tree2rules.model.outputs import require_distinct, result_columns
from tree2rules.model.rules import Decision, Outcome, RuleSet
from tree2rules.model.values import Kind, Value

_LONGEST_EXPRESSION = 20_000_000
# A planner may copy a fact's CASE into each test on it. Up to this many conditions that is worth it, since a fence
# also keeps a WHERE on the results from reaching the table's indexes.
_MOST_COPIED = 500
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
        self._writer = CaseWriter(dialect, self._column, as_list)
        self._past_float = {
            fact
            for fact, decision in self._rules.decisions.items()
            if any(isinstance(value, int) and abs(value) > 2**53 for value in decision.values)
        }
        require_distinct(context.facts, dialect.identity, dialect.name)

    def expression(self, fact: str | None, digest: str) -> str:
        """One fact as an expression over the input columns. Facts that it depends on are written out in place."""
        final = self._rules.decision(fact)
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

        for decision in _leading_to(final, self._rules):
            # Each fact that is written in place also costs the parser its parentheses and cast.
            below = max((depths[tested] + 1 for tested in decision.tested if tested in depths), default=0)
            room = self._dialect.deepest_case - below
            if room < 1:
                limit = f"{self._dialect.name} nests CASE {self._dialect.deepest_case} deep"
                raise Error(f"{limit}, too few for these chained rules as one expression; compile a SELECT instead")
            writer = CaseWriter(self._dialect, subject, self._as_list and decision is final)
            case = self._value(decision, writer, room if decision is final else 1)
            written[decision.fact], depths[decision.fact] = case.in_line(), below + case.depth
        return self._render(digest=digest, expression=case)

    def select(self, table: str, keep: Sequence[str], view: str | None, probabilities: bool, digest: str) -> str:
        dialect, rules = self._dialect, self._rules
        names = result_columns(rules, keep, probabilities)
        require_distinct(names, dialect.identity, dialect.name)
        require_distinct(dict.fromkeys([*keep, *self._context.facts]), dialect.identity, dialect.name)
        if dialect.most_columns and max(len(names), len(keep) + len(self._context.facts)) > dialect.most_columns:
            raise Error(f"{dialect.name} allows {dialect.most_columns:,} columns, and these rules need more")
        if view and (unusable := [name for name in names if name.casefold() in dialect.bad_inner_names]):
            raise Error(f"a view in {dialect.name} cannot have a column named {unusable[0]!r}; rename it")
        kept = self._kept(keep)
        steps = self._steps(table, kept)
        columns = [Case([], alias) for _, alias in kept]
        for decision in rules.decisions.values():
            columns += self._results(decision, probabilities)
        columns.append(self._writer.any_passes(self._context.assumptions))
        source = steps[-1].name if steps else table_name(table, dialect)
        result = Step("", source, [], list(zip(columns, map(dialect.quoted, names), strict=True)))
        return self._render(digest=digest, steps=steps, result=result, view=view and table_name(view, dialect))

    def _kept(self, keep: Sequence[str]) -> list[tuple[Case, str]]:
        """Kept columns pass through as they are stored, so one with a fact's name needs another on the way."""
        taken, kept = "\0".join([*self._context.facts, *keep]), []
        for at, name in enumerate(keep, 1):
            column = self._dialect.quoted(name)
            clashes = name in self._context.facts or name.casefold() in self._dialect.bad_inner_names
            kept.append((Case([], column), _unused(f"kept_{at}", taken) if clashes else column))
        return kept

    def _results(self, decision: Decision, probabilities: bool) -> list[Case]:
        dialect, fact = self._dialect, decision.fact
        value = Case([], self._inner(fact)) if fact in self._rules.tested else self._value(decision, self._writer)
        labels = decision.classes if probabilities else ()
        results = [lambda outcome: dialect.literal(outcome.name), *map(self._probability_of, labels)]
        plan = self._context.plan(fact, "list" if self._as_list else "rule")
        return [value, *(self._writer.case(plan, result, dialect.deepest_case) for result in results)]

    def _steps(self, table: str, kept: list[tuple[Case, str]]) -> list[Step]:
        """A subquery that reads the inputs, then one for each level of facts that other rules test."""
        dialect, levels = self._dialect, _levels(self._rules)
        if len(levels) > dialect.most_steps:
            raise Error(f"{dialect.name} can chain {dialect.most_steps} levels of facts, and these rules have more")
        inputs = [(Case([], self._read(f)), self._inner(f.name)) for f in self._context.facts.values() if f.is_input]
        if not (kept or inputs):
            # Each row must still give a result, and a SELECT needs a column.
            inputs = [(Case([], "1"), _unused("one", "\0".join(self._context.facts)))]
        steps = [Step(_unused("inputs", table), table_name(table, dialect), [], kept + inputs)]
        fence = dialect.fence if _conditions_if_copied(self._rules) > _MOST_COPIED else ""
        for number, level in enumerate(levels, 1):
            last = steps[-1]
            passed = last.passed + [name for _, name in last.added]
            added = [(self._value(decision, self._writer), self._inner(decision.fact)) for decision in level]
            steps.append(Step(_unused(f"level_{number}", table), last.name, passed, added, fence))
        return steps if self._rules.needed or kept or levels else []

    def _read(self, fact: FactView) -> str:
        return self._dialect.reading(fact.kind).format(self._dialect.quoted(fact.name))

    def _inner(self, fact: str) -> str:
        """A fact's column in the subqueries."""
        if fact.casefold() in self._dialect.bad_inner_names:
            fact = _unused(f"the_{fact.casefold()}", "\0".join(self._context.facts))
        return self._dialect.quoted(fact)

    def _column(self, fact: FactView) -> str:
        column = self._inner(fact.name)
        return column if fact.is_input else self._concluded(fact, column)

    def _concluded(self, fact: FactView, expression: str) -> str:
        """Concluded text takes the database's collation, and a large integer would not compare as float64."""
        needs_reading = fact.kind is Kind.TEXT or fact.name in self._past_float
        return self._dialect.reading(fact.kind).format(expression) if needs_reading else expression

    def _value(self, decision: Decision, writer: CaseWriter, levels: int | None = None) -> Case:
        double = any(isinstance(value, float) for value in decision.values)

        def result(outcome: Outcome) -> str:
            return self._dialect.literal(outcome.value, double=double)

        plan = self._context.plan(decision.fact, "list" if self._as_list else "value")
        case = writer.case(plan, result, levels or self._dialect.deepest_case)
        # A fact that no rule can decide still needs its type, for the tests on it.
        return Case([When(None, ["1 = 0"], Case([], result(decision.outcomes[0])))], "NULL") if case == NULL else case

    def _probability_of(self, label: Value) -> Callable[[Outcome], str]:
        def result(outcome: Outcome) -> str:
            share = None if outcome.probability is None else dict(outcome.probability).get(label, 0.0)
            return self._dialect.literal(share, double=True)

        return result

    def _render(self, digest: str, expression: Case | None = None, **parts: object) -> str:
        code = render("sql.j2", dialect=self._dialect, digest=digest, expression=expression, wrapped=wrapped, **parts)
        return filled(code, "    ")


def _unused(name: str, taken: str) -> str:
    while name in taken.casefold():
        name += "_"
    return name


def _leading_to(final: Decision, rules: RuleSet) -> list[Decision]:
    """The decision, after those that it depends on."""
    wanted = {final.fact}
    for fact, decision in reversed(rules.decisions.items()):
        wanted.update(decision.tested if fact in wanted else ())
    return [decision for fact, decision in rules.decisions.items() if fact in wanted]


def _levels(rules: RuleSet) -> list[list[Decision]]:
    """The decisions that other rules test, in groups that each depend only on earlier groups."""
    level_of: dict[str, int] = {}
    levels: dict[int, list[Decision]] = {}
    for fact, decision in rules.decisions.items():
        if fact in rules.tested:
            level_of[fact] = 1 + max((level_of.get(tested, 0) for tested in decision.tested), default=0)
            levels.setdefault(level_of[fact], []).append(decision)
    return [levels[level] for level in sorted(levels)]


def _conditions_if_copied(rules: RuleSet) -> int:
    """The most conditions that any decision would have, with each fact that it tests written in place."""
    sizes: dict[str, int] = {}
    for fact, decision in rules.decisions.items():
        conditions = (condition for outcome in decision.outcomes for condition in outcome.rule.conditions())
        # A test names its subject up to three times.
        sizes[fact] = sum(1 + 3 * sizes.get(condition.fact, 0) for condition in conditions)
    return max(sizes.values())
