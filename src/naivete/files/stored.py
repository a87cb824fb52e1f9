"""A file's bytes wherever they lie: on disk or in a zip archive, and compressed or not."""

import bz2
import gzip
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

from naivete.errors import InputError, shown

STANDARD_INPUT = "standard input"  # Its title.
# The module that unpacks each compression, by the bytes that such a file starts with.
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma} | {
    b"BZh%d1AY&SY" % level: bz2 for level in range(1, 10)
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# A file that must be unpacked to disk may grow to a multiple of its size, plus an allowance.
_MOST_GROWTH = 100  # Real data seldom grows more than 20 times.
_FREE_GROWTH = 2**26  # Bytes.
_COPIED_AT_ONCE = 2**20


@dataclass(frozen=True)
class Stored:
    path: str  # On disk: the file, or the archive that it is in.
    title: str  # What messages call it.
    cleanup: ExitStack  # Lasts as long as the reader.
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None

    @property
    def name(self) -> str:
        """The file's name, without its folders or the extension of its compression."""
        name = PurePosixPath(self.title.replace(os.sep, "/"))
        return name.stem if name.suffix.lower() in (".gz", ".bz2", ".xz") else name.name

    @property
    def size(self) -> int:
        """The size in bytes once out of any zip archive, but before gzip or the like is undone."""
        return self.member[1].file_size if self.member else os.path.getsize(self.path)

    @property
    def is_plain(self) -> bool:
        """Whether `path` holds just these bytes."""
        with self._opened() as (stream, packed):
            return self.member is None and stream is packed

    def blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Unpacked, each with the share of the file that has been read."""
        whole = max(self.size, 1)
        with self._opened() as (stream, packed):
            try:
                while block := stream.read(size):
                    yield block, packed.tell() / whole
            except _DAMAGE as error:
                raise InputError(
                    f"{shown(self.title)} is damaged or cut short ({error}). Copy it again."
                ) from None

    def head(self, size: int) -> bytes:
        return next(self.blocks(size), (b"", 1.0))[0]

    def as_file(self) -> str:
        """A path to the unpacked bytes, for libraries that must seek."""
        if self.is_plain:
            return self.path
        packed_size = self.member[1].compress_size if self.member else self.size
        path = temporary_path(self.cleanup)
        with open(path, "wb") as file:
            for block, _ in self.blocks(_COPIED_AT_ONCE):
                if file.tell() > _MOST_GROWTH * packed_size + _FREE_GROWTH:
                    raise InputError(
                        f"{shown(self.title)} unpacks to over {_MOST_GROWTH} times its size, "
                        "which is the limit. If you trust it, unpack it first."
                    )
                file.write(block)
        return path

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The unpacked stream, and the one beneath it."""
        packed: Any
        try:
            packed = self.member[0].open(self.member[1]) if self.member else open(self.path, "rb")  # noqa: SIM115
        except (RuntimeError, zipfile.BadZipFile) as error:  # A password, or an unknown method.
            raise InputError(
                f"{shown(self.title)} cannot be unpacked ({error}). Unpack it first."
            ) from None
        with packed:
            try:
                start = packed.peek(16)
            except _DAMAGE:
                start = b""  # Reading meets it again, and says so.
            library = next(
                (own for mark, own in _COMPRESSIONS.items() if start.startswith(mark)), None
            )
            yield (library.open(packed) if library else packed), packed


def temporary_path(cleanup: ExitStack) -> str:
    """A path in a temporary folder, since Windows cannot open a temporary file twice."""
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    return os.path.join(folder, "data")
