"""A decision to a plan: a tree under a size budget, with first-match lists where the budget runs out.

The decision starts as one first-match list. A test splits a list into two shorter ones, since on each side some of its
literals are settled: they hold, and go, or they fail, and take their entry along. This is Shannon expansion, and it is
repeated greedily. Last, from the leaves up, each split that does not repay its size gives way to its list again.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from tree2rules.collector import collector_paused
from tree2rules.model.axis import MISSING, Axis
from tree2rules.model.bitsets import lowest_bit
from tree2rules.model.plan import Arm, Chain, Test
from tree2rules.model.rules import Decision, RuleSet
from tree2rules.model.space import Literal, Region, Space

# The unsettled conditions in the tree may grow to this multiple of the rules' own.
_GROWTH = 1.5
# A small rule set may grow by this further multiple, up to this many conditions.
_SMALL_SET_GROWTH = 12
_SMALL_SET_ROOM = 40_000
# How many times over the conditions may be visited. This bounds the time on trees that never balance.
_VISITS = 60
# A tree that is n times the size of its list must be n ** this times as fast.
_PRICE_OF_SIZE = 0.25
# How many facts, and how many masks on each, are scored for a split.
_CANDIDATE_FACTS = 8
_CANDIDATE_MASKS = 4
# More tests than this for single values of one fact become a binary search.
_MOST_IN_A_ROW = 16

# These two are plain tuples, since a large rule set makes millions of them.
_Entry = tuple[tuple[int, ...], int | None]
"""A box as the numbers of its unsettled literals, and its outcome."""
_Tally = tuple[int, int, int, int]
"""For one literal: the conditions saved if it fails, those saved if it holds, its mask and its number."""


@dataclass(slots=True)
class _Node:
    """A first-match list of `entries`, whose last has no literals. A `split` may replace the list."""

    entries: list[_Entry]
    region: Region
    """The inputs that get here."""
    size_budget: float
    visit_budget: float
    split: _Split | None = None
    size: int = 0
    """How many tests it is written with."""
    cost: float = 0.0
    """How many tests an input is expected to take."""


@dataclass(slots=True)
class _Split:
    """A test of whether `fact` lies in `mask`. A lookup is a step of a binary search among single values."""

    fact: str
    mask: int
    is_lookup: bool
    yes: _Node
    no: _Node


@collector_paused()
def lower(rules: RuleSet, decision: Decision, space: Space, labels: Sequence[Hashable]) -> Chain:
    """The plan for one decision, given its REQUIRED inputs. Outcomes with equal `labels` need not be told apart."""
    return _Lowering(rules, space).plan(decision, labels)


class _Lowering:
    def __init__(self, rules: RuleSet, space: Space) -> None:
        self._space = space
        self._inputs = {declared.name: declared for declared in rules.inputs}
        self._literals: list[Literal] = []

    def plan(self, decision: Decision, labels: Sequence[Hashable]) -> Chain:
        entries = self._entries(decision, labels)
        conditions = _n_conditions(entries)
        size_budget = _GROWTH * conditions + min(_SMALL_SET_GROWTH * conditions, _SMALL_SET_ROOM)
        root = _Node(entries, {}, size_budget, _VISITS * size_budget)
        # The list grows as it is walked, so each node comes before its children.
        nodes = [root]
        for node in nodes:
            node.split = self._split(node)
            if node.split:
                nodes += (node.split.yes, node.split.no)
        for node in reversed(nodes):
            _keep_split_if_it_pays(node)
        return self._chain(root)

    def _entries(self, decision: Decision, labels: Sequence[Hashable]) -> list[_Entry]:
        """The decision as one list. This also numbers the literals."""
        numbers: dict[Literal, int] = {}
        first_with_label: dict[Hashable, int] = {}
        entries: list[_Entry] = []
        for index, outcome in enumerate(decision.outcomes):
            result = first_with_label.setdefault(labels[index], index)
            for region in self._space.regions(outcome.rule.boxes):
                literals = self._space.literals(region)
                entries.append((tuple(numbers.setdefault(literal, len(numbers)) for literal in literals), result))
        self._literals = list(numbers)
        no_decision = ((), None)
        return _without_idle_tail([*entries, no_decision])

    def _split(self, node: _Node) -> _Split | None:
        """The best split of the node's list, if the budgets allow it. Its sides share them in proportion to size."""
        if len(node.entries) <= 2:
            return None
        tallies = self._tallies(node.entries)
        fact, mask = self._best_test(tallies, node.region)
        within = node.region.get(fact, self._space[fact].domain)
        yes_entries = _restricted(node.entries, tallies[fact], within & mask)
        no_entries = _restricted(node.entries, tallies[fact], within & ~mask)
        yes_size = _n_conditions(yes_entries)
        no_size = _n_conditions(no_entries)
        total = yes_size + no_size
        size_left = node.size_budget - 1
        visits_left = node.visit_budget - _n_conditions(node.entries)
        if total + 1 > node.size_budget or total > visits_left:
            return None

        def side(entries: list[_Entry], segments: int, size: int) -> _Node:
            whole = max(total, 1)
            return _Node(entries, {**node.region, fact: segments}, size_left * size / whole, visits_left * size / whole)

        is_lookup = bool(_lookup_half(tallies[fact], within))
        yes = side(yes_entries, within & mask, yes_size)
        no = side(no_entries, within & ~mask, no_size)
        return _Split(fact, mask, is_lookup, yes, no)

    def _tallies(self, entries: list[_Entry]) -> dict[str, list[_Tally]]:
        """The tally of each literal in the entries, by its fact."""
        if_fails: dict[int, int] = {}
        if_holds: dict[int, int] = {}
        for numbers, _ in entries:
            length = len(numbers)
            for number in numbers:
                if_fails[number] = if_fails.get(number, 0) + length
                if_holds[number] = if_holds.get(number, 0) + 1
        by_fact: dict[str, list[_Tally]] = {}
        for number, saved in if_fails.items():
            fact, mask = self._literals[number]
            by_fact.setdefault(fact, []).append((saved, if_holds[number], mask, number))
        return by_fact

    def _best_test(self, by_fact: dict[str, list[_Tally]], region: Region) -> Literal:
        """The test that saves the most conditions on its two sides together, and on a tie the most even one."""
        most_saved = {
            fact: sum([if_fails + if_holds for if_fails, if_holds, _, _ in tallies])
            for fact, tallies in by_fact.items()
        }
        best = ("", 0)
        best_total = best_lesser = -1
        for fact in sorted(most_saved, key=most_saved.__getitem__, reverse=True)[:_CANDIDATE_FACTS]:
            if most_saved[fact] < best_total:
                break
            tallies = by_fact[fact]
            within = region.get(fact, self._space[fact].domain)
            for mask in _candidate_masks(tallies, within):
                saved_if_yes = _saved(tallies, within & mask)
                saved_if_no = _saved(tallies, within & ~mask)
                saving = (saved_if_yes + saved_if_no, min(saved_if_yes, saved_if_no))
                if saving > (best_total, best_lesser):
                    best = (fact, mask)
                    best_total, best_lesser = saving
        return best

    def _chain(self, node: _Node) -> Chain:
        """The smaller side of each split becomes an arm, and the chain goes on with the larger one."""
        arms = []
        while split := node.split:
            fact, mask = split.fact, split.mask
            inner, outer = split.yes, split.no
            # On a tie the arm takes the side without missing values, whose test is the simpler one.
            if (inner.size, inner.region[fact] & MISSING) > (outer.size, outer.region[fact] & MISSING):
                inner, outer = outer, inner
                mask = ~mask
            then = self._chain(inner)
            arms.append(Arm((self._test(fact, mask, node.region),), then if then.arms else then.rest))
            node = outer
        *conditional, (_, rest) = node.entries
        for numbers, outcome in conditional:
            tests = tuple(self._test(*self._literals[number], node.region) for number in numbers)
            arms.append(Arm(tests, outcome))
        return Chain(tuple(arms), rest)

    def _test(self, fact: str, mask: int, region: Region) -> Test:
        """The test for a mask, on the value as it is given, for inputs that are known to lie in the region."""
        axis = self._space[fact]
        declared = self._inputs.get(fact)
        within = region.get(fact, axis.domain)
        where_missing_goes = axis.segment(declared.default if declared else None)
        may_be_missing = bool(within & where_missing_goes)
        values = axis.values(_easiest_mask(axis, mask, within, where_missing_goes))
        if declared:
            # Where no missing value can arrive, nor can a code for one.
            if declared.missing_codes and not may_be_missing:
                declared = replace(declared, missing_codes=())
            values = declared.as_given(values)
        if not may_be_missing:
            values = values.with_missing(False)
        return Test(fact, values, may_be_missing)


