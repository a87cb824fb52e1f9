"""Find the files that the user means, and each one's format."""

import glob
import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from naivete.errors import InputError, shown
from naivete.files.arff import ArffFile
from naivete.files.columnar import ColumnarFile
from naivete.files.decoding import GZIP_MARK
from naivete.files.delimited import DelimitedFile
from naivete.files.folder import TextFolder, tables_in
from naivete.files.json_rows import JsonFile
from naivete.files.options import Options
from naivete.files.raw import Opener
from naivete.files.spreadsheet import Spreadsheet

_OPENERS: dict[str, Opener] = {
    "text": DelimitedFile,
    "parquet": ColumnarFile,
    "arrow": ColumnarFile,
    "json": JsonFile,
    "jsonl": JsonFile,
    "xlsx": Spreadsheet,
    "arff": ArffFile,
}
# By content, since names lie and standard input has none.
_MARKS = {
    "parquet": rb"PAR1(?![ -~\s])",
    "arrow": rb"ARROW1(?![ -~\s])|\xff\xff\xff\xff",
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "json": rb"(?s)[^ -~]{0,3}?(\s*(```|//)[^\r\n]*+)*+\s*"
    rb'(\{\s*("([^"\\]|\\.)*+"\s*:|\})|\[\s*[]["{]|\[\s*([-\d]|null|true|false)[^]]*\]\s*(\[|$))',
    "arff": rb"(?i)\W{0,3}?(\s*%[^\r\n]*[\r\n])*\s*@relation\s",
}
_UNREAD = {
    "a model, not data. Check the order of the arguments; `evaluate` takes a model as --model": (
        rb"naivete\0"
    ),
    "compressed in a way that is not read. Unpack it, or use gzip": (
        rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a"
    ),
    "a web page or XML, not a table. Download or export the data itself, as CSV": (
        rb"(?i)[^ -~]{0,3}\s*<(!doctype html|html[\s>]|\?xml\s)"
    ),
    "not a table in a format that is read. Export the data as CSV or Parquet": (
        rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format 3|\x93NUMPY|\x89HDF|\x80[\x04\x05]\x95"
    ),
}


class NoFile(InputError):
    """A command that takes other words than files can add what else they may have meant."""


def find_files(sources: Sequence[Any], cleanup: ExitStack) -> Iterator[tuple[str, str]]:
    """Paths that can be read more than once, each with the name to call it by."""
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("Give a file's path, a glob, or a list of them.")
    for source in map(os.fspath, sources):
        path = os.path.expanduser(source)
        if source == "-" or (
            os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
        ):
            spool = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            stream = sys.stdin.buffer if source == "-" else cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
            shutil.copyfileobj(stream, spool)
            spool.flush()
            yield spool.name, "standard input" if source == "-" else source
        elif os.path.isdir(path) and (parts := tables_in(path)):
            yield from ((part, part) for part in parts)
        elif os.path.exists(path):
            yield path, source
        elif matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
            yield from ((match, match) for match in matches)
        else:
            prose = " In Python, put a text in a list." * (source.count(" ") > 1)
            raise NoFile(f"There is no file {shown(source)}. Check the name and the folder.{prose}")


def opener_for(path: str, title: str, options: Options) -> Opener:
    if os.path.isdir(path):
        return TextFolder
    if options.format:
        return _OPENERS[options.format]
    with open(path, "rb") as file:
        head = file.read(2**16)
    if zipped := head.startswith(GZIP_MARK):
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unzipped:
            head = unzipped.read(2**16)
    for kind, mark in _MARKS.items():
        if re.match(mark, head.replace(b"\0", b"")):  # UTF-16 has a zero beside each letter.
            if zipped and kind in ("parquet", "arrow", "xlsx"):
                raise InputError(f"{shown(title)} is {kind} inside gzip. Unpack it first.")
            return _OPENERS[kind]
    for why, mark in _UNREAD.items():
        if re.match(mark, head):
            raise InputError(f"{shown(title)} is {why}.")
    return ArffFile if re.search(r"(?i)\.arff(\.gz)?$", path) and head else DelimitedFile
