"""Rules on a Spark frame give what the engine gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tree2rules as t2r
from tests.support.random_rules import every_record, rule_base

RULES = """
INPUT `a.b`: number DEFAULT 1
INPUT word: {"{x}", "${y}" ALSO "it's"}
IF `a.b` > 2 AND word = "${y}" THEN risk = "{high}" PROBABILITY {"{high}": 0.75, "low": 0.25}
OTHERWISE risk = "low" PROBABILITY {"low": 1.0}
"""


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("seed", range(8))
def test_random_rule_bases(spark, seed):
    rules = rule_base(seed)
    rows = pa.Table.from_pylist([{"at": at, **record} for at, record in enumerate(every_record(rules))])
    found = rules.run(spark.createDataFrame(rows), keep="at").toArrow().sort_by("at").to_pylist()
    assert found == records(rules.run(rows, keep="at"))


def test_columns_are_added_as_native_expressions(spark):
    rules = t2r.parse(RULES)
    rows = pa.table({"${id}": [1, 2, 3], "a.b": [3.0, float("nan"), 9], "word": ["it's", "{x}", "?"], "risk": [0] * 3})
    frame = spark.createDataFrame(rows).cache()
    scored = rules.run(frame, probabilities=True)
    assert records(scored.toArrow().to_pandas()) == records(rules.run(rows, keep="all", probabilities=True))
    assert "Python" not in scored._jdf.queryExecution().executedPlan().toString()
    assert frame.storageLevel.useMemory
    frame.unpersist()


def test_a_large_rule_set(spark):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(600, 3)), columns=["a", "b", "kept_0"]).mask(random.random((600, 3)) < 0.1)
    rules = t2r.learn(rows.assign(y=random.choice(["p", "q"], 600)), algorithm="cart", prune="none")
    scored = rules.run(spark.createDataFrame(pa.Table.from_pandas(rows)))
    assert len(rules) > 50
    assert scored.toArrow().to_pylist() == records(rules.run(rows, keep="all"))


def test_a_column_of_nulls_has_any_type(spark):
    scored = t2r.parse(RULES).run(spark.sql("SELECT NULL AS `a.b`, NULL AS word"))
    assert pd.Series(scored.first().asDict())[["risk", "assumed"]].tolist() == ["low", True]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("'3' AS `a.b`, '' AS word", {}, "'a.b': the type string is not a number, which the rules expect"),
        ("true AS `a.b`, '' AS word", {}, "the type boolean is not a number"),
        ("3 AS `a.b`, 4 AS word", {}, "the type int is not text"),
        ("3 AS `a.b`, '' AS Word", {}, "no column 'word'; did you mean 'Word'"),
        ("3 AS `a.b`, '' AS word, 1 AS Assumed", {}, "cannot tell the names 'Assumed' and 'assumed' apart"),
        ("3 AS `a.b`, '' AS word", {"separator": ";"}, "separator is an option for reading files"),
    ],
)
def test_refusals(spark, columns, options, message):
    with pytest.raises(t2r.Error, match=message):
        t2r.parse(RULES).run(spark.sql(f"SELECT {columns}"), **options)
