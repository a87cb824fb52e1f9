"""Bins that follow the class rates: few of them, or in one direction."""

import numpy as np
from numpy import ndarray

from naivete.kernels.tolerances import TINY
from naivete.partitions.rounding import round_quantiles

_CANDIDATE_BINS = 40
_LEAST_SHARE = 0.02  # Of the rows, in one bin.
# A further bin must gain so much log-likelihood for each rate that it adds. Akaike's criterion asks
# for 1, and the edge was chosen by the same rows.
_PRICE_OF_A_RATE = 1.5


def monotone_runs(counts: ndarray, direction: int, imaginary: ndarray) -> ndarray:
    """Where runs of bins start and the last one ends, such that the second class's rate never
    moves against `direction` from one run to the next.

    `counts` is two classes x bins, and the `imaginary` rows, by class, join each bin. This is
    isotonic regression by pooling adjacent violators (Ayer et al., 1955).
    """
    from scipy.optimize import isotonic_regression

    sizes = counts.sum(axis=0) + imaginary.sum()
    rates = (counts[1] + imaginary[1]) / sizes
    return isotonic_regression(rates, weights=sizes, increasing=direction > 0).blocks


def few_round_edges(
    values: ndarray, classes: ndarray, weights: ndarray, n_bins: int, direction: int
) -> ndarray:
    """The edges of at most so many bins, under which the labels are likeliest.

    The values have no blanks, and the weights have a mean of about 1. The best choice among round
    candidates is found by dynamic programming (Fisher, 1958).
    """
    edges = round_quantiles(np.sort(values), _CANDIDATE_BINS, end_values_apart=True)
    if not len(edges):
        return edges
    counts = np.zeros((max(classes.max() + 1, 2), len(edges) + 1))
    np.add.at(counts, (classes, edges.searchsorted(values, "right")), weights)
    if direction:
        starts = monotone_runs(counts, direction, np.full(2, TINY))[:-1]
        edges, counts = edges[starts[1:] - 1], np.add.reduceat(counts, starts, axis=1)
    # By start and stop: the log-likelihood of the candidate bins between them, as one bin.
    below = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    inside = np.maximum(below[:, None, :] - below[:, :, None], TINY)
    sizes = inside.sum(axis=0)
    price_of_bin = _PRICE_OF_A_RATE * (len(counts) - 1)
    likelihood = (inside * np.log(inside / sizes)).sum(axis=0) - price_of_bin
    likelihood[sizes < _LEAST_SHARE * counts.sum()] = -np.inf
    # best[n][stop] is the greatest log-likelihood of the candidates before `stop` in n + 1 bins.
    # The last of those bins starts at last_starts[n][stop].
    best, last_starts = [likelihood[0]], [np.zeros(len(sizes), np.int64)]
    for _ in range(1, n_bins):
        extended = best[-1][:, None] + likelihood
        best.append(extended.max(axis=0))
        last_starts.append(extended.argmax(axis=0))
    totals = np.array(best)[1:, -1]  # A column keeps two bins if it can.
    chosen, stop = [], len(sizes) - 1
    for n in range(int(totals.argmax()) + 1, 0, -1) if np.isfinite(totals).any() else ():
        chosen.append(stop := last_starts[n][stop])
    return edges[np.array(chosen[::-1], np.int64) - 1]
