"""Send each form of X its own way: to memory, a file's reader, a lazy frame or a cluster."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.exceptions import DataConversionWarning

from naivete.data.inputs import as_table, is_path
from naivete.data.kinds import Declared
from naivete.data.labels import probability_names
from naivete.data.skipped import SkippedCells
from naivete.data.table import Table
from naivete.errors import InputError
from naivete.estimators.answers import labels
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.training.frames import cluster_module, engine_of, lazy_tables, source_of
from naivete.training.source import InMemory, Source


def source(
    X: Any, y: Any, weights: Any, model: Model | None, declared: Declared, also: Sequence[Any] = ()
) -> Source:
    """Labelled rows, for that model or for a new one. `also` is as for `files_for`."""
    if is_path(X):
        from naivete.files.options import Options
        from naivete.files.sources import files_for, training_files

        if model is None:
            return training_files(X, Options(), declared, y, weights)
        return files_for(model, X, Options(), y, weights, also)
    if y is None and model is not None:
        y = model.origin.target
    if engine_of(X):
        return source_of(X, y, weights)
    if not hasattr(y, "__len__") and hasattr(y, "__array__") and not np.isscalar(y):
        y = np.asarray(y)
    if getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
        y = np.asarray(y)[:, 0]
    return InMemory(X, y, weights)


def answer(model: Model, X: Any, how: Callable[[Scorer, Table], ndarray]) -> Any:
    """Apply `how` to the rows of X. The result is an array, or a lazy frame for a cluster's."""
    if not is_path(X):
        if (engine := engine_of(X)) is None:
            return model.answer(as_table(X), how)
        if engine != "polars":
            return _lazily(copy.copy(model), X, how)
    skipped = SkippedCells()
    whole = np.concatenate([model.answer(table, how, skipped) for table in tables(model, X)])
    skipped.report(len(whole), model.relies_on)
    return whole


def tables(model: Model, X: Any) -> Iterable[Table]:
    """Rows that need no labels, a batch at a time."""
    if is_path(X):
        return (table for table, _ in _reader(model, X).tables())
    if (engine := engine_of(X)) not in (None, "polars"):
        raise InputError("This needs rows on this machine. Collect a sample, or give their files.")
    return [as_table(X)] if engine is None else lazy_tables(X)


def as_batch(row: Any) -> Any:
    """One row as a table, with its names if it has any."""
    if hasattr(row, "toarray"):
        return row.reshape(1, -1)
    return [dict(row) if hasattr(row, "keys") else row]


def is_question(model: Model, X: Any) -> bool:
    """Whether X is one row, and not a table or a file."""
    if isinstance(X, str):
        return "text" in model.plan.schema.kinds and not os.path.exists(X) and "*." not in X
    if (
        isinstance(X, list | tuple)
        and len(X) == len(model.plan.schema.columns) > 1
        and not is_path(X)
    ):
        return all(isinstance(cell, str) or not np.iterable(cell) for cell in X)
    return isinstance(X, Mapping) and not any(np.ndim(value) for value in X.values())


def whole_table(model: Model, X: Any) -> Table:
    return as_table(_reader(model, X).whole() if is_path(X) else X)


def _reader(model: Model, paths: Any) -> Any:
    from naivete.files.for_model import reader_for
    from naivete.files.options import Options

    return reader_for(model, paths, Options(), every_row=True)


def _lazily(model: Model, frame: Any, how: Callable[[Scorer, Table], ndarray]) -> Any:
    """Workers get the model as it is now, and answer in columns."""
    engine = cluster_module(frame)
    model.settings = replace(model.settings, n_jobs=1)
    # Binding a table without rows reports a missing column now, and not later on a worker.
    no_rows = as_table(dict.fromkeys(engine.column_names(frame), ()))
    model.plan.schema.bind(no_rows)
    classes = model.scorer().labels
    names = ["prediction"] if how is labels else probability_names(classes.tolist())

    def columns(table: Table) -> dict[str, Any]:
        return dict(zip(names, np.atleast_2d(model.answer(table, how).T)))

    example = dict.fromkeys(names, classes if how is labels else np.zeros(1))
    return engine.answered(frame, columns, example)
