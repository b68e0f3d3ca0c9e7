"""Writes edits into the old file's own text, so that a diff of the two files shows nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

from tree2rules.codegen.dsl import to_dsl
from tree2rules.dsl.lexemes import Lexeme, Role, lexemes_of
from tree2rules.dsl.parser import parse_text
from tree2rules.errors import Error
from tree2rules.model.rules import Rule, RuleSet
from tree2rules.printing.literals import name_text, value_text
from tree2rules.printing.rules import conclusions_text, declaration_text, premise_text, shares_text
from tree2rules.refresh.draft import Draft

_RULE_STARTS = ("RULE", "IF", "OTHERWISE")
_NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*(?:e[-+]?\d+)?)")
# The comments directly above a statement, with no empty line among them, and its indent.
_OWN_LINES = re.compile(r"(?:^[ \t]*#.*\n)*^[ \t]*\Z", re.MULTILINE)


@dataclass
class _Statement:
    """As text it is `gap`, `above`, its lexemes and `beside`. Statements that are new stand `before` or `after` it."""

    gap: str
    above: str
    lexemes: list[Lexeme]
    beside: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        joint = "\n\n" if "\n\n" in self.gap else "\n"
        code = "".join(lexeme.before + lexeme.text for lexeme in self.lexemes)
        own = [self.above + code + self.beside] if self.lexemes else []
        if statements := [*self.before, *own, *self.after]:
            return self.gap + joint.join(statements)
        # A heading above a dropped rule is not that rule's own.
        return self.gap.rstrip() if "#" in self.gap else ""

    @property
    def is_one_line(self) -> bool:
        return not any("\n" in lexeme.before for lexeme in self.lexemes)

    def put(self, start: int, stop: int, text: str) -> None:
        """In place of these lexemes. Comments among them move to above the statement."""
        comments = [line.strip() for lexeme in self.lexemes[start + 1 : stop] for line in lexeme.before.split("\n")]
        indent = self.above.rpartition("\n")[2]
        self.above += "".join(f"{comment}\n{indent}" for comment in comments if comment)
        self.lexemes[start:stop] = [self.lexemes[start]._replace(text=text, terminal="")]

    def body(self, *keywords: str) -> tuple[int, int]:
        """Where the lexemes after one of these keywords start and stop."""
        marks = [at for at, lexeme in enumerate(self.lexemes) if lexeme.role in (Role.STATEMENT, Role.CLAUSE)]
        bodies = pairwise([*marks, len(self.lexemes)])
        return next((at + 1, stop) for at, stop in bodies if self.lexemes[at].terminal in keywords)


def patched(source: str | None, old: RuleSet, draft: Draft) -> str:
    """`source` is the text that the `old` rules were read from, if any."""
    standard = to_dsl(draft.rules)
    if source is None or source == to_dsl(old):
        return standard
    wanted = parse_text(standard)
    for by_numbers in (True, False):
        text = _patched(source, old, draft, by_numbers)
        found = parse_text(text)
        if (found.rules, found.meta, set(found.inputs)) == (wanted.rules, wanted.meta, set(wanted.inputs)):
            return text
    raise Error("the edits cannot be written into the old file's layout; this is a bug in tree2rules")


def _statements(source: str) -> tuple[list[_Statement], str]:
    """And the text that follows the last."""
    lexemes = lexemes_of(source)
    starts = [at for at, lexeme in enumerate(lexemes) if lexeme.role in (Role.STATEMENT, Role.END)]
    statements = []
    lead = lexemes[0].before
    for start, stop in pairwise(starts):
        own_lines = _OWN_LINES.search(lead, 1 if start else 0)
        split = own_lines.start() if own_lines else len(lead)
        own = [lexemes[start]._replace(before=""), *lexemes[start + 1 : stop]]
        beside, line_end, rest = lexemes[stop].before.partition("\n")
        statements.append(_Statement(lead[:split], lead[split:], own, beside))
        lead = line_end + rest
    return statements, lead


def _patched(source: str, old: RuleSet, draft: Draft, by_numbers: bool) -> str:
    statements, end = _statements(source)

    def starting(*keywords: str) -> list[_Statement]:
        return [statement for statement in statements if statement.lexemes[0].terminal in keywords]

    metas, inputs, rules = starting("META"), starting("INPUT"), starting(*_RULE_STARTS)
    new = draft.rules
    if old.meta != new.meta:
        _patch_lines(
            metas, *({key: f"META {name_text(key)} = {value_text(v)}" for key, v in r.meta} for r in (old, new))
        )
    if old.declared:
        _patch_lines(inputs, *({found.name: declaration_text(found) for found in r.inputs} for r in (old, new)))
    for place, (rule, origin) in enumerate(zip(new.rules, draft.origins, strict=True)):
        if origin is None:
            _add(place, rules, draft)
        else:
            _patch_rule(rules[origin], (old.rules[origin], rule), (old, new), by_numbers)
    for origin in set(range(len(rules))).difference(draft.origins):
        rules[origin].lexemes = []
    return "".join(statement.text for statement in statements) + end


def _patch_lines(statements: Sequence[_Statement], old: dict[str, str], new: dict[str, str]) -> None:
    """Of a kind of statement that is known by a name."""
    for statement, (name, text) in zip(statements, old.items(), strict=False):
        if name not in new:
            statement.lexemes = []
        elif new[name] != text:
            statement.put(0, len(statement.lexemes), new[name])
    statements[-1].after += [text for name, text in new.items() if name not in old]


def _add(place: int, statements: Sequence[_Statement], draft: Draft) -> None:
    """Beside a rule of its own fact, and in that rule's style."""
    rules, rule = draft.rules, draft.rules.rules[place]
    earlier = [origin for origin in draft.origins[:place] if origin is not None]
    later = [origin for origin in draft.origins[place:] if origin is not None]
    follows = place and not dict(rule.conclusions).keys().isdisjoint(dict(rules.rules[place - 1].conclusions))
    is_after = bool(earlier and (follows or not later))
    neighbour = statements[earlier[-1] if is_after else next(iter(later), 0)]
    clauses = [f"{keyword} {body}" for keyword, body in _bodies(rule, rules).items()]
    named = [] if rule.name is None else [f"RULE {name_text(rule.name)}:"]
    text = (" " if neighbour.is_one_line else "\n  ").join([*named, *clauses])
    (neighbour.after if is_after else neighbour.before).append(text)


