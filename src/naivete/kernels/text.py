"""Score texts straight from the posting lists, so that learning leaves nothing to work out again.

With n(w, c) a word's count in class c, n(c) the class's total and V the vocabulary's size, a known
word adds one of these to class c:

    MULTINOMIAL   log (n(w, c) + alpha) / (n(c) + alpha V)
    COMPLEMENT   -log (n(w, not c) + alpha) / (n(not c) + alpha V)   (Rennie et al., 2003)
    ZEROS         1 if n(w, c) is 0 and n(c) is not, and else 0

Each is split into a *baseline*, which the word would add if it had never occurred in the class, and
a *correction*, which is 0 but for the word's few entries. A text then costs its entries, and not
its words times the classes. COMPLEMENT leaves out a part that is the same for every class.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, item, load, put, store
from naivete.kernels.postings import WORDS_PRESENT, Postings, entries_of
from naivete.kernels.tokens import NO_WORD
from naivete.kernels.tolerances import DRIFT

MULTINOMIAL, COMPLEMENT, ZEROS = range(3)
# The rows of `work`, which has one column for each class, padded to whole vectors. The rows from
# FIRST_CACHED on hold the corrections of words that occur in many classes, laid out densely.
_CORRECTIONS, _BASELINES, FIRST_CACHED = range(3)
# A dense row is added by vectors, about so many times faster for each class than entries are.
_DENSE_SPEED_UP = 8
_NO_CLASS = -1


class Formula(NamedTuple):
    """A text's evidence is its words' sum, times weight / (known words ** length_power)."""

    form: int
    alpha: float
    weight: float
    length_power: float
    logs: ndarray  # log(count + alpha) for small whole counts, which most are; 0 for the log of 0.


@kernel
def score_texts(
    postings: Postings,
    words: ndarray,
    text_starts: ndarray,
    formula: Formula,
    work: ndarray,
    cached_words: ndarray,
    scores: ndarray,
) -> None:
    """Add each text's evidence to its row of `scores`. `cached_words` must start as NO_WORD."""
    n_classes, width = scores.shape[1], work.shape[1]
    _set_baselines(postings, formula, _NO_CLASS, 0.0, work)
    for text in range(len(scores)):
        n_known = 0
        _clear_row(work, _CORRECTIONS)
        for token in range(text_starts[text], text_starts[text + 1]):
            word = item(words, token)
            if word == NO_WORD or item(postings.word_totals, word) <= 0:
                continue
            n_known += 1
            start, stop = entries_of(postings, word)
            is_widespread = stop - start > 2 and _DENSE_SPEED_UP * (stop - start) > width
            if not (is_widespread and len(cached_words)):
                _add_corrections(postings, word, formula, _NO_CLASS, 0.0, work, _CORRECTIONS)
                continue
            place = int(np.uint32(word) % np.uint32(len(cached_words)))
            row = FIRST_CACHED + place
            if item(cached_words, place) != word:
                put(cached_words, place, word)
                _clear_row(work, row)
                _add_corrections(postings, word, formula, _NO_CLASS, 0.0, work, row)
            for k in range(0, n_classes, NARROW):
                at = _CORRECTIONS * width + k
                store(work, at, load(work, at, NARROW) + load(work, row * width + k, NARROW))
        _add_evidence(formula, n_known, work, scores, text)


@kernel
def score_texts_left_out(
    postings: Postings,
    words: ndarray,
    text_starts: ndarray,
    formula: Formula,
    classes: ndarray,
    sample_weight: ndarray,
    work: ndarray,
    scores: ndarray,
) -> None:
    """As `score_texts`, with each text's own counts taken out of its class. V stays as it is.

    No word may be repeated within a text.
    """
    for text in range(len(scores)):
        own_class, weight = classes[text], sample_weight[text]
        n_words, n_known = 0, 0
        _clear_row(work, _CORRECTIONS)
        for token in range(text_starts[text], text_starts[text + 1]):
            word = item(words, token)
            if word == NO_WORD:
                continue
            n_words += 1
            if item(postings.word_totals, word) - weight > DRIFT * weight:
                n_known += 1
                _add_corrections(postings, word, formula, own_class, weight, work, _CORRECTIONS)
        _set_baselines(postings, formula, own_class, n_words * weight, work)
        _add_evidence(formula, n_known, work, scores, text)


@helper
def _add_corrections(
    postings: Postings,
    word: int,
    formula: Formula,
    own_class: int,
    left_out: float,
    work: ndarray,
    row: int,
) -> None:
    """Add one word's corrections to a row of `work`, with `left_out` less of it in `own_class`."""
    word_total = item(postings.word_totals, word) - left_out
    log_if_absent = _log(word_total if formula.form == COMPLEMENT else 0.0, formula)
    start, stop = entries_of(postings, word)
    for entry in range(start, stop):
        k = item(postings.classes, entry)
        count = max(item(postings.counts, entry) - (left_out if k == own_class else 0.0), 0.0)
        if formula.form == MULTINOMIAL:
            correction = _log(count, formula) - log_if_absent
        elif formula.form == COMPLEMENT:
            correction = log_if_absent - _log(max(word_total - count, 0.0), formula)
        else:
            correction = -1.0
        at = row * work.shape[1] + k
        put(work, at, item(work, at) + correction)


@helper
def _set_baselines(
    postings: Postings, formula: Formula, own_class: int, left_out: float, work: ndarray
) -> None:
    n_classes, n_words = len(postings.class_totals), postings.counters[WORDS_PRESENT]
    grand_total = -left_out
    for k in range(n_classes):
        grand_total += postings.class_totals[k]
    for k in range(n_classes):
        total = postings.class_totals[k] - (left_out if k == own_class else 0.0)
        total = max(grand_total - total if formula.form == COMPLEMENT else total, 0.0)
        denominator = total + formula.alpha * n_words
        # A class without words, and without smoothing, takes every word to be as likely.
        log_denominator = math.log(denominator if denominator > 0 else max(n_words, 1))
        if formula.form == MULTINOMIAL:
            work[_BASELINES, k] = formula.logs[0] - log_denominator
        elif formula.form == COMPLEMENT:
            work[_BASELINES, k] = log_denominator
        else:
            work[_BASELINES, k] = total > 0


@helper
def _add_evidence(formula: Formula, n_known: int, work: ndarray, scores: ndarray, row: int) -> None:
    scale = formula.weight / n_known**formula.length_power if n_known else 0.0
    shared = work[_BASELINES, 0] if formula.form == COMPLEMENT else 0.0
    for k in range(scores.shape[1]):
        baselines = n_known * (item(work, _BASELINES * work.shape[1] + k) - shared)
        scores[row, k] += scale * (item(work, _CORRECTIONS * work.shape[1] + k) + baselines)


@helper
def _clear_row(work: ndarray, row: int) -> None:
    for at in range(row * work.shape[1], (row + 1) * work.shape[1]):
        put(work, at, 0.0)


@helper
def _log(count: float, formula: Formula) -> float:
    whole = int(min(count, len(formula.logs) - 1))
    return item(formula.logs, whole) if whole == count else math.log(count + formula.alpha)
