"""Conditions as rule text, joined so that one which always or never holds leaves no trace."""

from collections.abc import Iterable

from tree2rules.interop.importing.rule_text import Refusal

Premise = str | bool
"""Text that is safe to join with AND."""

# The language refuses a test on two literals, which is most likely a slip.
_ALWAYS = "1 + 0 = 1"
_NEVER = "1 + 0 = 0"
_LONGEST = 1_000_000


def all_of(premises: Iterable[Premise]) -> Premise:
    parts = dict.fromkeys(premises)
    return False not in parts and (_joined(parts, " AND ") or True)


def any_of(premises: Iterable[Premise]) -> Premise:
    parts = dict.fromkeys(premises)
    if True in parts:
        return True
    parts.pop(False, None)
    return f"({_joined(parts, ' OR ')})" if len(parts) > 1 else next(iter(parts), False)


def _joined(parts: Iterable[Premise], word: str) -> str:
    text = word.join(part for part in parts if isinstance(part, str))
    if len(text) > _LONGEST:
        raise Refusal(f"the condition grows to over {_LONGEST:,} characters, which is the limit")
    return text


def written(premise: Premise) -> str:
    if isinstance(premise, str):
        return premise
    return _ALWAYS if premise else _NEVER
