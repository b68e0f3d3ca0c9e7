"""Examples, tests and trees."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Example:
    """One row. A value of None is missing. `label` is a class or, for regression, a number."""

    values: Mapping[str, Any]
    label: Any
    weight: float = 1.0


Examples = Sequence[Example]


@dataclass(frozen=True)
class Attribute:
    """A column. It has `categories`, or else it holds numbers."""

    name: str
    categories: Sequence[Hashable] | None = None


@dataclass(frozen=True)
class ByValue:
    """A branch for each category. None is among them if missing values have a branch of their own."""

    attribute: str
    categories: Sequence[Hashable]

    @property
    def n_branches(self) -> int:
        return len(self.categories)

    def branch(self, value: Any) -> int | None:
        """The number of the branch that a value takes, or None if there is none for it."""
        return self.categories.index(value) if value in self.categories else None


@dataclass(frozen=True)
class ByThreshold:
    """Values up to the threshold go left, which is branch 0."""

    attribute: str
    threshold: float
    branch_for_missing: int | None = None
    n_branches = 2

    def branch(self, value: Any) -> int | None:
        if value is None:
            return self.branch_for_missing
        return 0 if value <= self.threshold else 1


@dataclass(frozen=True)
class BySubset:
    """The categories in `left` go left, and all others right."""

    attribute: str
    left: frozenset[Hashable]
    branch_for_missing: int | None = None
    n_branches = 2

    def branch(self, value: Any) -> int | None:
        if value is None:
            return self.branch_for_missing
        return 0 if value in self.left else 1


SplitTest = ByValue | ByThreshold | BySubset


@dataclass(frozen=True)
class Subtree:
    """The training examples that reach a node and, unless it is a leaf, its test and a child for each branch."""

    examples: Examples
    test: SplitTest | None = None
    children: Sequence[Subtree] = ()

    def as_leaf(self) -> Subtree:
        return Subtree(self.examples)

    def leaves(self) -> Iterator[Subtree]:
        if self.test is None:
            yield self
        for child in self.children:
            yield from child.leaves()


def partition(examples: Examples, test: SplitTest) -> list[list[Example]]:
    """The examples of each branch. Those for which the test has no branch are in none."""
    branches: list[list[Example]] = [[] for _ in range(test.n_branches)]
    for example in examples:
        branch = test.branch(example.values[test.attribute])
        if branch is not None:
            branches[branch].append(example)
    return branches


def known_values(examples: Examples, attribute: str) -> list[Any]:
    """The distinct values of an attribute, in rising order."""
    return sorted({example.values[attribute] for example in examples} - {None})
