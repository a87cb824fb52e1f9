"""The base of formats that are rows of cells under a header: delimited text and spreadsheets."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from naivete.data.files.heading import Heading
from naivete.data.files.raw import RawBatch, RawFile
from naivete.data.files.records import Record, is_comment
from naivete.errors import counted

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt)\b:?", re.I)


class GridFile(RawFile):
    heading: Heading

    def frame_of(self, rows: Iterable[Record], wanted: Sequence[str], last: bool) -> RawBatch:
        """Rows as strings, without those that are not data. `last` says that the file ends here."""
        width, header = len(self.names), self.heading.header
        kept, places = [], []
        for index, cells in rows:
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

    def _pass_over(self, cells: list[str], line: int) -> None:
        if is_comment(cells) or not any(map(str.strip, cells)):
            self._leave_out("comment" if is_comment(cells) else "empty")
            return
        against = "the header has" if self.heading.header else "other rows have"
        self.refuse(
            f"the row has {counted(len(cells), 'cell')}, but {against} {len(self.names)}. Add or "
            "remove cells, and quote those that hold the separator; or give --separator or --skip.",
            line,
        )

    def _trim_end(self, rows: list[list[str]]) -> None:
        """Spreadsheets leave runs of bare separators, and people a row of totals."""
        end = len(rows)
        while end and not any(map(str.strip, rows[end - 1])):
            end -= 1
        if end and len(rows) - end > 1:
            self._leave_out("empty", len(rows) - end)
            del rows[end:]
        first = rows[end - 1][0].strip() if end > 2 else ""
        if _TOTAL.fullmatch(first) and all(row[0].strip() != first for row in rows[: end - 1]):
            self._leave_out("totals")
            del rows[end - 1 :]

    def _leave_out(self, reason: str, rows: int = 1) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + rows


def _same(cells: list[str], header: list[str]) -> bool:
    return [cell.strip() for cell in cells] == header[: len(cells)]
