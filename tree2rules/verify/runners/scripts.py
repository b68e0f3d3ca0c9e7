"""Executes Python in this process, and JavaScript under Node."""

import json
import math
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tree2rules.codegen.quoting import LARGEST_EXACT_INTEGER
from tree2rules.errors import Error, first_line
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Kind, Value, day_as_text
from tree2rules.printing.result_names import ASSUMED, probability_column, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.verify.runners.runner import CodeFailed, Output, Raised, Record, Runner, as_day

_HARNESS = Path(__file__).with_name("harness.mjs")

Results = dict[str, list[Any]]
"""For each of the module's functions, what it gave on each record."""


class PythonRunner(Runner):
    engine = f"Python {platform.python_version()}"

    def __init__(self, plans: Plans, code: str) -> None:
        super().__init__(plans, code)
        self._module: dict[str, Any] = {"__name__": "decisions"}
        with redirect_stdout(sys.stderr):
            failure = _tried(lambda: exec(compile(code, "the code", "exec"), self._module))
        if failure:
            raise CodeFailed(f"the code does not load: {failure.message}")
        if absent := [name for name in _functions(self.rules) if name not in self._module]:
            raise CodeFailed(f"the code has no function {absent[0]}")

    def run(self, records: Sequence[Record]) -> list[Output]:
        with redirect_stdout(sys.stderr):
            results = {
                name: [_tried(partial(self._module[name], dict(record))) for record in records]
                for name in _functions(self.rules)
            }
        return _outputs(self.rules, results)


class JavaScriptRunner(Runner):
    def __init__(self, plans: Plans, code: str) -> None:
        super().__init__(plans, code)
        node = shutil.which("node") or shutil.which("nodejs")
        if node is None:
            raise Error("JavaScript is run under Node, which is not on the PATH; install Node 26 or later")
        self._node = node
        self.engine = f"Node {self._call('--version').stdout.strip().removeprefix('v')}"

    def _call(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self._node, *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")

    def run(self, records: Sequence[Record]) -> list[Output]:
        outputs = _outputs(self.rules, self._results(records), key_of=day_as_text)
        dated_facts = {fact for fact, decision in self.rules.results.items() if decision.item_kind is Kind.DATE}
        for position, output in enumerate(outputs):
            if output.column in dated_facts:
                outputs[position] = output._replace(values=list(map(as_day, output.values)))
        return outputs

    def _results(self, records: Sequence[Record]) -> Results:
        names = [declared.name for declared in self.rules.needed]
        job = {
            "functions": _functions(self.rules),
            "classes": [
                [probability_column(fact), list(map(_packed, decision.classes))]
                for fact, decision in self.rules.decisions.items()
                if decision.classes
            ],
            "names": names,
            "rows": [[_packed(record[name]) for name in names] for record in records],
        }
        with TemporaryDirectory() as folder:
            module_file = Path(folder, "code.mjs")
            job_file = Path(folder, "job.json")
            results_file = Path(folder, "results.json")
            module_file.write_text(self.code, encoding="utf-8")
            job_file.write_text(json.dumps(job))
            done = self._call(_HARNESS, module_file, job_file, results_file)
            if not results_file.exists():
                raise CodeFailed(f"the code does not load: {first_line(done.stderr or 'Node stopped early')}")
            return json.loads(results_file.read_bytes(), object_hook=_unpacked)


def _packed(value: Value | None) -> Any:
    """A value for the harness. JSON has no NaN, infinities or large integers, so they go as tagged objects."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": json.dumps(value)}
    if isinstance(value, int) and abs(value) > LARGEST_EXACT_INTEGER:
        return {"integer": str(value)}
    return day_as_text(value)


def _unpacked(tagged: dict[str, Any]) -> Any:
    """The value that a tagged object from the harness stands for."""
    readers: dict[str, Callable[[Any], Any]] = {"number": float, "integer": int, "raised": Raised, "pairs": dict}
    ((tag, content),) = tagged.items()
    return readers[tag](content)


def _functions(rules: RuleSet) -> list[str]:
    """The names of the module's functions that can be called. `predict` needs one final fact."""
    if len(rules.final_facts) == 1:
        return ["trace", "decide", "predict"]
    return ["trace", "decide"]


def _tried(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (Exception, SystemExit) as error:
        return Raised(f"{type(error).__name__}: {first_line(error)}")


def _outputs(rules: RuleSet, results: Results, key_of: Callable[[Value], Any] = lambda label: label) -> list[Output]:
    """`key_of` gives the key under which a label's probability stands."""

    def column(function: str, key: str) -> list[Any]:
        return [_entry(result, key) for result in results[function]]

    outputs = []
    for fact, decision in rules.results.items():
        keys = [fact, rule_column(fact)] if fact in rules.decisions else [fact]
        outputs += [Output(key, column("trace", key), "trace") for key in keys]
        if decision.classes:
            distributions = column("trace", probability_column(fact))
            for label in decision.classes:
                shares = [_share(distribution, key_of(label)) for distribution in distributions]
                outputs.append(Output(probability_column(fact, label), shares, "trace"))
    outputs.append(Output(ASSUMED, column("trace", ASSUMED), "trace"))
    outputs += [Output(fact, column("decide", fact), "decide") for fact in rules.results]
    if "predict" in results:
        (final_fact,) = rules.final_facts
        outputs.append(Output(final_fact, results["predict"], "predict"))
    return outputs


def _share(distribution: Any, key: Any) -> Any:
    """One class's probability. Where the code gave None or an error, that stands for every class."""
    return distribution.get(key, 0.0) if isinstance(distribution, dict) else distribution


def _entry(result: Any, key: str) -> Any:
    if isinstance(result, Raised):
        return result
    if isinstance(result, dict) and key in result:
        return result[key]
    return Raised(f"KeyError: its result has no {key!r}")
