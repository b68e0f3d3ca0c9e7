"""A column on its way through a scikit-learn pipeline: its source, what was done to it, and how it is stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import sklearn

from tree2rules.interop.sklearn.cells import Conversion, Mark, Substitution
from tree2rules.interop.sklearn.dates import Clock
from tree2rules.model.values import Ranges

FLOAT64 = np.dtype(np.float64)


class Container(Enum):
    """What holds the columns between two steps. The values are those of `set_output`."""

    ARRAY = "default"
    PANDAS = "pandas"
    POLARS = "polars"
    SPARSE = "sparse"


@dataclass(frozen=True, slots=True)
class Derived:
    """A column that the steps derive from the raw column at `source`."""

    source: int
    dtype: np.dtype[Any] | None = None
    """Steps compute in the type that they are given, so it decides how they round. None if nothing shows it."""
    container: Container = Container.PANDAS
    clock: Clock | None = None
    """Set while the column still holds dates."""
    conversions: tuple[Conversion, ...] = ()
    listed: tuple[Any, ...] = ()
    """The cells that some step singles out."""
    fills: tuple[Any, ...] = ()
    """What imputers put in."""
    is_rescaled: bool = False
    """Whether some step computed with the raw values."""

    def of(self, cell: Any) -> Any:
        for convert in self.conversions:
            if cell is not Mark.REFUSED:
                cell = convert(cell)
        return cell

    def preimages(self, sets: list[Ranges]) -> list[Ranges]:
        """For each set of derived numbers, the raw numbers or dates that end up in it."""
        for conversion in reversed(self.conversions):
            sets = conversion.preimages(sets)
        return sets

    @property
    def passes_through(self) -> bool:
        """Whether values that are not singled out stay as they are."""
        return not self.is_rescaled and self.of(Mark.OTHER) is Mark.OTHER

    @property
    def is_continuous(self) -> bool:
        """Whether the order of the raw values matters, and not only which category each is."""
        return self.is_rescaled or self.passes_through

    def then(self, convert: Callable[[Any], Any], listed: tuple[Any, ...], fills: tuple[Any, ...] = ()) -> Derived:
        derived = replace(self, conversions=(*self.conversions, Substitution(convert, listed)))
        # Behind an encoder or a scaler, a step sees numbers that are not values of the raw column.
        if not self.passes_through:
            return derived
        return replace(derived, listed=self.listed + listed, fills=self.fills + fills)

    def indicator_of(self, code: int) -> Derived:
        """1 where the column holds this code, and 0 elsewhere."""
        return self.then(lambda cell: int(cell == code), (code,))

    def rescaled(self, conversion: Conversion) -> Derived:
        return replace(self, conversions=(*self.conversions, conversion), is_rescaled=self.is_continuous, clock=None)

    def stored(self, dtype: Any, container: Container) -> Derived:
        return replace(self, dtype=None if dtype is None else np.dtype(dtype), container=container)


def output_container(step: Any, is_sparse: bool = False) -> Container:
    if is_sparse:
        return Container.SPARSE
    chosen = getattr(step, "_sklearn_output_config", {})
    return Container(chosen.get("transform", sklearn.get_config()["transform_output"]))


def are_sparse(columns: Sequence[Derived]) -> bool:
    return any(column.container is Container.SPARSE for column in columns)


def common_type(columns: Sequence[Derived]) -> np.dtype[Any] | None:
    """The type of one array that holds all the columns."""
    types = {column.dtype for column in columns}
    known = [dtype for dtype in types if dtype is not None]
    if not known or len(known) < len(types):
        return None
    return np.result_type(*known) if all(dtype.kind in "biuf" for dtype in known) else np.dtype(object)


def float_type(columns: Sequence[Derived], fitted: Any = None) -> np.dtype[Any]:
    """The type in which a step computes. `fitted` is the type that it was fitted in, if it shows that."""
    dtype = common_type(columns)
    if dtype is None:
        dtype = FLOAT64 if fitted is None else fitted
    elif columns[0].container is Container.POLARS:
        # scikit-learn does not look at the types of a Polars frame.
        dtype = FLOAT64
    return dtype if dtype.kind == "f" else FLOAT64


def in_one_array(columns: Sequence[Derived]) -> list[Derived]:
    """The columns with the one type that a matrix has for all."""
    dtype = common_type(columns)
    container = Container.SPARSE if are_sparse(columns) else Container.ARRAY
    return [column.stored(dtype, container) for column in _with_dates_aligned(columns)]


def as_numbers(columns: Sequence[Derived]) -> list[Derived]:
    """The columns cast to floats together, which turns dates into counts."""
    return [column.rescaled(column.clock) if column.clock else column for column in _with_dates_aligned(columns)]


def _with_dates_aligned(columns: Sequence[Derived]) -> Iterator[Derived]:
    """Dates among dates take the finest of their units. Among numbers, Polars makes floats of them."""
    units = [column.clock.dtype for column in columns if column.clock]
    for column in columns:
        if column.clock is None:
            yield column
        elif len(units) == len(columns):
            yield replace(column, clock=replace(column.clock, dtype=np.result_type(*units)))
        else:
            yield column.rescaled(replace(column.clock, missing_becomes=Mark.NAN))
