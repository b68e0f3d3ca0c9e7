"""Java, C#, Go and C: compiled with no warning, and run."""

import shutil
import subprocess
from datetime import date
from pathlib import Path

import pytest

import tree2rules as t2r
from tests.support.computing_rules import computing_base, random_records
from tests.support.needs import need
from tests.support.random_rules import AWKWARD_NAMES, AWKWARD_NUMBERS, AWKWARD_TEXTS, rule_base
from tests.targets.engines import COMPILED, all_records, disagreements
from tests.targets.test_sizes import chain, deep, wide
from tree2rules.codegen.targets import TARGETS, load_named
from tree2rules.codegen.typed.languages import LANGUAGES
from tree2rules.printing.literals import name_text, value_text
from tree2rules.verify.options import VerifyOptions

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=COMPILED)
def language(request):
    need(shutil.which(COMPILED[request.param]), COMPILED[request.param])
    return request.param


def assert_agrees(language, rules, records, **options):
    code = rules.compile(language, **options)
    with load_named(TARGETS[language].runner).started(rules.plans, code, VerifyOptions()) as runner:
        assert runner.warnings == ""
        records = [record for record in records if runner.takes(record)]
        assert not disagreements(rules, records, runner.run(records))


def seeds(language):
    return range(20 if language == "c" else 8)


def test_random_rules_with_awkward_names(language):
    for seed in seeds(language):
        rules = rule_base(seed, awkward=True)
        assert_agrees(language, rules, all_records(rules), style=("plan", "rules")[seed % 2])


def test_random_rules_that_compute(language):
    for seed in seeds(language):
        rules = computing_base(seed, n_facts=10)
        assert_agrees(language, rules, random_records(rules, seed, extremes=True), style=("plan", "rules")[seed % 2])


def test_every_awkward_name_text_and_number_survives(language):
    texts = [*AWKWARD_TEXTS, "\\u000a", "\\", "\u2028", "\x85", "\ufeff", "\U0001f600", "\U000e0001", "??/", "\u202e"]
    numbers = [*AWKWARD_NUMBERS, 1.7976931348623157e308, -1e-300, 2.2250738585072014e-308, 5e-324]
    echo = "RULE {0}: IF word = {1} THEN echo = {1} BECAUSE {1}"
    lines = [echo.format(name_text(f"{text}!"), value_text(text)) for text in dict.fromkeys(texts)]
    lines += [f"IF x = {number!r} THEN same = {float(number)!r}" for number in dict.fromkeys(numbers)]
    names = dict.fromkeys(
        [*AWKWARD_NAMES, *sorted(LANGUAGES[language].reserved), "a_1", "a1", "A 1", "in", "f", "Never"]
    )
    lines += [f"IF {name_text(name)} = true THEN first = {value_text(name)}" for name in names]
    lines += [f"IF x > 1 THEN {fact} = 1" for fact in ("y", "`y further`", "`y rule`", "Y", "facts_", "time", "math")]
    rules = t2r.parse("\n".join(lines))
    result = rules.verify(language, style="rules")
    assert result.ok and result.rules_exercised == len(lines), str(result)
    assert_agrees(language, rules, [dict.fromkeys(rules.inputs)], name="com.bank.LoanRules")


@pytest.mark.parametrize("name", ["early_warning", "shipping_tariff"])
def test_the_examples(language, name):
    assert t2r.load(EXAMPLES / f"{name}.rules").verify(language).ok


def test_probabilities_and_an_edit_to_deployed_code(language, cli):
    extension = TARGETS[language].extensions[0]
    assert (
        cli("learn", EXAMPLES / "credit.csv", "--simplify", "none", "-o", "a.rules", "-o", f"Loans{extension}")[0] == 0
    )
    check = ("verify", "a.rules", EXAMPLES / "credit_next_month.csv", "--code", f"Loans{extension}")
    assert cli(*check)[0] == 0
    code = Path(f"Loans{extension}")
    assert "// Name: Loans" in code.read_text()
    code.write_text(code.read_text().replace("0.505", "0.506"))
    assert cli(*check)[0] == 1
    code.write_text(code.read_text() + "}")
    assert "does not compile" in cli(*check)[1]


def test_every_day_of_some_centuries(language):
    rules = t2r.parse("INPUT day: date INPUT n: number LET on = day + n LET w = weekday(day) LET d = day - 2000-02-29")
    days = [1, 59, 60, 3_652_059, *range(693_590, 767_100, 29), *range(730_100, 730_600)]
    assert_agrees(language, rules, [{"day": date.fromordinal(day), "n": day % 800 - 400.5} for day in days])


def test_twenty_thousand_leaves(language):
    assert_agrees(language, *wide())


def test_other_large_rule_bases(language):
    assert_agrees(language, *deep(), style="rules")
    assert_agrees(language, chain(3000), [{"f0": 1}, {"f0": 0}])
    long_rule = f"IF {' AND '.join(f'x{at % 300} != {at}' for at in range(3000))} THEN y = 1\n"
    large_set = f"IF code IN {{{', '.join(f'"c{at}"' for at in range(12_000))}}} THEN z = 1\n"
    long_sum = "".join(f"IF x0 > {-at} THEN total += {at}\n" for at in range(1500))
    passing = {f"x{at}": -1 for at in range(300)} | {"code": "c11999"}
    records = [passing, passing | {"x299": 2999, "code": "c"}, passing | {"x0": None, "code": None}]
    assert_agrees(language, t2r.parse(long_rule + large_set + long_sum), records)


def test_c_never_fuses_a_product_with_a_sum(tmp_path):
    need(shutil.which("cc"), "cc")
    if " fma " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a processor that can fuse")
    (tmp_path / "rules.h").write_text(t2r.parse("LET y = a * a - b").compile("c"))
    main = "volatile double a = 0.1, b = a * a; struct decisions_input in = {a, b}; return decisions_predict(&in) != 0;"
    (tmp_path / "main.c").write_text(f'#include "rules.h"\nint main(void) {{ {main} }}')
    subprocess.run(["cc", "-O3", "-mfma", "-ffp-contract=fast", "main.c", "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path).returncode == 0
    assert b"plain IEEE" in subprocess.run(["cc", "-ffast-math", "main.c"], cwd=tmp_path, capture_output=True).stderr


def test_go_is_laid_out_as_gofmt_would():
    need(shutil.which("gofmt"), "gofmt")
    code = t2r.learn(EXAMPLES / "credit.csv", simplify="none").compile("go")
    assert subprocess.run(["gofmt"], input=code, capture_output=True, text=True).stdout == code


@pytest.mark.parametrize("name", ["my rules", "Input", "com.new.Loans", "1st", "a;b"])
def test_a_name_that_cannot_be_a_class(name):
    with pytest.raises(t2r.Error, match="name must be"):
        t2r.parse("OTHERWISE y = 1").compile("java", name=name)
