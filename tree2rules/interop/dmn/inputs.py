"""The inputs that a model turns out to use, with the types that its item definitions give them."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from tree2rules.interop.dmn.document import name_of, text_of, type_of
from tree2rules.interop.importing.hit_policies import Term
from tree2rules.interop.importing.rule_text import Refusal
from tree2rules.model.values import Kind, Value
from tree2rules.printing.literals import name_text, set_text, value_text

# Camunda adds the last three.
_KINDS = {"string": Kind.TEXT, "boolean": Kind.BOOLEAN, "date": Kind.DATE}
_KINDS |= dict.fromkeys(("number", "integer", "long", "double"), Kind.NUMBER)


@dataclass(frozen=True, slots=True)
class Unread:
    """An input, or a part of one, that is not yet known to be a single value. `element` has its type."""

    name: str
    element: Element | None = None


@dataclass(slots=True)
class UsedInput:
    name: str
    kind: Kind | None
    place: str
    allowed: set[str] = field(default_factory=set)
    """Each list of allowed values that the model gives for it."""
    named: set[Value] = field(default_factory=set)
    """The values that it is tested for."""

    def declaration(self, values: tuple[Value, ...], ends: tuple[Value, Value] | None) -> str:
        type_text = (self.kind or Kind.ANY).value
        if values and self.kind is not Kind.BOOLEAN and self.named <= set(values):
            type_text = set_text(values)
        elif ends is not None:
            type_text += f" FROM {value_text(ends[0])} TO {value_text(ends[1])}"
        return f"INPUT {name_text(self.name)}: {type_text}"


class Inputs:
    """`used` has them by their names as rule text."""

    def __init__(self, definitions: Element) -> None:
        self._definitions = {name_of(item): item for item in definitions.iterfind("itemDefinition")}
        self.used: dict[str, UsedInput] = {}

    def _layers(self, element: Element | None) -> list[Element]:
        """The element, and each item definition that its type leads to."""
        layers: list[Element] = []
        while element is not None and element not in layers:
            layers.append(element)
            element = self._definitions.get(type_of(element))
        return layers

    def kind_of(self, element: Element | None) -> Kind | None:
        layers = self._layers(element)
        return _KINDS.get(type_of(layers[-1]).lower()) if layers else None

    def allowed_of(self, element: Element | None) -> str:
        found = (layer.find(tag) for layer in self._layers(element) for tag in ("typeConstraint", "allowedValues"))
        return next(filter(None, map(text_of, found)), "")

    def _single_layers(self, given: Unread) -> list[Element]:
        layers = self._layers(given.element)
        if any(layer.get("isCollection") == "true" for layer in layers):
            raise Refusal(f"{given.name} is a list, and an input of rules is one value")
        return layers

    def part(self, given: Unread, name: str) -> Unread:
        parts = {
            name_of(part): part for layer in self._single_layers(given) for part in layer.iterfind("itemComponent")
        }
        if parts and name not in parts:
            raise Refusal(f"{given.name} has no component {name!r}")
        return Unread(f"{given.name}.{name}", parts.get(name))

    def read(self, given: Unread, place: str) -> Term:
        if name_text(given.name) not in self.used:
            layers = self._single_layers(given)
            type_name = type_of(layers[-1]) if layers else ""
            if layers and layers[-1].find("itemComponent") is not None:
                raise Refusal(f"{given.name} is a structure, and rules take one of its components at a time")
            kind = self.kind_of(given.element)
            if kind is None and type_name not in ("", "Any"):
                raise Refusal(f"{given.name} is a {type_name}, and rules have numbers, text, booleans and dates")
            allowed = {self.allowed_of(given.element)} - {""}
            self.used[name_text(given.name)] = UsedInput(given.name, kind, place, allowed)
        return Term.named(given.name, self.used[name_text(given.name)].kind)

    def typed(self, term: Term, kind: Kind | None) -> Term:
        """An input with no type takes the one that its first use implies."""
        if term.kind is not None or term.text not in self.used:
            return term
        used = self.used[term.text]
        used.kind = used.kind or kind
        return Term(term.text, used.kind)
