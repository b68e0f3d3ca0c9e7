"""FEEL's three-valued logic as pairs of conditions.

It differs from the rule language in one thing: null equals null and differs from all else, so `=` is never null.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tree2rules.interop.importing.hit_policies import Term, constant_of
from tree2rules.interop.importing.premises import Premise, all_of, any_of
from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.model.evaluation import OPERATIONS
from tree2rules.model.values import Value, kind_of
from tree2rules.printing.literals import set_text

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
EMPTY_TEXT = 'rules take "" for a missing value, so it can only be tested for beside null, as in: null, ""'


class Truth(NamedTuple):
    """Where neither holds, it is null."""

    true: Premise
    false: Premise

    def __invert__(self) -> Truth:
        return Truth(self.false, self.true)


UNKNOWN = Truth(False, False)


def certain(holds: bool) -> Truth:
    return Truth(holds, not holds)


def both(truths: Iterable[Truth]) -> Truth:
    trues, falses = zip(*truths, strict=True)
    return Truth(all_of(trues), any_of(falses))


def either(truths: Iterable[Truth]) -> Truth:
    return ~both(~truth for truth in truths)


def predicate(text: str) -> Truth:
    return Truth(text, f"NOT ({text})")


def is_null(term: Term | None) -> Truth:
    if term is None or term.constant is not None:
        return certain(term is None)
    return Truth(f"{term.text} IS MISSING", f"{term.text} IS NOT MISSING")


def among(term: Term | None, values: Sequence[Value | None]) -> Truth:
    if "" in values and None not in values:
        raise Refusal(EMPTY_TEXT)
    listed = [value for value in values if value is not None and value != ""]
    if term is None:
        return certain(None in values)
    # The language refuses a test for a value that no rule concludes.
    listed = [value for value in listed if term.choices is None or value in term.choices]
    if not listed:
        return is_null(term) if None in values else certain(False)
    if term.constant is not None:
        _require_alike(term.constant, listed)
        return certain(term.constant in listed)
    inside, outside = (f"{term.text} {operator} {set_text(dict.fromkeys(listed))}" for operator in ("IN", "NOT IN"))
    return Truth(f"({inside} OR MISSING)", outside) if None in values else Truth(inside, f"({outside} OR MISSING)")


def _require_alike(value: Value, others: Sequence[Value]) -> None:
    if any(kind_of(other) is not kind_of(value) for other in others):
        raise Refusal("this compares values of two types")


def equal(left: Term | None, right: Term | None) -> Truth:
    if right is None or right.constant is not None:
        return among(left, [constant_of(right)])
    if left is None or left.constant is not None:
        return equal(right, left)
    first, second = is_null(left), is_null(right)
    same = any_of([f"{left.text} = {right.text}", all_of([first.true, second.true])])
    one_is_null = [all_of([first.true, second.false]), all_of([first.false, second.true])]
    return Truth(same, any_of([f"{left.text} != {right.text}", *one_is_null]))


def compared(left: Term | None, operator: str, right: Term | None) -> Truth:
    if operator in ("=", "!="):
        return equal(left, right) if operator == "=" else ~equal(left, right)
    if left is None or right is None:
        return UNKNOWN
    if left.constant is not None and right.constant is not None:
        _require_alike(left.constant, [right.constant])
        return certain(OPERATIONS[operator](left.constant, right.constant))
    return Truth(f"{left.text} {operator} {right.text}", f"{left.text} {_OPPOSITES[operator]} {right.text}")
