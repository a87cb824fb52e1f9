"""What a folder or an archive holds: the parts of one table, or one document in each file."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from naivete.errors import InputError, listed, shown
from naivete.files.stored import Stored

Entry = tuple[PurePosixPath, Stored]  # A file, with its place in a folder.

TABLE = re.compile(r".*\.(csv|tsv|parquet|pq|arrow|feather|jsonl|ndjson|arff|xlsx)", re.I)
# As Spark, Dask, Hive and DuckDB name them.
_ENGINE_PART = re.compile(r"part[-.]\d+.*|\d+\.part|\d{6}_\d+|data_\d+\..*")
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NOTES = re.compile(r"(readme|licen[cs]e|index)(\..*)?|.*\.(names|md|pdf)", re.I)
_LITTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx|_success", re.I)
# Their logs say which files count, and reading them all would bring deleted rows back.
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata.json": "Iceberg"}


class Folder(NamedTuple):
    stored: Stored  # The folder or the archive itself.
    name: str
    entries: list[Entry]

    def without_wrapping(self) -> "Folder":
        """An archive often holds just the one folder that was packed."""
        places = [place for place, _ in self.entries if not _LITTER.fullmatch(place.name)]
        tops = {place.parts[0] for place in places}
        if len(tops) != 1 or any(len(place.parts) == 1 for place in places):
            return self
        (top,) = tops
        if _PARTITION.fullmatch(top) or top in ("cur", "new"):
            return self
        inside = [
            (place.relative_to(top), own) for place, own in self.entries if place.parts[0] == top
        ]
        return Folder(self.stored, top, inside).without_wrapping()


class Source(NamedTuple):
    """One file of rows, or one folder of documents."""

    stored: Stored
    folder: Folder | None = None
    constants: Mapping[str, pl.Series] = {}  # Columns that its place gives it, as one cell each.


def is_litter(part: str) -> bool:
    return bool(_LITTER.fullmatch(part))


def sources_in(folder: Folder, is_archive: bool = False) -> list[Source]:
    """The table files in a folder; or, if it has none, the folder as one source of documents."""
    title = folder.stored.title
    names = {part for place, _ in folder.entries for part in place.parts[:-1]}
    names |= {
        "metadata.json" for place, _ in folder.entries if place.match("metadata/*.metadata.json")
    }
    check_no_table_format(title, names)
    # Engines start the names of their own files with an underscore.
    visible = [
        (place, stored)
        for place, stored in folder.entries
        if not any(
            is_litter(part) or (part.startswith("_") and "=" not in part) for part in place.parts
        )
    ]
    if all(_PARTITION.fullmatch(part) for place, _ in visible for part in place.parts[:-1]):
        tables = [entry for entry in visible if _is_table(entry[1].name)]
        tables = tables or [entry for entry in visible if entry[1].name.lower().endswith(".json")]
        others = [entry for entry in visible if not _NOTES.fullmatch(entry[1].name)]
        tables = tables or (others if is_archive and len(others) == 1 else [])
        are_parts = all(
            len(place.parts) > 1 or _ENGINE_PART.fullmatch(place.name) for place, _ in tables
        )
        if is_archive and len(tables) > 1 and not are_parts:
            raise InputError(
                f"{shown(title)} holds several tables: "
                f"{listed(str(place) for place, _ in tables)}. "
                "Unpack it, and name the ones that you mean."
            )
        if tables:  # Spark writes an empty file for a part without rows.
            return with_partitions([entry for entry in tables if entry[1].size] or tables[:1])
    return [Source(folder.stored, folder)]


def _is_table(name: str) -> bool:
    return bool(TABLE.fullmatch(name) or _ENGINE_PART.fullmatch(name))


def check_no_table_format(title: str, names: Collection[str]) -> None:
    for mark, name in _TABLE_FORMATS.items():
        if mark in names:
            raise InputError(
                f"{shown(title)} is a {name} table, whose files may hold deleted rows. Open it "
                "with a library for that format, and give naivete the frame, or export it as "
                "Parquet."
            )


def with_partitions(entries: Sequence[Entry]) -> list[Source]:
    """Folders named column=value, as Hive writes them, give their files those columns."""
    found = [
        {
            unquote(own[1]): unquote(own[2])
            for own in map(_PARTITION.fullmatch, place.parts[:-1])
            if own
        }
        for place, _ in entries
    ]
    names = [name for name in found[0] if all(name in own for own in found)]
    columns = {name: _typed(own[name] for own in found) for name in names}
    return [
        Source(stored, constants={name: cells[at : at + 1] for name, cells in columns.items()})
        for at, (_, stored) in enumerate(entries)
    ]


def _typed(values: Iterable[str]) -> pl.Series:
    """The values in the first type that writes them all back unchanged, so 007 stays text."""
    cells = pl.Series(
        [None if value == _NULL_PARTITION else value for value in values], dtype=pl.String
    )
    for typed in (
        cells.cast(pl.Int64, strict=False),
        cells.cast(pl.Float64, strict=False),
        cells.str.to_date("%Y-%m-%d", strict=False),
        cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None),
    ):
        if typed.cast(pl.String).equals(cells.str.to_lowercase()):
            return typed
    return cells
