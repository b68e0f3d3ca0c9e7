"""Jobs that repeat another many times, or that take a large rule set."""

import sys
import tempfile
from pathlib import Path

import tree2rules as t2r
from benchmarks.harness import best_times, heading, show
from benchmarks.processes import measured
from benchmarks.tables import generated

_COMMAND = [sys.executable, "-m", "tree2rules"]


def chained(n_levels=50):
    """Five rules for each fact, which test the fact before it and an input of their own."""
    lines = []
    for level in range(n_levels):
        before = f"f{level - 1}" if level else "start"
        lines += [f"IF {before} = {at} AND x{level} > {at} THEN f{level} = {(at + 1) % 4}" for at in range(4)]
        lines.append(f"OTHERWISE f{level} = 0")
    return t2r.parse("\n".join(lines))


def leaves(count):
    table = generated(count * 8).round(4)
    return t2r.learn(table, algorithm="cart", prune="none", simplify="none"), table


def repeated():
    table = generated(20_000).round(4)
    t2r.learn(table[:500], simplify="compact")
    one, frontier = best_times(
        lambda: t2r.learn(table, simplify="compact"), lambda: t2r.frontier(table), seconds=0, least=1
    )
    show(f"frontier, 20,000 rows: {frontier / one:.1f} times one compact fit", frontier)
    table = generated(200_000).round(4)
    one, folds = best_times(lambda: t2r.learn(table), lambda: t2r.cross_validate(table), seconds=0, least=1)
    show(f"10 folds, 200,000 rows: {folds / one:.1f} times one fit", folds)


def large_rule_sets():
    rules, _ = leaves(5_000)
    for target in ("python", "sql"):
        (seconds,) = best_times(lambda t=target: t2r.parse(str(rules)).verify(t), seconds=0, least=1)
        show(f"verify {target}, {len(rules):,} rules", seconds)
    rules = chained()
    record = dict.fromkeys(rules.inputs, 1)
    show(f"explain, {len(rules)} chained rules", *best_times(lambda: rules.explain(record)))
    rules, table = leaves(26_000)
    with tempfile.TemporaryDirectory() as folder:
        rules.save(Path(folder, "large.rules"))
        table[:1].to_csv(Path(folder, "row.csv"), index=False)
        show(f"run, one row, {len(rules):,} rules", measured([*_COMMAND, "run", "large.rules", "row.csv"], folder)[0])


def main():
    heading("Large jobs")
    repeated()
    large_rule_sets()
