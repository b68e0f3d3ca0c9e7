"""The command, its data and tables, and what it must never do."""

import json
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import tree2rules as t2r
from tests.targets.engines import DATABASES, QUICK, on
from tree2rules.databases import DatabaseError
from tree2rules.databases.address import parse_address

TEXT = """
INPUT age: number
INPUT home: {"own", "rent"} DEFAULT "own"
INPUT late: boolean
RULE young: IF age <= 25.1 AND home = "rent" THEN risk = "high"
RULE shadowed: IF age <= 20 AND home = "rent" THEN risk = "low"
IF late = true THEN risk = "high"
OTHERWISE risk = "low"
"""
RULES = t2r.parse(TEXT)
COLUMNS = "(id INTEGER, age REAL, home CHAR(6), late BOOLEAN)"
ROWS = "(1, 25.1, 'rent', FALSE), (2, NULL, 'boat', TRUE), (3, 60, NULL, NULL)"


@pytest.fixture(autouse=True)
def rule_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loan.rules").write_text(TEXT)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def db(engine):
    """Makes the table `loans`, and gives the URL of its database."""

    def made(columns=COLUMNS, rows=ROWS):
        statements = [f"CREATE TABLE loans {columns}", f"INSERT INTO loans VALUES {rows}"]
        if engine.url:
            for statement in statements:
                engine.database.execute(statement)
            return engine.url
        driver = sqlite3 if engine.name == "sqlite" else pytest.importorskip("duckdb")
        with closing(driver.connect("bank.db")) as connection:
            for statement in ["PRAGMA journal_mode = WAL"] * (driver is sqlite3) + statements:
                connection.execute(statement)
            connection.commit()
        return f"{engine.name}:///bank.db"

    yield made
    engine.database.execute("DROP TABLE IF EXISTS loans")


def test_it_reports_rows_rules_and_a_rule_that_cannot_fire(cli):
    Path("cases.csv").write_text("late,age,home\ntrue,20,rent\n,,own\n")
    code, out, err = cli("verify", "loan.rules", "cases.csv", "--to", "python")
    assert (code, err) == (0, "")
    assert "built from the rules, 2 of yours)\nrules exercised: 3 of 4\n" in out
    assert out.endswith(
        "note: found no input that reaches rule shadowed of risk\nOK: the code decides as the rules do\n"
    )


def test_a_stale_file_exits_1_and_shows_the_rows(cli):
    Path("old.sql").write_text(t2r.parse(TEXT.replace("25.1", "24")).compile("sql", dialect="duckdb", form="view"))
    Path("cases.csv").write_text("late,age,home\nfalse,20,rent\nfalse,25,rent\n")
    code, out, _ = cli("verify", "loan.rules", "cases.csv", "--code", "old.sql")
    assert code == 1
    assert "engine: DuckDB" in out
    assert "old.sql was compiled from other rules" in out
    assert 'age = 25, home = "rent", late = false\n  risk: the rules give "high", and the code gives "low"' in out
    code, out, _ = cli("verify", "loan.rules", "--code", "old.sql", "--json")
    report = json.loads(out)
    assert (code, report["ok"], report["disagreements"][0]["output"][:4]) == (1, False, "risk")


@on(*QUICK)
def test_a_frame_with_values_that_an_engine_may_not_hold(engine):
    frame = pd.DataFrame({"age": [1.0, float("inf"), None], "home": ["rent", "own", "a\0b"], "late": True})
    result = engine.verify(RULES, frame)
    assert result.ok, str(result)
    assert result.given_rows == (2 if engine.name in ("clips", "postgres", "mysql") else 3)
    assert any("left out 1 row" in note for note in result.notes) == (result.given_rows == 2)


@on(*QUICK)
@pytest.mark.parametrize("text", ["", "this is ( not code"])
def test_code_that_does_not_load_is_a_finding(engine, text):
    Path("code").write_text(text)
    result = engine.verify(RULES, code="code")
    assert (result.ok, len(result.problems), "\n" in result.problems[0]) == (False, 1, False)


@on("python", "javascript", "clips", "sqlite", "postgres")
def test_a_file_for_other_rules_altogether_is_a_finding(engine):
    Path("code").write_text(engine.compile(t2r.parse("IF height > 2 THEN tall = true")))
    assert not engine.verify(RULES, code="code").ok


