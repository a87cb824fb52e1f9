"""Choose the measurements that share a covariance."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from naivete.data.table import compact
from naivete.families.candidate import Candidate, TuningRows
from naivete.families.covariance import Covariance, CovarianceCandidate
from naivete.kernels.covariance import MOST_COLUMNS
from naivete.kernels.tolerances import TINY

_MOST_NUMBERS = 1_000_000  # In all the classes' matrices, since scoring a row reads every one.
_MOST_INCOMPLETE = 0.1  # The share of rows that may have a blank, and so teach nothing.
_ROWS_PER_CLIPPED = 500  # One value in so many is clipped at each end, and at least the last.


def most_columns(n_classes: int) -> int:
    return min(MOST_COLUMNS, int(np.sqrt(_MOST_NUMBERS / n_classes)))


def most_estimates(n_numeric_columns: int) -> int:
    """One normal density for each column, and the t densities."""
    return min(MOST_COLUMNS, n_numeric_columns) + len(Covariance.shrinkage)


def covariance_candidate(
    ranked: Iterable[tuple[int, Candidate]], rows: TuningRows
) -> CovarianceCandidate | None:
    """Over the strongest features that are measurements and seldom blank, if there are two."""
    most = most_columns(len(rows.labels.classes))
    limits, incomplete = dict[int, tuple[float, float]](), np.zeros(rows.table.n_rows, bool)
    for feature, candidate in ranked:
        if len(limits) == most:
            break
        if (values := candidate.measurements(feature)) is None:
            continue
        incomplete_with_it = incomplete | np.isnan(values)
        if incomplete_with_it.mean() > _MOST_INCOMPLETE:
            continue
        low, high = _limits(values)
        if high - low > TINY:
            limits[feature], incomplete = (low, high), incomplete_with_it
    if len(limits) < 2:
        return None
    features = sorted(limits)
    lows, highs = np.array([limits[feature] for feature in features]).T.copy()
    family = Covariance(compact(features), lows, highs, rows.unit)
    return CovarianceCandidate(replace(family, weights=np.ones(len(family.estimates))), rows)


def _limits(values: ndarray) -> tuple[float, float]:
    ordered = np.sort(values[values == values])
    n_clipped = 1 + len(ordered) // _ROWS_PER_CLIPPED
    return ordered[n_clipped], ordered[-1 - n_clipped]
