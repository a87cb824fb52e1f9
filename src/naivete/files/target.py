"""Find the column of labels, where the user has not named it."""

from collections import Counter
from typing import Any

import polars as pl

from naivete.data.prose import is_prose
from naivete.data.values import filled
from naivete.errors import InputError, listed
from naivete.files.column_formats import nameless
from naivete.files.heading import spare_columns
from naivete.files.reader import Reader
from naivete.files.table_top import TARGET_NAMES

_MOST_NUMBERED_CLASSES = 30  # More whole numbers than this are likelier a count or an age.
_LEAST_FILLED = 2 / 3  # The share of the rows that must have a label.
_ROWS_A_CLASS = 6  # A column of many different words needs this many rows for each, on average.
_YEARS = (1800, 2200)  # Numbers that all lie in this range are taken for years, not labels.
_FEW_ROWS = 10  # In so few, one repeat is all that labels can be expected to show.


def guess_target(reader: Reader, weight: str | None) -> str:
    """Choose the column of labels, or raise an error that lists the candidates.

    The file's own declaration comes first, then the only column called class, label or target, then
    the last column if it looks like labels, and then the column before a lone message.
    """
    if reader.files[0].target in reader.names:
        return reader.files[0].target or ""
    unfit = {weight, *spare_columns(reader.names)}
    names = [
        name for name in reader.names if name not in unfit and reader.kinds.get(name) != "ignore"
    ]
    called = [name for name in names if name.strip().lower() in TARGET_NAMES]
    if len(called) == 1:
        return called[0]
    for name in sorted(set(names) - set(reader.wanted)):
        reader.want(name, None)
    frame, _ = next(reader.frames())
    candidates = [name for name in names if _looks_like_labels(nameless(frame[name]))]
    names = [name for name in names if name not in reader.files[0].constants]
    if names and names[-1] in candidates and _is_constant(reader, names[-1]):
        candidates.remove(names[-1])
    if not called and len(names) > 1:
        if names[-1] in candidates:
            return names[-1]
        if len(names) == 2 and candidates and _holds_messages(nameless(frame[names[-1]])):
            return candidates[0]
    choices = called or candidates
    raise InputError(
        "Which column holds the labels? Name it with --target (in Python, as y). "
        f"The {'candidates' if choices else 'columns'} are {listed(choices or names, 12)}."
    )


def _is_constant(reader: Reader, name: str) -> bool:
    """Whether a column has one value in the whole file, which may be sorted by class."""
    seen = set[Any]()
    for frame, _ in reader.frames():
        seen.update(cell for cell in nameless(frame[name]).unique() if filled(cell) is not None)
        if len(seen) > 1:
            return False
    return True


def _looks_like_labels(cells: pl.Series) -> bool:
    """Labels are seldom blank, and repeat. Numbers, which do so by chance, must repeat more."""
    n_all, cells = len(cells), cells.drop_nulls()
    cells = cells.filter(cells.str.strip_chars() != "") if cells.dtype == pl.String else cells
    n_distinct, n_rows = cells.n_unique(), len(cells)
    if n_rows < _LEAST_FILLED * n_all or cells.dtype.is_temporal() or cells.dtype.is_nested():
        return False
    if not cells.dtype.is_numeric():
        most = max(2, min(n_rows / 2, _MOST_NUMBERED_CLASSES), n_rows / _ROWS_A_CLASS)
        return n_distinct <= most or n_distinct < n_rows < _FEW_ROWS
    numbers, (first_year, last_year) = cells.cast(pl.Float64), _YEARS
    are_years = bool(numbers.is_between(first_year, last_year).all())
    are_few = n_distinct <= min(_MOST_NUMBERED_CLASSES, max(2, n_rows / 3))
    return are_few and not are_years and bool((numbers == numbers.floor()).all())


def _holds_messages(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and is_prose(Counter(cells.drop_nulls()), expected=True)
