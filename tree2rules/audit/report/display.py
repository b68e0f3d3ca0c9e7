"""How the page spells amounts and names files."""

import math
import os
from collections import Counter
from decimal import Decimal
from typing import Any

from tree2rules.model.declarations import Input
from tree2rules.model.expressions import Expression, Formula
from tree2rules.model.rules import Let, Rule, RuleSet
from tree2rules.printing.expressions import expression_text
from tree2rules.printing.literals import plain_text
from tree2rules.tables.formats.sources import Source

# `page.js` has the same two.
_MOST_DIGITS, _ROUNDED_DIGITS = 10, 6


def amount(value: Expression) -> str:
    """A conclusion. A number of many digits is rounded, and says so."""
    if isinstance(value, Formula):
        return expression_text(value)
    is_fraction = isinstance(value, float) and math.isfinite(value) and not value.is_integer()
    if not is_fraction or len(Decimal(repr(value)).as_tuple().digits) <= _MOST_DIGITS:
        return plain_text(value)
    assert isinstance(value, float)
    return f"≈{value:.2f}" if abs(value) >= 10 ** (_ROUNDED_DIGITS - 2) else f"≈{value:.{_ROUNDED_DIGITS}g}"


def parts_of(rules: RuleSet) -> tuple[RuleSet, ...]:
    """Each file as it was written, in their order of precedence."""
    return rules.files if len(rules.files) > 1 else (rules,)


def file_labels(rules: RuleSet) -> dict[str | None, str]:
    """By path, in their order of precedence. A folder shows only where it tells two files apart."""
    statements: list[Input | Let | Rule] = []
    for part in parts_of(rules):
        statements += (*part.inputs, *part.lets, *part.rules)
    paths = {found.file: found.file.replace("\\", "/").split("/") for found in statements if found.file}
    paths.pop("<text>", None)
    n_named = Counter(steps[-1] for steps in paths.values())
    return {path: "/".join(steps[-2:]) if n_named[steps[-1]] > 1 else steps[-1] for path, steps in paths.items()}


def data_label(data: Any) -> str:
    if isinstance(data, str | os.PathLike):
        return "standard input" if data == "-" else os.path.basename(data)
    return str(data) if isinstance(data, Source) else "a table in memory"
