"""An exact, growing set of words, in flat arrays that kernels can search."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.hashing import enlarged, hash_table
from naivete.kernels.tokens import Tokens, number_words
from naivete.kernels.units import KEY_ROOM, LENGTHS, LETTERS, NUMBERS, OWNERS, STARTS, number_units


class Units(NamedTuple):
    """The known units of some texts, in the order of reading."""

    found: ndarray
    texts: ndarray

    @classmethod
    def singly(cls, numbers: ndarray) -> "Units":
        """Each as a text by itself."""
        starts = np.arange(len(numbers) + 1)
        return cls(np.array([numbers, starts[:-1]], np.int32), np.array([starts, 1 + 0 * starts]))

    @property
    def starts(self) -> ndarray:
        """Text j has the units from starts[j] up to starts[j + 1]."""
        return self.texts[STARTS]

    @property
    def lengths(self) -> ndarray:
        """By text: its units, with those that are unknown or repeated."""
        return self.texts[LENGTHS, :-1]

    @property
    def numbers(self) -> ndarray:
        return self.found[NUMBERS, : self.texts.item(STARTS, -1)]

    @property
    def owners(self) -> ndarray:
        """The token at which each starts."""
        return self.found[OWNERS, : self.texts.item(STARTS, -1)]


class Vocabulary:
    """Words are numbered as they arrive. Any other unit is stored as if it were a word."""

    def __init__(self) -> None:
        self._table = hash_table(np.uint8)

    def __len__(self) -> int:
        return self._table.n_keys

    def numbers(self, tokens: Tokens, insert: bool = False) -> ndarray:
        """The number of each token, or NO_WORD."""
        n_tokens = tokens.text_starts[-1]
        numbers, done = np.empty(n_tokens, np.int32), 0
        while (done := number_words(tokens, self._table, insert, done, numbers)) < n_tokens:
            length = tokens.word_starts[done + 1] - tokens.word_starts[done]
            self._table = enlarged(self._table, length)
        return numbers

    def units(self, tokens: Tokens, unit: int, insert: bool = False) -> Units:
        """Each text's known units, of one of the sorts in `kernels.units`."""
        n_texts, most = len(tokens.text_starts) - 1, tokens.text_starts.item(-1)
        if unit == LETTERS:
            most = tokens.word_starts.item(most)
        found, texts = np.empty((2, most), np.int32), np.zeros((2, n_texts + 1), np.int64)
        key, done = np.empty(KEY_ROOM, np.uint8), 0
        while (
            done := number_units(tokens, unit, self._table, insert, key, done, found, texts)
        ) < n_texts:
            self._table = enlarged(self._table, KEY_ROOM)
        return Units(found, texts)

    def tokens(self, numbers: ndarray) -> Tokens:
        """Those words, as one text."""
        starts = self._table.starts
        places, word_starts = gather_runs(starts[numbers], starts[numbers + 1] - starts[numbers])
        return Tokens(self._table.keys[places], word_starts, np.array([0, len(numbers)]))

    def erase(self, numbers: ndarray) -> None:
        """Overwrite those words' letters. If one comes again, it gets a new number."""
        starts = self._table.starts
        places, _ = gather_runs(starts[numbers], starts[numbers + 1] - starts[numbers])
        self._table.keys[places] = 0

    def words(self, numbers: ndarray) -> list[str]:
        letters, starts = self._table.keys, self._table.starts
        spans = zip(starts[numbers].tolist(), starts[numbers + 1].tolist())
        return [
            letters[start : stop - 1].tobytes().decode(errors="replace") for start, stop in spans
        ]


def gather_runs(starts: ndarray, lengths: ndarray) -> tuple[ndarray, ndarray]:
    """The places of those runs of an array, end to end, and where each then starts."""
    new_starts = np.r_[0, lengths.cumsum()]
    places = np.repeat(starts - new_starts[:-1], lengths) + np.arange(new_starts[-1])
    return places, new_starts
