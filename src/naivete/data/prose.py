"""Whether a column holds prose, such as messages, or else names and categories."""

from collections.abc import Mapping
from typing import Any

from naivete.data.tokens import UNSPACED_SCRIPTS

# These bounds are rules of thumb, from the columns of public tables and text sets.
_TEXTS_READ, _CHARACTERS_READ = 500, 400  # More would not change a mean length.
_SENTENCE = 8  # Words. Cells this long are prose, however often they repeat.
_PHRASE = 3  # Names and places mostly have fewer words than this.
_LONG_PHRASE = 5  # This replaces _PHRASE where there are too few rows to judge by.
_ENOUGH_ROWS = 20  # Fewer rows than this say little about how often cells repeat.
_MOSTLY_DISTINCT = 0.75  # Distinct cells, as a share of the rows.
MANY_VALUES = 200  # A list of categories seldom has more phrases than this.
_SOME_PHRASES = 1.2  # Words: one cell in five has a second.


def is_prose(counts: Mapping[Any, int], expected: bool = False) -> bool:
    """Prose has several words in a cell, and seldom the same cell twice.

    `counts` holds each distinct filled cell's number of rows. Where prose is `expected`, as in a
    bare list of strings, either sign is enough.
    """
    texts = [value for value in counts if isinstance(value, str)][:_TEXTS_READ]
    if not texts or len(texts) < min(_TEXTS_READ, 0.9 * len(counts)):
        return False
    mean_words = sum(map(_word_count, texts)) / len(texts)
    n_distinct, n_rows = len(counts), sum(counts.values())
    if expected:
        return (
            mean_words > _SOME_PHRASES or n_distinct > max(_ENOUGH_ROWS, n_rows / 2) or n_rows == 1
        )
    if n_rows < _ENOUGH_ROWS and n_distinct > max(_MOSTLY_DISTINCT * n_rows, 1):
        # As categories, these would say nothing of a new row.
        return mean_words >= _PHRASE - 1 and max(map(_word_count, texts)) >= _PHRASE
    is_varied = n_distinct > n_rows / 2 or n_distinct > MANY_VALUES
    least_words = _PHRASE if n_rows >= _ENOUGH_ROWS else _LONG_PHRASE
    return mean_words >= _SENTENCE or (is_varied and mean_words >= least_words)


def _word_count(text: str) -> float:
    """In a script without spaces, a word has about two characters."""
    head = text[:_CHARACTERS_READ]
    return len(head.split()) + (0 if head.isascii() else len(UNSPACED_SCRIPTS.findall(head)) / 2)
