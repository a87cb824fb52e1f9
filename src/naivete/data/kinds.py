"""Decide each column's kind from a look at its cells."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from naivete.data.columns import Column
from naivete.data.names import position_of
from naivete.data.table import MatrixTable, Name, SparseTable, Table
from naivete.data.tokens import UNSPACED
from naivete.data.values import as_moment, as_number, filled, is_number
from naivete.errors import InputError, listed, shown

KINDS = (
    "gaussian", "lognormal", "poisson", "histogram", "categorical",
    "bernoulli", "multinomial", "text", "date", "ignore",
)  # fmt: skip
NUMERIC_KINDS = frozenset({"gaussian", "lognormal", "poisson", "histogram", "multinomial"})

# Why a column is ignored.
DECLARED, IDENTIFIER, BLANK = "declared so", "an identifier", "blank in every row"

LOOK = 10_000  # Filled cells that decide a column's kind: the first, so that streams agree.
_GLANCE = 300
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row[\W_]?(n\w*)?|unnamed: 0|#|)$)"
    r"|[a-z]I[dD]$|^column_1$"
)
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")

Declared = Mapping[Name, str] | str | None


class Kinds(NamedTuple):
    kinds: tuple[str, ...]
    reasons: dict[int, str]  # By position, for each ignored column.


def check_declared(declared: Declared) -> None:
    if not (declared is None or isinstance(declared, str | Mapping)):
        raise InputError("columns must be a dict of {column: kind}, or one kind for every column.")
    for kind in [declared] if isinstance(declared, str) else (declared or {}).values():
        if kind not in KINDS:
            raise InputError(f"There is no kind {shown(kind)}. The kinds are {listed(KINDS, 10)}.")


def declared_by_position(declared: Declared, names: Sequence[Name]) -> dict[int, str]:
    if isinstance(declared, str):
        return dict.fromkeys(range(len(names)), declared)
    return {position_of(name, names): kind for name, kind in (declared or {}).items()}


def infer_kinds(table: Table, declared: Mapping[int, str]) -> Kinds:
    width = len(table.names)
    reasons = {position: DECLARED for position, kind in declared.items() if kind == "ignore"}
    if isinstance(table, SparseTable):
        kinds = ["multinomial"] * width
    elif isinstance(table, MatrixTable) and not table.named:
        kinds = ["categorical" if table.matrix.dtype == bool else "gaussian"] * width
    else:
        kinds = ["ignore"] * width
        for position in range(width):
            if position not in declared:
                kinds[position], reason = infer_kind(table, position)
                if reason:
                    reasons[position] = reason
    for position, kind in declared.items():
        kinds[position] = kind
    return Kinds(tuple(kinds), reasons)


def infer_kind(table: Table, position: int) -> tuple[str, str]:
    """The kind, and the reason if that is to ignore the column."""
    name = table.names[position]
    id_name = table.named and isinstance(name, str) and bool(_ID_NAME.search(name))
    if table.n_rows > _GLANCE and _is_clearly_prose(table.slice(0, _GLANCE).column(position)):
        return "text", ""
    for start in range(0, table.n_rows, LOOK):
        column = table.slice(start, start + LOOK).column(position)
        kind = _kind_of(column, id_name, name, lone=len(table.names) == 1 and not table.named)
        if kind:
            return ("ignore", IDENTIFIER) if kind == "ignore" else (kind, "")
    return "ignore", BLANK


def _kind_of(column: Column, id_name: bool, name: Name, lone: bool) -> str | None:
    if column.holds == "moment":
        return "date"
    if column.holds == "number" and (numbers := column.numbers()) is not None:
        if numbers[0] != numbers[0] and np.isnan(numbers).all():
            return None
        return "ignore" if id_name and _is_serial(numbers, name) else "gaussian"
    coded = column.coded()
    counts = np.bincount(coded.codes + 1, minlength=len(coded.values) + 1)[1:].tolist()
    seen = {value: n for value, n in zip(coded.values, counts) if n and filled(value) is not None}
    if not seen:
        return None
    if column.holds == "category":
        return "categorical"
    if all(isinstance(v, date) or (isinstance(v, str) and _is_iso_date(v)) for v in seen):
        return "date"
    if all(is_number(v) or isinstance(v, timedelta) for v in seen):
        numbers = np.repeat(np.array([as_number(v) for v in seen]), list(seen.values()))
        return "ignore" if id_name and _is_serial(numbers, name) else "gaussian"
    if column.holds != "words" and _are_measurements(seen):
        return "gaussian"
    if _is_prose(seen, lone):
        return "text"
    n_filled = sum(seen.values())
    # The head of a long column of customers or products also seldom repeats itself.
    nearly_all = 0.95 if id_name or n_filled < LOOK / 2 else 0.995
    distinct = len(seen) >= nearly_all * n_filled and n_filled >= (8 if id_name else 50)
    return "ignore" if distinct and not lone else "categorical"


def _is_iso_date(text: str) -> bool:
    return bool(_ISO_DATE.match(text)) and as_moment(text) is not None


def _is_serial(numbers: np.ndarray, name: Name) -> bool:
    """Whole numbers that hardly repeat. Under a name that we made up, they must count the rows."""
    numbers = numbers.astype(np.float64)
    if len(numbers) < 8 or not np.isfinite(numbers).all() or (numbers != np.floor(numbers)).any():
        return False
    if name == "column_1":
        return len(numbers) >= 50 and bool((np.diff(numbers) == 1).all())
    return len(np.unique(numbers)) >= 0.9 * len(numbers)


def _are_measurements(seen: Mapping[Any, int]) -> bool:
    """Numbers among stray text, or decimals that a library left as strings because of it."""
    if not any(is_number(v) or (isinstance(v, str) and "." in v) for v in seen):
        return False
    numbers, strays = {}, 0
    for value, count in seen.items():
        number = as_number(value)
        if number is None:
            strays += count
        elif not math.isnan(number):
            numbers[number] = count
    if not any(map(is_number, seen)) and len(numbers) <= 12:
        return False
    return strays_among_numbers(len(numbers), sum(numbers.values()), strays)


def strays_among_numbers(distinct: int, numbers: int, strays: int) -> bool:
    """Whether a column with some text in it is still one of measurements.

    A few repeated numbers beside a word, as in 2, 3, 4, '5 or more', are categories.
    """
    if not strays:
        return numbers > 0
    varied = distinct > 12 or distinct > max(1, numbers / 2)
    return varied and strays < numbers and strays <= max(2, numbers / 10)


def _is_clearly_prose(column: Column) -> bool:
    """From a few cells, which spares hashing thousands of long ones."""
    if column.holds not in ("other", "words") or " " not in str(
        column.take(slice(0, 1)).cells()[0]
    ):
        return False
    texts = {cell for cell in column.cells() if isinstance(cell, str)}
    return len(texts) > 200 and sum(len(text[:400].split()) for text in texts) >= 4 * len(texts)


def _is_prose(seen: Mapping[Any, int], lone: bool) -> bool:
    """Several words a cell, and seldom the same cell twice. A bare list of strings needs less."""
    texts = [value for value in seen if isinstance(value, str)][:500]
    if len(texts) < min(500, 0.9 * len(seen)):
        return False
    heads = [text[:400] for text in texts]
    words = np.mean([len(h.split()) + len(UNSPACED.findall(h)) / 2 for h in heads])
    n_filled = sum(seen.values())
    if lone:
        return bool(words > 1.2 or len(seen) > max(20, n_filled / 2) or n_filled == 1)
    varied = len(seen) > n_filled / 2 or len(seen) > 200
    sure = n_filled >= 20 or len(seen) == n_filled > 1
    return bool(words >= 8 or (varied and words >= (3 if sure else 5)))
