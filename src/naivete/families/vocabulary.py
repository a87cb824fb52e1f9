"""An exact, growing set of words, in flat arrays that kernels can search."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.tokens import Tokens
from naivete.kernels.jit import kernel
from naivete.kernels.lanes import item, put

NO_WORD = -1


def grown(array: ndarray, size: int) -> ndarray:
    """With room for at least `size` rows. It doubles, so that growing costs little on average."""
    if len(array) >= size:
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Vocabulary:
    """Words are numbered as they arrive, and stored as `Tokens` are."""

    def __init__(self) -> None:
        self.size, self.letters, self.ends = 0, np.zeros(256, np.uint8), np.zeros(32, np.int64)
        # A hash's top half beside the word's number plus 1; 0 is free. At most half are in use.
        self.slots = np.zeros(64, np.uint64)

    def numbers(self, tokens: Tokens, run: int, learn: bool = False) -> ndarray:
        """The number of the `run` words that start at each token; NO_WORD if it has none."""
        count = tokens.bounds[-1]
        numbers, done = np.empty(count, np.int32), 0
        while True:
            done, size = _find(
                *tokens, run, learn, done, self.letters, self.ends, self.slots, self.size, numbers
            )
            if learn:
                self.size = size
            if done == count:
                return numbers
            self._grow(tokens.ends[min(done + run, count)] - tokens.ends[done])

    def _grow(self, length: int) -> None:
        self.letters = grown(self.letters, self.ends[self.size] + length)
        self.ends = grown(self.ends, self.size + 2)
        if 2 * self.size >= len(self.slots):
            slots = np.zeros(4 * len(self.slots), np.uint64)
            _rehash(self.slots, slots)
            self.slots = slots

    def tokens(self, numbers: ndarray) -> Tokens:
        """Those words, as one text."""
        sizes = self.ends[numbers + 1] - self.ends[numbers]
        ends = np.r_[0, sizes.cumsum()]
        places = np.repeat(self.ends[numbers] - ends[:-1], sizes) + np.arange(ends[-1])
        return Tokens(self.letters[places], ends, np.array([0, len(numbers)]))

    def words(self, numbers: ndarray) -> list[str]:
        spans = zip(self.ends[numbers].tolist(), self.ends[numbers + 1].tolist())
        return [self.letters[a : b - 1].tobytes().decode(errors="replace") for a, b in spans]


@kernel
def _find(
    text: ndarray, cuts: ndarray, bounds: ndarray, run: int, learn: bool, first: int,
    letters: ndarray, ends: ndarray, slots: ndarray, size: int, numbers: ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Returns how far it got, which is short of the end if it needs room, and the new size."""
    mask, document = len(slots) - 1, 0
    for token in range(first, len(numbers)):
        while item(bounds, document + 1) <= token:
            document += 1
        put(numbers, token, NO_WORD)
        if token + run > item(bounds, document + 1):
            continue
        start, mixed = item(cuts, token), np.uint64(0xCBF29CE484222325)
        length = item(cuts, token + run) - start
        for at in range(start, start + length):
            mixed = (mixed ^ item(text, at)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = ((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
        slot, number = np.int64(mixed) & mask, NO_WORD
        while number == NO_WORD and item(slots, slot) != 0:
            entry = item(slots, slot)
            if entry >> np.uint64(32) == mixed:
                other: Any = np.int64(entry & np.uint64(0xFFFFFFFF)) - 1
                stored, same = item(ends, other), 0
                if item(ends, other + 1) - stored == length:
                    while same < length and item(letters, stored + same) == item(
                        text, start + same
                    ):
                        same += 1
                    number = other if same == length else NO_WORD
            slot = (slot + 1) & mask
        if number == NO_WORD and learn:
            used = item(ends, size)
            if 2 * size > mask or size + 2 > len(ends) or used + length > len(letters):
                return token, size
            for at in range(length):
                put(letters, used + at, item(text, start + at))
            number, size = size, size + 1
            put(ends, size, used + length)
            put(slots, slot, mixed << np.uint64(32) | np.uint64(size))
        numbers[token] = number
    return len(numbers), size


@kernel
def _rehash(old: ndarray, slots: ndarray) -> None:
    for at in range(len(old)):
        slot = np.int64(old[at] >> np.uint64(32)) & (len(slots) - 1)
        while old[at] and slots[slot]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] |= old[at]
