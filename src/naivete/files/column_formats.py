"""Decide how to read a column of strings, and then read every batch that way."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from naivete.data.blanks import BlankMarks
from naivete.data.inference import strays_among_numbers
from naivete.data.kinds import KINDS, Cells
from naivete.data.prose import is_prose
from naivete.data.times import as_local, offset_of, zone_of
from naivete.data.values import NO_NUMBER, as_number
from naivete.errors import shown
from naivete.files import date_styles, number_styles
from naivete.files.options import DAY_FIRST, Options
from naivete.files.spelling import MOST_SPELLINGS, Spelling
from naivete.model.origin import OPAQUE, SEVERAL_ZONES

NUMBER, DATE, WORDS, PROSE, AS_IS = "number", "date", "words", "prose", "as is"
LABEL = "label"  # Not a kind, but read like one.


class BadCell(Exception):
    """A cell cannot be read. The reader turns its row in the batch into a line of the file."""

    def __init__(self, row: int, why: str) -> None:
        self.row, self.why = row, why


@dataclass
class ColumnFormat:
    """How one column's cells are written."""

    holds: str  # NUMBER, DATE, WORDS, PROSE or AS_IS.
    # Decimal marks, or orders of day and month, that fit the cells so far. Several may fit.
    styles: tuple[str, ...] = ()
    proven: bool = False  # Whether some cell fits that style alone.
    is_machine_readable: bool = False  # Whether any library could parse the numbers.
    unit: str = ""
    flags: bool = False  # Whether yes and no are numbers.
    spelling: Spelling | None = None
    declared: bool = False
    doubtful_cell: str = ""  # One that the styles would read differently, if there is one.
    # Whether dates have day and month as numbers, as 01/01/2024 has.
    depends_on_order: bool = False
    may_be_lists: bool = False  # Whether a decimal comma may be one between choices, as in 1,3.
    is_provisional: bool = False  # Whether it has had only words that among numbers are blanks.
    storage: str = ""  # As in `Origin`, from the cells that have been read so far.
    scale_cell: str = ""  # The first that had a currency or percent sign.

    def doubt(self, name: str) -> str:
        """The message for a cell that can be read in two ways, with the options that settle it."""
        if self.may_be_lists:
            why = "it is ambiguous whether that is a number or a list of choices"
            choices = ["--decimal ','", f"--kind {name}=categorical"]
        elif self.holds == DATE:
            why = "day and month cannot be told apart"
            choices = [f"--dates {order}" for order in self.styles]
        else:
            why = "it is ambiguous whether that marks decimals or thousands"
            choices = [f"--decimal {shown(mark)}" for mark in self.styles]
        return (
            f"column {shown(name)} has {shown(self.doubtful_cell)}, and {why}. Give "
            f"{' or '.join(choices)}."
        )


def decide(
    cells: pl.Series,
    kind: str | None,
    known: Collection[Any],
    options: Options,
    typed: bool,
    known_style: str | None = None,
) -> ColumnFormat | None:
    """Choose a column's format from some of its cells, or return None if all are blank.

    `kind` is the declared kind, if there is one. `known` and `known_style` are the categories and
    the style that a model saw in training. `typed` says that the file's format has types of its
    own, as Parquet does.
    """
    declared = Cells.CATEGORIES if kind == LABEL else kind and KINDS[kind].cells
    if declared is Cells.TEXT:
        return ColumnFormat(PROSE)
    if declared is Cells.CATEGORIES:
        counts = _counts(cells) if cells.dtype == pl.String else {}
        spelling = Spelling(counts, known, options, as_numbers=not typed)
        if typed:
            # A format with types has its own nulls, and its strings are as their writer meant them.
            spelling.blanks = {"", *options.missing}
            spelling.merging &= bool(known)
        return ColumnFormat(WORDS, spelling=spelling, declared=True)
    if cells.dtype != pl.String or (typed and kind is None) or declared is Cells.UNREAD:
        return ColumnFormat(AS_IS)
    numeric, dated = declared in (Cells.NUMBERS, Cells.FLAGS), declared is Cells.DATES
    filled = _without_blanks(cells, options).drop_nulls()
    # 'None' and '-' are blanks among numbers, but a column of nothing else holds words.
    if not len(filled) and kind is None and not cells.str.contains(r"(?i)none|-").any():
        return None
    form = None
    if not dated and (len(filled) or numeric):
        form = _as_numbers(filled, numeric, options)
    if form is None and (len(filled) or dated):
        form = _as_dates(filled, dated, options, known_style)
    if form is None:
        counts = _counts(cells)
        spelling = Spelling(counts, (), options, as_numbers=False)
        # Messages are not categories: two that differ in letter case both stay as they are.
        spelling.merging &= not is_prose(counts)
        return ColumnFormat(WORDS, spelling=spelling, is_provisional=not len(filled))
    form.flags, form.declared = declared is Cells.FLAGS, kind is not None
    return form


def _counts(cells: pl.Series) -> dict[str, int]:
    """Count the words in order of first appearance, so that ties always fall the same way."""
    frame = cells.str.strip_chars().drop_nulls().to_frame("word")
    return dict(frame.group_by("word", maintain_order=True).len().head(MOST_SPELLINGS).iter_rows())


