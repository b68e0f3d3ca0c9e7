"""The cooling schedule: one run of the annealing, in phases that each ask the objective for a condition's price."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tree2rules.learners.lists.annealing import ANNEAL, SPARE_SLOTS, Saved
from tree2rules.learners.lists.state import (
    FALLBACK,
    LENGTH,
    N_COUNTERS,
    RANDOM,
    UNLIMITED,
    DraftRule,
    Prices,
    SearchList,
    SearchRows,
)

_PHASES = 7
_RESUMED_PHASES = 2
# In prices of a condition. It falls evenly to zero.
_START_TEMPERATURE = 0.5
# With more than two classes, OTHERWISE is at first charged this share of its errors.
_START_FALLBACK_SHARE = 0.5

# What each further value of a set costs, in conditions.
_LISTED_VALUE = 0.1

# In one phase.
_BASE_MOVES = 30
_MOVES_PER_RULE = 6
_RULES_EXPECTED_PER_CLASS = 2
# Steps of the inner loops in one phase, for so many rules. Counting them, and not time, keeps runs repeatable.
_WORK = 150_000_000
_RULES_PER_WORK = 20

_N_SEEDS = 2**62


class Objective(Protocol):
    """What a list is for. The search makes its loss small, plus the price of its conditions."""

    @property
    def is_falling(self) -> bool:
        """Whether each rule must conclude more than the next."""

    def price(self, rows: SearchRows, rules: SearchList, phase: int) -> float:
        """Of a condition, given the list that the phase starts with."""


@dataclass(frozen=True)
class Limits:
    """`most_rules` does not count OTHERWISE. `most_conditions` is for one rule, and `most_in_all` for the list."""

    most_rules: int
    most_conditions: int = UNLIMITED
    most_in_all: int = UNLIMITED


@dataclass(frozen=True)
class Run:
    """The list that a run found, and the price of a condition in its last phase."""

    rules: SearchList
    price: float

    def objective(self, price: float) -> float:
        """What the search makes small: the loss, plus the price of the conditions."""
        return float(self.rules.losses.sum() + price * size_of(self.rules))


def run_search(rows: SearchRows, objective: Objective, fallback: float, limits: Limits, seed: int) -> Run:
    """Anneal a list that starts as OTHERWISE `fallback` alone."""
    rules = _empty_list(rows, limits.most_rules + SPARE_SLOTS, fallback, seed)
    return _annealed(rows, objective, rules, limits, range(_PHASES))


def resume_search(rows: SearchRows, objective: Objective, run: Run, limits: Limits) -> Run:
    """Anneal a copy of a finished run's list again, through the coolest phases."""
    rules = deepcopy(run.rules)
    return _annealed(rows, objective, rules, limits, range(_PHASES - _RESUMED_PHASES, _PHASES))


def _annealed(rows: SearchRows, objective: Objective, rules: SearchList, limits: Limits, phases: range) -> Run:
    draft = _empty_draft(rows, len(rules.order))
    saved = _room_to_save(rules)
    for phase in phases:
        progress = phase / (_PHASES - 1)
        price = objective.price(rows, rules, phase)
        prices = Prices(
            condition=price,
            listed_value=_LISTED_VALUE,
            fallback_share=min(_START_FALLBACK_SHARE + progress, 1.0) if rows.n_classes > 2 else 1.0,
            temperature=_START_TEMPERATURE * price * (1 - progress),
            most_conditions=int(limits.most_conditions),
            most_in_all=int(limits.most_in_all),
            is_falling=objective.is_falling,
        )
        length = int(rules.counters[LENGTH])
        moves = _BASE_MOVES + _MOVES_PER_RULE * (length + _RULES_EXPECTED_PER_CLASS * rows.n_classes)
        work = _WORK * max(length, _RULES_PER_WORK) // _RULES_PER_WORK
        ANNEAL.sized(work)(rows, rules, draft, saved, prices, int(limits.most_rules), moves, work)
    return Run(rules, price)


def slots_in_order(rules: SearchList) -> list[int]:
    """The slots of the rules, and last that of OTHERWISE."""
    return [*rules.order[: rules.counters[LENGTH]].tolist(), FALLBACK]


def size_of(rules: SearchList) -> float:
    """In conditions."""
    return float(rules.costs[slots_in_order(rules)].sum())


def _empty_list(rows: SearchRows, n_slots: int, fallback: float, seed: int) -> SearchList:
    n_rows, n_columns = rows.bins.shape
    n_bins, n_words = rows.members.shape
    counters = np.zeros(N_COUNTERS, np.int64)
    counters[RANDOM] = seed % _N_SEEDS
    return SearchList(
        allowed=np.zeros((n_slots, n_bins), np.uint8),
        costs=np.zeros((n_slots, n_columns)),
        matches=np.zeros((n_slots, n_words), np.int64),
        values=np.full(n_slots, fallback),
        places=np.zeros(n_slots, np.int64),
        order=np.zeros(n_slots, np.int64),
        owners=np.full(n_rows, FALLBACK, np.int32),
        losses=np.zeros(n_rows),
        counters=counters,
    )


def _empty_draft(rows: SearchRows, n_slots: int) -> DraftRule:
    n_rows, n_columns = rows.bins.shape
    n_bins, n_words = rows.members.shape
    return DraftRule(
        allowed=np.ones(n_bins, np.uint8),
        costs=np.zeros(n_columns),
        match=np.zeros(n_words, np.int64),
        value=np.zeros(1),
        passing=np.zeros((n_columns, n_words), np.int64),
        rows=np.zeros(n_rows, np.int64),
        gains=np.zeros(n_rows),
        bin_gains=np.zeros(n_bins),
        bin_harms=np.zeros(n_bins),
        by_place=np.zeros(n_slots),
        weight_by_place=np.zeros(n_slots),
        y_by_place=np.zeros(n_slots),
        by_class=np.zeros(rows.n_classes),
    )


def _room_to_save(rules: SearchList) -> Saved:
    n_slots = len(rules.order)
    return Saved(
        order=rules.order.copy(),
        owners=rules.owners.copy(),
        losses=rules.losses.copy(),
        in_use=np.zeros(n_slots, np.int64),
        touched=np.zeros(n_slots),
    )
