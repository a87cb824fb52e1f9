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
# By how their bytes start.
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma} | {
    b"BZh%d1AY&SY" % level: bz2 for level in range(1, 10)
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# What must be unpacked to disk may grow so many times, and by so many bytes. Real data seldom
# passes 20 times.
_MOST_GROWTH, _FREE_GROWTH = 100, 2**26
_COPIED_AT_ONCE = 2**20


@dataclass(frozen=True)
class Stored:
    path: str  # On disk: the file, or the archive that it is in.
    title: str  # What messages call it.
    cleanup: ExitStack  # Lasts as long as the reader.
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None

    @property
    def name(self) -> str:
        """Without its folders, or the extension of its compression."""
        name = PurePosixPath(self.title.replace(os.sep, "/"))
        return name.stem if name.suffix.lower() in (".gz", ".bz2", ".xz") else name.name

    @property
    def size(self) -> int:
        """With any compression of its own, and without the archive's."""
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
                        f"which is "
                        "the limit. If you trust it, unpack it first."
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
    """In a folder of its own, since Windows cannot open a temporary file a second time."""
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    return os.path.join(folder, "data")
