"""A bitmap index of many regions. A set of them is an integer with one bit per region."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, or_

from tree2rules.model.axis import MISSING, Axis, hull, segment_range, span
from tree2rules.model.bitsets import EVERYTHING, bits, bits_below, mask_of
from tree2rules.model.space import Literal, Region, Space

_MOST_CACHED_BITS = 400_000_000

Groups = dict[int, int]
"""For each mask on one fact, the set of regions that have it."""


class Index(dict[Literal, int]):
    """Maps a literal to the set of regions that meet it. Each answer is worked out when it is first asked for.

    Among ranges, it takes a literal to span from its lowest to its highest segment. It takes the `unindexed` regions,
    which were put in later, to meet everything. So it may list too many, but never too few.
    """

    def __init__(self, space: Space, regions: Sequence[Region]) -> None:
        self.space = space
        self.regions = list(regions)
        self.all = bits_below(len(regions))
        self.unindexed = 0
        self._size = len(regions)
        self._numbers_by_fact: dict[str, dict[int, list[int]]] = {}
        for number, region in enumerate(regions):
            for fact, mask in region.items():
                self._numbers_by_fact.setdefault(fact, {}).setdefault(mask, []).append(number)
        self.facts = set(self._numbers_by_fact)
        """Those that some region tests."""
        self._fact_indexes: dict[str, _LineIndex | _CategoryIndex] = {}
        self._not_holding: dict[Literal, int] = {}

    def __missing__(self, literal: Literal) -> int:
        if len(self) * self._size > _MOST_CACHED_BITS:
            self.clear()
        fact, mask = literal
        found = self[literal] = self.on(fact).meeting(mask)
        return found

    @property
    def n_facts(self) -> int:
        """How many facts the indexed regions test."""
        return len(self._numbers_by_fact)

    def put(self, number: int, region: Region) -> None:
        """Replace a region, or add one at the end."""
        self.regions[number : number + 1] = [region]
        self.unindexed |= 1 << number
        self.facts.update(region)

    def on(self, fact: str) -> _LineIndex | _CategoryIndex:
        """The index of one fact's masks."""
        if fact not in self._fact_indexes:
            axis = self.space[fact]
            groups = self._groups(fact)
            are_ranges = axis.is_line and all(mask == hull(mask) for mask in groups)
            self._fact_indexes[fact] = _LineIndex(axis, groups) if are_ranges else _CategoryIndex(axis, groups)
        return self._fact_indexes[fact]

    def _groups(self, fact: str) -> Groups:
        numbers_by_mask = self._numbers_by_fact.get(fact, {})
        groups = {mask: mask_of(numbers, self._size) for mask, numbers in numbers_by_mask.items()}
        testing = mask_of((number for numbers in numbers_by_mask.values() for number in numbers), self._size)
        domain = self.space[fact].domain
        groups[domain] = groups.get(domain, 0) | self.all & ~testing
        return groups

    def meeting(self, region: Region) -> int:
        """At least the regions that share some input with this one."""
        found = self.all
        for literal in region.items():
            found &= self[literal]
        return found | self.unindexed

    def inside(self, region: Region) -> int:
        """The regions that lie wholly within one whose masks are ranges or sets of categories."""
        outside = 0
        for fact, mask in region.items():
            axis = self.space[fact]
            for bound in axis.bounds(mask):
                outside |= self[fact, axis.domain & ~bound]
        return self.all & ~outside

    def nearest_to_covering(self, region: Region, among: int) -> int:
        """The number of a region, `among` some, that fails on the fewest facts to hold all of `region`.

        Failures are counted only up to three. On a tie it is the last, since in a list of bands that holds the others.
        """
        fail_once = fail_twice = fail_thrice = 0
        for fact in self._numbers_by_fact:
            mask = region.get(fact, EVERYTHING)
            failing = self._not_holding.get((fact, mask))
            if failing is None:
                if len(self._not_holding) * self._size > _MOST_CACHED_BITS:
                    self._not_holding.clear()
                failing = self._not_holding[fact, mask] = ~self.on(fact).holding(mask & self.space[fact].domain)
            fail_thrice |= fail_twice & failing
            fail_twice |= fail_once & failing
            fail_once |= failing
        for worse in (fail_once, fail_twice, fail_thrice, 0):
            if best := among & ~worse:
                break
        return best.bit_length() - 1

    def holding(self, region: Region, but_for: str | None = None) -> int:
        """Some of the regions that hold all of this one, on every fact `but_for` one."""
        found = self.all & ~self.unindexed
        for fact in self._numbers_by_fact.keys() - {but_for}:
            found &= self.on(fact).holding(region.get(fact, EVERYTHING) & self.space[fact].domain)
        return found


