"""A decision tree, learned here or imported."""

from __future__ import annotations

from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, Any, get_args

from tree2rules.api.rules import Rules
from tree2rules.errors import Error
from tree2rules.learners.options import RiskForm, ShapeOptions, Simplification
from tree2rules.model.digest import LEARNED, digest
from tree2rules.model.read_hints import NO_HINTS, ReadHints
from tree2rules.model.rules import RuleSet
from tree2rules.model.tree import Tree
from tree2rules.printing import trees
from tree2rules.transform.exact import cover_tree
from tree2rules.transform.flatten import flatten

if TYPE_CHECKING:
    import pandas as pd

    from tree2rules.learners.tree.trained_tree import TrainedTree


def stamped(rules: RuleSet, level: str, hints: ReadHints) -> Rules:
    """The digest lets `learn` tell, later, whether a person has edited the file."""
    rules = replace(rules, hints=hints)
    form = ("risk" if level in get_args(RiskForm) else "simplify", level)
    return Rules(replace(rules, meta=(*rules.meta, form, (LEARNED, digest(rules)))))


class DecisionTree:
    """A tree, from `grow`, `from_sklearn` or `from_dict`. It prints as a drawing.

    `model` is the frozen data behind it. A learned tree also keeps its training rows, to count and fit rules on.

    Example:
        >>> tree = t2r.grow("examples/weather.csv")
        >>> tree.n_leaves
        5
    """

    def __init__(self, origin: Tree | TrainedTree, held: object = None, hints: ReadHints = NO_HINTS) -> None:
        self._origin = origin
        self._held = held
        self._hints = hints

    @property
    def model(self) -> Tree:
        return self._origin if isinstance(self._origin, Tree) else self._origin.tree

    def learned(self, needed_by: str) -> TrainedTree:
        if isinstance(self._origin, Tree):
            raise Error(f"{needed_by} needs the training rows, and an imported tree has none")
        return self._origin

    @property
    def n_nodes(self) -> int:
        return len(self._origin.nodes if isinstance(self._origin, Tree) else self._origin.result.pruned)

    @property
    def n_leaves(self) -> int:
        """Branches that no training row took count too."""
        if isinstance(self._origin, Tree):
            return sum(node.fact is None for node in self._origin.nodes)
        return int(self._origin.result.pruned.is_leaf.sum())

    def __str__(self) -> str:
        return trees.drawing(self.model)

    def __repr__(self) -> str:
        return f"<DecisionTree: {self.n_leaves:,} leaves, {self.n_nodes:,} nodes>"

    def _repr_html_(self) -> str:
        return f'<pre style="line-height:1.2;max-height:36em;overflow:auto">{escape(str(self))}</pre>'

    def to_dict(self) -> Any:
        """The tree in the textbook's form.

        Returns:
            `{feature: {value: subtree}}`, which leaves out where missing values go.

        Example:
            >>> tree = t2r.grow("examples/weather.csv")
            >>> tree.to_dict()["outlook"]["overcast"]
            'yes'
        """
        return trees.nested_dict(self.model)

    def to_dot(self) -> str:
        """The tree as a graph.

        Returns:
            Source for Graphviz.

        Example:
            >>> tree = t2r.grow("examples/weather.csv")
            >>> "digraph" in tree.to_dot()
            True
        """
        return trees.dot(self.model)

    def to_mermaid(self) -> str:
        """The tree as a graph.

        Returns:
            Source for Mermaid.

        Example:
            >>> tree = t2r.grow("examples/weather.csv")
            >>> "-->" in tree.to_mermaid()
            True
        """
        return trees.mermaid(self.model)

    def to_rules(
        self,
        simplify: Simplification | None = None,
        *,
        positive: Any = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        price: float | None = None,
    ) -> Rules:
        """Turn the tree into rules.

        Args:
            simplify: "none" for one rule per leaf, "exact" (the default) for the same decisions in fewer, or "compact".
            positive: Of two classes, the one that exact rules describe.
            max_rules: The most rules, with OTHERWISE. Without `simplify`, they are a compact list.
            max_conditions: The same, for conditions.
            price: What a condition costs a compact list.

        Returns:
            The rules.

        Example:
            >>> tree = t2r.grow("examples/weather.csv")
            >>> len(tree.to_rules("exact")) < len(tree.to_rules("none"))
            True
        """
        shape = ShapeOptions(
            simplify=simplify, positive=positive, max_rules=max_rules, max_conditions=max_conditions, price=price
        )
        if shape.needs_a_tree and (max_rules or max_conditions):
            rules = self._within(shape).to_rules(simplify, positive=positive).model
            meta = tuple(item for item in rules.meta if item[0] not in ("simplify", LEARNED))
            rules = replace(rules, meta=(*meta, *shape.meta()))
        elif shape.level == "none":
            rules = flatten(self.model)
        elif shape.level == "compact":
            from tree2rules.learners.lists.compact import compact_rules

            learned = self.learned("compact")
            rules = compact_rules(learned.rows("compact"), learned.result.options, shape)
        elif isinstance(self._origin, Tree):
            from tree2rules.learners.training_set import class_index

            labels = tuple(dict.fromkeys(node.value for node in self._origin.nodes if node.value is not None))
            described = None if shape.positive is None else labels[class_index(labels, shape.positive, "positive")]
            rules = cover_tree(self._origin, described).rule_set()
        else:
            rules = self._origin.exact(shape.positive)
        return stamped(rules, shape.level, self._hints)

    def _within(self, shape: ShapeOptions) -> DecisionTree:
        """Pruned further, if its rules would pass a limit on their size."""

        def fits(tree: TrainedTree) -> bool:
            rules = flatten(tree.tree) if shape.level == "none" else tree.exact(shape.positive)
            limits = ((len(rules.rules), shape.max_rules), (rules.n_conditions, shape.max_conditions))
            return all(most is None or size <= most for size, most in limits)

        return DecisionTree(self.learned("a limit on size").largest_that(fits), self._held, self._hints)

    def pruning_path(self) -> pd.DataFrame:
        """The steps of cost-complexity pruning, from the unpruned tree on.

        Returns:
            A row for each step, with its alpha, leaves and error.

        Example:
            >>> tree = t2r.grow("examples/weather.csv")
            >>> tree.pruning_path()["leaves"].tolist()[-1]
            1
        """
        import pandas as pd

        path = self.learned("a pruning path").result.pruning_path()
        return pd.DataFrame({name: column for name, column in path._asdict().items() if column is not None})


