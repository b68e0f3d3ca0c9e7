"""A DMN file to rules."""

from collections.abc import Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element

from tree2rules.codegen.dmn.writing import OWN_NAMESPACE, write_dmn
from tree2rules.codegen.options import CompileOptions
from tree2rules.dsl.parser import parse_text
from tree2rules.errors import Error
from tree2rules.files import PathText, read_bytes
from tree2rules.interop.dmn.document import LARGEST_FILE, read_definitions
from tree2rules.interop.dmn.model import ModelTranslator
from tree2rules.model.rules import RuleSet
from tree2rules.transform.plans import Plans

_OF_LOGIC = ("name", "typeRef", "hitPolicy", "aggregation", "isCollection", "expressionLanguage")


def read_dmn(path: PathText, only: Sequence[str] = ()) -> RuleSet:
    definitions = read_definitions(str(path), read_bytes(path, LARGEST_FILE))
    return (None if only else _exported_rules(definitions)) or ModelTranslator(str(path), definitions).rules(only)


def _exported_rules(definitions: Element) -> RuleSet | None:
    """Our own export holds the rules whole, with what DMN has no place for. They count while nobody edits its logic."""
    texts = [found.text for found in definitions.iter(f"{OWN_NAMESPACE} rules") if found.text]
    with suppress(Error, IndexError):
        rules = parse_text(texts[0])
        again = read_definitions("", write_dmn(Plans(rules), CompileOptions()).encode())
        if _logic(again) == _logic(definitions):
            return rules
    return None


def _logic(definitions: Element) -> list[object]:
    """What a modeller leaves alone when it only saves a model, or moves its shapes."""
    parts = (part for part in definitions if part.tag != "extensionElements" and " " not in part.tag)
    return [
        (found.tag, (found.text or "").strip(), _settings(found))
        for part in parts
        for found in part.iter()
        if " " not in found.tag and found.tag != "extensionElements"
    ]


def _settings(element: Element) -> list[str | None]:
    return [element.get(name) for name in _OF_LOGIC]
