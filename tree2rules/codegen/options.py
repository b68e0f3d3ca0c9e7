"""The options that compiling takes. The command line imports this file for `--help`, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Literal, get_args

from tree2rules.codegen.targets import Target
from tree2rules.errors import Error, require_choice
from tree2rules.option_names import option, option_name

Style = Literal["plan", "rules"]
Form = Literal["select", "view", "expression", "dbt"]
DialectName = Literal["sqlite", "duckdb", "postgres", "mysql", "spark", "sqlserver", "oracle", "bigquery", "snowflake"]

_SQL_ONLY = ("table", "form", "view", "keep", "fact", "probabilities", "because")


@dataclass(frozen=True, kw_only=True)
class CompileOptions:
    """How to shape the code. The fields from `table` on are for SQL alone."""

    style: Style | None = None
    """The fast plan, or one branch for each rule. By default, few rules get a branch each."""
    name: str | None = None
    """Of a class, with any package before it."""
    template: str | PathLike[str] | None = None
    """A Jinja2 file of the user's, to render in place of a target."""
    dialect: DialectName = "sqlite"
    """Of the SQL target, and of a template's `sql` filters."""
    table: str = "data"
    """The table that the query reads."""
    form: Form = "select"
    view: str | None = None
    """The name of a view to create."""
    keep: Sequence[str] = ()
    """Columns to pass through, such as a key."""
    fact: str | None = None
    """The fact that a bare expression gives. By default, the final one."""
    probabilities: bool = False
    """Whether to add a column for each class's probability."""
    because: bool = False
    """Whether to add a column with the BECAUSE text of each fact's deciding rules."""

    def __post_init__(self) -> None:
        if self.style is not None:
            require_choice(option_name("style"), self.style, get_args(Style))
        require_choice(option_name("dialect"), self.dialect, get_args(DialectName))
        require_choice(option_name("form"), self.form, get_args(Form))
        keep, view, probabilities, fact = map(option_name, ("keep", "view", "probabilities", "fact"))
        if self.form == "expression" and (self.keep or self.view or self.probabilities):
            raise Error(f"a bare expression has one value, so it takes no {keep}, {view} or {probabilities}")
        if self.form == "expression" and self.because:
            raise Error(f"a bare expression has one value, so it takes no {option_name('because')}")
        if self.form == "dbt" and self.view:
            raise Error(f"dbt makes the view or the table itself, so it takes no {view}")
        if tuple(self.keep) == ("all",):
            raise Error(f"SQL is written without seeing the table, so {keep} cannot be all; name the columns")
        if self.fact is not None and self.form != "expression":
            raise Error(f"{fact} chooses what a bare expression gives, so it needs {option('form', 'expression')}")

    def check(self, target: Target) -> None:
        """Refuse the options that do not apply to the target."""
        refuse_sql_options(self, _SQL_ONLY, target)
        if self.name is not None and not target.takes_name:
            raise Error(f"{option_name('name')} names a class, a package or a model, and {target.name} has none")


def refuse_sql_options(options: object, sql_only: Sequence[str], target: Target) -> None:
    """Unless the target takes them, the `sql_only` fields of a dataclass of options must have their defaults."""
    if target.takes_sql_options:
        return
    for field in fields(options):  # type: ignore[arg-type]
        if field.name in sql_only and getattr(options, field.name) != field.default:
            raise Error(f"{option_name(field.name)} is an option of the sql target, not of {target.name}")
