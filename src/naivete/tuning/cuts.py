"""Choose one tree's cuts: greedily, each where it best divides the residuals of every node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.kernels.boosting import (
    DIRECTIONS,
    MOST_CODES,
    Drawn,
    best_cuts,
    divide_nodes,
    draw_residuals,
)
from naivete.kernels.lanes import NARROW
from naivete.kernels.threads import for_each_chunk
from naivete.partitions.groups import Levels
from naivete.partitions.trees import Cuts

_MOST_IN_TREE = 4  # Columns. Each one doubles the work of finding the tree's Shapley values.
# These were chosen on the benchmark tables.
_DEPTH = 6
_MOST_DRAWN, _DRAWN_SHARE = 16_000, 0.5  # The rows that one tree's cuts are chosen on.
_COLUMNS_TRIED = 16  # For one tree, drawn at random.
_RIDGE = 2.0  # Added to a node's curvature, so that a few rows do not earn a cut.
_TIE = 1e-9  # Gains that differ by less than this share are equal but for rounding.


class Tree(NamedTuple):
    group: tuple[int, ...]  # Places among the searched features.
    cuts: Sequence[Cuts]  # For each of those.


class CutSearch:
    """Chooses the cuts of one tree after another, on the same rows.

    `row_levels` is features x rows. In the search, a blank is a column's lowest level, and a value
    that has no level is counted with the lowest one.
    """

    def __init__(
        self,
        levels: Sequence[Levels],
        row_levels: ndarray,
        labels: Labels,
        sample_weight: ndarray,
        threads: int,
    ) -> None:
        self.levels, self.labels, self.sample_weight = levels, labels, sample_weight
        self.threads, self.random = threads, np.random.default_rng(0)
        self.codes = np.maximum(row_levels, 0).astype(np.uint8)
        self.n_codes = np.array([own.size for own in levels])
        n_rows = len(sample_weight)
        self.n_wanted = float(min(_MOST_DRAWN, _DRAWN_SHARE * n_rows))
        self.draws = self.random.random(2 * n_rows)  # Each tree takes a window of these.
        rows, nodes = np.empty((2, n_rows), np.int32)
        self.memory = Drawn(rows, np.empty((n_rows, NARROW)), nodes)

    def grow(self, probabilities: ndarray) -> Tree | None:
        """The tree that best fits the residuals of those probabilities, or None if no cut gains."""
        drawn, chosen = self._draw(probabilities), dict[int, set[int]]()
        columns = np.sort(self.random.permutation(len(self.levels))[:_COLUMNS_TRIED])
        for depth in range(_DEPTH):
            gains, codes = self._best_cuts(columns, drawn, n_nodes=2**depth).T
            best = int(np.argmax(gains >= gains.max() * (1 - _TIE)))
            if gains[best] <= _TIE:
                break
            column, first_above = int(columns[best]), int(codes[best])
            divide_nodes(self.codes[column], first_above, drawn)
            chosen.setdefault(column, set()).add(first_above - self.levels[column].has_blank)
            if len(chosen) == _MOST_IN_TREE:
                columns = np.array(sorted(chosen))
        group = tuple(sorted(chosen))
        # A cut at 0 is the one that keeps blanks apart, which every tree has anyway.
        return Tree(group, [tuple(sorted(chosen[j] - {0})) for j in group]) if group else None

    def _draw(self, probabilities: ndarray) -> Drawn:
        n_rows = len(self.sample_weight)
        draws = self.draws[self.random.integers(n_rows) :][:n_rows]
        count = draw_residuals(
            probabilities,
            self.labels.codes,
            self.sample_weight,
            draws,
            self.n_wanted,
            self._projection(),
            self.memory,
        )
        return Drawn(*(own[:count] for own in self.memory))

    def _projection(self) -> ndarray:
        """Random orthonormal contrasts of the classes, as in Iosipoi and Vakhrushev (2022).

        With up to four classes they lose nothing, since a row's residuals sum to 0.
        """
        n_classes = len(self.labels.classes)
        contrasts = self.random.standard_normal((n_classes, min(DIRECTIONS, n_classes - 1)))
        projection = np.zeros((n_classes, NARROW))
        projection[:, : contrasts.shape[1]] = np.linalg.qr(contrasts - contrasts.mean(axis=0))[0]
        return projection

    def _best_cuts(self, columns: ndarray, drawn: Drawn, n_nodes: int) -> ndarray:
        """For each of those columns: its best cut's gain, and the first code above that cut."""
        found = np.empty((len(columns), 2))

        def fill(some: slice) -> None:
            histogram = np.empty(n_nodes * MOST_CODES * NARROW)
            best_cuts(
                self.codes,
                self.n_codes,
                columns[some],
                drawn,
                n_nodes,
                _RIDGE,
                histogram,
                found[some],
            )

        for_each_chunk(fill, len(columns), 2 * len(drawn.rows), self.threads)
        return found
