"""The table from scores to risks: few bands, whose risks fall with the score and are never 0 or 1."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tree2rules.learners.ranking import Levels
from tree2rules.learners.risk.logistic import fitted, logit, sigmoid

# A band's own rows count for as much as the curve through all bands once they hold so much variance.
_VARIANCE_OF_THE_CURVE = 40.0
_RIDGE = 0.5
# Neighbours are joined if that costs less than this share of the log likelihood that the score gains.
_NEGLIGIBLE_GAIN = 0.0002
_LEAST_RISK = 1e-7


class Band(NamedTuple):
    """The scores from `lowest` up to the band before."""

    lowest: float
    weight: float
    risk: float

    def joined(self, lower: Band) -> Band:
        weight = self.weight + lower.weight
        return Band(lower.lowest, weight, (self.weight * self.risk + lower.weight * lower.risk) / weight)


def calibrated(levels: Levels, min_share: float, max_flagged: float | None) -> list[Band]:
    """From the highest score down, with at least `min_share` of the weight in each.

    If it can be helped, no band is joined across the lowest score that `max_flagged` has room for.
    """
    bands = pooled(map(Band, levels.scores.tolist(), levels.totals.tolist(), _smoothed_risks(levels), strict=True))
    least_weight = min_share * levels.totals.sum()
    fitting = levels.scores[levels.flagged <= (max_flagged or 0.0)]

    def is_too_small(high: Band, low: Band, _: int) -> bool:
        return min(high.weight, low.weight) < float(least_weight)

    bands = _joined(bands, lambda high, low, n: high.lowest not in fitting[-1:] and is_too_small(high, low, n))
    return _joined(bands, is_too_small)


def pooled(bands: Iterable[Band]) -> list[Band]:
    """With falling risks. This is isotonic regression, by pooling adjacent violators."""
    falling: list[Band] = []
    for band in bands:
        while falling and falling[-1].risk <= band.risk:
            band = falling.pop().joined(band)
        falling.append(band)
    return falling


def shortened(bands: list[Band], most: int, cut: float) -> list[Band]:
    """Join neighbours that differ little, and more to get down to `most`, but none across the score `cut`."""
    weight = sum(band.weight for band in bands)
    overall = Band(0.0, weight, sum(band.weight * band.risk for band in bands) / weight)
    negligible = _NEGLIGIBLE_GAIN * (_entropy(overall) - sum(map(_entropy, bands)))

    def may_join(high: Band, low: Band, n_bands: int) -> bool:
        return high.lowest != cut and (n_bands > most or _cost_of_joining(high, low) <= negligible)

    return _joined(bands, may_join)


def _joined(bands: list[Band], may_join: Callable[[Band, Band, int], bool]) -> list[Band]:
    """The cheapest pair first, for as long as any may be joined."""
    bands = list(bands)
    while pairs := [
        (_cost_of_joining(*pair), at) for at, pair in enumerate(pairwise(bands)) if may_join(*pair, len(bands))
    ]:
        _, at = min(pairs)
        bands[at : at + 2] = [bands[at].joined(bands[at + 1])]
    return bands


def _cost_of_joining(high: Band, low: Band) -> float:
    return _entropy(high.joined(low)) - _entropy(high) - _entropy(low)


def _entropy(band: Band) -> float:
    return -band.weight * (band.risk * math.log(band.risk) + (1 - band.risk) * math.log1p(-band.risk))


def _smoothed_risks(levels: Levels) -> list[float]:
    """Each score's own rate, drawn toward a logistic curve through all of them."""
    totals = levels.totals
    deviations = levels.scores - np.average(levels.scores, weights=totals)
    spread = math.sqrt(np.average(deviations**2, weights=totals)) or 1.0
    design = np.array([np.ones(len(totals)), deviations / spread])
    start = np.array([logit(levels.positives.sum() / totals.sum()), 0.0])
    curve = sigmoid(fitted(design, levels.positives / totals, totals, start, _RIDGE) @ design)
    curve = np.clip(curve, _LEAST_RISK, 1 - _LEAST_RISK)
    # Near 0 and 1 a line in the log odds claims more than the rows can bear out.
    doubt = 0.5 / (totals.sum() + 1)
    curve = doubt + curve * (1 - 2 * doubt)
    rows_of_the_curve = _VARIANCE_OF_THE_CURVE / (curve * (1 - curve))
    return list((levels.positives + rows_of_the_curve * curve) / (totals + rows_of_the_curve))


def plain_risks(bands: Sequence[Band]) -> list[float]:
    """With two significant digits of the risk or of its complement, or as many more as keep the bands apart."""
    attempts = ([rounded_risk(band.risk, digits) for band in bands] for digits in range(2, 18))
    falling = (risks for risks in attempts if all(high > low for high, low in pairwise(risks)))
    return next(falling, [float(band.risk) for band in bands])


def rounded_risk(risk: float, digits: int) -> float:
    return round(float(risk), digits - 1 - math.floor(math.log10(min(risk, 1 - risk))))
