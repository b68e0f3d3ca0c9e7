"""A rule means what a reader takes it to mean, or it does not load."""

from datetime import date

import pandas as pd
import pytest

import tree2rules as t2r
from tests.support.random_rules import every_record, rule_base, rule_text

COUNTRIES = 'INPUT country: {"US", "CA"} IF country != "US" THEN d = "decline" OTHERWISE d = "approve"'


def decided(rules, **columns):
    """The final fact and the mark for each row, once every target has agreed."""
    table = pd.DataFrame(columns)
    assert rules.verify("python", table).ok and rules.verify("sql", table).ok
    results = t2r.parse(str(rules)).run(table)
    fact = rules.facts[-1]
    assert [rules.decide(row)[fact] for row in table.to_dict("records")] == results[fact].tolist()
    return list(zip(results[fact], results.assumed, strict=True))


def error_of(text):
    with pytest.raises(t2r.Error) as caught:
        t2r.parse(text)
    return str(caught.value)


def test_an_unknown_value_is_compared_as_it_is():
    assert decided(t2r.parse(COUNTRIES), country=["KP", "US", None]) == [
        ("decline", True),
        ("approve", False),
        ("approve", False),
    ]
    grades = t2r.parse("INPUT n: {1, 2, 3} IF n IS MISSING THEN y = 0 IF n > 2 THEN y = 1 OTHERWISE y = 2")
    assert decided(grades, n=[7, 1.5, None]) == [(1, True), (2, True), (0, False)]


def test_default_and_required_still_take_an_unknown_value():
    assert decided(t2r.parse(COUNTRIES.replace("}", '} DEFAULT "US"')), country=["KP"]) == [("approve", True)]
    assert t2r.parse(COUNTRIES.replace("}", "} REQUIRED")).decide({"country": "KP"}) == {"d": None}


def test_explain_and_check_know_of_unknown_values():
    rules = t2r.parse(COUNTRIES)
    assert "compared as it stands" in str(rules.explain({"country": "KP"}))
    assert rules.check('IF country = "KP" THEN d = "decline"').ok
    assert t2r.parse('INPUT c: {"a", "b"} IF (c IN {"a", "b"} OR MISSING) THEN y = 1').check().ok


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"algorithm": "cart"}, {"simplify": "compact"}])
def test_learned_rules_send_an_unknown_category_with_a_missing_one(options):
    table = pd.DataFrame({"c": ["a", "b", "c", "d", None] * 20, "y": ["p", "p", "p", "q", "q"] * 20})
    assert decided(t2r.learn(table, **options), c=["zzz", None]) == [("q", True), ("q", False)]


def test_missing_codes():
    rules = t2r.parse('INPUT x: number MISSING {-999} IF x < 5 THEN y = "low" IF x IS MISSING THEN y = "ask"')
    assert decided(rules, x=[-999, -998]) == [("ask", False), ("low", False)]
    assert rules.check('IF x < 5 THEN y = "low"').findings[-1].kind == "proven"
    days = t2r.parse(
        "INPUT d: date DEFAULT 2020-01-01 MISSING {9999-12-31} IF d > 2024-01-01 THEN y = 1 OTHERWISE y = 0"
    )
    assert decided(days, d=[date(9999, 12, 31), date(2025, 1, 1)]) == [(0, True), (1, False)]
    assert "MISSING code" in error_of("INPUT x: number MISSING {-1} IF x = -1 THEN y = 1")
    assert "cannot be MISSING" in error_of('INPUT x: {"a"} MISSING {"a"} IF x = "a" THEN y = 1')


def test_a_percentage_is_its_fraction():
    rules = t2r.parse("IF rate <= 7% THEN fee = 2.5 % OTHERWISE fee = 0.0")
    assert decided(rules, rate=[0.07, 0.07000000000000002]) == [(0.025, False), (0.0, False)]


def test_read_is_no_reserved_word():
    assert t2r.parse('READ decimal = "," IF read > 1 THEN Read = 1').decide({"read": 2}) == {"Read": 1}
    assert "did you mean decimal?" in error_of('READ decimel = "," IF x > 1 THEN y = 1')
    assert "'.' or ','" in error_of('READ decimal = ";" IF x > 1 THEN y = 1')


@pytest.mark.parametrize(
    "text",
    [
        "IF account = 1234567890123456789 THEN y = 1",
        "IF account NOT IN {1, 9007199254740992} THEN y = 1",
        "IF 1234567890123456789 <= account THEN y = 1",
        "INPUT account: {1234567890123456789.0, 2} IF account = 2 THEN y = 1",
    ],
)
def test_no_two_whole_numbers_match(text):
    assert "make account text" in error_of(text)


