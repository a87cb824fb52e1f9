"""Tell whole numbers that are codes, such as postcodes, from those that are amounts."""

import numpy as np
from numpy import ndarray

from naivete.data.coding import code_keys

_FEWEST_CODES = 8  # A histogram gives each of fewer values its own rate anyway.
_CLASSES_TESTED = 3  # The commonest. The others are taken together.
_SHRINKAGE = 20  # Rows. It lets every frequent value count about alike, so that none decides.
_LEAST_Z = 5.0  # So high because every whole-numbered column is tested.
_MOST_ORDER = 0.2  # Neighbouring codes share at most this much of what one code's rows share.
# A category loses the order of its values, so it must gain much, and seldom meet a new value.
_LEAST_CORRELATION, _MOST_NEW_VALUES = 0.05, 0.05
_GLANCE = 100  # Rows that show most columns not to be whole numbers.
_EXACT = 2**53  # Float64 tells whole numbers apart only below this.


def behaves_as_categories(values: ndarray, classes: ndarray, sampling_rate: float) -> bool:
    """Whether rows with one value tend to share a label, but those with neighbouring values do not.

    A row's residual is its label, one-hot, less the class rates. This compares the mean product of
    two rows' residuals within a value with that between neighbouring values.
    """
    if (values[:_GLANCE] % 1 > 0).any():
        return False
    is_filled = values == values
    values, classes = values[is_filled], classes[is_filled]
    codes, first_rows = code_keys(values + 0.0) if len(values) else (classes, classes)
    distinct = values[first_rows]
    if len(distinct) < _FEWEST_CODES or (distinct % 1).any() or abs(distinct).max() >= _EXACT:
        return False
    rank_of_class = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
    tested, width = np.minimum(rank_of_class, _CLASSES_TESTED)[classes], _CLASSES_TESTED + 1
    counts = np.bincount(codes * width + tested, minlength=len(distinct) * width)
    counts = counts.reshape(-1, width)[np.argsort(distinct)]
    sizes, rates = counts.sum(axis=1), counts.sum(axis=0) / len(values)
    # Good (1953): values that are seen once show how often a new one comes. The source has fewer.
    if (np.count_nonzero(sizes == 1) / len(values)) ** (1 / sampling_rate) > _MOST_NEW_VALUES:
        return False
    residuals, scale = counts - np.outer(sizes, rates), 1 / (sizes + _SHRINKAGE)

    own_squares = counts @ (1 - 2 * rates + rates @ rates)
    within = ((residuals**2).sum(axis=1) - own_squares) @ scale**2
    n_pairs = sizes * (sizes - 1.0)
    row_covariance = np.diag(rates) - np.outer(rates, rates)
    standard_error = np.sqrt(2 * (row_covariance**2).sum() * (n_pairs @ scale**4))
    covariance_within = within / (n_pairs @ scale**2)
    is_weak = covariance_within < _LEAST_CORRELATION * row_covariance.trace()
    if is_weak or within <= _LEAST_Z * standard_error:
        return False
    scaled, scaled_sizes = residuals * scale[:, None], sizes * scale
    between = (scaled[1:] * scaled[:-1]).sum() / (scaled_sizes[1:] @ scaled_sizes[:-1])
    return bool(between < _MOST_ORDER * covariance_within)
