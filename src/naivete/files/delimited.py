"""CSV, TSV and text aligned with spaces.

The csv module says what a file means, line by line. polars is many times faster but forgives too
much: it pads short rows and pairs up stray quotes. So it gets only the blocks that are provably
regular.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from naivete.data.values import folded
from naivete.files import decoding
from naivete.files.grid import GridFile
from naivete.files.heading import find_heading
from naivete.files.options import LONGEST_ROW
from naivete.files.raw import RawBatch
from naivete.files.records import (
    SEPARATOR_NAMES,
    WHOLE_LINE,
    OpenQuote,
    Record,
    find_separator,
    first_records,
    is_rule,
    records,
)
from naivete.kernels.csv_bytes import has_padded_number
from naivete.kernels.threads import overlapped
from naivete.training.source import LEAST_SKIM_RATIO

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*', re.I)
_HEAD = 2**18  # Bytes to sniff.
_SKIMMED_RUN = 5  # Consecutive lines that `skim` reads at each place in the file.
_ENDING = 2**12  # Characters at the file's end that are always read line by line.
_FEW_LINES = 20  # Enough to find the layout.
_RULE_LINES = 30  # The dashes under a header are looked for in this many first lines.
_MOST_QUOTED_LINES = 100  # How far back to look for the start of a cell of many lines.
_WIDEST_PATTERN = 300  # Columns. A regular expression that counts more grows too large for polars.


class _Block(NamedTuple):
    text: str  # Whole lines.
    done: float  # The share of the file that has been read.
    is_last: bool
    batch: RawBatch | None = None  # Its rows, if it starts on a row of data and polars can read it.


class DelimitedFile(GridFile):
    def open(self) -> None:
        lines = self._first_lines()
        self._line_length = sum(map(len, lines)) / max(1, len(lines)) + 1
        skip = self.options.skip or 0
        hint = _EXCEL_HINT.fullmatch(lines[skip]) if len(lines) > skip else None
        skip += bool(hint)
        lines[:skip] = [""] * min(skip, len(lines))
        rules = {at for at, line in enumerate(lines[: skip + _RULE_LINES]) if is_rule(line)}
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
        self.drop_unfilled_columns()

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        size = 0
        for text, _ in decoding.text_blocks(self, _HEAD):
            start = text[:_ENDING]
            if start.count("\0") > len(start) / 4:  # In UTF-16, it is every other byte.
                self.refuse(
                    "it is not text in a known encoding. Save it as CSV in UTF-8, or give "
                    "--encoding (UTF-16 with no byte-order mark is utf-16-le)."
                )
            lines += text[:-1].split("\n")
            size += len(text)
            has_enough_lines = len(lines) > (self.options.skip or 0) + _FEW_LINES
            has_enough_text = size > 8 * _HEAD and len(lines) > 2
            if has_enough_lines or has_enough_text:
                break
        return lines

    def _separator(self, lines: list[str]) -> str:
        """Find the separator. A model of one column may be given bare lines that hold commas."""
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
                is_csv = self.stored.name.lower().endswith(".csv") and found in ",;"
                return found if is_csv else WHOLE_LINE
        return found

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        self.left_out = {}
        line = 0  # The number of lines before this block.
        unfinished = ""  # The text of a record that the previous block left open.
        for block in self._parsed(wanted, floats):
            if unfinished or line < self.first_line or not line:
                # The block does not start on a row of data, so trim or complete it, and parse that.
                *above, text = (unfinished + block.text).split("\n", max(0, self.first_line - line))
                line, unfinished = line + len(above), ""
                batch = None if block.is_last else self._through_polars(text, wanted, floats)
                block = block._replace(text=text, batch=batch)
            if (batch := block.batch) is None:
                found, n_lines, unfinished = self._line_by_line(block, line)
                batch = self.frame_of(found, wanted, last=block.is_last)
            else:
                n_lines = batch.frame.height
                batch.places = range(line + 1, line + 1 + n_lines)
            batch.done, line = block.done, line + n_lines
            yield batch

    def _line_by_line(self, block: _Block, first_line: int) -> tuple[list[Record], int, str]:
        """The block's records, the lines that they take, and the text of one that is left open."""
        lines, found, unfinished = block.text.split("\n")[:-1], list[Record](), ""
        try:
            for at, cells in records(lines, self.separator, len(self.names)):
                found.append((first_line + at, cells))
        except OpenQuote as quote:
            if not quote.may_close_later or block.is_last or len(block.text) > LONGEST_ROW:
                self._refuse_quote(first_line + quote.index)
            unfinished = "\n".join([*lines[quote.index :], ""])
            del lines[quote.index :]
        if len(self.names) == 1 and self.expected.every_row:
            found = _with_blank_lines(found, first_line, 0 if block.is_last else len(lines))
        return found, len(lines), unfinished

    def _parsed(self, wanted: Sequence[str], floats: Collection[str]) -> Iterator[_Block]:
        """The blocks, of which polars reads the inner ones ahead of their use."""

        def parse(numbered: tuple[int, _Block]) -> _Block:
            number, block = numbered
            if number == 0 or block.is_last:
                return block
            return block._replace(batch=self._through_polars(block.text, wanted, floats))

        return overlapped(parse, enumerate(self._blocks()))

    def skim(
        self, wanted: Sequence[str], floats: Collection[str], n_rows: int
    ) -> Iterator[RawBatch]:
        size, run = self.stored.size, int((_SKIMMED_RUN + 1) * self._line_length)
        if (
            LEAST_SKIM_RATIO * n_rows * self._line_length > size
            or self.options.encoding
            or not self.stored.is_plain
        ):
            return
        runs = []
        with open(self.stored.path, "rb", buffering=0) as file:
            for offset in np.linspace(_ENDING, size - run - _ENDING, n_rows // _SKIMMED_RUN):
                file.seek(max(0, int(offset)))
                data = file.read(run)
                runs.append(data[data.find(b"\n") + 1 : data.rfind(b"\n") + 1])
        with suppress(UnicodeDecodeError):
            text = b"".join(runs).decode().replace("\r\n", "\n")
            if batch := self._through_polars(text, wanted, floats):
                yield batch

    def _blocks(self) -> Iterator[_Block]:
        """Cut the text into blocks, outside quotes where possible.

        The file's last few lines are kept for the last block, which is always read line by line,
        since it may hold totals and footnotes.
        """
        held, done, worth_parsing = "", 0.0, 4 * _ENDING
        for (text, done), (following, _) in pairwise(
            chain(decoding.text_blocks(self), [("", 1.0)])
        ):
            text, held = held + text, ""
            if len(following) > worth_parsing and '"' not in text:
                yield _Block(text, done, is_last=False)
                continue
            cut = _cut_outside_quotes(text, len(text) - _ENDING)
            if cut > worth_parsing:
                yield _Block(text[:cut], done, is_last=False)
                text = text[cut:]
            held = text
        yield _Block(held, done, is_last=True)

    def _through_polars(
        self, text: str, wanted: Sequence[str], floats: Collection[str]
    ) -> RawBatch | None:
        """The block through polars, or None if it holds anything that needs care."""
        separator = self.separator
        if not text or (separator.isspace() and separator != "\t") or not separator.isascii():
            return None
        data, last, quoted = text.encode(), self.names[-1], '"' in text
        if quoted and not self._is_regular(text):
            return None
        needed = {*wanted, self.names[0], last}  # The outer columns show rows that are odd.
        places = [at for at, name in enumerate(self.names) if name in needed]
        # Try to parse the `floats` as numbers at once, and fall back on strings.
        attempts = [floats, ()] if floats and not _may_hold_codes(data, separator) else [()]
        for numeric in attempts:
            schema = {name: pl.Float64 if name in numeric else pl.String for name in self.names}
            try:
                frame = pl.read_csv(
                    data,
                    has_header=False,
                    separator=separator,
                    schema=schema,
                    columns=None if len(places) == len(schema) else places,
                )
            except pl.exceptions.PolarsError:
                continue  # A mark of a blank, a number in another style, or a long row.
            if not quoted and self._looks_odd(frame, data) and not self._is_regular(text):
                return None
            columns = [frame.get_column(name) for name in wanted]
            return RawBatch(pl.DataFrame(columns).rechunk(), range(1, 1 + len(frame)))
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
        if not header or first.dtype != pl.String:
            return False
        return bool((first.str.strip_chars() == header[0]).any())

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
        if width <= _WIDEST_PATTERN:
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


def _may_hold_codes(data: bytes, separator: str) -> bool:
    """Whether a cell starts as 007 or +49 does, which reading it as a number would hide."""
    later = has_padded_number(np.frombuffer(data, np.uint8), np.uint8(ord(separator)))
    return bool(later or re.match(rb"[0+]\d", data))


def _cut_outside_quotes(text: str, limit: int) -> int:
    """The start of a line, at or before `limit`, that has an even number of quotes above it."""
    cut = text.rfind("\n", 0, max(0, limit)) + 1
    if '"' in text and text.count('"', 0, cut) % 2:
        for _ in range(_MOST_QUOTED_LINES):
            below, cut = cut, text.rfind("\n", 0, max(0, cut - 1)) + 1
            if text.count('"', cut, below) % 2:
                break
    return cut


def _with_blank_lines(found: list[Record], first: int, n_lines: int) -> list[Record]:
    """In a file of one column, a blank line is how a blank cell is written."""
    rows, at = list[Record](), first
    for index, cells in found:
        rows += [*((blank, [""]) for blank in range(at, index)), (index, cells)]
        at = index + 1 + "".join(cells).count("\n")
    return rows + [(blank, [""]) for blank in range(at, first + n_lines)]
