"""How one decision's rules stand on the new rows, and what a row would gain by joining or leaving each rule.

A set of rows is an integer with a bit for each, so that most conditions are ruled out in a few microseconds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, lru_cache, reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.expressions import Formula
from tree2rules.model.rules import Box, Condition, Decision
from tree2rules.model.values import Value, position, value_at
from tree2rules.refresh.losses import Loss
from tree2rules.tables.arrays import Mask
from tree2rules.tables.columns import Column

_CACHED_GAINS = 64
_MOST_STEPS_OF_POINTS = 24


def row_set(rows: Mask) -> int:
    return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")


class Gains(NamedTuple):
    """What a change would gain on each row, and the set of the rows that it helps."""

    amounts: Floats
    helped: int


class Standing(ABC):
    """`numbers` stand for each row's value of the fact. A rule goes by its place in the decision."""

    numbers: Floats
    loss: Loss

    def __init__(
        self,
        decision: Decision,
        n_rows: int,
        column: Callable[[str], Column],
        passes: Callable[[Condition], Mask],
        locked: Collection[int],
    ) -> None:
        self.decision = decision
        self.n_rows = n_rows
        self.column = column
        self.locked = locked
        self.everyone = (1 << n_rows) - 1
        self.passing = cache(lambda condition: row_set(passes(condition)))
        self.matches = [reduce(or_, map(self.in_box, outcome.rule.boxes), 0) for outcome in decision.outcomes]
        self.taking = lru_cache(_CACHED_GAINS)(self._taking)

    def in_box(self, box: Box) -> int:
        return reduce(and_, map(self.passing, box), self.everyone)

    def mask(self, rows: int) -> Mask:
        packed = np.frombuffer(rows.to_bytes(self.n_rows // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.n_rows, bitorder="little").view(np.bool_)

    def indexes(self, rows: int) -> Ints:
        return self.mask(rows).nonzero()[0]

    @cached_property
    def losses(self) -> Floats:
        return self.loss.of(self.numbers)

    def credited(self, gains: Floats) -> Floats:
        """Without the gains that would come from overriding a locked rule."""
        return gains

    def _gains(self, numbers: Floats) -> Gains:
        amounts = self.credited(self.losses - self.loss.of(numbers))
        return Gains(amounts, row_set(amounts > 0))

    @abstractmethod
    def settle(self, loss: Loss) -> None:
        """Work out the `numbers`. Nothing that follows can be asked before."""

    @abstractmethod
    def _taking(self, number: float) -> Gains:
        """If a rule with this conclusion took each row."""

    @abstractmethod
    def editable(self) -> list[int]: ...

    @abstractmethod
    def joining(self, rule: int) -> tuple[int, Gains]:
        """The rows that would count for the rule if they matched it, and their gains."""

    @abstractmethod
    def leaving(self, rule: int) -> tuple[int, Gains]:
        """The rows that count for the rule, and their gains if they did not match it."""

    @abstractmethod
    def gains_with(self, matches: Mapping[int, int]) -> Floats:
        """If these rules matched other rows, all at once."""

    @abstractmethod
    def other_conclusions(self, rule: int, rows: Ints) -> list[tuple[Value, Gains]]:
        """Those worth trying for a rule that has these rows."""

    @abstractmethod
    def new_conclusions(self, rows: Ints | None) -> Sequence[float]:
        """Those worth trying for a new rule, on these rows or on any."""

    @abstractmethod
    def value(self, number: float) -> Value:
        """A conclusion, as it is written."""


class ListStanding(Standing):
    """The first rule that matches a row owns it."""

    def settle(self, loss: Loss) -> None:
        self.loss = loss
        n_rules = len(self.matches)
        # The last number is for the rows that no rule decides.
        self._by_rule = np.array([*map(loss.number, self.decision.constants), np.nan])
        self.owners = np.full(self.n_rows, n_rules)
        self._seconds = np.full(self.n_rows, n_rules)
        self._reaching = []
        unowned, matched_once = self.everyone, 0
        for rule, match in enumerate(self.matches):
            self._reaching.append(unowned)
            if second := match & matched_once:
                self._seconds[self.mask(second)] = rule
            if owned := match & unowned:
                self.owners[self.mask(owned)] = rule
            matched_once = matched_once & ~second | owned
            unowned ^= owned
        self.numbers = self._by_rule[self.owners]

    @cached_property
    def _is_locked(self) -> Mask:
        return np.isin(self.owners, list(self.locked))

    def credited(self, gains: Floats) -> Floats:
        return np.where(self._is_locked, np.minimum(gains, 0.0), gains) if self.locked else gains

    def _taking(self, number: float) -> Gains:
        return self._gains(np.full(self.n_rows, number))

    @cached_property
    def _falling_through(self) -> Gains:
        return self._gains(self._by_rule[self._seconds])

    def editable(self) -> list[int]:
        return [rule for rule in range(len(self.matches)) if rule not in self.locked]

    def joining(self, rule: int) -> tuple[int, Gains]:
        return self._reaching[rule] & ~self.matches[rule], self.taking(self._by_rule[rule])

    def leaving(self, rule: int) -> tuple[int, Gains]:
        return self._reaching[rule] & self.matches[rule], self._falling_through

    def gains_with(self, matches: Mapping[int, int]) -> Floats:
        pending = reduce(or_, ((match ^ self.matches[rule]) & self._reaching[rule] for rule, match in matches.items()))
        numbers = np.where(self.mask(pending), np.nan, self.numbers)
        taken: dict[float, int] = {}
        for rule in range(min(matches), len(self.matches)):
            if owned := pending & matches.get(rule, self.matches[rule]):
                taken[self._by_rule[rule]] = taken.get(self._by_rule[rule], 0) | owned
                pending ^= owned
        for number, rows in taken.items():
            numbers[self.mask(rows)] = number
        return self._gains(numbers).amounts

    def other_conclusions(self, rule: int, rows: Ints) -> list[tuple[Value, Gains]]:
        others = (number for number in self.loss.best_for(rows) if number != self._by_rule[rule])
        return [(self.value(number), self.taking(number)) for number in others]

    def new_conclusions(self, rows: Ints | None) -> Sequence[float]:
        return self.loss.to_try() if rows is None else self.loss.best_for(rows)

    def value(self, number: float) -> Value:
        return self.loss.value(number)


class SumStanding(Standing):
    """Every rule that matches a row adds its points. Those of a rule that computes them are left alone."""

    def settle(self, loss: Loss) -> None:
        self.loss = loss
        self.numbers = self.column(self.decision.fact).values
        values = enumerate(outcome.value for outcome in self.decision.outcomes)
        self.points = {rule: position(value) for rule, value in values if not isinstance(value, Formula)}

    @cached_property
    def _scale(self) -> list[float]:
        """Points in the style of the others: multiples of their unit, and below 0 only if some of them are."""
        fractions = [Fraction(repr(points)) for points in self.points.values()]
        unit = Fraction(math.gcd(*(f.numerator for f in fractions)) or 1, math.lcm(*(f.denominator for f in fractions)))
        most = max(2 * max(abs(found) for found in fractions) / unit, Fraction(4))
        multiples = np.unique(np.rint(np.geomspace(1, float(most), _MOST_STEPS_OF_POINTS))).tolist()
        sizes = [float(unit * int(multiple)) for multiple in multiples]
        signs = sorted({math.copysign(1, points) for points in self.points.values()}, reverse=True)
        return [sign * size for sign in signs for size in sizes]

    def _taking(self, number: float) -> Gains:
        return self._gains(self.numbers + number)

    def editable(self) -> list[int]:
        return [rule for rule in self.points if rule not in self.locked]

    def joining(self, rule: int) -> tuple[int, Gains]:
        return self.everyone ^ self.matches[rule], self.taking(self.points[rule])

    def leaving(self, rule: int) -> tuple[int, Gains]:
        return self.matches[rule], self.taking(-self.points[rule])

    def gains_with(self, matches: Mapping[int, int]) -> Floats:
        numbers = self.numbers.copy()
        for rule, match in matches.items():
            numbers += self.points[rule] * (self.mask(match).astype(float) - self.mask(self.matches[rule]))
        return self._gains(numbers).amounts

    def other_conclusions(self, rule: int, rows: Ints) -> list[tuple[Value, Gains]]:
        own = self.points[rule]

        def gain(points: float) -> float:
            return float(self.taking(points - own).amounts[rows].sum())

        # The gain has one peak, so it is enough to climb toward it from either side.
        best = own
        for line in ([p for p in sorted(self._scale) if p > own], [p for p in sorted(self._scale)[::-1] if p < own]):
            for points in line:
                if gain(points) < gain(best):
                    break
                best = points if gain(points) > gain(best) else best
        return [] if best == own else [(self.value(best), self.taking(best - own))]

    def new_conclusions(self, rows: Ints | None) -> Sequence[float]:
        if rows is not None:
            return self._scale
        extremes = (max(self.points.values()), min(self.points.values()))
        return list(dict.fromkeys(points for points in extremes if points))

    def value(self, number: float) -> Value:
        return value_at(number, self.decision.kind)
