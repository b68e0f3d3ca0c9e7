"""Rules to code, through a target's writer or a user's template."""

from dataclasses import replace
from typing import Any

from tree2rules.codegen.options import CompileOptions, Style
from tree2rules.codegen.targets import TARGETS, load_named
from tree2rules.errors import require_choice
from tree2rules.seal import sealed
from tree2rules.transform.plans import Plans

# Trying so many in turn takes little longer than reading the record does.
_MOST_BRANCHES_IN_TURN = 16


def usual_style(plans: Plans) -> Style:
    """A reviewer can match a branch to each rule, so that is the style wherever it costs little."""
    lists = (step for step in plans.rules.decisions.values() if not step.adds)
    n_branches = (sum(len(outcome.rule.boxes) for outcome in step.outcomes) for step in lists)
    return "rules" if max(n_branches, default=0) <= _MOST_BRANCHES_IN_TURN else "plan"


def compile_rules(plans: Plans, target: str | None, options: CompileOptions) -> Any:
    """The code for the target of this name, as text or, for a workbook, as bytes.

    A template among the options takes the target's place, and then that may be None.
    """
    if target is not None or options.template is None:
        require_choice("the target", target, TARGETS)
    if options.template is not None:
        from tree2rules.codegen.user_template import from_template

        return from_template(options.template, plans, options)
    assert target is not None
    record = TARGETS[target]
    options.check(record)
    write = load_named(record.writer)
    code = write(plans, replace(options, style=options.style or usual_style(plans)))
    return sealed(code) if record.has_checksum else code
