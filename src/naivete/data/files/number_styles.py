"""Numbers as people write them: 1.234,5 or $1,234.50 or (12) or 12%."""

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
UNIT = r"[\d.] ?([\p{L}°][\p{L}°/]{0,7}[23]?)$"


def undecorated(cells: pl.Series, unit: str = "") -> pl.Series:
    """Without currency, percent sign or unit, and with an ordinary minus in front."""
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


def has_leading_zeros(cells: pl.Series) -> bool:
    """Whole numbers such as 00501 are codes; so are those too long for 64 bits."""
    return bool(cells.str.contains(r"^(?:0\d+|\d{20,})$").any())
