"""Each executed target, behind the runners that `verify` uses."""

import math

import pytest

from tests.support.random_rules import every_record
from tree2rules.databases import connect
from tree2rules.databases.address import Address, parse_address
from tree2rules.verify.comparison import ResultComparison
from tree2rules.verify.runners.clips import ClipsRunner
from tree2rules.verify.runners.scripts import JavaScriptRunner, PythonRunner
from tree2rules.verify.runners.sql import SqlRunner

SCRIPTS = ("python", "javascript", "clips")
DATABASES = ("sqlite", "duckdb", "postgres", "mysql")
QUICK = (*SCRIPTS, *DATABASES)
COMPILED = {"java": "javac", "csharp": "mcs", "go": "go", "c": "cc"}


def on(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


class Engine:
    def __init__(self, name, url, stack):
        self.name, self.url = name, url
        self.target = name if name in SCRIPTS else "sql"
        self._dialect = {"dialect": name} if self.target == "sql" else {}
        if self._dialect:
            self.database = stack.enter_context(connect(parse_address(url, name) if url else Address(name)))

    def compile(self, rules, **options):
        return rules.compile(self.target, **self._dialect, **options)

    def verify(self, rules, data=None, **options):
        return rules.verify(self.target, data, **{"db": self.url, **self._dialect, **options})

    def runner(self, rules, code, fact=None):
        if self.name == "clips":
            return ClipsRunner(rules.plans, code)
        if self.target == "sql":
            return SqlRunner(rules.plans, code, self.database, fact)
        return (PythonRunner if self.name == "python" else JavaScriptRunner)(rules.plans, code)

    def wrong(self, rules, records, code=None, **options):
        """The first disagreements with the batch engine, as text."""
        runner = self.runner(rules, code or self.compile(rules, **options), options.get("fact"))
        records = [record for record in records if runner.takes(record)]
        return disagreements(rules, records, runner.run(records))

    def results(self, rules, records, **options):
        outputs = self.runner(rules, self.compile(rules, **options), options.get("fact")).run(records)
        return {output.column: list(output.values) for output in outputs}


def all_records(rules):
    """Every combination of values that the rules tell apart. Missing is None, and again NaN or empty text."""
    records = every_record(rules)
    missing = {name: {"number": math.nan, "text": "", "any": ""}.get(rules.model.kinds[name]) for name in rules.inputs}
    return records + [
        {name: missing[name] if value is None else value for name, value in record.items()}
        for record in records
        if None in record.values()
    ]


def disagreements(rules, records, outputs):
    assert records
    comparison = ResultComparison(rules.plans)
    comparison.add(records, outputs, ["row"] * len(records))
    return [str(found) for found in comparison.disagreements]
