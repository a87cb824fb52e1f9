"""Several files as one table."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import polars as pl

from naivete.data.names import positions_of
from naivete.errors import listed
from naivete.files.formats import opener_for
from naivete.files.heading import spare_columns
from naivete.files.locating import find_sources
from naivete.files.options import Expected, Options
from naivete.files.raw import RawFile

LABEL_COLUMN = "label"  # For labels that come from a name, or from the option.


def open_files(
    paths: Any, options: Options, expected: Expected, cleanup: ExitStack
) -> list[RawFile]:
    files = list[RawFile]()
    for source in find_sources(paths if isinstance(paths, list | tuple) else [paths], cleanup):
        files.append(opener_for(source, options, expected)(source, options, expected))
        # Later files have the first one's header, or are parts that `split` cut from it.
        expected = replace(expected, names=files[0].names, headers=[files[0].names])
    are_classes = all(file.own_name for file in files) and not expected.every_row
    for file in files:
        if options.label is not None:
            _label_every_row(file, options.label)
            file.own_name = None
        elif are_classes and file.own_name and (len(files) > 1 or "mail" in file.notes):
            _label_every_row(file, file.own_name)
    return files


def _label_every_row(file: RawFile, label: str) -> None:
    file.constants[LABEL_COLUMN], file.target = pl.Series([str(label)]), LABEL_COLUMN
    file.overruled = LABEL_COLUMN


def _columns(file: RawFile) -> list[str]:
    return list(dict.fromkeys([*file.names, *file.constants]))


def _optional(file: RawFile) -> list[str]:
    return file.names if file.has_optional_columns else spare_columns(file.names)


def common_names(files: Sequence[RawFile]) -> list[str]:
    """The first file's columns, and any optional ones that only later files have."""
    names = _columns(files[0])
    for optional in filter(None, map(_optional, files[1:])):
        names += [name for name, at in zip(optional, positions_of(optional, names)) if at is None]
    return names


def own_names(file: RawFile, names: Sequence[str], first: RawFile) -> dict[str, str]:
    """What the file calls each of those columns, where it holds their cells itself."""
    columns = _columns(file)
    found = positions_of(names, columns)
    may_lack = names if file.has_optional_columns else spare_columns(names)
    odd = [name for name, at in zip(names, found) if at is None and name not in may_lack]
    if odd := odd + [columns[at] for at in sorted(set(range(len(columns))).difference(found))]:
        file.refuse(
            f"its columns differ from those of {first.short_title}: {listed(odd)}. Files read "
            "together must have the same columns."
        )
    own = {name: columns[at] for name, at in zip(names, found) if at is not None}
    held = set(file.names) - {file.overruled}
    return {name: own[name] for name in own if own[name] in held}


def with_all_columns(
    frame: pl.DataFrame, file: RawFile, wanted: Sequence[str], renames: Mapping[str, str]
) -> pl.DataFrame:
    """`frame` has those of the wanted columns that are in `renames`, under the file's names."""
    if all(name in renames for name in wanted):
        frame.columns = list(wanted)
        return frame

    def cells(name: str) -> pl.Series:
        if name in renames:
            return frame.get_column(renames[name])
        cell = file.constants.get(name, pl.Series([None], dtype=pl.String))
        return (cell if file.typed else cell.cast(pl.String)).new_from_index(0, len(frame))

    return pl.DataFrame([cells(name).alias(name) for name in wanted])
