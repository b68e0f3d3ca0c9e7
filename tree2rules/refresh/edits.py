"""The edits of a refresh, as people read them."""

from dataclasses import dataclass
from typing import NamedTuple

from tree2rules.printing.prose import counted
from tree2rules.printing.rules import rule_text
from tree2rules.refresh.draft import Change, Draft, EditKind


class RuleEdit(NamedTuple):
    """A rule's text is None where it is not there."""

    rule: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Edit:
    """One edit, which may move a threshold in several `rules`.

    `rows` is how many of the new rows get another value of `fact`. `gain` is by how much that raises the `figure`.
    """

    kind: EditKind
    fact: str
    rules: tuple[RuleEdit, ...]
    rows: int
    figure: str
    gain: float | None
    """None for a cut-off, which is moved to meet the goal that `figure` names."""

    @property
    def title(self) -> str:
        return f"{self.kind}: {', '.join(dict.fromkeys(found.rule for found in self.rules))}"

    @property
    def _gain_text(self) -> str:
        if self.gain is None:
            return f"to meet {self.figure}"
        return f"{self.figure} {self.gain:+.1%}" if "accuracy" in self.figure else f"{self.figure} {self.gain:+.3f}"

    def __str__(self) -> str:
        lines = [f"{self.title}; moves {counted(self.rows, 'row')}, {self._gain_text}"]
        for found in self.rules:
            lines += [f"  {sign} {text}" for sign, text in (("-", found.before), ("+", found.after)) if text]
        return "\n".join(lines)


def rule_edits(change: Change, before: Draft, after: Draft) -> tuple[RuleEdit, ...]:
    """Each rule that the change touches, under the name that results showed, or for a new one will show."""
    old, new = (draft.rules.decisions[change.fact].outcomes for draft in (before, after))
    if change.added is not None:
        added = new[change.before]
        return (RuleEdit(added.name, None, rule_text(added.rule, after.rules)),)
    return tuple(
        RuleEdit(
            old[at].name,
            rule_text(old[at].rule, before.rules),
            None if rule is None else rule_text(new[at].rule, after.rules),
        )
        for at, rule in change.replaced.items()
    )
