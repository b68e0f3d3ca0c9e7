"""Why a record got its decision, and why not another."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from tree2rules.model.meaning import Facts
from tree2rules.model.rules import FALLBACK_NAME
from tree2rules.model.values import Value
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.rules import shares_text

_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class Check:
    """One condition beside the value that it was tested on. If that is an expression's, it has `operands`."""

    condition: str
    fact: str
    value: Value | None
    holds: bool
    asked: bool = True
    operands: dict[str, Any] = field(default_factory=dict)
    is_comparison: bool = False
    """Whether the expression is itself the test, so that only its operands are worth showing."""

    def __str__(self) -> str:
        subject = self.fact if self.operands else name_text(self.fact)
        values = [] if self.is_comparison else [f"{subject} is {value_text(self.value)}"]
        values += [f"{name_text(name)} is {value_text(value)}" for name, value in self.operands.items()]
        actual = ", ".join(values) if self.asked else f"{subject} is not asked, since it cannot matter"
        verdict = "" if self.holds else "fails: "
        return f"{verdict}{self.condition}  ({actual})"


@dataclass(frozen=True, slots=True)
class Share:
    """What one rule added to a sum or a list."""

    rule: str
    value: Value | None
    conditions: tuple[Check, ...]
    because: str | None = None
    working: str | None = None

    def lines(self) -> Iterator[str]:
        yield f"  rule {self.rule} adds {value_text(self.value)}"
        if self.working is not None:
            yield f"    as {self.working}"
        yield from (f"    {check}" for check in self.conditions)
        if self.because is not None:
            yield f"    because {value_text(self.because)}"


@dataclass(frozen=True, slots=True)
class Miss:
    """A rule that did not decide: either some conditions `failed`, or it was `beaten_by` an earlier rule."""

    rule: str
    value: Value
    failed: tuple[Check, ...]
    beaten_by: str | None = None

    def lines(self) -> Iterator[str]:
        title = "OTHERWISE" if self.rule == FALLBACK_NAME else f"rule {self.rule}"
        if self.beaten_by is not None:
            yield f"  {title} would give {value_text(self.value)}, but rule {self.beaten_by} comes first"
        else:
            yield f"  {title} would give {value_text(self.value)}, but"
            yield from (f"    {check}" for check in self.failed)


@dataclass(frozen=True, slots=True)
class DecisionStep:
    """How one fact was decided. Where no rule matched, `misses` holds those that came nearest.

    A computed value shows its `working`. A sum or a list has `shares`, and like a LET it has no one `rule`.
    """

    fact: str
    value: Any
    rule: str | None
    conditions: tuple[Check, ...] = ()
    because: str | None = None
    seen: dict[Value, float] | None = None
    probability: dict[Value, float] | None = None
    misses: tuple[Miss, ...] = ()
    working: str | None = None
    shares: tuple[Share, ...] | None = None

    def _heading(self) -> str:
        name = name_text(self.fact)
        result = f"{name} is missing" if self.value is None else f"{name} = {value_text(self.value)}"
        if self.shares is not None:
            return f"{result}, by every rule that matches" if self.shares else f"{result}, since no rule matches"
        if self.rule is not None:
            return (
                f"{result}, by rule {self.rule}"
                if self.conditions
                else f"{result}, by OTHERWISE, since no rule matches"
            )
        return f"{name} is not decided" if self.working is None and self.value is None else result

    def lines(self) -> Iterator[str]:
        yield self._heading()
        if self.working is not None:
            yield f"  as {self.working}"
        yield from (line for share in self.shares or () for line in share.lines())
        yield from (f"  {check}" for check in self.conditions)
        yield from (line for miss in self.misses for line in miss.lines())
        if self.because is not None:
            yield f"  because {value_text(self.because)}"
        for label, shares in (("seen in training", self.seen), ("probability", self.probability)):
            if shares is not None:
                rounded = ((key, round(share, _DECIMALS)) for key, share in shares.items())
                yield f"  {label}: {shares_text(rounded)}"


@dataclass(frozen=True, slots=True)
class Assumption:
    """An input that was missing or unknown, and what the rules took it to be."""

    input: str
    given: Value | None
    used: Value | None
    required: bool
    is_code: bool = False
    """Whether the given value is one of the input's MISSING codes."""

    def __str__(self) -> str:
        state = "is missing"
        if self.given is not None:
            meaning = "which stands for missing" if self.is_code else "which the rules do not know"
            state = f"is {value_text(self.given)}, {meaning}"
        if self.required:
            effect = "the rules for which it is REQUIRED give no decision"
        elif self.used == self.given:
            effect = "it is compared as it stands"
        else:
            effect = f"its DEFAULT {value_text(self.used)} is assumed"
        return f"{name_text(self.input)} {state}, so {effect}"


@dataclass(frozen=True, slots=True)
class Flip:
    """New values of inputs that make `fact` come out as `value`. `smallest` is false if the search gave up."""

    fact: str
    value: Value
    changes: dict[str, Value | None]
    before: dict[str, Value | None]
    smallest: bool

    def __str__(self) -> str:
        changes = (
            f"{name_text(name)} from {value_text(self.before[name])} to {value_text(value)}"
            for name, value in self.changes.items()
        )
        title = "The smallest change" if self.smallest else "A change (perhaps not the smallest)"
        return f"{title} that gives {name_text(self.fact)} = {value_text(self.value)}: {', '.join(changes)}"


@dataclass(frozen=True, slots=True)
class WhyNot:
    """Why `fact` did not come out as `value`: the rules for that value that came nearest to deciding."""

    fact: str
    value: Value
    misses: tuple[Miss, ...]
    is_the_decision: bool

    def lines(self) -> Iterator[str]:
        question = f"Why not {name_text(self.fact)} = {value_text(self.value)}?"
        if self.is_the_decision:
            yield f"{question} That is the decision."
        else:
            yield question if self.misses else f"{question} No one rule gives that; it is computed as above."
        yield from (line for miss in self.misses for line in miss.lines())


@dataclass(frozen=True, slots=True)
class Explanation:
    """How one record was decided. `str()` gives text, and `to_dict()` plain data.

    `flip` is the smallest change that gives another decision, and `no_flip` says why there is none.
    After a consultation, `could_change` has the inputs that were answered as unknown and could change the result.
    """

    facts: Facts
    steps: tuple[DecisionStep, ...]
    assumed: tuple[Assumption, ...]
    why_not: WhyNot | None = None
    flip: Flip | None = None
    no_flip: str | None = None
    could_change: tuple[str, ...] = ()

    def __str__(self) -> str:
        paragraphs = ["\n".join(step.lines()) for step in self.steps]
        if self.assumed:
            paragraphs.append("\n".join(map(str, self.assumed)))
        if self.could_change:
            names = ", ".join(map(name_text, self.could_change))
            paragraphs.append(f"This takes the unknown answers as missing. Knowing these could change it: {names}")
        if self.why_not:
            paragraphs.append("\n".join(self.why_not.lines()))
        if self.flip:
            paragraphs.append(str(self.flip))
        elif self.no_flip:
            paragraphs.append(self.no_flip)
        return "\n\n".join(paragraphs)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
