"""Users' text and values as comments and literals. Only this file and `sql_literals` put them into code."""

import json
import math
import re
from collections.abc import Iterator
from datetime import date
from fractions import Fraction

from tree2rules.errors import Error
from tree2rules.model.values import Value
from tree2rules.printing.literals import value_text

LARGEST_EXACT_INTEGER = 2**53
"""Beyond this, a float64 cannot hold every integer."""
INT64_LIMIT = 2**63

SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a UTF-16 pair, which UTF-8 cannot encode."""

# The $ at which some SQL clients substitute a variable, what could end an HTML script element, the ends of a C comment,
# and a C trigraph.
_UNSAFE_IN_COMMENT = re.compile(r"\$|<(?=[/!])|(?<=\*)/|/(?=\*)|(?<=\?)\?")
# A constant has 65,535 bytes, of which a character may take twice as many as in UTF-8.
_LONGEST_JVM_TEXT = 32_000
_NEARLY_HALFWAY = 0.495
_CLIPS_SYMBOLS = {None: "nil", True: "TRUE", False: "FALSE"}


def comment(text: str) -> str:
    """Text that can neither end a comment of any target nor be expanded inside one."""
    return _UNSAFE_IN_COMMENT.sub(unicode_escape, value_text(text))


def unicode_escape(match: re.Match[str]) -> str:
    """The matched character as a \\u escape."""
    return f"\\u{ord(match[0]):04x}"


def day_number(day: date, joint: str = "_") -> str:
    """A day as a number that sorts as days do and still reads as a date: 2024_03_01."""
    return f"{day.year}{joint}{day.month:02}{joint}{day.day:02}"


def python_literal(value: Value | None) -> str:
    if isinstance(value, str):
        return '"' + "".join(map(_python_character, value)) + '"'
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return repr(value)


def _python_character(character: str) -> str:
    return '\\"' if character == '"' else repr(character)[1:-1]


def javascript_literal(value: Value | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, date):
        return json.dumps(value.isoformat())
    if isinstance(value, int) and abs(value) > LARGEST_EXACT_INTEGER:
        return f"{value}n"
    # An escaped < lets the module stand inside an HTML script element.
    return value_text(value).replace("<", "\\u003c")


def c_literal(value: Value) -> str:
    """Text as UTF-8, a boolean as 1 or 0, and a day as the number 20240301."""
    if isinstance(value, str):
        require_encodable(value, "C")
        return '"' + "".join(map(_c_byte, value.encode())) + '"'
    if isinstance(value, date):
        return day_number(value, joint="")
    if isinstance(value, bool):
        return str(int(value))
    return repr(float(value))


def _c_byte(byte: int) -> str:
    character = chr(byte)
    is_plain = character.isascii() and character.isprintable() and character not in '"\\?'
    return character if is_plain else f"\\{byte:03o}"


def utf16_text(text: str) -> str:
    """For Java and C#, in ASCII. Both spell a character beyond 16 bits as two escapes, as JSON does."""
    if len(text.encode(errors="surrogatepass")) > _LONGEST_JVM_TEXT:
        raise Error(f"Java and C# cannot hold the text that starts {text[:40]!r}, as it is too long")
    return json.dumps(text)


def clear_number(number: float) -> str:
    """Mono may read the shortest digits as the next float64, if they lie almost halfway to it."""
    distance = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number))
    return repr(number) if distance < _NEARLY_HALFWAY else f"{number:.17e}"


def go_text(text: str) -> str:
    require_encodable(text, "Go", allows_nul=True)
    return '"' + "".join(map(_go_character, text)) + '"'


def _go_character(character: str) -> str:
    if character.isprintable():
        return f"\\{character}" if character in '"\\' else character
    return f"\\U{ord(character):08x}" if ord(character) > 0xFFFF else f"\\u{ord(character):04x}"


def clips_literal(value: Value | None) -> str:
    if value is None or isinstance(value, bool):
        return _CLIPS_SYMBOLS[value]
    if isinstance(value, int | float):
        return repr(value if abs(value) < INT64_LIMIT else float(value))
    text = value.isoformat() if isinstance(value, date) else value
    require_encodable(text, "CLIPS")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    # CLIPS has no escapes for these, and reads a raw backspace as an edit.
    parts = [
        f'(format nil "%c" {ord(piece)})' if is_awkward else f'"{piece}"'
        for piece, is_awkward in split_around(escaped, "\b\r\n")
    ]
    return parts[0] if len(parts) == 1 else f"(str-cat {' '.join(parts)})"


def split_around(text: str, characters: str) -> Iterator[tuple[str, bool]]:
    """Each of the `characters` in the text with True, and the runs around them, even empty ones, with False."""
    for position, piece in enumerate(re.split(f"([{characters}])", text)):
        yield piece, position % 2 == 1


def require_encodable(text: str, language: str, *, allows_nul: bool = False) -> None:
    """Refuse text that no literal of the language can hold."""
    has_forbidden_nul = "\0" in text and not allows_nul
    if has_forbidden_nul or SURROGATE.search(text):
        raise Error(f"{language} cannot hold the text {text!r}")
