"""Charts of how risks rank and how true they are, and a confusion matrix that fits a page."""

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from tree2rules.audit.ranking import Ranking
from tree2rules.audit.scores import Classification

# Characters across a printed page, with those that pad a cell.
_WIDEST_LINE, _PADDING = 84, 3


class Chart(NamedTuple):
    """Both axes run from 0 to `reach`. The points are shares of that."""

    points: list[tuple[float, float]]
    reach: float = 1.0


def gains(ranking: Ranking) -> Chart:
    flagged = accumulate(band.share for band in ranking.bands)
    return Chart([(0.0, 0.0), *zip(flagged, (band.recall for band in ranking.bands), strict=True)])


def calibration(ranking: Ranking) -> Chart:
    highest = max(max(band.risk, band.positive_rate) for band in ranking.bands)
    reach = max(math.ceil(highest * 25), 1) / 25
    return Chart([(band.risk / reach, band.positive_rate / reach) for band in ranking.bands], reach)


def confusion_parts(overall: Classification) -> Iterator[range]:
    """The matrix's columns, counted from the first class, in runs that each fit beside the names of the rows."""
    names, *widths = (max(map(len, column)) + _PADDING for column in zip(*overall.confusion_table().rows, strict=True))
    start, used = 0, names
    for at, width in enumerate(widths):
        if at > start and used + width > _WIDEST_LINE:
            yield range(start, at)
            start, used = at, names
        used += width
    yield range(start, len(widths))
