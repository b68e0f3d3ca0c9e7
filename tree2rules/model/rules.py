"""The rule model: conditions, rules, and the decisions that they form."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from graphlib import TopologicalSorter

from tree2rules.errors import Error, did_you_mean
from tree2rules.model.declarations import Comments, Input, Output
from tree2rules.model.expressions import (
    Expression,
    Formula,
    compared_texts,
    facts_in,
    is_unnamed,
    kind_of_expression,
    whole_size,
)
from tree2rules.model.read_hints import NO_HINTS, ReadHints
from tree2rules.model.spelling import size
from tree2rules.model.values import EXACT_INTEGERS, Categories, Kind, Value, ValueSet, is_empty, one_of, position
from tree2rules.option_names import option

FORMAT = 2
FALLBACK_NAME = "otherwise"


@dataclass(frozen=True, slots=True)
class Condition:
    """A fact lies in a set of values."""

    fact: str
    values: ValueSet


Box = tuple[Condition, ...]
"""Conditions that must all hold."""

ALWAYS: tuple[Box, ...] = ((),)
Shares = tuple[tuple[Value, float], ...]
"""A count or a probability for each label."""
Meta = tuple[tuple[str, Value], ...]
"""The key and the value of each META line."""
REGRESSION_KEYS = ("rows", "spread")
"""The SEEN of a rule that concludes an amount holds these in place of classes."""


def is_a_chance(value: object) -> bool:
    return isinstance(value, float) and 0 < value < 1


@dataclass(frozen=True, slots=True)
class Rule:
    """Conclusions that apply when every condition of some box holds. OTHERWISE is one empty box.

    `seen` and `probability` describe the first conclusion. A regression rule's `seen` has "rows" and "spread".
    """

    boxes: tuple[Box, ...]
    conclusions: tuple[tuple[str, Expression], ...]
    name: str | None = None
    seen: Shares | None = None
    probability: Shares | None = None
    because: str | None = None
    guard: Box = field(default=(), compare=False)
    """The conditions that end each box because the rule's file, one of several, has REQUIRED inputs."""
    comments: Comments = field(default=(), compare=False)
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    @property
    def is_fallback(self) -> bool:
        return self.boxes == ALWAYS

    @property
    def is_otherwise(self) -> bool:
        """Whether it was written as OTHERWISE. With a guard, that is not yet the decision's fallback."""
        return self.boxes == (self.guard,)

    def conditions(self) -> Iterator[Condition]:
        return (condition for box in self.boxes for condition in box)

    def size(self, kinds: Mapping[str, Kind]) -> int:
        """How many conditions it counts as."""
        return sum(size(condition.values, kinds[condition.fact]) for condition in self.conditions())


@dataclass(frozen=True, slots=True)
class Let:
    """A fact that an expression computes. One that stands in a condition is named after its own text."""

    name: str
    expression: Expression
    comments: Comments = field(default=(), compare=False)
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def as_decision(self) -> Decision:
        """A decision with one rule, which always applies."""
        rule = Rule(ALWAYS, ((self.name, self.expression),), comments=self.comments, file=self.file, line=self.line)
        outcome = Outcome(FALLBACK_NAME, self.expression, rule, seen=None, probability=None)
        return Decision(self.name, kind_of_expression(self.expression), (outcome,), Method.LET)


@dataclass(frozen=True, slots=True)
class Assertion:
    """A claim that decides nothing: wherever a box of `premise` holds, so does a box of `claim`."""

    premise: tuple[Box, ...]
    claim: tuple[Box, ...]
    because: str | None = None
    comments: Comments = field(default=(), compare=False)
    file: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def conditions(self) -> Iterator[Condition]:
        return (condition for box in (*self.premise, *self.claim) for condition in box)


