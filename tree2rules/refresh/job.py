"""A whole refresh: the edits, then the rules that they left dead, the counts, the cut-off and the promises."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tree2rules.errors import Error, did_you_mean
from tree2rules.learners.options import GOALS, ShapeOptions, recorded_directions
from tree2rules.learners.risk.goals import Goal
from tree2rules.learners.tree.row_source import table_meta
from tree2rules.model.digest import EVIDENCE, LEARNED, digest
from tree2rules.model.rules import FALLBACK_NAME, RuleSet
from tree2rules.model.values import position
from tree2rules.option_names import option_name
from tree2rules.printing.literals import name_text, set_text
from tree2rules.printing.prose import counted
from tree2rules.printing.rules import rule_text
from tree2rules.refresh.assessment import Assessment
from tree2rules.refresh.draft import Change, Draft, EditKind
from tree2rules.refresh.edits import Edit, RuleEdit
from tree2rules.refresh.new_rows import NewRows
from tree2rules.refresh.new_values import NewValues, closed
from tree2rules.refresh.promises import Promises, dead_among
from tree2rules.refresh.recount import recounted
from tree2rules.refresh.risks import CutOff, RiskTable, cut_for, names_a_band
from tree2rules.refresh.search import Search, rows_that_differ
from tree2rules.refresh.standing import ListStanding


@dataclass(frozen=True)
class Refreshed:
    draft: Draft
    edits: tuple[Edit, ...]
    notes: tuple[str, ...]


def locked_places(rules: RuleSet, names: Iterable[str], target: str) -> set[int]:
    """A rule without a name goes by its position, as in results. That is in the target's decision, or as `fact.2`."""
    draft = Draft.of(rules)
    places: dict[str, int] = {}
    for fact, decision in rules.decisions.items():
        for outcome, place in zip(decision.outcomes, draft.places(fact), strict=True):
            places[f"{fact}.{outcome.name}"] = place
            if outcome.rule.name is not None or fact == target:
                places[outcome.name] = place
    wanted = [FALLBACK_NAME if name.lower() == FALLBACK_NAME else name for name in names]
    for name in wanted:
        if name not in places:
            raise Error(f"{option_name('lock')}: there is no rule {name!r}{did_you_mean(name, places)}")
    return {places[name] for name in wanted}


