"""A folder with one subfolder of text files for each class."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from pathlib import Path

import polars as pl

from naivete.data.files.decoding import BLOCK, text_blocks
from naivete.data.files.raw import RawBatch, RawFile


class TextFolder(RawFile):
    unit = "file"

    def open(self) -> None:
        root = Path(self.path)
        found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        visible = sorted(path for path in found if not any(p.startswith(".") for p in path.parts))
        # Files beside the class folders are notes about them. Without class folders, they are rows.
        self.files = [path for path in visible if len(path.parts) > 1] or visible
        if not self.files:
            self.refuse(
                "the folder has no files. Give it one subfolder of text files for each class."
            )
        texts = [str(name) for name, kind in self.expected.kinds.items() if kind == "text"]
        self.names = ["file", texts[0] if len(texts) == 1 else "text"]
        self.names += ["label"] * (len(self.files[0].parts) > 1)
        self.kinds = dict(zip(self.names, ("ignore", "text", "categorical")))
        self.notes.append("a folder of text files")

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        rows, size, one = [], 0, copy(self)
        for number, path in enumerate(self.files, start=1):
            one.path = one.title = str(Path(self.path, path))
            text = "".join(text for text, _ in text_blocks(one))
            rows.append((path.as_posix(), text, path.parts[0])[: len(self.names)])
            size += len(text)
            if size > BLOCK or number == len(self.files):
                frame = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
                places = range(number - len(rows) + 1, number + 1)
                yield RawBatch(frame[list(wanted)], places, number / len(self.files))
                rows, size = [], 0
