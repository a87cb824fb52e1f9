"""The formats of fastText and LIBSVM, in which each line has a label and then its evidence."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from naivete.data.labels import SEVERAL_LABELS
from naivete.errors import shown
from naivete.files.decoding import text_blocks
from naivete.files.raw import RawBatch, RawFile
from naivete.training.source import rows_per_batch

MOST_INDEX = 5000  # Of LIBSVM's columns, which are read as a dense table.
_FASTTEXT_LABEL = r"(?:^|\s)__label__(\S+)"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PAIR = rf"(?:0|[1-9]\d*):{_NUMBER}"
_LIBSVM_LINE = rf"^(?:({_NUMBER}(?:,{_NUMBER})*)(?:\s+qid:\d+)?(?:\s+|$))?((?:{_PAIR}(?:\s+|$))*)$"
_SNIFFED_LINES = 20


def is_fasttext(head: bytes) -> bool:
    """Whether the first line has a __label__ word. In CSV, it would run into the next cell."""
    first = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0]
    return bool(re.search(rb"(^|\s)__label__[^\s,;]+(\s|$)", first))


def is_libsvm(head: bytes) -> bool:
    lines = [line.partition("#")[0].strip() for line in head.decode("ascii", "ignore").splitlines()]
    lines = list(filter(None, lines))[: _SNIFFED_LINES + 1]
    if not lines or not any(":" in line for line in lines):
        return False
    lines[-1] = lines[-1].rpartition(" ")[0] if len(head) > 2**12 else lines[-1]  # It may be cut.
    are_times = all(re.fullmatch(r"(\S+\s+)?\d\d?:[0-5]\d", line) for line in lines)
    return not are_times and bool(pl.Series(lines).str.contains(_LIBSVM_LINE).all())


class _LabelledLines(RawFile):
    def _lines(self) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each line that is not blank, with its `place`."""
        first = 1
        for text, done in text_blocks(self):
            lines = pl.DataFrame({"line": text.split("\n")[:-1]}).with_row_index("place", first)
            first += len(lines)
            yield (
                lines.with_columns(pl.col("line").str.strip_chars()).filter(pl.col("line") != ""),
                done,
            )

    def _refuse_several(self, line: pl.DataFrame) -> NoReturn:
        self.refuse(f"the row has several labels. {SEVERAL_LABELS}", line["place"][0])


class FastTextFile(_LabelledLines):
    def open(self) -> None:
        texts = [str(name) for name, kind in self.expected.kinds.items() if kind == "text"]
        self.text_name, self.target = texts[0] if len(texts) == 1 else "text", "label"
        self.kinds = {"label": "categorical", self.text_name: "text"}
        self.names = list(self.kinds)
        self.notes.append("fastText")

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        for lines, done in self._lines():
            line = lines["line"]
            several = lines.filter(line.str.count_matches(_FASTTEXT_LABEL) > 1)
            if len(several) and "label" in wanted:
                self._refuse_several(several)
            text = line.str.replace_all(_FASTTEXT_LABEL, "").str.strip_chars()
            frame = pl.DataFrame({"label": line.str.extract(_FASTTEXT_LABEL), self.text_name: text})
            yield RawBatch(frame[list(wanted)], lines["place"].to_numpy(), done)


class LibsvmFile(_LabelledLines):
    """Columns are named by their index, and an entry that is left out is 0."""

    def open(self) -> None:
        indices = {int(name) for name in self.expected.kinds if str(name).isdecimal()} | {1}
        for lines, _ in self._parsed():
            entries = self._entries(lines)
            if len(wide := entries.filter(pl.col("index").fill_null(MOST_INDEX + 1) > MOST_INDEX)):
                self.refuse(
                    f"it has an index over {MOST_INDEX:,}, which is the limit for a file. In "
                    "Python, give NaiveBayes the sparse matrix from scikit-learn's "
                    "load_svmlight_file.",
                    wide["place"][0],
                )
            indices.update(entries["index"].unique())
        self.names = [*map(str, range(min(indices), max(indices) + 1)), "label"]
        self.numeric, self.target = set(self.names[:-1]), "label"
        self.notes.append("LIBSVM")

    def _parsed(self) -> Iterator[tuple[pl.DataFrame, float]]:
        for lines, done in self._lines():
            line = pl.col("line").str.replace(r"\s*#.*", "")
            lines = lines.with_columns(line).filter(pl.col("line") != "")
            lines = lines.with_columns(
                label=pl.col("line").str.extract(_LIBSVM_LINE, 1),
                pairs=pl.col("line").str.extract(_LIBSVM_LINE, 2),
            )
            if len(bad := lines.filter(pl.col("pairs").is_null())):
                self.refuse(
                    f"{shown(bad['line'][0])} is not a label and then index:value pairs. "
                    "Correct it.",
                    bad["place"][0],
                )
            yield lines, done

    def _entries(self, lines: pl.DataFrame) -> pl.DataFrame:
        pairs = lines.with_row_index("row").select(
            "row", "place", pl.col("pairs").str.extract_all(r"\S+")
        )
        pairs = pairs.filter(pl.col("pairs").list.len() > 0).explode("pairs")
        both = pl.col("pairs").str.split(":")
        return pairs.with_columns(
            index=both.list.first().cast(pl.Int64, strict=False),
            value=both.list.last().cast(pl.Float64),
        )

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        width = int(self.names[-2]) + 1
        for block, done in self._parsed():
            if "label" in wanted:
                several = block.filter(pl.col("label").str.contains(","))
                if len(several):
                    self._refuse_several(several)
            for lines in block.iter_slices(rows_per_batch(width)):
                entries, values = self._entries(lines), np.zeros((width, len(lines)))
                values[entries["index"], entries["row"]] = entries["value"]
                label = lines["label"].str.strip_prefix("+")
                columns = [
                    label if name == "label" else pl.Series(name, values[int(name)])
                    for name in wanted
                ]
                yield RawBatch(pl.DataFrame(columns), lines["place"].to_numpy(), done)