class Refresh:
    def __init__(self, old: RuleSet, rows: NewRows, values: NewValues, locked: set[int], shape: ShapeOptions) -> None:
        self._old, self._rows, self._new_values, self._locked, self._shape = old, rows, values, locked, shape
        self._target = rows.training.target
        self._promises = Promises(self._target, {**recorded_directions(old.meta), **(shape.monotone or {})})
        self._search = Search(rows, locked, values, self._promises, shape)
        self._edits: list[Edit] = []
        self._notes: list[str] = []

    def _assessed(self, draft: Draft) -> Assessment:
        return Assessment(draft, self._rows, self._locked)

    def run(self, max_edits: int | None) -> Refreshed:
        plan = self._search.run(Draft.of(self._old), max_edits)
        now, self._edits, self._notes = plan.now, plan.edits, list(plan.notes.values())
        if self._edits:
            now = self._without_dead_rules(now)
        draft = self._recounted(now) if now.risk is None else self._with_new_risks(now, max_edits)
        draft = replace(draft, rules=self._stamped(closed(draft.rules, self._new_values)))
        self._require_promises(draft.rules)
        return Refreshed(draft, tuple(self._edits), (*self._notes, *self._remarks(draft)))

    def _without_dead_rules(self, now: Assessment) -> Assessment:
        """An edit may cover a later rule, or put a sum out of a band's reach. Only a rule with no rows can be dead."""
        lists = [found.decision for found in now.standings if isinstance(found, ListStanding)]
        for fact in dict.fromkeys(found.fact for found in ([now.risk.decision] if now.risk else lists)):
            draft = now.draft
            outcomes, places = now.rules.decisions[fact].outcomes, draft.places(fact)
            unused = np.setdiff1d(np.arange(len(outcomes)), now.owners(now.rules.decisions[fact])).tolist()
            origins = {id(outcomes[at].rule): (at, draft.origins[places[at]]) for at in unused}
            suspects = [outcomes[at].rule for at, origin in origins.values() if origin not in self._locked]
            dead = [origins[id(rule)] for rule in dead_among(suspects, now.rules)] if suspects else []
            old_rules = [self._old.rules[origin] for _, origin in dead if origin is not None]
            were_dead = {id(rule) for rule in dead_among(old_rules, self._old)} if old_rules else set()
            gone = {at: None for at, origin in dead if origin is None or id(self._old.rules[origin]) not in were_dead}
            change = Change(EditKind.RULE_DROPPED, fact, {**gone})
            after = draft.changed(change)
            if gone and self._promises.broken_by(change, now.rules, after.rules) is None:
                names = ", ".join(outcomes[at].name for at in gone)
                self._notes.append(f"dropped what the edits left unable to fire: {names}")
                now = self._assessed(after)
        return now

    def _recounted(self, now: Assessment) -> Draft:
        if now.target.computes:
            return now.draft
        return recounted(now.draft, self._target, now.owners(now.target), self._rows.training, self._locked)

    def _with_new_risks(self, now: Assessment, max_edits: int | None) -> Draft:
        assert now.risk is not None
        training, fact = self._rows.training, now.risk.decision.fact
        owners = now.owners(now.risk.decision)
        cut_off = CutOff.of(now.target, now.risk)
        may_move = cut_off is not None and cut_off.rule not in now.draft.among(self._target, self._locked)
        old = self._assessed(Draft.of(self._old))
        follows = may_move and cut_off and old.risk and names_a_band(self._old, cut_off, old.risk)
        draft = RiskTable(now.draft, now.risk, owners, training).recounted(cut_off, bool(follows), self._locked)
        draft = recounted(draft, fact, owners, training, self._locked)
        self._notes += self._crossings(old, self._assessed(draft))
        may_edit = may_move and len(self._edits) != max_edits
        return self._meeting_the_goal(self._assessed(draft), may_edit)

    def _crossings(self, old: Assessment, new: Assessment) -> Iterator[str]:
        """Of the bands that the recount has carried across the cut-off."""
        assert old.risk is not None and new.risk is not None
        old_cut, new_cut = (CutOff.of(found.target, found.risk) for found in (old, new) if found.risk)
        if old_cut is None or new_cut is None:
            return
        fact = new.risk.decision.fact
        if max(map(position, new.risk.decision.values)) <= new_cut.cut:
            yield "no band reaches the cut-off, so nothing is flagged"
        for outcome, place in zip(new.risk.decision.outcomes, new.draft.places(fact), strict=True):
            if (origin := new.draft.origins[place]) is not None:
                was, now = (dict(rule.conclusions)[fact] for rule in (self._old.rules[origin], outcome.rule))
                assert isinstance(was, int | float) and isinstance(now, int | float)
                if (was > old_cut.cut) != (now > new_cut.cut):
                    side = "now" if now > new_cut.cut else "no longer"
                    why = f"its risk went from {was} to {now}, and the cut-off is {new_cut.as_written}"
                    yield f"{outcome.name} is {side} flagged: {why}"

    def _meeting_the_goal(self, now: Assessment, may_edit: bool) -> Draft:
        assert now.risk is not None
        recorded = {key: position(value) for key, value in self._old.meta if key in GOALS and isinstance(value, float)}
        goal = Goal.of(self._shape) or next((Goal(*pair) for pair in recorded.items()), None)
        cut_off = CutOff.of(now.target, now.risk)
        if goal is None or cut_off is None:
            return now.draft
        found = cut_for(goal, now.column(now.risk.decision.fact).values, cut_off.cut, now.risk, self._rows.training)
        if found is None:
            return now.draft
        lowest, missing = found
        after = self._assessed(cut_off.put_at(lowest, now.draft, self._target))
        n_moved = rows_that_differ(now, after, self._target)
        if not may_edit or not n_moved:
            self._notes.append(f"the cut-off misses {goal}: it flags {missing.flagged:.1%}, with {missing}")
            return now.draft
        old, new = (found.target.outcomes[cut_off.rule] for found in (now, after))
        texts = RuleEdit(old.name, rule_text(old.rule, now.rules), rule_text(new.rule, after.rules))
        self._edits.append(Edit(EditKind.CUT_OFF_MOVED, self._target, (texts,), n_moved, str(goal), None))
        return after.draft

    def _stamped(self, rules: RuleSet) -> RuleSet:
        """Learned rules say what they were counted on. Those that a person has edited keep the digest that shows it."""
        meta = dict(rules.meta)
        if LEARNED not in meta:
            return rules
        if self._shape.goals:
            meta = {key: value for key, value in meta.items() if key not in GOALS} | self._shape.goals
        meta |= dict(table_meta(self._rows.training))
        meta[LEARNED if meta[LEARNED] == digest(self._old) else EVIDENCE] = digest(rules)
        return replace(rules, meta=tuple(meta.items()))

    def _require_promises(self, rules: RuleSet) -> None:
        """Every ASSERT must hold. Monotonicity that META recalls must hold only if the old rules still had it."""
        unproven = self._promises.unproven(rules)
        before = self._promises.unproven(self._old) if unproven else {}
        asked = {f"monotone {name_text(name)}={way}" for name, way in (self._shape.monotone or {}).items()}
        for claim, finding in unproven.items():
            if claim.startswith("ASSERT") or claim in asked or claim not in before:
                which = "the old rules fail it too" if claim in before else "the refreshed rules would fail it"
                place = f"{finding.file}:{finding.line}: " if claim.startswith("ASSERT") else ""
                example = f", as for {finding.example}" if finding.witness else ""
                raise Error(f"{place}{finding.message}{example}; {which}, so nothing is written")

    def _remarks(self, draft: Draft) -> Iterator[str]:
        old, new = self._old, draft.rules
        if inputs := [
            name_text(found.name) for found in new.needed if found.name not in old.tested and not found.required
        ]:
            yield f"the rules now need {', '.join(inputs)}"
        for declared in new.inputs:
            before = old.inputs_by_name.get(declared.name, declared)
            if added := [value for value in declared.values or () if value not in (before.values or ())]:
                yield f"{name_text(declared.name)} now declares {set_text(added)}"
        kept = [(rule, old.rules[at]) for rule, at in zip(new.rules, draft.origins, strict=True) if at is not None]
        edited = {found.rule for edit in self._edits for found in edit.rules}
        if stale := [
            rule.name or "a rule"
            for rule, was in kept
            if rule.because and (rule.name in edited or rule.boxes != was.boxes)
        ]:
            yield f"see whether BECAUSE is still true of {', '.join(stale)}"
        old_names = {id(outcome.rule): outcome.name for found in old.decisions.values() for outcome in found.outcomes}
        new_names = {id(outcome.rule): outcome.name for found in new.decisions.values() for outcome in found.outcomes}
        if n_renamed := sum(new_names[id(rule)] != old_names[id(was)] for rule, was in kept):
            yield f"rules without a name go by their position, which has changed for {counted(n_renamed, 'rule')}"
