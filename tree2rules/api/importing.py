"""Rules from the files of other systems."""

from collections.abc import Iterable
from typing import Unpack

from tree2rules.api.keywords import read_options, refuse_unknown, tell
from tree2rules.api.options import TableFileKeywords
from tree2rules.api.rules import Rules
from tree2rules.files import PathText
from tree2rules.tables.options import as_names


def from_dmn(path: PathText, *, only: Iterable[str] = ()) -> Rules:
    """Read a DMN model, of version 1.1 to 1.5. What rules cannot express exactly is refused.

    Args:
        path: The `.dmn` file.
        only: The decisions to read, with those that they need. By default, all.

    Returns:
        The rules. A table with one output concludes the decision's name, and one with several `Decision.output`.

    Example:
        >>> t2r.from_dmn("examples/discount.dmn").decide({"Customer": "business", "Order size": 12})
        {'Discount': 0.15}
    """
    from tree2rules.interop.dmn.reading import read_dmn

    return Rules(read_dmn(path, as_names(only)))


def from_table(path: PathText, *, results: Iterable[str] = (), **reading: Unpack[TableFileKeywords]) -> Rules:
    """Read a decision table from a CSV file or a workbook. A cell that is in doubt is refused.

    Args:
        path: The file.
        results: The columns of results. By default, those that are marked THEN, or else the last.
        **reading: How to read it, as the flags say: `sheet`, `decimal` and so on.

    Returns:
        The rules.

    Example:
        >>> t2r.from_table("examples/postage.csv").decide({"weight": 3, "zone": "EU"})
        {'price': 12.5}
    """
    from tree2rules.interop.decision_tables.reading import read_table

    refuse_unknown(reading, also=TableFileKeywords.__annotations__)
    model, notes = read_table(path, as_names(results), read_options(reading))
    tell(notes)
    return Rules(model)
