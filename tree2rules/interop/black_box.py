"""Any model with `predict` or `predict_proba`, asked in the kind of table that it was given."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tree2rules.errors import Error
from tree2rules.tables.formats.files import is_path
from tree2rules.tables.options import as_names


class Answers(NamedTuple):
    """For each row a class or an amount and, if the model gives them, a probability for each of `classes`."""

    labels: NDArray[Any]
    probabilities: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None


class BlackBox:
    """`table` is X as a pandas frame, under the names that rules will use."""

    def __init__(self, model: Any, X: Any, feature_names: Any) -> None:
        if not hasattr(model, "predict") and not hasattr(model, "predict_proba"):
            raise Error(f"distill takes a model with predict or predict_proba, and {type(model).__name__} has neither")
        if is_path(X):
            raise Error("X must be the table that the model takes, not a path; read the file as you did to fit it")
        self._model, self._X = model, X
        if isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__"):
            frame = X if isinstance(X, pd.DataFrame) else pa.table(X).to_pandas()
            names = list(map(str, frame.columns))
        else:
            self._X = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
            if self._X.ndim != 2:
                raise Error(f"X must have rows and columns, and its shape is {self._X.shape}")
            frame = pd.DataFrame(self._X).infer_objects()
            names = [f"x{at}" for at in range(frame.shape[1])]
        if feature_names is not None:
            names = list(as_names(feature_names))
        if len(names) != frame.shape[1]:
            raise Error(f"feature_names has {len(names)} names, and X has {frame.shape[1]} columns")
        self.table = frame.set_axis(names, axis=1).reset_index(drop=True)

    def _as_given(self, rows: pd.DataFrame) -> Any:
        X = self._X
        if isinstance(X, np.ndarray):
            return rows.to_numpy(dtype=X.dtype)
        if isinstance(X, pd.DataFrame):
            return rows.set_axis(X.columns, axis=1)
        schema = pa.table(X).schema
        table = pa.Table.from_pandas(rows.set_axis(schema.names, axis=1), preserve_index=False)
        return type(X)(table).cast(dict(X.schema)) if type(X).__module__.startswith("polars") else table.cast(schema)

    def answers(self, rows: pd.DataFrame, as_chances: bool) -> Answers:
        """With `as_chances`, numbers from 0 to 1 are probabilities, as the `predict` of a booster gives them."""
        model, X = self._model, self._as_given(rows)
        labels = _one_for_each(model.predict(X), len(rows), "predict") if hasattr(model, "predict") else None
        shares = None
        if hasattr(model, "predict_proba"):
            shares = _one_for_each(model.predict_proba(X), len(rows), "predict_proba")
        elif labels is not None and (labels.ndim == 2 or (as_chances and labels.dtype.kind == "f")):
            labels, shares = None, labels
        if shares is None:
            assert labels is not None
            return Answers(labels)
        if labels is not None and labels.ndim == 2:
            raise Error("the model has several outputs; distill one at a time")
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        if shares.dtype.kind not in "fiu" or shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1, atol=1e-3):
            raise Error("the model's numbers are not the probabilities of classes: each row's must add up to 1")
        classes = np.asarray(getattr(model, "classes_", np.arange(shares.shape[1])))
        return Answers(classes[shares.argmax(axis=1)] if labels is None else labels, shares.astype(float), classes)


def _one_for_each(given: Any, n_rows: int, method: str) -> NDArray[Any]:
    found = np.asarray(given)
    if found.ndim not in (1, 2) or len(found) != n_rows:
        raise Error(f"the model's {method} gave the shape {found.shape} for {n_rows:,} rows")
    if pd.isna(found).any():
        raise Error(f"the model's {method} gave no answer for some rows")
    return found[:, 0] if found.ndim == 2 and found.shape[1] == 1 else found
