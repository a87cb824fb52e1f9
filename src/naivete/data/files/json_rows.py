"""JSON Lines, and JSON arrays of rows."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from naivete.data.files.decoding import text_blocks
from naivete.data.files.raw import RawBatch, RawFile

_Rows = tuple[list[dict[str, Any]], Sequence[int], float]


class JsonFile(RawFile):
    """Rows need not agree on keys or types, so cells are typed as a text file's are."""

    def open(self) -> None:
        self.whole: list[_Rows] | None = None
        head = next(text_blocks(self, 2**16), ("", 0))[0].strip()
        if not head:
            self.refuse("it is empty. Check that the export finished.")
        if self.options.format != "jsonl" and not _is_row(head.partition("\n")[0]):
            self.unit, self.whole = "row", [self._document()]
        self.notes.append("JSON" if self.whole else "JSON Lines")
        names: dict[str, None] = {}
        for rows, _, _ in self._rows():
            names |= dict.fromkeys(chain.from_iterable(rows))
            self.check_width(len(names))
        self.names = list(names)

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        for rows, places, done in self._rows():
            columns = [
                pl.Series(n, [_as_text(row.get(n)) for row in rows], pl.String) for n in wanted
            ]
            yield RawBatch(pl.DataFrame(columns), places, done)

    def _rows(self) -> Iterator[_Rows]:
        if self.whole:
            yield from self.whole
            return
        first = 1
        for text, done in text_blocks(self):
            lines = text.split("\n")[:-1]
            places = [at for at, line in enumerate(lines, start=first) if line.strip()]
            yield [self._row(self._parse(lines[at - first], at), at) for at in places], places, done
            first += len(lines)

    def _document(self) -> _Rows:
        document = self._parse("".join(text for text, _ in text_blocks(self)), 1)
        if isinstance(document, dict):
            lists = [value for value in document.values() if isinstance(value, list)]
            if len(lists) == len(document) > 1 and len(set(map(len, lists))) == 1:  # Columns.
                document = [dict(zip(document, cells)) for cells in zip(*lists)]
            else:
                document = lists[0] if len(lists) == 1 else [document]
        if not isinstance(document, list) or not document:
            self.refuse("it has no rows. Give an array of objects, or one object a line.")
        places = range(1, len(document) + 1)
        return list(map(self._row, document, places)), places, 1.0

    def _parse(self, text: str, line: int) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            self.unit = "line"
            self.refuse(
                f"it is not valid JSON ({getattr(error, 'msg', error)}).",
                line + getattr(error, "lineno", 1) - 1,
            )

    def _row(self, value: Any, place: int) -> dict[str, Any]:
        if isinstance(value, list):
            return {f"column_{number}": cell for number, cell in enumerate(value, start=1)}
        if not isinstance(value, dict):
            self.refuse("a row must be an object or an array.", place)
        return _flattened(value) if dict in map(type, value.values()) else value


def _is_row(line: str) -> bool:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return False
    cells = list(row.values()) if isinstance(row, dict) else row
    nested = [
        cell for cell in cells if isinstance(cell, list if isinstance(row, dict) else list | dict)
    ]
    return (
        bool(cells)
        and len(nested) < len(cells)
        and not any(c and isinstance(c, list) and isinstance(c[0], dict) for c in nested)
    )


def _flattened(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= (
            _flattened(value, f"{prefix}{name}.")
            if isinstance(value, dict)
            else {prefix + name: value}
        )
    return flat


def _as_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return repr(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)
