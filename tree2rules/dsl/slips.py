"""A syntax error in the writer's words, with the likely fix."""

import re

from lark import Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from tree2rules.errors import closest
from tree2rules.model.text import RESERVED

Slip = tuple[int, str, str | None]

_BY_CHARACTER = {
    "“”„‘’«»＂": ("curly quotes, as a word processor types them", 'retype them as straight quotes: "..."'),
    "'": ("text in single quotes", 'use double quotes: "..."'),
    '"': ("this text has no closing quote", 'end it with " on the same line'),
    "`": ("this name has no closing backtick", "end it with ` on the same line"),
    "&": ("& is not an operator", "write AND"),
    "|": ("| is not an operator", "write OR"),
    "≤≥≠": ("this sign is not an operator", "write <=, >= or !="),
    "[]": ("a set in square brackets", 'use braces: {"a", "b"}'),
    "%$€£": ("a number with a unit", "write the bare number"),
    "-./": ("this character cannot be part of a name", "put the name in backticks, or text in double quotes"),
}
_WORDS = {
    "NAME": "a name",
    "STRING": "a value",
    "NUMBER": "a number",
    "OPERATOR": "an operator such as =",
    "LBRACE": "{",
    "RBRACE": "}",
    "LPAR": "(",
    "RPAR": ")",
    "COLON": ":",
    "COMMA": ",",
}
_IMPLIED = {"QUOTED_NAME", "DATE", "TRUE", "FALSE", "$END", "<END-OF-FILE>"}
_STATEMENT_STARTS = {"IF", "RULE", "OTHERWISE", "_INPUT"}


def describe_slip(error: UnexpectedInput, text: str) -> Slip:
    if isinstance(error, UnexpectedCharacters):
        for characters, (cause, fix) in _BY_CHARACTER.items():
            if error.char in characters:
                return error.pos_in_stream or 0, cause, fix
        return error.pos_in_stream or 0, f"unexpected character {error.char!r}", None
    assert isinstance(error, UnexpectedToken)
    return _unexpected_token(error.token, set(error.accepts or error.expected), text)


def _unexpected_token(token: Token, accepted: set[str], text: str) -> Slip:
    ended = token.type == "$END"
    offset = len(text.rstrip()) if ended else token.start_pos or 0
    keywords = [name.lstrip("_") for name in sorted(accepted) if RESERVED.fullmatch(name.lstrip("_"))]
    found = "the end of the file" if ended else repr(token.value[:40])
    cause = f"expected {_listed(accepted)}, but found {found}"
    next_is_operator = re.compile(r"\s*(?:[<>=!:]|(?:not\s+in|in|is)\b)", re.IGNORECASE).match(text, token.end_pos or 0)

    if "NAME" in accepted and RESERVED.fullmatch(token) and next_is_operator and token.type != "NOT":
        return offset, f"{token} is a reserved word", f"put the name in backticks: `{token}`"
    if token.type == "MISSING" and "STRING" in accepted:
        return offset, "a comparison with a missing value is never true", "write IS MISSING"
    if token.type == "NAME" and not next_is_operator:
        if token.upper() == "ELSE" and "OTHERWISE" in accepted:
            return offset, cause, "write OTHERWISE"
        if token.upper() == "BETWEEN":
            return offset, cause, "write a range as 1 <= x <= 5"
        if keyword := closest(token, keywords):
            return offset, cause, f"did you mean {keyword}?"
    if "_THEN" in accepted and (ended or token.type in _STATEMENT_STARTS or token.type in ("NAME", "QUOTED_NAME")):
        return offset, f"THEN is missing before {found}", "write THEN before the conclusion, and AND between conditions"
    if token.type == "NAME" and ("OPERATOR" in accepted or "COLON" in accepted):
        return offset, cause, "a name with spaces goes in backticks: `like this`"
    if token.type == "LPAR" and "LBRACE" in accepted:
        return offset, cause, 'a set goes in braces: {"a", "b"}'
    if token.type == "COMMA" and "_AND" in accepted:
        return offset, cause, "join with AND, and write numbers without commas"
    return offset, cause, None


def _listed(accepted: set[str]) -> str:
    if "IF" in accepted and "OTHERWISE" in accepted:
        return "the start of a rule (IF, RULE or OTHERWISE)"
    if "STRING" in accepted:
        accepted = accepted - {"NAME", "NUMBER"}
    words = sorted(_WORDS.get(name, name.lstrip("_")) for name in accepted - _IMPLIED)
    return " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
