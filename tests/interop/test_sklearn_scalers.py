"""Behind steps that rescale or select columns, the rules give the pipeline's answer, also next to each threshold."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, SelectorMixin, VarianceThreshold, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tree2rules as t2r
from tree2rules.interop.sklearn.monotone import Monotone
from tree2rules.model.values import Ranges

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning", "ignore::FutureWarning")


class LastTwo(SelectorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mask_ = np.arange(X.shape[1]) >= X.shape[1] - 2
        return self

    def _get_support_mask(self):
        return self.mask_


def with_sparse_codes(step):
    coded = make_column_transformer((OneHotEncoder(), ["grade"]), remainder="passthrough", sparse_threshold=1)
    return make_pipeline(coded, step)


STEPS = {
    "standard": StandardScaler(),
    "standard, unscaled": StandardScaler(with_std=False),
    "min-max": MinMaxScaler((-3, 5), clip=True),
    "max-abs": MaxAbsScaler(),
    "robust": RobustScaler(unit_variance=True),
    "yeo-johnson": PowerTransformer(),
    "box-cox": make_column_transformer((PowerTransformer("box-cox", standardize=False), ["income", "grade"])),
    "uniform quantiles": QuantileTransformer(n_quantiles=40),
    "normal quantiles": QuantileTransformer(n_quantiles=40, output_distribution="normal"),
    "binarizer": Binarizer(threshold=0.1),
    "ordinal bins": KBinsDiscretizer(encode="ordinal", dtype=np.float32),
    "one-hot bins": KBinsDiscretizer(strategy="uniform"),
    "encoded bins": make_pipeline(KBinsDiscretizer(encode="ordinal"), OneHotEncoder(drop="first")),
    "scaled categories": make_column_transformer((make_pipeline(MinMaxScaler(), OneHotEncoder()), ["grade"])),
    "scaled codes": make_column_transformer((make_pipeline(OrdinalEncoder(), StandardScaler()), ["grade"])),
    "logarithm": make_pipeline(FunctionTransformer(np.log1p), StandardScaler()),
    "weights": ColumnTransformer(
        [("a", StandardScaler(), [0, 1]), ("b", "passthrough", [2])], transformer_weights={"a": -0.3, "b": 7}
    ),
    "chain": make_pipeline(RobustScaler(), PowerTransformer(), MinMaxScaler()),
    "frames between steps": make_pipeline(VarianceThreshold(), StandardScaler()).set_output(transform="pandas"),
    "sparse scaler": with_sparse_codes(StandardScaler(with_mean=False)),
    "sparse quantiles": with_sparse_codes(
        QuantileTransformer(n_quantiles=40, output_distribution="normal", ignore_implicit_zeros=True)
    ),
    "k best": make_pipeline(SelectKBest(f_regression, k=2), StandardScaler()),
    "elimination": RFE(DecisionTreeRegressor(random_state=0), n_features_to_select=2),
    "from a model": make_pipeline(MaxAbsScaler(), SelectFromModel(DecisionTreeRegressor(random_state=0))),
    "own selector": LastTwo(),
}


def table(dtypes="float64", seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "income": random.lognormal(10, 1, 300),
        "change": random.normal(0, 1, 300).round(2) + 0.005,
        "age": random.integers(-5, 45, 300) * 2,
        "grade": random.integers(1, 6, 300),
    }
    return pd.DataFrame(columns).astype(dtypes)


def fit(step, data):
    """Every leaf has a value of its own, so no wrong turn goes unseen."""
    y = np.random.default_rng(1).normal(size=data.shape[0])
    return make_pipeline(clone(step), DecisionTreeRegressor(max_leaf_nodes=40, random_state=0)).fit(data, y)


def neighbours(cut, dtype, count):
    """The numbers of this type on either side of the cut."""
    below = above = dtype.type(cut)
    found = [below]
    for _ in range(count):
        below, above = np.nextafter(below, -np.inf), np.nextafter(above, np.inf)
        found += [below, above]
    return np.array(found, dtype)


def around_cuts(tree, frame, count=40):
    """The frame, and for each test a row that reaches it, moved to the numbers around each of its cuts."""
    nodes, reaching, parts = tree.model.nodes, {0: frame}, [frame]
    for index, node in enumerate(nodes):
        rows = reaching.pop(index)
        for values, child in node.branches:
            reaching[child] = rows[[(None if pd.isna(cell) else float(cell)) in values for cell in rows[node.fact]]]
        # Encoders refuse a grade that they have not seen.
        if node.fact not in (None, "grade") and isinstance(left := node.branches[0][0], Ranges) and len(rows):
            for cut in left.cuts:
                moved = neighbours(cut, frame[node.fact].dtype, count)
                parts.append(rows.iloc[[0] * len(moved)].assign(**{node.fact: moved}))
    return pd.concat(parts, ignore_index=True)


def assert_exact(fitted, tree, rows, given=None):
    expected = fitted.predict(rows if given is None else given(rows)).tolist()
    assert t2r.parse(str(tree.to_rules())).predict(rows).tolist() == expected


@pytest.mark.parametrize("dtypes", ["float64", "float32", "mixed"])
@pytest.mark.parametrize("name", STEPS)
def test_every_step_is_exact_around_every_threshold(name, dtypes):
    frame = table("float32").astype({"income": float}) if dtypes == "mixed" else table(dtypes)
    fitted = fit(STEPS[name], frame)
    tree = t2r.from_sklearn(fitted, feature_names=list(frame) if dtypes == "float64" else frame)
    rows = around_cuts(tree, frame)
    if name == "logarithm":
        # Its logarithm is infinite, which the scaler refuses.
        rows = rows[(rows != -1).all(axis=1)]
    assert_exact(fitted, tree, rows)


@pytest.mark.parametrize("name", ["min-max", "max-abs", "robust", "yeo-johnson"])
def test_a_step_that_records_float32_needs_no_frame(name):
    frame = table("float32")
    fitted = fit(STEPS[name], frame)
    tree = t2r.from_sklearn(fitted)
    assert_exact(fitted, tree, around_cuts(tree, frame))


@pytest.mark.parametrize(
    "given",
    [pd.DataFrame.to_numpy, csr_matrix, pl.from_pandas, lambda frame: frame.astype("Float32")],
    ids=["array", "sparse", "polars", "nullable"],
)
@pytest.mark.parametrize("first", ["passthrough", VarianceThreshold(), SimpleImputer()], ids=str)
def test_float32_in_other_containers(given, first):
    frame = table("float32").set_axis(["x0", "x1", "x2", "x3"], axis=1)
    fitted = fit(make_pipeline(first, StandardScaler(with_mean=False)), given(frame))
    tree = t2r.from_sklearn(fitted, feature_names=given(frame))
    assert_exact(fitted, tree, around_cuts(tree, frame), given)


@pytest.mark.parametrize("dtypes", ["float64", "float32"])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [SimpleImputer(add_indicator=True), StandardScaler()],
        [QuantileTransformer(n_quantiles=20), SimpleImputer(strategy="median", add_indicator=True)],
        [SimpleImputer(strategy="most_frequent"), KBinsDiscretizer(encode="onehot-dense")],
        [FunctionTransformer(np.sqrt), SimpleImputer()],
    ],
    ids=lambda steps: " ".join(type(step).__name__ for step in steps),
)
def test_missing_values_before_and_behind_a_scaler(steps, dtypes):
    frame = table(dtypes).mask(np.random.default_rng(2).random((300, 4)) < 0.15)
    fitted = fit(make_pipeline(*steps), frame)
    tree = t2r.from_sklearn(fitted, feature_names=frame)
    assert_exact(fitted, tree, around_cuts(tree, frame))


def test_whole_numbers_that_land_on_a_threshold_and_booleans():
    frame = pd.DataFrame({"age": np.arange(0, 200, 2), "member": np.arange(100) % 3 == 0})
    fitted = fit(StandardScaler(), frame)
    assert_exact(fitted, t2r.from_sklearn(fitted, feature_names=frame), frame.assign(age=frame.age + 1))


def test_a_selector_that_hands_on_a_frame_refuses_missing_values():
    frame = table()
    fitted = fit(SelectKBest(f_regression, k=2).set_output(transform="pandas"), frame)
    tree = t2r.from_sklearn(fitted)
    assert_exact(fitted, tree, frame)
    assert all(declared.required for declared in tree.model.inputs)


def test_a_selector_may_keep_none_of_its_columns():
    frame = table()
    fitted = fit(make_column_transformer((SelectKBest(f_regression, k=0), [0, 1]), remainder=MinMaxScaler()), frame)
    assert_exact(fitted, t2r.from_sklearn(fitted, feature_names=frame), frame)


def test_rules_speak_in_raw_units():
    frame = pd.DataFrame({"income": [10_000, 20_000, 40_000, 50_000, np.nan]})
    steps = make_pipeline(SimpleImputer(strategy="constant", fill_value=0), StandardScaler(), DecisionTreeClassifier())
    tree = t2r.from_sklearn(steps.fit(frame, list("aabba"))).model
    assert tree.nodes[0].branches[0][0].cuts == pytest.approx((30_000,))
    assert tree.inputs[0].default == 0


@pytest.mark.parametrize("name", ["binarizer", "ordinal bins", "k best"])
def test_a_step_that_refuses_missing_values_makes_its_inputs_required(name):
    assert all(declared.required for declared in t2r.from_sklearn(fit(STEPS[name], table())).model.inputs)


@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float64")])
def test_a_function_whose_last_bits_step_back_is_followed(dtype):
    def unsteady(numbers):
        is_odd = numbers.view(f"i{dtype.itemsize}") % 2 == 1
        return np.where(is_odd, numbers * (1 - 8 * np.finfo(dtype).eps), numbers)

    (left,) = Monotone(unsteady, dtype, is_approximate=True).preimages([Ranges((3.0,), first=True)])
    numbers = neighbours(3.0, dtype, 100)
    assert len(left.cuts) > 1
    assert [number in left for number in numbers.tolist()] == (unsteady(numbers) <= 3).tolist()
