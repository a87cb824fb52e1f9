"""Labelled rows, wherever they are. Training only ever folds a function over their batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from naivete.data.inputs import as_table
from naivete.data.labels import Labels, as_labels
from naivete.data.names import position_of
from naivete.data.table import Table
from naivete.data.views import without
from naivete.errors import InputError
from naivete.model.model import Batch
from naivete.model.origin import Origin

Result = TypeVar("Result")
BATCH_CELLS = 2**22  # 32 MB of numbers: small beside memory, and large beside a batch's overhead.
LEAST_SKIM_RATIO = 5  # A source must be so many times a sample's size for a skim to save time.


def rows_per_batch(n_columns: int) -> int:
    """Labels and scores take about as much room as 8 columns, and few rows make slow batches."""
    return max(1000, BATCH_CELLS // max(8, n_columns))


class Source(ABC):
    origin = Origin()
    declared: Mapping[Any, str] = {}  # Kinds that the source itself gives.
    blank_marks: tuple[str, ...] = ()  # The user's, which the source has applied already.
    threads: int | None = None  # For each batch, where the source runs several at once.

    @abstractmethod
    def first(self) -> Table:
        """Enough of the first rows to tell the columns' kinds."""

    @abstractmethod
    def fold(
        self, work: Callable[[Table, Labels], Result], join: Callable[[Result, Result], Result]
    ) -> Result:
        """`join` gets results in order, but in any grouping. It may reuse its first argument."""

    def skimmed(self, n_rows: int) -> Iterator[Batch]:
        """About so many rows from all over the source, if there is a short cut to them."""
        return iter(())


class Batched(Source):
    """A source that this process reads itself."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """At least one batch, and the same ones at each call."""

    def places_of(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """Where a person would find those rows, if their numbers do not say so."""
        return [{} for _ in rows]

    def first(self) -> Table:
        return next(self.batches())[0]

    def fold(
        self, work: Callable[[Table, Labels], Result], join: Callable[[Result, Result], Result]
    ) -> Result:
        return reduce(join, (work(table, labels) for table, labels in self.batches()))


class InMemory(Batched):
    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        table = as_table(X)
        self.batch = labelled(table, y, weights)
        if is_name(y):
            self.origin = origin_of(table, y, weights)

    def batches(self) -> Iterator[Batch]:
        yield self.batch


def check_same_rows(first: Mapping[Any, float], second: Mapping[Any, float]) -> None:
    """Two passes over a source must meet the same rows. This compares their counts by label."""
    if any(not math.isclose(first.get(k, 0), second.get(k, 0)) for k in {*first, *second}):
        raise InputError(
            "The data gave other rows when it was read again, as a sample without a seed does. "
            "Give it a seed, or collect or persist it first."
        )


def is_name(y: Any) -> bool:
    return isinstance(y, str | int | np.integer)


def origin_of(table: Table, target: Any, weight: Any) -> Origin:
    origin = Origin(table.names[position_of(target, table.names)], header=tuple(table.names))
    if isinstance(weight, str):
        return replace(origin, weight=table.names[position_of(weight, table.names)])
    return origin


def labelled(table: Table, y: Any, weights: Any = None) -> Batch:
    """Split off the labels and weights, each given as values or as a column's name."""
    if y is None:
        raise InputError(
            "NaiveBayes requires y to be passed, but the target y is None. Give the labels, or "
            "the name of their column."
        )
    used = []
    if is_name(y):
        used.append(position_of(y, table.names, "target column"))
        y = table.column(used[-1])
    if isinstance(weights, str):
        used.append(position_of(weights, table.names, "weight column"))
        weights = table.numbers_in(used[-1])
    labels = as_labels(y, table.n_rows, weights, table.first_row)
    return without(table, used) if used else table, labels
