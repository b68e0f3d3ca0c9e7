"""One verification, from its options to its result."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from tree2rules.codegen.compiling import compile_rules, usual_style
from tree2rules.codegen.targets import TARGETS, Target, load_named
from tree2rules.errors import Error, require_choice
from tree2rules.files import read_text
from tree2rules.model.digest import digest
from tree2rules.model.values import Value
from tree2rules.printing.literals import name_text
from tree2rules.printing.prose import counted
from tree2rules.tables.expected import Expected
from tree2rules.tables.options import ReadOptions
from tree2rules.transform.plans import Detail, Plans
from tree2rules.verify.cases import require_case_file, write_cases
from tree2rules.verify.comparison import ResultComparison, records_of
from tree2rules.verify.edited_literals import digest_in_header, edited_literals
from tree2rules.verify.options import DEFAULT_LIMIT, VerifyOptions
from tree2rules.verify.probes import Probes
from tree2rules.verify.raw_cells import raw_rows, rows_decided_otherwise, tidying_text
from tree2rules.verify.result import Verification
from tree2rules.verify.runners.runner import CodeFailed, Record, Runner
from tree2rules.verify.runners.sql import SqlRunner
from tree2rules.verify.user_table import user_table

_MOST_RULES_NAMED = 5


def verify(plans: Plans, target: str, data: Any, options: VerifyOptions, reading: ReadOptions) -> Verification:
    """Execute the code for `target` on rows built from the rules, on any `data`, and on a table if one is named.

    `reading` says how to read `data`.
    """
    runnable = [name for name, record in TARGETS.items() if record.runner is not None]
    require_choice("the target", target, runnable)
    options.check(TARGETS[target])
    if options.write_cases is not None:
        require_case_file(options.write_cases)
    return _Verifier(plans, TARGETS[target], options).run(data, reading)


class _Verifier:
    """Runs each check in turn, and gathers what they find."""

    def __init__(self, plans: Plans, target: Target, options: VerifyOptions) -> None:
        assert target.runner is not None
        self._plans = plans
        self._rules = plans.rules
        self._target = target
        self._options = options
        self._runner_type: type[Runner] = load_named(target.runner)
        self._deployed = None if options.code is None else read_text(options.code)
        self._comparison = ResultComparison(plans)
        self._cases: list[Record] = []
        self._n_built_rows = 0
        self._n_given_rows = 0
        self._problems: list[str] = []
        self._notes: list[str] = []

    def run(self, data: Any, reading: ReadOptions) -> Verification:
        # These stand if the code does not even load.
        engine = self._target.name
        facts = list(self._rules.decisions)
        if self._deployed is None:
            code = self._fresh_code()
        else:
            code = self._deployed
            self._check_digest(code)
        with ExitStack() as stack:
            try:
                runner = stack.enter_context(self._runner_type.started(self._plans, code, self._options))
                engine = runner.engine
                facts = runner.facts
                if data is not None:
                    self._check_data(runner, data, reading)
                if isinstance(runner, SqlRunner) and self._options.table is not None:
                    self._check_table(runner, self._options.table)
                self._check_built_rows(runner)
                if self._options.write_cases is not None:
                    results = self._comparison.results(self._cases)
                    self._notes += write_cases(self._options.write_cases, self._cases, results)
            except CodeFailed as failure:
                self._problems.append(str(failure))
        return self._verification(engine, facts)

    def _fresh_code(self) -> str:
        compile_options = self._runner_type.compile_options(self._rules, self._options, self._deployed)
        return compile_rules(self._plans, self._target.name, compile_options)

    def _check_digest(self, deployed: str) -> None:
        found = digest_in_header(deployed)
        wanted = digest(self._rules)
        if found is None:
            self._notes.append(f"{self._options.code} has no digest")
        elif found != wanted:
            self._notes.append(f"{self._options.code} was compiled from other rules (digest {found}, not {wanted})")

    def _check_built_rows(self, runner: Runner) -> None:
        probes = Probes(self._plans, self._printed_plans(runner), self._edited_literals())
        if probes.gave_up:
            searched_for = counted(probes.gave_up, "row")
            self._notes.append(f"the search for {searched_for} ran out of steps, so a fault may go unseen")
        records = [record for record in probes.records if runner.computes_with(record)]
        self._n_built_rows += self._check(runner, records, ["built row"] * len(records))

    def _printed_plans(self, runner: Runner) -> list[Detail]:
        """The plans that the code prints. A deployed file could be of either style."""
        if self._deployed is None and (self._options.style or usual_style(self._plans)) == "rules":
            return ["list"]
        details = list(runner.plan_details)
        if self._deployed is not None and "list" not in details:
            details.append("list")
        return details

    def _edited_literals(self) -> list[Value]:
        if self._deployed is None:
            return []
        try:
            fresh = self._fresh_code()
        except Error:
            # Rules that this target refuses have no fresh code, and then every literal counts as edited.
            fresh = ""
        return edited_literals(self._deployed, fresh)

    def _check_data(self, runner: Runner, data: Any, reading: ReadOptions) -> None:
        from tree2rules.tables.binding import stream

        inputs = self._rules.needed
        names = [declared.name for declared in inputs]
        n_left_out = 0
        changed_by_tidying: list[str] = []
        for batch in stream(data, inputs, keep=names, options=reading, expected=Expected.by(self._rules)):
            self._notes += batch.notes
            places = [f"row {label} of the data" for label in batch.labels]
            records = records_of(batch.columns, batch.rows)
            n_checked = self._check(runner, records, places)
            self._n_given_rows += n_checked
            n_left_out += batch.rows - n_checked
            untidy = [raw for raw in raw_rows(batch, inputs, records, runner.reads_text) if runner.takes(raw.record)]
            for raw in rows_decided_otherwise(untidy, runner, self._comparison):
                changed_by_tidying.append(f"{places[raw.row]}, where it reads {tidying_text(raw)}")
        if changed_by_tidying:
            self._problems.append(
                "the reader tidies cells that the code would take as they are. That changes the result of at least "
                f"{counted(len(changed_by_tidying), 'row')}, such as {changed_by_tidying[0]}. Clean the data before "
                "the code gets it, or declare the spelling with ALSO or MISSING"
            )
        if n_left_out:
            self._notes.append(f"left out {counted(n_left_out, 'row')} of the data that {runner.engine} cannot hold")

    def _check_table(self, runner: SqlRunner, table: str) -> None:
        limit = self._options.limit or DEFAULT_LIMIT
        with user_table(runner.database, table, self._rules.needed, runner.other_columns, limit) as rows:
            self._notes += rows.notes
            self._problems += rows.misfits
            if rows.records and not rows.misfits:
                outputs = runner.run_on(rows.copy, len(rows.records))
                self._comparison.add(rows.records, outputs, [f"a row of {table}"] * len(rows.records))
                self._n_given_rows += len(rows.records)

    def _check(self, runner: Runner, records: Sequence[Record], places: Sequence[str]) -> int:
        """Compare the records that the engine can hold, and say how many they are."""
        held_rows = [row for row, record in enumerate(records) if runner.takes(record)]
        if held_rows:
            held = [records[row] for row in held_rows]
            if self._options.write_cases is not None:
                self._cases += held
            self._comparison.add(held, runner.run(held), [places[row] for row in held_rows])
        return len(held_rows)

    def _verification(self, engine: str, facts: Sequence[str]) -> Verification:
        comparison = self._comparison
        decisions = [self._rules.decisions[fact] for fact in facts if fact in self._rules.decisions]
        rules = [(step.fact, outcome.name) for step in decisions for outcome in step.outcomes]
        unexercised = [(fact, name) for fact, name in rules if name not in comparison.exercised[fact]]
        if unexercised and self._n_built_rows:
            self._notes.append(_unexercised_note(unexercised))
        return Verification(
            engine=engine,
            built_rows=self._n_built_rows,
            given_rows=self._n_given_rows,
            n_rules=len(rules),
            unexercised=tuple(unexercised),
            n_disagreements=comparison.n_disagreements,
            disagreements=tuple(comparison.disagreements),
            problems=tuple(self._problems),
            notes=tuple(self._notes),
        )


def _unexercised_note(unexercised: Sequence[tuple[str, str]]) -> str:
    named = ", ".join(f"{name} of {name_text(fact)}" for fact, name in unexercised[:_MOST_RULES_NAMED])
    n_more = len(unexercised) - _MOST_RULES_NAMED
    more = f" and {n_more:,} more" if n_more > 0 else ""
    return f"found no input that reaches rule {named}{more}"
