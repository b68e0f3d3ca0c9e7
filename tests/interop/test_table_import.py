"""Decision tables as people type them."""

import csv
from datetime import date
from zipfile import ZipFile

import openpyxl
import pytest

import tree2rules as t2r


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8") as file:
            file.write(table) if isinstance(table, str) else csv.writer(file).writerows(table)
        return t2r.from_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    ("cell", "test"),
    [
        (">= 18", "x >= 18"),
        ("≥18", "x >= 18"),
        ("18+", "x >= 18"),
        ("18 or more", "x >= 18"),
        ("Under 18", "x < 18"),
        ("[1..5]", "1 <= x <= 5"),
        ("]1..5[", "1 < x < 5"),
        ("1-5", "1 <= x <= 5"),
        ("10 – 50", "10 <= x <= 50"),
        ("-5 to -1", "-5 <= x <= -1"),
        ("between 1 and 5", "1 <= x <= 5"),
        ("> 1 and <= 5", "1 < x <= 5"),
        ("< 1, > 5", "x < 1 OR x > 5"),
        ("1, 5", "x IN {1, 5}"),
        ("1,2,3", "x IN {1, 2, 3}"),
        ("<> 3", "x != 3"),
        ("not(1, 2)", "x NOT IN {1, 2}"),
        ("> $1,250.50", "x > 1250.5"),
        ("1,000-5,000.5", "1000 <= x <= 5000.5"),
        ("<= 7%", "x <= 0.07"),
        ("> 5 or missing", "(x > 5 OR MISSING)"),
        ("not missing", "x IS NOT MISSING"),
        ("2024-03-01", "x = 2024-03-01"),
        ("2024-03-01 - 2024-04-30", "2024-03-01 <= x <= 2024-04-30"),
        (">= 31/01/2024", "x >= 2024-01-31"),
        ("TRUE", "x = true"),
        ("a, b or c", 'x IN {"a", "b", "c"}'),
        ('"a, b", self-employed', 'x IN {"a, b", "self-employed"}'),
        ("007", 'x = "007"'),
        ("O'Neil, 'A B'", 'x IN {"O\'Neil", "A B"}'),
    ],
)
def test_a_cell(read, cell, test):
    rules = read([["x", "y"], [cell, "1"], ["-", "0"]])
    assert rules.diff(t2r.parse(f"IF {test} THEN y = 1 OTHERWISE y = 0")).equivalent, str(rules)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,5"], "cell A2: .* one number or several"),
        (["0-10", "10-20"], "(?s)cell A2: .*10 is also the end.*cell A3"),
        (["5-1"], "no value lies"),
        ([">= 18, < 65"], "a comma means or"),
        (["n/a"], "may mean several things"),
        (["not employed"], "a value or a denial"),
        (["> limit"], "no test that can be read"),
        (["18 <= x < 65"], "no test that can be read"),
        (["> 5 kg"], "no test that can be read"),
        (["> 5", "high"], "A2: .* also holds text"),
        (["Gold", "gold"], "nearly the same"),
        (["> 01/02/2024"], "column 'x': .*date_format"),
        (["#REF!"], "spreadsheet's error"),
        (["", "> 5"], "row 2: .* would hide the rows below"),
    ],
)
def test_a_cell_in_doubt(read, cells, cause):
    with pytest.raises(t2r.Error, match=cause):
        read([["x", "y"], *([cell, "1"] for cell in cells)])


CLEAN = 'IF age < 18 THEN fee = 1.5 IF age >= 18 AND kind IN {"a", "b"} THEN fee = 2.5 OTHERWISE fee = 4'


@pytest.mark.parametrize(
    "text",
    [
        'age,kind,fee\n<18,,1.5\n>=18,"a, b",2.5\n-,*,4\n',
        "\ufeffFees for 2024;;\r\n\r\nage;kind;fee\r\n<18;;1,5\r\n;;\r\n>=18;a, b;2,5\r\nany;;4\r\n",
        "\tIF\t\tTHEN\t\t\n#\tage\tkind\tfee\tNotes\t\n1\t<18\t\t1.5\tyoung\t\n2\t>=18\ta;b\t2.5\t\t\n3\t\t\t4\t\t\n",
        'F,IF age,IF kind,THEN fee\n1,<18,,1.5\n2,>=18,"a, b",2.5\n3,,,4\n',
    ],
    ids=range(4),
)
def test_layouts(read, text):
    assert read(text).diff(t2r.parse(CLEAN)).equivalent


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<18,1\n>=18,2\n", "no name for a column"),
        ("a,,y\n1,2,3\n", "cell B1: the column has no name"),
        ("a,a,y\n1,2,3\n", "two columns"),
        ("a,y\n1,2\nas of May,\n", "also|not a number|no result"),
        ("a,y\n1,(5)\n", "negative amount"),
        ("a,y\n1,(a) OTHERWISE z = (1)\n", "more than one"),
        ("a,y\nb,2\nc,3\nTotal,5\n", "row 4.*a total"),
        ("a,y\n", "no header with rules"),
        ("", "no header with rules"),
    ],
)
def test_a_layout_in_doubt(read, text, cause):
    with pytest.raises(t2r.Error, match=cause):
        read(text)


def test_the_row_that_wins_gives_every_result(read):
    rules = read("age,action,reason\n>= 18,approve,\n-,decline,too young\n", results=["action", "reason"])
    assert [rules.decide({"age": age})["reason"] for age in (30, 10)] == [None, "too young"]


def test_sums_and_formulas(read):
    assert read("C+,x,points\n1,> 0,2\n2,> 1,(x * 10)\n").decide({"x": 2})["points"] == 22
    assert read("x,ADD points\n-,5\n> 1,2\n").decide({"x": 2}) == {"points": 7}


def test_merged_cells_dates_and_percentages_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    rows = [
        ["Rates"],
        ["kind", "day", "rate"],
        ["a", date(2024, 3, 1), 0.07],
        [None, "> 2024-03-01", 0.08],
        ["b", None, 0.09],
    ]
    for row in rows:
        sheet.append(row)
    for cell in sheet["C"]:
        cell.number_format = "0%"
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    rules = t2r.from_table(tmp_path / "t.xlsx")
    cases = [("a", "2024-03-01"), ("a", "2024-05-01"), ("b", "2024-05-01")]
    assert [rules.decide({"kind": kind, "day": day})["rate"] for kind, day in cases] == [0.07, 0.08, 0.09]


def test_merged_cells_in_opendocument(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [
        cell("kind") + cell("n") + cell("y"),
        cell("a", 'table:number-rows-spanned="2"') + cell("1") + cell("u"),
        "<table:covered-table-cell/>" + cell("2") + cell("v"),
    ]
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
    with ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
        )
    rules = t2r.from_table(tmp_path / "t.ods")
    assert [rules.decide({"kind": kind, "n": 2})["y"] for kind in "ab"] == ["v", None]
