"""Numbers of any shape: counts in bins, smoothed across neighbouring bins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Block, Evidence, HeldOut, taken
from naivete.families.bins import Bins, check_edges
from naivete.families.slots import Tables, count_slots
from naivete.families.smoothing import held_out_lifts, lift, shares
from naivete.families.terms import FIRST_SLOT, Lookup, Term

MOST_BINS = 48
STRENGTH = 4.0  # Rows' worth of shrinkage, at alpha=1.
_WIDTHS = (1.0, 8.0)  # Of each estimate's smoothing kernel, in bins out of MOST_BINS.


@dataclass(frozen=True, eq=False)
class Histogram(Block):
    """Statistics are classes x features x slots. Untuned, it uses the narrow estimate alone."""

    family = "histogram"
    reads_blanks = True
    edges: Sequence[ndarray]
    alpha: float = STRENGTH
    spikes: Sequence[tuple[int, ...]] = ()  # For each feature, if tuned: bins not to smooth.

    @property
    def owners(self) -> Sequence[tuple[int, ...]]:
        return [member for member in self.members for _ in _WIDTHS]

    @cached_property
    def _bins(self) -> Bins:
        return Bins(self.features, self.edges)

    @cached_property
    def _starts(self) -> ndarray:
        return np.arange(len(self.edges) + 1) * (FIRST_SLOT + 1 + max(map(len, self.edges)))

    @cached_property
    def _shapes(self) -> list[tuple[int, tuple[int, ...]]]:
        spikes = self.spikes or [()] * len(self.edges)
        return [(len(edges) + 1, own) for edges, own in zip(self.edges, spikes)]

    @property
    def _blend(self) -> ndarray:
        """Features x estimates."""
        if self.weights is None:
            return np.tile(np.eye(len(_WIDTHS))[0], (len(self.edges), 1))
        return self.weights.reshape(len(self.edges), -1)

    def size(self, n_classes: int) -> int:
        return n_classes * int(self._starts[-1])

    def empty(self, n_classes: int) -> ndarray:
        return np.zeros((n_classes, len(self.edges), self._starts[1]))

    def count(self, table: Table, labels: Labels) -> ndarray:
        counts = count_slots(self._bins.slots(table), self._starts, labels)
        return counts.reshape(-1, len(self.edges), self._starts[1])

    def _tables(self, stats: ndarray, class_weights: ndarray) -> ndarray:
        tables, rates = np.zeros_like(stats), class_weights / class_weights.sum()
        for width, weights in zip(_WIDTHS, self._blend.T):
            used = np.flatnonzero(weights)
            counts = stats[:, used]
            for at, j in enumerate(used.tolist()):
                counts[:, at] = counts[:, at] @ _smoother(*self._shapes[j], width, stats.shape[2])
            tables[:, used] += weights[used, None] * lift(counts, rates, self.alpha)
        if self.weights is None:
            tables[..., :FIRST_SLOT] = 0
        return tables

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        tables = self._tables(stats, class_weights)
        return Tables(self._bins.slots, self._starts, tables.reshape(len(stats), -1))

    def is_thin(self, stats: ndarray, n_rows: int) -> bool:
        return stats.size > n_rows

    def held_out(
        self, stats: ndarray, table: Table, labels: Labels, n_rows: int
    ) -> Iterator[HeldOut]:
        totals, labels = stats[:, 0].sum(axis=1), labels.take(slice(0, n_rows))
        for j, slots in enumerate(self._bins.slots(table.slice(0, n_rows))):
            for width in _WIDTHS:
                smoother = _smoother(*self._shapes[j], width, stats.shape[2])
                counts, kept = stats[:, j] @ smoother, smoother.diagonal().take(slots)
                yield held_out_lifts(counts, totals, self.alpha, slots, labels, kept)

    def terms(self, stats: ndarray, class_weights: ndarray) -> list[Term]:
        tables, weights = self._tables(stats, class_weights), self._blend.sum(axis=1).tolist()
        return [
            Lookup((feature,), weights[j], (edges,), tables[:, j, :end].T, stats[:, j, :end].T)
            for j, (feature, edges) in enumerate(zip(self.features, self.edges))
            for end in [FIRST_SLOT + len(edges) + 1]
        ]

    def table(self, stats: ndarray, index: int) -> dict[str, Any]:
        edges = self.edges[index]
        counts = stats[:, index, FIRST_SLOT : FIRST_SLOT + len(edges) + 1]
        totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
        return {
            "class": np.repeat(np.arange(len(stats)), len(edges) + 1),
            "from": np.tile(np.r_[-np.inf, edges], len(stats)),
            "below": np.tile(np.r_[edges, np.inf], len(stats)),
            "count": counts.ravel(),
            "total": totals.ravel(),
            "probability": shares(counts, totals).ravel(),
        }

    def _feature_at(self, place: Sequence[int]) -> int | None:
        return self.features[place[1]]

    def refeature(self, stats: ndarray, sources: ndarray) -> ndarray:
        return taken(stats, sources, axis=1)

    def check(self) -> None:
        super().check()
        for edges, (n_bins, spikes), _ in zip(self.edges, self._shapes, self.features, strict=True):
            check_edges(edges)
            if not set(spikes) <= set(range(n_bins)):
                raise ValueError("a bin is not there")


@lru_cache(1024)
def _smoother(n_bins: int, spikes: tuple[int, ...], width: float, n_slots: int) -> ndarray:
    """Row i shares bin i's count out among its neighbours. Blanks and spikes keep theirs."""
    smoother = np.eye(n_slots)
    if n_bins > 3:
        deviation = max(width * n_bins / MOST_BINS, np.sqrt(width) / 2)
        apart = np.subtract.outer(np.arange(n_bins), np.arange(n_bins)) / deviation
        bell, bins = np.exp(-(apart**2) / 2), slice(FIRST_SLOT, FIRST_SLOT + n_bins)
        bell[list(spikes)] = bell[:, list(spikes)] = 0
        np.fill_diagonal(bell, 1)
        smoother[bins, bins] = bell / bell.sum(axis=1, keepdims=True)
    return smoother
