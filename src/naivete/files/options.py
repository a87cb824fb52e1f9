"""What the user may tell the reader, and what a model expects of a file."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from naivete.errors import InputError, listed, shown

MOST_COLUMNS = 100_000
LONGEST_ROW = 64 * 2**20  # Bytes.
FORMATS = (
    "text",
    "parquet",
    "arrow",
    "json",
    "jsonl",
    "xlsx",
    "arff",
    "mail",
    "fasttext",
    "libsvm",
)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = DATE_ORDERS = ("day-first", "month-first", "year-first")
_SEPARATOR_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "spaces": " ",
    "whitespace": " ",
    "none": "\n",
}


@dataclass
class Options:
    """Each overrides one decision. None leaves it to the reader."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    skip: int | None = None  # Lines above the header.
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()  # More marks of a blank cell.
    not_missing: Sequence[str] = ()  # Usual marks that are real values here.
    exact_case: bool = False
    label: str | None = None  # Of every row, in place of a column of labels.

    def __post_init__(self) -> None:
        self.separator = _SEPARATOR_NAMES.get(self.separator or "", self.separator)
        if self.separator is not None and len(self.separator) != 1:
            raise InputError(
                f"A separator is one character, or one of {listed(_SEPARATOR_NAMES, 9)}."
            )
        for name, choices in (("format", FORMATS), ("decimal", ".,"), ("dates", DATE_ORDERS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(
                    f"{name} must be one of {listed(choices, len(choices))}, not "
                    f"{shown(getattr(self, name))}."
                )
        if self.separator in ('"', "\r"):
            raise InputError(f"{shown(self.separator)} cannot be a separator. Give another.")
        if self.skip is not None and (not isinstance(self.skip, Integral) or self.skip < 0):
            raise InputError("skip counts the lines above the header: give a number, not negative.")
        if not isinstance(self.header, bool | None):  # To pandas, header=0 means the opposite.
            raise InputError("header is True or False. For lines above the header, give skip.")
        self.missing, self.not_missing = _marks(self.missing), _marks(self.not_missing)
        if self.encoding is not None:
            self.encoding = _codec(self.encoding)


def _marks(given: Any) -> list[str]:
    several = isinstance(given, Collection) and not isinstance(given, str)
    return [str(mark).strip() for mark in (given if several else [given])]


def _codec(name: str) -> str:
    for spelling in (name, name.replace("-", "")):  # Python knows latin2, but not latin-2.
        with suppress(LookupError):
            "a".encode(spelling)
            return codecs.lookup(spelling).name
    raise InputError(f"There is no encoding {shown(name)}. Try utf-8, cp1250 or shift-jis.")


@dataclass
class Expected:
    """What is known before the file is opened. With a model, its kinds rule over fresh guesses."""

    kinds: Mapping[Any, str] = field(default_factory=dict)
    values: Mapping[Any, Collection[Any]] = field(default_factory=dict)  # Known categories, labels.
    styles: Mapping[str, str] = field(default_factory=dict)  # Decimal marks and orders of dates.
    blank_marks: Sequence[str] = ()
    headers: Sequence[Sequence[Any]] = ()  # What a file without a header may hold.
    names: Sequence[Any] = ()  # Other names that show a row to be the header.
    only: bool = False  # Whether to skip the columns that `kinds` does not name.
    every_row: bool = False  # Whether a row of empty cells is a row.
