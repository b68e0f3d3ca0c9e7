"""The dialects that are not executed here, and the names that each dialect refuses."""

import pytest

import tree2rules as t2r
from tests.support.random_rules import AWKWARD_TEXTS, rule_base
from tree2rules.model.text import name_text, value_text

sqlglot = pytest.importorskip("sqlglot")
exp = sqlglot.exp

READERS = {"sqlserver": "tsql", "oracle": "oracle", "bigquery": "bigquery", "snowflake": "snowflake"}
VENDORS = pytest.mark.parametrize("dialect", READERS)


def parsed(rules, dialect, **options):
    (statement,) = sqlglot.parse(rules.compile("sql", dialect=dialect, **options), read=READERS[dialect])
    assert not statement.find(exp.Command)
    return statement


def nesting(statement):
    def depth(case):
        return 0 if case is None else 1 + depth(case.find_ancestor(exp.Case))

    return max(map(depth, statement.find_all(exp.Case)))


@VENDORS
def test_every_form_parses_and_reads_only_known_columns(dialect):
    compiled = 0
    for seed in range(40):
        rules = rule_base(seed, awkward=seed % 2)
        style = ("plan", "rules")[seed // 2 % 2]
        try:
            select = parsed(rules, dialect, style=style, table="sales.cases")
        except t2r.Error as error:
            assert str(error).startswith((f"{dialect} cannot have a column", f"{dialect} has no literal"))
            continue
        compiled += 1
        assert select.named_selects[:2] == [rules.facts[0], f"{rules.facts[0]}_rule"]
        assert {column.name for column in select.find_all(exp.Column) if column.this.quoted} <= set(rules.model.kinds)
        assert parsed(rules, dialect, style=style, form="view").kind == "VIEW"
        assert not parsed(rules, dialect, style=style, form="expression", fact=rules.facts[-1]).find(exp.Select)
    assert compiled >= 20


def evaluated(node):
    if isinstance(node, exp.Paren):
        return evaluated(node.this)
    if isinstance(node, exp.Binary):
        return evaluated(node.left) + evaluated(node.right)
    return chr(int(node.find(exp.Literal).name)) if isinstance(node, exp.Func) else node.name


@VENDORS
@pytest.mark.parametrize("text", AWKWARD_TEXTS)
def test_text_reads_back_as_it_was_written(dialect, text):
    assert evaluated(parsed(t2r.parse(f"OTHERWISE y = {value_text(text)}"), dialect, form="expression")) == text


def test_sql_server_nests_ten_cases_at_most():
    leaves = [f"IF {at} < x <= {at + 1} THEN y = {at}" for at in range(4096)]
    rules = t2r.parse("\n".join([*leaves, "IF y > 5 THEN z = 1"]))
    assert nesting(parsed(rules, "oracle", form="expression", fact="y")) > 10
    assert nesting(parsed(rules, "sqlserver", form="expression", fact="y")) == 10
    assert nesting(parsed(rules, "sqlserver", form="expression", fact="z")) <= 10


def test_oracle_lists_a_thousand_values_at_most():
    rules = t2r.parse(f"IF x IN {{{', '.join(str(2 * at) for at in range(2500))}}} THEN y = 1")
    lists = parsed(rules, "oracle", form="expression").find_all(exp.In)
    assert sorted(len(found.expressions) for found in lists) == [500, 1000, 1000]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "mysql", "spark", "sqlserver", "bigquery"])
@pytest.mark.parametrize(
    ("text", "keep", "names"),
    [
        ("IF age > 1 AND Age > 1 THEN y = 1", [], "'age' and 'Age'"),
        ("IF x > 1 THEN y = 1 AND Y_rule = 2", [], "'y_rule' and 'Y_rule'"),
        ("IF x > 1 THEN y = 1", ["X"], "'X' and 'x'"),
    ],
)
def test_names_that_differ_only_in_case_are_refused_together(dialect, text, keep, names):
    with pytest.raises(t2r.Error, match=f"{dialect} cannot tell the names {names} apart"):
        t2r.parse(text).compile("sql", dialect=dialect, keep=keep)


def test_names_that_postgres_would_cut_to_one_are_refused_together():
    with pytest.raises(t2r.Error, match=r"cannot tell the names 'x+1' and 'x+2' apart"):
        t2r.parse(f"IF {'x' * 63}1 > 1 AND {'x' * 63}2 > 1 THEN y = 1").compile("sql", dialect="postgres")


@pytest.mark.parametrize(
    ("dialect", "name"),
    [
        ("postgres", "é" * 32),
        ("mysql", "pad "),
        ("mysql", "😀"),
        ("spark", "${x}"),
        ("oracle", 'a"b'),
        ("bigquery", "a.b"),
    ],
)
def test_a_name_that_the_engine_cannot_hold_is_refused(dialect, name):
    with pytest.raises(t2r.Error, match="rename it"):
        t2r.parse(f"IF {name_text(name)} > 1 THEN y = 1").compile("sql", dialect=dialect)


def test_sqlite_refuses_a_view_that_would_rename_a_column():
    with pytest.raises(t2r.Error, match="a view in sqlite cannot have a column named 'True'"):
        t2r.parse("IF x > 1 THEN `True` = 1").compile("sql", form="view")


@pytest.mark.parametrize("target", ["python", "javascript", "sql"])
@pytest.mark.parametrize("text", ["IF x > 1 THEN assumed = 1", "IF x > 1 THEN y = 1 AND y_rule = 2"])
def test_outputs_with_one_name_are_refused(target, text):
    with pytest.raises(t2r.Error, match="two outputs would be named"):
        t2r.parse(text).compile(target)
