"""A plan as a SQL CASE expression."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tree2rules.codegen.context import ArmView, ChainView, FactView, TestView
from tree2rules.codegen.dialects import Dialect
from tree2rules.errors import Error
from tree2rules.model.rules import Outcome
from tree2rules.model.spelling import Comparison
from tree2rules.model.values import Categories, Kind, Value

_WIDTH = 100
# Parsers limit the depth of an expression, and each AND in a row adds one to it.
_LONGEST_RUN = 100


@dataclass(frozen=True, slots=True)
class Case:
    """`arms` holds each WHEN's comment, its tests and its result. Without arms, it is just `rest`."""

    arms: list[tuple[str | None, list[str], "Case"]]
    rest: str

    @property
    def depth(self) -> int:
        return 1 + max(then.depth for _, _, then in self.arms) if self.arms else 0


@dataclass(frozen=True, slots=True)
class CaseWriter:
    dialect: Dialect
    subject: Callable[[FactView], str]
    commented: bool

    def case(self, plan: ChainView, result: Callable[[Outcome], str], levels: int) -> Case:
        """The plan with at most `levels` CASEs inside each other."""
        arms = []
        for arm in plan.arms if levels > 1 else _flattened(plan.arms, ()):
            then = self.case(arm.chain, result, levels - 1) if arm.chain else _leaf(arm.outcome, result)
            tests = [part for test in arm.tests for part in self.conjuncts(test)]
            arms.append((arm.caption if self.commented else None, _grouped(tests, "AND"), then))
        if self.dialect.longest_case and len(arms) > self.dialect.longest_case:
            raise Error(f"{self.dialect.name} allows {self.dialect.longest_case:,} arms in a CASE; use fewer rules")
        return Case(arms, _leaf(plan.rest, result).rest)

    def conjuncts(self, test: TestView) -> list[str]:
        """Predicates that are all true exactly when the test passes. Where it fails, one is false or NULL."""
        subject, values = self.subject(test.fact), test.values
        if isinstance(values, Categories):
            alternatives = [[found] for found in self._category_predicates(subject, test, values)]
        else:
            alternatives = self._range_predicates(subject, test)
        if values.missing:
            alternatives.append([f"{subject} IS NULL"])
        if len(alternatives) <= 1:
            return alternatives[0] if alternatives else ["1 = 0"]
        return [f"({' OR '.join(_grouped([' AND '.join(parts) for parts in alternatives], 'OR'))})"]

    def _category_predicates(self, subject: str, test: TestView, values: Categories) -> list[str]:
        listed: list[Value] = sorted(values.listed)
        has_empty = test.fact.kind is not Kind.BOOLEAN and test.fact.is_input and not self.dialect.empty_is_null
        if has_empty and test.gaps and values.missing != values.negated:
            listed.append("")
        if listed:
            return [self._comparison(subject, Comparison("not in" if values.negated else "in", tuple(listed)))]
        return [f"{subject} IS NOT NULL"] if values.negated else []

    def _range_predicates(self, subject: str, test: TestView) -> list[list[str]]:
        dialect = self.dialect
        may_be_nan = test.gaps and test.fact.is_input and test.fact.kind is Kind.NUMBER
        is_nan = dialect.is_nan.format(subject) if may_be_nan and dialect.is_nan else None
        alternatives, nan_passes = [], False
        for comparisons in test.alternatives:
            parts = [self._comparison(subject, comparison) for comparison in comparisons] or [f"{subject} IS NOT NULL"]
            lets_nan_in = all(
                c.operator == "not in" or (c.operator[0] == ">" and dialect.nan_is_largest) for c in comparisons
            )
            nan_passes |= lets_nan_in
            alternatives.append([*parts, f"NOT {is_nan}"] if is_nan and lets_nan_in and not test.missing else parts)
        return [*alternatives, [is_nan]] if is_nan and test.missing and not nan_passes else alternatives

    def _comparison(self, subject: str, comparison: Comparison) -> str:
        operator, literals = comparison.operator, [self.dialect.compared(value) for value in comparison.values]
        if len(literals) == 1:
            return f"{subject} {_SIGNS.get(operator, operator)} {literals[0]}"
        lists = _batches(literals, self.dialect.longest_list or len(literals))
        parts = [f"{subject} {operator.upper()} ({', '.join(found)})" for found in lists]
        return parts[0] if len(parts) == 1 else f"({(' OR ' if operator == 'in' else ' AND ').join(parts)})"


_SIGNS = {"in": "=", "not in": "<>"}


def wrapped(tests: Sequence[str], indent: str, joint: str = "AND") -> str:
    line = f" {joint} ".join(tests)
    return line if len(line) + len(indent) <= _WIDTH else f"\n{indent}    {joint} ".join(tests)


def any_of(parts: list[str]) -> list[str]:
    return _grouped(parts, "OR")


def _leaf(outcome: Outcome | None, result: Callable[[Outcome], str]) -> Case:
    return Case([], "NULL" if outcome is None else result(outcome))


def _flattened(arms: Sequence[ArmView], around: tuple[TestView, ...]) -> Iterator[ArmView]:
    """An inner chain always ends the search, so its arms can stand in the outer one behind its tests."""
    for arm in arms:
        tests = around + arm.tests
        if arm.chain:
            yield from _flattened(arm.chain.arms, tests)
        yield ArmView(tests, None, arm.chain.rest if arm.chain else arm.outcome)


def _batches(items: Sequence[str], size: int) -> list[list[str]]:
    remaining = iter(items)
    return list(iter(lambda: list(islice(remaining, size)), []))


def _grouped(parts: list[str], joint: str) -> list[str]:
    while len(parts) > _LONGEST_RUN:
        parts = [f"({f' {joint} '.join(run)})" for run in _batches(parts, _LONGEST_RUN)]
    return parts
