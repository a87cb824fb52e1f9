"""Choose the measurements that share a covariance. A wide table has several, side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy import ndarray

from naivete.data.table import compact
from naivete.families.candidate import Candidate, TuningRows
from naivete.families.covariance import Covariance, CovarianceCandidate
from naivete.kernels.covariance import MOST_COLUMNS
from naivete.kernels.tolerances import TINY

_MOST_NUMBERS = 1_000_000  # In all the classes' matrices, since scoring a row reads every one.
MOST_COVARIANCES = 6  # On images of 784 pixels, more gained little.
_ROWS_PER_COLUMN = 10  # A further covariance is offered while each column has so many rows.
_MOST_INCOMPLETE = 0.1  # The share of rows that may have a blank, and so teach nothing.
_ROWS_PER_CLIPPED = 500  # One value in so many is clipped at each end, and at least the last.
_ROWS_TO_CORRELATE = 2000  # They give a correlation to about 0.02.


def most_columns(n_classes: int) -> int:
    """The most columns that one covariance may have."""
    return min(MOST_COLUMNS, int(np.sqrt(_MOST_NUMBERS / n_classes)))


def most_covariances(n_numeric_columns: int, rows: TuningRows) -> int:
    width = most_columns(n_classes := len(rows.labels.classes))
    limits = (
        MOST_COVARIANCES,
        n_numeric_columns // width,
        _MOST_NUMBERS // (n_classes * width**2),
        int(rows.n_independent / _ROWS_PER_COLUMN / width),
    )
    return max(1, min(limits))


def most_estimates(n_numeric_columns: int, rows: TuningRows) -> int:
    """Each covariance offers one normal density for each of its columns, and the t densities."""
    each = min(MOST_COLUMNS, n_numeric_columns) + len(Covariance.shrinkage)
    return each * most_covariances(n_numeric_columns, rows)


def covariance_candidates(
    ranked: Iterable[tuple[int, Candidate]], rows: TuningRows, most: int
) -> list[CovarianceCandidate]:
    """Up to `most`, over the strongest features that are measurements and seldom blank."""
    width = most_columns(len(rows.labels.classes))
    limits = dict(islice(_measurements(ranked, rows), most * width))
    if len(limits) < 2:
        return []
    strongest = list(limits)[: max(len(limits) // width, 1) * width]
    sets = [strongest] if len(strongest) <= width else _correlated_sets(strongest, width, rows)
    return [_candidate(sorted(own), limits, rows) for own in sets]


def _correlated_sets(features: list[int], width: int, rows: TuningRows) -> list[list[int]]:
    """The sets are taken to be independent, so columns that go together should share one.

    Each set starts from the strongest column that is left. Until it is full, it then takes in the
    column that is most correlated with those that it has.
    """
    head = rows.table.slice(0, min(_ROWS_TO_CORRELATE, rows.table.n_rows))
    values = np.array([head.numbers_in(feature) for feature in features], np.float64)
    values = np.nan_to_num(values - np.nansum(values, axis=1, keepdims=True) / _n_filled(values))
    values /= np.linalg.norm(values, axis=1, keepdims=True) + TINY
    # The fourth power lets a few strong correlations outweigh many weak ones.
    ties = ((values @ values.T) ** 4).round(12)
    is_left, sets = np.ones(len(features), bool), []
    while is_left.any():
        chosen, pull = [], np.zeros(len(features))
        for _ in range(width):
            at = int(np.argmax(np.where(is_left, pull, -1)))
            chosen.append(features[at])
            is_left[at], pull = False, pull + ties[at]
        sets.append(chosen)
    return sets


def _n_filled(values: ndarray) -> ndarray:
    return np.maximum(np.count_nonzero(values == values, axis=1, keepdims=True), 1)


def _measurements(
    ranked: Iterable[tuple[int, Candidate]], rows: TuningRows
) -> Iterator[tuple[int, tuple[float, float]]]:
    """The features that may share a covariance, each with the limits that it is clipped to."""
    incomplete = np.zeros(rows.table.n_rows, bool)
    for feature, candidate in ranked:
        if (values := candidate.measurements(feature)) is None:
            continue
        incomplete_with_it = incomplete | np.isnan(values)
        if incomplete_with_it.mean() > _MOST_INCOMPLETE:
            continue
        low, high = _limits(values)
        if high - low > TINY:
            incomplete = incomplete_with_it
            yield feature, (low, high)


def _candidate(
    features: list[int], limits: dict[int, tuple[float, float]], rows: TuningRows
) -> CovarianceCandidate:
    lows, highs = np.array([limits[feature] for feature in features]).T.copy()
    family = Covariance(compact(features), lows, highs, rows.unit)
    return CovarianceCandidate(replace(family, weights=np.ones(len(family.estimates))), rows)


def _limits(values: ndarray) -> tuple[float, float]:
    ordered = np.sort(values[values == values])
    n_clipped = 1 + len(ordered) // _ROWS_PER_CLIPPED
    return ordered[n_clipped], ordered[-1 - n_clipped]
