"""Which written words are blanks, and which are the same category in another spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from naivete.data.categories import match_spelling
from naivete.data.coding import Coded, tidied
from naivete.data.columns import Column, Rows
from naivete.data.values import by_folded, folded
from naivete.files.options import Options

BLANKS = {
    "?",
    "NA",
    "N/A",
    "n/a",
    "N/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NAN",
    "null",
    "NULL",
    "Null",
    "\\N",
}
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})")
# Without a point, 1E5 is a code.
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,17})([.,]\d+([eE][-+]?\d\d?)?)?")
MOST_SPELLINGS = 100_000  # That one column remembers. A column with more is not of categories.
_REGIONS = {"EMEA", "APAC", "LATAM", "APJ", "ANZ", "MENA"}


class Spelling:
    """Maps one column's written cells to values. The commonest spelling stands for the rest."""

    def __init__(
        self, counts: Mapping[str, int], known: Collection[Any], options: Options, as_numbers: bool
    ) -> None:
        words = [word for word, _ in Counter(counts).most_common()]
        self.known = {value: value for value in known}
        self.blanks = {"", *BLANKS, *options.missing} - {*options.not_missing, *self.known}
        self.keeps_na = False
        if "NA" in self.blanks - {*options.missing} and not known and _are_codes(words):
            self.blanks.discard("NA")  # Namibia, or North America.
            self.keeps_na = "NA" in counts
        words = [word for word in words if word not in self.blanks]
        self.number: type | None = None
        if (as_numbers or known) and all(type(v) in (int, float) for v in known):
            self.number = _number_type(words, known)
        self.merging = not options.exact_case and not _case_matters(words)
        self.by_spelling = by_folded(known)
        self.merged: dict[str, Any] = {}  # For the user to see.
        for word in words:
            self.value_of(word)

    def value_of(self, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell if cell in self.known else self._known_or_same(cell)
        word = cell.strip()
        if word in self.blanks:
            return None
        if cell in self.known or word in self.known:
            return cell if cell in self.known else word
        if self.number and _DECIMAL.fullmatch(word):
            number = int(word) if _WHOLE.fullmatch(word) else float(word.replace(",", "."))
            return self.known.get(number, self.number(number) if number % 1 == 0 else number)
        word = unicodedata.normalize("NFC", word).replace("\xa0", " ")
        if not self.merging:
            return word
        value = self._merged(word)
        if value != word and value not in self.known:
            self.merged[word] = value
        return value

    def _known_or_same(self, cell: Any) -> Any:
        known = match_spelling(cell, self.by_spelling)
        return cell if known is None else known

    def _merged(self, word: str) -> Any:
        """The category that the word spells. If there is none, the word becomes one."""
        if (value := match_spelling(word, self.by_spelling)) is not None:
            return value
        # A word that looks like a number starts no category: versions 1.1 and 1.10 are two.
        if isinstance(key := folded(word), str) and len(self.by_spelling) < MOST_SPELLINGS:
            self.by_spelling[key] = word
        return word


def _number_type(words: list[str], known: Collection[Any]) -> type | None:
    """The type of a column's categories if they are numbers, or None if they stay text.

    2 stays an int and 2.0 a float, but +1 and 02 stay text.
    """
    if known:
        return type(next(iter(known)))
    if not words or not all(map(_DECIMAL.fullmatch, words)):
        return None
    numbers = [float(word.replace(",", ".")) for word in words]
    if any(count > 1 for number, count in Counter(numbers).items() if number % 1):
        return None  # Versions 1.1 and 1.10.
    return int if any(map(_WHOLE.fullmatch, words)) else float


def _are_codes(words: list[str]) -> bool:
    """Whether the words are codes of countries or regions, among which NA is a real value."""
    others = [word for word in words if word not in BLANKS and word]
    codes = [word for word in others if re.fullmatch("[A-Z]{2,5}", word)]
    peers = {word for word in codes if len(word) == 2 or word in _REGIONS} - {"NO", "OK"}
    return bool(peers) and len(codes) >= 0.9 * len(others) and "YES" not in codes


def _case_matters(words: list[str]) -> bool:
    """Whether letter case tells the categories apart.

    It does where several short words differ only in case, as in an alphabet that has both a and A,
    and where nothing else differs, as in a column of AA, Aa and aa.
    """
    groups = Counter(word.casefold() for word in words)
    clashes = [word for word, spellings in groups.items() if spellings > 1]
    short = [word for word in clashes if len(word) <= 2]
    return len(short) >= 4 or (len(groups) == 1 and bool(short))


class Respelled(Column):
    """A file's column of categories. Only its distinct values are ever respelled."""

    def __init__(self, written: Column, spelling: Spelling, declared: bool) -> None:
        self.written, self.spelling = written, spelling
        self.holds = "category" if declared else "words"

    def take(self, rows: Rows) -> Column:
        return Respelled(self.written.take(rows), self.spelling, self.holds == "category")

    def coded(self) -> Coded:
        codes, values = self.written.coded()
        return tidied(codes, [None if v is None else self.spelling.value_of(v) for v in values])

    def cells(self) -> list[Any]:
        return self.coded().cells()
