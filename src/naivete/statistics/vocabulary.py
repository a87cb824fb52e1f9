"""An exact, growing set of words, in flat arrays that kernels can search."""

import numpy as np
from numpy import ndarray

from naivete.kernels.hashing import enlarged, hash_table
from naivete.kernels.tokens import Tokens, number_ngrams


class Vocabulary:
    """Words are numbered as they arrive. A run of several words is stored as one word."""

    def __init__(self) -> None:
        self._table = hash_table(np.uint8)

    def __len__(self) -> int:
        return self._table.n_keys

    def numbers(self, tokens: Tokens, n: int = 1, insert: bool = False) -> ndarray:
        """The number of the run of n words that starts at each token, or NO_WORD."""
        n_tokens = tokens.text_starts[-1]
        numbers, done = np.empty(n_tokens, np.int32), 0
        while (done := number_ngrams(tokens, n, self._table, insert, done, numbers)) < n_tokens:
            length = tokens.word_starts[done + n] - tokens.word_starts[done]
            self._table = enlarged(self._table, length)
        return numbers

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
