"""Choose the edges of bins."""

import numpy as np
from numpy import ndarray

from naivete.kernels.slots import MOST_EDGES

# Where an edge lies between two neighbouring values. Exactly halfway is often a round number that
# later rows hold, and rounding would put those on either side once the units change.
_NEARLY_HALFWAY = 0.4987
_SPIKE_RATIO = 4  # Quantile bins are about even, so one this many times the usual is a pile-up.


def quantile_edges(ordered: ndarray, n_bins: int) -> ndarray:
    """Edges that share sorted values out evenly.

    A value that would fill a bin has one to itself, and the rest share the other bins.
    """
    last_of_each = np.flatnonzero(ordered[1:] != ordered[:-1])
    counts = np.diff(last_of_each, prepend=-1, append=len(ordered) - 1)
    cuts = last_of_each if len(counts) <= n_bins else last_of_each[_cuts(counts, n_bins)]
    below, above = ordered[cuts], ordered[cuts + 1]
    return np.maximum(below + (above - below) * _NEARLY_HALFWAY, np.nextafter(below, np.inf))


def _cuts(counts: ndarray, n_bins: int) -> ndarray:
    """The distinct values after which a bin ends, given each one's count."""
    heaviest = np.sort(counts)[: -n_bins - 1 : -1]
    # The size of the other bins, if the i heaviest values have bins of their own.
    sizes = (counts.sum() - heaviest.cumsum() + heaviest) / np.arange(n_bins, 0, -1)
    size = sizes[np.argmax(heaviest < sizes)]
    capped = np.minimum(counts, size)
    bins, fills_bin = (capped.cumsum() - capped / 2) // size, counts >= size
    changes = bins[1:] != bins[:-1]
    cuts = np.flatnonzero(changes | fills_bin[1:] | fills_bin[:-1])
    return cuts if len(cuts) <= MOST_EDGES else np.flatnonzero(changes)


def spikes_of(ordered: ndarray, edges: ndarray) -> tuple[int, ...]:
    """The bins that dwarf the others, as many zeros or a code for 'unknown' do."""
    counts = np.diff(np.r_[0, ordered.searchsorted(edges), len(ordered)])
    upper_quartile = np.sort(counts)[len(counts) * 3 // 4]
    return tuple(np.flatnonzero(counts > _SPIKE_RATIO * upper_quartile).tolist())


def check_edges(edges: ndarray) -> None:
    """For edges that were read from a file."""
    is_vector = isinstance(edges, ndarray) and edges.ndim == 1 and edges.dtype == np.float64
    if not is_vector or len(edges) > MOST_EDGES:
        raise ValueError("bin edges have the wrong shape")
    if not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        raise ValueError("bin edges are out of order")