class Method(StrEnum):
    """How a fact comes from its rules."""

    FIRST = "first"
    """The first rule that matches gives the value."""
    SUM = "sum"
    """Every rule that matches adds a number."""
    LIST = "list"
    """Every rule that matches adds an item."""
    LET = "let"
    """There is just an expression."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one rule means for one decision."""

    name: str
    value: Expression
    rule: Rule
    seen: Shares | None
    probability: Shares | None

    @property
    def title(self) -> str:
        return "OTHERWISE" if self.rule.is_otherwise else f"rule {self.name}"

    @property
    def predicts_an_amount(self) -> bool:
        """Whether its SEEN is that of a regression rule."""
        labels = {label for label, _ in self.seen or ()}
        return not isinstance(self.value, str) and bool(labels) and labels <= set(REGRESSION_KEYS)

    @property
    def gives_a_risk(self) -> bool:
        """Whether it concludes the chance of a class, so that its SEEN counts the classes of another fact."""
        labels = [label for label, _ in self.seen or ()]
        return is_a_chance(self.value) and bool(labels) and self.value not in labels and not self.predicts_an_amount

    @property
    def rows_seen(self) -> float | None:
        if self.seen is None:
            return None
        if self.predicts_an_amount:
            return dict(self.seen).get("rows")
        return sum(count for _, count in self.seen)

    @property
    def rows_seen_right(self) -> float:
        """How many training rows had the class that it concludes."""
        return next((rows for label, rows in self.seen or () if label == self.value), 0)


