import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r
from tree2rules.learners.folds import fold_of, is_held_out
from tree2rules.learners.tree import open_nodes
from tree2rules.learners.tree.thresholds import readable

EXAMPLES = Path(__file__).parents[2] / "examples"
ALGORITHMS = ("id3", "c45", "cart")


@pytest.fixture(scope="module")
def credit():
    return pd.read_csv(EXAMPLES / "credit.csv").drop(columns="applicant_id")


@pytest.fixture(scope="module")
def later():
    return pd.read_csv(EXAMPLES / "credit_next_month.csv")


def accuracy(rules, table):
    return (rules.predict(table) == table.risk).mean()


def depth(tree):
    depths = {0: 0}
    for index, node in enumerate(tree.model.nodes):
        depths |= {child: depths[index] + 1 for _, child in node.branches}
    return max(depths.values())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "options",
    [
        {"prune": "pessimistic"},
        {"prune": "ccp"},
        {"alpha": 0.002},
        {"prune": "reduced-error"},
        {"prune": "reduced-error", "validation": EXAMPLES / "credit_next_month.csv"},
        {"prune": "none", "early_stop": True},
        {"prune": "none", "min_gain": 0.03},
    ],
    ids=str,
)
def test_any_pruning_on_any_tree_is_smaller_and_better_than_guessing(credit, later, algorithm, options):
    pruned = t2r.grow(credit, algorithm=algorithm, **options)
    assert 1 < pruned.n_leaves < t2r.grow(credit, algorithm=algorithm, prune="none").n_leaves
    assert accuracy(pruned.to_rules(), later) > (later.risk == "low").mean()


def test_reduced_error_pruning_is_the_best_subtree_on_the_validation_rows(credit, later):
    pruned = t2r.learn(credit, algorithm="cart", prune="reduced-error", validation=later)
    others = [t2r.learn(credit, algorithm="cart", alpha=alpha) for alpha in (0, 0.0005, 0.001, 0.003, 0.01)]
    assert accuracy(pruned, later) >= max(accuracy(rules, later) for rules in others)


def test_cross_validation_takes_the_smallest_tree_within_one_standard_error(credit):
    tree = t2r.grow(credit, algorithm="cart")
    path = tree.pruning_path()
    best = path.loc[path.cv_error[::-1].idxmin()]
    assert tree.n_leaves == path.leaves[path.cv_error <= best.cv_error + best.cv_standard_error].min()
    assert path.cv_error.iloc[-1] == pytest.approx((credit.risk == "high").mean())


def test_lower_confidence_prunes_more(credit):
    assert t2r.grow(credit, confidence=0.01).n_leaves < t2r.grow(credit, confidence=0.5).n_leaves


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_depth_and_leaf_limits(credit, algorithm):
    assert [depth(t2r.grow(credit, algorithm=algorithm, prune="none", max_depth=n)) for n in (0, 1, 3)] == [0, 1, 3]
    numbers = credit[["age", "debt_ratio", "late_payments", "risk"]]
    rules = t2r.learn(numbers, algorithm=algorithm, prune="none", min_leaf=40, simplify="none")
    assert len(rules) >= 3
    assert rules.run(numbers).risk_rule.value_counts().min() >= 40


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_counts_and_whole_sample_weights_are_repeated_rows_and_others_have_no_unit(credit, algorithm):
    table, counts = credit[:400], np.random.default_rng(0).integers(1, 4, 400)
    options = {"algorithm": algorithm, "prune": "pessimistic"}
    repeated = t2r.grow(table.loc[table.index.repeat(counts)], **options).to_dict()
    assert t2r.grow(table, sample_weight=counts, **options).to_dict() == repeated
    assert t2r.grow(table.assign(w=counts), "risk", count="w", **options).to_dict() == repeated
    assert (
        t2r.grow(table, sample_weight=np.full(400, 1e-4), **options).to_dict() == t2r.grow(table, **options).to_dict()
    )


