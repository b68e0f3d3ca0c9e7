"""PMML, dbt, the types of the JavaScript module, and saved cases."""

import csv
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from jinja2 import Template

import tree2rules as t2r
from tests.support.needs import need
from tests.support.node import MODULES, need_packages
from tests.support.random_rules import rule_base

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_pmml_on_an_independent_evaluator(tmp_path):
    need(shutil.which("java"), "Java")
    bases = [rule_base(seed, awkward=seed % 2) for seed in range(40)]
    points = t2r.parse("IF x > 1 THEN n += 0.1 IF x > 2 OR y THEN n += 0.2 IF n > 0.3 THEN high = true")
    learned = t2r.learn(EXAMPLES / "credit.csv", simplify="none")
    for rules in (learned, points, *(rules for rules in bases if "date" not in rules.model.kinds.values())):
        result = rules.verify("pmml")
        assert result.ok, f"{rules}\n{result}"
    (tmp_path / "a.pmml").write_text(points.compile("pmml").replace('value="2"', 'value="3"'))
    assert not points.verify("pmml", code=tmp_path / "a.pmml").ok


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("LET y = x * 2", "y is computed"),
        ('IF x > 1 THEN y += "a"', "y is a list"),
        ("IF x > 2024-01-01 THEN y = 1", "x is a date"),
    ],
)
def test_what_pmml_cannot_hold_is_refused_by_name(text, cause):
    with pytest.raises(t2r.Error, match=cause):
        t2r.parse(text).compile("pmml")


def test_a_dbt_model_keeps_text_as_text():
    rules = t2r.parse(r'IF `{{ a }}` > 1 THEN y = "{% x %}{{{#\r" BECAUSE "{{ 1 / 0 }}"')
    model = rules.compile("sql", form="dbt", table="raw.loans")
    select = Template(model).render(source=lambda *parts: {("raw", "loans"): "t"}[parts])
    assert sqlite3.connect("").execute(
        f'WITH t AS (SELECT 2 AS "{{{{ a }}}}") SELECT y FROM ({select})'
    ).fetchall() == [("{% x %}{{{#\r",)]
    assert "FROM {{ ref('data') }}" in rules.compile("sql", form="dbt") and rules.verify("sql", form="dbt").ok


def test_typescript_checks_callers(tmp_path):
    need_packages("typescript")
    rules = t2r.parse('IF who.age < 21 AND `a */ @b` = "x" THEN risk = "high" OTHERWISE risk = "low"')
    (tmp_path / "rules.mjs").write_text(rules.compile("javascript"))
    for seed in range(10):
        (tmp_path / f"random{seed}.mjs").write_text(rule_base(seed, awkward=True).compile("javascript"))
    (tmp_path / "main.mts").write_text("""
        import { decide, predict, trace } from "./rules.mjs";
        const risk: "high" | "low" = predict({ "who.age": 20, "a */ @b": null });
        const rule: string | null = trace({ who: { age: 20 }, "a */ @b": "x", other: 1 }).risk_rule;
        decide({}, { absent: "missing" });
        // @ts-expect-error
        decide({ "who.age": "20", "a */ @b": "x" });
        // @ts-expect-error
        decide({ "who.age": 20 });
        // @ts-expect-error
        decide({ "who.age": 20, "a */ @b": "x" }).rsik;
    """)
    files = [path.name for path in tmp_path.iterdir()]
    command = [MODULES / ".bin" / "tsc", "--strict", "--allowJs", "--checkJs", "--noEmit", "--module", "nodenext"]
    done = subprocess.run([*command, *files], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_saved_cases_have_the_results_of_the_rules(cli):
    policy = EXAMPLES / "early_warning.rules"
    rules = t2r.load(policy)
    for name in ("cases.jsonl", "cases.csv") * 2:
        assert cli("verify", policy, "--write-cases", name)[0] == 0
    cases = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]
    assert len(cases) > len(rules)
    assert all(rules.decide(case["input"]).items() <= case["expected"].items() for case in cases)
    with open("cases.csv", newline="") as file:
        assert [row[rules.facts[-1]] or None for row in csv.DictReader(file)] == [
            case["expected"][rules.facts[-1]] for case in cases
        ]
    Path("mine.csv").write_text("a,b\n")
    assert cli("verify", policy, "--write-cases", "mine.csv")[0] == 2


@pytest.mark.parametrize("target", ["python", "javascript", "sql", "java", "go"])
def test_few_rules_get_a_branch_each_and_many_get_the_plan(target):
    few = t2r.parse("".join(f"IF x > {at} AND y < {at} THEN z = {at} " for at in range(4)))
    many = t2r.parse("".join(f"IF x > {at} AND y < {at} THEN z = {at} " for at in range(40)))
    assert few.compile(target) == few.compile(target, style="rules")
    assert many.compile(target) == many.compile(target, style="plan")
