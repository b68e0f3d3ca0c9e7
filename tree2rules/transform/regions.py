"""Exact questions about regions: which ones meet, and what a set of them leaves uncovered."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_

from tree2rules.model.space import MISSING, Axis, Literal, Region, Space, bits, mask_of

_MOST_CACHED_BITS = 400_000_000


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


def meet(first: Region, second: Region) -> Region | None:
    common = dict(first)
    for fact, mask in second.items():
        common[fact] = mask & common.get(fact, -1)
        if not common[fact]:
            return None
    return common


Accept = Callable[[Region], bool]


def uncovered(
    space: Space, region: Region, boxes: Iterable[list[Literal]], budget: Budget, accept: Accept | None = None
) -> Iterator[Region]:
    """Disjoint pieces that together are the part of `region` outside all `boxes`.

    No piece is looked for inside a region that `accept` refuses.
    """
    pending = [(region, list(boxes), region)]
    while pending:
        region, before, change = pending.pop()
        budget.spend(10 + len(before))
        live = _narrowed(before, change)
        if live is None or (accept and not accept(region)):
            continue
        if not live:
            yield region
            continue
        # A box with one literal left forces its opposite.
        forced: Region = {}
        for fact, mask in (box[0] for box in live if len(box) == 1):
            forced[fact] = forced.get(fact, region.get(fact, space[fact].domain)) & ~mask
        if forced:
            pending += [({**region, **forced}, live, forced)] if all(forced.values()) else []
            continue
        budget.spend(len(live))
        fact, mask = _commonest(space, live)
        within = region.get(fact, space[fact].domain)
        # The side that leaves those boxes behind is the likelier to be free, so it is tried first.
        pending += [({**region, fact: side}, live, {fact: side}) for side in (within & mask, within & ~mask)]


def grown(space: Space, region: Region, may_add: Accept, widen: bool = True) -> Region:
    """The region without the bounds that it does not need, then stretched. `may_add` judges each slab to be added."""
    region = dict(region)

    def extend(fact: str, mask: int) -> bool:
        slab = mask & ~region[fact]
        if slab and not may_add({**region, fact: slab}):
            return False
        region[fact] |= mask
        return True

    def stretch(fact: str, cells: range) -> None:
        bisect_left(cells, True, key=lambda cell: not extend(fact, hull(region[fact] | 1 << cell)))

    for fact in reversed(list(region)):
        if not extend(fact, space[fact].domain) and len(bounds := space[fact].bounds(region[fact])) == 2:
            _ = extend(fact, bounds[0]) or extend(fact, bounds[1])
    for fact in region if widen else ():
        axis = space[fact]
        if axis.is_line and region[fact] > MISSING:
            low, high = span(region[fact])
            stretch(fact, range(low - 1, 0, -1))
            stretch(fact, range(high + 1, axis.n_cells))
        for cell in bits(axis.domain & ~region[fact] & (MISSING if axis.is_line else -1)):
            extend(fact, 1 << cell)
    return {fact: mask for fact, mask in region.items() if mask != space[fact].domain}


def _narrowed(boxes: list[list[Literal]], region: Region) -> list[list[Literal]] | None:
    """The boxes that meet the region, without the literals that hold throughout it. None if one covers it."""
    kept = []
    for box in boxes:
        unsettled = []
        for literal in box:
            within = region.get(literal[0])
            if within is None:
                unsettled.append(literal)
            elif (common := within & literal[1]) != within:
                if not common:
                    break
                unsettled.append(literal)
        else:
            if not unsettled:
                return None
            kept.append(unsettled)
    return kept


def _commonest(space: Space, boxes: list[list[Literal]]) -> Literal:
    """The literal that, with its opposite, stands in the most boxes, where short boxes count for more."""
    weights: dict[Literal, float] = {}
    for box in boxes:
        weight = 1 / len(box) ** 2
        for literal in box:
            weights[literal] = weights.get(literal, 0.0) + weight

    def score(literal: Literal) -> float:
        return weights[literal] + weights.get((literal[0], space[literal[0]].domain & ~literal[1]), 0.0)

    return max(weights, key=score)


class Index(dict[Literal, int]):
    """Maps a literal to the regions that meet it, as an integer with one bit per region.

    On a line, it takes each region to span from its lowest to its highest cell.
    """

    def __init__(self, space: Space, regions: Sequence[Region]) -> None:
        self._space = space
        self._size = len(regions)
        self.all = (1 << len(regions)) - 1
        self._members: dict[str, dict[int, list[int]]] = {}
        for number, region in enumerate(regions):
            for fact, mask in region.items():
                self._members.setdefault(fact, {}).setdefault(mask, []).append(number)
        self._facts: dict[str, _LineIndex | _CategoryIndex] = {}

    def on(self, fact: str) -> "_LineIndex | _CategoryIndex":
        if fact not in self._facts:
            axis, members = self._space[fact], self._members.get(fact, {})
            groups = {mask: mask_of(numbers, self._size) for mask, numbers in members.items()}
            free = self.all & ~mask_of((number for numbers in members.values() for number in numbers), self._size)
            groups[axis.domain] = groups.get(axis.domain, 0) | free
            self._facts[fact] = (_LineIndex if axis.is_line else _CategoryIndex)(axis, groups)
        return self._facts[fact]

    def meeting(self, region: Region) -> int:
        found = self.all
        for literal in region.items():
            found &= self[literal]
        return found

    def __missing__(self, literal: Literal) -> int:
        if len(self) * self._size > _MOST_CACHED_BITS:
            self.clear()
        found = self[literal] = self.on(literal[0]).meeting(literal[1])
        return found

    def inside(self, region: Region) -> int:
        """The regions that lie wholly within one whose masks are ranges or sets of categories."""
        outside = 0
        for fact, mask in region.items():
            axis = self._space[fact]
            for bound in axis.bounds(mask):
                outside |= self[fact, axis.domain & ~bound]
        return self.all & ~outside


class _CategoryIndex:
    def __init__(self, axis: Axis, groups: dict[int, int]) -> None:
        self._groups = groups
        self._by_cell = [0] * axis.n_cells
        for mask, members in groups.items():
            for cell in bits(mask):
                self._by_cell[cell] |= members
        self._domain = axis.domain

    def meeting(self, mask: int) -> int:
        if mask.bit_count() < len(self._groups):
            return reduce(or_, map(self._by_cell.__getitem__, bits(mask)), 0)
        return reduce(or_, (members for other, members in self._groups.items() if other & mask), 0)

    def widened(self, mask: int, avoided: int) -> int:
        """The mask with every cell that none of the `avoided` regions has."""
        taken = reduce(or_, [other for other, members in self._groups.items() if members & avoided], 0)
        return mask | self._domain & ~taken


class _LineIndex:
    def __init__(self, axis: Axis, groups: dict[int, int]) -> None:
        self._axis = axis
        by_low: dict[int, int] = {}
        by_high: dict[int, int] = {}
        self._with_gaps = 0
        for mask, members in groups.items():
            if mask & MISSING:
                self._with_gaps |= members
            if mask > MISSING:
                low, high = span(mask)
                by_low[low], by_high[high] = by_low.get(low, 0) | members, by_high.get(high, 0) | members
        self._lows, self._highs = sorted(by_low), sorted(by_high)
        self._starting_before = [0, *accumulate((by_low[low] for low in self._lows), or_)]
        self._ending_from = [*reversed([*accumulate((by_high[high] for high in reversed(self._highs)), or_)]), 0]

    def meeting(self, mask: int) -> int:
        found = 0
        if mask > MISSING:
            low, high = span(mask)
            found = self._starting_before[bisect_right(self._lows, high)]
            found &= self._ending_from[bisect_left(self._highs, low)]
        return found | self._with_gaps if mask & MISSING else found

    def widened(self, mask: int, avoided: int) -> int:
        """The range stretched until it would meet one of the `avoided` regions, none of which it meets now."""
        gap = 0 if avoided & self._with_gaps else self._axis.domain & MISSING
        if mask == MISSING:
            return mask if avoided & self._ending_from[0] else self._axis.domain
        low, high = span(mask)
        if low > 1:
            below = avoided & self._starting_before[bisect_right(self._lows, high)]
            clear = bisect_left(self._ending_from, True, key=lambda ending: not ending & below)
            low = self._highs[clear - 1] + 1 if clear else 1
        if high < self._axis.n_cells - 1:
            above = avoided & self._ending_from[bisect_left(self._highs, low)]
            blocked = bisect_left(self._starting_before, True, key=lambda starting: bool(starting & above))
            high = self._lows[blocked - 1] - 1 if blocked <= len(self._lows) else self._axis.n_cells - 1
        return (2 << high) - (1 << low) | gap


def span(mask: int) -> tuple[int, int]:
    """The lowest and the highest cell of a mask, apart from "missing"."""
    inside = mask & ~MISSING
    return (inside & -inside).bit_length() - 1, inside.bit_length() - 1


def hull(mask: int) -> int:
    """The least range that holds a mask on a line."""
    if mask <= MISSING:
        return mask
    low, high = span(mask)
    return (2 << high) - (1 << low) | mask & MISSING
