"""Whether a row names the columns or is data."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from naivete.data.files.date_styles import is_date
from naivete.data.files.number_styles import UNITS
from naivete.data.values import NO_NUMBER, folded

_NUMBER = re.compile(
    r"[-+(−]?(?:[$€£¥₹]|R\$|US\$|CHF|EUR|USD|GBP)?\s?[-−]?[.,]?\d[\d\s.,'’:/T-]*"
    rf"(e[-+]?\d+|Z|\+\d\d:?\d\d)?\s?(?:[%$€£¥₹)]|kr\.?|zł|CHF|EUR|USD|GBP|{UNITS})?|[-+]?inf",
    re.I,
)


def is_value(cell: str) -> bool:
    """A number or a date, however it is written."""
    return bool(_NUMBER.fullmatch(cell)) or is_date(cell)


def are_values(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in NO_NUMBER]
    return sum(map(is_value, filled)) > 0.8 * len(filled)


def names_known(row: list[str], below: list[list[str]], known: Collection[Hashable]) -> bool:
    return any(
        folded(cell) in known and not any(other[at : at + 1] == [cell] for other in below)
        for at, cell in enumerate(row)
        if cell and not is_value(cell)
    )


def header_odds(
    row: list[str], below: list[list[str]], width: int, categories: Collection[Hashable] = ()
) -> float:
    """The log odds that a row is a header: naive Bayes, with each column as a witness."""
    shift = 1 if len(row) == width - 1 and not all(other[-1] == "" for other in below) else 0
    odds, typical_values = 0.5, 0
    for at, cell in enumerate(row[:200]):
        others = [r[at + shift] for r in below if len(r) > at + shift]
        others = [other for other in others if other.casefold() not in NO_NUMBER]
        if cell.casefold() in NO_NUMBER:
            odds -= 1.5 if (cell or 0 < at < len(row) - 1) and (others or not below) else 0
        elif is_value(cell) and not (others and is_date(cell) and not any(map(is_date, others))):
            typical_values += len(others) < 2 or _has_fraction(cell) in map(_has_fraction, others)
        elif are_values(others[:50]):
            odds += 8 if cell not in others else 0
        elif folded(cell) in categories:
            odds -= 4
        elif others:
            odds += _odds_among_words(cell, others)
    if counted := _counting(row):
        return odds + (3 if counted >= 3 and row not in below else -3)
    return odds - 2 * typical_values - 3 * any(map(is_value, row[:200]))


def _odds_among_words(cell: str, others: list[str]) -> float:
    counts = Counter(map(folded, others))
    if folded(cell) in counts:
        return -4
    lone = sum(count == 1 for count in counts.values())
    prose = 2 * sum(len(other.split()) >= 3 for other in others) > len(others)
    wordy = len(cell.split()) >= (3 if prose and 2 * lone > len(others) else 7)
    return math.log((len(others) + 1) / (lone + 1)) - 3 * wordy


def _has_fraction(value: str) -> bool:
    """Whole numbers above fractions may be names, such as wavelengths."""
    return bool(re.search(r"[.,]\d", value))


def _counting(row: list[str]) -> int:
    """How many columns are named 0, 1, 2 or 2021, 2022, 2023."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
    if len(numbers) < max(2, len(row) - 2) or not (numbers[0] == 0 or 1900 < numbers[0] < 2100):
        return 0
    return len(numbers) if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else 0
