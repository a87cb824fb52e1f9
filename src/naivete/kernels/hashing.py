"""The one hash table: it numbers distinct keys from 0, in the order of their arrival.

A key is a run of unsigned integers, such as a word's bytes. The table uses open addressing with
linear probing (Knuth, The Art of Computer Programming, volume 3, section 6.4), and is never more
than half full. Kernels cannot allocate, so `key_number` reports FULL, and Python calls `enlarged`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put

ABSENT, FULL = -1, -2
# Odd multipliers that mix bits well: 2**64 over the golden ratio, and one of SplitMix64's.
GOLDEN_MULTIPLIER, SPLITMIX_MULTIPLIER = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9
_SEED = 0xCBF29CE484222325  # FNV's offset basis. Any start but 0 would do.


class HashTable(NamedTuple):
    """Key n is keys[starts[n] : starts[n + 1]]."""

    # A slot holds a key's 32-bit hash above its number plus 1, or is 0. There are 2**k slots.
    slots: ndarray
    keys: ndarray
    starts: ndarray
    size: ndarray  # The number of keys, in an array of one so that kernels can change it.

    @property
    def n_keys(self) -> int:
        return int(self.size[0])


def hash_table(dtype: Any, n_keys: int = 32, key_length: int = 8) -> HashTable:
    """An empty table, with room for so many keys of that mean length."""
    n_slots = 2 << max(1, n_keys).bit_length()
    return HashTable(
        slots=np.zeros(n_slots, np.uint64),
        keys=np.empty(n_keys * key_length, dtype),
        starts=np.zeros(n_slots // 2 + 1, np.int64),
        size=np.zeros(1, np.int64),
    )


def enlarged(table: HashTable, key_length: int) -> HashTable:
    """The same keys, with room for one more of that length. Growth is geometric."""
    slots, n_keys = table.slots, table.n_keys
    if 2 * (n_keys + 1) > len(slots):
        slots = np.zeros(4 * len(slots), np.uint64)
        _rehash(table.slots, slots)
    starts = grown(table.starts, len(slots) // 2 + 1)
    return HashTable(slots, grown(table.keys, starts[n_keys] + key_length), starts, table.size)


def grown(array: ndarray, length: int) -> ndarray:
    """With at least that length. It doubles, so that growing costs little on average."""
    if len(array) >= length:
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@helper
def key_number(table: HashTable, source: ndarray, start: int, length: int, insert: bool) -> int:
    """The number of the key source.flat[start : start + length]; else ABSENT, or FULL."""
    hashed, mask = _hash(source, start, length), len(table.slots) - 1
    slot = np.int64(hashed) & mask
    while item(table.slots, slot) != 0:
        entry = item(table.slots, slot)
        if entry >> np.uint64(32) == hashed:
            number: Any = np.int64(entry & np.uint64(0xFFFFFFFF)) - 1
            if _is_key(table, number, source, start, length):
                return number
        slot = (slot + 1) & mask
    if not insert:
        return ABSENT
    number = item(table.size, 0)
    used = item(table.starts, number)
    if 2 * (number + 1) > len(table.slots) or used + length > len(table.keys):
        return FULL
    for at in range(length):
        put(table.keys, used + at, item(source, start + at))
    put(table.starts, number + 1, used + length)
    put(table.size, 0, number + 1)
    put(table.slots, slot, hashed << np.uint64(32) | np.uint64(number + 1))
    return number


@helper
def cleared(table: HashTable, n_keys: int) -> HashTable:
    """An empty table for so many keys, in part of this one's memory. It costs only that part."""
    n_slots = 2
    while n_slots < 4 * n_keys and n_slots < len(table.slots):
        n_slots *= 2
    for slot in range(n_slots):
        put(table.slots, slot, 0)
    put(table.size, 0, 0)
    return HashTable(table.slots[:n_slots], table.keys, table.starts, table.size)


@helper
def _hash(source: ndarray, start: int, length: int) -> Any:
    mixed = np.uint64(_SEED)
    for at in range(start, start + length):
        mixed = (mixed ^ np.uint64(item(source, at))) * np.uint64(GOLDEN_MULTIPLIER)
        if source.itemsize > 1:  # A product never carries high bits down, so shift them there.
            mixed ^= mixed >> np.uint64(32)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(SPLITMIX_MULTIPLIER)
    return mixed >> np.uint64(32)


@helper
def _is_key(table: HashTable, number: int, source: ndarray, start: int, length: int) -> bool:
    stored = item(table.starts, number)
    if item(table.starts, number + 1) - stored != length:
        return False
    same = 0
    while same < length and item(table.keys, stored + same) == item(source, start + same):
        same += 1
    return same == length


@kernel
def _rehash(old: ndarray, slots: ndarray) -> None:
    mask = len(slots) - 1
    for at in range(len(old)):
        if old[at]:
            slot = np.int64(old[at] >> np.uint64(32)) & mask
            while slots[slot]:
                slot = (slot + 1) & mask
            slots[slot] = old[at]
