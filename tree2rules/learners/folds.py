"""Seeded splits of the rows.

They are arithmetic on a row's number, so they work alike on a NumPy array and on a Spark column.
"""

from typing import Any

_PRIME = 2_147_483_647
_PARTS = 1000


def _scrambled(number: Any, seed: int) -> Any:
    mixed = (number % _PRIME * 48_271 + (seed * 69_621 + 12_345) % _PRIME) % _PRIME
    return (mixed * mixed % _PRIME * 16_807 + mixed) % _PRIME


def fold_of(row: Any, folds: int, seed: int) -> Any:
    """Each run of `folds` rows gives one to every fold, so sorted tables are split evenly."""
    return (row + _scrambled(row - row % folds, seed)) % folds


def is_held_out(row: Any, fraction: float, seed: int) -> Any:
    """Steps of the golden ratio spread any fraction evenly, without falling in step with the table."""
    return (row * 619 + _scrambled(row - row % _PARTS, seed)) % _PARTS < round(fraction * _PARTS)
