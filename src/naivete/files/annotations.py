"""Rows under a header that describe the columns: units, questions, types, roles or dashes."""

import re
from collections import Counter
from collections.abc import Sequence

from naivete.data.values import NO_NUMBER, folded
from naivete.files.date_styles import is_date
from naivete.files.header_odds import are_values, is_value

_MOST_ANNOTATIONS = 3  # Survey tools and Orange write two.
_MOST_COLUMNS, _MOST_ROWS = 200, 50  # More would not change the verdict.
_DASHES = re.compile(r"[-=_:]+")
_TYPE_OR_ROLE = re.compile(
    r"continuous|discrete|string|text|time|date(time)?|numeric|number|categorical|nominal|"
    r"(u?int|float)\d*|integer|real|bool(ean)?|object|class|meta|ignore|weight|"
    r"(open-ended )?response",
    re.I,
)
_DESCRIPTION = re.compile(r"\{.*\}|.*[?:]|\S+(\s+\S+){2,}", re.S)  # JSON, a question, or a phrase.


def count_annotations(rows: Sequence[list[str]], width: int) -> int:
    """How many of the rows under a header are no data."""
    for count in range(_MOST_ANNOTATIONS, 0, -1):
        below = [row for row in rows[count : count + _MOST_ROWS] if len(row) >= width]
        if width > 1 and len(below) > 1 and all(_is_annotation(row, below) for row in rows[:count]):
            return count
    return 0


def _is_annotation(row: list[str], below: list[list[str]]) -> bool:
    """It has no number or date, and its words are out of place in most columns that can tell."""
    if len(row) > 1 and all(map(_DASHES.fullmatch, row)):
        return True
    n_numeric = n_marked = n_odd = n_usual = n_types = 0
    for cell, *column in zip(row[:_MOST_COLUMNS], *below):
        counts, is_numeric = Counter(map(folded, column)), are_values(column)
        n_numeric += is_numeric
        if cell.casefold() in NO_NUMBER:
            n_marked += is_numeric and cell == "-"
        elif is_date(cell) or (is_value(cell) and " " not in cell):
            return False
        elif folded(cell) in counts:
            n_usual += 1
        elif is_numeric:
            n_marked, n_odd = n_marked + 1, n_odd + 1
        elif _TYPE_OR_ROLE.fullmatch(cell):
            n_types += 1
        elif _DESCRIPTION.fullmatch(cell) and len(counts) <= len(column) / 2:
            n_odd += 1
    n_filled = sum(map(bool, row[:_MOST_COLUMNS]))
    are_roles = (
        0 < n_filled == sum(bool(_TYPE_OR_ROLE.fullmatch(cell)) for cell in row) and not n_usual
    )
    is_telling = n_odd + n_types >= (1 if n_numeric else 2) and 2 * n_marked >= n_numeric
    return (are_roles and (n_filled > 1 or "class" in row)) or (
        is_telling and 4 * n_usual < n_odd + n_types
    )
