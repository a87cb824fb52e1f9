"""A file's text, in blocks that end at a line's end."""

import gzip
import logging
import os
import zlib
from collections.abc import Iterator

from bs4.dammit import UnicodeDammit

from naivete.data.files.options import LONGEST_ROW
from naivete.data.files.raw import RawFile

BLOCK = 8 * 2**20
GZIP_MARK = b"\x1f\x8b"

# Its warning about undecodable bytes would be a second message beside ours.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def text_blocks(file: RawFile, size: int | None = None) -> Iterator[tuple[str, float]]:
    """Each block with \\n line ends, and the share of the file that has been read."""
    unended, length = list[str](), 0  # The pieces of a line that is still going on.
    for number, (text, done) in enumerate(pieces(file, size)):
        end = text.rfind("\n") + 1
        if length + (text.find("\n") if end else len(text)) > LONGEST_ROW:
            above = zip(range(number), pieces(file, size))
            file.refuse(
                f"the line is longer than the limit of {LONGEST_ROW / 2**20:g} MB. Check that the "
                "file is a table, with one row a line.",
                1 + sum(piece.count("\n") for _, (piece, _) in above),
            )
        if end:
            # Files that were joined end to end keep each one's byte-order mark.
            yield "".join([*unended, text[:end]]).replace("\n\ufeff", "\n"), done
            unended, length = [], 0
        unended.append(text[end:])
        length += len(text) - end
    if last := "".join(unended).rstrip("\x1a"):  # DOS ended a file with Ctrl-Z.
        yield last + "\n", 1.0


def pieces(file: RawFile, size: int | None = None) -> Iterator[tuple[str, float]]:
    """The text with \\n line ends, cut anywhere."""
    after_return = False
    for text, done in _decoded(file, size or BLOCK):
        text, after_return = text.removeprefix("\n" * after_return), text.endswith("\r")
        yield (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text), done


def _decoded(file: RawFile, size: int) -> Iterator[tuple[str, float]]:
    given = file.options.encoding
    encodings = [given] if given else ["utf-8", "windows-1252"]
    with open(file.path, "rb") as stored:
        stream = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == GZIP_MARK else stored
        try:
            while block := stream.read(size):
                # Two ASCII bytes end a character in every encoding that we read.
                for _ in range(2**16):
                    if block[-2:].isascii() or not (more := stream.read(4)):
                        break
                    block += more
                decoded = UnicodeDammit(block, user_encodings=encodings)
                encoding = decoded.original_encoding or "utf-8"
                if decoded.detector.sniffed_encoding:  # Only the first block has the mark.
                    encodings = [encoding]
                if encoding not in encodings or (
                    decoded.contains_replacement_characters and decoded.markup and not file.lenient
                ):
                    file.refuse(
                        f"it is not text in {' or '.join(encodings)}. Save it as UTF-8, or name "
                        "its encoding with --encoding."
                    )
                if encoding != "utf-8" and encoding not in file.notes:
                    file.notes.append(encoding)
                done = stored.tell() / os.fstat(stored.fileno()).st_size
                yield decoded.unicode_markup or "", done
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            file.refuse(f"the gzip data is damaged or cut short ({error}). Copy it again.")
