"""The names and values that tokens stand for."""

import json
import math
import re
from datetime import date

from lark import Token

from tree2rules.dsl.problems import Source
from tree2rules.model.values import Kind, Value

KIND_OF_TOKEN = {
    "STRING": Kind.TEXT,
    "NUMBER": Kind.NUMBER,
    "DATE": Kind.DATE,
    "TRUE": Kind.BOOLEAN,
    "FALSE": Kind.BOOLEAN,
}
KIND_PHRASE = {
    Kind.TEXT: "text",
    Kind.NUMBER: "a number",
    Kind.DATE: "a date",
    Kind.BOOLEAN: "true or false",
    Kind.ANY: "only tested for being missing",
}

_ESCAPES_IN_NAME = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def name_of(token: Token) -> str:
    if token.type == "NAME":
        return str(token.value)
    return _ESCAPES_IN_NAME.sub(lambda run: json.loads(f'"{run[0]}"'), token[1:-1].replace("``", "`"))


def value_of(token: Token, source: Source) -> Value | None:
    """The literal's value, or None after reporting why it has none."""
    text: str = token.value
    try:
        if token.type == "NUMBER":
            return _number(text)
        if token.type == "STRING":
            return str(json.loads(text, strict=False)) if "\\" in text else text[1:-1]
        if token.type == "DATE":
            return date.fromisoformat(text)
    except json.JSONDecodeError:
        source.report(token.start_pos, "this text holds an unknown escape", "write a backslash as \\\\")
        return None
    except ValueError:
        cause = "is not a day of the calendar" if token.type == "DATE" else "is too large for a 64-bit float"
        source.report(token.start_pos, f"{text[:40]} {cause}")
        return None
    if token.type == "NAME":
        source.report(token.start_pos, f"{text} is a bare word where a value belongs", f'put text in quotes: "{text}"')
        return None
    return bool(token.type == "TRUE")


def _number(text: str) -> int | float:
    number = float(text)
    if math.isinf(number):
        raise ValueError(text)
    return int(text) if text.lstrip("+-").isdigit() and abs(number) <= 2**64 else number


def typed_value(token: Token, fact: str, kind: Kind, source: Source) -> Value | None:
    """The literal's value, if it is one that the fact could have."""
    value = value_of(token, source)
    if value is None:
        return None
    found = KIND_OF_TOKEN[token.type]
    if found is not kind:
        cause = f"{fact} is {KIND_PHRASE[kind]}, but {token[:40]} is {KIND_PHRASE[found]}"
        source.report(token.start_pos, cause, _retyped(token, found, kind))
        return None
    if value == "":
        source.report(token.start_pos, "empty text counts as missing, so it is not a value", f"test {fact} IS MISSING")
        return None
    return value


def _retyped(token: Token, found: Kind, wanted: Kind) -> str | None:
    if wanted is Kind.TEXT:
        return f'add quotes: "{token}"'
    if found is Kind.TEXT and re.fullmatch(r'"(?:[-+0-9.]+|true|false)"', token, re.IGNORECASE):
        return f"remove the quotes: {token[1:-1]}"
    return "write a date as 2024-03-01, without quotes" if wanted is Kind.DATE else None
