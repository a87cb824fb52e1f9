"""Choose the edges of bins."""

import numpy as np
from numpy import ndarray

from naivete.kernels.slots import MOST_EDGES, room_for
from naivete.kernels.tolerances import TINY

# Where an edge lies between two neighbouring values. Exactly halfway is often a round number that
# later rows hold, and rounding would put those on either side once the units change.
_NEARLY_HALFWAY = 0.4987
# A special code, such as -9 or 999, is looked for among so many distinct values at each end. It
# must have at least so many rows, and at least this share of them.
_END_VALUES, _FEWEST_CODE_ROWS, _LEAST_CODE_SHARE = 4, 20, 0.002
_JUMP_Z = 5.0  # So high because every pair of neighbouring bins is tested.
_SPIKE_RATIO = 4  # Quantile bins are about even, so one this many times the usual is a pile-up.


def quantile_edges(ordered: ndarray, n_bins: int, end_values_apart: bool = False) -> ndarray:
    """Edges that share sorted values out evenly.

    A value that would fill a bin has one to itself, and the rest share the other bins. With
    `end_values_apart`, so has a frequent value at either end, where special codes lie.
    """
    last_of_each = np.flatnonzero(ordered[1:] != ordered[:-1])
    counts = np.diff(last_of_each, prepend=-1, append=len(ordered) - 1)
    cuts = last_of_each
    if len(counts) > n_bins:
        chosen = even_cuts(counts, n_bins)
        cuts = last_of_each[_with_ends_apart(chosen, counts) if end_values_apart else chosen]
    return edges_between(ordered[cuts], ordered[cuts + 1])


def edges_between(below: ndarray, above: ndarray) -> ndarray:
    return np.maximum(below + (above - below) * _NEARLY_HALFWAY, np.nextafter(below, np.inf))


def even_cuts(counts: ndarray, n_bins: int) -> ndarray:
    """The distinct values after which a bin ends, given each one's count."""
    heaviest = np.sort(counts)[: -n_bins - 1 : -1]
    # The size of the other bins, if the i heaviest values have bins of their own.
    sizes = (counts.sum() - heaviest.cumsum() + heaviest) / np.arange(n_bins, 0, -1)
    size = sizes[np.argmax(heaviest < sizes)]
    capped = np.minimum(counts, size)
    bins, fills_bin = (capped.cumsum() - capped / 2) // size, counts >= size
    changes = bins[1:] != bins[:-1]
    cuts = np.flatnonzero(changes | fills_bin[1:] | fills_bin[:-1])
    return cuts if len(cuts) <= room_for(n_bins - 1) else np.flatnonzero(changes)


def _with_ends_apart(cuts: ndarray, counts: ndarray) -> ndarray:
    ends = np.r_[:_END_VALUES, len(counts) - _END_VALUES : len(counts)]
    ends = ends[counts[ends] >= max(_FEWEST_CODE_ROWS, _LEAST_CODE_SHARE * counts.sum())]
    if not len(ends):
        return cuts
    more = np.union1d(cuts, np.clip(np.r_[ends - 1, ends], 0, len(counts) - 2))
    return more if len(more) <= MOST_EDGES else cuts


def extents_of(ordered: ndarray, edges: ndarray) -> ndarray:
    """Bins x (least, greatest) of the sorted values. An empty bin has its nearest edge for both."""
    bounds = np.concatenate([[0], ordered.searchsorted(edges), [len(ordered)]])
    extents = np.repeat(np.r_[edges[:1] if len(edges) else 0.0, edges][:, None], 2, axis=1)
    filled = np.flatnonzero(np.diff(bounds))
    extents[filled, 0] = ordered[bounds[filled]]
    extents[filled, 1] = ordered[bounds[filled + 1] - 1]
    return extents


def spikes_of(ordered: ndarray, edges: ndarray, counts: ndarray) -> tuple[int, ...]:
    """The bins that keep their own class rates, as many zeros or a code for 'unknown' should.

    Such a bin dwarfs the others, or holds one value whose rates jump from a neighbour's. `counts`
    is classes x bins, in independent rows.
    """
    bounds = np.concatenate([[0], ordered.searchsorted(edges), [len(ordered)]])
    sizes = np.diff(bounds)
    is_spike = sizes > _SPIKE_RATIO * np.sort(sizes)[len(sizes) * 3 // 4]
    if len(edges) and sizes.max() >= _FEWEST_CODE_ROWS:
        is_one_value = ordered[bounds[:-1]] == ordered[bounds[1:] - 1]
        if is_one_value.any():
            jumps = rates_jump(counts[:, : len(sizes)])
            is_spike |= is_one_value & (np.r_[False, jumps] | np.r_[jumps, False])
    return tuple(np.flatnonzero(is_spike).tolist())


def rates_jump(counts: ndarray) -> ndarray:
    """Pearson's test between each bin and the next, as a z score by Fisher's approximation."""
    left, right = counts[:, :-1], counts[:, 1:]
    n_left, n_right, both = left.sum(axis=0), right.sum(axis=0), left + right
    squares = (left * n_right - right * n_left) ** 2 / np.maximum(both * n_left * n_right, TINY)
    degrees_of_freedom = np.maximum(np.count_nonzero(both, axis=0) - 1, 1)
    return np.sqrt(2 * squares.sum(axis=0)) - np.sqrt(2 * degrees_of_freedom - 1) > _JUMP_Z


def check_edges(edges: ndarray, most: int = MOST_EDGES) -> None:
    """For edges that were read from a file."""
    is_vector = isinstance(edges, ndarray) and edges.ndim == 1 and edges.dtype == np.float64
    if not is_vector or len(edges) > most:
        raise ValueError("bin edges have the wrong shape")
    if not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        raise ValueError("bin edges are out of order")
