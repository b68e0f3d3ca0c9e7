"""The Python target: one module that imports only the standard library."""

import inspect
import re
from collections.abc import Sequence
from functools import cache

from tree2rules.codegen import python_runtime
from tree2rules.codegen.context import ArmView, Context, DecisionView, FactView, TestView, detail_of
from tree2rules.codegen.layout import SOFT_BREAK, filled, fits, listed
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.quoting import python_literal
from tree2rules.codegen.rendering import render
from tree2rules.codegen.script_formulas import ScriptFormulas
from tree2rules.codegen.scripts import Syntax, conjunction, script_variables
from tree2rules.errors import Error, first_line
from tree2rules.model import arithmetic, reading
from tree2rules.model.digest import digest as digest_of
from tree2rules.model.values import Kind
from tree2rules.printing.result_names import require_distinct_keys
from tree2rules.transform.plans import Detail, Plans

_TYPES = {Kind.TEXT: "str", Kind.BOOLEAN: "bool", Kind.DATE: "date", Kind.NUMBER: "float"}
_COMPUTED_TYPES = {Kind.TEXT: "str", Kind.BOOLEAN: "bool | None", Kind.ANY: "str", Kind.LIST: "list[Any]"}
_LOCAL_NAMES = ("abs", "len", "absent", "item", "total", "fired", "shares", "decide", "assumed", "withheld")
_IMPORTS = {
    "collections.abc": ("Callable", "Mapping"),
    "datetime": ("date",),
    "functools": ("lru_cache",),
    "math": ("copysign", "inf", "isfinite", "isnan", "nan"),
    "numbers": ("Number",),
    "operator": ("ne",),
    "typing": ("Any",),
}
_STRING_OR_COMMENT = re.compile(r'""".*?"""|"(?:[^"\\\n]|\\.)*+"|#[^\n]*', re.DOTALL)
_WORD = re.compile(r"[A-Za-z_]\w*")


def _one_of(subject: str, literals: list[str], negated: bool) -> str:
    operator = "not in" if negated else "in"
    members = f"{{{listed(literals)}}}" if literals else "()"
    return f"{subject} {operator} {members}"


_SYNTAX = Syntax(
    literal=python_literal,
    both=" and ",
    either=f"{SOFT_BREAK}or ",
    negated_comparison="not {}",
    equal="==",
    unequal="!=",
    is_nan="isnan({})",
    is_number="not isnan({})",
    one_of=_one_of,
    nan="nan",
    is_null="{} is None",
    choice="{then} if {test} else {otherwise}",
    each="[{item} for item in {items}]",
    operations={
        **{
            name: f"_{name.replace(' ', '_')}({{}})"
            for name in ("floor", "ceil", "year", "month", "weekday", "as date")
        },
        **{name: f"_{name.replace(' ', '_')}({{}}, {{}})" for name in ("min", "max", "years", "days on", "days apart")},
        "abs": "abs({})",
        "round to": "_round({}, {})",
        "fraction": "0.0 if {0}.is_integer() else {0} % 1.0",
        "count": "float(len({}))",
        "starts with": "{}.startswith({})",
        "contains": "{1} in {0}",
        "has": "{1} in {0}",
        "as integer": "int({})",
        # This turns -0.0 into 0.0.
        "as number": "{} + 0.0",
    },
    chains_comparisons=True,
    compares_booleans_by_identity=True,
)


def write_python(plans: Plans, options: CompileOptions) -> str:
    require_distinct_keys(plans.rules)
    return _formatted(to_python(plans, detail_of(options.style), digest_of(plans.rules)))