def _without_blanks(cells: pl.Series, options: Options) -> pl.Series:
    cells = cells.str.strip_chars()
    blank = cells.str.to_lowercase().is_in(list(NO_NUMBER)) | cells.is_in(list(options.missing))
    if options.not_missing:
        blank &= ~cells.is_in(list(options.not_missing))
    return cells.set(blank.fill_null(False), None)


def _as_numbers(filled: pl.Series, required: bool, options: Options) -> ColumnFormat | None:
    """The format of a column of numbers, or None if it is not one and need not be."""
    # A spreadsheet's errors stand where numbers should, and reading them names their line.
    errors = filled.str.contains(number_styles.ERROR)
    filled = filled if errors.all() else filled.filter(~errors)
    if not required and (
        number_styles.are_codes(filled).any() or 2 * filled.str.contains(r"\d").sum() < len(filled)
    ):
        return None
    may_be_lists = not (required or options.decimal) and number_styles.may_be_lists(filled)
    if may_be_lists and filled.str.contains(",.*,").any():
        return None
    if not filled.cast(pl.Float64, strict=False).has_nulls() and options.decimal != ",":
        # 1.234 alone could have a thousands point; any other cell with a point settles it.
        pointed = filled.filter(filled.str.contains(".", literal=True))
        proven = not pointed.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").all()
        styles: tuple[str, ...] = (".",) if proven or options.decimal else (".", ",")
        return ColumnFormat(
            NUMBER,
            styles,
            proven,
            is_machine_readable=True,
            doubtful_cell=pointed[0] if len(pointed) else "",
        )
    units = filled.str.extract(number_styles.UNIT).unique()
    has_one_unit = len(units) == 1 and units[0]
    # A few values such as 4G and 5G are categories, not measurements.
    is_measured = has_one_unit and (required or filled.n_unique() > min(12, len(filled) / 2))
    unit = units[0] if is_measured else ""
    bare = number_styles.undecorated(filled, unit)
    read = {mark: number_styles.in_style(bare, mark) for mark in options.decimal or ".,"}
    fewest = min(numbers.null_count() for numbers in read.values())
    styles = tuple(mark for mark, numbers in read.items() if numbers.null_count() == fewest)
    numbers = read[styles[0]].drop_nulls()
    each_fits_a_style = len(read) == 2 and not (read["."].is_null() & read[","].is_null()).any()
    if not (
        required
        or each_fits_a_style
        or strays_among_numbers(numbers.n_unique(), len(numbers), fewest)
    ):
        return None
    if may_be_lists:
        cell = filled.filter(filled.str.contains(","))[0]
        return ColumnFormat(NUMBER, (",",), doubtful_cell=cell, may_be_lists=True)
    differing = filled.filter(read[styles[0]] != read[styles[-1]])
    return ColumnFormat(
        NUMBER,
        styles,
        len(styles) == 1,
        unit=unit,
        doubtful_cell=differing[0] if len(differing) else "",
    )


def _as_dates(
    filled: pl.Series, required: bool, options: Options, known_style: str | None
) -> ColumnFormat | None:
    """The format of a column of dates, or None if it is not one and need not be."""
    first = filled.head(20)
    if not required and sum(map(date_styles.is_date, first)) < 0.8 * len(first):
        return None
    distinct = filled.unique(maintain_order=True)
    orders = [options.dates] if options.dates else date_styles.orders_for(distinct, known_style)
    read = {order: date_styles.in_order(distinct, order) for order in orders}
    fewest = min(dates.null_count() for dates in read.values())
    all_dates = not pl.select(pl.coalesce(read.values())).to_series().has_nulls()
    if not (
        required or all_dates or strays_among_numbers(len(distinct), len(distinct) - fewest, fewest)
    ):
        return None
    styles = tuple(order for order, dates in read.items() if dates.null_count() == fewest)
    proven, depends_on_order = len(styles) == 1, date_styles.depend_on_order(distinct)
    if (
        depends_on_order
        and DAY_FIRST in styles
        and known_style is None
        and date_styles.have_points(distinct)
    ):
        styles = (DAY_FIRST,)  # Those who write points put the day first.
    differing = distinct.filter(read[styles[0]] != read[styles[-1]])
    return ColumnFormat(
        DATE,
        styles,
        proven,
        doubtful_cell=differing[0] if len(differing) else "",
        depends_on_order=depends_on_order,
    )


def read(cells: pl.Series, form: ColumnFormat, options: Options) -> pl.Series:
    """Numbers as Float64 and dates as Datetime. Other columns are left for their Spelling."""
    return _read(nameless(cells), cells.name, form, options).alias(cells.name)


def nameless(cells: pl.Series) -> pl.Series:
    """Drop the name, since polars would take one such as * or ^a$ for a pattern."""
    return cells.alias("")


