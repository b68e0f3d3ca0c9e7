"""`learn --given`: learning beside a policy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r

POLICY = """\
INPUT debt: number
INPUT income: number MISSING {-999}
INPUT age: number
LET ratio = debt / income
LET unused = debt * age
RULE minor: IF age < 21 THEN bad = "yes"
IF bad = "yes" THEN action = "decline"
OTHERWISE action = "approve"
"""


def applicants(n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    income = rng.lognormal(10.5, 0.6, n_rows).round()
    table = pd.DataFrame({"debt": (income * rng.random(n_rows)).round(), "income": income})
    table["age"], table["late"] = rng.integers(18, 70, n_rows), rng.poisson(1, n_rows)
    table.loc[::40, "income"] = -999
    is_bad = (table.debt / table.income > 0.6) | (table.age < 21) | (table.income == -999)
    return table.assign(bad=np.where(is_bad, "yes", "no"))


def together(tmp_path, policy, rules):
    (tmp_path / "policy.rules").write_text(policy)
    rules.save(tmp_path / "learned.rules")
    return t2r.load(tmp_path / "policy.rules", tmp_path / "learned.rules")


@pytest.mark.parametrize("form", [{}, {"simplify": "compact"}, {"simplify": "none"}, {"risk": "points"}])
def test_rules_on_a_ratio_run_alone_and_beside_the_policy(form, tmp_path):
    table, later = applicants(), applicants(seed=1)
    rules = t2r.learn(table, given=t2r.parse(POLICY), **form)
    assert "LET ratio = debt / income" in str(rules) and set(rules.inputs) <= {"debt", "income", "age", "late"}
    assert t2r.parse(str(rules)) == rules
    assert sum(sum(rule.seen.values()) for rule in rules if rule.seen) == (table.age >= 21).sum()
    assert (rules.predict(later) == later.bad)[later.age >= 21].mean() > 0.98
    both = together(tmp_path, POLICY, rules)
    assert (both.predict(later, "bad") == later.bad).mean() > 0.98 and both.facts.count("ratio") == 1


def test_a_sum_is_carried_under_its_own_name_and_never_added_twice(tmp_path):
    policy = (
        'IF late > 1 THEN score += 2 AND why += "late"\nIF age < 30 THEN score += 1\nIF debt > 20000 THEN score += 1\n'
    )
    table = applicants().drop(columns="bad")
    score = t2r.parse(policy).predict(table, "score")
    table["refer"] = score >= 2
    rules = t2r.learn(table, given=t2r.parse(policy))
    assert rules.facts == ("given_score", "refer") and rules.predict(table).equals(table.refer)
    assert together(tmp_path, policy, rules).predict(table, "score").equals(score)


def test_what_follows_from_the_target_is_not_learned_from():
    table = applicants()
    table.insert(0, "action", np.where(table.bad == "yes", "decline", "approve"))
    assert "action" not in str(t2r.learn(table, given=t2r.parse(POLICY))).split("INPUT", 1)[1]


def test_a_computed_column_takes_a_role():
    table, policy = applicants(), t2r.parse(POLICY)
    assert "LET ratio" not in str(t2r.learn(table, given=policy, ignore="ratio"))
    assert t2r.learn(table, given=policy, features="ratio").n_conditions == 1
    assert t2r.cross_validate(table, given=policy, cv=3).score > 0.99


def test_a_ratio_cannot_undo_monotonicity():
    rules = t2r.learn(applicants(), given=t2r.parse(POLICY), risk="points", monotone={"debt": "down"})
    assert rules.check(monotone={"debt": "down"}).ok


def test_a_policy_that_decides_everything():
    with pytest.raises(t2r.Error, match=r":9: .* nothing is left to learn; remove this line"):
        t2r.learn(applicants(), given=t2r.parse(POLICY + 'OTHERWISE bad = "no"'))


def test_the_command_and_a_refresh_beside_the_same_policy(cli):
    Path("policy.rules").write_text(POLICY)
    applicants().rename(columns=str.title).to_csv("old.csv", index=False, sep=";")
    applicants(seed=1).to_csv("new.csv", index=False)
    for _ in range(2):
        code, shown, notes = cli(
            "learn", "old.csv", "--given", "policy.rules", "-o", "a.rules", "-o", "a.html", "--test", "new.csv"
        )
        assert code == 0, notes
        assert "that the policy decides" in notes and "error rate 0.0%" in shown
    code, _, notes = cli("learn", "new.csv", "--from", "a.rules", "--given", "policy.rules")
    assert code == 0 and "no edit pays" in notes
    assert cli("learn", "old.csv", "--given", "policy.rules", "-o", "policy.rules", "--force")[0] == 2
