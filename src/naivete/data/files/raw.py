"""What each format gives the reader: batches of rows, typed only as the format types them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import polars as pl
from numpy import ndarray

from naivete.data.files.options import MOST_COLUMNS, Expected, Options
from naivete.errors import InputError, shown


@dataclass
class RawBatch:
    frame: pl.DataFrame
    places: Sequence[int] | ndarray  # Each row's line; its number, if there are no lines.
    done: float = 1.0  # The share of the file read so far.


class RawFile(ABC):
    """Opening one reads only enough to know its columns."""

    names: list[str]
    unit = "line"
    typed = False  # Whether strings are to be trusted as strings.
    separator = ""

    def __init__(self, path: str, title: str, options: Options, expected: Expected) -> None:
        self.path, self.title, self.options, self.expected = path, title, options, expected
        self.kinds: dict[str, str] = {}  # Those that the file itself declares.
        self.notes: list[str] = []  # How it was read, in a few words each.
        self.left_out: dict[str, int] = {}  # Rows, by reason.
        self.open()
        self.check_width(len(self.names))

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        """`floats` are columns that may come as Float64, if that is quicker than as strings."""

    def refuse(self, why: str, place: int | None = None) -> NoReturn:
        raise InputError(f"{shown(self.title)}{f', {self.unit} {place}' if place else ''}: {why}")

    def check_width(self, width: int) -> None:
        if width > MOST_COLUMNS:
            self.refuse(f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}.")


Opener = Callable[[str, str, Options, Expected], RawFile]
