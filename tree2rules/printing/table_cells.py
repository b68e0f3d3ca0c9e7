"""Names, values and tests as the cells of a decision table hold them, and the words that such a table reserves."""

import re
import unicodedata
from collections.abc import Callable, Container

from tree2rules.model.expressions import is_unnamed
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Kind, Value, ValueSet
from tree2rules.printing.literals import name_text, value_text

RULE, ALSO_WHEN, SEEN, PROBABILITY, BECAUSE = "rule", "also when", "seen", "probability", "because"
DECLARATIONS = "declarations"
RULE_HEADINGS = (RULE, "#", "no", "no.", "nr", "nr.", "row", "rule #", "rule no", "rule id", "rule name", "rule number")
NOTE_HEADINGS = (BECAUSE, *(f"{word}{s}" for word in ("note", "comment", "annotation", "remark") for s in ("", "s")))
NOTE_HEADINGS += ("description",)
HOW_TO_READ = (
    "In each THEN column, the first row that matches and has a value wins. With no such row there is no decision.",
    "In an ADD column, every row that matches adds to the fact. What stands in parentheses is computed.",
    'An empty cell matches anything. (1..5] is above 1 and up to 5. A missing value passes only "missing".',
    "A test sees its input as the declarations read it, with any DEFAULT in place of a missing or unknown value.",
)

_PLAIN = re.compile(r"[^\W\d][\w-]*(?: [^\W\d][\w-]*)*")
# What a person may mean by more than the text itself.
_HAS_MEANING = re.compile(
    r"\b(?:or|and|not|to|if|when|then|add|missing|null|between|under|over|above|below|than|least|most|from|except)\b"
    r"|^(?:true|false|any|anything|all|else|otherwise|na|nan|inf|infinity|ditto|blank|empty|sum|(?:grand )?totals?)$",
    re.IGNORECASE,
)
_HEADINGS = (*RULE_HEADINGS, *NOTE_HEADINGS, ALSO_WHEN, SEEN, PROBABILITY, DECLARATIONS)


def _is_plain(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) and text.isprintable() and not _HAS_MEANING.search(text)


def twin_key(text: str) -> str:
    """Texts that share it were probably meant as one, unless they are in quotes."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def name_cell(name: str) -> str:
    text = name_text(name)
    if is_unnamed(name):
        return f"({text})"
    if all(map(_is_plain, name.split("."))) and name.lower() not in _HEADINGS:
        return name
    return text if text.startswith("`") else f"`{text}`"


def value_cell(value: Value, twins: Container[str]) -> str:
    """`twins` has each `twin_key` that several texts share."""
    is_bare = isinstance(value, str) and _is_plain(value) and twin_key(value) not in twins
    return str(value) if is_bare else value_text(value)


def interval_text(bounds: list[Comparison], literal: Callable[[Value], str]) -> str:
    """Such as (1..5], which is how decision tables and FEEL both write a range."""
    low, high = bounds
    opening = "[" if low.operator == ">=" else "("
    closing = "]" if high.operator == "<=" else ")"
    return f"{opening}{literal(low.values[0])}..{literal(high.values[0])}{closing}"


def condition_cell(values: ValueSet, kind: Kind, twins: Container[str]) -> str:
    """Empty if the test is one that nothing passes, or everything."""

    def alternative(comparisons: list[Comparison]) -> str:
        if len(comparisons) == 2:
            return interval_text(comparisons, value_text)
        ((operator, listed),) = comparisons
        text = ", ".join(value_cell(value, twins) for value in listed)
        return {"in": text, "not in": f"not({text})"}.get(operator, f"{operator} {text}")

    alternatives = spell(values, kind)
    if alternatives == [[]]:
        return "" if values.missing else "not missing"
    return " or ".join(filter(None, [", ".join(map(alternative, alternatives)), "missing" * values.missing]))
