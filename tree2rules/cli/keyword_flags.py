"""Flags made from the keywords of `api/options.py`, so that the terminal and Python offer the same options."""

from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from tree2rules.api.options import PERCENT, Flag, Names, Orders
from tree2rules.learners.options import ClassWeight, Directions, class_weight_of
from tree2rules.option_names import flag_name

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def flags_for(keywords: Any, *, only: Sequence[str] = (), leave_out: Sequence[str] = ()) -> Decorator:
    """A flag for each keyword of a TypedDict that has a `Flag`. One that is not given is None."""
    decorators = []
    for name in only or keywords.__annotations__:
        annotation = keywords.__annotations__[name]
        if hasattr(annotation, "__metadata__") and name not in leave_out:
            value_type, flag = get_args(annotation)
            spelling = flag.spelling or flag_name(name)
            settings = _settings(value_type, flag, spelling)
            decorators.append(click.option(spelling, name, help=flag.help, metavar=flag.metavar, **settings))

    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _settings(value_type: Any, flag: Flag, spelling: str) -> dict[str, Any]:
    """How click reads the value. Of a union, the terminal takes the first member."""
    if value_type == ClassWeight | None:
        return {"callback": _class_weights}
    if value_type == Directions | None:
        return {"multiple": True, "callback": lambda *given: directions(split_names(*given))}
    if value_type == Orders | None:
        return {"multiple": True, "callback": _orders}
    if flag.metavar == PERCENT:
        return {"callback": _share}
    if get_origin(value_type) in (Union, UnionType):
        value_type = get_args(value_type)[0]
    if value_type == Names:
        return {"multiple": True, "callback": split_names}
    if get_origin(value_type) is Literal and flag.metavar is None:
        return {"type": click.Choice(get_args(value_type), case_sensitive=False)}
    if value_type is bool and spelling.startswith("--no-"):
        return {"flag_value": False, "default": None}
    if value_type is bool:
        return {"is_flag": True, "default": None}
    if value_type in (int, float):
        return {"type": value_type}
    return {}


def split_names(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> tuple[str, ...] | None:
    """The items of lists with commas. An item with a comma goes in double quotes."""
    import csv

    if not given:
        return None
    lists = (next(csv.reader([text])) or [""] for text in given)
    return tuple(name.strip() for names in lists for name in names)


def directions(words: Sequence[str] | None) -> dict[str, Any] | None:
    """From the words of `--monotone income=down,age=up`."""
    pairs = [word.rpartition("=") for word in words or ()]
    for name, _, direction in pairs:
        if not name:
            raise click.UsageError(f"--monotone takes INPUT=up or INPUT=down, not {direction!r}")
    return {name.strip(): direction.strip().lower() for name, _, direction in pairs} or None


def _orders(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> Orders | None:
    orders = {}
    for text in given:
        name, _, levels = text.partition("=")
        if not levels:
            raise click.BadParameter("write a column and its values from the lowest up, such as grade=C,B,A")
        orders[name.strip()] = split_names(context, parameter, [levels]) or ()
    return orders or None


def _share(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    number = text.strip().removesuffix("%").strip()
    try:
        # Dividing by 100 would not give the float that 0.07 is.
        return float(f"{number}e-2" if "%" in text else number)
    except ValueError:
        raise click.BadParameter("write a share, such as 5% or 0.05") from None


def _class_weights(context: click.Context, parameter: click.Parameter, text: str | None) -> ClassWeight | None:
    try:
        return None if text is None else class_weight_of(text)
    except ValueError:
        raise click.BadParameter("write balanced, or weights such as yes=5,no=1") from None
