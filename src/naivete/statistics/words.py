"""One text column's counts of words, and of the other units of `kernels.units`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.tokens import tokenise, tokenise_in_parts
from naivete.kernels.hashing import hash_table
from naivete.kernels.tokens import Tokens
from naivete.kernels.tolerances import DRIFT
from naivete.kernels.units import LETTERS, NUMBERS, PAIRS, PLACES, SKIPS, WORDS, drop_repeats
from naivete.statistics.base import NeverLearned, Statistics, checked
from naivete.statistics.vocabulary import Units
from naivete.statistics.word_table import Entries, WordTable

UNITS = {"words": WORDS, "pairs": PAIRS, "skips": SKIPS, "letters": LETTERS, "places": PLACES}
GAPS = {"pairs": 1, "skips": 2}  # From a unit's first word to its second, if it has one.


class Reading(NamedTuple):
    """How a text becomes counts."""

    units: tuple[str, ...] = ("words",)  # One for each table. The first is always the words.
    binary: bool = False  # Whether a unit counts only once in each text.
    punctuation: bool = False  # Whether each such sign is a word.

    def tokens(self, texts: Sequence[str]) -> Tokens:
        return tokenise(texts, self.punctuation)

    def tokens_in_parts(self, texts: Sequence[str]) -> Iterator[tuple[slice, Tokens]]:
        return tokenise_in_parts(texts, self.punctuation)


class WordCounts(Statistics):
    def __init__(self, tables: list[WordTable], reading: Reading) -> None:
        self.tables, self.reading = tables, reading

    def units_in(self, tokens: Tokens, insert: bool = False) -> Iterator[Units]:
        """For each table in turn."""
        seen = None
        for table, unit in zip(self.tables, self.reading.units):
            units = table.vocabulary.units(tokens, UNITS[unit], insert)
            if self.reading.binary:
                if seen is None:  # No text has more units than bytes.
                    seen = hash_table(np.int32, _most_bytes(tokens), 1)
                drop_repeats(*units, seen)
            yield units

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
        return type(self)(tables, self.reading)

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
        _, classes, sample_weight, _ = self.labels
        for table, units in zip(total.tables, total.units_in(self.tokens, insert=True)):
            table.add_texts(units.found[NUMBERS], units.starts, classes, sample_weight)
        return total


def _most_bytes(tokens: Tokens) -> int:
    """Of any one text."""
    if len(tokens.text_starts) == 2:
        return int(tokens.word_starts.item(tokens.text_starts.item(1)))
    return int(np.diff(tokens.word_starts[tokens.text_starts]).max(initial=0))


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
