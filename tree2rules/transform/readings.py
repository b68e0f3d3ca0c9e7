"""An input's declaration as rules, which conclude the value that is read from the one that is given.

A condition can take a DEFAULT or a spelling into its set of values. An expression cannot, so it needs such a fact.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tree2rules.model.declarations import Input
from tree2rules.model.expressions import Call, Expression, Name, facts_in
from tree2rules.model.rules import ALWAYS, Box, Condition, Let, Rule, RuleSet
from tree2rules.model.values import Kind, compared, one_of
from tree2rules.printing.expressions import unnamed
from tree2rules.transform.renaming import renamed

HAS_FRACTION = compared(">", 0, Kind.NUMBER)


def fraction(name: str) -> Let:
    number = Name(name, Kind.NUMBER)
    return unnamed(Call("-", (number, Call("floor", (number,), Kind.NUMBER)), Kind.NUMBER))


def needing_rules(rules: RuleSet, with_assertions: bool = False) -> list[Input]:
    """The inputs whose reading cannot be written into conditions."""
    operands = {fact for step in rules.steps.values() for fact in step.operands}
    if with_assertions:
        operands.update(fact for let in rules.unnamed for fact in facts_in(let.expression))
    return [
        declared
        for declared in rules.inputs
        if (declared.changes_values and declared.name in operands)
        or (declared.integer and declared.default is not None and declared.name in rules.tested)
    ]


def read_by_rules(rules: RuleSet, readings: Mapping[str, str]) -> RuleSet:
    """The same decisions, with each input in `readings` read into the fact that it names there.

    Those inputs keep only their type. Assertions go on testing them as they are given.
    """
    read = [declared for declared in rules.inputs if declared.name in readings]
    reading_rules = (rule for declared in read for rule in _reading_rules(declared, readings[declared.name]))
    rules = renamed(rules, readings)
    return replace(
        rules,
        inputs=tuple(Input(found.name, found.kind) if found.name in readings else found for found in rules.inputs),
        rules=(*reading_rules, *rules.rules),
        unnamed=(*rules.unnamed, *(fraction(declared.name) for declared in read if declared.integer)),
    )


def _reading_rules(declared: Input, fact: str) -> Iterator[Rule]:
    name = declared.name

    def rule(boxes: tuple[Box, ...], value: Expression) -> Rule:
        return Rule(boxes, ((fact, value),), file=declared.file, line=declared.line)

    for value in dict.fromkeys(value for _, value in declared.also):
        spellings = one_of((spelling for spelling, meaning in declared.also if meaning == value), declared.kind)
        yield rule(((Condition(name, spellings),),), value)
    if declared.default is None:
        yield rule(((Condition(name, ~declared.missing),),), Name(name, declared.kind))
        return
    unknown = [(Condition(name, ~declared.known),)]
    if declared.integer:
        unknown.append((Condition(fraction(name).name, HAS_FRACTION),))
    yield rule(tuple(unknown), declared.default)
    yield rule(ALWAYS, Name(name, declared.kind))
