"""The diagram without which modellers do not open a model: inputs at the bottom, and each decision above its needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from tree2rules.codegen.markup import element

_WIDTH, _HEIGHT, _GAP = 180, 60, 60


def requirement_id(node: str, need: str) -> str:
    return f"{node}_needs_{need}"


def diagram(needs: Mapping[str, Sequence[str]]) -> Element:
    """`needs` has the id of each node, after those that it needs."""
    levels: dict[str, int] = {}
    for node, own in needs.items():
        levels[node] = 1 + max((levels[need] for need in own), default=-1)
    top = max(levels.values())
    placed: Counter[int] = Counter()
    corners = {}
    for node, level in levels.items():
        corners[node] = (_GAP + placed[level] * (_WIDTH + _GAP), _GAP + (top - level) * (_HEIGHT + 2 * _GAP))
        placed[level] += 1
    parts = []
    for node, (x, y) in corners.items():
        bounds = element("dc:Bounds", x=x, y=y, width=_WIDTH, height=_HEIGHT)
        parts.append(element("dmndi:DMNShape", bounds, id=f"{node}_shape", dmnElementRef=node))
    for node, own in needs.items():
        for need in own:
            start = element("di:waypoint", x=corners[need][0] + _WIDTH // 2, y=corners[need][1])
            end = element("di:waypoint", x=corners[node][0] + _WIDTH // 2, y=corners[node][1] + _HEIGHT)
            link = requirement_id(node, need)
            parts.append(element("dmndi:DMNEdge", start, end, id=f"{link}_edge", dmnElementRef=link))
    return element("dmndi:DMNDI", element("dmndi:DMNDiagram", *parts, id="diagram"))
