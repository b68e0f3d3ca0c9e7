"""Results as CSV, built a column at a time. A cell is quoted only where it must be."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tree2rules.engine.batch import Coded
from tree2rules.errors import Error
from tree2rules.model.text import plain_text
from tree2rules.tables.arrays import indexes, strings


def _cell(text: str, separator: str) -> str:
    text = text.encode(errors="backslashreplace").decode()
    return '"' + text.replace('"', '""') + '"' if any(char in text for char in (separator, '"', "\r", "\n")) else text


def header_line(names: Iterable[str], separator: str) -> bytes:
    return (separator.join(_cell(name, separator) for name in names) + "\n").encode()


def lines(kept: Any, results: Sequence[Coded], separator: str) -> Any:
    """The bytes of one line per row: the `kept` Arrow columns, then the results."""
    if not len(results[0].codes):
        return b""
    joint = strings([separator]).cast(pa.large_string())[0]
    columns = [_kept_cells(kept[name], name, separator) for name in kept.column_names]
    for result in results:
        ending = "\n" if result is results[-1] else ""
        labels = [_cell("" if label is None else plain_text(label), separator) for label in (None, *result.labels)]
        cells = strings(label + ending for label in labels).cast(pa.large_string())
        columns.append(cells.take(indexes(result.codes + 1)))
    joined = pc.binary_join_element_wise(*columns, joint, null_handling="replace")
    offsets = np.frombuffer(joined.buffers()[1], np.int64, len(joined) + 1)
    return joined.buffers()[2][: int(offsets[-1])]


def _kept_cells(column: Any, name: str, separator: str) -> Any:
    try:
        cells = column.cast(pa.large_string()).combine_chunks()
    except pa.ArrowException:
        raise Error(f"the column {name!r} holds {column.type}, which CSV cannot; leave it out of --keep") from None
    special = pc.match_substring_regex(cells, f'["\r\n{separator}]')
    if not pc.any(special).as_py():
        return cells
    quote, nothing = strings(['"', ""]).cast(pa.large_string())
    quoted = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, nothing)
    return pc.if_else(special, quoted, cells)
