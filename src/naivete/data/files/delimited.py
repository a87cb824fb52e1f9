"""CSV, TSV and text aligned with spaces.

The csv module says what a file means, line by line. polars is many times faster but forgives too
much: it pads short rows and pairs up stray quotes. So it gets only the blocks that are provably
regular.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl

from naivete.data.files import decoding
from naivete.data.files.grid import GridFile
from naivete.data.files.heading import find_heading
from naivete.data.files.options import LONGEST_ROW
from naivete.data.files.raw import RawBatch
from naivete.data.files.records import (
    SEPARATOR_NAMES,
    WHOLE_LINE,
    OpenQuote,
    Record,
    find_separator,
    first_records,
    is_rule,
    records,
)
from naivete.data.values import folded
from naivete.kernels.threads import overlapped

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*', re.I)
_HEAD = 2**18  # Bytes to sniff.
_SKIMMED_RUN = 5  # Lines.
_ENDING = 2**12  # Characters at the file's end that are always read line by line.


class DelimitedFile(GridFile):
    def open(self) -> None:
        lines = self._first_lines()
        self._line_length = sum(map(len, lines)) / max(1, len(lines)) + 1
        skip = self.options.skip or 0
        hint = _EXCEL_HINT.fullmatch(lines[skip]) if len(lines) > skip else None
        skip += bool(hint)
        lines[:skip] = [""] * min(skip, len(lines))
        rules = {at for at, line in enumerate(lines[: skip + 30]) if is_rule(line)}
        lines = ["" if at in rules else line for at, line in enumerate(lines)]
        self.separator = self.options.separator or (hint and hint[1]) or self._separator(lines)
        self.notes.append(SEPARATOR_NAMES.get(self.separator, f"separated by {self.separator!r}"))
        sample = first_records(lines, self.separator)
        if not sample and any(map(str.strip, lines)):
            self._refuse_quote(next(at for at, line in enumerate(lines) if line.strip()))
        self.heading = find_heading(self, sample, lines)
        self.names = self.heading.names
        # Data starts after the header's last line, or on the first row's own.
        index, cells = sample[self.heading.start - bool(self.heading.header)]
        self.first_line = index + (1 + "".join(cells).count("\n") if self.heading.header else 0)
        self.first_line += self.first_line in rules

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        size = 0
        for text, _ in decoding.text_blocks(self, _HEAD):
            if 4 * text[:4096].count("\0") > len(text[:4096]):
                self.refuse(
                    "it is not text in a known encoding. Save it as CSV in UTF-8, or give "
                    "--encoding (UTF-16 with no byte-order mark is utf-16-le)."
                )
            lines += text[:-1].split("\n")
            size += len(text)
            if len(lines) > (self.options.skip or 0) + 20 or (size > 8 * _HEAD and len(lines) > 2):
                break
        return lines

    def _separator(self, lines: list[str]) -> str:
        """A model of one column may be given bare lines, commas and all."""
        needed = [name for name, kind in self.expected.kinds.items() if kind != "ignore"]
        first = next((line for line in lines if line.strip()), "")
        if (
            self.expected.only
            and len(needed) == 1
            and folded(first.strip('"')) == folded(needed[0])
        ):
            return WHOLE_LINE
        found = find_separator(lines)
        if self.expected.only and [self.expected.kinds[name] for name in needed] == ["text"]:
            names = {folded(cell) for _, cells in first_records(lines, found, 12) for cell in cells}
            if found != "\t" and folded(needed[0]) not in names:
                return found if self.path.lower().endswith(".csv") and found in ",;" else WHOLE_LINE
        return found

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        self.left_out = {}
        line, carried = 0, ""  # Lines before this block; an unfinished record from the last.
        for text, done, following, batch in self._parsed(wanted, floats):
            if carried or line < self.first_line or not line:
                text, carried = carried + text, ""
                *above, text = text.split("\n", max(0, self.first_line - line))
                line += len(above)
                batch = self._quickly(text, wanted, floats) if following else None
            if batch is None:
                lines, found = text.split("\n")[:-1], list[Record]()
                try:
                    found.extend(
                        (line + at, cells)
                        for at, cells in records(lines, self.separator, len(self.names))
                    )
                except OpenQuote as quote:
                    if quote.index < 0 or not following or len(text) > LONGEST_ROW:
                        self._refuse_quote(line + max(quote.index, -1 - quote.index))
                    carried = "\n".join([*lines[quote.index :], ""])
                    del lines[quote.index :]
                if len(self.names) == 1 and self.expected.every_row:
                    found = _with_blank_lines(found, line, len(lines) if following else 0)
                batch, line = (
                    self.frame_of(found, wanted, last=not following),
                    line + len(lines),
                )
            else:
                batch.places = range(line + 1, line + 1 + batch.frame.height)
                line += batch.frame.height
            batch.done = done
            yield batch

    def _parsed(
        self, wanted: Sequence[str], floats: Collection[str]
    ) -> Iterator[tuple[str, float, bool, RawBatch | None]]:
        """Each block, whether more follow, and its rows if it should start on a row of data."""

        def parse(job: Any) -> tuple[str, float, bool, RawBatch | None]:
            number, ((text, done), following) = job
            inner = number and following
            return (
                text,
                done,
                bool(following),
                self._quickly(text, wanted, floats) if inner else None,
            )

        return overlapped(parse, enumerate(pairwise(chain(self._blocks(), [None]))))

    def skim(
        self, wanted: Sequence[str], floats: Collection[str], n_rows: int
    ) -> Iterator[RawBatch]:
        size, run = os.path.getsize(self.path), int((_SKIMMED_RUN + 1) * self._line_length)
        if 5 * n_rows * self._line_length > size or self.options.encoding:
            return
        runs = []
        with open(self.path, "rb", buffering=0) as file:
            for offset in np.linspace(_ENDING, size - run - _ENDING, n_rows // _SKIMMED_RUN):
                file.seek(max(0, int(offset)))
                data = file.read(run)
                runs.append(data[data.find(b"\n") + 1 : data.rfind(b"\n") + 1])
        with suppress(UnicodeDecodeError):
            text = b"".join(runs).decode().replace("\r\n", "\n")
            if batch := self._quickly(text, wanted, floats):
                yield batch

    def _blocks(self) -> Iterator[tuple[str, float]]:
        """Blocks cut outside quotes where that can be seen, and the last few lines apart."""
        held, done = "", 0.0
        for (text, done), following in pairwise(chain(decoding.text_blocks(self), [("", 1.0)])):
            text, held = held + text, ""
            if len(following[0]) > 4 * _ENDING and '"' not in text:
                yield text, done
                continue
            cut = text.rfind("\n", 0, max(0, len(text) - _ENDING)) + 1
            if '"' in text and text.count('"', 0, cut) % 2:
                for _ in range(100):
                    previous, cut = cut, text.rfind("\n", 0, max(0, cut - 1)) + 1
                    if text.count('"', cut, previous) % 2:
                        break
            if cut > 4 * _ENDING:
                yield text[:cut], done
                text = text[cut:]
            held = text
        yield held, done

    def _quickly(
        self, text: str, wanted: Sequence[str], floats: Collection[str]
    ) -> RawBatch | None:
        """The block through polars, or None if it holds anything that needs care."""
        separator = self.separator
        if not text or (separator.isspace() and separator != "\t") or not separator.isascii():
            return None
        data, last, quoted = text.encode(), self.names[-1], '"' in text
        if quoted and not self._is_regular(text):
            return None
        keep = {*wanted, self.names[0], last}
        for numeric in (floats, ()) if floats else ((),):
            schema = {name: pl.Float64 if name in numeric else pl.String for name in self.names}
            try:
                frame = pl.read_csv(
                    data, has_header=False, separator=separator, schema=schema,
                    columns=None if len(keep) == len(schema) else [
                        at for at, name in enumerate(self.names) if name in keep
                    ],
                )  # fmt: skip
            except pl.exceptions.PolarsError:
                continue  # A mark of a blank, a number in another style, or a long row.
            if not quoted and self._looks_odd(frame, data) and not self._is_regular(text):
                return None
            columns = [frame.get_column(name) for name in wanted]
            return RawBatch(pl.DataFrame(columns), range(1, 1 + len(frame)))
        return None

    def _looks_odd(self, frame: pl.DataFrame, data: bytes) -> bool:
        """Whether a block without quotes may hold a ragged, empty or header row."""
        cells, header = np.frombuffer(data, np.uint8), self.heading.header
        if frame.width < len(self.names):  # polars then stops reading a row at its last use.
            separators = np.count_nonzero(cells == ord(self.separator))
            if separators != len(frame) * (len(self.names) - 1):
                return True
        first, last = frame.to_series(0), frame.to_series(frame.width - 1)
        if last.has_nulls() or (last.dtype == pl.String and last.str.contains(r"^\s*$").any()):
            return True
        named = header and first.dtype == pl.String
        return bool(named and header and (first.str.strip_chars() == header[0]).any())

    def _is_regular(self, text: str) -> bool:
        """Whether every line is one row of the right width, and is neither empty nor a header."""
        separator, width, header = self.separator, len(self.names), self.heading.header
        mark = re.escape(separator).replace("\\\t", "\\t")
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)' if '"' in text else rf"[^\n{mark}]*"
        lines = pl.Series([text]).str.split("\n").explode().head(-1)
        irregular = [rf"^[\s\"{mark}]*$"]
        if header:
            irregular.append(rf'^[\s"]*{pl.escape_regex(header[0])}[\s"]*{mark}')
        checks = [pl.first().str.contains("|".join(irregular)).any().not_().alias("filled")]
        if width <= 300:
            checks.append(
                pl.first().str.contains(rf"^{cell}(?:{mark}{cell}){{{width - 1}}}$").all()
            )
        else:
            checks.append(
                pl.first().str.contains(rf"^{cell}(?:{mark}{cell})*$").all().alias("form")
            )
            bare = pl.first().str.replace_all('"[^"]*"', "")
            checks.append((bare.str.count_matches(separator, literal=True) == width - 1).all())
        return all(lines.to_frame().select(checks).row(0))

    def _refuse_quote(self, index: int) -> None:
        self.refuse(
            'a quote opens here and is not closed. Close it, or double it ("") inside quotes.',
            index + 1,
        )


def _with_blank_lines(found: list[Record], first: int, n_lines: int) -> list[Record]:
    """In a file of one column, a blank line is how a blank cell is written."""
    rows, at = list[Record](), first
    for index, cells in found:
        rows += [*((blank, [""]) for blank in range(at, index)), (index, cells)]
        at = index + 1 + "".join(cells).count("\n")
    return rows + [(blank, [""]) for blank in range(at, first + n_lines)]
