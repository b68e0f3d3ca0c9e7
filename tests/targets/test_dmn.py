"""Exported DMN, on other people's readers and engines."""

import json
import subprocess
from datetime import date
from pathlib import Path

import pytest
from lxml import etree

import tree2rules as t2r
from tests.support import kit
from tests.support.computing_rules import computing_base
from tests.support.node import MODULES, need_packages
from tests.support.random_rules import every_record, rule_base
from tree2rules.codegen.dmn.names import feel_names

EXAMPLES = Path(__file__).parents[2] / "examples"


@kit.needs_kit
def test_the_schema_accepts_it():
    schemas = {v: etree.XMLSchema(file=kit.FOLDER / "schemas" / f"DMN{n}.xsd") for v, n in (("2019", 13), ("2023", 15))}
    bases = [*map(t2r.load, EXAMPLES.glob("*.rules")), *map(computing_base, range(20))]
    for rules in (*bases, *(rule_base(seed, awkward=True) for seed in range(20))):
        root = etree.fromstring(rules.compile("dmn").encode())
        schemas[root.nsmap[None].split("/")[-3][:4]].assertValid(root)
        assert len(root.findall(".//{*}DMNShape")) == len(root.findall("{*}decision") + root.findall("{*}inputData"))


def context_of(rules, record):
    context, names = {}, feel_names(rules.model)
    for name, value in record.items():
        *path, last = names[name].split(".")
        inner = context
        for part in path:
            inner = inner.setdefault(part, {})
        inner[last] = {"isoDay": value.isoformat()} if isinstance(value, date) else None if value != value else value
    return context


def assert_feelin_agrees(jobs, folder, **tolerance):
    need_packages("feelin", "dmn-moddle")
    models = [{"model": r.compile("dmn"), "records": [context_of(r, x) for x in records]} for r, records in jobs]
    (folder / "job.json").write_text(json.dumps(models))
    command = ["node", Path(__file__).with_name("run_dmn.mjs"), MODULES, folder / "job.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (rules, records), results in zip(jobs, json.loads(done.stdout), strict=True):
        for record, found in zip(records, results, strict=True):
            expected = json.loads(json.dumps(list(rules.decide(record).values()), default=str))
            assert found == [pytest.approx(value, **tolerance) for value in expected], f"{rules}\n{record}"


def test_random_rules_on_feelin(tmp_path):
    bases = [rule_base(seed, awkward=seed % 2) for seed in range(30)]
    assert_feelin_agrees([(rules, every_record(rules)[::7][:25]) for rules in bases], tmp_path)


def test_the_examples_on_feelin(tmp_path):
    bases = map(t2r.load, sorted(EXAMPLES.glob("*.rules")))
    jobs = []
    for rules in bases:
        rules.verify("python", write_cases=tmp_path / "cases.jsonl")
        lines = (tmp_path / "cases.jsonl").read_text().splitlines()
        records = [json.loads(line)["input"] for line in lines if "e999" not in line and "e+" not in line][::4][:40]
        days = [name for name in rules.inputs if rules.model.kinds[name] == "date"]
        jobs.append((rules, [r | {n: r[n] and date.fromisoformat(r[n]) for n in days} for r in records]))
    # These rows sit on the boundaries, where another engine's arithmetic can round half a cent the other way.
    assert_feelin_agrees(jobs, tmp_path, abs=0.011)


def test_plain_comparisons_on_spiffworkflow():
    from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine
    from SpiffWorkflow.dmn.engine.DMNEngine import DMNEngine
    from SpiffWorkflow.dmn.parser import BpmnDmnParser

    rules = t2r.parse('IF age < 21 AND home = "rent" THEN r = "high" IF pay > 0.5 THEN r = "low" OTHERWISE r = "mid"')
    parser = BpmnDmnParser()
    parser.add_dmn_xml(etree.fromstring(rules.compile("dmn").encode()))
    (model,) = parser.dmn_parsers.values()
    model.parse()
    engine = DMNEngine(model.decision.decisionTables[0])

    class Task:
        script_engine = PythonScriptEngine()
        data_objects = {}  # noqa: RUF012

        def __init__(self, data):
            self.data, self.workflow = data, self

    for record in (record for record in every_record(rules) if None not in record.values()):
        assert engine.result(Task(dict(record))) == rules.decide(record)
