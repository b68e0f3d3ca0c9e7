"""The smallest change of inputs that flips a decision: the fewest inputs, then the shortest moves."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from tree2rules.engine.decided_record import DecidedRecord
from tree2rules.engine.effects import Effects
from tree2rules.engine.explanation import Explanation, Flip
from tree2rules.errors import Error, did_you_mean
from tree2rules.logic.regions import Budget, OutOfBudget
from tree2rules.model.axis import MISSING, Axis
from tree2rules.model.bitsets import bits
from tree2rules.model.declarations import Input
from tree2rules.model.floats import plainer_neighbours
from tree2rules.model.meaning import Facts, run
from tree2rules.model.rules import Decision
from tree2rules.model.space import Region
from tree2rules.model.values import Kind, Value, ValueSet, kind_of, none_of, one_of, position, value_at
from tree2rules.printing.literals import name_text, plain_text, value_text
from tree2rules.proofs.questions import AtLeast, Question, Whole, Within, all_of, any_of, facts_of, has_value
from tree2rules.proofs.sliding import edge, stops
from tree2rules.proofs.solver import Solver

_STEPS = 600_000
_MOST_ALTERNATIVES = 8
_MOST_INPUTS_TRIED_ALONE = 20
_MOST_SEGMENTS_TRIED = 100
_MOST_SINGLE_MOVES = 2_000
# A move may be longer than it must by this share, for the sake of a plain number.
_SLACK = 0.05
_LEAST_ROOM = 0.001
_NEXT_TO_ZERO = 1e-12


def explain(
    decided: DecidedRecord, solver: Solver, fact: str | None, why_not: Value | None, fixed: Collection[str]
) -> Explanation:
    """How a fact was decided, and what would flip it, or give the value `why_not`, while the `fixed` inputs stay."""
    rules = decided.rules
    if fact is None:
        explanation = decided.explanation(rules.results)
        if why_not is None and len(rules.final_facts) > 1:
            return explanation
    else:
        explanation = decided.explanation(rules.ancestors(rules.decision(fact).fact))
    decision = rules.decision(fact)
    if why_not is not None:
        _require_concluded(decision, why_not)
        explanation = replace(explanation, why_not=decided.why_not(decision, why_not))
        if decided.facts[decision.fact] == why_not:
            return explanation
    elif decision.computes and decision.kind not in (Kind.TEXT, Kind.BOOLEAN):
        # Nearly any change would give another amount.
        return explanation

    search = _Search(decided, solver, fixed)
    if flip := search.flip(decision, why_not):
        return replace(explanation, flip=flip)
    cause = "Within its budget, the search found no change that" if search.gave_up else "No change"
    effect = "flips it" if why_not is None else "gives that"
    scope = " while the fixed inputs stay" if fixed else ""
    return replace(explanation, no_flip=f"{cause} {effect}{scope}.")


def _require_concluded(decision: Decision, value: Value) -> None:
    if decision.computes and kind_of(value) is not decision.kind:
        raise Error(f"{name_text(decision.fact)} is of the type {decision.kind}, so it cannot be {value_text(value)}")
    if not decision.computes and value not in decision.values:
        hint = did_you_mean(plain_text(value), map(plain_text, decision.values))
        raise Error(f"no rule concludes {name_text(decision.fact)} = {value_text(value)}{hint}")


class _Search:
    """A change is the new value of each input that moves."""

    def __init__(self, decided: DecidedRecord, solver: Solver, fixed: Collection[str]) -> None:
        self._decided = decided
        self._solver = solver
        self._space = solver.space
        self._start = {name: decided.facts[name] for name in solver.inputs}
        self._segments = self._space.point(self._start)
        self._fixed = fixed
        self._declared = {found.name: found for found in decided.rules.inputs}
        self._reachable: Region = {}
        for name, segment in self._segments.items():
            axis = self._space[name]
            # Withholding a value is no advice, and nor is giving one that the input should not have.
            allowed = segment if name in fixed else segment | axis.expected
            self._reachable[name] = allowed & axis.domain
        # These are REQUIRED and missing.
        self._must_move = self._moved(self._reachable)
        self._best: Facts | None = None
        self.gave_up = False

    def flip(self, decision: Decision, value: Value | None) -> Flip | None:
        """The smallest change that gives the fact this value or, for None, any other than it has."""
        fact = decision.fact
        facts, given = self._decided.facts, self._decided.given
        if not all(self._reachable.values()):
            return None
        if value is None:
            wanted = none_of([] if facts[fact] is None else [facts[fact]], decision.kind)
        else:
            wanted = one_of([value], decision.kind)
        try:
            if self._solver.is_flat(fact):
                mask = sum({self._space[fact].segment(found) for found in decision.values if found in wanted})
                self._search_regions(fact, self._solver.giving(fact, mask))
            elif not self._search_single_moves(fact, wanted):
                self._search_by_prover(Within(fact, wanted))
        except OutOfBudget:
            self.gave_up = True
        if self._best is None:
            return None
        result = run(self._decided.rules, given | self._best)[0][fact]
        assert result in wanted
        return Flip(fact, result, self._best, {name: given[name] for name in self._best}, smallest=not self.gave_up)

    def _consider(self, change: Facts) -> None:
        if self._best is None or self._cost(change) < self._cost(self._best):
            self._best = change

    def _search_regions(self, fact: str, wanted: int) -> None:
        """Any region is found first. Nearer ones are then looked for by iterative deepening on the moved inputs."""
        pieces = partial(self._solver.lists[fact].pieces, wanted, self._reachable, Budget(_STEPS))
        for _, region in islice(pieces(), 1):
            self._consider(self._change_into(region))
        limit = 0
        while self._best is not None and limit < len(self._best):
            limit += 1
            for _, region in pieces(accept=partial(self._moves_at_most, limit)):
                self._consider(self._change_into(region))

    def _moved(self, region: Region) -> list[str]:
        """The inputs that must change for the record to lie in the region."""
        return [name for name, segment in self._segments.items() if not region[name] & segment]

    def _moves_at_most(self, limit: int, region: Region) -> bool:
        return len(self._moved(region)) <= limit

    def _change_into(self, region: Region) -> Facts:
        return {name: self._space[name].example(region[name], near=self._start[name]) for name in self._moved(region)}

    def _search_single_moves(self, fact: str, wanted: ValueSet) -> bool:
        """Whether one input's move is enough. Where nothing computes, each segment needs trying just once."""
        rules = self._decided.rules
        if rules.computes or self._must_move:
            return False
        behind = rules.ancestors(fact)
        # The inputs nearest to the fact have the shortest way to it.
        tested = (name for step in reversed(rules.steps.values()) for name in step.tested)
        names = [name for name in dict.fromkeys(tested) if name in self._start and name in behind]
        segments = [(name, at) for name in names for at in bits(self._reachable[name] & ~self._segments[name])]
        if len(segments) > _MOST_SINGLE_MOVES:
            return False
        moves = [(name, self._space[name].example(1 << at, near=self._start[name])) for name, at in segments]
        effects = Effects(rules, self._decided.facts)
        for name, value in sorted(moves, key=lambda move: self._distance(*move)):
            if effects.of(name, value, fact) in wanted:
                self._best = {name: value}
                return True
        return False

    def _search_by_prover(self, goal: Question) -> None:
        """The fewest inputs are found by asking for ever more to stay. A few sets of that size are then compared."""
        budget = Budget(_STEPS)
        prover, bases = self._solver.prover, self._solver.bases
        behind = set(bases.behind(facts_of(goal)))
        # A REQUIRED input that is missing must move, although no rule may test it.
        names = [name for name in self._start if name in behind or name in self._solver.limits]
        stays = {name: self._stays(name) for name in names}
        allowed = [any_of([stays[name], self._is_advice(name)]) for name in names]

        def find(n_staying: int, others: list[Question], share: float = 1.0) -> Facts | None:
            with budget.part(share) as steps:
                found = prover.find(all_of([goal, *allowed, AtLeast(n_staying, tuple(stays.values())), *others]), steps)
            if found is None:
                return None
            found = self._start | found
            world = bases.replay(found)
            change = self._shortened({name: found[name] for name in names if not world.holds(stays[name])}, goal)
            self._consider(change)
            return change

        if bases.operands and len(names) <= _MOST_INPUTS_TRIED_ALONE:
            for name in names:
                if name not in self._fixed and not self._slides_to(goal, name):
                    # With all inputs but one given, most arithmetic is done before the solver sees it.
                    with suppress(OutOfBudget):
                        find(0, [stays[other] for other in names if other != name], share=0.2)
            if self._best is not None:
                return
        if find(0, []) is None:
            return
        for n_moved in range(1, len(names) + 1):
            others: list[Question] = []
            while len(others) < _MOST_ALTERNATIVES and (change := find(len(names) - n_moved, others)) is not None:
                others.append(any_of(stays[name] for name in change))
            if others:
                return

    def _slides_to(self, goal: Question, name: str) -> bool:
        """Whether moving this input along its line was enough. The nearest move each way is considered."""
        if self._start[name] is None or not self._space[name].is_line or self._must_move:
            return False
        ways = stops(self._declared[name], self._start[name])
        ends = [next((end for end in way if self._reaches(goal, {name: end})), None) for way in ways]
        changes = [self._shortened({name: end}, goal) for end in ends if end is not None]
        for change in changes:
            self._consider(change)
        return bool(changes)

    def _reaches(self, goal: Question, change: Facts) -> bool:
        return self._solver.bases.replay(self._start | change).holds(goal)

    def _stays(self, name: str) -> Question:
        if name in self._solver.bases.operands:
            return has_value(name, self._start[name], self._space[name].kind)
        return self._solver.within({name: self._segments[name]})

    def _is_advice(self, name: str) -> Question:
        if name in self._fixed:
            return any_of([])
        expected = self._solver.within({name: self._space[name].expected & ~MISSING})
        return all_of([expected, Whole(name)]) if self._space[name].whole else expected

    def _shortened(self, change: Facts, goal: Question) -> Facts:
        """Each input in turn goes back as far as the goal allows."""
        change = dict(change)
        for name in list(change):
            fewer = {other: value for other, value in change.items() if other != name}
            if name not in self._must_move and self._reaches(goal, fewer):
                change = fewer

        def works(name: str, value: Value | None) -> bool:
            return self._declared[name].knows(value) and self._reaches(goal, change | {name: value})

        for name, value in list(change.items()):
            start = self._start[name]
            if start is None or not self._space[name].kind.ordered:
                continue
            nearer: Iterable[Value]
            if name in self._solver.bases.operands and self._space[name].is_line:
                nearer = _toward(start, value, self._declared[name], partial(works, name))
            else:
                nearer = _in_nearer_segments(start, value, self._space[name])
            change[name] = next((found for found in nearer if works(name, found)), value)
        return change

    def _cost(self, change: Facts) -> tuple[int, float]:
        return len(change), sum(self._distance(name, value) for name, value in change.items())

    def _distance(self, name: str, end: Value | None) -> float:
        """Below 1 for a move along a line, by its share of the span of the rules' thresholds. Otherwise 1."""
        axis = self._space[name]
        start = self._start[name]
        if start is None or end is None or not axis.is_line:
            return 1.0
        is_amount = name in self._solver.bases.operands and axis.kind is Kind.NUMBER
        scale = _scale([position(start)] if is_amount else axis.cuts)
        move = abs(position(end) - position(start)) / scale
        # Near the ends of the line, both the move and the scale can overflow.
        return 1.0 if math.isnan(move) else 1 - 1 / (1 + move)


