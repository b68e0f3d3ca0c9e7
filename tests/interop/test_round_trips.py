"""Out to DMN, CSV or a workbook, and back in."""

import re
from pathlib import Path

import openpyxl
import pytest

import tree2rules as t2r
from tests.support.computing_rules import computing_base, random_records
from tests.support.random_rules import every_record, rule_base

EXAMPLES = Path(__file__).parents[2] / "examples"
FORMS = ("dmn", "csv", "xlsx")


def there_and_back(rules, form, folder, edit=None):
    path, code = folder / f"rules.{form}", rules.compile(form)
    code = code if edit is None else edit(code)
    path.write_bytes(code if form == "xlsx" else code.encode())
    return t2r.from_dmn(path) if form == "dmn" else t2r.from_table(path)


def without_our_copy(code):
    return re.sub("<extensionElements>.*</extensionElements>", "", code, flags=re.DOTALL)


@pytest.mark.parametrize("form", FORMS)
def test_the_examples_come_back_whole(form, tmp_path):
    learned = [t2r.learn(EXAMPLES / "credit.csv"), t2r.learn(EXAMPLES / "rent.csv", max_depth=3)]
    for rules in (*map(t2r.load, EXAMPLES.glob("*.rules")), *learned):
        back = there_and_back(rules, form, tmp_path)
        assert rules.diff(back).equivalent and back.digest == rules.digest
        assert (back.model.inputs, back.model.assertions) == (rules.model.inputs, rules.model.assertions)
        assert back.to_frame().drop(columns="conditions").equals(rules.to_frame().drop(columns="conditions"))


@pytest.mark.parametrize("form", FORMS)
def test_random_rules_with_awkward_names(form, tmp_path):
    for seed in range(80):
        rules = rule_base(seed, awkward=seed % 4 > 0)
        back = there_and_back(rules, form, tmp_path)
        assert rules.diff(back).equivalent, seed
        assert [rule.because for rule in back] == [rule.because for rule in rules], seed


@pytest.mark.parametrize("form", FORMS)
def test_random_rules_that_compute(form, tmp_path):
    for seed in range(30):
        rules = computing_base(seed)
        back = there_and_back(rules, form, tmp_path)
        assert rules.diff(back).equivalent, seed
        assert all(back.trace(record) == rules.trace(record) for record in random_records(rules, seed, 20)), seed


def test_the_tables_of_dmn_alone_decide_alike(tmp_path):
    for seed in range(80):
        rules = rule_base(seed)
        if any(all(rules.decide(record)[fact] is None for record in every_record(rules)) for fact in rules.facts):
            continue  # A fact that is always null cannot be imported.
        back = there_and_back(rules, "dmn", tmp_path, without_our_copy)
        for record in every_record(rules)[:200]:
            assert back.decide(record).items() >= rules.decide(record).items(), seed


@pytest.mark.parametrize("form", ["dmn", "csv"])
def test_an_edit_counts(form, tmp_path):
    rules = t2r.parse('IF age > 21 THEN ok = "yes" OTHERWISE ok = "no"')
    back = there_and_back(rules, form, tmp_path, lambda code: re.sub(r"(<text>&gt;|,>) 21", r"\1 30", code))
    assert [back.decide({"age": age})["ok"] for age in (25, 31)] == ["no", "yes"]


def test_evidence_stays_with_its_conclusion(tmp_path):
    rules = t2r.parse('IF x > 1 THEN a = 1 IF x > 0 THEN b = "u" AND a = 2 SEEN {"u": 3, "v": 1}')
    assert there_and_back(rules, "csv", tmp_path).model.rules == rules.model.rules


def test_a_workbook_holds_only_text_and_an_edited_one_is_not_replaced(cli):
    Path("a.rules").write_text('IF x IN {-1, 5} OR x > 9 THEN y = "=1+1" OTHERWISE y = "@a"')
    for _ in range(2):
        assert cli("compile", "a.rules", "-o", "a.xlsx")[0] == 0
    book = openpyxl.load_workbook("a.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {"s"}
    book["Rules"]["C2"] = "other"
    book.save("a.xlsx")
    assert "edited by a person" in cli("compile", "a.rules", "-o", "a.xlsx")[2]
    assert 'THEN y = "other"' in cli("import", "a.xlsx")[1]
