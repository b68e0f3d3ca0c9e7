"""Makes the best edit that the new rows pay for, and again, until there is none."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from tree2rules.learners.options import ShapeOptions
from tree2rules.model.rules import RuleSet
from tree2rules.refresh.assessment import Assessment
from tree2rules.refresh.draft import Change, Draft, EditKind
from tree2rules.refresh.edits import Edit, rule_edits
from tree2rules.refresh.losses import LogLoss
from tree2rules.refresh.new_rows import NewRows, as_written
from tree2rules.refresh.new_rules import new_rules
from tree2rules.refresh.new_values import NewValues, closed, opened
from tree2rules.refresh.promises import Promises
from tree2rules.refresh.proposals import Proposal, Proposals
from tree2rules.refresh.worth import is_worthwhile, outgrows

# In nats, beyond an edit's price. With nothing to find, about one refresh in e ** 3 = 20 would still find an edit.
_LEAST_MERIT = 3.0
# A risk's level is fitted again after an edit, so its gain is known only once it is tried.
_TRIED_AT_ONCE = 6
_HOPEFUL_SHARE = 0.5
_MOST_TRIED = 12
# A band that has stopped holding should go, though a risk of its own always fits a little better.
_PRICE_OF_A_RECOUNT = 2.0


# A new rule is cut to fit these very rows, so it always does a little better than a mended one.
_NEARLY_ALL = 0.75
_GROWING = (EditKind.RULE_ADDED, EditKind.CONDITION_ADDED)


class _Trial(NamedTuple):
    change: Change
    after: Assessment
    merit: float
    price: float


@dataclass
class Plan:
    """Edits, and the rules that come of them. Those still declare every new value."""

    now: Assessment
    edits: list[Edit] = field(default_factory=list)
    price: float = 0.0
    notes: dict[str, str] = field(default_factory=dict)
    """On the edits that would have paid, by what stopped them."""
    grew_too_soon: bool = False
    """Whether it added to the rules while an edit that adds nothing seemed to pay."""

    @property
    def n_additions(self) -> int:
        return sum(edit.kind in _GROWING for edit in self.edits)


@dataclass(frozen=True)
class Search:
    """`locked` has places in the old file. Of `limits`, only the sizes count."""

    rows: NewRows
    locked: Collection[int]
    new_values: NewValues
    promises: Promises
    limits: ShapeOptions

    def run(self, draft: Draft, max_edits: int | None) -> Plan:
        """One new rule can half mend several old ones, and outbid the edit to each. A second plan puts those first."""
        old = Assessment(replace(draft, rules=opened(draft.rules, self.new_values)), self.rows, self.locked)
        if max_edits == 0:
            return Plan(old)
        greedy = self._extended(Plan(old), max_edits, may_grow=True)
        if not greedy.grew_too_soon:
            return greedy
        mending = self._extended(Plan(old), max_edits, may_grow=False)
        if not mending.edits:
            return greedy

        def merit(plan: Plan) -> float:
            return old.main.loss.evidence_of(old.main.credited(old.main.losses - plan.now.main.losses)) - plan.price

        mending = self._extended(mending, max_edits, may_grow=True)
        is_as_good = merit(mending) >= _NEARLY_ALL * merit(greedy)
        return mending if mending.n_additions < greedy.n_additions and is_as_good else greedy

    def _extended(self, plan: Plan, max_edits: int | None, may_grow: bool) -> Plan:
        while (best := self._best(plan, may_grow)) is not None:
            if not _is_only_a_recount(best.change, plan.now):
                edit = self._edit(best, plan.now)
                if len(plan.edits) == max_edits:
                    plan.notes["the cap"] = f"another edit would pay ({edit.title})"
                    break
                plan.edits.append(edit)
            plan.now = best.after
            plan.price += best.price + _LEAST_MERIT
        return plan

    def _proposals(self, now: Assessment, may_grow: bool) -> Iterator[Proposal]:
        for standing in now.standings:
            yield from Proposals(standing, self.rows.scanner if may_grow else None)
            if may_grow:
                yield from new_rules(standing, self.rows.scanner)

    def _best(self, plan: Plan, may_grow: bool) -> _Trial | None:
        now = plan.now
        is_estimate = isinstance(now.main.loss, LogLoss)
        share = _HOPEFUL_SHARE if is_estimate else 1.0
        proposals = self._proposals(now, may_grow)
        hopeful = [found for found in proposals if found.evidence >= share * (found.price + _LEAST_MERIT)]
        hopeful.sort(key=lambda proposal: -proposal.merit)
        for batch in batched(hopeful[:_MOST_TRIED], _TRIED_AT_ONCE if is_estimate else 1, strict=False):
            trials = filter(None, (self._tried(proposal, now) for proposal in batch))
            for trial in sorted(trials, key=lambda found: -found.merit):
                broken = self.promises.broken_by(trial.change, now.rules, trial.after.rules)
                if broken is None:
                    could_mend = any(found.change.kind not in _GROWING for found in hopeful)
                    plan.grew_too_soon |= could_mend and trial.change.kind in _GROWING
                    return trial
                plan.notes.setdefault(broken, f"an edit would pay ({self._edit(trial, now).title}), but break {broken}")
        return None

    def _tried(self, proposal: Proposal, now: Assessment) -> _Trial | None:
        """None if it does not pay after all."""
        rules = self.rows.declaring(now.rules, proposal.new_conditions)
        change = _with_plain_conditions(proposal, rules)
        after = Assessment(replace(now.draft, rules=rules).changed(change), self.rows, self.locked)
        if outgrows(self.limits.max_rules, self.limits.max_conditions, change.fact, now.rules, after.rules):
            return None
        gains = now.main.credited(now.main.losses - after.main.losses)
        is_a_recount = _is_only_a_recount(change, now)
        price = proposal.price + is_a_recount * _PRICE_OF_A_RECOUNT
        merit = now.main.loss.evidence_of(gains) - price
        if merit >= _LEAST_MERIT and (
            is_a_recount or is_worthwhile(gains, change.fact, now, after, self.rows.training)
        ):
            return _Trial(change, after, merit, price)
        return None

    def _edit(self, trial: _Trial, now: Assessment) -> Edit:
        change, after = trial.change, trial.after
        drafts = (replace(found.draft, rules=closed(found.rules, self.new_values)) for found in (now, after))
        n_moved = rows_that_differ(now, after, change.fact)
        gain = after.score - now.score
        return Edit(change.kind, change.fact, rule_edits(change, *drafts), n_moved, now.main.loss.figure, gain)


def rows_that_differ(before: Assessment, after: Assessment, fact: str) -> int:
    old, new = (found.column(fact) for found in (before, after))
    if old.categories is None or new.categories is None:
        return int(np.count_nonzero((old.values != new.values) & ~(np.isnan(old.values) & np.isnan(new.values))))
    codes = {value: code for code, value in enumerate(new.categories)}
    as_new = np.array([*(codes.get(value, len(codes)) for value in old.categories), -1])
    return int(np.count_nonzero(as_new[old.values] != new.values))


def _is_only_a_recount(change: Change, now: Assessment) -> bool:
    """A band's risk is recounted anyway. Still it competes, lest another edit be made in its place."""
    return now.risk is not None and change.kind is EditKind.CONCLUSION_CHANGED


def _with_plain_conditions(proposal: Proposal, rules: RuleSet) -> Change:
    """New conditions come as the search found them, and may be shorter as the rules declare their inputs."""
    change, found = proposal.change, proposal.new_conditions
    if not found:
        return change
    plain = as_written(found, rules)
    if change.added is not None:
        return replace(change, added=replace(change.added, boxes=(plain,)))
    ((at, rule),) = change.replaced.items()
    assert rule is not None
    boxes = tuple((*box[:-1], *plain) if box[-1] is found[0] else box for box in rule.boxes)
    return replace(change, replaced={at: replace(rule, boxes=boxes)})
