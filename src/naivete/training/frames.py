"""Frames that are not in memory, as sources: what polars, Dask and Spark have in common."""

import copy
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from typing import Any

from naivete.data.inference import DECIDING_ROWS
from naivete.data.inputs import as_table
from naivete.data.table import Table
from naivete.errors import InputError, needing
from naivete.training.source import (
    Batch,
    Batched,
    Result,
    Source,
    check_same_rows,
    is_name,
    labelled,
    origin_of,
    rows_per_batch,
)
from naivete.tuning.sample import PLACES_PER_STREAM

FAN_IN = 8  # Results that one task joins: few levels of tasks, and little memory in each.

Answer = Callable[[Table], dict[str, Any]]  # Output columns, by name.


def engine_of(X: Any) -> str | None:
    """'polars', 'dask' or 'pyspark' for a lazy frame."""
    engine = type(X).__module__.partition(".")[0]
    if engine == "polars":
        return engine if hasattr(X, "collect_batches") else None
    return engine if engine in ("dask", "pyspark") and hasattr(X, "columns") else None


def source_of(frame: Any, y: Any, weights: Any) -> Source:
    kind = Streamed if engine_of(frame) == "polars" else cluster_module(frame).Cluster
    return kind(frame, Columns(y, weights))


def cluster_module(frame: Any) -> Any:
    extra = "dask" if engine_of(frame) == "dask" else "spark"
    with needing(extra, f"A {extra.title()} frame"):
        return import_module(f"naivete.training.on_{extra}")


def lazy_tables(frame: Any) -> Iterator[Table]:
    """A polars LazyFrame's rows, in at least one batch."""
    size, first_row = rows_per_batch(len(frame.collect_schema())), 0
    for batch in frame.collect_batches(chunk_size=size):
        table = as_table(batch)
        table.first_row, first_row = first_row, first_row + table.n_rows
        yield table
    if not first_row:
        yield as_table(frame.clear().collect())


@dataclass
class Columns:
    """The names of a frame's target and weight columns."""

    target: Any
    weight: Any

    def __post_init__(self) -> None:
        if not is_name(self.target) or not isinstance(self.weight, str | None):
            raise InputError(
                "With a lazy frame, y and sample_weight must be the names of its columns, as in "
                'fit(frame, "label").'
            )

    def split(self, table: Table) -> Batch:
        return labelled(table, self.target, self.weight)


class Streamed(Batched):
    def __init__(self, frame: Any, columns: Columns) -> None:
        self.frame, self.columns, self._first_pass = frame, columns, Counter[Any]()
        self.origin = origin_of(as_table(frame.clear().collect()), columns.target, columns.weight)

    def first(self) -> Table:
        return self.columns.split(as_table(self.frame.head(DECIDING_ROWS).collect()))[0]

    def batches(self) -> Iterator[Batch]:
        by_label = Counter[Any]()
        for table, labels in map(self.columns.split, lazy_tables(self.frame)):
            by_label.update(dict(zip(labels.classes, labels.class_count().tolist())))
            yield table, labels
        self._first_pass = self._first_pass or by_label
        check_same_rows(self._first_pass, by_label)


class Partitioned(Source):
    """Workers fold their own partitions, and join the results in a tree."""

    threads = 1  # The engine already keeps every core busy.

    def __init__(self, frame: Any, columns: Columns) -> None:
        self.frame, self.columns = frame, columns
        head = as_table(self.head())
        self.origin = origin_of(head, columns.target, columns.weight)
        self._first = columns.split(head)[0]

    @abstractmethod
    def head(self) -> Any:
        """The first DECIDING_ROWS rows, as a frame in memory."""

    def first(self) -> Table:
        return self._first


def fold_partition(
    columns: Columns,
    work: Callable[..., Result],
    join: Callable[[Result, Result], Result],
    number: int,
    frames: Iterable[Any],
) -> Result | None:
    """Fold `work` over one partition's frames. The result is None if it has no rows."""
    results, first_row = list[Result](), 0
    try:
        for table in map(as_table, frames):
            table.first_row, table.partition_offset = first_row, number * PLACES_PER_STREAM
            first_row += table.n_rows
            if table.n_rows:
                features, labels = columns.split(table)
                results = [reduce(join, [*results, work(features, labels)])]
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None
    return results[0] if results else None


def join_all(join: Callable[[Result, Result], Result], *results: Result | None) -> Result | None:
    """Join the results into a copy of the first, which an engine needs again if a worker dies."""
    found = [result for result in results if result is not None]
    return reduce(join, found[1:], copy.deepcopy(found[0])) if found else None
