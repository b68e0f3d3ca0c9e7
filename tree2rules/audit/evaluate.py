"""How well rules work on a table that has the answers."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tree2rules.audit.answers import answers_for, concludes_amounts, respelt_answers
from tree2rules.audit.groups import GroupRates, errors_table, group_rates, rates_table
from tree2rules.audit.ranking import Ranking, predicted_risks
from tree2rules.audit.rule_scores import RuleScore, rule_scores, rule_table
from tree2rules.audit.scores import Classification, Regression
from tree2rules.engine.batch import BatchEngine, DecidedRows
from tree2rules.errors import Error
from tree2rules.learners.training_set import positive_index, require_few_classes
from tree2rules.model.declarations import Input
from tree2rules.model.rules import Decision, Method, RuleSet
from tree2rules.model.values import Kind, Value
from tree2rules.option_names import option, option_name
from tree2rules.printing.frames import records_frame
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.passages import Passage, Table, as_html, as_text
from tree2rules.printing.prose import counted
from tree2rules.tables.arrays import encode
from tree2rules.tables.binding import bind
from tree2rules.tables.coding import as_categories, as_floats, is_missing
from tree2rules.tables.columns import Column
from tree2rules.tables.expected import Expected
from tree2rules.tables.options import ReadOptions
from tree2rules.transform.plans import Plans

MAX_GROUPS = 1_000
_MOST_NAMED = 20
_MISSING_GROUP = "(missing)"


class NoAnswers(Error):
    """The table has no column to compare a fact with."""


@dataclass(frozen=True, slots=True)
class Coverage:
    """What became of a table's rows. `unknown` counts them by input."""

    answers: str = ""
    left_out: int = 0
    undecided: int = 0
    unknown: dict[str, int] = field(default_factory=dict)
    is_weighted: bool = False
    is_training: bool = False
    """Whether each rule decides just as many rows as it has SEEN."""
    n_reading_notes: int = 0


