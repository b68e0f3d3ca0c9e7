"""The DMN compatibility kit: each model gives the kit's results, or is refused by name."""

from contextlib import ExitStack

import pytest

import tree2rules as t2r
from tests.interop.test_round_trips import FORMS, there_and_back
from tests.support import kit
from tests.targets.engines import Engine

pytestmark = kit.needs_kit
REFUSED = {
    "0001-input-data-string": "'Greeting Message': error: rules cannot join text",
    "0003-input-data-string-allowed-values": "'Employment Status Statement': error: rules cannot join text",
    "0004-lending": "'RequiredMonthlyInstallment', in 'InstallmentCalculation', entry 'MonthlyRepayment': .* no power",
    "0008-LX-arithmetic": "'payment': error: rules have no power",
    "0009-invocation-arithmetic": "'MonthlyPayment', in 'PMT': error: rules have no power",
    "0036-dt-variable-input": "'Compare Time', input 'Another Time': error: Another Time is a time",
    "0105-feel-math": "'Decision17': error: rules have no power",
}
PARTS = {
    "0004-lending": ["BureauCallType", "Post-bureauRiskCategory", "Adjudication"],
    "0036-dt-variable-input": ["Compare Boolean", "Compare String", "Compare Number", "Compare Date"],
    "0105-feel-math": [f"Decision{number}" for number in range(1, 16)],
}
READ = [model for model in kit.MODELS if model.stem not in REFUSED or model.stem in PARTS]


def stem(model):
    return model.stem


@pytest.mark.parametrize("model", READ, ids=stem)
def test_the_expected_results_in_the_engine_python_and_sql(model):
    rules = t2r.from_dmn(model, only=PARTS.get(model.stem, ()))
    cases = list(kit.cases(model))
    records = [{name: record.get(name) for name in rules.inputs} for record, _ in cases]
    with ExitStack() as stack:
        columns = [Engine(name, None, stack).results(rules, records) for name in ("python", "sqlite")]
    n_compared = 0
    for at, (record, (_, expected)) in enumerate(zip(records, cases, strict=True)):
        for fact in expected.keys() & rules.facts if model.stem in PARTS else expected:
            found = [rules.decide(record)[fact], *(column[fact][at] for column in columns)]
            assert found == [pytest.approx(expected[fact], abs=1e-8)] * 3, (fact, record)
            n_compared += 1
    assert n_compared


@pytest.mark.parametrize("model", [model for model in kit.MODELS if model.stem in REFUSED], ids=stem)
def test_the_rest_is_refused_by_name(model):
    with pytest.raises(t2r.Error, match=f"{model.name}, decision {REFUSED[model.stem]}"):
        t2r.from_dmn(model)


@pytest.mark.parametrize("model", READ, ids=stem)
def test_out_and_back_in(model, tmp_path):
    rules = t2r.from_dmn(model, only=PARTS.get(model.stem, ()))
    for form in FORMS:
        assert rules.diff(there_and_back(rules, form, tmp_path)).equivalent, form


def test_check_finds_the_hole_in_the_lending_model():
    rules = t2r.from_dmn(kit.FOLDER / "tck" / "0004-lending" / "0004-lending.dmn", only="Pre-bureauRiskCategory")
    assert "Pre-bureauRiskCategory" in str(rules.check())
