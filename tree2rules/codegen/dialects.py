"""SQL dialects, each a record of how one engine spells the parts that differ."""

import math
import re
import sys
from dataclasses import dataclass

from tree2rules.codegen.layout import SOFT_BREAK
from tree2rules.codegen.quoting import sql_double, sql_string
from tree2rules.errors import Error
from tree2rules.model.values import Kind, Value


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    """In each pattern, {0} stands for a column or a literal."""

    name: str
    quotes: str
    """The characters that open and close a name."""
    strings: str
    doubles: str
    """A style that `quoting` knows, or a pattern."""
    thresholds: str | None = None
    """As `doubles`, for a literal that stands beside what `number` gives."""
    magnitudes: tuple[float, float] = (0.0, math.inf)
    """The range of a number literal other than 0."""
    text: str = "{0}"
    """A text column, such that it compares exactly, whatever its collation."""
    compared_text: str = "{0}"
    number: str = "{0}"
    boolean: str = "{0}"
    date: str = "CAST({0} AS DATE)"
    any: str | None = None
    """A column of any type as text that is empty or NULL where it is missing. By default, as `text` reads it."""
    date_literal: str = "DATE '{0}'"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    nan_tests: tuple[str, str] | None = None
    """That a number is NaN, and that it is not."""
    nan_is_largest: bool = True
    empty_is_null: bool = False
    fence: str = ""
    """Ends a subquery so that it is not copied into each test on its results, which would grow exponentially."""
    ignores_case: bool = True
    longest_name: int | None = None
    """In bytes of UTF-8."""
    bad_name: str = r"^\Z|\x00"
    bad_inner_names: tuple[str, ...] = ()
    """Names that a column of a subquery or a view cannot have."""
    deepest_case: int = 100
    spare_nesting: int = 0
    """How many more levels to spend on sending gaps to ELSE, where a test for them costs more than a level."""
    longest_case: int | None = None
    longest_list: int | None = None
    most_columns: int | None = None
    most_steps: int = 200
    """Levels of chaining. Each is a subquery, and planners recurse through them."""

    def quoted(self, name: str) -> str:
        if re.search(self.bad_name, name) or re.search("[\ud800-\udfff]", name):
            raise Error(f"{self.name} cannot have a column or table named {name!r}; rename it")
        if self.longest_name and len(name.encode()) > self.longest_name:
            raise Error(f"{self.name} allows {self.longest_name} bytes in a name, and {name!r} is longer; rename it")
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + name.replace(closing, closing * 2) + closing

    def identity(self, name: str) -> object:
        """What the engine sees of a name."""
        name = name.casefold() if self.ignores_case else name
        return name.encode(errors="replace")[: self.longest_name]

    def reading(self, kind: Kind) -> str:
        return str(getattr(self, kind.value) or self.text)

    def literal(self, value: Value | None, *, double: bool = False) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return sql_string(value, self.strings, self.name)
        if isinstance(value, bool):
            return self.booleans[value]
        if not isinstance(value, int | float):
            return self.date_literal.format(value.isoformat())
        is_integer = isinstance(value, int) and abs(value) < 2**63
        return str(value) if is_integer and not double else self._double(float(value), self.doubles)

    def compared(self, value: Value) -> str:
        """A literal to compare a column with. A double makes every number column compare as float64."""
        if isinstance(value, int | float) and not isinstance(value, bool):
            return self._double(float(value), self.thresholds or self.doubles)
        return self.compared_text.format(self.literal(value)) if isinstance(value, str) else self.literal(value)

    def _double(self, number: float, style: str) -> str:
        if number and not self.magnitudes[0] <= abs(number) < self.magnitudes[1]:
            raise Error(f"{self.name} has no literal for the number {number!r}; round it in the rules")
        return sql_double(number, style)


