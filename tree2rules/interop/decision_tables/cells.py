"""A cell of tests, as people type one, to the values that pass it."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.model.values import Kind, Value, ValueSet, compared, is_empty, one_of, present
from tree2rules.tables.grid import quoted

QUOTED = r""""(?:[^"\\]|\\.)*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)"""
_ANYTHING = ("", "-", "–", "—", "--", "*", "any", "anything", "otherwise", "else")
_IN_DOUBT = ("all", "n/a", "n.a.", "na", "#n/a", "nan", "?", '"', "ditto", "blank", "(blank)", "empty")
_MISSING = ("missing", "null", "is missing", "is null")
_BEFORE = {
    "<=": "<=|=<|≤|at most|up to|no more than",
    ">=": ">=|=>|≥|at least|no less than",
    "!=": "!=|<>|≠",
    "<": "<|less than|fewer than|under|below|before",
    ">": ">|more than|greater than|over|above|after",
    "=": "==?",
}
_MORE, _LESS = "more|over|above|older|higher|greater|up|later", "less|fewer|under|below|younger|lower|earlier"
_AFTER = {">=": rf"\+|(?:or|and) (?:{_MORE})", "<=": rf"(?:or|and) (?:{_LESS})"}
# A number or a day, in any notation.
_AMOUNT = (
    r"[-+−]?[$€£¥]? ?[.,]?\d(?:(?<=\d)-(?=\d\d?-\d)\d\d?-|[\d/'’ \u00a0\u202f]|[.,](?=\d)|[eE][-+]?\d)*? ?[%$€£¥]?"
)
_COMPARISONS = [
    *((sign, re.compile(rf"(?:{words}) ?({_AMOUNT})", re.IGNORECASE)) for sign, words in _BEFORE.items()),
    *((sign, re.compile(rf"({_AMOUNT}) ?(?:{words})", re.IGNORECASE)) for sign, words in _AFTER.items()),
]
_INTERVAL = re.compile(rf"([\[\](]) ?({_AMOUNT}) ?\.\. ?({_AMOUNT}) ?([\[\])])")
_SPAN = re.compile(rf"(?:from |between (?=.* and ))?({_AMOUNT}) ?(?:[-–—]|\.\.|to|and) ?({_AMOUNT})", re.IGNORECASE)
_A_DAY = re.compile(r"\d{1,4}-\d\d?-\d{1,4}")
# A comma between digits may be a number's own, and the "or" of "65 or more" is.
_SEPARATOR = re.compile(rf"(?i){QUOTED}|(?P<between>;|(?<!\d),|,(?!\d)| or (?!(?:{_MORE}|{_LESS})(?:$|[,;])))")
_NEGATION = re.compile(r"(?:not ?\((.*)\)|(?:not (?:in )?|except |!= ?|<> ?|≠ ?)(.+))", re.IGNORECASE)
_LONGEST_PART = 100
_SIGNS = re.compile(r"[<>≤≥≠=*]|\.\.|^[\[(].*[\])]$|^\d.*[-–—+] ?\d*$")


class Bound(NamedTuple):
    operator: str
    literal: str


class Part(NamedTuple):
    """One of a cell's alternatives. With no bounds, it is the missing value."""

    bounds: tuple[Bound, ...]
    is_loose: bool = False
    """Whether it is a range such as 1-5, which does not say if its ends belong to it."""


class Cell(NamedTuple):
    parts: list[Part]
    is_negated: bool
    or_missing: bool

    def literals(self) -> Iterator[str]:
        return (bound.literal for part in self.parts for bound in part.bounds)

    def values(self, meanings: Mapping[str, Value], kind: Kind) -> ValueSet:
        listed = [meanings[part.bounds[0].literal] for part in self.parts if _is_listed(part)]
        ranges = [_range(part, meanings, kind) for part in self.parts if part.bounds and not _is_listed(part)]
        values = reduce(or_, ranges, one_of(listed, kind))
        if len(ranges) > 1 and values == present(kind):
            raise Refusal("a comma means or, so every value passes; for a range, write: >= 1 and < 5")
        has_missing = any(not part.bounds for part in self.parts)
        if self.is_negated:
            return (~values).with_missing(self.or_missing)
        return values.with_missing(has_missing or self.or_missing)