@pytest.mark.parametrize("members", ["1,000, 2,500", "2,500", "1,5, 2,5", "10,000,000", "1,250,2,500"])
def test_a_comma_inside_a_number_is_refused(members):
    assert "one number or two" in error_of(f"IF qty IN {{{members}}} THEN y = 1")
    assert "one number or two" in error_of(f"INPUT qty: {{{members}}} IF qty > 0 THEN y = 1")


@pytest.mark.parametrize("members", ["1,2,3", "100,200,300", "1, 500", "-1,1"])
def test_a_tight_list_is_a_list(members):
    assert t2r.parse(f"IF qty IN {{{members}}} THEN y = 1").decide({"qty": int(members.split(",")[-1])}) == {"y": 1}


@pytest.mark.parametrize(
    ("condition", "right", "wrong"),
    [
        ("c = null", "write c IS MISSING", "quotes"),
        ("c != None", "write c IS NOT MISSING", "quotes"),
        ('c != ""', "write c IS NOT MISSING", "c IS MISSING"),
        ("c = 1 // a remark\n", "with #", "backticks"),
        ("c = 1 -- a remark\n", "with #", "backticks"),
        ('c LIKE "a%"', "no patterns", "backticks"),
        ("a = 1 XOR b = 2", "AND and OR", "did you mean"),
        ("a = true AND a != yes", "true or false", "quotes"),
        ("a > 1,5", "1.5", "without commas"),
    ],
)
def test_a_fix_means_what_was_meant(condition, right, wrong):
    message = error_of(f"IF {condition} THEN y = 1")
    assert right in message and wrong not in message


VIP = 'IF vip = true THEN risk = "low" IF age < 18 AND vip = false THEN risk = "high" OTHERWISE risk = "low"'


def stacked(folder, *texts):
    for at, text in enumerate(texts):
        (folder / f"{at}.rules").write_text(text, encoding="utf-8")
    return t2r.load(folder / f"{at}.rules" for at in range(len(texts)))


def test_simplify_keeps_what_a_file_decides_above_another(tmp_path):
    rules = stacked(tmp_path, str(t2r.parse(VIP).simplify()), 'IF debt > 0.5 THEN risk = "high"')
    assert rules.decide({"vip": True, "age": 30, "debt": 0.9}) == {"risk": "low"}
    assert len(t2r.parse(VIP).simplify(alone=True)) == 2
    assert (
        "loaded with another file"
        in next(f for f in t2r.parse(VIP).check(all_notes=True).findings if f.kind == "redundant").message
    )


@pytest.mark.parametrize("seed", range(40))
def test_simplify_keeps_the_meaning_beside_any_file(seed, tmp_path):
    rules = rule_base(seed)
    claims = (
        f"IF extra = true THEN {line.split('THEN')[1]}" for line in rule_text(seed).splitlines() if "THEN" in line
    )
    other = "\n".join(reversed(list(claims)))
    for order in (1, -1):
        before, after = (stacked(tmp_path, *[str(found), other][::order]) for found in (rules, rules.simplify()))
        assert all(before.decide(record) == after.decide(record) for record in every_record(before, after))


def test_simplify_keeps_probabilities():
    bands = (f"IF x < {n} THEN y = {n > 4} PROBABILITY {{true: 0.{n}, false: 0.{10 - n}}}" for n in range(1, 8))
    rules, table = t2r.parse("\n".join(bands)), pd.DataFrame({"x": range(7)})
    assert rules.simplify().predict_proba(table).equals(rules.predict_proba(table))
    assert len(rules.simplify(drop_probabilities=True)) == 2
    assert "another PROBABILITY" in str(rules.check(all_notes=True))


COMMENTED = """# Credit policy

# Asked at the counter
INPUT age: number  # in years
INPUT tag: text

# Section 4.2
IF age < 18  # the law
  # and only then
  AND tag = "#1" THEN ok = false
IF age < 10 AND tag = "#1" THEN ok = false  # never fires
OTHERWISE ok = true
# Reviewed in May
"""


def test_comments_stay_with_what_survives():
    for text in (str(t2r.parse(COMMENTED)), str(t2r.parse(COMMENTED).simplify())):
        assert text.startswith("# Credit policy\nFORMAT 2") and text.endswith("# Reviewed in May\n")
        assert "# Asked at the counter\n# in years\nINPUT age" in text
        assert "# Section 4.2\n# the law\n# and only then\nIF age < 18" in text
        assert str(t2r.parse(text)) == text
    assert "never fires" not in text
