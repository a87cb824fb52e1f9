"""Files that appear whole or not at all."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from naivete.errors import InputError, shown

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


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
    # A pipe or a terminal cannot be swapped, and nor can a file that the shell has opened for us.
    if _is_descriptor(path) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as device:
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
                    _copy_owner_and_mode(target, staged)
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


def _is_descriptor(path: str | os.PathLike[str]) -> bool:
    """Also through a link to one."""
    link = os.readlink(path) if os.path.islink(path) else path
    return any(_DESCRIPTOR.fullmatch(os.path.abspath(own)) for own in (path, link))


def _copy_owner_and_mode(source: str, copy: str) -> None:
    """As far as this user may: only root can give a file away, but others can keep its group."""
    status = os.stat(source)
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(copy, owner, group)
    shutil.copymode(source, copy)