def _patch_rule(
    statement: _Statement, rules: tuple[Rule, Rule], sets: tuple[RuleSet, RuleSet], by_numbers: bool
) -> None:
    old, new = (_bodies(rule, found) for rule, found in zip(rules, sets, strict=True))
    for keyword, text in new.items():
        if text != old[keyword]:
            start, stop = statement.body({"THEN": "_THEN"}.get(keyword, keyword))
            if not (by_numbers and _put_numbers(statement.lexemes, range(start, stop), old[keyword], text)):
                statement.put(start, stop, text)


def _bodies(rule: Rule, rules: RuleSet) -> dict[str, str]:
    """What follows each of a rule's keywords, but for its name and BECAUSE, which no edit changes."""
    then = conclusions_text(rule.conclusions, rules.added)
    bodies = {"OTHERWISE": then} if rule.is_fallback else {"IF": premise_text(rule.boxes, rules.kinds), "THEN": then}
    evidence = {"SEEN": rule.seen, "PROBABILITY": rule.probability}
    return bodies | {keyword: shares_text(shares) for keyword, shares in evidence.items() if shares is not None}


def _put_numbers(lexemes: list[Lexeme], places: range, old: str, new: str) -> bool:
    """If two texts differ in one number, which stands once among these lexemes, change just that."""
    old_parts, new_parts = _NUMBER.split(old), _NUMBER.split(new)
    if old_parts[::2] != new_parts[::2]:
        return False
    changes = {pair for pair in zip(old_parts[1::2], new_parts[1::2], strict=True) if pair[0] != pair[1]}
    if len(changes) != 1:
        return False
    ((was, now),) = changes
    found = [at for at in places if lexemes[at].terminal == "NUMBER" and _amount(lexemes[at].text) == Decimal(was)]
    if len(found) != 1:
        return False
    lexeme = lexemes[found[0]]
    lexemes[found[0]] = lexeme._replace(text=f"{Decimal(now).scaleb(2):f}%" if "%" in lexeme.text else now)
    return True


def _amount(number: str) -> Decimal:
    return Decimal(number.rstrip(" %")).scaleb(-2 if "%" in number else 0)
