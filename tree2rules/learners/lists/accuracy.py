"""The objective of a compact list: the fewest errors, plus a price for each condition.

The price is the noise in the list's errors, per condition. A list that cannot get its errors down is fitting noise,
so each further condition must explain more; on clean data, conditions stay cheap.
"""

import math
from dataclasses import dataclass

from tree2rules.learners.lists.schedule import size_of
from tree2rules.learners.lists.state import SearchList, SearchRows
from tree2rules.learners.tree.kernels.entries import Floats

# The usual price of a condition, in standard deviations of the noise per condition.
_PRICE = 1.2
# In the first phases most errors are not noise, only not yet learned.
_EARLY_NOISE_SHARES = (0.05, 0.5)
# Conditions that are counted in advance, which keeps the price finite while the list is still empty.
_HEAD_START = 4.0
# These keep the price above zero where the list makes no errors.
_EXTRA_CLASS_ERRORS = 1.0
_LEAST_CLASS_VARIANCE = 0.09
_ROWS_TO_EXCEED = 2.0
_LEAST_REGRESSION_NOISE_PER_ROW = 1e-6


@dataclass(frozen=True)
class Accuracy:
    """The first rows, which have a `heaviness`, are real."""

    heaviness: Floats
    """The weight of the row's class. A row that it makes heavy is still one observation, and so all the more noise."""
    is_falling = False

    def price(self, rows: SearchRows, rules: SearchList, phase: int) -> float:
        # Synthetic rows add to every gain, but only part of what they add is new evidence.
        price_per_noise = _PRICE * math.sqrt(rows.weights.sum() / rows.weights[: len(self.heaviness)].sum())
        return price_per_noise * _noise_per_condition(rows, rules, self.heaviness, phase)


@dataclass(frozen=True)
class FixedPrice:
    """Were a lower price to follow the noise too, each condition that it bought would lower it further."""

    amount: float
    is_falling = False

    def price(self, rows: SearchRows, rules: SearchList, phase: int) -> float:
        return self.amount


def _noise_per_condition(rows: SearchRows, rules: SearchList, heaviness: Floats, phase: int) -> float:
    """The square root of each condition's part in the variance of the total loss on the real rows."""
    n_real = len(heaviness)
    misses = rows.y[:n_real] - rules.values[rules.owners[:n_real]]
    squared_losses = misses != 0 if rows.n_classes else misses**4
    variance = float((squared_losses * rows.weights[:n_real] * heaviness).sum())
    if phase < len(_EARLY_NOISE_SHARES):
        variance *= _EARLY_NOISE_SHARES[phase]
    if rows.n_classes:
        heaviest = heaviness.max()
        variance += _EXTRA_CLASS_ERRORS * heaviest**2
        # A condition must do more than to single out a row or two of a heavy class.
        least_variance = max(_LEAST_CLASS_VARIANCE, (_ROWS_TO_EXCEED * (heaviest - 1)) ** 2)
    else:
        least_variance = (_LEAST_REGRESSION_NOISE_PER_ROW * n_real) ** 2
    return math.sqrt(max(variance / (size_of(rules) + _HEAD_START), least_variance))
