"""The one reader behind read_table, fit(path) and every command."""

import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from naivete.data.columns import ArrayColumn, Column, PolarsColumn
from naivete.data.inference import DECIDING_ROWS
from naivete.data.kinds import check_declared
from naivete.data.names import position_of, positions_of
from naivete.data.table import ColumnTable, Table
from naivete.errors import InputError, counted, listed, shown
from naivete.files import column_formats
from naivete.files.column_formats import DATE, NUMBER, WORDS, BadCell, ColumnFormat, nameless
from naivete.files.decoding import BLOCK
from naivete.files.joining import common_names, open_files, own_names, with_all_columns
from naivete.files.options import Expected, Options
from naivete.files.question import Question, QuestionFile
from naivete.files.raw import RawBatch, RawFile
from naivete.files.spelling import Respelled

DECIDING_CELLS = 500_000  # Cells that decide how a stream's columns are read.
_CACHED_BATCHES = 2  # A file of so few is read once, however many passes it gets.


def read_table(
    path: Any, *, columns: Mapping[Any, str] | None = None, **options: Any
) -> pl.DataFrame:
    """Read a file, a glob or a list of files as a typed polars DataFrame.

    Parameters
    ----------
    path : str, Path or a list of them
        A file, a folder or an archive, in a format that docs/files.md lists. "-" is standard input.
    columns : dict, optional
        Kinds for some columns, such as {"zip": "categorical"}, in place of the reader's guess.
    **options
        format, encoding, separator, skip, header, sheet, decimal, dates, missing, not_missing,
        exact_case and label. Each overrides one decision; see docs/files.md.
    """
    check_declared(columns)
    for option in options:
        position_of(option, [field.name for field in fields(Options)], "option")
    reader = Reader(path, Options(**options), Expected(kinds=dict(columns or {})))
    for name in columns or ():
        position_of(name, reader.names)
    return reader.whole()