@on(*DATABASES)
@pytest.mark.parametrize(
    "shape", [{"form": "expression"}, {"view": "s.v", "table": '"a.b".from', "keep": ["id", "age"]}]
)
def test_deployed_sql_of_any_form_is_pointed_at_the_rows(engine, shape):
    Path("code.sql").write_text(f"/* FROM here; */ {engine.compile(RULES, **shape)};\n-- the end")
    result = engine.verify(RULES, code="code.sql")
    assert result.ok, str(result)


@on(*DATABASES)
def test_a_real_table_is_checked_and_nothing_is_left_or_changed(engine, db, cli):
    url = db("(id INTEGER, age FLOAT4, home CHAR(6), late BOOLEAN)")
    listing = "SELECT table_name FROM information_schema.tables"

    def state():
        return files(), engine.url and [
            sorted(engine.database.execute(query)[1]) for query in (listing, "SELECT * FROM loans")
        ]

    before = state()
    code, out, _ = cli("verify", "loan.rules", "--db", url, "--table", "loans")
    assert code == 0, out
    assert "3 of yours" in out
    assert "column 'home' of loans has 1 value outside the input's set, such as 'boat'" in out
    assert state() == before
    assert (
        "only 2 rows of loans were read"
        in cli("verify", "loan.rules", "--db", url, "--table", "loans", "--limit", 2)[1]
    )


@on(*DATABASES)
def test_columns_that_do_not_fit_are_named(engine, db):
    url = db("(age VARCHAR(9), homes VARCHAR(9), late INTEGER)", "('N/A', 'own', 2), (NULL, NULL, NULL)")
    assert RULES.verify("sql", db=url, table="loans").problems == (
        "loans has no column 'home'; did you mean 'homes'?",
        "column 'age' of loans must hold a number, but has 1 value of another type, such as 'N/A'",
        "column 'late' of loans must hold true or false, but has 1 value of another type, such as 2",
    )
    with pytest.raises(t2r.Error, match="cannot read the table lones: "):
        RULES.verify("sql", db=url, table="lones")


@on("sqlite")
def test_a_table_of_imported_text_fits(engine, db):
    db("(age TEXT, home TEXT, late TEXT)", "('9', 'rent', 'False'), ('100', 'rent', '0'), ('', '', '')")
    result = RULES.verify("sql", db=Path("bank.db"), table="loans")
    assert (result.ok, result.given_rows) == (True, 3)


@on(*DATABASES)
@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM loans",
        "SELECT 1 FROM data; DELETE FROM loans",
        "WITH a AS (SELECT 1 FROM data) DELETE FROM loans",
        "WITH a AS (SELECT 1 FROM data), b AS (DELETE FROM loans RETURNING id) SELECT * FROM b",
    ],
)
def test_deployed_sql_cannot_change_a_table(engine, db, text):
    url = db()
    Path("code.sql").write_text(text)
    assert RULES.verify("sql", db=url, code="code.sql").problems
    assert RULES.verify("sql", db=url, table="loans").given_rows == 3


@on("sqlite", "postgres", "mysql")
def test_queries_run_where_they_cannot_write(engine):
    with pytest.raises(DatabaseError, match=r"(?i)read.?only"):
        engine.database.query("CREATE TABLE intruder (x INTEGER)")


@pytest.mark.parametrize(
    "db", ["sqlite:///typo.db", "duckdb:///typo.db", "typo.db", "sqlite:///loan.rules", "duckdb:///loan.rules"]
)
def test_a_mistyped_file_is_an_error_and_creates_nothing(cli, db):
    before = files()
    code, _, err = cli("verify", "loan.rules", "--db", db)
    assert (code, err.count("\n"), files()) == (2, 1, before)


@on("postgres", "mysql")
@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2%40x", "x@hunter2", "x/hunter2#", "hunter2?a=hunter2", "hunter2%00"]
)
def test_the_password_is_never_printed(engine, cli, password):
    scheme, _, rest = engine.url.partition("://")
    for url in (
        f"{scheme}://nobody:{password}@{rest.partition('@')[2]}",
        f"{engine.url}&user=nobody&password={password}",
    ):
        code, out, err = cli("verify", "loan.rules", "--db", url)
        assert (code, out, err.count("\n")) == (2, "", 1)
        assert "hunter2" not in err