def _formatted(code: str) -> str:
    """By the formatter itself, so that the module passes the check that its new home is likely to run."""
    import subprocess

    from ruff import find_ruff_bin

    command = [find_ruff_bin(), "format", "--isolated", "--no-cache", "-"]
    done = subprocess.run(command, input=code.encode(), capture_output=True, check=False)
    if done.returncode:
        raise Error(f"ruff cannot lay out the generated Python: {first_line(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode()


def to_python(plans: Plans, detail: Detail, digest: str) -> str:
    """The module, with plans that tell `detail` apart and with `digest` in its header."""
    context = Context(plans, _LOCAL_NAMES, checks_required_first=True)
    variables = script_variables(context, detail)
    variables.update(
        names_rules=detail != "value",
        condition=_condition,
        any_of=_any_of,
        formulas=ScriptFormulas(_SYNTAX, context.facts),
        type_of=_type_of,
        variable_type=_variable_type,
    )
    functions = render("python_steps.j2", **variables)
    checks = [_condition([test], "") for test in (*context.guards, *context.assumptions)]
    # An integer can stand for its float in a comparison, unless it is large. On a huge one, isnan overflows.
    needing_floats = {*re.findall(r"isnan\((\w+)\)", " ".join([functions, *checks]))}
    needing_floats.update(context.facts[name].variable for name in context.operands)
    if context.compares_large_numbers():
        needing_floats.update(fact.variable for fact in context.facts.values())
    body = render("python_body.j2", **variables, needing_floats=needing_floats) + functions

    helpers, words = _helpers_for(body)
    imports = {module: [name for name in names if name in words] for module, names in _IMPORTS.items()}
    readers = [fact for fact in context.facts.values() if fact.is_input]
    return render(
        "python.j2", digest=digest, imports=imports, body=filled(body, "        "), helpers=helpers, inputs=readers
    )


def _condition(tests: Sequence[TestView], indent: str) -> str:
    return _joined(conjunction(tests, _SYNTAX), "and", indent)


def _any_of(boxes: Sequence[ArmView | TestView], indent: str) -> str:
    """That all the tests of some arm pass, or some test does."""
    if len(boxes) == 1 and isinstance(boxes[0], ArmView):
        return _condition(boxes[0].tests, indent)
    parts = [conjunction(box.tests if isinstance(box, ArmView) else [box], _SYNTAX) for box in boxes]
    texts = [tests[0] if len(tests) == 1 else f"({listed(tests, ' and')})" for tests in parts]
    return _joined(texts, "or", indent)


def _joined(parts: list[str], word: str, indent: str) -> str:
    line = f" {word} ".join(parts)
    if len(parts) == 1 or fits(line, len(f"{indent}if :")):
        return line
    lines = f"\n{indent}    {word} ".join(parts)
    return f"(\n{indent}    {lines}\n{indent})"


def _words(code: str) -> set[str]:
    return set(_WORD.findall(_STRING_OR_COMMENT.sub("", code)))


@cache
def _runtime() -> dict[str, tuple[str, set[str]]]:
    """The source of each function and class that the code may need, with the words in it."""
    found = {}
    for module in (python_runtime, arithmetic, reading):
        # Each starts at the margin, and two empty lines end it.
        for block in inspect.getsource(module).split("\n\n\n"):
            if heading := re.match(r"(?:@.*\n)?(?:def|class) (\w+)", block):
                found[heading[1]] = (block.rstrip() + "\n", _words(block))
    return found


def _helpers_for(body: str) -> tuple[list[str], set[str]]:
    """The sources that the body needs, and the words that may be imported ones."""
    runtime = _runtime()
    # A variable may be called `ne`, but never by one of the words that the body itself imports.
    words = {word for word in _words(body) if word in runtime or word in ("date", "isnan", "nan")} | {"Any", "Mapping"}
    pending = [word for word in words if word in runtime]
    while pending:
        _, inner = runtime[pending.pop()]
        pending += [word for word in inner - words if word in runtime]
        words |= inner
    return [source for name, (source, _) in runtime.items() if name in words], words


def _variable_type(fact: FactView) -> str:
    return _COMPUTED_TYPES.get(fact.kind, "float")


def _type_of(step: DecisionView) -> str:
    """Of what its function returns."""
    if step.computes:
        return _variable_type(step.fact)
    whole = all(type(outcome.value) is int for outcome in step.outcomes)
    name = "int" if whole else _TYPES[step.fact.kind]
    return name if step.plan.always_decides else f"{name} | None"
