"""The rules as the report's tables: one for each fact, with a row for each of its rules."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

from tree2rules.audit.evaluate import Evaluation
from tree2rules.audit.findings import Finding
from tree2rules.audit.rule_scores import RuleScore
from tree2rules.audit.scores import ratio
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, Outcome, RuleSet
from tree2rules.model.values import Kind, Value
from tree2rules.printing.expressions import shown
from tree2rules.printing.literals import plain_text
from tree2rules.printing.rules import condition_text

# Okabe and Ito's colours, which stay apart for colour-blind readers, and then some darker ones.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6f00", "#5d3a9b", "#777", "#8c510a")


class Slice(NamedTuple):
    """One class's part of the bar that shows the rows that a rule has SEEN."""

    label: str
    rows: float
    share: float
    colour: str


@dataclass(slots=True)
class RuleRow:
    """What the report shows of one outcome. `boxes` holds each condition's fact and text."""

    id: str
    outcome: Outcome
    colour: str | None
    boxes: list[list[tuple[str, str]]]
    uses: list[str]
    """The named facts that it tests or computes with."""
    size: int
    bar: list[Slice]
    seen_right: float | None
    score: RuleScore | None
    marks: list[str] = field(default_factory=list)
    """Such as that it never fires."""


class RuleTable(NamedTuple):
    decision: Decision
    rows: list[RuleRow]
    colours: dict[Value, str]
    risk_of: Value | None
    """If the fact is the risk of a class, that class."""

    @property
    def has_seen(self) -> bool:
        return any(row.outcome.seen is not None for row in self.rows)

    @property
    def has_scores(self) -> bool:
        return self.rows[0].score is not None

    @property
    def largest(self) -> float:
        """Of a scorecard's points."""
        return max((abs(value) for value in self.decision.constants if isinstance(value, int | float)), default=0) or 1


def rule_tables(rules: RuleSet, evaluation: Evaluation | None = None) -> list[RuleTable]:
    behind = filter(None, (risk_behind(rules, decision) for decision in rules.decisions.values()))
    risks = {risk.decision.fact: risk for risk in behind}
    tables, n_rows = [], 0
    for fact, decision in rules.decisions.items():
        risk = risks.get(fact)
        colours = dict(zip(sorted([risk.positive, risk.negative] if risk else _classes(decision)), cycle(_COLOURS)))
        is_scored = evaluation is not None and evaluation.fact == fact and evaluation.rules
        scores = evaluation.rules if evaluation and is_scored else [None] * len(decision.outcomes)
        rows = []
        for outcome, score in zip(decision.outcomes, scores, strict=True):
            n_rows += 1
            bar = _bar(outcome, colours)
            row = RuleRow(
                f"rule-{n_rows}",
                outcome,
                colour=None if risk else colours.get(shown(outcome.value)),
                boxes=[[(c.fact, condition_text(c, rules.kinds)) for c in box] for box in outcome.rule.boxes],
                uses=list(dict.fromkeys(rules.named_behind(Decision(fact, decision.kind, (outcome,)).tested))),
                size=outcome.rule.size(rules.kinds),
                bar=bar,
                seen_right=ratio(outcome.rows_seen_right, outcome.rows_seen or 0) if bar and not risk else None,
                score=score,
            )
            rows.append(row)
        tables.append(RuleTable(decision, rows, colours, risk.positive if risk else None))
    return tables


def _classes(decision: Decision) -> set[Value]:
    """Amounts are none."""
    if any(outcome.seen for outcome in decision.outcomes):
        gives_amounts = any(outcome.predicts_an_amount or outcome.gives_a_risk for outcome in decision.outcomes)
    else:
        gives_amounts = decision.kind is Kind.NUMBER
    return set() if decision.computes or gives_amounts else decision.known_labels


def _bar(outcome: Outcome, colours: dict[Value, str]) -> list[Slice]:
    total, seen = outcome.rows_seen, outcome.seen or ()
    if not total or any(label not in colours for label, _ in seen):
        return []
    # Every bar has its classes in the legend's order, so that bars can be compared down the page.
    rows_of = dict(seen)
    labels = [label for label in colours if label in rows_of]
    return [Slice(plain_text(label), rows_of[label], rows_of[label] / total, colours[label]) for label in labels]


class RowFinder:
    """From a finding to the rows that it is about."""

    def __init__(self, tables: list[RuleTable]) -> None:
        self._by_line: dict[tuple[str | None, int | None], list[RuleRow]] = {}
        self._by_name = {(table.decision.fact, row.outcome.name): row for table in tables for row in table.rows}
        for row in self._by_name.values():
            self._by_line.setdefault((row.outcome.rule.file, row.outcome.rule.line), []).append(row)

    def own(self, finding: Finding) -> list[RuleRow]:
        """Those of the rule on its line, of which there is one for each conclusion."""
        on_line = self._by_line.get((finding.file, finding.line), [])
        named = [row.outcome.rule for row in on_line if (row.outcome.name,) == finding.rules[:1]]
        return [row for row in on_line if row.outcome.rule is named[0]] if named else []

    def linked(self, finding: Finding) -> list[RuleRow]:
        named = (self._by_name.get((finding.fact or "", name)) for name in finding.rules)
        rows = {row.id: row for row in (*self.own(finding)[:1], *named) if row is not None}
        return list(rows.values()) or self._by_line.get((finding.file, finding.line), [])[:1]
