"""What has changed since older rules: in their text, in their decisions, and on a table."""

from difflib import SequenceMatcher
from typing import NamedTuple

from tree2rules.audit.difference import Difference
from tree2rules.audit.report.display import file_labels, parts_of
from tree2rules.audit.swaps import SwapSet
from tree2rules.model.digest import digest
from tree2rules.model.rules import Rule, RuleSet
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.rules import (
    assertion_text,
    declaration_text,
    let_text,
    output_text,
    rule_text,
)


class Edit(NamedTuple):
    removed: list[str]
    added: list[str]


class Changes(NamedTuple):
    title: str
    digest: str
    edits: list[Edit]
    new_rules: list[Rule]
    difference: Difference
    swaps: list[SwapSet]


def changes(old: RuleSet, new: RuleSet, difference: Difference) -> Changes:
    before, after = _statements(old), _statements(new)
    matcher = SequenceMatcher(None, [text for text, _ in before], [text for text, _ in after], autojunk=False)
    edits, new_rules = [], []
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag != "equal":
            edits.append(Edit([text for text, _ in before[old_start:old_end]], [text for text, _ in after[start:end]]))
            new_rules += [rule for _, rule in after[start:end] if rule is not None]
    # A fact that copies text would show cells of the table.
    swaps = [swap for swap in difference.swaps if not any(_copies_cells(side, swap.fact) for side in (old, new))]
    title = " and ".join(file_labels(old).values()) or "the old rules"
    return Changes(title, digest(old), edits, new_rules, difference, swaps)


def _copies_cells(rules: RuleSet, fact: str) -> bool:
    step = rules.results.get(fact)
    return step is not None and bool(step.operands) and step.item_kind == "text"


def _statements(rules: RuleSet) -> list[tuple[str, Rule | None]]:
    """Each as one line, without its evidence."""

    def line(rule: Rule) -> str:
        name = "" if rule.name is None or rule.is_fallback else f"RULE {name_text(rule.name)}: "
        because = "" if rule.because is None else f" BECAUSE {value_text(rule.because)}"
        return f"{name}{rule_text(rule, rules)}{because}"

    declarations = [declaration_text(declared) for part in parts_of(rules) for declared in part.needed]
    declarations += [*map(output_text, rules.outputs), *map(let_text, rules.lets)]
    declarations += (f"ASSERT {assertion_text(claim, rules.kinds)}" for claim in rules.assertions)
    return [*((text, None) for text in sorted(declarations)), *((line(rule), rule) for rule in rules.rules)]
