"""A user's own template: the example, and what the sandbox refuses."""

from pathlib import Path

import pytest

import tree2rules as t2r

RULES = t2r.parse('META source = "it\'s"\nIF `a "b"` > 1 THEN y = "it\'s"')


def test_the_example_prints_a_plan_with_the_declarations_in_it():
    rules = t2r.parse('INPUT age: number DEFAULT 30 INPUT home: text IF age > 25 AND home = "own" THEN ok = true')
    outline = rules.compile(template=Path(__file__).parents[2] / "examples" / "outline.j2", style="rules")
    assert 'ok\n    when age > 25 or missing; and home in "own": true\n    else: no decision\n\nEnd' in outline


def rendered(tmp_path, text, **options):
    (tmp_path / "own.j2").write_text(text)
    return RULES.compile(template=tmp_path / "own.j2", **options)


def test_a_template_has_the_filters_of_its_dialect(tmp_path):
    text = "{{ inputs[0].name | sql_name }} {{ meta.source | sql }} {{ decisions[0].outcomes[0].value | python }}"
    assert rendered(tmp_path, text, dialect="postgres") == '"a ""b""" \'it\'\'s\' "it\'s"'
    assert rendered(tmp_path, text, dialect="spark") == "`a \"b\"` 'it\\'s' \"it's\""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ inputs.__class__ }}", "unsafe"),
        ("{{ decisions[0].fact.__init__.__globals__ }}", "unsafe"),
        ("{{ meta.clear() }}", "unsafe"),
        ("{{ '{0.__class__}'.format(inputs) }}", "unsafe"),
        ("{% include 'python.j2' %}", "cannot include"),
        ("{{ nothing }}", "'nothing' is undefined"),
        ("{% for %}", "Expected an expression"),
        ("{{ 1 | no_such_filter }}", "no_such_filter"),
        ("{{ 1 / 0 }}", "division by zero"),
    ],
)
def test_a_bad_template_is_one_line_with_its_place(tmp_path, text, cause):
    with pytest.raises(t2r.Error, match=rf"own\.j2:2: [^\n]*{cause}[^\n]*$"):
        rendered(tmp_path, f"first line\n{text}")
