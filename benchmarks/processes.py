"""Whole processes, as a user starts them."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import tree2rules as t2r
from benchmarks.harness import heading, show
from benchmarks.tables import generated

_COMMAND = [sys.executable, "-m", "tree2rules"]
_PEER_LEARN = """import pickle, sys, pandas as pd
from sklearn.tree import DecisionTreeClassifier, export_text
table = pd.read_csv(sys.argv[1])
tree = DecisionTreeClassifier(max_depth=8).fit(table.drop(columns="y"), table.y)
print(export_text(tree))
pickle.dump(tree, open("tree.pickle", "wb"))"""
_PEER_RUN = """import pickle, pandas as pd
tree = pickle.load(open("tree.pickle", "rb"))
table = pd.read_csv("large.csv", engine="pyarrow", usecols=list(tree.feature_names_in_))
pd.DataFrame({"y": tree.predict(table)}).to_csv("theirs.csv", index=False)"""
_FIRST_RECORD = "import tree2rules as t2r; r = t2r.load('{}'); r.decide(dict.fromkeys(r.inputs, 0.5))"
# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
print(code, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def measured(command, folder, cold=False):
    """Seconds and peak megabytes. A cold run finds no compiled kernels, as after an install."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
        output = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command], cwd=folder, env=environment)
    code, seconds, megabytes = output.split()
    assert int(code) == 0, command
    return float(seconds), float(megabytes)


def compare(job, folder, ours, theirs=None, target="", cold=False, rounds=5):
    commands = [ours] if theirs is None else [ours, theirs]
    runs = [[measured(command, folder, cold) for command in commands] for _ in range(rounds)]
    (our_time, our_peak), (their_time, their_peak) = [*map(min, zip(*runs, strict=True)), (None, None)][:2]
    show(job, our_time, "pandas, scikit-learn" if theirs else "", their_time, target, (our_peak, their_peak))


def overlapping_rules(count, seed=0):
    rng = random.Random(seed)
    lines = []
    for _ in range(count):
        tests = (f"x{at} {rng.choice(['<=', '>'])} {rng.random():.3f}" for at in rng.sample(range(20), 5))
        lines.append(f'IF {" AND ".join(tests)} THEN y = "c{rng.randrange(3)}"')
    return "\n".join([*lines, 'OTHERWISE y = "c0"'])


def main():
    heading("Whole processes")
    with tempfile.TemporaryDirectory() as name:
        folder, python = Path(name), [sys.executable, "-c"]
        generated(150, 4, classes=3).round(2).to_csv(folder / "small.csv", index=False)
        generated(200_000).round(4).to_csv(folder / "medium.csv", index=False)
        large = generated(1_000_000, seed=1).round(4)
        large.to_csv(folder / "large.csv", index=False)
        learn = [*_COMMAND, "learn", "small.csv", "-o", "small.rules"]
        compare(
            "learn, 150 rows, first run after install", folder, learn, [*python, _PEER_LEARN, "small.csv"], "2x", True
        )
        learn = [
            *_COMMAND,
            "learn",
            "medium.csv",
            "--algorithm",
            "cart",
            "--max-depth",
            "8",
            "--prune",
            "none",
            "-o",
            "m.rules",
        ]
        compare("learn, 200,000 x 20, CART at depth 8", folder, learn, [*python, _PEER_LEARN, "medium.csv"], rounds=2)
        compare("the same, compiling its kernels", folder, learn, None, "10 s", cold=True, rounds=1)
        compare("learn with the defaults, compiling", folder, [*_COMMAND, "learn", "medium.csv"], None, "", True, 1)
        compare("learn with the defaults", folder, [*_COMMAND, "learn", "medium.csv"], rounds=2)
        compact = [*_COMMAND, "learn", "small.csv", "--simplify", "compact"]
        compare("compact, 150 rows, compiling", folder, compact, None, "10 s", cold=True, rounds=1)
        run = [*_COMMAND, "run", "m.rules", "large.csv", "-o", "ours.csv"]
        compare("run, CSV to CSV, 1,000,000 x 20", folder, run, [*python, _PEER_RUN], "2x", rounds=3)
        header, _, rows = (folder / "large.csv").read_bytes().partition(b"\n")
        with open(folder / "huge.csv", "wb") as huge:
            huge.writelines([header + b"\n", *[rows] * 10])
        run = [*_COMMAND, "run", "m.rules", "huge.csv", "-o", "ours.csv"]
        compare("the same on 10,000,000 rows", folder, run, None, "1.5x MB", rounds=1)
        record = [f"{name}=1" for name in t2r.load(folder / "small.rules").inputs]
        for arguments in (
            ["--help"],
            ["compile", "small.rules", "--to", "sql"],
            ["check", "small.rules"],
            ["explain", "small.rules", *record],
        ):
            compare(arguments[0], folder, [*_COMMAND, *arguments], None, "0.3 s")
        compare("import, load and decide", folder, [*python, _FIRST_RECORD.format("small.rules")], None, "0.2 s")
        for count, target in ((10_000, "3 s"), (20_000, "")):
            (folder / "long.rules").write_text(overlapping_rules(count))
            compare(
                f"the same with {count:,} five-condition rules",
                folder,
                [*python, _FIRST_RECORD.format("long.rules")],
                None,
                target,
                rounds=2,
            )
