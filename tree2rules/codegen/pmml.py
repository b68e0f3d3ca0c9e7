"""The PMML target: a tree for each list of rules and a scorecard for each sum, chained in one model."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from tree2rules.codegen.markup import document, element
from tree2rules.codegen.options import CompileOptions
from tree2rules.errors import Error
from tree2rules.model.digest import digest
from tree2rules.model.plan import Arm, Test, guards, list_plan
from tree2rules.model.rules import Decision, Method, RuleSet
from tree2rules.model.spelling import Comparison, spell
from tree2rules.model.values import Kind, Value
from tree2rules.printing.literals import name_text, plain_text
from tree2rules.printing.result_names import probability_column, require_distinct_keys, rule_column
from tree2rules.transform.plans import Plans

_TYPES = {Kind.NUMBER: "double", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.ANY: "string"}
_INNER = " (in the chain)"
_OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}


def write_pmml(plans: Plans, options: CompileOptions) -> str:
    rules = plans.rules
    require_distinct_keys(rules)
    if (obstacle := next(_obstacles(rules), None)) is not None:
        raise Error(f"PMML holds tests on numbers, text and booleans, with constants and their sums, and {obstacle}")
    fields = [element("DataField", name=declared.name, **_typed(declared.kind)) for declared in rules.needed]
    steps = list(rules.steps.values())
    segments = [
        element("Segment", element("True"), _Model(rules, step).element(), id=number)
        for number, step in enumerate(steps, 1)
    ]
    chain = element("Segmentation", *segments, multipleModelMethod="modelChain", missingPredictionTreatment="continue")
    schema = _schema(declared.name for declared in rules.needed)
    _pass_on([segment[-1] for segment in segments])
    model = element("MiningModel", schema, chain, functionName=_function(steps[-1]))
    header = element("Header", element("Application", name="tree2rules"))
    dictionary = element("DataDictionary", *fields)
    root = element("PMML", header, dictionary, model, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    return document(root, digest(rules))


def _pass_on(models: list[Element]) -> None:
    """Some evaluators give only the last model's results, so that one repeats the others, each under its own name."""
    *earlier, (schema, outputs, *_) = models
    for field in outputs:
        field.set("name", field.attrib["name"].removesuffix(_INNER))
    known = {field.get("name") for field in schema}
    for field in (field for model in earlier for field in model.iter("OutputField")):
        name = field.attrib["name"]
        schema.extend(_schema({name} - known))
        settings = {"feature": "transformedValue", "optype": field.get("optype"), "dataType": field.get("dataType")}
        outputs.append(
            element("OutputField", element("FieldRef", field=name), name=name.removesuffix(_INNER), **settings)
        )


def _obstacles(rules: RuleSet) -> Iterator[str]:
    for fact, step in rules.steps.items():
        if step.method in (Method.LET, Method.LIST) or len(step.constants) < len(step.outcomes):
            yield f"{name_text(fact)} {'is a list' if step.method is Method.LIST else 'is computed'}"
    for fact in (*(declared.name for declared in rules.needed), *rules.steps):
        if rules.kinds[fact] is Kind.DATE:
            yield f"{name_text(fact)} is a date"
    for declared in rules.needed:
        if declared.integer and not declared.may_be_missing:
            yield f"{name_text(declared.name)} must be tested for a fraction"


def _typed(kind: Kind) -> dict[str, str]:
    return {"optype": "continuous" if kind is Kind.NUMBER else "categorical", "dataType": _TYPES[kind]}


def _function(step: Decision) -> str:
    return "regression" if step.kind is Kind.NUMBER and not step.classes else "classification"


def _schema(names: Iterable[str]) -> Element:
    return element("MiningSchema", *(element("MiningField", name=name, invalidValueTreatment="asIs") for name in names))


def _joined(operator: str, predicates: Iterable[Element]) -> Element:
    parts = list(predicates)
    if len(parts) > 1:
        return element("CompoundPredicate", *parts, booleanOperator=operator)
    return parts[0] if parts else element("True" if operator == "and" else "False")


