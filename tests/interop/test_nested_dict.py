from datetime import date

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r

FISH = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}


def random_table(seed):
    random = np.random.default_rng(seed)
    columns = {
        "word": random.choice(["a AND b", 'say "x"', "<=30", "é", "IN"], 80),
        "flag": random.random(80) < 0.5,
        "size": random.normal(size=80).round(1),
        "day": [date(2024, 1, int(day)) for day in random.integers(1, 20, 80)],
        "y": random.choice(["p", "q", "r"], 80),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("options", [{"algorithm": "id3", "bins": 3}, {"algorithm": "c45"}, {"algorithm": "cart"}])
def test_learned_trees_round_trip(seed, options):
    frame = random_table(seed)
    tree = t2r.grow(frame, prune="none", **options)
    again = t2r.from_dict(tree.to_dict(), target="y")
    assert again.to_dict() == tree.to_dict()
    for level in ("none", "exact"):
        assert again.to_rules(level).predict(frame).equals(tree.to_rules().predict(frame))


def test_id3_keeps_its_branch_for_gaps():
    frame = random_table(0)[["word", "flag", "y"]].astype(object)
    frame.loc[::7, "word"] = None
    tree = t2r.grow(frame, algorithm="id3")
    again = t2r.from_dict(tree.to_dict(), target="y")
    assert again.to_dict() == tree.to_dict()
    assert again.to_rules().predict(frame).equals(tree.to_rules().predict(frame))


def test_a_gap_or_an_unknown_value_has_no_decision():
    rules = t2r.from_dict(FISH, target="fish").to_rules()
    answers = [rules.decide({"no surfacing": 1, "flippers": value})["fish"] for value in (0, 1, 2, None)]
    assert answers == ["no", "yes", None, None]


@pytest.mark.parametrize(
    "keys", [["<=30", "31..40", ">40"], ["< 5", "< 10"], ["<= 5", "many"], ["(a OR b)", "IN stock"], ["> 1 OR z > 2"]]
)
def test_categories_that_look_like_tests_stay_categories(keys):
    tree = {"band": {key: at for at, key in enumerate(keys)}}
    rules = t2r.from_dict(tree).to_rules()
    assert [rules.decide({"band": key})["target"] for key in keys] == list(range(len(keys)))


def test_a_test_with_a_hole():
    tree = {"x": {"( <= 3 OR 5 <  <= 7)": "in", "(3 <  <= 5 OR  > 7)": "out"}}
    assert t2r.from_dict(tree).to_dict() == tree
    assert t2r.from_dict(tree).to_rules().predict(pd.DataFrame({"x": [3, 4, 7, 8]})).tolist() == ["in", "out"] * 2


def test_a_lone_label_and_a_very_deep_tree():
    assert t2r.from_dict("yes").to_rules().decide({}) == {"target": "yes"}
    tree = 0
    for depth in range(1500):
        tree = {"x": {f"> {depth}": depth + 1, f"<= {depth}": tree}}
    assert t2r.from_dict(tree).n_leaves == 1501


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({}, "at the root: a test is a dict with one key"),
        ({"a": {"x": {"b": {1: 1}, "c": {1: 1}}}}, "at a 'x': a test is a dict with one key"),
        ({"a": "yes"}, "'a' must be a name that maps to a dict"),
        ({"a": {"x": None}}, "None is not text"),
        ({"a": {"x": [1]}}, r"\[1\] is not text"),
        ({"a": {"x": 1, "y": "one"}}, "the labels mix number and text"),
        ({"a": {"x": 1, 2: 2}}, "the keys of 'a' mix number and text"),
        ({"target": {"x": 1}}, "'target' is an input"),
    ],
)
def test_refusals(tree, message):
    with pytest.raises(t2r.Error, match=message):
        t2r.from_dict(tree)


def test_exact_rules_leave_undecided_what_the_dict_has_no_branch_for():
    tree = t2r.from_dict({"a": {"p": {"b": {"u": 1, "v": 0}}, "q": {"b": {"u": 1, "w": 0}}}}, target="y")
    assert tree.to_rules("exact").decide({"a": "p", "b": "w"}) == {"y": None}
    assert tree.to_rules("exact").diff(tree.to_rules("none")).equivalent
