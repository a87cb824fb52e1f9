"""The model as SQL and as ONNX. Their libraries are optional, and load on first use."""

from collections.abc import Sequence
from typing import Any

from naivete.errors import needing
from naivete.model.formula import Formula
from naivete.model.model import Model


def to_sql(model: Model, table: str, dialect: str, keep: Sequence[str]) -> str:
    with needing("sql", "Writing SQL"):
        from naivete.export.sql import query_of
    return query_of(Formula.of(model), table, dialect, keep)


def to_onnx(model: Model) -> Any:
    with needing("onnx", "Writing ONNX"):
        from naivete.export.onnx import graph_of
    return graph_of(Formula.of(model))
