"""Write frames one after another, in the format that the output's name asks for."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from naivete.errors import InputError, printable, shown
from naivete.output import replacing

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", "": ","}
_POWERS_OF_TEN = np.array([float(10**n) for n in range(301)])
_EXACT_POWERS = 22  # 1e22 is the largest power of ten that a float64 holds exactly.
# Text that a spreadsheet would run as a formula.
_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
# A signed number, or a bare sign, starts as a formula does but is harmless.
_NUMBER = r"^\s*[-+](?:\d[\d.,]*|\.\d+)?(?:[eE][-+]?\d+)?%?\s*$"


def format_of(path: str | None) -> str:
    """Check and return the extension. Calling this before long work makes a bad name fail early."""
    extension = os.path.splitext(path or "")[1].lower()
    if extension not in (*_SEPARATORS, ".parquet", ".jsonl", ".ndjson"):
        raise InputError(
            f"Cannot write {shown(path)}: end its name in .csv, .tsv, .parquet or .jsonl."
        )
    return extension


def is_delimited(path: str | None) -> bool:
    return format_of(path) in _SEPARATORS


def to_significant_digits(column: pl.Series, digits: int) -> pl.Series:
    """Round numbers so that they print in that many digits. Those under 1e-300 become 0."""
    values = column.to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = np.nan_to_num(digits - 1 - np.floor(np.log10(abs(values)))).clip(0, 300)
    scales = _POWERS_OF_TEN.take(decimals.astype(np.int64))
    rounded = np.round(values * scales) / scales
    # Larger powers of ten are not exact, and dividing by one would leave a tail of digits.
    tiny = np.flatnonzero(decimals > _EXACT_POWERS)
    mantissas = pl.Series(np.round(values[tiny] * scales[tiny])).cast(pl.Int64).cast(pl.String)
    texts = mantissas + "e-" + pl.Series(decimals[tiny]).cast(pl.Int64).cast(pl.String)
    rounded[tiny] = texts.cast(pl.Float64).to_numpy()
    return pl.Series(column.name, rounded, nan_to_null=True)


def write_frames(frames: Iterable[pl.DataFrame], path: str | None) -> None:
    """Write the frames as one table. Without a path, they go to standard output as CSV."""
    extension = format_of(path)
    if path is None or path == "-":
        _write_delimited(frames, sys.stdout.buffer, ",")
        return
    with replacing(path) as file:
        if extension == ".parquet":
            _write_parquet(iter(frames), file)
        elif extension in _SEPARATORS:
            _write_delimited(frames, file, _SEPARATORS[extension])
        else:
            for frame in frames:
                flat = [c if c.dtype != pl.Binary else _as_text(c) for c in frame.get_columns()]
                file.write(pl.DataFrame(flat).write_ndjson().encode())


def _write_delimited(frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    for number, frame in enumerate(frames):
        columns = [_inert(_as_text(c.alias("")), file.isatty()) for c in frame.get_columns()]
        names = _inert(pl.Series(frame.columns), file.isatty())
        frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names)])
        # Through Python's own write, a closed pipe or a full disk raises the usual error.
        file.write(frame.write_csv(include_header=not number, separator=separator).encode())
    file.flush()


def _as_text(column: pl.Series) -> pl.Series:
    """Columns of the types that CSV has no form for."""
    if column.dtype == pl.Boolean:  # As in the name p_True.
        return column.cast(pl.String).str.to_titlecase()
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if not column.dtype.is_nested():
        return column
    cells = [
        None if cell is None else json.dumps(cell, ensure_ascii=False, default=str)
        for cell in column.to_list()
    ]
    return pl.Series(column.name, cells, pl.String)


def _inert(column: pl.Series, terminal: bool) -> pl.Series:
    """Text that a spreadsheet would run gets an apostrophe; a terminal's codes are escaped."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    if terminal:
        column = column.map_elements(printable, return_dtype=pl.String)
    risky = column.str.contains(_FORMULA)
    if not risky.any():
        return column
    return ("'" + column).zip_with((risky & ~column.str.contains(_NUMBER)).fill_null(False), column)


def _write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first, failures = next(frames), list[BaseException]()

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], frames)
        except BaseException as error:  # polars would bury it in an error of its own.
            failures.append(error)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(file)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from None
    if failures:
        raise failures[0]
