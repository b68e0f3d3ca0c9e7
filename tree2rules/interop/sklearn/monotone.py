"""A step that keeps the order of a column's numbers, undone by searching the doubles through its own arithmetic.

Solving its formula for x would round differently, and misplace the values next to a threshold.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.interop.sklearn.cells import Mark, lies_in
from tree2rules.model.values import Kind, Ranges, compared, one_of

Floats = NDArray[np.float64]
Ranks = NDArray[np.uint64]
"""Places among all the doubles in rising order, so that neighbours differ by 1."""

_SIGN_BIT = np.uint64(1 << 63)
# A call to scikit-learn costs as much as thousands of values in it, so each round cuts an interval into many parts.
_PARTS = 16
_NEIGHBOURS_TO_CHECK = 512
_LIMITS_PER_BATCH = 500


@dataclass(frozen=True)
class Monotone:
    """`function` takes finite numbers of `dtype`, and either never falls or never rises."""

    function: Callable[[NDArray[Any]], NDArray[Any]]
    dtype: np.dtype[Any]
    nan_becomes: Mark = Mark.NAN
    nan_below: float = -math.inf
    """Smaller numbers become NaN, as they do under a logarithm."""
    keeps_zero: bool = False
    """A sparse matrix does not store its zeros, so the function never sees them."""
    is_approximate: bool = False
    """Logarithms and the like are not rounded correctly, so their last bits may step back and forth."""
    _results: dict[float, float] = field(default_factory=dict, compare=False)

    def __call__(self, cell: Any) -> Any:
        if cell is Mark.NAN or cell is None:
            return self.nan_becomes
        if cell is Mark.OTHER:
            return cell
        if not isinstance(cell, int | float):
            return Mark.REFUSED
        if cell < self.nan_below:
            return Mark.NAN
        if cell == 0 and self.keeps_zero:
            return 0.0
        if cell not in self._results:
            self._results[cell] = self._apply(np.array([cell], np.float64)).item()
        return self._results[cell]

    def preimages(self, sets: Sequence[Ranges]) -> list[Ranges]:
        limits = sorted({cut for values in sets for cut in values.cuts})
        at_most: dict[float, Ranges] = {}
        for start in range(0, len(limits), _LIMITS_PER_BATCH):
            batch = limits[start : start + _LIMITS_PER_BATCH]
            at_most.update(zip(batch, self._at_most(np.array(batch)), strict=True))
        return [self._preimage(values, at_most) for values in sets]

    def _preimage(self, values: Ranges, at_most: dict[float, Ranges]) -> Ranges:
        found = Ranges((), values.first)
        for cut in values.cuts:
            found = (found & at_most[cut]) | (~found & ~at_most[cut])
        if self.nan_below > -math.inf:
            undefined = compared("<", self.nan_below, Kind.NUMBER)
            found = found | undefined if values.missing else found & ~undefined
        if self.keeps_zero:
            zero = one_of((0,), Kind.NUMBER)
            found = found | zero if 0 in values else found & ~zero
        return found.with_missing(lies_in(self.nan_becomes, values))

    def _apply(self, numbers: Floats) -> Floats:
        largest = float(np.finfo(self.dtype).max)
        with np.errstate(all="ignore"):
            accepted = numbers.clip(max(self.nan_below, -largest), largest).astype(self.dtype)
            return self.function(accepted.ravel()).astype(np.float64).reshape(numbers.shape)

    def _at_most(self, limits: Floats) -> list[Ranges]:
        """For each limit, the numbers whose result does not exceed it."""
        probes = np.tile(_ENDS, (len(limits), 1))
        if self.is_approximate:
            probes = _around(self._last_before_flip(probes[:, 0], probes[:, 1], limits), self.dtype)
        sides = self._sides(probes, limits)
        rows, places = np.nonzero(sides[:, :-1] != sides[:, 1:])
        flips = _doubles(self._last_before_flip(probes[rows, places], probes[rows, places + 1], limits[rows]))
        return [Ranges(tuple(flips[rows == row].tolist()), bool(sides[row, 0])) for row in range(len(limits))]

    def _sides(self, probes: Ranks, limits: Floats) -> NDArray[np.bool_]:
        return self._apply(_doubles(probes)) <= limits[:, None]

    def _last_before_flip(self, low: Ranks, high: Ranks, limits: Floats) -> Ranks:
        """Narrows each interval until its ends, which lie on different sides of its limit, are neighbours."""
        rows = np.arange(len(limits))
        while (high - low > 1).any():
            stride = np.maximum((high - low) // _PARTS, 1)
            inner = low[:, None] + stride[:, None] * np.arange(_PARTS, dtype=np.uint64)
            probes = np.column_stack([np.minimum(inner, high[:, None]), high])
            sides = self._sides(probes, limits)
            place = (sides[:, :-1] != sides[:, 1:]).argmax(axis=1)
            low, high = probes[rows, place], probes[rows, place + 1]
        return low


def _ranks(doubles: Floats) -> Ranks:
    bits = doubles.view(np.uint64)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def _doubles(ranks: Ranks) -> Floats:
    # Adding zero turns -0.0 into 0.0.
    return np.where(ranks & _SIGN_BIT, ranks ^ _SIGN_BIT, ~ranks).view(np.float64) + 0.0


def _around(centres: Ranks, dtype: np.dtype[Any]) -> Ranks:
    """A rising row for each centre: its nearest numbers of the type, and ever sparser ones out to both ends."""
    doubles_per_number = 2 ** (np.finfo(np.float64).nmant - np.finfo(dtype).nmant)
    near = {count * doubles_per_number for count in range(_NEIGHBOURS_TO_CHECK)}
    far = {count << shift for shift in range(0, 60, 3) for count in range(32)}
    distances = np.array([*sorted(near | far), 2**64 - 1], np.uint64)
    centre = centres[:, None]
    below = centre - np.minimum(distances[::-1], centre - _ENDS[0])
    above = centre + np.minimum(distances, _ENDS[1] - centre)
    return np.hstack([below, above])


_ENDS = _ranks(np.array([-sys.float_info.max, sys.float_info.max]))
