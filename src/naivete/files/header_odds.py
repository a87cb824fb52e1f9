"""Whether a row names the columns or is data: naive Bayes, with each column as evidence."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from naivete.data.prose import is_prose
from naivete.data.values import NO_NUMBER, folded
from naivete.files.date_styles import is_date
from naivete.files.number_styles import UNITS

# The log odds that each sign gives for a header. They are judgements, held in place by the layouts
# in tests/files/test_layouts.py.
_PRIOR = 0.5  # Most files have one.
_BLANK = -1.5  # A blank cell, other than a corner, where the column is filled.
_WORD_ABOVE_NUMBERS = 8.0
_KNOWN_VALUE = -4.0  # A word that comes again below, or that the model knows as a category.
_LIKE_THOSE_BELOW = -2.0  # A number or a date of the same form as its column's.
_ANY_VALUE = -3.0  # Once, if any cell is a number or a date.
_SENTENCE = -3.0
_NUMBERED_COLUMNS = 3.0  # 0, 1, 2 or 2021, 2022, 2023.
SURE = 6.0  # Odds of 400 to 1, which overrule a layout that looks otherwise.

_MOST_COLUMNS, _MOST_ROWS = 200, 50  # More would not change the verdict.
# A cell of this many words or more is taken for a sentence, and not for a name.
_WORDS_ABOVE_PROSE = 3  # Above a column of prose.
_WORDS_ABOVE_OTHERS = 7  # Above any other column.
_NUMBER = re.compile(
    r"[-+(−]?(?:[$€£¥₹]|R\$|US\$|CHF|EUR|USD|GBP)?\s?[-−]?[.,]?\d[\d\s.,'’:/T-]*"
    rf"(e[-+]?\d+|Z|\+\d\d:?\d\d)?\s?(?:[%$€£¥₹)]|kr\.?|zł|CHF|EUR|USD|GBP|{UNITS})?|[-+]?inf",
    re.I,
)


def is_value(cell: str) -> bool:
    """A number or a date, however it is written."""
    return bool(_NUMBER.fullmatch(cell)) or is_date(cell)


def are_values(cells: Sequence[str]) -> bool:
    """Whether over four in five filled cells are numbers or dates. The rest may be strays."""
    filled = [cell for cell in cells if not _is_blank(cell)]
    return sum(map(is_value, filled)) > 0.8 * len(filled)


def names_known(row: list[str], below: list[list[str]], known: Collection[Hashable]) -> bool:
    """Whether the row has one of the known names, in a column where that is not also a value."""
    return any(
        folded(cell) in known and not any(other[at : at + 1] == [cell] for other in below)
        for at, cell in enumerate(row)
        if cell and not is_value(cell)
    )


def header_odds(
    row: list[str], below: list[list[str]], width: int, categories: Collection[Hashable] = ()
) -> float:
    """The log odds that a row is the header of the rows below it."""
    # R writes no name above its row names, so the header is one cell short.
    shift = 1 if len(row) == width - 1 and not all(other[-1] == "" for other in below) else 0
    from_words, from_values = _PRIOR, _ANY_VALUE * any(map(is_value, row[:_MOST_COLUMNS]))
    for at, cell in enumerate(row[:_MOST_COLUMNS]):
        column = [other[at + shift] for other in below if len(other) > at + shift]
        column = [other for other in column if not _is_blank(other)]
        if _is_blank(cell):
            is_corner = not cell and at in (0, len(row) - 1)
            from_words += _BLANK * (not is_corner and bool(column or not below))
        elif is_value(cell) and not (column and is_date(cell) and not any(map(is_date, column))):
            is_alike = len(column) < 2 or _has_fraction(cell) in map(_has_fraction, column)
            from_values += _LIKE_THOSE_BELOW * is_alike
        elif are_values(column[:_MOST_ROWS]):
            from_words += _WORD_ABOVE_NUMBERS * (cell not in column)
        elif folded(cell) in categories:
            from_words += _KNOWN_VALUE
        elif column:
            from_words += _odds_among_words(cell, column)
    if n_numbered := _numbered_columns(row):
        is_names = n_numbered >= 3 and row not in below
        return from_words + (_NUMBERED_COLUMNS if is_names else -_NUMBERED_COLUMNS)
    return from_words + from_values


def _is_blank(cell: str) -> bool:
    return cell.casefold() in NO_NUMBER


def _odds_among_words(cell: str, column: list[str]) -> float:
    """The log odds that a word above a column of words is its name.

    The chance that data holds a new word is estimated by the share of words that occur only once
    (Good, 1953). The smaller that is, the likelier a new word is to be a name.
    """
    counts = Counter(map(folded, column))
    if folded(cell) in counts:
        return _KNOWN_VALUE
    n_singletons = sum(count == 1 for count in counts.values())
    # The cell is counted with the column, so that one message above another is enough to judge by.
    among_prose = is_prose(counts + Counter([cell])) or is_prose(counts)
    is_sentence = len(cell.split()) >= (_WORDS_ABOVE_PROSE if among_prose else _WORDS_ABOVE_OTHERS)
    return math.log((len(column) + 1) / (n_singletons + 1)) + _SENTENCE * is_sentence


def _has_fraction(value: str) -> bool:
    """Whole numbers above fractions may be names, such as wavelengths."""
    return bool(re.search(r"[.,]\d", value))


def _numbered_columns(row: list[str]) -> int:
    """How many columns are named 0, 1, 2 or by years in a row. Two others may have real names."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= len("2024")]
    if len(numbers) < max(2, len(row) - 2) or not (numbers[0] == 0 or 1900 < numbers[0] < 2100):
        return 0
    return len(numbers) if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else 0
