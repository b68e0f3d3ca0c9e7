"""A model's decisions as rule text. A knowledge model is written out wherever it is invoked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from xml.etree.ElementTree import Element

from tree2rules.errors import Error, did_you_mean
from tree2rules.interop.dmn.document import logic_of, name_of, text_of
from tree2rules.interop.dmn.expressions import Cases, Duration, Meaning, Scope
from tree2rules.interop.dmn.feel import FeelReader
from tree2rules.interop.dmn.inputs import Inputs, Unread, UsedInput
from tree2rules.interop.dmn.tables import TableReader, concluded, feel_in, listed_values
from tree2rules.interop.dmn.truths import Truth
from tree2rules.interop.importing.hit_policies import Policy, Result, Row, TableWriter, Term, constant_of
from tree2rules.interop.importing.rule_text import Refusal, RuleText
from tree2rules.model.rules import FORMAT, RuleSet
from tree2rules.model.values import Value
from tree2rules.printing.literals import name_text, value_text

_MOST_INVOCATIONS = 10_000
_NAMED = ("decision", "inputData", "businessKnowledgeModel", "variable", "itemComponent", "formalParameter", "output")


class ModelTranslator:
    def __init__(self, origin: str, definitions: Element) -> None:
        self._definitions = definitions
        self._text = RuleText(origin)
        self.inputs = Inputs(definitions)
        self._reader = FeelReader(name_of(element) for element in definitions.iter() if element.tag in _NAMED)
        self._decisions = self._by_name("decision")
        self._given = self._by_name("inputData")
        self._functions = self._by_name("businessKnowledgeModel")
        self._by_id = {element.get("id"): name for name, element in self._decisions.items()}
        self._positions = {name: position for position, name in enumerate(self._decisions, 1)}
        self._meanings: dict[str, Meaning] = {}
        self._begun: set[str] = set()
        self._under_way: list[str] = []
        self._n_parts: Counter[str] = Counter()
        self._n_invocations = 0

    def _by_name(self, tag: str) -> dict[str, Element]:
        names = list(map(name_of, self._definitions.iterfind(tag)))
        for name, times in Counter(names).items():
            if times > 1 or not name:
                raise Error(f"{self._text.origin}: each {tag} needs a name of its own, and {times} have {name!r}")
        return dict(zip(names, self._definitions.iterfind(tag), strict=True))

    def rules(self, only: Sequence[str]) -> RuleSet:
        """Of the decisions that are named, or of all, with those that they need."""
        text = self._text
        if not self._decisions:
            raise Error(f"{text.origin} has no decision")
        for name in only:
            if name not in self._decisions:
                raise Error(f"{text.origin} has no decision {name!r}{did_you_mean(name, self._decisions)}")
        text.add(f"FORMAT {FORMAT}")
        if title := name_of(self._definitions):
            text.add(f"META model = {value_text(title)}")
        for imported in self._definitions.iterfind("import"):
            with text.at(f"import {name_of(imported)!r}"):
                raise Refusal("the model draws on another file; bring what it needs into this one")
        with text.at("its expressionLanguage"):
            feel_in(self._definitions)
        for name in only or self._decisions:
            with text.at(f"decision {name!r}"):
                if self._decision(name) is None:
                    raise Refusal("it is always null, and a fact of rules has a value for some input")
        for used in self.inputs.used.values():
            with text.at(f"input {used.name!r}"):
                text.add(self._declaration(used))
        return text.rules()

    def _declaration(self, used: UsedInput) -> str:
        """With its allowed values, if the model says one thing about them."""
        scope = Scope(self, Unread, {})
        lists = [listed_values(self._reader, scope, allowed) for allowed in sorted(used.allowed)]
        values = lists[0] if len(set(map(frozenset, lists))) == 1 else ()
        return used.declaration(values, self._ends(scope, *used.allowed) if len(used.allowed) == 1 else None)

    def _ends(self, scope: Scope, allowed: str) -> tuple[Value, Value] | None:
        nodes = [node for node in self._reader.tests(allowed).children if node.data != "null"] if allowed != "-" else []
        if len(nodes) != 1 or nodes[0].data != "interval" or nodes[0].children[::3] != ["[", "]"]:
            return None
        low, high = map(constant_of, map(scope.term, nodes[0].children[1:3]))
        return None if low is None or high is None else (low, high)

    def _decision(self, name: str) -> Meaning:
        if name in self._under_way:
            raise Refusal(f"{name} depends on itself")
        if name not in self._begun:
            self._begun.add(name)
            text, element = self._text, self._decisions[name]
            outer_order, text.order = text.order, self._positions[name]
            self._under_way.append(name)
            with text.at(f"decision {name!r}", afresh=True):
                for line in (element.findtext("description") or "").strip().splitlines():
                    text.add(f"# {value_text(line.strip())[1:-1]}")
                try:
                    self._meanings[name] = self._conclude(name, element, Scope(self, partial(self._find, name), {}))
                except RecursionError:
                    raise Refusal("its expressions or its invocations nest too deeply") from None
            self._under_way.pop()
            text.order = outer_order
        if name not in self._meanings:
            raise Refusal
        return self._meanings[name]

    def _find(self, asker: str, name: str) -> Meaning:
        if name in self._given:
            return Unread(name, self._given[name])
        if name in self._decisions and name != asker:
            return self._decision(name)
        # Camunda goes by a required decision's id, or by the name of one of its outputs.
        links = self._decisions[asker].iterfind("informationRequirement/requiredDecision")
        for required in filter(None, (self._by_id.get(link.get("href", "").rpartition("#")[2]) for link in links)):
            element = self._decisions[required]
            outputs = list(map(name_of, element.iterfind("decisionTable/output")))
            if name in (element.get("id"), *map(name_of, element.iterfind("variable"))):
                return self._decision(required)
            if name in outputs:
                meaning = self._decision(required)
                return meaning[name] if isinstance(meaning, dict) else meaning
        if name in self._functions or name == "?":
            raise Refusal(f"{name} is not a value here")
        # Nor does Camunda declare its inputs.
        return Unread(name)

    def _conclude(self, fact: str, holder: Element, scope: Scope) -> Meaning:
        """Write the rules by which the logic inside `holder` gives the fact."""
        logic = logic_of(holder)
        if logic is None:
            raise Refusal("it has no logic")
        match logic.tag:
            case "decisionTable":
                return TableReader(logic, scope, self._reader, self._text).conclude(fact)
            case "literalExpression":
                return self._named(fact, scope.meaning(self._reader.expression(feel_in(logic))))
            case "context":
                return self._context(fact, logic, scope)
            case "invocation":
                bindings = logic.iterfind("binding")
                arguments = {name_of(b[0]): self._argument(b, scope) for b in bindings if len(b)}
                return self._invoked(fact, " ".join(text_of(logic_of(logic)).split()), arguments)
        raise Refusal(f"rules cannot express a boxed {logic.tag}")

    def _argument(self, binding: Element, scope: Scope) -> Meaning:
        logic = logic_of(binding)
        if logic is None:
            return None
        if logic.tag == "literalExpression":
            return scope.meaning(self._reader.expression(feel_in(logic)))
        return self._conclude(self._new_part(), binding, scope)

    def _context(self, fact: str, context: Element, scope: Scope) -> Meaning:
        entries: dict[str, Meaning] = {}
        for entry in context.iterfind("contextEntry"):
            variable = entry.find("variable")
            if variable is None:
                return self._conclude(fact, entry, scope.with_names(entries))
            name = name_of(variable)
            with self._text.all_or_nothing(), self._text.at(f"entry {name!r}"):
                entries[name] = self._conclude(f"{fact}.{name}", entry, scope.with_names(entries))
        return entries

    def _logic(self, function: str) -> Element:
        logic = self._functions[function].find("encapsulatedLogic") if function in self._functions else None
        if logic is None or logic.get("kind", "FEEL") != "FEEL":
            raise Refusal(f"rules have no function like {function}() with such arguments")
        return logic

    def invoke(self, name: str, arguments: list[Meaning]) -> Meaning:
        parameters = list(map(name_of, self._logic(name).iterfind("formalParameter")))
        if len(parameters) != len(arguments):
            raise Refusal(f"{name} takes {len(parameters)} arguments, and is given {len(arguments)}")
        return self._invoked(self._new_part(), name, dict(zip(parameters, arguments, strict=True)))

    def _invoked(self, fact: str, function: str, arguments: Mapping[str, Meaning]) -> Meaning:
        self._n_invocations += 1
        if self._n_invocations > _MOST_INVOCATIONS:
            raise Error(f"{self._text.origin} makes over {_MOST_INVOCATIONS:,} invocations, which is the limit")
        logic = self._logic(function)
        parameters = dict.fromkeys(map(name_of, logic.iterfind("formalParameter")))
        if unknown := [name for name in arguments if name not in parameters]:
            raise Refusal(f"{function} has no parameter {unknown[0]!r}")
        if f", in {function!r}" in self._text.place:
            raise Refusal(f"{function} invokes itself")
        with self._text.at(f"in {function!r}"):
            scope = Scope(self, partial(self._find, self._under_way[-1]), parameters | dict(arguments))
            return self._conclude(fact, logic, scope)
        raise Refusal

    def _new_part(self) -> str:
        """A name for a fact that stands for a part of an expression."""
        decision = self._under_way[-1]
        self._n_parts[decision] += 1
        return f"{decision}.part{self._n_parts[decision]}"

    def as_term(self, meaning: Meaning) -> Term | None:
        if isinstance(meaning, Unread):
            return self.inputs.read(meaning, self._text.place)
        if isinstance(meaning, Truth | Cases):
            return self._by_cases(self._new_part(), meaning)
        if isinstance(meaning, dict | Duration):
            raise Refusal("a structure or a duration stands here, and rules take one of its components at a time")
        return meaning

    def _by_cases(self, fact: str, meaning: Truth | Cases) -> Term | None:
        if isinstance(meaning, Truth):
            meaning = Cases([(meaning.true, Term.of(True)), (meaning.false, Term.of(False))])
        cases = [case for case in meaning.cases if case[0] is not False]
        n_reached = next((at + 1 for at, (premise, _) in enumerate(cases) if premise is True), len(cases))
        rows = [Row("", self._text.place, premise, [concluded(term)]) for premise, term in cases[:n_reached]]
        return TableWriter(self._text, fact, [Result(fact)], rows).write(Policy.FIRST)[0]

    def _named(self, fact: str, meaning: Meaning) -> Meaning:
        if isinstance(meaning, dict):
            return {name: self._named(f"{fact}.{name}", part) for name, part in meaning.items()}
        if isinstance(meaning, Truth | Cases):
            return self._by_cases(fact, meaning)
        term = concluded(self.as_term(meaning))
        if term is not None:
            self._text.add(f"LET {name_text(fact)} = {term.text}")
        return term and Term.named(fact, term.kind)
