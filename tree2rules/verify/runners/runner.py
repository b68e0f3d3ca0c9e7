"""What the ways of executing code have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, ClassVar, NamedTuple, Self

from tree2rules.codegen.options import CompileOptions
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Value
from tree2rules.transform.plans import Detail, Plans
from tree2rules.verify.options import VerifyOptions

Record = dict[str, Value | None]


class Output(NamedTuple):
    """What the code gave for one column of results, row by row. `caller` names the function that gave it."""

    column: str
    values: Sequence[Any]
    caller: str | None = None


class Raised(NamedTuple):
    """Stands for the value of a row on which the code raised an error."""

    message: str


class CodeFailed(Exception):
    """The code does not load or run at all. That is a finding, not a fault in how verify was called."""


class Runner(ABC):
    """Executes one text of code. A target's runner sets `engine` and defines `run`; the rest has defaults."""

    engine: str
    """Its name and version."""
    plan_details: ClassVar[tuple[Detail, ...]] = ("rule",)
    """The plans that code of the default style prints, and for whose tests rows are built."""
    reads_text = False
    """Whether deployed code would get the cells of a CSV as they are typed, and not as numbers and dates."""

    def __init__(self, plans: Plans, code: str) -> None:
        """Raises `CodeFailed` if the code does not load."""
        self.rules = plans.rules
        self.code = code
        self.facts = list(plans.rules.results)
        """The facts that the code gives."""

    @classmethod
    def compile_options(cls, rules: RuleSet, options: VerifyOptions, deployed: str | None) -> CompileOptions:
        """How to compile fresh code: to run it, or to hold it beside the `deployed` code."""
        return CompileOptions(style=options.style)

    @classmethod
    @contextmanager
    def started(cls, plans: Plans, code: str, options: VerifyOptions) -> Iterator[Self]:
        """A runner for the length of the block, after which it lets go of whatever it holds."""
        yield cls(plans, code)

    def holds(self, value: Value) -> bool:
        """Whether the engine can be given this value."""
        return True

    def takes(self, record: Record) -> bool:
        return all(value is None or self.holds(value) for value in record.values())

    def computes_with(self, record: Record) -> bool:
        """Whether a built row is safe from an overflow at which the engine would stop."""
        return True

    @abstractmethod
    def run(self, records: Sequence[Record]) -> list[Output]:
        """What the code gives for these records, with an `Output` for each column of results."""


def as_day(value: Any) -> Any:
    """Targets without a type for dates give them as text."""
    if isinstance(value, list):
        return list(map(as_day, value))
    try:
        return date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        return value
