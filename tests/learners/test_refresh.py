"""`learn --from`: few edits, the right ones, and nothing else touched."""

import difflib
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r
from tests.support import drift
from tests.support.rare_class import loans

POLICY = """\
# Signed off in March.
INPUT income: number
INPUT debt: number FROM 0 TO 1
INPUT late: integer DEFAULT 0
INPUT age: number
INPUT owner: boolean

# --- Affordability ---

# The main one.
RULE stretched: IF debt > 75% AND income < 40000 THEN bad = "yes"  # see the memo
RULE arrears: IF late >= 3 THEN bad = "yes" BECAUSE "Policy 2"  # three strikes
RULE elderly: IF age > 70 AND NOT owner THEN bad = "yes"
OTHERWISE bad = "no"
"""


def changed_lines(old, new):
    return [line for line in difflib.ndiff(str(old).splitlines(), str(new).splitlines()) if line[0] in "+-"]


def refreshed(change, text=POLICY, **options):
    return t2r.learn(drift.noisy_list(5000, 1, change), start=t2r.parse(text), **options)


def kinds(rules):
    return [edit.kind for edit in rules.edits]


def test_without_drift_a_written_file_stays_as_it_is():
    assert str(refreshed(None)) == POLICY


def test_a_moved_threshold_changes_one_number_in_its_own_notation():
    new = refreshed("threshold moved")
    was, now = changed_lines(POLICY, new)
    limit = now.split()[6]
    assert limit.endswith("%") and 59 < float(limit[:-1]) < 61
    assert now[2:] == was[2:].replace("75%", limit)
    (edit,) = new.edits
    table = drift.noisy_list(5000, 1, "threshold moved")
    before, after = t2r.parse(POLICY).predict(table), new.predict(table)
    assert edit.rows == (before != after).sum()
    assert edit.gain == pytest.approx((after == table.bad).mean() - (before == table.bad).mean())


def test_a_dropped_rule_takes_just_its_own_line():
    assert changed_lines(POLICY, refreshed("rule dropped")) == [
        '- RULE arrears: IF late >= 3 THEN bad = "yes" BECAUSE "Policy 2"  # three strikes'
    ]


def test_a_new_segment_gets_a_rule_and_declares_its_column():
    new = refreshed("rule added")
    declaration, rule = changed_lines(POLICY, new)
    assert declaration.startswith("+ INPUT region: {")
    assert rule.startswith("+ RULE r1: IF ") and 'region = "W"' in rule and "age <= 31" in rule
    assert "the rules now need region" in new.notes


@pytest.mark.parametrize("change", [None, *drift.CHANGES])
@pytest.mark.parametrize(
    ("table_for", "form"),
    [
        (lambda seed, change: drift.noisy_list(5000, seed, change), {}),
        (lambda seed, change: drift.noisy_list(5000, seed, change), {"max_rules": 4}),
        (lambda seed, change: drift.rare_class(20_000, seed, change), {"risk": "points"}),
        (lambda seed, change: drift.rare_class(20_000, seed, change, adds=False), {"risk": "bands"}),
    ],
    ids=["exact", "compact", "points", "bands"],
)
def test_learned_rules_get_just_the_planted_edit(table_for, form, change):
    old = t2r.learn(table_for(0, None), **form)
    table = table_for(1, change)
    new = t2r.learn(table, start=old)
    assert kinds(new) == ([change] if change else [])
    assert t2r.parse(str(new)) == new == pickle.loads(pickle.dumps(new))
    assert sum(sum(rule.seen.values()) for rule in new if rule.seen) == len(table)
    findings = new.check()
    assert findings.ok and "stale" not in [finding.kind for finding in findings.findings]


def test_a_short_list_does_not_grow_unless_something_has_changed():
    old = t2r.learn(drift.noisy_list(5000, 0), max_rules=2)
    assert t2r.learn(drift.noisy_list(5000, 1), start=old).edits == ()


def test_a_threshold_that_a_tree_repeats_moves_in_one_edit():
    def table(limit, seed):
        x, z = np.random.default_rng(seed).integers(0, 100, (2, 3000))
        return pd.DataFrame({"x": x, "z": z, "y": np.where(x > limit, np.where(z > 50, "a", "b"), "c")})

    new = t2r.learn(table(45, 1), start=t2r.learn(table(30, 0), simplify="none"))
    (edit,) = new.edits
    assert len(edit.rules) == 3 and (new.predict(table(45, 2)) == table(45, 2).y).all()
    assert all(max(rule.probability, key=rule.probability.get) == rule.conclusions["y"] for rule in new)


def test_the_cap_on_edits():
    table = drift.noisy_list(5000, 1)
    wrong = POLICY.replace("75%", "50%").replace("age > 70", "age > 55")
    assert len(t2r.learn(table, start=t2r.parse(wrong)).edits) == 2
    capped = t2r.learn(table, start=t2r.parse(wrong), max_edits=1)
    assert len(capped.edits) == 1 and "another edit would pay" in capped.notes[0]
    assert str(t2r.learn(table, start=t2r.parse(wrong), max_edits=0)) == wrong


