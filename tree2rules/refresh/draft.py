"""The rules on their way from the old file to the new, and one change to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tree2rules.model.rules import Rule, RuleSet


class EditKind(StrEnum):
    THRESHOLD_MOVED = "threshold moved"
    VALUES_CHANGED = "values changed"
    CONDITION_ADDED = "condition added"
    CONDITION_DROPPED = "condition dropped"
    RULE_ADDED = "rule added"
    RULE_DROPPED = "rule dropped"
    CONCLUSION_CHANGED = "conclusion changed"
    POINTS_CHANGED = "points changed"
    CUT_OFF_MOVED = "cut-off moved"


@dataclass(frozen=True)
class Change:
    """To the rules of one `fact`, which go by their places in its decision. A rule `replaced` by None is dropped."""

    kind: EditKind
    fact: str
    replaced: Mapping[int, Rule | None] = field(default_factory=dict)
    added: Rule | None = None
    before: int = 0
    """The rule that the added one goes in front of, or the number of rules for the end."""


@dataclass(frozen=True)
class Draft:
    rules: RuleSet
    origins: tuple[int | None, ...]
    """Each rule's place in the old file, or None for a new one."""
    old_names: frozenset[str | None]

    @classmethod
    def of(cls, rules: RuleSet) -> Draft:
        return cls(rules, tuple(range(len(rules.rules))), frozenset(rule.name for rule in rules.rules))

    def places(self, fact: str) -> list[int]:
        """Where each rule of a decision stands in the file."""
        place_of = {id(rule): place for place, rule in enumerate(self.rules.rules)}
        return [place_of[id(outcome.rule)] for outcome in self.rules.decisions[fact].outcomes]

    def among(self, fact: str, origins: Collection[int]) -> set[int]:
        """The rules of a decision that had these places in the old file."""
        return {at for at, place in enumerate(self.places(fact)) if self.origins[place] in origins}

    def replacing(self, fact: str, replaced: Mapping[int, Rule | None]) -> Draft:
        places = self.places(fact)
        new = {places[at]: rule for at, rule in replaced.items()}
        rules = [new.get(place, rule) for place, rule in enumerate(self.rules.rules)]
        origins = tuple(origin for origin, rule in zip(self.origins, rules, strict=True) if rule is not None)
        return replace(self, rules=replace(self.rules, rules=tuple(filter(None, rules))), origins=origins)

    def changed(self, change: Change) -> Draft:
        if change.added is None:
            return self.replacing(change.fact, change.replaced)
        place = self._place_before(change.fact, change.before)
        rules = (*self.rules.rules[:place], self._named(change), *self.rules.rules[place:])
        origins = (*self.origins[:place], None, *self.origins[place:])
        return replace(self, rules=replace(self.rules, rules=rules), origins=origins)

    def _place_before(self, fact: str, before: int) -> int:
        """An OTHERWISE may stand anywhere in a file, so a rule goes by the one that it follows."""
        places = self.places(fact)
        return places[before - 1] + 1 if before else places[0]

    def _named(self, change: Change) -> Rule:
        """No name is used again, lest old results be taken for the new rule's."""
        assert change.added is not None
        names = [outcome.rule.name for outcome in self.rules.decisions[change.fact].outcomes]
        if change.added.is_fallback or not any(names):
            return change.added
        taken = self.old_names.union(rule.name for rule in self.rules.rules)
        stem = "band" if any(name and name.startswith("band") for name in names) else "r"
        numbers = [name.removeprefix(stem) for name in taken if name and name.startswith(stem)]
        highest = max((int(number) for number in numbers if number.isdecimal()), default=0)
        return replace(change.added, name=f"{stem}{highest + 1}")