def from_sklearn(fitted: Any, *, target: str | list[str] = "target", feature_names: Any = None) -> DecisionTree:
    """Import a fitted scikit-learn tree, exactly.

    Args:
        fitted: The tree, alone or in a pipeline behind encoders, imputers, scalers and selectors.
        target: The fact to conclude, or one for each output.
        feature_names: The raw columns' names, or the training data, which also shows booleans, dates and float32.

    Returns:
        The tree.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> fitted = DecisionTreeClassifier().fit([[15], [40]], ["minor", "adult"])
        >>> t2r.from_sklearn(fitted, target="group", feature_names=["age"]).to_rules().decide({"age": 9})
        {'group': 'minor'}
    """
    from tree2rules.interop.sklearn.importing import imported_tree

    return DecisionTree(imported_tree(fitted, target, feature_names))


def from_dict(tree: Any, target: str = "target") -> DecisionTree:
    """Import a tree in the textbook's form.

    Args:
        tree: `{feature: {value: subtree}}`, with a class at each leaf.
        target: The fact to conclude.

    Returns:
        The tree.

    Example:
        >>> t2r.from_dict({"sky": {"clear": "go", "stormy": "stay"}}).n_leaves
        2
    """
    from tree2rules.interop.nested_dict import tree_from_dict

    return DecisionTree(tree_from_dict(tree, target))
