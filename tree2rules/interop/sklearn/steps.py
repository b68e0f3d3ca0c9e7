"""What the steps in front of a scikit-learn tree make of each raw column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.utils import get_tags

from tree2rules.errors import Error
from tree2rules.interop.sklearn.cells import Mark, cell_of
from tree2rules.interop.sklearn.columns import (
    Container,
    Derived,
    are_sparse,
    as_numbers,
    common_type,
    float_type,
    in_one_array,
    output_container,
)
from tree2rules.interop.sklearn.scalers import MONOTONE_FUNCTIONS, SCALERS, applied, weighted

Fold = Callable[[Any, list[Derived]], Iterable[Derived]]


def flat_steps(step: Any) -> Iterator[Any]:
    """The steps that do something, with nested pipelines opened."""
    if type(step) is Pipeline:
        for _, inner in step.steps:
            yield from flat_steps(inner)
    elif not (step is None or (isinstance(step, str) and step == "passthrough")):
        yield step


def require_known(steps: Iterable[Any]) -> None:
    for step in steps:
        _fold_of(step)


def n_columns_in(step: Any) -> int | None:
    """How many columns the step was fitted on, if it shows that."""
    count = getattr(step, "n_features_in_", None)
    # A selector of the user's own need not record it.
    if count is None and isinstance(step, SelectorMixin):
        with suppress(AttributeError):
            count = len(step.get_support())
    return count


def derive(steps: Sequence[Any], columns: list[Derived]) -> list[Derived]:
    """The columns that come out of the fitted steps."""
    for step in steps:
        fold = _fold_of(step)
        if type(step) is not FunctionTransformer and n_columns_in(step) != len(columns):
            raise Error(f"from_sklearn: the {type(step).__name__} is not fitted on the columns that reach it")
        columns = list(fold(step, columns))
    return columns


def _fold_of(step: Any) -> Fold:
    # A subclass may transform in its own way.
    if type(step) in _FOLDS:
        return _FOLDS[type(step)]
    if isinstance(step, SelectorMixin) and type(step).transform is SelectorMixin.transform:
        return _selected
    raise Error(
        f"from_sklearn cannot fold the step {type(step).__name__} into rules; it knows feature selectors, "
        f"{', '.join(known.__name__ for known in _FOLDS)}, Pipeline and passthrough"
    )


def _joined(columns: list[Derived], container: Container) -> list[Derived]:
    """The columns side by side. A frame keeps the type of each, and a matrix has one for all."""
    if container in (Container.ARRAY, Container.SPARSE):
        columns = in_one_array(columns)
    return [column.stored(column.dtype, container) for column in columns]


def _side_by_side(transformer: Any, columns: list[Derived]) -> list[Derived]:
    weights = transformer.transformer_weights or {}
    found: list[Derived] = []
    for name, step, _ in transformer.transformers_:
        chosen = [columns[at] for at in transformer._transformer_to_input_indices.get(name, ())]
        if chosen and not (isinstance(step, str) and step == "drop"):
            derived = derive(list(flat_steps(step)), chosen)
            found += [weighted(weights[name], column) for column in derived] if name in weights else derived
    return _joined(found, output_container(transformer, transformer.sparse_output_))


def _selected(selector: Any, columns: list[Derived]) -> list[Derived]:
    container = output_container(selector, are_sparse(columns))
    keeps_frame = container is not Container.ARRAY and columns[0].container is Container.PANDAS
    columns = _validated(columns if keeps_frame else in_one_array(columns), get_tags(selector).input_tags.allow_nan)
    return _joined(list(compress(columns, selector.get_support())), container)


def _validated(columns: list[Derived], allows_nan: bool) -> list[Derived]:
    """What scikit-learn's check of its input makes of the columns' values."""
    if allows_nan:
        return columns
    # A missing date is not NaN, so it passes the check.
    return [column if column.clock else column.then(_unless_nan, ()) for column in columns]


def _unless_nan(cell: Any) -> Any:
    return Mark.REFUSED if cell is Mark.NAN else cell


def _mapped(transformer: Any, columns: list[Derived]) -> list[Derived]:
    function = transformer.func
    if transformer.validate:
        columns = _validated(in_one_array(columns), allows_nan=False)
    if function is None:
        return columns
    if not isinstance(function, np.ufunc) or function not in MONOTONE_FUNCTIONS or transformer.kw_args:
        raise Error(
            "from_sklearn cannot fold the step FunctionTransformer into rules unless its function is one of NumPy's "
            + ", ".join(known.__name__ for known in MONOTONE_FUNCTIONS)
        )
    return [applied(function, column) for column in columns]


def _imputed(imputer: Any, columns: list[Derived]) -> list[Derived]:
    marker = cell_of(imputer.missing_values)
    fitted_type = getattr(imputer, "_fit_dtype", None)
    if imputer.strategy in ("mean", "median"):
        dtype: Any = float_type(columns, fitted_type)
        columns = as_numbers(columns)
    else:
        dtype = common_type(columns) or fitted_type
    found = []
    for column, statistic in zip(columns, imputer.statistics_, strict=True):
        if cell_of(statistic) is not Mark.NAN or imputer.keep_empty_features:
            fill = cell_of(np.array([statistic], getattr(imputer, "_fill_dtype", object))[0])
            found.append(column.then(partial(_filled, marker, fill), (marker,), (fill,)))
    if imputer.add_indicator:
        for at in imputer.indicator_.features_:
            found.append(columns[at].then(partial(_indicated, marker), (marker,)))
    return [column.stored(dtype, output_container(imputer, are_sparse(columns))) for column in found]


def _filled(marker: Any, fill: Any, cell: Any) -> Any:
    if cell == marker:
        return fill
    return Mark.REFUSED if cell is Mark.NAN else cell


def _indicated(marker: Any, cell: Any) -> Any:
    return Mark.REFUSED if _filled(marker, 1, cell) is Mark.REFUSED else int(cell == marker)


def _groups(encoder: Any, at: int, apart: Any = Mark.OTHER) -> tuple[dict[Any, int], int | None]:
    """Each category's code, but for `apart`, and the last code if the infrequent ones share it."""
    pooled = encoder.infrequent_categories_[at] if hasattr(encoder, "infrequent_categories_") else None
    rare = {cell_of(value) for value in (() if pooled is None else pooled)}
    frequent = [cell for cell in map(cell_of, encoder.categories_[at]) if cell not in rare and cell is not apart]
    codes = {cell: code for code, cell in enumerate(frequent)} | dict.fromkeys(rare, len(frequent))
    return codes, len(frequent) if rare else None


