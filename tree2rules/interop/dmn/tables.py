"""The cells of a DMN decision table, as rows for its hit policy."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tree2rules.interop.dmn.document import name_of, text_of
from tree2rules.interop.dmn.expressions import Meaning, Scope
from tree2rules.interop.dmn.feel import FeelReader
from tree2rules.interop.dmn.truths import EMPTY_TEXT
from tree2rules.interop.importing.hit_policies import Policy, Result, Row, TableWriter, Term
from tree2rules.interop.importing.premises import Premise, all_of
from tree2rules.interop.importing.rule_text import Refusal, RuleText
from tree2rules.model.values import Value

_CAMUNDA_ALIAS = "http://camunda.org/schema/1.0/dmn inputVariable"


def feel_in(element: Element | None) -> str:
    language = "" if element is None else element.get("expressionLanguage", "")
    if language and "feel" not in language.lower():
        raise Refusal(f"the expression is in {language}, and only FEEL is read")
    return text_of(element)


def concluded(term: Term | None) -> Term | None:
    if term is not None and term.constant == "":
        raise Refusal(EMPTY_TEXT)
    return term


def listed_values(reader: FeelReader, scope: Scope, allowed: str) -> tuple[Value, ...]:
    """Of some allowed values, if they are a plain list."""
    nodes = reader.tests(allowed).children if allowed not in ("", "-") else []
    nodes = [node for node in nodes if node.data != "null"]
    if any(node.data not in ("number", "string", "signed", "true", "false") for node in nodes):
        return ()
    terms = map(scope.term, nodes)
    return tuple(dict.fromkeys(term.constant for term in terms if term and term.constant not in (None, "")))


class TableReader:
    def __init__(self, table: Element, scope: Scope, reader: FeelReader, text: RuleText) -> None:
        self._table, self._scope, self._reader, self._text = table, scope, reader, text
        self._inputs, self._outputs = table.findall("input"), table.findall("output")

    def conclude(self, fact: str) -> Meaning:
        """One output concludes the fact, and each of several a component of it."""
        policy = self._policy()
        names = [name_of(output) for output in self._outputs]
        if not names or (len(names) > 1 and len({*names} - {""}) < len(names)):
            raise Refusal("the table needs one output, or several that each have a name of their own")
        facts = [fact] if len(names) == 1 else [f"{fact}.{name}" for name in names]
        with self._text.all_or_nothing():
            results = list(self._results(facts))
            subjects = dict(self._subjects())
            rows = list(self._rows(subjects))
        if not rows:
            raise Refusal("the table has no rules")
        terms = TableWriter(self._text, fact, results, rows).write(policy)
        return terms[0] if len(names) == 1 else dict(zip(names, terms, strict=True))

    def _policy(self) -> Policy:
        name = self._table.get("hitPolicy", "UNIQUE")
        if name == "COLLECT":
            name = self._table.get("aggregation", name)
        if name.replace(" ", "_") not in Policy.__members__:
            raise Refusal(f"{name!r} is not a hit policy of DMN")
        return Policy[name.replace(" ", "_")]

    def _term(self, element: Element | None) -> Term | None:
        feel = feel_in(element)
        return None if feel in ("", "-") else concluded(self._scope.term(self._reader.expression(feel)))

    def _results(self, facts: list[str]) -> Iterator[Result]:
        for at, (fact, output) in enumerate(zip(facts, self._outputs, strict=True)):
            with self._text.at(_column("output", at, name_of(output))):
                allowed = feel_in(output.find("outputValues")) or self._scope.model.inputs.allowed_of(output)
                values = listed_values(self._reader, self._scope, allowed)
                yield Result(fact, values, self._term(output.find("defaultOutputEntry")))

    def _heading(self, at: int) -> str:
        column = self._inputs[at]
        return _column("input", at, column.get("label") or text_of(column.find("inputExpression")))

    def _subjects(self) -> Iterator[tuple[int, Term | None]]:
        inputs = self._scope.model.inputs
        for at, column in enumerate(self._inputs):
            with self._text.at(self._heading(at)):
                expression = column.find("inputExpression")
                if not feel_in(expression):
                    raise Refusal("the column has no input expression")
                term = self._scope.term(self._reader.expression(feel_in(expression)), inputs.kind_of(expression))
                if term and term.text in inputs.used and (allowed := feel_in(column.find("inputValues"))):
                    inputs.used[term.text].allowed.add(allowed)
                yield at, term

    def _rows(self, subjects: dict[int, Term | None]) -> Iterator[Row]:
        for number, rule in enumerate(self._table.iterfind("rule"), 1):
            with self._text.at(f"rule {number}"):
                tests, outputs = rule.findall("inputEntry"), rule.findall("outputEntry")
                if (len(tests), len(outputs)) != (len(self._inputs), len(self._outputs)):
                    raise Refusal("the rule does not have one entry for each column")
                premises, terms = [], []
                for at, subject in subjects.items():
                    with self._text.at(self._heading(at)):
                        premises.append(self._premise(self._inputs[at], subject, feel_in(tests[at])))
                for at, entry in enumerate(outputs):
                    with self._text.at(_column("output", at, name_of(self._outputs[at]))):
                        terms.append(self._term(entry))
                notes = [rule.findtext("description") or "", *map(text_of, rule.iterfind("annotationEntry"))]
                because = "; ".join(dict.fromkeys(note.strip() for note in notes if note.strip()))
                yield Row(str(number), self._text.place, all_of(premises), terms, because)

    def _premise(self, column: Element, subject: Term | None, feel: str) -> Premise:
        if feel in ("", "-"):
            return True
        scope = self._scope.with_alias(column.get(_CAMUNDA_ALIAS, "cellInput"))
        return scope.passes(subject, self._reader.tests(feel).children).true


def _column(side: str, at: int, name: str) -> str:
    return f"{side} {' '.join(name.split())[:60]!r}" if name else f"{side} {at + 1}"
