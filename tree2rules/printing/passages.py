"""A result as paragraphs and tables, which print as plain text and show as HTML."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from tree2rules.printing.prose import aligned


@dataclass(frozen=True, slots=True)
class Table:
    """The first row is the header. The columns after the `text_columns` hold figures."""

    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    footnote: str = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [aligned(self.rows, self.text_columns), self.footnote]))

    def __html__(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            sides = ("left" if at < self.text_columns else "right" for at in range(len(row)))
            cells = (
                f'<{tag} style="text-align:{side}">{escape(c)}</{tag}>' for side, c in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        header, *rows = self.rows
        body = "\n".join(line("td", row) for row in rows)
        footnote = f"<p>{escape(self.footnote)}</p>" if self.footnote else ""
        return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{footnote}"


Passage = str | Table


def as_text(passages: Iterable[Passage]) -> str:
    return "\n\n".join(map(str, passages))


def as_html(passages: Iterable[Passage]) -> str:
    parts = (
        found.__html__() if isinstance(found, Table) else f'<p style="white-space:pre-wrap">{escape(found)}</p>'
        for found in passages
    )
    # A notebook would read what stands between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-height:48em;overflow:auto">{"".join(parts)}</div>'
