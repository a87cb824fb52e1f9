"""The model as SQL, ONNX and JavaScript. Each is loaded on first use, with its library."""

from collections.abc import Sequence
from typing import Any

from naivete.errors import needing
from naivete.model.formula import Formula
from naivete.model.model import Model


def to_sql(
    model: Model,
    table: str,
    dialect: str,
    keep: Sequence[str],
    reasons: int = 0,
    toward: Any = None,
) -> str:
    with needing("sql", "Writing SQL"):
        from naivete.export.sql.query import query_of
    return query_of(Formula.of(model), table, dialect, keep, reasons, toward)


def to_onnx(model: Model) -> Any:
    with needing("onnx", "Writing ONNX"):
        from naivete.export.onnx import graph_of
    return graph_of(Formula.of(model))


def to_js(model: Model) -> str:
    from naivete.export.javascript.module import module_of

    return module_of(model)
