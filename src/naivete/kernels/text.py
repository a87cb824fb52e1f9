"""Score texts straight from the posting lists, so that learning leaves nothing to work out again.

With n(w, c) a word's count in class c, n(c) the class's total and V the vocabulary's size, a known
word adds one of these to class c:

    MULTINOMIAL   log (n(w, c) + alpha) / (n(c) + alpha V)
    COMPLEMENT   -log (n(w, not c) + alpha) / (n(not c) + alpha V)   (Rennie et al., 2003)
    ZEROS         1 if n(w, c) is 0 and n(c) is not, and else 0
    TELLING       MULTINOMIAL, times how telling the word is

How telling a word is runs from 0, if all K classes use it as often, to 1, if only one uses it. With
q(c) in proportion to n(w, c) / n(c), it is the root of (K sum q**2 - 1) / (K - 1): the Gini index
of Shang et al. (2007), rescaled.

Each is split into a *baseline*, which the word would add if it had never occurred in the class, and
a *correction*, which is 0 but for the word's few entries. A text then costs its entries, and not
its words times the classes. COMPLEMENT leaves out a part that is the same for every class.
"""

import math

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, item, load, put, store
from naivete.kernels.postings import LENGTH, WORDS_PRESENT, Postings, entries_of
from naivete.kernels.tolerances import DRIFT, TINY
from naivete.kernels.units import LENGTHS, STARTS

MULTINOMIAL, COMPLEMENT, ZEROS, TELLING = range(4)
# The columns of `formulas`. From FIRST_LOG on they hold log(count + alpha) for small whole counts,
# which most are, with 0 for the log of 0.
FORM, ALPHA, WEIGHT, FIRST_LOG = range(4)
# A dense row is added by vectors, about so many times faster for each class than entries are.
_DENSE_SPEED_UP = 8
_NO_CLASS = -1


@kernel
def score_texts(
    postings: Postings,
    words: ndarray,
    texts: ndarray,
    formulas: ndarray,
    length_power: float,
    counts_unknown: bool,
    own_classes: ndarray,
    sample_weight: ndarray,
    work: ndarray,
    scores: ndarray,
) -> None:
    """Add to `scores`, which is outputs x texts x classes: one for each formula, or their sum.

    If there are `own_classes`, each text's own counts are first taken out of its class. V stays as
    it is, and no word may be repeated within a text.

    `work` starts as zeros, and has a column for each class and two more, padded to whole vectors.
    Its rows hold each formula's baselines, then each output's corrections, and then the cache: the
    corrections of words that occur in many classes, laid out densely, with the word's number plus
    1 and how telling it is in the last two columns.
    """
    (n_outputs, n_texts, n_classes), width = scores.shape, work.shape[1]
    first_output = len(formulas)
    first_cached = first_output + n_outputs
    n_cached, own_class, weight, own_total = len(work) - first_cached, _NO_CLASS, 0.0, 0.0
    for text in range(n_texts):
        start, stop = texts[STARTS, text], texts[STARTS, text + 1]
        if len(own_classes):
            own_class, weight = own_classes[text], weight_of(sample_weight, text)
            own_total = (stop - start) * weight
        if len(own_classes) or not text:
            _set_baselines(postings, formulas, own_class, own_total, work)
        for output in range(first_output, first_cached):
            _clear_row(work, output)
        n_known, sum_telling, left_out = 0, 0.0, (own_class, weight, own_total)
        for at in range(start, stop):
            word = item(words, at)
            if item(postings.word_totals, word) - weight <= DRIFT * weight:
                continue
            n_known += 1
            n_entries = postings.lists[word, LENGTH]
            is_cached = n_cached > 0 and n_entries > 2 and _DENSE_SPEED_UP * n_entries > width
            row = first_cached + word % max(n_cached, 1) if is_cached else first_output
            if not is_cached or work[row, width - 2] != word + 1:
                if is_cached:
                    _clear_row(work, row)
                work[row, width - 2] = word + 1
                work[row, width - 1] = _add_corrections(
                    postings, word, formulas, left_out, n_outputs > 1, work, row
                )
            sum_telling += work[row, width - 1]
            if is_cached:
                for k in range(0, n_classes, NARROW):
                    into = first_output * width + k
                    store(
                        work, into, load(work, into, NARROW) + load(work, row * width + k, NARROW)
                    )
        if n_known:
            scale = (texts[LENGTHS, text] if counts_unknown else n_known) ** -length_power
            _add_evidence(formulas, n_known, sum_telling, scale, work, scores, text)


