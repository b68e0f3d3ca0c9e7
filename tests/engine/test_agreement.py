"""On random chained rule bases, every way of deciding agrees with the reference loop."""

import pickle

import pandas as pd
import pytest

import tree2rules as t2r
from tests.support.computing_rules import computing_base, random_records
from tests.support.random_rules import every_record, rule_base
from tree2rules.engine import batch, reference, walker
from tree2rules.verify.comparison import ResultComparison


@pytest.mark.parametrize("seed", range(150))
def test_engine_batch_and_python_agree_with_the_reference(seed, monkeypatch):
    form = walker._WALK._interpret if seed % 4 < 2 else walker._WALK._compile
    monkeypatch.setattr(walker._WALK, "sized", lambda steps: form)
    rules = rule_base(seed, awkward=seed % 2)
    records = every_record(rules)
    expected = [reference.trace(rules.model, record) for record in records]

    assert [rules.decide(record) for record in records] == [{f: row[f] for f in rules.facts} for row in expected]
    for style in ("plan", "rules"):
        module = {}
        exec(rules.compile("python", style=style), module)
        assert [module["trace"](record) for record in records] == expected
    results = rules.run(pd.DataFrame(records, dtype=object)).astype(object)
    rows = results.where(results.notna(), None).to_dict("records")
    assert rows == [row | {"assumed": bool(row["assumed"])} for row in expected]


@pytest.mark.parametrize("seed", range(150))
def test_text_and_pickle_round_trip(seed):
    rules = rule_base(seed, awkward=True)
    again = t2r.parse(str(rules))
    assert again == rules
    assert str(again) == str(rules)
    assert pickle.loads(pickle.dumps(rules)) == rules


@pytest.mark.parametrize("seed", range(30))
def test_a_few_rows_are_decided_alike_without_lowering(seed, monkeypatch):
    rules = computing_base(seed) if seed % 2 else rule_base(seed)
    records = random_records(rules, seed, 40) if seed % 2 else every_record(rules)[:40]
    lowered = ResultComparison(rules.plans).results(records)
    monkeypatch.setattr(batch, "_QUICK_TO_LOWER", 0)
    assert ResultComparison(rules.plans).results(records) == lowered
