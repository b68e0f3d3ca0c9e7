"""Categories that the old rules do not declare. A new segment may be just such a value.

The search runs on rules that declare them all and still decide as before. Only those that an edit needs are kept.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from tree2rules.model.declarations import Input
from tree2rules.model.rules import Condition, Rule, RuleSet
from tree2rules.model.values import Categories, Kind, Value
from tree2rules.refresh.proposals import FEWEST_HELPED
from tree2rules.tables.coding import category_counts
from tree2rules.tables.columns import Column

NewValues = Mapping[str, tuple[Value, ...]]


def new_values(rules: RuleSet, given: Mapping[str, Column]) -> NewValues:
    """By input. Where an expression uses an input, or it is REQUIRED, declaring a value would change decisions."""
    operands = {fact for step in rules.steps.values() for fact in step.operands}
    found = {}
    for declared in rules.inputs:
        column = given.get(declared.name)
        is_fixed = declared.required or (declared.default is not None and declared.name in operands)
        if column is None or declared.kind is not Kind.TEXT or declared.values is None or is_fixed:
            continue
        categories = column.categories or ()
        fewest = FEWEST_HELPED if declared.is_closed else 1
        counts = zip(categories, category_counts(column.values, len(categories)).tolist(), strict=True)
        unknown = declared.assumed
        if values := tuple(value for value, count in counts if count >= fewest and value in unknown):
            found[declared.name] = tuple(value for value in values if value not in declared.missing_codes)
    return found


def opened(rules: RuleSet, values: NewValues) -> RuleSet:
    """Each condition takes a new value just if it takes the DEFAULT, which that value was read as."""

    def relisted(declared: Input, listed: frozenset[Value]) -> frozenset[Value]:
        is_new = set(values[declared.name]).difference(declared.values or ())
        return listed | is_new if declared.default in listed else listed

    def redeclared(declared: Input) -> Input:
        return replace(declared, values=tuple(dict.fromkeys((*(declared.values or ()), *values[declared.name]))))

    return _rewritten(rules, values, relisted, redeclared)


def closed(rules: RuleSet, values: NewValues) -> RuleSet:
    """Without those of the new values that no condition tells from what they would be read as."""
    needless = {name: set(found) for name, found in values.items()}
    for condition in (condition for rule in rules.rules for condition in rule.conditions()):
        if condition.fact in needless and isinstance(condition.values, Categories):
            listed = condition.values.listed
            as_default = rules.inputs_by_name[condition.fact].default in listed
            needless[condition.fact] = {v for v in needless[condition.fact] if (v in listed) == as_default}

    def redeclared(declared: Input) -> Input:
        return replace(declared, values=tuple(v for v in declared.values or () if v not in needless[declared.name]))

    return _rewritten(rules, values, lambda declared, listed: listed - needless[declared.name], redeclared)


def _rewritten(
    rules: RuleSet,
    names: NewValues,
    relisted: Callable[[Input, frozenset[Value]], frozenset[Value]],
    redeclared: Callable[[Input], Input],
) -> RuleSet:
    if not names:
        return rules

    def condition(old: Condition) -> Condition:
        if old.fact not in names or not isinstance(old.values, Categories):
            return old
        return Condition(
            old.fact, replace(old.values, listed=relisted(rules.inputs_by_name[old.fact], old.values.listed))
        )

    def rule(old: Rule) -> Rule:
        return replace(old, boxes=tuple(tuple(map(condition, box)) for box in old.boxes))

    inputs = tuple(redeclared(declared) if declared.name in names else declared for declared in rules.inputs)
    return replace(rules, inputs=inputs, rules=tuple(map(rule, rules.rules)))
