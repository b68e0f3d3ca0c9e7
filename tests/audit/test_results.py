import csv
import io
import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tree2rules as t2r

GRADES = """
    RULE top: IF x > 7 THEN y = "a" SEEN {"a": 95, "b": 5}
    RULE mid: IF x > 3 AND c = "p" THEN y = "b" SEEN {"b": 60, "c": 40}
    RULE off: IF x > 5 AND c = "never" THEN y = "c" SEEN {"c": 300}
    OTHERWISE y = "c" SEEN {"c": 500}"""


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.uniform(0, 10, 500), "c": rng.choice(["p", "q"], 500), "y": rng.choice(list("abc"), 500)}
    )


def test_class_figures_match_scikit_learn(table):
    rules = t2r.parse(GRADES)
    overall, predicted = rules.evaluate(table).overall, rules.predict(table)
    precision, recall, _, rows = metrics.precision_recall_fscore_support(table.y, predicted, average=None)
    assert [(c.precision, c.recall, c.rows) for c in overall.classes] == list(zip(precision, recall, rows, strict=True))
    assert [list(row[:-1]) for row in overall.confusion] == metrics.confusion_matrix(table.y, predicted).tolist()
    assert overall.baseline_error_rate == pytest.approx(1 - table.y.value_counts(normalize=True).max())


