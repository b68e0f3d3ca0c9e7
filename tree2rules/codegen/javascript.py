"""The JavaScript target: one ES module with no dependencies."""

from collections.abc import Sequence

from tree2rules.codegen.context import Context, TestView
from tree2rules.codegen.layout import filled, fits
from tree2rules.codegen.rendering import render
from tree2rules.codegen.scripts import conjunction, javascript_syntax
from tree2rules.transform.plans import Detail


def to_javascript(context: Context, detail: Detail, digest: str) -> str:
    sets: dict[str, str] = {}
    syntax = javascript_syntax(sets)

    def condition(tests: Sequence[TestView], indent: str) -> str:
        parts = conjunction(tests, syntax)
        line = " && ".join(parts)
        return line if fits(line, len(f"{indent}if () {{")) else f" &&\n{indent}    ".join(parts)

    kinds = context.kinds_read
    variables = context.variables(detail)
    return filled(
        render("javascript.j2", **variables, digest=digest, condition=condition, sets=sets, kinds=kinds), "    "
    )
