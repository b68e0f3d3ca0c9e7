"""The rows that rules are refreshed on, and the columns that a new condition may test."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tree2rules.learners.training_set import TrainingSet
from tree2rules.learners.tree.binning import declared
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Box, RuleSet
from tree2rules.model.space import Space
from tree2rules.model.values import Kind
from tree2rules.refresh.scanner import Scanner
from tree2rules.tables.as_read import as_read
from tree2rules.tables.columns import Column

# A column of more values than this is declared as plain text.
_MOST_DECLARED_VALUES = 50


@dataclass(frozen=True, eq=False)
class NewRows:
    """The features of `training` are what a new condition may test, as the rules would see them."""

    training: TrainingSet
    given: Mapping[str, Column]
    """Every input and every other feature, as the table gives it."""
    strict: bool
    _read: dict[Input, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.training)

    @cached_property
    def scanner(self) -> Scanner | None:
        return Scanner(self.training) if self.training.features else None

    def read(self, declared: Input) -> Column:
        if declared not in self._read:
            self._read[declared] = as_read(self.given[declared.name], declared)
        return self._read[declared]

    def declaring(self, rules: RuleSet, box: Box) -> RuleSet:
        """The rules, with an INPUT for each column of the box that they do not know."""
        names = dict.fromkeys(condition.fact for condition in box if condition.fact not in rules.kinds)
        added = (self._declaration(self.given[name], rules) for name in names)
        return replace(rules, inputs=(*rules.inputs, *added)) if names else rules

    def _declaration(self, column: Column, rules: RuleSet) -> Input:
        if not rules.declared:
            return Input(column.name, column.kind)
        found = declared(column, self.training.data_weights, self.strict)
        if column.kind is Kind.BOOLEAN:
            return replace(found, values=None)
        if len(found.values or ()) > _MOST_DECLARED_VALUES:
            return Input(column.name, column.kind, missing_codes=column.missing_codes)
        return found


def as_written(box: Box, rules: RuleSet) -> Box:
    """With one condition on each fact, each as short as its declaration lets it be."""
    facts = dict.fromkeys(condition.fact for condition in box)
    space = Space.over((rules.inputs_by_name.get(fact) or Input(fact, rules.kinds[fact]) for fact in facts), box)
    region = space.region(box)
    return box if region is None else space.box(region)
