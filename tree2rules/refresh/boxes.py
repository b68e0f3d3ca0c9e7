"""The search for a box of rows on which a change gains, such as a new segment that needs its own rule."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.model.rules import Box, Condition
from tree2rules.model.values import Ranges
from tree2rules.refresh.cuts import Cut, best_moves, moved
from tree2rules.refresh.losses import Loss
from tree2rules.refresh.scanner import Found, Scan, Scanner
from tree2rules.tables.arrays import Mask
from tree2rules.tables.coding import rows_of
from tree2rules.tables.columns import Column
from tree2rules.tables.membership import rows_in

_MOST_CONDITIONS = 4
_FIRST_CONDITIONS_TRIED = 2
_ROUNDS_OF_TUNING = 3
# A box that falls further short of its price than this is not worth tuning.
_HOPEFUL_SHARE = 0.6
_LEAST_PRICE = 6.0


class Segment(NamedTuple):
    tests: tuple[Found, ...]
    evidence: float

    @property
    def box(self) -> Box:
        return tuple(test.condition for test in self.tests)

    @property
    def price(self) -> float:
        return sum(test.price for test in self.tests)

    @property
    def merit(self) -> float:
        return self.evidence - self.price


def _merit(segment: Segment) -> float:
    return segment.merit


class BoxSearch:
    """`gains` has one number for each of the `rows`."""

    def __init__(self, scanner: Scanner, loss: Loss, rows: Ints, gains: Floats) -> None:
        self._scanner = scanner
        self._loss = loss
        self._rows, self._gains = rows[gains != 0], gains[gains != 0]
        self._typical_size = self._gains @ self._gains / (np.abs(self._gains).sum() or 1.0)
        self._passing = cache(self._passing_rows)

    def _values(self, fact: str) -> Column:
        return rows_of(self._scanner.columns[fact], self._rows)

    def _passing_rows(self, condition: Condition) -> Mask:
        return rows_in(self._values(condition.fact), condition.values)

    def _inside(self, tests: tuple[Found, ...]) -> Mask:
        inside = np.ones(len(self._rows), np.bool_)
        for test in tests:
            inside &= self._passing(test.condition)
        return inside

    def segment(self, tests: tuple[Found, ...]) -> Segment:
        return Segment(tests, self._loss.evidence_of(self._gains[self._inside(tests)]))

    def _is_hopeless(self, inside: Mask, price: float) -> bool:
        """Whether even all the rows that gain, and no others, would not pay."""
        return self._loss.evidence_of(self._gains[inside & (self._gains > 0)]) < price + _LEAST_PRICE

    def _scan(self, inside: Mask) -> Scan:
        return self._scanner.scan(self._rows[inside], self._gains[inside])

    def _finished(self, tests: tuple[Found, ...], scan: Scan) -> Segment:
        """With the best last condition."""

        def merit(helped: Any, hurt: Any, price: Any) -> Any:
            evidence = self._loss.evidence(helped, hurt, (helped + hurt) * self._typical_size)
            return np.where(evidence > 0, evidence - price, -np.inf)

        return self.segment((*tests, *scan.best(merit)))

    def one_condition(self) -> Segment | None:
        everyone = self._inside(())
        if self._is_hopeless(everyone, 0.0):
            return None
        best = self._finished((), self._scan(everyone))
        return self._sharpened(best, 0) if best.evidence > _HOPEFUL_SHARE * best.price else None

    def best(self) -> Segment | None:
        hopeful = [segment for segment in self._grown(()) if segment.evidence > _HOPEFUL_SHARE * segment.price]
        return self.tuned(max(hopeful, key=_merit)) if hopeful else None

    def _grown(self, tests: tuple[Found, ...]) -> Iterator[Segment]:
        """At first every box loses more than it gains, so conditions are added by FOIL's gain (Quinlan 1990)."""
        inside = self._inside(tests)
        if self._is_hopeless(inside, sum(test.price for test in tests)):
            return
        scan = self._scan(inside)
        yield self._finished(tests, scan)
        if len(tests) + 1 == _MOST_CONDITIONS:
            return
        gains = self._gains[inside]
        share_before = gains[gains > 0].sum() / np.abs(gains).sum()

        def foil_gain(helped: Any, hurt: Any, price: Any) -> Any:
            share = np.divide(helped, helped + hurt, out=np.full(helped.shape, share_before), where=helped > 0)
            return helped / self._typical_size * np.log(share / share_before) - price / 2

        for test in scan.best(foil_gain, 1 if tests else _FIRST_CONDITIONS_TRIED):
            if test.merit > 0:
                yield from self._grown((*tests, test))

    def tuned(self, segment: Segment) -> Segment:
        """Each condition in turn is dropped, or replaced by the best one beside the others."""
        for _ in range(_ROUNDS_OF_TUNING):
            before = segment
            for test in before.tests:
                others = tuple(other for other in segment.tests if other is not test)
                replaced = self._finished(others, self._scan(self._inside(others)))
                rivals = [segment, self._sharpened(replaced, len(others)), *([self.segment(others)] if others else [])]
                segment = max(rivals, key=_merit)
            if len(segment.tests) < _MOST_CONDITIONS:
                segment = max(
                    segment, self._finished(segment.tests, self._scan(self._inside(segment.tests))), key=_merit
                )
            if segment.merit <= before.merit:
                break
        for at in range(len(segment.tests)):
            segment = self._sharpened(segment, at)
        return segment

    def _sharpened(self, segment: Segment, at: int) -> Segment:
        """With one threshold moved from the edge of a bin to the very best place."""
        test = segment.tests[at]
        values, column = test.condition.values, self._values(test.condition.fact)
        if column.categories is not None or not isinstance(values, Ranges) or len(values.cuts) != 1:
            return segment
        inside = self._inside(segment.tests[:at] + segment.tests[at + 1 :])
        gains = np.where(self._passing(test.condition), -self._gains, self._gains)[inside]
        (cut,) = Cut.all_of(values)
        moves = list(best_moves(cut, column.values[inside], gains, column.kind, self._loss))
        if not moves:
            return segment
        best = max(moves, key=lambda move: move.gain)
        sharper = test._replace(condition=Condition(column.name, moved(values, cut.place, best.place)))
        return self.segment((*segment.tests[:at], sharper, *segment.tests[at + 1 :]))