@helper
def _add_corrections(
    postings: Postings,
    word: int,
    formulas: ndarray,
    left_out: tuple[int, float, float],
    are_apart: bool,
    work: ndarray,
    row: int,
) -> float:
    """Add one word's corrections to that row of `work`, or to one row for each formula.

    Returns how telling the word is.
    """
    own_class, weight, _ = left_out
    word_total, telling = item(postings.word_totals, word) - weight, 0.0
    start, stop = entries_of(postings, word)
    for f in range(len(formulas)):
        form, factor = formulas[f, FORM], formulas[f, WEIGHT]
        if form == TELLING:
            telling = _how_telling(postings, word, left_out, work[f, work.shape[1] - 1])
            factor *= telling
        log_if_absent = _log(word_total if form == COMPLEMENT else 0.0, formulas, f)
        for entry in range(start, stop):
            k = item(postings.classes, entry)
            count = max(item(postings.counts, entry) - (weight if k == own_class else 0.0), 0.0)
            if form == COMPLEMENT:
                correction = log_if_absent - _log(max(word_total - count, 0.0), formulas, f)
            elif form == ZEROS:
                correction = -1.0
            else:
                correction = _log(count, formulas, f) - log_if_absent
            at = (row + f * are_apart) * work.shape[1] + k
            put(work, at, item(work, at) + factor * correction)
    return telling


@helper
def _how_telling(
    postings: Postings, word: int, left_out: tuple[int, float, float], n_classes: float
) -> float:
    (own_class, weight, own_total), (start, stop) = left_out, entries_of(postings, word)
    sum_, sum_of_squares = 0.0, 0.0
    for entry in range(start, stop):
        k = item(postings.classes, entry)
        count, total = item(postings.counts, entry), item(postings.class_totals, k)
        if k == own_class:
            count, total = count - weight, total - own_total
        rate = count / max(total, count) if count > DRIFT * weight else 0.0
        sum_, sum_of_squares = sum_ + rate, sum_of_squares + rate * rate
    spread = n_classes * sum_of_squares / max(sum_ * sum_, TINY) - 1
    # The root would magnify rounding in a word that all classes use as often.
    return math.sqrt(spread / (n_classes - 1)) if spread > DRIFT and n_classes > 1 else 0.0


@helper
def _set_baselines(
    postings: Postings, formulas: ndarray, own_class: int, own_total: float, work: ndarray
) -> None:
    """Each row's last column gets the number of classes that have words."""
    n_classes, n_words = len(postings.class_totals), postings.counters[WORDS_PRESENT]
    grand_total, n_with_words = -own_total, 0
    for k in range(n_classes):
        grand_total += postings.class_totals[k]
        n_with_words += postings.class_totals[k] > 0
    for f in range(len(formulas)):
        form = formulas[f, FORM]
        for k in range(n_classes):
            total = postings.class_totals[k] - (own_total if k == own_class else 0.0)
            total = max(grand_total - total if form == COMPLEMENT else total, 0.0)
            denominator = total + formulas[f, ALPHA] * n_words
            # A class without words, and without smoothing, takes every word to be as likely.
            log_denominator = math.log(denominator if denominator > 0 else max(n_words, 1))
            if form == COMPLEMENT:
                work[f, k] = log_denominator
            elif form == ZEROS:
                work[f, k] = total > 0
            else:
                work[f, k] = formulas[f, FIRST_LOG] - log_denominator
        work[f, work.shape[1] - 1] = n_with_words


@helper
def _add_evidence(
    formulas: ndarray,
    n_known: int,
    sum_telling: float,
    scale: float,
    work: ndarray,
    scores: ndarray,
    text: int,
) -> None:
    (n_outputs, n_texts, n_classes), width = scores.shape, work.shape[1]
    for f in range(len(formulas)):
        form, corrections = formulas[f, FORM], (len(formulas) + f * (n_outputs > 1)) * width
        times = formulas[f, WEIGHT] * (sum_telling if form == TELLING else n_known)
        shared = work[f, 0] if form == COMPLEMENT else 0.0
        for k in range(n_classes):
            baselines = times * (item(work, f * width + k) - shared)
            put(work, corrections + k, item(work, corrections + k) + baselines)
    for output in range(n_outputs):
        first, sums = (output * n_texts + text) * n_classes, (len(formulas) + output) * width
        for k in range(n_classes):
            put(scores, first + k, item(scores, first + k) + scale * item(work, sums + k))


@helper
def _clear_row(work: ndarray, row: int) -> None:
    for at in range(row * work.shape[1], (row + 1) * work.shape[1]):
        put(work, at, 0.0)


@helper
def _log(count: float, formulas: ndarray, f: int) -> float:
    whole = int(min(count, formulas.shape[1] - FIRST_LOG - 1))
    if whole == count:
        return item(formulas, f * formulas.shape[1] + FIRST_LOG + whole)
    return math.log(count + formulas[f, ALPHA])
