"""Compiles Java, C#, Go or C with a harness, and runs that.

The harness reads two lines that name the fields of the input and the result, and then one for each record. It writes
one for each: the result's fields, the probabilities and the prediction. A cell is `-` for missing, `n` with the bits of
a float64, `s` with UTF-8 in hexadecimal, or `[` with cells between commas. Days and booleans go as numbers.
"""

import os
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, NamedTuple, Self

from tree2rules.codegen.quoting import SURROGATE, day_number
from tree2rules.codegen.rendering import render
from tree2rules.codegen.typed.language import Shape
from tree2rules.codegen.typed.languages import LANGUAGES
from tree2rules.codegen.typed.names import Names, module_in_header
from tree2rules.errors import Error, first_line
from tree2rules.model.reading import day_of
from tree2rules.model.values import Value, has_nul
from tree2rules.printing.result_names import probability_column, rule_column
from tree2rules.transform.plans import Plans
from tree2rules.verify.options import VerifyOptions
from tree2rules.verify.runners.runner import CodeFailed, Output, Record, Runner


class Toolchain(NamedTuple):
    """In a file's name and a command, {title} is the class."""

    language: str
    advice: str
    code_file: str
    harness_file: str
    version: str
    build: str
    run: str


class CompiledRunner(Runner):
    toolchain: ClassVar[Toolchain]

    def __init__(self, plans: Plans, code: str, folder: Path) -> None:
        super().__init__(plans, code)
        toolchain = self.toolchain
        self._folder = folder
        self._names = Names(self.rules, LANGUAGES[toolchain.language], module_in_header(code))
        for command in (toolchain.build, toolchain.run):
            program = command.split()[0]
            if not program.startswith("./") and not shutil.which(program):
                raise Error(f"{program} is not on the PATH; to verify this target, install {toolchain.advice}")
        self.engine = first_line(self._call(toolchain.version).stdout)
        facts = self._names.probabilities
        harness = render(
            f"harness/{toolchain.language}.j2",
            names=self._names,
            probabilities=[(name, self._names.results[rule_column(fact)]) for fact, name in facts.items()],
            n_classes=[len(self.rules.decisions[fact].classes) for fact in facts],
        )
        files = {toolchain.code_file: code, toolchain.harness_file: harness, "go.mod": "module harness\n\ngo 1.18\n"}
        for name, text in files.items():
            path = folder / name.format(title=self._names.title)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        built = self._call(toolchain.build)
        self.warnings = built.stdout + built.stderr
        """What the compiler said."""
        if built.returncode:
            errors = [line for line in self.warnings.splitlines() if "error" in line or ".go:" in line]
            raise CodeFailed(f"the code does not compile: {first_line(errors[0] if errors else self.warnings)}")

    @classmethod
    @contextmanager
    def started(cls, plans: Plans, code: str, options: VerifyOptions) -> Iterator[Self]:
        with TemporaryDirectory() as folder:
            yield cls(plans, code, Path(folder))

    def _call(self, command: str, lines: str = "") -> subprocess.CompletedProcess[str]:
        words = command.format(title=self._names.title).split()
        # Go must not fetch anything.
        environment = os.environ | {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOWORK": "off", "GOFLAGS": ""}
        return subprocess.run(
            words, cwd=self._folder, env=environment, input=lines, capture_output=True, text=True, errors="replace"
        )

    def holds(self, value: Value) -> bool:
        return not (isinstance(value, str) and SURROGATE.search(value))

    def run(self, records: Sequence[Record]) -> list[Output]:
        names = self._names
        fields = list(names.results.values())
        lines = [" ".join(field.name for field in found) for found in (names.inputs, fields)]
        lines += [" ".join(_cell(record[field.key], field.shape) for field in names.inputs) for record in records]
        done = self._call(self.toolchain.run, "\n".join(lines) + "\n")
        rows = [line.split() for line in done.stdout.splitlines()]
        if done.returncode or len(rows) != len(records):
            raise CodeFailed(f"the code stopped: {first_line(done.stderr or f'exit status {done.returncode}')}")
        columns = iter(zip(*rows, strict=True))
        outputs = [Output(f.key, [_value(cell, f.shape) for cell in next(columns)], "decide") for f in fields]
        for fact in names.probabilities:
            shares = [_value(cell, "number") for cell in next(columns)]
            for at, label in enumerate(self.rules.decisions[fact].classes):
                outputs.append(Output(probability_column(fact, label), [row and row[at] for row in shares], "decide"))
        if (final := names.predicted) is not None:
            outputs.append(Output(final.key, [_value(cell, final.shape) for cell in next(columns)], "predict"))
        return outputs


def _cell(value: Value | None, shape: Shape) -> str:
    if value is None:
        return "-"
    if shape == "text":
        return f"s{str(value).encode().hex()}"
    number = float(day_number(value, joint="") if isinstance(value, date) else value)
    return f"n{struct.unpack('q', struct.pack('d', number))[0]}"


def _value(cell: str, shape: Shape) -> Any:
    tag, digits = cell[0], cell[1:]
    if tag == "[":
        return [_value(item, shape) for item in digits.split(",") if item]
    if tag != "n":
        return None if tag == "-" else bytes.fromhex(digits).decode(errors="replace")
    (number,) = struct.unpack("d", struct.pack("q", int(digits)))
    if shape == "date":
        # Edited code may give a number that is no day.
        with suppress(ValueError, OverflowError):
            return day_of(number)
    return number == 1 if shape == "boolean" else number


class JavaRunner(CompiledRunner):
    toolchain = Toolchain(
        "java",
        "a JDK, 17 or later",
        "{title}.java",
        "Tree2rulesHarness.java",
        version="javac -version",
        build="javac -J-XX:TieredStopAtLevel=1 -Xlint:all -encoding UTF-8 -d . {title}.java Tree2rulesHarness.java",
        run="java -XX:TieredStopAtLevel=1 -cp . Tree2rulesHarness",
    )


class CSharpRunner(CompiledRunner):
    toolchain = Toolchain(
        "csharp",
        "Mono, with its compiler mcs",
        "rules.cs",
        "harness.cs",
        version="mcs --version",
        build="mcs -warn:4 -optimize+ -codepage:utf8 -out:harness.exe rules.cs harness.cs",
        run="mono harness.exe",
    )


class GoRunner(CompiledRunner):
    toolchain = Toolchain(
        "go",
        "Go 1.18 or later",
        "rules/rules.go",
        "main.go",
        version="go version",
        build="go build -buildvcs=false -o harness .",
        run="./harness",
    )


class CRunner(CompiledRunner):
    toolchain = Toolchain(
        "c",
        "a C compiler",
        "rules.h",
        "harness.c",
        version="cc --version",
        build="cc -std=c99 -O1 -Wall -Wextra -pedantic -Wno-overlength-strings -o harness harness.c -lm",
        run="./harness",
    )

    def holds(self, value: Value) -> bool:
        return super().holds(value) and not has_nul(value)
