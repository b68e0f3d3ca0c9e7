"""Exact questions about regions: what a set of them leaves uncovered, and how far one can grow."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tree2rules.logic.index import Index
from tree2rules.model.axis import MISSING, Axis, hull, span
from tree2rules.model.bitsets import EVERYTHING, bits
from tree2rules.model.space import Region, Space

# Up to this many regions, looking at each is quicker than asking the index.
_FEW = 3
# What each kind of work takes from a budget, roughly in proportion to its time.
_STEPS_PER_PIECE = 5
_STEPS_PER_SPLIT = 3
_FACTS_PER_STEP = 3
# After so many, the list is taken for a lookup table.
_MOST_SLICES_ONE_BY_ONE = 16

DEFAULT_STEPS = 3_000_000

Accept = Callable[[Region], bool]
Obstacles = Callable[[Region], Iterator[Region]]
"""Gives some of the parts of a region that may not be added, which spares trying their categories one by one."""
_Split = tuple[int, str, int, int, int, int]
"""A cut of a region in two. It is a plain tuple for speed, and the least one is the best.

It holds how many regions the two sides meet in all, the fact that is cut, and for the inner and then the outer side,
its mask and the regions that meet it.
"""


class OutOfBudget(Exception):
    """A search took more steps than it was allowed."""


class Budget:
    """A count of steps, so that giving up happens at the same point on every machine."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfBudget

    @contextmanager
    def part(self, share: float, most: float = math.inf) -> Iterator[Budget]:
        """A budget of this share of the steps, or of `most` if that is less. What it spends is taken from these."""
        granted = int(min(self.steps * share, most))
        part = Budget(granted)
        try:
            yield part
        finally:
            self.steps -= granted - max(part.steps, 0)


def meet(first: Region, second: Region) -> Region | None:
    """The intersection of two regions, or None if it is empty."""
    common = dict(first)
    for fact, mask in second.items():
        common[fact] = mask & common.get(fact, EVERYTHING)
        if not common[fact]:
            return None
    return common


def uncovered(
    index: Index, others: int, region: Region, budget: Budget, accept: Accept | None = None
) -> Iterator[Region]:
    """Disjoint pieces that together are the part of `region` outside the `others`, a set of the index's regions.

    This is Shannon expansion, as in Espresso's test for a tautology. It splits on a bound of the other region that
    comes nearest to covering what is left, so that dead ends show early. No piece is looked for inside a region that
    `accept` refuses.
    """
    if others:
        others &= index.meeting(region)
    # Each piece comes with the others that may still meet it, and how many in a row have each just cut a slice off it.
    pending = [(region, others, 0)]
    while pending:
        piece, live, n_slices = pending.pop()
        budget.spend(_STEPS_PER_PIECE)
        if accept and not accept(piece):
            continue
        if not live:
            yield piece
            continue
        if live.bit_count() > _FEW:
            budget.spend(index.n_facts // _FACTS_PER_STEP)
            number = index.nearest_to_covering(piece, live)
        else:
            number = (live & -live).bit_length() - 1
        splits = _splits(index, index.regions[number], piece, live, budget)
        if splits is None:
            pending.append((piece, live & ~(1 << number), n_slices))
        elif splits:
            _, fact, inside, live_inside, outside, live_outside = min(splits)
            # Inside its only bound that cuts the piece, the other region covers everything.
            if len(splits) > 1:
                pending.append(({**piece, fact: inside}, live_inside, 0))
            elif n_slices >= _MOST_SLICES_ONE_BY_ONE:
                pending += _without_all_slices(index, piece, fact, live, budget)
                continue
            pending.append(
                ({**piece, fact: outside}, live_outside & ~(1 << number), n_slices + 1 if len(splits) == 1 else 0)
            )


def _without_all_slices(
    index: Index, piece: Region, fact: str, live: int, budget: Budget
) -> list[tuple[Region, int, int]]:
    """What is left of a piece, if anything, without every region that holds all of it but for this fact."""
    slices = live & index.holding(piece, but_for=fact)
    budget.spend(slices.bit_count())
    left = piece.get(fact, index.space[fact].domain)
    for number in bits(slices):
        left &= ~index.regions[number].get(fact, EVERYTHING)
    rest = {**piece, fact: left}
    return [(rest, live & ~slices & index.meeting(rest), 0)] if left else []


def _splits(index: Index, other: Region, region: Region, live: int, budget: Budget) -> list[_Split] | None:
    """The ways to cut `region` by a bound of `other`.

    There are none if `other` covers the region, and the result is None if it does not meet it.
    """
    splits = []
    for fact, mask in other.items():
        axis = index.space[fact]
        within = region.get(fact, axis.domain)
        if not within & mask:
            return None
        if not within & ~mask:
            continue
        for bound in axis.bounds(mask):
            if outside := within & ~bound:
                inside = within & bound
                live_inside = live & (index[fact, inside] | index.unindexed)
                live_outside = live & (index[fact, outside] | index.unindexed)
                n_live = live_inside.bit_count() + live_outside.bit_count()
                splits.append((n_live, fact, inside, live_inside, outside, live_outside))
    budget.spend(_STEPS_PER_SPLIT * len(splits))
    return splits


def expanded(
    space: Space, region: Region, may_add: Accept, widen: bool = True, in_the_way: Obstacles | None = None
) -> Region:
    """Espresso's EXPAND: the region without the bounds that it does not need and, to `widen` it, the rest stretched.

    Each step adds a slab, the region that lies between the old and the new bound, if `may_add` allows that.
    """
    expansion = _Expansion(region, may_add)
    for fact in reversed(region):
        expansion.drop_bounds(fact, space[fact])
    if widen:
        for fact in region:
            expansion.widen(fact, space[fact], in_the_way)
    return space.without_idle_facts(expansion.region)


class _Expansion:
    def __init__(self, region: Region, may_add: Accept) -> None:
        self.region = dict(region)
        self._may_add = may_add

    def drop_bounds(self, fact: str, axis: Axis) -> None:
        """Drop the test on a fact or, failing that, one of its two bounds."""
        if self._extend(fact, axis.domain):
            return
        bounds = axis.bounds(self.region[fact])
        if len(bounds) == 2:
            for bound in bounds:
                if self._extend(fact, bound):
                    return

    def widen(self, fact: str, axis: Axis, in_the_way: Obstacles | None) -> None:
        """Stretch a range at both ends, and take in each category, and "missing", that may be added."""
        if axis.is_line and self.region[fact] > MISSING:
            low, high = span(self.region[fact])
            self._stretch(fact, range(low - 1, 0, -1))
            self._stretch(fact, range(high + 1, axis.n_segments))
        unordered = axis.domain & MISSING if axis.is_line else axis.domain
        untried = unordered & ~self.region[fact]
        if in_the_way is not None and untried.bit_count() > _MOST_SLICES_ONE_BY_ONE:
            for obstacle in in_the_way({**self.region, fact: untried}):
                untried &= ~obstacle[fact]
        for segment in bits(untried):
            self._extend(fact, 1 << segment)

    def _stretch(self, fact: str, segments: range) -> None:
        """Extend a range over as many of these segments as it may take, by binary search."""

        def is_too_far(segment: int) -> bool:
            return not self._extend(fact, hull(self.region[fact] | 1 << segment))

        bisect_left(segments, True, key=is_too_far)

    def _extend(self, fact: str, mask: int) -> bool:
        """Add these segments if that is allowed, and say whether it was."""
        added = mask & ~self.region[fact]
        if added and not self._may_add({**self.region, fact: added}):
            return False
        self.region[fact] |= mask
        return True
