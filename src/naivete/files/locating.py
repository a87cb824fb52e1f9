"""From the paths that the user gave to the files that are meant."""

import glob
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from naivete.errors import InputError, shown
from naivete.files.folders import Folder, Source, check_no_table_format, sources_in, with_partitions
from naivete.files.stored import STANDARD_INPUT, Stored, temporary_path

_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # Office's and OpenDocument's.


class NoFile(InputError):
    """A path matches no file. `predict` catches this to add that it also takes COL=VALUE."""


def find_sources(paths: Sequence[Any], cleanup: ExitStack) -> list[Source]:
    """Expand paths, globs, folders and archives into sources that can be read repeatedly."""
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Give a file's path, a glob, or a list of them.")
    sources, files = list[Source](), list[Stored]()
    for stored in (own for path in paths for own in _matches(os.fspath(path), cleanup)):
        if os.path.isdir(stored.path):
            sources += sources_in(_folder(stored))
        elif (archive := _archive(stored)) is not None:
            sources += sources_in(archive, is_archive=True)
        else:
            sources.append(Source(stored))
            files.append(stored)
    if len(files) < len(sources) or len(files) == 1:
        return sources
    # Files that a glob or a shell has listed may lie in partitions of one table.
    places = [Path(file.path).absolute() for file in files]
    if len({place.anchor for place in places}) > 1:
        return sources
    top = Path(os.path.commonpath(place.parent for place in places))
    check_no_table_format(str(top), [entry.name for entry in top.glob("[_.]*")])
    return with_partitions([(PurePosixPath(p.relative_to(top)), f) for p, f in zip(places, files)])


def _matches(given: str, cleanup: ExitStack) -> Iterator[Stored]:
    path = os.path.expanduser(given)
    is_pipe = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    if given == "-" or is_pipe:
        with ExitStack() as opened, open(spooled := temporary_path(cleanup), "wb") as copy:
            stream = sys.stdin.buffer if given == "-" else opened.enter_context(open(path, "rb"))
            shutil.copyfileobj(stream, copy)
        yield Stored(spooled, STANDARD_INPUT if given == "-" else given, cleanup)
    elif os.path.exists(path):
        yield Stored(path, given, cleanup)
    elif matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        yield from (Stored(match, match, cleanup) for match in matches)
    else:
        prose = " In Python, put a text in a list." * (given.count(" ") > 1)
        raise NoFile(f"There is no file {shown(given)}. Check the name and the folder.{prose}")


def _folder(stored: Stored) -> Folder:
    root = Path(stored.path)
    files = [
        (PurePosixPath(path.relative_to(root)), Stored(str(path), str(path), stored.cleanup))
        for path in root.rglob("*")
        if path.is_file()
    ]
    return Folder(stored, root.resolve().name, sorted(files, key=lambda entry: entry[0]))


def _archive(stored: Stored) -> Folder | None:
    """A zip archive that is no workbook. Its members are read in place, and never written out."""
    if not stored.head(4).startswith(_ZIP_MARKS):
        return None
    try:
        archive = stored.cleanup.enter_context(zipfile.ZipFile(stored.as_file()))
    except zipfile.BadZipFile as error:
        raise InputError(
            f"{shown(stored.title)} is a zip archive or a workbook that is damaged or cut short "
            f"({error}). Copy it again."
        ) from None
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return None
    files = [
        (
            PurePosixPath(info.filename.replace("\\", "/").lstrip("/")),
            Stored(stored.path, f"{stored.title}/{info.filename}", stored.cleanup, (archive, info)),
        )
        for info in archive.infolist()
        if not info.is_dir() and not info.filename.startswith("__MACOSX")
    ]
    folder = Folder(
        stored, PurePosixPath(stored.name).stem, sorted(files, key=lambda entry: entry[0])
    )
    return folder.without_wrapping()
