"""Proposals to add a rule: its conclusion, its conditions and its place are improved in turn."""

import math
from collections.abc import Iterator

import numpy as np

from tree2rules.learners.tree.kernels.entries import Ints
from tree2rules.model.rules import Box, Rule
from tree2rules.refresh.boxes import BoxSearch, Segment
from tree2rules.refresh.draft import Change, EditKind
from tree2rules.refresh.proposals import Proposal, conclusions_with
from tree2rules.refresh.scanner import Scanner
from tree2rules.refresh.standing import ListStanding, Standing, SumStanding
from tree2rules.tables.membership import rows_in_boxes

_MOST_CONCLUSIONS_TRIED = 4
_PRICE_OF_A_CONCLUSION_AND_A_PLACE = math.log(4)


def new_rules(standing: Standing, scanner: Scanner | None) -> Iterator[Proposal]:
    decision = standing.decision
    last_place = len(decision.outcomes) - (decision.has_fallback and not decision.adds)
    if isinstance(standing, ListStanding) and not decision.has_fallback:
        yield from _otherwise(standing, last_place)
    if scanner is None:
        return
    first_place = max((rule + 1 for rule in standing.locked if rule < last_place), default=0)
    for place in dict.fromkeys((last_place, first_place) if isinstance(standing, ListStanding) else (last_place,)):
        rows = _reaching(standing, place)
        numbers = sorted(standing.new_conclusions(None), key=lambda number: -_help(standing, number, rows))
        for number in numbers[:_MOST_CONCLUSIONS_TRIED]:
            segment = BoxSearch(scanner, standing.loss, rows, standing.taking(number).amounts[rows]).best()
            if segment is not None:
                yield _improved(standing, scanner, segment, place, range(first_place, last_place + 1))


def _otherwise(standing: ListStanding, place: int) -> Iterator[Proposal]:
    rows = _reaching(standing, place)
    for number in standing.new_conclusions(rows) if len(rows) else ():
        evidence = standing.loss.evidence_of(standing.taking(number).amounts[rows])
        yield Proposal(_change(standing, (), number, place), evidence, 0.0)


def _reaching(standing: Standing, place: int) -> Ints:
    """The rows that a rule in this place would be tried on."""
    return (
        np.flatnonzero(standing.owners >= place) if isinstance(standing, ListStanding) else np.arange(standing.n_rows)
    )


def _help(standing: Standing, number: float, rows: Ints) -> float:
    return float(np.maximum(standing.taking(number).amounts[rows], 0).sum())


def _improved(standing: Standing, scanner: Scanner, segment: Segment, place: int, places: range) -> Proposal:
    for _ in range(2):
        inside = rows_in_boxes([segment.box], scanner.columns, standing.n_rows)
        rows = _reaching(standing, place)
        taken = rows[inside[rows]]
        number = max(standing.new_conclusions(taken), key=lambda found: standing.taking(found).amounts[taken].sum())
        gains = standing.taking(number).amounts
        if isinstance(standing, ListStanding):
            by_owner = np.bincount(standing.owners[inside], gains[inside], places.stop + 1)
            # Of places that do as well, the last overrides the fewest rules.
            place = max(reversed(places), key=lambda found: by_owner[found:].sum())
            rows = _reaching(standing, place)
        search = BoxSearch(scanner, standing.loss, rows, gains[rows])
        segment = search.tuned(search.segment(segment.tests))
    if isinstance(standing, SumStanding):
        place = _place_by_points(standing, number)
    price = segment.price + _PRICE_OF_A_CONCLUSION_AND_A_PLACE
    return Proposal(_change(standing, segment.box, number, place), segment.evidence, price, segment.box)


def _place_by_points(standing: SumStanding, points: float) -> int:
    """Where the largest points come first, they still do, since that is the order of the reasons."""
    others = list(standing.points.values())
    if others != sorted(others, reverse=True):
        return len(standing.matches)
    return next((rule for rule, other in standing.points.items() if other < points), len(standing.matches))


def _change(standing: Standing, box: Box, number: float, place: int) -> Change:
    rule = Rule((box,), conclusions_with(standing.value(number), standing.decision, None))
    return Change(EditKind.RULE_ADDED, standing.decision.fact, added=rule, before=place)