def _easiest_mask(axis: Axis, mask: int, within: int, where_missing_goes: int) -> int:
    """A mask that agrees with `mask` on the segments `within`. The others may go either way, so it lists the fewest."""
    if axis.is_line:
        return mask
    may_be_unlisted = not axis.closed and axis.has_last_segment(within)
    if may_be_unlisted:
        return mask
    yes = within & mask
    no = within & ~mask
    if yes & where_missing_goes:
        return ~no
    if no & where_missing_goes:
        return yes
    return ~no if no.bit_count() < yes.bit_count() else yes


def _n_conditions(entries: list[_Entry]) -> int:
    return sum([len(numbers) for numbers, _ in entries])


def _saved(tallies: list[_Tally], side: int) -> int:
    """How many conditions go once the fact is known to lie in `side`."""
    saved = 0
    for if_fails, if_holds, mask, _ in tallies:
        common = mask & side
        if common == side:
            saved += if_holds
        elif not common:
            saved += if_fails
    return saved


def _lookup_half(tallies: list[_Tally], within: int) -> int:
    """Where many literals each name one segment, half of those, and otherwise 0. One at a time would be quadratic."""
    if len(tallies) <= _MOST_IN_A_ROW:
        return 0
    present = within & ~MISSING
    singles = sorted({named for _, _, mask, _ in tallies if (named := mask & present).bit_count() == 1})
    if len(singles) <= max(_MOST_IN_A_ROW, len(tallies) // 2):
        return 0
    return sum(singles[: len(singles) // 2])


def _candidate_masks(tallies: list[_Tally], within: int) -> list[int]:
    """The masks worth scoring: the one that cuts nearest the middle, and those of the heaviest literals."""
    if len(tallies) <= 2:
        return [mask for _, _, mask, _ in tallies]
    if half := _lookup_half(tallies, within):
        return [half]
    # A test and its opposite are one split, so name each by the side that lacks the lowest segment.
    lowest = lowest_bit(within & ~MISSING)
    masks: dict[int, int] = {}
    weights: dict[int, int] = {}
    for if_fails, _, mask, _ in tallies:
        side = within & (~mask if mask & lowest else mask)
        masks.setdefault(side, mask)
        weights[side] = weights.get(side, 0) + if_fails
    if len(masks) <= _CANDIDATE_MASKS:
        return list(masks.values())
    sides = sorted(masks)
    middle = sides[len(sides) // 2]
    heaviest = sorted(sides, key=weights.__getitem__, reverse=True)[: _CANDIDATE_MASKS - 1]
    return [masks[side] for side in (middle, *heaviest)]


def _restricted(entries: list[_Entry], tallies: list[_Tally], side: int) -> list[_Entry]:
    """What is left of the entries once the tallied fact is known to lie in `side`."""
    failing = {number for _, _, mask, number in tallies if not mask & side}
    holding = {number for _, _, mask, number in tallies if mask & side == side}
    kept = []
    for entry in entries:
        numbers, outcome = entry
        if not failing.isdisjoint(numbers):
            continue
        if holding.isdisjoint(numbers):
            kept.append(entry)
        else:
            kept.append((tuple([number for number in numbers if number not in holding]), outcome))
    return _without_idle_tail(kept)


def _without_idle_tail(entries: list[_Entry]) -> list[_Entry]:
    """The entries up to the first that always holds, less those just before it that have its outcome."""
    end = next(index for index, (numbers, _) in enumerate(entries) if not numbers)
    _, fallback = last = entries[end]
    while end:
        _, outcome = entries[end - 1]
        if outcome != fallback:
            break
        end -= 1
    return [*entries[:end], last]


def _keep_split_if_it_pays(node: _Node) -> None:
    """Set the node's size and cost from its list or its split, whichever is better. A lookup is always kept.

    Each test is taken to pass half of the time.
    """
    share_reaching = 1.0
    for numbers, _ in node.entries[:-1]:
        share_passing = 0.5 ** len(numbers)
        # The tests stop at the first that fails: 1 + 1/2 + 1/4 + ...
        expected_tests = 2 * (1 - share_passing)
        node.size += len(numbers)
        node.cost += share_reaching * expected_tests
        share_reaching *= 1 - share_passing
    split = node.split
    if split is None:
        return
    size = 1 + split.yes.size + split.no.size
    cost = 1 + (split.yes.cost + split.no.cost) / 2
    speedup = node.cost / cost
    growth = size / node.size
    if split.is_lookup or size < node.size or speedup > growth**_PRICE_OF_SIZE:
        node.size = size
        node.cost = cost
        node.entries = []
    else:
        node.split = None
