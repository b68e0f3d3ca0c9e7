"""Where the lines of generated code break."""

from collections.abc import Iterable

WIDTH = 100
SOFT_BREAK = "\0"
"""A space at which a line may break. No literal, name or comment of any target holds this character raw."""


def listed(items: Iterable[str], joint: str = ",") -> str:
    """Items in a row that can run over several lines."""
    return f"{joint}{SOFT_BREAK}".join(items)


def fits(text: str, margin: int) -> bool:
    """Whether the text fits on a line of which `margin` characters are taken."""
    return margin + len(text) <= WIDTH


def filled(code: str, step: str) -> str:
    """The code with each soft break as a space or, where the line is full, a new line that is `step` further in."""
    return "\n".join(_filled_line(line, step) if SOFT_BREAK in line else line for line in code.split("\n"))


def _filled_line(line: str, step: str) -> str:
    first, *pieces = line.split(SOFT_BREAK)
    indent = first.removesuffix(first.lstrip()) + step
    lines = [first]
    for piece in pieces:
        if fits(piece, len(lines[-1]) + 1):
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return "\n".join(lines)
