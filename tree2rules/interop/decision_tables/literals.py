"""The values that are written in one column of a decision table. They all have one type."""

import json
import math
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal

import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.interop.decision_tables.cells import QUOTED
from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.model.values import Value, kind_of, value_at
from tree2rules.printing.table_cells import twin_key
from tree2rules.tables.grid import Grid, Notation, quoted
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.parsing.inference import infer

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3}|%)?")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")


def read_literals(rows: Mapping[str, int], notation: Notation, options: ReadOptions, is_ours: bool) -> dict[str, Value]:
    """`rows` has each literal with a row that it is in. A table that `is_ours` spells values as rule text does."""
    texts = {literal: _unquoted(literal) for literal in rows if re.fullmatch(QUOTED, literal)}
    bare = {literal: row for literal, row in rows.items() if literal not in texts}
    if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, bare), None):
        raise Refusal(f"row {rows[broken]} holds the spreadsheet's error {broken}")
    meanings = {literal: _plain_value(literal) for literal in bare}
    in_doubt = not is_ours and (options.decimal == "," or any(map(_MAY_BE_THOUSANDS.fullmatch, bare)))
    kinds = {value is not None and kind_of(value) for value in meanings.values()}
    if texts or not any(re.search(r"\d", literal) for literal in bare):
        meanings = meanings if len(kinds) == 1 and all(kinds) and not texts else dict(zip(bare, bare, strict=True))
    elif in_doubt or len(kinds) > 1 or not all(kinds):
        meanings = _as_in_a_table(bare, notation, options)
    _refuse_twins([literal for literal in bare if isinstance(meanings[literal], str)], rows)
    return {**meanings, **texts}  # type: ignore[dict-item]


def _unquoted(literal: str) -> str:
    try:
        return json.loads(literal, strict=False) if literal[0] == '"' else literal[1:-1]
    except ValueError:
        raise Refusal(f"{literal} has a backslash that starts no escape; double it") from None


def _plain_value(literal: str) -> Value | None:
    if literal.lower() in ("true", "false"):
        return literal.lower() == "true"
    if _NUMBER.fullmatch(literal):
        if literal.endswith("%"):
            return float(Decimal(literal[:-1]).scaleb(-2))
        return int(literal) if literal.lstrip("-").isdecimal() else float(literal)
    try:
        return date.fromisoformat(literal) if re.fullmatch(r"\d{4}-\d\d-\d\d", literal) else None
    except ValueError:
        return None


def _as_in_a_table(rows: Mapping[str, int], notation: Notation, options: ReadOptions) -> dict[str, Value | None]:
    """By the reader of data tables, which knows how people write numbers and dates, and what is in doubt."""
    grid = Grid("", {"": pa.chunked_array([list(rows)], pa.string())}, list(rows.values()), notation)
    try:
        column = infer(grid, "", options, categorical=False).column
    except Error as error:
        cause = str(error).removeprefix(", ").replace(", column '':", ":")
        raise Refusal(re.sub(r"; correct it, name it in .*| or \S*categorical\S*", "", cause)) from None
    if column.categories is not None:
        return {literal: literal for literal in rows}
    for literal, place in zip(rows, column.values.tolist(), strict=True):
        if not math.isfinite(place):
            raise Refusal(f"row {rows[literal]}: {quoted(literal)} is not a {column.kind}, unlike the rest")
    return {literal: value_at(place, column.kind) for literal, place in zip(rows, column.values.tolist(), strict=True)}


def _refuse_twins(texts: list[str], rows: Mapping[str, int]) -> None:
    firsts: dict[str, str] = {}
    for text in texts:
        first = firsts.setdefault(twin_key(text), text)
        if first != text:
            both = f"{quoted(first)} in row {rows[first]} and {quoted(text)} in row {rows[text]}"
            raise Refusal(f'{both} are nearly the same; spell them alike, or put them in "quotes" if they are two')
