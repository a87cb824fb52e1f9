"""Sparse counts of words by class, laid out as a search engine's posting lists.

Most words occur in few classes, so each word has a list of *entries*: a class and its count there.
The lists lie in the shared arrays `classes` and `counts`. A list has room up to the next power of
two, and moves to the end of the arrays when it outgrows that. Learning a text therefore costs only
that text, however large the vocabulary is. The room that lists leave behind is won back by
`WordTable.without_forgotten`.
"""

from typing import NamedTuple

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.tokens import NO_WORD
from naivete.kernels.tolerances import DRIFT

START, LENGTH = range(2)  # The columns of `Postings.lists`.
ENTRIES_USED, WORDS_PRESENT = range(2)  # The places in `Postings.counters`.
DONE = -1


class Postings(NamedTuple):
    lists: ndarray  # By word: where its entries start, and how many there are.
    word_totals: ndarray  # By word: its count over all classes.
    classes: ndarray  # By entry.
    counts: ndarray  # By entry.
    class_totals: ndarray  # By class: its count over all words.
    counters: ndarray  # The entries that have been handed out, and the words that have a count.


@kernel
def add_texts(
    postings: Postings,
    words: ndarray,
    text_starts: ndarray,
    text_classes: ndarray,
    amounts: ndarray,
    first_token: int,
) -> int:
    """Add each text's amount, which is negative to forget it, to each of its words' counts.

    Returns DONE, or else the token to go on from once the arrays of entries are longer.
    """
    for text in range(len(text_classes)):
        k, amount = text_classes[text], weight_of(amounts, text)
        if k < 0:
            continue
        for token in range(max(first_token, text_starts[text]), text_starts[text + 1]):
            word = item(words, token)
            if word == NO_WORD:
                continue
            entry = _find_entry(postings, word, k)
            if entry < 0:
                entry = _append_entry(postings, word, k)
                if entry < 0:
                    return token
            put(postings.counts, entry, item(postings.counts, entry) + amount)
            put(postings.word_totals, word, item(postings.word_totals, word) + amount)
            put(postings.class_totals, k, item(postings.class_totals, k) + amount)
            if amount < 0 and item(postings.counts, entry) <= DRIFT * abs(amount):
                _remove_entry(postings, word, entry)
        if amount < 0 and postings.class_totals[k] <= DRIFT * abs(amount):
            postings.class_totals[k] = 0.0
    return DONE


@helper
def entries_of(postings: Postings, word: int) -> tuple[int, int]:
    """Where a word's entries start and stop."""
    start = item(postings.lists, 2 * word + START)
    return start, start + item(postings.lists, 2 * word + LENGTH)


@helper
def _find_entry(postings: Postings, word: int, k: int) -> int:
    """The word's entry for that class, or -1. Large counts move forward, to be found sooner."""
    classes, counts = postings.classes, postings.counts
    start, stop = entries_of(postings, word)
    for entry in range(start, stop):
        if item(classes, entry) == k:
            if entry > start and item(counts, entry) > item(counts, entry - 1):
                classes[entry], classes[entry - 1] = classes[entry - 1], k
                counts[entry], counts[entry - 1] = counts[entry - 1], counts[entry]
                return entry - 1
            return entry
    return -1


@helper
def _append_entry(postings: Postings, word: int, k: int) -> int:
    """A new entry with a count of 0, or -1 if the arrays have no room for it."""
    start, stop = entries_of(postings, word)
    length = stop - start
    is_full = length & (length - 1) == 0  # 0, or a power of two.
    if is_full:
        new_start, room = postings.counters[ENTRIES_USED], max(1, 2 * length)
        if new_start + room > len(postings.counts):
            return -1
        for offset in range(length):
            put(postings.classes, new_start + offset, item(postings.classes, start + offset))
            put(postings.counts, new_start + offset, item(postings.counts, start + offset))
        start = postings.lists[word, START] = new_start
        postings.counters[ENTRIES_USED] += room
    postings.counters[WORDS_PRESENT] += length == 0
    postings.lists[word, LENGTH] = length + 1
    postings.classes[start + length], postings.counts[start + length] = k, 0.0
    return start + length


@helper
def _remove_entry(postings: Postings, word: int, entry: int) -> None:
    """The list's last entry takes its place."""
    start, stop = entries_of(postings, word)
    postings.classes[entry] = postings.classes[stop - 1]
    postings.counts[entry] = postings.counts[stop - 1]
    postings.lists[word, LENGTH] -= 1
    if stop - start == 1:
        postings.word_totals[word] = 0.0
        postings.counters[WORDS_PRESENT] -= 1
