"""Executes CLIPS in the expert-system shell itself, through clipspy."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tree2rules.codegen.context import Context
from tree2rules.errors import first_line, import_extra
from tree2rules.model.values import Kind, Value, day_as_text, has_nul
from tree2rules.printing.result_names import ASSUMED, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.verify.runners.runner import (
    CodeFailed,
    Output,
    Raised,
    Record,
    Runner,
    as_day,
)

_SYMBOLS = {"nil": None, "TRUE": True, "FALSE": False}
_TWICE = Raised("no error, but decides twice")
_NO_DECISION = Raised("no error, but asserts no decision")


class _Decided(NamedTuple):
    value: Any
    rule: Any


class _Findings(NamedTuple):
    """What the code asserted for one record."""

    decided: dict[str, _Decided]
    assumed: list[str]


class ClipsRunner(Runner):
    plan_details = ("list",)

    def __init__(self, plans: Plans, code: str) -> None:
        super().__init__(plans, code)
        self._clips = import_extra("clips", "clips")
        self.engine = f"CLIPS (clipspy {version('clipspy')})"
        self._environment = self._clips.Environment()
        with TemporaryDirectory() as folder:
            path = Path(folder, "code.clp")
            path.write_bytes(code.encode())
            try:
                self._environment.load(str(path))
                self._record = self._environment.find_template("record")
            except (self._clips.CLIPSError, LookupError) as error:
                raise CodeFailed(f"the code does not load: {first_line(error)}") from None
        present = {slot.name for slot in self._record.slots}
        facts = Context(plans).facts.values()
        self._slots = {fact.variable: fact.name for fact in facts if fact.is_input and fact.variable in present}

    def holds(self, value: Value) -> bool:
        return not has_nul(value)

    def run(self, records: Sequence[Record]) -> list[Output]:
        findings = [self._findings(record) for record in records]
        undecided = _Decided(_NO_DECISION, _NO_DECISION)
        outputs = []
        for fact, decision in self.rules.results.items():
            decided = [found.decided.get(fact, undecided) for found in findings]
            values = [value for value, _ in decided]
            if decision.item_kind is Kind.DATE:
                values = list(map(as_day, values))
            outputs.append(Output(fact, values))
            if fact in self.rules.decisions:
                outputs.append(Output(rule_column(fact), [rule for _, rule in decided]))
        outputs.append(Output(ASSUMED, [found.assumed for found in findings], "run"))
        return outputs

    def _findings(self, record: Record) -> _Findings:
        slots = {slot: day_as_text(record[name]) for slot, name in self._slots.items()}
        try:
            self._environment.reset()
            self._record.assert_fact(id=1, **slots)
            self._environment.run()
            return self._asserted()
        except (self._clips.CLIPSError, LookupError, TypeError, ValueError) as error:
            raise CodeFailed(f"the code does not run: {first_line(error)}") from None

    def _asserted(self) -> _Findings:
        """Reads the shell's working memory after a run."""
        decided: dict[str, _Decided] = {}
        assumed: set[str] = set()
        for fact in self._environment.facts():
            if fact.template.name == "assumed":
                assumed.add(fact["input"])
            elif fact.template.name == "rejected":
                rejection = Raised(f"a rejection: {fact['input']} must be of the type {fact['expected']}")
                decided = dict.fromkeys(self.rules.results, _Decided(rejection, rejection))
            elif fact.template.name == "decision":
                is_second = fact["fact"] in decided
                decided[fact["fact"]] = _Decided(_TWICE, _TWICE) if is_second else self._decided(fact)
        # Working memory has no order, so the names take that of the rules.
        expected = [name for name in self.rules.assumptions if name in assumed]
        return _Findings(decided, expected + sorted(assumed.difference(expected)))

    def _decided(self, fact: Any) -> _Decided:
        value, rule = fact["value"], fact["rule"]
        if not isinstance(rule, self._clips.Symbol) or rule != "all":
            return _Decided(self._plain(value), self._plain(rule))
        is_list = isinstance(value, self._clips.Symbol) and value == "list"
        return _Decided(list(map(self._plain, fact["items"])) if is_list else self._plain(value), list(fact["rules"]))

    def _plain(self, value: Any) -> Any:
        return _SYMBOLS.get(str(value), value) if isinstance(value, self._clips.Symbol) else value
