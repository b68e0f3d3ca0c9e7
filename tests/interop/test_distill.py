"""Rules from a black box."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor

import tree2rules as t2r
from tests.support import drift
from tests.support.rare_class import loans

NUMBERS = ["income", "debt", "late", "age"]


class Predicting:
    def __init__(self, predict):
        self.predict = predict


class Probable:
    def __init__(self, predict_proba):
        self.predict_proba = predict_proba


def is_bad(rows):
    return (np.asarray(rows["debt"]) > 0.7) & (np.asarray(rows["region"]) == "W")


@pytest.mark.parametrize("kind", [lambda frame: frame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def test_the_model_is_asked_in_its_own_kind_of_table(kind):
    X = kind(drift.noisy_list(1000, 0).drop(columns="bad"))

    def predict(rows):
        assert type(rows) is type(X)
        return is_bad(rows)

    rules = t2r.distill(Predicting(predict), X, "bad")
    assert set(rules.inputs) == {"debt", "region"} and rules.fidelity > 0.99
    assert sum(sum(rule.seen.values()) for rule in rules) == 800
    assert t2r.parse(str(rules)) == rules and rules.check().ok


def test_fidelity_is_measured_on_rows_that_were_not_learned_from():
    X = np.random.default_rng(0).random((500, 1))
    coin = Predicting(lambda rows: (rows[:, 0] * 1e9).astype(int) % 2)
    assert t2r.distill(coin, X, algorithm="cart", prune="none").fidelity < 0.65


@pytest.mark.parametrize("form", [{"max_rules": 3}, {"simplify": "exact", "max_depth": 4}])
def test_a_forest_on_a_matrix(form):
    table, later = drift.noisy_list(2000, 0), drift.noisy_list(2000, 1)
    forest = RandomForestClassifier(30, min_samples_leaf=10, random_state=0).fit(table[NUMBERS].to_numpy(), table.bad)
    rules = t2r.distill(forest, table[NUMBERS].to_numpy(), feature_names=NUMBERS, **form)
    agreement = (rules.predict(later) == forest.predict(later[NUMBERS].to_numpy())).mean()
    assert agreement > 0.9 and rules.fidelity == pytest.approx(agreement, abs=0.03)
    assert len(rules) <= form.get("max_rules", 16)


@pytest.mark.parametrize("risk", ["points", "bands"])
def test_risk_rules_follow_probabilities_that_never_reach_one_half(risk):
    table, _ = loans(3000)

    def chances(rows):
        return 0.02 + 0.2 * (rows.debt > 0.45).to_numpy() * (1 + (rows.late > 0).to_numpy())

    for model in (Predicting(chances), Probable(lambda rows: np.column_stack([1 - chances(rows), chances(rows)]))):
        rules = t2r.distill(model, table.drop(columns="bad"), risk=risk, max_conditions=4)
        assert rules.fidelity > 0.98 and rules.predict_proba(table)[1].to_numpy() == pytest.approx(
            chances(table), abs=0.03
        )


def test_boosted_trees_on_categories_and_gaps():
    table, _ = loans(3000)
    X = table.drop(columns="bad").astype({"grade": "category"})
    model = HistGradientBoostingClassifier(max_depth=2, max_iter=40, random_state=0).fit(X, table.bad)
    rules = t2r.distill(model, X, "bad", risk="points", max_conditions=12)
    assert rules.n_conditions <= 12 and rules.fidelities["R²"] > 0.7 and rules.fidelities["agreement"] > 0.95


def test_amounts():
    table = drift.noisy_list(1000, 0)[NUMBERS]
    forest = RandomForestRegressor(10, max_depth=3, random_state=0).fit(table, table.debt * 100)
    assert t2r.distill(forest, table).fidelity > 0.95


def test_from_sklearn_names_it():
    with pytest.raises(t2r.Error, match="use distill"):
        t2r.from_sklearn(RandomForestClassifier(2).fit([[0], [1]], [0, 1]))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (object(), {}, "has neither"),
        (Predicting(lambda rows: [0]), {}, "gave the shape"),
        (Predicting(lambda rows: np.full(len(rows), np.nan)), {}, "no answer"),
        (Probable(lambda rows: np.ones((len(rows), 2))), {}, "add up to 1"),
        (Predicting(is_bad), {"target": "debt"}, "is an input"),
        (Predicting(is_bad), {"max_rule": 3}, "did you mean 'max_rules'"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(t2r.Error, match=message):
        t2r.distill(model, drift.noisy_list(50, 0), **options)
