"""A table that has been read, and the trees, lists and estimates that are learned from it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tree2rules.api.keywords import picked, refuse_unknown
from tree2rules.api.rules import Rules, with_line_numbers
from tree2rules.api.trees import DecisionTree, stamped
from tree2rules.errors import Error
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.learners.stand_ins import StandIns
from tree2rules.learners.training_set import TrainingSet, build_training_set
from tree2rules.learners.tree.row_source import RowSource
from tree2rules.learners.tree.selection import is_sized_on_many_rows, sized_like, trained_tree
from tree2rules.learners.tree.trained_tree import TrainedTree
from tree2rules.learners.validation_rows import validation_set
from tree2rules.model.digest import LEARNED, digest
from tree2rules.model.read_hints import ReadHints
from tree2rules.option_names import option, option_name
from tree2rules.printing.literals import value_text
from tree2rules.tables.coding import rows_of
from tree2rules.tables.columns import Column, Table
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.roles import Roles
from tree2rules.tables.training import OpenTable, read_table

if TYPE_CHECKING:
    from tree2rules.learners.risk.goals import Yield


@dataclass(frozen=True)
class Learned:
    """Rules, with the tree that they come from if any, and what their goal's cut-off gave on held-out rows."""

    rules: Rules
    tree: DecisionTree | None = None
    held_out: Yield | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class LearningJob:
    """A table that has been read, and how to learn from it."""

    table: Table
    training: TrainingSet
    options: GrowOptions
    validation: TrainingSet | None
    policy: Rules | None = None
    """The rules that are learned beside. Their facts are among the features."""
    inputs: Mapping[str, Column] = field(default_factory=dict)
    """Of the table's rows, the columns that other rules have read, as they were given."""
    whole: LearningJob | None = None
    """The job of which this one is a random fold."""

    @classmethod
    def of(
        cls,
        data: Any,
        target: str | None,
        keywords: Mapping[str, Any],
        tidy: bool = True,
        monotone: Collection[str] = (),
    ) -> LearningJob:
        if hasattr(target, "__len__") and not isinstance(target, str | tuple):
            raise Error("target is the name of a column of the table; for separate X and y, use RuleClassifier")
        refuse_unknown(keywords, Roles, GrowOptions, ReadOptions, also=("sample_weight", "validation", "given"))
        if isinstance(data, OpenTable) and keywords.get("validation") is not None:
            beside = f"{option_name('given')} or {option_name('start')}"
            raise Error(f"{option_name('validation')} cannot go with {beside}; use {option('validation_fraction')}")
        if keywords.get("given") is not None:
            return cls._beside_policy(data, target, keywords, monotone)
        roles, options, reading = picked(Roles, keywords), picked(GrowOptions, keywords), picked(ReadOptions, keywords)
        sample_weight, validation = keywords.get("sample_weight"), keywords.get("validation")
        if roles.weight is not None and sample_weight is not None:
            raise Error("give weight (a column) or sample_weight (the numbers), not both")
        if validation is not None and not options.early_stop and options.prune != "reduced-error":
            uses = f"{option('prune', 'reduced-error')} or {option('early_stop', True)}"
            raise Error(f"validation rows are for {uses}; choose one")
        table = read_table(data, target, roles, reading, tidy=tidy)
        training = build_training_set(table, options, sample_weight)
        if validation is not None:
            validation = validation_set(validation, training, table, reading)
        return cls(table, training, options, validation)

    @classmethod
    def _beside_policy(
        cls, data: Any, target: str | None, keywords: Mapping[str, Any], monotone: Collection[str]
    ) -> LearningJob:
        from tree2rules.api.beside import as_rules
        from tree2rules.api.policy import table_for

        policy = as_rules(keywords["given"], "given")
        found = table_for(policy, data, target, keywords, monotone)
        job = cls.of(found.table, found.target, found.keywords | {"given": None})
        table = replace(job.table, notes=(*found.notes, *job.table.notes))
        inputs = {name: rows_of(column, table.kept_rows) for name, column in found.inputs.items()}
        return cls(table, replace(job.training, target=found.fact), job.options, None, policy, inputs)

    def standalone(self, rules: Rules) -> Rules:
        """`learn` gives rules on the features. These define those of the features that are a policy's facts."""
        if self.policy is None:
            return rules
        from tree2rules.transform.carrying import with_definitions

        whole = with_definitions(rules.model, self.policy.model, self.inputs)
        hints = ReadHints.merged([whole.hints, self.policy.model.hints])
        whole = replace(whole, hints=replace(hints, refuse_percent=()))
        return Rules(replace(whole, meta=tuple((dict(whole.meta) | {LEARNED: digest(whole)}).items())))

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns.of(self.training, self.options.seed, self.options.strict)

    @property
    def notes(self) -> list[str]:
        """What a person should know about how the columns were read and used."""
        return [*self.table.notes, *self.stand_ins.notes()]

    def on(self, rows: Any) -> LearningJob:
        """The same job on some of the rows."""
        return replace(self, training=self.training.rows(rows))

    def _source(self, algorithm: str, options: GrowOptions) -> RowSource:
        return RowSource(self.training, algorithm, options, self.validation, self.stand_ins)

    @cached_property
    def _trained(self) -> TrainedTree:
        whole = self.whole
        if whole is not None and is_sized_on_many_rows(self.training, self.options):
            return sized_like(whole._trained, self._source)
        return trained_tree(self._source, self.training, self.options)

    def grow(self, held: object = None) -> DecisionTree:
        """The tree keeps `held` alive."""
        return DecisionTree(self._trained, held, self.table.hints)

    def learn(self, shape: ShapeOptions, may_give_bands: bool = False) -> Learned:
        """Bands take the place of a tree that misses a class if no form was named, or `may_give_bands`."""
        if shape.risk is not None:
            return self._risk_rules(shape)
        if self.training.values is not None:
            raise Error(f"{option_name('value')} needs {option('risk', 'points')} or {option('risk', 'bands')}")
        if shape.level == "compact":
            from tree2rules.learners.lists.compact import compact_rules

            rules = compact_rules(self._source("cart", self.options), self.options, shape)
            return Learned(stamped(rules, shape.level, self.table.hints))
        tree = self.grow()
        learned = Learned(tree.to_rules(**shape.for_a_tree), tree)
        if (shape.is_open or may_give_bands) and not self.options.method_options:
            return self._bands_if_blind(learned.rules, shape) or learned
        return learned

    def learn_each(self, shapes: Sequence[ShapeOptions]) -> list[Rules]:
        """Compact lists among them may differ only in their price."""
        from tree2rules.learners.lists.compact import compact_at_prices

        compact = [shape for shape in shapes if shape.level == "compact"]
        if len(compact) < 2 or self.training.values is not None:
            return [self.learn(shape).rules for shape in shapes]
        lists = iter(compact_at_prices(self._source("cart", self.options), self.options, compact))
        return [
            stamped(next(lists), shape.level, self.table.hints) if shape in compact else self.learn(shape).rules
            for shape in shapes
        ]

    def _risk_rules(self, shape: ShapeOptions) -> Learned:
        from tree2rules.learners.risk.fit import risk_rules

        if misplaced := self.options.method_options:
            raise Error(f"{option_name(misplaced[0])} is for a tree, so it cannot go with {option_name('risk')}")
        found = risk_rules(self._source("cart", self.options), self.options, shape)
        return Learned(stamped(found.rules, shape.level, self.table.hints), None, found.held_out, tuple(found.warnings))

    def _bands_if_blind(self, rules: Rules, shape: ShapeOptions) -> Learned | None:
        """Bands, where the tree's rules never conclude the rarer of two classes, and bands can rank it."""
        training = self.training
        if len(training.classes) != 2 or len(rules.model.decision().values) == 2 or self.options.max_depth == 0:
            return None
        from tree2rules.learners.risk.fit import FEWEST_CASES

        if np.bincount(training.y, minlength=2).min() < FEWEST_CASES:
            return None
        bands = self._risk_rules(replace(shape, simplify=None, risk="bands"))
        if not bands.rules.n_conditions:
            return None
        (unseen,) = set(training.classes) - set(rules.model.decision().values)
        why = f"the best tree never concludes {value_text(unseen)}, so the rules are bands of risk"
        return replace(bands, warnings=(f"{why}; {option('simplify', 'exact')} gives that tree", *bands.warnings))

    def report(self, rules: Rules, data: Any) -> str:
        """The report on rules, with their figures on the table that they were learned from, which `data` names."""
        from tree2rules.api.reporting import on_training_rows, reviewed
        from tree2rules.audit.evaluate import evaluate_columns
        from tree2rules.audit.report.display import data_label

        rules = with_line_numbers(rules)
        columns = {column.name: column for column in self.table.features} | dict(self.inputs)
        evaluation = evaluate_columns(
            rules.batch, rules.model.decision(self.training.target), columns, self.table.target
        )
        return reviewed(rules, on_training_rows(evaluation), data_label(data))
