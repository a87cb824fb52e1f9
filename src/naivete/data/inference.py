"""Decide each column's kind from a look at its cells."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from naivete.data.columns import Column
from naivete.data.kinds import (
    BLANK,
    COUNTER,
    DECLARED,
    GROUP,
    IDENTIFIER,
    KINDS,
    STRAY,
    UNNAMED,
    Declared,
)
from naivete.data.names import position_of
from naivete.data.prose import MANY_VALUES, is_prose
from naivete.data.schema import Schema
from naivete.data.table import MatrixTable, Name, SparseTable, Table
from naivete.data.values import as_datetime, as_number, filled, is_number

# This many rows decide a column's kind. In a longer table they are drawn at random.
DECIDING_ROWS = 10_000
_GLANCE_ROWS = 300  # Clear prose shows in so few, which spares hashing thousands of long cells.
# The fewest rows in which a lack of repeats marks an identifier.
_ROWS_FOR_NAMED_ID = 8  # Under a name such as "id".
_ROWS_FOR_UNNAMED_ID = 50  # Under any other name.
_ROWS_FOR_COUNTER = 10  # So many random numbers from 1 to 10 are all different once in 2,700 times.
_EXPECTED_REPEATS = 6.0  # Where chance gives so many, it gives none once in 400 times.
_FEW_STRAYS = 3  # Distinct marks such as '<0.5' and 'err2'. More that hold digits are codes.
_FEW_NUMBERS = 12  # As many as there are months. So few distinct numbers may well be codes.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row[\W_]?(n\w*)?|unnamed: 0|#|)$)"
    r"|[a-z]I[dD]$"
)
_NO_NAME = re.compile(rf"{UNNAMED}(_|: )\d+", re.I)
_STRAY_SHARE = 0.1  # A column without a name is ignored if it is filled in no more of the rows.
_CODE = re.compile(r"[A-Za-z]+[\d.]+")  # As the diagnosis V57 is, among 250.01 and 428.
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")


class Verdict(NamedTuple):
    kind: str
    reason: str = ""  # Why the column is ignored, if it is.


UNDECIDED = Verdict("ignore", BLANK)
_AN_IDENTIFIER, _A_COUNTER = Verdict("ignore", IDENTIFIER), Verdict("ignore", COUNTER)


def declared_by_position(declared: Declared, names: Sequence[Name]) -> dict[int, str]:
    if isinstance(declared, str):
        return dict.fromkeys(range(len(names)), declared)
    return {position_of(name, names): kind for name, kind in (declared or {}).items()}


def as_declared(kind: str) -> Verdict:
    return Verdict(kind, {"ignore": DECLARED, "group": GROUP}.get(kind, ""))


def verdicts_of(schema: Schema) -> list[Verdict]:
    return [Verdict(kind, schema.ignored.get(at, "")) for at, kind in enumerate(schema.kinds)]


def schema_of(columns: Sequence[Name], verdicts: Sequence[Verdict]) -> Schema:
    ignored = {at: verdict.reason for at, verdict in enumerate(verdicts) if verdict.reason}
    return Schema(columns, tuple(verdict.kind for verdict in verdicts), ignored)


def infer_schema(table: Table, declared: Mapping[int, str], exact: bool = True) -> Schema:
    """Infer the kind of each column that is not `declared`.

    The columns of a matrix without names all get one kind. Unless `exact`, those of a dense one
    that may be row counters are still judged singly.
    """
    width, verdicts = len(table.names), {at: as_declared(kind) for at, kind in declared.items()}
    if isinstance(table, SparseTable) or (isinstance(table, MatrixTable) and not table.named):
        usual = _kind_of_matrix(table)
        judged = [] if exact or isinstance(table, SparseTable) else _may_count_rows(table.matrix)
    else:
        usual, judged = "ignore", list(range(width))
    verdicts = {at: infer_kind(table, at) for at in judged if at not in declared} | verdicts
    is_evidence = (KINDS[verdict.kind].family for verdict in verdicts.values())
    if len(verdicts) == width and not any(is_evidence):  # A counter is then all there is to go by.
        verdicts |= {at: Verdict("gaussian") for at in verdicts if verdicts[at] == _A_COUNTER}
    kinds = [usual] * width
    for position, verdict in verdicts.items():
        kinds[position] = verdict.kind
    ignored = {at: verdicts[at].reason for at in sorted(verdicts) if verdicts[at].reason}
    return Schema(table.names, tuple(kinds), ignored)


def _may_count_rows(matrix: np.ndarray) -> list[int]:
    """The columns that start with whole numbers which all differ."""
    start = np.sort(matrix[:_ROWS_FOR_UNNAMED_ID].astype(np.float64), axis=0)
    are_distinct = (start[1:] > start[:-1]).all(axis=0)
    return np.flatnonzero(are_distinct & (start == np.floor(start)).all(axis=0)).tolist()


def _kind_of_matrix(table: SparseTable | MatrixTable) -> str:
    if isinstance(table, SparseTable):
        return "multinomial"
    return "categorical" if table.matrix.dtype == bool else "gaussian"


def infer_kind(table: Table, position: int) -> Verdict:
    name = table.names[position] if table.named else None
    is_bare_list = len(table.names) == 1 and not table.named
    has_no_name = isinstance(name, str) and _NO_NAME.fullmatch(name)
    if has_no_name:
        n_filled = sum(value_counts(table.column(position)).values())
        if n_filled <= _STRAY_SHARE * table.n_rows:
            return Verdict("ignore", STRAY)
    if table.n_rows > _GLANCE_ROWS:
        head = table.slice(0, _GLANCE_ROWS).column(position)
        if _is_clear_prose(head):
            return Verdict("text")
    if table.n_rows > DECIDING_ROWS:
        drawn = table.column(position).take(_drawn_rows(table.n_rows))
        if (verdict := _judge(drawn, name, is_bare_list)) != UNDECIDED:
            return verdict
    for start in range(0, table.n_rows, DECIDING_ROWS):
        column = table.slice(start, start + DECIDING_ROWS).column(position)
        if (verdict := _judge(column, name, is_bare_list)) != UNDECIDED:
            return verdict
    return UNDECIDED


@lru_cache(4)
def _drawn_rows(n_rows: int) -> np.ndarray:
    """One from each of DECIDING_ROWS even stretches, so that the rows' order hardly matters."""
    starts = np.arange(DECIDING_ROWS + 1) * n_rows // DECIDING_ROWS
    return np.random.default_rng(0).integers(starts[:-1], starts[1:])


