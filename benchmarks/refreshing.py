"""How few edits a refresh makes where nothing has changed, whether it finds what has, and how long it takes."""

import time
from functools import partial
from statistics import fmean, geometric_mean

import numpy as np

import tree2rules as t2r
from tests import corpus
from tests.support import drift

_RESAMPLES = 3
_TRIALS = 20
_FEWEST_ROWS = 250


def _timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def _score(rules, table):
    found = rules.evaluate(table)
    return found.ranking.auc if "risk" in dict(rules.model.meta) else found.overall.score


def _without_drift(table, options, form, seed):
    """The old rules and the refresh each get two fifths of the rows, and the last fifth judges."""
    part = np.random.default_rng(seed).permutation(len(table)) % 5
    first, second, unseen = table[part < 2], table[(part == 2) | (part == 3)], table[part == 4]
    old = t2r.learn(first, **options, **form)
    refreshed, ours = _timed(lambda: t2r.learn(second, **options, start=old))
    afresh, theirs = _timed(lambda: t2r.learn(second, **options, **form))
    return len(refreshed.edits), _score(refreshed, unseen), _score(afresh, unseen), theirs / ours


def steady(name, tables, form):
    by_set = {}
    for dataset, table, options in tables:
        by_set[dataset] = np.mean([_without_drift(table, options, form, seed) for seed in range(_RESAMPLES)], axis=0)
    edits, refreshed, afresh, speeds = zip(*by_set.values(), strict=True)
    most = max(by_set, key=lambda dataset: by_set[dataset][0])
    figures = f"{fmean(edits):7.2f}{fmean(refreshed):11.4f}{fmean(afresh):9.4f}"
    figures += f"{geometric_mean(speeds):8.1f}x{min(speeds):8.1f}x"
    print(f"{name:22}{figures}   {most} ({by_set[most][0]:.1f})", flush=True)


def planted(name, table_for, form):
    found = dict.fromkeys((None, *drift.CHANGES), 0)
    for trial in range(_TRIALS):
        old = t2r.learn(table_for(2 * trial), **form)
        for change in found:
            edits = t2r.learn(table_for(2 * trial + 1, change), start=old).edits
            found[change] += [edit.kind for edit in edits] == ([change] if change else [])
    print(f"{name:22}" + "".join(f"{count:>17}" for count in found.values()), flush=True)


def main():
    names = [
        name for name in corpus.names("classification", "regression") if int(corpus.INDEX[name]["rows"]) >= _FEWEST_ROWS
    ]
    if names:
        tables = [(name, corpus.frame(name), corpus.options(name)) for name in names]
        risks = [(row["dataset"], corpus.risk_frame(row), corpus.risk_options(row)) for row in corpus.RISK_INDEX]
        print(f"\n{'Refresh, no drift':22}  edits  refreshed   afresh    speed    least   most edits")
        steady("default", tables, {})
        steady("compact", tables, {"simplify": "compact"})
        steady("points", risks, {"risk": "points"})
        steady("points-10", risks, {"risk": "points", "max_conditions": 10})
        steady("bands", risks, {"risk": "bands"})
    print(f"\n{f'Just that edit, of {_TRIALS}':22}" + "".join(f"{change:>17}" for change in ("none", *drift.CHANGES)))
    planted("default", partial(drift.noisy_list, 5_000), {})
    planted("compact", partial(drift.noisy_list, 5_000), {"simplify": "compact"})
    planted("points", partial(drift.rare_class, 20_000), {"risk": "points"})
    planted("bands", partial(drift.rare_class, 20_000, adds=False), {"risk": "bands"})
