"""The one reader behind read_table, fit(path) and every command."""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from naivete.data.columns import ArrayColumn, Column, PolarsColumn
from naivete.data.files import readings
from naivete.data.files.formats import find_files, opener_for
from naivete.data.files.options import Expected, Options
from naivete.data.files.question import Question, QuestionFile
from naivete.data.files.raw import RawBatch, RawFile
from naivete.data.files.readings import DATE, NUMBER, WORDS, BadCell, Reading, nameless
from naivete.data.files.spelling import Respelled
from naivete.data.kinds import check_declared
from naivete.data.names import position_of, positions_of
from naivete.data.table import ColumnTable, Table
from naivete.errors import counted, listed, shown

LOOK = 500_000  # Cells that decide how a stream's columns are read.
_MISSING = "--missing"  # Among a model's habits, which are otherwise by column.


def read_table(
    path: Any, *, columns: Mapping[Any, str] | None = None, **options: Any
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
    check_declared(columns)
    for option in options:
        position_of(option, [field.name for field in fields(Options)], "option")
    reader = Reader(path, Options(**options), Expected(kinds=dict(columns or {})))
    for name in columns or ():
        position_of(name, reader.names)
    return reader.whole()


class Reader:
    """Opening reads the headers. Each column's reading is settled before its first batch."""

    def __init__(self, sources: Any, options: Options, expected: Expected) -> None:
        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        taught = json.loads(expected.habits.get(_MISSING, "[]"))
        marks = [mark for mark in (*taught, *options.missing) if mark not in options.not_missing]
        self.options, self.expected = replace(options, missing=sorted(set(marks))), expected
        self.files: list[RawFile] = []
        if isinstance(sources, Question):
            self.files.append(QuestionFile(sources, options, expected))
        paths = sources if isinstance(sources, list | tuple) else [sources]
        for path, title in () if self.files else find_files(paths, cleanup):
            self.files.append(opener_for(path, title, options)(path, title, options, expected))
            # Later files have the first one's header, or are parts that `split` cut from it.
            names = self.files[0].names
            expected = replace(self.expected, names=names, headers=[names])
        self.names = self.files[0].names
        self.typed = all(file.typed for file in self.files)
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
                f"its columns differ from those of {self.files[0].short_title}: {listed(odd)}. "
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
                reading = self._decide(file, frame[name], known.get(name, ()), habits.get(name))
                earlier = self.readings.get(name)
                if reading is not None and (
                    earlier is None
                    or (reading.holds == earlier.holds and _tells_more(reading, earlier))
                ):
                    self.readings[name] = reading
            proofs = {(r.holds, r.styles[0]) for r in self.readings.values() if r.proven}
            open_ = [
                name
                for name in open_
                if name not in self.readings
                or self._in_doubt(self.readings[name], proofs, habits.get(name))
            ]
            if not open_:
                break
        for name in open_:
            if name not in self.readings:
                self.readings[name] = Reading(NUMBER, (".",), plain=True)
            elif self.readings[name].example:
                self._refuse_doubt(name)
        self._settled = True

    def _decide(
        self, file: RawFile, cells: pl.Series, known: Any, habit: str | None
    ) -> Reading | None:
        first, options = self.files[0], self.options
        kind = self.kinds.get(cells.name, "gaussian" if cells.name in first.numeric else None)
        if cells.name in first.numeric:
            options = replace(options, decimal=".")
        if values := first.categories.get(cells.name):
            real = [value for value in values if value not in options.missing]
            options = replace(options, not_missing=[*options.not_missing, *real])
        reading = readings.decide(nameless(cells), kind, known, options, self.typed, habit)
        if reading and reading.plain and cells.name in file.fractional:
            reading.styles = (".",)
        return reading

    def _in_doubt(self, reading: Reading, proofs: set[tuple[str, str]], habit: str | None) -> bool:
        """Choose among styles that fit, by the other columns' proof or the model's habit."""
        if len(reading.styles) < 2:
            return False
        proven = [style for style in reading.styles if (reading.holds, style) in proofs]
        separator = self.files[0].separator
        if len(proven) == 1:
            reading.styles = tuple(proven)
        elif habit in reading.styles and not (reading.plain and separator == ","):
            reading.styles = (habit,)
        elif (reading.holds == NUMBER and separator == ",") or (
            reading.plain and reading.example and (separator != ";" or self.expected.only)
        ):
            reading.styles = (".",)
        elif not reading.example:
            # Nothing so far depends on the style, so only look further where it well might.
            return reading.ordered or (reading.holds == NUMBER and separator == ";")
        return len(reading.styles) > 1

    def _refuse_doubt(self, name: str) -> None:
        reading = self.readings[name]
        for file, batch in self._raw():
            cells = nameless(batch.frame[name]).cast(pl.String).str.strip_chars()
            if len(rows := (cells == reading.example).arg_true()):
                file.refuse(reading.doubt(name), int(batch.places[rows[0]]))

    def _skimmed(self, floats: Sequence[str], n_rows: int) -> Iterator[tuple[RawFile, RawBatch]]:
        for batch in (
            self.files[0].skim(self.wanted, floats, n_rows) if len(self.files) == 1 else ()
        ):
            yield self.files[0], batch

    def frames(self, skim: int = 0) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch with numbers and dates read, and as it was written."""
        self.settle()
        plain = (n for n, r in self.readings.items() if r.plain and r.styles[0] == ".")
        floats = [] if self.options.missing else [name for name in plain if name not in self.kept]
        for file, batch in self._skimmed(floats, skim) if skim else self._raw(floats):
            frame = self._typed(file, batch)
            self._check_finite(file, batch, frame)
            yield frame, batch.frame

    def _check_finite(self, file: RawFile, batch: RawBatch, frame: pl.DataFrame) -> None:
        """A model would refuse these too, but it does not know their lines."""
        for cells in frame.get_columns():
            if self.readings[cells.name].holds == NUMBER and cells.dtype.is_float():
                for row in np.flatnonzero(np.isinf(cells.to_numpy()))[:1]:
                    file.refuse(
                        f"column {shown(cells.name)} has an infinite value. Give it a finite "
                        "number, or mark it as blank with --missing.",
                        int(batch.places[row]),
                    )

    def _typed(self, file: RawFile, batch: RawBatch) -> pl.DataFrame:
        try:
            return pl.DataFrame(
                [readings.read(batch.frame[n], self.readings[n], self.options) for n in self.wanted]
            )
        except BadCell as cell:
            file.refuse(cell.why, int(batch.places[cell.row]))

    def tables(self, skim: int = 0) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Every row; or with `skim`, as `RawFile.skim` gives them."""
        first_row, names = 0, self.names if not self.expected.only else self.wanted
        for frame, written in self.frames(skim):
            nothing = np.broadcast_to(np.nan, len(written))
            columns = [
                self._column(frame[n]) if n in self.readings else ArrayColumn(nothing)
                for n in names
            ]
            table = ColumnTable(columns, len(written), tuple(names))
            table.first_row = first_row
            first_row += len(written)
            yield table, written

    def _column(self, cells: pl.Series) -> Column:
        reading = self.readings[cells.name]
        column = PolarsColumn(nameless(cells).rechunk())
        return Respelled(column, reading.spelling, reading.declared) if reading.spelling else column

    def whole(self) -> pl.DataFrame:
        """Everything at once, with each column decided from all of its cells."""
        if self.expected.only:
            self.kinds = dict.fromkeys(self.names, "ignore") | self.kinds
        if self.wanted != self.names:
            self.wanted, self._only_batch, self._settled = self.names, None, False
        batches = list(self._raw())
        self.settle(batches)
        typed = pl.concat([self._typed(*batch) for batch in batches], how="vertical_relaxed")
        written = pl.concat([batch.frame for _, batch in batches], how="vertical_relaxed")
        return pl.DataFrame(
            [
                _finished(nameless(typed[n]), nameless(written[n]), self.readings[n]).alias(n)
                for n in self.names
            ]
        )

    @property
    def habits(self) -> dict[str, str]:
        """What another file's cells may be too few to show."""
        semicolons = self.files[0].separator == ";"
        habits = {
            name: r.styles[0]
            for name, r in self.readings.items()
            if len(r.styles) == 1 and (r.styles != (".",) or not r.plain or semicolons)
        }
        return habits | (
            {_MISSING: json.dumps(self.options.missing)} if self.options.missing else {}
        )

    def account(self) -> list[str]:
        """What was decided, for the user to check."""
        first = self.files[0]
        others = f" and {counted(len(self.files) - 1, 'more file')}" if len(self.files) > 1 else ""
        notes = [*first.notes, *filter(None, map(_style_note, self.readings.values()))]
        lines = [f"Read {first.short_title}{others}: {', '.join(dict.fromkeys(notes))}."]
        reasons = dict.fromkeys(reason for file in self.files for reason in file.left_out)
        if reasons:
            rows = (
                counted(sum(f.left_out.get(r, 0) for f in self.files), f"{r} row") for r in reasons
            )
            lines.append(f"Left out {', '.join(rows)}.")
        spellings = {name: r.spelling for name, r in self.readings.items() if r.spelling}
        if codes := [name for name, spelling in spellings.items() if spelling.keeps_na]:
            lines.append(f"In {listed(codes)}, NA is a code (--missing NA makes it a blank).")
        if merged := {name: s.merged for name, s in spellings.items() if s.merged and s.merging}:
            word, value = next(iter(next(iter(merged.values())).items()))
            lines.append(
                f"In {listed(merged)}, read {shown(word)} as {shown(value)}, and the like "
                f"(--exact-case keeps them apart)."
            )
        return lines


def _finished(cells: pl.Series, written: pl.Series, reading: Reading) -> pl.Series:
    """A whole column, with its words respelled and in the narrowest type that holds it."""
    if cells.dtype == pl.String and reading.holds == WORDS and reading.spelling:
        reading.spelling.number = None  # A frame has no other way to say "not a measurement".
        words = cells.drop_nulls().unique(maintain_order=True).to_list()
        values = [reading.spelling.value_of(word) for word in words]
        texts = pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
        return cells.replace_strict(words, texts, default=None, return_dtype=pl.String)
    if reading.holds == DATE and written.dtype == pl.String:
        return cells.dt.date() if (cells.dt.truncate("1d") == cells).all() else cells
    if reading.holds == NUMBER and written.dtype == pl.String and cells.null_count() < len(cells):
        noise = rf"[^\d{reading.styles[0]}eE-]"
        digits = written.str.replace_all(noise, "").set(cells.is_null(), None)
        exact = digits.cast(pl.Int64, strict=False)
        if exact.null_count() == cells.null_count() and (exact.cast(pl.Float64) == cells).all():
            return exact
    return cells


def _tells_more(later: Reading, earlier: Reading) -> bool:
    return later.proven or bool(later.example and not earlier.example)


def _style_note(reading: Reading) -> str:
    if len(reading.styles) != 1:
        return ""
    if reading.holds == DATE:
        return f"dates {reading.styles[0]}" if reading.ordered else ""
    if reading.styles == (",",):
        return "decimal comma"
    return "commas mark thousands" if "," in reading.example else ""


def _looks(batches: Any, everything: bool) -> Iterator[tuple[RawFile, pl.DataFrame]]:
    """Batches joined until there are enough rows to judge by."""
    gathered: list[pl.DataFrame] = []
    for file, batch in batches:
        gathered.append(batch.frame)
        if not everything and sum(frame.height * frame.width for frame in gathered) > LOOK:
            yield file, pl.concat(gathered, how="vertical_relaxed")
            gathered = []
    if gathered:
        yield file, pl.concat(gathered, how="vertical_relaxed")
