"""A plan as a SQL CASE expression."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tree2rules.codegen.context import ArmView, ChainView, FactView, TestView
from tree2rules.codegen.dialect import Dialect
from tree2rules.codegen.layout import SOFT_BREAK, fits, listed
from tree2rules.errors import Error
from tree2rules.model.rules import Outcome
from tree2rules.model.spelling import Comparison
from tree2rules.model.values import Categories, Kind, Value

# Parsers limit the depth of an expression, and each AND in a row adds one to it.
_LONGEST_RUN = 100
_SIGNS = {"in": "=", "not in": "<>"}
NEVER = "1 = 0"
NEXT_TERM = "\n      "
"""Starts the line of a term of a sum or a list."""


class When(NamedTuple):
    """One arm of a CASE. Its tests are joined with AND, and its caption is printed as a comment."""

    caption: str | None
    tests: list[str]
    then: SqlCase


@dataclass(frozen=True, slots=True)
class SqlCase:
    """A CASE, with `rest` after ELSE. Without arms, it is just the expression `rest`."""

    arms: list[When]
    rest: str

    @property
    def depth(self) -> int:
        """How many CASEs stand inside each other."""
        if not self.arms:
            return 0
        return 1 + max(arm.then.depth for arm in self.arms)

    def in_line(self) -> str:
        """The expression as running text, to stand inside a test."""
        if not self.arms:
            return self.rest
        joint = f"{SOFT_BREAK}AND "
        pieces = [f"WHEN {joint.join(arm.tests)} THEN {arm.then.in_line()}" for arm in self.arms]
        pieces.append(f"ELSE {self.rest} END")
        return f"CASE {listed(pieces, '')}"


def plain(expression: str) -> SqlCase:
    """An expression that is no CASE."""
    return SqlCase([], expression)


NULL = plain("NULL")


@dataclass(frozen=True, slots=True)
class CaseWriter:
    """Writes plans in one dialect. `subject` gives the SQL for a fact that a test reads."""

    dialect: Dialect
    subject: Callable[[FactView], str]
    commented: bool
    """Whether the arms stand for the rules as they are written, each under its caption."""

    def case(self, plan: ChainView, result: Callable[[Outcome], str], levels: int) -> SqlCase:
        """The plan with at most `levels` CASEs inside each other. `result` gives the SQL for an outcome."""
        if not self.commented:
            plan = _missing_last(plan, self.dialect.spare_nesting)
        return self._case(plan, result, levels)

    def _case(self, plan: ChainView, result: Callable[[Outcome], str], levels: int) -> SqlCase:
        plan_arms = plan.arms if levels > 1 else _flattened(plan.arms, ())
        arms = []
        for arm in plan_arms:
            then = self._case(arm.chain, result, levels - 1) if arm.chain else _leaf(arm.outcome, result)
            arms.append(When(self._caption(arm), self._when(arm.tests), then))
        otherwise = _leaf(plan.rest, result)
        # A CASE that can only give NULL has no type: SQL Server refuses it, and PostgreSQL takes it for text.
        if not self.commented or all(arm.then == NULL for arm in arms):
            while arms and arms[-1].then == otherwise:
                arms.pop()
        if self.dialect.longest_case and len(arms) > self.dialect.longest_case:
            raise Error(f"{self.dialect.name} allows {self.dialect.longest_case:,} arms in a CASE; use fewer rules")
        return SqlCase(arms, otherwise.rest)

    def _caption(self, arm: ArmView) -> str | None:
        if not self.commented:
            return None
        if self.dialect.ampersand_guard:
            return arm.caption.replace("&", "\\u0026")
        return arm.caption

    def _when(self, tests: Sequence[TestView]) -> list[str]:
        """The predicates of one WHEN, to be joined with AND."""
        if len(tests) == 1:
            alternatives = self._alternatives(tests[0])
            if len(alternatives) > 1:
                # With nothing beside it, an OR needs no parentheses.
                return [f"{SOFT_BREAK}OR ".join(_disjuncts(alternatives))]
        return _grouped([part for test in tests for part in self._conjuncts(test)], "AND")

    def any_passes(self, tests: Sequence[TestView]) -> SqlCase:
        """A boolean that is never NULL."""
        false, true = self.dialect.booleans
        return SqlCase([When(None, self._when([test]), plain(true)) for test in tests], false)

    def share(self, arms: Sequence[ArmView], then: str, otherwise: str) -> str:
        """`then` if some arm passes, as running text. Where arms are commented, a line of its own comes first."""
        case = SqlCase([When(None, self._when(arm.tests), plain(then)) for arm in arms], otherwise).in_line()
        caption = self._caption(arms[0])
        return case if caption is None else f"-- {caption}{NEXT_TERM}  {case}"

    def withheld(self, guards: Sequence[TestView], expression: str) -> SqlCase:
        """The expression, or NULL if some guard passes."""
        return SqlCase([When(None, self._when([guard]), NULL) for guard in guards], expression)

    def _conjuncts(self, test: TestView) -> list[str]:
        """Predicates that are all true exactly when the test passes. Where it fails, one is false or NULL."""
        alternatives = self._alternatives(test)
        if not alternatives:
            return [NEVER]
        if len(alternatives) == 1:
            return alternatives[0]
        return [_joined(_disjuncts(alternatives), "OR")]

    def _alternatives(self, test: TestView) -> list[list[str]]:
        """The test as an OR of ANDs of predicates."""
        subject = self.subject(test.fact)
        if isinstance(test.values, Categories):
            alternatives = self._category_alternatives(subject, test, test.values)
        else:
            alternatives = self._range_alternatives(subject, test)
        if test.missing:
            alternatives.append([f"{subject} IS NULL"])
        return alternatives

    def _category_alternatives(self, subject: str, test: TestView, values: Categories) -> list[list[str]]:
        members: list[Value] = sorted(values.listed)
        may_be_empty = test.fact.kind is not Kind.BOOLEAN and test.fact.is_input and not self.dialect.empty_is_null
        # Empty text is missing, but unless it is listed it goes the way of any other unlisted text.
        if may_be_empty and test.gaps and values.missing != values.negated:
            members.append("")
        if members:
            operator = "not in" if values.negated else "in"
            return [[self._comparison(subject, Comparison(operator, tuple(members)))]]
        if values.negated:
            return [[f"{subject} IS NOT NULL"]]
        return []

    def _range_alternatives(self, subject: str, test: TestView) -> list[list[str]]:
        """NaN is a missing value, but to some engines it is a number, which then needs a predicate of its own."""
        spelt = test.alternatives
        alternatives = [self._predicates(subject, comparisons) for comparisons in spelt]
        may_be_nan = test.gaps and test.fact.is_input and test.fact.kind is Kind.NUMBER
        if not (self.dialect.nan_tests and may_be_nan):
            return alternatives
        is_nan, is_number = (pattern.format(subject) for pattern in self.dialect.nan_tests)
        passed_by_nan = [
            predicates
            for predicates, comparisons in zip(alternatives, spelt, strict=True)
            if all(map(self._passes_nan, comparisons))
        ]
        if not test.missing:
            for predicates in passed_by_nan:
                predicates.append(is_number)
        elif not passed_by_nan:
            alternatives.append([is_nan])
        return alternatives

    def _predicates(self, subject: str, comparisons: list[Comparison]) -> list[str]:
        if not comparisons:
            return [f"{subject} IS NOT NULL"]
        return [self._comparison(subject, comparison) for comparison in comparisons]

    def _passes_nan(self, comparison: Comparison) -> bool:
        if comparison.operator in (">", ">="):
            return self.dialect.nan_is_largest
        return comparison.operator == "not in"

    def _comparison(self, subject: str, comparison: Comparison) -> str:
        operator = comparison.operator
        literals = [self.dialect.compared(value) for value in comparison.values]
        if len(literals) == 1:
            return f"{subject} {_SIGNS.get(operator, operator)} {literals[0]}"
        batches = _batches(literals, self.dialect.longest_list or len(literals))
        parts = [f"{subject} {operator.upper()} ({listed(batch)})" for batch in batches]
        return _joined(parts, "OR" if operator == "in" else "AND")


def wrapped(tests: Sequence[str], indent: str) -> str:
    """The tests of one WHEN: on one line, or each on its own."""
    line = " AND ".join(tests)
    if fits(line, len(f"{indent}  WHEN  THEN CASE")):
        return line
    return f"\n{indent}    AND ".join(tests)


def _leaf(outcome: Outcome | None, result: Callable[[Outcome], str]) -> SqlCase:
    return NULL if outcome is None else plain(result(outcome))


def _missing_last(plan: ChainView, spare_levels: int) -> ChainView:
    """The plan with each split turned around whose arm takes the missing values.

    NULL then fails a plain comparison and falls through, with no test of its own. Turning any arm but the last nests
    the later arms one level deeper, which costs one of the `spare_levels`.
    """
    arms: list[ArmView] = []
    position = 0
    while position < len(plan.arms):
        arm = plan.arms[position]
        position += 1
        is_last = position == len(plan.arms)
        can_turn = is_last or spare_levels > 0
        if not (can_turn and _splits_with_missing(arm)):
            if arm.chain:
                arm = replace(arm, chain=_missing_last(arm.chain, spare_levels))
            arms.append(arm)
            continue
        (test,) = arm.tests
        opposite = (replace(test, values=~test.values),)
        if is_last:
            arms.append(ArmView(opposite, None, plan.rest))
        else:
            later_arms = ChainView(plan.arms[position:], plan.rest)
            arms.append(ArmView(opposite, _missing_last(later_arms, spare_levels - 1), None))
        # What stood inside the arm now follows it.
        plan = arm.chain or ChainView((), arm.outcome)
        position = 0
    return ChainView(tuple(arms), plan.rest)


def _splits_with_missing(arm: ArmView) -> bool:
    """Whether the arm has one test, which missing values pass along with some present values."""
    test, *others = arm.tests
    return test.missing and not others and any(test.alternatives)


def _flattened(arms: Sequence[ArmView], outer_tests: tuple[TestView, ...]) -> Iterator[ArmView]:
    """An inner chain always ends the search, so its arms can stand in the outer one behind its tests."""
    for arm in arms:
        tests = outer_tests + arm.tests
        if arm.chain:
            yield from _flattened(arm.chain.arms, tests)
            yield ArmView(tests, None, arm.chain.rest)
        else:
            yield ArmView(tests, None, arm.outcome)


def _batches(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _disjuncts(alternatives: list[list[str]]) -> list[str]:
    """An OR of ANDs as the parts to join with OR."""
    return _grouped([" AND ".join(predicates) for predicates in alternatives], "OR")


def _joined(parts: list[str], operator: str) -> str:
    if len(parts) == 1:
        return parts[0]
    joint = f"{SOFT_BREAK}{operator} "
    return f"({joint.join(parts)})"


def _grouped(parts: list[str], operator: str) -> list[str]:
    """The parts in parentheses as needed, so that no run of one operator is too long for a parser."""
    while len(parts) > _LONGEST_RUN:
        parts = [_joined(run, operator) for run in _batches(parts, _LONGEST_RUN)]
    return parts
