"""Rows with the results that the rules give, as a file with which any other system can be tested."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from tree2rules.errors import Error
from tree2rules.files import replacing
from tree2rules.printing.literals import json_text, plain_text
from tree2rules.printing.spreadsheet import as_text
from tree2rules.verify.runners.runner import Record

JSON_START = '{"input": {'


def require_case_file(path: str | PathLike[str]) -> None:
    if not str(path).lower().endswith((".csv", ".jsonl")):
        raise Error(f"cases are written as JSON lines or as CSV, so {path} must end in .jsonl or .csv")


def write_cases(path: str | PathLike[str], records: Sequence[Record], results: Mapping[str, list[Any]]) -> list[str]:
    """Gives notes."""
    expected = [dict(zip(results, row, strict=True)) for row in zip(*results.values(), strict=True)]
    notes = [f"wrote {len(records):,} cases to {path}"]
    text = io.StringIO()
    if str(path).lower().endswith(".jsonl"):
        for record, own in zip(records, expected, strict=True):
            text.write(f'{{"input": {_json(record)}, "expected": {_json(own)}}}\n')
    else:
        rows = [[*records[0], *results]] if records else []
        rows += (
            [*map(_cell, (*record.values(), *own.values()))] for record, own in zip(records, expected, strict=True)
        )
        guarded = [list(map(as_text, row)) for row in rows]
        csv.writer(text, lineterminator="\r\n").writerows(guarded)
        if guarded != rows:
            notes.append("put an apostrophe before text that a spreadsheet would run; a .jsonl file has it as it is")
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))
    return notes


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def _cell(value: Any) -> str:
    return "" if _is_missing(value) else plain_text(value)


def _json(record: Mapping[str, Any]) -> str:
    def text(value: Any) -> str:
        if _is_missing(value):
            return "null"
        return plain_text(value) if isinstance(value, list) else json_text(value)

    return "{" + ", ".join(f"{json.dumps(name, ensure_ascii=False)}: {text(v)}" for name, v in record.items()) + "}"
