"""Sparse counts of words by class, which change in place at the cost of the message alone."""

import copy
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.tokens import Tokens
from naivete.families.base import DRIFT, taken
from naivete.families.vocabulary import NO_WORD, Vocabulary, grown
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, item, load, padded, put, store

START, SIZE = range(2)  # Of a word's entries, which have room up to the next power of 2.
USED, ALIVE = range(2)  # The entries handed out, and the words that have a count.
# What a word adds to a class: its log share there, minus that in all other classes, or 1 if it is
# impossible there.
OWN, COMPLEMENT, ZEROS = range(3)
_TABLED = 1024  # Counts are mostly small whole numbers, whose logs are kept.
_CACHE = 2**17  # Numbers.
_NO_CLASSES = np.empty(0, np.int32)


class Estimate(NamedTuple):
    form: int
    alpha: float
    weight: float = 1.0
    power: float = 0.0  # The evidence is divided by the number of known words to this power.


class Entries(NamedTuple):
    """Counts laid out flat: word i of `words` has those from bounds[i] up to bounds[i + 1]."""

    words: Tokens
    bounds: ndarray
    classes: ndarray
    counts: ndarray


class Postings:
    def __init__(self, n_classes: int) -> None:
        self.vocabulary, self.totals = Vocabulary(), np.zeros(n_classes)
        self.lists, self.sums = np.zeros((32, 2), np.int64), np.zeros(32)  # By word.
        self.classes, self.counts = np.zeros(64, np.int32), np.zeros(64)  # By entry.
        self.state = np.zeros(2, np.int64)

    def add_texts(self, numbers: ndarray, bounds: ndarray, labels: Labels) -> None:
        """Count texts whose words the vocabulary has numbered."""
        self._post(numbers, bounds, labels.codes, labels.weights)

    def add(self, entries: Entries, sign: float = 1.0) -> None:
        numbers = self.vocabulary.numbers(entries.words, 1, learn=sign > 0)
        each = np.arange(len(entries.counts) + 1)
        numbers = np.repeat(numbers, np.diff(entries.bounds))
        self._post(numbers, each, entries.classes, sign * entries.counts)

    def _post(self, numbers: ndarray, bounds: ndarray, classes: ndarray, amounts: ndarray) -> None:
        if len(self.sums) < (size := self.vocabulary.size):
            self.lists, self.sums = grown(self.lists, size), grown(self.sums, size)
        done = 0
        while (done := _post(numbers, bounds, classes, amounts, done, *self._arrays())) >= 0:
            room = len(self.counts) + 2 * len(self.totals)
            self.classes, self.counts = grown(self.classes, room), grown(self.counts, room)

    def _arrays(self) -> tuple[ndarray, ...]:
        return self.lists, self.sums, self.classes, self.counts, self.totals, self.state

    def entries(self, numbers: ndarray | None = None) -> Entries:
        """Of those words, or of all that have a count."""
        numbers = np.flatnonzero(self.lists[:, SIZE]) if numbers is None else numbers
        sizes = self.lists[numbers, SIZE]
        bounds = np.r_[0, sizes.cumsum()]
        places = np.repeat(self.lists[numbers, START] - bounds[:-1], sizes) + np.arange(bounds[-1])
        words = self.vocabulary.tokens(numbers)
        return Entries(words, bounds, self.classes[places], self.counts[places])

    def reclassed(self, sources: ndarray) -> "Postings":
        """A copy whose class k is class sources[k] here. Classes that go must have no counts."""
        twin, kept = copy.deepcopy(self), np.flatnonzero(sources >= 0)
        renumbered = np.zeros(len(self.totals) + 1, np.int32)
        renumbered[sources[kept]] = kept
        twin.classes, twin.totals = renumbered.take(self.classes), taken(self.totals, sources, 0)
        return twin

    def covers(self, less: Entries) -> bool:
        """Whether every one of those counts can be taken out."""
        numbers = self.vocabulary.numbers(less.words, 1)
        if (numbers == NO_WORD).any():
            return False
        mine = self.entries(numbers)
        here, wanted = (
            np.repeat(np.arange(len(numbers)), np.diff(e.bounds)) * len(self.totals) + e.classes
            for e in (mine, less)
        )
        _, at, other = np.intersect1d(here, wanted, assume_unique=True, return_indices=True)
        enough = mine.counts[at] >= less.counts[other] * (1 - DRIFT)
        return len(at) == len(wanted) and bool(enough.all())

    def score(
        self, numbers: ndarray, bounds: ndarray, estimate: Estimate, scores: ndarray,
        held_out: Labels | None = None,
    ) -> None:  # fmt: skip
        """Add each text's evidence; with `held_out`, as if that text had not been learned."""
        own = (_NO_CLASSES, self.totals) if held_out is None else held_out[1:3]
        width = padded(len(self.totals))
        cached = min(len(numbers) // 256, _CACHE // width) if held_out is None else 0
        room = np.zeros((2 + cached, width)), np.zeros(cached, np.int32)
        _score(
            numbers, bounds, *own, *estimate, _logs(estimate.alpha), *self._arrays(), *room, scores
        )


@lru_cache(32)
def _logs(alpha: float) -> ndarray:
    counts = np.arange(_TABLED) + alpha
    return np.log(np.where(counts > 0, counts, 1.0))


@kernel
def _post(
    numbers: ndarray, bounds: ndarray, text_classes: ndarray, amounts: ndarray, first: int,
    lists: ndarray, sums: ndarray, classes: ndarray, counts: ndarray, totals: ndarray,
    state: ndarray,
) -> int:  # fmt: skip
    """Add each text's amount to its words. Returns -1, or the token that needs more room."""
    for text in range(len(text_classes)):
        k, amount = text_classes[text], amounts[text] if len(amounts) else 1.0
        for token in range(max(first, bounds[text]), bounds[text + 1] if k >= 0 else 0):
            word = item(numbers, token)
            if word == NO_WORD:
                continue
            start, size = item(lists, 2 * word + START), item(lists, 2 * word + SIZE)
            at = start
            while at < start + size and item(classes, at) != k:
                at += 1
            if at == start + size:
                if not size & (size - 1):  # Full: move to twice the room.
                    if state[USED] + max(1, 2 * size) > len(counts):
                        return token
                    for entry in range(size):
                        put(classes, state[USED] + entry, item(classes, start + entry))
                        put(counts, state[USED] + entry, item(counts, start + entry))
                    start = lists[word, START] = state[USED]
                    state[USED] += max(1, 2 * size)
                state[ALIVE] += size == 0
                at, size = start + size, size + 1
                classes[at], counts[at], lists[word, SIZE] = k, 0.0, size
            elif at > start and item(counts, at) > item(counts, at - 1):
                # The commonest classes drift to the front, where the search finds them first.
                classes[at], classes[at - 1] = classes[at - 1], k
                counts[at], counts[at - 1] = counts[at - 1], counts[at]
                at -= 1
            put(counts, at, item(counts, at) + amount)
            put(sums, word, item(sums, word) + amount)
            put(totals, k, item(totals, k) + amount)
            if item(counts, at) <= -DRIFT * amount:
                classes[at], counts[at] = classes[start + size - 1], counts[start + size - 1]
                lists[word, SIZE], sums[word] = size - 1, sums[word] * (size > 1)
                state[ALIVE] -= size == 1
        if amount < 0 and totals[k] <= -DRIFT * amount:
            totals[k] = 0.0
    return -1


@kernel
def _score(
    numbers: ndarray, bounds: ndarray, own_classes: ndarray, own_weights: ndarray,
    form: int, alpha: float, weight: float, power: float, logs: ndarray,
    lists: ndarray, sums: ndarray, classes: ndarray, counts: ndarray, totals: ndarray,
    state: ndarray, room: ndarray, cached: ndarray, scores: ndarray,
) -> None:  # fmt: skip
    """Every word first counts as unseen in every class, and its entries then correct that.

    In a batch, words of many classes are spread into dense rows of `room`, and used again.
    """
    gains, unseen, width, everything = room[0], room[1], room.shape[1], 0.0
    for k in range(len(totals)):
        everything += totals[k]
    for text in range(len(scores)):
        own, less = (own_classes[text], own_weights[text]) if len(own_classes) else (-1, 0.0)
        known, removed = 0, 0.0
        for k in range(len(totals)):
            put(gains, k, 0.0)
        for token in range(bounds[text], bounds[text + 1]):
            word = item(numbers, token)
            if word == NO_WORD:
                continue
            removed, whole = removed + less, item(sums, word) - less
            if whole <= 1e-9 * less:
                continue
            known, start, size = (
                known + 1,
                item(lists, 2 * word + START),
                item(lists, 2 * word + SIZE),
            )
            row = 0
            if len(cached) and size > 2 and 8 * size > width:
                place = np.uint32(word) % np.uint32(len(cached))
                row, size = (2 + place) * width, 0 if item(cached, place) == word + 1 else size
                cached[place] = word + 1
                for k in range(width if size else 0):
                    put(room, row + k, 0.0)
            usual = _log(whole, alpha, logs) if form == COMPLEMENT and size else logs[0]
            for at in range(start, start + size):
                k = item(classes, at)
                count = max(item(counts, at) - (less if k == own else 0.0), 0.0)
                if form == COMPLEMENT:
                    gain = usual - _log(max(whole - count, 0.0), alpha, logs)
                else:
                    gain = _log(count, alpha, logs) - usual if form == OWN else -1.0
                put(room, row + k, item(room, row + k) + gain)
            for k in range(0, width if row else 0, NARROW):
                store(gains, k, load(gains, k, NARROW) + load(room, row + k, NARROW))
        for k in range(len(totals) if text == 0 or own >= 0 else 0):
            total = totals[k] - (removed if k == own else 0.0)
            total = max(everything - removed - total if form == COMPLEMENT else total, 0.0)
            below = math.log(total + alpha * state[ALIVE] or max(state[ALIVE], 1))
            unseen[k] = (
                logs[0] - below if form == OWN else below if form == COMPLEMENT else total > 0
            )
        scale = weight / known**power if known else 0.0
        shared = unseen[0] if form == COMPLEMENT else 0.0
        for k in range(len(totals)):
            scores[text, k] += scale * (item(gains, k) + known * (item(unseen, k) - shared))


@helper
def _log(count: float, alpha: float, logs: ndarray) -> float:
    whole = int(min(count, _TABLED - 1))
    return item(logs, whole) if whole == count else math.log(count + alpha)
