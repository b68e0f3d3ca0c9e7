"""The options that set how long the rules are."""

from itertools import pairwise

import pytest

import tree2rules as t2r
from tests.support.drift import noisy_list

TABLE = noisy_list(3_000, seed=1)


@pytest.mark.parametrize("simplify", ["none", "exact", "compact"])
def test_limits_bound_every_form(simplify):
    tree = t2r.grow(TABLE, algorithm="cart", prune="none", max_depth=7)
    for most in (1, 4, 12):
        rules = tree.to_rules(simplify, max_conditions=most)
        assert rules.n_conditions <= most and dict(rules.model.meta)["max_conditions"] == most
        assert sum(outcome.rows_seen for outcome in rules.model.decision().outcomes) == len(TABLE)
        assert len(tree.to_rules(simplify, max_rules=most)) <= most
    assert rules.evaluate(TABLE).overall.accuracy > 0.82


def test_the_price_moves_the_size_by_steps_on_a_noisy_table():
    sizes = [t2r.learn(TABLE, price=price).n_conditions for price in (32, 1, 0.6, 0.4)]
    assert sizes == sorted(sizes) and all(larger <= 4 * max(smaller, 2) for smaller, larger in pairwise(sizes))


def test_the_frontier_has_the_lists_that_its_flags_give():
    first, second = range(600), range(600, 900)
    points = t2r.frontier(TABLE, cv=[(first, second)]).set_index("flags")
    for price in (4, 0.5):
        rules = t2r.learn(TABLE.iloc[first], price=price)
        assert points.conditions[f"--simplify compact --price {price}"] == rules.n_conditions
