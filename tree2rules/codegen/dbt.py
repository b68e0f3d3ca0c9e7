"""A SELECT as a dbt model, which is a Jinja template."""

import re

from tree2rules.errors import Error
from tree2rules.option_names import option_name

SOURCE = "\udfff"
"""Stands for the table. No name or literal of SQL can hold this half of a character."""
HEADER = "-- A dbt model\n"

# Jinja would also change a carriage return.
_TEMPLATE_SYNTAX = re.compile(r"\{(?=[{%#\r])|\r")


def as_model(select: str, table: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)?", table):
        raise Error(f"for dbt, {option_name('table')} is a model's name, or source.table, and not {table!r}")
    parts = table.split(".")
    reference = f"{'source' if len(parts) == 2 else 'ref'}({', '.join(map(repr, parts))})"
    escaped = _TEMPLATE_SYNTAX.sub(lambda found: f"{{{{ {found[0]!r} }}}}", select)
    return escaped.replace(SOURCE, f"{{{{ {reference} }}}}")


def as_select(code: str) -> str:
    """What dbt would run, on a table called `data`. Other code stays as it is."""
    if HEADER not in code:
        return code
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    template = ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(code)
    return template.render(ref=lambda *_: "data", source=lambda *_: "data", config=lambda **_: "")
