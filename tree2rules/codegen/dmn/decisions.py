"""Each fact's logic as a DMN decision table or expression."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tree2rules.codegen.dmn.feel import Feel, unary_tests
from tree2rules.codegen.markup import element
from tree2rules.model.expressions import UNNAMED
from tree2rules.model.rules import Box, Condition, Decision, Method, Outcome, RuleSet
from tree2rules.model.values import Kind
from tree2rules.printing.prose import printable

TYPES = {Kind.NUMBER: "number", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date", Kind.ANY: "Any"}
_POLICIES = {Method.FIRST: "FIRST", Method.SUM: "COLLECT", Method.LIST: "RULE ORDER"}


def holding(tag: str, text: str, **attributes: object) -> Element:
    return element(tag, element("text", text), **attributes)


class Logic:
    """`identifier` starts those of the elements. Modellers need one on each column, row and cell."""

    def __init__(self, rules: RuleSet, feel: Feel, step: Decision, name: str, identifier: str) -> None:
        self._rules, self._feel, self._step, self._name, self._id = rules, feel, step, name, identifier

    def element(self) -> Element:
        step = self._step
        is_given = " and ".join(map(self._feel.is_known, self._rules.required))
        result = self._feel.text(step.outcomes[0].value) if step.method is Method.LET else "table"
        if step.method is Method.LIST and step.operands:
            result += "[item != null]"
        if is_given and step.method is not Method.FIRST:
            result = f"if {is_given} then {result} else null"
        expression = holding("literalExpression", result, id=f"{self._id}_result")
        if step.method is Method.LET:
            return expression
        if result == "table":
            return self._table()
        entry = element("contextEntry", element("variable", name="table"), self._table())
        return element("context", entry, element("contextEntry", expression))

    def _rows(self) -> Iterator[tuple[dict[str, str], str, Outcome | None]]:
        """Each row's tests by input expression, its output, and its rule."""
        feel, step = self._feel, self._step
        if step.method is Method.SUM:
            # With no row that matches, the sum would be null.
            yield {}, "0", None
        for declared in self._rules.required if step.method is Method.FIRST else ():
            if declared.integer:
                yield {feel.is_known(declared): "not(true)"}, "null", None
            else:
                yield {feel.subject(declared.name): unary_tests(~declared.known, declared.kind, True)}, "null", None
        for outcome in step.outcomes:
            boxes = outcome.rule.boxes
            # A second row of one rule would add a second time.
            rows = [{feel.premise(boxes): "true"}] if step.adds and len(boxes) > 1 else map(self._tests, boxes)
            yield from ((tests, feel.text(outcome.value), outcome) for tests in rows if all(tests.values()))

    def _tests(self, box: Box) -> dict[str, str]:
        merged: dict[str, Condition] = {}
        for condition in box:
            earlier = merged.get(condition.fact, condition)
            merged[condition.fact] = Condition(condition.fact, earlier.values & condition.values)
        return {self._feel.subject(fact): self._feel.cell(condition) for fact, condition in merged.items()}

    def _table(self) -> Element:
        step, own = self._step, self._id
        rows = list(self._rows())
        tested = (*step.tested, *(declared.name for declared in self._rules.required))
        facts = {self._feel.subject(fact): fact for fact in tested}
        subjects = list(dict.fromkeys(subject for tests, _, _ in rows for subject in tests))
        columns = []
        for at, subject in enumerate(subjects):
            kind = self._rules.kinds[facts[subject]] if subject in facts else Kind.BOOLEAN
            expression = holding("inputExpression", subject, id=f"{own}_value{at}", typeRef=TYPES[kind])
            columns.append(
                element(
                    "input",
                    expression,
                    id=f"{own}_in{at}",
                    label=printable(facts.get(subject, "Holds").removeprefix(UNNAMED)),
                )
            )
        output = element("output", id=f"{own}_out", name=self._name, typeRef=TYPES[step.item_kind])
        rules = []
        for number, (tests, value, outcome) in enumerate(rows, 1):
            row = f"{own}_rule{number}"
            cells = [holding("inputEntry", tests.get(s, "-"), id=f"{row}_in{at}") for at, s in enumerate(subjects)]
            because = outcome and outcome.rule.because
            note = element("description", printable(because)) if because else None
            entry = holding("outputEntry", value, id=f"{row}_out")
            rules.append(element("rule", note, *cells, entry, id=row, label=outcome and printable(outcome.name)))
        policy = {"hitPolicy": _POLICIES[step.method], "aggregation": "SUM" if step.method is Method.SUM else None}
        return element("decisionTable", *columns, output, *rules, id=f"{own}_table", **policy)
