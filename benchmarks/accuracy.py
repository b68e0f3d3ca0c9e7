"""Accuracy against size, by 10-fold cross-validation on the corpus's folds, beside the peers' figures."""

from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

import tree2rules as t2r
from tests import corpus

LEVELS = ("none", "exact", "compact")
_FOLDS = 10


def cross_validated(name):
    """For each level: the pooled score, and the mean rules, conditions and listed values."""
    table, options = corpus.frame(name), corpus.options(name)
    fold, truth = np.arange(len(table)) % _FOLDS, table[options["target"]]
    predicted, sizes = {level: [] for level in LEVELS}, {level: [] for level in LEVELS}
    for number in range(_FOLDS):
        tree = t2r.grow(table[fold != number], **options)
        for level in LEVELS:
            rules = tree.to_rules(level)
            predicted[level].append(rules.predict(table[fold == number]))
            sizes[level].append((len(rules), rules.n_conditions, rules.model.n_listed_values))
    for level in LEVELS:
        guesses = pd.concat(predicted[level]).sort_index()
        regression = options["task"] == "regression"
        score = 1 - ((guesses - truth) ** 2).mean() / truth.var(ddof=0) if regression else (guesses == truth).mean()
        yield level, (score, *np.mean(sizes[level], axis=0))


def report(folder, rival):
    names, results = corpus.names(folder), {}
    for row in corpus.table("peers.tsv"):
        if row["dataset"] in names:
            results.setdefault(row["learner"], {})[row["dataset"]] = [
                float(row[k]) for k in ("score", "rules", "conditions")
            ]
    shown = (*LEVELS, rival)
    print(f"\n{folder}: score / conditions\n{'':15}" + "".join(f"{learner:>18}" for learner in shown))
    for name in names:
        for level, figures in cross_validated(name):
            results.setdefault(level, {})[name] = figures
        cells = (f"{results[learner][name][0]:.4f} / {results[learner][name][2]:7.1f}" for learner in shown)
        print(f"{name:15}" + "".join(f"{cell:>18}" for cell in cells), flush=True)
    print(f"\n{'learner':15}{'mean score':>12}{'rules':>12}{'conditions':>12}{'listed values':>15}   (geometric means)")
    for learner, by_set in results.items():
        scores, *sizes = zip(*by_set.values(), strict=True)
        means = (f"{geometric_mean(max(size, 1) for size in column):12.1f}" for column in sizes)
        print(f"{learner:15}{fmean(scores):12.4f}{''.join(means)}")


def main():
    if not corpus.INDEX:
        print("\nAccuracy: skipped, since TREE2RULES_CORPUS names no corpus")
        return
    report("classification", "c50-rules")
    report("regression", "rpart-1se")
