"""How closely distilled rules follow LightGBM, beside a scikit-learn tree with twice their conditions."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tree2rules as t2r
from tests import corpus

_CONDITIONS = 20
_FORMS = {"compact": {}, "points": {"risk": "points"}, "bands": {"risk": "bands"}}


def _conditions(tree):
    """Its leaves as rules, with the tests on one column merged. That is fewer than the sum of their depths."""
    return t2r.from_sklearn(tree).to_rules("none").n_conditions


def _tree(kind, X, answers, most_conditions):
    """The largest within the limit."""
    best = None
    for leaves in range(2, max(most_conditions, 1) + 2):
        tree = kind(max_leaf_nodes=leaves, random_state=0).fit(X, answers)
        if best is not None and _conditions(tree) > most_conditions:
            break
        best = tree
    return best


def _fidelities(row):
    from lightgbm import LGBMClassifier

    table = corpus.risk_frame(row)
    y = (table.pop(row["target"]) == row["positive"]).astype(int)
    X = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    X.columns = [f"x{at}" for at in range(X.shape[1])]
    is_unseen = np.arange(len(X)) % 5 == 0
    model = LGBMClassifier(verbose=-1).fit(X[~is_unseen], y[~is_unseen])
    labels, risks = model.predict(X), model.predict_proba(X)[:, 1]
    flat = pd.get_dummies(X).to_numpy(float)
    for form in _FORMS.values():
        rules = t2r.distill(model, X[~is_unseen], max_conditions=_CONDITIONS, **form)
        kind, answers = (DecisionTreeRegressor, risks) if form else (DecisionTreeClassifier, labels)
        tree = _tree(kind, flat[~is_unseen], answers[~is_unseen], 2 * rules.n_conditions)
        ours = rules.predict_proba(X[is_unseen])[1] if form else rules.predict(X[is_unseen])
        for found in (ours.to_numpy(), tree.predict(flat[is_unseen])):
            yield r2_score(risks[is_unseen], found) if form else np.mean(found == labels[is_unseen])


def main():
    if not corpus.RISK_INDEX or not find_spec("lightgbm"):
        print("\nDistilling: skipped, since it needs the corpus and LightGBM")
        return
    print(f"\n{'Fidelity to LightGBM':22}" + "".join(f"{name:>10}{'tree':>8}" for name in _FORMS))
    by_set = {row["dataset"]: list(_fidelities(row)) for row in corpus.RISK_INDEX}
    for name, figures in (*by_set.items(), ("mean", np.mean(list(by_set.values()), axis=0))):
        print(f"{name:22}" + "".join(f"{ours:10.4f}{theirs:8.4f}" for ours, theirs in np.reshape(figures, (-1, 2))))
