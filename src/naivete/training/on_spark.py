"""Spark DataFrames. Rows reach the workers' Python as Arrow batches."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any, cast

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from naivete.data.inference import DECIDING_ROWS
from naivete.data.inputs import as_table
from naivete.errors import InputError
from naivete.training.frames import (
    FAN_IN,
    Answer,
    Partitioned,
    fold_partition,
    join_all,
)
from naivete.training.source import BATCH_CELLS, LEAST_SKIM_RATIO, Batch, Result

_RESULT = "place long, result binary"  # Pickled, and only ever passed within this one job.


class Cluster(Partitioned):
    def head(self) -> Any:
        return self.frame.limit(DECIDING_ROWS).toArrow()

    def skimmed(self, n_rows: int) -> Iterator[Batch]:
        """Spark samples far quicker than it hands every row to Python."""
        if LEAST_SKIM_RATIO * n_rows < (size := self.frame.count()):
            yield self.columns.split(as_table(self.frame.sample(n_rows / size, seed=0).toArrow()))

    def fold(self, work: Callable[..., Result], join: Callable[[Result, Result], Result]) -> Result:
        columns = self.columns

        def each(batches: Iterator[Any]) -> Iterator[Any]:
            number = TaskContext.get().partitionId()  # type: ignore[union-attr]
            tables = _regrouped(batches)
            yield from _row(
                number, lambda: fold_partition(columns, work, join, number, tables)
            ).to_batches()

        def joined(rows: Any) -> Any:
            return _row(rows["place"][0].as_py() // FAN_IN, lambda: join_all(join, *_results(rows)))

        level, count = self.frame.mapInArrow(each, _RESULT), self.frame.rdd.getNumPartitions()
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
    kept = [field for field in frame.schema.fields if field.name not in example]
    added = [StructField(name, from_arrow_type(pa.array(v).type)) for name, v in example.items()]
    names = [field.name for field in kept]

    def work(batches: Iterator[Any]) -> Iterator[Any]:
        for rows in _regrouped(batches):
            columns = {name: rows[name] for name in names} | answer(as_table(rows))
            yield from pa.table(columns).to_batches()

    return frame.mapInArrow(work, StructType(kept + added))
