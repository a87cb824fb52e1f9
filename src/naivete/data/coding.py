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
from naivete.kernels.jit import kernel


class Coded(NamedTuple):
    """Row i holds values[codes[i]]. A blank is the value None, or the code -1."""

    codes: ndarray
    values: list[Any]

    def translated(self, meanings: Sequence[Any], blank: Any, dtype: Any) -> ndarray:
        """One meaning per row, given one for each distinct value."""
        return np.array([*meanings, blank], dtype=dtype).take(self.codes)


def code_objects(cells: Sequence[Any]) -> Coded:
    try:
        index: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
    except TypeError as error:
        raise InputError(
            f"A cell must hold one number, string or date, not a collection ({error})."
        ) from None
    return tidied(codes, list(index))


def code_array(array: ndarray) -> Coded:
    """Hash the cells' bytes: a pass over the array, where sorting would take many."""
    array = np.ascontiguousarray(array)
    if array.dtype.kind == "T" or len(array) == 0:
        return code_objects(array.tolist())
    if array.dtype == object:
        # Rows mostly share a few objects, so their addresses nearly do for their values.
        memory = (ctypes.c_ssize_t * len(array)).from_address(address_of(array))
        found = _code_bytes(np.ctypeslib.as_array(memory), most=max(64, len(array) // 16))
        if found is None:
            return code_objects(array.tolist())
        inner = code_objects(array[found[1]].tolist())
        return Coded(inner.codes.take(found[0]), inner.values)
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
    words = array.view(f"u{size}").reshape(len(array), -1)
    codes, room = np.empty(len(array), np.int32), 64
    while True:
        firsts = np.empty(room, np.int64)
        found = _hash_rows(words, codes, firsts, *np.zeros((2, 4 * room), np.int32))
        if found >= 0:
            return codes, firsts[:found]
        if room >= most:
            return None
        room *= 16


@kernel
def _hash_rows(
    words: ndarray, codes: ndarray, firsts: ndarray, slots: ndarray, small: ndarray
) -> int:
    """Open addressing. Returns the number of distinct rows, or -1 when `firsts` is full."""
    found, mask, width = 0, len(slots) - 1, words.shape[1]
    for i in range(len(words)):
        # Small whole numbers, as most labels are, skip the hashing once they have been met.
        is_small = width == 1 and words[i, 0] < len(small)
        if is_small and small[words[i, 0]]:
            codes[i] = small[words[i, 0]] - 1
            continue
        mixed = np.uint64(0)
        for w in range(width):
            mixed = (mixed ^ words[i, w]) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        slot = np.int64((mixed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & mask
        while slots[slot]:
            first, w = firsts[slots[slot] - 1], 0
            while w < width and words[first, w] == words[i, w]:
                w += 1
            if w == width:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            if found == len(firsts):
                return -1
            firsts[found] = i
            found += 1
            slots[slot] = found
        codes[i] = slots[slot] - 1
        if is_small:
            small[words[i, 0]] = slots[slot]
    return found
