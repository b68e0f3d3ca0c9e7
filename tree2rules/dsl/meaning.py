"""One file's statements to a rule set, with every error of meaning reported."""

from collections.abc import Iterator
from dataclasses import replace

from lark import Token

from tree2rules.dsl.comments import comments_of
from tree2rules.dsl.conclusions import ADDS, Conclusions
from tree2rules.dsl.declarations import Declarations
from tree2rules.dsl.formulas import Formulas
from tree2rules.dsl.literals import KIND_OF_TOKEN, name_of, typed_value, value_of
from tree2rules.dsl.mentions import Mentions
from tree2rules.dsl.migration import migrated
from tree2rules.dsl.premises import Premises
from tree2rules.dsl.problems import SourceFile, TooComplex
from tree2rules.dsl.read_lines import hints_of
from tree2rules.dsl.scope import Facts, Scope
from tree2rules.dsl.statements import (
    AssertStatement,
    BecauseClause,
    Conclusion,
    FormatStatement,
    InputStatement,
    LetStatement,
    MetaStatement,
    OutputStatement,
    ReadStatement,
    RuleStatement,
    SharesClause,
    Statement,
    Term,
)
from tree2rules.errors import closest
from tree2rules.model.declarations import Input, Output
from tree2rules.model.expressions import Expression, facts_in
from tree2rules.model.read_hints import ReadHints
from tree2rules.model.rules import (
    ALWAYS,
    FALLBACK_NAME,
    FORMAT,
    REGRESSION_KEYS,
    Assertion,
    Box,
    Let,
    Rule,
    RuleSet,
    Shares,
    is_a_chance,
)
from tree2rules.model.values import Kind, Value
from tree2rules.printing.literals import name_text

_VERSIONS = tuple(str(version) for version in range(1, FORMAT + 1))


