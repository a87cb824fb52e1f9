"""Whitening matrices for many small covariances. LAPACK's calls cost more than their arithmetic."""

import math

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, item, load, put, store
from naivete.kernels.tolerances import TINY


@kernel
def whiten(matrices: ndarray, whitening: ndarray, half_log_determinants: ndarray) -> None:
    """For each S = L L', give inverse(L) and log |L|. `whitening` starts as 0, and S is spoiled.

    Gaussian elimination, with each row divided by the root of its pivot, turns S into L' and the
    identity into inverse(L) (Golub and Van Loan, Matrix Computations, section 4.2).
    """
    n_matrices, size, _ = matrices.shape
    for index in range(n_matrices):
        first, half_log_determinant = index * size * size, 0.0
        for i in range(size):
            put(whitening, first + i * size + i, 1.0)
        for pivot in range(size):
            source = first + pivot * size
            root = math.sqrt(max(item(matrices, source + pivot), TINY))
            half_log_determinant += math.log(root)
            reciprocal = 1 / root
            for j in range(pivot, size):
                put(matrices, source + j, item(matrices, source + j) * reciprocal)
            for j in range(pivot + 1):
                put(whitening, source + j, item(whitening, source + j) * reciprocal)
            for i in range(pivot + 1, size):
                target, factor = first + i * size, item(matrices, source + i)
                _subtract(matrices, target + i, source + i, size - i, factor)
                _subtract(whitening, target, source, pivot + 1, factor)
        half_log_determinants[index] = half_log_determinant


@helper
def _subtract(array: ndarray, target: int, source: int, length: int, factor: float) -> None:
    n_whole = length - length % NARROW
    for j in range(0, n_whole, NARROW):
        left = load(array, target + j, NARROW) - load(array, source + j, NARROW) * factor
        store(array, target + j, left)
    for j in range(n_whole, length):
        put(array, target + j, item(array, target + j) - item(array, source + j) * factor)
