"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Collection, Iterator, Sequence

from naivete.data.files.decoding import text_blocks
from naivete.data.files.grid import GridFile
from naivete.data.files.heading import Heading
from naivete.data.files.raw import RawBatch
from naivete.errors import shown

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class ArffFile(GridFile):
    def open(self) -> None:
        self.notes.append("ARFF")
        self.names = []
        self.defaults: list[str] = []  # What a sparse row leaves out.
        for index, line, _ in self._lines():
            if line.lower().startswith("@data"):
                self.first_line, self.heading = index + 1, Heading(self.names, 0, None)
                return
            if match := _ATTRIBUTE.match(line):
                name, nominal = _unquoted(match[1]), match[2].startswith("{")
                if name in self.names:
                    self.refuse(
                        f"the attribute {shown(name)} is a duplicate. Rename it.", index + 1
                    )
                self.names.append(name)
                if nominal:
                    self.kinds[name] = "categorical"
                self.defaults.append(
                    _unquoted(_CELL.findall(match[2].strip("{} "))[0]) if nominal else "0"
                )
        self.refuse("it has no @data line, so it is not complete ARFF.")

    def _lines(self) -> Iterator[tuple[int, str, float]]:
        first = 0
        for text, done in text_blocks(self):
            lines = text.split("\n")[:-1]
            for index, line in enumerate(map(str.strip, lines), start=first):
                if line and not line.startswith("%"):
                    yield index, line, done
            first += len(lines)

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        rows = []
        for index, line, done in self._lines():
            if index >= self.first_line:
                rows.append((index, self._cells(line, index + 1)))
            if len(rows) * len(self.names) > 2**21:
                batch, rows = self.frame_of(rows, wanted, last=False), []
                batch.done = done
                yield batch
        yield self.frame_of(rows, wanted, last=False)

    def _cells(self, line: str, number: int) -> list[str]:
        if not line.startswith("{"):
            return [_unquoted(cell) for cell in _CELL.findall(line)]
        cells = list(self.defaults)
        for entry in filter(str.strip, _CELL.findall(line.strip("{} "))):
            column, _, value = entry.partition(" ")
            if not column.isdecimal() or int(column) >= len(cells):
                self.refuse(f"the sparse entry {shown(entry)} names no attribute.", number)
            cells[int(column)] = _unquoted(value)
        return cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return cell
