"""A bounded, class-stratified sample of a whole source. Samples of its parts merge.

Every row gets a uniform random *draw* from its place in the source, and stays while that is under
its class's sampling rate. Rates only fall as rows arrive, so any split of the source gives the same
sample.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.coding import tidied
from naivete.data.columns import ArrayColumn, CodedColumn, Column, ListColumn
from naivete.data.kinds import Cells
from naivete.data.labels import UNWEIGHTED, Labels, as_classes
from naivete.data.numbers import Sparse
from naivete.data.schema import Schema
from naivete.data.table import ColumnTable, MatrixTable, SparseTable, Table
from naivete.kernels.sampling import draw_rows

# These bound tuning's time. Weights gain little from more rows, since counting uses them all.
MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 50_000, 1000, 8_000_000
_CHARACTERS_PER_CELL = 8  # A word of a text costs about as much as a number.
# A rare class keeps this many rows, as long as all such together take a quarter of the sample at
# most.
_CLASS_ROWS, _RARE_SHARE = 1000, 0.25
PLACES_PER_STREAM = 2**40  # Each seed, and each partition of a cluster, has its own run of draws.


def sample_size(schema: Schema, first_rows: Table) -> int:
    head, cells = schema.bind(first_rows.slice(0, _FEWEST_ROWS)), float(first_rows.cells_per_row)
    for feature in schema.features_by_family().get("text", ()):
        cells += sum(map(len, head.texts(feature))) / head.n_rows / _CHARACTERS_PER_CELL
    return int(np.clip(_MOST_CELLS / cells, _FEWEST_ROWS, MOST_ROWS))


class _Part(NamedTuple):
    features: Table
    labels: Labels
    draws: ndarray
    places: ndarray  # In the source.


@dataclass
class Sample:
    size: int  # The rows that it aims at.
    seed: int
    seen: Counter[Any]  # The source's rows, by label.
    parts: list[_Part]

    @classmethod
    def of(cls, schema: Schema, size: int, seed: int, table: Table, labels: Labels) -> "Sample":
        n_rows = labels._replace(sample_weight=UNWEIGHTED).class_count().astype(int).tolist()
        sample = cls(size, seed, +Counter(dict(zip(labels.classes, n_rows))), [])
        if sample.seen:
            first_place = (
                seed * PLACES_PER_STREAM % 2**62 + table.partition_offset + table.first_row
            )
            rows, draws = np.empty(table.n_rows, np.int64), np.empty(table.n_rows)
            count = draw_rows(labels.codes, sample.rates(labels.classes), first_place, rows, draws)
            rows, draws = rows[:count].copy(), draws[:count].copy()
            features = schema.bind(table if count == table.n_rows else table.take(rows))
            sample.parts.append(
                _Part(_detached(schema, features), labels.take(rows), draws, table.first_row + rows)
            )
        return sample

    @property
    def is_whole(self) -> bool:
        return self.seen.total() <= self.size

    def rates(self, classes: Sequence[Any]) -> ndarray:
        """The share of each class's rows that the sample keeps."""
        n_rows = np.array([self.seen[label] or 1 for label in classes])
        fewest = min(_CLASS_ROWS, self.size * _RARE_SHARE / len(self.seen))
        return np.minimum(np.maximum(self.size / self.seen.total(), fewest / n_rows), 1)

    def add(self, other: "Sample") -> "Sample":
        both = Sample(self.size, self.seed, self.seen + other.seen, self.parts + other.parts)
        if sum(len(part.draws) for part in both.parts) > 2 * self.size:
            both.parts = [both._joined()]
        return both

    def rows(self) -> tuple[Table, Labels]:
        """In random order."""
        joined = self._joined()
        return joined.features, joined.labels

    def places(self) -> ndarray:
        """Where each of `rows` stands, in a source that was read from its first row to its last."""
        return self._joined().places

    def _joined(self) -> _Part:
        """The parts as one, thinned to the present rates."""
        classes = as_classes(list(self.seen))
        codes = np.concatenate([part.labels.among(classes).codes for part in self.parts])
        weights = np.concatenate([part.labels.row_weights() for part in self.parts])
        draws, rates = np.concatenate([part.draws for part in self.parts]), self.rates(classes)
        places = np.concatenate([part.places for part in self.parts])
        rows = np.flatnonzero(draws < rates[codes])
        if self.is_whole:  # Draws depend on the partitions, where there are any.
            rows = np.random.default_rng(self.seed).permutation(rows)
        else:
            rows = rows[np.argsort(draws[rows] / rates[codes[rows]])]
        features = _stacked([part.features for part in self.parts]).take(rows)
        return _Part(
            features, Labels(classes, codes[rows], weights[rows]), draws[rows], places[rows]
        )


def _detached(schema: Schema, features: Table) -> Table:
    """The features as plain values, whatever library or file they came from."""
    base = getattr(features, "base", features)
    if isinstance(base, MatrixTable | SparseTable) and not schema.derived:
        numbers = features.numbers(range(schema.n_features))
        if isinstance(numbers, Sparse):
            return SparseTable(numbers.scipy().astype(np.float64))
        if {"categorical", "text", "group"}.isdisjoint(schema.kinds):
            return MatrixTable(numbers.matrix())
    columns: list[Column] = [ArrayColumn(np.zeros(features.n_rows, np.int8))] * schema.n_features
    group = [] if schema.group is None else [schema.group]
    for feature in [*schema.features_of(schema.used), *group]:
        cells = schema.cells_of(feature)
        if cells is Cells.CATEGORIES:
            columns[feature] = CodedColumn(features.coded(feature))
        elif cells is Cells.TEXT:
            columns[feature] = ListColumn(features.texts(feature))
        else:
            values = features.numbers_in(feature, flags=cells is Cells.FLAGS)
            columns[feature] = ArrayColumn(values.astype(np.float64))
    return ColumnTable(columns, features.n_rows, features.names)


def _stacked(tables: Sequence[Any]) -> Table:
    if len(tables) == 1:
        return tables[0]
    if isinstance(tables[0], SparseTable):
        from scipy.sparse import vstack

        return SparseTable(vstack([table.matrix for table in tables]))
    names = tables[0].names
    columns = [_end_to_end([table.column(j) for table in tables]) for j in range(len(names))]
    return ColumnTable(columns, sum(table.n_rows for table in tables), names)


def _end_to_end(columns: Sequence[Any]) -> Column:
    if isinstance(columns[0], ArrayColumn):
        return ArrayColumn(np.concatenate([column.values for column in columns]))
    if isinstance(columns[0], ListColumn):
        return ListColumn([cell for column in columns for cell in column.values])
    codes, values = [], list[Any]()
    for own_codes, own_values in (column.coded() for column in columns):
        codes.append(np.where(own_codes < 0, -1, own_codes + len(values)))
        values += own_values
    return CodedColumn(tidied(np.concatenate(codes), values))
