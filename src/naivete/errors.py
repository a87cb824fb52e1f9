"""The one error and the one warning that users meet, and how their values appear in messages."""

import inspect
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class InputError(ValueError):
    """Data, a setting or a model file cannot be used. The message names cause and remedy."""


class DataWarning(UserWarning):
    """Part of the data was left out. The result stands without it."""


class MissingExtra(ImportError):
    """An optional library is not installed. The message gives the command that installs it."""


@contextmanager
def needing(extra: str, job: str) -> Iterator[None]:
    """Wrap the import of an optional library."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f'{job} needs {error.name}. In your clone of naivete, run: pip install ".[{extra}]"'
        ) from None


def warn(message: str) -> None:
    """Raise a DataWarning that points at the caller's line, however deep we are."""
    package, frame, depth = os.path.dirname(__file__), inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, DataWarning, stacklevel=depth)


def shown(value: object) -> str:
    """A user's value, short and with control characters escaped."""
    text = repr(value.item() if hasattr(value, "item") and not getattr(value, "ndim", 1) else value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    first = list(islice(values, most + 1))
    return ", ".join(map(shown, first[:most])) + (", ..." if len(first) > most else "")


def counted(count: float, noun: str) -> str:
    """'1 row', '2,000 rows', '3 classes'."""
    plural = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,.12g} {noun}{plural}"


def printable(value: object) -> str:
    """A value as text that cannot steer a terminal."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u200d" else repr(c)[1:-1] for c in text)
