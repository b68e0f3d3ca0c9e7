"""A rule set as one DMN model, with a decision for each fact."""

from typing import Any
from xml.etree.ElementTree import Element

from tree2rules.codegen.dmn.decisions import TYPES, Logic
from tree2rules.codegen.dmn.diagram import diagram, requirement_id
from tree2rules.codegen.dmn.feel import Feel
from tree2rules.codegen.dmn.names import feel_names
from tree2rules.codegen.dsl import to_dsl
from tree2rules.codegen.markup import document, element
from tree2rules.codegen.options import CompileOptions
from tree2rules.model.digest import digest
from tree2rules.model.expressions import operators_in
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Kind
from tree2rules.printing.prose import printable
from tree2rules.transform.plans import Plans

OWN_NAMESPACE = "urn:tree2rules"
_OMG = "www.omg.org/spec/DMN"
_VERSION_1_3, _VERSION_1_5 = "20191111", "20230324"


def write_dmn(plans: Plans, options: CompileOptions) -> str:
    rules = plans.rules
    names = feel_names(rules)
    feel = Feel(rules, names)
    structures = _structures(rules, names)
    ids = {name: f"input{number}" for number, name in enumerate(structures, 1)}
    ids |= {names[fact]: f"decision{number}" for number, fact in enumerate(rules.results, 1)}
    needs: dict[str, list[str]] = {ids[name]: [] for name in structures}
    labels = {name: printable(fact) for fact, name in names.items() if name != fact}
    types, nodes = [], []

    def add_node(tag: str, name: str, type_name: str, *children: Element) -> None:
        variable = element("variable", id=f"{ids[name]}_variable", name=name, typeRef=type_name)
        nodes.append(element(tag, variable, *children, id=ids[name], name=name, label=labels.get(name)))

    for name, shape in structures.items():
        if isinstance(shape, dict):
            types.append(_definition("itemDefinition", f"type_of_{ids[name]}", shape))
        add_node("inputData", name, f"type_of_{ids[name]}" if isinstance(shape, dict) else shape)
    for fact, step in rules.results.items():
        own = ids[names[fact]]
        needed = (*rules.named_behind(rules.steps[fact].tested), *(declared.name for declared in rules.required))
        needs[own] = list(dict.fromkeys(ids[names[need].partition(".")[0]] for need in needed))
        type_name = TYPES[step.item_kind]
        if step.kind is Kind.LIST:
            items, type_name = element("typeRef", type_name), f"type_of_{own}"
            types.append(element("itemDefinition", items, name=type_name, isCollection="true"))
        links = (_requirement(own, need) for need in needs[own])
        add_node("decision", names[fact], type_name, *links, Logic(rules, feel, step, names[fact], own).element())
    whole = element("extensionElements", element("t2r:rules", to_dsl(rules)))
    title = options.name or "Decisions"
    heading = {"id": "definitions", "name": title, "namespace": f"{OWN_NAMESPACE}:{title}", "exporter": "tree2rules"}
    root = element("definitions", whole, *types, *nodes, diagram(needs), **_namespaces(rules), **heading)
    return document(root, digest(rules))


def _namespaces(rules: RuleSet) -> dict[str, str]:
    """More tools open DMN 1.3, but it cannot round halves as the rules do."""
    rounds = any("round" in operators_in(outcome.value) for step in rules.steps.values() for outcome in step.outcomes)
    version = _VERSION_1_5 if rounds else _VERSION_1_3
    return {
        "xmlns": f"https://{_OMG}/{version}/MODEL/",
        "xmlns:dmndi": f"https://{_OMG}/{version}/DMNDI/",
        "xmlns:dc": f"http://{_OMG}/20180521/DC/",
        "xmlns:di": f"http://{_OMG}/20180521/DI/",
        "xmlns:t2r": OWN_NAMESPACE,
    }


def _structures(rules: RuleSet, names: dict[str, str]) -> dict[str, Any]:
    """For each input, its type, or such a dict of its components."""
    structures: dict[str, Any] = {}
    for declared in rules.needed:
        *path, last = names[declared.name].split(".")
        inner = structures
        for part in path:
            inner = inner.setdefault(part, {})
        inner[last] = TYPES[declared.kind]
    return structures


def _definition(tag: str, name: str, shape: str | dict[str, Any]) -> Element:
    if isinstance(shape, str):
        return element(tag, element("typeRef", shape), name=name)
    return element(tag, *(_definition("itemComponent", part, inner) for part, inner in shape.items()), name=name)


def _requirement(node: str, need: str) -> Element:
    link = element("requiredInput" if need.startswith("input") else "requiredDecision", href=f"#{need}")
    return element("informationRequirement", link, id=requirement_id(node, need))
