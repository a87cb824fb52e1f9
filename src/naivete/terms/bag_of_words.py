"""Evidence from the words of a text."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.skipped import BLANK
from naivete.data.table import Positions, Table
from naivete.data.tokens import tokenise, tokenise_in_parts
from naivete.kernels.lanes import padded
from naivete.kernels.text import FIRST_CACHED, ZEROS, Formula, score_texts, score_texts_left_out
from naivete.kernels.tokens import NO_WORD, Tokens
from naivete.kernels.tolerances import TINY
from naivete.statistics.word_table import WordTable
from naivete.statistics.words import WORDS_IN, WordCounts
from naivete.terms.base import Examples, Term, commonest_classes

SHOWN_WORDS = 2000  # The commonest, which stand for the vocabulary in summaries and plots.
_TABLED_LOGS = 1024  # Nearly all counts of a word in a class are whole numbers below this.
_TOKENS_PER_CACHED_WORD = 256  # A batch must be this much longer for a cached row to pay.
_CACHE_SIZE = 2**17  # Numbers: 1 MB, which stays in a second-level cache.
_EXAMPLE_CLASSES, _EXAMPLES_A_CLASS = 30, 16  # Enough to rank the terms' importances.
_LONGEST_EXAMPLE = 100  # Words.


class CommonWords(NamedTuple):
    words: list[str]
    counts: ndarray  # Words x classes.
    evidence: ndarray  # Of a text that is that word alone.


class WordMargins(NamedTuple):
    """One entry for each distinct known word of each text, in the order of reading."""

    texts: ndarray
    words: ndarray
    margins: ndarray


def word_formula(
    form: int, alpha: float, weight: float = 1.0, length_power: float = 0.0
) -> Formula:
    return Formula(form, alpha, weight, length_power, _small_logs(alpha))


@lru_cache(32)
def _small_logs(alpha: float) -> ndarray:
    counts = np.arange(_TABLED_LOGS) + alpha
    return np.log(np.where(counts > 0, counts, 1.0))


class BagOfWords(Term):
    """One text column. Each of its tables has some formulas; see `kernels.text`.

    It reads the live counts, so making one costs nothing however large the vocabulary is.
    """

    def __init__(
        self,
        features: Positions,
        counts: WordCounts,
        formulas: Sequence[Sequence[Formula]],
        is_smoothed: bool = True,
    ) -> None:
        self.features, self.counts, self.formulas = features, counts, formulas
        if not is_smoothed:
            self.zeros = BagOfWords(features, counts, [[word_formula(ZEROS, 0.0)]])

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        counts, texts = self.counts, table.texts(self.features[0])
        if table.is_watched:
            table.note(self.features[0], BLANK, texts.count(""))
        for rows, tokens in tokenise_in_parts(texts):
            for own, words, formulas in zip(counts.tables, counts.numbers(tokens), self.formulas):
                for formula in formulas:
                    _add_texts(own, words, tokens.text_starts, formula, scores[rows])

    def scores_by_formula(self, tokens: Tokens) -> ndarray:
        """Formulas x texts x classes."""
        counts, n_formulas = self.counts, sum(map(len, self.formulas))
        scores = np.zeros((n_formulas, len(tokens.text_starts) - 1, counts.tables[0].n_classes))
        each = iter(scores)
        for own, words, formulas in zip(counts.tables, counts.numbers(tokens), self.formulas):
            for formula in formulas:
                _add_texts(own, words, tokens.text_starts, formula, next(each))
        return scores

    def leave_one_out(self, table: Table, labels: Labels) -> Iterator[ndarray]:
        """Each formula's evidence on texts that were counted, as if each had not been."""
        counts, tokens = self.counts, tokenise(table.texts(self.features[0]))
        n_classes, weights = len(labels.classes), labels.row_weights()
        work = np.zeros((FIRST_CACHED, padded(n_classes)))
        for own, words, formulas in zip(counts.tables, counts.numbers(tokens), self.formulas):
            for formula in formulas:
                scores = np.zeros((table.n_rows, n_classes))
                score_texts_left_out(
                    own.postings,
                    words,
                    tokens.text_starts,
                    formula,
                    labels.codes,
                    weights,
                    work,
                    scores,
                )
                yield scores

    def split(self) -> Sequence[Term]:
        return [self]

    @property
    def weight(self) -> float:
        return sum(abs(formula.weight) for formulas in self.formulas for formula in formulas)

    def typical_shares(self, class_count: ndarray) -> ndarray:
        """Where evidence is divided by a text's length, each has its class's mean length."""
        typical = np.zeros(len(class_count))
        for index, (own, formulas) in enumerate(zip(self.counts.tables, self.formulas)):
            if not formulas:
                continue
            lengths = np.maximum(own.class_totals / np.maximum(class_count, TINY), 1)
            words, entries = own.present(), own.entries()
            scaled = entries.counts / lengths[entries.classes] ** formulas[0].length_power
            frequency = np.bincount(entries.word_of_each(), scaled, len(words)) / class_count.sum()
            step = max(1, _CACHE_SIZE // len(class_count))
            for at in range(0, len(words), step):
                typical += frequency[at : at + step] @ self._each_word(index, words[at : at + step])
        return typical[None]

    def word_margins(self, texts: Sequence[str], chosen: ndarray, rival: ndarray) -> WordMargins:
        """How far each text's words favour its chosen class over its rival.

        The words of a run share its evidence equally, so a text's margins add up to its own.
        """
        tokens, single_words = tokenise(texts), self.counts.tables[0]
        text_of = np.repeat(np.arange(len(texts)), np.diff(tokens.text_starts))
        margins = np.zeros(len(text_of))
        for index, numbers in enumerate(self.counts.numbers(tokens)):
            known = np.flatnonzero(numbers != NO_WORD)
            known = known[self.counts.tables[index].word_totals[numbers[known]] > 0]
            if not (formulas := self.formulas[index]):
                continue
            words, word_of = np.unique(numbers[known], return_inverse=True)
            evidence, own_texts = self._each_word(index, words), text_of[known]
            own = evidence[word_of, chosen[own_texts]] - evidence[word_of, rival[own_texts]]
            own /= np.bincount(own_texts)[own_texts] ** formulas[0].length_power
            length = WORDS_IN[self.counts.units[index]]
            for place in range(length):
                margins[known + place] += own / length
        numbers = single_words.vocabulary.numbers(tokens)
        known, n_words = numbers != NO_WORD, max(len(single_words.vocabulary), 1)
        keys, firsts, key_of = np.unique(
            text_of[known] * n_words + numbers[known], return_index=True, return_inverse=True
        )
        order, sums = np.argsort(firsts), np.bincount(key_of, margins[known], len(keys))
        return WordMargins(*np.divmod(keys[order], n_words), sums[order])

    def spelled(self, words: ndarray) -> list[str]:
        return self.counts.tables[0].vocabulary.words(words)

    def common_words(self) -> CommonWords:
        single_words = self.counts.tables[0]
        words, counts = single_words.commonest(SHOWN_WORDS)
        evidence = self._each_word(0, words)
        return CommonWords(single_words.vocabulary.words(words), counts, evidence)

    def _each_word(self, index: int, words: ndarray) -> ndarray:
        """What each of one table's words says as a text by itself."""
        own = self.counts.tables[index]
        scores, starts = np.zeros((len(words), len(own.class_totals))), np.arange(len(words) + 1)
        for formula in self.formulas[index]:
            _add_texts(own, words.astype(np.int32), starts, formula, scores)
        return scores

    def examples(self, class_count: ndarray) -> Examples:
        """Seeded texts of each class's usual length, drawn from its common words."""
        _, counts, evidence = self.common_words()
        evidence = np.r_[evidence, [0 * class_count]]  # The last is for a class without words.
        random, texts = np.random.default_rng(0), []
        common = commonest_classes(class_count, _EXAMPLE_CLASSES)
        for k in common:
            n_words = counts[:, k].sum()
            length = int(np.clip(n_words / (class_count[k] or 1), 1, _LONGEST_EXAMPLE))
            draws = random.random((_EXAMPLES_A_CLASS, length)) * n_words
            texts.append(
                evidence[counts[:, k].cumsum().searchsorted(draws)].sum(axis=1) / length**0.5
            )
        return Examples(np.repeat(class_count[common], _EXAMPLES_A_CLASS), np.concatenate(texts))


def _add_texts(
    table: WordTable, words: ndarray, text_starts: ndarray, formula: Formula, scores: ndarray
) -> None:
    if table.fade != 1:  # The stored counts are in other units, and so must the smoothing be.
        alpha = formula.alpha / table.fade
        formula = formula._replace(alpha=alpha, logs=np.log([alpha or 1.0]))
    width = padded(scores.shape[1])
    n_cached = min(len(words) // _TOKENS_PER_CACHED_WORD, _CACHE_SIZE // width)
    work, cached_words = np.zeros((FIRST_CACHED + n_cached, width)), np.empty(n_cached, np.int32)
    cached_words.fill(NO_WORD)
    score_texts(table.postings, words, text_starts, formula, work, cached_words, scores)
