"""The one reader behind read_table, fit(path) and every command."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import polars as pl

from naivete.data.columns import Column, PolarsColumn
from naivete.data.files import readings
from naivete.data.files.formats import find_files, opener_for
from naivete.data.files.options import Expected, Options
from naivete.data.files.raw import RawBatch, RawFile
from naivete.data.files.readings import DATE, NUMBER, WORDS, BadCell, Reading
from naivete.data.files.spelling import Respelled
from naivete.data.names import position_of, positions_of
from naivete.data.table import ColumnTable, Table
from naivete.errors import counted, listed, shown


def read_table(
    path: Any, *, columns: Mapping[str, str] | None = None, **options: Any
) -> pl.DataFrame:
    """Read a file, a glob or a list of files as a typed polars DataFrame.

    Parameters
    ----------
    path : str, Path or a list of them
        Delimited text, Parquet, Arrow, JSON, JSON Lines, xlsx or ARFF; "-" is standard input.
    columns : dict, optional
        Kinds for some columns, such as {"zip": "categorical"}, in place of the reader's guess.
    **options
        format, encoding, separator, skip, header, sheet, decimal, dates, missing, not_missing
        and exact_case. Each overrides one decision; see docs/files.md.
    """
    reader = Reader(path, Options(**options), Expected(kinds=dict(columns or {})))
    for name in columns or ():
        position_of(name, reader.names)
    return reader.whole()


class Reader:
    """Opening reads the headers. Each column's reading is settled before its first batch."""

    def __init__(self, sources: Any, options: Options, expected: Expected) -> None:
        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        found = find_files(sources if isinstance(sources, list | tuple) else [sources], cleanup)
        self.options, self.expected = options, expected
        self.files = [
            opener_for(path, options)(path, title, options, expected) for path, title in found
        ]
        self.names = self.files[0].names
        self.renames = [self._renames(file) for file in self.files]
        self.kinds = self.files[0].kinds | self._by_name(expected.kinds)
        self.wanted = [
            name
            for name in self.names
            if self.kinds.get(name, "ignore" if expected.only else "") != "ignore"
        ]
        self.readings: dict[str, Reading] = {}
        self.on_progress: Callable[[float], None] = lambda done: None
        self._only_batch: list[tuple[RawFile, RawBatch]] | None = None
        self._settled, self.kept = False, list[str]()

    def _by_name(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        found = positions_of(map(str, given), self.names)
        return {self.names[at]: given[name] for name, at in zip(given, found) if at is not None}

    def _renames(self, file: RawFile) -> dict[str, str]:
        found = positions_of(self.names, file.names)
        if None in found or len(file.names) != len(self.names):
            odd = [n for n, at in zip(self.names, found) if at is None]
            odd += [name for at, name in enumerate(file.names) if at not in found]
            file.refuse(
                f"its columns differ from those of {shown(self.files[0].title)}: {listed(odd)}. "
                f"Files read together must have the same columns."
            )
        return {name: file.names[at] for name, at in zip(self.names, found) if at is not None}

    def want(self, name: str, kind: str | None) -> None:
        """Read one more column, or read it another way. A label keeps its written form."""
        if kind is not None:
            self.kinds[name] = kind
            self.readings.pop(name, None)
        if name not in self.wanted:
            self.wanted, self._only_batch = [*self.wanted, name], None
        self._settled = False

    def keep(self, names: Sequence[str]) -> None:
        """Have `frames` give these columns exactly as they were written."""
        self.kept = list(names)
        for name in names:
            self.want(name, None if name in self.wanted else "ignore")

    def _raw(self, floats: Sequence[str] = ()) -> Iterator[tuple[RawFile, RawBatch]]:
        if self._only_batch is not None:
            yield from self._only_batch
            return
        seen, wanted = list[tuple[RawFile, RawBatch]](), self.wanted or self.names[:1]
        for number, (file, renames) in enumerate(zip(self.files, self.renames)):
            own = [renames[name] for name in wanted]
            for batch in file.batches(own, {renames[name] for name in floats}):
                batch.frame.columns = wanted
                self.on_progress((number + batch.done) / len(self.files))
                if batch.frame.height:
                    seen = [*seen, (file, batch)] if len(seen) < 3 else [seen[0]] * 3
                    yield file, batch
        if not seen:
            self.files[0].refuse("it has a header but no rows. Check that the export finished.")
        if len(seen) < 3 and not floats:  # A small file is read once, however many passes it gets.
            self._only_batch = seen

    def settle(self, whole: Sequence[tuple[RawFile, RawBatch]] | None = None) -> None:
        """Decide from the first rows, and read on only while some column is blank or in doubt."""
        if self._settled:
            return
        known, habits = self._by_name(self.expected.values), self._by_name(self.expected.habits)
        open_ = [name for name in self.wanted if name not in self.readings]
        for file, frame in _looks(whole or self._raw(), everything=whole is not None):
            for name in open_:
                reading = readings.decide(
                    frame[name], self.kinds.get(name), known.get(name, ()), self.options, file.typed
                )
                earlier = self.readings.get(name)
                if reading is not None and (
                    earlier is None or (reading.holds == earlier.holds and reading.proven)
                ):
                    self.readings[name] = reading
            open_ = [
                name for name in open_ if name not in self.readings or self._in_doubt(name, habits)
            ]
            if not open_:
                break
        for name in open_:
            if name not in self.readings:
                self.readings[name] = Reading(NUMBER, (".",))
            else:
                self._refuse_doubt(name)
        self._settled = True

    def _in_doubt(self, name: str, habits: Mapping[str, str]) -> bool:
        """Choose between two styles that fit, by the model's habit or the other columns' proof."""
        reading = self.readings[name]
        if len(reading.styles) < 2:
            return False
        proven = {
            r.styles[0] for r in self.readings.values() if r.holds == reading.holds and r.proven
        }
        separator = self.files[0].separator
        if len(proven) == 1:
            reading.styles = tuple(proven)
        elif habits.get(name) in reading.styles and (reading.holds == DATE or not reading.plain):
            reading.styles = (habits[name],)
        elif reading.holds == NUMBER and (separator == "," or (reading.plain and separator != ";")):
            reading.styles = (".",)
        elif not reading.example or reading.plain:
            # Nothing so far depends on the style, so only look further where it well might.
            return reading.holds == NUMBER and separator == ";"
        return len(reading.styles) > 1

    def _refuse_doubt(self, name: str) -> None:
        reading = self.readings[name]
        if reading.example and not reading.plain:
            choice = (
                "day and month cannot be told apart. Give --dates day-first or --dates month-first"
                if reading.holds == DATE
                else "it is ambiguous whether that marks decimals or thousands. Give --decimal , "
                "or --decimal ."
            )
            self.files[0].refuse(f"column {shown(name)} has {shown(reading.example)}, and {choice}")

    def frames(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch with numbers and dates read, and as it was written."""
        self.settle()
        plain = (n for n, r in self.readings.items() if r.plain and r.styles[0] == ".")
        floats = [] if self.options.missing else [name for name in plain if name not in self.kept]
        for file, batch in self._raw(floats if self._only_batch is None else ()):
            yield self._typed(file, batch), batch.frame

    def _typed(self, file: RawFile, batch: RawBatch) -> pl.DataFrame:
        try:
            return pl.DataFrame(
                [readings.read(batch.frame[n], self.readings[n], self.options) for n in self.wanted]
            )
        except BadCell as cell:
            file.refuse(cell.why, int(batch.places[cell.row]))

    def tables(self) -> Iterator[tuple[Table, pl.DataFrame]]:
        first_row, names = 0, self.names if not self.expected.only else self.wanted
        for frame, written in self.frames():
            nothing = pl.Series([None] * 0, dtype=pl.Float64).extend_constant(None, len(written))
            columns = [
                self._column(frame[n]) if n in self.readings else PolarsColumn(nothing)
                for n in names
            ]
            table = ColumnTable(columns, len(written), tuple(names))
            table.first_row = first_row
            first_row += len(written)
            yield table, written

    def _column(self, cells: pl.Series) -> Column:
        reading = self.readings[cells.name]
        column = PolarsColumn(cells.rechunk())
        return Respelled(column, reading.spelling, reading.declared) if reading.spelling else column

    def whole(self) -> pl.DataFrame:
        """Everything at once, with each column decided from all of its cells."""
        self.wanted = self.names
        batches = list(self._raw())
        self.settle(batches)
        typed = pl.concat([self._typed(*batch) for batch in batches], how="vertical_relaxed")
        written = pl.concat([batch.frame for _, batch in batches], how="vertical_relaxed")
        return pl.DataFrame([self._finished(typed[name], written[name]) for name in self.names])

    def _finished(self, cells: pl.Series, written: pl.Series) -> pl.Series:
        reading = self.readings[cells.name]
        if cells.dtype == pl.String and reading.holds == WORDS and reading.spelling:
            reading.spelling.number = None  # A frame has no other way to say "not a measurement".
            words = cells.drop_nulls().unique(maintain_order=True).to_list()
            values = [reading.spelling.value_of(word) for word in words]
            return cells.replace_strict(words, values, default=None, return_dtype=pl.String)
        if reading.holds == DATE and written.dtype == pl.String:
            return cells.dt.date() if (cells.dt.truncate("1d") == cells).all() else cells
        if (
            reading.holds == NUMBER
            and written.dtype == pl.String
            and cells.null_count() < len(cells)
        ):
            digits = written.str.replace_all(r"[^\d.eE,-]", "").set(cells.is_null(), None)
            exact = digits.cast(pl.Int64, strict=False)
            if exact.null_count() == cells.null_count() and (exact.cast(pl.Float64) == cells).all():
                return exact
        return cells

    @property
    def habits(self) -> dict[str, str]:
        return {
            name: r.styles[0]
            for name, r in self.readings.items()
            if len(r.styles) == 1 and r.styles != (".",)
        }

    def account(self) -> list[str]:
        """What was decided, for the user to check."""
        first = self.files[0]
        others = f" and {counted(len(self.files) - 1, 'more file')}" if len(self.files) > 1 else ""
        styles = {",": "decimal comma"} | {
            order: f"dates {order}" for order in ("day-first", "month-first")
        }
        notes = [*first.notes, *dict.fromkeys(styles[h] for h in self.habits.values())]
        lines = [f"Read {shown(first.title)}{others}: {', '.join(notes)}."]
        reasons = dict.fromkeys(reason for file in self.files for reason in file.left_out)
        if reasons:
            rows = (
                counted(sum(f.left_out.get(r, 0) for f in self.files), f"{r} row") for r in reasons
            )
            lines.append(f"Left out {', '.join(rows)}.")
        for name, reading in self.readings.items():
            if reading.spelling and reading.spelling.merged and reading.spelling.merging:
                word, value = next(iter(reading.spelling.merged.items()))
                lines.append(
                    f"In {shown(name)}, read {shown(word)} as {shown(value)}, and the like "
                    f"(--exact-case keeps them apart)."
                )
        return lines


def _looks(batches: Any, everything: bool) -> Iterator[tuple[RawFile, pl.DataFrame]]:
    """Batches joined until there are enough rows to judge by."""
    gathered: list[pl.DataFrame] = []
    for file, batch in batches:
        gathered.append(batch.frame)
        if not everything and sum(frame.height * frame.width for frame in gathered) > 500_000:
            yield file, pl.concat(gathered, how="vertical_relaxed")
            gathered = []
    if gathered:
        yield file, pl.concat(gathered, how="vertical_relaxed")