class Reader:
    """Reads one or more files as a single typed table, in batches or whole.

    Opening reads only the headers. `settle` then chooses each column's format from the first rows,
    and every batch is read in those formats.
    """

    def __init__(self, sources: Any, options: Options, expected: Expected) -> None:
        _check_not_forked()
        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        marks = {*expected.blank_marks, *options.missing} - {*options.not_missing}
        self.options, self.expected = replace(options, missing=sorted(marks)), expected
        if isinstance(sources, Question):
            self.files: list[RawFile] = [QuestionFile(sources, options, expected)]
        else:
            self.files = open_files(sources, options, expected, cleanup)
        self.names = common_names(self.files)
        self.typed = all(file.typed for file in self.files)
        self.renames = [own_names(file, self.names, self.files[0]) for file in self.files]
        self.kinds = self.files[0].kinds | self._by_name(expected.kinds)
        self.wanted = [
            name
            for name in self.names
            if self.kinds.get(name, "ignore" if expected.only else "") != "ignore"
        ]
        self.formats: dict[str, ColumnFormat] = {}
        self.on_progress: Callable[[float], None] = lambda done: None
        self._cached_batches: list[tuple[RawFile, RawBatch]] | None = None
        self._settled, self.kept = False, list[str]()

    def _by_name(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        found = positions_of(map(str, given), self.names)
        return {self.names[at]: given[name] for name, at in zip(given, found) if at is not None}

    def want(self, name: str, kind: str | None) -> None:
        """Read one more column, or read it as another kind. None leaves its kind as it is."""
        if kind is not None:
            self.kinds[name] = kind
            self.formats.pop(name, None)
        if name not in self.wanted:
            self.wanted, self._cached_batches = [*self.wanted, name], None
        self._settled = False

    def keep(self, names: Sequence[str]) -> None:
        """Have `frames` give these columns exactly as they were written."""
        self.kept = list(names)
        for name in names:
            self.want(name, None if name in self.wanted else "ignore")

    def _raw(self, floats: Sequence[str] = ()) -> Iterator[tuple[RawFile, RawBatch]]:
        if self._cached_batches is not None:
            yield from self._cached_batches
            return
        first_batches, wanted = list[tuple[RawFile, RawBatch]](), self.wanted or self.names[:1]
        n_batches = 0
        for number, (file, renames) in enumerate(zip(self.files, self.renames)):
            own = [renames[name] for name in wanted if name in renames] or file.names[:1]
            for batch in file.batches(own, {renames[name] for name in floats if name in renames}):
                batch.frame = with_all_columns(batch.frame, file, wanted, renames)
                self.on_progress((number + batch.done) / len(self.files))
                if batch.frame.height:
                    n_batches += 1
                    is_small = n_batches <= _CACHED_BATCHES
                    first_batches = [*first_batches, (file, batch)] if is_small else []
                    yield file, batch
        if not n_batches:
            self.files[0].refuse("it has a header but no rows. Check that the export finished.")
        if first_batches and not floats:
            self._cached_batches = first_batches

    def settle(self, whole: Sequence[tuple[RawFile, RawBatch]] | None = None) -> None:
        """Decide from the first rows, and read on only while some column is blank or in doubt."""
        if self._settled:
            return
        known, styles = self._by_name(self.expected.values), self._by_name(self.expected.styles)
        undecided = [name for name in self.wanted if name not in self.formats]
        for file, frame in _enough_to_judge(whole or self._raw(), everything=whole is not None):
            for name in undecided:
                form = self._decide(file, frame[name], known.get(name, ()), styles.get(name))
                if form is not None and _tells_more(form, self.formats.get(name)):
                    self.formats[name] = form
            proofs = {(form.holds, form.styles[0]) for form in self.formats.values() if form.proven}
            for name in undecided:
                if name in self.formats and len(self.formats[name].styles) > 1:
                    self._narrow_styles(self.formats[name], proofs, styles.get(name))
            for name in undecided:
                if name in self.formats and self.formats[name].may_be_lists:
                    self._settle_lists(name, proofs)
            undecided = [
                name
                for name in undecided
                if name not in self.formats or self._needs_more_rows(self.formats[name])
            ]
            if not undecided:
                break
        for name in undecided:
            if name not in self.formats:
                self.formats[name] = ColumnFormat(NUMBER, (".",), is_machine_readable=True)
            elif self.formats[name].doubtful_cell:
                self._refuse_doubt(name)
        self._settled = True

    def _decide(
        self, file: RawFile, cells: pl.Series, known: Any, known_style: str | None
    ) -> ColumnFormat | None:
        first, options = self.files[0], self.options
        kind = self.kinds.get(cells.name, "gaussian" if cells.name in first.numeric else None)
        if cells.name in first.numeric:
            options = replace(options, decimal=".")
        if values := first.categories.get(cells.name):
            real = [value for value in values if value not in options.missing]
            options = replace(options, not_missing=[*options.not_missing, *real])
        form = column_formats.decide(nameless(cells), kind, known, options, self.typed, known_style)
        if form and form.is_machine_readable and cells.name in file.fractional:
            form.styles = (".",)
        return form

    def _narrow_styles(
        self, form: ColumnFormat, proofs: set[tuple[str, str]], known_style: str | None
    ) -> None:
        """Of several styles that fit, keep the one that other columns prove, or training had."""
        proven = [style for style in form.styles if (form.holds, style) in proofs]
        separator = self.files[0].separator
        # Between commas, a bare number can only have a decimal point.
        must_be_point = form.holds == NUMBER and separator == ","
        # 1.234 has a thousands point only where a decimal comma is likely: between semicolons.
        is_likely_point = separator != ";" or self.expected.only
        if len(proven) == 1:
            form.styles = tuple(proven)
        elif known_style in form.styles and not (must_be_point and form.is_machine_readable):
            form.styles = (known_style,)
        elif must_be_point or (form.is_machine_readable and form.doubtful_cell and is_likely_point):
            form.styles = (".",)

    def _settle_lists(self, name: str, proofs: set[tuple[str, str]]) -> None:
        """Take a cell such as 1,3 for a number if the file shows decimal commas, or refuse it.

        The signs are semicolons between cells, and another column that proves a decimal comma.
        """
        if (NUMBER, ",") not in proofs and self.files[0].separator != ";":
            self._refuse_doubt(name)
        self.formats[name].may_be_lists, self.formats[name].proven = False, True

    def _needs_more_rows(self, form: ColumnFormat) -> bool:
        """Whether later rows could still settle something that matters about a column."""
        may_have_comma = form.holds == NUMBER and self.files[0].separator == ";"
        matters = bool(form.doubtful_cell) or form.depends_on_order or may_have_comma
        return form.is_provisional or (len(form.styles) > 1 and matters)

    def _refuse_doubt(self, name: str) -> None:
        form = self.formats[name]
        for file, batch in self._raw():
            cells = nameless(batch.frame[name]).cast(pl.String).str.strip_chars()
            if len(rows := (cells == form.doubtful_cell).arg_true()):
                file.refuse(form.doubt(name), int(batch.places[rows[0]]))

    def _skimmed(self, floats: Sequence[str], n_rows: int) -> Iterator[tuple[RawFile, RawBatch]]:
        if len(self.files) == 1 and not self.files[0].constants:
            for batch in self.files[0].skim(self.wanted, floats, n_rows):
                yield self.files[0], batch

    def frames(self, skim: int = 0) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch with numbers and dates read, and as it was written."""
        self.settle()
        plain = (
            name
            for name, form in self.formats.items()
            if form.is_machine_readable and form.styles[0] == "."
        )
        floats = [] if self.options.missing else [name for name in plain if name not in self.kept]
        typed, written, n_rows, size = list[pl.DataFrame](), list[pl.DataFrame](), 0, 0.0
        for file, batch in self._skimmed(floats, skim) if skim else self._raw(floats):
            typed.append(self._typed(file, batch))
            written.append(batch.frame)
            self._check_finite(file, batch, typed[-1])
            n_rows, size = n_rows + len(batch.frame), size + batch.frame.estimated_size()
            # Many small files make one batch, so that the first has enough rows to judge by.
            if len(self.files) == 1 or n_rows >= DECIDING_ROWS or size > BLOCK:
                yield _joined(typed), _joined(written)
                typed, written, n_rows, size = [], [], 0, 0.0
        if typed:
            yield _joined(typed), _joined(written)

    def _check_finite(self, file: RawFile, batch: RawBatch, frame: pl.DataFrame) -> None:
        """Refuse infinite values. A model would do so too, but could not name their lines."""
        for cells in frame.get_columns():
            is_float = self.formats[cells.name].holds == NUMBER and cells.dtype.is_float()
            if is_float and (rows := np.flatnonzero(np.isinf(cells.to_numpy()))).size:
                file.refuse(
                    f"column {shown(cells.name)} has an infinite value. Give it a finite "
                    "number, or mark it as blank with --missing.",
                    int(batch.places[rows[0]]),
                )

    def _typed(self, file: RawFile, batch: RawBatch) -> pl.DataFrame:
        try:
            return pl.DataFrame(
                [
                    column_formats.read(batch.frame[n], self.formats[n], self.options)
                    for n in self.wanted
                ]
            )
        except BadCell as cell:
            file.refuse(cell.why, int(batch.places[cell.row]))

    def tables(self, skim: int = 0) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Each batch as a Table, beside its cells as they were written.

        With `skim`, only about that many rows are read, as `RawFile.skim` gives them.
        """
        first_row, names = 0, self.names if not self.expected.only else self.wanted
        for frame, written in self.frames(skim):
            nothing = np.broadcast_to(np.nan, len(written))
            columns = [
                self._column(frame[n]) if n in self.formats else ArrayColumn(nothing) for n in names
            ]
            table = ColumnTable(columns, len(written), tuple(names))
            table.first_row, table.marks_applied = first_row, True
            first_row += len(written)
            yield table, written

    def places_of(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """Each row's file, and its line or the like there. It reads the files again."""
        found, first = dict[int, dict[str, Any]](), 0
        for file, batch in self._raw() if rows else ():
            for row in (own for own in rows if 0 <= own - first < len(batch.frame)):
                found[row] = {"file": file.title, "place": file.place_of(batch, row - first)}
            first += len(batch.frame)
        return [found[row] for row in rows]

    def _column(self, cells: pl.Series) -> Column:
        form = self.formats[cells.name]
        column = PolarsColumn(nameless(cells).rechunk())
        return Respelled(column, form.spelling, form.declared) if form.spelling else column

    def whole(self) -> pl.DataFrame:
        """Everything at once, with each column decided from all of its cells."""
        if self.expected.only:
            self.kinds = dict.fromkeys(self.names, "ignore") | self.kinds
        if self.wanted != self.names:
            self.wanted, self._cached_batches, self._settled = self.names, None, False
        batches = list(self._raw())
        self.settle(batches)
        typed = pl.concat(
            [self._typed(file, batch) for file, batch in batches], how="vertical_relaxed"
        )
        written = pl.concat([batch.frame for _, batch in batches], how="vertical_relaxed")
        return pl.DataFrame(
            [
                _finished(nameless(typed[n]), nameless(written[n]), self.formats[n]).alias(n)
                for n in self.names
            ]
        )

    @property
    def styles(self) -> dict[str, str]:
        """By column: the decimal mark or date order, which a short file may not show."""
        has_semicolons = self.files[0].separator == ";"
        return {
            name: form.styles[0]
            for name, form in self.formats.items()
            if len(form.styles) == 1
            and (form.styles != (".",) or not form.is_machine_readable or has_semicolons)
        }

    def account(self) -> list[str]:
        """What was decided, for the user to check."""
        first = self.files[0]
        others = f" and {counted(len(self.files) - 1, 'more file')}" if len(self.files) > 1 else ""
        notes = [*first.notes, *filter(None, map(_style_note, self.formats.values()))]
        lines = [f"Read {first.short_title}{others}: {', '.join(dict.fromkeys(notes))}."]
        reasons = dict.fromkeys(reason for file in self.files for reason in file.left_out)
        if reasons:
            rows = (
                counted(sum(file.left_out.get(reason, 0) for file in self.files), f"{reason} row")
                for reason in reasons
            )
            lines.append(f"Left out {', '.join(rows)}.")
        spellings = {name: form.spelling for name, form in self.formats.items() if form.spelling}
        if codes := [name for name, spelling in spellings.items() if spelling.keeps_na]:
            lines.append(f"In {listed(codes)}, NA is a code (--missing NA makes it a blank).")
        merged = {
            name: spelling.merged
            for name, spelling in spellings.items()
            if spelling.merged and spelling.merging
        }
        if merged:
            in_first_column = next(iter(merged.values()))
            word, value = next(iter(in_first_column.items()))
            lines.append(
                f"In {listed(merged)}, read {shown(word)} as {shown(value)}, and the like "
                "(--exact-case keeps them apart)."
            )
        return lines


def _joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="vertical_relaxed")


def _finished(cells: pl.Series, written: pl.Series, form: ColumnFormat) -> pl.Series:
    """A whole column, with its words respelled and in the narrowest type that holds it."""
    if cells.dtype == pl.String and form.holds == WORDS and form.spelling:
        form.spelling.number = None  # A frame has no other way to say "not a measurement".
        words = cells.drop_nulls().unique(maintain_order=True).to_list()
        values = [form.spelling.value_of(word) for word in words]
        texts = pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
        return cells.replace_strict(words, texts, default=None, return_dtype=pl.String)
    if form.holds == DATE and written.dtype == pl.String:
        return cells.dt.date() if (cells.dt.truncate("1d") == cells).all() else cells
    if form.holds == NUMBER and written.dtype == pl.String and cells.null_count() < len(cells):
        noise = rf"[^\d{form.styles[0]}eE-]"
        digits = written.str.replace_all(noise, "").set(cells.is_null(), None)
        exact = digits.cast(pl.Int64, strict=False)
        if exact.null_count() == cells.null_count() and (exact.cast(pl.Float64) == cells).all():
            return exact
    return cells


def _tells_more(later: ColumnFormat, earlier: ColumnFormat | None) -> bool:
    """Whether to replace a format. Later rows may settle a style, but not what a column holds."""
    if earlier is None or earlier.is_provisional:
        return True
    shows_more = later.proven or bool(later.doubtful_cell and not earlier.doubtful_cell)
    return later.holds == earlier.holds and shows_more


@cache
def _first_reading_process() -> int:
    return os.getpid()


def _check_not_forked() -> None:
    """A fork copies polars' thread pool without its threads, and polars then waits for ever."""
    if _first_reading_process() != os.getpid():
        raise InputError(
            "This process was forked after a file had been read, and polars cannot read files in "
            "it. Start it with multiprocessing.get_context('spawn'), or give it rows and no path."
        )


def _style_note(form: ColumnFormat) -> str:
    if len(form.styles) != 1:
        return ""
    if form.holds == DATE:
        return f"dates {form.styles[0]}" if form.depends_on_order else ""
    if form.styles == (",",):
        return "decimal comma"
    return "commas mark thousands" if "," in form.doubtful_cell else ""


def _enough_to_judge(batches: Any, everything: bool) -> Iterator[tuple[RawFile, pl.DataFrame]]:
    """Batches joined until there are enough rows to judge by."""
    gathered: list[pl.DataFrame] = []
    for file, batch in batches:
        gathered.append(batch.frame)
        if everything:
            continue
        if sum(frame.height * frame.width for frame in gathered) > DECIDING_CELLS:
            yield file, pl.concat(gathered, how="vertical_relaxed")
            gathered = []
    if gathered:
        yield file, pl.concat(gathered, how="vertical_relaxed")
