"""What sets one statically typed language apart from the others.

Inside the code a fact is text, or else a float64: a day is 20240301, and a boolean is 1, 0 or -1 for missing.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

Shape = Literal["text", "number", "whole", "boolean", "date"]
"""The types that callers see."""

Case = Callable[[list[str]], str]


def camel_case(words: list[str]) -> str:
    return words[0] + pascal_case(words[1:])


def pascal_case(words: list[str]) -> str:
    return "".join(word.capitalize() for word in words)


def upper_case(words: list[str]) -> str:
    return snake_case(words).upper()


def snake_case(words: list[str]) -> str:
    return "_".join(words)


@dataclass(frozen=True, kw_only=True)
class Language:
    """In a pattern, {name} stands for the name of a helper function, and {prefix} for that of the module."""

    name: str
    """Also that of its two templates."""
    indent: str
    text_literal: Callable[[str], str]
    number_literal: Callable[[float], str] = repr
    is_ascii: bool = False
    """Whether comments too must be ASCII."""
    nan: str
    infinity: str
    is_nan: str
    null: str
    """For a rule's name, or a list, that is not there."""
    no_list: str

    field_case: Case
    public_case: Case
    helper_case: Case
    constant_case: Case
    set_case: Case
    reserved: frozenset[str]
    has_namespaces: bool = True
    """If not, every name at the top level starts with the module's."""

    arrow: str = "."
    reference: str = "{}"
    """A list, as a function takes it in order to add to it."""
    text_type: str
    number_type: str = "double"
    boolean_type: str
    list_types: tuple[str, str]
    """Of text, and of numbers."""
    outcome_types: tuple[str, str]
    input_types: Mapping[Shape, str]
    result_types: Mapping[Shape, str]
    result_list: Callable[[Shape], str]
    plain_shapes: frozenset[Shape] = frozenset()
    """Those of the inputs that need no conversion."""
    each: str
    """A pattern for {items}, with each put through the function {name}."""
    operations: Mapping[str, str]
    """Patterns for the primitives that the language has. Any other is a helper of its own name."""

    fuses: bool = False
    """Whether a compiler may round a product and a sum as one, unless the product is `unfused`."""

    signature: str
    """A pattern with {type}, {name} and {parameters}."""
    void: str = "void"
    parameters: tuple[str, str, str]
    """The input, the facts and the result."""
    arguments: tuple[str, str, str] = ("in", "f", "out")
    rule_parameter: str
    shares_type: str
    no_shares: str
    shares: str
    """The statement that returns some probabilities."""
    outcome: str
    """A pattern with {type}, {value} and {rule}."""
    empty_list: str
    """The statement that empties the list {0} of type {1}."""
    among: str
    """That {subject} is in the set {set}."""
    condition: str = "if ({})"
    opening: str = " {"
    otherwise: str = "} else {"
    end: str = ";"
    functions_per_class: int | None = None

    def fields(self, names: Iterable[str]) -> list[str]:
        return _distinct(names, self.field_case, self.reserved)


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name[:60])
    words = re.findall("[a-z0-9]+", spaced.lower())
    return words if words and words[0][0].isalpha() else ["x", *words]


def _distinct(names: Iterable[str], case: Case, reserved: frozenset[str]) -> list[str]:
    """An identifier for each name, as close to it as can be."""
    chosen: dict[str, None] = {}
    last_number: dict[str, int] = {}
    for name in names:
        words = words_of(name)
        stem = case([*words, "value"]) if case(words) in reserved else case(words)
        candidate = stem
        while candidate in chosen:
            last_number[stem] = last_number.get(stem, 1) + 1
            candidate = f"{stem}{last_number[stem]}"
        chosen[candidate] = None
    return list(chosen)
