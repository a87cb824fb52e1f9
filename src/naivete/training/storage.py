"""How the training columns were stored. An export to SQL must read them in the same way."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from naivete.data.columns import DURATION, Column
from naivete.data.names import positions_of
from naivete.data.schema import Schema
from naivete.data.table import MatrixTable, Name, SparseTable, Table
from naivete.data.values import plain
from naivete.model.origin import SEVERAL_ZONES

_CELLS_READ = 500  # From all over the column, which is enough to meet summer time.


def storage_of(schema: Schema, first_rows: Table) -> dict[Name, str]:
    """As `Origin.storage`."""
    if isinstance(first_rows, MatrixTable | SparseTable):
        return {}
    places = positions_of(schema.columns, first_rows.names)
    columns = ((column, places[column]) for column in schema.used)
    found = {
        schema.columns[column]: _storage(
            first_rows.column(at), schema.kinds[column], first_rows.n_rows
        )
        for column, at in columns
        if at is not None and schema.kinds[column] not in ("categorical", "text")
    }
    return {name: storage for name, storage in found.items() if storage}


def _storage(column: Column, kind: str, n_rows: int) -> str:
    if column.storage or column.holds != "other":
        return column.storage
    n_read = min(n_rows, _CELLS_READ if kind == "date" else 10)
    rows = np.linspace(0, n_rows - 1, n_read).astype(np.int64)
    cells = list(map(plain, column.take(rows).cells()))
    if any(isinstance(cell, timedelta) for cell in cells):
        return DURATION
    zones = set(filter(None, map(_zone, cells))) if kind == "date" else set()
    return SEVERAL_ZONES if len(zones) > 1 else "".join(zones)


def _zone(cell: Any) -> str:
    if isinstance(cell, str):
        with suppress(ValueError):
            cell = datetime.fromisoformat(cell.strip())
    return str(cell.tzinfo) if isinstance(cell, datetime) and cell.tzinfo else ""
