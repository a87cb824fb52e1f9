"""One text column's counts of words, and of runs of words."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.kernels.hashing import hash_table
from naivete.kernels.tokens import Tokens, drop_repeats
from naivete.kernels.tolerances import DRIFT
from naivete.statistics.base import NeverLearned, Statistics, checked
from naivete.statistics.word_table import Entries, WordTable

WORDS_IN = {"words": 1, "pairs": 2}  # Each unit that a table can count.


class WordCounts(Statistics):
    """Each table counts one of the `units`. If `binary`, a run counts once in each text."""

    def __init__(self, tables: list[WordTable], units: tuple[str, ...], binary: bool) -> None:
        self.tables, self.units, self.binary = tables, units, binary

    def numbers(self, tokens: Tokens, insert: bool = False) -> Iterator[ndarray]:
        """For each table, the number of the run that starts at each token, or NO_WORD."""
        seen = hash_table(np.int32, int(tokens.text_starts[-1]), 1) if self.binary else None
        for table, unit in zip(self.tables, self.units):
            numbers = table.vocabulary.numbers(tokens, WORDS_IN[unit], insert)
            if seen is not None:
                drop_repeats(numbers, tokens.text_starts, seen)
            yield numbers

    def add_to(self, total: Self) -> Self:
        for theirs, mine in zip(total.tables, self.tables):
            theirs.add_entries(mine.entries())
        return total

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        for mine, theirs in zip(self.tables, part.tables):
            has_words_left = mine.class_totals > theirs.class_totals * (1 + DRIFT)
            if (has_words_left & (class_count == 0)).any() or not mine.contains(theirs.entries()):
                raise NeverLearned(0, "the words were not learned with that label")

    def subtract(self, part: Self) -> Self:
        both = zip(self.tables, part.tables)
        self.tables = [mine.without_forgotten(theirs.entries()) for mine, theirs in both]
        return self

    def select_classes(self, sources: ndarray) -> Self:
        tables = [table.select_classes(sources) for table in self.tables]
        return type(self)(tables, self.units, self.binary)

    def scale(self, factor: float) -> None:
        for table in self.tables:
            table.scale(factor)

    def without_faded(self, least: float) -> Self:
        self.tables = [table.without_faded(least) for table in self.tables]
        return self

    def to_data(self) -> Any:
        """Forgotten words are left out."""
        return [
            {
                "letters": entries.words.letters,
                "word_starts": entries.words.word_starts,
                "entry_starts": entries.starts,
                "classes": entries.classes,
                "counts": entries.counts,
            }
            for entries in map(WordTable.entries, self.tables)
        ]

    def from_data(self, data: Any) -> Self:
        for table, stored in zip(self.tables, data, strict=True):
            table.add_entries(_checked_entries(stored, table.n_classes))
        return self


class LabelledTexts(NamedTuple):
    """An increment that goes straight into the total, with no table of its own."""

    tokens: Tokens
    labels: Labels

    def add_to(self, total: WordCounts) -> WordCounts:
        starts, labels = self.tokens.text_starts, self.labels
        for table, words in zip(total.tables, total.numbers(self.tokens, insert=True)):
            table.add_texts(words, starts, labels.codes, labels.sample_weight)
        return total


def _checked_entries(stored: dict[str, Any], n_classes: int) -> Entries:
    letters = checked(stored["letters"], (len(stored["letters"]),), np.uint8)
    counts = checked(stored["counts"], (len(stored["counts"]),))
    classes = checked(stored["classes"], counts.shape, np.int32)
    word_starts, entry_starts = stored["word_starts"], stored["entry_starts"]
    for starts, end in ((word_starts, len(letters)), (entry_starts, len(counts))):
        checked(starts, (len(word_starts),), np.int64)
        if starts[0] or starts[-1] != end or (np.diff(starts) <= 0).any():
            raise ValueError("the words are out of order")
    if not ((classes >= 0) & (classes < n_classes) & (counts > 0)).all():
        raise ValueError("a word's count is out of range")
    words = Tokens(letters, word_starts, np.array([0, len(word_starts) - 1]))
    return Entries(words, entry_starts, classes, counts)
