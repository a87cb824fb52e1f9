"""Each row's strongest reasons for one class: its columns, and the words of its texts."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.names import LONE_TEXT
from naivete.data.table import Table
from naivete.insight.case import with_values
from naivete.model.scorer import Scorer
from naivete.terms.bag_of_words import BagOfWords, WordMargins

# Sizes are rounded to multiples of 1 / RANKING_STEPS before they are ranked, so that a rounding
# error neither makes a reason nor breaks a tie. The earlier column wins a tie. The SQL and
# JavaScript exports rank in the same way.
RANKING_STEPS = 1e9


class Contest(NamedTuple):
    """By row: the class that reasons are for, and the likeliest other class."""

    chosen: ndarray
    rival: ndarray

    @classmethod
    def of(cls, scores: ndarray, chosen: ndarray) -> "Contest":
        others = np.maximum(scores, np.finfo(float).min)
        others[np.arange(len(chosen)), chosen] = -np.inf
        return cls(chosen, others.argmax(axis=1))

    def margins(self, parts: ndarray) -> ndarray:
        """Return each part for the chosen class less that for the rival.

        `parts` is rows x parts x classes, and the result is rows x parts.
        """
        rows = np.arange(len(self.chosen))
        first, second = parts[rows, :, self.chosen], parts[rows, :, self.rival]
        with np.errstate(invalid="ignore"):  # A column may rule both classes out.
            return np.where(first == second, 0.0, first - second)

    def word_margins(self, term: BagOfWords, table: Table) -> WordMargins:
        """As `BagOfWords.word_margins`, but infinite for a word that rules one of the two out."""
        texts = table.texts(term.features[0])
        rows, words, margins, vocabulary = term.word_margins(texts, *self)
        if isinstance(term.zeros, BagOfWords):
            zeros = term.zeros.word_margins(texts, *self).margins
            decisive = np.sign(zeros) * np.sign(np.bincount(rows, zeros)[rows]) > 0
            margins = np.where(decisive, np.copysign(np.inf, -zeros), margins)
        return WordMargins(rows, words, margins, vocabulary)


class Reasons(NamedTuple):
    """Both are ranks x rows. A row that has run out of reasons has None and NaN."""

    texts: ndarray
    sizes: ndarray  # Log-odds of the chosen class against its rival.


def text_terms(scorer: Scorer) -> dict[int, BagOfWords]:
    """Return the terms of the text columns, by column."""
    return {term.features[0]: term for term in scorer.terms if isinstance(term, BagOfWords)}


def strongest_reasons(
    table: Table, by_column: ndarray, contest: Contest, texts: dict[int, BagOfWords], most: int
) -> Reasons:
    """`texts` holds the terms of the text columns, whose words stand in for them."""
    margins = contest.margins(by_column)
    margins[:, list(texts)] = 0
    leading = [_leading_words(term, table, contest, most) for term in texts.values()]
    sizes = np.hstack([margins, *(own.sizes.T for own in leading)])
    words = np.hstack([np.empty((len(sizes), 0), object), *(own.texts.T for own in leading)])
    ranked, rows = _ranked(np.where(sizes > 0, sizes, 0.0)), np.arange(len(sizes))
    found = Reasons(np.full((most, len(rows)), None, object), np.full((most, len(rows)), np.nan))
    for rank in range(min(most, sizes.shape[1])):
        best = ranked.argmax(axis=1)
        has_one = ranked[rows, best] > 0
        for place in np.unique(best[has_one]).tolist():
            own = np.flatnonzero(has_one & (best == place))
            is_word = place >= margins.shape[1]
            found.sizes[rank, own] = sizes[own, place]
            found.texts[rank, own] = (
                words[own, place - margins.shape[1]] if is_word else with_values(place, table, own)
            )
        ranked[rows, best] = 0
    return found


def _ranked(sizes: ndarray) -> ndarray:
    with np.errstate(over="ignore"):
        return np.round(sizes * RANKING_STEPS)


def _leading_words(term: BagOfWords, table: Table, contest: Contest, most: int) -> Reasons:
    rows, words, margins, vocabulary = contest.word_margins(term, table)
    order = np.lexsort((-_ranked(margins), rows))
    ranks = np.arange(len(rows)) - rows.searchsorted(rows)  # The rows were in order already.
    kept, ranks = order[ranks < most], ranks[ranks < most]
    shape = (most, table.n_rows)
    name = LONE_TEXT if table.names == range(1) else table.names[term.features[0]]
    found = Reasons(np.full(shape, None, object), np.full(shape, np.nan))
    distinct, word_of = np.unique(words[kept], return_inverse=True)
    spelled = np.array([f"{name}: {word}" for word in vocabulary.words(distinct)], object)
    found.texts[ranks, rows[kept]], found.sizes[ranks, rows[kept]] = spelled[word_of], margins[kept]
    return found
