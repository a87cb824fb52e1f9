"""The *units* that a table can count in a text, and their numbers in its vocabulary.

In "where is my parcel", they are:

    WORDS     where, is, my, parcel
    PAIRS     where is, is my, my parcel
    SKIPS     where my, is parcel                     (Guthrie et al., 2006)
    LETTERS   <wh, whe, her, ere, re>, <is, is>, ...  (as in Bojanowski et al., 2017)
    PLACES    1 where, 2 is, 3 my, 4 parcel
"""

from numpy import ndarray

from naivete.kernels.hashing import ABSENT, FULL, HashTable, cleared, key_number
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.tokens import LONGEST_WORD, Tokens

WORDS, PAIRS, SKIPS, LETTERS, PLACES = range(5)
# Skips and letters make up for the few words of a short text, so they come from its start alone,
# and a long document pays little for them. These were chosen on the benchmark texts.
OPENING_WORDS, PLACED_WORDS, RUN_OF_LETTERS = 64, 4, 3
KEY_ROOM = 5 * LONGEST_WORD  # Two words, each of which may be two unspaced characters with marks.
NUMBERS, OWNERS = range(2)  # The rows of `found`. A unit's owner is its first word, as a token.
STARTS, LENGTHS = range(2)  # The rows of `texts`. A length counts unknown and repeated units too.
_SPACE, _BEFORE, _AFTER, _ONE = map(ord, " <>1")


@kernel
def number_units(
    tokens: Tokens,
    unit: int,
    vocabulary: HashTable,
    insert: bool,
    key: ndarray,
    first_text: int,
    found: ndarray,
    texts: ndarray,
) -> int:
    """List the known units of each text, from `first_text` on. `key` is working memory.

    Returns the number of texts that are done, which is short of all if the vocabulary is full.
    """
    letters, word_starts, text_starts = tokens
    for text in range(first_text, len(text_starts) - 1):
        first, stop = text_starts[text], text_starts[text + 1]
        n_found, n_units = texts[STARTS, text], 0
        for token in range(first, _last_owner(unit, first, stop)):
            source, at, end = letters, item(word_starts, token), item(word_starts, token + 1)
            n_here = 1
            if unit == PAIRS:
                end = item(word_starts, token + 2)
            elif unit != WORDS:
                source, at, end = key, 0, _write_key(tokens, unit, token, token - first, key)
            if unit == LETTERS:
                n_here = _count_characters(key, end) - RUN_OF_LETTERS + 1
                n_here *= n_here > 1  # A word of one character has only itself.
            for _ in range(n_here):
                if unit == LETTERS:
                    number = _number_of_run(vocabulary, key, at, insert)
                    at = _next_character(key, at)
                else:
                    number = key_number(vocabulary, source, at, end - at, insert)
                if number == FULL:
                    return text
                if number != ABSENT:
                    found[NUMBERS, n_found], found[OWNERS, n_found] = number, token
                    n_found += 1
            n_units += n_here
        texts[STARTS, text + 1], texts[LENGTHS, text] = n_found, n_units
    return len(text_starts) - 1


@helper
def _last_owner(unit: int, first: int, stop: int) -> int:
    """One past the last token of a text at which a unit starts."""
    if unit == WORDS:
        return stop
    if unit == PAIRS:
        return stop - 1
    if unit == SKIPS:
        return min(stop - 2, first + OPENING_WORDS)
    return min(stop, first + (OPENING_WORDS if unit == LETTERS else PLACED_WORDS))


@helper
def _write_key(tokens: Tokens, unit: int, token: int, place: int, key: ndarray) -> int:
    """A skip, a placed word, or a word between marks for its ends. Returns where it ends."""
    if unit == SKIPS:
        return _append_word(tokens, token + 2, key, _append_word(tokens, token, key, 0))
    if unit == PLACES:
        key[0], key[1] = _ONE + place, _SPACE
        return _append_word(tokens, token, key, 2)
    end = _append_word(tokens, token, key, 1)
    key[0], key[end - 1], key[end] = _BEFORE, _AFTER, _SPACE
    return end


@helper
def _append_word(tokens: Tokens, token: int, key: ndarray, end: int) -> int:
    for at in range(item(tokens.word_starts, token), item(tokens.word_starts, token + 1)):
        put(key, end, item(tokens.letters, at))
        end += 1
    return end


@helper
def _count_characters(key: ndarray, end: int) -> int:
    count = 0
    for at in range(end):
        count += item(key, at) & 0xC0 != 0x80
    return count


@helper
def _next_character(key: ndarray, at: int) -> int:
    at += 1
    while item(key, at) & 0xC0 == 0x80:  # A later byte of a character, in UTF-8.
        at += 1
    return at


@helper
def _number_of_run(vocabulary: HashTable, key: ndarray, start: int, insert: bool) -> int:
    """Like every key, a run of letters is stored with a space after it."""
    end = start
    for _ in range(RUN_OF_LETTERS):
        end = _next_character(key, end)
    following, key[end] = key[end], _SPACE
    number = key_number(vocabulary, key, start, end + 1 - start, insert)
    key[end] = following
    return number


@kernel
def drop_repeats(found: ndarray, texts: ndarray, table: HashTable) -> None:
    """Keep only the first of each unit in each text. `table` is working memory."""
    n_kept, start = 0, 0
    for text in range(texts.shape[1] - 1):
        stop = texts[STARTS, text + 1]
        seen, n_distinct = cleared(table, stop - start), 0
        for at in range(start, stop):
            if key_number(seen, found, at, 1, True) == n_distinct:
                found[NUMBERS, n_kept] = found[NUMBERS, at]
                found[OWNERS, n_kept] = found[OWNERS, at]
                n_kept, n_distinct = n_kept + 1, n_distinct + 1
        start, texts[STARTS, text + 1] = stop, n_kept
