"""Rules that were learned on a policy's facts, made to run alone."""

from collections.abc import Collection
from dataclasses import replace

from tree2rules.model.rules import Condition, Rule, RuleSet
from tree2rules.model.values import Kind
from tree2rules.transform.renaming import renamed

_PREFIX = "given_"


def with_definitions(learned: RuleSet, policy: RuleSet, read: Collection[str]) -> RuleSet:
    """The learned rules take each such fact for an input. They get its definition in place of that.

    A LET keeps its name, since the same LET in two files is one fact. Rules in two files would be tried, or added,
    twice, so a fact that rests on rules gets a name of its own.

    `read` has the inputs that the policy read for the learner.
    """
    used = [declared.name for declared in learned.inputs if declared.name in policy.results]
    carried = {fact for name in used for fact in policy.ancestors(name)}
    # The learner saw these as the policy reads them, so they must be read so again.
    carried |= {name for name in read if name in learned.inputs_by_name and policy.inputs_by_name[name].changes_values}
    if not carried:
        return learned
    definitions = _part(policy, carried)

    def restated(condition: Condition) -> Condition:
        fact = condition.fact
        if fact not in carried:
            return condition
        values = learned.inputs_by_name[fact].as_given(condition.values)
        return Condition(fact, values.with_missing(values.missing and _may_be_missing(policy, fact)))

    rules = (replace(rule, boxes=tuple(tuple(map(restated, box)) for box in rule.boxes)) for rule in learned.rules)
    whole = replace(
        learned,
        inputs=(*definitions.inputs, *(declared for declared in learned.inputs if declared.name not in carried)),
        rules=(*definitions.rules, *rules),
        lets=definitions.lets,
        outputs=definitions.outputs,
        added=learned.added | definitions.added,
        unnamed=definitions.unnamed,
    )
    ruled = [fact for fact in definitions.results if not policy.ancestors(fact).isdisjoint(policy.decisions)]
    prefix = _PREFIX
    while any(name.startswith(prefix) for name in (*policy.kinds, *learned.kinds)):
        prefix += _PREFIX
    return renamed(whole, {fact: prefix + fact for fact in ruled})


def _may_be_missing(policy: RuleSet, fact: str) -> bool:
    if fact in policy.steps:
        return policy.steps[fact].computes or not policy.steps[fact].has_fallback
    return policy.inputs_by_name[fact].may_be_missing


def _part(policy: RuleSet, facts: Collection[str]) -> RuleSet:
    """What defines these facts, without names, evidence or comments."""
    conclusions = (tuple(found for found in rule.conclusions if found[0] in facts) for rule in policy.rules)
    rules = (Rule(rule.boxes, own) for rule, own in zip(policy.rules, conclusions, strict=True) if own)
    return RuleSet(
        inputs=tuple(replace(i, question=None, comments=()) for i in policy.inputs if i.name in facts),
        rules=tuple(rules),
        outputs=tuple(replace(o, comments=()) for o in policy.outputs if o.name in facts and o.kind is Kind.LIST),
        lets=tuple(replace(let, comments=()) for let in policy.lets if let.name in facts),
        added=policy.added.intersection(facts),
        unnamed=tuple(let for let in policy.unnamed if let.name in facts),
    )
