"""Time zones. A model counts local time, as a clock there shows it."""

import os
import re
from datetime import timedelta
from typing import Any

_FIXED_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)?")


def allow_fixed_offsets() -> None:
    """Arrow may name a zone +05:30, which polars refuses unless it is told not to check."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def offset_of(zone: str) -> timedelta | None:
    """The offset of a zone such as +05:30, or None for a zone that has a name."""
    if (found := _FIXED_OFFSET.fullmatch(zone)) is None:
        return None
    sign = -1 if found[1] == "-" else 1
    return sign * timedelta(hours=int(found[2]), minutes=int(found[3] or 0))


def zone_of(series: Any) -> str:
    return getattr(series.dtype, "time_zone", None) or ""


def as_local(series: Any) -> Any:
    """A polars Series of dates or times, without its zone."""
    import polars as pl

    if not (zone := zone_of(series)):
        return series
    if (offset := offset_of(zone)) is None:
        return series.dt.replace_time_zone(None)
    return series.to_physical().cast(pl.Datetime(series.dtype.time_unit)) + offset
