"""Titled tables of text, which print aligned in a terminal or as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Section(NamedTuple):
    """The first row holds the title and the column heads. With `notes`, the last column is prose."""

    rows: list[list[str]]
    notes: bool = True
    heading: str = ""  # a line above, for a title too long for the first column

    def is_left_aligned(self, column: int) -> bool:
        return column == 0 or (self.notes and column == len(self.rows[0]) - 1)


def as_text(sections: Sequence[Section], warnings: Sequence[str] = ()) -> str:
    paragraphs = [_aligned(section) for section in sections]
    paragraphs += [f"Warning: {warning}" for warning in warnings]
    return "\n\n".join(paragraphs)


def _aligned(section: Section) -> str:
    heads, *body = section.rows
    rows = [heads, *([f"  {name}", *cells] for name, *cells in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [section.heading] if section.heading else []
    for row in rows:
        cells = [
            text.ljust(width) if section.is_left_aligned(column) else text.rjust(width)
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def as_html(sections: Sequence[Section], warnings: Sequence[str]) -> str:
    from html import escape  # not at the top: start-up is paid on every rank

    # The class keeps a notebook from reading a label's dollar signs as mathematics.
    pieces = ['<div class="tex2jax_ignore mathjax_ignore">']
    for section in sections:
        pieces.append(f"<table><caption>{escape(section.heading)}</caption>" if section.heading else "<table>")
        for number, row in enumerate(section.rows):
            tag = "th" if number == 0 else "td"
            pieces.append("<tr>")
            for column, text in enumerate(row):
                side = "left" if section.is_left_aligned(column) else "right"
                pieces.append(f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>')
            pieces.append("</tr>")
        pieces.append("</table>")
    pieces += [f"<p>Warning: {escape(warning)}</p>" for warning in warnings]
    pieces.append("</div>")
    return "".join(pieces)
