"""A decision tree as a flat list of nodes, so that no depth needs recursion."""

from dataclasses import dataclass

from tree2rules.model.declarations import Input
from tree2rules.model.rules import Meta, Shares
from tree2rules.model.values import Value, ValueSet


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a test on `fact` whose branches pair disjoint value sets with the indexes of later nodes."""

    value: Value | None
    fact: str | None = None
    branches: tuple[tuple[ValueSet, int], ...] = ()
    seen: Shares | None = None
    probability: Shares | None = None


@dataclass(frozen=True, slots=True)
class Tree:
    """The root is the first node. `inputs` holds the facts that some node tests.

    A value outside an input's declared set goes where a missing one goes.
    """

    inputs: tuple[Input, ...]
    target: str
    nodes: tuple[Node, ...]
    meta: Meta = ()
    other_outputs: tuple[Tree, ...] = ()
    """For each further fact that the tree concludes, the same tests with that fact's values in the leaves."""
