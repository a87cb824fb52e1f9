"""Numbers as people write them: 1.234,5 or $1,234.50 or (12) or 12%."""

import unicodedata

import polars as pl

_MONEY = r"\p{Sc}|R\$|US\$|kr\.?|zł|CHF|EUR|USD|GBP"
_SCALE = r"(\p{Sc}|%)"
ERROR = r"^(?:#{2,}|#(?:DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|SPILL!|CALC!|WERT!|VALEUR!)|Err:\d+)$"
SIGNS = "$€£¥₹% \xa0'’"  # Those that SQL strips from a number too.
PLAIN = rf"^[-+]?[{SIGNS}]*[\d.,{SIGNS}]+([eE][-+]?\d+)?$"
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
# Only these count as units, since a letter after a number is often a code: seat 12A, flat 4B.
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


def are_codes(cells: pl.Series) -> pl.Series:
    """Whole numbers such as 00501 are codes; so are telephone numbers, and those over 64 bits."""
    is_code = cells.str.contains(r"^\s*(?:0\d+|\+\d{7,}|\d{19,})\s*$").fill_null(False)
    if not is_code.any():
        return is_code
    is_long = cells.str.contains(r"^[1-9]").fill_null(False)
    return is_code & ~(is_long & cells.cast(pl.Int64, strict=False).is_not_null())


def may_be_lists(cells: pl.Series) -> bool:
    """Whether all are one small whole number or several different ones, as a form's choices are."""
    if not cells.str.contains(r"^[12]?\d(?:, ?(?:[1-9]|[12]\d))*$").all():
        return False
    choices = cells.str.extract_all(r"\d+").cast(pl.List(pl.Int64))
    are_distinct = (choices.list.n_unique() == choices.list.len()).all()
    # In real lists, all but the last few choices come first in some row. A number far above every
    # first one is more likely the decimals of a fraction.
    highest_first = choices.list.first().to_numpy().max(initial=0)
    are_in_range = (choices.list.max() <= 2 * highest_first + 1).all()
    return bool(cells.str.contains(",").any() and are_distinct and are_in_range)


def first_with_scale(cells: pl.Series) -> str:
    return cells.filter(cells.str.contains(_SCALE)).first() or ""  # type: ignore[return-value]


def off_scale(example: str, cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """The rows that are not on one scale with that cell: €5 beside $5, or 0.25 beside 50%."""
    if not example:
        return pl.Series([], dtype=pl.UInt32)
    sign, signs = pl.Series([example]).str.extract(_SCALE)[0], cells.str.extract(_SCALE)
    is_off = signs != sign
    if sign == "%":
        is_off |= signs.is_null() & numbers.abs().is_between(0, 1, closed="none")
    return is_off.fill_null(False).arg_true()
