"""The rules as the statements of a typed program. Steps work on a record of facts, which then fills the result."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree2rules.codegen.context import ArmView, ChainView, Context, DecisionView, FactView, TestView
from tree2rules.codegen.layout import listed
from tree2rules.codegen.quoting import comment
from tree2rules.codegen.scripts import conjunction, script_variables
from tree2rules.codegen.typed.expressions import Expressions
from tree2rules.codegen.typed.functions import Code, Functions, Signature, code_in
from tree2rules.codegen.typed.language import Language
from tree2rules.codegen.typed.names import Field, Names, shape_of
from tree2rules.model.expressions import is_unnamed
from tree2rules.model.rules import Method, Outcome
from tree2rules.model.values import Kind
from tree2rules.printing.result_names import ASSUMED, rule_column
from tree2rules.transform.plans import Detail, Plans


class Member(NamedTuple):
    """Of the record of facts."""

    type: str
    name: str


class Program:
    def __init__(self, plans: Plans, language: Language, names: Names, detail: Detail) -> None:
        self._language, self._names, self._rules = language, names, plans.rules
        self._steps = plans.program.steps
        self._is_commented = detail == "list"
        self.expressions = Expressions(language, names)
        self.functions = Functions(language, names)
        self._in, self._f, self._out = language.arguments
        self._input_fields = {field.key: field for field in names.inputs}
        keys = [(fact, is_fired) for fact, step in self._steps.items() for is_fired in sorted({False, step.adds})]
        labels = (f"{'step' if is_unnamed(fact) else fact}{' rules' * is_fired}" for fact, is_fired in keys)
        self._members = dict(zip(keys, language.fields(labels), strict=True))
        self._context = Context(plans, checks_required_first=True, variable_of=self._variable)
        self.expressions.know(self._context.facts)
        self._variables = script_variables(self._context, detail)
        self._is_single = len(self._steps) == 1 and not self._rules.computes
        self._calls: dict[str, str] = {}

    def _signature(self, type_: str, n_parameters: int) -> Signature:
        arguments = (self._in, self._f, self._out)
        return Signature(type_, self._language.parameters[:n_parameters], arguments[:n_parameters])

    def _deciding(self, type_: str) -> Signature:
        return self._signature(type_, 1 if self._is_single else 2)

    def _member(self, fact: str, is_fired: bool = False) -> str:
        return f"{self._f}{self._language.arrow}{self._members[fact, is_fired]}"

    def _part(self, outcome: str, part: str) -> str:
        return f"{outcome}.{self._language.helper_case([part])}"

    def _variable(self, fact: FactView) -> str:
        if not fact.is_input:
            member = self._member(fact.name)
            return self._part(member, "value") if self._steps[fact.name].method is Method.FIRST else member
        field = self._input_fields[fact.name]
        given = f"{self._in}{self._language.arrow}{field.name}"
        return (
            given if field.shape in self._language.plain_shapes else self.expressions.call(f"read {field.shape}", given)
        )

    def _type(self, pair: tuple[str, str], kind: Kind) -> str:
        return self._names.type(pair[shape_of(kind) != "text"])

    def members(self) -> Iterator[Member]:
        language = self._language
        plain = (language.text_type, language.number_type)
        pairs = {Method.FIRST: language.outcome_types, Method.LIST: language.list_types}
        for (fact, is_fired), name in self._members.items():
            step = self._steps[fact]
            pair, kind = (
                (language.list_types, Kind.TEXT) if is_fired else (pairs.get(step.method, plain), step.item_kind)
            )
            yield Member(self._type(pair, kind), name)

    def _all(self, tests: Sequence[TestView]) -> str:
        return self.functions.joined(conjunction(tests, self.expressions.syntax), "&&", self._deciding(""))

    def _any(self, boxes: Sequence[Sequence[TestView]]) -> str:
        parts = list(map(self._all, boxes))
        if len(parts) > 1:
            parts = [f"({part})" if "&&" in code_in(part) else part for part in parts]
        return self.functions.joined(parts, "||", self._deciding(""))

    def _outcome(self, step: DecisionView, outcome: Outcome | None) -> str:
        language, kind = self._language, step.fact.kind
        value = self.expressions.missing(kind) if outcome is None else self.expressions.text(outcome.value)
        rule = language.null if outcome is None else language.text_literal(outcome.name)
        return language.outcome.format(type=self._type(language.outcome_types, kind), value=value, rule=rule)

    def _caption(self, arm: ArmView) -> list[Code]:
        return [self.functions.comment(arm.caption)] if self._is_commented else []

    def _chain(self, step: DecisionView, chain: ChainView, words: str, signature: Signature) -> Code:
        functions = self.functions
        statements = []
        for arm in chain.arms:
            if arm.chain is None:
                body = functions.statement(f"return {self._outcome(step, arm.outcome)}")
            else:
                body = functions.returning(words, signature, self._chain(step, arm.chain, words, signature))
            statements.append(Code.of([*self._caption(arm), functions.when(self._all(arm.tests), body)]))
        statements.append(functions.statement(f"return {self._outcome(step, chain.rest)}"))
        return functions.ending(words, signature, statements)

    def _call_of(self, step: DecisionView) -> str:
        """Of the function that gives the step's outcome."""
        fact = step.fact.name
        if fact not in self._calls:
            words = f"decide {self._members[fact, False]}"
            signature = self._deciding(self._type(self._language.outcome_types, step.fact.kind))
            body = self._chain(step, step.plan, f"{words} further", signature)
            self._calls[fact] = self.functions.define(words, signature, body)
        return self._calls[fact]

    def _append(self, items: str, item: str, kind: Kind) -> Code:
        shape = "text" if kind is Kind.TEXT else "boolean" if kind is Kind.BOOLEAN else "number"
        return self.functions.statement(
            self.expressions.call(f"append {shape}", self._language.reference.format(items), item)
        )

    def _emptied(self, items: str, kind: Kind) -> Code:
        return self.functions.statement(
            self._language.empty_list.format(items, self._type(self._language.list_types, kind))
        )

    def _adding(self, step: DecisionView) -> Code:
        functions, fact = self.functions, step.fact.name
        total, fired = self._member(fact), self._member(fact, is_fired=True)
        is_sum = step.method is Method.SUM
        start = functions.statement(f"{total} = 0.0") if is_sum else self._emptied(total, step.item_kind)
        statements = [start, self._emptied(fired, Kind.TEXT)]
        for arms in step.arms_by_rule:
            outcome = arms[0].outcome
            assert outcome is not None
            value = self.expressions.text(outcome.value)
            adds = functions.statement(f"{total} += {value}") if is_sum else self._append(total, value, step.item_kind)
            body = Code.of([adds, self._append(fired, self._language.text_literal(outcome.name), Kind.TEXT)])
            statements.append(
                Code.of([*self._caption(arms[0]), functions.when(self._any([a.tests for a in arms]), body)])
            )
        words, signature = f"add to {self._members[fact, False]}", self._signature(self._language.void, 2)
        return functions.statement(
            functions.define(words, signature, functions.in_turn(f"{words} further", signature, statements))
        )

    def _run(self, step: DecisionView) -> Code:
        functions = self.functions
        if step.adds:
            return self._adding(step)
        value = self.expressions.text(step.outcomes[0].value) if step.method is Method.LET else self._call_of(step)
        label = [functions.comment(comment(step.fact.label))] if step.fact.is_unnamed else []
        return Code.of([*label, functions.statement(f"{self._member(step.fact.name)} = {value}")])

    def _withheld(self, step: DecisionView) -> Iterator[Code]:
        statement, member = self.functions.statement, self._member(step.fact.name)
        if step.method is Method.LIST:
            yield statement(self._language.no_list.format(member))
        else:
            missing = (
                self._outcome(step, None) if step.method is Method.FIRST else self.expressions.missing(step.fact.kind)
            )
            yield statement(f"{member} = {missing}")
        if step.adds:
            yield statement(self._language.no_list.format(self._member(step.fact.name, is_fired=True)))

    def _given_out(self, field: Field, value: str) -> str:
        if not field.is_list:
            return self.expressions.call(f"give {field.shape}", value)
        if field.shape == "text":
            return value
        return self._language.each.format(items=value, name=self._names.helper(f"give {field.shape}"))

    def _results(self) -> Iterator[Code]:
        fields = self._names.results
        out = f"{self._out}{self._language.arrow}"
        for fact, step in self._rules.results.items():
            value = self._given_out(fields[fact], self._context.facts[fact].variable)
            yield self.functions.statement(f"{out}{fields[fact].name} = {value}")
            if step.method is not Method.LET:
                rule = self._member(fact, is_fired=True) if step.adds else self._part(self._member(fact), "rule")
                yield self.functions.statement(f"{out}{fields[rule_column(fact)].name} = {rule}")
        assumed = f"{out}{fields[ASSUMED].name}"
        yield self._emptied(assumed, Kind.TEXT)
        for marked, tests in self._context.marks.items():
            marking = self._append(assumed, self._language.text_literal(marked.name), Kind.TEXT)
            yield self.functions.when(self._any([[test] for test in tests]), marking)

    def decide(self) -> str:
        """A call of the function that fills the result."""
        functions, variables = self.functions, self._variables
        signature = self._signature(self._language.void, 3)
        steps = functions.in_turn("run steps", signature, list(map(self._run, variables["after_guards"])))
        if self._context.guards:
            withheld = [code for step in variables["after_guards"] for code in self._withheld(step)]
            body = Code.of(
                [functions.comment("A REQUIRED input is missing"), functions.in_turn("withhold", signature, withheld)]
            )
            steps = functions.when(self._any([[test] for test in self._context.guards]), body, steps)
        before, after = (map(self._run, variables[name]) for name in ("before_guards", "for_marks"))
        body = functions.in_turn("run steps", signature, [*before, steps, *after, *self._results()])
        return functions.define("fill result", signature, body)

    def predict(self) -> list[str] | None:
        """The body of `predict`, where it can do without the record of facts."""
        field = self._names.predicted
        if field is None or not self._is_single:
            return None
        (step,) = self._variables["decisions"]
        statements = [
            self.functions.statement(f"return {self._given_out(field, self._part(self._call_of(step), 'value'))}")
        ]
        if self._context.guards:
            nothing = self.functions.statement(
                f"return {self._given_out(field, self.expressions.missing(step.fact.kind))}"
            )
            statements.insert(0, self.functions.when(self._any([[test] for test in self._context.guards]), nothing))
        return Code.of(statements).lines

    def probabilities(self, fact: str) -> list[str]:
        """The body of the function from a rule's name to its probabilities."""
        language, functions, decision = self._language, self.functions, self._rules.decisions[fact]
        statements = []
        for outcome in decision.outcomes:
            if outcome.probability is not None:
                shares = dict(outcome.probability)
                numbers = listed(self.expressions.literal(shares.get(label, 0)) for label in decision.classes)
                is_its = self.expressions.equality("rule", language.text_literal(outcome.name), True, negated=False)
                statements.append(functions.when(is_its, functions.statement(language.shares.format(numbers))))
        statements.append(functions.statement(f"return {language.no_shares}"))
        signature = Signature(language.shares_type, [language.rule_parameter], ["rule"])
        return functions.ending("further probabilities", signature, statements).lines

    @property
    def longest_list(self) -> int:
        return max([1, len(self._context.marks), *(len(step.outcomes) for step in self._steps.values() if step.adds)])