@dataclass(frozen=True, slots=True)
class Evaluation:
    """How well one fact is decided: `overall`, by each of the `rules`, and in each of the `groups` of rows.

    For each input, `unknown` counts the values that the rules do not know, and `filled` the missing ones that a DEFAULT
    stood in for. `ranking` is there where a risk or a probability ranks one of two classes. `by_group` compares the
    groups of the column `by`.
    """

    fact: str
    overall: Classification | Regression
    rules: tuple[RuleScore, ...] = ()
    unknown: dict[str, dict[Value, int]] = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    groups: dict[str, Evaluation] = field(default_factory=dict)
    title: str = ""
    notes: tuple[str, ...] = ()
    ranking: Ranking | None = None
    by: str | None = None
    by_group: tuple[GroupRates, ...] = ()
    sides: tuple[Value, ...] = ()
    """Of two classes, the positive one and then the other."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def never_fired(self) -> list[str]:
        return [score.rule for score in self.rules if not score.rows]

    def to_frame(self) -> Any:
        """A pandas frame with a row for each rule."""
        return records_frame(self.rules, RuleScore)

    def __str__(self) -> str:
        return as_text(self._passages())

    def _repr_html_(self) -> str:
        return as_html(self._passages())

    def _passages(self) -> Iterator[Passage]:
        title = f"{self.title or name_text(self.fact)}, on {counted(self.overall.rows, 'row')}"
        yield "\n".join([title, *self.notes])
        yield from self.overall.passages()
        if self.ranking is not None:
            yield from (self.ranking.headline, self.ranking.table())
        if fired := [score for score in self.rules if score.rows]:
            yield rule_table(fired, isinstance(self.overall, Regression))
        if remarks := list(self._remarks()):
            yield "\n".join(remarks)
        if (table := self.group_table()) is not None:
            yield table

    def group_table(self) -> Table | None:
        if self.by is None:
            return None
        if self.by_group:
            return rates_table(self.by, self.by_group, self.sides)
        return errors_table(self.by, {name: cast(Regression, group.overall) for name, group in self.groups.items()})

    def _remarks(self) -> Iterator[str]:
        if self.never_fired:
            yield f"never fired: {', '.join(self.never_fired)}"
        for name, values in self.unknown.items():
            named = [f"{value_text(value)} ({count:,})" for value, count in list(values.items())[:_MOST_NAMED]]
            if len(values) > _MOST_NAMED:
                named.append("...")
            yield f"unknown values of {name_text(name)}: {', '.join(named)}"
        for name, count in self.filled.items():
            yield f"missing values of {name_text(name)} that its DEFAULT filled: {count:,}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "fact": self.fact,
            "task": "regression" if isinstance(self.overall, Regression) else "classification",
            **asdict(self.overall),
            "ranking": self.ranking and asdict(self.ranking),
            "by_group": [asdict(rates) for rates in self.by_group],
            "rules": [asdict(score) for score in self.rules],
            "never_fired": self.never_fired,
            "unknown": self.unknown,
            "filled": self.filled,
            "groups": {name: group.to_dict() for name, group in self.groups.items()},
            "notes": self.notes,
        }


def evaluate(
    engine: BatchEngine,
    data: Any,
    reading: ReadOptions,
    fact: str | None,
    target: str | None,
    by: str | None,
    weight: str | None = None,
) -> Evaluation:
    """Score a fact against the column `target`, or the one of its own name, and also for each value of `by`."""
    rules = engine.rules
    decision = rules.decision(fact)
    answers = answers_for(rules, decision, target)
    needed = {declared.name for declared in rules.needed}
    keep = [] if by is None else [by]
    weighing = [] if weight is None or weight in needed else [Input(weight, Kind.NUMBER)]
    try:
        batch = bind(data, [*rules.needed, answers, *weighing], reading, keep=keep, expected=Expected.by(rules))
    except Error as error:
        if f"no column {answers.name!r}" not in str(error):
            raise
        advice = f"name the column that holds the answers with {option('target')}"
        if len(rules.results) > 1:
            advice += f", or pick another fact with {option('fact')}"
        raise NoAnswers(f"{error}; {advice}") from None
    truth, notes = respelt_answers(batch.columns[answers.name], rules, decision)
    weights = None if weight is None else _weights(batch.columns[weight])
    evaluation = evaluate_columns(engine, decision, batch.columns, truth, batch.kept, by, weights)
    coverage = replace(evaluation.coverage, n_reading_notes=len(batch.notes + notes))
    return replace(evaluation, notes=batch.notes + evaluation.notes + notes, coverage=coverage)


def _weights(column: Column) -> NDArray[np.float64]:
    if column.kind is not Kind.NUMBER:
        raise Error(f"the weights in {column.name!r} must be numbers")
    weights = as_floats(column).values
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise Error(
            f"column {column.name!r}, data row {bad.argmax() + 1}: a weight must be a finite number, zero or more"
        )
    return weights


def evaluate_columns(
    engine: BatchEngine,
    decision: Decision,
    columns: dict[str, Column],
    truth: Column,
    kept: Any = None,
    by: str | None = None,
    weights: NDArray[np.float64] | None = None,
) -> Evaluation:
    """As `evaluate`, on columns that are already read. `kept` is a table whose first column is `by`."""
    labelled = ~is_missing(truth)
    skipped = int((~labelled).sum())
    notes: tuple[str, ...] = (f"left out {counted(skipped, 'row')} with no {truth.name!r}",) if skipped else ()
    if weights is not None:
        labelled &= weights > 0
        notes += ("figures are weighted, but for those of each rule",)
    if not labelled.any():
        raise Error(
            f"no row has a value of {truth.name!r} to compare with{'' if weights is None else ', and a weight'}"
        )
    decided = engine.decide(columns, len(labelled))
    scorer = _Scorer(engine.rules, decision, decided, truth, weights)
    groups = {}
    if by is not None:
        for name, rows in _groups(kept.column(0), labelled, by):
            groups[name] = replace(scorer.on(rows), title=f"{name_text(by)} = {name}")
    classified = {name: group.overall for name, group in groups.items() if isinstance(group.overall, Classification)}
    assumed = decided.tally()
    coverage = Coverage(
        truth.name,
        left_out=int((~labelled).sum()),
        undecided=int(is_missing(decided.column(decision.fact))[labelled].sum()),
        unknown=dict(assumed.unknown_rows),
        is_weighted=weights is not None,
        is_training=any(_was_learned_from(file, columns, labelled) for file in engine.rules.files or [engine.rules]),
    )
    return replace(
        scorer.on(np.flatnonzero(labelled)),
        unknown={name: dict(values.most_common()) for name, values in assumed.unknown.items()},
        filled=dict(assumed.filled),
        groups=groups,
        by=by,
        by_group=group_rates(classified, scorer.sides[0] if scorer.sides else None) if classified else (),
        sides=scorer.sides,
        notes=notes,
        coverage=coverage,
    )


def _was_learned_from(file: RuleSet, columns: dict[str, Column], labelled: NDArray[np.bool_]) -> bool:
    """The file decides alone, since another one may take some of its rows."""
    for fact, decision in file.decisions.items():
        seen = [outcome.rows_seen or 0 for outcome in decision.outcomes]
        may_be = not decision.adds and np.count_nonzero(seen) > 1 and sum(seen) == labelled.sum()
        if may_be and all(declared.name in columns for declared in file.needed):
            outcomes = BatchEngine(Plans(file)).decide(columns, len(labelled)).outcomes(fact)[labelled]
            return np.bincount(outcomes[outcomes >= 0], minlength=len(seen)).tolist() == seen
    return False


class _Scorer:
    """Each row's answer beside its prediction, both as amounts or as indexes of labels."""

    def __init__(
        self, rules: RuleSet, decision: Decision, decided: DecidedRows, truth: Column, weights: NDArray[Any] | None
    ) -> None:
        self._weights = weights
        self._decision = decision
        self._outcomes = decided.outcomes(decision.fact) if decision.method is Method.FIRST else None
        self._values = decided.column(decision.fact)
        self._regression = concludes_amounts(rules, decision, truth)
        self.sides: tuple[Value, ...] = ()
        self._risks = None
        if self._regression:
            self._take_amounts(truth)
            return
        self._take_classes(as_categories(truth))
        if len(self._labels) == 2:
            self._risks = predicted_risks(rules, decision, decided, None)
            rarer = positive_index(self._labels, np.bincount(self._truth[self._truth >= 0], minlength=2), None)
            at = rarer if self._risks is None else self._labels.index(self._risks.positive)
            self.sides = (self._labels[at], self._labels[1 - at])

    def _take_amounts(self, truth: Column) -> None:
        if np.isinf(truth.values).any():
            raise Error(f"{truth.name!r} holds an infinity, so no error can be measured")
        self._truth = truth.values
        self._predicted = self._values.values

    def _take_classes(self, truth: Column) -> None:
        answers = list(truth.categories or ())
        predicted = as_categories(self._values)
        constants = () if self._decision.computes else self._decision.values
        self._labels = sorted({*constants, *(predicted.categories or ()), *answers})
        require_few_classes(truth.name, len(self._labels))
        index = {label: at for at, label in enumerate(self._labels)}

        def recoded(codes: NDArray[Any], labels: list[Value]) -> NDArray[Any]:
            # The last entry serves the code -1, which is no answer or no decision.
            return np.array([*(index[label] for label in labels), -1])[codes]

        self._truth = recoded(truth.values, answers)
        self._predicted = recoded(predicted.values, list(predicted.categories or ()))

    def on(self, rows: NDArray[Any]) -> Evaluation:
        """The scores of these rows."""
        truth = self._truth[rows]
        predicted = self._predicted[rows]
        weights = None if self._weights is None else self._weights[rows]
        overall: Classification | Regression
        if self._regression:
            overall = Regression.of(truth, predicted, weights)
            errors = predicted - truth
        else:
            overall = Classification.of(truth, predicted, self._labels, weights)
            errors = (predicted != truth).astype(float)
        if self._outcomes is None:
            return Evaluation(self._decision.fact, overall)
        by_rule = rule_scores(self._decision, self._outcomes[rows], errors, self._regression)
        return Evaluation(self._decision.fact, overall, by_rule, ranking=self._ranking(rows, weights))

    def _ranking(self, rows: NDArray[Any], weights: NDArray[Any] | None) -> Ranking | None:
        if self._risks is None:
            return None
        positive, risks, seen = self._risks
        is_positive = self._truth[rows] == self._labels.index(positive)
        return Ranking.of(positive, risks[rows], is_positive, np.ones(len(rows)) if weights is None else weights, seen)


def _groups(cells: Any, labelled: NDArray[np.bool_], by: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each value among a column's cells, with the numbers of its labelled rows if it has any."""
    codes, values = encode(cells)
    # The last name serves the code -1.
    names = [*map(_group_name, values.to_pylist()), _MISSING_GROUP]
    distinct, group_of_code = np.unique(names, return_inverse=True)
    if len(distinct) > MAX_GROUPS + 1:
        raise Error(f"{by!r} has more than {MAX_GROUPS:,} values, the limit for {option_name('by')}; group them first")
    group_of_row = group_of_code[codes]
    for group, name in enumerate(distinct):
        rows = np.flatnonzero(labelled & (group_of_row == group))
        if len(rows):
            yield str(name), rows


def _group_name(value: object) -> str:
    text = str(value).strip()
    return _MISSING_GROUP if text in ("", "nan") else text
