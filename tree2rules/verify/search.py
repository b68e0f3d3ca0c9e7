"""Finds, for each test of a plan, inputs for which a wrong turn at that test would change the result.

Circuit testing calls this path sensitization, and software testing modified condition/decision coverage (MC/DC).
A segment is a set of one fact's values that no test tells apart. A set of segments is a mask with a bit for each.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_

from tree2rules.logic.regions import Budget, OutOfBudget, meet, uncovered
from tree2rules.logic.rule_list import RuleList
from tree2rules.model.plan import Chain, Test
from tree2rules.model.space import Region, Space
from tree2rules.proofs.questions import Question
from tree2rules.proofs.solver import Example, Solver

_STEPS_PER_SEARCH = 100_000
_UNDECIDED = -1
_EVERY_SEGMENT = -1

Label = Callable[[int], int]
"""Gives an outcome's label. Outcomes that the code's result cannot tell apart share one."""
Endings = Iterator[tuple[Region, int]]
"""Parts of a region, each with the label in which the plan ends there."""
Branch = Callable[[Region, int | None], Endings]
"""One side of a test. Gives the endings of a region that is sent that way, but for those with an unwanted label."""


class _ArmList:
    """A chain as a first-match list, whose last entry is the chain's `rest`.

    An arm that can never pass stays, since a fault in the code could bring it to life.
    """

    def __init__(self, chain: Chain, space: Space, label: Label) -> None:
        def continuation(then: Chain | int | None) -> _ArmList | int:
            if isinstance(then, Chain):
                return _ArmList(then, space, label)
            return _UNDECIDED if then is None else label(then)

        self.tests = [arm.tests for arm in chain.arms]
        self.thens = [continuation(arm.then) for arm in chain.arms]
        self.thens.append(continuation(chain.rest))
        regions = [_narrowed({}, tests, space) for tests in self.tests]
        regions.append({})
        entries = []
        for arm, (region, then) in enumerate(zip(regions, self.thens, strict=True)):
            # An inner chain has no one label, so it gets a value that no other entry has.
            value = then if isinstance(then, int) else _UNDECIDED - 1 - arm
            entries.append((region, arm, value))
        self.entries = RuleList(space, entries)

    def endings_from(self, first_arm: int, budget: Budget, region: Region, unwanted: int | None) -> Endings:
        """A `Branch`, for inputs that pass over the arms before `first_arm`."""
        wanted = self.entries.alive & ~self.entries.giving(unwanted)
        earlier_arms = (1 << first_arm) - 1
        for arm, piece in self.entries.pieces(wanted, region, budget, skipped=earlier_arms):
            yield from self.endings_inside(arm, budget, piece, unwanted)

    def endings_inside(self, arm: int, budget: Budget, region: Region, unwanted: int | None) -> Endings:
        """A `Branch`, for inputs that take this arm."""
        then = self.thens[arm]
        if isinstance(then, _ArmList):
            yield from then.endings_from(0, budget, region, unwanted)
        elif then != unwanted:
            yield region, then


@dataclass(frozen=True, slots=True)
class Site:
    """One test, at its place in a plan."""

    test: Test
    possible: Region
    """Holds every input that gets to the test and passes the other tests of its arm."""
    likely: Region | None
    """Where to look first, since few earlier arms are in the way there."""
    _arms: _ArmList
    _arm: int
    _solver: Solver

    @property
    def withholds(self) -> bool:
        """Whether passing this one test leaves the fact undecided, as with the guard of a REQUIRED input."""
        return self._arms.tests[self._arm] == (self.test,) and self._arms.thens[self._arm] == _UNDECIDED

    def sensitive_example(
        self, segments: int, mistaken_for: int | None = None, also: Question | None = None
    ) -> Example | None:
        """Inputs that get to this test, and whose result would differ if the test sent them the wrong way.

        Their tested fact lies in `segments`, which must all pass the test or all fail it. Down the wrong way, later
        tests see the fact in the segments `mistaken_for`, if those are given. The question `also` is true of them.
        Raises `OutOfBudget`.
        """
        fact = self.test.fact
        budget = Budget(_STEPS_PER_SEARCH)
        passing: Branch = partial(self._arms.endings_inside, self._arm, budget)
        failing: Branch = partial(self._arms.endings_from, self._arm + 1, budget)
        passes = segments & self._solver.space[fact].mask(self.test.values)
        right_way = passing if passes else failing
        wrong_way = failing if passes else passing
        seen_as = {fact: mistaken_for} if mistaken_for else {}
        really = {fact: segments} if mistaken_for else {}
        for arrived in self._arrivals(segments, budget):
            for piece, right_label in right_way(arrived, None):
                for differing, _ in wrong_way(piece | seen_as, right_label):
                    if (example := self._solver.example(differing | really, budget, also)) is not None:
                        return example
        return None

    def _arrivals(self, segments: int, budget: Budget) -> Iterator[Region]:
        """Regions that no earlier arm takes, with the tested fact in `segments`."""
        entries = self._arms.entries
        for region in (self.likely, self.possible):
            start = None if region is None else meet(region, {self.test.fact: segments})
            if start is not None:
                yield from uncovered(entries.index, entries.blockers(self._arm, 0), start, budget)


def sites(plan: Chain, solver: Solver, label: Label) -> Iterator[Site]:
    """The tests of a plan that some input may get to, outer chains first."""
    space = solver.space
    pending: list[tuple[_ArmList, Region]] = [(_ArmList(plan, space, label), {})]
    for arms, around in pending:
        for arm, tests in enumerate(arms.tests):
            taken = _where_taken(arms, arm, around)
            then = arms.thens[arm]
            if taken is not None and isinstance(then, _ArmList):
                pending.append((then, taken))
            for test, other_tests in _each_with_the_rest(tests):
                others_pass = _narrowed(around, other_tests, space)
                if not all(others_pass.values()):
                    continue
                either_side = {test.fact: others_pass.get(test.fact, space[test.fact].domain)}
                likely = taken | either_side if taken and len(tests) > 1 else None
                yield Site(test, others_pass | either_side, likely, arms, arm, solver)


def _each_with_the_rest(tests: tuple[Test, ...]) -> Iterator[tuple[Test, Iterable[Test]]]:
    """Several tests on one fact also count as one, since each alone would keep a missing value from the others."""
    for position, test in enumerate(tests):
        yield test, tests[:position] + tests[position + 1 :]
    for fact, count in Counter(test.fact for test in tests).items():
        if count > 1:
            values = reduce(and_, (test.values for test in tests if test.fact == fact))
            yield Test(fact, values), [test for test in tests if test.fact != fact]


def _where_taken(arms: _ArmList, arm: int, around: Region) -> Region | None:
    """Some part of `around` in which this arm is the first to pass."""
    try:
        pieces = arms.entries.pieces(1 << arm, around, Budget(_STEPS_PER_SEARCH))
        return next((piece for _, piece in pieces), None)
    except OutOfBudget:
        return None


def _narrowed(region: Region, tests: Iterable[Test], space: Space) -> Region:
    """The part of the region that passes the tests. A mask of 0 makes it empty."""
    region = dict(region)
    for test in tests:
        region[test.fact] = region.get(test.fact, _EVERY_SEGMENT) & space[test.fact].mask(test.values)
    return region
