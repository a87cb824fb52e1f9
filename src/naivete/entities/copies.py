"""Merge exact copies of a row into one, so that holding a row out holds out its copies too."""

import numpy as np
from numpy import ndarray

from naivete.data.coding import code_array
from naivete.data.columns import ListColumn
from naivete.data.labels import Labels
from naivete.data.table import SparseTable, Table
from naivete.kernels.hashing import GOLDEN_MULTIPLIER

# Equal rows are *natural*, as in a table of a few yes/no columns, and no copies, where:
_CROWDED = 0.02  # independent columns would give that row this often in a table of this size;
_DISAGREEING = 0.2  # or this share of the repeated rows occurs with several labels;
_REPEATS = 50  # or the average row repeats this often.
_ROWS_FOR_FACTOR = 20  # Fewer distinct rows in a class could share a common factor by chance.
_BLANK_KEY = 1e300  # Past every allowed number. NaN would not equal itself.


def without_copies(table: Table, labels: Labels) -> tuple[Table, Labels]:
    """The same weight on fewer rows, in the same order."""
    pattern_of_row, pattern_firsts = _distinct(_fingerprints(table))
    if len(pattern_firsts) == table.n_rows:
        return table, labels
    # A set is the rows of one pattern that have one label.
    set_of_row, set_firsts = _distinct(pattern_of_row * len(labels.classes) + labels.codes)
    sizes, set_patterns = np.bincount(set_of_row), pattern_of_row[set_firsts]
    has_several_labels = np.bincount(set_patterns)[np.bincount(pattern_of_row) > 1] > 1
    is_natural = _expected_by_chance(table, pattern_firsts)[set_patterns] >= _CROWDED
    is_natural |= has_several_labels.mean() >= _DISAGREEING
    is_natural |= table.n_rows >= _REPEATS * len(pattern_firsts)
    n_copies = np.where(is_natural, _common_factors(sizes, labels.codes[set_firsts]), sizes)
    if n_copies.max() == 1:
        return table, labels
    weights = _merged_weights(set_of_row, n_copies, labels.sample_weight)
    rows = np.flatnonzero(weights)
    return table.take(rows), Labels(labels.classes, labels.codes[rows], weights[rows])


def _common_factors(sizes: ndarray, classes: ndarray) -> ndarray:
    """Natural repeats come in all sizes, so a common factor shows that a class was copied whole."""
    factors = np.zeros(classes.max() + 1, np.int64)
    np.gcd.at(factors, classes, sizes)
    factors[np.bincount(classes) < _ROWS_FOR_FACTOR] = 1
    return factors[classes]


def _merged_weights(set_of_row: ndarray, n_copies: ndarray, weights: ndarray) -> ndarray:
    """Each run of n_copies rows of a set gives all its weight to one of them.

    That is not always the first, or the merged rows would crowd the start of the sample.
    """
    sizes, order = np.bincount(set_of_row), np.argsort(set_of_row, kind="stable")
    places, run_lengths = np.arange(len(order)), np.repeat(n_copies, sizes)
    run_starts = places - (places - np.repeat(sizes.cumsum() - sizes, sizes)) % run_lengths
    keepers = order[run_starts + order[run_starts] % run_lengths]
    return np.bincount(keepers, weights[order], len(order))


def _distinct(keys: ndarray) -> tuple[ndarray, ndarray]:
    """Each row's number among the distinct keys, and the first row of each."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return numbers, firsts


def _keys(table: Table, position: int) -> ndarray:
    """Float64 that has equal bits for equal cells."""
    values = table.column(position).array
    keys = table.coded(position).codes if values is None else np.nan_to_num(values, nan=_BLANK_KEY)
    return keys.astype(np.float64) + 0.0  # Adding 0 turns -0.0 into 0.0.


def _fingerprints(table: Table) -> ndarray:
    if isinstance(table, SparseTable):
        matrix = table.matrix.copy()
        np.nan_to_num(matrix.data, copy=False, nan=-np.pi)  # Or all rows with a blank would match.
        return matrix @ np.random.default_rng(0).random(len(table.names))
    mixed = np.zeros(table.n_rows, np.uint64)
    for position in range(len(table.names)):
        mixed ^= _keys(table, position).view(np.uint64)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(GOLDEN_MULTIPLIER)
    return mixed


def _expected_by_chance(table: Table, firsts: ndarray) -> ndarray:
    """For each distinct row, how many such there would be if the columns were independent."""
    positions = range(len(table.names))
    if isinstance(table, SparseTable) or any(
        isinstance(table.column(j), ListColumn) for j in positions
    ):
        return np.zeros(len(firsts))  # Documents hardly ever match by chance.
    expected, seen = np.full(len(firsts), float(len(firsts))), set()
    for position in positions:
        codes = code_array(_keys(table, position)[firsts].view(np.int64)).codes
        # A column's twin adds no room. Any two columns without repeats only look like twins.
        if codes.tobytes() not in seen or codes.max() == len(codes) - 1:
            seen.add(codes.tobytes())
            expected *= np.bincount(codes)[codes] / len(firsts)
        if expected.max() < _CROWDED:
            break
    return expected
