"""The ways to divide a source into folds: row by row, entity by entity, or by time."""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.coding import Coded
from naivete.data.columns import ArrayColumn
from naivete.data.kinds import Cells
from naivete.data.labels import Labels
from naivete.data.names import position_of
from naivete.data.schema import Schema
from naivete.data.table import Name, Table
from naivete.data.values import as_datetime, as_number
from naivete.entities.finding import deal_folds, find_entities
from naivete.errors import InputError, counted, shown, warn
from naivete.model.settings import Settings
from naivete.training.planning import schema_for
from naivete.training.source import Batch, Batched
from naivete.tuning.sample import Sample, sample_size

LEFT_OUT = -1  # The fold of a row that is neither learned nor tested.
_SAMPLES = 4  # Entities are looked for among so many times the rows that tuning takes.

_Folded = tuple[Table, Labels, ndarray]  # A batch, with each row's fold.


class Folds:
    """Stratified: each class's rows are dealt out in turn, in a seeded order."""

    def __init__(self, source: Batched, n_folds: int, seed: int) -> None:
        self.source, self.n_folds, self.seed = source, n_folds, seed
        self.tested = range(n_folds)
        self.method = f"Stratified {n_folds}-fold cross-validation"

    def batches(self) -> Iterator[_Folded]:
        for table, labels, fold_of_row in self._assigned():
            yield table, labels, np.where(labels.codes < 0, LEFT_OUT, fold_of_row)

    def _assigned(self) -> Iterator[_Folded]:
        random, turns = np.random.default_rng(self.seed), Counter[Any]()
        for table, labels in self.source.batches():
            order = random.permutation(table.n_rows)
            order = order[np.argsort(labels.codes[order], kind="stable")]
            sizes = np.bincount(labels.codes + 1, minlength=len(labels.classes) + 1)
            dealt, start = np.full(table.n_rows, LEFT_OUT), sizes[0]
            for label, size in zip(labels.classes, sizes[1:]):
                turn = turns.setdefault(label, start)
                dealt[order[start : start + size]] = (turn + np.arange(size)) % self.n_folds
                turns[label], start = turn + size, start + size
            yield table, labels, dealt

    def is_learned(self, fold_of_row: ndarray, tested: int) -> ndarray:
        return (fold_of_row != tested) & (fold_of_row != LEFT_OUT)

    def training_rows(self, tested: int) -> Batched:
        return _TrainingRows(self, tested)


class _TrainingRows(Batched):
    def __init__(self, folds: Folds, tested: int) -> None:
        self.folds, self.tested, source = folds, tested, folds.source
        self.origin, self.declared = source.origin, source.declared
        self.blank_marks = source.blank_marks

    def batches(self) -> Iterator[Batch]:
        for table, labels, fold_of_row in self.folds.batches():
            is_learned = self.folds.is_learned(fold_of_row, self.tested)
            yield table, labels.without(~is_learned)._replace(unlabelled=0)


def folds_for(source: Batched, settings: Settings, n_folds: int) -> Folds:
    """Divide by entity if rows repeat entities or a group is declared, and otherwise by class."""
    schema, seed = schema_for(source, settings), settings.seed
    size = _SAMPLES * sample_size(schema, source.first())
    sample = source.fold(partial(Sample.of, schema, size, seed), Sample.add)
    table, labels = sample.rows()
    entities = find_entities(schema, table, labels, table.n_rows / sample.seen.total())
    if entities.of_row is None:
        return Folds(source, n_folds, seed)
    column = entities.id_column if schema.group is None else schema.group
    if (n_entities := int(entities.of_row.max()) + 1) < n_folds:
        raise InputError(
            f"The rows fall into {counted(n_entities, 'group')}, too few for {n_folds} folds. Ask "
            "for fewer folds, or declare a finer group."
        )
    dealt = deal_folds(entities.of_row, labels.codes, n_folds)
    if column is None:
        return _ByLikeness(source, n_folds, sample, dealt)
    return _ById(source, n_folds, schema, column, table, dealt)


