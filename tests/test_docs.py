"""The commands and code in the README and the docs run, and print what they show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = (
    "README.md",
    "docs/tutorial.md",
    "docs/choosing.md",
    "docs/api.md",
    "docs/auditing.md",
    "docs/engine.md",
    "docs/risk.md",
    "docs/refreshing.md",
)


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, shell=True, cwd=tmp_path, env=environment, text=True, **pipes)

    return run


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def shows(shown, printed):
    """A line of three dots stands for any lines."""
    pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + " *\n" for line in shown.splitlines())
    return re.fullmatch(pattern, re.sub("tree2rules: compiling .*\n", "", printed)) is not None


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_code(page, shell, tmp_path):
    steps = [step for block in blocks(page, "console") for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    for step in steps:
        command, _, shown = step.replace("\\\n", "").partition("\n")
        done = shell(command)
        assert done.returncode in (0, 1) and shows(shown, done.stdout), f"$ {command}\n{done.stdout}"
    (tmp_path / "page.py").write_text("\n".join(code := blocks(page, "python")), encoding="utf-8")
    done = shell("python page.py")
    assert (steps or code) and done.returncode == 0, done.stdout


def test_the_first_command_of_the_readme(shell, tmp_path):
    main_job = blocks("README.md", "sh")[0].replace("\\\n", "")
    done = shell(main_job[main_job.index(".venv/bin/tree2rules") :])
    assert done.returncode == 0 and shows(blocks("README.md", "text")[0], done.stdout), done.stdout
    assert {path.name for path in tmp_path.glob("credit.*")} == {"credit.rules", "credit.py", "credit.sql"}


def test_the_embedding_example(shell):
    assert 'advice = "replace the battery"' in shell("python examples/embed.py").stdout


def test_the_script_that_makes_the_example_tables(shell):
    done = shell("python examples/make_tables.py . && tree2rules learn rent.csv")
    assert "500 rows" in done.stdout and "CART (regression)" in done.stdout


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_every_flag_is_in_the_docs():
    from tree2rules.cli import commands

    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    flags = {flag for command in commands.commands.values() for option in command.params for flag in option.opts}
    assert [flag for flag in flags if flag.startswith("--") and flag not in text] == []


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "tree2rules" / path).exists()] == []
