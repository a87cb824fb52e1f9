"""Dates as people write them."""

import re

import polars as pl

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_TIME = (
    r"(?:(?:T|,? +| at )(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]\.?m\.?)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR, _DAY = r"(?<year>\d{4}|\d\d)", r"(?<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_NAME = r"(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLEAR = [
    r"(?<year>\d{4})[-/.](?<month>\d{1,2})[-/.](?<day>\d{1,2})",
    rf"{_DAY}[- /]{_NAME},?[- /]{_YEAR}",
    rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
    r"(?<day>\d{1,2})\. ?(?<month>\d{1,2})\. ?(?<year>\d{4})",  # Points go with the day first.
]
_BY_ORDER = {
    DAY_FIRST: rf"(?<day>\d{{1,2}})[-/](?<month>\d{{1,2}})[-/]{_YEAR}",
    MONTH_FIRST: rf"(?<month>\d{{1,2}})[-/.](?<day>\d{{1,2}})[-/.]{_YEAR}",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOOKS = re.compile(
    rf"\d[-/.] ?\d+[-/.] ?\d|\d.{{0,3}}({'|'.join(_MONTHS)}).*\d|({'|'.join(_MONTHS)})\w*\.?[- ]\d",
    re.I,
)


def may_be_date(cell: str) -> bool:
    return len(cell) < 60 and bool(_LOOKS.search(cell))


def in_order(cells: pl.Series, order: str) -> pl.Series:
    """Local datetimes; null where a cell is no date in that order of day and month."""
    dates = pl.Series(cells.name, [None] * len(cells), pl.Datetime("us"))
    for pattern in (*_CLEAR, _BY_ORDER[order]):
        if dates.null_count() > cells.null_count():
            parts = cells.str.extract_groups(f"(?i){_WEEKDAY}{pattern}{_TIME}").struct.unnest()
            dates = dates.fill_null(parts.select(_assembled()).to_series())
    return dates


def _assembled() -> pl.Expr:
    names = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
    year, half = pl.col("year").cast(pl.Int32, strict=False), pl.col("half").str.to_lowercase()
    hour = pl.col("hour").cast(pl.Int32, strict=False).fill_null(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.str.starts_with("p"))
    return pl.format(
        "{}-{}-{} {}:{}:{}",
        pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year),
        pl.col("month").str.to_lowercase().replace(names),
        "day",
        hour,
        pl.col("minute").fill_null("00"),
        pl.col("second").fill_null("00"),
    ).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
