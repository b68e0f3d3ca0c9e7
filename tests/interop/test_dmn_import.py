"""DMN as other tools write it."""

from pathlib import Path
from xml.sax.saxutils import escape

import pytest

import tree2rules as t2r

EXAMPLE = Path(__file__).parents[2] / "examples" / "discount.dmn"
TYPES = {"n": "number", "m": "number", "s": "string", "b": "boolean", "c": "boolean", "day": "date"}


def holding(tag, text):
    return f"<{tag}><text>{escape(text)}</text></{tag}>"


def table(policy, inputs, rows, outputs=("<output/>",)):
    policy, _, aggregation = policy.partition(":")
    columns = "".join(f"<input>{holding('inputExpression', text)}</input>" for text in inputs)
    rules = [
        "".join(holding("inputEntry" if at < len(inputs) else "outputEntry", cell) for at, cell in enumerate(row))
        for row in rows
    ]
    settings = f'hitPolicy="{policy}"' + (f' aggregation="{aggregation}"' if aggregation else "")
    body = columns + "".join(outputs) + "".join(f"<rule>{rule}</rule>" for rule in rules)
    return f"<decisionTable {settings}>{body}</decisionTable>"


@pytest.fixture
def read(tmp_path):
    def read(logic, more="", namespace="https://www.omg.org/spec/DMN/20191111/MODEL/", **options):
        logic = logic if logic.startswith("<") else holding("literalExpression", logic)
        inputs = "".join(f'<inputData name="{n}"><variable typeRef="{t}"/></inputData>' for n, t in TYPES.items())
        model = f'<definitions xmlns="{namespace}">{inputs}<decision name="D">{logic}</decision>{more}</definitions>'
        (tmp_path / "m.dmn").write_text(model)
        return t2r.from_dmn(tmp_path / "m.dmn", **options)

    return read


def results(rules, name, values, fact="D"):
    return [rules.decide({name: value}, absent="missing")[fact] for value in values]


@pytest.mark.parametrize(
    ("cell", "passing"),
    [
        ("-", [None, 1, 2, 3]),
        ("null", [None]),
        ("not(null)", [1, 2, 3]),
        ("not(2)", [None, 1, 3]),
        ("not(2, null)", [1, 3]),
        ("not(< 2)", [2, 3]),
        ("not(< 2, 3)", [2]),
        ("!= 2", [None, 1, 3]),
        ("]1..3[", [2]),
        ("(1..3], null", [None, 2, 3]),
        ("not([1..2))", [2, 3]),
        ("? * 2 > 3 and ? != 3", [2]),
        ("cellInput = 1", [1]),
        ("[1, 3]", [1, 3]),
        ("m", [None]),
        ("not(m)", [1, 2, 3]),
        ("> m", []),
    ],
)
def test_unary_tests_keep_the_meaning_of_null(read, cell, passing):
    given = [None, 1, 2, 3]
    found = results(read(table("FIRST", ["n"], [[cell, "true"]])), "n", given)
    assert [value for value, passes in zip(given, found, strict=True) if passes] == passing


@pytest.mark.parametrize(
    ("feel", "expected"),
    [
        ("n = 1", [False, True, False]),
        ("n > 1 or b", [None, None, True]),
        ("n > 1 and b", [None, False, None]),
        ("not(n between 0 and 1)", [None, False, True]),
        ("if n > 1 then 10 else 20", [20, 20, 10]),
        ("if n = 1 then null else 5", [5, None, 5]),
        ("1 + (if n in (1, 3) then 10 else if n > 0 then -n else null) // note", [None, 11, -1]),
        ("max([n, 1.5]) / (n - 1)", [None, None, 2]),
        ("round half up(n / 8, 2)", [None, 0.13, 0.25]),
        ('(date("2024-03-01") - date("2024-02-01")).days * n', [None, 29, 58]),
        ('if n > 1 then "a\\u00e9\\"" else "b"', ["b", "b", 'aé"']),
    ],
)
def test_literal_expressions(read, feel, expected):
    assert results(read(feel), "n", [None, 1, 2]) == expected


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("FIRST", [None, 5, 5, 5]),
        ("PRIORITY", [None, 5, 9, 9]),
        ("COLLECT", [[], [5], [5, 9], [5, 9, 1]]),
        ("RULE ORDER", [[], [5], [5, 9], [5, 9, 1]]),
        ("OUTPUT ORDER", [[], [5], [9, 5], [9, 1, 5]]),
        ("COLLECT:SUM", [None, 5, 14, 15]),
        ("COLLECT:MIN", [None, 5, 5, 1]),
        ("COLLECT:MAX", [None, 5, 9, 9]),
        ("COLLECT:COUNT", [0, 1, 2, 3]),
    ],
)
def test_hit_policies(read, policy, expected):
    output = f"<output>{holding('outputValues', '9, 1, 5')}</output>"
    rules = read(table(policy, ["n"], [["> 0", "5"], ["> 1", "9"], ["> 2", "1"]], [output]))
    assert results(rules, "n", range(4)) == expected


