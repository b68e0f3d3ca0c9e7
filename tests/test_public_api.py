"""What an editor shows of the public API: typed keywords, and docstrings whose examples run."""

import doctest
import inspect
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import tree2rules as t2r
from tree2rules.api import options
from tree2rules.cli import commands, main
from tree2rules.codegen.options import CompileOptions
from tree2rules.learners.options import GrowOptions, ShapeOptions
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.roles import Roles
from tree2rules.verify.options import VerifyOptions

EXAMPLES = Path(__file__).parent.parent / "examples"
WEATHER = EXAMPLES / "weather.csv"


def public_callables():
    found = {name: getattr(t2r, name) for name in t2r.__all__ if name != "Error"}
    for owner in (t2r.Rules, t2r.DecisionTree):
        for name, member in vars(owner).items():
            if inspect.isfunction(member) and not name.startswith("_") and name != "learned":
                found[f"{owner.__name__}.{name}"] = member
    return found


PUBLIC = public_callables()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_the_docstring_runs(name, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"t2r": t2r}, name, None, None)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("name", [name for name, member in PUBLIC.items() if inspect.isfunction(member)])
def test_each_parameter_is_typed_and_described(name):
    for parameter in inspect.signature(PUBLIC[name]).parameters.values():
        if parameter.name != "self":
            assert f"{parameter.name}:" in PUBLIC[name].__doc__
        if parameter.kind is parameter.VAR_KEYWORD:
            assert "Unpack[" in str(parameter.annotation)


def names_of(*records):
    return {field.name for record in records for field in fields(record)}


def test_the_typed_keywords_are_those_that_are_taken():
    # Only learning has a use for `use`.
    reading = names_of(ReadOptions) - {"use"}
    learning = names_of(GrowOptions, ShapeOptions, Roles, ReadOptions) | {"sample_weight", "validation", "max_bins"}
    learning |= {"start", "max_edits", "lock", "given"}
    assert set(options.ReadKeywords.__annotations__) == reading
    assert set(options.LearnKeywords.__annotations__) == learning
    assert set(options.CompileKeywords.__annotations__) == names_of(CompileOptions)
    assert set(options.VerifyKeywords.__annotations__) == names_of(VerifyOptions) | reading


def test_every_keyword_of_learning_is_a_flag():
    flags = {parameter.name for parameter in commands.commands["learn"].params}
    assert set(options.LearnKeywords.__annotations__) - flags == {"sample_weight", "max_bins"}


def test_python_hears_keywords_and_the_terminal_hears_flags(capsys):
    with pytest.raises(t2r.Error, match=r"^max_depth must be"):
        t2r.learn(WEATHER, max_depth=-1)
    assert main(["learn", str(WEATHER), "--max-depth", "-1"]) == 2
    assert "error: --max-depth must be" in capsys.readouterr().err


def test_iterating_gives_each_rule_under_the_name_that_results_show():
    rules = t2r.learn(WEATHER)
    assert len(list(rules)) == len(rules)
    assert {rule.name for rule in rules} == set(rules.run(WEATHER)["play_rule"])
    again = t2r.parse("\n".join(map(str, rules)))
    assert again.predict(WEATHER).equals(rules.predict(WEATHER))


def test_a_rule_with_two_conclusions_comes_once():
    (rule,) = t2r.parse('IF age < 18 THEN minor = TRUE AND fee = 0 BECAUSE "the law"')
    assert (rule.conclusions, rule.because) == ({"minor": True, "fee": 0}, "the law")


def test_results_that_are_tables_give_frames():
    rules = t2r.learn(WEATHER)
    assert rules.evaluate(WEATHER).to_frame()["rows"].sum() == 14
    assert t2r.cross_validate(WEATHER, cv=2).to_frame().set_index("label")["rows"].to_dict() == {"no": 5, "yes": 9}
    assert "expected" in rules.verify("python").to_frame()
    old, new = (t2r.parse(f"IF age < {age} THEN minor = TRUE") for age in (18, 21))
    assert old.check().to_frame()[["severity", "kind"]].values.tolist() == [["fault", "gap"]]
    assert old.diff(new).to_frame()[["old", "new"]].values.tolist() == [[None, True]]
