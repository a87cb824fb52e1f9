"""Evidence from tables over several columns, and each column's Shapley value in them.

With f a table and b a random training row, the worth of a set S of its k columns is
v(S) = E f(x in S, b elsewhere). The table's own counts give b's distribution, so the Shapley values

    sum over S without j of  |S|! (k - |S| - 1)! / k!  x  (v(S with j) - v(S))

are exact, and are worked out for every cell in advance (Shapley, 1953; Lundberg and Lee, 2017).
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.kernels.lanes import MEDIUM
from naivete.kernels.tables import look_up
from naivete.kernels.tolerances import TINY
from naivete.partitions.groups import UNPLACED_CELL, ByGroup
from naivete.terms.base import Examples, Shares
from naivete.terms.lookup import Lookup


class SharedTable(NamedTuple):
    """One column's shares in one group, on `ByGroup`'s widened levels."""

    group: int
    place: int  # Of the column in the group.
    start: int  # Of the shares, in cells.
    frequency: ndarray  # Of the training rows, with an axis for each of the group's columns.
    shares: ndarray  # Likewise, and then the classes.


class _Division(NamedTuple):
    flat: ndarray  # All the shares, as `look_up` takes them.
    by_feature: dict[int, list[SharedTable]]


class GroupLookup(Lookup):
    partition: ByGroup

    def frequency(self, group: int) -> ndarray:
        """The training rows' distribution over a group's widened levels.

        The counts do not say which column left a row unplaced. Each that can is taken to do so
        equally often, and independently of the others.
        """
        partition, counts = self.partition, self.counts[:, self.partition.span(group)].sum(axis=0)
        frequency = partition.widened(group, counts[None])[..., 0]
        if n_unplaced := counts[UNPLACED_CELL]:
            placed = frequency.copy() if frequency.any() else np.ones_like(frequency)
            axes = partition.may_be_unplaced(group)
            for axis in axes:
                others = placed.sum(axis=axis) / placed.sum()
                np.moveaxis(frequency, axis, 0)[0] += others * n_unplaced / len(axes)
        return frequency / max(frequency.sum(), TINY)

    @cached_property
    def _division(self) -> _Division:
        partition, n_classes = self.partition, len(self.evidence)
        groups = np.flatnonzero(self._has_weight).tolist()
        shapes = [partition.shapes[group] for group in groups]
        n_cells = sum(len(shape) * math.prod(size + 1 for size in shape) for shape in shapes)
        flat, start = np.zeros(n_cells * n_classes + MEDIUM), 0
        by_feature: dict[int, list[SharedTable]] = {}
        for group in groups:
            frequency = self.frequency(group)
            evidence = partition.widened(group, self.evidence[:, partition.span(group)])
            shares = flat[start * n_classes :][: frequency.ndim * evidence.size]
            shares = shares.reshape(-1, *evidence.shape)
            _fill_shares(evidence, frequency, shares)
            for place, j in enumerate(partition.groups[group]):
                table = SharedTable(group, place, start, frequency, shares[place])
                by_feature.setdefault(self.features[j], []).append(table)
                start += frequency.size
        return _Division(flat, by_feature)

    def shared_tables(self, feature: int) -> list[SharedTable]:
        return self._division.by_feature.get(feature, [])

    @cached_property
    def _lookups(self) -> list[tuple[int, ndarray, ndarray]]:
        """Each feature, with its groups and where its shares in them start."""
        return [
            (feature, np.array([t.group for t in tables]), np.array([t.start for t in tables]))
            for feature, tables in self._division.by_feature.items()
        ]

    def add_shares(self, table: Table, shares: Shares) -> None:
        cells = self.partition.widened_cells(table)
        for feature, groups, starts in self._lookups:
            look_up(cells[groups], starts, self._division.flat, shares[feature])

    def typical_shares(self, class_count: ndarray) -> ndarray:
        typical = np.zeros((len(self.features), len(class_count)))
        for own, feature in zip(typical, self.features):
            own += sum(map(_mean, self.shared_tables(feature)))
        return typical

    def share_given(self, feature: int, table: Table, counts: ndarray) -> ndarray:
        levels, shares = self.partition.widened_levels_of(feature, table), np.zeros(counts.shape)
        for own in self.shared_tables(feature):
            others = tuple(axis for axis in range(own.frequency.ndim) if axis != own.place)
            # Where no row had the level, the other columns have their overall distribution.
            frequency = own.frequency + 1e-9 * own.frequency.sum(axis=own.place, keepdims=True)
            sums = (own.shares * frequency[..., None]).sum(axis=others)
            means = sums / np.maximum(frequency.sum(axis=others), TINY)[:, None]
            shares += means[self.partition.within(own.group, own.place, levels)]
        return shares

    def share_examples(self, class_count: ndarray) -> Iterator[tuple[int, Examples]]:
        for feature, tables in self._division.by_feature.items():
            for own in tables:
                occurs = own.frequency > 0
                yield feature, Examples(own.frequency[occurs], own.shares[occurs] - _mean(own))


def _mean(table: SharedTable) -> ndarray:
    return table.frequency.ravel() @ table.shares.reshape(table.frequency.size, -1)


def _fill_shares(evidence: ndarray, frequency: ndarray, shares: ndarray) -> None:
    """Each column's Shapley value, plus an equal part of the table's mean. `shares` starts as 0.

    Up to what all columns get alike, a column's value is the sum of v(S) / (|S| C(k - 1, |S|)) over
    the proper subsets that hold it. The common part is whatever makes the shares add up.
    """
    n_columns = frequency.ndim
    axes = list(range(n_columns))
    for size in range(1, n_columns):
        weight = 1 / (size * math.comb(n_columns - 1, size))
        for known in combinations(axes, size):
            drawn = [axis for axis in axes if axis not in known]
            of_drawn = weight * frequency.sum(axis=known)
            worth = np.einsum(evidence, [*axes, n_columns], of_drawn, drawn, [*known, n_columns])
            worth = np.expand_dims(worth, drawn)
            for axis in known:
                shares[axis] += worth
    shares += (evidence - shares.sum(axis=0)) / n_columns
