"""Dates in the usual spellings. The order of day and month is never guessed."""

import re
from datetime import date, datetime

import numpy as np
import pyarrow.compute as pc

from tree2rules.errors import Error
from tree2rules.tables.arrays import Floats, Mask, encode, indexes, matches
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.words import Reading, Words

_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_TIME = r"(?:T|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SHAPE = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}年\d\d?月\d\d?日",
        # 1.2.10 is more often a version than a date.
        r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
        rf"{_DAY}[-/. ]*[A-Za-z]{{3,9}}[-/., ]*(?:\d\d){{1,2}}|[A-Za-z]{{3,9}}[-. ]+{_DAY}[-, ]+\d{{4}}",
    ]
)
_FIELD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_FIRST_YEAR_OF_1900S = 69


def _ordinal(fields: list[str], order: str) -> float:
    year, month, day = (fields[order.index(part)] for part in "ymd")
    if len(year) == 2:
        year = ("19" if year >= str(_FIRST_YEAR_OF_1900S) else "20") + year
    try:
        return date(int(year), _MONTHS.get(month) or int(month), int(day)).toordinal() if len(year) == 4 else np.nan
    except ValueError:
        return np.nan


def _by_order(text: str) -> list[float]:
    """The day that a text stands for under each of the orders."""
    fields = [digits or word for digits, word in _FIELD.findall(text.lower())]
    if len(fields) != 3:
        return [np.nan] * len(_ORDERS)
    evident = "mdy" if fields[0].isalpha() else "dmy" if fields[1].isalpha() else "ymd" if len(fields[0]) == 4 else None
    return [_ordinal(fields, evident or order) for order in _ORDERS]


class DateReader:
    """Reads one column. It holds to the orders of day and month that earlier batches left open."""

    def __init__(self, options: ReadOptions) -> None:
        self._format = options.date_format
        self._orders = np.ones(len(_ORDERS), np.bool_)

    def read(self, words: Words) -> Reading:
        days = self._by_order(words)
        resembles = (~np.isnan(days)).sum(axis=1) > 0
        if self._format is not None:
            formatted = self._by_format(words, self._format)
            evident = np.where((days == days[:, :1]).all(axis=1), days[:, 0], np.nan)
            return Reading(np.where(np.isnan(formatted), evident, formatted), resembles | ~np.isnan(formatted))
        read = np.where(self._orders, (~np.isnan(days)).sum(axis=0), -1)
        self._orders = read == read.max()
        days = days[:, self._orders]
        unsure = (np.nan_to_num(days) != np.nan_to_num(days[:, :1])).any(axis=1)
        return Reading(days[:, 0], resembles, self._doubt(words, unsure) if unsure.any() else None)

    def _doubt(self, words: Words, unsure: Mask) -> Error:
        text = words.trimmed[int(np.argmax(unsure))].as_py()
        mark = next(char for char in text if not char.isdigit())
        year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", text) else "%y"
        orders = [order for order, open_ in zip(_ORDERS, self._orders, strict=True) if open_]
        formats = [mark.join(year if part == "y" else f"%{part}" for part in order) for order in orders]
        return words.error(unsure, f"could be more than one date; pass --date-format {' or '.join(formats)}")

    @staticmethod
    def _by_order(words: Words) -> Floats:
        texts = pc.replace_substring_regex(words.trimmed, _TIME, "")
        shaped = np.flatnonzero(matches(texts, _SHAPE) & words.filled)
        codes, distinct = encode(texts.take(indexes(shaped)))
        days = np.full((len(texts), len(_ORDERS)), np.nan)
        if len(shaped):
            days[shaped] = np.array([_by_order(text) for text in distinct.to_pylist()])[codes]
        return days

    @staticmethod
    def _by_format(words: Words, written: str) -> Floats:
        timed = re.search("%[HIXc]", written)
        codes, distinct = encode(words.trimmed if timed else pc.replace_substring_regex(words.trimmed, _TIME, ""))
        days: Floats = np.array([_formatted(text, written) for text in distinct.to_pylist()], np.float64)[codes]
        return np.where(words.filled, days, np.nan)


def _formatted(text: str, written: str) -> float:
    try:
        day = datetime.strptime(text, written)
    except re.error:
        raise Error(f"--date-format {written!r} repeats a code") from None
    except ValueError as error:
        if "directive" in str(error) or "stray %" in str(error):
            raise Error(f"--date-format: {error}") from None
        return np.nan
    # With nothing between the fields, strptime would take the amount 202411 for 2024-1-1.
    return np.nan if text.isdigit() and len(day.strftime(written)) != len(text) else day.toordinal()
