"""Columns that say nothing about new rows: identifiers, free text and empty ones."""

import re

import numpy as np

from tree2rules.model.values import Kind
from tree2rules.tables.coding import gaps, is_whole
from tree2rules.tables.columns import Column

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|identifier)|id[\W_].*|#|no\.|nr\.?|index|idx|key|unnamed: 0|__index_level_0__"
    r"|(row|record|serial|case|customer|account|order|invoice|ticket)[\W_]?(id|no\.?|num|number)|row|rownames)"
    r"|.*[a-z](Id|ID)|.*(编号|序号)"
)
_TELLING_ROWS = 20
_UNIQUE_SHARE = 0.95
_PROSE_SHARE = 0.5
_PROSE_WORDS = 5


def is_empty(column: Column) -> bool:
    if column.categories is not None:
        return not column.categories
    return bool(np.isnan(column.values[0]) and np.isnan(column.values).all())


def why_useless(column: Column, saved_index: bool) -> str | None:
    """What the column is, if it should be left out of learning."""
    if (saved_index or _ID_NAME.fullmatch(column.name)) and _names_each_row(column):
        return "a row identifier"
    if column.kind is not Kind.TEXT or len(texts := column.categories or ()) < _TELLING_ROWS:
        return None
    share = len(texts) / np.count_nonzero(~gaps(column))
    if share > _PROSE_SHARE and sum(len(str(text).split()) for text in texts) >= _PROSE_WORDS * len(texts):
        return "free text"
    return "different in nearly every row" if share >= _UNIQUE_SHARE else None


def _names_each_row(column: Column) -> bool:
    present = column.values[~gaps(column)]
    if len(present) < 2 or column.kind not in (Kind.NUMBER, Kind.TEXT):
        return False
    if column.categories is not None:
        return len(column.categories) == len(present)
    return is_whole(present) and bool(np.diff(np.sort(present)).all())
