"""A file's text, in blocks that end at a line's end."""

import gzip
import os
import zlib
from collections.abc import Iterator

from bs4.dammit import UnicodeDammit

from naivete.data.files.options import LONGEST_ROW
from naivete.data.files.raw import RawFile

BLOCK = 8 * 2**20
GZIP_MARK = b"\x1f\x8b"


def text_blocks(file: RawFile, size: int | None = None) -> Iterator[tuple[str, float]]:
    """Each block with \\n line ends, and the share of the file that has been read."""
    rest = ""
    for text, done, last in _decoded(file, size or BLOCK):
        text = rest + text
        held = "\r" if text.endswith("\r") and not last else ""  # Its \n may open the next block.
        if "\r" in text:
            text = text[: len(text) - len(held)].replace("\r\n", "\n").replace("\r", "\n")
        end = len(text) if last else text.rfind("\n") + 1
        rest = text[end:] + held
        if len(rest) > LONGEST_ROW or (end and text.find("\n") > LONGEST_ROW):
            file.refuse(f"a line is longer than the limit of {LONGEST_ROW // 2**20} MB.")
        if end:
            yield (text[:end] if text[end - 1] == "\n" else text + "\n"), done


def _decoded(file: RawFile, size: int) -> Iterator[tuple[str, float, bool]]:
    known = [file.options.encoding] if file.options.encoding else []
    with open(file.path, "rb") as stored:
        stream = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == GZIP_MARK else stored
        try:
            while block := stream.read(size):
                # Two ASCII bytes end a character in every encoding that we read.
                for _ in range(2**16):
                    if block[-2:].isascii() or not (more := stream.read(2)):
                        break
                    block += more
                decoded = UnicodeDammit(block, known, user_encodings=["utf-8", "windows-1252"])
                encoding = decoded.original_encoding or "utf-8"
                known = [encoding] if encoding.startswith(("utf-16", "utf-32")) else known
                if encoding != "utf-8" and encoding not in file.notes:
                    file.notes.append(encoding)
                done = stored.tell() / os.fstat(stored.fileno()).st_size
                yield decoded.unicode_markup or "", done, not stream.peek(1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            file.refuse(f"the gzip data is damaged or cut short ({error}).")