class RuleFile:
    """A parsed file. Files share `facts`, so each step runs on all of them before the next step starts."""

    def __init__(self, source: SourceFile, statements: list[Statement], facts: Facts) -> None:
        self.source = source
        self._statements = statements
        self.rules = list(self._all(RuleStatement))
        self.lets = list(self._all(LetStatement))
        self.assertions = list(self._all(AssertStatement))
        self.mentions = Mentions(statements)
        self._comments = comments_of(source.text, statements)
        self._facts = facts
        self._scope = Scope(source, facts)
        self._formulas = Formulas(self._scope)
        self._premises = Premises(self._scope, self._formulas)
        self._conclusions = Conclusions(self._scope, self._formulas)
        self._outputs: list[tuple[Output, Token]] = []

    def _all[Found](self, kind: type[Found]) -> Iterator[Found]:
        return (statement for statement in self._statements if isinstance(statement, kind))

    def declare(self) -> None:
        declarations = Declarations(self._scope)
        for statement in self._statements:
            if isinstance(statement, InputStatement):
                declarations.declare_input(statement, self._comments.of(statement))
            elif isinstance(statement, OutputStatement):
                output = declarations.declare_output(statement, self._comments.of(statement))
                if output is not None:
                    self._outputs.append((output, statement.name))

    def note_conclusions(self) -> None:
        for rule in self.rules:
            first, *others = rule.conclusions
            # A class that only the evidence names is still a value: the next training run may conclude it.
            self._conclusions.note(first, _evidence_labels(rule))
            for conclusion in others:
                self._conclusions.note(conclusion)
        for let in self.lets:
            self._conclusions.note(let.conclusion)

    def infer_plain_types(self) -> None:
        """Give each input that has no type yet that of the first literal that it is compared with."""
        self._facts.used |= self.mentions.used
        for name, kind in self.mentions.compared_kinds.items():
            if name not in self._scope.declared and name not in self._facts.computed:
                self._facts.kinds.setdefault(name, kind)

    def infer_types_from(self, site: Conclusion | Term) -> None:
        """Work out the types that an expression gives its fact and its inputs. Its mistakes are reported later."""
        n_problems = len(self.source.problems)
        if isinstance(site, Conclusion):
            self._conclusions.value(site)
        else:
            with self.source.within_limits(0):
                self._formulas.value(site)
        del self.source.problems[n_problems:]

    def required_inputs(self) -> list[Token]:
        return [token for name, token in self._scope.declared_at.items() if self._scope.declared[name].required]

    def rule_set(self) -> RuleSet:
        self._check_format()
        self._check_names()
        self._check_fallbacks()
        rules = tuple(self._rule(statement) for statement in self.rules)
        lets = tuple(self._lets())
        inputs = self._inputs(rules, lets)
        assertions = self.claims()
        written = RuleSet(
            inputs,
            rules,
            self._meta(),
            declared=bool(self._scope.declared) or not inputs,
            outputs=tuple(self._checked_outputs()),
            lets=lets,
            added=frozenset(self._facts.added),
            assertions=assertions,
            unnamed=self.unnamed(),
            hints=self._hints(),
            header=tuple(self._comments.header),
            footer=tuple(self._comments.footer),
        )
        return migrated(written, self.source.version, self.source.writes_percentage)

    def unnamed(self) -> tuple[Let, ...]:
        """The expressions in the conditions that have been read so far."""
        return tuple(let for _, let in sorted(self._premises.unnamed.items()))

    def _inputs(self, rules: tuple[Rule, ...], lets: tuple[Let, ...]) -> tuple[Input, ...]:
        """Those that are declared or, if none is, every fact that is used and not concluded."""
        if self._scope.declared:
            return tuple(replace(found, kind=self._scope.kind(name)) for name, found in self._scope.declared.items())
        unnamed = self._premises.unnamed
        used = [fact for let in lets for fact in facts_in(let.expression)]
        for rule in rules:
            for condition in rule.conditions():
                if condition.fact in unnamed:
                    used += facts_in(unnamed[condition.fact].expression)
                else:
                    used.append(condition.fact)
            for _, value in rule.conclusions:
                used += facts_in(value)
        return tuple(
            Input(name, self._scope.kind(name)) for name in dict.fromkeys(used) if name not in self._facts.concluded
        )

    def _checked_outputs(self) -> Iterator[Output]:
        for output, token in self._outputs:
            name = name_text(output.name)
            is_added = output.name in self._facts.added
            if output.name not in self._facts.concluded:
                meant = closest(output.name, self._facts.concluded)
                fix = f"did you mean {name_text(meant)}?" if meant else "remove this OUTPUT line"
                self.source.report(token.start_pos, f"no rule concludes {name}", fix)
            elif output.kind is Kind.LIST and not is_added:
                self.source.report(
                    token.start_pos, f"{name} is declared a list, but its rules use =", "add to it with +="
                )
            elif is_added and output.unique:
                self.source.report(token.start_pos, f"{name} takes +=, so all its rules may match", "remove UNIQUE")
            elif is_added and output.values is not None and output.kind is Kind.NUMBER:
                self.source.report(
                    token.start_pos, f"{name} is a sum, so it has no set", f"write OUTPUT {name}: number"
                )
            elif is_added and output.values is None and output.kind not in (Kind.NUMBER, Kind.LIST):
                self.source.report(
                    token.start_pos, f"{name} takes +=, so it is a sum or a list", f"write OUTPUT {name}: list"
                )
            elif self._scope.kind(output.name) not in (output.kind, Kind.LIST, Kind.ANY):
                self.source.report(token.start_pos, f"{name} has another type in another file")
            yield output

    def _lets(self) -> Iterator[Let]:
        for statement in self.lets:
            conclusion = statement.conclusion
            self._check_equals(conclusion.operator)
            value = self._conclusions.value(conclusion) if conclusion.operator == "=" else None
            if value is not None:
                comments = self._comments.of(statement)
                yield Let(name_of(conclusion.fact), value, comments, self.source.name, statement.start.line)

    def claims(self) -> tuple[Assertion, ...]:
        self._premises.tests_given_values = True
        return tuple(
            Assertion(
                self._boxes(statement.premise, statement.start),
                self._boxes(statement.claim, statement.start),
                statement.because and str(value_of(statement.because.reason, self.source)),
                self._comments.of(statement),
                self.source.name,
                statement.start.line,
            )
            for statement in self.assertions
        )

    def _hints(self) -> ReadHints:
        lines = [statement for statement in self._statements if isinstance(statement, ReadStatement)]
        for line in lines:
            self._check_equals(line.operator)
        return hints_of(lines, self.source)

    def _check_format(self) -> None:
        for index, statement in enumerate(self._statements):
            if not isinstance(statement, FormatStatement):
                continue
            if index > 0 or statement.number not in _VERSIONS:
                fix = f"start the file with FORMAT {FORMAT}, or leave it out"
                self.source.report(statement.number.start_pos, "this is not a valid FORMAT line", fix)

    def _check_names(self) -> None:
        lines: dict[str, int | None] = {}
        for token in (rule.name for rule in self.rules if rule.name):
            name = name_of(token)
            if name in lines:
                cause = f"the rule on line {lines[name]} is already named {name_text(name)}"
                self.source.report(token.start_pos, cause, "give each rule its own name")
            elif name.isdecimal() or name in ("", FALLBACK_NAME):
                self.source.report(token.start_pos, f"{token} is kept for rules without a name", "choose another name")
            lines.setdefault(name, token.line)

    def _check_fallbacks(self) -> None:
        firsts: dict[str, Token] = {}
        fallbacks = [rule for rule in self.rules if rule.premise is None]
        for rule in fallbacks:
            for conclusion in rule.conclusions:
                name = name_of(conclusion.fact)
                first = firsts.setdefault(name, rule.start)
                if conclusion.operator == ADDS:
                    cause = "OTHERWISE cannot add, since every rule that matches does"
                    fix = f"a sum starts from 0; for a base amount, write LET total = 10 + {name_text(name)}"
                    self.source.report(conclusion.operator.start_pos, cause, fix)
                elif first is not rule.start:
                    cause = f"{name_text(name)} already has an OTHERWISE, on line {first.line}"
                    self.source.report(rule.start.start_pos, cause, "keep one of them")

    def _meta(self) -> tuple[tuple[str, Value], ...]:
        meta = []
        for statement in self._statements:
            if isinstance(statement, MetaStatement):
                self._check_equals(statement.operator)
                if (value := value_of(statement.value, self.source)) is not None:
                    meta.append((name_of(statement.name), value))
        return tuple(meta)

    def _check_equals(self, operator: Token) -> None:
        if operator != "=":
            self.source.report(operator.start_pos, f"{operator} cannot give a value", "write =")

    def _rule(self, statement: RuleStatement) -> Rule:
        boxes = self._boxes(statement.premise, statement.start)
        clauses = self._clauses(statement)
        # The evidence is about the first conclusion.
        subject = name_of(statement.conclusions[0].fact)
        conclusions = self._concluded(statement.conclusions)
        shares: dict[str, Shares] = {}
        because = None
        for keyword, clause in clauses.items():
            if isinstance(clause, BecauseClause):
                because = str(value_of(clause.reason, self.source))
            else:
                shares[keyword] = self._shares(clause, subject, conclusions[0][1] if conclusions else None)
        return Rule(
            boxes,
            conclusions,
            name=name_of(statement.name) if statement.name else None,
            seen=shares.get("SEEN"),
            probability=shares.get("PROBABILITY"),
            because=because,
            comments=self._comments.of(statement),
            file=self.source.name,
            line=statement.start.line,
        )

    def _boxes(self, premise: Term | None, start: Token) -> tuple[Box, ...]:
        if premise is None:
            return ALWAYS
        try:
            return tuple(self._premises.boxes(premise))
        except TooComplex as error:
            self.source.report(start.start_pos, error.cause, error.fix)
            return ALWAYS

    def _clauses(self, statement: RuleStatement) -> dict[str, SharesClause | BecauseClause]:
        """The first clause with each keyword. A second is reported."""
        clauses: dict[str, SharesClause | BecauseClause] = {}
        for clause in statement.clauses:
            keyword = clause.keyword.type
            if keyword in clauses:
                self.source.report(clause.keyword.start_pos, f"this rule already has a {keyword}")
            else:
                clauses[keyword] = clause
        return clauses

    def _concluded(self, written: list[Conclusion]) -> tuple[tuple[str, Expression], ...]:
        conclusions: dict[str, Expression] = {}
        for conclusion in written:
            name = name_of(conclusion.fact)
            if name in conclusions:
                self.source.report(conclusion.fact.start_pos, f"this rule concludes {name_text(name)} twice")
            if (value := self._conclusions.value(conclusion)) is not None:
                conclusions[name] = value
        return tuple(conclusions.items())

    def _shares(self, clause: SharesClause, fact: str, value: object) -> Shares:
        is_probability = clause.keyword.type == "PROBABILITY"
        if fact in self._facts.added or (is_probability and fact in self._facts.computed):
            cause = f"{clause.keyword.type} describes the values that rules pick, and {name_text(fact)} is computed"
            self.source.report(clause.keyword.start_pos, cause, "remove it")
            return ()
        kind = self._scope.kind(fact)
        counts_amounts = kind is Kind.NUMBER and not is_probability
        if counts_amounts and all(share.label[1:-1] in REGRESSION_KEYS for share in clause.shares):
            kind = Kind.TEXT
        elif counts_amounts and is_a_chance(value) and clause.shares:
            # A risk counts the rows of the classes that it is about.
            kind = KIND_OF_TOKEN.get(clause.shares[0].label.type, kind)
        shares: dict[Value, float] = {}
        for written in clause.shares:
            label = typed_value(written.label, name_text(fact), kind, self.source)
            share = value_of(written.number, self.source)
            if share is not None and written.number.type != "NUMBER":
                self.source.report(written.number.start_pos, f"{written.number} is not a number")
            if label is None or not isinstance(share, int | float):
                continue
            if label in shares:
                self.source.report(written.label.start_pos, f"{written.label} is listed twice")
            if is_probability and not 0 <= share <= 1:
                self.source.report(written.number.start_pos, "a probability lies between 0 and 1")
            elif share < 0:
                self.source.report(written.number.start_pos, "a count cannot be negative")
            shares[label] = share
        return tuple(shares.items())


def _evidence_labels(rule: RuleStatement) -> list[Token]:
    """The labels in a rule's SEEN and PROBABILITY."""
    return [share.label for clause in rule.clauses if isinstance(clause, SharesClause) for share in clause.shares]
