"""What the rules that are to be applied lead the reader to expect of a table."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

from tree2rules.model.declarations import Input
from tree2rules.model.read_hints import NO_HINTS, ReadHints
from tree2rules.model.rules import RuleSet


@dataclass(frozen=True)
class Expected:
    """What is known of a table before it is opened. It settles what the file alone would leave in doubt."""

    names: tuple[str, ...] = ()
    """The columns to be found."""
    texts: Mapping[str, Set[str]] = field(default_factory=dict)
    """For each column, the texts that the rules name."""
    hints: ReadHints = NO_HINTS

    @classmethod
    def by(cls, *rule_sets: RuleSet) -> Expected:
        texts: dict[str, Set[str]] = {}
        for rules in rule_sets:
            for name, named in rules.named_texts.items():
                texts[name] = texts[name] | named if name in texts else named
        return cls(texts=texts, hints=ReadHints.merged([rules.hints for rules in rule_sets]))

    def with_inputs(self, inputs: Iterable[Input]) -> Expected:
        texts = {}
        for declared in inputs:
            values = (*(declared.values or ()), *dict(declared.also), *declared.missing_codes)
            declared_texts = {value for value in values if isinstance(value, str)}
            texts[declared.name] = declared_texts.union(self.texts.get(declared.name, ()))
        return Expected(tuple(texts), texts, self.hints)

    @cached_property
    def all_texts(self) -> set[str]:
        return {text for texts in self.texts.values() for text in texts}


NOTHING = Expected()