def _judge(column: Column, name: Name, is_bare_list: bool) -> Verdict:
    if column.holds == "datetime":
        return Verdict("date")
    if column.holds == "number" and (numbers := column.numbers()) is not None:
        is_blank = numbers[0] != numbers[0] and np.isnan(numbers).all()
        return UNDECIDED if is_blank else _judge_numbers(numbers, name)
    counts = value_counts(column)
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
    if hardly_repeat(counts, name) and not is_bare_list:
        return _AN_IDENTIFIER
    return Verdict("categorical")


def value_counts(column: Column) -> dict[Any, int]:
    codes, values = column.coded()
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist()
    return {value: n for value, n in zip(values, counts) if n and filled(value) is not None}


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_ISO_DATE.match(value)) and as_datetime(value) is not None
    return isinstance(value, date)


def has_id_name(name: Name) -> bool:
    return isinstance(name, str) and bool(_ID_NAME.search(name))


def _judge_numbers(numbers: np.ndarray, name: Name) -> Verdict:
    """Whole numbers are ignored if they hardly repeat under an id's name, or if they count rows."""
    start = numbers[:_ROWS_FOR_UNNAMED_ID].tolist()
    if len(set(start)) < 0.8 * len(start) or any(number % 1 for number in start):
        return Verdict("gaussian")  # The start shows this of most columns, which spares a sort.
    numbers = numbers.astype(np.float64)
    if not (np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all()):
        return Verdict("gaussian")
    n_rows, n_distinct = len(numbers), len(np.unique(numbers))
    if has_id_name(name) and n_rows >= _ROWS_FOR_NAMED_ID and n_distinct >= 0.9 * n_rows:
        return _AN_IDENTIFIER
    return _A_COUNTER if n_distinct == n_rows and _counts_rows(numbers) else Verdict("gaussian")


def _counts_rows(distinct: np.ndarray) -> bool:
    """Whether distinct whole numbers are a row counter.

    They are if they run from 0 or 1 without a gap, or if they lie so close together that chance
    would have repeated some: n numbers drawn from a range of r have about n**2 / 2r equal pairs.
    That test still holds once the rows are shuffled, or some are taken out.
    """
    n_rows, span = len(distinct), np.ptp(distinct) + 1
    if span == n_rows and distinct.min() in (0, 1):
        return n_rows >= _ROWS_FOR_COUNTER
    return bool(n_rows**2 / (2 * span) >= _EXPECTED_REPEATS)


def hardly_repeat(counts: Mapping[Any, int], name: Name) -> bool:
    n_rows, is_named = sum(counts.values()), has_id_name(name)
    # The head of a long column of customers or products also seldom repeats itself.
    nearly_all = 0.95 if is_named or n_rows < DECIDING_ROWS / 2 else 0.995
    enough_rows = _ROWS_FOR_NAMED_ID if is_named else _ROWS_FOR_UNNAMED_ID
    return len(counts) >= nearly_all * n_rows and n_rows >= enough_rows


def _are_measurements(counts: Mapping[Any, int]) -> bool:
    """Numbers among stray text, or decimals that a library left as strings because of it."""
    if not any(is_number(value) or (isinstance(value, str) and "." in value) for value in counts):
        return False
    numbers, n_strays, n_codes = {}, 0, 0
    for value, count in counts.items():
        number = as_number(value)
        if number is None:
            n_strays, n_codes = n_strays + count, n_codes + bool(_CODE.fullmatch(str(value)))
        elif not math.isnan(number):
            numbers[number] = count
    if not any(map(is_number, counts)) and (len(numbers) <= _FEW_NUMBERS or n_codes > _FEW_STRAYS):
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