def _is_listed(part: Part) -> bool:
    return len(part.bounds) == 1 and part.bounds[0].operator == "="


def _range(part: Part, meanings: Mapping[str, Value], kind: Kind) -> ValueSet:
    if not kind.ordered:
        raise Refusal('this compares by size, and the column also holds text; put text in "quotes" or correct it')
    values = reduce(and_, (compared(operator, meanings[literal], kind) for operator, literal in part.bounds))
    if is_empty(values):
        raise Refusal("no value lies in this range")
    return values


def read_cell(text: str) -> Cell | None:
    """None matches anything."""
    if text.lower() in _ANYTHING:
        return None
    if '"' not in text:
        text = " ".join(text.replace("\n", ", ").split())
    rest = re.sub(" or missing$", "", text, flags=re.IGNORECASE)
    negation = _NEGATION.fullmatch(rest)
    inner = rest if negation is None else negation[1] or negation[2] or ""
    pieces = _pieces(inner)
    if negation and negation[2] and not _is_plainly_negated(rest, pieces):
        raise Refusal(f'{quoted(text)} may be a value or a denial; write it in "quotes", or as not(...)')
    return Cell([part for piece in pieces for part in _parts(piece)], negation is not None, rest != text)


def _is_plainly_negated(text: str, pieces: list[str]) -> bool:
    """`not employed` may well be a category of its own."""
    first = pieces[0]
    is_plain = not text[0].isalpha() or not first[:1].isalpha() or first.lower() in _MISSING
    return len(pieces) == 1 and is_plain


def _pieces(text: str) -> list[str]:
    cuts = [found.span() for found in _SEPARATOR.finditer(text) if found["between"]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _parts(piece: str) -> Iterator[Part]:
    if piece.lower() in _MISSING:
        yield Part(())
    elif piece.lower() in _IN_DOUBT or piece.lower() in _ANYTHING:
        raise Refusal(f'{quoted(piece)} may mean several things; write - for any value, missing, or text in "quotes"')
    elif re.fullmatch(r"\d+(?:,\d+)+", piece):
        if re.fullmatch(r"\d+,\d+|\d{1,3}(?:,\d{3})+", piece):
            raise Refusal(f"{piece} may be one number or several; write a list as 1, 5 and one number as = {piece}")
        yield from (Part((Bound("=", number),)) for number in piece.split(","))
    else:
        yield _range_in(piece) or Part((Bound("=", _literal(piece)),))


def _literal(piece: str) -> str:
    literal = re.sub("^==? ?", "", piece)
    if (
        not re.fullmatch(QUOTED, literal)
        and not _A_DAY.fullmatch(literal)
        and not re.fullmatch(_AMOUNT, literal[:_LONGEST_PART])
    ):
        has_amount = re.search(rf"(?i)\b(?:{'|'.join(_BEFORE.values())}|from|to|between|and|or) ?\d", literal)
        if _SIGNS.search(literal) or has_amount or '"' in literal:
            raise Refusal(f'{quoted(piece)} is no test that can be read; if it is text, put it in "quotes"')
    return literal


def _range_in(piece: str) -> Part | None:
    if len(piece) > _LONGEST_PART or _A_DAY.fullmatch(piece):
        return None
    if found := _INTERVAL.fullmatch(piece):
        opening, low, high, closing = found.groups()
        return Part((Bound(">=" if opening == "[" else ">", low), Bound("<=" if closing == "]" else "<", high)))
    if bound := _bound(piece):
        return Part((bound,))
    bounds = [_bound(side.strip()) for side in re.split("(?i) and |&&?", piece)]
    if len(bounds) == 2 and bounds[0] and bounds[1]:
        return Part((bounds[0], bounds[1]))
    found = None if re.fullmatch(_AMOUNT, piece) else _SPAN.fullmatch(piece)
    if found and (" and " not in piece.lower() or piece.lower().startswith("between")):
        return Part((Bound(">=", found[1].strip()), Bound("<=", found[2].strip())), is_loose=True)
    return None


def _bound(text: str) -> Bound | None:
    for operator, pattern in _COMPARISONS:
        if found := pattern.fullmatch(text):
            return Bound(operator, found[1].strip())
    return None