def _one_hot(encoder: Any, columns: list[Derived]) -> Iterator[Derived]:
    container = output_container(encoder, encoder.sparse_output)
    for at, column in enumerate(_as_categories(encoder, columns)):
        codes, infrequent = _groups(encoder, at)
        unknown, listed = _unknown_code(encoder.handle_unknown, infrequent), _categories(encoder, at)
        dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[at]
        left_out = None if dropped is None else codes[listed[dropped]]
        coded = column.then(partial(_looked_up, codes, unknown), listed)
        for code in range(max(codes.values()) + 1):
            if code != left_out:
                yield coded.indicator_of(code).stored(encoder.dtype, container)


def _unknown_code(handling: str, infrequent: int | None) -> Any:
    return {"error": Mark.REFUSED, "ignore": None}.get(handling, infrequent)


def _ordinal(encoder: Any, columns: list[Derived]) -> Iterator[Derived]:
    def stored(code: Any) -> Any:
        return cell_of(np.array([code]).astype(encoder.dtype)[0])

    unknown = Mark.REFUSED if encoder.handle_unknown == "error" else stored(encoder.unknown_value)
    for at, column in enumerate(_as_categories(encoder, columns)):
        listed = _categories(encoder, at)
        codes = {cell: stored(code) for cell, code in _groups(encoder, at, apart=Mark.NAN)[0].items()}
        if Mark.NAN in listed:
            codes[Mark.NAN] = stored(encoder.encoded_missing_value)
        yield column.then(partial(_looked_up, codes, unknown), listed).stored(encoder.dtype, output_container(encoder))


def _as_categories(encoder: Any, columns: list[Derived]) -> Iterator[Derived]:
    """An encoder sees dates as they are, unless they reached it in one array with numbers."""
    for column, number, categories in zip(columns, as_numbers(columns), encoder.categories_, strict=True):
        yield number if categories.dtype.kind in "iuf" else replace(column, clock=None)


def _categories(encoder: Any, at: int) -> tuple[Any, ...]:
    return tuple(map(cell_of, encoder.categories_[at]))


def _looked_up(table: dict[Any, Any], otherwise: Any, cell: Any) -> Any:
    return table.get(cell, otherwise)


_FOLDS: dict[type, Fold] = {
    ColumnTransformer: _side_by_side,
    FunctionTransformer: _mapped,
    OneHotEncoder: _one_hot,
    OrdinalEncoder: _ordinal,
    SimpleImputer: _imputed,
    **SCALERS,
}
