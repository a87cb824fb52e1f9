"""Tables for a terminal and for a notebook. Users' text stays text in both."""

import html
import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple, Self

from naivete.errors import printable


class Grid(NamedTuple):
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]


MOST_LINES = 100  # Of one printed table.
_LONGEST_CELL = 64
_FIGURE = re.compile(r"(.*[\d%]|[-+]inf)?")
Document = Sequence[str | Grid]  # Paragraphs and tables.


def cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return printable(value)


def shortened(texts: Sequence[str], most: int) -> list[str]:
    """Each in about so many characters, with both ends kept, and different ones kept different."""

    def cut(text: str) -> str:
        return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"

    alike: dict[str, set[str]] = {}
    for text in texts:
        alike.setdefault(cut(text), set()).add(text)
    found = {text: short for short, own in alike.items() for text in own}
    for own in (sorted(own) for own in alike.values() if len(own) > 1):
        # Show where they begin to differ. Those that differ again later come round again.
        n_shared = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*own)))
        head = most // 3
        start = max(n_shared - head // 2, 0)
        if start <= head:
            found |= {text: text for text in own}
            continue
        tails = shortened([text[start:] for text in own], most - head)
        found |= {text: f"{text[:head]}…{tail}" for text, tail in zip(own, tails)}
    return [found[text] for text in texts]


def signed(size: float) -> str:
    return f"{round(size, 2) + 0.0:+.2f}"


def count_text(count: float) -> str:
    """Weights and estimates need not be whole."""
    return f"{count:,.0f}" if count >= 10 or count == round(count) else f"{count:.2g}"


def limited(header: list[str], rows: list[Any]) -> list[str | Grid]:
    more = [f"... and {len(rows) - MOST_LINES:,} more."] if len(rows) > MOST_LINES else []
    return [Grid(header, rows[:MOST_LINES]), *more]


def percent(probability: float) -> str:
    """Never rounded to certainty."""
    if 0 < probability < 0.0005 or 0.9995 <= probability < 1:
        return "under 0.1%" if probability < 0.5 else "over 99.9%"
    return f"{probability:.1%}"


def as_text(document: Document) -> str:
    return "\n\n".join(
        printable(part) if isinstance(part, str) else _aligned(part) for part in document
    )


def as_html(document: Document) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell_text(c))}</{tag}>' for c in cells)}</tr>"

    parts = (
        f"<p>{html.escape(printable(part))}</p>"
        if isinstance(part, str)
        else f"<table>{row(part.header, 'th')}{''.join(row(r, 'td') for r in part.rows)}</table>"
        for part in document
    )
    # Jupyter would typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _aligned(grid: Grid) -> str:
    columns: list[list[str]] = []
    for name, *cells in zip(grid.header, *grid.rows):
        texts = shortened([cell_text(cell) for cell in (name, *cells)], _LONGEST_CELL)
        numeric = bool(columns) and all(map(_FIGURE.fullmatch, texts[1:]))
        widest = max(map(_width, texts))
        gaps = [" " * (widest - _width(text)) for text in texts]
        columns.append([gap + text if numeric else text + gap for text, gap in zip(texts, gaps)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


class Shown(str):
    """Text that displays as itself at a prompt, and as tables in a notebook."""

    document: Document

    def __new__(cls, document: Document) -> Self:
        text = super().__new__(cls, as_text(document))
        text.document = document
        return text

    def __repr__(self) -> str:
        return str.__str__(self)

    def __reduce__(self) -> Any:
        return type(self), (self.document,), vars(self)

    def _repr_html_(self) -> str:
        return as_html(self.document)
