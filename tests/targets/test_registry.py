"""One record makes a target: it is compiled, verified, known by its extension, and keeps its words."""

import json
import operator
import subprocess
import sys
from typing import get_args

import pytest

import tree2rules as t2r
from tree2rules.codegen import rendering
from tree2rules.codegen.context import Context
from tree2rules.codegen.dialects import DIALECTS
from tree2rules.codegen.options import DialectName
from tree2rules.codegen.targets import TARGETS, Target, TargetName, load_named, target_for
from tree2rules.seal import is_intact
from tree2rules.verify.runners.runner import Output, Runner

RULES = t2r.parse('IF depth > 2.5 THEN level = "deep" OTHERWISE level = "shallow"')

# A tiny target, for rules of one comparison each: a line of JSON per rule, and a last one for OTHERWISE.
TEMPLATE = """# {{ unsealed }}
{% set plan = finals[0].plan %}
{% for arm in plan.arms %}
{% set test = arm.tests[0] %}
{% set comparison = test.alternatives[0][0] %}
{{ [test.fact.name, comparison.operator, comparison.values[0], arm.outcome.value] | tojson }}
{% endfor %}
{{ plan.rest.value | tojson }}
"""
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def write_tiny(plans, options):
    return rendering.render("tiny.j2", **Context(plans).variables("list"))


class TinyRunner(Runner):
    engine = "Tiny 1.0"

    def run(self, records):
        _checksum, *lines = self.code.splitlines()
        *arms, otherwise = map(json.loads, lines)

        def decide(record):
            for name, sign, threshold, value in arms:
                if record[name] is not None and OPERATORS[sign](record[name], threshold):
                    return value
            return otherwise

        return [Output(self.facts[0], [decide(record) for record in records])]


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    (tmp_path / "tiny.j2").write_text(TEMPLATE)
    loader = rendering._environment().loader
    monkeypatch.setattr(loader, "searchpath", [*loader.searchpath, str(tmp_path)])
    record = Target(
        name="tiny",
        extensions=(".tiny",),
        writer=f"{__name__}:write_tiny",
        runner=f"{__name__}:TinyRunner",
        reserved_words=frozenset({"depth"}),
    )
    monkeypatch.setitem(TARGETS, "tiny", record)


def test_a_new_target_compiles_and_verifies(tiny, tmp_path):
    code = RULES.compile("tiny")
    assert code.endswith('2.5, "deep"]\n"shallow"\n')
    assert is_intact(code)
    result = RULES.verify("tiny")
    assert (result.ok, result.engine, result.rules_exercised) == (True, "Tiny 1.0", 2)
    (tmp_path / "edited.tiny").write_text(code.replace("2.5", "2.6"))
    assert RULES.verify("tiny", code=tmp_path / "edited.tiny").n_disagreements


def test_a_new_target_brings_its_extension_and_words_and_refuses_the_options_of_sql(tiny):
    assert target_for("levels.tiny") == "tiny"
    assert "depth_ = " in RULES.compile("python")
    for call in (RULES.compile, RULES.verify):
        with pytest.raises(t2r.Error, match="table is an option of the sql target, not of tiny"):
            call("tiny", table="wells")


def test_the_literals_name_the_records():
    assert get_args(TargetName) == tuple(TARGETS)
    assert get_args(DialectName) == tuple(DIALECTS)


@pytest.mark.parametrize("target", TARGETS.values(), ids=list(TARGETS))
def test_what_a_record_names_exists(target):
    assert callable(load_named(target.writer))
    assert target.runner is None or issubclass(load_named(target.runner), Runner)
    assert {target_for(f"file{extension}") for extension in target.extensions} == {target.name}


@pytest.mark.parametrize(("path", "name"), [("a.b/LOAN.MJS", "javascript"), ("a.py/loan", None), ("", None)])
def test_a_file_is_known_by_its_extension(path, name):
    assert target_for(path) == name


def test_an_unknown_target_is_an_error():
    for target, options in (("cobol", {}), (None, {}), ("cobol", {"template": "own.j2"})):
        with pytest.raises(t2r.Error, match="the target must be one of python, sql, dsl, javascript, clips, java,"):
            RULES.compile(target, **options)
    for target in ("cobol", "dsl"):
        with pytest.raises(t2r.Error, match=r"the target must be one of python, sql, javascript, .*, pmml, not"):
            RULES.verify(target)


def test_the_registry_and_the_options_import_nothing_heavy():
    program = "import sys, tree2rules.verify.options; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"tree2rules.codegen.targets", "tree2rules.codegen.options"} <= set(modules)
    assert not {"jinja2", "numpy", "sqlglot", "tree2rules.model"} & set(modules)