def test_no_edits_recounts_risks_and_flags_the_same_rows():
    old = t2r.learn(loans(8000, 0)[0], risk="points", max_conditions=6, min_recall=0.5)
    table = loans(8000, 1, shift=-3.4)[0]
    new = t2r.learn(table, start=old, max_edits=0)
    assert new.predict_proba(table)["yes"].mean() == pytest.approx((table.bad == "yes").mean(), rel=0.03)
    assert old.diff(new, fact="bad").equivalent and old.diff(new, fact="bad_points").equivalent


def test_a_cut_off_that_misses_its_goal_is_moved():
    old = t2r.learn(loans(8000, 0)[0], risk="points", max_conditions=6, max_flagged=0.1)
    table = loans(16_000, 1)[0].query("late > 0 or noise > 1")
    new = t2r.learn(table, start=old)
    assert kinds(new)[-1] == "cut-off moved"
    assert (new.predict(table) == "yes").mean() <= 0.1 < (old.predict(table) == "yes").mean()
    assert "misses" in t2r.learn(table, start=old, lock="flagged").notes[-1]


@pytest.mark.parametrize(("change", "rule"), [("threshold moved", "stretched"), ("rule dropped", "arrears")])
def test_a_locked_rule_is_neither_changed_nor_overridden(change, rule):
    new, table = refreshed(change, lock=rule), drift.noisy_list(5000, 1, change)
    assert not [line for line in changed_lines(POLICY, new) if rule in line]
    was_its_own = t2r.parse(POLICY).run(table).bad_rule == rule
    assert (new.predict(table)[was_its_own] == "yes").all()


def test_a_locked_rule_of_points_is_not_worked_around():
    old = t2r.learn(drift.rare_class(20_000, 0), risk="points")
    new = t2r.learn(drift.rare_class(20_000, 1, "rule dropped"), start=old, lock="late")
    assert not any("late" in str(edit) for edit in new.edits)


def test_an_edit_that_would_break_an_assertion_is_not_made():
    new = refreshed("rule dropped", POLICY + 'ASSERT IF late = 3 THEN bad = "yes"\n')
    assert new.check().ok and "but break ASSERT IF late = 3" in new.notes[0]


def test_monotonicity_outlasts_a_refresh():
    old = t2r.learn(drift.rare_class(20_000, 0), risk="points", monotone={"age": "up"})
    assert t2r.learn(drift.rare_class(20_000, 1, "rule added"), start=old).check(monotone={"age": "up"}).ok


def test_unique_rules_stay_unique():
    text = 'OUTPUT y: text UNIQUE\nIF x <= 3 THEN y = "a"\nIF x > 3 THEN y = "b"\n'
    table = pd.DataFrame({"x": np.arange(2000) % 10}).assign(y=lambda t: np.where(t.x <= 6, "a", "b"))
    new = t2r.learn(table, start=t2r.parse(text))
    assert str(new) == text.replace("3", "6")


def test_a_new_category_is_declared_and_other_rules_keep_their_meaning():
    text = 'INPUT use: {"car", "home"} DEFAULT "car"\nINPUT x: number\n'
    text += 'IF use = "car" AND x > 0.8 THEN bad = true\nOTHERWISE bad = false\n'
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"use": rng.choice(["car", "home", "coins", "boat"], 3000), "x": rng.random(3000)})
    table["bad"] = (table.use == "coins") | (table.use != "home") & (table.x > 0.8)
    new = t2r.learn(table, start=t2r.parse(text))
    assert len(new.edits) == 1 and (new.predict(table) == table.bad).all()
    assert new.model.inputs[0].values == ("car", "home", "coins")


def test_written_points_with_a_ratio_and_reasons():
    text = """\
LET burden = debt * 40000 / income
IF burden > 1 THEN score += 20 AND why += "debt"
IF late + 0 > 0 THEN score += 10 AND why += "late"
IF age < 30 THEN score += 10 AND why += "young"
IF score >= 20 THEN refer = true
OTHERWISE refer = false
"""
    table = drift.noisy_list(4000, 0).drop(columns="bad")
    for old, new in (("> 1 THEN", "> 0.7 THEN"), ("age < 30", "age < 45"), ("+ 0 > 0", "+ 0 > 1")):
        truth = t2r.parse(text.replace(old, new)).predict(table, "refer")
        found = t2r.learn(table.assign(refer=truth), start=t2r.parse(text))
        assert kinds(found) == ["threshold moved"] and found.predict(table, "refer").equals(truth)


def test_a_rule_with_several_conclusions_brings_them_all():
    text = POLICY.replace('"yes"', '"yes" AND fee = 5').replace('"no"', '"no" AND fee = 0')
    new = refreshed("rule added", text, target="bad")
    assert changed_lines(text, new)[-1].endswith('THEN bad = "yes" AND fee = 5')


