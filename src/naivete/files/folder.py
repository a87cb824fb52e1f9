"""A folder with one subfolder of text files for each class."""

import re
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from pathlib import Path

import polars as pl

from naivete.errors import shown
from naivete.files import decoding
from naivete.files.raw import RawBatch, RawFile

_TABLE = re.compile(r"\.(csv|tsv|parquet|arrow|feather|jsonl|ndjson|arff|xlsx)(\.gz)?$", re.I)
_LITTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx|_success", re.I)


def tables_in(folder: str) -> list[str]:
    """The parts of one table, as Spark and Dask write it; none if the folder has subfolders."""
    entries = [path for path in Path(folder).iterdir() if not _LITTER.fullmatch(path.name)]
    if any(path.is_dir() for path in entries):
        return []
    return sorted(str(path) for path in entries if _TABLE.search(path.name))


class TextFolder(RawFile):
    unit, lenient = "file", True

    def open(self) -> None:
        root = Path(self.path)
        found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        visible = sorted(path for path in found if not any(map(_LITTER.fullmatch, path.parts)))
        # Files beside the class folders are notes about them. Without class folders, they are rows.
        self.files = [path for path in visible if len(path.parts) > 1] or visible
        if not self.files:
            self.refuse(
                "the folder has no files. Give it one subfolder of text files for each class."
            )
        self._check_layout()
        texts = [str(name) for name, kind in self.expected.kinds.items() if kind == "text"]
        self.names = ["file", texts[0] if len(texts) == 1 else "text"]
        self.names += ["label"] * (len(self.files[0].parts) > 1)
        self.kinds = dict(zip(self.names, ("ignore", "text", "categorical")))
        self.notes.append("a folder of text files")

    def _check_layout(self) -> None:
        if table := next((path for path in self.files if _TABLE.search(path.name)), None):
            self.refuse(
                f"it holds tables, such as {shown(table.as_posix())}, not one text a file. Name "
                f"the files, with a glob such as {shown(f'{self.title}/**/*{table.suffix}')}."
            )
        nested = {path.parts[:2] for path in self.files if len(path.parts) > 2}
        inner = {second for _, second in nested}
        if 1 < len(inner) < len(nested) and not inner <= {"cur", "new", "tmp"}:  # Maildir's own.
            self.refuse(
                "its subfolders hold the same subfolders, so the classes are unclear. Give the "
                f"folder that has one subfolder for each class, such as {shown(min(nested)[0])}."
            )

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        rows, size, one = [], 0, copy(self)
        for number, path in enumerate(self.files, start=1):
            one.path = one.title = str(Path(self.path, path))
            one.encoding = self.options.encoding
            text = "".join(text for text, _ in decoding.pieces(one)).removesuffix("\n")
            rows.append((path.as_posix(), text, path.parts[0])[: len(self.names)])
            size += len(text)
            if size > decoding.BLOCK or number == len(self.files):
                frame = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
                places = range(number - len(rows) + 1, number + 1)
                yield RawBatch(frame[list(wanted)], places, number / len(self.files))
                rows, size = [], 0