_ALL = (
    Dialect(
        name="sqlite",
        quotes="``",
        strings="sqlite",
        doubles="sqlite",
        text="CAST({0} AS TEXT) COLLATE BINARY",
        # A table loaded with .import holds numbers as text, and '' for a gap.
        number="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        boolean="CASE WHEN lower({0}) IN ('1', '1.0', 'true') THEN 1"
        f"{SOFT_BREAK}WHEN lower({{0}}) IN ('0', '0.0', 'false') THEN 0 END",
        date="date(substr({0}, 1, 10))",
        date_literal="'{0}'",
        booleans=("0", "1"),
        fence="LIMIT -1 OFFSET 0",
        bad_inner_names=("true", "false"),
        deepest_case=12,
        most_columns=2000,
    ),
    Dialect(
        name="duckdb",
        quotes='""',
        strings="duckdb",
        doubles="exponent",
        text='CAST({0} AS VARCHAR) COLLATE "binary"',
        any="CASE WHEN typeof({0}) NOT IN ('DOUBLE', 'FLOAT') OR CAST({0} AS VARCHAR) NOT IN ('nan', '-nan')"
        ' THEN CAST({0} AS VARCHAR) COLLATE "binary" END',
        nan_tests=("isnan({0})", "NOT isnan({0})"),
    ),
    Dialect(
        name="postgres",
        quotes='""',
        strings="postgres",
        doubles="CAST('{0}' AS DOUBLE PRECISION)",
        thresholds="{0}",
        text='CAST({0} AS TEXT) COLLATE "C"',
        number="CAST({0} AS DOUBLE PRECISION)",
        any="CASE WHEN CAST(pg_typeof({0}) AS TEXT) NOT IN ('double precision', 'real', 'numeric')"
        " OR CAST({0} AS TEXT) <> 'NaN' THEN CAST({0} AS TEXT) COLLATE \"C\" END",
        nan_tests=("{0} = 'NaN'", "{0} <> 'NaN'"),
        fence="OFFSET 0",
        spare_nesting=20,
        ignores_case=False,
        longest_name=63,
        most_columns=1600,
    ),
    Dialect(
        name="mysql",
        quotes="``",
        strings="mysql",
        doubles="exponent",
        text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
        # A bare BIGINT column is compared exactly, not as a double.
        number="({0} + 0e0)",
        fence="LIMIT 18446744073709551615",
        bad_name=r"^\Z|^\s|\s\Z|[\x00\U00010000-\U0010ffff]|(?s:.){65}",
        most_columns=4096,
        most_steps=60,
    ),
    Dialect(
        name="spark",
        quotes="``",
        strings="spark",
        doubles="exponent",
        text="CAST({0} AS STRING) COLLATE UTF8_BINARY",
        any="CASE WHEN typeof({0}) NOT IN ('double', 'float') OR CAST({0} AS STRING) <> 'NaN'"
        " THEN CAST({0} AS STRING) COLLATE UTF8_BINARY END",
        nan_tests=("isnan({0})", "NOT isnan({0})"),
        bad_name=r"^\Z|\x00|\$\{",
        most_steps=60,
    ),
    Dialect(
        name="sqlserver",
        quotes="[]",
        strings="sqlserver",
        doubles="exponent",
        magnitudes=(sys.float_info.min, math.inf),
        # Under every collation, = ignores trailing spaces.
        text="CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        compared_text="CAST({0} AS VARBINARY(MAX))",
        date_literal="CAST('{0}' AS DATE)",
        booleans=("0", "1"),
        bad_name=r"^\Z|\s\Z|[\x00\U00010000-\U0010ffff]|(?s:.){129}|\$\(",
        deepest_case=10,
        most_columns=1024,
        most_steps=30,
    ),
    Dialect(
        name="oracle",
        quotes='""',
        strings="oracle",
        doubles="TO_BINARY_DOUBLE({0})",
        thresholds="{0}",
        magnitudes=(1e-130, 1e126),
        number="TO_BINARY_DOUBLE({0})",
        text="UTL_I18N.STRING_TO_RAW({0}, 'AL32UTF8')",
        compared_text="UTL_I18N.STRING_TO_RAW({0}, 'AL32UTF8')",
        date="TRUNC({0})",
        booleans=("0", "1"),
        nan_tests=("{0} = BINARY_DOUBLE_NAN", "{0} <> BINARY_DOUBLE_NAN"),
        empty_is_null=True,
        ignores_case=False,
        longest_name=128,
        bad_name=r'^\Z|[\x00"]',
        longest_case=32_767,
        longest_list=1000,
        most_columns=1000,
    ),
    Dialect(
        name="bigquery",
        quotes="``",
        strings="backslash",
        doubles="exponent",
        text="COLLATE(CAST({0} AS STRING), '')",
        any="CASE WHEN {0} = {0} THEN CAST({0} AS STRING) END",
        nan_tests=("IS_NAN({0})", "NOT IS_NAN({0})"),
        nan_is_largest=False,
        bad_name=r'^\Z|[\x00-\x1f!"$()*,./;?@[\\\]^`{}~]|.{301}',
        most_columns=10_000,
    ),
    Dialect(
        name="snowflake",
        quotes='""',
        strings="backslash",
        doubles="CAST('{0}' AS DOUBLE)",
        text="COLLATE(CAST({0} AS VARCHAR), '')",
        number="CAST({0} AS DOUBLE)",
        nan_tests=("{0} = CAST('NaN' AS DOUBLE)", "{0} <> CAST('NaN' AS DOUBLE)"),
        longest_list=16_384,
        ignores_case=False,
        bad_name=r"^\Z|\x00|(?s:.){256}",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}
