"""Generated code passes the checks that a reviewer would run on it."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

import tree2rules as t2r
from tests.support.needs import need
from tests.support.random_rules import rule_base
from tree2rules.codegen.layout import WIDTH

CITIES = ", ".join(f'"city {at}"' for at in range(60))
SHARES = ", ".join(f'"grade {at}": 0.05' for at in range(20))
LONG = t2r.parse(f"""
    RULE far: IF city IN {{{CITIES}}} AND (age < 25 OR MISSING) THEN class = "grade 1" PROBABILITY {{{SHARES}}}
    RULE near: IF city NOT IN {{{CITIES}, "Leeds"}} THEN class = "grade 2" BECAUSE "Policy 4.2 – 年龄"
    IF class = "grade 1" THEN action = "call"
""")


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    simple = [t2r.parse(text) for text in ("OTHERWISE y = 1", "IF x IS MISSING THEN y = 2024-03-01")]
    for at, rules in enumerate([LONG, *simple, *(rule_base(seed, awkward=seed % 2) for seed in range(60))]):
        (folder / f"rules_{at}.py").write_text(rules.compile("python", style=("plan", "rules")[at // 2 % 2]), "utf-8")
    return folder


@pytest.mark.parametrize(
    "command",
    ["ruff check --isolated --no-cache --output-format concise", "ruff format --isolated --check", "mypy --strict"],
)
def test_generated_python_is_clean(modules, command):
    need(find_spec(command.split()[0]), command.split()[0])
    done = subprocess.run([sys.executable, "-m", *command.split(), "."], cwd=modules, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("target", ["python", "javascript", "clips", "sql"])
@pytest.mark.parametrize("style", ["plan", "rules"])
def test_long_lists_are_wrapped(target, style):
    lines = LONG.compile(target, style=style).splitlines()
    assert [line for line in lines if len(line) > WIDTH or line != line.rstrip() or "\0" in line] == []


@pytest.mark.parametrize("target", ["python", "javascript", "clips", "sql"])
def test_the_rules_style_names_each_rule_in_order(target):
    code = LONG.compile(target, style="rules")
    assert code.index('Rule "far"') < code.index('Rule "near", because "Policy 4.2 – 年龄"') < code.index('Rule "1"')