@pytest.mark.parametrize(
    "options", [*({"algorithm": name, "max_depth": 2} for name in ALGORITHMS), {"simplify": "compact"}]
)
def test_class_weights_keep_a_rare_class(options):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 1500)
    table = pd.DataFrame({"x": x, "y": np.where(rng.random(1500) < np.where(x == 9, 0.25, 0.002), "rare", "usual")})
    assert t2r.learn(table, **options).decide({"x": 9}) == {"y": "usual"}
    for weights in ("balanced", {"rare": 20}):
        rules = t2r.learn(table, class_weight=weights, **options)
        assert rules.predict(pd.DataFrame({"x": [9, 1]})).tolist() == ["rare", "usual"]
        assert sum(outcome.rows_seen for outcome in rules.model.decision().outcomes) == 1500


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_cart_finds_the_best_subset_of_categories(seed, n_classes):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"c": rng.choice([*"pqrstu", None], 90)})
    table["y"] = rng.integers(0, n_classes, 90) if n_classes else rng.normal(size=90)
    columns = (pd.get_dummies(table.y) if n_classes else table[["y"]]).astype(float)

    def impurity(groups):
        return ((columns - columns.groupby(groups).transform("mean")) ** 2).sum().sum()

    cells = table.c.fillna("gap")
    best = min(impurity(cells.isin(part)) for size in (1, 2, 3) for part in combinations(cells.unique(), size))
    rules = t2r.learn(table, algorithm="cart", prune="none", max_depth=1, simplify="none")
    assert impurity(rules.run(table).y_rule) == pytest.approx(best)


def test_id3_shows_the_real_intervals():
    table = pd.DataFrame({"x": np.arange(90) / 10, "y": np.repeat(list("aba"), 30)})
    assert t2r.grow(table, algorithm="id3").to_dict() == {
        "x": {"<= 2.95": "a", "> 2.95 AND <= 5.95": "b", "> 5.95": "a"}
    }
    assert list(t2r.grow(table, algorithm="id3", bins=2).to_dict()["x"]) == ["<= 4.45", "> 4.45"]


@pytest.mark.parametrize(
    ("low", "high", "whole", "threshold"),
    [
        (5, 20, True, 12),
        (-3, -2, True, -3),
        (2.45, 3.3, False, 3),
        (-0.3, 0.5, False, 0),
        (0.29999999999, 0.35, False, 0.32),
    ],
)
def test_thresholds_are_short(low, high, whole, threshold):
    assert readable(low, high, whole) == threshold


def test_a_float32_column_decides_training_rows_the_same():
    rng = np.random.default_rng(0)
    for low, high in np.sort(np.round(rng.normal(size=(3000, 2)), 2) + rng.normal(size=(3000, 2)) * 1e-8).tolist():
        low32, high32, threshold = float(np.float32(low)), float(np.float32(high)), readable(low, high, False)
        assert low <= threshold < high
        assert low32 == high32 or low32 <= threshold < high32


def test_defaults_stand_in_only_where_training_had_no_gaps(credit):
    inputs = {declared.name: declared for declared in t2r.learn(credit).model.inputs}
    assert (inputs["late_payments"].default, inputs["income"].default) == (0, None)
    strict = t2r.learn(credit, strict=True)
    record = credit.iloc[0].to_dict()
    assert strict.decide(record | {"late_payments": None}) == {"risk": None}
    assert strict.decide(record | {"income": None})["risk"] in ("high", "low")


def test_dates_are_split_on_days():
    days = pd.date_range("2024-02-20 13:00", periods=20)
    rules = t2r.learn(pd.DataFrame({"joined": days, "y": np.where(days.month == 2, "old", "new")}), simplify="none")
    assert "IF joined < 2024-03-01" in str(rules)


@pytest.mark.parametrize(
    ("y", "task"), [(range(20), "classification"), (range(21), "regression"), ([0.5, 1], "regression")]
)
def test_the_task_follows_from_the_target(y, task):
    assert dict(t2r.learn(pd.DataFrame({"x": 1, "y": y})).model.meta)["task"] == task


def test_a_tree_is_not_changed_by_later_edits_to_its_table(credit):
    table = credit.copy()
    tree = t2r.grow(table)
    table.loc[:, "debt_ratio"] = 0.0
    assert tree.to_rules() == t2r.learn(credit)


def test_folds_are_even_and_depend_on_the_seed():
    rows = np.arange(5000)
    assert np.bincount(fold_of(rows, 10, 0)).tolist() == [500] * 10
    assert np.bincount(fold_of(rows, 10, 0)[::10]).min() > 30
    assert is_held_out(rows, 0.25, 0).sum() == 1250
    assert (is_held_out(rows, 0.25, 0) != is_held_out(rows, 0.25, 1)).any()


