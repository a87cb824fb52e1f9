"""Find the rows in a JSON document, in the layouts that pandas and web services write."""

from collections.abc import Collection
from typing import Any


def rows_of(document: Any, known: Collection[Any]) -> list[Any]:
    """The document's rows, each an object or an array.

    `known` are the names of the columns that the rows are expected to have.
    """
    if isinstance(document, list):
        if any(isinstance(item, dict | list) for item in document):
            return document
        texts = all(isinstance(item, str) for item in document) and len(known) <= 1
        name = next(iter(known), "column_1")
        return [{name: item} for item in document] if texts else [document]
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    if isinstance(document.get("columns"), list) and _is_table(document.get("data")):
        # The columns are named once, as in pandas's "split" layout.
        if all(isinstance(row, list) for row in document["data"]):
            return [document["columns"], *document["data"]]
        return document["data"]
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        # An object of objects is either {row: {column: cell}} or {column: {row: cell}}.
        inner = list(values[0])
        if all(map(str.isdecimal, document)) or any(name in known for name in inner):
            return values
        if inner and all(map(str.isdecimal, inner)):
            return [{name: cells[key] for name, cells in document.items()} for key in inner]
        if len(values) > 1 and not any(
            f"{name}.{key}" in known for name in document for key in inner
        ):
            # If the cells of each inner object have one type, those objects are the columns.
            if all(len(_types(value.values())) <= 1 for value in values):
                return [{name: cells[key] for name, cells in document.items()} for key in inner]
            return values
    lists = all(isinstance(value, list) and not _is_table(value) for value in values)
    if lists and len(set(map(len, values))) == 1:
        return [dict(zip(document, cells)) for cells in zip(*values)]
    # What is left is either one row, or a wrapper whose longest table holds the rows.
    tables = [] if any(name in known for name in document) else _tables_in(document)
    return max(tables, key=len, default=[document])


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _types(cells: Any) -> set[type]:
    return {float if type(cell) is int else type(cell) for cell in cells if cell is not None}


def _tables_in(wrapper: dict[str, Any]) -> list[list[Any]]:
    tables = [value for value in wrapper.values() if _is_table(value)]
    return tables or [
        table
        for inner in wrapper.values()
        if isinstance(inner, dict)
        for table in _tables_in(inner)
    ]