def _in_nearer_segments(start: Value, end: Value, axis: Axis) -> list[Value]:
    """The value of each segment that is nearest to the start, the nearest first, up to about as far as the end."""

    def distance(value: Value) -> float:
        return abs(position(value) - position(start))

    values = (axis.example(1 << segment, near=start) for segment in bits(axis.expected))
    own = axis.segment(end)
    nearer = [
        value
        for value in values
        if value is not None and (distance(value) <= distance(end) or axis.segment(value) == own)
    ]
    return sorted(nearer, key=distance)[:_MOST_SEGMENTS_TRIED]


def _toward(start: Value, end: Value, declared: Input, works: Callable[[Value], bool]) -> Iterator[Value]:
    """Plain values about where a change stops working, on the way back from its end to its start."""
    nearest, _ = edge(declared, end, start, works)
    if declared.kind is Kind.NUMBER and not declared.integer:
        first, last, place = position(start), position(end), position(nearest)
        room = _SLACK * abs(place - first)
        # A start on the very threshold would leave none, and the next float is no advice.
        room = max(room, _LEAST_ROOM * abs(place))
        if abs(place) < _NEXT_TO_ZERO:
            yield from (value_at(math.copysign(size, last - first), Kind.NUMBER) for size in (0.0, 1.0, 0.1, 0.01))
        yield from (value_at(plain, Kind.NUMBER) for plain in plainer_neighbours(place) if abs(plain - place) <= room)
    yield nearest


def _scale(cuts: list[float]) -> float:
    """What counts as a long move: the span of the cuts or, if there is just one, its size."""
    if not cuts:
        return 1.0
    if span := cuts[-1] - cuts[0]:
        return span
    return abs(cuts[0]) or 1.0
