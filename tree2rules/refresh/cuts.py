"""Moving one threshold to where the rows want it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.learners.tree.thresholds import readable
from tree2rules.model.spelling import bounds_as_written
from tree2rules.model.values import Kind, Ranges, before
from tree2rules.refresh.losses import Loss
from tree2rules.tables.coding import is_whole


class Cut(NamedTuple):
    """A threshold, between its neighbours in a set of values."""

    low: float
    place: float
    high: float

    @classmethod
    def all_of(cls, values: Ranges) -> Iterator[Cut]:
        ends = (-math.inf, *values.cuts, math.inf)
        return (cls(*ends[at : at + 3]) for at in range(len(values.cuts)))


class Move(NamedTuple):
    place: float
    evidence: float
    gain: float


def moved(values: Ranges, old: float, new: float) -> Ranges:
    return Ranges(tuple(new if cut == old else cut for cut in values.cuts), values.first, values.missing)


def best_moves(cut: Cut, numbers: Floats, gains: Floats, kind: Kind, loss: Loss) -> Iterator[Move]:
    """The best move up, and the best down. A row with one of the `numbers` gains if the threshold passes it."""
    above = (cut.place < numbers) & (numbers <= cut.high)
    below = (cut.low < numbers) & (numbers <= cut.place)
    for side, outwards in ((above, 1.0), (below, -1.0)):
        order = np.argsort(outwards * numbers[side])
        passed, own_gains = numbers[side][order], gains[side][order]
        stops = np.flatnonzero(passed[1:] != passed[:-1])
        if len(stops):
            stop = stops[own_gains.cumsum()[stops].argmax()]
            won = own_gains[: stop + 1]
            if won.sum() > 0:
                low, high = sorted(passed[stop : stop + 2].tolist())
                place = _place(low, high, cut.place, is_whole(passed), kind)
                yield Move(place, loss.evidence_of(won), float(won.sum()))


def _place(low: float, high: float, old: float, whole: bool, kind: Kind) -> float:
    """A short threshold between two values, which keeps the old one's sign: `>= 18` becomes `>= 21`, not `> 20`."""
    ((sign, _),) = bounds_as_written(old, None, kind)
    if sign == ">":
        return readable(low, high, whole)
    return before(0.0 - readable(-high, -low, whole), kind)
