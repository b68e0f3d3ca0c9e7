"""Rules behind a web handler: nested and sparse records, dates as text, and errors that can be returned."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import tree2rules as t2r
from tests.support.needs import need

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = t2r.parse("""
    INPUT customer.address.country: text
    INPUT customer.age: number
    INPUT joined: date
    RULE abroad: IF customer.address.country != "US" THEN why += "abroad" BECAUSE "Policy 1"
    RULE young: IF customer.age < 21 THEN why += "young"
    RULE recent: IF joined >= 2024-03-01 THEN why += "new, \\"untried\\"" BECAUSE "Policy 3"
    IF count(why) > 0 THEN action = "refer" BECAUSE "Any reason will do"
    OTHERWISE action = "approve"
""")
NESTED = {"customer": {"address": {"country": "CA"}, "age": 19}, "joined": "2024-03-01T09:30:00+01:00"}
FLAT = {"customer.address.country": "CA", "customer.age": 19, "joined": "2024-03-01"}
EXPECTED = {"why": ["abroad", "young", 'new, "untried"'], "action": "refer"}
APPROVED = {"why": [], "action": "approve"}
BAD = {"customer": {"age": "19"}, "joined": "2024-02-30"}


def in_engine(record, **options):
    results = [RULES.decide(record, **options) for _ in range(3)]
    assert results[0] == results[-1]
    return results[0]


def in_python(record, **options):
    module = {}
    exec(RULES.compile("python"), module)
    assert module["DIGEST"] == RULES.digest
    return module["decide"](record, **options)


class ScriptError(Exception):
    def __init__(self, fields):
        self.fields = fields


def in_javascript(record, **options):
    need(shutil.which("node"), "Node")
    call = f"""if (DIGEST !== "{RULES.digest}") throw 1;
        try {{ console.log(JSON.stringify(decide({json.dumps(record)}, {json.dumps(options)}))); }}
        catch (error) {{ console.log(JSON.stringify({{fields: error.fields}})); }}"""
    done = subprocess.run(
        ["node", "--input-type=module"],
        input=RULES.compile("javascript") + call,
        capture_output=True,
        text=True,
        check=True,
    )
    result = json.loads(done.stdout)
    if "fields" in result:
        raise ScriptError(result["fields"])
    return result


EVERYWHERE = pytest.mark.parametrize("decide", [in_engine, in_python, in_javascript])


@EVERYWHERE
def test_a_record_may_be_nested_and_give_dates_as_text(decide):
    assert decide(NESTED) == decide(FLAT) == decide(FLAT | {"customer": {"age": 50}}) == EXPECTED
    assert decide({"customer": None, "joined": ""}) == APPROVED


@EVERYWHERE
def test_one_error_lists_every_bad_field(decide):
    with pytest.raises(Exception) as caught:
        decide(BAD)
    fields = caught.value.fields
    assert list(fields) == list(RULES.inputs)
    assert "has no" in fields["customer.address.country"] and "must be a number" in fields["customer.age"]


@EVERYWHERE
def test_absent_keys_may_count_as_missing_but_wrong_types_never_do(decide):
    assert decide({}, absent="missing") == decide({"customer": {"address": 5}}, absent="missing") == APPROVED
    with pytest.raises(Exception) as caught:
        decide(BAD, absent="missing")
    assert list(caught.value.fields) == ["customer.age", "joined"]


def test_the_error_can_be_returned_or_sent_to_another_process():
    with pytest.raises(t2r.RecordError) as caught:
        RULES.trace(BAD)
    assert json.loads(json.dumps(caught.value.to_dict()))["fields"] == pickle.loads(pickle.dumps(caught.value)).fields
    with pytest.raises(t2r.Error, match="absent must be one of"):
        RULES.decide({}, absent="ignore")


def test_generated_python_still_raises_key_and_type_errors():
    with pytest.raises(KeyError):
        in_python({})
    with pytest.raises(TypeError):
        in_python(FLAT | {"joined": 5})


def test_trace_is_that_of_the_generated_code():
    module = {}
    exec(RULES.compile("python"), module)
    assert [RULES.trace(NESTED) for _ in range(3)] == [module["trace"](NESTED)] * 3
    assert RULES.trace(NESTED)["why_rule"] == ["abroad", "young", "recent"]


def test_tables_may_be_nested_too(tmp_path):
    records = [NESTED | {"joined": "2024-03-01"}, {"customer": None, "joined": None}]
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    for table in (path, pd.DataFrame(records), pa.Table.from_pylist(records)):
        assert RULES.predict(table, "why").tolist() == [EXPECTED["why"], []]
    with pytest.raises(t2r.Error, match=r"no column 'customer\.address\.country'"):
        RULES.predict(pd.DataFrame([{"customer": {"age": 1}, "joined": None}]))


def test_run_writes_lists_as_json_and_the_reasons_on_request(cli):
    RULES.save("policy.rules")
    pd.DataFrame([FLAT, FLAT | {"customer.address.country": "US", "customer.age": 40, "joined": "2020-01-01"}]).to_csv(
        "rows.csv", index=False
    )
    for _ in range(2):
        assert cli("run", "policy.rules", "rows.csv", "--because", "-o", "out.csv")[0] == 0
    first, second = pd.read_csv("out.csv", keep_default_na=False).to_dict("records")
    assert (json.loads(first["why"]), json.loads(first["why_because"])) == (EXPECTED["why"], ["Policy 1", "Policy 3"])
    assert (first["action_because"], second["action_because"], second["why"]) == ("Any reason will do", "", "[]")
    frame = RULES.run("rows.csv", because=True)
    assert frame.why_because.tolist() == [["Policy 1", "Policy 3"], []]


def test_run_writes_computed_numbers_that_read_back_the_same(cli):
    Path("r.rules").write_text("LET third = a / 3 IF a > 0 THEN n += 2")
    Path("rows.csv").write_text("a\n1\n-0\n3e22\nNA\n")
    for _ in range(2):
        assert cli("run", "r.rules", "rows.csv", "-o", "out.csv")[0] == 0
    rows = [line.split(",")[:2] for line in Path("out.csv").read_text().splitlines()]
    assert rows == [["third", "n"], [repr(1 / 3), "2"], ["0", "0"], ["1e+22", "2"], ["", "0"]]


def test_a_template_is_refused_rules_that_it_cannot_print():
    template = EXAMPLES / "outline.j2"
    assert "decide" in t2r.parse("INPUT a: number FROM 0 DEFAULT 1 IF NOT (a > 1) THEN x = 1").compile(
        template=template
    )
    for text in (
        "LET x = a + 1",
        "IF a > 1 THEN x += 1",
        "IF a * 2 > 1 THEN x = 1",
        "INPUT a: integer IF a > 1 THEN x = 1",
    ):
        with pytest.raises(t2r.Error, match="a template can print only tests and constants"):
            t2r.parse(text).compile(template=template)


def test_a_learned_file_with_an_assertion_added_is_not_replaced(cli):
    assert cli("learn", EXAMPLES / "weather.csv", "-o", "w.rules")[0] == 0
    Path("w.rules").write_text(str(t2r.parse(Path("w.rules").read_text() + "ASSERT play IS NOT MISSING")))
    code, _, error = cli("learn", EXAMPLES / "weather.csv", "-o", "w.rules")
    assert code == 2 and "edited by a person" in error


def test_json_lines_may_mix_flat_keys_and_paths(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"c": {"age": 3}}\n{"c.age": 5}\n{"c": {}}\n')
    rules = t2r.parse("INPUT c.age: number LET twice = 2 * c.age")
    assert rules.predict(tmp_path / "rows.jsonl").fillna(-1).tolist() == [6, 10, -1]


def test_a_table_of_many_blocks_is_decided_as_its_parts_are():
    rules = t2r.parse(
        'INPUT a: integer REQUIRED LET half = a / 2 IF half > 9 THEN size = "big" IF half < 2 THEN size = "small"'
    )
    table = pd.DataFrame({"a": [at % 41 / 2 for at in range(150_001)]})
    whole = rules.run(table)
    for fact in ("half", "size"):
        assert rules.predict(table, fact=fact).equals(whole[fact])
