"""Fold oversampled rows back into one, so that holding a row out holds out its copies too."""

import numpy as np
from numpy import ndarray

from naivete.data.coding import code_array
from naivete.data.columns import ListColumn
from naivete.data.labels import Labels
from naivete.data.table import SparseTable, Table
from naivete.kernels.hashing import GOLDEN_MULTIPLIER

# Repeats are natural where this share of the possible rows occurs, where this share of the
# repeated rows disagrees on the label, or where the average row repeats this often.
_CROWDED, _DISAGREEING, _REPEATS = 0.02, 0.2, 50


def without_copies(table: Table, labels: Labels) -> tuple[Table, Labels]:
    """The same weight on fewer rows, in the same order."""
    alike, firsts = _groups(_fingerprints(table))
    if len(firsts) == table.n_rows:
        return table, labels
    groups, leaders = _groups(alike.astype(np.int64) * len(labels.classes) + labels.codes)
    sizes, classes = np.bincount(groups), labels.codes[leaders]
    repeated = np.bincount(alike) > 1
    natural = _crowding(table, firsts)[alike[leaders]] >= _CROWDED
    natural |= (np.bincount(alike[leaders])[repeated] > 1).mean() >= _DISAGREEING
    natural |= table.n_rows >= _REPEATS * len(firsts)
    # Natural repeats come in all sizes. A common factor shows that the class was copied whole.
    factors = np.zeros(len(labels.classes), np.int64)
    np.gcd.at(factors, classes, sizes)
    factors[np.bincount(classes, minlength=len(factors)) < 20] = 1
    folded = np.where(natural, factors[classes], sizes)
    if folded.max() == 1:
        return table, labels
    order = np.argsort(groups, kind="stable")
    ranks = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    # Each run of copies goes to one of its rows: not always the first, or it would come early.
    runs = np.arange(len(order)) - ranks % np.repeat(folded, sizes)
    keepers = order[runs + order[runs] % np.repeat(folded, sizes)]
    weights = np.bincount(keepers, labels.sample_weight[order], len(order))
    rows = np.flatnonzero(weights)
    return table.take(rows), Labels(labels.classes, labels.codes[rows], weights[rows])


def _groups(keys: ndarray) -> tuple[ndarray, ndarray]:
    """Each row's group, and each group's first row."""
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return groups, firsts


def _keys(table: Table, position: int) -> ndarray:
    values = table.column(position).array
    return table.coded(position).codes if values is None else np.nan_to_num(values, nan=1e300) + 0.0


def _fingerprints(table: Table) -> ndarray:
    if isinstance(table, SparseTable):
        matrix = table.matrix.copy()
        np.nan_to_num(matrix.data, copy=False, nan=-np.pi)  # Or all rows with a blank would match.
        return matrix @ np.random.default_rng(0).random(len(table.names))
    mixed = np.zeros(table.n_rows, np.uint64)
    for position in range(len(table.names)):
        mixed ^= _keys(table, position).astype(np.float64).view(np.uint64)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(GOLDEN_MULTIPLIER)
    return mixed


def _crowding(table: Table, firsts: ndarray) -> ndarray:
    """For each distinct row, how many such the columns would give by chance."""
    expected, seen = np.full(len(firsts), float(len(firsts))), set()
    if isinstance(table, SparseTable) or any(
        isinstance(table.column(position), ListColumn) for position in range(len(table.names))
    ):
        return 0 * expected  # Documents hardly ever match by chance.
    for position in range(len(table.names)):
        codes = code_array(_keys(table, position)[firsts].astype(np.float64).view(np.int64)).codes
        # A column's twin adds no room. Any two columns without repeats only look like twins.
        if codes.tobytes() not in seen or codes.max() == len(codes) - 1:
            seen.add(codes.tobytes())
            expected *= np.bincount(codes)[codes] / len(firsts)
        if expected.max() < _CROWDED:
            break
    return expected
