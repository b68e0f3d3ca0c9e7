"""A DMN file as elements, with the namespaces of its version taken off."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tree2rules.errors import Error

LARGEST_FILE = 100_000_000
_DEEPEST = 100
_NAMESPACE = re.compile(r"https?://www\.omg\.org/spec/DMN/\d{8}/(?:MODEL/?|dmn(?:11)?\.xsd)")
EXPRESSIONS = (
    *("literalExpression", "decisionTable", "invocation", "context", "functionDefinition", "relation", "list"),
    *("conditional", "filter", "for", "every", "some"),
)


def read_definitions(origin: str, content: bytes) -> Element:
    """Other vendors' elements and attributes keep their namespace, as "namespace name"."""
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator=" ")
    open_tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_tags) == _DEEPEST:
            raise Error(f"{origin} nests elements more than {_DEEPEST} deep, which is the limit")
        namespace, _, name = tag.rpartition(" ")
        open_tags.append(name if _NAMESPACE.fullmatch(namespace) else f"{namespace} {name}")
        builder.start(open_tags[-1], attributes)

    def refuse_doctype(*_: object) -> None:
        raise Error(f"{origin} has a DOCTYPE, which DMN has no use for and which could define entities; remove it")

    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: builder.end(open_tags.pop())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content, True)
    except Error:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Error(f"{origin} cannot be read as XML: {error}") from None
    root = builder.close()
    if root.tag != "definitions":
        raise Error(f"{origin} is not a DMN model: its root is not the `definitions` of DMN 1.1 or later")
    return root


def text_of(element: Element | None) -> str:
    """The expression that an element holds."""
    return "" if element is None else (element.findtext("text") or "").strip()


def logic_of(element: Element) -> Element | None:
    return next((child for child in element if child.tag in EXPRESSIONS), None)


def name_of(element: Element) -> str:
    """FEEL takes a run of blanks in a name for one space."""
    return " ".join((element.get("name") or "").split())


def type_of(element: Element) -> str:
    """As an attribute, a child or on its variable, and without a prefix such as `feel:`."""
    variable = element.find("variable")
    reference = element.get("typeRef") or element.findtext("typeRef") or ""
    if not reference and variable is not None:
        return type_of(variable)
    return re.split("[:}]", reference)[-1].strip()
