"""What each column of a table is for, on one machine and on Spark."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tree2rules.errors import Error
from tree2rules.model.rules import Meta
from tree2rules.option_names import option, option_name
from tree2rules.tables.grid import Grid
from tree2rules.tables.options import as_names


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that a caller has given a role, as the caller spells them."""

    categorical: Iterable[str] = ()
    ignore: Iterable[str] = ()
    weight: str | None = None
    count: str | None = None
    features: Iterable[str] | None = None
    ordered: Mapping[str, Iterable[Any]] | None = None
    value: str | None = None


NO_ROLES = Roles()


@dataclass(frozen=True)
class Assignment:
    """Every column's role, with each name as the table spells it."""

    target: str
    features: tuple[str, ...]
    categorical: frozenset[str]
    weight: str | None
    count: str | None
    kept_out: tuple[str, ...]
    """The columns that are ignored, or that an allow-list of features does not name."""

    def meta(self) -> Meta:
        """What a refresh must know, lest it learn from a column that was kept from the first rules."""
        roles = {"kept_out": ", ".join(self.kept_out), "weight": self.weight, "count": self.count}
        return tuple((role, names) for role, names in roles.items() if names)


def assign_roles(grid: Grid, names: Iterable[str], target: str | None, roles: Roles) -> Assignment:
    """`names` are the grid's columns that could be used. The target is by default the last that has no other role."""
    weight = None if roles.weight is None else grid.find(str(roles.weight))
    count = None if roles.count is None else grid.find(str(roles.count))
    ignored = dict.fromkeys(map(grid.find, as_names(roles.ignore)))
    taken = {weight, count, *ignored}
    free = [name for name in names if name not in taken]
    target = _last_column(grid, free) if target is None else grid.find(str(target))
    if target not in free:
        raise Error(f"{target!r} is the target, so it cannot also be ignored, or be the weight or the count")
    others = [name for name in free if name != target]
    allowed = set(others if roles.features is None else map(grid.find, as_names(roles.features)))
    if misplaced := sorted(allowed.difference(others)):
        raise Error(f"{option_name('features')} names {misplaced[0]!r}, which is the target, ignored or a weight")
    features = tuple(name for name in others if name in allowed)
    kept_out = (*ignored, *(name for name in others if name not in allowed))
    categorical = frozenset(map(grid.find, as_names(roles.categorical)))
    return Assignment(target, features, categorical, weight, count, kept_out)


def _last_column(grid: Grid, free: list[str]) -> str:
    if not free:
        raise Error(f"{grid.origin} has no column left to be the target")
    if len(grid.columns) == 1 and grid.notation is not None:
        raise Error(f"{grid.origin} has only the column {free[0]!r}; if that is several, pass {option('separator')}")
    if free[-1] in grid.unnamed:
        raise Error(f"{grid.origin}: the last column has no name; name it, or pass {option('target')}")
    return free[-1]
