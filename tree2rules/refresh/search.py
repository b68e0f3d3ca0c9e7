"""Makes the best edit that the new rows pay for, and again, until there is none."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from tree2rules.learners.options import ShapeOptions
from tree2rules.model.risk import size_without_tables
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
from tree2rules.refresh.standing import Standing
from tree2rules.refresh.worth import Worth

# In nats, beyond an edit's price. With nothing to find, about one refresh in e ** 3 = 20 would still find an edit.
_LEAST_MERIT = 3.0
# A risk's level is fitted again after an edit, so its gain is known only once it is tried.
_TRIED_AT_ONCE = 6
_HOPEFUL_SHARE = 0.5
_MOST_TRIED = 24


class _Trial(NamedTuple):
    change: Change
    after: Assessment
    merit: float


@dataclass
class Search:
    """`locked` has places in the old file. Of `limits`, only the sizes count."""

    rows: NewRows
    locked: Collection[int]
    new_values: NewValues
    promises: Promises
    limits: ShapeOptions

    def __post_init__(self) -> None:
        self.edits: list[Edit] = []
        self.notes: dict[str, None] = {}

    def run(self, draft: Draft, max_edits: int | None) -> Assessment:
        """The rules that come back still declare every new value."""
        now = Assessment(replace(draft, rules=opened(draft.rules, self.new_values)), self.rows, self.locked)
        if max_edits == 0:
            return now
        worth = Worth(now, self.rows)
        while (best := self._best(now, worth)) is not None:
            if _is_only_a_recount(best.change, now):
                now = best.after
            elif len(self.edits) == max_edits:
                self.notes[f"another edit would pay ({self._edit(best, now).title})"] = None
                break
            else:
                self.edits.append(self._edit(best, now))
                now = best.after
        return now

    def _proposals(self, standing: Standing) -> Iterator[Proposal]:
        yield from Proposals(standing, self.rows.scanner)
        yield from new_rules(standing, self.rows.scanner)

    def _best(self, now: Assessment, worth: Worth) -> _Trial | None:
        is_estimate = isinstance(now.main.loss, LogLoss)
        share = _HOPEFUL_SHARE if is_estimate else 1.0
        proposals = (proposal for standing in now.standings for proposal in self._proposals(standing))
        hopeful = [found for found in proposals if found.evidence >= share * (found.price + _LEAST_MERIT)]
        hopeful.sort(key=lambda proposal: -proposal.merit)
        for batch in batched(hopeful[:_MOST_TRIED], _TRIED_AT_ONCE if is_estimate else 1, strict=False):
            trials = filter(None, (self._tried(proposal, now, worth) for proposal in batch))
            for trial in sorted(trials, key=lambda found: -found.merit):
                broken = self.promises.broken_by(trial.change, now.rules, trial.after.rules)
                if broken is None:
                    return trial
                if not any(note.endswith(broken) for note in self.notes):
                    self.notes[f"an edit would pay ({self._edit(trial, now).title}), but break {broken}"] = None
        return None

    def _tried(self, proposal: Proposal, now: Assessment, worth: Worth) -> _Trial | None:
        """None if it does not pay after all."""
        rules = self.rows.declaring(now.rules, proposal.new_conditions)
        change = _with_plain_conditions(proposal, rules)
        after = Assessment(replace(now.draft, rules=rules).changed(change), self.rows, self.locked)
        if self._outgrows_limits(change.fact, now.rules, after.rules):
            return None
        gains = now.main.credited(now.main.losses - after.main.losses)
        merit = now.main.loss.evidence_of(gains) - proposal.price
        pays = merit >= _LEAST_MERIT and (_is_only_a_recount(change, now) or worth.pays(gains, now, after))
        return _Trial(change, after, merit) if pays else None

    def _outgrows_limits(self, fact: str, before: RuleSet, after: RuleSet) -> bool:
        most_conditions = max(self.limits.max_conditions or math.inf, size_without_tables(before))
        most_rules = max(self.limits.max_rules or math.inf, len(before.decisions[fact].outcomes))
        return size_without_tables(after) > most_conditions or len(after.decisions[fact].outcomes) > most_rules

    def _edit(self, trial: _Trial, now: Assessment) -> Edit:
        change, after, _ = trial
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