def _read(cells: pl.Series, name: str, form: ColumnFormat, options: Options) -> pl.Series:
    if offset_of(zone_of(cells)) is not None:  # polars could not even print it.
        form.storage = zone_of(cells)
        return as_local(cells)
    if form.holds not in (NUMBER, DATE) or cells.dtype != pl.String:
        return _without_sentinels(cells, options) if form.holds == AS_IS else cells
    if form.holds == NUMBER and not form.declared:
        _refuse_late_codes(cells, name, options)
    if form.holds == NUMBER and form.styles[0] == "." and not (options.missing or form.scale_cell):
        quick = cells.cast(pl.Float64, strict=False)
        if quick.null_count() == cells.null_count():
            return quick.fill_nan(None)
    filled = _without_blanks(cells, options)
    values = _in_style(filled, form, form.styles[0])
    if len(form.styles) > 1:
        values = _settled_late(filled, name, form, values)
    if values.null_count() > filled.null_count():
        row = int((values.is_null() & filled.is_not_null()).arg_true()[0])
        raise BadCell(row, _why_unread(name, filled[row], form))
    _note_storage(filled.drop_nulls(), form)
    if form.holds == NUMBER:
        form.scale_cell = form.scale_cell or number_styles.first_with_scale(filled)
        if len(rows := number_styles.off_scale(form.scale_cell, filled, values)):
            raise BadCell(
                rows[0],
                f"column {shown(name)} has both {shown(form.scale_cell)} and "
                f"{shown(filled[rows[0]])}, which are not on one scale. Write them the same way, "
                "or train with the column as categorical (--kind).",
            )
    return _without_sentinels(values, options)


def _note_storage(filled: pl.Series, form: ColumnFormat) -> None:
    """Record what the SQL export must know: an unusual notation, or the dates' time zone."""
    plain = number_styles.PLAIN if form.holds == NUMBER else date_styles.PLAIN
    if form.storage == OPAQUE or not (form.flags or filled.str.contains(plain).all()):
        form.storage = OPAQUE
    elif form.holds == DATE:
        zones = {form.storage, *date_styles.offsets_in(filled)} - {""}
        form.storage = SEVERAL_ZONES if len(zones) > 1 else "".join(zones)


def _refuse_late_codes(cells: pl.Series, name: str, options: Options) -> None:
    """Refuse a code such as 007 in a column that was inferred to hold numbers.

    Had it come among the first rows, the column would have been read as categories.
    """
    rows = (number_styles.are_codes(cells) & ~cells.is_in(list(options.missing))).arg_true()
    if len(rows):
        raise BadCell(
            rows[0],
            f"column {shown(name)} has {shown(cells[rows[0]])}, which looks like a code, below "
            f"many numbers. Say which they are: --kind {name}=categorical, or "
            f"--kind {name}=histogram.",
        )


def _in_style(filled: pl.Series, form: ColumnFormat, style: str) -> pl.Series:
    if form.holds == DATE:
        return date_styles.in_order(filled, style)
    values = filled.cast(pl.Float64, strict=False)
    if style != "." or values.null_count() > filled.null_count():
        values = number_styles.in_style(number_styles.undecorated(filled, form.unit), style)
    if form.flags:
        meanings = {word: as_number(word, flags=True) for word in filled.drop_nulls().unique()}
        values = values.fill_null(
            filled.replace_strict(meanings, default=None, return_dtype=pl.Float64)
        )
    return values


def _settled_late(filled: pl.Series, name: str, form: ColumnFormat, values: pl.Series) -> pl.Series:
    """Narrow the styles that are still open to those that fit this batch best, and read it.

    No earlier cell depended on the style, so the first cell that does may still choose it.
    """
    if form.holds == NUMBER and not filled.str.contains(",", literal=True).any():
        return values
    if form.holds == DATE and not date_styles.depend_on_order(filled):
        return values
    read = {form.styles[0]: values}
    read |= {style: _in_style(filled, form, style) for style in form.styles[1:]}
    fewest = min(cells.null_count() for cells in read.values())
    form.styles = tuple(style for style, cells in read.items() if cells.null_count() == fewest)
    form.is_machine_readable = False
    differing = (read[form.styles[0]] != read[form.styles[-1]]).arg_true()
    if len(differing):
        form.doubtful_cell = filled[differing[0]]
        raise BadCell(differing[0], form.doubt(name))
    return read[form.styles[0]]


def _without_sentinels(values: pl.Series, options: Options) -> pl.Series:
    """--missing=-999 also covers -999.0, and numbers that the format has typed."""
    marks = list(BlankMarks(options.missing).numbers)
    if not marks or not values.dtype.is_numeric():
        return values
    return values.set(values.cast(pl.Float64).is_in(marks).fill_null(False), None)


def _why_unread(name: str, cell: str, form: ColumnFormat) -> str:
    style, how = form.styles[0], ""
    if form.holds == DATE and date_styles.depend_on_order(pl.Series([cell])):
        how = f" written {style} (see --dates)"
    elif form.holds == NUMBER and re.fullmatch(r"\W*\d*[.,][\d.,]+\W*", cell):
        how = f" with {shown(style)} as its decimal mark (see --decimal)"
    return (
        f"column {shown(name)} has {shown(cell)}, which is not a {form.holds}{how}. Correct the "
        "cell, mark it as blank with --missing, or train with the column as categorical (--kind)."
    )
