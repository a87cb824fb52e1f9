"""Plain data as JSON plus raw arrays. Decoding can build only the types that are listed here."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from naivete.data.values import is_span
from naivete.errors import InputError, shown

_DTYPES = ("<f8", "<i8", "<i4", "|u1")
# By tag: the type, how to write it, and how to read it. A datetime is a date, so it comes first.
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (timedelta, lambda d: [d.days, d.seconds, d.microseconds], lambda v: timedelta(*v)),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "range": (range, lambda r: [r.start, r.stop], lambda v: range(*v)),
}


def encode(value: Any, body: bytearray) -> Any:
    """JSON for the value; its arrays are appended to `body`. Records become dicts of fields."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [encode(item, body) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), body)}
    if isinstance(value, Mapping):
        return {"dict": [encode(list(value), body), encode(list(value.values()), body)]}
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        entry = {"array": [array.dtype.str, list(array.shape), len(body)]}
        body += array.tobytes()
        return entry
    for tag, (kind, write, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    if is_span(value):
        return str(value)
    raise InputError(
        f"A model file cannot hold the {type(value).__name__} {shown(value)}. Turn such labels, "
        "categories and names into strings before training."
    )


def decode(entry: Any, body: memoryview) -> Any:
    if isinstance(entry, list):
        return [decode(item, body) for item in entry]
    if not isinstance(entry, dict):
        return entry
    ((tag, content),) = entry.items()
    if tag == "tuple":
        return tuple(decode(content, body))
    if tag == "dict":
        return dict(zip(*decode(content, body), strict=True))
    if tag == "array":
        dtype, shape, offset = content
        if dtype not in _DTYPES or min(shape, default=0) < 0:
            raise ValueError("an array has an unknown type or shape")
        stored = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        return stored.astype(stored.dtype.newbyteorder("="))
    return _SCALARS[tag][2](content)


def fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def same_data(first: Any, second: Any) -> bool:
    one, other = bytearray(), bytearray()
    return bool(encode(first, one) == encode(second, other) and one == other)