def test_growing_in_parts_gives_the_same_tree(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.where(rng.random((600, 4)) < 0.4, np.nan, rng.integers(0, 6, (600, 4))))
    table["y"] = table.sum(axis=1).astype(int) % 3
    whole = str(t2r.grow(table, categorical=["0", "1", "2"], prune="none"))
    monkeypatch.setattr(open_nodes, "_ROOMY_ENTRIES", 0)
    assert str(t2r.grow(table, categorical=["0", "1", "2"], prune="none")) == whole


def large_text(algorithm):
    table = pd.read_csv(EXAMPLES / "credit.csv").sample(30_000, replace=True, random_state=0)
    return str(t2r.learn(table, ignore=["applicant_id"], algorithm=algorithm, prune="pessimistic", max_depth=7))


def test_threads_and_forks_never_change_the_result():
    t2r.set_threads(1)
    try:
        expected = [large_text(algorithm) for algorithm in ALGORITHMS]
        t2r.set_threads(3)
        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(large_text, ALGORITHMS)) == expected
        with get_context("fork" if sys.platform == "linux" else "spawn").Pool(1) as processes:
            assert processes.apply_async(large_text, ["cart"]).get(120) == expected[2]
    finally:
        t2r.set_threads(None)


def test_small_tables_give_the_same_rules_without_numba():
    code = """if True:
        import sys, tree2rules as t2r, pandas as pd
        from tree2rules import jit
        jit._STEPS_TO_REPAY = int(sys.argv[1])
        credit, rent = (pd.read_csv(f"{sys.argv[2]}/{name}.csv")[:90] for name in ("credit", "rent"))
        for table, algorithm in ((credit, "id3"), (credit, "c45"), (credit, "cart"), (rent, "cart")):
            print(t2r.learn(table, algorithm=algorithm, simplify="none", folds=3))
        print("numba" in sys.modules)"""
    slow, fast = (
        subprocess.check_output([sys.executable, "-c", code, n, EXAMPLES], text=True) for n in ("999999999", "0")
    )
    assert slow.removesuffix("False\n") == fast.removesuffix("True\n")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"maxdepth": 3}, "did you mean 'max_depth'"),
        ({"algorithm": "c50"}, "one of c45, id3, cart"),
        ({"min_leaf": 0}, "at least 1"),
        ({"confidence": 0.9}, "at most 0.5"),
        ({"alpha": 0.1, "prune": "none"}, "alpha is for ccp"),
        ({"bins": 3}, "for id3"),
        ({"task": "regression"}, "needs a target of numbers"),
        ({"target": "debt_ratio", "prune": "pessimistic"}, "for regression use"),
        ({"class_weight": {"hihg": 2}}, "did you mean 'high'"),
        ({"sample_weight": [1, 2]}, "each of the 2,000 rows"),
        ({"sample_weight": [-1] * 2000}, "row 1 has -1"),
        ({"price": 3, "simplify": "none"}, "compact"),
        ({"folds": []}, "pairs"),
        ({"class_weight": {"high": None}}, "from 0"),
        ({"class_weight": np.array([1, 2])}, "balanced"),
        ({"validation": "other.csv"}, "reduced-error"),
    ],
)
def test_bad_options_are_named(credit, options, words):
    with pytest.raises(t2r.Error, match=words):
        t2r.learn(credit, **options)


@pytest.mark.parametrize("value", [np.inf, 2**53 + 1])
def test_a_category_that_no_rule_could_test_is_refused(value):
    with pytest.raises(t2r.Error, match="make the column text"):
        t2r.learn(pd.DataFrame({"c": [value, 1] * 3, "y": list("ab") * 3}), categorical=["c"])


def test_a_negligible_weight_is_no_weight():
    table = pd.DataFrame({"a": [*"pq" * 20, *[None] * 30], "z": range(70), "y": [*"uv" * 20, *"u" * 30]})
    assert t2r.grow(table, sample_weight=[1] * 40 + [5e-324] * 30).to_dict() == t2r.grow(table[:40]).to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "c45"}, "criterion is for cart"),
        ({"task": "regression"}, "criterion is for classification"),
        ({"criterion": "twoing"}, "criterion must be one of gini, entropy"),
    ],
)
def test_a_criterion_is_refused_where_it_would_do_nothing(options, message):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]})
    with pytest.raises(t2r.Error, match=message):
        t2r.learn(table, **{"criterion": "entropy", **options})
