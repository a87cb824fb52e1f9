"""A bounded, class-stratified sample of a whole source. Samples of its parts merge.

Every row draws a ticket from its place in the source, and stays while that is under its class's
rate. Rates only fall as rows arrive, so any split of the source gives the same sample.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.coding import tidied
from naivete.data.columns import ArrayColumn, CodedColumn, Column, ListColumn
from naivete.data.labels import Labels, as_classes
from naivete.data.numbers import Sparse
from naivete.data.table import ColumnTable, MatrixTable, SparseTable, Table
from naivete.kernels.jit import kernel
from naivete.model.plan import Plan, features_by_family

MOST_ROWS = 50_000
_MOST_CELLS = 8_000_000
_CLASS_ROWS = 1_000  # A rare class keeps this many, while the classes are few.


def sample_size(plan: Plan, table: Table) -> int:
    """Judged from the first rows of the source."""
    head, cells = plan.bind(table.slice(0, 1000)), float(table.cells_per_row)
    for feature in features_by_family(plan.kinds).get("text", ()):
        cells += sum(map(len, head.texts(feature))) / head.n_rows / 8
    return int(np.clip(_MOST_CELLS / cells, 1000, MOST_ROWS))


@dataclass
class Sample:
    size: int
    seed: int
    seen: Counter[Any]  # The source's rows, by label.
    parts: list[tuple[Table, Labels, ndarray]]  # Bound rows, and their tickets.

    @classmethod
    def of(cls, plan: Plan, size: int, seed: int, table: Table, labels: Labels) -> "Sample":
        counts = labels._replace(weights=np.empty(0)).totals().tolist()
        sample = cls(size, seed, +Counter(dict(zip(labels.classes, map(int, counts)))), [])
        if sample.seen:
            rates, first = sample.rates(labels.classes), (seed << 40) % 2**62 + table.first_row
            rows, tickets = np.empty(table.n_rows, np.int64), np.empty(table.n_rows)
            count = _draw(labels.codes, rates, first + table.ticket_base, rows, tickets)
            rows = rows[:count].copy()
            bound = plan.bind(table if count == table.n_rows else table.take(rows))
            sample.parts.append((_detached(plan, bound), labels.take(rows), tickets[:count].copy()))
        return sample

    @property
    def is_whole(self) -> bool:
        return self.seen.total() <= self.size

    def rates(self, classes: Sequence[Any]) -> ndarray:
        rows = np.array([self.seen[label] or 1 for label in classes])
        floor = min(_CLASS_ROWS, self.size / 4 / len(self.seen))
        return np.minimum(np.maximum(self.size / self.seen.total(), floor / rows), 1)

    def add(self, other: "Sample") -> "Sample":
        both = Sample(self.size, self.seed, self.seen + other.seen, self.parts + other.parts)
        if sum(len(tickets) for *_, tickets in both.parts) > 2 * self.size:
            both.parts = [both._joined()]
        return both

    def _joined(self) -> tuple[Table, Labels, ndarray]:
        classes = as_classes(list(self.seen))
        tables, parts, drawn = zip(*self.parts)
        codes = np.concatenate([labels.among(classes).codes for labels in parts])
        weights = np.concatenate([labels.row_weights() for labels in parts])
        tickets, rates = np.concatenate(drawn), self.rates(classes)
        rows = np.flatnonzero(tickets < rates[codes])
        if self.is_whole:  # Tickets depend on the partitions, where there are any.
            rows = np.random.default_rng(self.seed).permutation(rows)
        else:
            rows = rows[np.argsort(tickets[rows] / rates[codes[rows]])]
        return (
            _stacked(tables).take(rows),
            Labels(classes, codes[rows], weights[rows]),
            tickets[rows],
        )

    def rows(self) -> tuple[Table, Labels]:
        """Shuffled."""
        return self._joined()[:2]


def _detached(plan: Plan, bound: Table) -> Table:
    """The features as plain values, whatever library or file they came from."""
    base = getattr(bound, "base", bound)
    if isinstance(base, MatrixTable | SparseTable) and not plan.derived:
        numbers = bound.numbers(range(plan.n_features))
        if isinstance(numbers, Sparse):
            return SparseTable(numbers.scipy().astype(np.float64))
        if "categorical" not in plan.kinds and "text" not in plan.kinds:
            return MatrixTable(numbers.matrix())
    columns: list[Column] = [ArrayColumn(np.zeros(bound.n_rows, np.int8))] * plan.n_features
    for family, features in features_by_family(plan.kinds).items():
        for feature in features:
            if family == "categorical":
                columns[feature] = CodedColumn(bound.coded(feature))
            elif family == "text":
                columns[feature] = ListColumn(bound.texts(feature))
            else:
                values = bound.numbers_in(feature, family == "bernoulli")
                columns[feature] = ArrayColumn(values.astype(np.float64))
    return ColumnTable(columns, bound.n_rows, bound.names)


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


@kernel
def _draw(classes: ndarray, rates: ndarray, first: int, rows: ndarray, tickets: ndarray) -> int:
    """Tickets are SplitMix64's output (Steele, Lea and Flood, 2014)."""
    count = 0
    for i in range(len(classes)):
        bits = np.uint64(first + i + 1) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        ticket = np.int64(bits >> np.uint64(11)) * 2.0**-53
        if classes[i] >= 0 and ticket < rates[classes[i]]:
            rows[count], tickets[count], count = i, ticket, count + 1
    return count