class _CategoryIndex:
    """The regions by each segment of one fact. It serves any masks."""

    def __init__(self, axis: Axis, groups: Groups) -> None:
        self._domain = axis.domain
        self._groups = groups
        self._by_segment = [0] * axis.n_segments
        for mask, members in groups.items():
            for segment in bits(mask):
                self._by_segment[segment] |= members

    def meeting(self, mask: int) -> int:
        """The regions that have some segment of the mask."""
        if mask.bit_count() < len(self._groups):
            return reduce(or_, map(self._by_segment.__getitem__, bits(mask)), 0)
        return reduce(or_, (members for other, members in self._groups.items() if other & mask), 0)

    def holding(self, mask: int) -> int:
        """The regions that have every segment of the mask."""
        if mask.bit_count() < len(self._groups):
            return reduce(and_, map(self._by_segment.__getitem__, bits(mask)), EVERYTHING)
        return reduce(or_, (members for other, members in self._groups.items() if other & mask == mask), 0)

    def widened(self, mask: int, avoided: int) -> int:
        """The mask with every segment that none of the `avoided` regions has."""
        taken = reduce(or_, [other for other, members in self._groups.items() if members & avoided], 0)
        return mask | self._domain & ~taken


class _LineIndex:
    """The regions by the two ends of their range on one fact.

    `_starting_before[i]` has those that start below `_lows[i]`, and `_ending_from[i]` those that end at `_highs[i]`
    or above. Each list has one more item, for a segment beyond all the ends.
    """

    def __init__(self, axis: Axis, groups: Groups) -> None:
        self._axis = axis
        self._with_missing = 0
        by_low: dict[int, int] = {}
        by_high: dict[int, int] = {}
        for mask, members in groups.items():
            if mask & MISSING:
                self._with_missing |= members
            if mask > MISSING:
                low, high = span(mask)
                by_low[low] = by_low.get(low, 0) | members
                by_high[high] = by_high.get(high, 0) | members
        self._lows = sorted(by_low)
        self._highs = sorted(by_high)
        self._starting_before = list(accumulate((by_low[low] for low in self._lows), or_, initial=0))
        self._ending_from = list(accumulate((by_high[high] for high in reversed(self._highs)), or_, initial=0))
        self._ending_from.reverse()

    def meeting(self, mask: int) -> int:
        """The regions that have some segment within the mask's span."""
        found = 0
        if mask > MISSING:
            low, high = span(mask)
            found = self._starting_before[bisect_right(self._lows, high)]
            found &= self._ending_from[bisect_left(self._highs, low)]
        if mask & MISSING:
            found |= self._with_missing
        return found

    def holding(self, mask: int) -> int:
        """The regions that have every segment of the mask."""
        found = self._with_missing if mask & MISSING else EVERYTHING
        if mask > MISSING:
            low, high = span(mask)
            found &= self._starting_before[bisect_right(self._lows, low)]
            found &= self._ending_from[bisect_left(self._highs, high)]
        return found

    def widened(self, mask: int, avoided: int) -> int:
        """The range stretched until it would meet one of the `avoided` regions, none of which it meets now."""
        if mask == MISSING:
            with_present_values = self._ending_from[0]
            return mask if avoided & with_present_values else self._axis.domain
        low, high = span(mask)
        last_segment = self._axis.n_segments - 1
        if low > 1:
            below = avoided & self._starting_before[bisect_right(self._lows, high)]
            first_clear = bisect_left(self._ending_from, True, key=lambda ending: not ending & below)
            low = self._highs[first_clear - 1] + 1 if first_clear else 1
        if high < last_segment:
            above = avoided & self._ending_from[bisect_left(self._highs, low)]
            first_blocked = bisect_left(self._starting_before, True, key=lambda starting: bool(starting & above))
            high = self._lows[first_blocked - 1] - 1 if first_blocked <= len(self._lows) else last_segment
        missing = 0 if avoided & self._with_missing else self._axis.domain & MISSING
        return segment_range(low, high) | missing
