"""The base of formats that are rows of cells under a header: delimited text and spreadsheets."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from naivete.data.values import as_number
from naivete.errors import counted
from naivete.files.header_odds import is_value
from naivete.files.heading import Heading, spare_columns
from naivete.files.raw import RawBatch, RawFile
from naivete.files.records import Record, is_comment, is_rule

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt)\b:?", re.I)
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? in set.*|\[\d+ rows x \d+ columns\]")
_MOST_FOOTNOTES = 10  # Lines. A few empty rows may lie between them.


class GridFile(RawFile):
    heading: Heading

    def drop_unfilled_columns(self) -> None:
        """A separator at the end of each line makes no column, unless some row fills it."""
        if not (spare := spare_columns(self.names)):
            return
        filled = set[str]()
        for batch in self.batches(spare):
            filled.update(own.name for own in batch.frame if (own.str.strip_chars() != "").any())
        while self.names[-1] in spare and self.names[-1] not in filled:
            self.names.pop()

    def frame_of(self, rows: Sequence[Record], wanted: Sequence[str], last: bool) -> RawBatch:
        """Rows as strings, without those that are not data. `last` says that the file ends here."""
        width, header = len(self.names), self.heading.header
        kept, places, n_named = [], [], width - len(spare_columns(self.names))
        for index, cells in self._without_footnotes(rows) if last else rows:
            if n_named <= len(cells) < width:
                cells = cells + [""] * (width - len(cells))
            if len(cells) != width:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    self._pass_over(cells, index + 1)
                    continue
                cells = cells[:width]
            if header and cells[0].strip() == header[0] and width > 1 and _same(cells, header):
                self._leave_out("repeated header")
                continue
            kept.append(cells)
            places.append(index + 1)
        if last:
            self._trim_end(kept)
        columns = dict(zip(self.names, zip(*kept) if kept else [()] * width))
        frame = pl.DataFrame([pl.Series(name, columns[name], pl.String) for name in wanted])
        batch = RawBatch(frame, np.array(places[: len(kept)], np.int64))
        empty = np.array([not any(map(str.strip, cells)) for cells in kept], bool)
        if empty.any() and not self.expected.every_row:
            self._leave_out("empty", int(empty.sum()))
            return RawBatch(frame.filter(~empty), np.asarray(batch.places)[~empty])
        return batch

    def _without_footnotes(self, rows: Sequence[Record]) -> Sequence[Record]:
        """A few lone phrases at the end are notes, if a gap sets them apart from the table."""
        filled = [row for row in rows[-4 * _MOST_FOOTNOTES :] if any(map(str.strip, row[1]))]
        for (above, cells), (index, note) in reversed(list(pairwise(filled[-_MOST_FOOTNOTES:]))):
            first = note[0].strip()
            lone = len(note) == 1 or (len(self.names) > 2 and not any(map(str.strip, note[1:])))
            if len(self.names) == 1 or not lone or " " not in first or is_value(first):
                break
            gap = index > above + 1 + "".join(cells).count("\n")
            if gap and len(cells) >= len(self.names):
                self._leave_out("footnote", sum(at >= index for at, _ in filled))
                return [row for row in rows if row[0] < index]
        return rows

    def _pass_over(self, cells: list[str], line: int) -> None:
        """Leave out a row of the wrong width if it is empty or a comment. Refuse any other."""
        text = " ".join(cells).strip()
        if not text:
            self._leave_out("empty")
            return
        if (self.heading.comments and is_comment(cells)) or is_rule(text) or _ROW_COUNT.match(text):
            self._leave_out("comment")
            return
        against = "the header has" if self.heading.header else "other rows have"
        self.refuse(
            f"the row has {counted(len(cells), 'cell')}, but {against} {len(self.names)}. Add or "
            "remove cells, and quote those that hold the separator; or give --separator or --skip.",
            line,
        )

    def _trim_end(self, rows: list[list[str]]) -> None:
        """Drop the empty rows and the row of totals that a spreadsheet may end with."""
        end = len(rows)
        while end and not any(map(str.strip, rows[end - 1])):
            end -= 1
        if end and len(rows) - end > 1:
            self._leave_out("empty", len(rows) - end)
            del rows[end:]
        categories = self.expected.values.get(self.names[0], ())
        may_be_totals = end > 2 and rows[end - 1][0].strip() not in categories
        if may_be_totals and _is_totals(rows[end - 1], rows[: end - 1]):
            self._leave_out("totals")
            del rows[end - 1 :]

    def _leave_out(self, reason: str, rows: int = 1) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + rows


def _is_totals(row: list[str], above: list[list[str]]) -> bool:
    """'total' can be a category too, so the other cells must look like sums."""
    name, *others = map(str.strip, row)
    if not _TOTAL.fullmatch(name) or any(other[0].strip() == name for other in above):
        return False
    if not any(others) or not all(is_value(cell) for cell in others if cell):
        return False
    return "" in others or any(
        math.isclose(as_number(cell) or math.nan, sum(as_number(r[at]) or 0 for r in above))
        for at, cell in enumerate(others, start=1)
    )


def _same(cells: list[str], header: list[str]) -> bool:
    return [cell.strip() for cell in cells] == header[: len(cells)]
