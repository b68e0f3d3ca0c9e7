"""Learning from old rules: reading the table as they do, and the rules that come of it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tree2rules.api.beside import TableBeside, as_rules
from tree2rules.api.job import LearningJob
from tree2rules.api.policy import rows_left_by
from tree2rules.api.rules import Rules, parse
from tree2rules.audit.answers import answers_for, concludes_amounts, respelt_answers
from tree2rules.errors import Error
from tree2rules.learners.folds import fold_of
from tree2rules.learners.options import (
    MOST_RISK_CONDITIONS,
    RiskForm,
    ShapeOptions,
    class_weight_of,
    recorded_directions,
    require_whole,
)
from tree2rules.learners.training_set import TrainingSet
from tree2rules.model.risk import risk_behind
from tree2rules.model.rules import Decision, RuleSet
from tree2rules.model.values import Kind
from tree2rules.option_names import option, option_name
from tree2rules.printing.literals import plain_text, value_text
from tree2rules.printing.prose import counted
from tree2rules.printing.result_names import result_columns
from tree2rules.refresh.assessment import Assessment, points_behind
from tree2rules.refresh.draft import Draft
from tree2rules.refresh.edits import Edit
from tree2rules.refresh.job import Refresh, locked_places
from tree2rules.refresh.new_rows import NewRows
from tree2rules.refresh.new_values import new_values, opened
from tree2rules.refresh.patching import patched
from tree2rules.tables.as_read import as_read
from tree2rules.tables.coding import as_categories, is_whole, rows_of, with_distinct_categories
from tree2rules.tables.columns import Column
from tree2rules.tables.grid import listed
from tree2rules.tables.options import as_names
from tree2rules.tables.training import OpenTable

_PARTS = 3


class Standards(NamedTuple):
    """The size and the score of the old rules, the refreshed ones and, if there are three, those learned afresh."""

    figure: str
    rows: int
    conditions: list[int]
    scores: list[float]


class RefreshedRules(Rules):
    """Rules from `learn(start=...)`. `edits` lists what was changed. Their text keeps the layout of the old file."""

    edits: tuple[Edit, ...]
    notes: tuple[str, ...]

    def __init__(self, model: RuleSet, source: str, edits: tuple[Edit, ...], notes: tuple[str, ...]) -> None:
        super().__init__(model, source)
        object.__setattr__(self, "edits", edits)
        object.__setattr__(self, "notes", notes)

    def __str__(self) -> str:
        return self.source or ""


class RefreshJob:
    """Old rules, with a table that has been read for them. `job` would learn from that table afresh."""

    def __init__(self, data: Any, target: str | None, start: Any, keywords: Mapping[str, Any]) -> None:
        self.old = as_rules(start, "start")
        rules = self.old.model
        if len(rules.files) > 1:
            raise Error(f"{option_name('start')} takes one file of rules; name a policy with {option('given')}")
        self.decision = _decision_for(rules, target)
        policy = None if keywords.get("given") is None else as_rules(keywords["given"], "given")
        table = TableBeside(data, [rules, *([policy.model] if policy else [])], keywords)
        inputs = [found for found in rules.inputs if found in rules.needed or found.name in table.grid.columns]
        given = table.bound(inputs)
        answers = self._answers(table, target)
        self._new_values = new_values(rules, given)

        decided = self.old.batch.decide(given, len(table.grid), "list")
        notes = list(decided.tally().notes())
        wanted = np.ones(len(table.grid), np.bool_)
        if (withheld := decided.withheld) is not None:
            wanted &= ~withheld
            notes.append(f"left out {counted(int(withheld.sum()), 'row')} without a REQUIRED input")
        if policy is not None:
            undecided, note = rows_left_by(policy, table, self.decision.fact)
            wanted &= undecided
            notes.append(note)
        if not wanted.any():
            raise Error(f"no row is left to refresh the rules on: {notes[-1]}")

        declarations = opened(rules, self._new_values).inputs_by_name
        known = table.by_header(as_read(column, declarations[name]) for name, column in given.items())
        known |= {
            let.name: with_distinct_categories(decided.column(let.name))
            for let in rules.lets
            if _rests_on_inputs(rules, let.name)
        }
        answers_name = table.grid.find(answers.name)
        as_integers = self.decision.fact in rules.whole_sizes and is_whole(answers.values)
        known[answers_name] = replace(answers, name=self.decision.fact, integers=as_integers)
        options = self._options(table, {**keywords, "given": None}, answers, known)
        job = LearningJob.of(OpenTable(table.grid, known, wanted), answers_name, options)
        features = tuple(column for column in job.training.features if column.kind is not Kind.ANY)
        as_given = {name: rows_of(column, job.table.kept_rows) for name, column in given.items()}
        self.job = replace(job, training=replace(job.training, features=features), inputs=as_given)
        self.notes = [*table.notes, *job.table.notes, *notes]
        self._require_known_classes()

        self._given = given
        self.rows = self._rows_of(self.job.training)

    def _rows_of(self, training: TrainingSet) -> NewRows:
        given = {name: rows_of(column, training.source_rows) for name, column in self._given.items()}
        return NewRows(training, {column.name: column for column in training.features} | given, self.job.options.strict)

    def _answers(self, table: TableBeside, target: str | None) -> Column:
        wanted = answers_for(self.old.model, self.decision, target)
        try:
            table.grid.find(wanted.name)
        except Error as error:
            raise Error(f"{error}; name the column that holds the answers with {option('target')}") from None
        answers, notes = respelt_answers(table.bound([wanted])[wanted.name], self.old.model, self.decision)
        table.notes |= dict.fromkeys(notes)
        return answers

    def _options(
        self, table: TableBeside, keywords: Mapping[str, Any], answers: Column, known: Mapping[str, Column]
    ) -> dict[str, Any]:
        """The caller's, and where those are silent, what the old rules were learned with."""
        rules, columns = self.old.model, table.grid.columns
        meta = dict(rules.meta)
        options = table.with_hints(keywords)
        options.setdefault(
            "task", "regression" if concludes_amounts(rules, self.decision, answers) else "classification"
        )
        options.setdefault("strict", meta.get("strict") is True)
        if isinstance(recorded := meta.get("class_weight"), str) and "class_weight" not in options:
            options["class_weight"] = _recorded_weights(recorded, answers)
        for role in ("weight", "count"):
            if isinstance(name := meta.get(role), str) and role not in options and "sample_weight" not in options:
                if name in columns:
                    options[role] = name
                else:
                    table.notes[f"the old rules took {name!r} for each row's {role}, and this table lacks it"] = None
        allowed = {*as_names(options.get("features") or ()), *as_names(options.get("use") or ())}
        kept_out = f", {meta.get('kept_out', '')}, ".casefold()
        unfit = [name for name in columns if f", {name.casefold()}, " in kept_out and name not in allowed]
        # A table of earlier results holds what the rules conclude.
        results = {*result_columns(rules), *rules.results}
        unfit += [name for name in columns if name in results and name not in known]
        options["ignore"] = [*as_names(options.get("ignore") or ()), *unfit]
        return options

    def _require_known_classes(self) -> None:
        classes, known = self.job.training.classes, self.decision.known_labels
        is_risk = risk_behind(self.old.model, self.decision) is not None
        if not classes or self.decision.computes:
            return
        if known.isdisjoint(classes) or (is_risk and known != set(classes)):
            found, expected = (listed(sorted(map(value_text, labels))) for labels in (classes, known))
            raise Error(f"the answers are {found}, but the rules for {self.decision.fact!r} are about {expected}")

    @property
    def form(self) -> RiskForm | None:
        """The `risk` option that would give rules like the old ones."""
        risk = risk_behind(self.old.model, self.decision)
        if risk is None:
            return None
        return "points" if points_behind(self.old.model, risk) else "bands"

    def refreshed(self, shape: ShapeOptions, max_edits: int | None, lock: Iterable[str] | None) -> RefreshedRules:
        require_whole("max_edits", max_edits, 0)
        if shape.risk not in (None, self.form) or (self.form and shape.simplify):
            asked = option("risk", shape.risk) if shape.risk else option("simplify", shape.simplify)
            raise Error(f"a refresh keeps the form of the old rules, so it cannot go with {asked}")
        rules = self.old.model
        locked = locked_places(rules, as_names(lock or ()), self.decision.fact)
        found = Refresh(rules, self.rows, self._new_values, locked, shape).run(max_edits)
        # A file of an earlier format is written in today's.
        source = None if rules.files else self.old.source
        text = patched(source, rules, found.draft)
        return RefreshedRules(
            found.draft.rules if source is None else parse(text).model, text, found.edits, found.notes
        )

    def standards(self, refreshed: Rules, shape: ShapeOptions) -> Standards:
        """Learning afresh fits its rows far more closely than a few edits do, so it is measured on others."""
        training = self.job.training
        numbers = np.arange(len(training)) if training.source_rows is None else training.source_rows
        is_held_out = fold_of(numbers, _PARTS, self.job.options.seed) == 0
        afresh = None
        if is_held_out.any() and not is_held_out.all():
            # With very few rows of a class, there is nothing to compare with.
            with suppress(Error):
                afresh = self._afresh().on(~is_held_out).learn(self._shape_afresh(shape)).rules
        rows = self.rows if afresh is None else self._rows_of(training.rows(is_held_out))
        trials = [(self.old, rows), (refreshed, rows)]
        if afresh is not None:
            trials.append((afresh, NewRows(rows.training, {c.name: c for c in rows.training.features}, strict=False)))
        assessed = [Assessment(Draft.of(rules.model), found, ()) for rules, found in trials]
        sizes = [rules.n_conditions for rules, _ in trials]
        return Standards(assessed[0].main.loss.figure, len(rows), sizes, [found.score for found in assessed])

    def _afresh(self) -> LearningJob:
        """With the tree's options that the old rules record. A size that cross-validation chose is chosen again."""
        options, meta = self.job.options, dict(self.old.model.meta)
        names = ["max_depth", "min_leaf"]
        if not options.method_options and meta.get("prune") != "ccp":
            names += ["algorithm", "prune", "criterion", "confidence"]
        recorded: dict[str, Any] = {
            name: meta[name] for name in names if name in meta and getattr(options, name) is None
        }
        return replace(self.job, options=replace(options, **recorded))

    def _shape_afresh(self, shape: ShapeOptions) -> ShapeOptions:
        meta: dict[str, Any] = dict(self.old.model.meta)
        limits = {name: getattr(shape, name) or meta.get(name) for name in ("max_rules", "max_conditions")}
        if (risk := risk_behind(self.old.model, self.decision)) is not None:
            limits["max_conditions"] = limits["max_conditions"] or min(self.old.n_conditions or 1, MOST_RISK_CONDITIONS)
            monotone = shape.monotone or recorded_directions(self.old.model.meta)
            return ShapeOptions(risk=self.form, positive=risk.positive, monotone=monotone, **limits)
        limits["price"] = shape.price or meta.get("price")
        level = "compact" if any(limits.values()) else shape.simplify or meta.get("simplify", "exact")
        return ShapeOptions(simplify=level, **limits)


def _decision_for(rules: RuleSet, target: str | None) -> Decision:
    """That on the fact of the target's name, or else on the final fact."""
    if target in rules.results:
        return rules.decision(target)
    final = [fact for fact in rules.final_facts if rules.kinds[fact] is not Kind.LIST]
    if len(final) != 1:
        names = listed([repr(fact) for fact in rules.decisions])
        raise Error(f"the rules conclude {names}; name the one that the table has answers for with {option('target')}")
    return rules.decision(final[0])


def _rests_on_inputs(rules: RuleSet, fact: str) -> bool:
    """Whether no edit can change it."""
    return rules.ancestors(fact).isdisjoint(rules.decisions)


def _recorded_weights(text: str, answers: Column) -> Any:
    """Without the classes that this table lacks."""
    try:
        weights = class_weight_of(text)
    except ValueError:
        raise Error(f"META class_weight is {text!r}, which is neither balanced nor such as yes=5,no=1") from None
    present = set(map(plain_text, as_categories(answers).categories or ()))
    return weights if isinstance(weights, str) else {label: w for label, w in weights.items() if label in present}
