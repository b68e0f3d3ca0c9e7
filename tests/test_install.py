"""The main job works from a wheel and from a git URL, outside the checkout and at its root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import need

ROOT = Path(__file__).parents[1]
SOURCES = ("pyproject.toml", "README.md", ".gitignore", "tree2rules", "grammars", "templates")
JOB = f"""if True:
    import tree2rules as t2r
    rules = t2r.parse(str(t2r.learn({str(ROOT / "examples" / "weather.csv")!r})))
    assert all(map(rules.compile, ("python", "sql", "javascript", "clips"))) and rules.report()
    print(t2r.__file__)"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "-q", "--no-deps", "--no-build-isolation"], check=True)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def imported_from(site, folder):
    environment = os.environ | {"PYTHONPATH": str(site)}
    return Path(subprocess.check_output([sys.executable, "-c", JOB], cwd=folder, env=environment, text=True).strip())


def test_from_a_wheel(checkout, tmp_path):
    pip("wheel", checkout, "-w", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", tmp_path / "site")
    assert imported_from(tmp_path / "site", tmp_path).is_relative_to(tmp_path / "site")
    assert imported_from(tmp_path / "site", checkout).is_relative_to(checkout)


def test_from_a_git_url(checkout, tmp_path):
    need(shutil.which("git"), "git")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *command], cwd=checkout, check=True)
    pip("install", f"git+{checkout.as_uri()}", "--target", tmp_path / "site")
    assert imported_from(tmp_path / "site", tmp_path).is_relative_to(tmp_path / "site")


def test_kernels_compile_where_nothing_can_be_cached(checkout, tmp_path):
    # A file in the way stops even root from making the folder.
    for folder in (checkout / "tree2rules" / "engine", tmp_path):
        (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "__pycache__")
    job = """if True:
        import pandas as pd, tree2rules as t2r
        print(t2r.parse("IF x > 1 THEN y = 1 OTHERWISE y = 0").predict(pd.DataFrame({"x": range(500_000)})).sum())"""
    environment = os.environ | {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    done = subprocess.run([sys.executable, "-c", job], cwd=checkout, env=environment, capture_output=True, text=True)
    assert (done.stdout, "compiling" in done.stderr) == ("499998\n", True)
