"""Tell a file's format."""

import re

from naivete.errors import InputError, shown
from naivete.files.arff import ArffFile
from naivete.files.columnar import ColumnarFile
from naivete.files.delimited import DelimitedFile
from naivete.files.documents import Documents, expects_mail
from naivete.files.folders import TABLE, Source
from naivete.files.json_rows import JsonFile
from naivete.files.labelled_lines import FastTextFile, LibsvmFile, is_fasttext, is_libsvm
from naivete.files.mail import is_mail
from naivete.files.options import Expected, Options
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
    "mail": Documents,
    "fasttext": FastTextFile,
    "libsvm": LibsvmFile,
}
# Formats are told by their first bytes, since a name may mislead and standard input has none.
_MARKS = {
    "parquet": rb"PAR1(?![ -~\s])",
    "arrow": rb"ARROW1(?![ -~\s])|\xff\xff\xff\xff",
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "json": rb"(?s)[^ -~]{0,3}?(\s*(```|//)[^\r\n]*+)*+\s*"
    rb'(\{\s*("([^"\\]|\\.)*+"\s*:|\})|\[\s*[]["{]|\[\s*([-\d]|null|true|false)[^]]*\]\s*(\[|$))',
    "arff": rb"(?i)\W{0,3}?(\s*%[^\r\n]*[\r\n])*\s*@relation\s",
}
# Files that are refused. Each key completes the message "<file> is ...", for its first bytes.
_UNREAD = {
    "a model, not data. Check the order of the arguments; `evaluate` takes a model as --model": (
        rb"naivete\0"
    ),
    "compressed in a way that is not read. Unpack it, or use gzip, bz2, xz or zip": (
        rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b"
    ),
    "a tar archive. Unpack it, and give the folder or the file": rb"(?s).{257}ustar[\0 ]",
    "a web page or XML, not a table. Download or export the data itself, as CSV": (
        rb"(?i)[^ -~]{0,3}\s*<(!doctype html|html[\s>]|\?xml\s)"
    ),
    "not a table in a format that is read. Export the data as CSV or Parquet": (
        rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format 3|\x93NUMPY|\x89HDF|\x80[\x04\x05]\x95"
    ),
}


def opener_for(source: Source, options: Options, expected: Expected) -> Opener:
    if source.folder is not None:
        return Documents
    if options.format:
        return _OPENERS[options.format]
    head, name = source.stored.head(2**16), source.stored.name.lower()
    for kind, mark in _MARKS.items():
        if re.match(mark, head.replace(b"\0", b"")):  # UTF-16 has a zero beside each letter.
            return _OPENERS[kind]
    if not TABLE.fullmatch(name):
        # A model of mail takes even a message that has lost its headers.
        is_header = re.match(rb"(?i)[^\n]*\bsubject\b(?!:)", head) and b"sender" in head.lower()
        if (
            name.endswith((".eml", ".mbox"))
            or is_mail(head)
            or (expects_mail(expected) and not is_header)
        ):
            return Documents
    for why, mark in _UNREAD.items():
        if re.match(mark, head):
            raise InputError(f"{shown(source.stored.title)} is {why}.")
    if options.separator is None and is_fasttext(head):
        return FastTextFile
    if options.separator is None and is_libsvm(head):
        return LibsvmFile
    return ArffFile if name.endswith(".arff") and head else DelimitedFile
