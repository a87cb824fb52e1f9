"""COL=VALUE words as a file of one row, so that they are read as a file's cells are."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from typing import NoReturn

import polars as pl

from naivete.errors import InputError
from naivete.files.folders import Source
from naivete.files.options import Expected, Options
from naivete.files.raw import RawBatch, RawFile
from naivete.files.stored import Stored


class Question(dict[str, str]):
    """Cells as they were typed, by column."""


class QuestionFile(RawFile):
    def __init__(self, cells: Question, options: Options, expected: Expected) -> None:
        self.cells = cells
        super().__init__(Source(Stored("", "", ExitStack())), options, expected)

    def open(self) -> None:
        self.names = list(self.cells)

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        # Bytes that the terminal's encoding lacks arrive as surrogates, which polars refuses.
        cells = {name: [self.cells[name].encode(errors="replace").decode()] for name in wanted}
        yield RawBatch(pl.DataFrame(cells), [0])

    def refuse(self, why: str, place: int | None = None) -> NoReturn:
        raise InputError(f"In the question, {why}") from None