class _ById(Folds):
    """An id has the fold that it was dealt in the sample, or else that of its checksum."""

    def __init__(
        self,
        source: Batched,
        n_folds: int,
        schema: Schema,
        column: int,
        sample: Table,
        dealt: ndarray,
    ) -> None:
        super().__init__(source, n_folds, seed=0)
        self.schema, self.column = schema, column
        ids = self._ids(sample)
        codes, first_rows = np.unique(ids.codes, return_index=True)
        self.known = {ids.values[c]: int(dealt[row]) for c, row in zip(codes, first_rows) if c >= 0}
        name = shown(schema.columns[column])
        self.method = f"{n_folds}-fold cross-validation that keeps the rows of each {name} together"

    def _ids(self, features: Table) -> Coded:
        if self.schema.cells_of(self.column) is Cells.NUMBERS:
            return ArrayColumn(features.numbers_in(self.column).astype(np.float64)).coded()
        return features.coded(self.column)

    def _fold_of(self, value: Any) -> int:
        if value in self.known:
            return self.known[value]
        return zlib.crc32(repr(value).encode()) % self.n_folds

    def _assigned(self) -> Iterator[_Folded]:
        """A row without an id keeps the fold that it was dealt."""
        for table, labels, dealt in super()._assigned():
            ids = self._ids(self.schema.bind(table))
            folds = ids.translated(list(map(self._fold_of, ids.values)), LEFT_OUT, np.int64)
            yield table, labels, np.where(folds == LEFT_OUT, dealt, folds)


class _ByLikeness(Folds):
    """Only the sample's rows have been compared, so any others are left out."""

    def __init__(self, source: Batched, n_folds: int, sample: Sample, dealt: ndarray) -> None:
        super().__init__(source, n_folds, seed=0)
        places = sample.places()
        self.places, self.folds = np.sort(places), dealt[np.argsort(places)]
        self.method = f"{n_folds}-fold cross-validation that keeps near-copies together"
        self.method += "" if sample.is_whole else ", on a sample"

    def _assigned(self) -> Iterator[_Folded]:
        for table, labels in self.source.batches():
            first = table.first_row
            start, stop = self.places.searchsorted([first, first + table.n_rows])
            folds = np.full(table.n_rows, LEFT_OUT)
            folds[self.places[start:stop] - first] = self.folds[start:stop]
            yield table, labels, folds


class ByTime(Folds):
    """Divides the rows into periods of about equal size.

    Each period but the first is tested by a model of the periods before it.
    """

    def __init__(self, source: Batched, n_folds: int, name: Name) -> None:
        super().__init__(source, n_folds, seed=0)
        self.column = position_of(name, source.first().names, "time column")
        times = np.concatenate(
            [self._times(table)[labels.codes >= 0] for table, labels in source.batches()]
        )
        if n_blanks := int(np.isnan(times).sum()):
            warn(f"Left out {counted(n_blanks, 'row')} with a blank {shown(name)}.")
        times = np.sort(times[~np.isnan(times)])
        if not len(times) or times[0] == times[-1]:
            raise InputError(
                f"Column {shown(name)} needs two different times, to have a past and a future."
            )
        starts = times[np.arange(1, n_folds + 1) * len(times) // (n_folds + 1)]
        # Rows of one time stay in one period, and the first period must not be empty.
        second_time = times[times.searchsorted(times[0], "right")]
        self.starts = np.unique(np.maximum(starts, second_time))
        self.tested = range(1, len(self.starts) + 1)
        periods = counted(len(self.starts), "later period")
        self.method = (
            f"Trained on the past and tested on what follows, in {periods} of {shown(name)}"
        )

    def _times(self, table: Table) -> ndarray:
        column = table.column(self.column)
        if (datetimes := column.datetimes()) is not None:
            return np.where(np.isnat(datetimes), np.nan, datetimes.view(np.int64))
        if (numbers := column.numbers()) is not None:
            return numbers.astype(np.float64)
        return table.read_cells(self.column, _as_time, "a date or a number", np.float64)

    def _assigned(self) -> Iterator[_Folded]:
        for table, labels in self.source.batches():
            times = self._times(table)
            periods = self.starts.searchsorted(times, "right")
            yield table, labels, np.where(np.isnan(times), LEFT_OUT, periods)

    def is_learned(self, fold_of_row: ndarray, tested: int) -> ndarray:
        return (fold_of_row < tested) & (fold_of_row != LEFT_OUT)


def _as_time(value: Any) -> float | None:
    """A number, or a date in microseconds. A month, such as 2024-03, counts as its first day."""
    if (number := as_number(value)) is not None:
        return number
    moment = as_datetime(value) or as_datetime(f"{value}-01")
    return None if moment is None else float(np.datetime64(moment, "us").astype(np.int64))
