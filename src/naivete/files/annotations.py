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
    """Whether a row describes the columns of the data `below` it.

    Such a row holds no number or date, and its words are out of place in their columns.
    """
    if len(row) > 1 and all(map(_DASHES.fullmatch, row)):
        return True
    n_numeric = 0  # Columns of numbers or dates.
    n_marked = 0  # Such columns in which this row has a word or a dash, as a row of units does.
    n_odd = 0  # Cells that are out of place in their column.
    n_usual = 0  # Cells that occur again in their column.
    n_types = 0  # Cells that name a type or a role, above a column of words.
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
            n_marked += 1
            n_odd += 1
        elif _TYPE_OR_ROLE.fullmatch(cell):
            n_types += 1
        elif _DESCRIPTION.fullmatch(cell) and len(counts) <= len(column) / 2:
            n_odd += 1

    n_filled = sum(map(bool, row[:_MOST_COLUMNS]))
    n_roles = sum(bool(_TYPE_OR_ROLE.fullmatch(cell)) for cell in row)
    has_only_roles = 0 < n_filled == n_roles and not n_usual
    if has_only_roles and (n_filled > 1 or "class" in row):
        return True
    n_signs = n_odd + n_types
    has_enough_signs = n_signs >= (1 if n_numeric else 2)
    marks_half_of_numeric = 2 * n_marked >= n_numeric
    return has_enough_signs and marks_half_of_numeric and n_signs > 4 * n_usual
