"""Dask DataFrames."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import pandas as pd

from naivete.data.inference import DECIDING_ROWS
from naivete.data.inputs import as_table
from naivete.training.frames import FAN_IN, Answer, Partitioned, fold_partition, join_all
from naivete.training.source import Result


class Cluster(Partitioned):
    def head(self) -> Any:
        parts: list[Any] = []
        for part in self.frame.to_delayed():
            parts.append(part.head(DECIDING_ROWS).compute())
            if sum(map(len, parts)) >= DECIDING_ROWS:
                break
        return pd.concat([part for part in parts if len(part)] or parts)

    def fold(self, work: Callable[..., Result], join: Callable[[Result, Result], Result]) -> Result:
        each = dask.delayed(partial(fold_partition, self.columns, work, join))
        joined = dask.delayed(partial(join_all, join))
        level = [each(number, [part]) for number, part in enumerate(self.frame.to_delayed())]
        while len(level) > 1:
            level = [joined(*level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
        return level[0].compute()


def answered(frame: Any, answer: Answer, example: dict[str, Any]) -> Any:
    """The answer's columns, on the frame's own index."""

    def work(part: Any) -> Any:
        return pd.DataFrame(answer(as_table(part)), index=part.index)

    index = frame._meta.index
    return frame.map_partitions(work, meta=pd.DataFrame(example).iloc[:0].set_axis(index))


def column_names(frame: Any) -> list[Any]:
    return list(frame.columns)
