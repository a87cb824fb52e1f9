"""Link the rows that are near-copies of each other, where a table has many such.

Among unrelated rows, the distances from one row to the others rise gradually. Its *twins*, the
other rows of its entity, stand apart below a gap. Which columns an entity keeps and which change
from row to row is not known, so the columns' weights and the twins of some probed rows are
estimated in turn, as in record linkage (Fellegi and Sunter, 1969).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.entities.profiles import bits_of_agreement, differences
from naivete.kernels.lanes import MEDIUM
from naivete.kernels.similarity import Forest, Profiles, link_rows, nearest_rows
from naivete.kernels.tolerances import TINY

FEWEST_ENTITIES = 20  # Fewer clusters than this are kinds of thing, and not repeats of one thing.
_PROBES, _FIRST_PROBES, _NEIGHBOURS = 200, 48, 100
# Among so few, any entity's rows fit in a probe's list.
_THINNED_ROWS = FEWEST_ENTITIES * _NEIGHBOURS
_ROUNDS = 3  # Of estimating the weights. One more follows if the twins look real.
# These were set between what the clean benchmark sets show and what their repeated forms do.
# The weights of a number and of a category to start from. Numbers change more often within an
# entity, but where categories change too, the second start does better.
_STARTS = (2.5, 16.0), (8.0, 8.0)
_MOST_WEIGHT = 100.0  # For a column in which twins never differ.
_FAR_STEADIER = 10.0  # A column is dropped if every other has so many times its weight.
_CLEAR_GAP, _CLEAR_RELATIVE_GAP = 3.0, 0.5  # In bits, and as a share of the twins' distance.
_DECISIVE_WIDTH = 2  # The first gap that is so many times as wide as a clear one is taken.
# The shares of the probes that must have twins: to go on, to decide, and if each has many twins.
_PROMISING_SHARE, _LEAST_SHARE, _LEAST_SHARE_WITH_MANY, _MANY_TWINS = 0.1, 0.6, 0.25, 4
_MOST_DISAGREEMENT = 0.7  # Of twins' labels, over that of the next rows. With more, little leaks.
_LEAST_Z, _LEAST_Z_FOR_SOME = 2.0, 3.0  # Of that difference, if most probes have twins, and if not.
_LEAST_EXCESS = 5.0  # Bits by which twins are more alike than chance. A full grid's rows have none.
_FEWEST_PERIODS, _NEARLY_ALL = 6, 0.8  # A grid's idle column seldom has so many values.
_WINDOW = 1500  # Rows that each row is compared with, once they are sorted by a steady column.
_BLOCK = 512  # Rows whose profiles fit in a second-level cache.
_SORTED_PASSES = 3  # Each by another column, for the twins that differ in the last one.
_SET_GROWTH = 3  # A set may grow to this many times a large entity's rows.


class _Likeness(NamedTuple):
    """What makes two rows twins."""

    weights: ndarray
    limit: float  # Of their dissimilarity.
    most_rows: int
    steadiness: ndarray  # How much each column tells of whether they are.


class _Neighbours:
    """The nearest rows of the first rows, among the first n_rows: probes x rank."""

    def __init__(self, profiles: Profiles, weights: ndarray, n_rows: int, n_probes: int) -> None:
        shape = min(n_probes, n_rows), min(_NEIGHBOURS, max(n_rows // FEWEST_ENTITIES, 3) + 2)
        self.rows, found = np.zeros(shape, np.int64), np.full(shape, np.inf)
        nearest_rows(profiles, weights, n_rows, np.empty(_BLOCK + MEDIUM), self.rows, found)
        self.distances = np.log2(found)
        # A gap is wide or not beside the distance at which it opens.
        gaps = np.diff(self.distances)
        widths = gaps / (_CLEAR_GAP + _CLEAR_RELATIVE_GAP * self.distances[:, :-1])
        self.n_twins = np.minimum(widths, _DECISIVE_WIDTH).argmax(axis=1) + 1
        self.probes = np.arange(shape[0])
        self.clear = np.flatnonzero(widths[self.probes, self.n_twins - 1] >= 1)
        self.share_clear = len(self.clear) / len(self.probes)

    def pairs(self, probes: ndarray) -> tuple[ndarray, ndarray]:
        """Each of those probes with its first, middle and last twin."""
        ranks = (self.n_twins[probes] - 1) * np.array([[1], [0.5], [0]])
        return np.tile(probes, len(ranks)), self.rows[probes, ranks.astype(np.intp)].ravel()

    def twins_share_labels(self, classes: ndarray, least_z: float) -> bool:
        """Whether clear twins do so more than the next rows. Only then could they leak a label."""
        probes = self.clear
        differs = classes[self.rows[probes]] != classes[probes, None]
        ranks, n_twins = np.arange(differs.shape[1]), self.n_twins[probes, None]
        among_twins = differs.mean(axis=1, where=ranks < n_twins).sum()
        among_next = differs.mean(
            axis=1, where=(ranks >= n_twins) & (ranks < 3 * n_twins + 2)
        ).sum()
        is_significant = among_next - among_twins >= least_z * math.sqrt(among_next)
        return bool(is_significant and among_twins < _MOST_DISAGREEMENT * among_next)


def entities_by_likeness(profiles: Profiles, classes: ndarray) -> ndarray | None:
    """Each row's entity, as one of the entity's rows; or None. The rows must be in random order."""
    n_rows = len(classes)
    if n_rows < 2 * FEWEST_ENTITIES or not len(profiles.is_number):
        return None
    sizes = [n_rows, _THINNED_ROWS] if n_rows > 2 * _THINNED_ROWS else [n_rows]
    for start in _STARTS if profiles.is_number.any() else _STARTS[:1]:
        weights = np.where(profiles.is_number, *start)
        firsts = [_Neighbours(profiles, weights, size, _FIRST_PROBES) for size in sizes]
        if not _nearest_row_tells_the_label(
            firsts[0].rows[:, :1], firsts[-1].rows[:, -3:], classes
        ):
            return None
        for size, found in zip(sizes, firsts):
            if likeness := _likeness(profiles, classes, size, found):
                return _link(profiles, n_rows, likeness)
    return None


def _nearest_row_tells_the_label(nearest: ndarray, farther: ndarray, classes: ndarray) -> bool:
    """Whether it does so better than farther rows do. Most tables without repeats stop here."""
    own = classes[: len(nearest), None]
    return bool(
        (classes[nearest] != own).mean() < _MOST_DISAGREEMENT * (classes[farther] != own).mean()
    )


def _likeness(
    profiles: Profiles, classes: ndarray, n_rows: int, found: _Neighbours
) -> _Likeness | None:
    for round_number in range(1, _ROUNDS + 1):
        weights = _weights(profiles, *found.pairs(found.probes))
        found = _Neighbours(profiles, weights, n_rows, _FIRST_PROBES)
        if found.share_clear < _PROMISING_SHARE * (round_number - 0.5):
            return None
    if not found.twins_share_labels(classes, least_z=0.0):
        return None
    weights = _weights(profiles, *found.pairs(found.probes))
    found = _Neighbours(profiles, weights, n_rows, _PROBES)
    are_most = found.share_clear >= _LEAST_SHARE
    if not found.twins_share_labels(classes, least_z=_LEAST_Z if are_most else _LEAST_Z_FOR_SOME):
        return None
    clear = found.clear
    n_twins = found.n_twins[clear]
    some_have_many = (
        found.share_clear >= _LEAST_SHARE_WITH_MANY and np.median(n_twins) >= _MANY_TWINS
    )
    if not (are_most or some_have_many):
        return None
    bits = bits_of_agreement(profiles, n_rows, *found.pairs(clear))
    # Were the columns independent, n_twins of the rows would agree by log2(n_rows / n_twins) bits.
    excess = bits.sum() - math.log2(n_rows / np.median(n_twins))
    if excess < _LEAST_EXCESS and not _is_panel(profiles, classes, found):
        return None
    last_twin, next_row = found.distances[clear, n_twins - 1], found.distances[clear, n_twins]
    limit = min(np.quantile(last_twin, 0.9) + 1, np.median(last_twin + next_row) / 2)
    most_rows = _SET_GROWTH * (np.quantile(n_twins, 0.9) + 1) * len(classes) / n_rows
    return _Likeness(weights, 2.0**limit, int(most_rows), bits)


def _is_panel(profiles: Profiles, classes: ndarray, found: _Neighbours) -> bool:
    """Whether rows come again once a period, with nothing changed but the period.

    That shows repeats even among a few categories, where chance too gives rows that are alike.
    """
    clear = found.clear
    n_twins, (first, second) = found.n_twins[clear], found.pairs(clear)
    usual = np.bincount(n_twins).argmax()
    is_regular = usual + 1 >= _FEWEST_PERIODS and np.mean(n_twins == usual) >= _NEARLY_ALL
    shares_kept = np.sort((differences(profiles, first, second) == 0).mean(axis=1))
    only_one_changes = (shares_kept[1:] >= _NEARLY_ALL).all() and shares_kept[0] < 1 - _NEARLY_ALL
    return bool(is_regular and only_one_changes and (classes[first] == classes[second]).all())


def _weights(profiles: Profiles, first: ndarray, second: ndarray) -> ndarray:
    """A column weighs more as twins differ in it less than random rows do."""
    among_twins = differences(profiles, first, second).mean(axis=1)
    by_chance = differences(profiles, first, np.roll(first, 1)).mean(axis=1)
    ratios = by_chance / (among_twins + by_chance / _MOST_WEIGHT + TINY)
    weights = np.clip(ratios - 1, 0.0, _MOST_WEIGHT)
    # One column that changes where all others stay, as a month does, tells nothing of the entity.
    lightest = np.argsort(np.where(by_chance > 0, weights, np.inf))[:2]
    if weights[lightest[-1]] > _FAR_STEADIER * weights[lightest[0]]:
        weights[lightest[0]] = 0.0
    return weights


def _link(profiles: Profiles, n_rows: int, likeness: _Likeness) -> ndarray:
    """By the sorted-neighbourhood method (Hernández and Stolfo, 1995), if the rows are many."""
    forest = Forest(np.arange(n_rows), np.ones(n_rows, np.int64), likeness.most_rows)
    are_few = n_rows <= 2 * _SORTED_PASSES * _WINDOW
    work = np.empty((n_rows if are_few else _WINDOW) + MEDIUM)
    ranked = np.argsort(-likeness.steadiness, kind="stable")
    for start in range(1 if are_few else min(_SORTED_PASSES, len(ranked))):
        order = np.lexsort(profiles.cells[np.roll(ranked, -start)[::-1], :n_rows])
        cells = profiles.cells.take(np.r_[order, np.zeros(MEDIUM, np.intp)], axis=1)
        link_rows(
            profiles._replace(cells=cells), likeness.weights, order, likeness.limit, work, forest
        )
    return forest.parents
