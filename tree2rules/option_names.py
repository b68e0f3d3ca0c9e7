"""How a message names an option: as a flag in the terminal, and as a keyword in Python."""

from collections.abc import Iterator
from contextlib import contextmanager

_NO_VALUE = object()
# Not a context variable, since the threads that read a table would not inherit one.
_in_terminal = False


@contextmanager
def naming_flags() -> Iterator[None]:
    """While the command line runs. A message must therefore be put together when it is needed, not on import."""
    global _in_terminal
    before, _in_terminal = _in_terminal, True
    try:
        yield
    finally:
        _in_terminal = before


def flag_name(keyword: str) -> str:
    # Python has reserved the word `from`.
    return "--from" if keyword == "start" else "--" + keyword.replace("_", "-")


def option_name(keyword: str) -> str:
    """An option as the subject of a sentence: `--max-depth` or `max_depth`."""
    return flag_name(keyword) if _in_terminal else keyword


def option(keyword: str, value: object = _NO_VALUE) -> str:
    """An option as it is passed: `--prune ccp` or `prune='ccp'`, and with no value `--prune` or `prune=`."""
    if not _in_terminal:
        return f"{keyword}=" if value is _NO_VALUE else f"{keyword}={value!r}"
    if value is _NO_VALUE or value is True:
        return option_name(keyword)
    if value is False:
        return option_name(f"no_{keyword}")
    text = ",".join(map(repr, value)) if isinstance(value, list) else value
    return f"{option_name(keyword)} {text}"
