"""The report, in headless Chromium."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest

import tree2rules as t2r
from tests.support.random_rules import every_record, rule_base
from tree2rules.printing.literals import plain_text

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("seed", range(8))
def test_the_form_agrees_with_the_engine(show, seed):
    rules = rule_base(seed, awkward=seed % 2)
    page, declarations = show(rules.report()), rules.model.needed
    # A one-line field cannot hold a line break, and a menu offers only the values of its set.
    records = [
        record
        for record in every_record(rules)
        if all(
            v is None or (v in i.values if i.values else not {*"\r\n"} & {*str(v)})
            for i in declarations
            for v in [record[i.name]]
        )
    ]
    for record in random.Random(seed).choices(records, k=8):
        for number, declared in enumerate(declarations, 1):
            value, field = record[declared.name], page.locator(f"#input-{number}")
            if declared.values or declared.kind == "boolean":
                field.select_option(index=[None, *(declared.values or (True, False))].index(value))
            else:
                field.fill("" if value is None else plain_text(value))
        shown = [output.get_attribute("title") for output in page.locator("#verdict output").all()]
        decided = [value for value in rules.decide(record).values() if value is not None]
        assert len(shown) == len(decided) == page.locator("tr.fired").count()
        for text, value in zip(shown, decided, strict=True):
            assert float(text) == value if type(value) in (int, float) else text == plain_text(value)


def test_names_and_values_show_as_text(show):
    attack = "</script><img src=x onerror=alert(1)>"
    table = pd.DataFrame({"<script>": [attack, "<!--"] * 4, "y": ["<b>", attack] * 4})
    page = show(t2r.learn(table, simplify="none").report(table))
    assert page.locator("#case label").all_text_contents() == ["<script>"]
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    page.select_option("#input-1", label="<!--")
    assert page.locator("#verdict output").text_content() == attack
    page = show(t2r.parse(f'IF note CONTAINS "{attack}" THEN y = 1').report())
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_it_holds_no_rows_and_works_by_keyboard_on_a_phone_and_on_paper(show):
    later = pd.read_csv(EXAMPLES / "credit_next_month.csv")
    later.loc[0, ["housing", "income"]] = "a private remark", 123_456_789
    html = t2r.learn(EXAMPLES / "credit.csv", algorithm="c45", simplify="none").report(later)
    assert "private remark" not in html and "123456789" not in html
    page = show(html)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.focus("#search")
    page.keyboard.type("housing")
    visible = page.locator("#rule-table tbody tr:visible")
    assert 0 < visible.count() < 11 and all("housing" in text for text in visible.all_text_contents())
    for key in ["Tab"] * 6 + ["Enter"] * 2:
        page.keyboard.press(key)
    seen = [int(cell.get_attribute("data-key")) for cell in page.locator("td[data-label=Seen]").all()]
    assert seen == sorted(seen, reverse=True)
    assert page.pdf().startswith(b"%PDF")
    assert visible.count() == 11


def test_two_thousand_rules_and_a_regression(show):
    table = pd.DataFrame({"x": range(2000), "y": [number * 1.5 for number in range(2000)]})
    page = show(t2r.learn(table, prune="none").report(table))
    assert page.locator("#rule-table tbody tr").count() == 2000
    page.fill("#input-1", "1234")
    assert page.locator("#verdict output").text_content() == "1851"
    page.fill("#search", "1851")
    assert page.locator("#shown").text_content() == f"{page.locator('#rule-table tbody tr:visible').count()} of 2000"


CREDIT = t2r.learn(EXAMPLES / "credit.csv")
LATER = pd.read_csv(EXAMPLES / "credit_next_month.csv")


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().split())


def test_figures_name_their_fact_file_and_rows_and_say_if_they_are_from_training(show, cli):
    CREDIT.save("credit.rules")
    both = (EXAMPLES / "loan_policy.rules", "credit.rules")
    page = show(cli("report", *both, EXAMPLES / "credit_next_month.csv", "--fact", "risk")[1])
    assert text(page, "h1") == "Rules for action"
    assert re.search(r"Accuracy of risk .* on 600 rows of credit_next_month\.csv", text(page, "#summary"))
    assert all("risk, on 600 rows of credit_next_month.csv" in c for c in page.locator("figcaption").all_inner_texts())
    for command in (("report", *both, "--fact", "risk"), ("learn",)):
        assert cli(*command, EXAMPLES / "credit.csv", "-o", "a.html")[0] == 0
        assert "Training accuracy of risk" in text(show(Path("a.html").read_text()), "#summary")


@pytest.mark.parametrize(
    ("edit", "caution"),
    [
        ({"housing": LATER.housing.mask(LATER.index < 237, "boat")}, "housing holds an unknown value in 237 of 600"),
        ({"risk": LATER.risk.map({"high": "low", "low": "high"})}, "no better than always guessing"),
        ({"risk": LATER.risk.mask(LATER.index < 5)}, "5 of 600 rows were left out"),
        ({"debt_ratio": LATER.debt_ratio * 2}, "Drift since training"),
    ],
    ids=range(4),
)
def test_the_summary_is_green_only_if_all_is_well(show, edit, caution):
    assert show(CREDIT.report(LATER)).locator(".status.good").count() == 1
    page = show(CREDIT.report(LATER.assign(**edit)))
    assert caution in text(page, ".status.bad") and "boat" not in page.content()


def test_required_inputs(show):
    rules = t2r.parse("INPUT age: number FROM 0 MISSING {999} REQUIRED IF age < 18 THEN y = 1 OTHERWISE y = 2")
    page = show(rules.report(pd.DataFrame({"age": [5, None, 30], "y": [1, 1, 2]})))
    assert "1 of 3 rows got no decision" in text(page, "#summary")
    assert "as long as it has age, which is REQUIRED" in text(page, "#findings")
    assert "required" in text(page, "#case") and "REQUIRED" in text(page, "#declarations")
    for typed, cause in (("", "missing"), ("999", "missing"), ("-1", "not as declared")):
        page.fill("#input-1", typed)
        assert text(page, "#verdict") == f"Nothing is decided age is {cause}, and it is required."


def test_the_form_after_back_and_with_an_impossible_date(show, tmp_path):
    page = show(t2r.parse("IF day > 2024-01-01 THEN y = 1 OTHERWISE y = 2").report())
    page.fill("#input-1", "2024-02-30")
    assert "takes a day of the calendar" in text(page, "#verdict")
    page.fill("#input-1", "2024-02-29")
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_timeout(100)
    assert text(page, "#verdict output") == ("1" if page.input_value("#input-1") else "2")


def test_facts_named_as_results_are(show):
    page = show(t2r.parse("IF x > 1 THEN y = 1 AND y_rule = 2 AND assumed = 3 IF y_rule = 2 THEN y_rule_ = 4").report())
    page.fill("#input-1", "5")
    assert page.locator("#verdict h3").all_inner_texts() == ["y = 1", "y_rule = 2", "assumed = 3", "y_rule_ = 4"]


def test_several_files_a_dead_rule_and_a_link_through_a_search(show, cli):
    Path("z.rules").write_text('IF age > 5 THEN y = "a"\nRULE late: IF age > 9 THEN y = "b"')
    Path("a.rules").write_text('INPUT mortgage: number DEFAULT 7\nIF mortgage > 1 THEN y = "b"\nOTHERWISE y = "ab"')
    page = show(cli("report", "z.rules", "a.rules")[1])
    assert "z.rules, then a.rules" in text(page, "#rules > .lead")
    assert text(page, "tr.dead th") == "late never fires z.rules, line 2"
    assert re.search("a.rules mortgage .* DEFAULT 7", text(page, "#declarations"))
    page.fill("#search", "mortgage")
    assert "z.rules, line 2" in text(page, "#findings")
    page.click("#findings a:text('rule late')")
    assert page.locator("tr.dead:target").is_visible()
    shown = page.locator("#rule-table tbody tr:visible")
    for term, n_rows in (("age", 2), ("mortg", 1), ("ab", 1)):
        page.fill("#search", term)
        assert shown.count() == n_rows
    page.fill("#search", "")
    page.select_option("#gives", label="y = b")
    assert shown.count() == 2
    page.select_option("#uses", label="age")
    assert shown.count() == 1


def test_amounts_reasons_and_the_diagram_read_plainly(show):
    page = show(t2r.parse("IF debt / pay > 0.505 THEN y = 1234.5678901234567 OTHERWISE y = 0.25").report())
    page.fill("#input-1", "6")
    page.fill("#input-2", "10")
    assert text(page, "#verdict") == "y = ≈1234.57 by rule 1 debt / pay > 0.505 (debt / pay is 0.6)"
    assert page.locator("td.then").all_inner_texts() == ["≈1234.57", "0.25"]
    page = show(t2r.learn(EXAMPLES / "credit.csv", simplify="none").report())
    assert re.search(r"\d \(leads to \d+ outcomes\)", text(page, "#diagram"))


def test_rules_with_no_figure_sort_last(show):
    rules = t2r.parse('IF x > 9 THEN y = "a" IF x > 1 THEN y = "a" OTHERWISE y = "b"')
    page = show(rules.report(pd.DataFrame({"x": [0, 2, 2], "y": ["b", "a", "b"]})))
    for order in (["2", "otherwise", "1"], ["otherwise", "2", "1"]):
        page.click("button:text('Accuracy here')")
        assert page.locator("#rule-table tbody th").all_inner_texts() == order


SCORE = """
    LET load = debt / pay
    IF load > 0.5 THEN bad_points += 7 AND why += "load"
    IF late > 0 THEN bad_points += 4 AND why += "late"
    IF bad_points >= 7 THEN bad_risk = 0.6 OTHERWISE bad_risk = 0.1
    IF bad_risk >= 0.5 THEN bad = "yes" OTHERWISE bad = "no"
    ASSERT bad_points <= 11
    ASSERT bad = "no"
