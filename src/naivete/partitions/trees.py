"""One table for each tree, with a cell for each of its leaves.

The trees are oblivious (Kohavi and Li, 1995): every branch has the same cuts. So a tree's leaves
are a grid over a few features, like a group's cells, but each tree has coarse levels of its own.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.table import Positions, Table
from naivete.kernels.trees import Splits, find_leaves
from naivete.partitions.base import Axis, Partition, starts_of
from naivete.partitions.groups import ByGroup, Levels

# Where one tree divides one feature, in rising order. Each cut is the number of bins or categories
# that come before it. A blank is always kept apart.
Cuts = tuple[int, ...]


class ByTree(ByGroup):
    """Sends each row to one leaf of each tree.

    The trees share the fine `levels`. Each has its features in `groups`, and its cuts in `cuts`.
    """

    def __init__(
        self,
        features: Positions,
        levels: Sequence[Levels],
        groups: Sequence[tuple[int, ...]],
        cuts: Sequence[Sequence[Cuts]],
    ) -> None:
        self.cuts = cuts
        super().__init__(features, levels, groups)

    def _shapes(self) -> list[list[int]]:
        return [shape_of(self.levels, *tree) for tree in zip(self.groups, self.cuts, strict=True)]

    @cached_property
    def _splits(self) -> Splits:
        return splits_of(self.levels, self.groups, self.cuts)

    @cached_property
    def _widened_splits(self) -> Splits:
        return splits_of(self.levels, self.groups, self.cuts, widened=True)

    def cells_at(self, levels: ndarray) -> ndarray:
        return leaves_at(levels, self._splits)

    def widened_cells(self, table: Table) -> ndarray:
        return leaves_at(np.maximum(self.levels_in(table) + 1, 0), self._widened_splits) - 1

    def within(self, index: int, place: int, widened_levels: ndarray) -> ndarray:
        levels, cuts = self.levels[self.groups[index][place]], self.cuts[index][place]
        return np.searchsorted(_thresholds(levels, cuts, widened=True), widened_levels, "right")

    def axes(self, index: int) -> tuple[Axis, ...]:
        members = zip(self.groups[index], self.cuts[index])
        return tuple(_coarse_axis(self.levels[j], cuts) for j, cuts in members)

    def only(self, index: int) -> Partition:
        levels = [self.levels[j] for j in self.groups[index]]
        features = tuple(self.features[j] for j in self.groups[index])
        return ByTree(features, levels, [tuple(range(len(levels)))], [self.cuts[index]])


def shape_of(levels: Sequence[Levels], group: Sequence[int], cuts: Sequence[Cuts]) -> list[int]:
    """The shape of one tree's grid of leaves."""
    return [len(own) + 1 + levels[j].has_blank for j, own in zip(group, cuts, strict=True)]


def splits_of(
    levels: Sequence[Levels],
    groups: Sequence[tuple[int, ...]],
    cuts: Sequence[Sequence[Cuts]],
    widened: bool = False,
) -> Splits:
    """Those trees as the kernel takes them, for plain levels or for widened ones."""
    found, sizes = list[tuple[int, int, int]](), []
    for group, own_cuts in zip(groups, cuts):
        thresholds = [_thresholds(levels[j], own, widened) for j, own in zip(group, own_cuts)]
        for place, j in enumerate(group):
            stride = math.prod(len(later) + 1 for later in thresholds[place + 1 :])
            found += [(j, threshold, stride) for threshold in thresholds[place]]
        sizes.append(sum(map(len, thresholds)))
    return Splits(starts_of(sizes), *np.array(found, np.int32).reshape(-1, 3).T.copy())


def _thresholds(levels: Levels, cuts: Cuts, widened: bool) -> list[int]:
    """The fine level at which each coarse level after the first begins."""
    n_alone = levels.has_blank + widened  # The lowest levels, which stay apart.
    return [*range(1, n_alone + 1), *(n_alone + cut for cut in cuts)]


def leaves_at(levels: ndarray, splits: Splits) -> ndarray:
    """Each row's leaf in each tree, as trees x rows. `levels` is features x rows."""
    leaves = np.zeros((len(splits.starts) - 1, levels.shape[1]), np.int32)
    find_leaves(levels, splits, leaves)
    return leaves


def _coarse_axis(levels: Levels, cuts: Cuts) -> Axis:
    if isinstance(levels.axis, ndarray):
        return levels.axis[[cut - 1 for cut in cuts]]
    bounds = pairwise([0, *cuts, len(levels.axis)])
    return Categories.in_sets(levels.axis[start:stop] for start, stop in bounds)
