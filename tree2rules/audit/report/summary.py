"""What a reviewer must know before reading on."""

from collections.abc import Iterator
from typing import NamedTuple

from tree2rules.audit.evaluate import Evaluation
from tree2rules.audit.findings import UNDECIDED, Findings
from tree2rules.audit.scores import Regression, figure, percent
from tree2rules.model.digest import edited_files
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import RuleSet
from tree2rules.printing.literals import plain_text
from tree2rules.printing.prose import counted
from tree2rules.tables.grid import listed

# The usual limit of a stable population in credit scoring.
_STABLE_PSI = 0.1


class Figure(NamedTuple):
    title: str
    value: str
    aside: str
    is_bad: bool = False


class Caution(NamedTuple):
    text: str
    section: str
    is_grave: bool = True


def measured_figures(rules: RuleSet, evaluation: Evaluation) -> Iterator[Figure]:
    overall, fact = evaluation.overall, evaluation.fact
    is_training = evaluation.coverage.is_training
    is_bad = _loses_to_guessing(rules, evaluation)
    if isinstance(overall, Regression):
        title = f"{'Training ' * is_training}RMSE of {fact}"
        yield Figure(title, figure(overall.rmse), f"guessing: {figure(overall.baseline_rmse)}", is_bad)
        return
    if (ranking := evaluation.ranking) is not None:
        title = f"{'Training ' * is_training}AUC of {fact} = {plain_text(ranking.positive)}"
        yield Figure(title, f"{ranking.auc:.3f}", "guessing: 0.500", ranking.auc <= 0.5)
    title = f"{'Training accuracy' if is_training else 'Accuracy'} of {fact}"
    yield Figure(title, percent(overall.accuracy), f"guessing: {percent(1 - overall.baseline_error_rate)}", is_bad)


def _loses_to_guessing(rules: RuleSet, evaluation: Evaluation) -> bool:
    overall = evaluation.overall
    if isinstance(overall, Regression):
        return overall.rmse is None or (overall.rmse >= (overall.baseline_rmse or 0) and overall.rmse > 0)
    if evaluation.ranking is not None and risk_behind(rules, rules.decisions[evaluation.fact]):
        # A cut-off that is set to catch a rare class gives up accuracy on purpose.
        return evaluation.ranking.auc <= 0.5
    return overall.error_rate >= overall.baseline_error_rate and overall.error_rate > 0


def cautions(rules: RuleSet, findings: Findings, claims: Findings, evaluation: Evaluation | None) -> Iterator[Caution]:
    if n_faults := findings.count("fault"):
        yield Caution(f"The check found {counted(n_faults, 'fault')}.", "findings")
    if n_open := findings.count(UNDECIDED):
        yield Caution(f"The check could not settle {counted(n_open, 'question')}.", "findings")
    if n_refuted := claims.count("fault"):
        yield Caution(f"Refuted: {n_refuted:,} of {counted(len(claims.findings), 'claim')}.", "claims")
    if n_open := claims.count(UNDECIDED):
        yield Caution(f"Neither proven nor refuted: {counted(n_open, 'claim')}.", "claims")
    if edited_files(rules):
        yield Caution(
            "The rules were edited after learning, so their training counts may not hold.", "provenance", False
        )
    if evaluation is not None:
        yield from _on_quality(rules, evaluation)
        yield from _on_rows(evaluation)


def _on_quality(rules: RuleSet, evaluation: Evaluation) -> Iterator[Caution]:
    fact, ranking = evaluation.fact, evaluation.ranking
    if _loses_to_guessing(rules, evaluation):
        yield Caution(f"The rules decide {fact} no better than always guessing does.", "evaluation")
    if drifted := [score.rule for score in evaluation.rules if score.drift]:
        yield Caution(f"Drift since training in {counted(len(drifted), 'rule')} of {fact}: {listed(drifted)}.", "rules")
    if ranking is not None and ranking.psi is not None:
        # Chance alone gives about this much.
        noise = (len(ranking.bands) - 1) / evaluation.overall.rows
        if ranking.psi > _STABLE_PSI + 2 * noise:
            yield Caution(f"Drift since training in the bands of risk: PSI is {ranking.psi:.2f}.", "evaluation")
    if evaluation.coverage.is_training:
        text = "These are the rows that the rules were learned from, so the figures flatter them."
        yield Caution(text, "evaluation", is_grave=False)


def _on_rows(evaluation: Evaluation) -> Iterator[Caution]:
    coverage = evaluation.coverage
    all_rows = counted(evaluation.overall.rows + coverage.left_out, "row")
    if coverage.undecided:
        scored = counted(evaluation.overall.rows, "row")
        yield Caution(f"{coverage.undecided:,} of {scored} got no decision on {evaluation.fact}.", "evaluation")
    for name, n_rows in coverage.unknown.items():
        yield Caution(f"{name} holds an unknown value in {n_rows:,} of {all_rows}.", "declarations")
    if coverage.left_out:
        lack = f"no {coverage.answers}" + " or no weight" * coverage.is_weighted
        yield Caution(f"{coverage.left_out:,} of {all_rows} were left out, as they have {lack}.", "evaluation")
    for name, n_rows in evaluation.filled.items():
        yield Caution(f"{name} is missing in {n_rows:,} of {all_rows}.", "declarations", is_grave=False)
    if coverage.n_reading_notes:
        # They may quote cells, and the page holds none.
        notes = counted(coverage.n_reading_notes, "note")
        yield Caution(f"Reading the table gave {notes}, which `evaluate` prints.", "evaluation", is_grave=False)
