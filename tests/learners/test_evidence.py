"""Probabilities, means and importances describe the rules and the real rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import tree2rules as t2r

WITH_PROBABILITIES = [{"algorithm": name, "simplify": "none"} for name in ("id3", "c45", "cart")] + [{"max_rules": 4}]


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(0, 10, 3000), "z": rng.integers(0, 4, 3000), "noise": rng.random(3000)})
    return table.assign(y=np.where(rng.random(3000) < np.where(table.x == 9, 0.2, 0.01), "bad", "good"))


def test_the_unit_of_a_weight_changes_nothing(loans):
    small = pd.DataFrame({"x": range(1, 7), "amt": 100, "y": list("nnynnn")})
    assert t2r.learn(small, weight="amt", min_leaf=3).n_conditions == 0
    amounts = np.random.default_rng(1).integers(1, 500, len(loans))
    texts = {
        str(t2r.learn(loans.assign(w=amounts * unit), "y", weight="w", simplify="none")) for unit in (1, 100, 0.01)
    }
    assert len(texts) == 1
    assert len({t2r.learn(loans, class_weight={"bad": 9 * n, "good": n}).model.rules for n in (1, 100, 0.5)}) == 1


@pytest.mark.parametrize("options", WITH_PROBABILITIES)
def test_a_count_is_repeated_rows(loans, options):
    counted = loans.drop(columns="noise").value_counts(sort=False).reset_index(name="n")
    counted.loc[0, "n"] = 0
    repeated = counted.loc[counted.index.repeat(counted.n)].drop(columns="n")
    assert t2r.learn(counted, count="n", **options).model.rules == t2r.learn(repeated, **options).model.rules
    with pytest.raises(t2r.Error, match="whole number"):
        t2r.learn(counted.assign(n=1.5), count="n")


@pytest.mark.parametrize("options", WITH_PROBABILITIES)
@pytest.mark.parametrize("weights", ["balanced", {"bad": 30}])
def test_class_weights_move_decisions_and_not_probabilities(loans, options, weights):
    rules = t2r.learn(loans, class_weight=weights, ignore="noise", **options)
    assert rules.decide({"x": 9, "z": 0, "noise": 0.5}) == {"y": "bad"}
    assert rules.predict_proba(loans).bad.mean() == pytest.approx((loans.y == "bad").mean(), abs=0.003)


def test_an_estimator_keeps_its_probabilities_under_class_weights(loans):
    X, y = loans[["x", "z"]], loans.y
    model = t2r.RuleClassifier(class_weight="balanced").fit(X, y)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "bad").mean(), abs=0.003)


def test_probabilities_count_rows_where_the_rules_send_them():
    table = pd.DataFrame({"x": [1] * 300 + [9] * 200 + [None] * 300, "y": ["a"] * 300 + ["b"] * 500})
    rules = t2r.learn(table, algorithm="c45", simplify="none")
    assert rules.predict_proba(table[:1]).b.item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("options", WITH_PROBABILITIES)
def test_few_rows_claim_no_certainty(options):
    table = pd.DataFrame({"x": range(1, 13), "y": list("aaaabbbbcccc")})
    rules = t2r.learn(table, prune="none", **options)
    shares = rules.predict_proba(table)
    assert shares.min().min() > 0.01 and np.allclose(shares.sum(axis=1), 1, atol=1e-12)
    assert shares.idxmax(axis=1).tolist() == rules.predict(table).tolist()


def test_an_imported_tree_keeps_its_own_probabilities():
    X = pd.DataFrame({"x": [1, 2, 3, 4]})
    rules = t2r.from_sklearn(DecisionTreeClassifier().fit(X, list("aabb"))).to_rules("none")
    assert rules.predict_proba(X).a.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("options", [{"max_rules": 4}, {"prune": "reduced-error"}, {"early_stop": True}])
def test_a_regression_rule_concludes_the_mean_of_its_rows(options):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, 200)
    table = pd.DataFrame({"x": x, "y": np.array([0.03, 40, 9000])[x] * rng.uniform(0.5, 1.5, 200)})
    for value, rows in table.y.groupby(t2r.learn(table, **options).predict(table)):
        assert value == pytest.approx(rows.mean(), rel=6e-4)


@pytest.mark.parametrize(
    "options", [{"max_rules": 2}, {"simplify": "exact", "algorithm": "cart", "prune": "none", "max_depth": 3}]
)
def test_importances_describe_the_rules(options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 3)), columns=["a", "b", "c"])
    y = rng.random(1500) < np.where(X.a > 0.5, 0.7 + 0.3 * (X.b > 0.5), 0)
    model = t2r.RuleClassifier(**options).fit(X, y)
    assert list(X.columns[model.feature_importances_ > 0]) == sorted(model.rules_.inputs)
    assert model.feature_importances_.sum() == pytest.approx(1) and model.feature_importances_.argmax() == 0


@pytest.mark.parametrize("view", [["--show-tree"], ["--show-path"], ["-o", "tree.dot"]])
def test_no_tree_is_shown_for_a_compact_list(cli, loans, view):
    loans.to_csv("t.csv", index=False)
    code, out, err = cli("learn", "t.csv", "--simplify", "compact", *view)
    assert (code, out, "not the model" in err) == (2, "", True)
