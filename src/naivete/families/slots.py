"""Counting and scoring for every family that is a table of counts.

Such a family turns each cell into a *slot*, and gives them as terms x rows. Its terms' tables lie
end to end, and `starts` says where each begins, and where the last one ends.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Evidence
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import WIDE, add_into, item, load, put, zeros


def starts_of(sizes: Any) -> ndarray:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def count_slots(slots: ndarray, starts: ndarray, labels: Labels) -> ndarray:
    """Classes x slots."""
    counts = np.zeros((len(labels.classes), starts[-1]))
    _count(slots, starts, labels.codes, labels.weights, counts)
    return counts


def by_class(table: ndarray) -> ndarray:
    """Classes x slots, turned and flattened, with room for a vector to run past the end."""
    flat = np.zeros(table.size + WIDE)
    flat[: table.size].reshape(table.shape[::-1])[:] = table.T
    return flat


class Tables(Evidence):
    """Each term adds its table's entry for the row's slot. `tables` is classes x slots."""

    def __init__(self, slots_of: Callable[[Table], ndarray], starts: ndarray, tables: ndarray):
        self.slots_of, self.starts, self.flat = slots_of, starts, by_class(tables)

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        _score(self.slots_of(table), self.starts, self.flat, scores)

    def by_term(self, table: Table) -> Iterator[ndarray]:
        entries = self.flat[:-WIDE].reshape(self.starts[-1], -1)
        for start, slots in zip(self.starts, self.slots_of(table)):
            yield entries[start:].take(slots, axis=0)


@kernel
def _count(
    slots: ndarray, starts: ndarray, classes: ndarray, weights: ndarray, counts: ndarray
) -> None:
    # A row's terms go to different tables, so no count waits for the one before it.
    for first in range(0, len(slots), 8):
        for i in range(len(classes)):
            if item(classes, i) >= 0:
                base, weight = (
                    item(classes, i) * counts.shape[1],
                    weights[i] if len(weights) else 1.0,
                )
                for term in range(first, min(first + 8, len(slots))):
                    at = base + item(starts, term) + item(slots, term * slots.shape[1] + i)
                    put(counts, at, item(counts, at) + weight)


@kernel
def _score(slots: ndarray, starts: ndarray, flat: ndarray, scores: ndarray) -> None:
    for i in range(len(scores)):
        k = 0
        while k < scores.shape[1]:
            if scores.shape[1] - k > 12:
                k += _add_entries(zeros(16), slots, starts, flat, scores, i, k, 16)
            elif scores.shape[1] - k > 4:
                k += _add_entries(zeros(12), slots, starts, flat, scores, i, k, 12)
            else:
                k += _add_entries(zeros(4), slots, starts, flat, scores, i, k, 4)


@helper
def _add_entries(
    score: Any, slots: ndarray, starts: ndarray, flat: ndarray,
    scores: ndarray, row: int, k: int, width: int,
) -> int:  # fmt: skip
    n_classes = scores.shape[1]
    for term in range(len(slots)):
        score += load(
            flat,
            (item(starts, term) + item(slots, term * slots.shape[1] + row)) * n_classes + k,
            score,
        )
    add_into(scores, row * n_classes + k, score, n_classes - k, 1)
    return width
