"""What sets ID3, C4.5 and CART apart. The grower is the same for all three."""

from typing import NamedTuple

from tree2rules.learners.options import GrowOptions


class Policy(NamedTuple):
    entropy: bool
    """Impurity is entropy. Otherwise it is Gini, or squared error for regression."""
    multiway: bool
    """A category column gets one branch per value. Otherwise it is split into two subsets."""
    c45: bool
    """Gain ratio picks the column, thresholds pay for their choice, and a row with a gap is shared out."""
    min_leaf: float
    min_gain: float = 0.0
    best_only: bool = True
    """Only the best column's split is wanted, so the search may pass over those that cannot win."""


POLICIES = {
    "id3": Policy(entropy=True, multiway=True, c45=False, min_leaf=1.0),
    "c45": Policy(entropy=True, multiway=True, c45=True, min_leaf=2.0),
    "cart": Policy(entropy=False, multiway=False, c45=False, min_leaf=1.0),
}
DEFAULT_PRUNING = {"id3": "none", "c45": "pessimistic", "cart": "ccp"}


def policy_for(algorithm: str, options: GrowOptions) -> Policy:
    policy = POLICIES[algorithm]
    return policy._replace(min_leaf=float(options.min_leaf or policy.min_leaf), min_gain=float(options.min_gain))
