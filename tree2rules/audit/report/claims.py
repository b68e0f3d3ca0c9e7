"""What is claimed of the rules, each with its verdict: every ASSERT, and monotonicity."""

from collections.abc import Iterator, Mapping

from tree2rules.audit.assertions import check_assertions
from tree2rules.audit.findings import UNDECIDED, Finding
from tree2rules.audit.monotone import check_monotone
from tree2rules.audit.report.display import parts_of
from tree2rules.errors import Error
from tree2rules.learners.options import Direction, recorded_directions
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import RuleSet


def claims(rules: RuleSet, monotone: Mapping[str, Direction] | None, fact: str | None) -> Iterator[Finding]:
    """`monotone` is about `fact`. What a file was learned to keep monotone is about that file's own fact."""
    yield from check_assertions(rules, (), 1)
    if monotone:
        yield from check_monotone(rules, monotone, fact, 1)
    for part in parts_of(rules):
        recorded = recorded_directions(part.meta).items()
        directions = {name: direction for name, direction in recorded if name not in (monotone or {})}
        if directions:
            yield from _as_learned(rules, part, directions)


def _as_learned(rules: RuleSet, part: RuleSet, directions: Mapping[str, Direction]) -> list[Finding]:
    try:
        risks = filter(None, (risk_behind(part, decision) for decision in part.decisions.values()))
        decision = next((risk.decision for risk in risks), None) or part.decision()
        return list(check_monotone(rules, directions, decision.fact, 1))
    except Error as error:
        first = part.rules[0]
        return [Finding(UNDECIDED, f"META monotone cannot be checked: {error}", first.file, first.line)]
