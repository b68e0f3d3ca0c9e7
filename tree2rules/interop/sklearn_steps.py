"""What the steps in front of a scikit-learn tree make of each raw column."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from tree2rules.errors import Error
from tree2rules.model.reading import plain


class Mark(Enum):
    """Cells that no plain value stands for."""

    NAN = auto()
    OTHER = auto()
    """Any value that no step singles out."""
    REFUSED = auto()
    """scikit-learn raises an error on it."""


Conversion = Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Derived:
    """A column that the steps derive from the raw column at `source`."""

    source: int
    conversions: tuple[Conversion, ...] = ()
    listed: tuple[Any, ...] = ()
    """The cells that some step singles out."""
    fills: tuple[Any, ...] = ()
    """What imputers put in."""

    def of(self, cell: Any) -> Any:
        for convert in self.conversions:
            if cell is not Mark.REFUSED:
                cell = convert(cell)
        return cell

    @property
    def passes_through(self) -> bool:
        """Whether values that are not singled out stay as they are."""
        return self.of(Mark.OTHER) is Mark.OTHER

    def then(self, convert: Conversion, listed: tuple[Any, ...], fills: tuple[Any, ...] = ()) -> Derived:
        derived = replace(self, conversions=(*self.conversions, convert))
        # Behind an encoder, a step sees codes, which are not values of the raw column.
        return (
            replace(derived, listed=self.listed + listed, fills=self.fills + fills) if self.passes_through else derived
        )


def is_gap(cell: Any) -> bool:
    """Whether rules read the cell as missing."""
    return cell is Mark.NAN or plain(cell) is None


def flat_steps(step: Any) -> Iterator[Any]:
    """The steps that do something, with nested pipelines opened."""
    if type(step) is Pipeline:
        for _, inner in step.steps:
            yield from flat_steps(inner)
    elif not (step is None or (isinstance(step, str) and step == "passthrough")):
        yield step


def require_known(steps: Iterable[Any]) -> None:
    for step in steps:
        # A subclass may transform in its own way.
        if type(step) not in _STEPS or (type(step) is FunctionTransformer and step.func is not None):
            raise Error(
                f"from_sklearn cannot fold the step {type(step).__name__} into rules; it knows Pipeline, "
                "ColumnTransformer, OneHotEncoder, OrdinalEncoder, SimpleImputer and passthrough"
            )


def derive(steps: Sequence[Any], columns: list[Derived]) -> list[Derived]:
    """The columns that come out of the fitted steps."""
    require_known(steps)
    for step in steps:
        if type(step) is not FunctionTransformer and getattr(step, "n_features_in_", None) != len(columns):
            raise Error(f"from_sklearn: the {type(step).__name__} is not fitted on the columns that reach it")
        columns = list(_STEPS[type(step)](step, columns))
    return columns


def _cell(value: Any) -> Any:
    """A NumPy scalar as Python's own, and NaN as a key that equals itself."""
    value = value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value
    is_nan = math.isnan(value) if isinstance(value, float) else type(value).__name__ == "NAType"
    return Mark.NAN if is_nan else value


def _side_by_side(transformer: Any, columns: list[Derived]) -> Iterator[Derived]:
    if any(weight != 1 for weight in (transformer.transformer_weights or {}).values()):
        raise Error("from_sklearn cannot fold a ColumnTransformer's transformer_weights into rules; fit without them")
    for name, step, _ in transformer.transformers_:
        chosen = [columns[at] for at in transformer._transformer_to_input_indices.get(name, ())]
        if chosen and not (isinstance(step, str) and step == "drop"):
            yield from derive(list(flat_steps(step)), chosen)


def _imputed(imputer: Any, columns: list[Derived]) -> Iterator[Derived]:
    marker = _cell(imputer.missing_values)
    for column, statistic in zip(columns, imputer.statistics_, strict=True):
        if _cell(statistic) is not Mark.NAN or imputer.keep_empty_features:
            fill = _cell(np.array([statistic], getattr(imputer, "_fill_dtype", object))[0])
            yield column.then(partial(_filled, marker, fill), (marker,), (fill,))
    for at in imputer.indicator_.features_ if imputer.add_indicator else ():
        yield columns[at].then(partial(_indicated, marker), (marker,))


def _filled(marker: Any, fill: Any, cell: Any) -> Any:
    if cell == marker:
        return fill
    return Mark.REFUSED if cell is Mark.NAN else cell


def _indicated(marker: Any, cell: Any) -> Any:
    return Mark.REFUSED if _filled(marker, 1, cell) is Mark.REFUSED else int(cell == marker)


def _groups(encoder: Any, at: int, apart: Any = Mark.OTHER) -> tuple[dict[Any, int], int | None]:
    """Each category's code, but for `apart`, and the last code if the infrequent ones share it."""
    pooled = encoder.infrequent_categories_[at] if hasattr(encoder, "infrequent_categories_") else None
    rare = {_cell(value) for value in (() if pooled is None else pooled)}
    frequent = [cell for cell in map(_cell, encoder.categories_[at]) if cell not in rare and cell is not apart]
    codes = {cell: code for code, cell in enumerate(frequent)} | dict.fromkeys(rare, len(frequent))
    return codes, len(frequent) if rare else None


def _one_hot(encoder: Any, columns: list[Derived]) -> Iterator[Derived]:
    for at, column in enumerate(columns):
        codes, infrequent = _groups(encoder, at)
        unknown, listed = _unknown_code(encoder.handle_unknown, infrequent), _categories(encoder, at)
        dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[at]
        left_out = None if dropped is None else codes[listed[dropped]]
        coded = column.then(partial(_looked_up, codes, unknown), listed)
        for code in range(max(codes.values()) + 1):
            if code != left_out:
                yield coded.then(partial(_looked_up, {code: 1}, 0), ())


def _unknown_code(handling: str, infrequent: int | None) -> Any:
    if handling == "warn" and infrequent is not None and tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
        raise Error('from_sklearn needs scikit-learn 1.9 for a OneHotEncoder with handle_unknown="warn" and pooling')
    return {"error": Mark.REFUSED, "ignore": None}.get(handling, infrequent)


def _ordinal(encoder: Any, columns: list[Derived]) -> Iterator[Derived]:
    def stored(code: Any) -> Any:
        return _cell(np.array([code]).astype(encoder.dtype)[0])

    unknown = Mark.REFUSED if encoder.handle_unknown == "error" else stored(encoder.unknown_value)
    for at, column in enumerate(columns):
        listed = _categories(encoder, at)
        codes = {cell: stored(code) for cell, code in _groups(encoder, at, apart=Mark.NAN)[0].items()}
        if Mark.NAN in listed:
            codes[Mark.NAN] = stored(encoder.encoded_missing_value)
        yield column.then(partial(_looked_up, codes, unknown), listed)


def _categories(encoder: Any, at: int) -> tuple[Any, ...]:
    return tuple(map(_cell, encoder.categories_[at]))


def _looked_up(table: dict[Any, Any], otherwise: Any, cell: Any) -> Any:
    return table.get(cell, otherwise)


_STEPS: dict[type, Callable[[Any, list[Derived]], Iterable[Derived]]] = {
    ColumnTransformer: _side_by_side,
    FunctionTransformer: lambda _, columns: columns,
    OneHotEncoder: _one_hot,
    OrdinalEncoder: _ordinal,
    SimpleImputer: _imputed,
}
