"""All possible inputs as a grid with an axis for each fact, and boxes as regions of that grid."""

from collections.abc import Iterable, Mapping

from tree2rules.model.axis import Axis
from tree2rules.model.bitsets import EVERYTHING
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Box, Condition, RuleSet
from tree2rules.model.values import Value, ValueSet

Region = dict[str, int]
"""A box as one mask of segments per fact. A fact that is absent may have any value."""
Literal = tuple[str, int]
"""A fact and a mask that one comparison can test."""


class Space(dict[str, Axis]):
    """An axis for each fact, over the values that rules see once the inputs are read."""

    @classmethod
    def over(cls, inputs: Iterable[Input], conditions: Iterable[Condition]) -> Space:
        """The space of these inputs, cut as finely as the conditions need."""
        sets = _sets_by_fact(conditions)
        return cls({declared.name: _input_axis(declared, sets.get(declared.name, ())) for declared in inputs})

    @classmethod
    def for_learning(cls, inputs: Iterable[Input], conditions: Iterable[Condition]) -> Space:
        """As `over`, but an unknown category shares the segment of a missing one, since a learner treats them alike."""
        sets = _sets_by_fact(conditions)
        return cls({i.name: Axis(i.kind, sets.get(i.name, ()), i.values, i.may_be_missing) for i in inputs})

    @classmethod
    def of(cls, rules: RuleSet, alone: bool = True) -> Space:
        """The space of the inputs and concluded facts of some rules.

        A computed fact is taken to have any value. Unless the rules stand `alone`, so is every other.
        """
        conditions = [condition for rule in rules.rules for condition in rule.conditions()]
        space = cls.over(rules.inputs, conditions)
        sets = _sets_by_fact(conditions)
        for fact, step in rules.steps.items():
            closed = step.values if alone and not step.computes else None
            space[fact] = Axis(step.kind, sets.get(fact, ()), closed, optional=step.computes or not step.has_fallback)
        return space

    def region(self, box: Box) -> Region | None:
        """The box as masks, without conditions that always hold. None if nothing lies in it."""
        region: Region = {}
        for condition in box:
            axis = self[condition.fact]
            mask = axis.mask(condition.values) & region.get(condition.fact, EVERYTHING)
            if not mask:
                return None
            if mask != axis.domain:
                region[condition.fact] = mask
        return region

    def regions(self, boxes: Iterable[Box]) -> list[Region]:
        """The regions of those boxes that something lies in."""
        return [region for region in map(self.region, boxes) if region is not None]

    def point(self, record: Mapping[str, Value | None]) -> Region:
        """The smallest region that holds a record: one segment for each of its facts."""
        return {fact: self[fact].segment(value) for fact, value in record.items()}

    def without_idle_facts(self, region: Region) -> Region:
        """The same region, less the facts that may have any value in it."""
        return {fact: mask for fact, mask in region.items() if mask != self[fact].domain}

    def literals(self, region: Region) -> list[Literal]:
        """The comparisons that together test for the region."""
        return [(fact, bound) for fact, mask in region.items() for bound in self[fact].bounds(mask)]

    def box(self, region: Mapping[str, int]) -> Box:
        """The region as conditions, each as short as it can be written."""
        return tuple(Condition(fact, self[fact].values(mask)) for fact, mask in region.items())


def _input_axis(declared: Input, sets: Iterable[ValueSet]) -> Axis:
    if declared.is_closed:
        return Axis(declared.kind, sets, declared.values, optional=False)
    is_limited = declared.values is not None or declared.missing_codes or declared.has_range
    expected = declared.expected if is_limited else None
    if declared.also or declared.missing_codes:
        sets = [*sets, declared.read_as_other]
    return Axis(declared.kind, sets, None, declared.may_be_missing, expected, declared.integer)


def _sets_by_fact(conditions: Iterable[Condition]) -> dict[str, list[ValueSet]]:
    sets: dict[str, list[ValueSet]] = {}
    for condition in conditions:
        sets.setdefault(condition.fact, []).append(condition.values)
    return sets
