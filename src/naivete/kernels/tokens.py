"""Split UTF-8 texts into words, and number the words."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.hashing import ABSENT, FULL, HashTable, key_number
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put

LONGEST_WORD = 100  # Bytes. The rest is dropped, so that encoded data cannot bloat a vocabulary.
NO_WORD = ABSENT
# What a character does. A SYMBOL is a word by itself. So is an UNSPACED character, from a script
# that is written without spaces. A MARK joins whatever precedes it, and an INVISIBLE one is
# skipped. PUNCTUATION is a symbol in a tuned model, and else a separator.
UNKNOWN, SEPARATOR, LETTER, SYMBOL, UNSPACED, PUNCTUATION, MARK, INVISIBLE = range(8)
_SPACE, _UPPER_A, _UPPER_Z = ord(" "), ord("A"), ord("Z")
_TO_LOWER_CASE = ord("a") - ord("A")


class Tokens(NamedTuple):
    """The words of several texts. A space follows each, so a run of words is one slice too."""

    letters: ndarray  # UTF-8 bytes.
    word_starts: ndarray  # Word i, with its space, is letters[word_starts[i] : word_starts[i + 1]].
    text_starts: ndarray  # Text j has the words from text_starts[j] up to text_starts[j + 1].


@kernel
def split_words(
    data: ndarray, offsets: ndarray, roles: ndarray, keeps_punctuation: bool, tokens: Tokens
) -> bool:
    """Text j is data[offsets[j] : offsets[j + 1]], and `roles` gives each code point's role.

    Returns False on meeting a character whose role is UNKNOWN.
    """
    n_words, n_bytes = 0, 0
    tokens.word_starts[0] = 0
    for text in range(len(offsets) - 1):
        at, stop = offsets[text], offsets[text + 1]
        open_role = SEPARATOR  # Of the word that is being written.
        neighbour = NO_WORD  # The unspaced character straight before that word.
        while at <= stop:
            code_point, size = _decode(data, at) if at < stop else (_SPACE, 1)
            role = item(roles, code_point)
            if role == UNKNOWN:
                return False
            if role == PUNCTUATION and not keeps_punctuation:
                role = SEPARATOR
            continues_word = role >= MARK or role == open_role == LETTER
            if not continues_word:
                if open_role != SEPARATOR:
                    n_words, n_bytes = _end_word(tokens, n_words, n_bytes)
                finished = n_words - 1 if open_role == UNSPACED else NO_WORD
                if finished != NO_WORD and neighbour != NO_WORD:  # The two are a word as well.
                    n_bytes = _copy_word(tokens, neighbour, n_bytes)
                    n_bytes = _copy_word(tokens, finished, n_bytes)
                    n_words, n_bytes = _end_word(tokens, n_words, n_bytes)
                neighbour, open_role = finished, role
            has_room = n_bytes - item(tokens.word_starts, n_words) < LONGEST_WORD
            if open_role != SEPARATOR and role != INVISIBLE and has_room:
                is_capital = _UPPER_A <= code_point <= _UPPER_Z
                put(tokens.letters, n_bytes, item(data, at) + _TO_LOWER_CASE * is_capital)
                for byte in range(1, size):
                    put(tokens.letters, n_bytes + byte, item(data, at + byte))
                n_bytes += size
            at += size
        tokens.text_starts[text + 1] = n_words
    return True


@helper
def _decode(data: ndarray, at: int) -> tuple[int, int]:
    """The code point that starts there, and its length in bytes (RFC 3629)."""
    lead = int(np.int64(item(data, at)))
    if lead < 0x80:
        return lead, 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code_point = lead & (0x7F >> size)
    for following in range(at + 1, at + size):
        code_point = code_point << 6 | (item(data, following) & 0x3F)
    return code_point, size


@helper
def _end_word(tokens: Tokens, n_words: int, n_bytes: int) -> tuple[int, int]:
    put(tokens.letters, n_bytes, _SPACE)
    put(tokens.word_starts, n_words + 1, n_bytes + 1)
    return n_words + 1, n_bytes + 1


@helper
def _copy_word(tokens: Tokens, word: int, n_bytes: int) -> int:
    """Append an earlier word's letters, without its space."""
    for at in range(tokens.word_starts[word], tokens.word_starts[word + 1] - 1):
        put(tokens.letters, n_bytes, item(tokens.letters, at))
        n_bytes += 1
    return n_bytes


@kernel
def number_words(
    tokens: Tokens, vocabulary: HashTable, insert: bool, first: int, numbers: ndarray
) -> int:
    """Look up each token, from `first` on. One that is unknown gets NO_WORD.

    Returns the number of tokens that are done, which is short of all if the vocabulary is full.
    """
    for token in range(first, len(numbers)):
        start = item(tokens.word_starts, token)
        length = item(tokens.word_starts, token + 1) - start
        number = key_number(vocabulary, tokens.letters, start, length, insert)
        if number == FULL:
            return token
        put(numbers, token, number)
    return len(numbers)
