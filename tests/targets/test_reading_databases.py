"""`--db`: a table or a query gives what a CSV of the same rows does, and nothing is ever written."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r
from tests.support import drift
from tests.targets.engines import DATABASES
from tree2rules.databases import connection, embedded

COLUMNS = "id INTEGER, income DOUBLE PRECISION, debt DECIMAL(4, 3), late INTEGER, age INTEGER, region VARCHAR(8), "
COLUMNS += "owner BOOLEAN, joined DATE, bad VARCHAR(3)"


def applicants():
    table = drift.noisy_list(900, 0).drop(columns="noise")
    table.insert(0, "id", range(1, len(table) + 1))
    table.insert(7, "joined", pd.Timestamp("2020-01-01") + pd.to_timedelta(table.id * 37 % 900, "D"))
    table.loc[(table.joined > "2022-01-01") & ~table.owner, "bad"] = "yes"
    table.loc[::9, "income"] = np.nan
    return table.assign(joined=table.joined.dt.strftime("%Y-%m-%d"), income=table.income + 0.5)


def literal(cell):
    return "NULL" if pd.isna(cell) else repr(cell)


@pytest.fixture(params=DATABASES)
def database(request, engines, tmp_path):
    """The URL of one that has the table `applicants`."""
    rows = ", ".join(f"({', '.join(map(literal, row))})" for row in applicants().to_numpy(object).tolist())
    statements = [f"CREATE TABLE applicants ({COLUMNS})", f"INSERT INTO applicants VALUES {rows}"]
    applicants().to_csv(tmp_path / "applicants.csv", index=False)
    if request.param in ("sqlite", "duckdb"):
        file = tmp_path / "bank"
        with closing({"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(str(file))) as opened:
            for statement in statements:
                opened.execute(statement)
            opened.commit()
        yield f"{request.param}:///{file}"
        return
    server = engines(request.param)
    for statement in statements:
        server.database.execute(statement)
    yield server.url
    server.database.execute("DROP TABLE applicants")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module in (connection, embedded):
        monkeypatch.setattr(module, "ROWS_PER_BATCH", 250)


def test_every_command_gives_what_it_does_for_a_csv(database, cli):
    table = ("--db", database, "--table", "applicants")
    query = ("--db", database, "--query", "SELECT * FROM applicants ORDER BY id; -- all of them")
    code, rules, notes = cli("learn", "applicants.csv")
    assert code == 0 and "owner = " in rules and "INPUT joined: date" in rules
    assert cli("learn", *table) == cli("learn", *query) == (0, rules, notes)
    Path("a.rules").write_text(rules)
    Path("b.rules").write_text('IF owner THEN bad = "yes" OTHERWISE bad = "no"')
    commands = [
        ("run", "a.rules", "--keep", "id,region"),
        ("evaluate", "a.rules", "--by", "region"),
        ("diff", "a.rules", "b.rules"),
        ("learn", "--from", "b.rules"),
    ]
    for command in commands:
        assert cli(*command, *table)[:2] == cli(*command, "applicants.csv")[:2], command
    assert cli("report", "a.rules", *table, "-o", "a.html")[0] == 0 and "900" in Path("a.html").read_text()


def test_sql_that_is_learned_from_a_table_reads_that_table(database, cli):
    assert cli("learn", "--db", database, "--table", "applicants", "-o", "a.rules", "-o", "a.sql")[0] == 0
    assert cli("verify", "a.rules", "--code", "a.sql", "--db", database, "--table", "applicants")[0] == 0


def test_single_precision_is_read_exactly_and_in_order(database, cli):
    Path("a.rules").write_text("IF x > 0.1 THEN above = true OTHERWISE above = false")
    query = "SELECT id, CAST(0.1 AS FLOAT4) AS x FROM applicants WHERE id < 3 ORDER BY id DESC"
    query = query.replace("FLOAT4", "FLOAT") if database.startswith("mysql") else query
    above = "false,otherwise" if database.startswith("sqlite") else "true,1"
    _, shown, _ = cli("run", "a.rules", "--db", database, "--query", query, "--keep", "id")
    assert shown.splitlines()[1:] == [f"2,{above},false", f"1,{above},false"]


def test_no_rows(database, cli):
    Path("a.rules").write_text("IF age > 1 THEN y = 1")
    nothing = ("--db", database, "--query", "SELECT * FROM applicants WHERE id < 0")
    assert cli("run", "a.rules", *nothing)[:2] == (0, "y,y_rule,assumed\n")
    assert "has no rows" in cli("learn", *nothing)[2]


@pytest.mark.parametrize(
    "flags",
    [
        ("--table", "nobody"),
        ("--table", "applicants; DROP TABLE applicants"),
        ("--query", "SELECT nothing FROM applicants"),
        ("--query", "SELECT 'open"),
        ("--query", "DELETE FROM applicants"),
        ("--query", "SELECT 1; DELETE FROM applicants"),
        ("--query", "WITH gone AS (DELETE FROM applicants RETURNING *) SELECT * FROM gone"),
        ("--query", "WITH kept AS (SELECT 1) DELETE FROM applicants"),
    ],
)
def test_a_wrong_table_or_query_gets_one_line_and_changes_nothing(database, cli, flags):
    code, shown, error = cli("learn", "--db", database, *flags)
    assert (code, shown, error.count("\n")) == (2, "", 1) and error.startswith("error: ")
    assert "900 rows" in cli("learn", "--db", database, "--table", "applicants")[2]


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_wrong_password_is_never_shown(server, engines, cli):
    url = engines(server).url.replace("://postgres@", "://nobody:s3cret@").replace("://root@", "://root:s3cret@")
    code, _, error = cli("learn", "--db", url, "--table", "applicants")
    assert (code, error.count("\n")) == (2, 1) and "cannot open" in error and "s3cret" not in error
    assert "s3cret" not in cli("learn", url)[2]


def test_the_database_is_never_the_output(cli):
    with closing(sqlite3.connect("bank.csv")) as opened:
        opened.execute("CREATE TABLE t (x)")
    Path("a.rules").write_text("IF x > 1 THEN y = 1")
    assert "also an input" in cli("run", "a.rules", "--db", "bank.csv", "--table", "t", "-o", "bank.csv", "--force")[2]


def test_python_takes_any_arrow_stream():
    table = applicants().drop(columns="joined")
    rules = t2r.learn(table)
    assert t2r.learn(duckdb.from_df(table)) == rules
    assert rules.predict(duckdb.from_df(table)).equals(rules.predict(table))
