"""Keyword arguments to the option records that they mirror."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from tree2rules.errors import Error, did_you_mean
from tree2rules.learners.options import ShapeOptions
from tree2rules.option_names import option, option_name
from tree2rules.tables.options import ReadOptions

_ELSEWHERE = {
    "threads": "set_threads()",
    "cv": "cross_validate()",
    "frontier": "frontier()",
    "simplify": "to_rules()",
    "start": "learn()",
}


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


def split_off_shape(options: Mapping[str, Any]) -> tuple[ShapeOptions, dict[str, Any]]:
    others = {name: value for name, value in options.items() if name not in names_of(ShapeOptions)}
    return picked(ShapeOptions, options), others


def refresh_keywords(keywords: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Takes `start`, `max_edits` and `lock` out."""
    start, max_edits, lock = (keywords.pop(name, None) for name in ("start", "max_edits", "lock"))
    if start is None and (max_edits is not None or lock):
        raise Error(f"{option_name('lock' if lock else 'max_edits')} is for a refresh, so it needs {option('start')}")
    return start, max_edits, lock


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    refuse_unknown(keywords, ReadOptions)
    return picked(ReadOptions, keywords)


def tell(notes: Iterable[str]) -> None:
    """What the command line would note about reading a table, such as rows that were skipped."""
    import logging

    for note in notes:
        logging.getLogger("tree2rules").warning(note)
