from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_it_recovers_the_rules_behind_noisy_data():
    rules, later = t2r.learn(EXAMPLES / "credit.csv", simplify="compact"), EXAMPLES / "credit_next_month.csv"
    exact = t2r.learn(EXAMPLES / "credit.csv")
    assert rules.n_conditions <= min(12, exact.n_conditions)
    assert rules.evaluate(later).overall.accuracy >= exact.evaluate(later).overall.accuracy - 0.005
    assert "purpose" not in rules.inputs


def test_it_finds_a_clean_concept_exactly():
    table = pd.DataFrame(product("pqr", repeat=6), columns=list("abcdef"))
    table["y"] = ((table.a == "p") & (table.b == "q")) | ((table.c != "r") & (table.d == "p") & (table.e == "p"))
    rules = t2r.learn(table, simplify="compact")
    assert (rules.n_conditions, rules.predict(table).tolist()) == (5, table.y.tolist())


@pytest.mark.parametrize("name", ["credit", "rent"])
@pytest.mark.parametrize("most", [1, 2, 4])
def test_max_rules_counts_otherwise(name, most):
    rules = t2r.learn(EXAMPLES / f"{name}.csv", max_rules=most)
    assert len(rules) == most
    assert rules.model.rules[-1].is_fallback


def test_depth_and_leaf_limits_hold_for_each_rule():
    rules = t2r.learn(EXAMPLES / "rent.csv", simplify="compact", max_depth=2, min_leaf=25)
    assert max(rule.size(rules.model.kinds) for rule in rules.model.rules) == 2
    assert min(outcome.rows_seen for outcome in rules.model.decision().outcomes[:-1]) >= 25


def test_a_higher_price_gives_a_shorter_list():
    cheap, dear = (t2r.learn(EXAMPLES / "rent.csv", price=price) for price in (0.5, 4))
    assert dear.n_conditions < cheap.n_conditions
    assert 0.7 < dear.evaluate(EXAMPLES / "rent.csv").overall.r2 < cheap.evaluate(EXAMPLES / "rent.csv").overall.r2


@pytest.mark.parametrize("seed", range(16))
def test_any_table_gives_an_ordinary_rule_set(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([2, 5, 40, 200]))
    table = pd.DataFrame({
        "x": rng.choice([-np.inf, 0.1, 0.2, 5, np.nan], rows),
        "c": rng.choice(["p", "q", "r", None], rows),
        "n": rng.integers(0, 4, rows),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, rows), "D"),
        "same": 1.5,
    })  # fmt: skip
    signal = table.x.isna() * 2 + (table.c == "p") + (table.day.dt.month > 1) * (table.n == 2)
    table["y"] = signal + rng.normal(size=rows) / 4 if seed % 3 == 0 else signal % (2 + seed % 2 * 2)
    options = {"simplify": "compact", "categorical": ["n"], "strict": seed == 4}
    rules = t2r.learn(table, **options)
    decided = rules.run(table).y_rule.value_counts().to_dict()
    assert decided == {outcome.name: outcome.rows_seen for outcome in rules.model.decision().outcomes}
    assert rules.check().ok
    assert t2r.parse(str(rules)) == rules
    if seed % 3:
        assert rules.predict_proba(table).sum(axis=1).tolist() == pytest.approx([1] * rows)
    t2r.set_threads(1)
    try:
        assert str(t2r.learn(table, **options)) == str(rules)
    finally:
        t2r.set_threads(None)


def test_the_frontier_runs_from_short_to_long():
    points = t2r.frontier(EXAMPLES / "rent.csv", cv=2)
    assert points.conditions.is_monotonic_increasing
    assert points.score.iloc[0] < points.score.max() > 0.85
