"""Keyword arguments to the option records that they mirror."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from tree2rules.errors import Error, did_you_mean
from tree2rules.tables.options import ReadOptions

_ELSEWHERE = {"threads": "set_threads()", "cv": "cross_validate()", "frontier": "frontier()", "simplify": "to_rules()"}


def names_of(record: Any) -> list[str]:
    return [field.name for field in fields(record)]


def refuse_unknown(keywords: Iterable[str], *records: Any, also: Iterable[str] = ()) -> None:
    known = [*(name for record in records for name in names_of(record)), *also]
    for keyword in keywords:
        if keyword not in known:
            if keyword in _ELSEWHERE:
                raise Error(f"there is no option {keyword!r} here; use {_ELSEWHERE[keyword]}")
            raise Error(f"there is no option {keyword!r}{did_you_mean(keyword, known)}")


def picked[Options](record: type[Options], keywords: Mapping[str, Any]) -> Options:
    """The record, from those of the keywords that are its own. None stands for the default."""
    return record(**{name: keywords[name] for name in names_of(record) if keywords.get(name) is not None})


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    refuse_unknown(keywords, ReadOptions)
    return picked(ReadOptions, keywords)


def tell(notes: Iterable[str]) -> None:
    """What the command line would note about reading a table, such as rows that were skipped."""
    import logging

    for note in notes:
        logging.getLogger("tree2rules").warning(note)
