"""What a template sees: the rules and their plans as plain, read-only data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from tree2rules.codegen.identifiers import identifiers
from tree2rules.codegen.options import Style
from tree2rules.codegen.quoting import LARGEST_EXACT_INTEGER, comment
from tree2rules.codegen.targets import all_reserved_words
from tree2rules.model.expressions import UNNAMED, Formula, is_unnamed, operators_in
from tree2rules.model.plan import Arm, Chain, Test, guards
from tree2rules.model.rules import Decision, Method, Outcome
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Kind, Ranges, ValueSet
from tree2rules.printing.result_names import ASSUMED, probability_column, rule_column
from tree2rules.transform.plans import Detail, Plans


@dataclass(frozen=True, slots=True)
class FactView:
    """An input or a concluded fact. `variable` is a safe identifier for it."""

    name: str
    kind: Kind
    variable: str
    is_input: bool

    @property
    def is_unnamed(self) -> bool:
        """Whether it is a step on the way, and no result."""
        return is_unnamed(self.name)

    @property
    def label(self) -> str:
        """Its name, or the text of its expression."""
        return self.name.removeprefix(UNNAMED)

    @property
    def stem(self) -> str:
        """The identifier as a part of a longer one, where it need not avoid a keyword."""
        return self.variable.rstrip("_")


@dataclass(frozen=True, slots=True)
class TestView:
    """True if the fact is missing and `missing` is set, or if all comparisons of some alternative hold."""

    fact: FactView
    values: ValueSet
    gaps: bool
    """Whether a missing value can get to this test. If not, the test may treat one in any way."""

    @property
    def missing(self) -> bool:
        return self.values.missing

    @property
    def alternatives(self) -> list[list[Comparison]]:
        return spell(self.values, self.fact.kind)


@dataclass(frozen=True, slots=True)
class ArmView:
    """If all tests pass, go on with `chain`, or if there is none end with `outcome`."""

    tests: tuple[TestView, ...]
    chain: ChainView | None
    outcome: Outcome | None

    @property
    def caption(self) -> str:
        """What an arm of the rule-by-rule style stands for, safe inside any comment."""
        if self.outcome is None:
            return "A REQUIRED input is missing"
        caption = f"Rule {comment(self.outcome.name)}"
        if because := self.outcome.rule.because:
            caption += f", because {comment(because)}"
        return caption


@dataclass(frozen=True, slots=True)
class ChainView:
    """The first arm that passes wins, and otherwise `rest`. An outcome of None leaves the fact missing."""

    arms: tuple[ArmView, ...]
    rest: Outcome | None

    @property
    def tested(self) -> set[FactView]:
        here = {test.fact for arm in self.arms for test in arm.tests}
        return here.union(*(arm.chain.tested for arm in self.arms if arm.chain))

    @property
    def always_decides(self) -> bool:
        if self.rest is None:
            return False
        return all(arm.chain.always_decides if arm.chain else arm.outcome is not None for arm in self.arms)


@dataclass(frozen=True)
class DecisionView:
    """How one fact is concluded. The two keys name its deciding rule and its probabilities among the results."""

    fact: FactView
    reads: tuple[FactView, ...]
    plan: ChainView
    outcomes: tuple[Outcome, ...]
    has_probabilities: bool
    rule_key: str
    probability_key: str
    method: Method
    computes: bool
    item_kind: Kind
    operands: tuple[FactView, ...]
    is_whole: bool
    """Whether callers get its numbers as integers."""

    @property
    def adds(self) -> bool:
        return self.method in (Method.SUM, Method.LIST)

    @property
    def may_lack_items(self) -> bool:
        """Whether a rule may give a missing value."""
        return any(isinstance(outcome.value, Formula) for outcome in self.outcomes)

    @cached_property
    def arguments(self) -> list[FactView]:
        """The facts that its plan and its values use."""
        used = self.plan.tested.union(self.operands)
        return [fact for fact in self.reads if fact in used]

    @property
    def arms_by_rule(self) -> list[list[ArmView]]:
        """In a plan that lists every box, the arms of each rule, after any that withhold the fact."""
        return [list(arms) for _, arms in groupby(self.plan.arms, key=lambda arm: id(arm.outcome))]


def detail_of(style: Style | None) -> Detail:
    """What the plans tell apart in code of this style."""
    return "list" if style == "rules" else "rule"


class Context:
    """Builds the views of one rule set. No variable takes a name that a target or `reserved` keeps for itself.

    Code that `checks_required_first`, once for all facts, gets plans that leave that out. Code that keeps facts
    in the fields of a record says by `variable_of` how it gets at each.
    """

    def __init__(
        self,
        plans: Plans,
        reserved: Iterable[str] = (),
        checks_required_first: bool = False,
        variable_of: Callable[[FactView], str] | None = None,
    ) -> None:
        self._plan_of = plans.body if checks_required_first else plans.plan
        rules = plans.rules
        self.rules = rules
        self.steps = plans.program.steps
        inputs = [declared.name for declared in rules.needed]
        # Those with a name choose first, so that no step on the way takes it.
        names = dict.fromkeys([*inputs, *rules.results, *self.steps])
        kinds = plans.program.kinds
        self.facts = {
            name: FactView(name, kinds[name], variable, is_input=name not in self.steps)
            for name, variable in identifiers(names, all_reserved_words().union(reserved)).items()
        }
        if variable_of is not None:
            self.facts = {name: replace(fact, variable=variable_of(fact)) for name, fact in self.facts.items()}
        self.guards = tuple(map(self.test, guards(rules)))
        self.marks = {self.facts[name]: tuple(map(self.test, tests)) for name, tests in plans.marks.items()}
        self.assumptions = tuple(test for tests in self.marks.values() for test in tests)
        self.tested = plans.program.tested
        self.operands = {fact for step in self.steps.values() for fact in step.operands}

    @property
    def kinds_read(self) -> set[Kind]:
        """The types of the inputs, and of the concluded facts that rules test."""
        return {fact.kind for fact in self.facts.values() if fact.is_input or fact.name in self.tested}

    @property
    def operators(self) -> set[str]:
        """Those that the steps compute with."""
        values = (outcome.value for step in self.steps.values() if step.computes for outcome in step.outcomes)
        return {operator for value in values for operator in operators_in(value)}

    def test(self, test: Test) -> TestView:
        return TestView(self.facts[test.fact], test.values, test.gaps)

    def plan(self, fact: str, detail: Detail) -> ChainView:
        outcomes = self.steps[fact].outcomes

        def arm_view(arm: Arm) -> ArmView:
            tests = tuple(map(self.test, arm.tests))
            if isinstance(arm.then, Chain):
                return ArmView(tests, chain_view(arm.then), None)
            return ArmView(tests, None, outcome_at(arm.then))

        def chain_view(chain: Chain) -> ChainView:
            return ChainView(tuple(map(arm_view, chain.arms)), outcome_at(chain.rest))

        def outcome_at(index: int | None) -> Outcome | None:
            return None if index is None else outcomes[index]

        return chain_view(self._plan_of(fact, detail))

    def step(self, decision: Decision, detail: Detail) -> DecisionView:
        required = [] if is_unnamed(decision.fact) else [test.fact.name for test in self.guards]
        return DecisionView(
            fact=self.facts[decision.fact],
            reads=tuple(self.facts[name] for name in dict.fromkeys([*required, *decision.tested])),
            plan=self.plan(decision.fact, detail),
            outcomes=decision.outcomes,
            has_probabilities=bool(decision.classes),
            rule_key=rule_column(decision.fact),
            probability_key=probability_column(decision.fact),
            method=decision.method,
            computes=decision.computes,
            item_kind=decision.item_kind,
            operands=tuple(self.facts[name] for name in decision.operands),
            is_whole=decision.fact in self.rules.whole_sizes,
        )

    @cached_property
    def order(self) -> list[str]:
        """The steps, in an order to run them in that has the results in their own order. What guards need is first."""
        order: dict[str, None] = {}
        pending = [*reversed(self.steps), *reversed(self.rules.results)]
        pending += [test.fact.name for test in reversed(self.guards) if not test.fact.is_input]
        while pending:
            needs = [fact for fact in self.steps[pending[-1]].tested if fact in self.steps and fact not in order]
            if needs:
                pending += reversed(needs)
            else:
                order[pending.pop()] = None
        return list(order)

    def variables(self, detail: Detail) -> dict[str, Any]:
        """The template's variables, with plans that tell `detail` apart."""
        steps = {fact: self.step(self.steps[fact], detail) for fact in self.order}
        return {
            "inputs": tuple(fact for fact in self.facts.values() if fact.is_input),
            "decisions": tuple(steps.values()),
            "finals": tuple(steps[fact] for fact in self.rules.final_facts),
            "guards": self.guards,
            "marks": self.marks,
            "assumptions": self.assumptions,
            "assumed_facts": not all(test.fact.is_input for test in self.assumptions),
            "assumed_key": ASSUMED,
            "commented": detail == "list",
        }

    def compares_large_numbers(self) -> bool:
        """Whether an integer could compare differently from the float64 nearest to it."""
        sets = [condition.values for rule in self.rules.rules for condition in rule.conditions()]
        sets += [test.values for test in (*self.assumptions, *self.guards)]
        cuts = (cut for values in sets if isinstance(values, Ranges) for cut in values.cuts)
        return any(abs(cut) >= LARGEST_EXACT_INTEGER - 1 for cut in cuts)
