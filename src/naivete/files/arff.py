"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Collection, Iterator, Sequence

from naivete.errors import shown
from naivete.files.decoding import text_blocks
from naivete.files.grid import GridFile
from naivete.files.heading import Heading
from naivete.files.raw import RawBatch
from naivete.training.source import BATCH_CELLS

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s,'\"}}])%)*")
_WEIGHT = re.compile(r",\s*\{[\d.]+\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class ArffFile(GridFile):
    def open(self) -> None:
        self.notes.append("ARFF")
        self.names = []
        self.defaults: list[str] = []  # What a sparse row leaves out.
        for index, line, _ in self._lines():
            if line.lower().startswith("@data") and self.names:
                self.first_line, self.heading = index + 1, Heading(self.names, 0, None)
                return
            if match := _ATTRIBUTE.match(line):
                name, declared = _unquoted(match[1]), match[2]
                if name in self.names:
                    self.refuse(
                        f"the attribute {shown(name)} is a duplicate. Rename it.", index + 1
                    )
                self._declare(name, declared, index + 1)
        self.refuse("it lacks @attribute lines or an @data line. Check that the export finished.")

    def _declare(self, name: str, declared: str, line: int) -> None:
        self.names.append(name)
        self.defaults.append("0")
        if declared.startswith("{"):
            values = _split(declared.strip("{} \t"))
            self.kinds[name], self.defaults[-1] = "categorical", values[0]
            self.categories[name] = [value for value in values if value not in ("", "?")]
        elif declared.lower().startswith(("numeric", "real", "integer")):
            self.numeric.add(name)
        elif declared.lower().startswith("relational"):
            self.refuse("a relational attribute is not a column. Flatten it in Weka.", line)
        else:
            self.defaults[-1] = ""

    def _lines(self) -> Iterator[tuple[int, str, float]]:
        first = 0
        for text, done in text_blocks(self):
            lines = text.split("\n")[:-1]
            for index, line in enumerate(map(str.strip, lines), start=first):
                if "%" in line and (match := _UNCOMMENTED.match(line)):
                    line = match[0].strip()
                if line:
                    yield index, line, done
            first += len(lines)

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        rows, self.left_out = [], {}
        for index, line, done in self._lines():
            if index >= self.first_line:
                rows.append((index, self._cells(line, index + 1)))
            if len(rows) * len(self.names) > BATCH_CELLS // 2:
                batch, rows = self.frame_of(rows, wanted, last=False), []
                batch.done = done
                yield batch
        yield self.frame_of(rows, wanted, last=False)

    def _cells(self, line: str, number: int) -> list[str]:
        if line.endswith("}") and _WEIGHT.search(line):
            self.refuse(
                "the row ends in a {weight}. Make the weights an attribute, and give --weight.",
                number,
            )
        if not line.startswith("{"):
            return _split(line) if len(self.names) > 1 else [_unquoted(line)]
        cells = list(self.defaults)
        for entry in filter(str.strip, _CELL.findall(line.strip("{} "))):
            column, _, value = entry.replace("\t", " ", 1).partition(" ")
            if not column.isdecimal() or int(column) >= len(cells):
                self.refuse(
                    f"the sparse entry {shown(entry)} names no attribute. Correct it.", number
                )
            cells[int(column)] = _unquoted(value)
        return cells


def _split(line: str) -> list[str]:
    """Weka takes commas or spaces between values."""
    words = _WORD.findall(line) if "," not in re.sub(_QUOTED, "", line) else _CELL.findall(line)
    return [_unquoted(word) for word in words or [""]]


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return cell
