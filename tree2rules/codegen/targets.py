"""The registry of targets. The command line's choices, file extensions, reserved words and `verify` follow from it.

`--help` imports this file, so a record names its writer and its runner, and they are loaded on use.
"""

import keyword
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

TargetName = Literal[
    "python",
    "sql",
    "dsl",
    "javascript",
    "clips",
    "java",
    "csharp",
    "go",
    "c",
    "dmn",
    "pmml",
    "csv",
    "markdown",
    "xlsx",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """A language that rules compile to."""

    name: str
    extensions: tuple[str, ...]
    """Of its files, in lower case and with the dot."""
    writer: str
    """As "module:name", a function that takes `Plans` and `CompileOptions`, and gives the code."""
    runner: str | None
    """As "module:name", the `Runner` class with which `verify` executes the code. None if nothing executes it."""
    reserved_words: frozenset[str] = frozenset()
    """What a variable cannot be called: the language's keywords, and the names that its template uses."""
    has_checksum: bool = True
    """Whether its template prints `unsealed`, which is then filled in with a checksum of the code."""
    takes_name: bool = False
    """Whether the option `name` applies."""
    takes_sql_options: bool = False
    """Whether options such as `table` and `form` apply. Other targets refuse them."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _typed(name: str, runner: str, *extensions: str) -> Target:
    """These keep facts in the fields of records, so they reserve no word."""
    writer, runner = f"tree2rules.codegen.typed.writing:write_{name}", f"tree2rules.verify.runners.compiled:{runner}"
    return Target(name=name, extensions=extensions, writer=writer, runner=runner, takes_name=True)


def _table(name: str, extension: str) -> Target:
    writer = f"tree2rules.codegen.decision_table:write_{name}"
    return Target(name=name, extensions=(extension,), writer=writer, runner=None, has_checksum=name != "xlsx")


_RECORDS = (
    Target(
        name="python",
        extensions=(".py",),
        writer="tree2rules.codegen.python:write_python",
        runner="tree2rules.verify.runners.scripts:PythonRunner",
        reserved_words=frozenset(keyword.kwlist)
        | _words("record facts result date nan inf isnan type float int str bool dict list tuple l o i"),
    ),
    # SQL and the rule language quote their names, so they reserve no word.
    Target(
        name="sql",
        extensions=(".sql",),
        writer="tree2rules.codegen.sql:write_sql",
        runner="tree2rules.verify.runners.sql:SqlRunner",
        takes_sql_options=True,
    ),
    Target(
        name="dsl",
        extensions=(".rules",),
        writer="tree2rules.codegen.dsl:write_dsl",
        runner=None,
        has_checksum=False,
    ),
    Target(
        name="javascript",
        extensions=(".js", ".mjs"),
        writer="tree2rules.codegen.javascript:write_javascript",
        runner="tree2rules.verify.runners.scripts:JavaScriptRunner",
        reserved_words=_words(
            """record facts result value arguments await break case catch class const continue debugger default delete
            do else enum eval export extends false finally for function if implements import in instanceof interface
            let new null package private protected public return static super switch this throw true try typeof
            undefined var void while with yield"""
        ),
    ),
    Target(
        name="clips",
        extensions=(".clp",),
        writer="tree2rules.codegen.clips:write_clips",
        runner="tree2rules.verify.runners.clips:ClipsRunner",
        reserved_words=_words("record id rule value nil test not and or"),
    ),
    _typed("java", "JavaRunner", ".java"),
    _typed("csharp", "CSharpRunner", ".cs"),
    _typed("go", "GoRunner", ".go"),
    _typed("c", "CRunner", ".h", ".c"),
    Target(
        name="dmn",
        extensions=(".dmn",),
        writer="tree2rules.codegen.dmn.writing:write_dmn",
        runner=None,
        takes_name=True,
    ),
    Target(
        name="pmml",
        extensions=(".pmml",),
        writer="tree2rules.codegen.pmml:write_pmml",
        runner="tree2rules.verify.runners.pmml:PmmlRunner",
    ),
    _table("csv", ".csv"),
    _table("markdown", ".md"),
    _table("xlsx", ".xlsx"),
)
TARGETS: dict[str, Target] = {target.name: target for target in _RECORDS}

# A user's template may print C with plain variables.
_C_WORDS = _words(
    """asm auto break case char const continue default do double else enum errno extern float for goto if inline int
    linux long register restrict return short signed sizeof static strcmp struct switch typedef union unix unsigned
    void volatile while"""
)


def target_for(path: str) -> str | None:
    """The name of the target that a file's extension stands for, in any letter case."""
    return next((target.name for target in TARGETS.values() if path.lower().endswith(target.extensions)), None)


def all_reserved_words() -> frozenset[str]:
    """What any target reserves. Variables avoid them all, so that a fact has one identifier in every language."""
    return _C_WORDS.union(*(target.reserved_words for target in TARGETS.values()))


def load_named(reference: str) -> Any:
    """The writer or runner that a record names as "module:name"."""
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)
