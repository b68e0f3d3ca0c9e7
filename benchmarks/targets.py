"""Time generated SQL and Python beside a flat CASE, orbital and m2cgen, on the same scikit-learn trees.

Usage: python -m benchmarks.targets [ROWS]
A ratio is the peer's time over ours, so above 1 we are faster. Of the peers, only "flat, with gaps", which is
our own `--style rules`, handles missing values.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tree2rules as t2r
from tests.support import servers
from tree2rules.databases import Database, connect
from tree2rules.databases.address import Address, parse_address
from tree2rules.model.spelling import spell
from tree2rules.model.values import Kind
from tree2rules.printing.prose import aligned

NAMES = [f"x{at}" for at in range(20)]
LEAVES = (50, 1000)
SECONDS_PER_SIDE, FEWEST_ROUNDS, MOST_ROUNDS = 1.5, 3, 60
RECORDS = 2000

Sides = Mapping[str, Callable[[], Any] | None]
"""What to time, by name. The first is ours, and None is a peer that is not installed."""


@dataclass(frozen=True)
class Model:
    name: str
    fitted: Any
    rules: t2r.Rules

    @property
    def classifies(self) -> bool:
        return isinstance(self.fitted, DecisionTreeClassifier)


def features(rows: int, seed: int) -> pd.DataFrame:
    # Values that float32 holds exactly, since the peers would otherwise disagree with the tree near its thresholds.
    return pd.DataFrame(
        np.random.default_rng(seed).normal(size=(rows, len(NAMES))).astype("f4"), columns=NAMES, dtype=float
    )


def models() -> Iterator[Model]:
    train, chance = features(30_000, seed=0), np.random.default_rng(2)
    signal = train.to_numpy() @ np.linspace(1, 0.5, len(NAMES)) + chance.normal(size=len(train))
    for leaves in LEAVES:
        for task, learner, target in (
            ("classes", DecisionTreeClassifier, (signal > 0).astype(int)),
            ("regression", DecisionTreeRegressor, signal),
        ):
            fitted = learner(max_leaf_nodes=leaves, random_state=0).fit(train, target)
            yield Model(f"{leaves:,} leaves, {task}", fitted, t2r.from_sklearn(fitted).to_rules())


def best_times(sides: Sides) -> dict[str, float]:
    """The sides take turns, so that each meets the same load on the machine. They must give the same total."""
    times: dict[str, list[float]] = {name: [] for name, side in sides.items() if side}
    totals = []
    for turn in range(MOST_ROUNDS):
        for name, taken in times.items():
            if (side := sides[name]) and (turn < FEWEST_ROUNDS or sum(taken) < SECONDS_PER_SIDE):
                start = time.perf_counter()
                totals.append(float(side()))
                taken.append(time.perf_counter() - start)
    np.testing.assert_allclose(totals, totals[0], rtol=1e-3)
    return {name: min(taken) for name, taken in times.items()}


def table_row(label: str, sides: Sides, scale: float) -> list[str]:
    times = best_times(sides)
    ours, *peers = sides
    ratios = [f"{times[peer] / times[ours]:.2f}x" if peer in times else "skipped" for peer in peers]
    return [label, f"{times[ours] * scale:.2f}", *ratios]


def flat_case(leaves: t2r.Rules, database: Database) -> str:
    """One WHEN for each leaf, in its best form: the bounds on a column merged, and no test for gaps."""
    literal, arms = database.dialect.compared, []
    for outcome in leaves.model.decision().outcomes:
        tests = [
            f"{condition.fact} {bound.operator} {literal(bound.values[0])}"
            for condition in outcome.rule.conditions()
            for bound in spell(condition.values, Kind.NUMBER)[0]
        ]
        arms.append(f"WHEN {' AND '.join(tests) or 'TRUE'} THEN {database.dialect.literal(outcome.value)}")
    return f"CASE {' '.join(arms)} END"


def orbital_query(model: Model, table: str, dialect: str) -> str | None:
    if not find_spec("orbital"):
        return None
    import orbital

    types = dict.fromkeys(NAMES, orbital.types.DoubleColumnType())
    query = orbital.export_sql(
        table, orbital.parse_pipeline(Pipeline([("tree", model.fitted)]), types), dialect=dialect
    )
    return f"SELECT sum({'output_label' if model.classifies else 'variable'}) FROM ({query}) AS results"


def sql_sides(model: Model, database: Database, table: str) -> Sides:
    def total(query: str) -> Any:
        return database.execute(query)[1][0][0]

    dialect = database.dialect.name
    leaves = t2r.from_sklearn(model.fitted).to_rules(simplify="none")
    by_rule = leaves.compile("sql", dialect=dialect, form="expression", style="rules")
    queries = {
        "ours": f"SELECT sum({model.rules.compile('sql', dialect=dialect, form='expression')}) FROM {table}",
        "flat CASE": f"SELECT sum({flat_case(leaves, database)}) FROM {table}",
        "flat, with gaps": f"SELECT sum({by_rule}) FROM {table}",
        "orbital": orbital_query(model, table, dialect),
    }
    return {name: partial(total, query) if query else None for name, query in queries.items()}


def python_sides(model: Model, records: list[dict[str, float]]) -> Sides:
    """m2cgen takes a list and gives a score for each class, so its caller must go from the dict and to the label."""
    ours: dict[str, Any] = {}
    exec(model.rules.compile("python"), ours)
    callers: dict[str, Any] = {"ours": ours["predict"], "m2cgen": None, "m2cgen, itemgetter": None}
    if find_spec("m2cgen"):
        import m2cgen

        peer = {"NAMES": NAMES, "values_of": itemgetter(*NAMES)}
        exec(m2cgen.export_to_python(model.fitted), peer)
        for name, values in (
            ("m2cgen", "[record[name] for name in NAMES]"),
            ("m2cgen, itemgetter", "values_of(record)"),
        ):
            label = f"(s := score({values})).index(max(s))" if model.classifies else f"score({values})"
            callers[name] = eval(f"lambda record: {label}", peer)
    return {name: caller and partial(lambda call: sum(map(call, records)), caller) for name, caller in callers.items()}


def databases(stack: ExitStack) -> Iterator[Database]:
    """As verify opens them: on one thread, and PostgreSQL without its JIT."""
    if find_spec("duckdb"):
        yield stack.enter_context(connect(Address("duckdb")))
    else:
        print("DuckDB: skipped\n")
    if servers.has_postgres() and find_spec("psycopg"):
        url = stack.enter_context(servers.postgres())
        postgres = stack.enter_context(connect(parse_address(url, None)))
        postgres.execute("SET temp_buffers = '256MB'")
        yield postgres
    else:
        print("PostgreSQL: skipped\n")


def main(rows: int = 200_000) -> None:
    trees, frame = list(models()), features(rows, seed=1)
    records = frame.head(RECORDS).to_dict("records")
    lines = [table_row(model.name, python_sides(model, records), 1e6 / len(records)) for model in trees]
    print(aligned([["Python, one dict of 20 floats", "ours, µs", "m2cgen", "m2cgen, itemgetter"], *lines]), end="\n\n")
    with ExitStack() as stack:
        for database in databases(stack):
            with database.holding(dict.fromkeys(NAMES, Kind.NUMBER), frame.to_numpy().tolist()) as table:
                lines = [table_row(model.name, sql_sides(model, database, table), 1e3) for model in trees]
            print(
                aligned(
                    [
                        [f"{database.version}, {rows:,} rows", "ours, ms", "flat CASE", "flat, with gaps", "orbital"],
                        *lines,
                    ]
                ),
                end="\n\n",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
