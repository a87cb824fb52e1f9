"""What one cell means: blank, a number, or the same thing as another spelling."""

import math
import unicodedata
from collections.abc import Hashable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

# Marks of a missing cell. Among words, some of them may be real values; among numbers, none is.
NO_NUMBER = frozenset(
    {"", "?", "na", "n/a", "nan", "null", "none", "-", "--", ".", "#n/a", "<na>", "\\n", "n.a."}
)
FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
# Full-width forms of ASCII, and the no-break space, as the characters that they look like.
LOOK_ALIKES = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0xA0: 0x20}


def plain(value: Any) -> Any:
    """A cell as plain Python, with None for every library's way of saying blank."""
    kind = type(value)
    if kind is str or kind is int or value is None:
        return value
    if isinstance(value, np.generic):
        if kind is np.datetime64 or kind is np.timedelta64:  # Finer units would give an int.
            return value.astype(f"{kind.__name__}[us]").item()
        return plain(value.item()) if not isinstance(value, np.longdouble) else plain(float(value))
    if kind.__name__ in ("NAType", "NaTType") or (value != value) is True:  # Arrays give arrays.
        return None
    return value.to_pydatetime() if kind.__name__ == "Timestamp" else value


def filled(value: Any) -> Any:
    """A plain value, or None for a string with nothing in it."""
    return None if type(value) is str and not value.strip() else value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_span(value: Any) -> bool:
    """What pandas.cut and to_period give. A model file holds these as their text."""
    return type(value).__name__ in ("Interval", "Period")


def as_number(value: Any, flags: bool = False) -> float | None:
    """NaN for a blank, and None for a value that is no number. `flags` also reads yes and no."""
    if value is None:
        return math.nan
    if isinstance(value, str):
        word = value.strip().casefold()
        if word in NO_NUMBER:
            return math.nan
        if flags and word in FLAGS:
            return FLAGS[word]
        if "_" in word:  # Python reads 1_2 as twelve; people don't.
            return None
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        return value.total_seconds() if isinstance(value, timedelta) else None


def as_datetime(value: Any) -> datetime | None:
    """Local time, from a date, a datetime or ISO 8601 text; None for anything else."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime(value.year, value.month, value.day) if isinstance(value, date) else None


def folded(value: Any) -> Hashable:
    """A key that is equal for different spellings of one value.

    It ignores letter case, full-width forms and outer spaces, and is the same for 1, 1.0 and '1'.
    Fractions are compared in single precision, since a library may have stored them so.
    """
    if isinstance(value, bool) or is_span(value):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        return _in_single_precision(float(value))
    if not isinstance(value, str):
        return value
    if not value.isascii():
        value = unicodedata.normalize("NFC", value).translate(LOOK_ALIKES)
    word = value.strip().casefold()
    whole, _, fraction = word.partition(".")
    digits = whole.removeprefix("-")
    if digits.isdecimal() and len(word) < 40 and (digits == "0" or digits[0] != "0"):
        if not fraction.strip("0"):
            return int(whole)
        if fraction.isdecimal():
            return _in_single_precision(float(word))
    return word


def _in_single_precision(number: float) -> float:
    return number if number.is_integer() or not abs(number) < 2**24 else float(np.float32(number))


def by_folded(values: Iterable[Any]) -> dict[Hashable, Any]:
    """Each folded spelling's value, leaving out those that several values share."""
    found: dict[Hashable, Any] = {}
    for value in values:
        key = folded(value)
        found[key] = None if key in found else value
    return {key: value for key, value in found.items() if value is not None}


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sorted; where types are mixed, numbers come first."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda v: (0, v, "") if is_number(v) else (1, 0, repr(v)))
