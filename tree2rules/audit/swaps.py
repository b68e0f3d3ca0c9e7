"""The swap set of a changed policy: its old decisions against its new ones, on a table."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tree2rules.audit.scores import percent
from tree2rules.errors import Error, did_you_mean
from tree2rules.model.values import Value
from tree2rules.option_names import option, option_name
from tree2rules.printing.frames import records_frame
from tree2rules.printing.literals import name_text, plain_text
from tree2rules.printing.passages import Table
from tree2rules.tables.arrays import Floats
from tree2rules.tables.coding import as_categories, category_counts, per_row
from tree2rules.tables.columns import Column

UNCHANGED = "the same"

_MOST_CELLS_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Swap:
    """The rows that had one decision and now have another, or the same. For an amount, `new` says which way it went."""

    old: Any
    new: Any
    rows: int
    rate: float | None = None
    value: float | None = None


class Measure(NamedTuple):
    """A number for each row, which is NaN where the table has none."""

    title: str
    numbers: Floats


@dataclass(frozen=True, slots=True)
class SwapSet:
    """The cells that changed come first, each the largest first. The titles say what `rate` and `value` measure."""

    fact: str
    cells: tuple[Swap, ...]
    rate_title: str | None = None
    value_title: str | None = None

    def __str__(self) -> str:
        return str(self.table())

    def table(self) -> Table:
        titles = [title for title in (self.rate_title, self.value_title) if title]
        table = [[f"old {name_text(self.fact)}", "new", "rows", *titles]]
        for cell in self.cells[:_MOST_CELLS_SHOWN]:
            row = [
                *("no decision" if value is None else plain_text(value) for value in (cell.old, cell.new)),
                f"{cell.rows:,}",
            ]
            if self.rate_title:
                row.append(percent(cell.rate))
            if self.value_title:
                row.append(f"{cell.value:,.2f}")
            table.append(row)
        n_hidden = len(self.cells) - _MOST_CELLS_SHOWN
        return Table(table, 2, f"and {n_hidden:,} more pairs" if n_hidden > 0 else "")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each cell."""
        return records_frame(self.cells, Swap)


def swap_set(
    fact: str, cell_of_row: NDArray[Any], pairs: list[tuple[Any, Any]], rate: Measure | None, value: Measure | None
) -> SwapSet:
    """`pairs` has the old and the new decision of each cell."""

    def sums(numbers: NDArray[Any]) -> list[float]:
        return list(
            np.bincount(cell_of_row, np.nan_to_num(numbers, posinf=np.inf, neginf=-np.inf), len(pairs)).tolist()
        )

    counts = np.bincount(cell_of_row, minlength=len(pairs)).tolist()
    rates: list[float | None] = [None] * len(pairs)
    if rate is not None:
        answered = zip(sums(rate.numbers), sums(~np.isnan(rate.numbers) * 1.0), strict=True)
        rates = [positives / n_rows if n_rows else None for positives, n_rows in answered]
    values = [None] * len(pairs) if value is None else sums(value.numbers)
    figures = zip(pairs, counts, rates, values, strict=True)
    cells = [Swap(old, new, n_rows, share, total) for (old, new), n_rows, share, total in figures if n_rows]
    cells.sort(key=lambda cell: (cell.old == cell.new or cell.new == UNCHANGED, -cell.rows))
    return SwapSet(fact, tuple(cells), rate and rate.title, value and value.title)


def rate_of(column: Column, positive: Value | None) -> Measure:
    """1 for each row of the positive class, and else 0. By default that is true, 1 or yes, or the rarer."""
    coded = as_categories(column)
    labels = list(coded.categories or ())
    by_word = {plain_text(label).casefold(): label for label in labels}
    if positive is not None:
        if plain_text(positive).casefold() not in by_word:
            hint = did_you_mean(plain_text(positive), map(plain_text, labels))
            raise Error(f"{option_name('positive')}: no row has {positive!r} in {column.name!r}{hint}")
        label = by_word[plain_text(positive).casefold()]
    elif len(by_word) > 2 or not labels:
        raise Error(f"{column.name!r} has {len(by_word):,} values, so its rate needs {option('positive')}")
    else:
        rarer = labels[int(np.argmin(category_counts(coded.values, len(labels))))]
        label = next((by_word[word] for word in ("true", "1", "1.0", "yes") if word in by_word), rarer)
    word = plain_text(label).casefold()
    is_positive = np.array([plain_text(other).casefold() == word for other in labels], np.float64)
    return Measure(f"{column.name} = {plain_text(label)}", per_row(is_positive, coded.values, np.nan))
