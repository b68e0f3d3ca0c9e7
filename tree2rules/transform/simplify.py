"""Any rule set as a shorter one that decides the same on every input, with no data at hand."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from tree2rules.collector import collector_paused
from tree2rules.model.rules import Decision, Rule, RuleSet
from tree2rules.model.space import Region, Space, bits
from tree2rules.transform.cover import Cover
from tree2rules.transform.merge import without_lost_values
from tree2rules.transform.regions import Budget, OutOfBudget, uncovered
from tree2rules.transform.rule_list import RuleList
from tree2rules.transform.solver import DEFAULT_STEPS, read_solver
from tree2rules.transform.trim import is_order_free, trimmed

_MOST_CELLS = 40_000
# Above this many rules, trimming one rule at a time is slow and rarely beats a fresh cover.
_MOST_TO_TRIM_AS_WELL = 200


@collector_paused()
def simplify(rules: RuleSet, untouched: frozenset[str] = frozenset()) -> RuleSet:
    """Where a budget runs out, rules stay as they are. So do the decisions on the `untouched` facts."""
    rules = replace(rules, rules=tuple(replace(rule, guard=()) for rule in rules.rules))
    lists = read_solver(rules).lists
    covers = {fact: _recovered(d, lists[fact]) for fact, d in rules.decisions.items() if fact not in untouched}
    final = {fact for fact, cover in covers.items() if cover and len(lists[fact]) > _MOST_TO_TRIM_AS_WELL}
    results = trimmed(rules, final | untouched)
    for fact, cover in covers.items():
        own = [rule for rule in results if rule.conclusions[0][0] == fact]
        if cover and _size(cover, rules) < _size(own, rules):
            first = next(at for at, rule in enumerate(results) if rule is own[0])
            others = [rule for rule in results if rule.conclusions[0][0] != fact]
            results = [*others[:first], *cover, *others[first:]]
    simpler = _with_sound_evidence(rules, results)
    if orphans := set(simpler.final_facts).difference(rules.final_facts):
        # A fact that loses its last test would become a second final fact, and `predict` would not know which to give.
        testers = (fact for fact, decision in rules.decisions.items() if not orphans.isdisjoint(decision.tested))
        return simplify(rules, untouched.union(testers))
    tidied = without_lost_values(simpler)
    return simpler if tidied == simpler else simplify(tidied, untouched)


def _size(rules: list[Rule], whole: RuleSet) -> tuple[int, int]:
    return sum(rule.size(whole.kinds) for rule in rules), len(rules)


def _recovered(decision: Decision, entries: RuleList) -> list[Rule] | None:
    """A fresh cover of rules that do not depend on their order. Each keeps the name of the rule that it grew from."""
    if any(len(outcome.rule.conclusions) > 1 for outcome in decision.outcomes) or not is_order_free(entries):
        return None
    space, cells, owners = entries.space, [], []
    with suppress(OutOfBudget):
        for at, cell in _cells(entries, Budget(DEFAULT_STEPS + 2_000 * len(entries))):
            cells.append(cell)
            owners.append(at)
            if len(cells) > _MOST_CELLS:
                return None
        cover = Cover(space, cells, [entries.values[at] for at in owners])
        primes = {value: cover.of(value) for value in decision.values if value in cover.members}
        last = decision.outcomes[-1]
        # OTHERWISE would also decide the inputs that no rule decides now.
        fallback = None
        if None not in cover.members:
            fallback = max(primes, key=lambda v: (sum(p.size for p in primes[v]), v == last.value))
        rules, used = [], set()
        for prime in sorted((p for value in primes if value != fallback for p in primes[value]), key=lambda p: p.seed):
            source = decision.outcomes[entries.outcomes[owners[prime.seed]] or 0].rule
            order = dict.fromkeys([*(condition.fact for condition in source.conditions()), *prime.region])
            box = space.box({fact: prime.region[fact] for fact in order if fact in prime.region})
            rules.append(replace(source, boxes=(box,), name=None if id(source) in used else source.name))
            used.add(id(source))
        if fallback is not None:
            same = last.rule.is_fallback and last.value == fallback
            rules.append(last.rule if same else Rule(((),), ((decision.fact, fallback),)))
        return rules
    return None


def _cells(entries: RuleList, budget: Budget) -> Iterator[tuple[int, Region]]:
    """Disjoint regions that fill the space, each with the entry that decides it, and one range on each line."""
    space: Space = entries.space
    for at in bits(entries.alive):
        for piece in uncovered(entries.index, entries.blockers(at, 0), entries.regions[at], budget):
            for masks in product(*(space[fact].runs(mask) for fact, mask in piece.items())):
                budget.spend(5)
                yield at, dict(zip(piece, masks, strict=True))


def _with_sound_evidence(before: RuleSet, rules: list[Rule]) -> RuleSet:
    """SEEN stays where a rule still decides the same rows. PROBABILITY stays only in an untouched decision."""
    after = replace(before, rules=tuple(rules))
    new = read_solver(after, Space.of(replace(before, rules=before.rules + after.rules)))
    stale: set[int] = set()
    changed = set()
    for fact, decision in after.decisions.items():
        was, now = [o.rule for o in before.decisions[fact].outcomes], [o.rule for o in decision.outcomes]
        if was == now:
            continue
        changed.add(fact)
        kept = set(map(id, was)) & set(map(id, now))
        boxes = (box for rule in (*was, *now) if id(rule) not in kept and not rule.is_fallback for box in rule.boxes)
        entries, touched = new.lists[fact], 0
        for box in boxes:
            touched |= 0 if (region := new.space.region(box)) is None else entries.meeting(region)
        stale |= {id(rule) for rule in now if id(rule) not in kept or rule.is_fallback}
        stale |= {id(now[outcome]) for at in bits(touched) if (outcome := entries.outcomes[at]) is not None}
    rules = [
        replace(rule, seen=None if id(rule) in stale else rule.seen, probability=None)
        if rule.conclusions[0][0] in changed
        else rule
        for rule in rules
    ]
    inputs = tuple(i for i in before.inputs if i.name in after.tested or i.required or i.name not in before.tested)
    return replace(after, inputs=inputs, rules=tuple(rules), declared=before.declared or not inputs)
