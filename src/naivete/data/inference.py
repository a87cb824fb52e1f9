"""Decide each column's kind from a look at its cells."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from naivete.data.columns import Column
from naivete.data.kinds import BLANK, DECLARED, IDENTIFIER, Declared
from naivete.data.names import position_of
from naivete.data.prose import MANY_VALUES, is_prose
from naivete.data.schema import Schema
from naivete.data.table import MatrixTable, Name, SparseTable, Table
from naivete.data.values import as_datetime, as_number, filled, is_number

DECIDING_ROWS = 10_000  # A column's first rows decide its kind, so that streams and frames agree.
_GLANCE_ROWS = 300  # Clear prose shows in so few, which spares hashing thousands of long cells.
# The fewest rows in which a lack of repeats means anything: with a name such as "id", and without.
_ROWS_FOR_NAMED_ID, _ROWS_FOR_UNNAMED_ID = 8, 50
_FEW_NUMBERS = 12  # As many as there are months. So few distinct numbers may well be codes.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row[\W_]?(n\w*)?|unnamed: 0|#|)$)"
    r"|[a-z]I[dD]$|^column_1$"
)
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")


class Verdict(NamedTuple):
    kind: str
    reason: str = ""  # Why the column is ignored, if it is.


UNDECIDED = Verdict("ignore", BLANK)
_AN_IDENTIFIER = Verdict("ignore", IDENTIFIER)


def declared_by_position(declared: Declared, names: Sequence[Name]) -> dict[int, str]:
    if isinstance(declared, str):
        return dict.fromkeys(range(len(names)), declared)
    return {position_of(name, names): kind for name, kind in (declared or {}).items()}


def as_declared(kind: str) -> Verdict:
    return Verdict(kind, DECLARED if kind == "ignore" else "")


def verdicts_of(schema: Schema) -> list[Verdict]:
    return [Verdict(kind, schema.ignored.get(at, "")) for at, kind in enumerate(schema.kinds)]


def schema_of(columns: Sequence[Name], verdicts: Sequence[Verdict]) -> Schema:
    ignored = {at: verdict.reason for at, verdict in enumerate(verdicts) if verdict.reason}
    return Schema(columns, tuple(verdict.kind for verdict in verdicts), ignored)


def infer_schema(table: Table, declared: Mapping[int, str]) -> Schema:
    width = len(table.names)
    if isinstance(table, SparseTable) or (isinstance(table, MatrixTable) and not table.named):
        kinds = [_kind_of_matrix(table)] * width
        for position, kind in declared.items():
            kinds[position] = kind
        ignored = {position: DECLARED for position, kind in declared.items() if kind == "ignore"}
        return Schema(table.names, tuple(kinds), ignored)
    verdicts = [
        as_declared(declared[position]) if position in declared else infer_kind(table, position)
        for position in range(width)
    ]
    return schema_of(table.names, verdicts)


def _kind_of_matrix(table: SparseTable | MatrixTable) -> str:
    if isinstance(table, SparseTable):
        return "multinomial"
    return "categorical" if table.matrix.dtype == bool else "gaussian"


def infer_kind(table: Table, position: int) -> Verdict:
    name = table.names[position] if table.named else None
    is_bare_list = len(table.names) == 1 and not table.named
    if table.n_rows > _GLANCE_ROWS and _is_clear_prose(
        table.slice(0, _GLANCE_ROWS).column(position)
    ):
        return Verdict("text")
    for start in range(0, table.n_rows, DECIDING_ROWS):
        column = table.slice(start, start + DECIDING_ROWS).column(position)
        if (verdict := _judge(column, name, is_bare_list)) != UNDECIDED:
            return verdict
    return UNDECIDED


def _judge(column: Column, name: Name, is_bare_list: bool) -> Verdict:
    if column.holds == "datetime":
        return Verdict("date")
    if column.holds == "number" and (numbers := column.numbers()) is not None:
        is_blank = numbers[0] != numbers[0] and np.isnan(numbers).all()
        return UNDECIDED if is_blank else _judge_numbers(numbers, name)
    counts = _value_counts(column)
    if not counts:
        return UNDECIDED
    if column.holds == "category":
        return Verdict("categorical")
    if all(map(_is_date, counts)):
        return Verdict("date")
    if all(is_number(value) or isinstance(value, timedelta) for value in counts):
        numbers = np.repeat(np.array(list(map(as_number, counts))), list(counts.values()))
        return _judge_numbers(numbers, name)
    if column.holds != "words" and _are_measurements(counts):
        return Verdict("gaussian")
    if is_prose(counts, expected=is_bare_list):
        return Verdict("text")
    if _hardly_repeat(counts, name) and not is_bare_list:
        return _AN_IDENTIFIER
    return Verdict("categorical")


def _value_counts(column: Column) -> dict[Any, int]:
    codes, values = column.coded()
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist()
    return {value: n for value, n in zip(values, counts) if n and filled(value) is not None}


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_ISO_DATE.match(value)) and as_datetime(value) is not None
    return isinstance(value, date)


def _has_id_name(name: Name) -> bool:
    return isinstance(name, str) and bool(_ID_NAME.search(name))


def _judge_numbers(numbers: np.ndarray, name: Name) -> Verdict:
    return (
        _AN_IDENTIFIER if _has_id_name(name) and _is_serial(numbers, name) else Verdict("gaussian")
    )


def _is_serial(numbers: np.ndarray, name: Name) -> bool:
    """Whole numbers that hardly repeat. Under a name that we made up, they must count the rows."""
    numbers = numbers.astype(np.float64)
    are_whole = np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all()
    if len(numbers) < _ROWS_FOR_NAMED_ID or not are_whole:
        return False
    if name == "column_1":
        return len(numbers) >= _ROWS_FOR_UNNAMED_ID and bool((np.diff(numbers) == 1).all())
    return len(np.unique(numbers)) >= 0.9 * len(numbers)


def _hardly_repeat(counts: Mapping[Any, int], name: Name) -> bool:
    n_rows, has_id_name = sum(counts.values()), _has_id_name(name)
    # The head of a long column of customers or products also seldom repeats itself.
    nearly_all = 0.95 if has_id_name or n_rows < DECIDING_ROWS / 2 else 0.995
    enough_rows = _ROWS_FOR_NAMED_ID if has_id_name else _ROWS_FOR_UNNAMED_ID
    return len(counts) >= nearly_all * n_rows and n_rows >= enough_rows


def _are_measurements(counts: Mapping[Any, int]) -> bool:
    """Numbers among stray text, or decimals that a library left as strings because of it."""
    if not any(is_number(value) or (isinstance(value, str) and "." in value) for value in counts):
        return False
    numbers, n_strays = {}, 0
    for value, count in counts.items():
        number = as_number(value)
        if number is None:
            n_strays += count
        elif not math.isnan(number):
            numbers[number] = count
    if not any(map(is_number, counts)) and len(numbers) <= _FEW_NUMBERS:
        return False
    return strays_among_numbers(len(numbers), sum(numbers.values()), n_strays)


def strays_among_numbers(n_distinct: int, n_numbers: int, n_strays: int) -> bool:
    """Whether a column with some text in it is still one of measurements.

    The text may be up to a tenth of it. A few repeated numbers beside a word, as in 2, 3, 4 and
    '5 or more', are categories.
    """
    if not n_strays:
        return n_numbers > 0
    is_varied = n_distinct > _FEW_NUMBERS or n_distinct > max(1, n_numbers / 2)
    return is_varied and n_strays < n_numbers and n_strays <= max(2, n_numbers / 10)


def _is_clear_prose(column: Column) -> bool:
    if column.holds not in ("other", "words"):
        return False
    (first,) = column.take(slice(0, 1)).cells()
    if " " not in str(first):
        return False
    counts = Counter(cell for cell in column.cells() if isinstance(cell, str))
    return len(counts) > MANY_VALUES and is_prose(counts)
