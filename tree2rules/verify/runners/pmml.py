"""Executes PMML on pypmml, an evaluator that runs on a JVM."""

import math
import shutil
from collections.abc import Sequence
from typing import Any

from tree2rules.errors import Error, first_line, import_extra
from tree2rules.model.rules import Method
from tree2rules.model.values import Kind, Value
from tree2rules.printing.result_names import probability_column, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.verify.runners.runner import CodeFailed, Output, Record, Runner


class PmmlRunner(Runner):
    plan_details = ("list",)

    def __init__(self, plans: Plans, code: str) -> None:
        super().__init__(plans, code)
        pypmml = import_extra("pypmml", "pmml")
        if not shutil.which("java"):
            raise Error("PMML is run on a JVM, and java is not on the PATH; install Java 17 or later")
        self.engine = f"pypmml {pypmml.__version__}"
        try:
            self._model = pypmml.Model.fromString(code)
        except pypmml.PMMLError as error:
            raise CodeFailed(f"the code does not load: {first_line(error)}") from None

    def holds(self, value: Value) -> bool:
        return not isinstance(value, float) or math.isfinite(value)

    def run(self, records: Sequence[Record]) -> list[Output]:
        results = [self._model.predict(dict(record)) for record in records]
        columns = []
        for fact, step in self.rules.decisions.items():
            columns += [fact] if step.method is Method.SUM else [fact, rule_column(fact)]
            if all(outcome.probability for outcome in step.outcomes):
                columns += [probability_column(fact, label) for label in step.classes]
        return [Output(column, [self._plain(column, result.get(column)) for result in results]) for column in columns]

    def _plain(self, column: str, value: Any) -> Any:
        if value == "" or (isinstance(value, float) and math.isnan(value)):
            return None
        return {"true": True, "false": False}.get(value) if self.rules.kinds.get(column) is Kind.BOOLEAN else value