"""


def test_points_lists_claims_and_charts(show):
    table = pd.DataFrame({"debt": [6, 1] * 20, "pay": 10, "late": 0, "bad": ["yes", "no", "no", "no"] * 10})
    page = show(t2r.parse(SCORE).report(table.assign(side=[*"ab"] * 20), fact="bad", by="side"))
    for number, value in enumerate(("6", "10", "1"), 1):
        page.fill(f"#input-{number}", value)
    assert page.locator(".sum td:not(:first-child)").all_text_contents() == ["+7", "7", "+4", "11"]
    assert "why = [load, late]" in text(page, "#verdict") and text(page, "#computed") == "load debt / pay"
    assert page.locator("#claims b").all_inner_texts() == ["proven", "refuted"]
    assert "Refuted: 1 of 2 claims" in text(page, ".status.bad")
    assert page.locator("#gains polyline").get_attribute("points").split() == ["0.0,200.0", "150.0,0.0", "300.0,0.0"]
    assert page.locator("#calibration circle").count() == 2
    assert "60.00% 20 50.0% 50.00%" in text(page, "#bands") and "a 20 50.0% 100.0%" in text(page, "#groups")
    page = show(t2r.parse(f'META monotone = "late=up" {SCORE}').report(monotone={"debt": "down"}, fact="bad_points"))
    assert "proven a higher late never lowers bad_risk" in text(page, "#claims")
    assert "refuted it does not hold that a higher debt never raises bad_points" in text(page, "#claims")


def test_what_has_changed_since_older_rules(show, cli):
    Path("old.rules").write_text('RULE r: IF x > 5 THEN y = "a" IF x < 0 THEN y = "c" OTHERWISE y = "b"')
    Path("new.rules").write_text('RULE r: IF x > 3 THEN y = "a" IF x < 0 THEN y = "c" OTHERWISE y = "b"')
    Path("rows.csv").write_text("x\n4.4321\n4\n9\n1\n")
    page = show(cli("report", "new.rules", "rows.csv", "--since", "old.rules")[1])
    changes = text(page, "#changes")
    assert 'was RULE r: IF x > 5 THEN y = "a" now RULE r: IF x > 3' in changes and "x < 0" not in changes
    assert "b a 2" in changes and 'If 3 < x <= 5: y "b" → "a" (2 rows)' in changes
    assert f"from the rules {t2r.load('old.rules').digest} to the rules {t2r.load('new.rules').digest}" in changes
    assert text(page, "tr:has(.changed) th") == "r changed" and "4.4321" not in page.content()


def test_results_show_as_tables_in_a_notebook(show):
    rules, table = (
        t2r.parse('IF x > 1 THEN y = "<b>" OTHERWISE y = "n"'),
        pd.DataFrame({"x": [2, 0], "y": ["<b>", "n"]}),
    )
    for result, cell in ((rules.evaluate(table), "<b>"), (rules.diff(t2r.parse('OTHERWISE y = "n"'), table), "x > 1")):
        page = show(result._repr_html_())
        assert cell in page.locator("td").all_inner_texts() and not page.locator("b").count()
