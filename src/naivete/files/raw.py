"""What each format gives the reader: batches of rows, typed only as the format types them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import polars as pl
from numpy import ndarray

from naivete.errors import InputError, shown
from naivete.files.folders import Source
from naivete.files.options import MOST_COLUMNS, Expected, Options


@dataclass
class RawBatch:
    frame: pl.DataFrame
    places: Sequence[int] | ndarray  # Each row's line; its number, if there are no lines.
    done: float = 1.0  # The share of the file read so far.
    messages: Sequence[int] = ()  # Each row's number in its mailbox, if it is from one.


class RawFile(ABC):
    """One file in one format. Opening it reads only enough to know its columns."""

    names: list[str]
    unit = "line"
    typed = False  # Whether strings are to be trusted as strings.
    lenient = False  # Whether a few bytes that are not text may be replaced.
    separator = ""
    target: str | None = None  # The column that the file itself says holds the labels.
    overruled: str | None = None  # A column of its own, which a constant replaces.
    own_name: str | None = None  # Of a mailbox or a folder that may be one class.
    # Whether any column may be absent, as a key may in JSON. It is then blank.
    has_optional_columns = False

    def __init__(self, source: Source, options: Options, expected: Expected) -> None:
        self.source = source
        self.stored = source.stored
        self.options = options
        self.expected = expected
        self.constants = dict(source.constants)  # Further columns, as one cell each.
        self.encoding = options.encoding  # None until some byte proves not to be ASCII.
        self.kinds: dict[str, str] = {}  # Those that the file itself declares.
        self.numeric: set[str] = set()  # Columns that it declares to hold numbers.
        self.fractional: set[str] = set()  # Columns where it has typed a cell such as 1.234.
        self.categories: dict[str, list[str]] = {}  # Words that it declares to be values.
        self.notes: list[str] = []  # How it was read, in a few words each.
        self.left_out: dict[str, int] = {}  # Rows, by reason.
        self.open()
        self.check_width(len(self.names))

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        """Every row of the `wanted` columns, a batch at a time.

        `floats` are columns that may come as Float64, if that is quicker than as strings.
        """

    def skim(
        self, wanted: Sequence[str], floats: Collection[str], n_rows: int
    ) -> Iterator[RawBatch]:
        """About `n_rows` rows from all over the file, without reading all of it.

        It gives nothing if the format cannot skip through a file, or if that would save little.
        """
        return iter(())

    def place_of(self, batch: RawBatch, row: int) -> str:
        """Where a person would look for a row in the file, such as "line 12"."""
        return f"{self.unit} {batch.places[row]}"

    def refuse(self, why: str, place: int | None = None) -> NoReturn:
        where = f", {self.unit} {place}" if place else ""
        raise InputError(f"{self.short_title}{where}: {why}") from None

    @property
    def title(self) -> str:
        return self.stored.title

    @property
    def short_title(self) -> str:
        """The quoted title. A long path keeps its end, which is what tells files apart."""
        return shown(self.title if len(self.title) <= 72 else f"...{self.title[-69:]}")

    def number_as_text(self, number: float) -> str:
        """A number that the format has typed, written so that --decimal cannot change it."""
        return repr(number).replace(".", self.options.decimal or ".")

    def check_width(self, width: int) -> None:
        if width > MOST_COLUMNS:
            self.refuse(
                f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Check that each row "
                "has its own line, or drop some columns."
            )


Opener = Callable[[Source, Options, Expected], RawFile]