@pytest.mark.parametrize(("policy", "agrees_if_alike"), [("UNIQUE", False), ("ANY", True)])
def test_check_holds_a_table_to_its_policy(read, policy, agrees_if_alike):
    def faults(second):
        rules = read(table(policy, ["n"], [["> 0", "1"], ["< 5, null", second]]))
        return not rules.check().ok

    assert faults("2") and faults("1") != agrees_if_alike


def test_a_null_output_is_not_filled_by_a_later_row_or_the_default(read):
    outputs = ['<output name="a"/>', f'<output name="why">{holding("defaultOutputEntry", "0")}</output>']
    rules = read(table("FIRST", ["n"], [["> 2", "1", ""], ["> 1", "2", "7"]], outputs))
    assert results(rules, "n", [3, 2, 1], "D.why") == [None, 7, 0]
    assert results(rules, "n", [3, 2, 1], "D.a") == [1, 2, None]


def test_knowledge_models_contexts_and_names_with_signs(read):
    entry = f'<contextEntry><variable name="half-way point"/>{holding("literalExpression", "x / 2")}</contextEntry>'
    body = f"<context>{entry}<contextEntry>{holding('literalExpression', 'half-way  point-1')}</contextEntry></context>"
    logic = f'<encapsulatedLogic><formalParameter name="x"/>{body}</encapsulatedLogic>'
    model = f'<businessKnowledgeModel name="Take off">{logic}</businessKnowledgeModel>'
    assert results(read("Take off(n) + Take off(10)", model), "n", [4]) == [5]


def test_camundas_undeclared_inputs_and_output_names(read):
    season = table("FIRST", ["month"], [["[6..8]", '"summer"']], ['<output name="season"/>'])
    needs = '<informationRequirement><requiredDecision href="#a1"/></informationRequirement>'
    logic = needs + table("FIRST", ["season"], [['"summer"', "1"], ["-", "2"]])
    old = "http://www.omg.org/spec/DMN/20151101/dmn.xsd"
    assert results(read(logic, f'<decision id="a1" name="Season">{season}</decision>', old), "month", [7, 1]) == [1, 2]


def test_every_refusal_comes_in_one_run_with_its_cell(read):
    rows = [["> 1 1", "1"], ['"a"', "2 ** n"], ["1", '""']]
    other = f'<decision name="E">{holding("literalExpression", "sqrt(n)")}</decision>'
    with pytest.raises(t2r.Error) as raised:
        read(table("FIRST", ["n"], rows), other)
    assert [line.partition("m.dmn, ")[2].partition(": error")[0] for line in str(raised.value).splitlines()] == [
        "decision 'D', rule 1, input 'n'",
        "decision 'D', rule 2, input 'n'",
        "decision 'D', rule 2, output 1",
        "decision 'D', rule 3, output 1",
        "decision 'E'",
    ]
    assert read("n + 1", other, only="D").facts == ("D",)


@pytest.mark.parametrize(
    ("feel", "cause"),
    [
        ("decimal(n, 2)", "no function like decimal"),
        ('s + "x"', "cannot join text"),
        ("for x in [1] return x", "not FEEL that rules can express"),
        ('time("10:00:00")', "no function like time"),
        ("D + 1", "cycle"),
        ('s > "a"', "decision 'D': error: "),
        ("(" * 3000 + "n" + ")" * 3000, "nest too deeply"),
    ],
    ids=range(7),
)
def test_nothing_is_approximated(read, feel, cause):
    with pytest.raises(t2r.Error, match=cause):
        read(feel)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        ("<a>" * 200, "more than 100 deep"),
        ("<definitions/>", "not a DMN model"),
        ("a,b", "cannot be read as XML"),
    ],
)
def test_a_bad_file_leaves_the_output_whole(cli, content, cause):
    assert cli("import", EXAMPLE, "-o", "a.rules")[0] == 0
    before = Path("a.rules").read_text()
    Path("bad.dmn").write_text(content)
    code, _, error = cli("import", "bad.dmn", "-o", "a.rules")
    assert (code, cause in error, Path("a.rules").read_text()) == (2, True, before)


def test_annotations_are_kept_and_check_finds_a_gap():
    rules = t2r.from_dmn(EXAMPLE)
    assert [rule.because for rule in rules] == [None, "Agreed with sales", None]
    assert "`Order size` = 10" in str(rules.check())