def test_an_amount_that_has_changed():
    def table(premium, seed):
        rng = np.random.default_rng(seed)
        size = rng.integers(20, 120, 2000)
        return pd.DataFrame({"size": size, "rent": np.where(size > 70, premium, 500) + rng.normal(0, 30, 2000)})

    new = t2r.learn(table(1000, 1), start=t2r.learn(table(800, 0), max_depth=1))
    assert kinds(new) == ["conclusion changed"]
    assert new.decide({"size": 90})["rent"] == pytest.approx(1000, abs=5)


@pytest.mark.parametrize("kept_out", [{"ignore": "region"}, {"features": ["income", "debt", "late", "age", "owner"]}])
def test_a_column_that_was_kept_out_stays_out(kept_out):
    old = t2r.learn(drift.noisy_list(5000, 0), **kept_out)
    table = drift.noisy_list(5000, 1, "rule added")
    assert "region" not in t2r.learn(table, start=old).inputs
    assert "region" in t2r.learn(table, start=old, use="region").inputs


def test_class_weights_are_remembered():
    old = t2r.learn(loans(8000, 0)[0], class_weight="balanced", max_rules=4)
    assert t2r.learn(loans(8000, 1)[0], start=old).edits == ()


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_survives_any_edits(seed):
    rng = np.random.default_rng(seed)
    text = POLICY.replace("75%", str(rng.choice(["75%", "0.3", ".9"]))).replace(
        "age > 70", rng.choice(["age > 70", "20 < age < 50"])
    )
    for word in (" AND ", " THEN ", ": IF"):
        text = text.replace(word, rng.choice([word, f"{word[0]} # aside\n   {word[1:]}", word.lower()]))
    new = refreshed(rng.choice(drift.CHANGES), text)
    assert new.evaluate(drift.noisy_list(5000, 1)).overall.accuracy > 0.8
    assert "# Signed off in March." in str(new) and "# --- Affordability ---" in str(new)
    assert t2r.parse(str(new)) == new


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lock": "stretch"}, "no rule 'stretch'; did you mean 'stretched'"),
        ({"max_edits": -1}, "max_edits must be"),
        ({"risk": "points"}, "keeps the form of the old rules"),
        ({"target": "region"}, "the answers are .* but the rules"),
        ({"target": "outcome"}, "no column 'outcome'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(t2r.Error, match=message):
        refreshed(None, **options)


def test_a_cap_needs_old_rules():
    with pytest.raises(t2r.Error, match="needs start="):
        t2r.learn(drift.noisy_list(50, 0), max_edits=1)


def test_a_file_of_the_first_format():
    text = 'FORMAT 1\nINPUT region: {"N", "E"}\nIF (region != "N" OR MISSING) THEN bad = "no"\nOTHERWISE bad = "yes"\n'
    new = refreshed(None, text, max_edits=0)
    assert str(new).startswith("FORMAT 2") and t2r.parse(str(new)).diff(t2r.parse(text)).equivalent


def test_the_command(cli):
    drift.noisy_list(5000, 1, "threshold moved").to_csv("new.csv", index=False)
    old = Path("old.rules")
    old.write_bytes(POLICY.replace("\n", "\r\n").encode())
    code, _, notes = cli("learn", "new.csv", "--from", old, "-o", "new.rules", "-o", "new.html", "-o", "new.sql")
    assert code == 0 and "1. threshold moved: stretched; moves " in notes and "learned afresh" in notes
    assert len(set(Path("new.rules").read_bytes().split(b"\n")) - set(old.read_bytes().split(b"\n"))) == 1
    assert cli("learn", "new.csv", "--from", old, "-o", old)[0] == 2
    assert cli("learn", "new.csv", "--from", old, "-o", old, "--force")[0] == 0
    assert old.read_bytes() == Path("new.rules").read_bytes()


def test_only_rules_that_no_person_edited_stay_replaceable(cli):
    for seed in (0, 1):
        drift.noisy_list(2000, seed).to_csv(f"{seed}.csv", index=False)
    assert cli("learn", "0.csv", "-o", "a.rules")[0] == 0
    for _ in range(2):
        assert cli("learn", "1.csv", "--from", "a.rules", "-o", "a.rules")[0] == 0
    Path("a.rules").write_text(Path("a.rules").read_text().replace("RULE r1", "RULE mine"))
    assert cli("learn", "1.csv", "--from", "a.rules", "-o", "b.rules")[0] == 0
    assert cli("learn", "0.csv", "-o", "b.rules")[0] == 2


def test_nothing_is_written_if_an_assertion_fails(cli):
    drift.noisy_list(500, 1).to_csv("new.csv", index=False)
    Path("old.rules").write_text(POLICY + 'ASSERT IF age < 21 THEN bad = "yes"\n')
    code, _, error = cli("learn", "new.csv", "--from", "old.rules", "-o", "new.rules")
    assert code == 2 and "old.rules:15: " in error and "the old rules fail it too" in error
    assert not Path("new.rules").exists()
