"""A rule set, with everything that can be done with one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Unpack, overload

from tree2rules.api.keywords import picked, read_options, refuse_unknown, tell
from tree2rules.engine import reference
from tree2rules.engine.record import REFUSALS, RecordEngine
from tree2rules.errors import Error, RecordError, did_you_mean, require_choice
from tree2rules.files import PathText, read_text, write_text
from tree2rules.model.risk import risk_behind, size_without_tables
from tree2rules.model.rules import RuleSet
from tree2rules.model.values import Value
from tree2rules.option_names import option_name
from tree2rules.printing.result_names import kept_column, require_probabilities, result_columns
from tree2rules.tables.options import as_names
from tree2rules.tables.spark_frames import is_spark_frame
from tree2rules.transform.plans import Detail, Plans

if TYPE_CHECKING:
    import pandas as pd

    from tree2rules.api.options import CompileKeywords, ReadKeywords, ReportKeywords, VerifyKeywords
    from tree2rules.api.rule_view import RuleView
    from tree2rules.audit.difference import Difference
    from tree2rules.audit.evaluate import Evaluation
    from tree2rules.audit.findings import Findings
    from tree2rules.codegen.targets import TargetName
    from tree2rules.engine.batch import BatchEngine, DecidedRows
    from tree2rules.engine.consultation import Consultation
    from tree2rules.engine.explanation import Explanation
    from tree2rules.learners.options import Direction
    from tree2rules.proofs.solver import Solver
    from tree2rules.tables.binding import Batch
    from tree2rules.verify.result import Verification

# What scoring counts toward the point at which loading compiled kernels pays.
_STEPS_PER_ROW = 16
_STEPS_PER_TABLE = 2_000


class Rules:
    """A rule set, from `learn`, `load` or `parse`. It is immutable, safe to share between threads, and picklable.

    Iterating gives each rule in order. `model` is the frozen data behind it.

    Example:
        >>> for rule in t2r.parse("IF age < 18 THEN ok = FALSE OTHERWISE ok = TRUE"):
        ...     print(rule.conditions, rule.conclusions)
        age < 18 {'ok': False}
        None {'ok': True}
    """

    model: RuleSet
    plans: Plans
    source: str | None
    """The text that the rules were read from, if that was one text."""
    _records: RecordEngine

    def __init__(self, model: RuleSet, source: str | None = None) -> None:
        plans = Plans(model)
        for name, value in (("model", model), ("plans", plans), ("source", source), ("_records", RecordEngine(plans))):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a rule set cannot be changed")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[type[Rules], tuple[RuleSet]]:
        return Rules, (self.model,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self.model == other.model

    def __hash__(self) -> int:
        return hash(self.model)

    def __len__(self) -> int:
        """How many rules there are, with each OTHERWISE."""
        return len(self.model.rules)

    def __iter__(self) -> Iterator[RuleView]:
        from tree2rules.api.rule_view import rule_views

        return rule_views(self.model)

    def __str__(self) -> str:
        from tree2rules.codegen.dsl import to_dsl

        return to_dsl(self.model)

    def __repr__(self) -> str:
        return f"<Rules for {', '.join(self.facts)}: {len(self):,} rules, {self.n_conditions:,} conditions>"

    @property
    def n_conditions(self) -> int:
        """A table from points to risk, and a cut-off on a risk, do not count."""
        return size_without_tables(self.model)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that a record needs."""
        return tuple(declared.name for declared in self.model.needed)

    @property
    def facts(self) -> tuple[str, ...]:
        """The facts of the rules and of each LET, each after those that it depends on."""
        return tuple(self.model.results)

    @cached_property
    def digest(self) -> str:
        """A short hash of what the rules decide. Generated code has the same one as `DIGEST`."""
        from tree2rules.model.digest import digest

        return digest(self.model)

    def save(self, path: PathText) -> None:
        """Write the rules as text, whole or not at all.

        Args:
            path: The `.rules` file.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.save("weather.rules")
            >>> t2r.load("weather.rules") == rules
            True
        """
        write_text(path, str(self))

    @overload
    def compile(self, target: Literal["xlsx"], **options: Unpack[CompileKeywords]) -> bytes: ...  # type: ignore[overload-overlap]
    @overload
    def compile(self, target: TargetName | None = None, **options: Unpack[CompileKeywords]) -> str: ...

    def compile(self, target: TargetName | None = None, **options: Unpack[CompileKeywords]) -> str | bytes:
        """Turn the rules into code that decides exactly as they do.

        Args:
            target: The language. It may be left out if a `template` is given.
            **options: The flags of `tree2rules compile`, as keywords.

        Returns:
            The code. A workbook comes as bytes.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> "CASE" in rules.compile("sql", dialect="postgres", table="days")
            True
        """
        from tree2rules.codegen.compiling import compile_rules
        from tree2rules.codegen.options import CompileOptions

        refuse_unknown(options, CompileOptions)
        options["keep"] = as_names(options.get("keep") or ())
        return compile_rules(self.plans, target, picked(CompileOptions, options))

    def decide(self, record: Mapping[str, Any], absent: reference.Absent = "error") -> dict[str, Any]:
        """Decide one record.

        Args:
            record: A value for each of `inputs`. None is a missing value. A dotted name may be a path into it.
            absent: With "missing", an input that the record lacks is a missing value.

        Returns:
            Every concluded fact. None is a fact that no rule decides.

        Raises:
            RecordError: With a message for each bad input in its `fields`.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.decide({"outlook": "sunny", "humidity": "high", "windy": False})
            {'play': 'no'}
        """
        try:
            return self._records.decide(record)
        except REFUSALS:
            pass
        # This names what is wrong with a bad record. On a good one, a second failure is the engine's own, and shows.
        return self._records.decide(reference.given_values(self.model, record, absent))

    def trace(self, record: Mapping[str, Any], absent: reference.Absent = "error") -> dict[str, Any]:
        """Decide one record, and say by which rules.

        Args:
            record: As for `decide`.
            absent: As for `decide`.

        Returns:
            Each `FACT`, `FACT_rule` and any `FACT_probability`, and the inputs that were `assumed`.

        Example:
            >>> t2r.parse("RULE adult: IF age >= 18 THEN ok = TRUE").trace({"age": 30})
            {'ok': True, 'ok_rule': 'adult', 'assumed': []}
        """
        try:
            return self._records.trace(record)
        except REFUSALS:
            pass
        return self._records.trace(reference.given_values(self.model, record, absent))

    @cached_property
    def batch(self) -> BatchEngine:
        from tree2rules.engine.batch import BatchEngine

        return BatchEngine(self.plans)

    def _decided(
        self, data: Any, reading: Mapping[str, Any], keep: Any = (), detail: Detail = "rule"
    ) -> tuple[Batch, DecidedRows]:
        from tree2rules.jit import charge
        from tree2rules.tables.binding import bind
        from tree2rules.tables.expected import Expected

        kept = () if keep is None else keep
        rows = bind(data, self.model.needed, read_options(reading), keep=kept, expected=Expected.by(self.model))
        # A program that scores one large table, or many small ones, is likely to score more.
        charge(_STEPS_PER_ROW * rows.rows + _STEPS_PER_TABLE)
        decided = self.batch.decide(rows.columns, rows.rows, detail)
        tell([*rows.notes, *decided.tally().notes()])
        return rows, decided

    def predict(self, data: Any, fact: str | None = None, **reading: Unpack[ReadKeywords]) -> pd.Series[Any]:
        """Decide one fact for each row of a table.

        Args:
            data: A file's path, or a pandas, Polars or Arrow table.
            fact: Which concluded fact, if not the final one.
            **reading: How to read it, as the flags say: `separator`, `encoding` and so on.

        Returns:
            A Series, with the index of a pandas frame.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.predict("examples/weather.csv").tolist()[:3]
            ['no', 'no', 'yes']
        """
        from tree2rules.engine import blocks, series

        name = self.model.decision(fact).fact
        rows, decided = self._decided(data, reading, detail="value")
        values = blocks.values_by_blocks(self.batch, rows.columns, rows.rows, name) or decided.values(name)
        return series.series(values, name, series.index_of(data))

    def predict_proba(self, data: Any, fact: str | None = None, **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
        """For each row of a table, the deciding rule's PROBABILITY, or the risk behind a cut-off.

        Args:
            data: A file's path, or a pandas, Polars or Arrow table.
            fact: Which concluded fact, if not the final one.
            **reading: How to read it, as the flags say: `separator`, `encoding` and so on.

        Returns:
            A column per class, in sorted order. NaN where the deciding rule has no PROBABILITY.

        Example:
            >>> rules = t2r.learn("examples/weather.csv", simplify="none")
            >>> list(rules.predict_proba("examples/weather.csv"))
            ['no', 'yes']
        """
        import pandas as pd

        from tree2rules.engine import series
        from tree2rules.engine.batch import class_probabilities

        decision = self.model.decision(fact)
        require_probabilities(decision.classes or risk_behind(self.model, decision))
        _, decided = self._decided(data, reading)
        classes, table = class_probabilities(self.model, decision, decided)
        return pd.DataFrame(table, series.index_of(data), list(classes), copy=False)

    def run(
        self,
        data: Any,
        *,
        keep: Iterable[str] = (),
        probabilities: bool = False,
        because: bool = False,
        **reading: Unpack[ReadKeywords],
    ) -> Any:
        """Decide every fact for each row of a table.

        Args:
            data: A file's path, or a pandas, Polars, Arrow or Spark table.
            keep: Columns to copy through, or "all".
            probabilities: Whether to add a column for each class's probability.
            because: Whether to add `FACT_because`, with the BECAUSE text of the deciding rules.
            **reading: How to read it, as the flags say: `separator`, `encoding` and so on.

        Returns:
            A frame of the kept columns, each fact, its deciding rule and the `assumed` mark. On Spark, a Spark frame.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> list(rules.run("examples/weather.csv", keep=["outlook"]))
            ['outlook', 'play', 'play_rule', 'assumed']
        """
        if is_spark_frame(data):
            from tree2rules.interop.spark_scoring import score_frame

            return score_frame(self.plans, data, keep, probabilities, because, reading)
        import pandas as pd

        from tree2rules.engine import series

        rows, decided = self._decided(data, reading, keep)
        names = rows.kept.column_names
        result_columns(self.model, names, probabilities, because)
        source = data.rename(columns=str) if isinstance(data, pd.DataFrame) and names else None
        kept = {
            kept_column(name, self.model): rows.kept[name].to_pandas() if source is None else source[name]
            for name in names
        }
        return series.frame(decided.results(probabilities, because), kept, series.index_of(data))

    @cached_property
    def solver(self) -> Solver:
        from tree2rules.proofs.solver import read_solver

        return read_solver(self.model, None if self.model.computes else self.plans.space)

    def explain(
        self,
        record: Mapping[str, Any],
        *,
        fact: str | None = None,
        why_not: Value | None = None,
        fixed: Iterable[str] = (),
    ) -> Explanation:
        """Why the record gets its decision, why not another, and the smallest change that flips it.

        Args:
            record: As for `decide`, but it may lack the inputs that cannot change the result.
            fact: Which concluded fact, if not the final one.
            why_not: A decision that was expected instead.
            fixed: Inputs that the change must leave alone.

        Returns:
            An explanation, which prints as text and has `to_dict()`.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> "humidity" in str(rules.explain({"outlook": "sunny", "humidity": "high", "windy": False}))
            True
        """
        from tree2rules.engine.counterfactuals import explain
        from tree2rules.engine.decided_record import DecidedRecord

        absent = reference.absent_inputs(self.model, record)
        given = reference.given_values(self.model, record, "missing")
        if not absent:
            case = DecidedRecord(self.model, given)
        else:
            # With several final facts, all of them must be settled.
            goals = self.model.final_facts if fact is None else [fact]
            known = {name: value for name, value in given.items() if name not in absent}
            consultations = [self.consult(goal, known) for goal in goals]
            if needed := [found.question.name for found in consultations if found.question is not None]:
                raise RecordError({name: f"{absent[name]}, and it can change the result" for name in needed})
            case = consultations[-1].decided() if len(goals) == 1 else DecidedRecord(self.model, given, absent)
        names = as_names(fixed)
        for name in names:
            if name not in record and name not in self.model.kinds:
                raise Error(f"{name!r} is not an input, so it cannot be fixed{did_you_mean(name, self.inputs)}")
        return explain(case, self.solver.afresh(), fact, why_not, names)

    def consult(self, goal: str | None = None, known: Mapping[str, Any] | None = None) -> Consultation:
        """Start a consultation, which asks only for the inputs that can still change the goal.

        Args:
            goal: The fact to settle, if not the final one.
            known: Inputs that need not be asked for.

        Returns:
            A consultation. Answer its `question` with `tell` until there is none.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.consult(known={"outlook": "sunny"}).question.name
            'humidity'
        """
        from tree2rules.engine.consultation import Consultation

        consultation = Consultation(self.model, self.decide, goal)
        for name, value in (known or {}).items():
            consultation.tell(name, value)
        return consultation

    def simplify(self, *, alone: bool = False, drop_probabilities: bool = False) -> Rules:
        """Shorten the rules without changing any decision.

        Args:
            alone: Shorten further, since they are never loaded with another file.
            drop_probabilities: Shorten further, by giving up each PROBABILITY.

        Returns:
            New rules.

        Example:
            >>> t2r.parse("IF age < 18 AND age < 65 THEN minor = TRUE").simplify().n_conditions
            1
        """
        from tree2rules.audit.simplify import simplify

        return Rules(simplify(self.model, alone=alone, drop_probabilities=drop_probabilities))

    def check(
        self,
        assertions: str | os.PathLike[str] | Iterable[PathText] = (),
        *,
        monotone: Mapping[str, Direction] | None = None,
        fact: str | None = None,
        all_notes: bool = False,
        budget: float = 1,
    ) -> Findings:
        """Find gaps, rules that cannot fire as they are written, and claims that do not hold, each with an example.

        Args:
            assertions: Claims to prove or refute, beside each ASSERT. A string is their text, and a Path a file of it.
            monotone: For some inputs, whether the fact may only go "up" or only "down" as the input rises.
            fact: The fact that `monotone` is about, if not the final one.
            all_notes: Whether to note overlaps too, and all that could go without changing a decision.
            budget: How many times the usual number of search steps to allow.

        Returns:
            The findings, with `ok`, `to_dict()` and `to_frame()`.

        Example:
            >>> t2r.parse("IF age < 18 THEN minor = TRUE").check().ok
            False
        """
        from tree2rules.audit.assertions import check_assertions
        from tree2rules.audit.check import check
        from tree2rules.audit.findings import Findings

        claims = [assertions] if isinstance(assertions, str | os.PathLike) else assertions or ()
        texts = [("<assert>", claim) if isinstance(claim, str) else (str(claim), read_text(claim)) for claim in claims]
        if fact is not None and not monotone:
            raise Error(f"{option_name('fact')} names what {option_name('monotone')} is about, so it needs that too")
        placed = with_line_numbers(self)
        verdicts = list(check_assertions(placed.model, texts, budget))
        if monotone:
            from tree2rules.audit.monotone import check_monotone

            verdicts += check_monotone(placed.model, monotone, fact, budget)
        return Findings((*check(placed.model, placed.solver.afresh(), budget, all_notes), *verdicts))

    def diff(
        self,
        new: Rules,
        data: Any = None,
        *,
        fact: str | None = None,
        target: str | None = None,
        positive: Value | None = None,
        value: str | None = None,
        keep: Iterable[str] = (),
        budget: float = 1,
        **reading: Unpack[ReadKeywords],
    ) -> Difference:
        """Find where other rules decide differently.

        Args:
            new: The other rules.
            data: A table, for the swap set and the count of its rows in each changed region.
            fact: The one fact to compare. Others may then be renamed or changed.
            target: A column of outcomes, whose rate to give in each cell of the swap set.
            positive: The outcome to count. By default true, 1 or yes, or else the rarer of two.
            value: A column to sum in each cell.
            keep: Columns to copy into `changed_rows()`, or "all".
            budget: How many times the usual number of search steps to allow.
            **reading: How to read it, as the flags say: `separator`, `encoding` and so on.

        Returns:
            The difference, with `equivalent`, `swaps`, `changed_rows()`, `to_dict()` and `to_frame()`.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.diff(rules.simplify()).equivalent
            True
        """
        from tree2rules.audit.diff import diff

        if not isinstance(new, Rules):
            raise Error(f"diff compares with other rules, not with {type(new).__name__}")
        if data is None:
            if given := [name for name, found in (("target", target), ("value", value), ("keep", keep)) if found]:
                raise Error(f"{option_name(given[0])} names a column, so it needs a table")
            return diff(self.model, new.model, fact, budget)
        from tree2rules.audit.diff_rows import RowOptions, diff_on_rows

        options = RowOptions(target=target, positive=positive, value=value, keep=keep)
        return diff_on_rows(self.batch, new.batch, data, fact, budget, options, read_options(reading))

    def evaluate(
        self,
        data: Any,
        *,
        fact: str | None = None,
        target: str | None = None,
        by: str | None = None,
        weight: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Evaluation:
        """Measure the rules on a table that has the answers.

        Args:
            data: A file's path, or a pandas, Polars or Arrow table.
            fact: Which concluded fact, if not the final one.
            target: The column with the answers, if not named after the fact.
            by: A column, for each value of which to give the same figures.
            weight: A column of sample weights.
            **reading: How to read it, as the flags say: `separator`, `encoding` and so on.

        Returns:
            The figures, overall and per rule, with `to_dict()` and `to_frame()`.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.evaluate("examples/weather.csv").overall.accuracy
            1.0
        """
        from tree2rules.audit.evaluate import evaluate

        return evaluate(self.batch, data, read_options(reading), fact, target, by, weight)

    def verify(self, target: TargetName, data: Any = None, **options: Unpack[VerifyKeywords]) -> Verification:
        """Execute the generated code on its real engine, and compare it with these rules row by row.

        Args:
            target: The language.
            data: A table whose rows to try, besides those that are built from the rules.
            **options: The flags of `tree2rules verify`, as keywords.

        Returns:
            The result, with `ok`, `to_dict()` and `to_frame()`.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> rules.verify("sql", "examples/weather.csv").ok
            True
        """
        from tree2rules.tables.options import ReadOptions
        from tree2rules.verify.job import verify
        from tree2rules.verify.options import VerifyOptions

        refuse_unknown(options, VerifyOptions, ReadOptions)
        return verify(self.plans, target, data, picked(VerifyOptions, options), picked(ReadOptions, options))

    def report(self, data: Any = None, *, since: Any = None, **options: Unpack[ReportKeywords]) -> str:
        """Make one offline page for a reviewer to sign off.

        Args:
            data: A table with the answers, to add the figures of `evaluate`.
            since: Older rules, or their files, to add what has changed and a line to sign for that.
            **options: As for `evaluate`, and `monotone` as for `check`.

        Returns:
            The HTML.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> "outlook" in rules.report("examples/weather.csv")
            True
        """
        from tree2rules.api.reporting import report

        old = since if since is None or isinstance(since, Rules) else load(since)
        return report(with_line_numbers(self), data, old, options)

    def to_table(self, form: Literal["csv", "markdown"] = "markdown") -> str:
        """The rules as a decision table.

        Args:
            form: "csv" or "markdown".

        Returns:
            The table's text.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> "outlook" in rules.to_table("csv")
            True
        """
        require_choice("the form of a table", form, ("csv", "markdown"))
        return self.compile(form)

    def _repr_html_(self) -> str:
        from tree2rules.audit.report.notebook import notebook_view

        return notebook_view(self.model)

    def to_frame(self) -> pd.DataFrame:
        """The rules as a frame.

        Returns:
            A row for each rule of each concluded fact.

        Example:
            >>> rules = t2r.learn("examples/weather.csv")
            >>> list(rules.to_frame())
            ['rule', 'conditions', 'fact', 'value', 'seen', 'probability', 'because']
        """
        from tree2rules.api.rule_view import rule_frame

        return rule_frame(self.model)


def parse(text: str) -> Rules:
    """Read rules from text.

    Args:
        text: Rules in the rule language.

    Returns:
        The rules.

    Example:
        >>> t2r.parse("IF age < 18 THEN minor = TRUE").decide({"age": 12})
        {'minor': True}
    """
    from tree2rules.dsl.parser import parse_text

    if not isinstance(text, str):
        raise Error(f"parse takes rule text, not {type(text).__name__}; use load for a file")
    return Rules(parse_text(text), text.removeprefix("\ufeff"))


def load(*paths: PathText | Iterable[PathText]) -> Rules:
    """Read one or several `.rules` files as one rule base.

    Args:
        *paths: The files. The rules of earlier ones come first.

    Returns:
        The rules.

    Example:
        >>> len(t2r.load("examples/loan_policy.rules")) > 0
        True
    """
    from tree2rules.dsl.parser import parse_texts

    files: list[Any] = []
    for item in paths:
        is_several = isinstance(item, Iterable) and not isinstance(item, str)
        files.extend(item if is_several else [item])  # type: ignore[arg-type]
    if not files:
        raise Error("load needs at least one file")
    named_texts = [("<stdin>" if path == "-" else str(path), read_text(path)) for path in files]
    return Rules(parse_texts(named_texts), named_texts[0][1] if len(files) == 1 else None)


def with_line_numbers(rules: Rules) -> Rules:
    """Rules that were never read from text lack them."""
    return rules if all(rule.line for rule in rules.model.rules) else parse(str(rules))
