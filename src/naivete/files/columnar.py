"""Parquet and Arrow, which know their own types."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from naivete.data.times import allow_fixed_offsets
from naivete.files.raw import RawBatch, RawFile
from naivete.training.source import LEAST_SKIM_RATIO, rows_per_batch

_INDEXES = ("__index_level_", "__null_dask_index__")  # pandas and Dask store theirs as columns.
_INDEX = "__index_level_of_skim"


class ColumnarFile(RawFile):
    unit, typed = "row", True

    def open(self) -> None:
        path, mark = self.stored.as_file(), self.stored.head(6)
        allow_fixed_offsets()
        with self._reading():
            if mark.startswith(b"PAR1") or self.options.format == "parquet":
                self.scan, kind = pl.scan_parquet(path, glob=False), "Parquet"
            elif mark == b"ARROW1":
                self.scan, kind = pl.scan_ipc(path, glob=False), "Arrow"
            else:
                self.scan, kind = pl.read_ipc_stream(path).lazy(), "Arrow stream"
            self.names = [
                name for name in self.scan.collect_schema() if not name.startswith(_INDEXES)
            ]
            self.n_rows = self.scan.select(pl.len()).collect().item()
        self.notes.append(kind)
        schema = self.scan.collect_schema()
        self.kinds = {name: "ignore" for name in self.names if schema[name].is_nested()}

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        top = 0
        for frame in self._frames(self.scan.select(self._columns(wanted))):
            bottom = top + len(frame)
            yield RawBatch(frame, range(top + 1, bottom + 1), bottom / max(1, self.n_rows))
            top = bottom

    def _frames(self, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The first is read by itself, so that a caller that wants no more sets nothing going."""
        step = rows_per_batch(len(scan.collect_schema()))
        with self._reading():
            yield scan.head(step).collect().rechunk()
            if self.n_rows > step:
                rest = scan.slice(step).collect_batches(chunk_size=step)
                yield from map(pl.DataFrame.rechunk, rest)

    def skim(
        self, wanted: Sequence[str], floats: Collection[str], n_rows: int
    ) -> Iterator[RawBatch]:
        if (one_in := self.n_rows // n_rows) >= LEAST_SKIM_RATIO:
            drawn = self.scan.select(self._columns(wanted)).with_row_index(_INDEX)
            with self._reading():
                frame = drawn.filter(pl.col(_INDEX).hash() % one_in == 0).collect(
                    engine="streaming"
                )
            yield RawBatch(frame.drop(_INDEX), frame[_INDEX].to_numpy() + 1)

    def _columns(self, wanted: Sequence[str]) -> pl.Expr:
        return pl.nth(*map(self.scan.collect_schema().names().index, wanted))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            self.refuse(
                f"it is damaged or cut short ({str(error).splitlines()[0]}). Copy it again."
            )