class _Model:
    """A comparison on a missing value is unknown, and no predicate here negates one, so it counts as false."""

    def __init__(self, rules: RuleSet, step: Decision) -> None:
        self._rules, self._step = rules, step
        plan = list_plan(rules, step)
        self._arms = plan.arms if plan.rest is None else plan.all_arms()
        self._guards = guards(rules)

    def element(self) -> Element:
        step = self._step
        # An evaluator may turn a missing boolean into false.
        kind = Kind.TEXT if step.kind is Kind.BOOLEAN else step.kind
        schema = _schema(dict.fromkeys(map(self._field, [*step.tested, *(test.fact for test in self._guards)])))
        outputs = [_output(step.fact, "predictedValue", kind)]
        if step.method is Method.SUM:
            points = element("Characteristics", *self._characteristics())
            settings = {"functionName": "regression", "useReasonCodes": "false", "initialScore": 0}
            return element("Scorecard", schema, element("Output", *outputs), points, **settings)
        outputs.append(_output(rule_column(step.fact), "entityId", Kind.TEXT))
        for label in step.classes:
            outputs.append(_output(probability_column(step.fact, label), "probability", Kind.NUMBER, plain_text(label)))
        root = element("Node", element("True"), *self._nodes())
        settings = {"functionName": _function(step), "noTrueChildStrategy": "returnNullPrediction"}
        return element("TreeModel", schema, element("Output", *outputs), root, **settings)

    def _field(self, fact: str) -> str:
        return fact + _INNER if fact in self._rules.steps else fact

    def _premises(self) -> list[Element]:
        """For each rule, with the tests that the REQUIRED inputs are there."""
        given = [Test(test.fact, ~test.values) for test in self._guards]
        arms: list[list[Arm]] = [[] for _ in self._step.outcomes]
        for arm in self._arms:
            arms[arm.then].append(arm)  # type: ignore[index]
        return [
            _joined("or", (_joined("and", map(self._predicate, (*given, *arm.tests))) for arm in own)) for own in arms
        ]

    def _nodes(self) -> Iterator[Element]:
        for outcome, value, premise in zip(self._step.outcomes, self._step.constants, self._premises(), strict=True):
            shares = dict(outcome.probability or ())
            distribution = [
                element("ScoreDistribution", value=plain_text(label), recordCount=share, probability=share)
                for label in (self._step.classes if shares else ())
                for share in [shares.get(label, 0.0)]
            ]
            yield element("Node", premise, *distribution, id=outcome.name, score=plain_text(value))

    def _characteristics(self) -> Iterator[Element]:
        if self._guards:
            raise Error(f"a scorecard of PMML cannot be withheld, as REQUIRED asks of {name_text(self._step.fact)}")
        for outcome, value, premise in zip(self._step.outcomes, self._step.constants, self._premises(), strict=True):
            fires = element("Attribute", premise, partialScore=plain_text(value))
            otherwise = element("Attribute", element("True"), partialScore=0)
            yield element("Characteristic", fires, otherwise, name=outcome.name)

    def _predicate(self, test: Test) -> Element:
        fact, kind = self._field(test.fact), self._rules.kinds[test.fact]
        # Empty text is a missing value too.
        empty: tuple[Value, ...] = ("",) if kind in (Kind.TEXT, Kind.ANY) else ()
        parts = []
        for comparisons in spell(test.values, kind):
            if not comparisons or comparisons[0].operator == "not in":
                comparisons = [*comparisons, Comparison("not in", empty)]
                predicates = [_simple(fact, "isNotMissing"), *(_comparison(fact, c) for c in comparisons if c.values)]
            else:
                predicates = [_comparison(fact, comparison) for comparison in comparisons]
            parts.append(_joined("and", predicates))
        if test.values.missing:
            parts += [_simple(fact, "isMissing"), *(_simple(fact, "equal", value) for value in empty)]
        return _joined("or", parts)


def _output(name: str, feature: str, kind: Kind, label: str | None = None) -> Element:
    return element("OutputField", name=name + _INNER, feature=feature, value=label, **_typed(kind))


def _simple(fact: str, operator: str, value: Value | None = None) -> Element:
    return element("SimplePredicate", field=fact, operator=operator, value=None if value is None else plain_text(value))


def _comparison(fact: str, comparison: Comparison) -> Element:
    """Evaluators differ in how they unquote an array, so a list is spelt out."""
    operator, values = comparison
    if operator in _OPERATORS:
        return _simple(fact, _OPERATORS[operator], values[0])
    joint, relation = ("or", "equal") if operator == "in" else ("and", "notEqual")
    return _joined(joint, (_simple(fact, relation, value) for value in values))
