"""Prose: counts of words, and in a tuned model of word pairs, straight from the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.data.tokens import Tokens, tokenise
from naivete.families.base import Block, Evidence, HeldOut, NeverLearned, checked
from naivete.families.postings import COMPLEMENT, OWN, ZEROS, Entries, Estimate, Postings
from naivete.families.smoothing import shares
from naivete.families.terms import Term, Wording
from naivete.families.vocabulary import NO_WORD
from naivete.kernels.jit import kernel

_TUNED = ((OWN, 0.03), (OWN, 0.5), (COMPLEMENT, 1.0))  # Each run's estimates, with their alphas.
_SHOWN = 2000  # Words in a summary or a table.

Stats = list[Postings]  # For single words, and then for pairs.


class _Message(NamedTuple):
    tokens: Tokens
    labels: Labels


@dataclass(frozen=True, eq=False)
class Words(Block):
    """One column. Plain, it is multinomial. Tuned, a word counts once in each text."""

    family = "words"
    calibrated = False
    alpha: float = 1.0
    runs: int = 1  # The longest run of words that is counted.

    @property
    def owners(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features)] * (self.runs * len(_TUNED))

    @property
    def extra_cells(self) -> int:
        return 200

    def size(self, n_classes: int) -> int:
        return 2**19  # Vocabularies are slow to add up, so they should be few.

    @cached_property
    def _estimates(self) -> list[list[Estimate]]:
        """For each run."""
        if self.weights is None:
            return [[Estimate(OWN, self.alpha)]]
        return [
            [
                Estimate(form, alpha * self.alpha, w, 0.5)
                for (form, alpha), w in zip(_TUNED, row)
                if w
            ]
            for row in self.weights.reshape(self.runs, -1).tolist()
        ]

    def _numbers(self, stats: Stats, tokens: Tokens, learn: bool = False) -> Iterator[ndarray]:
        for run, postings in enumerate(stats, start=1):
            numbers = postings.vocabulary.numbers(tokens, run, learn)
            if self.weights is not None:
                _drop_repeats(numbers, tokens.bounds, np.zeros(4 * len(numbers) + 1, np.int32))
            yield numbers

    def empty(self, n_classes: int) -> Stats:
        return [Postings(n_classes) for _ in range(self.runs)]

    def count(self, table: Table, labels: Labels) -> Stats:
        stats, texts = self.empty(len(labels.classes)), table.texts(self.features[0])
        for part in _in_parts(texts):
            self.add(stats, _Message(tokenise(texts[part]), labels.take(part)))
        return stats

    def count_row(self, table: Table, labels: Labels) -> _Message:
        return _Message(tokenise(table.texts(self.features[0])), labels)

    def add(self, stats: Stats, more: Stats | _Message) -> Stats:
        if isinstance(more, _Message):
            for postings, numbers in zip(stats, self._numbers(stats, more.tokens, learn=True)):
                postings.add_texts(numbers, more.tokens.bounds, more.labels)
        else:
            for postings, other in zip(stats, more):
                postings.add(other.entries())
        return stats

    def check_removal(self, stats: Stats, less: Stats, class_weights: ndarray) -> None:
        for postings, other in zip(stats, less):
            left_over = (postings.totals > other.totals * (1 + 1e-9)) & (class_weights == 0)
            if left_over.any() or not postings.covers(other.entries()):
                raise NeverLearned(self.features[0], "the words were not learned with that label")

    def subtract(self, stats: Stats, less: Stats) -> Stats:
        for postings, other in zip(stats, less):
            postings.add(other.entries(), -1.0)
        return stats

    def reclass(self, stats: Stats, sources: ndarray) -> Stats:
        return [postings.reclassed(sources) for postings in stats]

    def refeature(self, stats: Stats, sources: ndarray) -> Stats:
        return stats

    def pack(self, stats: Stats) -> Any:
        """Forgotten words are left out."""
        return [[e.words.letters, e.words.ends, *e[1:]] for e in map(Postings.entries, stats)]

    def unpack(self, packed: Any, n_classes: int) -> Stats:
        stats = self.empty(n_classes)
        for postings, (letters, ends, bounds, classes, counts) in zip(stats, packed, strict=True):
            checked(letters, (len(letters),), np.uint8)
            checked(classes, checked(counts, (len(counts),)).shape, np.int32)
            for cuts, size in ((ends, len(letters)), (bounds, len(counts))):
                steps = np.diff(checked(cuts, (len(ends),), np.int64))
                if cuts[0] or cuts[-1] != size or (steps <= 0).any():
                    raise ValueError("the words are out of order")
            if not ((classes >= 0) & (classes < n_classes) & (counts > 0)).all():
                raise ValueError("a word's count is out of range")
            words = Tokens(letters, ends, np.array([0, len(ends) - 1]))
            postings.add(Entries(words, bounds, classes, counts))
        return stats

    def check(self) -> None:
        super().check()
        if len(self.features) != 1 or self.runs not in (1, 1 if self.weights is None else 2):
            raise ValueError("a text column is out of range")

    def score(self, stats: Stats, texts: list[str], estimates: Any, scores: ndarray) -> None:
        for part in _in_parts(texts):
            tokens = tokenise(texts[part])
            for postings, numbers, own in zip(stats, self._numbers(stats, tokens), estimates):
                for estimate in own:
                    postings.score(numbers, tokens.bounds, estimate, scores[part])

    def evidence(self, stats: Stats, class_weights: ndarray) -> Evidence:
        return _Reading(self, stats, self._estimates)

    def impossible(self, stats: Stats) -> Evidence | None:
        return None if self.alpha else _Reading(self, stats, [[Estimate(ZEROS, 0.0)]])

    def held_out(
        self, stats: Stats, table: Table, labels: Labels, n_rows: int
    ) -> Iterator[HeldOut]:
        tokens = tokenise(table.slice(0, n_rows).texts(self.features[0]))
        labels = labels._replace(weights=labels.row_weights())
        for postings, numbers, own in zip(stats, self._numbers(stats, tokens), self._estimates):
            for estimate in own:
                scores = np.zeros((n_rows, len(labels.classes)))
                postings.score(numbers, tokens.bounds, estimate, scores, labels)
                yield HeldOut.of(scores)

    def _alone(self, stats: Stats, run: int, numbers: ndarray, known: int = 1) -> ndarray:
        """Each of those words' share of the evidence of a text with so many known words."""
        scores, each = np.zeros((len(numbers), len(stats[0].totals))), np.arange(len(numbers) + 1)
        for estimate in self._estimates[run]:
            share = estimate._replace(weight=estimate.weight / known**estimate.power)
            stats[run].score(numbers.astype(np.int32), each, share, scores)
        return scores

    def parts(self, stats: Stats, table: Table) -> dict[str, ndarray]:
        found, tokens = dict[str, ndarray](), tokenise(table.slice(0, 1).texts(self.features[0]))
        for run, numbers in enumerate(self._numbers(stats, tokens)):
            numbers = numbers[numbers != NO_WORD]
            known, times = np.unique(numbers[stats[run].sums[numbers] > 0], return_counts=True)
            evidence = self._alone(stats, run, known, max(1, times.sum())) * times[:, None]
            found |= dict(zip(stats[run].vocabulary.words(known), evidence))
        return found

    def _commonest(self, postings: Postings) -> tuple[ndarray, ndarray]:
        """Their numbers, and their counts by class."""
        numbers = np.argsort(-postings.sums, kind="stable")[:_SHOWN]
        entries = postings.entries(numbers := numbers[postings.sums[numbers] > 0])
        counts = np.zeros((len(numbers), len(postings.totals)))
        words = np.repeat(np.arange(len(numbers)), np.diff(entries.bounds))
        counts[words, entries.classes] = entries.counts
        return numbers, counts

    def terms(self, stats: Stats, class_weights: ndarray) -> list[Term]:
        numbers, counts = self._commonest(stats[0])
        weight = 1.0 if self.weights is None else float(self.weights.sum())
        words, evidence = stats[0].vocabulary.words(numbers), self._alone(stats, 0, numbers)
        return [Wording(tuple(self.features), weight, words, counts, evidence)]

    def table(self, stats: Stats, index: int) -> dict[str, Any]:
        numbers, counts = self._commonest(stats[0])
        rows, classes = np.nonzero(counts)
        words, totals = stats[0].vocabulary.words(numbers), stats[0].totals[classes]
        return {
            "class": classes,
            "word": [words[row] for row in rows],
            "count": counts[rows, classes],
            "total": totals,
            "probability": shares(counts[rows, classes], totals),
        }


