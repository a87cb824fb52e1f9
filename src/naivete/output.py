"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from naivete.errors import InputError, shown


def check_destination(path: str | None, inputs: Sequence[str]) -> None:
    """Call this before long work: a slip in the name must cost neither time nor data."""
    if path is None or path == "-":
        return
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(
            f"Cannot write {shown(path)}: give a file's name, in a folder that exists."
        )
    if os.path.isfile(path) and any(os.path.samefile(path, other) for other in inputs):
        raise InputError(
            f"{shown(path)} is also an input, and would be lost. Choose another output."
        )


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write to a file without a name, which even a kill cannot leave behind, then swap it in."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:  # A pipe or a terminal cannot be swapped.
            yield device
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    staged = os.path.join(folder, f".{name[:100]}.{secrets.token_hex(4)}")
    try:
        with tempfile.TemporaryFile(dir=folder) as nameless:
            yield nameless
            nameless.seek(0)
            with open(staged, "xb") as copy:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, staged)
                shutil.copyfileobj(nameless, copy, 2**20)
                copy.flush()
                os.fsync(copy.fileno())
        os.replace(staged, target)
    except OSError as error:
        if (
            error.filename is None
            or os.path.dirname(error.filename) == folder
            or error.filename == folder
        ):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(staged)
