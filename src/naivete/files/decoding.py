"""A file's text, in blocks that end at a line's end."""

import codecs
from collections.abc import Iterator
from itertools import chain, islice

from naivete.files.options import LONGEST_ROW
from naivete.files.raw import RawFile

BLOCK = 8 * 2**20  # Bytes: large enough for polars to use every core, and small beside memory.
# What spreadsheets and editors save in. Given every encoding that it knows, chardet errs far more
# often on short tables.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-32",
    "cp1252",
    "cp1251",
    "gb18030",
    "cp932",
    "cp949",
)
_TELLING_LINES = 30  # This many lines that are not ASCII are enough for chardet, and quick.
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def text_blocks(file: RawFile, size: int | None = None) -> Iterator[tuple[str, float]]:
    """Each block with \\n line ends, and the share of the file that has been read."""
    unended, length = list[str](), 0  # The pieces of a line that is still going on.
    for number, (text, done) in enumerate(pieces(file, size)):
        end = text.rfind("\n") + 1
        if length + (text.find("\n") if end else len(text)) > LONGEST_ROW:
            file.refuse(
                f"the line is longer than the limit of {LONGEST_ROW / 2**20:g} MB. Check that the "
                "file is a table, with one row a line.",
                1 + _lines_before(file, size, number),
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
    for number, (text, done) in enumerate(_decoded(file, size)):
        if number == 0:
            text = text.removeprefix("\ufeff")
        ends_in_return = text.endswith("\r")
        if after_return:  # The cut may have fallen inside a \r\n.
            text = text.removeprefix("\n")
        after_return = ends_in_return
        yield _with_newlines(text), done


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _lines_before(file: RawFile, size: int | None, n_pieces: int) -> int:
    """Count the lines in the first pieces by reading them again. Only errors need this."""
    return sum(text.count("\n") for text, _ in islice(pieces(file, size), n_pieces))


def _decoded(file: RawFile, size: int | None) -> Iterator[tuple[str, float]]:
    """Decode each block. The encoding is guessed only once the file proves not to be ASCII."""
    decoder = None
    for number, (block, done) in enumerate(chain(file.stored.blocks(size or BLOCK), [(b"", 1.0)])):
        if file.encoding is None and not block.isascii():
            file.encoding = encoding_of(_telling_lines(file))
            if not file.encoding.startswith("utf-8"):
                file.notes.append(file.encoding)
        if file.encoding is None:
            yield block.decode("ascii"), done
            continue
        errors = "replace" if file.lenient else "strict"
        decoder = decoder or codecs.getincrementaldecoder(file.encoding)(errors)
        try:
            yield decoder.decode(block, final=not block), done
        except UnicodeError as error:
            read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            n_lines = _with_newlines(read.decode(file.encoding, "replace")).count("\n")
            file.refuse(
                f"it is not text in {file.encoding}. Correct it there, save it as UTF-8, or name "
                "its encoding with --encoding.",
                1 + _lines_before(file, size, number) + n_lines,
            )


def encoding_of(sample: bytes) -> str:
    import chardet  # Loading it would slow every command, and most files are ASCII.

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    # A lone word such as 'café' fits two encodings equally well. Windows-1252 is the commoner.
    best = max(guesses, key=lambda guess: (guess["confidence"], guess["encoding"] == "cp1252"))
    return codecs.lookup(best["encoding"] or "utf-8").name


def _telling_lines(file: RawFile) -> bytes:
    """The first two lines, which show the language, and the first few that are not ASCII."""
    blocks = (block for block, _ in file.stored.blocks(BLOCK))
    start = next(blocks)
    # UTF-16 and UTF-32 cannot be split into lines as bytes, and their mark identifies them.
    if start.startswith(_WIDE_MARKS):
        return start[: len(codecs.BOM_UTF32)]
    lines = start.splitlines(keepends=True)
    later = (line for block in blocks if not block.isascii() for line in block.splitlines(True))
    foreign = (line for line in chain(lines[2:], later) if not line.isascii())
    return b"".join([*lines[:2], *islice(foreign, _TELLING_LINES)])
