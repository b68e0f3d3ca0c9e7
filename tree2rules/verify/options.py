"""What to verify, and where. The command line imports this file for `--help`, so it stays light."""

from dataclasses import dataclass, field
from os import PathLike

from tree2rules.codegen.options import DialectName, Form, Style, refuse_sql_options
from tree2rules.codegen.targets import Target
from tree2rules.errors import Error
from tree2rules.option_names import option, option_name

DEFAULT_LIMIT = 100_000

_SQL_ONLY = ("dialect", "db", "table", "limit", "form", "fact", "probabilities")
_FRESH_CODE_ONLY = ("style", "form", "probabilities")


@dataclass(frozen=True, kw_only=True)
class VerifyOptions:
    """The fields from `dialect` on are for SQL alone. None stands for the default."""

    code: str | PathLike[str] | None = None
    """A deployed file to check, in place of fresh code."""
    write_cases: str | PathLike[str] | None = None
    """A file for the rows and their results."""
    style: Style | None = None
    dialect: DialectName | None = None
    """By default that of `db`, then that in the header of `code`, then sqlite."""
    db: str | PathLike[str] | None = field(default=None, repr=False)
    """The URL or the file of a database to run on."""
    table: str | None = None
    """A table of `db` whose rows are checked too."""
    limit: int | None = None
    """How many rows of `table` to check."""
    form: Form | None = None
    fact: str | None = None
    """The fact that a bare expression gives. By default, the final one."""
    probabilities: bool | None = None
    """Whether the SQL gives them. By default it does if the rules hold any."""

    def check(self, target: Target) -> None:
        """Refuse the options that do not apply to the target, or do not go together."""
        refuse_sql_options(self, _SQL_ONLY, target)
        if self.code is not None:
            for name in _FRESH_CODE_ONLY:
                if getattr(self, name) is not None:
                    raise Error(f"{option_name(name)} shapes fresh code, so it cannot go with a file of code to check")
        table = option_name("table")
        if self.table is not None and self.db is None:
            raise Error(f"a table is read from your database, so {table} needs {option('db')}")
        if self.limit is not None:
            is_count = isinstance(self.limit, int) and self.limit >= 1
            if self.table is None or not is_count:
                raise Error(f"{option_name('limit')} is how many rows of {table} to check, and must be at least 1")
