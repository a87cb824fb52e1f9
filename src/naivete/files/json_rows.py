"""JSON Lines, and JSON documents that hold rows."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NoReturn

import polars as pl

from naivete.errors import InputError, counted, listed
from naivete.files.decoding import pieces, text_blocks
from naivete.files.heading import find_heading
from naivete.files.json_layouts import rows_of
from naivete.files.raw import RawBatch, RawFile

# A batch of parsed values, the place of each, and the share of the file that has been read.
_Values = tuple[list[Any], Sequence[int], float]
_FENCE_OR_COMMENT = re.compile(r"^[ \t]*(?:```|//).*", re.M)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_LINES_NAME = re.compile(r"\.(jsonl|ndjson)\b", re.I)
_SPACE = re.compile(r"\s*")


class JsonFile(RawFile):
    """Rows need not agree on keys or types, so cells are typed as a text file's are."""

    def open(self) -> None:
        try:
            self._find_columns()
        except RecursionError:
            self.refuse("it is nested too deeply to be a table. Give an array of flat objects.")

    def _find_columns(self) -> None:
        head = "".join(text for text, _ in islice(pieces(self, 2**20), 4))
        first, _, rest = _FENCE_OR_COMMENT.sub("", head).strip().partition("\n")
        if not first:
            self.refuse("it is empty. Check that the export finished.")
        self.whole: _Values | None = None
        # A single object could wrap the table, unless the file's name says that it is a row.
        is_named_lines = first.startswith("{") and _LINES_NAME.search(self.stored.title)
        has_lines = (rest or is_named_lines) and self._is_value(first)
        if self.options.format != "jsonl" and not has_lines:
            self.unit, self.whole = "row", self._document()
        self.notes.append("JSON" if self.whole else "JSON Lines")
        # Where rows are arrays, `top` is the header's place and `width` is each array's length.
        self.top, self.width, self.names = 0, 0, []
        rows, places, _ = next(batch for batch in self._values() if batch[0])
        if isinstance(rows[0], list):
            self._name_arrays(rows[:200], places)
            return
        self.has_optional_columns = True
        names: dict[str, None] = {}
        for rows, _, _ in self._rows():
            names |= dict.fromkeys(chain.from_iterable(rows))
            self.check_width(len(names))
        self.names = list(names)
        if broken := list(filter(_LONE_SURROGATE.search, names)):
            self.refuse(f"the key {listed(broken)} is not text. Rename it.")
        if not names:
            self.refuse("its rows have no keys. Check that the export finished.")

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        for rows, places, done in self._rows():
            columns = []
            for name in wanted:
                cells = [row.get(name) for row in rows]
                if float in map(type, cells):
                    self.fractional.add(name)
                columns.append(_series(name, list(map(self._as_text, cells))))
            yield RawBatch(pl.DataFrame(columns), places, done)

    def _name_arrays(self, rows: list[Any], places: Sequence[int]) -> None:
        self.width, self.options = len(rows[0]), replace(self.options, skip=0)
        sample = [
            (place - 1, [self._as_text(cell) or "" for cell in self._array(row, place)])
            for row, place in zip(rows, places)
        ]
        heading = find_heading(self, sample, ())
        self.names, self.top = heading.names, places[heading.start - 1] if heading.header else 0

    def _rows(self) -> Iterator[_Values]:
        for values, places, done in self._values():
            kept = [(value, at) for value, at in zip(values, places) if at > self.top]
            yield [self._row(*row) for row in kept], [at for _, at in kept], done

    def _values(self) -> Iterator[_Values]:
        if self.whole:
            yield self.whole
            return
        first = 1
        for text, done in text_blocks(self):
            lines = text.split("\n")[:-1]
            places = [
                at
                for at, line in enumerate(lines, first)
                if line.strip() and not _FENCE_OR_COMMENT.match(line)
            ]
            yield [self._parse(lines[at - first], at) for at in places], places, done
            first += len(lines)

    def _document(self) -> _Values:
        """One value, or several one after another, as jq prints them."""
        text = _FENCE_OR_COMMENT.sub("", "".join(text for text, _ in pieces(self)))
        decoder, values, at = json.JSONDecoder(object_pairs_hook=self._object), [], 0
        known = [str(name) for name in self.expected.kinds or self.expected.names]
        try:
            while (gap := _SPACE.match(text, at)) and gap.end() < len(text):
                value, at = decoder.raw_decode(text, gap.end())
                values.append(value)
        except InputError:
            raise
        except ValueError as error:
            self._refuse_syntax(error, 1)
        rows = rows_of(values[0], known) if len(values) == 1 else values
        if not rows:
            self.refuse("it has no rows. Give an array of objects, or one object a line.")
        return rows, range(1, len(rows) + 1), 1.0

    def _is_value(self, line: str) -> bool:
        try:
            json.loads(line, object_pairs_hook=self._object)
        except InputError:
            raise
        except ValueError:
            return False
        return True

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            twice = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
            self.refuse(f"an object has duplicate keys: {listed(twice)}. Give each its own name.")
        return found

    def _parse(self, text: str, line: int) -> Any:
        try:
            return json.loads(text)
        except ValueError as error:
            self._refuse_syntax(error, line)

    def _refuse_syntax(self, error: Exception, line: int) -> NoReturn:
        self.unit = "line"
        column = f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        self.refuse(
            f"it is not valid JSON ({getattr(error, 'msg', error)}{column}). Correct it there, or "
            "give --format text if it is not JSON.",
            line + getattr(error, "lineno", 1) - 1,
        )

    def _array(self, value: Any, place: int) -> list[Any]:
        if not isinstance(value, list) or len(value) != self.width:
            self.refuse(
                f"the row is not an array of {counted(self.width, 'cell')}, as the first is. Write "
                "null for a blank cell.",
                place,
            )
        return value

    def _row(self, value: Any, place: int) -> dict[str, Any]:
        if self.width:
            return dict(zip(self.names, self._array(value, place)))
        if not isinstance(value, dict):
            self.refuse('the row is not an object. Write it as {"column": value}.', place)
        is_nested = dict in map(type, value.values())
        return self._object(list(_flattened(value))) if is_nested else value

    def _as_text(self, value: Any) -> str | None:
        if value is None or type(value) is str:
            return value
        if type(value) in (int, float):
            return self.number_as_text(value)
        return json.dumps(value, ensure_ascii=False)


def _series(name: str, cells: list[str | None]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeEncodeError:  # Half an emoji, left where a program cut a message short.
        return pl.Series(name, [c and _LONE_SURROGATE.sub("\ufffd", c) for c in cells], pl.String)


def _flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
