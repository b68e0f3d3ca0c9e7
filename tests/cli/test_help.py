"""The examples in `--help` run."""

import io
import shlex
from pathlib import Path

from tree2rules.cli import commands
from tree2rules.cli.examples import EXAMPLES


def test_each_command_shows_examples_that_run(cli, monkeypatch):
    Path("examples").symlink_to(Path(__file__).parents[2] / "examples")
    monkeypatch.setattr("sys.stdin", io.StringIO("?\n" * 20))
    assert EXAMPLES.keys() == commands.commands.keys()
    for command, lines in EXAMPLES.items():
        for line in lines:
            assert f"tree2rules {line}\n" in cli(command, "--help")[1]
            code, _, error = cli(*shlex.split(line))
            assert code in (0, 1), f"{line}: {error}"
