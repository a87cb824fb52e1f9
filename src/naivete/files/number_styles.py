"""Numbers as people write them: 1.234,5 or $1,234.50 or (12) or 12%."""

import unicodedata

import polars as pl

_MONEY = r"\p{Sc}|R\$|US\$|kr\.?|zł|CHF|EUR|USD|GBP"
_GROUPS = r"[ '’]"
_LEAD, _POWER = r"[1-9]\d{0,2}", r"(?:[eE][-+]?\d+)?"
_WHOLE = {  # Indian numbers have pairs of digits before the last three.
    ".": rf"(?:{_LEAD}(?:(?:,\d{{2}})*(?:,\d{{3}})+|(?:{_GROUPS}\d{{3}})+)|\d+)",
    ",": rf"(?:{_LEAD}(?:(?:\.\d{{3}})+|(?:{_GROUPS}\d{{3}})+)|\d+)",
}
_STYLES = {
    ".": rf"^[-+]?(?:{_WHOLE['.']}(?:\.\d*)?|\.\d+){_POWER}$",
    ",": rf"^[-+]?(?:{_WHOLE[',']}(?:,\d+)?|,\d+){_POWER}$",
}
# A list, because a letter after a number is as often a code: seat 12A, flat 4B.
UNITS = "[mk]?g|lbs?|oz|[mck]m|m[²³]?|mi|ft|in|ml|°[CF]?|ms|sec|min|hrs?|days?|years?|km/h|mph|kWh?"
UNIT = rf"[\d.] ?({UNITS})$"


def undecorated(cells: pl.Series, unit: str = "") -> pl.Series:
    """Without currency, percent sign or unit, and with an ordinary minus in front."""
    unit = unicodedata.normalize("NFKC", unit)
    cells = cells.str.normalize("NFKC").str.replace("[−–]", "-")
    cells = cells.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^(.*\d)-$", "-$1")
    cells = cells.str.replace(rf"^([-+]?)\s*(?:{_MONEY})\s*", "$1")
    return cells.str.replace(rf"\s*(?:%|{_MONEY}{'|' * bool(unit)}{pl.escape_regex(unit)})$", "")


def in_style(cells: pl.Series, decimal: str) -> pl.Series:
    """Undecorated cells as Float64; null for those that do not follow that decimal mark."""
    groups = "," if decimal == "." else r"\."
    bare = cells.str.replace_all(f"{groups}|{_GROUPS}", "").str.replace(",", ".", literal=True)
    valid = cells.str.contains(rf"{_STYLES[decimal]}|^[-+]?(?i:inf|infinity)$")
    return bare.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)


def has_codes(cells: pl.Series) -> bool:
    """Whole numbers such as 00501 are codes; so are telephone numbers, and those over 64 bits."""
    long = cells.filter(cells.str.contains(r"^\d{19,}$")).cast(pl.Int64, strict=False)
    return long.has_nulls() or bool(cells.str.contains(r"^(?:0\d+|\+\d{7,})$").any())


def clashing(cells: pl.Series, numbers: pl.Series) -> tuple[int, int] | None:
    """Two rows that are not on one scale: $5 and €5, or 50% and 0.25."""
    signs = cells.str.extract(r"(\p{Sc}|%)")
    if signs.null_count() == len(signs):
        return None
    first = int(signs.is_not_null().arg_true()[0])
    odd = signs != signs[first]
    if signs[first] == "%":
        odd |= signs.is_null() & numbers.abs().is_between(0, 1, closed="none")
    rows = odd.fill_null(False).arg_true()
    return (first, int(rows[0])) if len(rows) else None
