"""Every keyword of the public functions, with its type and its help. The command line's flags are made from these.

`--help` imports this file, so it stays light. None always stands for a keyword's default.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Annotated, Any, NamedTuple, TypedDict

from tree2rules.codegen.options import DialectName, Form, Style
from tree2rules.learners.options import (
    Algorithm,
    ClassWeight,
    Criterion,
    Directions,
    Folds,
    Pruning,
    RiskForm,
    Simplification,
    Task,
)
from tree2rules.verify.options import DEFAULT_LIMIT

Names = Iterable[str]
"""One name, or several. In the terminal, a list with commas."""
File = str | PathLike[str]
Orders = Mapping[str, Iterable[Any]]
"""For each column, its values from the lowest up."""


class Flag(NamedTuple):
    """How a keyword shows in `--help`."""

    help: str
    metavar: str | None = None
    """What stands for the value. Without one, a choice lists its values."""
    spelling: str | None = None
    """For a flag that is not simply named after its keyword."""


PERCENT = "P%"
"""The metavar of a share, which the terminal also takes as a percentage."""


class TableFileKeywords(TypedDict, total=False):
    """How to read a file's cells, be they data or a decision table."""

    sheet: Annotated[str | int | None, Flag("The workbook's sheet, by name or number.")]
    encoding: Annotated[str | None, Flag("The file's text encoding, such as gbk or cp1252.")]
    separator: Annotated[str | None, Flag("What stands between cells: a character, tab or space.", "CHAR")]
    header_row: Annotated[int | None, Flag("The row that holds the names, counting from 1.", "N")]
    decimal: Annotated[str | None, Flag("The decimal mark: . or ,", "CHAR")]
    date_format: Annotated[str | None, Flag("How dates are written, such as %d/%m/%Y.", "FORMAT")]
    first_year: Annotated[int | None, Flag("Read two-digit years as the hundred from this one.", "YEAR")]


class ReadKeywords(TableFileKeywords, total=False):
    """How to read a table."""

    header: Annotated[bool | None, Flag("Whether the first row holds the names.", spelling="--header/--no-header")]
    names: Annotated[Names | None, Flag("Column names for a file without a header.", "COLS")]
    missing: Annotated[Names | None, Flag("The cells that mean missing, in place of the usual ones.", "CELLS")]
    merge_case: Annotated[Names | None, Flag("Columns in which letter case never matters.", "COLS")]
    keep_case: Annotated[Names | None, Flag("Columns in which letter case always matters.", "COLS")]


class _TreeKeywords(TypedDict, total=False):
    algorithm: Annotated[Algorithm | None, Flag("Default: chosen with its pruning, by cross-validation.")]
    criterion: Annotated[Criterion | None, Flag("The impurity that cart lowers; it implies cart. Default: gini.")]
    task: Annotated[Task | None, Flag("Default: classes for text, booleans and up to 20 whole numbers.")]
    prune: Annotated[Pruning | None, Flag("With an algorithm: pessimistic for c45, ccp for cart, none for id3.")]
    max_depth: Annotated[int | None, Flag("The most tests on a path.", "N")]
    min_leaf: Annotated[int | None, Flag("The fewest rows in a leaf. Default: 2 for c45, else 1.", "N")]
    min_gain: Annotated[float | None, Flag("The least gain that a split must have.", "X")]
    early_stop: Annotated[bool | None, Flag("Stop at each split that does not help on validation rows.")]
    confidence: Annotated[float | None, Flag("Of pessimistic pruning; lower prunes more. Default: 0.25.", "X")]
    raising: Annotated[bool | None, Flag("Turn off c45's subtree raising.", spelling="--no-raising")]
    alpha: Annotated[float | None, Flag("Of ccp pruning. Default: by cross-validation and the 1-SE rule.", "X")]
    folds: Annotated[Folds | None, Flag("Of that cross-validation. Default: 10.", "K")]
    validation: Annotated[Any, Flag("Rows for reduced-error pruning and --early-stop.", "FILE")]
    validation_fraction: Annotated[float | None, Flag("Held out if there is no such file. Default: 0.25.", "X")]
    bins: Annotated[int | None, Flag("Equal-frequency bins for id3. Default: supervised MDL.", "N")]
    weight: Annotated[str | None, Flag("A column of sample weights, in any unit.", "COL")]
    count: Annotated[str | None, Flag("A column that says how many times each row occurs.", "COL")]
    class_weight: Annotated[ClassWeight | None, Flag("balanced, or such as yes=5,no=1", "W")]
    seed: Annotated[int | None, Flag("For splits and searches. Default: 0.", "N")]
    strict: Annotated[bool | None, Flag("Make inputs that had no gaps REQUIRED, instead of giving them a DEFAULT.")]
    categorical: Annotated[Names | None, Flag("Columns of numbers that are really categories.", "COLS")]
    ordered: Annotated[Orders | None, Flag("A column's values from the lowest up; may be repeated.", "COL=A,B,C")]
    features: Annotated[Names | None, Flag("The only columns that rules may test.", "COLS")]
    ignore: Annotated[Names | None, Flag("Columns to leave out.", "COLS")]
    use: Annotated[Names | None, Flag("Columns to keep in, though they look like identifiers or free text.", "COLS")]
    sample_weight: Any
    """One number for each row."""
    max_bins: int | None
    """On Spark, the most bins that a column of numbers is cut into."""


class GrowKeywords(_TreeKeywords, ReadKeywords, total=False):
    """How to grow and prune a tree, and how to read its table."""


