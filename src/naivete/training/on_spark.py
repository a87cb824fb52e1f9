"""Spark DataFrames. Rows reach the workers' Python as Arrow batches."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any, cast

import pyarrow as pa
from pyarrow import compute
from pyspark import TaskContext
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType, TimestampType

from naivete.data.inference import DECIDING_ROWS
from naivete.data.inputs import as_table
from naivete.errors import InputError, shown
from naivete.training.frames import (
    FAN_IN,
    Answer,
    Columns,
    Partitioned,
    fold_partition,
    join_all,
)
from naivete.training.source import BATCH_CELLS, LEAST_SKIM_RATIO, Batch, Result

_ASSUMED_PARTITIONS = FAN_IN**3  # Spark Connect does not tell. This gives two levels of joins.
_RESULT = "place long, result binary"  # Pickled, and only ever passed within this one job.


class _ForArrow:
    """A frame in a form that reaches Python alike by every route, and the way back to a table.

    Columns get plain names, since Spark reads a point in a name as a field of a struct. Timestamps
    become the session's local time, where else the driver would get UTC. A vector becomes an array.
    """

    def __init__(self, frame: Any) -> None:
        self.names = list(frame.columns)
        self.vectors = [isinstance(field.dataType, VectorUDT) for field in frame.schema.fields]

    def renamed(self, frame: Any) -> Any:
        return frame.toDF(*(f"c{at}" for at in range(len(self.names))))

    def converted(self, frame: Any) -> list[Any]:
        """Expressions for the columns of `renamed`."""
        columns = []
        for at, field in enumerate(frame.schema.fields):
            column = functions.col(f"c{at}")
            if isinstance(field.dataType, TimestampType):
                column = column.cast("timestamp_ntz")
            column = vector_to_array(column) if self.vectors[at] else column
            columns.append(column.alias(f"x{at}"))
        return columns

    def table(self, rows: Any) -> Any:
        """Arrow rows of `converted`, under their own names. Vector v gives v[0], v[1] and so on."""
        columns = {}
        for at, name in enumerate(self.names):
            cells = rows[f"x{at}"]
            if not self.vectors[at]:
                columns[name] = cells
                continue
            lengths = compute.unique(compute.list_value_length(cells).drop_null()).to_pylist()
            if len(lengths) > 1:
                raise InputError(f"The vectors in column {shown(name)} differ in length.")
            for index in range(max(lengths, default=0)):
                columns[f"{name}[{index}]"] = compute.list_element(cells, index)
        return pa.table(columns)


def column_names(frame: Any) -> list[str]:
    """As a model sees them. Only a vector column takes a look at the first row."""
    return _first_rows(frame, 1).column_names if any(_ForArrow(frame).vectors) else frame.columns


def _first_rows(frame: Any, n_rows: int) -> Any:
    form = _ForArrow(frame)
    return form.table(form.renamed(frame).select(form.converted(frame)).limit(n_rows).toArrow())


class Cluster(Partitioned):
    def __init__(self, frame: Any, columns: Columns) -> None:
        self.form = _ForArrow(frame)
        self.converted = self.form.renamed(frame).select(self.form.converted(frame))
        super().__init__(frame, columns)

    def head(self) -> Any:
        return _first_rows(self.frame, DECIDING_ROWS)

    def skimmed(self, n_rows: int) -> Iterator[Batch]:
        """Spark samples far quicker than it hands every row to Python."""
        if LEAST_SKIM_RATIO * n_rows < (size := self.frame.count()):
            rows = self.converted.sample(n_rows / size, seed=0).toArrow()
            yield self.columns.split(as_table(self.form.table(rows)))

    def _n_partitions(self) -> int:
        is_connect = type(self.frame).__module__.startswith("pyspark.sql.connect")
        return _ASSUMED_PARTITIONS if is_connect else self.frame.rdd.getNumPartitions()

    def fold(self, work: Callable[..., Result], join: Callable[[Result, Result], Result]) -> Result:
        columns, form = self.columns, self.form

        def each(batches: Iterator[Any]) -> Iterator[Any]:
            number = TaskContext.get().partitionId()  # type: ignore[union-attr]
            tables = map(form.table, _regrouped(batches))
            yield from _row(
                number, lambda: fold_partition(columns, work, join, number, tables)
            ).to_batches()

        def joined(rows: Any) -> Any:
            return _row(rows["place"][0].as_py() // FAN_IN, lambda: join_all(join, *_results(rows)))

        level, count = self.converted.mapInArrow(each, _RESULT), self._n_partitions()
        while count > FAN_IN:
            level = level.groupBy(functions.floor(level.place / FAN_IN)).applyInArrow(
                joined, _RESULT
            )
            count = -(-count // FAN_IN)
        return cast("Result", join_all(join, *_results(level.toArrow())))


def _row(place: int, compute: Callable[[], Any]) -> Any:
    """Bad input travels as a result, so that the user gets our message and not a Java trace."""
    try:
        result = compute()
    except InputError as error:
        result = error
    return pa.table({"place": [place], "result": [pickle.dumps(result)]})


def _results(rows: Any) -> list[Any]:
    results = list(map(pickle.loads, rows.sort_by("place")["result"].to_pylist()))
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results


def _regrouped(batches: Iterator[Any]) -> Iterator[Any]:
    """Spark's batches are too small to be worth a call each."""
    held = []
    for batch in batches:
        held.append(batch)
        if len(held) * batch.num_rows * batch.num_columns >= BATCH_CELLS // 2:
            yield pa.Table.from_batches(held).combine_chunks()
            held = []
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def answered(frame: Any, answer: Answer, example: dict[str, Any]) -> Any:
    """The frame with the answer's columns added, since Spark rows have no index to join on."""
    form = _ForArrow(frame)
    both = form.renamed(frame).select("*", *form.converted(frame))
    kept = {f"c{at}": name for at, name in enumerate(form.names) if name not in example}
    fields = [both.schema[alias] for alias in kept]
    added = [
        StructField(f"y{at}", from_arrow_type(pa.array(values).type))
        for at, values in enumerate(example.values())
    ]

    def work(batches: Iterator[Any]) -> Iterator[Any]:
        for rows in _regrouped(batches):
            answers = answer(as_table(form.table(rows))).values()
            columns = {alias: rows[alias] for alias in kept}
            columns |= {field.name: values for field, values in zip(added, answers)}
            yield from pa.table(columns).to_batches()

    return both.mapInArrow(work, StructType(fields + added)).toDF(*kept.values(), *example)
