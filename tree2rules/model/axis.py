"""The values of one fact, cut into segments: the pieces that some conditions can tell apart.

`x < 3` and `x > 7` cut a number into three segments. `colour = "red"` cuts a text into "red" and all the rest.
A set of segments is a mask, an integer with one bit per segment, so the algebra on value sets becomes bit operations.
Bit 0 is "missing". The segments of numbers and dates follow in rising order.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from tree2rules.model.arithmetic import floor
from tree2rules.model.bitsets import bits, mask_of
from tree2rules.model.values import Categories, Kind, Ranges, Value, ValueSet, after, one_of, position, value_at

MISSING = 1
"""The mask of the segment that holds just the missing value."""
_FIRST = 2
"""The mask of the lowest segment that holds present values."""

_SOME_DAY = float(date(2000, 1, 1).toordinal())
# A number that prints in this many characters is taken for the neighbour of a bound, which nobody would write.
_TOO_LONG = 15
# An example starts with as many decimals as its bound has, up to the first of these, and may need up to the second.
_MOST_COPIED_DECIMALS = 6
_MOST_DECIMALS = 15


def span(mask: int) -> tuple[int, int]:
    """The lowest and the highest segment of a mask, apart from "missing"."""
    inside = mask & ~MISSING
    return (inside & -inside).bit_length() - 1, inside.bit_length() - 1


def segment_range(low: int, high: int) -> int:
    """The mask of the segments from `low` to `high`, with both ends."""
    return (2 << high) - (1 << low)


def hull(mask: int) -> int:
    """The least range that holds a mask on a line."""
    if mask <= MISSING:
        return mask
    low, high = span(mask)
    return (2 << high) - (1 << low) | mask & MISSING


class Axis:
    """One fact's segments, as the value `sets` of some conditions cut them.

    A fact is `closed` if it can hold only the members of a list. A number or a date that is not closed is a line,
    which `cuts` divide. Any other fact has a segment for each of its `categories`.

    Three masks describe it: `domain` has every segment that the fact can be in, `present` is that without "missing",
    and `expected` has the values that the fact should have, if it can have others. Examples keep to those if they can.
    If the fact should be `whole`, a segment with no whole number in it is not expected.
    """

    def __init__(
        self,
        kind: Kind,
        sets: Iterable[ValueSet],
        closed: Iterable[Value] | None,
        optional: bool,
        expected: ValueSet | None = None,
        whole: bool = False,
    ) -> None:
        sets = set(sets) if expected is None else {*sets, expected}
        if closed is None and kind is Kind.BOOLEAN:
            closed = (False, True)
        self.kind = kind
        self.closed = None if closed is None else tuple(closed)
        self.is_line = kind.ordered and self.closed is None

        self.cuts: list[float] = []
        self.categories: list[Value] = []
        if self.closed is not None:
            # Each member is a segment of its own, whatever its type.
            self.categories = sorted(self.closed)
        elif self.is_line:
            self.cuts = _cuts_of(sets, kind)
        else:
            self.categories = _categories_of(sets)
        self._segment_of = {value: segment for segment, value in enumerate(self.categories, 1)}

        last_segment = len(self.cuts) + len(self.categories)
        if self.closed is None:
            # The values above the last cut, or all that are not listed.
            last_segment += 1
        self.n_segments = last_segment + 1
        self.present = segment_range(1, last_segment)
        self.domain = self.present | MISSING if optional else self.present
        self.expected = self.present if expected is None else self._present_mask(expected)

        self.whole = whole and self.is_line
        if self.whole:
            ends = enumerate(pairwise(self.cuts), start=2)
            self.expected &= ~mask_of((segment for segment, (low, high) in ends if floor(high) <= low), self.n_segments)
        self._masks: dict[ValueSet, int] = {}
        self._sets: dict[int, ValueSet] = {}
        self._as_written = {} if self.is_line else self._comparisons_by_mask(sets)

    def _comparisons_by_mask(self, sets: Iterable[ValueSet]) -> dict[int, Ranges]:
        """Among the members of a closed set, `x > 100` reads better as it was written than as a list."""
        comparisons = [values for values in sets if isinstance(values, Ranges) and len(values.cuts) == 1]
        by_mask = {}
        for comparison in sorted(comparisons, key=lambda values: values.cuts):
            for side in (comparison, ~comparison):
                by_mask[self._present_mask(side)] = side
        return by_mask

    def mask(self, values: ValueSet) -> int:
        """The segments of the domain that a value set holds."""
        mask = self._masks.get(values)
        if mask is None:
            mask = self._present_mask(values)
            if values.missing:
                mask |= MISSING
            mask = self._masks[values] = mask & self.domain
        return mask

    def _present_mask(self, values: ValueSet) -> int:
        if isinstance(values, Categories):
            segments = (self._segment_of[value] for value in values.listed if value in self._segment_of)
            listed = mask_of(segments, self.n_segments)
            return self.present & ~listed if values.negated else listed
        mask = 0
        for low, high in values.intervals():
            up_to_high = self.present if high is None else self._up_to(high)
            up_to_low = 0 if low is None else self._up_to(low)
            mask |= up_to_high & ~up_to_low
        return mask

    def _up_to(self, cut: float) -> int:
        """The segments whose values are at most `cut`."""
        if not self.is_line:
            n_members = bisect_left(self.categories, math.nextafter(cut, math.inf), key=position)
            return segment_range(1, n_members)
        if self.kind is Kind.DATE and cut < date.min.toordinal():
            return 0
        return segment_range(1, bisect_left(self.cuts, cut) + 1)

    def values(self, mask: int) -> ValueSet:
        """The shortest value set that holds just these segments of the domain."""
        values = self._sets.get(mask)
        if values is None:
            values = self._sets[mask] = self._shortest_set(mask)
        return values

    def exact_values(self, mask: int) -> ValueSet:
        """As `values`, but with no value that lies outside the domain."""
        if self.closed is None:
            return self.values(mask)
        return one_of(self._categories_in(mask & self.present), self.kind).with_missing(bool(mask & MISSING))

    def _shortest_set(self, mask: int) -> ValueSet:
        missing = bool(mask & MISSING)
        inside = mask & self.present
        outside = self.present & ~mask
        if self.is_line:
            # Cut i lies between the segments i + 1 and i + 2, and is needed if the mask has just one of them.
            needed = ((inside >> 1) ^ (inside >> 2)) & (self.present >> 2)
            return Ranges(tuple(self.cuts[index] for index in bits(needed)), bool(inside & _FIRST), missing)
        if inside and outside and inside in self._as_written:
            return self._as_written[inside].with_missing(missing)
        # The unlisted values of an open set cannot be named, so the side without them is the one to list.
        outside_is_shorter = outside.bit_count() < inside.bit_count()
        negated = self.has_last_segment(inside) if self.closed is None else outside_is_shorter
        listed = one_of(self._categories_in(outside if negated else inside), self.kind)
        values = ~listed if negated else listed
        return values.with_missing(missing)

    def has_last_segment(self, mask: int) -> bool:
        """Unless the fact is closed, that is the segment above the last cut, or of all the values not listed."""
        return bool(mask >> (self.n_segments - 1))

    def _categories_in(self, inside: int) -> list[Value]:
        return [self.categories[segment - 1] for segment in bits(inside) if segment <= len(self.categories)]

    def bounds(self, mask: int) -> list[int]:
        """A range as its two bounds, since each may be settled or dropped on its own. Any other set as itself."""
        if not self.is_line:
            return [mask]
        inside = mask & self.present
        lowest = inside & -inside
        has_open_end = lowest <= _FIRST or inside >> (self.n_segments - 1)
        # Adding the lowest bit clears the lowest run of bits, so any that are left belong to further ranges.
        if has_open_end or inside & (inside + lowest):
            return [mask]
        missing = mask & MISSING
        from_lowest = self.present & -lowest
        up_to_highest = (1 << inside.bit_length()) - _FIRST
        return [from_lowest | missing, up_to_highest | missing]

    def runs(self, mask: int) -> list[int]:
        """The mask as disjoint masks that are each one range or one set of categories. "Missing" joins the last."""
        inside = mask & self.present
        runs = []
        if self.is_line:
            while later_runs := inside & (inside + (inside & -inside)):
                runs.append(inside ^ later_runs)
                inside = later_runs
        return [*runs, inside | mask & MISSING]

    def segment(self, value: Value | None) -> int:
        """The mask of the segment that holds a value, as the rules see it."""
        if value is None:
            return MISSING
        if self.is_line:
            return _FIRST << bisect_left(self.cuts, position(value))
        return 1 << self._segment_of.get(value, self.n_segments - 1)

    def example(self, mask: int, near: Value | None = None) -> Value | None:
        """A plain value in one of these segments: the nearest to `near`, and missing only if nothing else will do."""
        inside = mask & self.expected
        if not inside:
            inside = mask & self.present
        if not inside:
            return None
        if near is not None and self.segment(near) & mask:
            return near
        if self.is_line:
            return self._example_on_line(inside, near)
        listed = self._categories_in(inside)
        if not listed:
            return self._unlisted_text()
        if near is not None and self.kind.ordered:
            return min(listed, key=lambda value: abs(position(value) - position(near)))
        return listed[0]

    def _example_on_line(self, inside: int, near: Value | None) -> Value:
        values = self.values(inside)
        assert isinstance(values, Ranges)
        start = self._typical_place() if near is None else position(near)
        places = [_plain_place(low, high, start, self.kind) for low, high in values.intervals()]
        if self.whole:
            neighbours = (whole for place in places for whole in (floor(place), floor(place) + 1))
            places = [whole for whole in neighbours if values.holds_at(whole)] or places
        return value_at(min(places, key=lambda place: abs(place - start)), self.kind)

    def _typical_place(self) -> float:
        """The middle threshold shows, with no data at hand, what size this fact's values have."""
        if not self.cuts:
            return _SOME_DAY if self.kind is Kind.DATE else 0.0
        cut = self.cuts[len(self.cuts) // 2]
        return min((cut, after(cut, self.kind)), key=lambda place: (math.isinf(place), len(repr(place))))

    def _unlisted_text(self) -> str:
        text = "other"
        count = 1
        while text in self._segment_of:
            count += 1
            text = f"other{count}"
        return text


def _cuts_of(sets: Iterable[ValueSet], kind: Kind) -> list[float]:
    cuts = {cut for values in sets if isinstance(values, Ranges) for cut in values.cuts}
    if kind is Kind.DATE:
        # A cut beyond the calendar would make a segment with no day in it.
        cuts = {cut for cut in cuts if date.min.toordinal() <= cut < date.max.toordinal()}
    return sorted(cuts)


def _categories_of(sets: Iterable[ValueSet]) -> list[Value]:
    return sorted({value for values in sets if isinstance(values, Categories) for value in values.listed})


def _plain_place(low: float | None, high: float | None, start: float, kind: Kind) -> float:
    """A value in `low < x <= high` that is close to `start` and has no more digits than it needs."""
    first = -math.inf if low is None else after(low, kind)
    last = math.inf if high is None else high
    nearest = min(max(start, first), last)
    if kind is Kind.DATE or _is_plain(nearest):
        return nearest
    # The end is open, so step inside by one unit of the last digit that the bound or `start` is written with.
    inwards = 1 if nearest == first else -1
    bound = math.nextafter(nearest, -inwards * math.inf)
    fewest_decimals = min(max(_n_decimals(bound), _n_decimals(start)), _MOST_COPIED_DECIMALS)
    for decimals in range(fewest_decimals, _MOST_DECIMALS + 1):
        step = inwards * 10.0**-decimals
        for candidate in (round(bound, decimals), round(bound + step, decimals)):
            if first <= candidate <= last:
                return candidate
    return nearest


def _is_plain(number: float) -> bool:
    is_next_to_zero = abs(number) == math.ulp(0.0)
    return len(repr(number)) < _TOO_LONG and not is_next_to_zero


def _n_decimals(number: float) -> int:
    _, _, decimals = repr(number).partition(".")
    return len(decimals.rstrip("0"))