class _Reading(Evidence):
    def __init__(self, block: Words, stats: Stats, estimates: list[list[Estimate]]) -> None:
        self.block, self.stats, self.estimates = block, stats, estimates

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        self.block.score(self.stats, table.texts(self.block.features[0]), self.estimates, scores)

    def by_term(self, table: Table) -> Iterator[ndarray]:
        scores = np.zeros((table.n_rows, len(self.stats[0].totals)))
        self.add(table, scores, np.empty(0))
        yield scores


def _in_parts(texts: list[str]) -> list[slice]:
    """Runs of about a million characters, so that their tokens take little memory."""
    if len(texts) == 1:
        return [slice(0, 1)]
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum() >> 20
    cuts = [0, *(np.flatnonzero(np.diff(sizes)) + 1).tolist(), len(texts)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


@kernel
def _drop_repeats(numbers: ndarray, bounds: ndarray, seen: ndarray) -> None:
    """Within each text. `seen` is a hash table of places in `numbers`, plus 1."""
    for text in range(len(bounds) - 1):
        first, mask = bounds[text], 1
        while mask + 1 < 2 * (bounds[text + 1] - first):
            mask = 2 * mask + 1
        for token in range(first, bounds[text + 1]):
            slot = (numbers[token] * 0x9E3779B1 >> 15) & mask
            while numbers[token] != NO_WORD and seen[slot] > first:
                if numbers[seen[slot] - 1] == numbers[token]:
                    numbers[token] = NO_WORD
                slot = (slot + 1) & mask
            if numbers[token] != NO_WORD:
                seen[slot] = token + 1
