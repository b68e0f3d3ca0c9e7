"""Rules on a Spark frame, as the SQL target's own query."""

from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import functions

from tree2rules.codegen.targets import CompileOptions, compile_rules
from tree2rules.errors import Error
from tree2rules.interop.spark.schema import Schema, column
from tree2rules.model.outputs import require_distinct, result_columns
from tree2rules.model.rules import Input
from tree2rules.model.values import Kind
from tree2rules.tables.options import as_names
from tree2rules.transform.plans import Plans

_TABLE = "t2r_frame"
_STORED = {Kind.NUMBER: "double", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date", Kind.ANY: "string"}


def scored(plans: Plans, frame: Any, keep: Iterable[str], probabilities: bool, reading: Mapping[str, Any]) -> Any:
    """Spark rows have no index to join on, so every column is kept unless `keep` names some."""
    if reading:
        raise Error(f"{next(iter(reading))} is an option for reading files, and a Spark frame has its own types")
    rules, schema = plans.rules, Schema(frame)
    kept = frame.columns if keep == "all" or not as_names(keep) else [schema.find(name) for name in as_names(keep)]
    names = result_columns(rules, kept, probabilities)
    require_distinct(names, str.lower, "spark")
    # Kept columns travel under plain names, so that theirs need not be ones that SQL can spell.
    taken = {fact.lower() for fact in rules.kinds}
    aliases = [
        next(name for n in range(len(taken) + 1) if (name := f"kept_{at}_{n}") not in taken) for at in range(len(kept))
    ]
    columns = [column(name).alias(alias) for name, alias in zip(kept, aliases, strict=True)]
    columns += [_typed(schema, declared).alias(declared.name) for declared in rules.needed]
    options = CompileOptions(dialect="spark", table=_TABLE, keep=aliases, probabilities=probabilities)
    before, _, after = compile_rules(plans, "sql", options).partition(f"FROM `{_TABLE}`\n")
    query = _escaped(before) + "FROM {rows}\n" + _escaped(after)
    return frame.sparkSession.sql(query, rows=frame.select(columns)).toDF(*names)


def _escaped(sql: str) -> str:
    return sql.replace("{", "{{").replace("}", "}}")


def _typed(schema: Schema, declared: Input) -> Any:
    """The input's column. Spark would cast one of another type, where the engine refuses it."""
    name = schema.find(declared.name)
    kind = schema.kind(name)
    if kind is Kind.ANY:
        return functions.lit(None).cast(_STORED[declared.kind])
    if declared.kind not in (kind, Kind.ANY):
        wanted = "text" if declared.kind is Kind.TEXT else f"a {declared.kind}"
        raise schema.error(name, f"is not {wanted}, which the rules expect")
    return column(name)
