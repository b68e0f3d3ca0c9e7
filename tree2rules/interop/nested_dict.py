"""The textbook form `{feature: {value: subtree}}` as a tree."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from tree2rules.dsl.parser import parse_text
from tree2rules.errors import Error
from tree2rules.interop.labels import label_of, require_target
from tree2rules.model.reading import plain
from tree2rules.model.rules import Input
from tree2rules.model.tree import Node, Tree
from tree2rules.model.values import Kind, Value, ValueSet, is_empty, kind_of, one_of, only_missing, present

_PLACE = "from_dict"
_GAP_KEY, _PRESENT_KEY = "IS MISSING", "IS NOT MISSING"
_TEST = re.compile(r"(?:[<>]=?|!=|(?:NOT )?IN) .+|\(.* OR .*\)", re.DOTALL)
# Where the fact's name is left out of a test on numbers or dates.
_SUBJECT = re.compile(r"(?:^\(?|(?<= AND )|(?<= OR )|(?<=< )|(?<=<= ))(?= ?(?:[<>!]?=|[<>]|IN|NOT IN) )")

Keys = list[Value | None]
Reading = tuple[Input, dict[Value | None, ValueSet]]


def tree_from_dict(tree: Any, target: str) -> Tree:
    found = _opened(tree)
    keys_by_fact: dict[str, list[Keys]] = {}
    for fact, keys, _ in found:
        if fact is not None:
            keys_by_fact.setdefault(fact, []).append(keys)
    require_target(_PLACE, target, keys_by_fact)
    readings = {fact: _as_tests(fact, keys) or _as_values(fact, keys) for fact, keys in keys_by_fact.items()}
    labels = _of_one_type([label for fact, _, label in found if fact is None])
    nodes, n_placed = [], 1
    for fact, keys, _ in found:
        if fact is None:
            nodes.append(Node(labels.pop()))
            continue
        nodes.append(Node(None, fact, tuple((readings[fact][1][key], n_placed + at) for at, key in enumerate(keys))))
        n_placed += len(keys)
    return Tree(tuple(declared for declared, _ in readings.values()), target, tuple(nodes), (("imported", "dict"),))


def _opened(tree: Any) -> list[tuple[str | None, Keys, Any]]:
    """A level at a time, each test's fact and keys, and each leaf's label."""
    found: list[tuple[str | None, Keys, Any]] = []
    queue: list[tuple[Any, str, frozenset[int]]] = [(tree, "the root", frozenset())]
    for part, where, around in queue:
        place = f"{_PLACE}, at {where}"
        if not isinstance(part, Mapping):
            found.append((None, [], label_of(place, part)))
            continue
        if id(part) in around:
            raise Error(f"{place}: the dict contains itself")
        if len(part) != 1:
            raise Error(f"{place}: a test is a dict with one key, its feature, and this one has {len(part)}")
        ((fact, branches),) = part.items()
        if str(fact) == "" or not isinstance(branches, Mapping) or not branches:
            raise Error(f"{place}: {fact!r} must be a name that maps to a dict from each value to a subtree or a label")
        found.append((str(fact), [None if plain(key) is None else label_of(place, key) for key in branches], None))
        inside = around | {id(part)}
        queue += [(child, f"{fact} {key!r}", inside) for key, child in branches.items()]
    return found


def _of_one_type(labels: Sequence[Value]) -> list[Value]:
    """The labels, last first."""
    if len(kinds := {kind_of(label) for label in labels}) > 1:
        raise Error(f"{_PLACE}: the labels mix {' and '.join(sorted(kinds))}; use one type")
    return list(reversed(labels))


def _is_gap(key: Value | None) -> bool:
    return key is None or key == _GAP_KEY


def _as_values(fact: str, keys_by_node: list[Keys]) -> Reading:
    """Every key as a value of a closed set."""
    keys = [key for keys in keys_by_node for key in keys]
    values = [key for key in keys if key is not None and not _is_gap(key)]
    if len(kinds := {kind_of(value) for value in values}) > 1:
        raise Error(f"{_PLACE}: the keys of {fact!r} mix {' and '.join(sorted(kinds))}; use one type")
    if any(sum(map(_is_gap, keys)) > 1 for keys in keys_by_node):
        raise Error(f"{_PLACE}: a test on {fact!r} has two keys that mean missing")
    kind = kinds.pop() if kinds else Kind.ANY
    closed = None if kind in (Kind.BOOLEAN, Kind.ANY) else tuple(dict.fromkeys(values))
    sets: dict[Value | None, ValueSet] = {key: only_missing(kind) for key in keys if _is_gap(key)}
    declared = Input(fact, kind, closed, required=not sets)
    return declared, sets | {value: one_of((value,), kind) for value in values}


def _as_tests(fact: str, keys_by_node: list[Keys]) -> Reading | None:
    """The keys as `to_dict` writes tests. None if they are better read as categories, such as "< 5" and "< 10"."""
    keys = list(dict.fromkeys(key for keys in keys_by_node for key in keys))
    tests = {key: test for key in keys if isinstance(key, str) and (test := _parsed(key))}
    if not tests and _PRESENT_KEY not in keys:
        return None
    values = [key for key in keys if key is not None and not _is_gap(key) and key != _PRESENT_KEY and key not in tests]
    kinds = {kind for kind, _ in tests.values()} | {kind_of(value) for value in values}
    if len(kinds) > 1:
        return None
    kind = kinds.pop() if kinds else Kind.ANY
    sets: dict[Value | None, ValueSet] = {key: only_missing(kind) for key in keys if _is_gap(key)}
    declared = Input(fact, kind, required=not sets)
    sets[_PRESENT_KEY] = present(kind)
    sets.update((value, one_of((value,), kind)) for value in values)
    sets |= {key: found for key, (_, found) in tests.items()}
    return (declared, sets) if all(_are_disjoint([sets[key] for key in keys]) for keys in keys_by_node) else None


def _parsed(key: str) -> tuple[Kind, ValueSet] | None:
    if not _TEST.fullmatch(key):
        return None
    premise = f"x {key}" if '"' in key else _SUBJECT.sub(r"\g<0>x ", key)
    try:
        rules = parse_text(f"IF {premise}\nTHEN y = 1")
    except Error:
        return None
    if len(rules.rules) > 1 or [declared.name for declared in rules.inputs] != ["x"]:
        return None
    boxes = (reduce(and_, (condition.values for condition in box)) for box in rules.rules[0].boxes)
    return rules.kinds["x"], reduce(or_, boxes)


def _are_disjoint(sets: list[ValueSet]) -> bool:
    taken = sets[0]
    for values in sets[1:]:
        if not is_empty(taken & values):
            return False
        taken |= values
    return True
