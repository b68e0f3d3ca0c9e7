"""The SQL target: a SELECT, a CREATE VIEW or a bare expression."""

from tree2rules.codegen import dbt
from tree2rules.codegen.context import Context
from tree2rules.codegen.dialect import Dialect
from tree2rules.codegen.dialects import DIALECTS
from tree2rules.codegen.layout import filled
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.rendering import render
from tree2rules.codegen.sql_cases import wrapped
from tree2rules.codegen.sql_expression import bare_expression
from tree2rules.codegen.sql_facts import SqlFacts
from tree2rules.codegen.sql_select import SelectWriter
from tree2rules.codegen.sql_tables import table_name
from tree2rules.errors import Error
from tree2rules.model.digest import digest
from tree2rules.transform.plans import Plans


def write_sql(plans: Plans, options: CompileOptions) -> str:
    dialect = DIALECTS[options.dialect]
    facts = SqlFacts(Context(plans), dialect, as_list=options.style == "rules")
    view = _view_name(options)
    parts: dict[str, object]
    if options.form == "expression":
        parts = {"expression": bare_expression(facts, options.fact)}
    else:
        steps, result = SelectWriter(facts, options).subqueries(is_view=view is not None)
        parts = {"expression": None, "steps": steps, "result": result, "view": view and table_name(view, dialect)}
    parts["form_line"] = dbt.HEADER if options.form == "dbt" else ""
    code = filled(render("sql.j2", **parts, dialect=dialect, digest=digest(plans.rules), wrapped=wrapped), "    ")
    # Literals and comments escape their ampersands, so one that is left stands in a name.
    if dialect.ampersand_guard and options.form != "dbt" and "&" in code:
        code += f"{dialect.ampersand_guard}\n"
    _require_short_enough(code, dialect, is_view=view is not None)
    return dbt.as_model(code, options.table) if options.form == "dbt" else code


def _view_name(options: CompileOptions) -> str | None:
    if options.view:
        return options.view
    if options.form == "view":
        return f"{options.table}_decisions"
    return None


def _require_short_enough(code: str, dialect: Dialect, is_view: bool) -> None:
    longest = dialect.longest_view if is_view else dialect.longest_query
    if longest and len(code) > longest:
        what = "view" if is_view else "query"
        limit = f"{dialect.name} allows {longest:,} characters in a {what}"
        raise Error(f"{limit}, and these rules need {len(code):,}; use fewer rules")
