"""The Java, C#, Go and C targets: one file each, which needs only the standard library."""

import re
from functools import partial
from itertools import groupby

from tree2rules.codegen.context import detail_of
from tree2rules.codegen.layout import filled
from tree2rules.codegen.options import CompileOptions
from tree2rules.codegen.quoting import comment
from tree2rules.codegen.rendering import render
from tree2rules.codegen.typed.functions import code_in
from tree2rules.codegen.typed.language import Language
from tree2rules.codegen.typed.languages import CSHARP, GO, JAVA, C
from tree2rules.codegen.typed.names import USUAL_MODULE, Field, Names
from tree2rules.codegen.typed.program import Program
from tree2rules.errors import Error
from tree2rules.model.digest import digest
from tree2rules.printing.literals import plain_text
from tree2rules.printing.result_names import require_distinct_keys, rule_column
from tree2rules.transform.plans import Plans

# The JVM's limits on one class's fields and constants come a little later.
_MOST_FACTS = 5_000
_DEFINED = re.compile(r"(\w+)[(\[]")
_WORD = re.compile(r"\w+")


def _write(language: Language, plans: Plans, options: CompileOptions) -> str:
    rules = plans.rules
    require_distinct_keys(rules)
    if max(len(rules.needed), len(plans.program.steps)) > _MOST_FACTS:
        raise Error(f"the {language.name} target holds at most {_MOST_FACTS:,} inputs, and as many facts")
    names = Names(rules, language, options.name or USUAL_MODULE)
    program = Program(plans, language, names, detail_of(options.style))

    def result_type(field: Field) -> str:
        return names.type(language.result_list(field.shape) if field.is_list else language.result_types[field.shape])

    def note(text: str) -> str:
        return program.functions.comment(text).lines[0]

    probabilities = [
        (
            name,
            names.results[rule_column(fact)],
            ", ".join(map(comment, map(plain_text, classes))),
            program.probabilities(fact),
        )
        for fact, name in names.probabilities.items()
        if (classes := rules.decisions[fact].classes)
    ]
    predict = program.predict()
    variables = {
        "digest": digest(rules),
        "names": names,
        "language": language,
        "literal": program.expressions.literal,
        "note": note,
        "result_type": result_type,
        "probabilities": probabilities,
        "predict": predict,
        "decide": program.decide(),
        "members": list(program.members()),
        "longest_list": program.longest_list,
        "functions": program.functions.all,
        "parts": [(part, list(own)) for part, own in groupby(program.functions.all, key=lambda found: found.part)],
        "sets": list(program.expressions.sets.values()),
    }
    bodies = (line for function in program.functions.all for line in function.lines)
    lines = [*bodies, *(predict or ()), *(line for *_, body in probabilities for line in body)]
    used = set(_WORD.findall(code_in("\n".join(lines))))
    helpers = _helpers(render(f"typed/{language.name}_runtime.j2", **variables), used)
    # A package is used if a dot follows it.
    types = [*map(result_type, names.results.values()), *(language.input_types[field.shape] for field in names.inputs)]
    packages = set(re.findall(r"\b(\w+)\.", code_in("\n".join([*lines, *helpers, *types]))))
    code = render(f"typed/{language.name}.j2", **variables, helpers=helpers, packages=packages)
    return filled(code, language.indent * (1 if language.indent == "\t" else 2))


def _helpers(runtime: str, used: set[str]) -> list[str]:
    """Those of the runtime's functions that are `used`, or that such a one calls. An empty line ends each."""
    sources = {_DEFINED.findall(code_in(source))[0]: source for source in runtime.strip().split("\n\n")}
    pending = [name for name in sources if name in used]
    needed = set(pending)
    while pending:
        called = set(_WORD.findall(code_in(sources[pending.pop()]))).intersection(sources) - needed
        needed |= called
        pending += called
    return [source for name, source in sources.items() if name in needed]


write_java = partial(_write, JAVA)
write_csharp = partial(_write, CSHARP)
write_go = partial(_write, GO)
write_c = partial(_write, C)
