"""Evidence from the words of a text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.skipped import BLANK
from naivete.data.table import Positions, Table
from naivete.kernels.text import ZEROS
from naivete.kernels.tokens import Tokens
from naivete.kernels.tolerances import TINY
from naivete.statistics.vocabulary import Units, Vocabulary
from naivete.statistics.word_table import WordTable
from naivete.statistics.words import GAPS, WordCounts
from naivete.terms.base import Examples, Term, example_classes
from naivete.terms.word_formulas import CACHE_SIZE, NOTHING_LEFT_OUT, Formula, Formulas

SHOWN_WORDS = 2000  # The commonest, which stand for the vocabulary in summaries and plots.
_EXAMPLE_CLASSES, _EXAMPLES_A_CLASS = 30, 16  # Enough to rank the terms' importances.
_LONGEST_EXAMPLE = 100  # Words.
_WITHIN_A_WORD = ("words", "letters")  # The units that a word has wherever it stands.


class CommonWords(NamedTuple):
    words: list[str]
    counts: ndarray  # Words x classes.
    evidence: ndarray  # Of a text that is that word alone.


class WordMargins(NamedTuple):
    """One entry for each distinct word of each text that is evidence, in the order of reading."""

    texts: ndarray
    words: ndarray  # Their numbers in `vocabulary`.
    margins: ndarray
    vocabulary: Vocabulary  # Of these texts, since even an unknown word may have known letters.


class BagOfWords(Term):
    """One text column, with some formulas for each of its tables.

    It reads the live counts, so making one costs nothing however large the vocabulary is.
    """

    def __init__(
        self,
        features: Positions,
        counts: WordCounts,
        formulas: Sequence[Formulas],
        is_smoothed: bool = True,
    ) -> None:
        self.features, self.counts, self.formulas = features, counts, formulas
        if not is_smoothed:
            self.zeros = BagOfWords(features, counts, [Formulas([Formula(ZEROS, 0.0)])])

    def _tables(self, tokens: Tokens) -> Iterator[tuple[str, WordTable, Formulas, Units]]:
        """Yield each table that has any formula, with the units that it finds in the tokens."""
        counts = self.counts
        each = zip(counts.reading.units, counts.tables, self.formulas, counts.units_in(tokens))
        return (
            (unit, table, formulas, units) for unit, table, formulas, units in each if formulas.each
        )

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        texts = table.texts(self.features[0])
        if table.is_watched:
            table.note(self.features[0], BLANK, texts.count(""))
        for rows, tokens in self.counts.reading.tokens_in_parts(texts):
            for _, own, formulas, units in self._tables(tokens):
                formulas.add_scores(own, units, scores[None, rows])

    def scores_by_formula(self, tokens: Tokens, left_out: Labels = NOTHING_LEFT_OUT) -> ndarray:
        """Formulas x texts x classes. `left_out` is as for `Formulas.add_scores`."""
        n_formulas, first = sum(len(own.each) for own in self.formulas), 0
        scores = np.zeros(
            (n_formulas, len(tokens.text_starts) - 1, self.counts.tables[0].n_classes)
        )
        for _, own, formulas, units in self._tables(tokens):
            formulas.add_scores(own, units, scores[first : first + len(formulas.each)], left_out)
            first += len(formulas.each)
        return scores

    def split(self) -> Sequence[Term]:
        return [self]

    @property
    def weight(self) -> float:
        return sum(abs(formula.weight) for own in self.formulas for formula in own.each)

    def typical_shares(self, class_count: ndarray) -> ndarray:
        """Where evidence is divided by length, take each text to have its class's mean length."""
        typical = np.zeros(len(class_count))
        sizes: dict[str, float] = {}
        for unit, own, formulas in zip(
            self.counts.reading.units, self.counts.tables, self.formulas
        ):
            # A later table of one unit has faded rows or unlabelled ones, and so more or fewer.
            size = max(own.class_totals.sum(), TINY)
            n_texts = class_count * (size / sizes.setdefault(unit, size))
            if not formulas.each:
                continue
            lengths = np.maximum(own.class_totals / np.maximum(n_texts, TINY), 1)
            words, entries = own.present(), own.entries()
            scaled = entries.counts / lengths[entries.classes] ** formulas.length_power
            by_word = np.bincount(entries.word_of_each(), scaled, len(words))
            frequency = by_word / max(n_texts.sum(), TINY)
            step = max(1, CACHE_SIZE // len(class_count))
            for at in range(0, len(words), step):
                typical += frequency[at : at + step] @ _singly(own, formulas, words[at : at + step])
        return typical[None]

    def word_margins(self, texts: Sequence[str], chosen: ndarray, rival: ndarray) -> WordMargins:
        """How far each text's words favour its chosen class over its rival.

        A unit's evidence goes to its word, or half to each of two, so they add up to the text's.
        """
        tokens, vocabulary = self.counts.reading.tokens(texts), Vocabulary()
        text_of = np.repeat(np.arange(len(texts)), np.diff(tokens.text_starts))
        margins, is_evidence = np.zeros(len(text_of)), np.zeros(len(text_of), bool)
        for unit, table, formulas, units in self._tables(tokens):
            is_known = table.postings.word_totals[units.numbers] > 0
            owners = units.owners[is_known]
            numbers, number_of = np.unique(units.numbers[is_known], return_inverse=True)
            evidence, own_texts = _singly(table, formulas, numbers), text_of[owners]
            own = evidence[number_of, chosen[own_texts]] - evidence[number_of, rival[own_texts]]
            lengths = units.lengths if formulas.counts_unknown else np.bincount(own_texts)
            own /= lengths[own_texts] ** formulas.length_power
            for sharers in (owners, owners + GAPS.get(unit, 0)):
                margins += np.bincount(sharers, own / 2, len(margins))
                is_evidence[sharers] = True
        numbers, n_words = vocabulary.numbers(tokens, insert=True), max(len(vocabulary), 1)
        keys, firsts, key_of = np.unique(
            (text_of * n_words + numbers)[is_evidence], return_index=True, return_inverse=True
        )
        order, sums = np.argsort(firsts), np.bincount(key_of, margins[is_evidence], len(keys))
        return WordMargins(*np.divmod(keys[order], n_words), sums[order], vocabulary)

    def common_words(self) -> CommonWords:
        single_words = self.counts.tables[0]
        words, counts = single_words.commonest(SHOWN_WORDS)
        each_alone = single_words.vocabulary.tokens(words)._replace(
            text_starts=np.arange(len(words) + 1)
        )
        evidence = np.zeros((1, *counts.shape))
        for unit, own, formulas, units in self._tables(each_alone):
            if unit in _WITHIN_A_WORD:
                formulas.add_scores(own, units, evidence)
        return CommonWords(single_words.vocabulary.words(words), counts, evidence[0])

    def examples(self, class_count: ndarray) -> Examples:
        """Seeded texts of each class's usual length, drawn from its common words."""
        _, counts, evidence = self.common_words()
        evidence = np.r_[evidence, [0 * class_count]]  # The last is for a class without words.
        random, texts = np.random.default_rng(0), []
        classes, n_rows = example_classes(class_count, _EXAMPLE_CLASSES)
        for k in classes:
            n_words = counts[:, k].sum()
            length = int(np.clip(n_words / (class_count[k] or 1), 1, _LONGEST_EXAMPLE))
            draws = random.random((_EXAMPLES_A_CLASS, length)) * n_words
            texts.append(
                evidence[counts[:, k].cumsum().searchsorted(draws)].sum(axis=1) / length**0.5
            )
        return Examples(np.repeat(n_rows, _EXAMPLES_A_CLASS), np.concatenate(texts))


def _singly(table: WordTable, formulas: Formulas, numbers: ndarray) -> ndarray:
    """What each of those units says as a text by itself."""
    scores = np.zeros((1, len(numbers), table.n_classes))
    formulas.add_scores(table, Units.singly(numbers), scores)
    return scores[0]
