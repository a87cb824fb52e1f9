"""A sparse table of counts by word and class, which changes at the cost of the message alone."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.kernels.hashing import grown
from naivete.kernels.postings import DONE, ENTRIES_USED, LENGTH, START, Postings, add_texts
from naivete.kernels.tokens import NO_WORD, Tokens
from naivete.kernels.tolerances import DRIFT, TINY
from naivete.statistics.base import selected
from naivete.statistics.vocabulary import Vocabulary, gather_runs

_LEAST_FADE = 1e-30  # Stored counts then stay far from overflowing.


class Entries(NamedTuple):
    """Counts laid out flat: word i has those from starts[i] up to starts[i + 1]."""

    words: Tokens
    starts: ndarray
    classes: ndarray
    counts: ndarray

    def word_of_each(self) -> ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class WordTable:
    """`kernels.postings` describes the layout.

    A true count is the stored one times `fade`, so that scaling costs nothing.
    """

    def __init__(self, n_classes: int) -> None:
        self.vocabulary, self._n_forgotten = Vocabulary(), 0
        self.fade = 1.0
        self.postings = Postings(
            lists=np.zeros((0, 2), np.int64),
            word_totals=np.zeros(0),
            classes=np.zeros(0, np.int32),
            counts=np.zeros(0),
            class_totals=np.zeros(n_classes),
            counters=np.zeros(2, np.int64),
        )

    @property
    def class_totals(self) -> ndarray:
        return self.postings.class_totals * self.fade

    @property
    def word_totals(self) -> ndarray:
        return self.postings.word_totals * self.fade

    @property
    def n_classes(self) -> int:
        return len(self.postings.class_totals)

    def scale(self, factor: float) -> None:
        self.fade *= factor
        if self.fade < _LEAST_FADE:
            postings = self.postings
            for stored in (postings.counts, postings.word_totals, postings.class_totals):
                stored *= self.fade
            self.fade = 1.0

    def without_faded(self, least: float) -> "WordTable":
        """Return a new table of the words whose total count is at least `least`."""
        return _from_entries(
            self.n_classes, self.entries(np.flatnonzero(self.word_totals >= least))
        )

    def add_texts(
        self, words: ndarray, text_starts: ndarray, classes: ndarray, amounts: ndarray
    ) -> None:
        """Count texts whose words the vocabulary has numbered."""
        postings, done = self.postings, 0
        if self.fade != 1:
            amounts = (amounts if len(amounts) else np.ones(len(classes))) / self.fade
        if len(postings.word_totals) < (n_words := len(self.vocabulary)):
            postings = postings._replace(
                lists=grown(postings.lists, n_words),
                word_totals=grown(postings.word_totals, n_words),
            )
        while (done := add_texts(postings, words, text_starts, classes, amounts, done)) != DONE:
            room = len(postings.counts) + 2 * len(postings.class_totals)  # For the longest list.
            postings = postings._replace(
                classes=grown(postings.classes, room), counts=grown(postings.counts, room)
            )
        self.postings = postings

    def add_entries(self, entries: Entries, sign: float = 1.0) -> None:
        """Each entry goes in as a text of one word."""
        words = self.vocabulary.numbers(entries.words, insert=sign > 0)[entries.word_of_each()]
        self.add_texts(words, np.arange(len(words) + 1), entries.classes, sign * entries.counts)

    def present(self) -> ndarray:
        """The words that have a count."""
        return np.flatnonzero(self.postings.lists[:, LENGTH])

    def entries(self, words: ndarray | None = None) -> Entries:
        """Return the counts of those words, or by default of all the words that have any."""
        lists = self.postings.lists
        words = self.present() if words is None else words
        places, starts = gather_runs(lists[words, START], lists[words, LENGTH])
        classes, counts = self.postings.classes[places], self.postings.counts[places]
        counts = np.maximum(counts * self.fade, TINY)
        return Entries(self.vocabulary.tokens(words), starts, classes, counts)

    def commonest(self, most: int) -> tuple[ndarray, ndarray]:
        """Those words' numbers, and their counts as words x classes."""
        words = np.argsort(-self.word_totals, kind="stable")[:most]
        words = words[self.word_totals[words] > 0]
        entries, counts = self.entries(words), np.zeros((len(words), self.n_classes))
        counts[entries.word_of_each(), entries.classes] = entries.counts
        return words, counts

    def select_classes(self, sources: ndarray) -> Self:
        """A copy whose class k is class sources[k] here."""
        if np.delete(self.postings.class_totals, sources[sources >= 0]).any():
            return self._without_classes(sources).select_classes(sources)
        twin, kept = type(self)(0), np.flatnonzero(sources >= 0)
        new_class = np.zeros(self.n_classes + 1, np.int32)
        new_class[sources[kept]] = kept
        twin.vocabulary, twin._n_forgotten = copy.deepcopy(self.vocabulary), self._n_forgotten
        twin.fade = self.fade
        twin.postings = copy.deepcopy(self.postings)._replace(
            classes=new_class.take(self.postings.classes),
            class_totals=selected(self.postings.class_totals, sources, axis=0),
        )
        return twin

    def _without_classes(self, kept: ndarray) -> Any:
        """With no counts in the other classes, which only guesses at unlabelled rows can leave."""
        entries = self.entries()
        classes = np.where(np.isin(entries.classes, kept), entries.classes, np.int32(-1))
        return _from_entries(self.n_classes, entries._replace(classes=classes))

    def without_forgotten(self, part: Entries) -> "WordTable":
        """Take those counts out, and erase the words that are left with none.

        Once the forgotten counts come to a quarter of its room, the table is built afresh, which
        wins its room back.
        """
        self.add_entries(part, sign=-1.0)
        words = self.vocabulary.numbers(part.words)
        self.vocabulary.erase(words[self.postings.lists[words, LENGTH] == 0])
        self._n_forgotten += len(part.counts)
        if 4 * self._n_forgotten < self.postings.counters[ENTRIES_USED]:
            return self
        return _from_entries(self.n_classes, self.entries())

    def __reduce__(self) -> Any:
        """A pickle holds the counts alone, with no trace of forgotten words."""
        return _from_entries, (self.n_classes, self.entries())

    def contains(self, part: Entries) -> bool:
        """Whether every one of those counts can be taken out."""
        words = self.vocabulary.numbers(part.words)
        if (words == NO_WORD).any():
            return False
        mine, n_classes = self.entries(words), self.n_classes
        my_keys, their_keys = (own.word_of_each() * n_classes + own.classes for own in (mine, part))
        _, here, there = np.intersect1d(
            my_keys, their_keys, assume_unique=True, return_indices=True
        )
        is_enough = mine.counts[here] >= part.counts[there] * (1 - DRIFT)
        return len(here) == len(their_keys) and bool(is_enough.all())


def _from_entries(n_classes: int, entries: Entries) -> WordTable:
    table = WordTable(n_classes)
    table.add_entries(copy.deepcopy(entries))  # Those of a pickle may be mapped read-only.
    return table