@on("mysql")
def test_a_password_with_odd_characters_opens_the_database(engine):
    engine.database.execute("CREATE USER clerk@localhost IDENTIFIED BY 'p@ss/é:1'")
    engine.database.execute("GRANT SELECT, CREATE TEMPORARY TABLES ON tests.* TO clerk@localhost")
    result = engine.verify(RULES, db=engine.url.replace("root@", "clerk:p@ss/é:1@"))
    assert result.ok
    assert "p@ss" not in f"{result} {result!r} {result.to_dict()}"


def test_a_url_is_read_without_connecting():
    address = parse_address("postgresql+psycopg://me:a%20b@[::1]:6543/bank?sslmode=require", None)
    wanted = {"user": "me", "password": "a b", "host": "::1", "port": "6543", "database": "bank", "sslmode": "require"}
    assert (address.dialect, address.settings) == ("postgres", wanted)
    assert "a b" not in repr(address)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "choose a target"),
        ("--dialect oracle", "verify cannot run oracle"),
        ("--dialect postgres", "give --db"),
        ("--dialect sqlight", "dialect must be one of"),
        ("--to python --dialect duckdb", "an option of the sql target"),
        ("--to sql --table loans", "--table needs --db"),
        ("--db password=hunter2", "neither a file that exists nor a URL"),
        ("--code absent.py", "cannot read absent.py"),
        ("--code loan.rules --to sql --style rules", "cannot go with a file"),
        ("--db sqlite:///loan.rules --dialect duckdb", "--dialect is duckdb, but the database is sqlite"),
        ("absent.csv --to python", "absent.csv"),
    ],
)
def test_bad_usage_is_exit_2(cli, arguments, message):
    code, out, err = cli("verify", "loan.rules", *arguments.split())
    assert (code, out) == (2, "")
    assert message in err
    assert "hunter2" not in err


def test_an_unknown_option_gets_a_suggestion():
    with pytest.raises(t2r.Error, match="did you mean 'dialect'"):
        RULES.verify("sql", dialects="duckdb")


@on("duckdb")
def test_results_stay_with_their_rows_in_a_table_that_could_be_scanned_in_parallel(engine):
    # A list this long is what makes DuckDB give up the order, in a table of more than one row group.
    listed = ", ".join(f'"w{at}"' for at in range(20))
    rules = t2r.parse(f"IF word IN {{{listed}}} THEN y = 1 OTHERWISE y = 0")
    assert not engine.wrong(rules, [{"word": f"w{at % 51}"} for at in range(130_000)])


@pytest.mark.parametrize(
    ("rest", "settings"),
    [
        ("me:a+b/c#d?e@Host/bank", {"user": "me", "password": "a+b/c#d?e", "host": "Host", "database": "bank"}),
        ("me:[x]@y@host", {"user": "me", "password": "[x]@y", "host": "host"}),
        ("%2Ftmp%2FDb:5433?password=a+b%26c#d&&port=", {"host": "/tmp/Db", "port": "5433", "password": "a+b&c#d"}),
    ],
)
def test_a_url_keeps_the_characters_that_mean_something_on_the_web(rest, settings):
    assert parse_address(f"postgres://{rest}", None).settings == settings


@pytest.mark.parametrize("rest", ["me:hunter2", "me:[hunter2", "host?password=a&hunter2", "[::1]5433", "host:"])
def test_not_even_the_traceback_of_a_bad_url_holds_the_password(rest):
    with pytest.raises(t2r.Error) as raised:
        parse_address(f"postgres://{rest}", None)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@on("sqlite")
@pytest.mark.parametrize("text", ["SELECT 'open FROM data", "SELECT `open FROM data"])
def test_sql_with_an_open_quote_is_a_finding(engine, text):
    Path("code.sql").write_text(text)
    assert "left open" in engine.verify(RULES, code="code.sql").problems[0]


def test_python_hears_keywords_and_not_flags():
    with pytest.raises(t2r.Error, match="so table needs db="):
        RULES.verify("sql", table="loans")
