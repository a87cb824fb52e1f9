"""One row, given as a dict, a list, a named tuple or a string, read without building columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from naivete.data.names import hint, positions_of
from naivete.data.schema import Schema
from naivete.data.table import Name, RowTable, Table
from naivete.data.values import filled, plain
from naivete.errors import InputError, counted, listed, shown


class Row(NamedTuple):
    cells: list[Any]  # One for each of the schema's columns.
    asked: frozenset[int] | None  # The columns that it names, if that is not all of them.

    def features(self, schema: Schema) -> Table:
        features = schema.as_features(RowTable(self.cells, schema.columns), None)
        features.asked = self.asked
        return features


def read_row(schema: Schema, row: Any, passed_over: Sequence[Name] = ()) -> Row:
    """The row may also name the columns in `passed_over`, such as the target.

    For a growing schema it may name any, since a row is often answered before it brings a column.
    """
    if type(row) is dict and tuple(row) == schema.columns:
        return Row(list(row.values()), None)
    if isinstance(row, str):
        if len(schema.used) != 1 and len(schema.columns) != 1:
            raise InputError(f"Give a dict with some of the columns {listed(schema.columns)}.")
        row = {schema.columns[schema.used[0] if schema.used else 0]: row}
    if hasattr(row, "toarray"):
        row = row.toarray().ravel()
    if hasattr(row, "keys"):
        return _by_name(schema, dict(row), passed_over)
    if not hasattr(row, "__iter__"):
        raise InputError(f"A row must be a dict, a list or a string, not {shown(row)}.")
    fields = getattr(row, "_fields", None)
    if isinstance(row, tuple) and fields and schema.positions.keys() >= set(fields):
        return _by_name(schema, dict(zip(fields, row)), passed_over)
    cells = row.tolist() if isinstance(row, np.ndarray) else list(row)
    if len(cells) != len(schema.columns):
        raise InputError(
            f"The row has {counted(len(cells), 'value')}, but the model has "
            f"{counted(len(schema.columns), 'column')}. Use None for a blank, or a dict."
        )
    return Row(cells, None)


def _by_name(schema: Schema, row: dict[Name, Any], passed_over: Sequence[Name]) -> Row:
    positions = [schema.positions.get(name) for name in row]
    if None in positions:
        positions = positions_of(row, schema.columns)
    cells: list[Any] = [None] * len(schema.columns)
    for (name, value), position in zip(row.items(), positions):
        if position is not None:
            cells[position] = value
        elif not schema.growing and positions_of([name], passed_over) == [None]:
            raise InputError(f"The model has no column {shown(name)}. {hint(name, schema.columns)}")
    asked = frozenset(position for position in positions if position is not None)
    return Row(cells, None if len(asked) == len(cells) else asked)


def may_widen(schema: Schema, row: Any, passed_over: Sequence[Name]) -> bool:
    """Whether a row names a new column, or fills one that has been blank so far."""
    if schema.growing and _names_new_column(schema, row):
        return True
    if not schema.always_blank:
        return False
    cells = read_row(schema, row, passed_over).cells
    return any(filled(plain(cells[column])) is not None for column in schema.always_blank)


def _names_new_column(schema: Schema, row: Any) -> bool:
    if not hasattr(row, "keys") or tuple(row.keys()) == schema.columns:
        return False
    return not all(map(schema.positions.__contains__, row.keys()))


def under_own_names(schema: Schema, row: Any) -> Table:
    """The row as a table that keeps the columns which the schema does not have."""
    if not hasattr(row, "keys"):
        return RowTable(read_row(schema, row).cells, schema.columns)
    cells = dict(row) if schema.growing else dict.fromkeys(schema.columns) | dict(row)
    table = RowTable(list(cells.values()), tuple(cells))
    table.from_dicts = True
    return table
