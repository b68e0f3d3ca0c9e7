"""The JavaScript target: one ES module with no dependencies."""

from collections.abc import Sequence

from tree2rules.codegen.context import ArmView, Context, TestView, detail_of
from tree2rules.codegen.javascript_types import type_definitions
from tree2rules.codegen.layout import SOFT_BREAK, filled, fits, listed
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.quoting import javascript_literal
from tree2rules.codegen.rendering import render
from tree2rules.codegen.script_formulas import ScriptFormulas
from tree2rules.codegen.scripts import Syntax, conjunction, script_variables
from tree2rules.model.digest import digest as digest_of
from tree2rules.model.values import Kind
from tree2rules.printing.result_names import require_distinct_keys
from tree2rules.transform.plans import Detail, Plans

_LOCAL_NAMES = ("absent", "options", "item", "total", "fired", "decide", "assumed", "blank")
_OPERATIONS = {
    **{name: f"Math.{name}({{}})" for name in ("abs", "floor", "ceil")},
    "min": "Math.min({}, {})",
    "max": "Math.max({}, {})",
    "round to": "roundTo({}, {})",
    "fraction": "Math.abs({} % 1)",
    "year": "Math.floor({} / 10_000)",
    "month": "monthOf({})",
    "weekday": "weekdayOf({})",
    "years": "wholeYears({}, {})",
    "days on": "daysOn({}, {})",
    "days apart": "daysApart({}, {})",
    "count": "{}.length",
    "starts with": "{}.startsWith({})",
    "contains": "{}.includes({})",
    "has": "{}.includes({})",
    "as date": "isoDay({})",
    # These turn -0 into 0.
    "as integer": "{} + 0",
    "as number": "{} + 0",
}


def write_javascript(plans: Plans, options: CompileOptions) -> str:
    require_distinct_keys(plans.rules)
    return to_javascript(plans, detail_of(options.style), digest_of(plans.rules))


def to_javascript(plans: Plans, detail: Detail, digest: str) -> str:
    """The module, with plans that tell `detail` apart and with `digest` in its header."""
    context = Context(plans, _LOCAL_NAMES, checks_required_first=True)
    # The template fills this as it prints conditions, and then declares the sets.
    set_names: dict[str, str] = {}
    syntax = _syntax(set_names)

    def joined(parts: list[str], sign: str, indent: str) -> str:
        line = f" {sign} ".join(parts)
        if fits(line, len(f"{indent}if () {{")):
            return line
        return f" {sign}\n{indent}    ".join(parts)

    def condition(tests: Sequence[TestView], indent: str) -> str:
        return joined(conjunction(tests, syntax), "&&", indent)

    def any_of(boxes: Sequence[ArmView | TestView], indent: str) -> str:
        """That all the tests of some arm pass, or some test does."""
        return joined(
            [condition(box.tests if isinstance(box, ArmView) else [box], indent) for box in boxes], "||", indent
        )

    variables = script_variables(context, detail)
    gives_dates = any(step.computes and step.item_kind is Kind.DATE for step in variables["decisions"])
    code = render(
        "javascript.j2",
        **variables,
        digest=digest,
        condition=condition,
        any_of=any_of,
        formulas=ScriptFormulas(syntax, context.facts),
        sets=set_names,
        types=type_definitions(plans.rules),
        kinds=context.kinds_read,
        operators=context.operators | ({"as date"} if gives_dates else set()),
    )
    return filled(code, "    ")


def _syntax(set_names: dict[str, str]) -> Syntax:
    """JavaScript has no constant sets, so each list of values gets a name in `set_names`."""

    def one_of(subject: str, literals: list[str], negated: bool) -> str:
        if not literals:
            return javascript_literal(negated)
        name = set_names.setdefault(listed(literals), f"SET_{len(set_names) + 1}")
        has = f"{name}.has({subject})"
        return f"!{has}" if negated else has

    return Syntax(
        literal=javascript_literal,
        both=" && ",
        either=f" ||{SOFT_BREAK}",
        negated_comparison="!({})",
        equal="===",
        unequal="!==",
        is_nan="Number.isNaN({})",
        is_number="!Number.isNaN({})",
        one_of=one_of,
        nan="NaN",
        is_null="{} === null",
        choice="{test} ? {then} : {otherwise}",
        each="{items}.map((item) => {item})",
        operations=_OPERATIONS,
    )
