"""Faults seen in other tools. Each result must hold in the engine, the re-read text, the Python and the SQL."""

import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pandas as pd
import pytest

import tree2rules as t2r

ALGORITHMS = ("id3", "c45", "cart")


@pytest.fixture
def grow(tmp_path):
    def grow(lines, algorithm="cart", **options):
        (tmp_path / "case.csv").write_text(lines.replace(" / ", "\n") + "\n", encoding="utf-8")
        return t2r.grow(tmp_path / "case.csv", **{"algorithm": algorithm, "prune": "none", "min_leaf": 1, **options})

    return grow


def answers(rules, **columns):
    """The final fact for each row, after checking that every way of running the rules gives it."""
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    fact, again, module = rules.model.decision().fact, t2r.parse(str(rules)), {}
    found = [rules.decide(record)[fact] for record in records]
    exec(rules.compile("python"), module)
    assert [again.decide(record)[fact] for record in records] == found
    assert [module["predict"](record) for record in records] == found
    assert rules.predict(pd.DataFrame(records)).tolist() == found
    for dialect, connect in (("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)):
        with closing(connect(":memory:")) as database:
            types = ["TEXT" if any(isinstance(v, str) for v in values) else "DOUBLE" for values in columns.values()]
            declared = ", ".join(map('"{}" {}'.format, columns, types, strict=True))
            database.execute(f"CREATE TABLE data ({declared})")
            database.executemany(
                f"INSERT INTO data VALUES ({','.join('?' * len(columns))})", [[*r.values()] for r in records]
            )
            assert [row[0] for row in database.execute(rules.compile("sql", dialect=dialect)).fetchall()] == found
    return found


def both_levels(tree, **columns):
    found = answers(tree.to_rules("none"), **columns)
    assert answers(tree.to_rules("exact"), **columns) == found
    return found


def threshold(tree):
    return tree.model.nodes[0].branches[0][0].cuts[0]


def test_float_width_does_not_change_the_branch():
    rules = t2r.parse('IF ratio <= 0.3 THEN band = "low" OTHERWISE band = "high"')
    assert answers(rules, ratio=[0.3, 0.30000001, 0.30000000000000004]) == ["low", "high", "high"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "values",
    [
        [0.000011, 0.000012, 0.000013, 0.000014],
        [1.2e308, 1.3e308, 1.6e308, 1.7e308],
        [1.0000000000000002, 1.0000000000000004],
        [-math.inf, -1.5, 2.5, math.inf],
        [-math.inf, 0.5],
        [0.5, math.inf],
    ],
)
def test_a_threshold_lies_in_its_gap(grow, values, algorithm):
    labels = ["a"] * (len(values) // 2) + ["b"] * (len(values) // 2)
    tree = grow(" / ".join(["x,y", *map("{!r},{}".format, values, labels, strict=True)]), algorithm)
    assert values[len(values) // 2 - 1] <= threshold(tree) < values[len(values) // 2]
    assert math.isfinite(threshold(tree))
    assert both_levels(tree, x=values) == labels


def test_a_second_rule_is_not_the_negation_of_the_first():
    rules = t2r.parse('IF age > 40 THEN tier = "senior" IF age <= 40 THEN tier = "junior" OTHERWISE tier = "unknown"')
    assert answers(rules, age=[20, 50, None]) == ["junior", "senior", "unknown"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_split_on_gaps_says_so(grow, algorithm):
    tree = grow("score,y / 1,a / 2,a / 3,a / ,b / ,b", algorithm)
    text = str(tree.to_rules("none"))
    assert "inf" not in text and "nan" not in text
    assert ("score IS MISSING" in text) == (algorithm != "c45")
    assert both_levels(tree, score=[1, 3, None]) == ["a", "a", "a" if algorithm == "c45" else "b"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_unseen_value_is_answered_as_a_gap_is(grow, algorithm):
    tree = grow("fuel,y / gas,a / gas,a / gas,a / coal,b / coal,b", algorithm)
    assert both_levels(tree, fuel=["peat", None, "", "coal"]) == ["a", "a", "a", "b"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_text_na_is_a_value(grow, algorithm):
    tree = grow("zone,y / NA,a / NA,a / EU,b / EU,b / EU,b / ,b", algorithm)
    assert tree.model.inputs[0].values == ("NA", "EU")
    assert both_levels(tree, zone=["NA", "EU"]) == ["a", "b"]


def test_columns_bind_by_name(grow):
    tree = grow("p,q,y / 1,9,a / 2,8,a / 8,2,b / 9,1,b")
    assert both_levels(tree, q=[9], p=[1], extra=[0]) == ["a"]
    with pytest.raises(t2r.Error, match="'p'"):
        tree.to_rules().predict(pd.DataFrame({"r": [1], "s": [9]}))


def test_a_repeated_column_name_is_an_error(grow):
    with pytest.raises(t2r.Error, match="'size'"):
        grow("size,size,y / 1,9,a / 9,1,b")
    with pytest.raises(t2r.Error, match="'size'"):
        t2r.learn(pd.DataFrame([[1, 9, "a"], [9, 1, "b"]], columns=["size", "size", "y"]))


@pytest.mark.parametrize("name", ["paid=yes", "lambda", "order", "THEN", "2nd try", "größe", "back`tick"])
def test_any_name_survives(grow, name):
    tree = grow(f"{name},y / 1,a / 2,a / 8,b / 9,b")
    assert tree.to_rules().inputs == (name,)
    assert both_levels(tree, **{name: [1, 9]}) == ["a", "b"]


def test_quotes_survive(grow):
    tree = grow('pipe,y / "3"" bore",won\'t fit / back\\slash,"say ""ok"""')
    assert both_levels(tree, pipe=['3" bore', "back\\slash"]) == ["won't fit", 'say "ok"']


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True), (0.5, 1.0)])
def test_labels_keep_their_type(grow, no, yes):
    tree = grow(f"kind,y / u,{no} / u,{no} / u,{yes} / v,{yes} / v,{yes}", "c45")
    assert [(type(label), label) for label in both_levels(tree, kind=["u", "v"])] == [(type(no), no), (type(yes), yes)]
    assert [type(label) for label in tree.to_rules().predict(pd.DataFrame({"kind": ["u"]})).tolist()] == [type(no)]


@pytest.mark.parametrize("level", ["none", "exact", "compact"])
def test_one_leaf_is_one_otherwise(grow, level):
    rules = grow("x,y / 1,ok / 2,ok / 3,ok").to_rules(level)
    assert len(rules) == 1 and 'OTHERWISE y = "ok"' in str(rules)
    assert answers(rules, x=[1, 2]) == ["ok", "ok"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("empty", ["", ","])
def test_zero_gain_everywhere(grow, algorithm, empty):
    rows = ["shut,off,calm", "shut,on,alarm", "open,off,alarm", "open,on,calm"]
    tree = grow(" / ".join([f"site,{empty and 'blank,'}door,lamp,y", *(f"n,{empty}{row}" for row in rows)]), algorithm)
    found = both_levels(tree, door=["shut", "shut", "open", "open"], lamp=["off", "on", "off", "on"])
    assert (tree.n_leaves, found) == (
        (1, ["calm"] * 4) if algorithm == "c45" else (4, ["calm", "alarm", "alarm", "calm"])
    )
    assert {declared.name for declared in tree.model.inputs} <= {"door", "lamp"}


def test_ties_break_the_same_in_every_process(tmp_path):
    (tmp_path / "ties.csv").write_text("u,v,y\nk,k,a\nk,k,a\nm,m,b\nm,m,c\n")
    code = """if True:
        import tree2rules as t2r
        for algorithm in ("id3", "c45", "cart"):
            rules = t2r.learn("ties.csv", algorithm=algorithm, prune="none", min_leaf=1)
            print(rules, *map(rules.compile, ("python", "sql", "javascript", "clips")))"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


def test_bounds_on_one_side_merge(grow):
    tree = grow("x,y / 1,a / 2,a / 3,b / 4,b / 5,c / 6,c / 7,c / 8,c")
    assert tree.to_dict() == {"x": {"<= 4": {"x": {"<= 2": "a", "> 2": "b"}}, "> 4": "c"}}
    assert 'IF x <= 2\n  THEN y = "a"' in str(tree.to_rules("none"))


def test_a_split_with_one_class_on_both_sides_vanishes(grow):
    tree = grow("x,y / 1,a / 1,a / 1,a / 2,a / 2,a / 2,b")
    assert tree.n_leaves == 2
    assert (len(tree.to_rules()), answers(tree.to_rules(), x=[2])) == (1, ["a"])


def test_tied_alphas_are_one_step(grow):
    lines = "side,kind,y / L,p,a / L,p,a / L,p,a / L,q,b / R,p,c / R,p,c / R,p,c / R,q,d"
    path = grow(lines).pruning_path()
    assert (path.leaves.tolist(), path.alpha.tolist()) == ([4, 2, 1], pytest.approx([0, 0.1875, 0.3125]))
    assert grow(lines, prune="ccp", alpha=0.1875).to_dict() == {"side": {"L": "a", "R": "c"}}


def test_depth_needs_no_recursion():
    x = list(range(1, 1201))
    labels = ["ab"[number % 2] for number in x]
    tree = t2r.grow(pd.DataFrame({"x": x, "y": labels}), algorithm="cart", prune="none")
    assert (tree.n_leaves, len(str(tree).split("\n")), list(tree.to_dict())) == (1200, 2399, ["x"])
    assert both_levels(tree, x=x) == labels


def in_engine_and_python(rules, record):
    module = {}
    exec(rules.compile("python"), module)
    assert rules.decide(record) == rules.decide(record) == module["decide"](record)
    return module["predict"](record)


def test_a_rule_of_3000_conditions():
    rules = t2r.parse(f"IF {' AND '.join(f'x{i} > 0' for i in range(3000))} THEN y = 1 OTHERWISE y = 0")
    record = {f"x{i}": 1 for i in range(3000)}
    assert [in_engine_and_python(rules, record | {"x2999": last}) for last in (1, 0)] == [1, 0]


def test_a_chain_of_3000_facts():
    rules = t2r.parse("\n".join(f"IF f{i - 1} = 1 THEN f{i} = 1 OTHERWISE f{i} = 0" for i in range(3000, 0, -1)))
    assert [in_engine_and_python(rules, {"f0": start}) for start in (1, 0)] == [1, 0]
    assert rules.predict(pd.DataFrame({"f0": [1, 0]})).tolist() == [1, 0]


def test_a_comparison_on_a_gap_is_false_and_an_absent_key_is_an_error():
    rules = t2r.parse('IF stock < 5 THEN action = "reorder" OTHERWISE action = "wait"')
    assert answers(rules, stock=[None, math.nan, 0]) == ["wait", "wait", "reorder"]
    with pytest.raises(t2r.Error, match="'stock'"):
        rules.decide({})


def test_only_the_first_match_fires():
    lines = ['IF total > 100 THEN offer = "voucher"', 'IF total > 400 THEN offer = "gift"']
    assert answers(t2r.parse("\n".join(lines)), total=[500]) == ["voucher"]
    assert answers(t2r.parse("\n".join(reversed(lines))), total=[500]) == ["gift"]


def test_a_cycle_is_refused_on_reading():
    with pytest.raises(t2r.Error, match="review depends on risk depends on review"):
        t2r.parse('IF risk = "high" THEN review = "yes" IF review = "yes" THEN risk = "high"')
    with pytest.raises(t2r.Error, match="risk depends on risk"):
        t2r.parse('IF risk = "high" THEN risk = "low"')
