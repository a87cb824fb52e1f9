"""Dates as people write them."""

import re

import polars as pl

from naivete.files.options import DAY_FIRST, MONTH_FIRST, YEAR_FIRST

_TIME = (
    r"(?:(?:T|:|,? +| at )(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?<half>[ap]\.?m\.?)? ?(?:z|utc|[a-z]{2,3}t)? ?(?:[-+]\d\d(?::?\d\d)?)?)?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR, _DAY = r"(?<year>\d{4}|\d\d)", r"(?<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_UNAMBIGUOUS = [
    r"(?<year>\d{4})[-/.](?<month>\d{1,2})[-/.](?<day>\d{1,2})",
    rf"{_DAY}[- /]?{_MONTH_NAME},?[- /]?{_YEAR}",
    rf"{_MONTH_NAME}[- ]+{_DAY},?[- ]{_YEAR}",
    rf"(?<year>\d{{4}})[- /]{_MONTH_NAME}[- /]{_DAY}",
]
_DIGITS = r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)"  # Only in a column known to hold dates.
_BY_ORDER = {
    DAY_FIRST: rf"(?<day>\d{{1,2}})(?:[-/]|\. ?)(?<month>\d{{1,2}})(?:[-/]|\. ?){_YEAR}",
    MONTH_FIRST: rf"(?<month>\d{{1,2}})(?:[-/]|\. ?)(?<day>\d{{1,2}})(?:[-/]|\. ?){_YEAR}",
    YEAR_FIRST: r"(?<year>\d\d)[-/.](?<month>\d{1,2})[-/.](?<day>\d{1,2})",
}
# The forms that SQL reads too: ISO 8601, and day and month as numbers.
PLAIN = (
    r"^(\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]* ?(Z|UTC|[-+][\d:]+)?)?"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}( \d\d?:\d\d(:\d\d)?)?)$"
)
_YEAR_LAST = r"^(.*) (\d\d:\d\d:\d\d)(?: [A-Z]{3,4}| [-+]\d{4})? (\d{4})$"  # As `date` prints.
_VERSION = re.compile(r"(\d\.\d+|\d+\.\d)\.\d\d?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ANY = re.compile(
    re.sub(
        r"\?<\w+>", "?:", f"{_WEEKDAY}(?:{'|'.join([*_UNAMBIGUOUS, *_BY_ORDER.values()])}){_TIME}"
    ),
    re.I,
)


def is_date(cell: str) -> bool:
    """Whether a cell has the form of a date. One such as 1.2.10 is taken for a version."""
    if len(cell) > 60 or _VERSION.fullmatch(cell):
        return False
    return bool(_ANY.match(re.sub(_YEAR_LAST, r"\1 \3 \2", cell)))


def orders_for(cells: pl.Series, known_style: str | None) -> list[str]:
    """The orders of day, month and year that are worth trying on these cells.

    13-02-24 could be in 2013. That is considered only if training wrote dates so, or if the first
    part takes fewer values than the last, as years would.
    """
    parts = cells.str.extract_groups(r"^(\d\d)[-/]\d\d[-/](\d\d)\b").struct.unnest()
    steady = parts[:, 0].n_unique() < parts[:, 1].n_unique()
    return [DAY_FIRST, MONTH_FIRST, *([YEAR_FIRST] if steady or known_style == YEAR_FIRST else [])]


def depend_on_order(cells: pl.Series) -> bool:
    """Whether any cell has both its day and its month as numbers, ahead of the year."""
    return bool(cells.str.contains(r"^\D*\d{1,2}[-/.] ?\d{1,2}[-/.]").any())


def have_points(cells: pl.Series) -> bool:
    """Whether every cell has a point after its first number, as 31.12.2024 does."""
    return bool(cells.str.contains(r"^\D*\d{1,2}\.").all())


def offsets_in(cells: pl.Series) -> set[str]:
    written = cells.str.extract(r":\d\d[\d.]* ?(Z|UTC|[-+][\d:]+)$").drop_nulls().unique()
    return {"UTC" if own == "Z" else own for own in written}


def in_order(cells: pl.Series, order: str) -> pl.Series:
    """Local datetimes; null where a cell is no date in that order of day and month."""
    dates = pl.Series(cells.name, [None] * len(cells), pl.Datetime("us"))
    cells = cells.str.replace(_YEAR_LAST, "$1 $3 $2")
    for pattern in (_UNAMBIGUOUS[0], _BY_ORDER[order], *_UNAMBIGUOUS[1:], _DIGITS):
        if dates.null_count() > cells.null_count():
            parts = cells.str.extract_groups(f"(?i){_WEEKDAY}{pattern}{_TIME}").struct.unnest()
            # Older polars can panic where a column is in several chunks, and others are not.
            dates = dates.fill_null(parts.rechunk().select(_assembled()).to_series())
    return dates


def _assembled() -> pl.Expr:
    names = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
    year, half = pl.col("year").cast(pl.Int32, strict=False), pl.col("half").str.to_lowercase()
    hour = pl.col("hour").cast(pl.Int32, strict=False).fill_null(0)
    of_half_day = hour % 12 + 12 * half.str.starts_with("p")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(of_half_day)
    century = pl.when(year < 69).then(2000).otherwise(1900)  # As POSIX's %y.
    return pl.format(
        "{}-{}-{} {}:{}:{}",
        pl.when(pl.col("year").str.len_bytes() > 2).then("year").otherwise(century + year),
        pl.col("month").str.to_lowercase().replace(names),
        "day",
        hour,
        pl.col("minute").fill_null("00"),
        pl.col("second").fill_null("00").str.replace(",", "."),
    ).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
