"""The DMN compatibility kit and the OMG's schemas, which the setting TREE2RULES_DMN points to."""

import os
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest

FOLDER = Path(os.environ.get("TREE2RULES_DMN", Path(__file__).parents[3] / "shared" / "dmn"))
MODELS = sorted(FOLDER.glob("tck/*/*.dmn"))
needs_kit = pytest.mark.skipif(not MODELS, reason="TREE2RULES_DMN names no folder with the DMN kit")

_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
_READERS = {"decimal": float, "double": float, "boolean": "true".__eq__, "date": date.fromisoformat}


def _flat(name, node):
    """A structure's components by their paths, and a list of structures as a list for each."""
    if (items := node.find("{*}list")) is not None:
        rows = [_flat(name, item) for item in items]
        return {key: [row[key] for row in rows] for key in rows[0]}
    if parts := node.findall("{*}component"):
        return {key: value for part in parts for key, value in _flat(f"{name}.{part.get('name')}", part).items()}
    value = node.find("{*}value")
    if value is None or value.get(f"{_XSI}nil") == "true":
        return {name: None}
    return {name: _READERS.get(value.get(f"{_XSI}type", "").removeprefix("xsd:"), str)(value.text or "")}


def cases(model):
    """Each as a record and the results that it should have."""
    for path in model.parent.glob("*-test-*.xml"):
        for case in ElementTree.parse(path).iterfind("{*}testCase"):
            record, expected = {}, {}
            for node in case.iterfind("{*}inputNode"):
                record |= _flat(node.get("name"), node)
            for node in case.iterfind("{*}resultNode"):
                expected |= _flat(node.get("name"), node.find("{*}expected"))
            yield record, expected
