"""Decide how to read a column of strings, and then read every batch that way."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from naivete.data.files import date_styles, number_styles
from naivete.data.files.options import DATE_ORDERS, Options
from naivete.data.files.spelling import Spelling
from naivete.data.kinds import NUMERIC_KINDS, strays_among_numbers
from naivete.data.values import NO_NUMBER, as_number
from naivete.errors import shown

NUMBER, DATE, WORDS, PROSE, AS_IS = "number", "date", "words", "prose", "as is"
LABEL = "label"  # Not a kind, but read like one.


class BadCell(Exception):
    def __init__(self, row: int, why: str) -> None:
        self.row, self.why = row, why


@dataclass
class Reading:
    holds: str
    # Decimal marks, or orders of day and month, that fit the cells so far. Two are a doubt.
    styles: tuple[str, ...] = ()
    proven: bool = False  # Whether some cell fits that style alone.
    plain: bool = False  # Whether any library could parse the numbers.
    unit: str = ""
    flags: bool = False  # Whether yes and no are numbers.
    spelling: Spelling | None = None
    declared: bool = False
    example: str = ""  # A cell that shows the doubt.


def decide(
    cells: pl.Series, kind: str | None, known: Collection[Any], options: Options, typed: bool
) -> Reading | None:
    """None if the column has been blank so far."""
    if kind == "text":
        return Reading(PROSE)
    if kind in ("categorical", LABEL):
        counts = _counts(cells, 100_000) if cells.dtype == pl.String else {}
        spelling = Spelling(counts, known, options, as_numbers=not typed)
        if typed:
            spelling.blanks, spelling.merging = (
                {"", *options.missing},
                bool(known) and spelling.merging,
            )
        return Reading(WORDS, spelling=spelling, declared=True)
    if cells.dtype != pl.String or (typed and kind is None) or kind == "ignore":
        return Reading(AS_IS)
    numeric = kind in NUMERIC_KINDS or kind == "bernoulli"
    filled = _without_blanks(cells, options).drop_nulls()
    if not len(filled) and kind is None and not cells.str.contains(r"(?i)none|-").any():
        return None
    reading = None
    if kind != "date" and (len(filled) or numeric):
        reading = _as_numbers(filled, numeric, options)
    if reading is None and (len(filled) or kind == "date"):
        reading = _as_dates(filled, kind == "date", options)
    if reading is None:
        return Reading(
            WORDS, spelling=Spelling(_counts(cells, 100_000), (), options, as_numbers=False)
        )
    reading.flags = kind == "bernoulli"
    return reading


def _counts(cells: pl.Series, most: int) -> dict[str, int]:
    """In order of first appearance, so that ties always fall the same way."""
    frame = cells.str.strip_chars().drop_nulls().to_frame("word")
    return dict(frame.group_by("word", maintain_order=True).len().head(most).iter_rows())


def _without_blanks(cells: pl.Series, options: Options) -> pl.Series:
    cells = cells.str.strip_chars()
    blank = cells.str.to_lowercase().is_in(list(NO_NUMBER)) | cells.is_in(list(options.missing))
    if options.not_missing:
        blank &= ~cells.is_in(list(options.not_missing))
    return cells.set(blank.fill_null(False), None)


def _as_numbers(filled: pl.Series, required: bool, options: Options) -> Reading | None:
    if not required and (
        number_styles.has_leading_zeros(filled)
        or 2 * filled.str.contains(r"\d").sum() < len(filled)
    ):
        return None
    if not filled.cast(pl.Float64, strict=False).has_nulls() and options.decimal != ",":
        # 1.234 alone could have a thousands point; any other cell with a point settles it.
        pointed = filled.filter(filled.str.contains(".", literal=True))
        proven = not pointed.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").all()
        styles: tuple[str, ...] = (".",) if proven or options.decimal else (".", ",")
        return Reading(
            NUMBER, styles, proven, plain=True, example=pointed[0] if len(pointed) else ""
        )
    units = filled.str.extract(number_styles.UNIT).unique()
    unit = (
        units[0]
        if len(units) == 1
        and units[0]
        and (required or filled.n_unique() > min(12, len(filled) / 2))
        else ""
    )
    bare = number_styles.undecorated(filled, unit)
    read = {mark: number_styles.in_style(bare, mark) for mark in options.decimal or ".,"}
    fewest = min(numbers.null_count() for numbers in read.values())
    styles = tuple(mark for mark, numbers in read.items() if numbers.null_count() == fewest)
    numbers = read[styles[0]].drop_nulls()
    both = len(read) == 2 and not (read["."].is_null() & read[","].is_null()).any()
    if not (required or both or strays_among_numbers(numbers.n_unique(), len(numbers), fewest)):
        return None
    differing = filled.filter(read[styles[0]] != read[styles[-1]])
    return Reading(
        NUMBER, styles, len(styles) == 1, unit=unit, example=differing[0] if len(differing) else ""
    )


def _as_dates(filled: pl.Series, required: bool, options: Options) -> Reading | None:
    if not required and sum(map(date_styles.may_be_date, filled.head(20))) < 0.8 * min(
        20, len(filled)
    ):
        return None
    distinct = filled.unique(maintain_order=True)
    read = {
        order: date_styles.in_order(distinct, order)
        for order in ([options.dates] if options.dates else DATE_ORDERS)
    }
    fewest = min(dates.null_count() for dates in read.values())
    both = (
        len(read) == 2
        and not (read[DATE_ORDERS[0]].is_null() & read[DATE_ORDERS[1]].is_null()).any()
    )
    if not (
        required or both or strays_among_numbers(len(distinct), len(distinct) - fewest, fewest)
    ):
        return None
    styles = tuple(order for order, dates in read.items() if dates.null_count() == fewest)
    differing = distinct.filter(read[styles[0]] != read[styles[-1]])
    return Reading(DATE, styles, len(styles) == 1, example=differing[0] if len(differing) else "")


def read(cells: pl.Series, reading: Reading, options: Options) -> pl.Series:
    """Numbers as Float64 and dates as Datetime. Other columns are left for their Spelling."""
    if reading.holds not in (NUMBER, DATE) or cells.dtype != pl.String:
        return cells
    style = reading.styles[0]
    if reading.holds == NUMBER and style == "." and not options.missing:
        quick = cells.cast(pl.Float64, strict=False)
        if quick.null_count() == cells.null_count():
            return quick.fill_nan(None)
    filled = _without_blanks(cells, options)
    if reading.holds == DATE:
        values = date_styles.in_order(filled, style)
    else:
        values = (
            filled.cast(pl.Float64, strict=False)
            if style == "."
            else filled.clear(len(filled)).cast(pl.Float64)
        )
        if values.null_count() > filled.null_count():
            values = number_styles.in_style(number_styles.undecorated(filled, reading.unit), style)
        if reading.flags:
            meanings = {word: as_number(word, flags=True) for word in filled.drop_nulls().unique()}
            values = values.fill_null(
                filled.replace_strict(meanings, default=None, return_dtype=pl.Float64)
            )
    if values.null_count() > filled.null_count():
        row = int((values.is_null() & filled.is_not_null()).arg_true()[0])
        mark = (
            f" with {shown(style)} as its decimal mark"
            if reading.holds == NUMBER and any(map(str.isdigit, filled[row]))
            else ""
        )
        raise BadCell(
            row,
            f"column {shown(cells.name)} has {shown(filled[row])}, which is not a "
            f"{reading.holds}{mark}. "
            "Correct the cell, mark it as blank with --missing, or train with the column as "
            "categorical (--kind).",
        )
    return values