@dataclass(frozen=True)
class Decision:
    """The rules that conclude one fact, in the order that they are tried. OTHERWISE, if any, is last."""

    fact: str
    kind: Kind
    outcomes: tuple[Outcome, ...]
    method: Method = Method.FIRST

    @cached_property
    def tested(self) -> tuple[str, ...]:
        """The facts that its rules test, in the order that they first appear, and then its other `operands`."""
        in_conditions = [c.fact for outcome in self.outcomes for c in outcome.rule.conditions()]
        return tuple(dict.fromkeys([*in_conditions, *self.operands]))

    @cached_property
    def operands(self) -> tuple[str, ...]:
        """The facts that its values are computed from."""
        formulas = (outcome.value for outcome in self.outcomes if isinstance(outcome.value, Formula))
        return tuple(dict.fromkeys(fact for formula in formulas for fact in facts_in(formula)))

    @cached_property
    def constants(self) -> list[Value]:
        """The value of each outcome that has a constant one. Unless the decision `computes`, each does."""
        return [outcome.value for outcome in self.outcomes if not isinstance(outcome.value, Formula)]

    @cached_property
    def values(self) -> tuple[Value, ...]:
        return tuple(dict.fromkeys(self.constants))

    @cached_property
    def computes(self) -> bool:
        """Whether its value is worked out, and not just picked from among its `values`."""
        return self.method is not Method.FIRST or len(self.constants) < len(self.outcomes)

    @property
    def adds(self) -> bool:
        """Whether every rule that matches takes part."""
        return self.method in (Method.SUM, Method.LIST)

    @property
    def adds_exactly(self) -> bool:
        """For a sum, whether its shares are constants, such as halves and quarters, that add up with no rounding."""
        if len(self.constants) < len(self.outcomes):
            return False
        ratios = [abs(position(constant)).as_integer_ratio() for constant in self.constants]
        finest = max(denominator for _, denominator in ratios)
        return sum(numerator * finest // denominator for numerator, denominator in ratios) <= EXACT_INTEGERS

    @property
    def item_kind(self) -> Kind:
        """The type of what one rule gives."""
        return kind_of_expression(self.outcomes[0].value)

    @cached_property
    def classes(self) -> tuple[Value, ...]:
        """The labels that probabilities are given for, sorted. Empty if no rule has a PROBABILITY."""
        labels = {label for outcome in self.outcomes for label, _ in outcome.probability or ()}
        return tuple(sorted(labels.union(self.values))) if labels else ()

    @property
    def known_labels(self) -> set[Value]:
        """The labels that a rule concludes or has SEEN."""
        own = (outcome for outcome in self.outcomes if not outcome.gives_a_risk)
        seen = (label for outcome in own for label, _ in outcome.seen or ())
        return {*self.values, *seen}

    @property
    def has_fallback(self) -> bool:
        return self.outcomes[-1].rule.is_fallback


@dataclass(frozen=True)
class RuleSet:
    """A rule base. `inputs` is complete even where the file `declared` none.

    `added` has the facts that take `+=`. `unnamed` has the expressions that conditions test.
    `files` has each file as it was written, where merging or migrating has changed that.
    `folded` holds declarations that applied to only one of several files. They are written into that file's
    conditions, and remain here to mark rows as assumed. `header` and `footer` are the comments that belong to no
    statement.
    """

    inputs: tuple[Input, ...]
    rules: tuple[Rule, ...]
    meta: Meta = ()
    declared: bool = True
    folded: tuple[Input, ...] = ()
    outputs: tuple[Output, ...] = ()
    lets: tuple[Let, ...] = ()
    added: frozenset[str] = frozenset()
    assertions: tuple[Assertion, ...] = ()
    unnamed: tuple[Let, ...] = field(default=(), compare=False)
    files: tuple[RuleSet, ...] = field(default=(), compare=False, repr=False)
    hints: ReadHints = field(default=NO_HINTS, compare=False)
    header: Comments = field(default=(), compare=False)
    footer: Comments = field(default=(), compare=False)

    @cached_property
    def steps(self) -> dict[str, Decision]:
        """How each fact that is no input comes about, after the facts that it depends on."""
        steps = {let.name: let.as_decision() for let in self.lets}
        steps |= {fact: self._decision(fact, outcomes) for fact, outcomes in self._outcomes_by_fact().items()}
        unnamed = {let.name: let for let in self.unnamed}
        pending = [fact for step in steps.values() for fact in step.tested]
        for fact in pending:
            if fact in unnamed:
                steps[fact] = unnamed.pop(fact).as_decision()
                pending += steps[fact].tested
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(steps, ()))
        for fact, step in steps.items():
            sorter.add(fact, *(tested for tested in step.tested if tested in steps))
        return {fact: steps[fact] for fact in sorter.static_order()}

    def _decision(self, fact: str, outcomes: list[Outcome]) -> Decision:
        kind = kind_of_expression(outcomes[0].value)
        if fact not in self.added:
            return Decision(fact, kind, tuple(outcomes))
        is_declared_a_list = any(output.name == fact and output.kind is Kind.LIST for output in self.outputs)
        if kind is Kind.NUMBER and not is_declared_a_list:
            return Decision(fact, kind, tuple(outcomes), Method.SUM)
        return Decision(fact, Kind.LIST, tuple(outcomes), Method.LIST)

    @cached_property
    def results(self) -> dict[str, Decision]:
        """The steps whose facts have a name."""
        return {fact: step for fact, step in self.steps.items() if not is_unnamed(fact)}

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """The steps that rules conclude."""
        return {fact: step for fact, step in self.steps.items() if step.method is not Method.LET}

    @cached_property
    def computes(self) -> bool:
        """Whether it takes more than to compare facts with constants, and to pick constants."""
        return any(step.computes for step in self.steps.values()) or bool(self.integers)

    @cached_property
    def whole_sizes(self) -> dict[str, int]:
        """The facts that are always whole numbers, or lists of them, each with a bound on their size."""
        sizes: dict[str, int] = {}
        for fact, step in self.steps.items():
            bounds = [whole_size(outcome.value, sizes) for outcome in step.outcomes]
            known = [bound for bound in bounds if bound is not None]
            if len(known) == len(bounds):
                size = sum(known) if step.method is Method.SUM else max(known)
                if size <= EXACT_INTEGERS:
                    sizes[fact] = size
        return sizes

    def _outcomes_by_fact(self) -> dict[str, list[Outcome]]:
        outcomes: dict[str, list[Outcome]] = {fact: [] for rule in self.rules for fact, _ in rule.conclusions}
        in_order = self.in_order_tried()
        last_rules = {fact: rule for rule in in_order for fact, _ in rule.conclusions}
        for rule in in_order:
            seen, probability = rule.seen, rule.probability
            for fact, value in rule.conclusions:
                if rule.is_otherwise and rule is last_rules[fact]:
                    name = FALLBACK_NAME
                else:
                    name = rule.name or str(len(outcomes[fact]) + 1)
                outcomes[fact].append(Outcome(name, value, rule, seen, probability))
                # The evidence describes only the first conclusion.
                seen = probability = None
        return outcomes

    def in_order_tried(self) -> list[Rule]:
        """The rules as they are written, but with each fallback last."""
        return sorted(self.rules, key=lambda rule: rule.is_fallback)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds = {declared.name: declared.kind for declared in self.inputs}
        kinds |= {fact: step.kind for fact, step in self.steps.items()}
        # An expression that only an ASSERT tests is no step.
        return kinds | {let.name: kind_of_expression(let.expression) for let in self.unnamed}

    @cached_property
    def tested(self) -> frozenset[str]:
        """The facts that some step tests or computes with."""
        return frozenset(fact for step in self.steps.values() for fact in step.tested)

    @cached_property
    def needed(self) -> tuple[Input, ...]:
        """The inputs that a record must have a key for: those that a rule tests, and the REQUIRED ones."""
        return tuple(i for i in self.inputs if i.name in self.tested or i.required)

    @cached_property
    def required(self) -> tuple[Input, ...]:
        return tuple(declared for declared in self.inputs if declared.required)

    @cached_property
    def inputs_by_name(self) -> dict[str, Input]:
        return {declared.name: declared for declared in self.inputs}

    @cached_property
    def assumptions(self) -> dict[str, ValueSet]:
        """The given values that mark a row as assumed, by input. One file's input may be another's conclusion."""
        marks = {declared.name: declared.assumed for declared in self.needed}
        if self.folded:
            for fact, decision in self.results.items():
                if fact in self.tested and decision.kind is not Kind.LIST:
                    marks[fact] = one_of((), decision.kind)
        for declared in self.folded:
            if declared.name in marks:
                # Other files still decide without this file's REQUIRED input, so such a row is not ordinary.
                marks[declared.name] |= ~declared.known if declared.required else declared.assumed
        return {name: values for name, values in marks.items() if name in self.integers or not is_empty(values)}

    @cached_property
    def integers(self) -> tuple[str, ...]:
        """The facts in which a fraction also marks a row."""
        declared = (*self.needed, *(folded for folded in self.folded if folded.name in self.tested or folded.required))
        return tuple(dict.fromkeys(found.name for found in declared if found.integer))

    @cached_property
    def named_texts(self) -> dict[str, set[str]]:
        """For each fact, every text that a condition or a declaration names."""
        texts: dict[str, set[str]] = {}
        sets = {(c.fact, c.values) for rule in self.rules for c in rule.conditions()}
        sets |= {(i.name, values) for i in (*self.inputs, *self.folded) for values in (i.known, i.missing)}
        for fact, values in sets:
            if isinstance(values, Categories):
                texts.setdefault(fact, set()).update(value for value in values.listed if isinstance(value, str))
        for step in self.steps.values():
            if step.operands:
                for fact, text in (pair for outcome in step.outcomes for pair in compared_texts(outcome.value)):
                    texts.setdefault(fact, set()).add(text)
        return texts

    @property
    def final_facts(self) -> tuple[str, ...]:
        """The results that nothing else depends on."""
        return tuple(fact for fact in self.results if fact not in self.tested)

    def named_behind(self, facts: Iterable[str]) -> Iterator[str]:
        """The facts, with those that an unnamed one is computed from in its place."""
        for fact in facts:
            yield from self.named_behind(self.steps[fact].tested) if is_unnamed(fact) else [fact]

    def ancestors(self, fact: str) -> set[str]:
        """The fact, and every input and fact that it depends on."""
        found = {fact}
        for name, decision in reversed(self.steps.items()):
            if name in found:
                found.update(decision.tested)
        return found

    def decision(self, fact: str | None = None) -> Decision:
        """The decision on `fact`, or else on the one fact that no rule tests."""
        if fact is None:
            fact, *others = self.final_facts
            if others:
                names = ", ".join(map(repr, self.final_facts))
                raise Error(f"the rules have several final facts ({names}); choose one with {option('fact')}")
        if not isinstance(fact, str) or fact not in self.results:
            raise Error(f"no rule concludes {fact!r}{did_you_mean(str(fact), self.results)}")
        return self.results[fact]

    @property
    def n_conditions(self) -> int:
        return sum(rule.size(self.kinds) for rule in self.rules)

    @property
    def n_listed_values(self) -> int:
        """How many categories the conditions name, since a set test counts as one however long it is."""
        conditions = (c for rule in self.rules for c in rule.conditions())
        return sum(len(c.values.listed) for c in conditions if isinstance(c.values, Categories))
