"""The names in a typed program, which `verify` must know too."""

import re
from functools import cached_property
from typing import NamedTuple

from tree2rules.codegen.typed.language import Case, Language, Shape, words_of
from tree2rules.errors import Error
from tree2rules.model.rules import Decision, Method, RuleSet
from tree2rules.model.values import Kind
from tree2rules.option_names import option_name
from tree2rules.printing.result_names import ASSUMED, rule_column

USUAL_MODULE = "Decisions"
_MODULE = re.compile(r"([A-Za-z]\w*\.)*[A-Za-z]\w*", re.ASCII)
_IN_HEADER = re.compile(r"^// Name: ([\w.]+)$", re.MULTILINE | re.ASCII)
# A class may not be named as one inside it, or hide one that the code uses.
_TAKEN = re.compile(
    "Input|Result|Facts|Outcome|TextOutcome|NumberOutcome|Decide|Predict|Digest|String|Double|Long|Boolean|Math|List"
    "|ArrayList|Set|Function|LocalDate|DateTime|System"
)
_GO_WORDS = re.compile(
    "break|case|chan|const|continue|default|defer|else|fallthrough|for|func|go|goto|if|import|interface|main|map"
    "|package|range|return|select|struct|switch|type|var"
)
_SHAPES: dict[Kind, Shape] = {Kind.NUMBER: "number", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}


class Field(NamedTuple):
    """Of the input or the result. `key` is the name that the other targets use."""

    key: str
    name: str
    shape: Shape
    is_list: bool = False


def module_in_header(code: str) -> str:
    found = _IN_HEADER.search(code)
    return found[1] if found else USUAL_MODULE


def is_usable(module: str) -> bool:
    title = module.rpartition(".")[2]
    return bool(_MODULE.fullmatch(module)) and not (_TAKEN.fullmatch(title) or _GO_WORDS.fullmatch(title.lower()))


def shape_of(kind: Kind) -> Shape:
    return _SHAPES.get(kind, "text")


class Names:
    """`module` is a class, with any package before it. Go's package and C's prefix are its last part, in lower case."""

    def __init__(self, rules: RuleSet, language: Language, module: str) -> None:
        self._rules = rules
        self._language = language
        self.module = module
        self.package, _, self.title = module.rpartition(".")
        self.prefix = ("" if language.has_namespaces else "_").join(words_of(self.title))
        if not is_usable(module) or language.reserved & {*module.split(".")}:
            wanted = "a name such as Loans or com.bank.Loans, in ASCII, that the code does not use itself"
            raise Error(f"{option_name('name')} must be {wanted}, not {module!r}")

    def type(self, pattern: str) -> str:
        return pattern.replace("{prefix}", self.prefix)

    def helper(self, words: str) -> str:
        return self.cased(words, self._language.helper_case)

    def public(self, words: str) -> str:
        return self.cased(words, self._language.public_case)

    def cased(self, words: str, case: Case) -> str:
        """A name at the top level."""
        return case([*([] if self._language.has_namespaces else [self.prefix]), *words_of(words)])

    @cached_property
    def inputs(self) -> list[Field]:
        needed = self._rules.needed
        names = self._language.fields(declared.name for declared in needed)
        return [Field(i.name, name, shape_of(i.kind)) for i, name in zip(needed, names, strict=True)]

    def _shape(self, step: Decision) -> Shape:
        return "whole" if step.fact in self._rules.whole_sizes else shape_of(step.item_kind)

    @cached_property
    def results(self) -> dict[str, Field]:
        fields = [Field(ASSUMED, "", "text", is_list=True)]
        for fact, step in self._rules.results.items():
            fields.append(Field(fact, "", self._shape(step), step.method is Method.LIST))
            if step.method is not Method.LET:
                fields.append(Field(rule_column(fact), "", "text", step.adds))
        named = [f._replace(name=n) for f, n in zip(fields, self._language.fields(f.key for f in fields), strict=True)]
        return {field.key: field for field in (*named[1:], named[0])}

    @cached_property
    def probabilities(self) -> dict[str, str]:
        """The function for each fact that has them."""
        facts = [fact for fact, decision in self._rules.decisions.items() if decision.classes]
        stems = self._language.fields(f"probabilities of {fact}" for fact in facts)
        start = "" if self._language.has_namespaces else f"{self.prefix}_"
        return {fact: start + stem for fact, stem in zip(facts, stems, strict=True)}

    @property
    def predicted(self) -> Field | None:
        """What `predict` gives, if there is one final fact."""
        finals = self._rules.final_facts
        return self.results[finals[0]] if len(finals) == 1 else None