def test_regression_figures_match_scikit_learn(table):
    table["y"] = table.x * 2.5
    rules = t2r.learn(table, max_depth=2)
    evaluation, predicted = rules.evaluate(table), rules.predict(table)
    expected = [
        f(table.y, predicted) for f in (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    ]
    assert [evaluation.overall.rmse, evaluation.overall.mae, evaluation.overall.r2] == pytest.approx(expected)
    assert not any(score.drift or score.bias for score in evaluation.rules)
    assert all("bias" in score.drift for score in rules.evaluate(table.assign(y=table.y + 3)).rules)


def test_each_rule_gets_its_rows_interval_and_drift(table):
    evaluation = t2r.parse(GRADES).evaluate(table, by="c")
    top = evaluation.rules[0]
    assert (top.rows, top.accuracy) == ((table.x > 7).sum(), (table.y[table.x > 7] == "a").mean())
    assert top.interval[0] < top.accuracy < top.interval[1] < top.seen_accuracy
    assert top.drift == ("share", "accuracy")
    assert evaluation.never_fired == ["off"]
    assert evaluation.groups["q"].overall == t2r.parse(GRADES).evaluate(table[table.c == "q"]).overall


def test_unknown_values_are_named_and_undecided_rows_are_wrong():
    rules = t2r.parse('INPUT c: {"p", "q"} INPUT x: number DEFAULT 1 IF c = "p" AND x > 0 THEN y = 1')
    evaluation = rules.evaluate(pd.DataFrame({"c": ["p", "z", "z", "p"], "x": [None, 1, 1, 1], "y": [1, 1, 0, None]}))
    assert (evaluation.unknown, evaluation.filled) == ({"c": {"z": 2}}, {"x": 1})
    assert (evaluation.overall.rows, evaluation.overall.confusion) == (3, ((0, 0, 1), (0, 1, 1)))
    assert 'unknown values of c: "z" (2)' in str(evaluation)


def test_diff_finds_a_threshold_moved_by_one_float():
    moved = math.nextafter(0.3, 1)
    (change,) = (
        t2r.parse("IF x <= 0.3 THEN y = 1 OTHERWISE y = 2")
        .diff(t2r.parse(f"IF x <= {moved} THEN y = 1 OTHERWISE y = 2"))
        .changes
    )
    assert (change.conditions, change.old, change.new, change.witness) == (f"x = {moved}", 2, 1, {"x": moved})


def test_diff_counts_defaults_and_category_sets_and_puts_the_largest_first():
    body = ' IF x > 5 AND c = "a" THEN y = 1 OTHERWISE y = 0'
    old = t2r.parse('INPUT x: number DEFAULT 1 INPUT c: {"a", "b"}' + body)
    new = t2r.parse('INPUT x: number DEFAULT 9 INPUT c: {"a" ALSO "A", "b"}' + body)
    difference = old.diff(new, pd.DataFrame({"x": [None, 7, 8, 7], "c": ["a", "A", "A", "a"]}))
    assert [(change.conditions, change.rows) for change in difference.changes] == [
        ('(x > 5 OR MISSING) AND c = "A"', 2),
        ('x IS MISSING AND c IN {"A", "a"}', 1),
    ]


def test_diff_names_a_change_of_type_or_of_facts():
    old = t2r.parse("IF x > 1 THEN y = 1")
    assert old.diff(t2r.parse('IF x = "a" THEN y = 1')).structure == ("x was number and is now text",)
    assert old.diff(t2r.parse("IF x > 1 THEN y = 1 AND z = 1")).structure == ("only the new rules conclude z",)
    assert not old.diff(t2r.parse("IF x IS NOT MISSING THEN y = 1"), pd.DataFrame({"x": [0, 2]})).equivalent


def test_a_hard_case_is_undecided_and_never_clean():
    rng = random.Random(0)
    tests = (
        " AND ".join(f"x{at} = {rng.choice(['true', 'false'])}" for at in rng.sample(range(150), 3)) for _ in range(900)
    )
    text = "".join(f"INPUT x{at}: boolean DEFAULT true\n" for at in range(150))
    hard = t2r.parse(text + "\n".join(f"IF {test} THEN y = 1" for test in tests))
    findings = hard.check("IF x0 = true THEN y = 1", budget=0.02)
    assert not findings.ok
    assert [finding.kind for finding in findings.findings if finding.severity != "note"][-1] == "undecided"
    assert hard.diff(t2r.parse("OTHERWISE y = 1"), budget=0.02).verdict == "undecided"


def test_unused_inputs_are_notes():
    findings = t2r.parse("INPUT a: number\nINPUT b: text\nIF a > 1 THEN y = 1 OTHERWISE y = 2").check()
    assert (findings.ok, [(f.kind, f.line, f.fact) for f in findings.findings]) == (True, [("unused", 2, "b")])


def test_tables_and_views_keep_text_as_text():
    rules = t2r.parse('RULE `=1+1`: IF `@a|<b>` = "x" THEN y = "=cmd()" BECAUSE "-2\\n3" OTHERWISE y = "ok"')
    assert [row[:-1] for row in csv.reader(io.StringIO(rules.to_table("csv")))][:2] == [
        ["rule", "`@a|<b>`", "THEN y", "because"],
        ["`=1+1`", "x", '"=cmd()"', '"-2\\n3"'],
    ]
    assert rules.to_table("markdown").splitlines()[0] == "| rule | \\`@a\\|\\<b>\\` | THEN y | because |"
    assert rules.to_frame().value.tolist() == ["=cmd()", "ok"]
    assert "&lt;b&gt;" in rules._repr_html_()
    tree = t2r.from_dict({'<i>"': {"a\\": 1, "b": 2}}, target="y")
    assert "&lt;i&gt;" in tree._repr_html_()
    assert 'n0 [label="<i>\\""];\n  n0 -> n1 [label="a\\\\"];' in tree.to_dot()
    assert 'n0["#60;i#62;#34;"]' in tree.to_mermaid()


def test_a_claim_covers_other_spellings_and_refuses_a_misspelt_name():
    rules = t2r.parse('INPUT home: {"own", "rent" ALSO "Rent"} IF home = "rent" THEN y = 1 OTHERWISE y = 0')
    assert rules.check('IF home != "rent" THEN y = 0').ok
    assert not rules.check("IF age < 18 THEN y = 0").ok
    with pytest.raises(t2r.Error, match="did you mean 'home'"):
        rules.check('IF homee = "own" THEN y = 0')
    with pytest.raises(t2r.Error, match="cannot be fixed"):
        rules.explain({"home": "own"}, fixed=["dwelling"])