class ShapeKeywords(TypedDict, total=False):
    """What form the rules take, and how short they are to be."""

    simplify: Annotated[
        Simplification | None, Flag("One rule per leaf; the tree's decisions in fewer (default); a short list.")
    ]
    risk: Annotated[RiskForm | None, Flag("Rank one of two classes: by adding points, or by a list of bands.")]
    positive: Annotated[Any, Flag("Of two classes, the one that the rules describe. Default: the rarer.", "LABEL")]
    max_rules: Annotated[int | None, Flag("At most N rules, with OTHERWISE. By default, a compact list.", "N")]
    max_conditions: Annotated[int | None, Flag("At most N conditions in all. By default, a compact list.", "N")]
    price: Annotated[float | None, Flag("What a condition costs a compact list. Default: 1.", "X")]
    min_share: Annotated[
        float | None, Flag("Of the rows in each band of risk. Default: 1%, or 0.25% for points.", PERCENT)
    ]
    max_flagged: Annotated[float | None, Flag("Set the cut-off to flag at most this share of the rows.", PERCENT)]
    min_precision: Annotated[float | None, Flag("Or so that this share of the flagged rows is positive.", PERCENT)]
    min_recall: Annotated[float | None, Flag("Or so that it catches this share of the positive rows.", PERCENT)]
    monotone: Annotated[Directions | None, Flag("Risk only goes up, or down, as a column rises.", "COL=up|down")]


class RefreshKeywords(TypedDict, total=False):
    """Which rules to start from, and how much of them may change."""

    start: Annotated[Any, Flag("Refresh these rules, in as few edits as the rows pay for.", "OLD.rules")]
    max_edits: Annotated[int | None, Flag("With --from, at most N edits. 0 only counts again.", "N")]
    lock: Annotated[Names | None, Flag("With --from, rules that no edit may touch.", "RULES")]


class LearnKeywords(ShapeKeywords, RefreshKeywords, GrowKeywords, total=False):
    """All that learning rules takes."""

    given: Annotated[
        Any, Flag("Learn beside these rules: from the rows they leave, and on their LETs.", "POLICY.rules")
    ]
    value: Annotated[str | None, Flag("With --risk, count this column's amounts in place of cases.", "COL")]


class DistillKeywords(ShapeKeywords, total=False):
    """Those options of learning that bear on imitating a model."""

    algorithm: Algorithm | None
    task: Task | None
    prune: Pruning | None
    max_depth: int | None
    class_weight: ClassWeight | None
    seed: int | None
    strict: bool | None
    categorical: Names | None
    ordered: Orders | None
    features: Names | None
    ignore: Names | None
    use: Names | None


_Style = Annotated[Style | None, Flag("The fast plan, or one branch per rule. Default: rules, if they are few.")]
_Form = Annotated[Form | None, Flag("Of the SQL. Default: select.")]
_Fact = Annotated[str | None, Flag("Which concluded fact, if not the final one.", "NAME")]


class CompileKeywords(TypedDict, total=False):
    """How to shape generated code. Those from `dialect` on are for SQL."""

    style: _Style
    name: Annotated[
        str | None, Flag("Of the class, package or model, such as com.bank.Loans. Default: after -o.", "NAME")
    ]
    template: Annotated[File | None, Flag("Render your own Jinja2 template.", "FILE")]
    dialect: Annotated[
        DialectName | None,
        Flag("sqlite (the default), duckdb, postgres, mysql, spark, sqlserver, oracle, bigquery or snowflake.", "D"),
    ]
    table: Annotated[str | None, Flag("The table that the SQL reads: name or schema.name. Default: data.", "T")]
    form: _Form
    view: Annotated[str | None, Flag("Write CREATE VIEW NAME. Default for --form view: TABLE_decisions.", "NAME")]
    fact: _Fact
    keep: Annotated[Names | None, Flag("Columns to pass through, such as a key.", "COLS")]
    probabilities: Annotated[bool | None, Flag("Add a column for each class's probability.")]
    because: Annotated[bool | None, Flag("Add FACT_because, with the BECAUSE text of the deciding rules.")]


class _CodeKeywords(TypedDict, total=False):
    code: Annotated[File | None, Flag("Run this deployed file, in place of fresh code.", "FILE")]
    write_cases: Annotated[File | None, Flag("Save the rows and their results, as .jsonl or .csv.", "FILE")]
    style: _Style
    dialect: Annotated[
        DialectName | None, Flag("sqlite (the default), duckdb or spark; postgres or mysql with --db.", "D")
    ]
    db: Annotated[File | None, Flag("Run on your database: postgres://, mysql://, sqlite:/// or duckdb:///.", "URL")]
    table: Annotated[str | None, Flag("Also check this table of --db: name or schema.name.", "T")]
    limit: Annotated[int | None, Flag(f"How many rows of --table to check. Default: {DEFAULT_LIMIT}.", "N")]
    form: _Form
    fact: _Fact
    probabilities: Annotated[
        bool | None,
        Flag("In the SQL. Default: if the rules hold any.", spelling="--probabilities/--no-probabilities"),
    ]


class VerifyKeywords(_CodeKeywords, ReadKeywords, total=False):
    """What code to verify and where, and how to read the table of rows to try."""


class _AnswerKeywords(TypedDict, total=False):
    by: Annotated[str | None, Flag("Give the same figures for each value of this column.", "COL")]
    weight: Annotated[str | None, Flag("A column of sample weights.", "COL")]
    fact: _Fact
    target: Annotated[str | None, Flag("The column with the answers, if not named after the fact.", "COL")]


class EvaluateKeywords(_AnswerKeywords, ReadKeywords, total=False):
    """Where a table's answers are, and how to read it."""


class ReportKeywords(EvaluateKeywords, total=False):
    """What else a report checks."""

    monotone: Annotated[
        Directions | None, Flag("Prove that the fact only goes up, or down, as an input rises.", "INPUT=up|down")
    ]
