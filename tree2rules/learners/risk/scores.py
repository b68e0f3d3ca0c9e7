"""What a search finds: rules over bins, which give each row a score that rises with its risk."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tree2rules.learners.lists.bins import Binned
from tree2rules.learners.risk.lesson import Lesson, Path, rows_on
from tree2rules.learners.tree.kernels.entries import Floats
from tree2rules.tables.arrays import Mask


class ScoreRule(NamedTuple):
    """Rows on any of the `paths` get the `amount`, which is above 0."""

    paths: tuple[Path, ...]
    amount: float


@dataclass(frozen=True)
class Score:
    """The rules stand from the largest amount down. Unless it `adds` them, a row gets that of its first rule, or 0."""

    rules: tuple[ScoreRule, ...]
    adds: bool

    @classmethod
    def in_order(cls, rules: Iterable[ScoreRule], adds: bool) -> Score:
        return cls(tuple(sorted(rules, key=lambda rule: -rule.amount)), adds)

    @property
    def size(self) -> int:
        return sum(len(path) for rule in self.rules for path in rule.paths)

    def of(self, rows: Binned) -> Floats:
        matches = (np.any([rows_on(path, rows) for path in rule.paths], axis=0) for rule in self.rules)
        return self.combined(matches, len(rows.bins))

    def combined(self, matches: Iterable[Mask], n_rows: int) -> Floats:
        """Each row's score, given the rows that each rule matches."""
        combine = np.add if self.adds else np.maximum
        scores = np.zeros(n_rows)
        for rule, rows in zip(self.rules, matches, strict=True):
            combine(scores, rule.amount * rows, out=scores)
        return scores


class Form(Protocol):
    """A way to search for a score."""

    def drafts(self, lesson: Lesson, most_conditions: int) -> Iterable[Score]:
        """Quickly found scores of rising size."""

    def best(self, lesson: Lesson, most_conditions: int) -> Score: ...
