"""Turn a column of repeated values into small integers and a list of the distinct values."""

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple, cast

import numpy as np
from numpy import ndarray

from naivete.data.numbers import address_of
from naivete.data.values import plain
from naivete.errors import InputError
from naivete.kernels.coding import code_cells
from naivete.kernels.hashing import enlarged, grown, hash_table

_FIRST_CODES = 127  # Room in the hash table at first: enough for most columns, and quick to clear.
_ROWS_PER_OBJECT = 16  # With fewer, coding the addresses first would not pay.


class NotOneValue(InputError):
    """A cell holds a list, or some other collection."""


class Coded(NamedTuple):
    """Row i holds values[codes[i]]. A blank is the value None, or the code -1."""

    codes: ndarray
    values: list[Any]

    def translated(self, meanings: Sequence[Any], blank: Any, dtype: Any) -> ndarray:
        """One meaning per row, given one for each distinct value."""
        return np.array([*meanings, blank], dtype=dtype).take(self.codes)

    def cells(self) -> list[Any]:
        return self.translated(self.values, None, object).tolist()


def code_objects(cells: Sequence[Any]) -> Coded:
    try:
        index: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
    except TypeError as error:
        raise NotOneValue(
            f"A cell must hold one number, string or date, not a collection ({error})."
        ) from None
    return tidied(codes, list(index))


def code_array(array: ndarray) -> Coded:
    """Hash the cells' bytes: a pass over the array, where sorting would take many."""
    array = np.ascontiguousarray(array)
    if array.dtype.kind == "T" or len(array) == 0:
        return code_objects(array.tolist())
    if array.dtype == object:
        # Rows mostly share a few objects, so code their addresses first, and then only the
        # distinct objects by value.
        memory = (ctypes.c_ssize_t * len(array)).from_address(address_of(array))
        most = max(_FIRST_CODES, len(array) // _ROWS_PER_OBJECT)
        if (found := _code_bytes(np.ctypeslib.as_array(memory), most)) is None:
            return code_objects(array.tolist())
        codes, firsts = found
        objects = code_objects(array[firsts].tolist())
        return Coded(objects.codes.take(codes), objects.values)
    codes, firsts = code_keys(array)
    values = array[firsts].tolist()
    return Coded(codes, values) if array.dtype.kind in "iub" else tidied(codes, values)


def code_keys(keys: ndarray) -> tuple[ndarray, ndarray]:
    """Codes for cells of equal bytes, and the first row of each."""
    return cast("tuple[ndarray, ndarray]", _code_bytes(keys, most=len(keys)))


def tidied(codes: ndarray, values: list[Any]) -> Coded:
    """Make the values plain Python, and fuse those that then are equal, such as all blanks."""
    values = [plain(value) for value in values]
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if len(index) < len(values):
        codes = np.array([*(index[value] for value in values), -1], np.int32).take(codes)
    return Coded(codes, list(index))


def _code_bytes(array: ndarray, most: int) -> tuple[ndarray, ndarray] | None:
    """Codes, and the first row of each; None if there are over `most` distinct cells."""
    size = next(size for size in (8, 4, 1) if array.itemsize % size == 0)
    cells = array.view(f"u{size}").reshape(len(array), -1)
    table = hash_table(cells.dtype, _FIRST_CODES, key_length=cells.shape[1])
    codes, firsts, done = np.empty(len(array), np.int32), np.empty(len(table.starts), np.int64), 0
    while (done := code_cells(cells, done, table, codes, firsts)) < len(array):
        if table.n_keys >= most:
            return None
        table = enlarged(table, cells.shape[1])
        firsts = grown(firsts, len(table.starts))
    return codes, firsts[: table.n_keys]
